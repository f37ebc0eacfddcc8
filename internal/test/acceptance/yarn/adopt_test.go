package yarn

import (
	"net/http"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func TestAdoptingARunningService(t *testing.T) {
	f := newFixture(t)
	f.yarn.Send(http.MethodPost, "/app/v1/services", f.shop())
	f.yarn.AwaitService(f.name, "STABLE")
	processes := f.yarn.Processes(f.name)

	t.Log("terraform query writes a short definition")
	finder := fixtureOn(t, f.yarn, "finder")
	finder.Config(f.provider)
	finder.Write("find.tfquery.hcl", `list "appdeploy_yarn_app" "all" { provider = appdeploy }`)
	finder.Run("query", "-generate-config-out=generated.tf").ExpectExit(0).Expect(f.name)
	for _, clutter := range []string{"container_", "STABLE", "restart_policy", "run_privileged_container", "kerberos_principal", "[]", "{}"} {
		if generated := finder.Read("generated.tf"); strings.Contains(generated, clutter) {
			t.Errorf("the generated configuration holds %s:\n%s", clutter, generated)
		}
	}
	finder.Apply().Expect("1 imported, 0 added, 0 changed, 0 destroyed")
	finder.ExpectEmptyPlan()

	t.Log("so does an import by identity")
	importer := fixtureOn(t, f.yarn, "importer")
	importer.Config(f.provider, "import {\n to = "+service+"\n identity = { id = \""+f.name+"\" }\n}")
	importer.Run("plan", "-generate-config-out=generated.tf").ExpectExit(0)
	importer.Apply().Expect("1 imported, 0 added, 0 changed, 0 destroyed")
	importer.ExpectEmptyPlan()
	importer.Run("state", "rm", service).ExpectExit(0)
	importer.Config(f.provider)
	importer.Run("import", service, "absent").ExpectExit(1).ExpectError("does not exist", f.yarn.User)

	t.Log("the original file matches too")
	f.configure(service, f.shop())
	f.Import(service, f.name)
	f.ExpectEmptyPlan()
	f.expectEqual("writes", 0, len(f.yarn.Writes()))
	f.expectRestarted(processes)

	definition := strings.Replace(f.shop(), "sleep 2001", "sleep 2002", 1)
	f.configure(service, definition, quickWait)
	f.change(map[string]string{"db": "restart"}, "db-0")

	t.Log("a variable that the service hands down can be removed")
	f.configure(service, strings.Replace(definition, `"REGION": "north", `, "", 1), quickWait, redeploy)
	f.change(map[string]string{"web": "restart", "db": "restart"}, "web-0", "web-1", "db-0")

	if !cluster.Full() {
		return
	}
	t.Log("a new launch runs what the upgrades have stored")
	f.yarn.Kill(f.applicationID(), "")
	f.Apply().Expect("0 added, 1 changed, 0 destroyed")
	f.expectQuiet()
}
