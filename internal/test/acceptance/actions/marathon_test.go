package actions

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestAGroupRestartsInTheOrderOfItsDependencies(t *testing.T) {
	t.Parallel()
	for _, version := range []marathonstandin.Version{marathonstandin.Version015, marathonstandin.Version18, marathonstandin.Version111} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			server := marathonstandin.New(t, marathonstandin.Options{Version: version})
			w := tfcli.New(t)
			const group = `[{"id": "/shop/api", "cmd": "serve", "dependencies": ["/shop/db"], "labels": {"team": "shop"}}, {"id": "/shop/db", "cmd": "serve"}]`
			w.Config(fmt.Sprintf("provider \"appdeploy\" {\nmarathon = { endpoints = [%q] }\n}", server.URL()),
				fmt.Sprintf("resource \"appdeploy_marathon_app\" \"shop\" {\ndefinition = %q\n%s\n}", group, quickWait),
				fmt.Sprintf("action \"appdeploy_restart\" \"app\" {\nconfig {\nplatform = \"marathon\"\nid = \"/shop\"\n%s\n}\n}", quickWait),
				fmt.Sprintf("action \"appdeploy_wait\" \"app\" {\nconfig {\nplatform = \"marathon\"\nid = \"/shop\"\n%s\n}\n}", quickWait))
			w.Apply()
			tasks := func() []string { return slices.Concat(server.TaskIDs("/shop/api"), server.TaskIDs("/shop/db")) }
			before := tasks()

			_, afterFirst, _ := strings.Cut(w.Apply("-invoke="+restart).Text(), "Restarting /shop/db.")
			if between, _, found := strings.Cut(afterFirst, "Restarting /shop/api."); !found || !strings.Contains(between, "deployed: 1 of 1") {
				t.Errorf("the app did not wait for its dependency: %s", afterFirst)
			}
			if now := tasks(); len(now) != 2 || slices.Contains(before, now[0]) || slices.Contains(before, now[1]) {
				t.Errorf("the tasks were %v, and are %v", before, now)
			}
			w.ExpectEmptyPlan()
			w.Apply("-invoke=" + crossplatform.WaitAction).Expect("deployed: 2 of 2")
		})
	}
}

func TestARestartWhoseAnswerIsLostHappensOnce(t *testing.T) {
	onEach(t, crossplatform.Platforms, func(t *testing.T, s *stage) {
		before := s.Deploy(serving(s))
		s.Proxy.Break(faultproxy.Rule{Fault: faultproxy.Cut, Match: func(r faultproxy.Request) bool {
			return r.Method != http.MethodGet && !r.Query.Has("dryRun")
		}})
		s.Invoke(restart, s.ID(), quickWait).ExpectExit(0)
		if len(s.Proxy.Broken()) == 0 {
			t.Error("no answer was lost")
		}
		awaitRestart(s, before)
	})
}

func TestAStuckRestartBlocksNeitherTheNextOneNorAFix(t *testing.T) {
	t.Parallel()
	server := marathonstandin.New(t, marathonstandin.Options{})
	w := tfcli.New(t)
	declare := func(command, wait string) {
		w.Config(fmt.Sprintf("provider \"appdeploy\" {\nmarathon = { endpoints = [%q] }\n}", server.URL()),
			fmt.Sprintf("resource \"appdeploy_marathon_app\" \"web\" {\ndefinition = jsonencode({id = \"/web\", cmd = %q})\n%s\n}", command, wait),
			fmt.Sprintf("action \"appdeploy_restart\" \"app\" {\nconfig {\nplatform = \"marathon\"\nid = \"/web\"\n%s\n}\n}", crossplatform.NoWait))
	}
	declare("serve", quickWait)
	w.Apply()
	server.Script("/web", "never-starts")
	for range 2 {
		w.Apply("-invoke=" + restart).ExpectNot("is being deployed")
	}
	if _, deployments := server.Do(http.MethodGet, "/v2/deployments", ""); !strings.Contains(deployments, "/web") {
		t.Fatal("the restart is not stuck")
	}
	declare("serve --fixed", crossplatform.NoWait)
	w.Apply()
	if _, app := server.Do(http.MethodGet, "/v2/apps/web", ""); !strings.Contains(app, "--fixed") {
		t.Errorf("the fix was not written: %s", app)
	}
}

func TestSomeoneElsesStuckDeploymentFailsARestartEarly(t *testing.T) {
	onEach(t, []crossplatform.Kind{crossplatform.Marathon, crossplatform.MarathonPod}, func(t *testing.T, s *stage) {
		s.Declare(crossplatform.App{Instances: 1, Behaviour: "no-such-image"}, crossplatform.NoWait)
		s.Apply()
		other := outsider(s)
		other.Invoke(restart, s.ID(), failingWait, `timeout = "1h"`).ExpectExit(1).ExpectWarning("is being deployed").
			ExpectError("failed (artifact_unavailable)", "never forced", "It was not restarted")
		expectOnlyReads(t, other.Proxy)
	})
}
