package manifest

import (
	"encoding/json"
	"slices"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// failer is what testing.TB and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func normalize(text string, memo Memo) (app.Spec, error) {
	documents, err := definition.Parse(text)
	if err != nil {
		return app.Spec{}, err
	}
	return Format{}.Normalize(documents, "", encode(memo))
}

func encode(memo Memo) app.Memo {
	encoded, _ := json.Marshal(memo)
	return encoded
}

func specOf(t failer, text string) app.Spec {
	t.Helper()
	spec, err := normalize(text, Memo{})
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return spec
}

func objectOf(t failer, text string) app.Object {
	t.Helper()
	return specOf(t, text).Objects[0]
}

func treeOf(t failer, text string) definition.Object {
	t.Helper()
	documents, err := definition.Parse(text)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return documents[0].Root.(definition.Object)
}

func compare(from, to app.Spec) app.Comparison {
	comparison := app.Comparison{From: from, To: to, Diffs: map[string][]definition.Difference{}}
	for _, object := range to.Objects {
		if running, exists := from.Find(object.Key); exists {
			if differences := definition.Diff(running.Normal, object.Normal); len(differences) > 0 {
				comparison.Diffs[object.Key] = differences
			}
		}
	}
	return comparison
}

func expectPaths(t *testing.T, from, to definition.Object, want ...string) {
	t.Helper()
	var got []string
	for _, difference := range definition.Diff(from, to) {
		got = append(got, difference.Path.String())
	}
	if !slices.Equal(got, want) {
		t.Errorf("differences at %q, want %q\nfrom %s\nto   %s", got, want, definition.Marshal(from), definition.Marshal(to))
	}
}

// expectAt compares the JSON at a path, where "" stands for an absent value.
func expectAt(t *testing.T, tree definition.Node, path, want string) {
	t.Helper()
	var got string
	if node, found := definition.Get(tree, mustParsePaths(path)[0]); found {
		got = string(definition.Marshal(node))
	}
	if got != want {
		t.Errorf("%s is %q, want %q", path, got, want)
	}
}

// The builders below take fields in YAML's flow style.

func manifest(apiVersion, kind, fields string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: web}, " + fields + "}\n---\n"
}

func workload(kind, spec, pod, container string) string {
	return manifest("apps/v1", kind, "spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, "+
		"spec: {containers: [{name: app, image: 'app:1', "+container+"}], "+pod+"}}, "+spec+"}")
}

func deployment(spec string) string   { return workload(kindDeployment, spec, "", "") }
func statefulSet(spec string) string  { return workload(kindStatefulSet, spec, "", "") }
func withPod(pod string) string       { return workload(kindDeployment, "", pod, "") }
func withContainer(app string) string { return workload(kindDeployment, "", "", app) }
func service(spec string) string      { return manifest("v1", kindService, "spec: {"+spec+"}") }
func claim(spec string) string        { return manifest("v1", kindClaim, "spec: {"+spec+"}") }
func secret(fields string) string     { return manifest("v1", kindSecret, fields) }
func configMap(fields string) string  { return manifest("v1", kindConfigMap, fields) }
func widget(spec string) string       { return manifest("example.com/v1", "Widget", "spec: {"+spec+"}") }

func job(spec string) string {
	return manifest("batch/v1", kindJob, "spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: 'app:1'}]}}, "+spec+"}")
}

func autoscaler(spec string) string {
	return manifest("autoscaling/v2", kindAutoscaler, "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, "+spec+"}")
}

const (
	webKey        = "Deployment/default/web"
	containerPath = "spec.template.spec.containers[name=app]"
	widgetCRD     = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets}}}
---
`
)
