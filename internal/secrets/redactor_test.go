package secrets_test

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

func knowing(gather func(*secrets.Known)) secrets.Redactor {
	return secrets.Redactor{}.With(secrets.Know(gather))
}

func TestTheNameTakesTheValuesPlace(t *testing.T) {
	redactor := knowing(func(k *secrets.Known) {
		k.Placeholders(secrets.Values{"pin": "93817"})
		k.Secret("(Secret db.conf)", "user = shop\npassword = tr0ub4d\n")
		k.Public("Deployment/shop/checkout-api")
		k.Field(definition.Fields("labels", "team"), "a b")
		k.Definition(definition.Object{
			"cmd": "serve --password=sw0rdf --port=8080",
			"env": definition.Object{"DB_HOST": "db.internal.test", "MODE": "fast", "API_KEY": "k9x2", "NAME": "checkout-api"},
			"containers": definition.List{definition.Object{"env": definition.List{
				definition.Object{"name": "URL", "value": "amqp://shop:r4b%21it@queue"},
			}}},
		})
	})
	for text, want := range map[string]string{
		"cannot reach db.internal.test:5432":      "cannot reach $DB_HOST:5432",
		"cut at ...nternal.test":                  "cut at ...$DB_HOST",
		"fast mode on port 8080":                  "fast mode on port 8080",
		"key k9x2, pin 93817":                     "key $API_KEY, pin ((secret.pin))",
		"wrong passwords tr0ub4d, sw0rdf, r4b!it": "wrong passwords (Secret db.conf), (password), $URL",
		"dial amqp://shop:r4b%21it@queue":         "dial $URL",
		"dial https://me:unheard-of@example.test": "dial https://me:(password)@example.test",
		"Deployment/shop/checkout-api failed":     "Deployment/shop/checkout-api failed",
		"db.int\x1b[1mernal.test":                 "$DB_HOST",
		`Invalid value: "a b": not a b`:           "Invalid value: (the value of labels.team): not a b",
	} {
		if got := redactor.Redact(secrets.AppWords(text)); got != want {
			t.Errorf("%q reads %q, want %q", text, got, want)
		}
	}
}

func TestNoCommonEncodingShowsASecret(t *testing.T) {
	asJSON := func(text string) string {
		encoded, _ := json.Marshal(text)
		return string(encoded)
	}
	encodings := map[string]func(string) string{
		"plain": func(text string) string { return text }, "Go": strconv.Quote, "ASCII": strconv.QuoteToASCII, "JSON": asJSON,
		"JSON of Go": func(text string) string { return asJSON(strconv.Quote(text)) },
		"query":      url.QueryEscape, "path": url.PathEscape,
		"base64":     func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) },
		"base64url":  func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) },
		"basic auth": func(text string) string { return base64.StdEncoding.EncodeToString([]byte("user:" + text)) },
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[A-Z][A-Z0-9 "\\&%+/<é😀\n]{2,30}[A-Z]`).Draw(t, "secret")
		redactor := knowing(func(k *secrets.Known) { k.Secret("#", secret) })
		for name, encode := range encodings {
			got := redactor.Message("got " + encode(secret) + " here")
			left := strings.TrimSuffix(strings.TrimPrefix(got, "got "), " here")
			if left = strings.Trim(strings.TrimPrefix(left, "dXNlcj"), `"\`); left != "#" {
				t.Fatalf("%s of %q reads %q", name, secret, got)
			}
		}
	})
}

func TestWhatCannotBeCheckedIsWithheld(t *testing.T) {
	text := secrets.PlatformWords("platform").And(secrets.AppWords("app")).And(secrets.LogLines("log"))
	for name, test := range map[string]struct {
		logs           bool
		gather         func(*secrets.Known)
		want, omission string
	}{
		"an error has the log":      {logs: true, gather: func(*secrets.Known) {}, want: "platform\napp\nlog"},
		"state has no log":          {gather: func(*secrets.Known) {}, want: "platform\napp", omission: "For its log, use tail"},
		"a Secret is out of reach":  {logs: true, gather: func(k *secrets.Known) { k.Unreadable("no right") }, want: "platform", omission: "no right. To read them, use tail"},
		"a definition is not known": {logs: true, gather: func(k *secrets.Known) { k.UnreadableDefinition("gone") }, omission: "the platform's own words are withheld"},
	} {
		redactor := knowing(test.gather).With(secrets.Know(func(k *secrets.Known) { k.LogCommand("tail") }))
		redactor.Logs = test.logs
		if got, omission := redactor.Redact(text), redactor.Omission(); got != test.want || !strings.Contains(omission, test.omission) || (omission == "") != (test.omission == "") {
			t.Errorf("%s: got %q and %q", name, got, omission)
		}
	}
	if printed := fmt.Sprintf("%v %s", text, []secrets.Text{text}); strings.Contains(printed, "app") {
		t.Errorf("printed as %s", printed)
	}
}

func TestAMarkedStringHidesAShortSecretInsideIt(t *testing.T) {
	const live = "serve -p k3Zq! --verbose"
	outsider := knowing(func(k *secrets.Known) { k.Marked(live) })
	if got := outsider.Message("denied:k3Zq!"); got != "denied:(secret)" {
		t.Errorf("got %q", got)
	}
	owner := outsider.With(secrets.Know(func(k *secrets.Known) {
		k.Placeholders(secrets.Values{"pw": "k3Zq!"})
		k.Delimited(live)
	}))
	if got := owner.Message("verbose: k3Zq!"); got != "verbose: ((secret.pw))" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkRedact(b *testing.B) {
	text := strings.Repeat("2027-01-01 connection to db.internal.test:5432 refused\n", 20)
	for _, size := range []int{50, 500_000} {
		secret := make([]byte, size)
		_, _ = rand.Read(secret)
		b.Run(fmt.Sprint(size, " bytes"), func(b *testing.B) {
			redactor := knowing(func(k *secrets.Known) { k.Secret("key", string(secret)) })
			b.ReportAllocs()
			for b.Loop() {
				redactor.Message(text)
			}
		})
	}
}
