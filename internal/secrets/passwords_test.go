package secrets

import (
	"testing"

	"terraform-provider-appdeploy/internal/definition"
)

func TestWhatIsNamedLikeAPassword(t *testing.T) {
	documents, err := definition.Parse(`{
  auth: {password: secret, apiKey: secret, encryptionKey: secret, credentials: secret, username: open},
  existingSecret: open, existingSecretTokenKey: open, adminPasswordKey: open, topologyKey: open, key: open,
  env: {EXISTING_PASSWORD: secret, HOME: open}, extraEnv: [{name: DB_PASS, value: secret}, {name: MODE, value: open}]}`)
	if err != nil {
		t.Fatal(err)
	}
	tree := documents[0].Root
	definition.WalkStrings(tree, func(path definition.Path, text string) {
		if got := NamesPassword(tree, path); got != (text == "secret") {
			t.Errorf("%s: got %t", path, got)
		}
	})
}
