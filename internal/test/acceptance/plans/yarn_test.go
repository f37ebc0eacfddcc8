package plans

import (
	"fmt"
	"net/http"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func onYARN(t *testing.T, kind crossplatform.Kind) (*site, *cluster.YARNCluster) {
	cluster.Long(t)
	y := cluster.YARN(t)
	s := newSite(t, kind, y.ProviderBlock())
	s.varying = []string{y.User, "etl"}
	return s, y
}

func TestWhatAReviewerSeesOfAYARNService(t *testing.T) {
	t.Parallel()
	s, y := onYARN(t, crossplatform.YARNService)
	name := y.Name("shop")
	app := fmt.Sprintf("name: %s\nresource: {memory: \"32\"}\ncomponents:\n  - {name: web, number_of_containers: 1, launch_command: sleep 30d}\n", name)
	for i := range 299 {
		app += fmt.Sprintf("  - {name: idle-%d, number_of_containers: 0, launch_command: sleep 1d}\n", i)
	}
	s.deploy(app)
	app = edit(t, app, "sleep 30d", "sleep 31d")
	s.declare(asJSON(t, app))
	s.expectShort(s.Plan(), `action = "restart"`)
	s.declare(app)
	s.review("yarn_command")
	y.Send(http.MethodPut, "/app/v1/services/"+name+"/components/web", `{"number_of_containers": 2}`)
	s.awaitReady(2)
	s.review("yarn_drift", "(2 -> 1)")
}

func TestWhatAReviewerSeesOfAYARNJob(t *testing.T) {
	t.Parallel()
	s, y := onYARN(t, crossplatform.YARNJob)
	job := y.Job(y.Name("shop"), "sleep 30d")
	s.deploy(job)
	s.awaitReady(1)
	s.declare(edit(t, job, "{", `{"priority": 1, `))
	// A new application keeps nothing of the old one's status, so this plan is longer than maxLines.
	s.expectGolden("yarn_job", s.Plan())
	s.Apply(tfcli.PlanFile)
	s.ExpectEmptyPlan()
}
