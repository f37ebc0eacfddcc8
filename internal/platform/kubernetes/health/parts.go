package health

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health/custom"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// emptySearchPause keeps a wait from listing a whole namespace at each poll for a ready object that owns no pod.
const emptySearchPause = 10 * time.Second

// addOwned judges each owned workload as it would be on its own, and the other pods as one more.
func (l *look) addOwned(ctx context.Context, c *customObject) error {
	working := c.reading.State != custom.Ready && c.reading.State != custom.Completed && c.reading.State != custom.Stopped
	id := rolloutID{c.meta.UID, "observed " + strconv.FormatInt(c.meta.Generation, 10)}
	if c.reading.State == custom.Completed && !l.thorough || l.query.Waiting && l.now.Sub(l.memory.foundNothing.get(id)) < emptySearchPause {
		return nil
	}
	found, err := l.ownedBy(ctx, c.object, l.query.Waiting || l.thorough || working && c.reading.State != custom.Silent)
	if err != nil {
		return err
	}
	if l.thorough || c.reading.State > custom.Completed || l.query.Waiting && c.reading.Expected != nil {
		for _, resource := range found.denied {
			l.warnDenied(resource, c.meta.Namespace)
		}
	}
	parts, err := c.partsOf(found)
	if err != nil {
		return err
	}
	settling := l.query.Waiting && c.Stale == "" && c.reading.State <= custom.Ready
	// A list is shared by the apps of one poll, and so may be from just before the controller acted.
	if settling && c.tree["status"] != nil && !l.query.Since.IsZero() && !l.query.Since.After(l.memory.firstSeen(id, 0).at) {
		c.Progressing = "its pods have not been read since its controller saw the change"
	} else if settling && len(parts) == 0 {
		l.memory.foundNothing.Store(id, l.now)
	}
	l.inOwner = true
	defer func() { l.inOwner = false }()
	for _, part := range parts {
		// An operator's Jobs take backups and the like. They count only while it does not call the object ready.
		if part.object.SameKind(kubeapi.Jobs) && (!working || part.meta.CreationTimestamp.Before(&metav1.Time{Time: c.specWrittenAt()})) {
			continue
		}
		judged, err := l.judgeWorkload(ctx, part)
		if err != nil {
			return err
		}
		c.addPart(part, judged, l.query.Waiting)
	}
	return nil
}

func (c *customObject) specWrittenAt() time.Time {
	written, _ := c.writeTimes()
	return written
}

func (c *customObject) partsOf(found owned) ([]*workload, error) {
	var parts []*workload
	for _, object := range found.workloads {
		w, err := ruleFor(object.Resource)(object)
		if err != nil {
			return nil, err
		}
		w.held = "" // Pausing a workload is one of the ways in which an operator steers it.
		parts = append(parts, w)
	}
	if len(found.pods) == 0 {
		return parts, nil
	}
	loose, live := newWorkload(c.object, c.meta, nil, corev1.PodTemplateSpec{}), 0
	for _, object := range found.pods {
		pod, err := kubeapi.Decode[corev1.Pod](object)
		if err != nil {
			return nil, err
		}
		if isLive(&pod) {
			live++
		}
		if isLive(&pod) || c.reading.State >= custom.Blocked || !pod.CreationTimestamp.Time.Before(c.specWrittenAt()) {
			loose.pods = append(loose.pods, &pod)
		}
	}
	loose.Expected, loose.revision = &live, strconv.FormatInt(c.meta.Generation, 10)
	// As for a Job, the pods that have ended then tell what went wrong.
	loose.RunsToEnd = c.reading.State >= custom.Blocked || live == 0 && c.reading.State == custom.Silent
	if loose.pods == nil {
		return parts, nil
	}
	return append(parts, loose), nil
}

func (c *customObject) addPart(part *workload, judged verdict, waiting bool) {
	isLoose, isJob := part.object == c.object, part.object.SameKind(kubeapi.Jobs)
	current := isLoose || isJob || c.reading.CurrentSet == "" || c.reading.CurrentSet == part.meta.Name
	c.sources, c.pods, c.Serving = append(c.sources, judged.sources...), append(c.pods, judged.pods...), c.Serving+judged.Serving
	for _, instance := range judged.instances {
		instance.Component, instance.Current = c.Key, instance.Current && current
		c.instances = append(c.instances, instance)
	}
	if !current {
		// A blue-green rollout keeps its last revision for a while after it has ended.
		if c.reading.State != custom.Ready {
			c.Outdated += judged.Ready + judged.Outdated
		}
		return
	}
	if !isJob && judged.Expected != nil && (!isLoose || *judged.Expected > 0) {
		c.Expected = new(*cmp.Or(c.Expected, new(0)) + *judged.Expected)
		c.Ready, c.Outdated, c.ReadyIDs = c.Ready+judged.Ready, c.Outdated+judged.Outdated, append(c.ReadyIDs, judged.ReadyIDs...)
	}
	if why := cmp.Or(judged.Stale, judged.Progressing); why != "" && c.Progressing == "" {
		c.Progressing = judged.Key + ": " + why
	}
	if c.Stale != "" || c.reading.State == custom.Completed {
		return
	}
	// The operator may be about to replace what it has not touched since our write, and it may try a Job again.
	provisional := isJob || waiting && c.reading.CurrentSet == "" && c.isUntouched(part, judged)
	if !provisional && !c.RunsToEnd {
		c.FailedStarts += judged.FailedStarts
	}
	c.lastFailure = later(c.lastFailure, judged.lastFailure)
	for _, problem := range judged.Problems {
		if provisional {
			problem.Severity = min(problem.Severity, app.Blocked)
		}
		if !isLoose {
			problem.Summary = judged.Key + ": " + problem.Summary
		}
		c.Problems = append(c.Problems, problem)
	}
}

// isUntouched reports a workload, or failing pods without one, from before the provider's last write.
func (c *customObject) isUntouched(part *workload, judged verdict) bool {
	if part.object != c.object {
		return writtenAt(part.meta).Before(c.specWrittenAt())
	}
	return !slices.ContainsFunc(judged.pods, func(pod *corev1.Pod) bool {
		return !pod.CreationTimestamp.Time.Before(c.specWrittenAt()) && slices.ContainsFunc(judged.Problems, func(problem app.Problem) bool {
			return problem.Failure != nil && problem.Failure.Instance == pod.Name
		})
	})
}
