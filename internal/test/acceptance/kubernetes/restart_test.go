package kubernetes

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func TestConfigChangeRestartsItsReadersOnly(t *testing.T) {
	s := newSite(t)
	release := func(value, replicas string) string {
		return documents(
			configMap("settings", value),
			workload{name: "reader", spec: "replicas: " + replicas, container: reading("settings")}.String(),
			workload{name: "mounter", kind: "DaemonSet", pod: "volumes: [{name: v, configMap: {name: settings}}]"}.String(),
			workload{name: "bystander"}.String(),
		)
	}
	s.deploy(release("a", "1"), quickWait)
	reader, mounter, bystander := s.pods("reader"), s.pods("mounter"), s.pods("bystander")

	expectObjects(t, s.change("restart", release("b", "1"), quickWait), map[string]string{
		s.key("ConfigMap", "settings"): "update", s.key("Deployment", "reader"): "restart", s.key("DaemonSet", "mounter"): "restart",
	})
	s.expectPodsReplaced("reader", reader)
	s.expectPodsReplaced("mounter", mounter)
	s.expectPodsKept("bystander", bystander)
	s.tf.ExpectEmptyPlan()

	// The next write must repeat the restart's annotation, or it would restart again.
	reader = s.pods("reader")
	s.change("scale", release("b", "2"), quickWait)
	s.expectPodsKept("reader", reader)
	expect(t, "rollouts", s.rollouts("reader"), "2")
}

func TestOwedRestartSurvivesAKillAndHappensOnce(t *testing.T) {
	s := newSite(t)
	release := func(value string) string {
		// The Job holds the apply between the ConfigMap and its reader, until the gate appears.
		gate := workload{kind: "Job", name: "gate", metadata: wave(1), container: `command: ["true"], ` + reading("gate-"+value)}
		return documents(configMap("settings", value), gate.String(), workload{name: "web", metadata: wave(2), container: reading("settings")}.String())
	}
	s.Apply(configMap("gate-a", "open"))
	s.deploy(release("a"), quickWait)
	pods, gate := s.pods("web"), s.meta("jobs", "gate").UID

	s.configure(release("b"), quickWait)
	apply := s.tf.StartApply()
	cluster.Eventually(t, "the second gate", func() bool {
		var job metav1.PartialObjectMetadata
		return s.Get(s.path("jobs", "gate"), &job) && job.UID != gate
	})
	apply.Kill()
	apply.Wait()
	expect(t, "the ConfigMap", fetch[corev1.ConfigMap](s, "configmaps", "settings").Data["VALUE"], "b")
	s.expectPodsKept("web", pods)

	s.Apply(configMap("gate-b", "open"))
	expectObjects(t, s.applyAs("restart"), map[string]string{s.key("Deployment", "web"): "restart"})
	s.expectPodsReplaced("web", pods)
	s.tf.ExpectEmptyPlan()
	expect(t, "rollouts", s.rollouts("web"), "2")

	// Going back to the template from before the restart does not make it owed again.
	s.Kubectl("rollout", "undo", "deployment/web")
	s.Kubectl("rollout", "status", "deployment/web")
	s.tf.ExpectEmptyPlan()
}

func TestReaderInAnEarlierWaveRestartsAfterItsConfig(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	release := func(value string) string {
		web := workload{name: "web", metadata: wave(-1), container: "envFrom: [{configMapRef: {name: settings, optional: true}}]"}
		return documents(web.String(), configMap("settings", value))
	}
	s.deploy(release("a"), quickWait)
	audit := s.Audit()
	s.change("restart", release("b"), quickWait)
	writes := audit.Writes()
	expect(t, "the last write's resource", writes[len(writes)-1].Resource, "deployments")
	expect(t, "rollouts", s.rollouts("web"), "2")
	s.tf.ExpectEmptyPlan()
}

func TestRestartTriggers(t *testing.T) {
	s := newSite(t)
	web := workload{name: "web"}.String()
	s.deploy(web, quickWait, `restart_triggers = { certificate = "1" }`)
	for _, trigger := range []string{"2", "1"} {
		pods := s.pods("web")
		s.change("restart", web, quickWait, `restart_triggers = { certificate = "`+trigger+`" }`)
		s.expectPodsReplaced("web", pods)
	}
	s.tf.ExpectEmptyPlan()
	expect(t, "rollouts", s.rollouts("web"), "3")
}

func TestImmutableChangeRecreatesThatObjectAlone(t *testing.T) {
	s := newSite(t)
	web, other := workload{name: "web"}.String(), workload{name: "other"}.String()
	s.deploy(documents(web, other, service("web")), quickWait)
	uid, serviceUID, bystander := s.meta("deployments", "web").UID, s.meta("services", "web").UID, s.pods("other")

	// A successor that the server would refuse costs nothing that runs.
	audit := s.Audit()
	s.configure(documents(strings.Replace(web, "{app: web}", "{app: web, tier: a}", 1), other, service("web")), quickWait)
	s.tf.PlanFails("selector")
	audit.ExpectNoWrites()

	relabelled := strings.ReplaceAll(web, "{app: web}", "{app: web, tier: a}")
	expectObjects(t, s.change("recreate", documents(relabelled, other, service("web")), quickWait), map[string]string{s.key("Deployment", "web"): "recreate"})
	expect(t, "same Deployment", s.meta("deployments", "web").UID == uid, false)
	expect(t, "the Service", s.meta("services", "web").UID, serviceUID)
	expect(t, "pods", len(s.pods("web")), 1)
	s.expectPodsKept("other", bystander)
	s.tf.ExpectEmptyPlan()
}

func TestRecreationKeepsWhatItShould(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	release := func(value, labels string) string {
		web := strings.ReplaceAll(workload{name: "web"}.String(), "{app: web}", "{"+labels+"}")
		return documents(object("ConfigMap", "settings", "immutable: true\ndata: {VALUE: "+value+"}"),
			workload{name: "reader", container: reading("settings")}.String(), web, autoscaler("web", 1))
	}
	s.deploy(release("a", "app: web"), quickWait)
	reader := s.pods("reader")
	s.Send("PATCH", s.path("deployments", "web")+"/scale", `{"spec": {"replicas": 2}}`)

	expectObjects(t, s.change("recreate", release("b", "app: web, tier: a"), quickWait), map[string]string{
		s.key("ConfigMap", "settings"): "recreate", s.key("Deployment", "reader"): "restart", s.key("Deployment", "web"): "recreate",
	})
	s.expectPodsReplaced("reader", reader)
	expect(t, "the autoscaled count", *s.liveDeployment("web").Spec.Replicas, 2)
	s.tf.ExpectEmptyPlan()
}

func TestFixedStatefulSetGetsPastItsStuckPod(t *testing.T) {
	s := newSite(t)
	db := workload{kind: "StatefulSet", name: "db", spec: "replicas: 2, serviceName: db"}
	s.deploy(db.String(), quickWait)

	bad := db
	bad.container = crashing
	s.configure(bad.String(), strictWait)
	s.tf.ApplyFails("no database")

	db.image = cluster.OtherImage
	s.change("restart", db.String(), quickWait)
	expect(t, "ready", s.tf.Resource(address).Status.ReadyInstances, 2)

	// The fix reaches the server, as from an apply that is killed before it deletes the pod.
	s.configure(bad.String(), strictWait)
	s.tf.ApplyFails("no database")
	s.Apply(db.String(), "--server-side", "--field-manager=appdeploy")
	s.deploy(db.String(), quickWait)
	expect(t, "ready", s.tf.Resource(address).Status.ReadyInstances, 2)
	s.tf.ExpectEmptyPlan()
}
