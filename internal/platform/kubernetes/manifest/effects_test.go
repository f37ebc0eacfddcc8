package manifest

import (
	"maps"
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
		comparison := app.Comparison{From: effectsSpec(t, base), To: effectsSpec(t, strings.NewReplacer(test.edits...).Replace(base)), Diffs: map[string][]definition.Difference{}}
		for i, object := range comparison.To.Objects {
			comparison.Diffs[object.Key] = definition.Diff(comparison.From.Objects[i].Normal, object.Normal)
		}
		if got := (Format{}).Effects(comparison, Format{}.Classify(comparison), app.DefaultWait())[key]; !slices.Equal(got.Reasons, test.reasons) || got.Status != test.status {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestWhetherAnAddedObjectIsAComponent(t *testing.T) {
	const base = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: old}}\n---\n{apiVersion: example.com/v1, kind: Widget, metadata: {name: idle}, spec: {suspend: true}}"
	hook := func(policy, restart string) string {
		return `{apiVersion: v1, kind: Pod, metadata: {name: new, annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: ` + policy +
			`}}, spec: {restartPolicy: ` + restart + `, containers: [{name: a, image: a}]}}`
	}
	for name, test := range map[string]struct {
		object string
		noWait bool
		want   app.Presence
		like   []string
	}{
		"a hook that stays":                {object: hook("before-hook-creation", "Never"), want: app.Present},
		"a hook that goes":                 {object: hook("hook-succeeded", "Never"), want: app.Absent},
		"a hook that no wait sees end":     {object: hook("hook-succeeded", "Never"), noWait: true, want: app.Present},
		"a hook that never ends":           {object: hook("hook-succeeded", "Always"), want: app.Present},
		"a kind that only configures":      {object: "{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: new}}", want: app.Absent},
		"a kind that the app has":          {object: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: new}}", like: []string{"Widget.example.com/default/old"}},
		"a suspended object of that kind":  {object: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: new}, spec: {suspend: true}}"},
		"a kind of which nothing is known": {object: "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: new}}"},
	} {
		comparison := app.Comparison{Operation: app.OperationUpgrade, From: effectsSpec(t, base), To: effectsSpec(t, base+"\n---\n"+test.object)}
		effects := Format{}.Effects(comparison, Format{}.Classify(comparison), app.Wait{Enabled: !test.noWait})
		got := slices.Collect(maps.Values(effects))
		if len(got) != 1 || got[0].Component != test.want || !slices.Equal(got[0].Like, test.like) {
			t.Errorf("%s: got %+v", name, effects)
		}
	}
}

func effectsSpec(t *testing.T, text string) app.Spec {
	t.Helper()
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
