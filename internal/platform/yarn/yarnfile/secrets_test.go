package yarnfile

import (
	"testing"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

func TestTheMarkOfSecretsIsNoDifference(t *testing.T) {
	declared := mustNormalize(t, service("configuration: {env: {TOKEN: '((secret.token))'}}, quicklinks: {ui: 'http://h/?((secret.token))'}", "")).Objects[0]
	values := secrets.Values{"token": "hunter2"}
	request, _ := CreateBody(declared, values)
	if got, want := MarkedSecrets(request).Mark(), `["components[name=web].configuration.env.TOKEN","quicklinks.ui"]`; got != want {
		t.Errorf("marked %s, want %s", got, want)
	}

	live, wanted := readLive(t, string(request)), values.Fill(declared.Normal)
	if diff := definition.Diff(wanted, live.WithDrift(wanted, nil, false)); len(diff) > 0 || live.Upgrade(wanted, 0, "").Restarts() {
		t.Errorf("the marked service differs by %v, or would restart", diff)
	}

	plain := mustNormalize(t, service("", "")).Objects[0].Normal
	upgrade := live.Upgrade(plain, 0, "")
	upgrade.MarkSecrets(plain)
	if left := MarkedSecrets(upgrade.JSON("2")); len(left) > 0 {
		t.Errorf("after the last secret has gone, the mark is %s", left.Mark())
	}
}

// YARN restarts a component whose properties change.
func TestTheMarkGoesOnlyToAComponentThatRestartsAnyway(t *testing.T) {
	declared := mustNormalize(t, service(declaredFields, "")).Objects[0].Normal
	withSecret := definition.CloneObject(declared)
	definition.Set(withSecret, definition.Fields("quicklinks", "ui"), "((secret.link))")
	for restart, want := range map[string]int{"": 0, "second": 1} {
		upgrade := readLive(t, answer).Upgrade(declared, 60, restart)
		upgrade.MarkSecrets(withSecret)
		if got := MarkedSecrets(upgrade.JSON("2")); len(got) != want {
			t.Errorf("with the restart %q, the mark is %s", restart, got.Mark())
		}
	}
}
