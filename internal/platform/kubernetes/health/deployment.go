package health

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

type replicaSet = appsv1.ReplicaSet

// namedSet finds the ReplicaSet in a Progressing condition's message.
var namedSet = regexp.MustCompile(`(?i)replica ?set "([^"]+)"`)

func readDeployment(object *kubeapi.Object) (*workload, error) {
	d, err := kubeapi.Decode[appsv1.Deployment](object)
	if err != nil {
		return nil, err
	}
	w := newWorkload(object, d.ObjectMeta, d.Spec.Selector, d.Spec.Template)
	w.observed(d.Status.ObservedGeneration)
	w.count(replicasOf(d.Spec.Replicas), d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.ReadyReplicas, d.Status.AvailableReplicas)
	w.revision = d.Annotations["deployment.kubernetes.io/revision"]
	// A paused Deployment still scales, as long as its template has a ReplicaSet.
	if d.Spec.Paused && w.Stale == "" && (w.Outdated > 0 || (w.revision == "" && !w.idle)) {
		w.held = "paused"
	}

	var progressingSet string
	for _, c := range d.Status.Conditions {
		plain := condition{string(c.Type), string(c.Status), c.Reason, c.Message}
		w.conditions = append(w.conditions, plain)
		if c.Type != appsv1.DeploymentProgressing {
			continue
		}
		w.platformState, w.settledAt = c.Reason, c.LastUpdateTime.Time
		if match := namedSet.FindStringSubmatch(c.Message); match != nil && w.Stale == "" && d.Status.UpdatedReplicas > 0 {
			progressingSet = match[1]
		}
		if c.Reason == "ProgressDeadlineExceeded" && w.Stale == "" && w.Progressing != "" {
			w.ending = &ending{plain, app.CauseDeadlineExceeded, c.LastUpdateTime.Time}
		}
	}
	w.lineage = func(pods []*corev1.Pod) lineage { return w.lineageByNames(pods, progressingSet) }
	return w, nil
}

// lineageBySets finds the current ReplicaSet as the controller does, by its template. The revision
// annotation would not do: it names the old set until a Recreate has stopped every pod.
func (w *workload) lineageBySets(sets []*replicaSet) lineage {
	result := lineage{since: w.meta.CreationTimestamp.Time}
	result.owns = func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(sets, func(set *replicaSet) bool { return metav1.IsControlledBy(pod, set) })
	}
	for _, set := range sets {
		if sameTemplate(set.Spec.Template, w.template) && (result.set == nil || set.CreationTimestamp.Before(&result.set.CreationTimestamp)) {
			result.set, result.namePrefix, result.revision = set, set.Name+"-", set.Name
		}
	}
	result.current = func(pod *corev1.Pod) bool { return result.set != nil && metav1.IsControlledBy(pod, result.set) }
	return result
}

func sameTemplate(a, b corev1.PodTemplateSpec) bool {
	for _, template := range []*corev1.PodTemplateSpec{&a, &b} {
		template.Labels = maps.Clone(template.Labels)
		delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	}
	return equality.Semantic.DeepEqual(a, b)
}

// lineageByNames needs no ReplicaSet: each is named after its Deployment and its pods' hash.
func (w *workload) lineageByNames(pods []*corev1.Pod, currentSet string) lineage {
	result := lineage{since: w.meta.CreationTimestamp.Time, owns: func(pod *corev1.Pod) bool {
		// The Deployment's name is cut short in that of a ReplicaSet if both would be too long.
		base, ok := strings.CutSuffix(controllerName(pod), "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
		return ok && (base == w.meta.Name || (len(base) > 200 && strings.HasPrefix(w.meta.Name, base)))
	}}
	if w.Stale == "" && w.Outdated == 0 {
		currentSet = cmp.Or(sharedByLivePods(pods, result.owns, controllerName), currentSet)
	}
	if currentSet != "" {
		result.namePrefix, result.revision = currentSet+"-", currentSet
	}
	result.current = func(pod *corev1.Pod) bool { return controllerName(pod) == currentSet }
	return result
}

func controllerName(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.Name
	}
	return ""
}

// sharedByLivePods returns the value that all of a workload's live pods have, or "" if they differ.
func sharedByLivePods(pods []*corev1.Pod, owns func(*corev1.Pod) bool, valueOf func(*corev1.Pod) string) string {
	var values []string
	for _, pod := range pods {
		if owns(pod) && isLive(pod) {
			values = append(values, valueOf(pod))
		}
	}
	if len(slices.Compact(values)) != 1 {
		return ""
	}
	return values[0]
}

// readReplicaSet also reads a ReplicationController, which differs only in the form of its selector.
func readReplicaSet(object *kubeapi.Object) (*workload, error) {
	set, err := kubeapi.Decode[replicaSet](object)
	if err == nil && object.SameKind(kubeapi.ReplicationControllers) {
		var rc corev1.ReplicationController
		rc, err = kubeapi.Decode[corev1.ReplicationController](object)
		set.Spec.Selector = &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}
	}
	if err != nil {
		return nil, err
	}
	w := newWorkload(object, set.ObjectMeta, set.Spec.Selector, set.Spec.Template)
	w.observed(set.Status.ObservedGeneration)
	w.count(replicasOf(set.Spec.Replicas), set.Status.Replicas, set.Status.Replicas, set.Status.ReadyReplicas, set.Status.AvailableReplicas)
	w.conditions = conditionsOfSet(&set)
	return w, nil
}

func conditionsOfSet(set *replicaSet) []condition {
	var conditions []condition
	for _, c := range set.Status.Conditions {
		conditions = append(conditions, condition{string(c.Type), string(c.Status), c.Reason, c.Message})
	}
	return conditions
}
