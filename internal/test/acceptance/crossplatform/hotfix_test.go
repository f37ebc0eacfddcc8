package crossplatform

import "testing"

// The hotfix has a combining accent, which Terraform composes on its way from the configuration.
func TestCommittingAHotfixRestartsNothing(t *testing.T) {
	EachInFull(t, Platforms, func(t *testing.T, kind Kind) {
		s, app := New(t, kind), App{Instances: 1, Release: "first", Behaviour: Serve}
		s.Deploy(app)
		app.Release = "cafe\u0301"
		s.ReleaseByHand(app)
		before := s.See()
		s.Declare(app, QuickWait)
		s.Proxy.Reset()
		s.ExpectEmptyPlan().ExpectNot("Drift")
		s.Apply()
		s.ExpectUntouched(before)

		app.Instances = 2
		s.Declare(app, QuickWait)
		plan := s.Plan()
		plan.ExpectAction(s.Address, "scale")
		plan.ExpectNot("Drift")
		s.Apply()
		after := s.Await("the new instance", func(seen Sighting) bool { return seen.Running == 2 && seen.Starts > before.Starts })
		if after.Starts != before.Starts+1 || after.Release != app.Release {
			t.Errorf("scaling went from %+v to %+v", before, after)
		}
		s.ExpectEmptyPlan()

		app.Release = "caf\u00e8"
		s.Declare(app, QuickWait)
		s.Plan().ExpectAction(s.Address, "restart")
	})
}
