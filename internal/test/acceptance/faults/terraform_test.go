package faults

import (
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// step is one check on a running app of one instance and release "1". It leaves the app so.
type step struct {
	name string
	run  func(t *testing.T, s *crossplatform.Stage, running crossplatform.Sighting)
	// inPlace steps need an app that changes without a replace.
	inPlace bool
}

// The steps share an app, since each one on YARN costs a Java process.
func TestTerraformsOwnFeatures(t *testing.T) {
	crossplatform.EachInFull(t, crossplatform.Kinds, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		s.Deploy(serving(1, "1"))
		for _, step := range []step{
			{"refusals", refusalsAreNotGone, false},
			{"-target", targetLeavesTheAppAlone, false},
			{"a second claimant", aSecondClaimantIsRefused, false},
			{"create_before_destroy", createBeforeDestroyLosesNothing, false},
			{"ignore_changes", ignoreChangesCoversDrift, true},
			{"a stale saved plan", aStalePlanWritesNothing, true},
			{"-replace", replaceStartsAnew, false},
			{"a switched cluster", aSwitchedClusterWarns, false},
		} {
			if step.inPlace && kind == crossplatform.YARNJob {
				continue
			}
			t.Log("step:", step.name)
			s.Declare(serving(1, "1"), crossplatform.QuickWait)
			s.Proxy.Reset()
			step.run(t, s, s.See())
		}
	})
}

func refusalsAreNotGone(t *testing.T, s *crossplatform.Stage, running crossplatform.Sighting) {
	for _, fault := range []faultproxy.Fault{faultproxy.Unauthorized, faultproxy.Forbidden} {
		s.Config(s.Block("app", serving(1, "1"), crossplatform.QuickWait), s.DataSource(serving(1, "1")))
		s.Proxy.Break(faultproxy.Rule{Fault: fault, Times: faultproxy.Forever})
		if errors := s.ApplyFails().Errors(); len(errors) != 2 {
			t.Errorf("on %s, want an error from the resource and one from the data source, got %q", fault, errors)
		}
		s.Resource(s.Address)
		s.ExpectUntouched(running)
	}
}

func targetLeavesTheAppAlone(_ *testing.T, s *crossplatform.Stage, running crossplatform.Sighting) {
	s.Config(s.Block("app", serving(1, "2"), crossplatform.QuickWait), `resource "terraform_data" "other" {}`)
	s.Apply("-target=terraform_data.other")
	s.Destroy("-target=terraform_data.other")
	s.Plan("-target=" + s.Address).Expect("1 to")
	s.ExpectUntouched(running)
}

func aSecondClaimantIsRefused(t *testing.T, s *crossplatform.Stage, running crossplatform.Sighting) {
	rival, theirs := s.Rival(), serving(1, "2")
	if s.Kind == crossplatform.YARNJob {
		theirs = serving(1, "1") // a job is known by its whole submission
	}
	rival.Declare(theirs, crossplatform.QuickWait)
	rival.ApplyFails("already exists", "import {")
	if state := rival.State(); len(state) > 0 {
		t.Errorf("the other pipeline now holds %v", state)
	}

	s.Config(s.Block("app", serving(1, "1"), crossplatform.QuickWait), s.Block("twin", theirs, crossplatform.QuickWait))
	s.ApplyFails("already exists")
	twin := string(s.Kind) + ".twin"
	s.Import(twin, s.Resource(s.Address).ID)
	s.PlanFails("Two resources manage")
	s.Run("state", "rm", twin).ExpectExit(0)
	s.ExpectUntouched(running)
}

func createBeforeDestroyLosesNothing(_ *testing.T, s *crossplatform.Stage, running crossplatform.Sighting) {
	s.Declare(serving(1, "1"), crossplatform.QuickWait, "lifecycle { create_before_destroy = true }")
	s.StartApply("-replace="+s.Address).Wait().ExpectExit(1).ExpectError("already exists", "create_before_destroy")
	s.ExpectEmptyPlan()
	s.ExpectUntouched(running)
}

func scaleOutside(s *crossplatform.Stage, instances int) crossplatform.Sighting {
	before := s.See()
	s.ScaleOutside(instances)
	return s.Await("the new count", func(seen crossplatform.Sighting) bool {
		return seen.Running == instances && seen.Starts >= before.Starts+instances-before.Running
	})
}

func ignoreChangesCoversDrift(t *testing.T, s *crossplatform.Stage, _ crossplatform.Sighting) {
	scaled := scaleOutside(s, 2)
	s.Declare(serving(1, "2"), crossplatform.QuickWait, "lifecycle { ignore_changes = [definition] }")
	s.AwaitState(s.Address, "deployed")
	s.ExpectEmptyPlan()
	s.ExpectUntouched(scaled)

	s.Declare(serving(1, "1"), crossplatform.QuickWait)
	plan := s.Plan()
	plan.ExpectAction(s.Address, "scale")
	plan.ExpectWarning("Drift", "2")
	s.Apply(tfcli.PlanFile)
	if seen := s.Await("the count to go back", func(seen crossplatform.Sighting) bool { return seen.Running == 1 }); seen.Starts != scaled.Starts {
		t.Errorf("undoing the drift restarted instances: %+v, then %+v", scaled, seen)
	}
}

// The plan says scale. Someone else then rolls out another release, which makes it a restart.
func aStalePlanWritesNothing(_ *testing.T, s *crossplatform.Stage, _ crossplatform.Sighting) {
	s.Declare(serving(2, "1"), crossplatform.QuickWait)
	s.Plan().ExpectAction(s.Address, "scale")

	other := s.Rival()
	other.Write("terraform.tfstate", s.Read("terraform.tfstate"))
	changed := other.Deploy(serving(1, "2"))
	s.Proxy.Reset()
	s.StartApply(tfcli.PlanFile).Wait().ExpectExit(1).ExpectError("has changed since the plan")
	s.ExpectUntouched(changed)

	s.Plan().ExpectAction(s.Address, "restart")
	s.Deploy(serving(1, "1"))
}

func replaceStartsAnew(t *testing.T, s *crossplatform.Stage, running crossplatform.Sighting) {
	s.Apply("-replace=" + s.Address)
	s.Await("the new instance", func(seen crossplatform.Sighting) bool { return seen.Starts > running.Starts && seen.Running == 1 })
	s.ExpectEmptyPlan()
	if seen := s.See(); seen.Copies != 1 || seen.Starts != running.Starts+1 {
		t.Errorf("want one new instance of one app: %+v, then %+v", running, seen)
	}
}

// A new address alone changes nothing. A new address at which the app is unknown is what a wrong cluster looks like.
func aSwitchedClusterWarns(_ *testing.T, s *crossplatform.Stage, running crossplatform.Sighting) {
	s.MoveProxy()
	s.ExpectEmptyPlan()
	s.ExpectUntouched(running)
	if s.Kind == crossplatform.YARNJob {
		return // the ResourceManager remembers a killed job
	}
	s.RemoveOutside()
	plan := s.Plan()
	plan.ExpectAction(s.Address, "create")
	plan.ExpectWarning("the cluster is not the one recorded", s.Proxy.URL())
}
