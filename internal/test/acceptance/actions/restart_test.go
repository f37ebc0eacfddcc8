package actions

import (
	"fmt"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const restart = crossplatform.RestartAction

func TestARestartReplacesTheInstancesAndIsNoDrift(t *testing.T) {
	kinds := append([]crossplatform.Kind{crossplatform.Spark, crossplatform.Flink}, crossplatform.Platforms...)
	crossplatform.Each(t, kinds, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		app := serving(s)
		arguments := []string{`restart_triggers = { run = "1" }`}
		// Nothing stores an engine's write-only secrets.
		if app.Secret = "s3cr3t-$HOME-value"; app.Instances > 1 {
			arguments = append(arguments, "secrets_wo = { password = "+tfcli.Quote(app.Secret)+" }", "secrets_wo_version = 1")
			app.Secret = "((secret.password))"
		} else {
			app.Secret = "plain-value"
		}
		before := s.Deploy(app, arguments...)

		s.Action(restart, s.Address+".id", quickWait)
		s.Proxy.Reset()
		s.Run("plan", "-invoke="+restart).ExpectExit(0)
		if seen := s.See(); seen != before {
			t.Fatalf("the plan has touched the app: %+v", seen)
		}
		s.Apply("-invoke="+restart).Expect("Restarting ", "deployed: ")
		// A real instance notes its start a moment after the platform calls it ready.
		if seen := s.See(); kind.OnMarathon() && seen.Starts != 2*before.Starts {
			t.Errorf("the action has ended before the restart: %+v", seen)
		}
		after := awaitRestart(s, before)
		if after.Secret != before.Secret || after.Release != before.Release {
			t.Errorf("the instances had %+v, and now have %+v", before, after)
		}

		s.Proxy.Reset()
		if warnings := s.ExpectEmptyPlan().Warnings(); len(warnings) > 0 {
			t.Errorf("the plan warns: %q", warnings)
		}
		s.ExpectUntouched(after)

		t.Log("a new trigger is a restart of its own, also where no apply has saved the state since the action")
		arguments[0] = `restart_triggers = { run = "2" }`
		after = s.Deploy(app, arguments...)
		if app.Instances == 1 {
			return
		}

		t.Log("a write after a restart keeps the instances")
		s.Apply("-invoke=" + restart)
		after = awaitRestart(s, after)
		app.Instances++
		s.Declare(app, append(arguments, quickWait)...)
		s.Apply()
		s.Await("one more instance, and no other start", func(seen crossplatform.Sighting) bool {
			return seen.Running == app.Instances && seen.Starts == after.Starts+1
		})
		s.ExpectEmptyPlan()
	})
}

func TestARestartDoesNotPassOnTheOldInstances(t *testing.T) {
	onEach(t, crossplatform.Platforms, func(t *testing.T, s *stage) {
		app := serving(s)
		s.Deploy(app)
		s.BreakNewInstances()
		outsider(s).Invoke(restart, s.ID(), failingWait).ExpectExit(1).ExpectError("Restart of ", "failed (error)", "The restart was not undone")
	})
}

func TestARollbackAfterARestartGoesToTheLastGoodRelease(t *testing.T) {
	onEach(t, crossplatform.Platforms, func(t *testing.T, s *stage) {
		good := serving(s)
		before := s.Deploy(good)
		s.Invoke(restart, s.ID(), quickWait).ExpectExit(0)
		awaitRestart(s, before)

		bad := good
		bad.Release, bad.Behaviour = "r2", crossplatform.Crash
		s.Declare(bad, `wait = { stable_for = "4s", max_failures = 1 }`, "rollback_on_failure = true")
		s.ApplyFails("olled back").ExpectNot("not rolled back")
		if release := s.StoredRelease(); release != good.Release {
			t.Errorf("the release is %s", release)
		}
	})
}

func TestAResourceTriggersTheActions(t *testing.T) {
	onEach(t, []crossplatform.Kind{crossplatform.Kubernetes, crossplatform.Marathon}, func(t *testing.T, s *stage) {
		app := serving(s)
		declare := func(certificate string) {
			s.Config(s.Block("app", app, crossplatform.NoWait, withTrigger("after_create", crossplatform.WaitAction)),
				fmt.Sprintf("resource \"terraform_data\" \"certificate\" {\ninput = %q\n%s\n}", certificate, withTrigger("after_update", restart)))
		}
		s.Action(crossplatform.WaitAction, tfcli.Quote(s.ID()), quickWait)
		s.Action(restart, s.Address+".id", quickWait)
		declare("first")
		s.Apply().Expect("deployed: 2 of 2 instances ready.").ExpectNot("Restarting")
		before := s.Await("both starts", func(seen crossplatform.Sighting) bool { return seen.Starts == 2 })

		declare("second")
		s.Apply().Expect("Restarting", "deployed: 2 of 2 instances ready.")
		awaitRestart(s, before)
		s.ExpectEmptyPlan()
	})
}

func TestTheRestartOfAMissingAppWarnsAtPlanAndThenFails(t *testing.T) {
	crossplatform.Each(t, []crossplatform.Kind{crossplatform.Kubernetes, crossplatform.Marathon, crossplatform.YARNService}, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		s.Invoke(restart, s.ID()).ExpectExit(1).ExpectWarning("unless the apply creates the app").ExpectError("Unable to restart", "does not exist")
		expectOnlyReads(t, s.Proxy)
	})
}

func TestAJobIsRefusedAtPlan(t *testing.T) {
	onEach(t, []crossplatform.Kind{crossplatform.Kubernetes, crossplatform.YARNJob}, func(t *testing.T, s *stage) {
		s.Declare(crossplatform.App{Instances: 1, Release: "r1", Behaviour: crossplatform.Complete}, crossplatform.NoWait)
		s.Apply()
		s.Proxy.Reset()
		s.Action(restart, s.Address+".id")
		s.Run("plan", "-invoke="+restart).ExpectExit(1).ExpectError("Unable to restart", "restart_triggers")
		expectOnlyReads(t, s.Proxy)
	})
}

func TestAnEngineAppWithWriteOnlySecretsIsRefusedAtPlan(t *testing.T) {
	s := on(t, crossplatform.Spark)
	app := serving(s)
	app.Secret = "((secret.password))"
	s.Declare(app, crossplatform.NoWait, `secrets_wo = { password = "hunter2-hunter2" }`)
	s.Apply()
	s.Proxy.Reset()
	s.Action(restart, s.Address+".id")
	s.Run("plan", "-invoke="+restart).ExpectExit(1).ExpectError("secrets_wo", "restart_triggers")
	expectOnlyReads(t, s.Proxy)
}
