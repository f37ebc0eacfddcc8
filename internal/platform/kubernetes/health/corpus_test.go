package health_test

import (
	"crypto/sha256"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// score counts, by the verdict that Argo CD's contributors gave, the objects and those on whose health we agree.
type score struct{ all, agreed map[string]int }

func (s *score) add(verdict string, agrees bool) {
	if s.all == nil {
		s.all, s.agreed = map[string]int{}, map[string]int{}
	}
	if s.all[verdict]++; agrees {
		s.agreed[verdict]++
	}
}

func (s *score) expect(t *testing.T, name string, degraded, healthy int) {
	t.Helper()
	for verdict, percent := range map[string]int{"Degraded": degraded, "Healthy": healthy, "Progressing": 0} {
		t.Logf("%s: %d of %d %s", name, s.agreed[verdict], s.all[verdict], verdict)
		if s.all[verdict] == 0 || 100*s.agreed[verdict] < percent*s.all[verdict] {
			t.Errorf("%s: fewer than %d%% of the %s objects are judged so", name, percent, verdict)
		}
	}
}

// A third of the API groups, chosen by a hash, were set aside while the general reading was written. They are also judged
// under another group's name, which no built-in rule has. There, Argo CD calls some objects healthy that are suspended,
// short of instances or behind their generation, and so the floor is lower.
func TestCorpusOfCustomKinds(t *testing.T) {
	shared := filepath.Join("..", "..", "..", "..", "..", "shared")
	data, err := os.ReadFile(filepath.Join(shared, "corpus", "custom-kinds.jsonl"))
	if err != nil {
		t.Skip("the corpus is not beside this checkout:", err)
	}
	c := newCluster(t)
	var whole, setAside score
	for line := range strings.Lines(string(data)) {
		var sample struct {
			Path, Verdict string
			Object        map[string]any
		}
		if err := json.Unmarshal([]byte(line), &sample); err != nil {
			t.Fatal(err)
		}
		apiVersion, _ := sample.Object["apiVersion"].(string)
		kind, _ := sample.Object["kind"].(string)
		group, _, _ := strings.Cut(apiVersion, "/")
		metadata, _ := sample.Object["metadata"].(map[string]any)
		if metadata["deletionTimestamp"] != nil && sample.Verdict == "Healthy" {
			t.Logf("left out %s: it is being deleted, which is never healthy", sample.Path)
			continue
		}
		// Samples lack a name, or have metadata that no server would store.
		sample.Object["metadata"] = map[string]any{
			"name": "sample", "namespace": "shop", "uid": "sample", "generation": metadata["generation"], "annotations": metadata["annotations"], "deletionTimestamp": metadata["deletionTimestamp"],
		}
		agrees := func(group string) bool {
			text, _ := json.Marshal(sample.Object)
			object, err := kubeapi.NewObject(kubeapi.Resource{Group: group, Version: "v1", Kind: kind, Namespaced: true}, text)
			if err != nil {
				t.Logf("%s: %v", sample.Path, err)
				return false
			}
			observation, err := c.observer.Observe(t.Context(), health.App{Objects: []*kubeapi.Object{object}}, app.Query{})
			agrees := err == nil && observation.Facts.State().Healthy() == (sample.Verdict == "Healthy")
			if !agrees && (sample.Verdict == "Healthy" || sample.Verdict == "Degraded") {
				t.Logf("missed %s %s as %s: %v", sample.Verdict, sample.Path, group, err)
			}
			return agrees
		}
		whole.add(sample.Verdict, agrees(group))
		if sha256.Sum256([]byte(group))[0]%3 == 0 {
			setAside.add(sample.Verdict, agrees("unknown.example.com"))
		}
	}
	whole.expect(t, "the corpus", 90, 97)
	setAside.expect(t, "the groups set aside, without rules", 75, 90)
}
