package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	// maxSuspects is for how many pods of a workload events are read one pod at a time.
	maxSuspects = 3
	// eventLifetime is how long a cluster keeps events by default.
	eventLifetime = time.Hour
	// youngPod is the age below which a wait does not yet ask why a pod has not started.
	youngPod = 2 * time.Second
)

func (l *look) judgeWorkload(ctx context.Context, w *workload) (verdict, error) {
	seen := evidence{now: l.now, waiting: l.query.Waiting}
	if w.ending != nil && l.query.Waiting {
		l.freshness = kubeapi.Direct // A shared list may predate the failure, and this look is the last.
	}
	// A wait goes on while the controller is behind, and pods that nobody wants cannot end it.
	awaitsController := l.query.Waiting && w.Stale != "" && w.podless
	if !w.idle && !awaitsController || l.thorough {
		if err := l.gatherPods(ctx, w, &seen); err != nil {
			return verdict{}, err
		}
		l.gatherEvents(ctx, w, &seen)
		seen.earlierPolls = l.memory.recall(rolloutID{w.meta.UID, seen.lineage.revision})
	}
	judged := assess(w, seen)
	judged.pods = seen.pods
	for _, pod := range judged.current {
		for _, c := range pod.pod.Status.ContainerStatuses {
			if pod.ready && c.State.Running != nil && c.State.Running.StartedAt.After(judged.LastStart) {
				judged.LastStart = c.State.Running.StartedAt.Time
			}
		}
	}
	for _, found := range judged.findings {
		judged.Problems = append(judged.Problems, l.withLog(ctx, found))
		if found.log != (logRef{}) {
			judged.sources = append(judged.sources, func(known *secrets.Known) { known.LogCommand(found.log.command()) })
		}
	}
	if l.query.Waiting {
		l.memory.remember(rolloutID{w.meta.UID, seen.lineage.revision}, judged.current)
	}
	if !l.thorough {
		judged.instances = nil
	}
	if judged.hasAppWords() {
		judged.sources = append(judged.sources, l.learnConfigs(ctx, usesOf(w), seen.pods)...)
		judged.sources = append(judged.sources, func(known *secrets.Known) { known.LogCommand("kubectl describe pods -n " + w.meta.Namespace) })
	}
	if l.thorough || l.query.Waiting || !judged.State().Healthy() {
		for _, resource := range seen.denied {
			l.warnDenied(resource, w.meta.Namespace)
		}
	}
	if w.onDelete && w.Stale == "" && !l.inOwner {
		l.warn(app.Warning{
			Summary: "Some pods still run an earlier template",
			Detail:  w.Key + " has the update strategy OnDelete: its pods take the new template only when you delete them.",
		})
	}
	return judged.verdict, nil
}

// gatherPods reads the pods even if the controller calls them all ready, since it says so of a
// crash loop during each of its runs.
func (l *look) gatherPods(ctx context.Context, w *workload, seen *evidence) error {
	if w.pods != nil {
		seen.pods, seen.podsRead, seen.lineage = w.pods, true, lineage{current: always, revision: w.revision}
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(w.selector)
	if err != nil {
		return fmt.Errorf("reading the selector of %s: %w", w.Key, err)
	}
	pods, denied, err := listOf[corev1.Pod](ctx, l, kubeapi.Pods, w.meta.Namespace, kubeapi.Filter{Labels: selector})
	if err != nil {
		return err
	}
	if seen.podsRead, seen.lineage = !denied, w.lineage(pods); denied {
		seen.denied = append(seen.denied, kubeapi.Pods)
	}
	if w.object.SameKind(kubeapi.Deployments) && !w.idle && (l.query.Waiting || w.State() != app.StateDeployed || seen.lineage.namePrefix == "") {
		sets, denied, err := listOf[replicaSet](ctx, l, kubeapi.ReplicaSets, w.meta.Namespace, kubeapi.Filter{Labels: selector})
		switch {
		case err != nil:
			return err
		case denied:
			seen.denied = append(seen.denied, kubeapi.ReplicaSets)
		default:
			seen.lineage = w.lineageBySets(slices.DeleteFunc(sets, func(set *replicaSet) bool { return !metav1.IsControlledBy(set, &w.meta) }))
		}
	}
	seen.pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !seen.lineage.owns(pod) })
	// By length first, so that web-2 comes before web-10.
	slices.SortFunc(seen.pods, func(a, b *corev1.Pod) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	return nil
}

// gatherEvents reads the events that could change the verdict.
func (l *look) gatherEvents(ctx context.Context, w *workload, seen *evidence) {
	var suspects, probed []*corev1.Pod
	live, replaced := 0, false
	for _, pod := range seen.pods {
		if !isLive(pod) || !seen.lineage.current(pod) {
			continue
		}
		live++
		age := l.now.Sub(pod.CreationTimestamp.Time)
		replaced = replaced || (pod.CreationTimestamp.After(w.settledAt) && age < eventLifetime)
		crashed := slices.ContainsFunc(containersOf(pod), func(c container) bool {
			return c.crash() != nil && l.now.Sub(c.crash().FinishedAt.Time) < eventLifetime
		})
		if crashed {
			suspects = slices.Insert(suspects, 0, pod)
		} else if !isReady(pod) && (age > youngPod || !l.query.Waiting) {
			suspects = append(suspects, pod)
		} else if l.query.Waiting && isReady(pod) && age < backoffReset && slices.ContainsFunc(pod.Spec.Containers, hasLivenessProbe) {
			probed = append(probed, pod)
		}
	}
	suspects = append(suspects, probed...)

	var topics []eventTopic
	short := w.Expected == nil || live < *w.Expected
	if short && w.pods == nil && w.Phase == app.PhaseActive && w.Stale == "" && !w.object.SameKind(kubeapi.Deployments) {
		topics = append(topics, eventTopic{about: kubeapi.Subject{UID: string(w.meta.UID)}})
	}
	// Only an event tells of a pod that was preempted and is gone, and it cannot be asked for by owner.
	if l.thorough || (!l.query.Waiting && (replaced || len(suspects) > maxSuspects)) {
		topics, suspects = append(topics, eventTopic{about: kubeapi.Subject{Kind: kubeapi.Pods.Kind}}), nil
	}
	for _, pod := range suspects[:min(len(suspects), maxSuspects)] {
		topics = append(topics, eventTopic{about: kubeapi.Subject{UID: string(pod.UID)}, version: pod.ResourceVersion})
	}
	var all []*corev1.Event
	for _, topic := range topics {
		topic.namespace = w.meta.Namespace
		found, err := l.eventsOn(ctx, topic)
		if err != nil {
			seen.denied = append(seen.denied, kubeapi.Events)
			return
		}
		all = append(all, found...)
	}
	seen.events = sortedEvents(all)
}

func hasLivenessProbe(c corev1.Container) bool { return c.LivenessProbe != nil }

// list reports a 403 as denied, not as an error: a status is still given without that evidence.
func (l *look) list(ctx context.Context, resource kubeapi.Resource, namespace string, filter kubeapi.Filter) (objects []*kubeapi.Object, denied bool, err error) {
	if !l.inOwner || resource == kubeapi.Events {
		return l.fetch(ctx, resource, namespace, filter)
	}
	whole, err := l.wholeList(ctx, resource, namespace)
	return filter.Keep(whole.objects), whole.denied, err
}

func (l *look) fetch(ctx context.Context, resource kubeapi.Resource, namespace string, filter kubeapi.Filter) (objects []*kubeapi.Object, denied bool, err error) {
	if time.Since(l.memory.denials.get(resource.Ref(namespace, ""))) < denialLifetime {
		return nil, true, nil
	}
	if l.fleet != nil {
		objects, err = l.listFromFleet(ctx, resource, namespace, filter)
	} else {
		objects, err = l.api.Select(ctx, resource, namespace, filter, l.freshness)
	}
	if kubeapi.IsForbidden(err) {
		l.memory.denials.Store(resource.Ref(namespace, ""), time.Now())
		return nil, true, nil
	}
	return objects, false, err
}

// lostWithout says what a status lacks when a resource cannot be listed.
var lostWithout = map[kubeapi.Resource]string{
	kubeapi.Pods:        "The status rests on the controller's counts alone: it lists no instance and names no crash.",
	kubeapi.ReplicaSets: "During a rollout, the current revision is told from the Deployment's conditions.",
	kubeapi.Events:      "Failing probes and mounts, refused pods and the reason for a deletion may go unexplained.",
	kubeapi.Jobs:        "Jobs, and the failed runs of CronJobs, are left out.",
	kubeapi.Services:    "The endpoints are incomplete.",
	kubeapi.Ingresses:   "The endpoints are incomplete.",
}

func (l *look) warnDenied(resource kubeapi.Resource, namespace string) {
	where := "in all namespaces"
	if namespace != "" {
		where = "in namespace " + namespace
	}
	lost := cmp.Or(lostWithout[resource], "They are left out.")
	l.warn(app.Warning{
		Summary: "Unable to list " + resource.Plural,
		Detail:  fmt.Sprintf("The %s %s are out of reach. %s Allow this user to list %[1]s for a full status.", resource.Plural, where, lost),
	})
}

// listOf is list, with each object decoded.
func listOf[T any](ctx context.Context, l *look, resource kubeapi.Resource, namespace string, filter kubeapi.Filter) (decoded []*T, denied bool, err error) {
	objects, denied, err := l.list(ctx, resource, namespace, filter)
	for _, object := range objects {
		value, err := kubeapi.Decode[T](object)
		if err != nil {
			return nil, false, err
		}
		decoded = append(decoded, &value)
	}
	return decoded, denied, err
}
