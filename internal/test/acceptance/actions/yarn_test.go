package actions

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestAServiceKeepsWhatItsMasterDoesNotShow(t *testing.T) {
	cluster.Long(t)
	s := on(t, crossplatform.YARNService)
	yarn := s.YARN()
	declare := func(shared, more string) {
		s.Config(s.BlockWith("app", tfcli.Quote(fmt.Sprintf(`{"name": %q, "version": "1", "configuration": {"env": {%s}}, %s "components": [
  {"name": "web", "number_of_containers": 1, "launch_command": "sleep 3600", "resource": {"memory": "32"},
   "configuration": {"env": {"LOGIN": "((secret.password))"}, "properties": {"yarn.service.default-readiness-check.enabled": "false"}}}]}`, s.Name(), shared, more)),
			quickWait, `secrets_wo = { password = "hunter2-hunter2" }`))
		s.Apply()
	}
	readStored := func() string {
		content, err := os.ReadFile(yarn.StoredYarnfile(s.Name()))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	// restartOnce returns the application id afterwards.
	restartOnce := func() (tfcli.Result, string) {
		t.Helper()
		result := s.Invoke(restart, s.ID(), quickWait).ExpectExit(0)
		if warnings := s.ExpectEmptyPlan().Warnings(); len(warnings) > 0 {
			t.Errorf("the plan warns: %q", warnings)
		}
		return result, yarn.AwaitMaster(s.Name()).ID
	}

	t.Log("a shared variable that an upgrade has removed stays away, and the mark of the secret stays")
	declare(`"REGION": "north"`, "")
	declare("", "")
	first := yarn.AwaitMaster(s.Name()).ID
	if _, id := restartOnce(); id != first {
		t.Errorf("the service was launched again, as %s", id)
	}
	if stored := readStored(); strings.Contains(stored, "north") || !strings.Contains(stored, "appdeploy.confidential") {
		t.Errorf("YARN has stored %s", stored)
	}

	t.Log("so do new quicklinks and a new lifetime")
	declare("", `"quicklinks": {"ui": "http://web:9090"}, "lifetime": 36000,`)
	result, second := restartOnce()
	result.ExpectWarning("stopped as a whole")
	if stored := readStored(); second == first || !strings.Contains(stored, "web:9090") {
		t.Errorf("as %s, YARN has stored %s", second, stored)
	}

	t.Log("a service that was killed starts again")
	yarn.Kill(second, "killed by someone else")
	s.AwaitState(s.Address, "failed")
	if _, third := restartOnce(); third == second {
		t.Error("the service has its old application")
	}
}

func TestAWaitOutlastsAServiceThatIsStoredAndNotYetLaunched(t *testing.T) {
	s := on(t, crossplatform.YARNService)
	s.YARN().Send(http.MethodPost, "/app/v1/services", fmt.Sprintf(`{"name": %q, "version": "1", "state": "STOPPED", "components": [
  {"name": "web", "number_of_containers": 1, "launch_command": "sleep 3600", "resource": {"cpus": 1, "memory": "32"}}]}`, s.Name()))
	s.Action(crossplatform.WaitAction, tfcli.Quote(s.ID()))
	waiting := s.StartApply("-invoke=" + crossplatform.WaitAction)
	waiting.AwaitOutput("Waiting for the app to appear.")
	waiting.Interrupt()
	waiting.Wait().ExpectNot("the app is stopped")
}
