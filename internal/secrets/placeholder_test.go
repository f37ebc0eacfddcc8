package secrets_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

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

func TestAnEncodedPlaceholderIsFilled(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	rapid.Check(t, func(t *rapid.T) {
		user, password := rapid.StringMatching(`[a-z]{0,5}`).Draw(t, "user"), rapid.String().Draw(t, "password")
		// A registry's credentials are base64 inside JSON inside base64.
		credentials := func(password string) string { return "Basic " + encode(`{"auth":"`+encode(user+":"+password)+`"}`) }
		template := credentials("((secret.pw))")
		filled := secrets.Values{"pw": password}.FillText(template)
		values, fits := secrets.Extract(template, filled)
		if filled != credentials(password) || !fits || values["pw"] != password || !slices.Equal(secrets.PlaceholderNames(template), []string{"pw"}) {
			t.Fatalf("%q is filled as %q, which gives back %q", template, filled, values["pw"])
		}
	})
}
