package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	// replacementWindow is how close in time a pod's end and the creation of its replacement are.
	replacementWindow = time.Minute
	// rerunGrace is how long a rerun waits past an old progress deadline. The user may have just
	// supplied what was missing, and the kubelet tries again every 10 to 15 seconds.
	rerunGrace = 20 * time.Second
)

// evidence is what was read beside a workload.
type evidence struct {
	now     time.Time
	waiting bool
	// podsRead is false if the pods were not needed or are out of reach.
	podsRead bool
	lineage  lineage
	// pods are the workload's own, of any revision.
	pods   []*corev1.Pod
	events events
	// denied are the resources that the user may not list.
	denied []kubeapi.Resource
	earlierPolls
}

// waitBegan is when the wait first saw this revision.
func (e evidence) waitBegan() time.Time { return cmp.Or(e.firstPoll, e.now) }

// seenPod is what a wait remembers of a pod of the current revision.
type seenPod struct {
	wasLive      bool
	failedStarts int
	// finding is the last one that had a Failure.
	finding *finding
}

// assessment is a workload's verdict before logs are added to its findings.
type assessment struct {
	verdict
	findings []finding
	current  []podVerdict
}

// assess judges a workload by its pods. It is pure.
func assess(w *workload, seen evidence) assessment {
	a := assessment{verdict: verdict{Component: w.Component, master: w.master()}}
	if seen.podsRead {
		a.countPods(w, seen)
	}
	if w.Phase != app.PhaseCompleted {
		a.findProblems(w, seen)
	}
	// Until the controller has caught up, the revision it names may be the one being replaced.
	// FailedStarts stays, or a wait would take old restarts for new ones a moment later.
	if w.Stale != "" {
		a.findings, a.lastFailure = nil, nil
	}
	if w.ending != nil {
		a.end(w, seen)
	}
	if len(a.findings) > 0 && a.short() {
		a.Progressing = "" // The findings say it better.
	}
	if w.held != "" {
		a.hold(w, seen.waiting)
	}
	return a
}

func (a *assessment) countPods(w *workload, seen evidence) {
	ready, outdated, serving := []string{}, 0, 0
	for _, pod := range seen.pods {
		at, current := moment{now: seen.now, waiting: seen.waiting}, seen.lineage.current(pod)
		if current && seen.waiting && seen.podsSeen != nil {
			at.failedStartsBefore = new(seen.podsSeen[pod.UID].failedStarts)
		}
		judged := judgePod(pod, seen.events.about(pod.UID), at)
		a.instances = append(a.instances, judged.instance(w.Key, current))
		if current {
			a.current = append(a.current, judged)
		} else if isLive(pod) {
			outdated++
		}
		if judged.ready {
			serving++
			if current {
				ready = append(ready, judged.readyID())
			}
		}
	}
	// A Job's finished pods may be gone, so its own counters stand.
	if w.Phase == app.PhaseActive && !w.object.SameKind(kubeapi.Jobs) {
		a.Ready, a.ReadyIDs, a.Outdated, a.Serving = len(ready), ready, outdated, serving
	}
}

func (a *assessment) short() bool {
	return a.Phase == app.PhaseFailed || a.RunsToEnd || (a.Expected != nil && a.Ready < *a.Expected)
}

// findProblems collects what is wrong with the current revision. Failed starts add up over the pods that
// keep failing and those that were lost: ten pods that each stumble once are one failure.
func (a *assessment) findProblems(w *workload, seen evidence) {
	worst, repeated, lost := 0, 0, 0
	for _, judged := range a.current {
		a.lastFailure = later(a.lastFailure, judged.failure)
		if isLive(judged.pod) {
			worst = max(worst, judged.failedStarts)
			if judged.failedStarts > 1 && seen.now.Sub(judged.failure.Time) < backoffReset {
				repeated += judged.failedStarts
			}
		}
		if judged.finding == nil {
			continue
		}
		found, justLost := *judged.finding, !isLive(judged.pod) && seen.podsSeen[judged.pod.UID].wasLive
		switch {
		case isLive(judged.pod):
			a.findings = append(a.findings, found)
		case (justLost && outgrewStorage(found)) || a.unrecovered(found.Failure, seen.now):
			lost++
			if outgrewStorage(found) && !w.RunsToEnd {
				found.Severity = app.Final // Its replacement will do the same.
			}
			a.findings = append(a.findings, found)
		case justLost:
			lost++
		}
	}
	for _, gone := range a.vanishedPods(seen) {
		if gone.wasLive {
			lost++
		}
		a.lastFailure = later(a.lastFailure, gone.finding.Failure)
		if a.unrecovered(gone.finding.Failure, seen.now) {
			a.findings = append(a.findings, *gone.finding)
		}
	}
	if !w.object.SameKind(kubeapi.Jobs) { // A Job's backoffLimit says how often it may fail.
		a.FailedStarts = max(worst, repeated) + lost
	}
	if a.short() && w.Phase == app.PhaseActive {
		if problem, refused := refusal(w, seen); refused {
			a.findings = append(a.findings, finding{Problem: problem})
		}
	}
	a.findings = distinct(a.findings)
}

var ownStorageLimit = regexp.MustCompile(`(?i)usage of emptydir volume|ephemeral local storage usage exceeds|exceeded its local ephemeral storage limit`)

func outgrewStorage(found finding) bool {
	return found.Cause == app.CauseEvicted && found.Detail.Matches(ownStorageLimit)
}

// unrecovered reports whether a lost pod is why the workload is short now. Evicted pods are kept
// for weeks, and must not be blamed for a later scale-up.
func (a *assessment) unrecovered(failure *app.Failure, now time.Time) bool {
	return a.short() && (a.RunsToEnd || a.Phase == app.PhaseFailed || now.Sub(failure.Time) < replacementWindow ||
		slices.ContainsFunc(a.current, func(v podVerdict) bool {
			return isLive(v.pod) && !v.ready && v.finding == nil && v.pod.CreationTimestamp.Sub(failure.Time).Abs() < replacementWindow
		}))
}

// vanishedPods returns the failures of pods that are gone: those that an
// earlier poll saw, and those that left an event.
func (a *assessment) vanishedPods(seen evidence) []seenPod {
	reported := map[types.UID]bool{}
	for _, judged := range a.current {
		reported[judged.pod.UID] = isLive(judged.pod) || judged.finding != nil
	}
	var gone []seenPod
	for uid, earlier := range seen.podsSeen {
		// A Job that gives up deletes its pods. Any other pod deleted in a crash loop went on purpose.
		if !reported[uid] && earlier.finding != nil && (a.RunsToEnd || endReasons[earlier.finding.Failure.Reason] != "") {
			gone, reported[uid] = append(gone, earlier), true
		}
	}
	slices.SortFunc(gone, func(x, y seenPod) int { return cmp.Compare(x.finding.Summary, y.finding.Summary) })
	for _, event := range seen.events {
		pod, cause := event.InvolvedObject, endReasons[event.Reason]
		if cause == "" || pod.Kind != kubeapi.Pods.Kind || reported[pod.UID] || !isPodName(pod.Name, seen.lineage.namePrefix) ||
			strings.HasPrefix(event.Message, "Cancelling") || lastSeen(event).Before(seen.lineage.since) {
			continue
		}
		reported[pod.UID] = true
		message := secrets.PlatformWords(event.Message)
		gone = append(gone, seenPod{finding: &finding{Problem: app.Problem{
			Severity: app.Failing, Cause: cause, Summary: "pod " + pod.Name + ": it was ended (" + event.Reason + ")", Detail: message,
			Failure: &app.Failure{Instance: pod.Name, Host: event.Source.Host, Time: lastSeen(event), Cause: cause, Reason: event.Reason, Message: message},
		}}})
	}
	return gone
}

// podSuffix is an ordinal, or five of the characters that the server makes names from.
var podSuffix = regexp.MustCompile(`^(\d+|(\d+-)?[bcdfghjklmnpqrstvwxz2456789]{5})$`)

func isPodName(name, prefix string) bool {
	const maxGeneratedPrefix = 58
	suffix, ok := strings.CutPrefix(name, prefix[:min(len(prefix), maxGeneratedPrefix)])
	return ok && prefix != "" && podSuffix.MatchString(suffix)
}

// distinct keeps one finding of each cause and severity, the most telling first, so that a status
// is the same size for any number of pods.
func distinct(findings []finding) []finding {
	failedAt := func(f finding) time.Time {
		if f.Failure == nil {
			return time.Time{}
		}
		return f.Failure.Time
	}
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Or(compareProblems(b.Problem, a.Problem), failedAt(b).Compare(failedAt(a)))
	})
	var kept []finding
	for first := 0; first < len(findings); {
		found, next := findings[first], first+1
		for ; next < len(findings) && compareProblems(found.Problem, findings[next].Problem) == 0; next++ {
			found.ScalingUp = found.ScalingUp || findings[next].ScalingUp
		}
		if others := next - first - 1; others > 0 {
			found.Summary += fmt.Sprintf(" (and %d more like it)", others)
		}
		kept, first = append(kept, found), next
	}
	return kept
}

// end adds the controller's verdict that a rollout or run has failed. It takes the cause from the
// pods where they know better: a missing image says more than the deadline that it led to.
func (a *assessment) end(w *workload, seen evidence) {
	message := secrets.PlatformWords(w.ending.Message)
	found := finding{Problem: app.Problem{Severity: app.Final, Cause: w.ending.cause, Summary: "it has failed (" + w.ending.Reason + ")", Detail: message}}
	if w.Phase == app.PhaseActive {
		// After a revert, the deadline of the abandoned revision shows for a moment.
		set := seen.lineage.set
		if set != nil && !strings.Contains(w.ending.Message, `"`+set.Name+`"`) {
			return
		}
		rerun := seen.waiting && w.ending.at.Before(seen.waitBegan()) && seen.now.Sub(seen.waitBegan()) < rerunGrace
		if rerun || (set == nil && !w.ending.at.After(writtenAt(w.meta))) {
			found.Severity = app.Blocked
		}
	}
	outOfTime := w.Phase == app.PhaseFailed && found.Cause == app.CauseDeadlineExceeded
	if !outOfTime && len(a.findings) > 0 && a.findings[0].Cause != "" {
		found.Cause = a.findings[0].Cause
		a.findings[0].Severity = max(a.findings[0].Severity, found.Severity)
	} else if len(a.current) > 0 && w.Phase == app.PhaseFailed {
		last := slices.MaxFunc(a.current, func(x, y podVerdict) int { return x.pod.CreationTimestamp.Compare(y.pod.CreationTimestamp.Time) })
		found.Failure = last.failureOf(found.Cause, w.ending.Reason, message, w.ending.at)
		found = found.withOutput(last.pod, containersOf(last.pod))
	} else if w.Phase == app.PhaseFailed {
		a.lastFailure = &app.Failure{Time: w.ending.at, Cause: found.Cause, Reason: w.ending.Reason, Message: message}
	}
	a.findings = append(a.findings, found)
}

// hold deals with a paused or suspended workload. A wait accepts that only if the definition asks
// for it: otherwise the apply would be green with nothing rolled out.
func (a *assessment) hold(w *workload, waiting bool) {
	a.stopDeclared = declares(w.meta, w.held)
	a.Progressing = "spec." + w.held + " is true"
	switch {
	case a.stopDeclared || !waiting:
		a.Phase, a.findings = app.PhaseStopped, nil
	case !w.RunsToEnd: // Whoever has suspended a Job may resume it.
		a.findings = append(a.findings, finding{Problem: app.Problem{
			Severity: app.Final, Cause: app.CauseRejected, Summary: "someone has paused it; run kubectl rollout resume, then apply again",
		}})
	}
}
