package secrets_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

func TestAMarkHidesEverySecretAndNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env, plain := definition.Object{}, 0
		for name, secret := range rapid.MapOf(rapid.StringMatching(`[aé*.:() "\[\]\\]{0,4}`), rapid.Bool()).Draw(t, "variables") {
			env[name] = "x-((secret.key))"
			if !secret {
				env[name], plain = "plain", plain+1
			}
		}
		declared := definition.Object{"env": env, "args": definition.List{"run", "((secret.key))"}}
		paths := secrets.PathsOf(declared)
		hidden := secrets.ReadMark(paths.Mark()).Hide(secrets.Values{"key": "hunter2"}.Fill(declared), "/shop/web")

		text := string(definition.Marshal(hidden))
		if strings.Contains(text, "hunter2") || strings.Count(text, "plain") != plain || secrets.PathsOf(hidden).Mark() != paths.Mark() {
			t.Fatalf("with the mark %s: %s", paths.Mark(), text)
		}
	})
}

func TestAnEditedMarkHidesWhatItStillNames(t *testing.T) {
	const live = `{"env":{"A":"a","B":"b"},"mem":1}`
	for mark, want := range map[string]string{
		`["env.A", 7, "env..", "env.GONE", "mem", "env"]`: `{"env":{"A":"((secret.shop.web.env.A))","B":"b"},"mem":1}`,
		`true`: live,
		`["`:   live,
	} {
		if got := string(definition.Marshal(secrets.ReadMark(mark).Hide(definition.Object{"env": definition.Object{"A": "a", "B": "b"}, "mem": definition.Int(1)}, "/shop/web"))); got != want {
			t.Errorf("%s: got %s, want %s", mark, got, want)
		}
	}
}
