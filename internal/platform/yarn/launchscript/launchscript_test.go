package launchscript

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// expansions are some of those that a master and a NodeManager make before the shell reads the script.
var expansions = strings.NewReplacer("${USER}", "etl", "{{", "$", "}}", "", "<LOG_DIR>", "/logs", "<CPS>", ":")

func TestTheShellReadsASecretBack(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	pieces := rapid.SampledFrom([]string{`"`, `'`, `\`, "$", "`", "{", "}", "(", ")", "${USER}", "<LOG_DIR>", "<CPS>", "\n", " ", "!", "é", "0", "((secret.a))"})
	rapid.Check(t, func(check *rapid.T) {
		secret := strings.Join(rapid.SliceOf(pieces).Draw(check, "secret"), "")
		value := expansions.Replace(Variable("${USER}:((secret.a))", secrets.Values{"a": secret}))
		got, err := exec.CommandContext(t.Context(), "bash", "-c", `export V="`+value+`"; printf %s "$V"`).Output()
		if err != nil || string(got) != "etl:"+secret {
			check.Fatalf("got %q (%v) from %s", got, err, value)
		}
	})
}

func TestCheckCommand(t *testing.T) {
	for secret, allowed := range map[string]bool{"": true, "Zm9v+/==": true, "pässword_1": true, "a b": false, "a$b": false, `a"`: false, "a;b": false, "a\n": false} {
		if err := CheckCommand(definition.Fields("command"), "run ((secret.a))", secrets.Values{"a": secret}); (err == nil) != allowed {
			t.Errorf("%q: %v", secret, err)
		}
	}
}
