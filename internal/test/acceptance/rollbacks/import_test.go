package rollbacks

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
)

var printedImport = regexp.MustCompile(`import \{ to = \S+ id = "(.*?)"`)

func addImportBlock(s *crossplatform.Stage, id string) {
	s.Write("import.tf", fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", s.Address, id))
}

func TestACrashingAppIsNotGreenAfterAKillAndTheAdvisedImport(t *testing.T) {
	onEach(t, crossplatform.Platforms, func(t *testing.T, s *crossplatform.Stage) {
		s.Declare(bad("broken"), `wait = { stable_for = "5m", max_failures = 1000 }`)
		apply := s.StartApply()
		s.Await("a second start", func(seen crossplatform.Sighting) bool { return seen.Starts >= 2 })
		apply.Kill()
		apply.Wait()

		s.Declare(bad("broken"), crossplatform.FailingWait)
		refused := s.ApplyFails("import")
		advice := printedImport.FindStringSubmatch(refused.Text())
		if advice == nil {
			t.Fatalf("no import block: %s", refused)
		}
		addImportBlock(s, advice[1])
		s.ApplyFails("failed")
		s.ApplyFails("failed")

		expect(t, "the running release", s.Deploy(good("fixed")).Release, "fixed")
		s.ExpectEmptyPlan()
	})
}

func TestAnImportedAppThatIsNotHealthyPlansAWait(t *testing.T) {
	t.Parallel()
	for state, c := range map[string]struct {
		app   crossplatform.App
		kinds []crossplatform.Kind
	}{
		"failed":  {bad("broken"), crossplatform.Kinds},
		"partial": {crossplatform.App{Instances: 2, Release: "half", Behaviour: crossplatform.OneSurvives}, crossplatform.Platforms},
	} {
		t.Run(state, func(t *testing.T) {
			crossplatform.EachInFull(t, c.kinds, func(t *testing.T, kind crossplatform.Kind) {
				former := crossplatform.New(t, kind)
				former.Declare(c.app, crossplatform.NoWait)
				former.Apply()
				id := former.AwaitState(former.Address, state).ID

				s := former.Rival()
				s.Declare(c.app, crossplatform.FailingWait)
				s.Import(s.Address, id)
				s.Proxy.Reset()
				s.Plan().ExpectAction(s.Address, "wait")
				s.ApplyFails(state)
				expect(t, "the number of writes", len(s.Proxy.Writes()), 0)
			})
		})
	}
}

// importWithGeneratedConfig returns a second workspace for the app, and a way to add an argument to its generated resource.
func importWithGeneratedConfig(t *testing.T, former *crossplatform.Stage) (s *crossplatform.Stage, set func(argument string)) {
	t.Helper()
	s = former.Rival()
	s.Write("import.tf", fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", s.Address, former.Resource(former.Address).ID))
	s.Run("plan", "-generate-config-out=main.tf").ExpectExit(0)
	s.Apply()
	s.Remove("import.tf")
	generated := regexp.MustCompile(`(?m)^ *restart_triggers *= null\n`).ReplaceAllString(s.Read("main.tf"), "")
	body := generated[:strings.LastIndex(generated, "}")]
	return s, func(argument string) { s.Config(body, argument, "}") }
}

func TestAnImportedJobsStandInIsNeverSubmitted(t *testing.T) {
	t.Parallel()
	former := crossplatform.New(t, crossplatform.YARNJob)
	running := former.Deploy(good("first"))
	s, set := importWithGeneratedConfig(t, former)
	s.Proxy.Reset()
	// The first triggers after an import are a baseline.
	set(`restart_triggers = { run = "1" }`)
	s.Apply()
	set(`restart_triggers = { run = "2" }`)
	s.PlanFails("definition")
	s.ExpectUntouched(running)

	t.Log("with the job's real definition, the triggers work")
	s.Declare(good("first"), crossplatform.QuickWait, `restart_triggers = { run = "1" }`)
	s.Apply()
	s.ExpectUntouched(running)
	expect(t, "copies of the job", s.Deploy(good("first"), `restart_triggers = { run = "2" }`).Copies, 1)
}

func TestAStoppedServicesStandInIsNeverSent(t *testing.T) {
	t.Parallel()
	cluster.Long(t)
	former := crossplatform.New(t, crossplatform.YARNService)
	former.Deploy(good("first"))
	former.YARN().Send(http.MethodPut, "/app/v1/services/"+former.Name(), `{"state": "STOPPED"}`)
	former.AwaitState(former.Address, "stopped")
	s, set := importWithGeneratedConfig(t, former)
	set(`restart_triggers = { run = "1" }`)
	s.Apply()
	set(`restart_triggers = { run = "2" }`)
	// YARN can start the Yarnfile that it has stored, so the restart may be made or refused.
	restarted := s.StartApply().Wait()
	stored, err := os.ReadFile(former.YARN().StoredYarnfile(former.Name()))
	if err != nil || !strings.Contains(string(stored), "app.sh serve") {
		t.Fatalf("YARN no longer stores the service's own Yarnfile (%v): %s\n%s", err, stored, restarted)
	}
	if restarted.ExitCode == 0 {
		s.Await("the service's own command to start again", func(seen crossplatform.Sighting) bool { return seen.Starts == 2 })
	} else {
		restarted.ExpectError("definition")
	}
}
