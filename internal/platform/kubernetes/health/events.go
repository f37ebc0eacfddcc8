package health

import (
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/secrets"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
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
