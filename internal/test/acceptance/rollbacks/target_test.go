package rollbacks

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestRollbackGoesToAHotfixThatWasCommitted(t *testing.T) {
	onEach(t, crossplatform.Platforms, func(t *testing.T, s *crossplatform.Stage) {
		s.Deploy(good("first"))
		s.ReleaseByHand(good("hotfix"))
		s.Declare(good("hotfix"), crossplatform.QuickWait)
		s.Apply().Expect("0 added, 0 changed, 0 destroyed")

		s.Declare(bad("broken"), shortWait(s), rollBack)
		expectBackAt(t, s, "hotfix", s.ApplyFails("failed"))
		s.Plan().ExpectAction(s.Address, "restart")
	})
}

func TestRollbackGoesToAHotfixThatWasNeverCommitted(t *testing.T) {
	onEach(t, crossplatform.Platforms, func(t *testing.T, s *crossplatform.Stage) {
		s.Deploy(good("first"))
		s.ReleaseByHand(good("hotfix"))
		s.Declare(bad("broken"), shortWait(s), rollBack)
		expectBackAt(t, s, "hotfix", s.ApplyFails("failed"))
	})
}

func TestRollbackFromAFailedAppGoesToWhatARefreshSawHealthy(t *testing.T) {
	onEach(t, crossplatform.Platforms, func(t *testing.T, s *crossplatform.Stage) {
		s.Deploy(good("first"))
		s.ReleaseByHand(good("hotfix"))
		s.AwaitState(s.Address, "deployed")
		s.Declare(bad("broken"), crossplatform.FailingWait)
		s.ApplyFails("failed")

		s.Declare(bad("worse"), shortWait(s), rollBack)
		expectBackAt(t, s, "hotfix", s.ApplyFails("failed"))
	})
}

var mentionsRollback = regexp.MustCompile(`(?i)roll(s|ed|ing)? (\w+ )?back|rollback\b`)

func warnsOfARollback(plan tfcli.Plan) bool {
	return slices.ContainsFunc(plan.Warnings(), func(warning string) bool {
		return mentionsRollback.MatchString(warning) && !strings.Contains(warning, "cannot be rolled back")
	})
}

func TestAWaitPlanThatMayRollBackSaysSo(t *testing.T) {
	onEach(t, crossplatform.Platforms, func(t *testing.T, s *crossplatform.Stage) {
		s.Deploy(good("first"))
		s.Declare(bad("broken"), crossplatform.FailingWait)
		s.ApplyFails("failed")
		plan := s.Plan()
		plan.ExpectAction(s.Address, "wait")
		if warnsOfARollback(plan) {
			t.Fatalf("a warning of a rollback that nobody asked for: %s", plan.Result)
		}

		s.Declare(bad("broken"), shortWait(s), rollBack)
		plan = s.Plan()
		plan.ExpectAction(s.Address, "wait")
		if !warnsOfARollback(plan) {
			t.Errorf("no warning that the wait may end in a rollback: %v", plan.Warnings())
		}
		expectBackAt(t, s, "first", s.StartApply(tfcli.PlanFile).Wait().ExpectExit(1))
	})
}

func TestAFailedUpdateSaysThatItWasNotRolledBack(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*crossplatform.Stage) tfcli.Result{
		"none was asked for": func(s *crossplatform.Stage) tfcli.Result {
			s.Deploy(good("first"))
			s.Declare(bad("broken"), crossplatform.FailingWait)
			return s.ApplyFails("failed")
		},
		"nothing was ever healthy": func(s *crossplatform.Stage) tfcli.Result {
			s.Declare(bad("first"), crossplatform.NoWait)
			s.Apply()
			s.AwaitState(s.Address, "failed")
			s.Declare(bad("broken"), crossplatform.FailingWait, rollBack)
			return s.ApplyFails("failed")
		},
		"Ctrl-C": func(s *crossplatform.Stage) tfcli.Result {
			s.Deploy(good("first"))
			s.Declare(bad("broken"), `wait = { stable_for = "5m", max_failures = 1000 }`, rollBack)
			apply := s.StartApply()
			s.Await("the release to start", func(seen crossplatform.Sighting) bool { return seen.Release == "broken" })
			apply.Interrupt()
			return apply.Wait().ExpectExit(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			// An unhealthy YARN service is replaced, which is no update.
			kinds := crossplatform.Platforms
			if name == "nothing was ever healthy" {
				kinds = []crossplatform.Kind{crossplatform.Kubernetes, crossplatform.Marathon}
			}
			crossplatform.EachInFull(t, kinds, func(t *testing.T, kind crossplatform.Kind) {
				s := crossplatform.New(t, kind)
				failed := fail(s)
				expect(t, "the stored release", s.StoredRelease(), "broken")
				failed.ExpectError(notRolledBack)
			})
		})
	}
}
