package health

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// workload is an object that has pods, as its own status tells it. The Component is the
// controller's account, which the pods then confirm or correct.
type workload struct {
	app.Component
	object   *kubeapi.Object
	meta     metav1.ObjectMeta
	selector *metav1.LabelSelector
	template corev1.PodTemplateSpec

	observedGeneration *int64
	revision           string
	platformState      string
	conditions         []condition

	// idle is true if the controller says that there is no pod to judge.
	idle bool
	// held is the field of the spec, "paused" or "suspend", that keeps the rollout from going on.
	held string
	// onDelete is true if the controller leaves the pods of an earlier revision as they are.
	onDelete bool
	// settledAt is when the last rollout ended, at the earliest. A younger pod may have replaced a lost one.
	settledAt time.Time
	// ending is the controller's verdict on a rollout or run that it has given up.
	ending *ending

	// lineage tells which of the pods are this workload's, and of which revision.
	lineage func(pods []*corev1.Pod, sets []replicaSet) lineage
}

type ending struct {
	condition
	cause app.Cause
	at    time.Time
}

// lineage sorts pods by owner and revision.
type lineage struct {
	owns, current func(*corev1.Pod) bool
	// namePrefix starts the names of the current pods, and is empty where unknown.
	namePrefix string
	// revision tells this revision from others.
	revision string
	// since is the oldest time at which an event about a vanished pod is about this revision.
	since time.Time
	// set is a Deployment's current ReplicaSet, if it was read.
	set *replicaSet
}

func ruleFor(resource kubeapi.Resource) func(*kubeapi.Object) (*workload, error) {
	switch {
	case resource.SameKind(kubeapi.Deployments):
		return readDeployment
	case resource.SameKind(kubeapi.StatefulSets):
		return readStatefulSet
	case resource.SameKind(kubeapi.DaemonSets):
		return readDaemonSet
	case resource.SameKind(kubeapi.Jobs):
		return readJob
	case resource.SameKind(kubeapi.ReplicaSets):
		return readReplicaSet
	case resource.SameKind(kubeapi.ReplicationControllers):
		return readReplicationController
	case resource.SameKind(kubeapi.Pods):
		return readPod
	}
	return nil
}

func newWorkload(object *kubeapi.Object, meta metav1.ObjectMeta, selector *metav1.LabelSelector, template corev1.PodTemplateSpec) *workload {
	w := &workload{
		Component: app.Component{Key: object.String()},
		object:    object, meta: meta, selector: selector, template: template,
		settledAt: meta.CreationTimestamp.Add(2 * time.Second),
	}
	w.lineage = func([]*corev1.Pod, []replicaSet) lineage { return w.directLineage(always) }
	return w
}

func always(*corev1.Pod) bool { return true }

// directLineage is that of a workload that owns its pods itself.
func (w *workload) directLineage(current func(*corev1.Pod) bool) lineage {
	return lineage{
		owns:       func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, &w.meta) },
		current:    current,
		namePrefix: w.meta.Name + "-",
		revision:   w.revision,
		since:      writtenAt(w.meta),
	}
}

func (w *workload) observed(generation int64) {
	w.observedGeneration = &generation
	if generation < w.meta.Generation {
		w.Stale = fmt.Sprintf("the %s controller has not yet seen generation %d", w.object.Kind, w.meta.Generation)
	}
}

// count takes a controller's counters. They do not say which revision the ready pods are of, so
// the outdated ones are assumed ready first.
func (w *workload) count(expected, existing, updated, ready, available int32) {
	w.Expected = new(int(expected))
	w.Outdated = int(max(0, existing-updated))
	w.Ready = max(0, int(ready)-w.Outdated)
	w.Serving = int(ready)
	w.idle = w.Stale == "" && expected == 0 && existing == 0
	switch {
	case updated < expected:
		w.Progressing = fmt.Sprintf("%d of %d pods of this revision have been created", updated, expected)
	case existing > expected:
		w.Progressing = fmt.Sprintf("%d pods have yet to stop", existing-expected)
	case available < expected:
		w.Progressing = fmt.Sprintf("%d of %d pods are available", available, expected)
	}
	w.platformState = "RolledOut"
	if w.Progressing != "" {
		w.platformState = "RollingOut"
	}
}

// replicasOf gives the count that the server defaults to 1.
func replicasOf(replicas *int32) int32 {
	if replicas == nil {
		return 1
	}
	return *replicas
}

// writtenAt is when someone last changed the object, other than its status.
func writtenAt(meta metav1.ObjectMeta) time.Time {
	last := meta.CreationTimestamp.Time
	for _, entry := range meta.ManagedFields {
		if entry.Subresource != "status" && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

// declares reports whether the provider's own definition sets a field of the spec.
func declares(meta metav1.ObjectMeta, field string) bool {
	return slices.ContainsFunc(meta.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var owned fieldpath.Set
		return strings.HasPrefix(entry.Manager, manifest.FieldManager) && entry.FieldsV1 != nil &&
			owned.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) == nil && owned.Has(fieldpath.MakePathOrDie("spec", field))
	})
}
