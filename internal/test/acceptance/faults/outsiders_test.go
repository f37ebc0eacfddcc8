package faults

import (
	"fmt"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// These readers have no definition with placeholders, so only the platform can tell them where the secrets are.
func TestReadersWhoDoNotKnowOfASecretSaveNone(t *testing.T) {
	crossplatform.EachInFull(t, crossplatform.Platforms, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		s.Deploy(serving(1, "1"))
		beforeSecrets := s.Read("terraform.tfstate")

		app := serving(1, "r-((secret.password))")
		app.Secret = "((secret.password))"
		declare := func(on *crossplatform.Stage, more ...string) {
			on.Setenv("TF_VAR_password", marker)
			block := on.Block("app", app, crossplatform.QuickWait, "secrets_wo = { password = var.password }", "secrets_wo_version = 1")
			on.Config(append(more, passwordVariable, block)...)
		}
		declare(s)
		s.Apply()
		running := s.Await("the secret to arrive", func(seen crossplatform.Sighting) bool { return seen.Secret == marker && seen.Running == 1 })
		importBlock := fmt.Sprintf("import {\nto = %s\nid = %s\n}", s.Address, tfcli.Quote(s.Resource(s.Address).ID))
		s.Proxy.Reset()

		t.Log("a refresh after the update that wrote the first secret was killed")
		s.Write("terraform.tfstate", beforeSecrets)
		watch := watchForLeaks(t, s.Workspace, marker)
		watch.inPlan(s.Plan())
		watch.after(s.Refresh())

		t.Log("an import that generates its configuration")
		generator := s.Rival()
		watch = watchForLeaks(t, generator.Workspace, marker)
		generator.Config(importBlock)
		watch.inPlan(generator.Plan("-generate-config-out=generated.tf"))
		watch.after(generator.Apply())
		watch.search("the generated configuration", generator.Read("generated.tf"))
		generator.ExpectEmptyPlan()

		t.Log("the import after a killed create")
		importer := s.Rival()
		watch = watchForLeaks(t, importer.Workspace, marker)
		declare(importer, importBlock)
		watch.inPlan(importer.Plan())
		watch.after(importer.Apply())
		importer.ExpectEmptyPlan()
		s.ExpectUntouched(running)

		expectDataSourcesSaveNoSecret(t, s, app)
	})
}

func TestDataSourcesSaveNoSecretOfAJob(t *testing.T) {
	crossplatform.EachInFull(t, []crossplatform.Kind{crossplatform.YARNJob}, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		app := serving(1, "1")
		app.Secret = "((secret.password))"
		s.Setenv("TF_VAR_password", marker)
		s.Write("variables.tf", passwordVariable)
		s.Deploy(app, "secrets_wo = { password = var.password }")
		expectDataSourcesSaveNoSecret(t, s, app)
	})
}

// expectDataSourcesSaveNoSecret lets the app die, with the secret in its last words, and reads it from another workspace.
func expectDataSourcesSaveNoSecret(t *testing.T, s *crossplatform.Stage, app crossplatform.App) {
	t.Helper()
	reader := s.Rival()
	watch := watchForLeaks(t, reader.Workspace, marker)
	reader.Config(reader.DataSource(app))
	s.SetBroken(true)
	status := reader.AwaitState(reader.DataAddress, "failed").Status
	if status.LastFailure == nil {
		t.Errorf("want a failure: %s", status)
	}
	watch.after(reader.Refresh())
}
