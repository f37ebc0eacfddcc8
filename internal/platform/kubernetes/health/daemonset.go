package health

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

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
func (w *workload) daemonLineage(pods []*corev1.Pod, _ []replicaSet) lineage {
	hashOf := func(pod *corev1.Pod) string { return pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] }
	var hash string
	result := w.directLineage(func(pod *corev1.Pod) bool { return w.onDelete || hashOf(pod) == hash })
	if w.Stale == "" && w.Outdated == 0 {
		hash, _ = sharedByLivePods(pods, result.owns, hashOf)
	}
	for _, pod := range pods {
		if result.owns(pod) && pod.Labels["pod-template-generation"] == w.revision {
			hash = hashOf(pod)
		}
	}
	return result
}
