package kubernetes

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// world is a random app, beside what an operator has made for it and what other people have.
type world struct {
	*site
	random *rand.Rand
	// home is the namespace that the app lives in, which it may own.
	home string
	// declared holds the definition's manifests by key, and foreign the keys of other people's objects.
	declared map[string]string
	foreign  []string
	serial   int
}

// TestRandomDeletions changes, replaces and destroys random apps. go test -run RandomDeletions/7 plays one again.
func TestRandomDeletions(t *testing.T) {
	t.Parallel()
	// Seed 24 replaces an app with its CRD.
	short := []int{1, 2, 3, 24}
	for seed := 1; seed <= 40; seed++ {
		if !cluster.Full() && !slices.Contains(short, seed) {
			continue
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &world{site: newSite(t), random: rand.New(rand.NewPCG(uint64(seed), 0)), declared: map[string]string{}}
			w.build()
			for range 3 {
				w.step(w.random.IntN(4) == 0, false)
			}
			w.step(false, true)
		})
	}
}

func (w *world) chance() bool { return w.random.IntN(2) == 0 }

func (w *world) databaseKind() string { return "Database." + w.group() }

// make returns a new object of the app's namespace.
func (w *world) make(kind string) (key, manifest string) {
	w.serial++
	name := fmt.Sprint("o", w.serial)
	metadata := name + ", namespace: " + w.home
	switch kind {
	case w.databaseKind():
		manifest = w.database(metadata)
	case "PersistentVolumeClaim":
		manifest = w.claimOf(metadata, "", "1Gi")
	case "Service":
		manifest = object(kind, metadata, "spec: {ports: [{port: 80}]}")
	default:
		manifest = object(kind, metadata, "")
	}
	return kind + "/" + w.home + "/" + name, manifest
}

func (w *world) build() {
	w.home = w.Namespace
	if w.random.IntN(4) > 0 {
		w.home += "-own"
		w.declared["Namespace/"+w.home] = object("Namespace", w.home, "")
		w.removeAtEnd("/api/v1/namespaces/" + w.home)
	}
	if w.chance() {
		w.installCRD()
	} else {
		w.declared["CustomResourceDefinition/databases."+w.group()] = w.databaseCRD()
		w.removeAtEnd(w.crdPath())
	}
	for _, kind := range []string{w.databaseKind(), w.databaseKind(), "ConfigMap", "Service", "PersistentVolumeClaim"} {
		key, manifest := w.make(kind)
		w.declared[key] = manifest
		if kind == "Service" && w.chance() {
			w.declared[strings.Replace(key, kind, "Endpoints", 1)] = object("Endpoints", fmt.Sprint("o", w.serial, ", namespace: ", w.home), "")
		}
	}
	w.deploy(definitionOf(w.declared), noWait)
	for _, key := range slices.Sorted(maps.Keys(w.declared)) {
		for owner := key; strings.Count(key, "/") == 2 && w.chance(); {
			kind := []string{"PersistentVolumeClaim", "Secret", "ConfigMap"}[w.random.IntN(3)]
			child, _ := w.make(kind)
			w.addOwned(w.pathOf(owner), kind, fmt.Sprint("o", w.serial))
			owner = child
		}
	}
	for _, kind := range []string{w.databaseKind(), "Secret", "PersistentVolumeClaim"} {
		if key, manifest := w.make(kind); w.random.IntN(3) == 0 {
			w.Send(http.MethodPost, w.collection(kind), manifest)
			w.foreign = append(w.foreign, key)
		}
	}
}

func definitionOf(declared map[string]string) string {
	var manifests []string
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		manifests = append(manifests, declared[key])
	}
	return documents(manifests...)
}

func (w *world) collection(kind string) string {
	if kind == w.databaseKind() {
		return "/apis/" + w.group() + "/v1/namespaces/" + w.home + "/databases"
	}
	return "/api/v1/namespaces/" + w.home + "/" + strings.TrimSuffix(strings.ToLower(kind), "s") + "s"
}

func (w *world) pathOf(key string) string {
	parts := strings.Split(key, "/")
	return w.collection(parts[0]) + "/" + parts[2]
}

// listing returns the uids by key. An object counts as gone once its owner has, since the garbage collector needs up to 30 s to learn of a new kind.
func (w *world) listing() map[string]types.UID {
	all := map[string]metav1.ObjectMeta{}
	for key, path := range map[string]string{"Namespace/" + w.home: "/api/v1/namespaces/" + w.home, "CustomResourceDefinition/databases." + w.group(): w.crdPath()} {
		if object := (metav1.PartialObjectMetadata{}); w.Get(path, &object) {
			all[key] = object.ObjectMeta
		}
	}
	for _, kind := range []string{w.databaseKind(), "ConfigMap", "Secret", "Service", "Endpoints", "PersistentVolumeClaim"} {
		var list metav1.PartialObjectMetadataList
		w.Get(w.collection(kind), &list)
		for _, item := range list.Items {
			all[kind+"/"+w.home+"/"+item.Name] = item.ObjectMeta
		}
	}
	for {
		uids := map[string]types.UID{}
		for key, object := range all {
			uids[key] = object.UID
		}
		maps.DeleteFunc(all, func(_ string, object metav1.ObjectMeta) bool {
			orphan := len(object.OwnerReferences) > 0 && !slices.Contains(slices.Collect(maps.Values(uids)), object.OwnerReferences[0].UID)
			return orphan || object.DeletionTimestamp != nil || object.Name == "kube-root-ca.crt"
		})
		if len(all) == len(uids) {
			return uids
		}
	}
}

// edit drops, renames or recreates some objects.
func (w *world) edit() map[string]string {
	next := maps.Clone(w.declared)
	keys := slices.Sorted(maps.Keys(next))
	for range 1 + w.random.IntN(2) {
		key := keys[w.random.IntN(len(keys))]
		kind, _, _ := strings.Cut(key, "/")
		switch {
		case kind == "Service" && w.chance() && !strings.Contains(next[key], "None"):
			next[key] = strings.Replace(w.declared[key], "spec: {", "spec: {clusterIP: None, ", 1)
		case kind == w.databaseKind() && w.chance():
			renamed, manifest := w.make(kind)
			next[renamed] = manifest
			fallthrough
		case len(next) > 1:
			delete(next, key)
		}
	}
	return next
}

func (w *world) step(replace, destroy bool) {
	next, arguments, flags := w.declared, []string{noWait}, []string{"plan", "-out=" + tfcli.PlanFile}
	allowed, whole := w.chance(), replace || destroy
	if allowed {
		arguments = append(arguments, allowLoss)
	}
	if !whole {
		next = w.edit()
	}
	if w.configure(definitionOf(next), arguments...); whole {
		w.tf.Apply() // A delete goes by the setting in state.
	}
	if destroy {
		flags = append(flags, "-destroy")
	} else if replace {
		w.tf.Run("taint", address).ExpectExit(0) // Terraform drops the warnings of a plan for -replace.
	}
	before, audit := w.listing(), w.Audit()
	planned := w.tf.Run(flags...)
	w.t.Logf("replace %v, destroy %v, allow_data_loss %v: %v becomes %v: exit %d", replace, destroy, allowed, slices.Sorted(maps.Keys(w.declared)), slices.Sorted(maps.Keys(next)), planned.ExitCode)
	if planned.ExitCode != 0 {
		planned.ExpectError("Refusing to delete")
		expect(w.t, "a destroy or replace was refused", whole, false)
		expect(w.t, "the advice is to set what is set", allowed && strings.Contains(planned.Text(), "allow_data_loss = true."), false)
		audit.ExpectNoWrites()
		return
	}
	named := regexp.MustCompile(`[\w.-]+/[\w./-]*\w`).FindAllString(strings.Join(planned.Warnings(), " "), -1)
	for key, manifest := range w.declared {
		if whole || next[key] != manifest {
			named = append(named, key)
		}
	}
	w.tf.Apply(tfcli.PlanFile)
	after := w.listing()
	for key, uid := range before {
		switch isClaim := strings.HasPrefix(key, "PersistentVolumeClaim/"); {
		case after[key] == uid:
			expect(w.t, key+" outlasted a destroy", destroy && w.declared[key] != "" && strings.Count(key, "/") == 2, false)
		case !slices.Contains(named, key):
			w.t.Fatalf("%s went, and the plan did not name it:\n%s", key, planned)
		case !allowed && (slices.Contains(w.foreign, key) || isClaim && !destroy):
			w.t.Fatalf("%s went without allow_data_loss:\n%s", key, planned)
		}
	}
	for _, write := range audit.Writes() {
		if write.Verb == "delete" && !slices.ContainsFunc(named, func(key string) bool { return w.declared[key] != "" && strings.HasSuffix(key, "/"+write.Name) }) {
			w.t.Fatalf("the plan did not name %s", write)
		}
	}
	for key := range next {
		expect(w.t, key+" is declared and missing", !destroy && after[key] == "", false)
	}
	w.declared = next
}
