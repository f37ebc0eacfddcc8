package lifecycle

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

func TestOutputRedactsWithWhatItLearnsLater(t *testing.T) {
	const password = "correct-horse-battery"
	for name, c := range map[string]struct {
		learn func(*secrets.Known)
		want  string
	}{
		"a known value gives way to its name": {func(k *secrets.Known) { k.Variable("LOGIN", password) }, "refused $LOGIN"},
		"an unknown one withholds the quote":  {func(k *secrets.Known) { k.UnreadableDefinition("it is not shown") }, "withheld"},
	} {
		t.Run(name, func(t *testing.T) {
			var output Output
			output.Note(nil, app.Warning{Summary: "Unable to read", Quote: secrets.PlatformWords("refused " + password)})
			output.Note(secrets.Union(nil, secrets.Know(func(*secrets.Known) {}), secrets.Know(c.learn)))
			warnings, err := output.Finish("Unable to restart", errors.New("refused "+password))
			for _, text := range []string{warnings[0].Detail, fmt.Sprint(err)} {
				if strings.Contains(text, password) || !strings.Contains(text, c.want) {
					t.Errorf("got %q, want %q in it", text, c.want)
				}
			}
		})
	}
}
