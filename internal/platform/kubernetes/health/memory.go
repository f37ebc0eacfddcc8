package health

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

const (
	// evidenceInterval is how often a wait reads events and live logs again. They explain an
	// outcome and do not decide it, so they need not keep up with the polls.
	evidenceInterval = 1500 * time.Millisecond
	// denialMemory is short because the same apply may grant the right.
	denialMemory = 30 * time.Second
)

// memory keeps evidence for the length of a run: pods and their logs are often gone by the time a
// failure is final.
type memory struct {
	mu       sync.Mutex
	rollouts map[rolloutID]past
	// logs holds the latest that was read of each container.
	logs    map[logRef]keptLog
	denials map[denial]time.Time
	events  app.Snapshots[eventTopic, []*corev1.Event]
	configs app.Snapshots[manifest.Key, config]
}

type rolloutID struct {
	workload types.UID
	revision string
}

// past is what earlier polls saw of one revision. It is zero if there were none.
type past struct {
	firstPoll time.Time
	witnessed map[types.UID]witness
}

type keptLog struct {
	run, text string
	readAt    time.Time
	final     bool
	// late is true if the latest read failed, and another may not.
	late bool
}

type denial struct {
	resource  kubeapi.Resource
	namespace string
}

type eventTopic struct {
	namespace string
	about     kubeapi.Subject
	// version is that of the pod, so that events are read anew whenever it changes.
	version string
}

func put[K comparable, V any](into *map[K]V, key K, value V) {
	if *into == nil {
		*into = map[K]V{}
	}
	(*into)[key] = value
}

func (m *memory) recall(id rolloutID) past {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.rollouts[id]
	known.witnessed = maps.Clone(known.witnessed)
	return known
}

func (m *memory) witness(id rolloutID, pods []podVerdict) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.rollouts[id].witnessed
	if known == nil {
		known = map[types.UID]witness{}
		put(&m.rollouts, id, past{firstPoll: time.Now(), witnessed: known})
	}
	for _, judged := range pods {
		seen := known[judged.pod.UID]
		seen.wasLive, seen.failedStarts = seen.wasLive || isLive(judged.pod), judged.failedStarts
		if judged.finding != nil && judged.finding.Severity >= app.Failing {
			seen.finding = judged.finding
		}
		known[judged.pod.UID] = seen
	}
}

func (r logRef) ofAnyRun() logRef {
	r.previous, r.run = false, ""
	return r
}

func (m *memory) log(ref logRef) (kept keptLog, fresh bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept = m.logs[ref.ofAnyRun()]
	return kept, kept.run == ref.run && (kept.final || time.Since(kept.readAt) < evidenceInterval)
}

func (m *memory) keepLog(ref logRef, kept keptLog) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept.run, kept.readAt = ref.run, time.Now()
	put(&m.logs, ref.ofAnyRun(), kept)
}

func (m *memory) isDenied(resource kubeapi.Resource, namespace string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Since(m.denials[denial{resource, namespace}]) < denialMemory
}

func (m *memory) deny(resource kubeapi.Resource, namespace string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	put(&m.denials, denial{resource, namespace}, time.Now())
}

var errEventsDenied = errors.New("events may not be listed")

func (l *look) eventsOn(ctx context.Context, topic eventTopic) ([]*corev1.Event, error) {
	return l.memory.events.For(topic).Get(ctx, l.now.Add(-evidenceInterval), func(ctx context.Context) ([]*corev1.Event, error) {
		objects, denied, err := l.list(ctx, kubeapi.Events, topic.namespace, kubeapi.Filter{About: topic.about})
		switch {
		case err != nil:
			return nil, err
		case denied:
			return nil, errEventsDenied
		}
		return decodeAll[corev1.Event](objects)
	})
}
