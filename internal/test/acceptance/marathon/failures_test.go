package marathon

import (
	"net/http"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

const healthChecked = `healthChecks: [{protocol: MESOS_HTTP, path: /health, gracePeriodSeconds: 0, intervalSeconds: 1, timeoutSeconds: 1}]`

func TestFailuresExplainThemselves(t *testing.T) {
	s := standIn(t, marathonstandin.Options{})
	cases := map[string]struct{ command, fields, cause, words string }{
		"crash":      {"exit 7", ``, "error", "Command exited with status 7"},
		"finish":     {"exit 0", `backoffSeconds: 5`, "error", "exited with code 0"},
		"memory":     {"eat-memory", ``, "out_of_memory", "Memory limit exceeded"},
		"fetch":      {"serve", `uris: [no-such-file]`, "artifact_unavailable", "Failed to fetch all URIs"},
		"image":      {"serve", `container: {docker: {image: no-such-image}}`, "artifact_unavailable", "manifest unknown"},
		"agent":      {"agent-removed", `backoffSeconds: 5`, "node_lost", "removed"},
		"silent":     {"loses-agent", `unreachableStrategy: disabled`, "node_lost", "TASK_UNREACHABLE"},
		"health":     {"never-healthy", healthChecked, "health_check_failed", "health check"},
		"too-big":    {"serve", `mem: 100000`, "unschedulable", "3 of 3 offers had too little memory"},
		"constraint": {"serve", `instances: 4, constraints: [[hostname, UNIQUE]]`, "unschedulable", "hostname:UNIQUE"},
	}
	var resources []string
	for name, c := range cases {
		resources = append(resources, resource(name, running(name, c.command, c.fields), `wait = { max_failures = 2, blocked_for = "3s" }`))
	}
	s.configure(resources...)
	result := s.ApplyFails()
	state := s.State()
	for name, c := range cases {
		result.ExpectError(s.group+"/"+name, "("+c.cause+")", c.words)
		if got := state["appdeploy_marathon_app."+name]; !got.Tainted || got.Status.Healthy || got.Status.Cause != c.cause {
			t.Errorf("%s: tainted %v, %s", name, got.Tainted, got.Status)
		}
	}
	// Their own stuck deployments do not hold up a destroy.
	s.Destroy()
	expect(t, "apps", len(s.standin.AppIDs()), 0)
}

func TestOwnStuckDeploymentDoesNotBlockItsFix(t *testing.T) {
	s := standIn(t, marathonstandin.Options{})
	const impatient = `wait = { stable_for = "0s", max_failures = 2 }`
	define := func(command string) { s.define(running("web", command, "instances: 2, "+healthChecked), impatient) }
	define("exit 1")
	s.ApplyFails("status 1")
	define("serve")
	s.Apply().Expect("1 added, 0 changed, 1 destroyed")

	define("exit 2")
	s.ApplyFails("status 2")
	status := s.Resource(address).Status
	if status.State != "partial" || status.ReadyInstances != 0 || status.OutdatedInstances != 2 {
		t.Errorf("old tasks are outdated, not ready: %s", status)
	}
	s.proxy.Reset()
	s.ApplyFails("status 2")
	s.expectWrites()

	define("serve again")
	s.Apply()
	if status := s.Resource(address).Status; !status.Healthy || status.LastFailure != nil {
		t.Errorf("an earlier version's failure is not this one's: %s", status)
	}
}

func TestSomeoneElsesDeploymentIsNeverForced(t *testing.T) {
	s := standIn(t, marathonstandin.Options{})
	const brief = `timeouts = { update = "6s", delete = "6s" }`
	s.define(sleeper("web", ``), brief)
	s.Apply()
	theirs := s.outside(http.MethodPut, "/v2/apps$G/web", `{"cmd": "never-starts"}`)
	s.proxy.Reset()
	s.ApplyFails(theirs, "does not force", "timeouts argument")
	s.Run("destroy", "-auto-approve").ExpectError(theirs)
	s.expectWrites()

	s.define(sleeper("web", ``))
	apply := s.StartApply()
	apply.AwaitOutput("Modifying...")
	s.outside(http.MethodDelete, "/v2/deployments/"+theirs+"?force=true", "")
	apply.Wait().ExpectExit(0)
	expect(t, "command", s.stored("web").Cmd, "sleep 600")
}

func TestInterferenceDuringTheWaitIsNoSuccess(t *testing.T) {
	s := standIn(t, marathonstandin.Options{})
	s.define(sleeper("web", ``))
	s.Apply()
	// interfere starts an update that cannot finish by itself, and acts once its deployment runs.
	interfere := func(fields string, act func(deployment string), words ...string) {
		t.Helper()
		s.define(sleeper("web", fields+", "+healthChecked))
		s.standin.Script(s.group+"/web", "never-starts")
		apply := s.StartApply()
		cluster.Eventually(t, "our deployment", func() bool { return s.stored("web").Env["TRY"] != "" })
		act(s.stored("web").Deployments[0].ID)
		apply.Wait().ExpectExit(1).ExpectError(words...)
		s.standin.Script(s.group+"/web", "")
	}
	interfere(`env: {TRY: a}`, func(id string) { s.outside(http.MethodDelete, "/v2/deployments/"+id, "") }, "rolled it back")
	s.settle("web")
	interfere(`env: {TRY: b}`, func(string) { s.outside(http.MethodPut, "/v2/apps$G/web?force=true", `{"env": {}}`) }, "someone else changed", "env.TRY")
	s.settle("web")
	interfere(`env: {TRY: c}`, func(id string) { s.outside(http.MethodDelete, "/v2/deployments/"+id+"?force=true", "") }, "was cancelled")

	// The definition is stored, and nothing would ever replace the old task.
	s.Apply().ExpectWarning("did not finish")
	expect(t, "outdated", s.Resource(address).Status.OutdatedInstances, 0)
}

func TestLostAnswersLeadToOneWrite(t *testing.T) {
	s := anyMarathon(t)
	for _, step := range []struct {
		fault         faultproxy.Fault
		fields, write string
	}{
		{faultproxy.Cut, ``, "POST apps"},
		{faultproxy.ServerError, `mem: 64`, "PUT apps$G/web"},
		{faultproxy.Truncated, `mem: 64, instances: 2`, "PUT apps$G/web"},
	} {
		s.define(sleeper("web", step.fields))
		s.proxy.Break(faultproxy.Rule{Fault: step.fault, Match: faultproxy.Request.Write})
		s.Apply()
		s.expectWrites(step.write)
	}
	s.proxy.Break(faultproxy.Rule{Fault: faultproxy.ErrorPage, Match: faultproxy.Request.Write})
	s.Destroy()
	s.expectWrites("DELETE apps$G/web", "DELETE apps$G/web")
}

func TestServersRefusalNamesThePathAndNoValue(t *testing.T) {
	s := standIn(t, marathonstandin.Options{Bare: true, MaxServicePort: 10002})
	s.configure(
		resource("network", sleeper("network", `networks: [{mode: container}]`)),
		resource("ports", sleeper("ports", `ports: [0, 0, 0]`)))
	// Without the server's flags, the plan cannot refuse the network.
	s.proxy.Break(faultproxy.Rule{Fault: faultproxy.Forbidden, Times: faultproxy.Forever, Match: func(r faultproxy.Request) bool { return r.Path == "/v2/info" }})
	s.ApplyFails("networks: Network name must be specified", "All ports in the range")
	s.expectWrites("POST apps", "POST apps")
	expect(t, "resources in state", len(s.State()), 0)
}

func TestFullDeploymentQueueIsWaitedFor(t *testing.T) {
	s := standIn(t, marathonstandin.Options{MaxDeployments: 1})
	s.define("[" + strings.Join([]string{running("a", "slow-start", ""), running("b", "slow-start", "")}, ",") + "]")
	s.Apply()
	expect(t, "ready", s.Resource(address).Status.ReadyInstances, 2)
}
