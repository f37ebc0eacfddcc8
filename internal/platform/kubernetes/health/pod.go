package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

// finding is a problem, and where the log that would explain it is.
type finding struct {
	app.Problem
	log logRef
}

// logRef names one run of a container. Its zero value names none.
type logRef struct {
	namespace, pod, container string
	previous                  bool
	// run is set once the run has ended, after which its log stays the same.
	run string
}

// podVerdict is the judgement of one pod.
type podVerdict struct {
	pod   *corev1.Pod
	ready bool
	// finding is what is wrong now or, if the pod is no longer live, what ended it.
	finding *finding
	// failure is the pod's latest, even if it is over.
	failure      *app.Failure
	failedStarts int
	containers   []app.Container
}

// isLive reports whether the pod counts towards its workload, as it does for the controllers.
func isLive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

func isReady(pod *corev1.Pod) bool {
	return isLive(pod) && podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// moment is when a pod is judged.
type moment struct {
	now     time.Time
	waiting bool
	// failedStartsBefore is what the wait's last poll counted for the pod, and nil if there was none.
	failedStartsBefore *int
}

func judgePod(pod *corev1.Pod, podEvents events, at moment) podVerdict {
	judged := podVerdict{pod: pod, ready: isReady(pod)}
	containers := containersOf(pod)
	for _, c := range containers {
		judged.containers = append(judged.containers, c.report(podEvents))
	}
	if !isLive(pod) {
		judged.explainEnd(containers, podEvents)
		return judged
	}
	for _, c := range containers {
		judged.judgeContainer(c, podEvents, at)
	}
	if judged.finding == nil && !judged.ready {
		judged.explainDelay(podEvents)
	}
	judged.ready = judged.ready && judged.finding == nil
	return judged
}

func (v *podVerdict) judgeContainer(c container, podEvents events, at moment) {
	v.failedStarts = max(v.failedStarts, c.failedStarts())
	var crash finding
	if c.crash() != nil {
		crash = v.crashFinding(c, podEvents)
		v.failure = later(v.failure, crash.Failure)
	}
	if problem, blocked := c.cannotStart(); blocked {
		problem.Failure = v.failureOf(problem.Cause, c.State.Waiting.Reason, problem.Detail, time.Time{})
		v.consider(finding{Problem: problem})
		return
	}
	if c.crashing(at) {
		v.consider(crash)
		return
	}
	problem, probed := c.failsLiveness(podEvents, at)
	if !probed {
		problem, probed = c.unready(podEvents, podCondition(v.pod, corev1.ContainersReady).LastTransitionTime.Time, at.now)
	}
	if !probed {
		return
	}
	found := finding{Problem: problem}
	if problem.Severity > app.Transient {
		found.Failure, found.log = v.failureOf(problem.Cause, "Unhealthy", problem.Output, time.Time{}), logOf(v.pod, c)
	}
	if problem.Severity == app.Failing {
		v.failedStarts = max(v.failedStarts, c.failedStarts()+1)
	}
	v.consider(found)
}

// consider keeps the more telling of the findings.
func (v *podVerdict) consider(found finding) {
	if v.finding == nil || compareProblems(found.Problem, v.finding.Problem) > 0 {
		found.Summary = "pod " + v.pod.Name + ": " + found.Summary
		v.finding = &found
	}
}

func compareProblems(a, b app.Problem) int {
	return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Cause.Rank(), b.Cause.Rank()))
}

func (v *podVerdict) failureOf(cause app.Cause, reason string, message secrets.Text, at time.Time) *app.Failure {
	return &app.Failure{
		Instance: v.pod.Name, Host: v.pod.Spec.NodeName, Time: at,
		Cause: cause, Reason: reason, Message: message, Containers: v.containers,
	}
}

func (v *podVerdict) crashFinding(c container, podEvents events) finding {
	end := c.crash()
	cause, probe := c.causeOfCrash(podEvents)
	found := finding{Problem: app.Problem{
		Severity: app.Failing, Cause: cause, Summary: c.describeCrash(cause),
		Output:  probe.And(secrets.AppWords(end.Message)),
		Failure: v.failureOf(cause, end.Reason, cmp.Or(probe, secrets.AppWords(end.Message)), end.FinishedAt.Time),

		EvidenceLate: cause == app.CauseError && c.mayBeProbeKill(podEvents),
	}}
	if end.Message == "" {
		found.log = logOf(v.pod, c)
		found.log.previous, found.log.run = c.State.Terminated == nil, end.ContainerID
	}
	return found
}

func logOf(pod *corev1.Pod, c container) logRef {
	return logRef{namespace: pod.Namespace, pod: pod.Name, container: c.Name}
}

// endReasons are the causes behind a pod's status.reason, its DisruptionTarget condition, or an
// event that outlives it.
var endReasons = map[string]app.Cause{
	"Evicted":                      app.CauseEvicted,
	"EvictionByEvictionAPI":        app.CauseEvicted,
	"DeletionByTaintManager":       app.CauseEvicted,
	"DeletionByDeviceTaintManager": app.CauseEvicted,
	"TerminationByKubelet":         app.CauseEvicted,
	"TaintManagerEviction":         app.CauseEvicted,
	"PreemptionByScheduler":        app.CausePreempted,
	"Preempting":                   app.CausePreempted,
	"Preempted":                    app.CausePreempted,
	"DeadlineExceeded":             app.CauseDeadlineExceeded,
	"DeletionByPodGC":              app.CauseNodeLost,
	"NodeLost":                     app.CauseNodeLost,
	"NodeShutdown":                 app.CauseNodeLost,
	"Terminated":                   app.CauseNodeLost,
}

// explainEnd judges a pod that has ended or is being deleted. A plain deletion, as in a scale-down
// or a rollout, is no failure whatever the exit code.
func (v *podVerdict) explainEnd(containers []container, podEvents events) {
	pod, reason, message := v.pod, v.pod.Status.Reason, secrets.PlatformWords(v.pod.Status.Message)
	at := podCondition(pod, corev1.PodReady).LastTransitionTime.Time
	for _, c := range containers {
		if end := c.State.Terminated; end != nil && end.FinishedAt.After(at) {
			at = end.FinishedAt.Time
		}
	}
	if disruption := podCondition(pod, corev1.DisruptionTarget); reason == "" && disruption.Status == corev1.ConditionTrue {
		reason, message, at = disruption.Reason, secrets.PlatformWords(disruption.Message), disruption.LastTransitionTime.Time
	}
	if at.IsZero() {
		at = pod.CreationTimestamp.Time
	}
	switch {
	case reason != "":
		// Any other reason is the kubelet's refusal to admit the pod, such as OutOfcpu.
		found := finding{Problem: app.Problem{Severity: app.Failing, Cause: cmp.Or(endReasons[reason], app.CauseRejected), Detail: message}}
		found.Summary, found.Failure = "it was ended ("+reason+")", v.failureOf(found.Cause, reason, message, at)
		v.consider(found.withOutput(pod, containers))
	case pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded:
		return
	default:
		for _, c := range containers {
			if c.crash() != nil && !c.sidecar() {
				v.consider(v.crashFinding(c, podEvents))
			}
		}
		if v.finding == nil {
			failure := v.failureOf(app.CauseUnknown, "", message, at)
			v.consider(finding{Problem: app.Problem{Severity: app.Failing, Cause: failure.Cause, Summary: "it failed", Detail: message, Failure: failure}})
		}
	}
	v.failure, v.failedStarts = v.finding.Failure, 1
}

// withOutput adds what the main container said to a finding that is not that container's doing.
func (f finding) withOutput(pod *corev1.Pod, containers []container) finding {
	i := slices.IndexFunc(containers, func(c container) bool { return !c.sidecar() && (c.State.Running != nil || c.crash() != nil) })
	if i < 0 {
		return f
	}
	c := containers[i]
	f.log = logOf(pod, c)
	if end := c.State.Terminated; end != nil {
		f.Summary += fmt.Sprintf("; %s ended with exit code %d", c, end.ExitCode)
		f.Output, f.log.run = secrets.AppWords(end.Message), end.ContainerID
	}
	if !f.Output.Empty() {
		f.log = logRef{}
	}
	return f
}

// explainDelay says why a pod is not ready although none of its containers has a complaint.
func (v *podVerdict) explainDelay(podEvents events) {
	pod := v.pod
	block := func(cause app.Cause, summary, reason, words string) app.Problem {
		message := secrets.PlatformWords(words)
		return app.Problem{Severity: app.Blocked, Cause: cause, Summary: summary, Detail: message, Failure: v.failureOf(cause, reason, message, time.Time{})}
	}
	scheduled, ready := podCondition(pod, corev1.PodScheduled), podCondition(pod, corev1.PodReady)
	setUp := podEvents.last("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "Pulling", "Pulled", "Created", "Started")
	switch {
	case scheduled.Status == corev1.ConditionFalse:
		problem := block(app.CauseUnschedulable, "no node takes it ("+scheduled.Reason+")", scheduled.Reason, scheduled.Message)
		// The first two are the cluster autoscaler's and Karpenter's promise of a node.
		scaling := podEvents.last("TriggeredScaleUp", "Nominated", "NotTriggerScaleUp", "FailedScaleUp")
		problem.ScalingUp = scaling != nil && (scaling.Reason == "TriggeredScaleUp" || scaling.Reason == "Nominated")
		v.consider(finding{Problem: problem})
	case ready.Reason == "ReadinessGatesNotReady":
		v.consider(finding{Problem: app.Problem{Cause: app.CauseHealthCheckFailed, Summary: "it waits for a readiness gate", Detail: secrets.PlatformWords(ready.Message)}})
	case pod.Status.Phase == corev1.PodUnknown || pod.Status.Reason == "NodeLost" || podCondition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue:
		// Only the node controller makes a pod unready and leaves its containers ready.
		v.consider(finding{Problem: block(app.CauseNodeLost, "its node "+pod.Spec.NodeName+" does not report", "NodeNotReady", pod.Status.Message)})
	case pod.Status.Phase == corev1.PodPending && setUp != nil && setUp.Type == corev1.EventTypeWarning:
		problem := block(app.CauseConfigError, "it cannot be set up ("+setUp.Reason+")", setUp.Reason, setUp.Message)
		lacking := strings.Contains(setUp.Message, "not found") || strings.Contains(setUp.Message, "non-existent")
		if !lacking && setUp.Count < 3 { // A busy node often fails a first try.
			problem.Severity, problem.Failure = app.Transient, nil
		}
		v.consider(finding{Problem: problem})
	}
}

// readyID changes whenever one of the pod's containers restarts.
func (v *podVerdict) readyID() string {
	restarts := 0
	for _, c := range v.containers {
		restarts += c.Restarts
	}
	return fmt.Sprintf("%s/%d", v.pod.UID, restarts)
}

func (v *podVerdict) instance(component string, current bool) app.Instance {
	pod := v.pod
	instance := app.Instance{
		ID: pod.Name, Component: component, State: v.state(), Host: pod.Spec.NodeName, Address: pod.Status.PodIP,
		Current: current, Containers: v.containers,
	}
	for _, c := range pod.Spec.Containers {
		for _, port := range c.Ports {
			if !slices.Contains(instance.Ports, int(port.ContainerPort)) {
				instance.Ports = append(instance.Ports, int(port.ContainerPort))
			}
		}
	}
	if v.finding != nil && v.finding.Failure != nil {
		instance.Cause, instance.Reason, instance.Message = v.finding.Cause, v.finding.Failure.Reason, v.finding.Failure.Message
	}
	return instance
}

func (v *podVerdict) state() app.InstanceState {
	switch phase := v.pod.Status.Phase; {
	case v.pod.DeletionTimestamp != nil:
		return app.InstanceStopping
	case v.finding != nil && v.finding.Severity == app.Failing:
		return app.InstanceFailed
	case phase == corev1.PodSucceeded:
		return app.InstanceCompleted
	case v.ready:
		return app.InstanceReady
	case v.finding != nil && v.finding.Cause == app.CauseNodeLost:
		return app.InstanceUnknown
	case phase == corev1.PodRunning:
		return app.InstanceRunning
	}
	return app.InstancePending
}
