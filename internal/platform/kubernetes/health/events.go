package health

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

// events is a list in the order in which they last happened.
type events []*corev1.Event

func sortedEvents(list []*corev1.Event) events {
	slices.SortStableFunc(list, func(a, b *corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	return list
}

// lastSeen reads both the old and the new fields of an Event: each reporter fills one set.
func lastSeen(event *corev1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.Time
	case !event.EventTime.IsZero():
		return event.EventTime.Time
	}
	return event.CreationTimestamp.Time
}

func (e events) where(keep func(*corev1.Event) bool) events {
	return slices.DeleteFunc(slices.Clone(e), func(event *corev1.Event) bool { return !keep(event) })
}

// about goes by uid, since a StatefulSet's pod names recur.
func (e events) about(uid types.UID) events {
	return e.where(func(event *corev1.Event) bool { return event.InvolvedObject.UID == uid })
}

func (e events) ofContainer(name string, since time.Time) events {
	return e.where(func(event *corev1.Event) bool {
		return strings.HasSuffix(event.InvolvedObject.FieldPath, "{"+name+"}") && !lastSeen(event).Before(since)
	})
}

// last returns the latest event with one of the reasons, or nil.
func (e events) last(reasons ...string) *corev1.Event {
	for _, event := range slices.Backward(e) {
		if slices.Contains(reasons, event.Reason) {
			return event
		}
	}
	return nil
}

// lastProbeKill returns the kubelet's latest decision to restart a container for a probe, or nil.
func (e events) lastProbeKill() *corev1.Event {
	return e.where(func(event *corev1.Event) bool { return strings.Contains(event.Message, " probe, will be restarted") }).last("Killing")
}

// lastProbeFailure returns the kubelet's words on the latest failure of one of these probes. They quote the probe's output.
func (e events) lastProbeFailure(probes ...string) secrets.Text {
	for _, event := range slices.Backward(e) {
		if probe, _, _ := strings.Cut(event.Message, " "); event.Reason == "Unhealthy" && slices.Contains(probes, probe) {
			return secrets.AppWords(event.Message)
		}
	}
	return secrets.Text{}
}

// refusal finds the API server's refusal to create a workload's pods, which no pod can tell of.
// It is Final only if it is certainly about this revision and cannot pass by itself.
func refusal(w *workload, seen evidence) (app.Problem, bool) {
	var message string
	var certain bool
	switch failure, failed := findCondition(w.conditions, "ReplicaFailure", "True"); {
	case seen.lineage.set != nil: // The Deployment's own condition may be an older set's.
		failure, _ = findCondition(conditionsOfSet(seen.lineage.set), "ReplicaFailure", "True")
		message, certain = failure.Message, true
	case failed:
		message = failure.Message
	default:
		event := seen.events.about(w.meta.UID).last("FailedCreate", "SuccessfulCreate")
		if event != nil && event.Reason == "FailedCreate" &&
			!slices.ContainsFunc(seen.pods, func(pod *corev1.Pod) bool { return pod.CreationTimestamp.After(lastSeen(event)) }) {
			message, certain = event.Message, lastSeen(event).After(writtenAt(w.meta))
		}
	}
	problem := app.Problem{Severity: app.Blocked, Cause: app.CauseRejected, Summary: "the cluster refuses to create its pods (FailedCreate)", Detail: secrets.PlatformWords(message)}
	// The user may have lifted the rule just before this wait. A controller doubles its pauses, so it
	// has tried again once the wait has lasted as long as the refusal had before it.
	retried := !seen.waiting || seen.now.Sub(seen.waitBegan()) >= seen.waitBegan().Sub(writtenAt(w.meta))
	if certain && retried && (refusedByPolicy.MatchString(message) || exceedsWholeQuota(message)) {
		problem.Severity = app.Final
	}
	return problem, message != ""
}

// refusedByPolicy matches Pod Security, admission webhooks and policies, validation, a quota's
// demand for limits, and a LimitRange.
var refusedByPolicy = regexp.MustCompile(`violates PodSecurity|denied (the )?request|is invalid:|must specify|(maximum|minimum) \S+ usage per`)

var quotaMessage = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: \S+, limited: (\S+)`)

// exceedsWholeQuota reports whether one pod asks for more than the quota, so that no other pod's end can help.
func exceedsWholeQuota(message string) bool {
	match := quotaMessage.FindStringSubmatch(message)
	if match == nil {
		return false
	}
	limits := parseAmounts(match[2])
	for name, requested := range parseAmounts(match[1]) {
		if limit, limited := limits[name]; limited && requested.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}

func parseAmounts(text string) map[string]resource.Quantity {
	amounts := map[string]resource.Quantity{}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(pair, "=")
		if amount, err := resource.ParseQuantity(value); err == nil {
			amounts[name] = amount
		}
	}
	return amounts
}
