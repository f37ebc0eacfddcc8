package marathon

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

func TestIgnoredPathsAreNeitherComparedNorOverwritten(t *testing.T) {
	s := anyMarathon(t)
	const ignore = `ignore_paths = ["instances", "labels.owner", "container.docker.image"]`
	s.define(sleeper("web", `labels: {team: a}`), ignore)
	s.Apply()
	s.outside(http.MethodPut, "/v2/apps$G/web", `{"instances": 3, "labels": {"team": "a", "owner": "scaler"}}`)
	s.settle("web")
	s.ExpectEmptyPlan()

	// The owner scales again just as our write is turned away, so the next try must not bring back its earlier count.
	s.define(sleeper("web", `labels: {team: b}`), ignore)
	var scale sync.Once
	s.proxy.Break(faultproxy.Rule{Fault: faultproxy.Unavailable, Match: func(request faultproxy.Request) bool {
		if request.Write() {
			scale.Do(func() { s.call(http.MethodPut, "/v2/apps$G/web", `{"instances": 2}`) })
		}
		return request.Write()
	}})
	s.Apply()
	expect(t, "instances", s.stored("web").Instances, 2)
	expect(t, "labels", s.stored("web").Labels, map[string]string{"team": "b", "owner": "scaler"})
}

func TestRestartHappensOnce(t *testing.T) {
	s := anyMarathon(t)
	define := func(fields, trigger string) {
		s.define(sleeper("web", fields), `restart_triggers = { config = "`+trigger+`" }`)
	}
	define(``, "1")
	s.Apply()
	s.expectWrites("POST apps")
	restarted := func(writes ...string) {
		t.Helper()
		before := s.tasks("web")
		s.Apply()
		s.expectWrites(writes...)
		expect(t, "tasks kept", kept(before, s.tasks("web")), 0)
	}

	define(``, "2")
	restarted("POST apps$G/web/restart")
	define(`mem: 64`, "3")
	restarted("PUT apps$G/web")
	define(`mem: 64, instances: 2`, "4")
	restarted("PUT apps$G/web", "POST apps$G/web/restart")
	define(`mem: 64, instances: 2`, "5")
	s.proxy.Break(faultproxy.Rule{Fault: faultproxy.Cut, Match: faultproxy.Request.Write})
	restarted("POST apps$G/web/restart")

	define(`mem: 64, instances: 2`, "6")
	started := make(chan func(), 1)
	s.proxy.Break(faultproxy.Rule{Fault: faultproxy.Cut, Match: faultproxy.Request.Write, Then: func() { (<-started)() }})
	killed := s.StartApply()
	started <- killed.Kill
	killed.Wait()
	s.Apply().ExpectWarning("was not restarted again")
	s.expectWrites("POST apps$G/web/restart")

	// Someone else's restart, once a run has seen it, does not stand in for ours.
	s.outside(http.MethodPost, "/v2/apps$G/web/restart", "")
	s.settle("web")
	s.Apply().Expect("No changes")
	define(`mem: 64, instances: 2`, "7")
	restarted("POST apps$G/web/restart")
}

func TestSecretsReachOnlyMarathon(t *testing.T) {
	s := anyMarathon(t)
	s.Setenv("TF_LOG", "TRACE")
	var output string
	apply := func(fields, value, version string) {
		s.Setenv("TF_VAR_key", value)
		s.configure("variable \"key\" {\nephemeral = true\n}",
			resource("app", sleeper("web", `env: {KEY: "k=((secret.key))"}, `+fields), `secrets_wo = { key = var.key }`, "secrets_wo_version = "+version))
		result := s.Apply()
		output += result.Stdout + result.Stderr + s.Read("terraform.tfstate") + string(s.Resource(address).Private)
		expect(t, "the app's value", s.stored("web").Env["KEY"], "k="+value)
	}
	apply(``, "marker-one \"quoted\"\nline", "1")
	before := s.tasks("web")
	apply(`instances: 2`, "marker-one \"quoted\"\nline", "1")
	expect(t, "tasks kept by a scale", kept(before, s.tasks("web")), 1)
	apply(`instances: 2`, "marker-two", "2")
	expect(t, "tasks kept by a new secret", kept(before, s.tasks("web")), 0)
	s.ExpectEmptyPlan()
	if strings.Contains(output, "marker-") {
		t.Error("a secret is in the output, the log or the state")
	}
}

func TestTheLabelOfSecretsComesAndGoesWithThem(t *testing.T) {
	t.Parallel()
	for _, version := range []marathonstandin.Version{marathonstandin.Version015, marathonstandin.Version111} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			s := standIn(t, marathonstandin.Options{Version: version})
			apply := func(fields, wantLabels string) {
				s.define(sleeper("web", fields), `secrets_wo = { key = "k" }`)
				s.Apply().ExpectNot("differently")
				expect(t, "labels with "+fields, fmt.Sprint(s.stored("web").Labels), wantLabels)
				s.ExpectEmptyPlan()
			}
			apply(`env: {KEY: "((secret.key))"}`, `map[APPDEPLOY_CONFIDENTIAL:["env.KEY"]]`)
			apply(`env: {KEY: "((secret.key))"}, instances: 2`, `map[APPDEPLOY_CONFIDENTIAL:["env.KEY"]]`)
			apply(`env: {NEW: "((secret.key))"}, labels: {team: a}`, `map[APPDEPLOY_CONFIDENTIAL:["env.NEW"] team:a]`)
			apply(`env: {KEY: "((secret.key))"}`, `map[APPDEPLOY_CONFIDENTIAL:["env.KEY"]]`)
			apply(``, `map[]`)
		})
	}
}

func TestResidentAppsDataIsGuarded(t *testing.T) {
	s := standIn(t, marathonstandin.Options{})
	const volume = `container: {type: MESOS, volumes: [{containerPath: data, mode: RW, persistent: {size: 10}}]}`
	s.define(sleeper("db", volume))
	s.Apply()
	port := s.stored("db").PortDefinitions[0].Port
	s.define(sleeper("db", volume+`, env: {A: a}`))
	s.Apply()
	s.expectWrites("POST apps", "PUT apps$G/db")

	s.define(sleeper("db", volume+`, mem: 64`))
	s.PlanFails("persistent volumes", "allow_data_loss")
	s.define(sleeper("db", volume+`, mem: 64`), "allow_data_loss = true")
	s.Apply().ExpectWarning("cannot change the mem")
	s.expectWrites("DELETE apps$G/db", "POST apps")
	expect(t, "service port", s.stored("db").PortDefinitions[0].Port, port)
	s.ExpectEmptyPlan()
}

func TestRollbackIsAnOrdinaryUpdate(t *testing.T) {
	s := anyMarathon(t)
	const check = `healthChecks: [{protocol: COMMAND, command: {value: "true"}, intervalSeconds: 2, timeoutSeconds: 1}]`
	arguments := []string{"rollback_on_failure = true", `wait = { stable_for = "1500ms", max_failures = 1 }`}
	s.define(sleeper("web", check), arguments...)
	s.Apply()
	s.define(running("web", "exit 3", check), arguments...)
	s.ApplyFails("exited with status 3", "Rolled back")
	s.expectWrites("POST apps", "PUT apps$G/web", "PUT apps$G/web")
	expect(t, "command", s.stored("web").Cmd, "sleep 600")
	s.Plan().ExpectAction(address, "restart")
}

func TestFailedAppIsAWarningUnlessItIsToBeRedeployed(t *testing.T) {
	s := standIn(t, marathonstandin.Options{})
	const slowRelaunch = `backoffSeconds: 600`
	s.define(sleeper("web", slowRelaunch))
	s.Apply()
	s.standin.Script(s.group+"/web", "eat-memory")
	cluster.Eventually(t, "the task to die", func() bool { return len(s.tasks("web")) == 0 })
	s.Apply().Expect("No changes").ExpectWarning("out_of_memory")

	s.standin.Script(s.group+"/web", "")
	s.define(sleeper("web", slowRelaunch), "redeploy_on_failure = true")
	s.Apply()
	status := s.Resource(address).Status
	if !status.Healthy || status.LastFailure != nil {
		t.Errorf("after the restart: %s", status)
	}
}
