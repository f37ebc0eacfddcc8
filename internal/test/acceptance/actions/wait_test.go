package actions

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestAWaitOutlastsAnAppThatAppearsLate(t *testing.T) {
	onEach(t, crossplatform.KindsAndEngines, func(t *testing.T, s *stage) {
		app := serving(s)
		reader, waiter := outsider(s), outsider(s)
		reader.Config(reader.WaitingDataSource(app, `wait = { stable_for = "1s" }`))
		reading := reader.StartApply()
		waiter.Action(crossplatform.WaitAction, tfcli.Quote(s.ID()), `wait = { stable_for = "1s" }`)
		waiting := waiter.StartApply("-invoke=" + crossplatform.WaitAction)
		waiting.AwaitOutput("The app does not exist. Waiting for the app to appear.")
		cluster.Eventually(t, "the data source to poll", func() bool { return len(reader.Proxy.Requests()) > 5 })

		s.Declare(app, crossplatform.NoWait)
		s.Apply()

		waiting.Wait().ExpectExit(0).Expect("deployed: ")
		reading.Wait().ExpectExit(0)
		read := reader.Resource(reader.DataAddress)
		// Nobody knows how many containers a plain application wants, so its master is all that a wait needs.
		hasInstances := read.Status.ReadyInstances >= app.Instances && strings.Contains(string(read.Attributes), `"ready"`)
		if read.Status.State != "deployed" || !hasInstances && s.Kind != crossplatform.YARNJob {
			t.Errorf("the data source does not show the running app and its instances: %s", read.Attributes)
		}
		expectOnlyReads(t, reader.Proxy)
		expectOnlyReads(t, waiter.Proxy)
	})
}

// The test would run into Go's own time limit if the waits ran into theirs.
func TestAWaitFailsEarlyWithTheCause(t *testing.T) {
	onEach(t, crossplatform.Kinds, func(t *testing.T, s *stage) {
		app := serving(s)
		app.Behaviour = crossplatform.Crash
		s.Declare(app, crossplatform.NoWait)
		s.Apply()

		reader := outsider(s)
		reader.Invoke(crossplatform.WaitAction, s.ID(), failingWait, `timeout = "1h"`).ExpectExit(1).ExpectError("The wait for", "failed (").ExpectNot("timed out")
		reader.Config(reader.WaitingDataSource(app, failingWait, `timeouts = { read = "1h" }`))
		failed := reader.PlanFails("The wait for", "failed (").ExpectNot("timed out")
		if s.Kind != crossplatform.YARNJob {
			failed.ExpectError("failed (error)", "code 1")
		}
		expectOnlyReads(t, reader.Proxy)

		t.Log("without a wait, the same app is a status")
		for _, wait := range []string{"", crossplatform.NoWait} {
			reader.Config(reader.WaitingDataSource(app, wait))
			reader.Apply()
		}
	})
}

func TestAWaitSeesAJobToItsEnd(t *testing.T) {
	onEach(t, []crossplatform.Kind{crossplatform.Kubernetes, crossplatform.YARNJob}, func(t *testing.T, s *stage) {
		app := crossplatform.App{Instances: 1, Release: "r1", Behaviour: crossplatform.Complete}
		s.Declare(app, crossplatform.NoWait)
		s.Apply()
		reader := outsider(s)
		reader.Config(reader.WaitingDataSource(app, `wait = { until = "completed" }`))
		reader.Apply()
		if status := reader.Resource(reader.DataAddress).Status; status.State != "completed" {
			t.Errorf("the job is %s", status)
		}
	})
}

func TestAWaitForAMissingAppTimesOut(t *testing.T) {
	s := on(t, crossplatform.Marathon)
	// A busy machine may get no answer in so short a time, and the error then says that instead.
	s.Invoke(crossplatform.WaitAction, s.ID(), `timeout = "2s"`).ExpectExit(1).ExpectError("The wait for /shop/web did not finish", "timed out", "timeout sets")
	s.Config(s.WaitingDataSource(crossplatform.App{}, "wait = {}", `timeouts = { read = "2s" }`))
	s.PlanFails("The wait for /shop/web did not finish", "timed out", "timeouts.read sets")
}

func TestAFailureThatIsOverDoesNotFailAWait(t *testing.T) {
	s := on(t, crossplatform.Marathon)
	s.SetBroken(true)
	s.Declare(crossplatform.App{Instances: 1, Behaviour: crossplatform.Serve}, crossplatform.NoWait)
	s.Apply()
	s.Await("a relaunch", func(seen crossplatform.Sighting) bool { return seen.Starts > 1 })
	s.SetBroken(false)
	if s.AwaitState(s.Address, "deployed").Status.LastFailure == nil {
		t.Fatal("Marathon has forgotten the failure")
	}
	s.Invoke(crossplatform.WaitAction, s.ID(), `wait = { stable_for = "1s", max_failures = 1 }`).ExpectExit(0)
}

func TestAWaitOutlastsACustomKindThatIsInstalledLate(t *testing.T) {
	s := on(t, crossplatform.Kubernetes)
	namespace := s.Kube().Namespace
	group := namespace + ".example.com"
	waiter := outsider(s)
	waiter.Action(crossplatform.WaitAction, tfcli.Quote("Widget."+group+"/"+namespace+"/one"), quickWait)
	waiting := waiter.StartApply("-invoke=" + crossplatform.WaitAction)
	waiting.AwaitOutput("Waiting for the app to appear.")

	widget := func(ready string) string {
		return crossplatform.Manifests(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%[1]s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group),
			fmt.Sprintf(`{apiVersion: %s/v1, kind: Widget, metadata: {name: one}, spec: {ready: %q}}`, group, ready))
	}
	s.Config(s.BlockWith("app", tfcli.Quote(widget("yes")), crossplatform.NoWait, "allow_data_loss = true"))
	s.Apply()
	t.Cleanup(func() { s.Kube().Kubectl("delete", "crd", "widgets."+group, "--wait=false") })
	waiting.Wait().ExpectExit(0)

	s.Kube().Kubectl("patch", "widgets."+group, "one", "--type=merge", "--patch", `{"status": {"conditions": [{"type": "Stalled", "status": "True", "reason": "Broken", "message": "no gears"}]}}`)
	waiter.Config(fmt.Sprintf("data \"appdeploy_kubernetes_app\" \"widget\" {\nkind = \"Widget.%s\"\nnamespace = %q\nname = \"one\"\nwait = {}\n}", group, namespace))
	waiter.PlanFails("The wait for one failed", "no gears")
	expectOnlyReads(t, waiter.Proxy)
}

func TestBadInputIsRefusedAtPlan(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind                    crossplatform.Kind
		id, argument, complaint string
	}{
		"a timeout without a unit": {crossplatform.Marathon, "/web", `timeout = "5"`, "timeout must be a duration"},
		"a wait without a unit":    {crossplatform.Marathon, "/web", `wait = { stable_for = "5" }`, "wait.stable_for must be a duration"},
		"a Marathon id":            {crossplatform.Marathon, "/Shop/Web_1", "", "is no Marathon id"},
		"a Kubernetes key":         {crossplatform.Kubernetes, "web", "", "is not an object's key"},
		"a release's name":         {crossplatform.Kubernetes, "shop/Web_1", "", "is not a release's name"},
		"an application id":        {crossplatform.YARNJob, "application_1", "", "is not an application id"},
	} {
		t.Run(name, func(t *testing.T) {
			s := on(t, c.kind)
			for _, action := range []string{crossplatform.WaitAction, crossplatform.RestartAction} {
				s.Action(action, tfcli.Quote(c.id), c.argument)
				s.Run("plan", "-invoke="+action).ExpectExit(1).ExpectError(c.complaint)
			}
		})
	}
	t.Run("a mistyped kind", func(t *testing.T) {
		s := on(t, crossplatform.Kubernetes)
		s.Config("data \"appdeploy_kubernetes_app\" \"app\" {\nkind = \"Deploymnt\"\nname = \"web\"\nwait = {}\n}")
		s.PlanFails("Deploymnt").ExpectNot("timed out")
	})
}

func TestADataSourceWaitsOnTheCLIsWithoutActions(t *testing.T) {
	t.Parallel()
	for _, cli := range []programs.Conda{programs.OldestTerraform, programs.OpenTofu} {
		t.Run(cli.Command, func(t *testing.T) {
			t.Parallel()
			s := crossplatform.New(t, crossplatform.Marathon, tfcli.WithCLI(cli))
			app := serving(s)
			s.Config(s.Block("app", app, crossplatform.NoWait), s.WaitingDataSource(app, quickWait, "depends_on = ["+s.Address+"]"))
			s.Apply()
			if status := s.Resource(s.DataAddress).Status; status.State != "deployed" {
				t.Errorf("the app is %s", status)
			}
			s.ExpectEmptyPlan()
		})
	}
}
