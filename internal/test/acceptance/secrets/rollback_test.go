package secrets

import (
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
)

// A rollback's target is read from the live app, which holds the secret's value where the definition has a placeholder.
func TestARollbackToAHotfixKeepsTheSecretAndSavesNone(t *testing.T) {
	onEach(t, crossplatform.Platforms, func(t *testing.T, s stage) {
		app := crossplatform.App{Instances: 1, Release: "first", Behaviour: crossplatform.Serve, Secret: placeholder, Checked: true}
		s.Deploy(app, fromSecrets)
		hotfix := app
		hotfix.Release, hotfix.Secret = "hotfix", s.password
		s.ReleaseByHand(hotfix)
		s.AwaitState(s.Address, "deployed")
		s.expectNotInStateFile()

		app.Release, app.Behaviour = "broken", crossplatform.Crash
		s.Declare(app, `wait = { stable_for = "6s", max_failures = 1 }`, fromSecrets, "rollback_on_failure = true")
		s.expectHidden("the apply's output", s.ApplyFails("failed").Text())
		s.expectNotInStateFile()
		if release, secret := s.StoredRelease(), s.See().Secret; release != "hotfix" || secret != s.password {
			t.Errorf("the server holds the release %q with the secret %q", release, secret)
		}
	})
}
