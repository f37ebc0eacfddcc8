package faults

import (
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func crashing(release string) crossplatform.App {
	return crossplatform.App{Instances: 1, Release: release, Behaviour: crossplatform.Crash}
}

// shortFailingWait also has to pass, after a rollback.
const shortFailingWait = `wait = { stable_for = "8s", max_failures = 1 }`

func TestRollbackGoesToTheLastGoodRelease(t *testing.T) {
	crossplatform.EachInFull(t, crossplatform.Platforms, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		// Without a check YARN finishes a bad upgrade, and the next change is a replace, which cannot be rolled back.
		good, bad, worse := serving(1, "good"), crashing("bad"), crashing("worse")
		good.Checked, bad.Checked, worse.Checked = true, true, true
		s.Deploy(good)

		s.Declare(bad, crossplatform.FailingWait)
		s.ApplyFails("failed (error)").ExpectNot("\x1b", "\a")
		s.Plan().ExpectAction(s.Address, "wait")

		s.Declare(worse, shortFailingWait, "rollback_on_failure = true")
		s.ApplyFails("failed (error)", "Rolled back")
		if saved := s.Resource(s.Address); saved.Tainted || !saved.Status.Healthy {
			t.Errorf("state should hold the healthy old release: %s", saved.Status)
		}
		s.Await("the good release", func(seen crossplatform.Sighting) bool { return seen.Copies == 1 && seen.Running == 1 })
		s.Plan().ExpectAction(s.Address, "restart")
		s.Declare(good, shortFailingWait, "rollback_on_failure = true")
		s.ExpectEmptyPlan()
	})
}

func TestAFailedAppIsOnlyRedeployedOnRequest(t *testing.T) {
	cluster.Long(t)
	crossplatform.Each(t, crossplatform.Kinds, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		s.Deploy(serving(1, "1"))
		s.SetBroken(true)
		s.AwaitState(s.Address, "failed")
		s.ExpectEmptyPlan().ExpectWarning("is failed (error)")

		s.Declare(serving(1, "1"), crossplatform.QuickWait, "redeploy_on_failure = true")
		action := map[bool]string{false: "restart", true: "create"}[kind == crossplatform.YARNJob]
		s.Plan().ExpectAction(s.Address, action)
		s.SetBroken(false)
		s.Apply(tfcli.PlanFile)
		if status := s.Resource(s.Address).Status; !status.Healthy {
			t.Errorf("after the redeployment: %s", status)
		}
		s.ExpectEmptyPlan()
	})
}

// endlessWait keeps an apply in its wait until the test ends it.
const endlessWait = `wait = { stable_for = "5m" }`

// awaitPolling returns once an apply has written, and its instance runs.
func awaitPolling(s *crossplatform.Stage, release string) {
	s.Await("the instance to start", func(seen crossplatform.Sighting) bool {
		return len(s.Proxy.Writes()) > 0 && seen.Running == 1 && seen.Release == release
	})
}

// The provider is interrupted in the middle of a request that is never answered, which is when it would be slowest.
func TestCtrlCSavesStateAndAKillIsNotGreen(t *testing.T) {
	crossplatform.EachInFull(t, crossplatform.Kinds, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		s.Declare(serving(1, "1"), endlessWait)
		apply := s.StartApply()
		awaitPolling(s, "1")
		running := s.Await("the instance's note", func(seen crossplatform.Sighting) bool { return seen.Starts == 1 })
		s.Proxy.Break(faultproxy.Rule{Fault: faultproxy.Hang, Times: faultproxy.Forever})
		cluster.Eventually(t, "a request to hang", func() bool { return len(s.Proxy.Broken()) > 0 })
		pressed := time.Now()
		apply.Interrupt()
		apply.Wait().ExpectExit(1).ExpectError("terraform untaint")
		t.Log("Ctrl-C took", time.Since(pressed))

		s.Proxy.Reset()
		s.Run("untaint", s.Address).ExpectExit(0)
		s.Declare(serving(1, "1"), crossplatform.QuickWait)
		s.Apply()
		s.ExpectUntouched(running)
		if kind == crossplatform.YARNJob {
			return
		}

		// Killed with a bad release written, Terraform saves nothing. The next apply must still not be green.
		s.Declare(crashing("bad"), `wait = { stable_for = "5m", max_failures = 1000 }`)
		apply = s.StartApply()
		s.Await("the bad release", func(seen crossplatform.Sighting) bool {
			return seen.Release == "bad" && seen.Starts >= running.Starts+2
		})
		apply.Kill()
		apply.Wait()
		s.Declare(crashing("bad"), crossplatform.FailingWait)
		s.ApplyFails("failed (error)")
	})
}

func TestAChangeDuringTheWaitIsNoticed(t *testing.T) {
	cluster.Long(t)
	crossplatform.Each(t, crossplatform.Platforms, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		s.Deploy(serving(1, "1"))
		other := s.Rival()
		other.Write("terraform.tfstate", s.Read("terraform.tfstate"))

		s.Declare(serving(1, "2"), endlessWait)
		apply := s.StartApply()
		awaitPolling(s, "2")
		other.Declare(serving(1, "2"), crossplatform.QuickWait)
		other.AwaitState(s.Address, "deployed")
		other.Deploy(serving(1, "3"))
		apply.Wait().ExpectExit(1).ExpectError("someone else")
		s.Plan().ExpectAction(s.Address, "restart")
	})
}
