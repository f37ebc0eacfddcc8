package actions

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// workload has one pod. spec holds more fields, each with a comma after it.
func workload(kind, name, spec string, wave int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s, annotations: {appdeploy/wave: "%d"}}, spec: {%s selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s, test: restart}}, spec: {terminationGracePeriodSeconds: 0, containers: [{name: app, image: %[5]q, command: [sleep, "3600"]}]}}}}`,
		kind, name, wave, spec, cluster.Image)
}

func expectNewPods(t *testing.T, kube *cluster.Kube, before []string) {
	t.Helper()
	started := slices.DeleteFunc(kube.PodUIDs("test=restart"), func(uid string) bool { return slices.Contains(before, uid) })
	if len(before) == 0 || len(started) != len(before) {
		t.Errorf("of %d pods, %d have been replaced", len(before), len(started))
	}
}

func TestAHelmReleaseRestartsWaveByWave(t *testing.T) {
	s := on(t, crossplatform.Kubernetes)
	kube := s.Kube()
	s.Write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	s.Write("chart/templates/all.yaml", strings.ReplaceAll(crossplatform.Manifests(
		"apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  PASSWORD: <<randAlphaNum 24 | quote>>",
		workload("StatefulSet", "db", "serviceName: db,", 0), workload("Deployment", "web", "", 1), workload("DaemonSet", "agent", "", 1),
	), "<<randAlphaNum 24 | quote>>", "{{ randAlphaNum 24 | quote }}"))
	s.Config(fmt.Sprintf("resource \"appdeploy_helm_app\" \"shop\" {\nname = \"shop\"\nnamespace = %q\nchart = \"./chart\"\n%s\n}", kube.Namespace, quickWait))
	s.Apply()
	password := func() string { return kube.Kubectl("get", "secret", "login", "--output=jsonpath={.data.PASSWORD}") }
	pods, generated := kube.PodUIDs("test=restart"), password()

	s.Action(restart, "appdeploy_helm_app.shop.id", quickWait)
	output := s.Apply("-invoke=" + restart).Text()
	_, afterFirst, _ := strings.Cut(output, "Restarting StatefulSet/")
	if between, _, found := strings.Cut(afterFirst, "Restarting D"); !found || !strings.Contains(between, "deployed: 1 of 1") {
		t.Errorf("the second wave did not wait for the first: %s", output)
	}
	expectNewPods(t, kube, pods)
	if password() != generated {
		t.Error("the generated password has changed")
	}
	s.ExpectEmptyPlan()
	outsider(s).Invoke(crossplatform.WaitAction, kube.Namespace+"/shop", quickWait).ExpectExit(0).Expect("deployed: 3 of 3")
}

func TestAnAppOfAnotherToolGetsKubectlsAnnotationAndAnEvent(t *testing.T) {
	s := on(t, crossplatform.Kubernetes)
	kube := s.Kube()
	kube.Apply(workload("Deployment", "web", "", 0))
	s.Invoke(crossplatform.WaitAction, s.ID(), quickWait).ExpectExit(0)
	pods := kube.PodUIDs("test=restart")

	s.Setenv("APPDEPLOY_REASON", "a new certificate")
	s.Invoke(restart, s.ID(), quickWait).ExpectExit(0)
	expectNewPods(t, kube, pods)
	if annotations := kube.Kubectl("get", "deployment", "web", "--output=jsonpath={.spec.template.metadata.annotations}"); !strings.HasPrefix(annotations, `{"kubectl.kubernetes.io/restartedAt":`) {
		t.Errorf("the template has %s", annotations)
	}
	if events := kube.Kubectl("get", "events", "--field-selector=reason=Restarted"); !strings.Contains(events, "Restarted by Terraform: a new certificate") {
		t.Errorf("no Event has the reason: %s", events)
	}
}

func TestARestartThatSomeoneUndoesFails(t *testing.T) {
	s := on(t, crossplatform.Kubernetes)
	dir := t.TempDir()
	s.Config(s.BlockWith("app", tfcli.Quote(crossplatform.Workload{
		Name: "web", Script: "[ -e /gate/closed ] || touch /tmp/ready; exec sleep 3600", Pod: fmt.Sprintf("volumes: [{name: gate, hostPath: {path: %q}}]", dir),
		Container: "volumeMounts: [{name: gate, mountPath: /gate}], readinessProbe: {periodSeconds: 1, exec: {command: [test, -e, /tmp/ready]}}",
	}.String()), quickWait))
	s.Apply()
	if err := os.WriteFile(filepath.Join(dir, "closed"), nil, 0o644); err != nil {
		t.Fatal(err)
	}

	s.Action(restart, s.Address+".id", quickWait)
	restarting := s.StartApply("-invoke=" + restart)
	restarting.AwaitOutput("0 of 1 instances ready, 1 outdated.")
	cluster.Eventually(t, "the second revision", func() bool { return len(strings.Fields(s.Kube().Kubectl("get", "replicasets", "--output=name"))) == 2 })
	s.Kube().Kubectl("rollout", "undo", "deployment/web")
	restarting.Wait().ExpectExit(1).ExpectError("was rolled back")
}

func TestAWorkloadThatWouldKeepItsPodsIsRefused(t *testing.T) {
	s := on(t, crossplatform.Kubernetes)
	kube := s.Kube()
	kube.Apply(crossplatform.Manifests(workload("Deployment", "web", "replicas: 0,", 0), workload("Deployment", "paused", "replicas: 0, paused: true,", 0),
		workload("StatefulSet", "manual", "replicas: 0, updateStrategy: {type: OnDelete},", 0),
		workload("StatefulSet", "canary", "replicas: 0, updateStrategy: {rollingUpdate: {partition: 1}},", 0)))
	for key, complaint := range map[string]string{"Deployment/%s/paused": "is paused", "StatefulSet/%s/manual": "OnDelete", "StatefulSet/%s/canary": "partition of 1"} {
		s.Invoke(restart, s.ID()+","+fmt.Sprintf(key, kube.Namespace)).ExpectExit(1).ExpectError(complaint)
	}

	t.Log("so is one that the user may not patch")
	s.Write("provider.tf", kube.RestrictedUser(`[{apiGroups: [apps], resources: [deployments], verbs: [get]}]`).ProviderBlock())
	s.Action(restart, tfcli.Quote(s.ID()))
	s.Run("plan", "-invoke="+restart).ExpectExit(1).ExpectError("cannot patch")

	if generation := kube.Kubectl("get", "deployment", "web", "--output=jsonpath={.metadata.generation}"); generation != "1" {
		t.Errorf("a part of a refused restart was written: the generation is %s", generation)
	}
}
