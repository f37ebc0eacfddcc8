package helm

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// TestPublicCharts takes each chart NAME in the folder APPDEPLOY_TEST_CHARTS through its life, and then adopts it from Helm.
// NAME.1.yaml holds its values, and NAME.2.yaml those that an upgrade adds. The cluster can pull no image, so no workload is waited for.
func TestPublicCharts(t *testing.T) {
	folder := os.Getenv("APPDEPLOY_TEST_CHARTS")
	if folder == "" {
		t.Skip("APPDEPLOY_TEST_CHARTS names no folder of charts")
	}
	files, _ := filepath.Glob(filepath.Join(folder, "*.1.yaml"))
	for _, first := range files {
		chart := strings.TrimSuffix(first, ".1.yaml")
		t.Run(filepath.Base(chart), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.completeJobs()
			name := strings.Split(s.Namespace, "-")[2]
			configure := func(files string) {
				s.tf.Config(s.provider(), fmt.Sprintf("resource \"appdeploy_helm_app\" \"shop\" {\nname = \"r%s\"\nnamespace = %q\nchart = %q\nvalues = [%s]\n%s\n}",
					name, s.Namespace, chart, files, noWait))
			}
			configure(fmt.Sprintf("file(%q)", first))
			s.tf.Apply()
			helms := s.helm("template", "r"+name, chart, "--values", first, "--no-hooks", "--include-crds", "--dry-run=server")
			empty := s.tf.ExpectEmptyPlan()
			count := expectHelmsObjects(t, helms, s.tf.Resource(address).Definition)
			before := s.secretValues()

			configure(fmt.Sprintf("file(%q), file(%q)", first, chart+".2.yaml"))
			plan := s.tf.Plan()
			s.tf.Apply(tfcli.PlanFile)
			s.tf.ExpectEmptyPlan()
			expectEqual(t, "the Secrets after the upgrade", s.secretValues(), before)
			t.Logf("%d objects; empty plan %s; upgrade in %d lines and %d MiB: %v; %d secret values", count, empty.Duration,
				strings.Count(plan.Stdout, "\n"), plan.PeakMemory>>20, plan.Change(address).After.LastChange.Objects, len(before))
			s.tf.Destroy()
			expectEqual(t, "what is left", s.Kubectl("get", "deployments,statefulsets,services", "--output=name"), "")

			s.helm("install", "r"+name, chart, "--values", first, "--force-conflicts")
			before = s.secretValues()
			configure(fmt.Sprintf("file(%q)", first))
			s.tf.Import(address, s.Namespace+"/r"+name)
			adoption := s.tf.Plan().Change(address).After.LastChange
			for key, action := range adoption.Objects {
				if action != "update" && !strings.HasPrefix(key, "Job/") {
					t.Errorf("the adoption plans %s for %s: %v", action, key, adoption.Fields)
				}
			}
			s.tf.Apply(tfcli.PlanFile)
			s.tf.ExpectEmptyPlan()
			after := s.secretValues()
			maps.DeleteFunc(after, func(place, _ string) bool { _, known := before[place]; return !known })
			expectEqual(t, "the Secrets after the adoption", after, before)
			t.Logf("adoption: %v %v", adoption.Objects, adoption.Fields)
			s.tf.Destroy()
		})
	}
}

// completeJobs plays the kubelet for the pods of hooks, whose images cannot be pulled.
func (s *site) completeJobs() {
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	running.Go(func() {
		for app.Pause(s.t.Context(), 2*time.Second) == nil {
			var pods corev1.PodList
			s.Get("/api/v1/namespaces/"+s.Namespace+"/pods?labelSelector=job-name&fieldSelector=status.phase=Pending", &pods)
			for _, pod := range pods.Items {
				_, _ = s.TryKubectl("", "patch", "pod", pod.Name, "--subresource=status", `--patch={"status": {"phase": "Succeeded"}}`) // It may be gone.
			}
		}
	})
}

// expectHelmsObjects compares each of our objects with Helm's, but for our marks and for strings with a generated value.
func expectHelmsObjects(t *testing.T, rendered, ours string) int {
	t.Helper()
	byKey := func(text string) map[string]definition.Object {
		objects := map[string]definition.Object{}
		for _, document := range regexp.MustCompile(`(?m)^---`).Split(text, -1) {
			var object definition.Object
			if err := yaml.Unmarshal([]byte(strings.TrimSpace(document)+"\n"), &object); err != nil {
				t.Fatal(err)
			}
			for _, item := range append(definition.Objects(object, "items"), object) {
				if name := definition.At[string](item, "metadata", "name"); name != "" && item["kind"] != "List" && definition.At[string](item, "metadata", "annotations", "helm.sh/hook") == "" {
					objects[fmt.Sprint(item["kind"], "/", name)] = item
				}
			}
		}
		return objects
	}
	want, got := byKey(rendered), byKey(ours)
	expectEqual(t, "the objects", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	for key, object := range want {
		for _, path := range secrets.PathsOf(got[key]) {
			definition.Overlay(object, got[key], path)
		}
		for _, marked := range []definition.Object{object, got[key]} {
			definition.Set(marked, definition.Fields("metadata"), ownMetadata(definition.At[definition.Object](marked, "metadata")))
		}
		if difference := cmp.Diff(object, got[key]); difference != "" {
			t.Errorf("%s differs from Helm's:\n%s", key, difference)
		}
	}
	return len(want)
}

func ownMetadata(metadata definition.Object) definition.Object {
	for _, group := range []string{"labels", "annotations"} {
		entries := definition.At[definition.Object](metadata, group)
		maps.DeleteFunc(entries, func(name string, _ definition.Node) bool {
			return strings.HasPrefix(name, "meta.helm.sh/") || name == "helm.sh/resource-policy" || name == "app.kubernetes.io/managed-by"
		})
		if len(entries) == 0 {
			delete(metadata, group)
		}
	}
	return metadata
}

func (s *site) secretValues() map[string]string {
	var list corev1.SecretList
	s.Get(s.path("secrets", ""), &list)
	values := map[string]string{}
	for _, secret := range list.Items {
		for key, value := range secret.Data {
			if !strings.Contains(string(secret.Type), "helm") {
				values[secret.Name+"/"+key] = string(value)
			}
		}
	}
	return values
}
