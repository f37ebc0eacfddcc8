package health

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	// evidenceInterval is how often a wait reads events and live logs again. They explain an
	// outcome and do not decide it, so they need not keep up with the polls.
	evidenceInterval = 1500 * time.Millisecond
	// denialLifetime is short because the same apply may grant the right.
	denialLifetime = 30 * time.Second
)

// memory keeps evidence for the length of a run: pods and their logs are often gone by the time a
// failure is final.
type memory struct {
	mu       sync.Mutex
	rollouts map[rolloutID]earlierPolls
	// logs holds the latest that was read of each container, by a logRef without its run.
	logs syncMap[logRef, keptLog]
	// denials holds when a list was last refused, by a Ref without a name.
	denials syncMap[kubeapi.Ref, time.Time]
	// namespaces holds the lists in which the pods of custom objects are looked for, by a Ref without a name.
	namespaces   app.Snapshots[kubeapi.Ref, namespaceList]
	foundNothing syncMap[rolloutID, time.Time]
	firstLooks   syncMap[rolloutID, firstLook]
	events       app.Snapshots[eventTopic, []*corev1.Event]
	configs      app.Snapshots[kubeapi.Ref, config]
}

// syncMap is a sync.Map with types. A missing key reads as the zero value.
type syncMap[K comparable, V any] struct{ sync.Map }

func (m *syncMap[K, V]) get(key K) V {
	stored, _ := m.Load(key)
	value, _ := stored.(V)
	return value
}

type rolloutID struct {
	workload types.UID
	revision string
}

// earlierPolls is what earlier polls saw of one revision. It is zero if there were none.
type earlierPolls struct {
	firstPoll time.Time
	podsSeen  map[types.UID]seenPod
}

// firstLook is when a wait first saw a custom object in some form, and a checksum of its status then.
type firstLook struct {
	at      time.Time
	status  uint32
	changed bool
}

func (m *memory) firstSeen(id rolloutID, status uint32) firstLook {
	m.firstLooks.LoadOrStore(id, firstLook{at: time.Now(), status: status})
	first := m.firstLooks.get(id)
	first.changed = first.status != status
	return first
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

func (m *memory) recall(id rolloutID) earlierPolls {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.rollouts[id]
	known.podsSeen = maps.Clone(known.podsSeen)
	return known
}

func (m *memory) remember(id rolloutID, pods []podVerdict) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.rollouts[id].podsSeen
	if known == nil {
		known = map[types.UID]seenPod{}
		put(&m.rollouts, id, earlierPolls{firstPoll: time.Now(), podsSeen: known})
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

// eventsOn fails with a 403 too.
func (l *look) eventsOn(ctx context.Context, topic eventTopic) ([]*corev1.Event, error) {
	return l.memory.events.For(topic).Get(ctx, l.now.Add(-evidenceInterval), func(ctx context.Context) ([]*corev1.Event, error) {
		found, denied, err := listOf[corev1.Event](ctx, l, kubeapi.Events, topic.namespace, kubeapi.Filter{About: topic.about})
		if denied {
			return nil, app.ErrDenied
		}
		return found, err
	})
}

const (
	logLines = 20
	// logTimeout is short because a log comes from the node, which may be the thing that is down.
	logTimeout = 5 * time.Second
)

type keptLog struct {
	run, text string
	readAt    time.Time
	final     bool
	// late is true if the latest read failed, and another may not.
	late bool
}

// withLog adds the container's last lines to a problem. Few apps write a termination message, and
// having the kubelet fall back to the log would mean changing the user's pod template.
func (l *look) withLog(ctx context.Context, found finding) app.Problem {
	problem := found.Problem
	if found.log == (logRef{}) || !l.query.Waiting && !l.query.Redactor.Logs {
		return problem
	}
	log := l.lastLines(ctx, found.log)
	text := log.text
	if text == "" {
		problem.EvidenceLate = problem.EvidenceLate || log.late
		return problem
	}
	problem.Output = problem.Output.And(secrets.LogLines("Last log lines of " + found.log.container + ":\n" + text))
	if problem.Failure != nil {
		failure := *problem.Failure
		failure.Containers = slices.Clone(failure.Containers)
		for i, c := range failure.Containers {
			if c.Name == found.log.container && c.Message.Empty() {
				failure.Containers[i].Message = secrets.LogLines(text)
			}
		}
		failure.Message = cmp.Or(failure.Message, secrets.LogLines(text))
		problem.Failure = &failure
	}
	return problem
}

func (l *look) lastLines(ctx context.Context, ref logRef) keptLog {
	container := logRef{namespace: ref.namespace, pod: ref.pod, container: ref.container}
	kept := l.memory.logs.get(container)
	if kept.run == ref.run && (kept.final || time.Since(kept.readAt) < evidenceInterval) {
		return kept
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	read, err := l.api.Logs(ctx, ref.namespace, ref.pod, kubeapi.LogOptions{Container: ref.container, Previous: ref.previous, Lines: logLines})
	if kubeapi.IsForbidden(err) {
		l.warn(app.Warning{
			Summary: "Unable to read container logs",
			Detail:  "A failed container's last log lines are left out. Allow this user to get pods/log in namespace " + ref.namespace + " to see them.",
		})
		return keptLog{}
	}
	// The kubelet answers 200 with this text once it has removed the container.
	ok := err == nil && !strings.HasPrefix(read, "unable to retrieve container logs")
	if ok {
		kept.text = strings.TrimSpace(read)
	}
	kept.final, kept.late = ok && kept.text != "" && ref.run != "", !ok && !kubeapi.IsNotFound(err)
	kept.run, kept.readAt = ref.run, time.Now()
	l.memory.logs.Store(container, kept)
	return kept
}

func (r logRef) command() string {
	command := "kubectl logs -n " + r.namespace + " " + r.pod + " -c " + r.container
	if r.previous {
		command += " --previous"
	}
	return command
}
