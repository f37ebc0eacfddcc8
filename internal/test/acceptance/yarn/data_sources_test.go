package yarn

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestDataSources(t *testing.T) {
	f := newFixture(t)
	f.yarn.Send(http.MethodPost, "/app/v1/services", f.yarnfile(component("web", 2, sleep), `"queue": "batch"`, `"quicklinks": {"ui": "https://${SERVICE_NAME}.example"}`))
	id := f.yarn.AwaitService(f.name, "STABLE").ID
	// With no readiness check, the master learns an address only after it has called the instance ready.
	cluster.Eventually(t, "the instances' addresses", func() bool {
		containers := f.yarn.AwaitService(f.name, "STABLE").Components[0].Containers
		return containers[0].IP != "" && containers[1].IP != ""
	})
	reads := fmt.Sprintf(`
		data "appdeploy_yarn_app" "by_name" { name = %[1]q }
		data "appdeploy_yarn_app" "by_id" { application_id = %[2]q }
		data "appdeploy_yarn_app" "absent" { name = "No such/app 100%%" }
		data "appdeploy_cluster" "it" { platform = "yarn" }
		data "appdeploy_apps" "fleet" {
			platform = "yarn"
			scope    = "batch"
			labels   = { name = %[1]q }
		}
		output "cluster" { value = data.appdeploy_cluster.it }`, f.name, id)
	f.Config(f.provider, reads)
	f.Apply()
	byName := f.Resource("data.appdeploy_yarn_app.by_name")
	f.expectEqual("expected", 2, f.expectStatus("data.appdeploy_yarn_app.by_name", "deployed", "").Expected())
	f.expectEqual("instances", []any{2, "web", "ready", true}, []any{len(byName.Instances), byName.Instances[0].Component, byName.Instances[0].State, byName.Instances[0].Current})
	f.expectEqual("ports", []int{443}, byName.Endpoints["ui"].Ports)
	f.expectEqual("by id", byName.Status, f.Resource("data.appdeploy_yarn_app.by_id").Status)
	f.expectEqual("fleet", map[string]tfcli.Status{f.name: byName.Status}, f.Resource("data.appdeploy_apps.fleet").Apps)
	f.expectStatus("data.appdeploy_yarn_app.absent", "undeployed", "")
	var info struct {
		Healthy         bool
		Version, Leader string
	}
	f.Output("cluster", &info)
	f.expectEqual("cluster", []any{true, "3.4.2", f.yarn.Endpoints[0]}, []any{info.Healthy, info.Version, info.Leader})

	f.Apply()
	f.expectEqual("a second read", string(byName.Attributes), string(f.Resource("data.appdeploy_yarn_app.by_name").Attributes))
	f.expectEqual("writes", 0, len(f.yarn.Writes()))

	t.Log("as another user")
	stranger := fixtureOn(t, cluster.YARN(t), "app")
	stranger.Config(stranger.provider, reads)
	stranger.Apply()
	stranger.expectEqual("ready", 2, stranger.expectStatus("data.appdeploy_yarn_app.by_name", "deployed", "").ReadyInstances)
	stranger.expectEqual("fleet", "deployed", stranger.Resource("data.appdeploy_apps.fleet").Apps[f.yarn.User+"/"+f.name].State)

	t.Log("where each user has a folder of services, as by default")
	stranger.yarn.Intercept(func(w http.ResponseWriter, r *http.Request, resourceManager http.Handler) {
		if r.URL.Path == f.path() {
			r.URL.Path += "-absent"
		}
		resourceManager.ServeHTTP(w, r)
	})
	stranger.Apply().ExpectWarning("only to its user, " + f.yarn.User)
	status := stranger.expectStatus("data.appdeploy_yarn_app.by_name", "deployed", "")
	stranger.expectEqual("ready and expected", []int{2, -1}, []int{status.ReadyInstances, status.Expected()})

	t.Log("after a destroy, a read tells why")
	owner := fixtureOn(t, f.yarn, "app")
	owner.Setenv("APPDEPLOY_REASON", "moved to the new cluster")
	owner.configure(service, f.yarnfile(component("web", 2, sleep)))
	owner.Import(service, f.name)
	owner.Destroy()
	f.Apply()
	f.expectStatus("data.appdeploy_yarn_app.by_name", "undeployed", "", "moved to the new cluster")
	f.expectEqual("instances and fleet", []int{0, 0}, []int{len(f.Resource("data.appdeploy_yarn_app.by_name").Instances), len(f.Resource("data.appdeploy_apps.fleet").Apps)})
}

func TestADeadEndpointIsReportedAndNeverMeansUndeployed(t *testing.T) {
	f := newFixture(t)
	dead := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(dead.Close)
	f.Config(fmt.Sprintf(`provider "appdeploy" {
			yarn = { endpoints = [%q, %q, %q], user = %q }
		}
		data "appdeploy_cluster" "it" { platform = "yarn" }
		data "appdeploy_yarn_app" "it" { name = %q }
		output "health" { value = [for e in data.appdeploy_cluster.it.endpoints : "${e.healthy} ${coalesce(e.role, "none")}"] }`,
		dead.URL, f.yarn.Endpoints[1], f.yarn.Endpoints[0], f.yarn.User, f.name))
	f.Apply()
	var health []string
	f.Output("health", &health)
	f.expectEqual("health", []string{"false none", "true standby", "true leader"}, health)
	f.expectStatus("data.appdeploy_yarn_app.it", "undeployed", "")

	f.Config(fmt.Sprintf(`provider "appdeploy" {
			yarn = { endpoints = [%q], user = %q }
		}
		data "appdeploy_yarn_app" "it" { name = %q }`, dead.URL, f.yarn.User, f.name))
	f.PlanFails(dead.URL)
}
