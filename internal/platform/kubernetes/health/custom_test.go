package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

const widgetReady = `observedGeneration: 2, phase: Ready`

// customObject is named top, and was written an hour ago.
func customObject(apiVersion, kind, spec, status string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: top, namespace: shop, uid: top, generation: 2, creationTimestamp: %q}, spec: {%s}, status: {%s}}`,
		apiVersion, kind, ago(time.Hour), spec, status)
}

func widget(status string) string { return customObject("example.com/v1", "Widget", "", status) }

// ownedDeployment belongs to top, which wrote it a minute ago.
func ownedDeployment(status string) string {
	return strings.Replace(workload("Deployment", "replicas: 1", status), "uid: web,",
		`uid: web, ownerReferences: [{uid: top}], managedFields: [{manager: operator, time: "`+ago(time.Minute)+`"}],`, 1)
}

// ofKind gives a pod's owner the kind that a real reference has.
func ofKind(p pod, apiVersion, kind string) string {
	return strings.Replace(p.String(), "controller: true", fmt.Sprintf("controller: true, apiVersion: %s, kind: %s", apiVersion, kind), 1)
}

func widgetWithPod(status, deploymentStatus string, p pod) []string {
	set := strings.Replace(replicaSet("new", ""), "{uid: web,", "{uid: web, apiVersion: apps/v1, kind: Deployment, name: web,", 1)
	return []string{widget(status), ownedDeployment(deploymentStatus), set, ofKind(p, "apps/v1", "ReplicaSet")}
}

func TestPodsOfACustomObject(t *testing.T) {
	crashing, noImage := pod{name: "a", status: backingOff("Error", 7)}, pod{name: "a", status: waiting("ImagePullBackOff")}
	set := func(hash string, ready int) string {
		return fmt.Sprintf(`{kind: ReplicaSet, metadata: {name: top-%s, namespace: shop, uid: top-%[1]s, labels: {app: web}, ownerReferences: [{uid: top}]},
  spec: {replicas: 1, selector: {matchLabels: {app: web}}}, status: {replicas: 1, readyReplicas: %d, availableReplicas: %[2]d}}`, hash, ready)
	}
	inSet := func(name, hash, status string) string {
		return ofKind(pod{name: name, owner: "top-" + hash, status: status}, "apps/v1", "ReplicaSet")
	}
	rollout := func(status string) string {
		return customObject("argoproj.io/v1alpha1", "Rollout", "", `observedGeneration: "2", currentPodHash: new, updatedReplicas: 1, `+status)
	}
	spark := func(state string) string {
		return customObject("sparkoperator.k8s.io/v1beta2", "SparkApplication", "executor: {instances: 1}", "executorState: {e: RUNNING}, applicationState: {state: "+state+"}")
	}
	driver := func(status string) string {
		return ofKind(pod{name: "driver", owner: "top", spec: "restartPolicy: Never", status: status}, "sparkoperator.k8s.io/v1beta2", "SparkApplication")
	}
	backup := strings.Replace(workload("Job", "", `conditions: [{type: Failed, status: "True"}]`), "uid: web,", "uid: web, ownerReferences: [{uid: top}],", 1)
	run(t, []scenario{
		{name: "a ready pod", objects: widgetWithPod(widgetReady, oneReady, pod{name: "a", status: ready}), want: "deployed 1/1"},
		{name: "a crash loop that the controller calls ready", objects: widgetWithPod(widgetReady, oneUnready, crashing), want: "failed error 0/1 failing starts=3", says: "exit code 7"},
		{name: "the cause behind the controller's failure", objects: widgetWithPod("phase: Failed, message: gave up", oneUnready, noImage),
			want: "failed artifact_unavailable 0/1 final", says: "gave up"},
		{name: "a crash from before a change that the controller has not seen", waiting: true, want: "deploying 0/1",
			objects: widgetWithPod("observedGeneration: 1, phase: Failed", oneUnready, crashing)},
		{name: "a crash in a Deployment that the controller has yet to change", waiting: true, want: "failed error 0/1 blocked",
			objects: append([]string{strings.Replace(widget(widgetReady), "uid: top,", `uid: top, managedFields: [{manager: appdeploy, time: "`+ago(0)+`"}],`, 1)},
				widgetWithPod("", oneUnready, crashing)[1:]...)},
		{name: "a Deployment that is refused its pods", want: "failed rejected 0/1 blocked",
			objects: objects(widget("phase: Pending"), ownedDeployment(`observedGeneration: 2`),
				replicaSet("new", `conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]`))},
		{name: "someone else's pod", objects: objects(widget(widgetReady), workload("Deployment", "", oneUnready), ofKind(crashing, "apps/v1", "ReplicaSet")), want: "deployed 0/0"},
		{name: "a failed backup beside a ready object", waiting: true, objects: objects(widget(widgetReady), backup), want: "deployed 0/0"},
		{name: "no right to pods", forbidden: []string{"pods"}, objects: objects(rollout("phase: Healthy, availableReplicas: 1")), want: "deployed 1/1"},
		{name: "a bad canary", want: "partial error 0/1 outdated=1 failing starts=3",
			objects: objects(rollout("phase: Progressing, availableReplicas: 1"), set("old", 1), set("new", 0), inSet("o", "old", ready), inSet("fresh", "new", crashing.status))},
		{name: "a fix beside a bad revision", want: "deploying 0/1 transient",
			objects: objects(rollout("phase: Progressing"), set("old", 0), set("new", 0), inSet("o", "old", crashing.status), inSet("fresh", "new", waiting("ContainerCreating")))},
		{name: "a blue-green rollout that keeps its last revision", want: "deployed 1/1",
			objects: objects(rollout("phase: Healthy, availableReplicas: 1"), set("old", 1), set("new", 1), inSet("o", "old", ready), inSet("fresh", "new", ready))},
		{name: "an executor that its driver owns", want: "partial artifact_unavailable 1/1 blocked",
			objects: objects(spark("RUNNING"), driver(ready), ofKind(pod{name: "e", owner: "driver", status: noImage.status}, "v1", "Pod"))},
		{name: "a driver that ran out of memory", want: "failed out_of_memory 0/1 final starts=1",
			objects: objects(strings.Replace(spark("FAILED"), "e: RUNNING", "e: FAILED", 1), driver("phase: Failed, containerStatuses: [{name: app, state: "+ended("OOMKilled", 137, 0)+"}]"))},
		{name: "a failed pod of a controller that says nothing", want: "failed error 0/0 failing starts=1",
			objects: objects(widget("observedGeneration: 2"), driver("phase: Failed, containerStatuses: [{name: app, state: "+ended("Error", 1, 0)+"}]"))},
		{name: "resumed, and not yet seen so", waiting: true, want: "deploying 0/0", says: "generation 2",
			objects: objects(customObject("example.com/v1", "Widget", "suspend: false, tls: {disabled: true}", "observedGeneration: 1, phase: Suspended"))},
		{name: "suspended", objects: objects(customObject("example.com/v1", "Widget", "suspend: true", widgetReady)), want: "stopped 0/0"},
		{name: "suspended by someone else during a wait", waiting: true, objects: objects(customObject("example.com/v1", "Widget", "suspend: true", widgetReady)), want: "deploying 0/0"},
	})
}

func TestWaitGivesAControllerWithoutGenerationsTimeToAnswer(t *testing.T) {
	c := newCluster(t)
	written := `uid: top, managedFields: [{manager: appdeploy, time: "` + ago(0) + `"}],`
	for _, step := range [][2]string{{"phase: Ready", "deploying 0/0"}, {"phase: Ready", "deploying 0/0"}, {"phase: Ready, revision: 2", "deployed 0/0"}} {
		if got := summary(c.observe(app.Query{Waiting: true}, strings.Replace(widget(step[0]), "uid: top,", written, 1)).Facts); got != step[1] {
			t.Errorf("%s gives %q, want %q", step[0], got, step[1])
		}
	}
}

func TestHealthyCustomObjectsCostLittle(t *testing.T) {
	c := newCluster(t)
	settled := oneReady + ", conditions: [{type: Progressing, lastUpdateTime: " + ago(time.Minute) + "}]"
	for _, test := range []struct{ objects, want []string }{
		{objects(`{kind: Widget, metadata: {name: w, namespace: shop}}`), nil},
		{objects(customObject("cert-manager.io/v1", "Certificate", "secretName: tls", readyCondition)), nil},
		{widgetWithPod(widgetReady, settled, pod{name: "a", status: ready}), []string{"pods", "deployments"}},
		{widgetWithPod(widgetReady, settled, pod{name: "a", status: ready}), nil}, // The namespace has been read.
	} {
		if state := c.observe(app.Query{}, test.objects...).Facts.State(); state != app.StateDeployed || !slices.Equal(c.asked, test.want) {
			t.Errorf("%s after asking for %q, want only %q", state, c.asked, test.want)
		}
	}
}

func TestWaitDoesNotKeepSearchingForPodsThatAreNotThere(t *testing.T) {
	c := newCluster(t)
	for i, want := range []string{"deploying 0/0", "deployed 0/0", "deployed 0/0"} {
		got := summary(c.observe(app.Query{Waiting: true, Since: time.Now()}, widget(widgetReady)).Facts)
		if got != want || slices.Contains(c.asked, "pods") != (i < 2) {
			t.Errorf("poll %d gives %q after asking for %q", i, got, c.asked)
		}
	}
}

func TestControllersWordsAreRedacted(t *testing.T) {
	const secret = `{kind: Secret, metadata: {name: db, namespace: shop}, data: {password: aHVudGVyMi1odW50ZXIy}}`
	const failed = "phase: Failed, message: cannot log in with hunter2-hunter2"
	spark := customObject("sparkoperator.k8s.io/v1beta2", "SparkApplication", "driver: {envFrom: [{secretRef: {name: db}}]}", "applicationState: {state: FAILED, errorMessage: hunter2-hunter2}")
	for want, all := range map[string][]string{
		"(password of Secret db)": {customObject("example.com/v1", "Widget", "auth: {passwordSecret: db}", failed), secret},
		"$TOKEN":                  {customObject("example.com/v1", "Widget", "env: [{name: TOKEN, value: hunter2-hunter2}]", failed)},
		"$password":               append(widgetWithPod(failed, oneReady, pod{name: "a", spec: "containers: [{name: app, envFrom: [{secretRef: {name: db}}]}]", status: ready}), secret),
		"withheld":                {spark},
	} {
		status := app.StatusOf(newCluster(t).observe(app.Query{}, all...).Facts, secrets.Redactor{})
		if said := fmt.Sprint(status); strings.Contains(said, "hunter2") || !strings.Contains(said, want) {
			t.Errorf("want %s in %s", want, said)
		}
	}
}
