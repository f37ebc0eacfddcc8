package health

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// workload is an object that has pods, as its own status tells it. The Component is the
// controller's account, which the pods then confirm or correct.
type workload struct {
	app.Component
	object   *kubeapi.Object
	meta     metav1.ObjectMeta
	selector *metav1.LabelSelector
	template corev1.PodTemplateSpec
	// pods is set where no selector finds them: for a bare pod, and for those that a custom object owns itself.
	pods []*corev1.Pod

	observedGeneration *int64
	revision           string
	platformState      string
	conditions         []condition

	// idle is true if the controller says that there is no pod to judge.
	idle bool
	// podless is true if no pod is wanted, and the controller had none when it last looked.
	podless bool
	// held is the field of the spec, "paused" or "suspend", that keeps the rollout from going on.
	held string
	// onDelete is true if the controller leaves the pods of an earlier revision as they are.
	onDelete bool
	// settledAt is when the last rollout ended, at the earliest. A younger pod may have replaced a lost one.
	settledAt time.Time
	// ending is the controller's verdict on a rollout or run that it has given up.
	ending *ending

	// lineage tells which of the pods are this workload's, and of which revision.
	lineage func(pods []*corev1.Pod) lineage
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

// readers holds, by group and kind, how to read each of Kubernetes' own workloads.
var readers = map[[2]string]func(*kubeapi.Object) (*workload, error){
	{"apps", "Deployment"}:        readDeployment,
	{"apps", "StatefulSet"}:       readStatefulSet,
	{"apps", "DaemonSet"}:         readDaemonSet,
	{"apps", "ReplicaSet"}:        readReplicaSet,
	{"", "ReplicationController"}: readReplicaSet,
	{"batch", "Job"}:              readJob,
	{"", "Pod"}:                   readPod,
}

func ruleFor(resource kubeapi.Resource) func(*kubeapi.Object) (*workload, error) {
	return readers[[2]string{resource.Group, resource.Kind}]
}

func newWorkload(object *kubeapi.Object, meta metav1.ObjectMeta, selector *metav1.LabelSelector, template corev1.PodTemplateSpec) *workload {
	w := &workload{
		Component: app.Component{Key: object.String()},
		object:    object, meta: meta, selector: selector, template: template,
		settledAt: meta.CreationTimestamp.Add(2 * time.Second),
	}
	w.lineage = func([]*corev1.Pod) lineage { return w.directLineage(always) }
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
	w.podless = expected == 0 && existing == 0
	w.idle = w.Stale == "" && w.podless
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
func replicasOf(replicas *int32) int32 { return *cmp.Or(replicas, new(int32(1))) }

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
	return setBy(meta, manifest.FieldManager, "spec", field)
}

// setBy takes the start of a field manager's name.
func setBy(meta metav1.ObjectMeta, manager string, path ...string) bool {
	return slices.ContainsFunc(meta.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(entry.Manager, manager) && owns(entry, path...)
	})
}

// owns reports whether a manager owns a field, or anything below it.
func owns(entry metav1.ManagedFieldsEntry, path ...string) bool {
	owned := &fieldpath.Set{}
	if entry.FieldsV1 == nil || owned.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
		return false
	}
	for _, name := range path[:len(path)-1] {
		owned = owned.WithPrefix(fieldpath.PathElement{FieldName: &name})
	}
	last := fieldpath.PathElement{FieldName: &path[len(path)-1]}
	return owned.Members.Has(last) || !owned.WithPrefix(last).Empty()
}

// masterOf picks the controller that stands for an app: that of the workload in most need of
// attention, and among equals that of the first key.
func masterOf(verdicts []verdict) app.Master {
	order := []app.State{app.StateFailed, app.StatePartial, app.StateDeploying, app.StateDeployed, app.StateStopped, app.StateCompleted}
	candidates := slices.DeleteFunc(slices.Clone(verdicts), func(v verdict) bool { return v.master.State == "" })
	if len(candidates) == 0 {
		return app.Master{State: app.MasterUnknown}
	}
	master := slices.MinFunc(candidates, func(a, b verdict) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.State()), slices.Index(order, b.State())), cmp.Compare(a.Key, b.Key))
	}).master
	// A failed master fails the whole app, which a failed Job beside a serving Deployment must not.
	if master.State == app.MasterFailed && slices.ContainsFunc(verdicts, func(v verdict) bool { return v.Serving > 0 }) {
		master.State = app.MasterRunning
	}
	return master
}

// master describes the workload's controller by what it has written on the workload.
func (w *workload) master() app.Master {
	master := app.Master{
		State: app.MasterRunning, PlatformState: w.platformState, ID: w.object.String(),
		Diagnostics: secrets.PlatformWords(describeConditions(w.conditions)), Attributes: map[string]string{},
	}
	if w.observedGeneration != nil {
		master.Attributes["generation"] = strconv.FormatInt(w.object.Meta.Generation, 10)
		master.Attributes["observed_generation"] = strconv.FormatInt(*w.observedGeneration, 10)
	}
	if w.revision != "" {
		master.Attributes["revision"] = w.revision
	}
	switch {
	case w.Phase == app.PhaseCompleted:
		master.State = app.MasterFinished
	case w.Phase == app.PhaseFailed:
		master.State = app.MasterFailed
	case w.Stale != "":
		master.State, master.PlatformState, master.Diagnostics = app.MasterStarting, "NotObserved", secrets.PlatformWords(w.Stale)
	}
	return master
}

// condition is the part that the conditions of all kinds share.
type condition struct{ Type, Status, Reason, Message string }

func findCondition(conditions []condition, kind, status string) (condition, bool) {
	i := slices.IndexFunc(conditions, func(c condition) bool { return c.Type == kind && c.Status == status })
	if i < 0 {
		return condition{}, false
	}
	return conditions[i], true
}

// describeConditions gives a line for each, in a fixed order: controllers reorder them freely.
func describeConditions(conditions []condition) string {
	lines := make([]string, len(conditions))
	for i, c := range conditions {
		lines[i] = c.Type + "=" + c.Status
		if c.Reason != "" {
			lines[i] += fmt.Sprintf(" (%s)", c.Reason)
		}
		if c.Message != "" {
			lines[i] += ": " + c.Message
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
