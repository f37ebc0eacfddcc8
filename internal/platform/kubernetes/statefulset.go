package kubernetes

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// deleteStuckPods deletes the pods that keep a StatefulSet from taking a new template. Its controller
// waits for an unready pod to become ready before it replaces any, so a fix never arrives:
// https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/#forced-rollback
func (r *release) deleteStuckPods(ctx context.Context, written *liveObject) {
	ctx, cancel := context.WithTimeout(ctx, faultPatience)
	defer cancel()
	err := poll(ctx, "its controller", func() (bool, error) {
		live, err := r.read(ctx, written.Ref, kubeapi.Direct)
		if err != nil || live == nil || !isObserved(live) {
			return live == nil, err
		}
		stuck, err := r.stuckPods(ctx, live, kubeapi.Direct)
		for _, pod := range stuck {
			if err := r.api.Delete(ctx, pod.Ref, kubeapi.DeleteOptions{UID: pod.Meta.UID}); err != nil && !kubeapi.IsConflict(err) {
				return false, err
			}
		}
		return err == nil, err
	})
	if err != nil {
		r.receipt.Warnings = append(r.receipt.Warnings, app.Warning{
			Summary: "Unable to clear a StatefulSet's stuck pods",
			Detail:  fmt.Sprintf("%s: %v. If its rollout does not begin, delete the pod that is not ready.", written.Ref, err),
		})
	}
}

// statePartition spells out the default of 0, which the server leaves out beside an explicit "type: RollingUpdate". Without it the controller
// makes a deleted pod again at the old revision if that pod had no node (newVersionedStatefulSetPod), so deleteStuckPods would achieve nothing.
func statePartition(body definition.Object, live *liveObject) {
	strategy := definition.At[definition.Object](body, "spec", "updateStrategy")
	if !live.SameKind(kubeapi.StatefulSets) || strategy["type"] != string(appsv1.RollingUpdateStatefulSetStrategyType) || strategy["rollingUpdate"] != nil {
		return
	}
	if running, _ := definition.AsInt(definition.At[definition.Object](live.tree, "spec", "updateStrategy", "rollingUpdate")["partition"]); running == 0 {
		strategy["rollingUpdate"] = definition.Object{"partition": definition.Int(0)}
	}
}

// isStuck finds what an apply that was killed before deleteStuckPods left behind. Without the right to list pods, nothing is.
func (c *Client) isStuck(ctx context.Context, live *liveObject, freshness kubeapi.Freshness) bool {
	if !live.SameKind(kubeapi.StatefulSets) || !isObserved(live) {
		return false
	}
	stuck, _ := c.stuckPods(ctx, live, freshness)
	return len(stuck) > 0
}

func isObserved(live *liveObject) bool {
	observed, _ := definition.AsInt(definition.At[definition.Object](live.tree, "status")["observedGeneration"])
	return observed >= live.Meta.Generation
}

// stuckPods are the unready pods of an earlier revision that the rollout is meant to replace.
// There are none while the rollout moves, or while the new revision is itself in trouble.
func (c *Client) stuckPods(ctx context.Context, live *liveObject, freshness kubeapi.Freshness) ([]*kubeapi.Object, error) {
	set, err := kubeapi.Decode[appsv1.StatefulSet](live.Object)
	status := set.Status
	if err != nil || set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType || max(status.ReadyReplicas, status.UpdatedReplicas) >= status.Replicas {
		return nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	if err != nil {
		return nil, err
	}
	pods, err := c.api.Select(ctx, kubeapi.Pods, set.Namespace, kubeapi.Filter{Labels: selector}, freshness)
	if err != nil {
		return nil, err
	}
	var stuck []*kubeapi.Object
	for _, object := range pods {
		pod, err := parseLive(object)
		if err != nil {
			return nil, err
		}
		switch _, ready := pod.conditions("True")["Ready"]; {
		case !pod.OwnedBy(live.Meta.UID) || ready || pod.terminating():
		case pod.Meta.Labels[appsv1.StatefulSetRevisionLabel] == status.UpdateRevision:
			return nil, nil
		case !isPartitionedOff(set, pod):
			stuck = append(stuck, object)
		}
	}
	return stuck, nil
}

func isPartitionedOff(set appsv1.StatefulSet, pod *liveObject) bool {
	rolling := set.Spec.UpdateStrategy.RollingUpdate
	if rolling == nil || rolling.Partition == nil {
		return false
	}
	first := int(*rolling.Partition)
	if set.Spec.Ordinals != nil {
		first += int(set.Spec.Ordinals.Start)
	}
	ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, set.Name+"-"))
	return err != nil || ordinal < first
}
