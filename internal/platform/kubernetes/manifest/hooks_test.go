package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
)

func hookJob(metadata, annotations, image string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {%s, annotations: {%s}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: %s}]}}}}\n---\n",
		metadata, annotations, image)
}

func TestHookOrder(t *testing.T) {
	spec := specOf(t, annotated("main", "")+
		hookJob("name: b", "helm.sh/hook: 'pre-install,pre-upgrade'", "i")+
		hookJob("name: a", "helm.sh/hook: 'pre-install,post-install'", "i")+
		hookJob("name: z", "helm.sh/hook: 'post-install,pre-upgrade', helm.sh/hook-weight: '-1'", "i")+
		hookJob("name: p", "argocd.argoproj.io/hook: PostSync, argocd.argoproj.io/sync-wave: '1'", "i")+
		hookJob("name: q", "argocd.argoproj.io/hook: PostSync, argocd.argoproj.io/sync-wave: '1'", "i"))
	for operation, want := range map[app.Operation]string{app.OperationInstall: "a b main z a pq", app.OperationUpgrade: "z a b main pq"} {
		waves := map[int]string{}
		for _, object := range spec.Objects {
			for _, wave := range object.WavesIn(operation) {
				waves[wave] += KeyOf(object.Normal).Name
			}
		}
		var got []string
		for _, wave := range slices.Sorted(maps.Keys(waves)) {
			got = append(got, waves[wave])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("operation %d writes %q, want %q", operation, got, want)
		}
	}
}

func TestWhichHooksRun(t *testing.T) {
	release := func(value, installImage, upgradeImage string) string {
		return annotated("main", "v: "+value) + hookJob("name: install", "helm.sh/hook: pre-install", installImage) +
			hookJob("name: upgrade", "helm.sh/hook: pre-upgrade", upgradeImage) + hookJob("name: sync", "argocd.argoproj.io/hook: PostSync", "i")
	}
	first, bare := release("a", "i", "i"), annotated("main", "v: a")
	for name, test := range map[string]struct {
		operation      app.Operation
		from, to, want string
		states         map[string]HookState
	}{
		"an install":              {operation: app.OperationInstall, from: bare, to: first, want: "install sync"},
		"no change":               {operation: app.OperationUpgrade, from: first, to: first},
		"an upgrade":              {operation: app.OperationUpgrade, from: first, to: release("b", "i", "i"), want: "sync upgrade"},
		"a changed upgrade hook":  {operation: app.OperationUpgrade, from: first, to: release("a", "i", "j"), want: "sync upgrade"},
		"a changed install hook":  {operation: app.OperationUpgrade, from: first, to: release("a", "j", "i")},
		"added hooks":             {operation: app.OperationUpgrade, from: bare, to: first, want: "sync upgrade"},
		"a repair of drift":       {operation: app.OperationRepair, from: release("b", "i", "i"), to: first},
		"a rollback":              {operation: app.OperationRollback, from: release("b", "i", "i"), to: first, states: map[string]HookState{"Job/default/sync": HookPending}},
		"an adoption":             {operation: app.OperationAdopt, from: bare, to: first},
		"an adoption that alters": {operation: app.OperationAdopt, from: bare, to: release("b", "i", "i"), want: "sync upgrade"},
		"a hook not reached":      {operation: app.OperationUpgrade, from: first, to: first, states: map[string]HookState{"Job/default/sync": HookPending}, want: "sync"},
		"a failed install hook":   {operation: app.OperationUpgrade, from: first, to: first, states: map[string]HookState{"Job/default/install": HookFailed}, want: "install"},
	} {
		comparison := compare(specOf(t, test.from), specOf(t, test.to))
		comparison.Operation, comparison.Memo = test.operation, encode(Memo{Hooks: test.states})
		plan, actions := PlanHooks(comparison), Format{}.Classify(comparison).Objects
		var got []string
		for _, key := range slices.Sorted(maps.Keys(actions)) {
			if runs, listed := plan[key]; strings.HasPrefix(key, "Job/") && (runs || !listed) {
				got = append(got, strings.TrimPrefix(key, "Job/default/"))
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s runs %q, want %q", name, got, test.want)
		}
	}
}

func TestGeneratedNames(t *testing.T) {
	hook := func(prefix, image string) string {
		return hookJob("generateName: "+prefix, "argocd.argoproj.io/hook: PreSync", image)
	}
	name := func(text string) string { return KeyOf(objectOf(t, text).Normal).Name }
	web := name(hook("migrate-", "i") + annotated("web", ""))
	if !strings.HasPrefix(web, "migrate-") || web != name(hook("migrate-", "j")+annotated("web", "")) || web == name(hook("migrate-", "i")+annotated("shop", "")) {
		t.Errorf("%s must keep its prefix, outlast a change of the hook, and differ between apps", web)
	}
	if twins := specOf(t, hook("m-", "i")+hook("m-", "j")); len(twins.ByKey()) != 2 {
		t.Errorf("two hooks with one prefix are %v", twins.Keys())
	}
	if long := name(hook(strings.Repeat("a", 100), "i")); len(long) != 63 {
		t.Errorf("%s does not fit in a label", long)
	}
	if _, err := normalize(hook("a/b", "i"), Memo{}); err == nil || !strings.Contains(err.Error(), "generateName") {
		t.Errorf("a prefix with a slash gives %v", err)
	}
	if skipped := specOf(t, annotated("web", "")+hookJob("generateName: notify-", "argocd.argoproj.io/hook: SyncFail", "i")); !strings.Contains(skipped.Warnings[0].Detail, `Job "notify-"`) {
		t.Errorf("a skipped hook gives %v", skipped.Warnings)
	}
}
