package helm

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// emptyCluster has no object, and answers discovery as a server before Kubernetes 1.27 does, which no test cluster can.
func emptyCluster(t *testing.T) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer, found := map[string]string{
			"/version": `{"gitVersion": "v1.26.3-gke.1"}`,
			"/api":     `{"kind": "APIVersions", "versions": ["v1"]}`,
			"/api/v1":  `{"kind": "APIResourceList", "resources": [{"name": "pods", "kind": "Pod"}]}`,
			"/apis":    `{"kind": "APIGroupList", "groups": []}`,
		}[r.URL.Path]
		if !found {
			w.WriteHeader(http.StatusNotFound)
			answer = fmt.Sprintf(`{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404, "details": {"name": %q, "kind": "secrets"}}`, filepath.Base(r.URL.Path))
		}
		_, _ = w.Write([]byte(answer))
	}))
	t.Cleanup(server.Close)
	api, err := kubeapi.New(kubeapi.Settings{Host: server.URL}, "test")
	if err != nil {
		t.Fatal(err)
	}
	return NewClient(api, nil)
}

func render(t *testing.T, template string) (*Rendered, error) {
	t.Helper()
	folder := writeChart(t, map[string]string{"Chart.yaml": plainChart})
	_ = os.Mkdir(folder+"/templates", 0o700)
	_ = os.WriteFile(folder+"/templates/app.yaml", []byte(template), 0o600)
	chart, err := openFolder(folder)
	if err != nil {
		t.Fatal(err)
	}
	values := definition.Object{"password": "((secret.db))"}
	return emptyCluster(t).Render(t.Context(), Release{Name: Name{"shop", "web"}, Chart: chart, Values: values, Revision: 1})
}

func secretWith(expression string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\ndata: {value: {{ " + expression + " | toString | b64enc | quote }} }"
}

// filled returns the Secret's value as an apply would write it.
func filled(t *testing.T, rendered *Rendered, recorded generatedValues) (string, generatedValues) {
	t.Helper()
	given := secrets.Values{"db": `it's: "real"`}
	generated, err := rendered.fill(given, recorded, false)
	if err != nil {
		t.Fatal(err)
	}
	// The record goes through JSON.
	var saved generatedValues
	if err := json.Unmarshal(encode(generated), &saved); err != nil {
		t.Fatal(err)
	}
	return textsOf(given.With(generated.values()).Fill(split(rendered.Definition)[0].tree))["/data/value"], saved
}

func TestEveryGeneratedValueIsHiddenAndStays(t *testing.T) {
	for _, expression := range []string{
		"randAlphaNum 5", "randAscii 40", "randNumeric 8", "randBytes 32", "randBytes 32 | b64dec", "randInt 1 1000000000", "uuidv4",
		"randAlpha 20 | upper", "randAlpha 64 | trunc 9", "randAlpha 20 | b64enc | b64enc", "randAlpha 20 | sha256sum", "randAlpha 20 | shuffle",
		`printf "%s%s" (randAlpha 9) (randAlpha 9)`, `dict "a" (randAscii 30) | toJson`, "now | unixEpoch", `genPrivateKey "ecdsa"`,
		`(genCAWithKey "a" 1 (genPrivateKey "ecdsa")).Cert`, `encryptAES "key" "text"`, ".Values.password | upper", ".Values.password | sha1sum",
	} {
		t.Run(expression, func(t *testing.T) {
			first, err := render(t, secretWith(expression))
			if err != nil {
				t.Fatal(err)
			}
			second, _ := render(t, secretWith(expression))
			value, recorded := filled(t, first, generatedValues{})
			again, _ := filled(t, second, recorded)
			switch template := textsOf(split(first.Definition)[0].tree)["/data/value"]; {
			case first.Definition != second.Definition:
				t.Errorf("two plans differ:\n%s%s", first.Definition, second.Definition)
			case !secrets.HasPlaceholder(template) || secrets.HasPlaceholder(value) || value == "":
				t.Errorf("the plan has %q, and the apply %q", template, value)
			case slices.ContainsFunc(slices.Collect(maps.Keys(first.first.standIns)), func(text string) bool { return strings.Contains(strings.ToLower(value), text[:9]) }):
				t.Errorf("the apply writes a stand-in: %q", value)
			case again != value:
				t.Errorf("a second apply changes %q to %q", value, again)
			}
		})
	}
}

func TestAHashIsOfTheRealSecret(t *testing.T) {
	rendered, err := render(t, secretWith(`htpasswd "admin" .Values.password`))
	if err != nil {
		t.Fatal(err)
	}
	value, _ := filled(t, rendered, generatedValues{})
	if err := bcrypt.CompareHashAndPassword([]byte(strings.TrimPrefix(value, "admin:")), []byte(`it's: "real"`)); err != nil {
		t.Errorf("%q: %v", value, err)
	}
}

func TestAChartMayEscapeASecret(t *testing.T) {
	rendered, err := render(t, secretWith(`printf "%s %s" (toJson .Values.password) (urlquery .Values.password)`))
	if err != nil {
		t.Fatal(err)
	}
	if value, _ := filled(t, rendered, generatedValues{}); value != `"it's: \"real\"" it%27s%3A+%22real%22` {
		t.Errorf("got %q", value)
	}
}

func TestAChangeBesideAGeneratedValueShows(t *testing.T) {
	for _, format := range []string{
		`printf "%s:%%s" (randAlpha 9)`, `printf "%s:%%s" (randAlpha 9) | sha256sum`, `printf "%s:%%s" (randAlpha 9) | upper`, `bcrypt "%s"`, `(genCA "%s" 1).Cert`,
	} {
		one, err := render(t, secretWith(fmt.Sprintf(format, "one")))
		if other, otherErr := render(t, secretWith(fmt.Sprintf(format, "other"))); err != nil || otherErr != nil || one.Definition == other.Definition {
			t.Errorf("%s gives one definition for two texts, or fails: %v, %v", format, err, otherErr)
		}
	}
}

func TestNoDocumentIsLostToATemplatesLineEnds(t *testing.T) {
	const template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\n"
	for _, end := range []string{"\n", "\r\n", "\r"} {
		rendered, err := render(t, strings.ReplaceAll(template, "\n", end))
		if err != nil || len(split(rendered.Definition)) != 2 {
			t.Errorf("with %q, wanted both objects, and got %v, %v", end, rendered, err)
		}
	}
}

func TestSecretsThatCannotBeHiddenAreRefused(t *testing.T) {
	_, err := render(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Values.password }} }}")
	expectError(t, err, "shop/templates/app.yaml makes a name")

	for _, choice := range []string{`(contains "real" .Values.password | ternary "a" "b") (randAlpha 9)`, `(contains "real" .Values.password | ternary "a" "b") ""`} {
		rendered, err := render(t, secretWith(`printf "%s-%s" `+choice))
		if err == nil {
			_, err = rendered.fill(secrets.Values{"db": "real"}, generatedValues{}, false)
		}
		expectError(t, err, "makes a choice by a secret's content")
	}
}

func TestCapabilitiesOfAnOldServer(t *testing.T) {
	rendered, err := render(t, secretWith(`list .Capabilities.KubeVersion.Minor .Capabilities.APIVersions (keys (dict "b" 1 "c" 1 "a" 1))`))
	if err != nil {
		t.Fatal(err)
	}
	if value, _ := filled(t, rendered, generatedValues{}); value != "[26 [v1 v1/Pod] [a b c]]" {
		t.Errorf("got %q", value)
	}
}

func TestMergeValues(t *testing.T) {
	values, err := MergeValues([]string{"{a: {b: 1, c: 1}, d: [1]}", "", "a: {b: 2}"}, []Setting{
		{Name: "a.c", Value: "3"}, {Name: "e", Value: "4", Type: "string"}, {Name: "f", Value: "x,{y}", Type: "literal"}, {Name: `g\.h`, Value: `[{"i":null}]`, Type: "json"},
	})
	if got, want := string(encode(values)), `{"a":{"b":2,"c":3},"d":[1],"e":"4","f":"x,{y}","g.h":[{"i":null}]}`; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	_, err = MergeValues([]string{"values.yaml"}, nil)
	expectError(t, err, `file("path")`)
	if _, err = MergeValues(nil, []Setting{{Name: "a", Value: "x,hunter22", Sensitive: true}}); err == nil || strings.Contains(err.Error(), "hunter22") {
		t.Errorf("got the error %v", err)
	}
}
