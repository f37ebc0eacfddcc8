package kubernetes

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// A dry run counts the old object against the quota too, so it cannot show that the new one alone exceeds it.
func (s *site) forbidNodePorts() {
	s.Apply(object("ResourceQuota", "ports", `spec: {hard: {services.nodeports: "0"}}`))
	cluster.Eventually(s.t, "the quota", func() bool { return len(fetch[corev1.ResourceQuota](s, "resourcequotas", "ports").Status.Used) > 0 })
}

func TestARefusedSuccessorsPredecessorIsPutBack(t *testing.T) {
	s := newSite(t)
	s.forbidNodePorts()
	headless := object("Service", "web", "spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}")
	s.deploy(headless, noWait)
	s.configure(strings.Replace(headless, "clusterIP: None", "type: NodePort", 1), noWait)
	s.tf.ApplyFails("exceeded quota", "was put back").ExpectNot("nothing had been written")
	expect(t, "clusterIP", fetch[corev1.Service](s, "services", "web").Spec.ClusterIP, "None")
	s.configure(headless, noWait)
	s.tf.Apply()
	s.tf.ExpectEmptyPlan()
}

func TestAReplaceWhoseCreateIsRefusedPutsTheAppBack(t *testing.T) {
	s := newSite(t)
	s.forbidNodePorts()
	release := func(value, kind string) string {
		return documents(configMap("settings", value), object("Service", "web", "spec: {type: "+kind+", selector: {app: web}, ports: [{port: 80}]}"),
			workload{name: "web", pod: "terminationGracePeriodSeconds: 0", container: reading("settings")}.String())
	}
	s.deploy(release("old", "ClusterIP"), quickWait)
	s.tf.Run("taint", address).ExpectExit(0)
	s.configure(release("new", "NodePort"), quickWait)
	s.tf.ApplyFails("exceeded quota", "put back with its old definition: the app is deployed")
	s.awaitPods("web", 1)
	expect(t, "the setting", fetch[corev1.ConfigMap](s, "configmaps", "settings").Data["VALUE"], "old")

	s.tf.Run("untaint", address).ExpectExit(0)
	s.configure(release("old", "ClusterIP"), quickWait)
	s.tf.ExpectEmptyPlan()
}

func TestAReplaceThatIsRefusedOnlyAfterItsPlanPutsTheAppBack(t *testing.T) {
	s := newSite(t)
	web := func(container string) string {
		return object("Pod", "web", "spec: {terminationGracePeriodSeconds: 0, containers: [{"+flow("name: app", "image: "+cluster.Image, container)+"}]}")
	}
	s.deploy(web(""), quickWait)
	s.tf.Run("taint", address).ExpectExit(0)
	s.configure(web("securityContext: {privileged: true}"), quickWait)
	s.tf.Plan()
	s.Kubectl("label", "namespace", s.Namespace, "pod-security.kubernetes.io/enforce=baseline")
	s.tf.Run("apply", tfcli.PlanFile).ExpectExit(1).ExpectError("violates PodSecurity", "put back with its old definition", "terraform untaint")
	expect(t, "the pod's phase", fetch[corev1.Pod](s, "pods", "web").Status.Phase, corev1.PodRunning)
}

func TestAnAppWithNoReadyInstanceToCountIsPutBackToo(t *testing.T) {
	s := newSite(t)
	s.deploy(object("Service", "web", "spec: {ports: [{port: 80}]}"), quickWait)
	s.tf.Run("taint", address).ExpectExit(0)
	s.configure(object("Service", "web", "spec: {type: NodePort, ports: [{port: 80}]}"), quickWait)
	s.tf.Plan()
	s.forbidNodePorts()
	s.tf.Run("apply", tfcli.PlanFile).ExpectExit(1).ExpectError("exceeded quota", "put back with its old definition")
	expect(t, "the type", fetch[corev1.Service](s, "services", "web").Spec.Type, corev1.ServiceTypeClusterIP)
}

func TestALeavingAutoscalerGoesBeforeTheCountIsWritten(t *testing.T) {
	s := newSite(t)
	autoscaler := "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\n" +
		"spec: {minReplicas: 2, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}\n"
	s.deploy(documents(workload{name: "web", pod: "schedulerName: nobody"}.String(), autoscaler), noWait)
	cluster.Eventually(t, "the autoscaler to act", func() bool { return *s.liveDeployment("web").Spec.Replicas == 2 })
	audit := s.Audit()
	s.deploy(workload{name: "web", spec: "replicas: 1", pod: "schedulerName: nobody"}.String(), noWait)
	expect(t, "the first write", audit.Writes()[0].Resource, "horizontalpodautoscalers")
	s.tf.ExpectEmptyPlan()
}

func TestACountMovesBetweenThePlanThatDeclaresItAndItsApply(t *testing.T) {
	// Without metrics the autoscaler leaves any count in its range alone.
	autoscaler := "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\n" +
		"spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}\n"
	undeclared := workload{name: "web", pod: "schedulerName: nobody"}.String()
	for name, before := range map[string]string{"autoscaled": documents(undeclared, autoscaler), "scaled by hand": undeclared} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.deploy(before, noWait)
			s.Kubectl("scale", "deployment/web", "--replicas=2")
			s.configure(workload{name: "web", spec: "replicas: 2", pod: "schedulerName: somebody"}.String(), noWait)
			s.tf.Plan()
			s.Kubectl("scale", "deployment/web", "--replicas=3")
			s.tf.Apply(tfcli.PlanFile)
			expect(t, "the count", *s.liveDeployment("web").Spec.Replicas, 2)
			s.tf.ExpectEmptyPlan()
		})
	}
}

// State keeps the old token if the app was deleted by hand and its next create is killed.
func TestTheAdviceAfterAKilledSecondCreateWorks(t *testing.T) {
	s := newSite(t)
	release := func(value string) string {
		return documents(configMap("a", value), workload{name: "web", pod: "schedulerName: nobody"}.String())
	}
	s.deploy(release("a"), noWait)
	saved := s.tf.Read("terraform.tfstate")
	s.Kubectl("delete", "configmap/a", "deployment/web")
	s.tf.Apply()
	s.tf.Write("terraform.tfstate", saved)

	s.configure(release("b"), noWait)
	s.tf.ApplyFails("terraform state rm")
	s.tf.Run("state", "rm", address).ExpectExit(0)
	s.tf.Write("import.tf", importBlock(printedID(t, s.tf.ApplyFails("already exist"))))
	s.tf.Apply()
	expect(t, "the value", fetch[corev1.ConfigMap](s, "configmaps", "a").Data["VALUE"], "b")
	s.tf.ExpectEmptyPlan()
}

// That is what a kill between the two requests of a recreation leaves.
func TestReadersRestartAfterAnImmutableConfigWasLeftDeleted(t *testing.T) {
	s := newSite(t)
	release := func(value string) string {
		return documents(configMap("settings", value)+"immutable: true\n", workload{name: "web", container: reading("settings")}.String())
	}
	s.deploy(release("a"), quickWait)
	pods := s.pods("web")
	s.Kubectl("delete", "configmap", "settings")
	s.change("restart", release("b"), quickWait)
	s.expectPodsReplaced("web", pods)
}

func TestAddingAnOptionalConfigRestartsItsReaders(t *testing.T) {
	s := newSite(t)
	web := workload{name: "web", container: "envFrom: [{configMapRef: {name: settings, optional: true}}]"}.String()
	s.deploy(web, quickWait)
	pods := s.pods("web")
	s.change("update", documents(web, configMap("unread", "a")), quickWait)
	s.expectPodsKept("web", pods)
	s.change("restart", documents(web, configMap("unread", "a"), configMap("settings", "a")), quickWait)
	s.expectPodsReplaced("web", pods)
	s.tf.ExpectEmptyPlan()
}
