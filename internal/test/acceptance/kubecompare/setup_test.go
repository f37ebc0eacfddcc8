// Package kubecompare_test holds the comparison of manifests against a real
// cluster: what counts as the same, what a change costs, and what is drift.
package kubecompare_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const noWait = "wait = { enabled = false }"

// fleet is a workspace with one resource for each named definition, since a Terraform command costs more than a resource.
type fleet struct {
	*tfcli.Workspace
	k *cluster.Kube
	// namespaces overrides the test's namespace for some names.
	namespaces map[string]string
	arguments  string
}

func newFleet(t *testing.T, k *cluster.Kube, arguments string) *fleet {
	return &fleet{Workspace: tfcli.New(t), k: k, namespaces: map[string]string{}, arguments: arguments}
}

func address(name string) string {
	return "appdeploy_kubernetes_app." + name
}

func (f *fleet) define(definitions map[string]string) {
	parts := []string{f.k.ProviderBlock()}
	for name, text := range definitions {
		namespace, own := f.namespaces[name]
		if !own {
			namespace = f.k.Namespace
		}
		f.Write(name+".txt", text)
		parts = append(parts, fmt.Sprintf("resource \"appdeploy_kubernetes_app\" %q {\n  definition = file(%q)\n  namespace = %q\n  %s\n}\n",
			name, name+".txt", namespace, f.arguments))
	}
	f.Config(parts...)
}

// expectUnchanged names the paths of any difference, which the plan's own text would bury.
func (f *fleet) expectUnchanged(t *testing.T, why string) {
	t.Helper()
	plan := f.Plan()
	for _, change := range plan.Parsed.ResourceChanges {
		if !change.Change.Actions.NoOp() {
			t.Errorf("%s: %s plans %v: %+v", why, change.Address, change.Change.Actions, plan.Change(change.Address).After.LastChange)
		}
	}
}

// forbidPods spares the node the pods of workloads that are only compared.
func forbidPods(k *cluster.Kube, namespace string) {
	k.Send(http.MethodPost, "/api/v1/namespaces/"+namespace+"/resourcequotas", "{metadata: {name: no-pods}, spec: {hard: {pods: 0}}}")
}

// readFiles returns the files that match, under names that HCL takes.
func readFiles(t *testing.T, pattern string) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[strings.TrimSuffix(filepath.Base(path), ".yaml")] = string(text)
	}
	return files
}

// unique makes the cluster-wide names of a fixture the test's own.
func unique(text, namespace string) string {
	return strings.ReplaceAll(text, "UNIQUE", namespace)
}

// identity is the part of an object that says where it is stored.
type identity struct {
	APIVersion, Kind string
	Metadata         struct{ Name, Namespace, UID string }
}

func (i identity) path() string {
	path := "/apis/" + i.APIVersion
	if i.APIVersion == "v1" {
		path = "/api/v1"
	}
	if i.Metadata.Namespace != "" {
		path += "/namespaces/" + i.Metadata.Namespace
	}
	plural := strings.NewReplacer("sss\n", "sses", "ss\n", "s", "cys\n", "cies", "\n", "").Replace(strings.ToLower(i.Kind) + "s\n")
	return path + "/" + plural + "/" + i.Metadata.Name
}

func identitiesOf(t *testing.T, normalized string) []identity {
	t.Helper()
	if !strings.HasPrefix(normalized, "[") {
		normalized = "[" + normalized + "]"
	}
	var identities []identity
	if err := json.Unmarshal([]byte(normalized), &identities); err != nil {
		t.Fatal(err)
	}
	return identities
}

// shuffled writes JSON with the keys of each mapping in a random order.
func shuffled(raw json.RawMessage, random *rand.Rand) string {
	var parts []string
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case raw[0] == '{' && json.Unmarshal(raw, &object) == nil:
		for _, name := range slices.Sorted(maps.Keys(object)) {
			quoted, _ := json.Marshal(name)
			parts = append(parts, string(quoted)+":"+shuffled(object[name], random))
		}
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return "{" + strings.Join(parts, ",") + "}"
	case raw[0] == '[' && json.Unmarshal(raw, &list) == nil:
		for _, item := range list {
			parts = append(parts, shuffled(item, random))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return string(raw)
}

// The builders below take fields in YAML's flow style.

func object(apiVersion, kind, name, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n---\n", apiVersion, kind, name, fields)
}

func workload(kind, name, spec, pod, container string) string {
	return object("apps/v1", kind, name, fmt.Sprintf("spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, "+
		"spec: {containers: [{name: app, image: %[2]q, %[3]s}], %[4]s}}, %[5]s}", name, cluster.Image, container, pod, spec))
}

const containerPath = "spec.template.spec.containers[name=app]"
