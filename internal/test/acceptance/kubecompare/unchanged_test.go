package kubecompare_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

var (
	namespaceField = regexp.MustCompile(`(?m)^(\s+namespace:) .*$`)
	objectName     = regexp.MustCompile(`(?m)^ {2,4}name: "?([\w.-]+)`)
)

// spread moves the files into namespaces without pods: as few as keep namesakes apart, since deleting one is slow.
func spread(f *fleet, files map[string]string) {
	namespaces, taken := []string{f.k.Namespace}, map[string]int{}
	forbidPods(f.k, f.k.Namespace)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		names, free := objectName.FindAllStringSubmatch(files[name], -1), 0
		for _, match := range names {
			free = max(free, taken[match[1]])
		}
		for _, match := range names {
			taken[match[1]] = free + 1
		}
		if free == len(namespaces) {
			namespaces = append(namespaces, f.k.NewNamespace())
			forbidPods(f.k, namespaces[free])
		}
		f.namespaces[name] = namespaces[free]
		files[name] = namespaceField.ReplaceAllString(unique(files[name], namespaces[free]), "$1 "+namespaces[free])
	}
}

func publicManifests(t *testing.T) map[string]string {
	files := readFiles(t, filepath.Join(tfcli.Checkout(t), "..", "shared", "corpus", "kubernetes", "*.yaml"))
	if len(files) == 0 {
		t.Skip("there are no public manifests in ../shared/corpus/kubernetes, beside the checkout")
	}
	return files
}

// expectSettled applies the files, and expects no diff for them, nor for what the server then holds.
func expectSettled(t *testing.T, f *fleet, files map[string]string) {
	f.define(files)
	f.Apply()
	audit := f.k.Audit()
	f.expectUnchanged(t, "as applied")

	random, state, copies := rand.New(rand.NewPCG(1, 1)), f.State(), map[string]string{}
	for name := range files {
		var objects []string
		for _, stored := range identitiesOf(t, state[address(name)].Normalized) {
			var live json.RawMessage
			if !f.k.Get(stored.path(), &live) {
				t.Fatalf("%s does not exist", stored.path())
			}
			objects = append(objects, shuffled(live, random))
		}
		copies[name] = "[" + strings.Join(objects, ",\n") + "]"
	}
	f.define(copies)
	f.expectUnchanged(t, "as the server's JSON, with keys shuffled")
	f.Apply()
	audit.ExpectNoWrites()
	expectOnlyAnnotated(t, f, state)
}

// expectOnlyAnnotated makes every object be written in its normal form, which may reorder a set on the server.
// It expects the same objects afterwards, and no change in anything that reaches a pod.
func expectOnlyAnnotated(t *testing.T, f *fleet, state map[string]tfcli.Resource) {
	type content struct {
		Metadata struct{ UID string }
		Spec     struct{ Template, Containers json.RawMessage }
		Data     json.RawMessage
	}
	read := func(path string) string {
		var live content
		f.k.Get(path, &live)
		text, _ := json.Marshal(live)
		return string(text)
	}
	annotated, before := map[string]string{}, map[string]string{}
	for name := range f.namespaces {
		normalized := state[address(name)].Normalized
		documents, err := definition.Parse(normalized)
		if err != nil {
			t.Fatal(err)
		}
		objects, several := definition.Items(documents[0].Root)
		if !several {
			objects = definition.List{documents[0].Root}
		}
		for i, stored := range identitiesOf(t, normalized) {
			definition.Set(definition.At[definition.Object](objects[i]), definition.Fields("metadata", "annotations", "note"), "a")
			before[stored.path()] = read(stored.path())
		}
		annotated[name] = string(definition.Marshal(objects))
	}
	f.define(annotated)
	audit := f.k.Audit()
	f.Apply()
	if writes := audit.Writes(); len(writes) < len(before) {
		t.Errorf("%d writes for %d objects", len(writes), len(before))
	}
	for path, was := range before {
		if now := read(path); now != was {
			t.Errorf("an annotation changed %s from\n%s to\n%s", path, was, now)
		}
	}
	f.expectUnchanged(t, "with an annotation")
}

func TestEveryKindSettles(t *testing.T) {
	t.Parallel()
	f, files := newFleet(t, cluster.Kubernetes(t), noWait), readFiles(t, "testdata/kinds/*.yaml")
	spread(f, files)
	expectSettled(t, f, files)
}

// splitByVerdict takes the files that the server refuses from kubectl out of files.
func splitByVerdict(f *fleet, files map[string]string) (refused map[string]string) {
	accepts := func(text string) bool {
		_, err := f.k.TryKubectl(text, "apply", "--dry-run=server", "--filename=-")
		return err == nil
	}
	if accepts(strings.Join(slices.Collect(maps.Values(files)), "\n---\n")) {
		return nil
	}
	refused = map[string]string{}
	for name, text := range files {
		if !accepts(text) {
			refused[name] = text
			delete(files, name)
		}
	}
	return refused
}

func TestPublicManifestsSettle(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	f, files := newFleet(t, cluster.Kubernetes(t), noWait), publicManifests(t)
	spread(f, files)
	if refused := splitByVerdict(f, files); len(refused) > 0 {
		t.Logf("the server refuses %q", slices.Sorted(maps.Keys(refused)))
		f.define(refused)
		result := f.PlanFails()
		for name := range refused {
			result.ExpectError(address(name))
			delete(f.namespaces, name)
		}
	}
	t.Logf("the server accepts %d files", len(files))
	expectSettled(t, f, files)
}
