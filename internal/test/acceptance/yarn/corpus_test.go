package yarn

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

var serviceName = regexp.MustCompile(`"name": "[^"]*"`)

// Most public Yarnfiles name images, files or resources that this cluster lacks.
func TestPublicYarnfilesDeployOrSayWhyNot(t *testing.T) {
	cluster.Long(t)
	files, _ := filepath.Glob(filepath.Join(tfcli.Checkout(t), "..", "shared", "corpus", "yarn", "*.json"))
	if len(files) == 0 {
		t.Skip("no corpus of public Yarnfiles lies beside the checkout")
	}
	t.Parallel()
	failures := map[string]string{
		"hadoop-httpd":        "src_file does not exist",
		"hadoop-httpd-no-dns": "src_file does not exist",
		"hadoop-app":          "Resource type requested",
		"hadoop-external3":    "Resource type requested: yarn.io/csi-volume",
		"hadoop-example-app1": "exited with code 0, but is meant to keep running",
		"hadoop-appcatalog":   "without the Docker runtime",
	}
	for _, file := range files {
		base := strings.TrimSuffix(filepath.Base(file), ".json")
		t.Run(base, func(t *testing.T) {
			f := newFixture(t)
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			definition := strings.Replace(string(text), serviceName.FindString(string(text)), `"name": "`+f.name+`"`, 1)
			f.configure(service, definition, `wait = { stable_for = "10s" }`)
			if failures[base] == "" {
				f.Apply()
				f.expectQuiet()
				return
			}
			t.Log(f.ApplyFails(failures[base]).Errors())
			_, stored := f.yarn.Service(f.name)
			f.expectEqual("whether it is in state", stored, len(f.State()) > 0)
		})
	}
}

func TestFaultsAreReportedAtPlan(t *testing.T) {
	t.Parallel()
	w := tfcli.New(t)
	w.Config(resource(service, `
name: Shop_1
components:
  - {name: a, number_of_containers: 1, launch_command: run, resource: {memory: 1}, dependencies: [b]}
  - {name: b, number_of_containers: 1, launch_command: run, resource: {memory: 1}, dependencies: [a]}`),
		resource("appdeploy_yarn_app.other", `{"name": "shop", "components": [{"name": "a", "restart_policy": "SOMETIMES", "resource": {"memory": "1G"}}]}`))
	w.PlanFails("line 2, name: must start", "cycle: a -> b -> a", "components[name=a].restart_policy: must be one of", "components[name=a].resource.memory")

	w.Config(resource(service, `{"name": "shop", "props": {}, "components": [`+component("a", 1, "run")+`]}`))
	w.Plan().ExpectWarning("keys that YARN does not know", "props")
	w.ApplyFails("no YARN cluster is configured", "HADOOP_CONF_DIR")
}
