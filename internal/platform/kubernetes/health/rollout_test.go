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

const (
	oneReady   = "observedGeneration: 2, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1"
	oneUnready = "observedGeneration: 2, replicas: 1, updatedReplicas: 1"
	surging    = "observedGeneration: 2, replicas: 2, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1"
)

var severities = map[app.Severity]string{app.Transient: "transient", app.Blocked: "blocked", app.Failing: "failing", app.Final: "final"}

// summary reads like "partial error 0/1 outdated=1 failing starts=3".
func summary(facts app.Facts) string {
	status, component := app.StatusOf(facts, secrets.Redactor{Logs: true}), facts.Components[0]
	expected := "?"
	if status.Expected != nil {
		expected = fmt.Sprint(*status.Expected)
	}
	text := fmt.Sprintf("%s %s %d/%s", status.State, status.Cause, status.Ready, expected)
	if status.Outdated > 0 {
		text += fmt.Sprint(" outdated=", status.Outdated)
	}
	if len(component.Problems) > 0 {
		text += " " + severities[slices.MaxFunc(component.Problems, func(a, b app.Problem) int { return int(a.Severity - b.Severity) }).Severity]
	}
	if component.FailedStarts > 0 {
		text += fmt.Sprint(" starts=", component.FailedStarts)
	}
	if status.LastFailure != nil && status.State.Healthy() {
		text += " last=" + string(status.LastFailure.Cause)
	}
	return strings.Join(strings.Fields(text), " ")
}

func deployment(status string, evidence ...any) []string {
	return objects(append([]any{workload("Deployment", "replicas: 1", status), replicaSet("new", ""), replicaSet("old", "")}, evidence...)...)
}

func objects(all ...any) []string {
	var texts []string
	for _, object := range all {
		texts = append(texts, fmt.Sprint(object))
	}
	return texts
}

func timedOut(set string) string {
	return `, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, message: 'ReplicaSet "` + set + `" has timed out progressing.'}]`
}

func evicted(message string, age time.Duration) string {
	return fmt.Sprintf(`phase: Failed, reason: Evicted, message: %q, containerStatuses: [{name: app, state: %s}]`, message, ended("ContainerStatusUnknown", 137, age))
}

type scenario struct {
	name      string
	objects   []string
	waiting   bool
	forbidden []string
	want      string
	says      string
}

func run(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, tc := range scenarios {
		t.Run(tc.name, func(t *testing.T) {
			facts := newCluster(t, tc.forbidden...).observe(app.Query{Waiting: tc.waiting, Redactor: secrets.Redactor{Logs: true}}, tc.objects...).Facts
			diagnostics := app.StatusOf(facts, secrets.Redactor{Logs: true}).Diagnostics
			if got := summary(facts); got != tc.want || !strings.Contains(diagnostics, tc.says) {
				t.Errorf("got %q, want %q with %q in:\n%s", got, tc.want, tc.says, diagnostics)
			}
		})
	}
}

func TestContainerFailures(t *testing.T) {
	probed := "restartPolicy: Always, containers: [{name: app, readinessProbe: {failureThreshold: 3, periodSeconds: 10}}]"
	unreadyFor := func(d time.Duration) string {
		return fmt.Sprintf(`phase: Running, containerStatuses: [{name: app, state: {running: {startedAt: %q}}}]`, ago(d))
	}
	failedOnce := "phase: Running, containerStatuses: [{name: app, state: " + ended("Error", 1, 0) + "}]"
	alive := pod{name: "a", age: 2 * time.Minute, status: ready, spec: "containers: [{name: app, livenessProbe: {periodSeconds: 30}}]"}
	unschedulable := `phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no room}]`
	run(t, []scenario{
		{name: "a memory kill", objects: deployment(oneUnready, pod{name: "a", status: backingOff("OOMKilled", 137)}),
			want: "failed out_of_memory 0/1 failing starts=3", says: "memory limit is 64Mi"},
		{name: "exit 137 alone only hints at memory", objects: deployment(oneUnready, pod{name: "a", status: backingOff("Error", 137)}),
			want: "failed error 0/1 failing starts=3", says: "memory limit of 64Mi"},
		{name: "a server that exits cleanly", objects: deployment(oneUnready, pod{name: "a", status: backingOff("Completed", 0)}),
			want: "failed error 0/1 failing starts=3", says: "the last log line"},
		{name: "a crash loop during one of its runs", objects: deployment(oneReady, pod{name: "a", status: restarted(-time.Minute)}),
			want: "failed error 0/1 failing starts=4"},
		{name: "a crash that is over", objects: deployment(oneReady, pod{name: "a", status: restarted(time.Minute)}),
			want: "deployed 1/1 starts=4 last=error"},
		{name: "pods that keep failing", want: "failed error 0/1 failing starts=6",
			objects: deployment(oneUnready, pod{name: "a", status: backingOff("Error", 1)}, pod{name: "b", status: backingOff("Error", 1)})},
		{name: "pods that each failed once", want: "failed error 0/1 failing starts=1",
			objects: deployment(oneUnready, pod{name: "a", status: failedOnce}, pod{name: "b", status: failedOnce})},
		{name: "a liveness probe", want: "failed health_check_failed 0/1 failing starts=3", says: "connection refused",
			objects: deployment(oneUnready, pod{name: "a", status: backingOff("Error", 143)},
				event("Pod", "a", "Unhealthy", "Liveness probe failed: connection refused", time.Second),
				event("Pod", "a", "Killing", "Container app failed liveness probe, will be restarted", time.Second))},
		{name: "ready while its liveness probe fails", waiting: true, want: "deploying 0/1 transient",
			objects: deployment(oneReady, alive, event("Pod", "a", "Unhealthy", "Liveness probe failed", 0))},
		{name: "ready after a slow start", waiting: true, want: "deployed 1/1",
			objects: deployment(oneReady, alive, event("Pod", "a", "Unhealthy", "Liveness probe failed", time.Minute))},
		{name: "ready while the kubelet stops it", waiting: true, want: "failed health_check_failed 0/1 failing starts=1",
			objects: deployment(oneReady, alive, event("Pod", "a", "Killing", "Container app failed liveness probe, will be restarted", time.Minute))},
		{name: "a readiness probe while warming up", objects: deployment(oneUnready, pod{name: "a", spec: probed, status: unreadyFor(time.Second)}),
			want: "deploying 0/1 transient"},
		{name: "a readiness probe for too long", objects: deployment(oneUnready, pod{name: "a", spec: probed, status: unreadyFor(time.Minute)}),
			want: "failed health_check_failed 0/1 blocked"},
		{name: "an image name that can never work", objects: deployment(oneUnready, pod{name: "a", status: waiting("InvalidImageName")}),
			want: "failed artifact_unavailable 0/1 final"},
		{name: "a volume's missing Secret", want: "failed config_error 0/1 blocked", says: `secret "db" not found`,
			objects: deployment(oneUnready, pod{name: "a", status: waiting("ContainerCreating")}, event("Pod", "a", "FailedMount", `secret "db" not found`, 0))},
		{name: "one slow mount", want: "deploying 0/1 transient",
			objects: deployment(oneUnready, pod{name: "a", status: waiting("ContainerCreating")}, event("Pod", "a", "FailedMount", "timed out", 0))},
		{name: "no room", objects: deployment(oneUnready, pod{name: "a", status: unschedulable}), want: "failed unschedulable 0/1 blocked", says: "no room"},
		{name: "a silent node", want: "failed node_lost 0/1 blocked",
			objects: deployment(oneUnready, pod{name: "a", status: `phase: Running, conditions: [{type: Ready, status: "False"}, {type: ContainersReady, status: "True"}]`})},
	})

	growing := newCluster(t).observe(app.Query{Waiting: true},
		deployment(oneUnready, pod{name: "a", status: unschedulable}, event("Pod", "a", "TriggeredScaleUp", "", 0))...)
	if problems := growing.Facts.RankedProblems(); len(problems) != 1 || !problems[0].ScalingUp {
		t.Errorf("a promised node gives %+v", problems)
	}
}

func TestLostPods(t *testing.T) {
	deleting := "deletionTimestamp: " + ago(0)
	disrupted := func(reason string) string {
		return fmt.Sprintf(`phase: Running, conditions: [{type: DisruptionTarget, status: "True", reason: %s, lastTransitionTime: %q}]`, reason, ago(0))
	}
	starting := pod{name: "b", age: time.Second, status: waiting("ContainerCreating")}
	run(t, []scenario{
		{name: "evicted by the node", objects: deployment(oneUnready, pod{name: "a", status: evicted("low on memory", 0)}, starting),
			want: "failed evicted 0/1 failing starts=1", says: "low on memory"},
		{name: "evicted for its own storage", want: "failed evicted 0/1 final starts=1",
			objects: deployment(oneUnready, pod{name: "a", status: evicted(`Usage of EmptyDir volume "v" exceeds the limit`, 0)}, starting)},
		{name: "evicted and replaced", objects: deployment(oneReady, pod{name: "a", status: evicted("", 0)}, pod{name: "b", status: ready}),
			want: "deployed 1/1 last=evicted"},
		{name: "evicted long before a scale-up", waiting: true, want: "deploying 0/1",
			objects: deployment(oneUnready, pod{name: "a", age: 3 * day, status: evicted("Usage of EmptyDir volume", 2*day)}, starting)},
		{name: "drained", objects: deployment(oneUnready, pod{name: "a", meta: deleting, status: disrupted("EvictionByEvictionAPI")}, starting),
			want: "failed evicted 0/1 failing starts=1"},
		{name: "preempted", objects: deployment(oneUnready, pod{name: "a", meta: deleting, status: disrupted("PreemptionByScheduler")}, starting),
			want: "failed preempted 0/1 failing starts=1"},
		{name: "preempted and gone", want: "deployed 1/1 last=preempted",
			objects: deployment(oneReady, pod{name: "b", status: ready}, event("Pod", "web-new-x2x2x", "Preempted", "", time.Minute))},
		{name: "another app's preemption", want: "deployed 1/1",
			objects: deployment(oneReady, pod{name: "b", status: ready}, event("Pod", "web-new-api-x2x2x", "Preempted", "", time.Minute))},
		{name: "scaled down", want: "deployed 1/1",
			objects: deployment(oneReady, pod{name: "b", status: ready},
				pod{name: "a", meta: deleting, status: "phase: Failed, containerStatuses: [{name: app, state: " + ended("Error", 137, 0) + "}]"})},
	})
}

func TestDeploymentRevisions(t *testing.T) {
	oldReady, oldCrashing := pod{name: "o", owner: "web-old", status: ready}, pod{name: "o", owner: "web-old", status: backingOff("Error", 1)}
	starting, crashing := pod{name: "a", status: waiting("ContainerCreating")}, pod{name: "a", status: backingOff("Error", 1)}
	refused := func(message string) string {
		return fmt.Sprintf(`conditions: [{type: ReplicaFailure, status: "True", message: %q}]`, message)
	}
	podless := workload("Deployment", "replicas: 1", "observedGeneration: 2")
	run(t, []scenario{
		{name: "a bad release beside a good one", objects: deployment(surging, oldReady, crashing), want: "partial error 0/1 outdated=1 failing starts=3"},
		{name: "a fix beside a bad release", objects: deployment(surging, oldCrashing, starting), want: "deploying 0/1 outdated=1"},
		{name: "a change that the controller has not seen", waiting: true, want: "deploying 0/1 outdated=1",
			objects: deployment(strings.Replace(oneReady, "Generation: 2", "Generation: 1", 1), oldReady)},
		{name: "old restarts are counted before the controller has seen a scale", waiting: true, want: "deploying 1/1 starts=4",
			objects: deployment(strings.Replace(oneReady, "Generation: 2", "Generation: 1", 1), pod{name: "a", status: restarted(day)})},
		{name: "a Recreate that has no new set yet", waiting: true, want: "deploying 0/1 outdated=1",
			objects: objects(workload("Deployment", "replicas: 1", "observedGeneration: 2, replicas: 1"), replicaSet("old", ""), oldCrashing)},
		{name: "another owner's pod with the same labels", objects: deployment(oneReady, pod{name: "a", status: ready}, pod{name: "x", owner: "other", status: backingOff("Error", 1)}),
			want: "deployed 1/1"},
		{name: "the progress deadline", objects: deployment(oneUnready+timedOut("web-new"), starting), want: "failed deadline_exceeded 0/1 final"},
		{name: "the cause behind the deadline", objects: deployment(oneUnready+timedOut("web-new"), pod{name: "a", status: waiting("ImagePullBackOff")}),
			want: "failed artifact_unavailable 0/1 final"},
		{name: "the deadline of a reverted revision", objects: deployment(oneUnready+timedOut("web-old"), starting), want: "deploying 0/1"},
		{name: "a quota that may free up", want: "failed rejected 0/1 blocked",
			objects: objects(podless, replicaSet("new", refused("exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2")))},
		{name: "a quota that never can", want: "failed rejected 0/1 final",
			objects: objects(podless, replicaSet("new", refused("exceeded quota: q, requested: cpu=2,pods=1, used: cpu=0,pods=0, limited: cpu=500m,pods=9")))},
		{name: "a rerun after the quota may have been raised", waiting: true, want: "failed rejected 0/1 blocked",
			objects: objects(podless, replicaSet("new", refused("exceeded quota: q, requested: pods=1, used: pods=0, limited: pods=0")))},
		{name: "a rerun after the progress deadline", waiting: true, objects: deployment(oneUnready+timedOut("web-new"), starting),
			want: "failed deadline_exceeded 0/1 blocked"},
		{name: "a refusal of the old revision", want: "deploying 0/1",
			objects: objects(podless, replicaSet("new", ""), replicaSet("old", refused("violates PodSecurity")))},
		{name: "paused by someone else", objects: objects(workload("Deployment", "paused: true", surging), replicaSet("old", ""), oldReady), want: "stopped 0/1 outdated=1"},
		{name: "paused by someone else during a wait", waiting: true, want: "partial rejected 0/1 outdated=1 final",
			objects: objects(workload("Deployment", "paused: true", surging), replicaSet("old", ""), oldReady)},
		{name: "no right to ReplicaSets", forbidden: []string{"replicasets"}, want: "partial error 0/1 outdated=1 failing starts=3",
			objects: deployment(surging+`, conditions: [{type: Progressing, message: 'ReplicaSet "web-new" is progressing.'}]`, oldReady, crashing)},
		{name: "no right to pods", forbidden: []string{"pods", "replicasets", "events"}, objects: deployment(surging, oldReady, crashing), want: "deploying 0/1 outdated=1"},
	})
}

func TestOtherKinds(t *testing.T) {
	member := func(name, revision, status string) pod {
		return pod{name: name, owner: "web", labels: "controller-revision-hash: " + revision + ", pod-template-generation: '" + revision[1:] + "'", status: status}
	}
	halfUpdated := "observedGeneration: 2, updateRevision: r2, replicas: 2, updatedReplicas: 1, readyReplicas: 2, availableReplicas: 2"
	first, second := member("web-0", "r1", ready), member("web-1", "r2", ready)
	failedRun := pod{name: "a", owner: "web", spec: "restartPolicy: Never", status: "phase: Failed, containerStatuses: [{name: app, state: " + ended("OOMKilled", 137, 0) + "}]"}
	started := "startTime: " + ago(time.Minute)
	jobEnd := func(kind, reason string) string {
		return started + `, conditions: [{type: ` + kind + `, status: "True", reason: ` + reason + `}]`
	}
	cron := `{kind: CronJob, metadata: {name: c, namespace: shop, uid: c}, status: {lastScheduleTime: ` + ago(time.Minute) + `},
  spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: app, image: %s}]}}}}}}`
	cronRun := strings.Replace(workload("Job", "", jobEnd("Failed", "BackoffLimitExceeded")), "uid: web,", "uid: web, ownerReferences: [{uid: c}],", 1)
	run(t, []scenario{
		{name: "a StatefulSet midway", objects: objects(workload("StatefulSet", "replicas: 2", halfUpdated), first, second), want: "deploying 1/2 outdated=1"},
		{name: "a StatefulSet at its partition", want: "deployed 2/2",
			objects: objects(workload("StatefulSet", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}", halfUpdated), first, second)},
		{name: "a StatefulSet under OnDelete", want: "deployed 2/2",
			objects: objects(workload("StatefulSet", "replicas: 2, updateStrategy: {type: OnDelete}", halfUpdated), first, second)},
		{name: "a StatefulSet refused by policy", want: "failed rejected 0/1 final",
			objects: objects(workload("StatefulSet", "", "observedGeneration: 2"), event("StatefulSet", "web", "FailedCreate", "violates PodSecurity", 0))},
		{name: "a DaemonSet not yet seen", objects: objects(workload("DaemonSet", "", "")), want: "deploying 0/?"},
		{name: "a DaemonSet that fits no node", objects: objects(workload("DaemonSet", "", "observedGeneration: 2")), want: "deployed 0/0"},
		{name: "a DaemonSet's bad release", want: "partial error 0/2 outdated=1 failing starts=3",
			objects: objects(workload("DaemonSet", "", "observedGeneration: 2, desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 1"),
				first, member("b", "r2", backingOff("Error", 1)))},
		{name: "a Job under way", objects: objects(workload("Job", "completions: 5", started+", succeeded: 2, ready: 1")), want: "deploying 3/5"},
		{name: "a Job that will try again", objects: objects(workload("Job", "", started), failedRun), want: "failed out_of_memory 0/1 failing"},
		{name: "a Job that gave up", objects: objects(workload("Job", "", jobEnd("Failed", "BackoffLimitExceeded")), failedRun), want: "failed out_of_memory 0/1 final"},
		{name: "a Job out of time", want: "failed deadline_exceeded 0/1 final", says: "the last log line",
			objects: objects(workload("Job", "", jobEnd("FailureTarget", "DeadlineExceeded")), pod{name: "a", owner: "web", meta: "deletionTimestamp: " + ago(0), status: ready})},
		{name: "a Job that succeeded at last", objects: objects(workload("Job", "", jobEnd("Complete", "Done")+", succeeded: 1"), failedRun), want: "completed 1/1"},
		{name: "a suspended Job", objects: objects(workload("Job", "suspend: true", "")), want: "stopped 0/1"},
		{name: "a Job that Kueue holds", want: "deploying 0/1", says: "admission queue",
			objects: objects(strings.Replace(workload("Job", "suspend: true", ""), "uid: web,", "uid: web, labels: {kueue.x-k8s.io/queue-name: q},", 1))},
		{name: "a Job that a webhook has suspended", want: "deploying 0/1", says: "admission queue",
			objects: objects(strings.Replace(workload("Job", "suspend: true", ""), "generation: 2,", "generation: 1, managedFields: [{manager: appdeploy, fieldsV1: {}}],", 1))},
		{name: "a Job that someone suspends during a wait", waiting: true, objects: objects(workload("Job", "suspend: true", "")), want: "deploying 0/1"},
		{name: "a CronJob whose last run failed", objects: objects(fmt.Sprintf(cron, "new"), cronRun, failedRun), want: "failed out_of_memory 0/0 final"},
		{name: "a CronJob fixed since", objects: objects(fmt.Sprintf(cron, "fixed"), cronRun, failedRun), want: "deployed 0/0"},
		{name: "a bare pod", objects: objects(pod{name: "a", status: ready}), want: "deployed 1/1"},
		{name: "a bare pod that failed", objects: objects(failedRun), want: "failed out_of_memory 0/1 final starts=1"},
		{name: "a custom kind with no conditions", objects: objects(`{kind: Widget, metadata: {name: w}, status: ok}`), want: "deployed 0/0"},
		{name: "a custom kind that is not ready", want: "deploying 0/0 transient", says: "issuing",
			objects: objects(`{kind: Widget, metadata: {name: w}, status: {conditions: [{type: Ready, status: "False", message: issuing}]}}`)},
		{name: "a custom kind that is not ready, and gives its generation as text", want: "deploying 0/0 transient", says: "issuing",
			objects: objects(`{kind: Widget, metadata: {name: w, generation: 2}, status: {observedGeneration: "2", conditions: [{type: Ready, status: "False", message: issuing}]}}`)},
		{name: "a custom kind that was ready before its change", want: "deploying 0/0", says: "generation 2",
			objects: objects(`{kind: Widget, metadata: {name: w, generation: 2}, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}`)},
		{name: "a custom kind with another condition left behind", want: "deployed 0/0",
			objects: objects(`{kind: Widget, metadata: {name: w, generation: 2}, status: {conditions: [{type: Issuing, status: "True", observedGeneration: 1}]}}`)},
		{name: "a custom kind that is stalled", want: "failed error 0/0 final",
			objects: objects(`{kind: Widget, metadata: {name: w}, status: {conditions: [{type: Stalled, status: "True"}]}}`)},
	})
}
