package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func autoscaler(name string, minimum int) string {
	return fmt.Sprintf(`apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: %[1]s}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}, minReplicas: %[2]d, maxReplicas: 5}
`, name, minimum)
}

func TestReplicasGoToAnAutoscalerAndComeBack(t *testing.T) {
	const ignore = `ignore_paths = ["spec.replicas"]`
	s := newSite(t)
	s.deploy(workload{name: "web", spec: "replicas: 2"}.String(), quickWait)
	pods := s.pods("web")

	// An idle autoscaler owns nothing, so dropping the field here would scale to 1.
	s.Apply(autoscaler("web", 2))
	s.deploy(workload{name: "web", metadata: "labels: {step: a}"}.String(), quickWait, ignore)
	s.expectPodsKept("web", pods)

	s.Apply(autoscaler("web", 3))
	pods = s.awaitPods("web", 3)
	s.tf.ExpectEmptyPlan()
	s.change("update", workload{name: "web", metadata: "labels: {step: b}", spec: "replicas: 2"}.String(), quickWait, ignore)
	s.expectPodsKept("web", pods)
	expect(t, "expected_instances", s.tf.Resource(address).Status.Expected(), 3)

	s.Kubectl("delete", "hpa", "web")
	s.change("scale", workload{name: "web", metadata: "labels: {step: b}", spec: "replicas: 4"}.String(), quickWait)
	s.expectPodsKept("web", pods)
	expect(t, "pods", len(s.pods("web")), 4)
}

func TestAutoscalerInTheDefinitionOwnsTheCount(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	s.deploy(workload{name: "web", spec: "replicas: 2"}.String(), quickWait)
	pods := s.pods("web")
	s.change("update", documents(workload{name: "web", metadata: "labels: {a: b}"}.String(), autoscaler("web", 3)), quickWait)
	s.awaitPods("web", 3)
	s.expectPodsKept("web", pods)
	s.tf.ExpectEmptyPlan()

	s.change("restart", documents(workload{name: "web", image: cluster.OtherImage}.String(), autoscaler("web", 3)), quickWait)
	expect(t, "replicas", *s.liveDeployment("web").Spec.Replicas, 3)
}

func TestIgnoredImageSurvivesOtherChanges(t *testing.T) {
	cluster.Long(t)
	const ignore = `ignore_paths = ["spec.template.spec.containers[name=app].image"]`
	s := newSite(t)
	s.deploy(workload{name: "web", spec: "replicas: 0"}.String(), quickWait, ignore)
	s.Kubectl("set", "image", "deployment/web", "app="+cluster.OtherImage)
	s.tf.ExpectEmptyPlan()

	s.change("update", workload{name: "web", spec: "replicas: 0, minReadySeconds: 1"}.String(), quickWait, ignore)
	expect(t, "rollouts", s.rollouts("web"), "2")
	changed := workload{name: "web", spec: "replicas: 0", container: "env: [{name: A, value: b}]"}.String()
	s.deploy(changed, quickWait, ignore)
	container := s.liveDeployment("web").Spec.Template.Spec.Containers[0]
	expect(t, "image", container.Image, cluster.OtherImage)
	expect(t, "env entries", len(container.Env), 1)

	s.deploy(changed, quickWait)
	expect(t, "image", s.liveDeployment("web").Spec.Template.Spec.Containers[0].Image, cluster.Image)
}

func TestRollbackGoesToTheLastGoodRelease(t *testing.T) {
	const rollback = "rollback_on_failure = true"
	s := newSite(t)
	s.deploy(workload{name: "web"}.String(), strictWait)
	good := s.pods("web")
	s.configure(workload{name: "web", container: crashing}.String(), strictWait)
	s.tf.ApplyFails("no database")

	s.configure(documents(workload{name: "web", image: cluster.OtherImage, container: crashing}.String(), service("web")), strictWait, rollback)
	s.tf.ApplyFails("no database", "Rolled back")
	s.expectPodsKept("web", good)
	expect(t, "command words", len(s.liveDeployment("web").Spec.Template.Spec.Containers[0].Command), 0)
	expect(t, "the new Service exists", s.exists("services", "web"), false)
	expect(t, "state", s.tf.Resource(address).Status.State, "deployed")
	s.tf.Plan().ExpectAction(address, "restart")
}

func TestRollbackRestoresTheConfigAndRerunsNoJob(t *testing.T) {
	s := newSite(t)
	release := func(value string) string {
		const needsGood = `command: [sh, -c, 'test $VALUE = good || { echo bad setting; exit 3; }; touch /up; exec sleep 3600'], readinessProbe: {exec: {command: [ls, /up]}, periodSeconds: 1, timeoutSeconds: 20}`
		return documents(configMap("settings", value),
			workload{kind: "Job", name: "migrate", metadata: wave(-1), container: "command: [echo, " + value + "]"}.String(),
			workload{kind: "StatefulSet", name: "db", spec: "serviceName: db", pod: "terminationGracePeriodSeconds: 0", container: flow(needsGood, reading("settings"))}.String())
	}
	s.deploy(release("good"), quickWait)
	audit := s.Audit()
	s.configure(release("bad"), `wait = { stable_for = "0s", max_failures = 1 }`, "rollback_on_failure = true")
	s.tf.ApplyFails("bad setting", "Rolled back")
	expectWrites(t, audit, "patch", "jobs/migrate", "configmaps/settings", "statefulsets/db", "configmaps/settings", "statefulsets/db")
	expect(t, "the value", fetch[corev1.ConfigMap](s, "configmaps", "settings").Data["VALUE"], "good")
	expect(t, "state", s.tf.Resource(address).Status.State, "deployed")
	expectObjects(t, s.tf.Plan().ExpectAction(address, "restart").After.LastChange,
		map[string]string{s.key("ConfigMap", "settings"): "update", s.key("StatefulSet", "db"): "restart"})
}

func TestRedeployOnFailureRestartsOnlyWhatFailed(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	release := documents(workload{name: "web", container: crashing}.String(), workload{name: "other"}.String())
	s.deploy(release, noWait)
	other := s.awaitPods("other", 1)
	cluster.Eventually(t, "the crash", func() bool {
		return strings.Contains(s.Kubectl("get", "pods", "-l", "app=web", "-o", "jsonpath={..lastState}"), "exitCode")
	})
	// Something still serves, so the app has not failed as a whole.
	s.deploy(release, noWait, "redeploy_on_failure = true")
	expect(t, "rollouts", s.rollouts("web"), "1")
	s.expectPodsKept("other", other)

	release = documents(workload{name: "web", container: crashing}.String(), workload{name: "other", spec: "replicas: 0"}.String())
	s.deploy(release, noWait)
	s.awaitPods("other", 0)
	expectObjects(t, s.change("restart", release, noWait, "redeploy_on_failure = true"), map[string]string{s.key("Deployment", "web"): "restart"})
	expect(t, "rollouts", s.rollouts("web"), "2")
}

func TestRedeployOnFailureRunsAFailedJobAgain(t *testing.T) {
	s := newSite(t)
	job := func(label string) string {
		return workload{kind: "Job", name: "load", metadata: "labels: {try: " + label + "}",
			container: `command: [sh, -c, 'test "$VALUE" = up'], ` + reading("database")}.String()
	}
	s.Apply(configMap("database", "down"))
	s.configure(job("a"))
	s.tf.ApplyFails(s.key("Job", "load"), "terraform untaint")
	s.tf.Run("untaint", address).ExpectExit(0)

	s.Apply(configMap("database", "up"))
	s.change("recreate", job("a"), "redeploy_on_failure = true")
	expect(t, "state", s.tf.Resource(address).Status.State, "completed")
	s.tf.ExpectEmptyPlan()
}
