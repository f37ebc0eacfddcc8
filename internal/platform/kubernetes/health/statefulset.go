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

	w.lineage = func([]*corev1.Pod, []replicaSet) lineage {
		return w.directLineage(func(pod *corev1.Pod) bool {
			ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, s.Name+"-"))
			return pod.Labels[appsv1.StatefulSetRevisionLabel] == s.Status.UpdateRevision || (err == nil && ordinal < int(firstOrdinal+spared))
		})
	}
	return w, nil
}
