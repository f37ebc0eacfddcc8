package secrets_test

import (
	"fmt"
	"testing"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

func TestSecretsAreFilledAsText(t *testing.T) {
	values := secrets.Values{"a": "\"x\"\n((secret.b))$1", "b": "2"}
	const template = "url://((secret.a))@((secret.b))/db"
	filled := values.Fill(definition.Object{"v": definition.List{template}})["v"].(definition.List)[0].(string)
	if want := "url://\"x\"\n((secret.b))$1@2/db"; filled != want {
		t.Errorf("got %q, want %q", filled, want)
	}
	if !secrets.CouldFill(template, filled) || secrets.CouldFill(template, "url://x@y/other") || secrets.CouldFill(template, "url://x/db") {
		t.Error("CouldFill must accept any values, and no other text around them")
	}
	if printed := fmt.Sprint(values); printed != "(secrets)" {
		t.Errorf("printed as %s", printed)
	}
}
