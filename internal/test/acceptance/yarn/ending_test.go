package yarn

import (
	"net/http"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

// expectEnded refreshes until the application has ended, and checks what every dead service has in common.
func (f *fixture) expectEnded(masterState, finalStatus, state, cause string, words ...string) {
	f.t.Helper()
	id := f.applicationID()
	cluster.Eventually(f.t, id+" to end", func() bool {
		application := f.yarn.Application(id)
		return application.FinalStatus != "UNDEFINED" && application.State != "RUNNING"
	})
	f.expectQuiet()
	status := f.expectStatus(service, state, cause, words...)
	f.expectEqual("master", []string{masterState, id, finalStatus, f.yarn.User},
		[]string{status.Master.State, status.Master.ID, status.Master.Attributes["final_status"], status.Master.Attributes["user"]})
	f.expectEqual("expected", 2, status.Expected())
	if !status.Healthy {
		f.expectEqual("ready and pending", []int{0, 2}, []int{status.ReadyInstances, status.PendingInstances})
	}
}

func TestADeadServiceSaysWhy(t *testing.T) {
	f := newFixture(t)
	definition := f.yarnfile(component("web", 2, sleep))
	f.configure(service, definition, quickWait)
	f.Apply()
	revive := func() {
		f.configure(service, definition, quickWait, redeploy)
		f.Plan().ExpectAction(service, "restart")
		f.Apply()
		f.expectStatus(service, "deployed", "")
		f.configure(service, definition, quickWait)
		f.Apply()
	}

	f.yarn.Kill(f.applicationID(), "making room for the year-end run")
	f.expectEnded("killed", "KILLED", "failed", "killed", "killed by user "+f.yarn.User, "making room for the year-end run")
	revive()

	f.yarn.Send(http.MethodPut, f.path(), `{"lifetime": 1}`)
	f.expectEnded("killed", "KILLED", "failed", "deadline_exceeded", "exceeded the lifetime period")
	revive()

	f.yarn.Send(http.MethodPut, f.path(), `{"state": "STOPPED"}`)
	f.expectEnded("finished", "ENDED", "stopped", "", "Stopped by user")

	t.Log("a stopped service can be imported, and stays stopped")
	importer := fixtureOn(t, f.yarn, "app")
	importer.configure(service, definition)
	importer.Import(service, f.name).ExpectWarning("cannot be read")
	writes := len(f.yarn.Writes())
	importer.Apply()
	importer.expectQuiet()
	f.expectEqual("writes", writes, len(f.yarn.Writes()))
	f.expectEqual("expected", 2, importer.expectStatus(service, "stopped", "").Expected())

	t.Log("a stopped service can still get a new definition")
	f.configure(service, f.yarnfile(component("web", 2, "sleep 8888"), `"configuration": {"properties": {"yarn.service.am-restart.max-attempts": 1}}`), quickWait)
	f.replace(service)

	f.yarn.KillMaster(f.applicationID())
	f.expectEnded("failed", "FAILED", "failed", "error", "master exited with code 137")
}

func TestAServiceThatFinishesWell(t *testing.T) {
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("task", 2, "sleep 2", `"restart_policy": "NEVER"`)), `wait = { until = "completed" }`)
	f.Apply()
	f.ExpectEmptyPlan("-refresh-only")
	f.expectEnded("finished", "SUCCEEDED", "completed", "")
}

func TestAServiceThatFinishesBadly(t *testing.T) {
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("task", 2, "sh -c 'echo bad input >&2; exit 7'", `"restart_policy": "NEVER"`)), `wait = { enabled = false }`)
	f.Apply()
	// No read has seen the containers, and the ResourceManager's diagnostics are empty.
	f.expectEnded("finished", "FAILED", "failed", "error", "exited with code 7", "bad input")
}
