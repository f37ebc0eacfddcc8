package rollbacks

import (
	"net/http"
	"slices"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestAFailedFirstCreateGoesOn(t *testing.T) {
	onEach(t, crossplatform.Kinds, func(t *testing.T, s *crossplatform.Stage) {
		s.Declare(bad("broken"), crossplatform.FailingWait)
		s.ApplyFails("failed")
		s.ApplyFails("failed")
		expect(t, "the running release", s.Deploy(good("fixed")).Release, "fixed")
		s.ExpectEmptyPlan()
	})
}

func TestAFailedMigrationRunsAgainOnRequest(t *testing.T) {
	s, k := onKubernetes(t)
	k.Kubectl("create", "configmap", "database", "--from-literal=STATUS=9")
	web := crossplatform.Workload{Name: "web", Script: serve, Wave: 2}.String()
	migration := crossplatform.Workload{Name: "migrate", Job: true, Wave: 1, Script: "exit $STATUS", Container: "envFrom: [{configMapRef: {name: database}}]"}.String()
	declare(s, web, strictWait)
	s.Apply()
	pods := k.PodUIDs("app=web")

	declare(s, crossplatform.Manifests(migration, web), strictWait)
	s.ApplyFails("Job/" + k.Namespace + "/migrate")
	failedRun := field(k, "job/migrate", uid)
	k.Send(http.MethodPatch, "/api/v1/namespaces/"+k.Namespace+"/configmaps/database", `{"data": {"STATUS": "0"}}`)
	s.ApplyFails("Job/" + k.Namespace + "/migrate")
	expect(t, "the Job, before anyone asked for a new run", field(k, "job/migrate", uid), failedRun)

	declare(s, crossplatform.Manifests(migration, web), strictWait, "redeploy_on_failure = true")
	s.Apply()
	expect(t, "the Job's succeeded pods", field(k, "job/migrate", ".status.succeeded"), "1")
	expect(t, "the Deployment kept its pod", slices.Equal(k.PodUIDs("app=web"), pods), true)
	s.ExpectEmptyPlan()
}

func TestAnUpgradeWithAFlexKeepsToMaxFailures(t *testing.T) {
	t.Parallel()
	cluster.Long(t)
	s := crossplatform.New(t, crossplatform.YARNService)
	before := s.Deploy(good("first")).Starts
	larger := bad("broken")
	larger.Instances = 2
	s.Declare(larger, `wait = { stable_for = "3m", max_failures = 7 }`)
	failed := s.ApplyFails("failed")
	if starts := s.See().Starts - before; starts < 7 {
		t.Fatalf("the apply gave up after %d starts, and max_failures is 7: %s", starts, failed)
	}
}

func TestADefinitionThatRendersToNothingCanBeDestroyed(t *testing.T) {
	onEach(t, crossplatform.Kinds, func(t *testing.T, s *crossplatform.Stage) {
		running := s.Deploy(good("first"))
		s.Proxy.Reset()
		declare(s, "# The template's condition is false.\n---\n", crossplatform.QuickWait)
		// A template's mistake must not take the app down.
		s.ApplyFails("empty")
		s.ExpectUntouched(running)

		s.Destroy()
		s.Await("the app to go", func(seen crossplatform.Sighting) bool { return seen.Copies == 0 })
		expect(t, "resources in state", len(s.State()), 0)
	})
}

func TestReadersRestartWhenADeletedSecretIsWrittenAgain(t *testing.T) {
	s, k := onKubernetes(t)
	app := good("first")
	app.Secret = "((secret.token))"
	s.Write("variables.tf", `variable "token" { ephemeral = true }`)
	s.Setenv("TF_VAR_token", "token-of-monday")
	s.Deploy(app, "secrets_wo = { token = var.token }", "secrets_wo_version = 1")
	k.Kubectl("delete", "secret", "web")

	s.Setenv("TF_VAR_token", "token-of-tuesday")
	planned := s.Plan().Change(s.Address).After.LastChange
	pods := k.PodUIDs("app=web")
	s.Apply(tfcli.PlanFile)
	expect(t, "the reader kept its pod", slices.Equal(k.PodUIDs("app=web"), pods), false)
	s.Await("the new value to be read", func(seen crossplatform.Sighting) bool { return seen.Secret == "token-of-tuesday" })
	expect(t, "the reader's planned action", planned.Objects["Deployment/"+k.Namespace+"/web"], "restart")
	s.ExpectEmptyPlan()
}
