package marathon

import (
	"encoding/json"
	"net/http"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

var newest = marathonstandin.Options{Version: marathonstandin.Version111}

// rollBack deletes the next deployment that runs, as someone else would.
func (s *site) rollBack() {
	var running []struct{ ID string }
	cluster.Eventually(s.t, "a deployment", func() bool {
		_, body := s.call(http.MethodGet, "/v2/deployments", "")
		return json.Unmarshal(body, &running) == nil && len(running) > 0
	})
	s.outside(http.MethodDelete, "/v2/deployments/"+running[0].ID, "")
}

func TestARollbackToAnOlderVersionEndsTheWait(t *testing.T) {
	s := standIn(t, newest)
	s.define(sleeper("web", ""), `restart_triggers = { run = "1" }`)
	s.Apply()
	s.define(sleeper("web", ""), `restart_triggers = { run = "2" }`)
	s.Apply()
	s.define(running("web", "never-starts", ""), `restart_triggers = { run = "2" }`)
	apply := s.StartApply()
	s.rollBack()
	apply.Wait().ExpectExit(1).Expect("rolled it back")
	s.settle("web")

	before := s.tasks("web")
	s.define(sleeper("web", "instances: 2"), `restart_triggers = { run = "2" }`)
	s.Plan().ExpectAction(address, "scale")
	s.Apply()
	expect(t, "tasks kept", kept(before, s.tasks("web")), 1)
	expect(t, "state", s.Resource(address).Status.State, "deployed")
}

func TestAMesosCheckThatCountsNoFailuresIsTheCause(t *testing.T) {
	s := standIn(t, newest)
	s.define(running("web", "never-healthy", "healthChecks: [{protocol: MESOS_HTTP, gracePeriodSeconds: 1, intervalSeconds: 2, maxConsecutiveFailures: 2}]"),
		`wait = { max_failures = 1 }`)
	s.ApplyFails("health_check_failed")
}

func TestAForgottenTTYIsNoDrift(t *testing.T) {
	s := standIn(t, newest)
	s.define(sleeper("web", "tty: false"))
	s.Apply()
	s.standin.Failover()
	s.ExpectEmptyPlan()
	s.define(sleeper("web", ""))
	s.ExpectEmptyPlan()
	s.define(sleeper("web", "tty: true"))
	s.Plan().ExpectAction(address, "restart")
}

func TestImportKeepsARoleThatTheGroupDoesNotEnforce(t *testing.T) {
	s := standIn(t, newest)
	s.outside(http.MethodPost, "/v2/apps", `{"id": "$G/web", "cmd": "sleep 600", "cpus": 0.01, "role": "$T"}`)
	s.settle("web")
	s.configure(resource("app", sleeper("web", "role: $T")), "import {\nto = "+address+"\nid = \"$G/web\"\n}")
	s.Apply()
	s.define(sleeper("web", ""))
	s.Plan().ExpectAction(address, "restart")

	s.outside(http.MethodPatch, "/v2/groups$G", `{"enforceRole": true}`)
	s.ExpectEmptyPlan()
	s.expectWrites()
}

func TestOneHealthCheckInTwoSpellingsIsOneCheck(t *testing.T) {
	s := standIn(t, newest)
	s.define(sleeper("web", "healthChecks: [{protocol: MESOS_TCP, portIndex: 0}, {protocol: MESOS_TCP, intervalSeconds: 60}]"))
	s.Apply()
	s.define(sleeper("web", "healthChecks: [{protocol: MESOS_TCP}]"))
	s.ExpectEmptyPlan()
	s.define(sleeper("web", "healthChecks: [{protocol: MESOS_TCP}, {protocol: MESOS_TCP, intervalSeconds: 61}]"))
	s.PlanFails("at most one MESOS_")
}
