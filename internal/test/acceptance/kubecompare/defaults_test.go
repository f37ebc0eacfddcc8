package kubecompare_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/test/cluster"
)

// Nothing hides a missing default here: the server's whole answer is read as a definition, with no memo.
func TestTheDefaultsAreTheServers(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	files := readFiles(t, "testdata/kinds/*.yaml")
	maps.Copy(files, readFiles(t, "testdata/dry-run/*.yaml"))
	written := unique(strings.Join(slices.Collect(maps.Values(files)), "---\n"), k.Namespace)
	answered, err := k.TryKubectl(written, "create", "--dry-run=server", "--output=json", "--show-managed-fields", "--filename=-")
	if err != nil {
		t.Fatal(err)
	}
	normalize := func(text string) app.Spec {
		spec, err := lifecycle.Normalize(manifest.Format{}, text, k.Namespace, nil)
		if err != nil {
			t.Fatal(err)
		}
		return spec
	}
	answers := normalize(answered).ByKey()
	for _, object := range normalize(written).Objects {
		live := definition.At[definition.Object](answers[object.Key].Origin.Root)
		if live["apiVersion"] != object.Normal["apiVersion"] { // kubectl answers a v1 autoscaler in v1, and a refresh reads v2.
			live = answers[object.Key].Source
		}
		projected := new(manifest.Memo).Project(object, live)
		for _, difference := range definition.Diff(object.Normal, projected.Normal) {
			t.Errorf("%s:%s looks like drift", object.Key, difference.Path)
		}
		for _, difference := range definition.Diff(object.Normal, answers[object.Key].Normal) {
			allocated := slices.Contains([]string{"clusterIP", "ipFamilies", "nodePort", "healthCheckNodePort"}, difference.Path[len(difference.Path)-1].Field)
			if !allocated || difference.Kind != definition.Added {
				t.Errorf("%s:%s is %s as written, and %s on the server", object.Key, difference.Path,
					definition.Marshal(difference.From), definition.Marshal(difference.To))
			}
		}
	}
}
