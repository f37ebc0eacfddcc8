package kubecompare_test

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

const marker = "s3cr3t-m4rker"

// valid is a definition whose Deployment starts at line 6.
const valid = `apiVersion: v1
kind: Secret
metadata: {name: NAME}
stringData: {password: ` + marker + `}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: app:1
          resources: {limits: {memory: 1Gi}}
`

func TestBadInputIsReportedAtPlan(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	cases := map[string]struct {
		old, new string
		want     []string
	}{
		"syntax":        {"image: app:1", "image: app: 1", []string{"document 2", "line 17"}},
		"duplicate-key": {"replicas: 0", "replicas: 0\n  replicas: 1", []string{"document 2", "line 11", "replicas"}},
		"unknown-field": {"image:", "imagePulPolicy: Never\n          image:", []string{"Deployment/", "imagePulPolicy"}},
		"wrong-type":    {"replicas: 0", "replicas: two", []string{"document 2, line 10, spec.replicas", "whole number"}},
		"bad-quantity":  {"1Gi", "1gb", []string{"document 2, line 18, spec.template.spec.containers[0].resources.limits.memory", "not a quantity"}},
		"invalid-value": {"replicas: 0", "replicas: -1", []string{"Deployment/", "spec.replicas"}},
		"retired":       {"apps/v1", "extensions/v1beta1", []string{"extensions/v1beta1", "Deployment"}},
		"not-base64":    {"stringData", "data", []string{"document 1, line 4, data.password", "base64"}},
		"secret-type":   {marker, "[" + marker + "]", []string{"document 1, line 4, stringData.password", "must be a string"}},
		"secret-syntax": {marker, `"` + marker, []string{"document 1"}},
		"secret-field":  {"stringData", "stringdata", []string{"Secret/", "stringdata"}},
		"secret-json":   {"stringData: {password", "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson", []string{"Secret/", "dockerconfigjson"}},
	}
	definitions := map[string]string{}
	for name, test := range cases {
		definitions[name] = strings.ReplaceAll(strings.Replace(valid, test.old, test.new, 1), "NAME", name)
	}
	f, audit := newFleet(t, k, noWait), k.Audit()
	// Terraform stops after validation if that fails, so the server's verdicts need a plan of their own.
	for len(definitions) > 0 {
		f.define(definitions)
		errors, left := f.PlanFails().Errors(), len(definitions)
		for name := range definitions {
			index := slices.IndexFunc(errors, func(text string) bool { return strings.Contains(text, address(name)+",") })
			if index < 0 {
				continue
			}
			delete(definitions, name)
			text := errors[index]
			if slices.ContainsFunc(cases[name].want, func(want string) bool { return !strings.Contains(text, want) }) ||
				strings.Contains(text, marker) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(marker))) {
				t.Errorf("%s: want %q and no secret in: %s", name, cases[name].want, text)
			}
		}
		if len(definitions) == left {
			t.Fatalf("no error for %q among %q", slices.Sorted(maps.Keys(definitions)), errors)
		}
	}
	audit.ExpectNoWrites()
}

const saved = `apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels: {app: web, tier: front}
data:
  greeting: "héllo wörld"
  script: |
    echo a
    echo b
  date: 2024-01-02
  id: "12345678901234567890"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, tier: front}}
    spec:
      enableServiceLinks: false
      securityContext: {runAsUser: 1000680000}
      terminationGracePeriodSeconds: 9007199254740993
      containers: [{name: app, image: "app:1"}]
      volumes: [{name: a, configMap: {name: settings, defaultMode: 493}}]
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	f := newFleet(t, k, noWait)
	f.define(map[string]string{"web": saved})
	f.Apply()
	// kubectl's reading of the same file is the reference.
	read, err := k.TryKubectl(saved, "create", "--dry-run=client", "--output=json", "--filename=-")
	if err != nil {
		t.Fatal(err)
	}
	var stored struct{ Data json.RawMessage }
	k.Get("/api/v1/namespaces/"+k.Namespace+"/configmaps/settings", &stored)
	if want := `{"date":"2024-01-02","greeting":"héllo wörld","id":"12345678901234567890","script":"echo a\necho b\n"}`; string(stored.Data) != want {
		t.Errorf("the data is %s, want %s", stored.Data, want)
	}
	audit := k.Audit()
	for form, text := range map[string]string{
		"a byte order mark and CRLF":    "\ufeff" + strings.ReplaceAll(saved, "\n", "\r\n"),
		"comments and empty documents":  "# Source: chart\n---\n\n---\n" + strings.ReplaceAll(saved, "---", "--- # next\n# nothing\n---") + "...\n---\n",
		"kubectl's JSON, with tabs":     strings.ReplaceAll(read, "    ", "\t"),
		"octal, YAML 1.1 and an escape": strings.NewReplacer("493", "0755", "false", "no", "1000680000", "1.00068e+09", "é", `\u00e9`).Replace(saved),
		"an anchor and a merge key":     strings.NewReplacer("matchLabels: {", "matchLabels: &app {", "{labels: {app: web,", "{labels: {<<: *app,").Replace(saved),
	} {
		f.define(map[string]string{"web": text})
		f.expectUnchanged(t, form)
	}
	audit.ExpectNoWrites()
}
