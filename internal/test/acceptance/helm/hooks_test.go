package helm

import (
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const rollsBack = "rollback_on_failure = true"

func TestRollbackRunsHelmsHooks(t *testing.T) {
	for name, test := range map[string]struct {
		failing string
		want    []string
	}{
		"after the objects":  {"upgraded", []string{"b-first", "a-second", "app", "upgraded", "undo", "a-second", "app", "undone"}},
		"before the objects": {"a-second", []string{"b-first", "a-second", "undo", "a-second", "undone"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if test.failing == "upgraded" {
				cluster.Long(t)
			}
			ours := newSite(t)
			good := []string{local, quickWait, rollsBack, values("{hooks: true, replicas: 0}")}
			ours.configure(good...)
			ours.tf.Apply().ExpectNot("Hook skipped")
			ours.configure(local, quickWait, rollsBack, values("{hooks: true, replicas: 1, failingHook: "+test.failing+"}"))
			ours.tf.Plan().ExpectWarning("runs hooks", "/undo", "/undone", "/a-second")
			audit := ours.Audit()
			ours.tf.Run("apply", tfcli.PlanFile).ExpectExit(1).ExpectError("Rolled back")
			expectEqual(t, "the order", hooksRun(audit), test.want)
			ours.configure(good...)
			ours.tf.Apply()
			ours.tf.ExpectEmptyPlan()

			// Helm's rollback also sends the objects that have not changed.
			if test.failing == "upgraded" {
				helms := newSite(t)
				helms.helm("install", "shop", "./shop", "--set=hooks=true,replicas=0")
				audit = helms.Audit()
				if _, err := helms.tryHelm("upgrade", "shop", "./shop", "--rollback-on-failure", "--set=hooks=true,replicas=1,failingHook=upgraded"); err == nil {
					t.Fatal("helm's upgrade did not fail")
				}
				expectEqual(t, "helm's order", hooksRun(audit), test.want)
			}
		})
	}
}

func TestFailedRollbackHookBlocksNoLaterApply(t *testing.T) {
	t.Parallel()
	cluster.Long(t)
	s := newSite(t)
	good := []string{local, quickWait, rollsBack, values("{hooks: true, replicas: 0, failingHook: undo}")}
	s.change("create", good...)
	s.configure(local, quickWait, rollsBack, values("{hooks: true, crash: true, failingHook: undo}"))
	s.tf.ApplyFails("failed too", "/undo")
	audit := s.Audit()
	s.change("recreate", good...)
	expectEqual(t, "the order", hooksRun(audit), []string{"b-first", "a-second", "app", "upgraded"})
}

func TestHooksAreAwaitedWithoutAWait(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.configure(local, noWait, values("{hooks: true, crash: true}"))
	s.tf.Apply()
	expectEqual(t, "the hooks that are left", s.Kubectl("get", "pods", "--selector=!app", "--output=name"), "")
	s.tf.ExpectEmptyPlan()

	audit := s.Audit()
	s.configure(local, noWait, values("{hooks: true, failingHook: b-first, greeting: new}"))
	s.tf.ApplyFails("/b-first")
	expectEqual(t, "what ran", hooksRun(audit), []string{"b-first"})
	expectEqual(t, "the greeting", s.config("shop")["greeting"], "hello")
	s.change("recreate", local, noWait, values("{hooks: true, greeting: new}"))
}

func TestReplaceRunsTheDeleteHooksThatItsPlanNames(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	arguments := []string{local, quickWait, values("{hooks: true, replicas: 0}")}
	s.configure(arguments...)
	s.tf.Apply()
	before := s.secret("shop")
	uninstallAndInstall := []string{"drain", "app", "goodbye", "b-first", "a-second", "app", "welcome"}

	audit := s.Audit()
	s.tf.Plan("-replace", address).Expect("Pod/drain", "as a pre-delete hook", "Pod/goodbye")
	s.tf.Apply(tfcli.PlanFile)
	expectEqual(t, "the order of a replace", hooksRun(audit), uninstallAndInstall)
	s.tf.ExpectEmptyPlan()

	audit = s.Audit()
	s.tf.Config(s.provider(), strings.Replace(s.resource(arguments...), `name = "shop"`, `name = "renamed"`, 1))
	s.tf.Plan().ExpectWarning("runs its delete hooks", "Pod/drain")
	s.tf.Apply(tfcli.PlanFile)
	expectEqual(t, "the order of a rename", hooksRun(audit), uninstallAndInstall)
	expectEqual(t, "the Secrets", strings.Fields(s.Kubectl("get", "secrets", "--output=name")), []string{"secret/appdeploy.helm.renamed", "secret/renamed"})
	expectEqual(t, "the password", s.secret("renamed")["drawn"], before["drawn"])
}

func TestReplaceThatKeepsDataRunsNoDeleteHook(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.tf.Write("shop/templates/hooks.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: wipe, annotations: {helm.sh/hook: pre-delete}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`)
	s.configure(local, noWait, values("replicas: 0"))
	s.tf.Apply()
	audit := s.Audit()
	s.tf.Apply("-replace", address).ExpectNot("wipe")
	for _, write := range audit.Writes() {
		if write.Name == "wipe" {
			t.Errorf("the replace ran the hook: %s", write)
		}
	}
	s.configure(local, noWait, values("replicas: 0"), "allow_data_loss = true")
	s.tf.Plan("-replace", address).Expect("ConfigMap/wipe")
}

func TestHookMayShareItsName(t *testing.T) {
	t.Parallel()
	ours, helms := newSite(t), newSite(t)
	const template = `{{- range list "{helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-weight: '-1', helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'}" "{}" }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {{ . }} }, data: {greeting: {{ $.Values.greeting }} }}
{{- end }}
{{- range list "install" "upgrade" }}
---
apiVersion: v1
kind: Pod
metadata: {name: migrate, annotations: {helm.sh/hook: pre-{{ . }} }}
spec:
  restartPolicy: Never
  containers: [{name: {{ . }}, image: {{ $.Values.image }}, command: [sh, -c, "test $greeting = {{ $.Values.greeting }}"], envFrom: [{configMapRef: {name: settings}}]}]
{{- end }}`
	ours.tf.Write("shop/templates/hooks.yaml", template)
	helms.tf.Write("shop/templates/hooks.yaml", template)
	for i, greeting := range []string{"first", "second"} {
		helms.helm("upgrade", "--install", "shop", "./shop", "--set=replicas=0,greeting="+greeting)
		ours.change([]string{"create", "recreate"}[i], local, quickWait, values("{replicas: 0, greeting: "+greeting+"}"))
		list := []string{"get", "configmap/settings", "pod/migrate", "--output=jsonpath={..greeting} {..spec.containers[*].name} {..phase}"}
		expectEqual(t, "the objects", ours.Kubectl(list...), helms.Kubectl(list...))
	}
}
