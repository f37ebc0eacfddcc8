package secrets

import (
	"fmt"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
)

// These apps show no mark that says where their secrets are, so a data source has only the live app to go by.

// expectHiddenFromReaders reads the app through the data sources, in a workspace that has no resource.
func (s stage) expectHiddenFromReaders() {
	s.t.Helper()
	reader := stage{s.Rival(), s.t, s.password}
	reader.addReaders()
	reader.AwaitState(reader.DataAddress, "failed")
	reader.expectNotInStateFile()
}

func TestAnImportedAppsWordsHoldNoSecret(t *testing.T) {
	onEach(t, crossplatform.Kinds, func(_ *testing.T, former stage) {
		printing := func(value string) string {
			return former.definition(app{env: map[string]string{"LOGIN": value}, says: "denied for $LOGIN"})
		}
		// Without secrets_wo the provider writes no mark, like any other tool.
		former.declare(printing(former.password), crossplatform.FailingWait)
		former.ApplyFails("denied for")

		s := stage{former.Rival(), former.t, former.password}
		s.Write("variables.tf", former.Read("variables.tf"))
		s.Setenv("TF_VAR_password", s.password)
		s.declare(printing(placeholder), crossplatform.FailingWait, fromSecrets)
		s.expectHidden("the import's output", s.Import(s.Address, former.Resource(former.Address).ID).Text())
		s.expectHidden("the imported status", s.saved(s.Address))
		s.expectHiddenFromReaders()
	})
}

func TestTheWordsOfAJobWithNoRoomForAMarkHoldNoSecret(t *testing.T) {
	t.Parallel()
	s := newStage(t, crossplatform.YARNJob)
	const tags = `"application-tags": ["t1", "t2", "t3", "t4", "t5", "t6", "t7", "t8", "t9"],`
	s.declare(s.definition(app{env: map[string]string{"LOGIN": placeholder}, says: "denied for $LOGIN", more: tags}), crossplatform.FailingWait, fromSecrets)
	s.expectHidden("the apply's output", s.ApplyFails("denied for").Text())
	s.expectHiddenFromReaders()
}

func TestTheWordsOfAServiceWithADeadMasterHoldNoSecret(t *testing.T) {
	t.Parallel()
	cluster.Long(t)
	s := newStage(t, crossplatform.YARNService)
	// The master ends with its only instance.
	once := app{env: map[string]string{"LOGIN": placeholder}, says: "denied for $LOGIN", more: `"restart_policy": "NEVER",`}
	s.declare(s.definition(once), crossplatform.FailingWait, fromSecrets)
	s.expectHidden("the apply's output", s.ApplyFails("failed").Text())
	cluster.Eventually(t, "the master to end", func() bool { return s.YARN().Applications()[0].FinalStatus == "FAILED" })
	s.expectHiddenFromReaders()
}

func TestTheWordsOfAnotherUsersServiceHoldNoSecret(t *testing.T) {
	t.Parallel()
	cluster.Long(t)
	s := newStage(t, crossplatform.YARNService)
	s.declare(s.definition(app{env: map[string]string{"LOGIN": placeholder}, says: "denied for $LOGIN"}), crossplatform.FailingWait, fromSecrets)
	s.expectHidden("the apply's output", s.ApplyFails("denied for").Text())

	reader := stage{s.Rival(), t, s.password}
	reader.Write("provider.tf", fmt.Sprintf(`provider "appdeploy" { yarn = { endpoints = [%q], user = "onlooker" } }`, s.Proxy.URL()))
	reader.Config(fmt.Sprintf(`data "appdeploy_yarn_app" "app" { application_id = %q }`, s.YARN().Applications()[0].ID), `data "appdeploy_apps" "all" { platform = "yarn" }`)
	cluster.Eventually(t, "the data source to show a failed instance", func() bool {
		reader.Refresh()
		return reader.Resource(reader.DataAddress).Status.LastFailure != nil
	})
	reader.expectNotInStateFile()
}
