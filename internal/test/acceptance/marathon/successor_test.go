package marathon

import (
	"net/http"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const persistentVolume = `container: {type: MESOS, volumes: [{containerPath: data, mode: RW, persistent: {size: 10}}]}`

var withRoles = marathonstandin.Options{Version: marathonstandin.Version111}

func TestNothingIsDeletedForASuccessorThatMarathonRefuses(t *testing.T) {
	bare := marathonstandin.Options{Version: marathonstandin.Version111, Bare: true}
	for name, test := range map[string]struct {
		server        marathonstandin.Options
		fields, words string
	}{
		"the default role":     {bare, ``, `cannot have the role "*"`},
		"no role before 1.9":   {marathonstandin.Options{Bare: true}, ``, "needs a Marathon with a --mesos_role"},
		"public agents":        {withRoles, `acceptedResourceRoles: [slave_public]`, `acceptedResourceRoles: must be ["*"]`},
		"public agents on 1.8": {marathonstandin.Options{}, `acceptedResourceRoles: [slave_public]`, `acceptedResourceRoles: must be ["*"]`},
		"a foreign role":       {withRoles, `role: other`, "role: must be Marathon's own, marathon"},
		"a feature":            {bare, `role: $T, gpus: 1`, "without the feature gpu_resources"},
		"a nameless network":   {withRoles, `networks: [{mode: container}]`, "no --default_network_name"},
	} {
		t.Run(name, func(t *testing.T) {
			s := standIn(t, test.server)
			s.define(sleeper("db", ""))
			s.Apply()
			before := s.tasks("db")
			s.define(sleeper("db", persistentVolume+", "+test.fields))
			s.ApplyFails(test.words)
			s.Run("apply", "-auto-approve", "-replace="+address).ExpectExit(1).ExpectError(test.words)
			s.expectWrites("POST apps")
			expect(t, "tasks", s.tasks("db"), before)
		})
	}
}

func TestAnAppGainsAVolumeAfterItsGroupGainedEnforceRole(t *testing.T) {
	s := standIn(t, withRoles)
	s.define(sleeper("db", ""))
	s.Apply()
	s.outside(http.MethodPatch, "/v2/groups$G", `{"enforceRole": true}`)
	s.ExpectEmptyPlan()

	s.define(sleeper("db", persistentVolume+", role: marathon"))
	s.PlanFails("has enforceRole")
	s.define(sleeper("db", persistentVolume))
	s.Apply()
	s.expectWrites("POST apps", "DELETE apps$G/db", "POST apps")
	expect(t, "role", s.stored("db").Role, s.expand("$T"))
	expect(t, "tasks", len(s.tasks("db")), 1)
	s.ExpectEmptyPlan()
}

func TestASavedPlanIsCheckedAgainBeforeTheDelete(t *testing.T) {
	s := standIn(t, withRoles)
	s.define(sleeper("db", "role: marathon"))
	s.Apply()
	before := s.tasks("db")
	s.define(sleeper("db", "role: marathon, "+persistentVolume))
	s.Plan().ExpectAction(address, "recreate")
	s.outside(http.MethodPatch, "/v2/groups$G", `{"enforceRole": true}`)
	s.Run("apply", tfcli.PlanFile).ExpectExit(1).ExpectError("has enforceRole")
	s.expectWrites("POST apps")
	expect(t, "tasks", s.tasks("db"), before)
}

func TestAResidentAppKeepsItsRole(t *testing.T) {
	s := standIn(t, withRoles)
	s.define(sleeper("db", persistentVolume+", role: $T"))
	s.Apply()
	for _, role := range []string{", role: marathon", ""} {
		s.define(sleeper("db", persistentVolume+role))
		s.PlanFails("reserved for the role " + s.expand("$T"))
	}
	s.expectWrites("POST apps")
}

func TestTheOldAppComesBackIfItsSuccessorIsRefusedAllTheSame(t *testing.T) {
	s := standIn(t, marathonstandin.Options{MaxServicePort: 10001})
	const secret = `secrets_wo = { pw = "hunter2-hunter2" }`
	old := sleeper("db", `env: {PW: "((secret.pw))"}, instances: 2`)
	s.define(old, secret)
	s.Apply()
	before := s.stored("db")

	// The server has one service port to give, which no check can know without a list of all apps.
	s.define(sleeper("db", `env: {PW: "((secret.pw))"}, ports: [0, 0], `+persistentVolume), secret)
	s.ApplyFails("All ports in the range", "was put back").ExpectNot("hunter2")
	s.expectWrites("POST apps", "DELETE apps$G/db", "POST apps", "POST apps")
	s.settle("db")
	after := s.stored("db")
	expect(t, "the app", []any{after.Instances, after.Env, after.PortDefinitions}, []any{2, before.Env, before.PortDefinitions})
	s.Plan().ExpectAction(address, "recreate")

	s.define(old, secret)
	s.Apply()
	s.ExpectEmptyPlan()
	s.expectWrites()

	t.Log("the error says so if it cannot come back")
	s.define(sleeper("db", persistentVolume))
	s.proxy.Break(faultproxy.Rule{Fault: faultproxy.Forbidden, Times: faultproxy.Forever, Match: func(r faultproxy.Request) bool { return r.Method == http.MethodPost }})
	s.ApplyFails("Nothing runs as", "putting it back failed too")
	s.proxy.Reset()
	s.Apply()
	s.ExpectEmptyPlan()
}

func TestExecutorResourcesOutlastAnUpdate(t *testing.T) {
	s := anyMarathon(t)
	s.define(sleeper("web", `executorResources: {mem: 64}`))
	s.Apply()
	s.define(sleeper("web", `executorResources: {mem: 64}, env: {A: a}`))
	s.Apply()
	expect(t, "executorResources.mem", s.stored("web").ExecutorResources.Mem, 64)
	s.ExpectEmptyPlan()
}

func TestAReplacedAppComesBackIfItsGroupHasChangedSinceThePlan(t *testing.T) {
	s := standIn(t, withRoles)
	s.define(sleeper("web", "role: $T"))
	s.Apply()
	s.define(sleeper("web", "role: marathon"))
	s.Plan("-replace=" + address)
	s.outside(http.MethodPatch, "/v2/groups$G", `{"enforceRole": true}`)
	s.Run("apply", tfcli.PlanFile).ExpectExit(1).ExpectError("has enforceRole", "so it was put back")
	expect(t, "role", s.stored("web").Role, s.expand("$T"))
	expect(t, "tasks", len(s.tasks("web")), 1)
}
