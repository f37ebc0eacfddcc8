package manifest

import (
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

func TestEffects(t *testing.T) {
	const (
		key  = "Deployment/default/web"
		base = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {team: a}}, spec: {replicas: 1, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:1", envFrom: [{configMapRef: {name: read}}]}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: read}, data: {a: first}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: unread}, data: {b: other}}`
		image = "spec.template.spec.containers[name=app].image changed"
	)
	specOf := func(text string) app.Spec {
		documents, err := definition.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		spec, err := Format{}.Normalize(documents, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		return spec
	}
	for name, test := range map[string]struct {
		edits, reasons []string
		status         app.StatusEffect
	}{
		"an image, beside a label": {[]string{"web:1", "web:2", "team: a", "team: b"}, []string{image}, app.KeepsStatus},
		"an image, beside a count": {[]string{"web:1", "web:2", "replicas: 1", "replicas: 2"}, []string{image}, app.ChangesCounts},
		"two ConfigMaps":           {[]string{"a: first", "a: second", "b: other", "b: new"}, []string{"ConfigMap/default/read changed"}, app.KeepsStatus},
		"a selector":               {[]string{"{app: web}", "{app: new}"}, []string{"spec.selector.matchLabels.app changed"}, app.KeepsStatus},
		"a pause":                  {[]string{"replicas: 1", "replicas: 1, paused: true"}, nil, app.ChangesState},
	} {
		comparison := app.Comparison{From: specOf(base), To: specOf(strings.NewReplacer(test.edits...).Replace(base)), Diffs: map[string][]definition.Difference{}}
		for i, object := range comparison.To.Objects {
			comparison.Diffs[object.Key] = definition.Diff(comparison.From.Objects[i].Normal, object.Normal)
		}
		if got := (Format{}).Effects(comparison, Format{}.Classify(comparison))[key]; !slices.Equal(got.Reasons, test.reasons) || got.Status != test.status {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
