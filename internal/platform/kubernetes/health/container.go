package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	// backoffReset is how long the kubelet holds a crash against a container.
	backoffReset = 10 * time.Minute
	// statusLag is how late the kubelet may report that a container has ended.
	statusLag = 3 * time.Second
	// minProbeGrace is how long a readiness probe may fail after a start and count as warming up.
	minProbeGrace = 10 * time.Second
	sigkillExit   = 137
)

// container is one container of a pod, with its status.
type container struct {
	corev1.ContainerStatus
	spec corev1.Container
	init bool
	// mustStayUp is true if even a clean exit is a failure.
	mustStayUp bool
}

func containersOf(pod *corev1.Pod) []container {
	var all []container
	add := func(specs []corev1.Container, statuses []corev1.ContainerStatus, init bool) {
		for _, status := range statuses {
			c := container{ContainerStatus: status, init: init, mustStayUp: !init && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways}
			if i := slices.IndexFunc(specs, func(spec corev1.Container) bool { return spec.Name == status.Name }); i >= 0 {
				c.spec = specs[i]
			}
			all = append(all, c)
		}
	}
	add(pod.Spec.InitContainers, pod.Status.InitContainerStatuses, true)
	add(pod.Spec.Containers, pod.Status.ContainerStatuses, false)
	return all
}

func (c container) String() string {
	if c.init {
		return "init container " + c.Name
	}
	return "container " + c.Name
}

// sidecar reports an init container that runs beside the others, and is killed when they are done.
func (c container) sidecar() bool {
	return c.init && c.spec.RestartPolicy != nil && *c.spec.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// lastEnd is the end of the latest run that has ended, or nil.
func (c container) lastEnd() *corev1.ContainerStateTerminated {
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
}

// crash is lastEnd if that was a failure.
func (c container) crash() *corev1.ContainerStateTerminated {
	if end := c.lastEnd(); end != nil && (end.ExitCode != 0 || c.mustStayUp || end.Reason == "OOMKilled" || (c.sidecar() && c.State.Terminated == nil)) {
		return end
	}
	return nil
}

// failedStarts counts a run that is over and not yet restarted, which restartCount does not.
func (c container) failedStarts() int {
	switch {
	case c.crash() == nil:
		return 0
	case c.State.Running != nil:
		return int(c.RestartCount)
	}
	return int(c.RestartCount) + 1
}

// crashing reports whether the container has yet to get over its crash. Without a readiness probe
// a crash loop reads as ready during each run. A wait sees through that by the restarts between its
// polls; a single look does by doubting a run that has not outlived the one before.
func (c container) crashing(at moment) bool {
	end := c.crash()
	switch {
	case end == nil:
		return false
	case c.State.Running == nil, at.failedStartsBefore != nil && c.failedStarts() > *at.failedStartsBefore:
		return true
	}
	upFor, lastRun := at.now.Sub(c.State.Running.StartedAt.Time), end.FinishedAt.Sub(end.StartedAt.Time)
	if !c.Ready {
		return upFor < backoffReset
	}
	// Two slow failures and then a success pass a default wait, which this must not contradict.
	looping := c.RestartCount > 2 || (c.RestartCount == 2 && lastRun < statusLag)
	return !at.waiting && looping && lastRun < backoffReset && upFor < lastRun+statusLag
}

// causeOfCrash claims a memory kill only on the runtime's word, and a probe only on the kubelet's.
func (c container) causeOfCrash(podEvents events) (cause app.Cause, probe secrets.Text) {
	end := c.crash()
	if end.Reason == "OOMKilled" {
		return app.CauseOutOfMemory, probe
	}
	own := podEvents.ofContainer(c.Name, time.Time{})
	killed := own.lastProbeKill()
	// The kubelet stops recording an event that recurs, so an old one may stand for this run too.
	if killed != nil && (!lastSeen(killed).Before(end.StartedAt.Time) || killed.Count > 1) {
		return app.CauseHealthCheckFailed, cmp.Or(own.lastProbeFailure("Liveness", "Startup"), secrets.PlatformWords(killed.Message))
	}
	return app.CauseError, probe
}

// mayBeProbeKill reports whether the event that would blame a probe for the crash may still be on its way. A kubelet
// sends events in order, apart from the pod's status and often behind it.
func (c container) mayBeProbeKill(podEvents events) bool {
	probed := c.spec.LivenessProbe != nil || c.spec.StartupProbe != nil
	return probed && len(podEvents.ofContainer(c.Name, c.crash().FinishedAt.Time)) == 0
}

func (c container) describeCrash(cause app.Cause) string {
	end := c.crash()
	text := fmt.Sprintf("%s ended with exit code %d", c, end.ExitCode)
	if end.Reason != "" {
		text += " (" + end.Reason + ")"
	}
	if c.RestartCount > 0 {
		text += fmt.Sprintf(", restarts: %d", c.RestartCount)
	}
	if c.State.Waiting != nil && c.State.Waiting.Reason == "CrashLoopBackOff" {
		text += ", now in CrashLoopBackOff"
	}
	limit, limited := c.spec.Resources.Limits[corev1.ResourceMemory]
	switch {
	case cause == app.CauseHealthCheckFailed:
		text += "; the kubelet stopped it for a failing probe"
	case cause == app.CauseOutOfMemory && limited:
		text += "; its memory limit is " + limit.String()
	case cause == app.CauseError && end.ExitCode == sigkillExit && limited:
		text += "; that is SIGKILL, which can mean that it ran into its memory limit of " + limit.String()
	case cause == app.CauseError && end.ExitCode == sigkillExit:
		text += "; that is SIGKILL, which can mean that it ran out of memory, though it has no memory limit"
	case end.ExitCode == 0:
		text += "; it is expected to keep running"
	}
	return text
}

// waitingReasons are the kubelet's reasons for not starting a container.
var waitingReasons = map[string]app.Problem{
	"InvalidImageName":           {Severity: app.Final, Cause: app.CauseArtifactUnavailable},
	"ErrImageNeverPull":          {Severity: app.Final, Cause: app.CauseArtifactUnavailable},
	"ErrImagePull":               {Severity: app.Blocked, Cause: app.CauseArtifactUnavailable},
	"ImagePullBackOff":           {Severity: app.Blocked, Cause: app.CauseArtifactUnavailable},
	"ImageInspectError":          {Severity: app.Blocked, Cause: app.CauseArtifactUnavailable},
	"RegistryUnavailable":        {Severity: app.Blocked, Cause: app.CauseArtifactUnavailable},
	"SignatureValidationFailed":  {Severity: app.Blocked, Cause: app.CauseArtifactUnavailable},
	"CreateContainerConfigError": {Severity: app.Blocked, Cause: app.CauseConfigError},
	"CreateContainerError":       {Severity: app.Blocked, Cause: app.CauseConfigError},
}

func (c container) cannotStart() (app.Problem, bool) {
	if c.State.Waiting == nil {
		return app.Problem{}, false
	}
	problem, found := waitingReasons[c.State.Waiting.Reason]
	problem.Summary, problem.Detail = fmt.Sprintf("%s cannot start (%s)", c, c.State.Waiting.Reason), secrets.PlatformWords(c.State.Waiting.Message)
	return problem, found
}

// unready explains a container that runs and fails its probe. That is normal during a start, so it
// blocks only after as long as the probe itself would tolerate, or if the container was ready before.
func (c container) unready(podEvents events, unreadySince, now time.Time) (app.Problem, bool) {
	if c.State.Running == nil || c.Ready || (c.spec.ReadinessProbe == nil && c.spec.StartupProbe == nil) {
		return app.Problem{}, false
	}
	started := c.State.Running.StartedAt.Time
	problem := app.Problem{
		Severity: app.Transient, Cause: app.CauseHealthCheckFailed, Summary: c.String() + " has not passed its startup probe",
		Output: podEvents.ofContainer(c.Name, started).lastProbeFailure("Readiness", "Startup"),
	}
	if probe := c.spec.ReadinessProbe; probe != nil && (c.Started == nil || *c.Started) {
		problem.Summary = c.String() + " does not pass its readiness probe"
		tolerated := max(minProbeGrace, time.Duration(probe.FailureThreshold)*time.Duration(probe.PeriodSeconds)*time.Second)
		if now.Sub(started) > tolerated+time.Duration(probe.InitialDelaySeconds)*time.Second || unreadySince.After(started.Add(statusLag)) {
			problem.Severity, problem.EvidenceLate = app.Blocked, problem.Output.Empty()
		}
	}
	return problem, true
}

// failsLiveness explains a container that reads as ready while it fails its liveness probe, or while the
// kubelet is stopping it for that, which can take its whole grace period.
func (c container) failsLiveness(podEvents events, at moment) (app.Problem, bool) {
	probe := c.spec.LivenessProbe
	if c.State.Running == nil || probe == nil {
		return app.Problem{}, false
	}
	started := c.State.Running.StartedAt.Time
	own := podEvents.ofContainer(c.Name, started)
	if killed := own.lastProbeKill(); killed != nil && (lastSeen(killed).After(started) || killed.Count > c.RestartCount) {
		return app.Problem{
			Severity: app.Failing, Cause: app.CauseHealthCheckFailed, Summary: c.String() + " is being stopped for a failing probe",
			Output: own.lastProbeFailure("Liveness", "Startup"),
		}, true
	}
	round := time.Duration(probe.PeriodSeconds+probe.TimeoutSeconds)*time.Second + statusLag
	words := own.ofContainer(c.Name, at.now.Add(-round)).lastProbeFailure("Liveness")
	return app.Problem{Cause: app.CauseHealthCheckFailed, Summary: c.String() + " has just failed its liveness probe", Output: words}, at.waiting && !words.Empty()
}

func (c container) report(podEvents events) app.Container {
	report := app.Container{Name: c.Name, Restarts: int(c.RestartCount)}
	if end := c.lastEnd(); end != nil {
		report.Reason, report.ExitCode, report.Message = end.Reason, new(int(end.ExitCode)), secrets.AppWords(end.Message)
	}
	if problem, blocked := c.cannotStart(); blocked {
		report.Cause, report.Reason, report.Message = problem.Cause, c.State.Waiting.Reason, problem.Detail
	} else if c.crash() != nil {
		report.Cause, _ = c.causeOfCrash(podEvents)
	}
	return report
}
