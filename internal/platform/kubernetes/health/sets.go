package health

import (
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// readStatefulSet counts as current every pod that the controller will leave alone: those below
// the partition, and all of them under OnDelete. No wait could end otherwise.
func readStatefulSet(object *kubeapi.Object) (*workload, error) {
	s, err := kubeapi.Decode[appsv1.StatefulSet](object)
	if err != nil {
		return nil, err
	}
	w := newWorkload(object, s.ObjectMeta, s.Spec.Selector, s.Spec.Template)
	w.observed(s.Status.ObservedGeneration)
	w.revision = s.Status.UpdateRevision

	expected := replicasOf(s.Spec.Replicas)
	var spared, firstOrdinal int32
	if rolling := s.Spec.UpdateStrategy.RollingUpdate; rolling != nil && rolling.Partition != nil {
		spared = min(*rolling.Partition, expected)
	}
	if s.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		spared, w.onDelete = expected, s.Status.UpdatedReplicas < s.Status.Replicas
	}
	if s.Spec.Ordinals != nil {
		firstOrdinal = s.Spec.Ordinals.Start
	}
	w.count(expected, s.Status.Replicas, min(s.Status.UpdatedReplicas+spared, s.Status.Replicas), s.Status.ReadyReplicas, s.Status.AvailableReplicas)

	w.lineage = func([]*corev1.Pod) lineage {
		return w.directLineage(func(pod *corev1.Pod) bool {
			ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, s.Name+"-"))
			return pod.Labels[appsv1.StatefulSetRevisionLabel] == s.Status.UpdateRevision || (err == nil && ordinal < int(firstOrdinal+spared))
		})
	}
	return w, nil
}

func readDaemonSet(object *kubeapi.Object) (*workload, error) {
	d, err := kubeapi.Decode[appsv1.DaemonSet](object)
	if err != nil {
		return nil, err
	}
	w := newWorkload(object, d.ObjectMeta, d.Spec.Selector, d.Spec.Template)
	w.observed(d.Status.ObservedGeneration)
	w.revision = d.Annotations[appsv1.DeprecatedTemplateGeneration]

	updated := d.Status.UpdatedNumberScheduled
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		w.onDelete, updated = updated < d.Status.CurrentNumberScheduled, d.Status.CurrentNumberScheduled
	}
	w.count(d.Status.DesiredNumberScheduled, d.Status.CurrentNumberScheduled, updated, d.Status.NumberReady, d.Status.NumberAvailable)
	if d.Status.ObservedGeneration == 0 {
		w.Expected = nil // Only the controller knows on how many nodes the pod fits.
	}
	w.lineage = w.daemonLineage
	return w, nil
}

// daemonLineage finds the current hash without the right to read ControllerRevisions. It is that
// of a pod made from the present template or, after a revert, the one that all pods have.
func (w *workload) daemonLineage(pods []*corev1.Pod) lineage {
	hashOf := func(pod *corev1.Pod) string { return pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] }
	var hash string
	result := w.directLineage(func(pod *corev1.Pod) bool { return w.onDelete || hashOf(pod) == hash })
	if w.Stale == "" && w.Outdated == 0 {
		hash = sharedByLivePods(pods, result.owns, hashOf)
	}
	for _, pod := range pods {
		if result.owns(pod) && pod.Labels["pod-template-generation"] == w.revision {
			hash = hashOf(pod)
		}
	}
	return result
}
