package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// doomedObject is an object whose deletion has been asked for, with the server's answer. It is zero if there is none to wait for.
type doomedObject struct {
	live   *liveObject
	answer kubeapi.Deleted
}

// remove has a workload outlast its pods, so that its absence means that they have stopped.
// Given a resourceVersion, it deletes the object only at that version.
func (c *Client) remove(ctx context.Context, object app.Object, live *liveObject, version string) (doomedObject, error) {
	options := kubeapi.DeleteOptions{UID: live.Meta.UID, ResourceVersion: version}
	if isWorkload(object) && !live.SameKind(kubeapi.Pods) && (version == "" || !c.hasNoPods(ctx, live)) {
		options.Propagation = metav1.DeletePropagationForeground
	}
	// A user who cannot see whether the object owns a claim leaves all that it owns on the cluster.
	if canOrphan(object) {
		if _, err := c.listMetadata(ctx, kubeapi.VolumeClaims.Ref(live.Namespace, ""), time.Time{}); kubeapi.IsForbidden(err) {
			options.Propagation = metav1.DeletePropagationOrphan
		}
	}
	answer, err := c.api.BeginDelete(ctx, live.Ref, options)
	return doomedObject{live: live, answer: answer}, err
}

const (
	// generatedNameStem is how much of a name the server keeps before it adds a random ending.
	generatedNameStem = 58
	// podListLifetime is how long the deletions of a run share one list of a namespace's pods.
	podListLifetime = 5 * time.Second
)

// hasNoPods finds a Deployment that is at rest at zero replicas, whose deletion need not wait for the garbage collector.
// Its status leaves out the pods that are still stopping, so the namespace's pods are looked at too.
func (c *Client) hasNoPods(ctx context.Context, live *liveObject) bool {
	wanted, counted := definition.AsInt(definition.At[definition.Node](live.tree, "spec", "replicas"))
	if !live.SameKind(kubeapi.Deployments) || !counted || wanted > 0 || !hasObserved(live.Object, live.Meta.Generation) ||
		definition.At[definition.Node](live.tree, "status", "replicas") != nil {
		return false
	}
	stem := live.Name + "-"
	stem = stem[:min(len(stem), generatedNameStem)]
	pods, err := c.listMetadata(ctx, kubeapi.Pods.Ref(live.Namespace, ""), time.Now().Add(-podListLifetime))
	return err == nil && !slices.ContainsFunc(pods, func(pod *kubeapi.Object) bool { return strings.HasPrefix(pod.Name, stem) })
}

// canOrphan reports a built-in kind whose dependents need not go with it. A workload's pods must, and a Service's EndpointSlices.
func canOrphan(object app.Object) bool {
	return kindOf(object) == keyOf(object).Kind && !slices.Contains([]tier{tierNamespace, tierDefinition, tierService, tierWorkload}, tierOf(object))
}

// awaitDeleted is awaitGone, with no poll where the answer to the deletion or a watch tells that the object has gone.
func (c *Client) awaitDeleted(ctx context.Context, doomed doomedObject) error {
	gone, terminating := doomed.answer.Gone, doomed.answer.Terminating
	if terminating != nil && terminating.BuiltIn() && tiers[terminating.Kind] == tierWorkload {
		briefly, cancel := context.WithTimeout(ctx, watchPatience)
		defer cancel()
		_, gone = c.api.Await(briefly, terminating, func(*kubeapi.Object) bool { return false })
	}
	if gone && !doomed.live.SameKind(kubeapi.CRDs) {
		return nil
	}
	return c.awaitGone(ctx, doomed.live)
}

// awaitGone returns once this very object no longer exists; a namesake may.
func (c *Client) awaitGone(ctx context.Context, doomed *liveObject) error {
	if doomed == nil {
		return nil
	}
	last := doomed
	err := poll(ctx, "its deletion", func() (bool, error) {
		live, err := c.read(ctx, doomed.Ref, kubeapi.Poll)
		last = cmp.Or(live, last)
		return live == nil || live.Meta.UID != doomed.Meta.UID, err
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("it is still being deleted%s: %w", holdUp(last), ctx.Err())
	}
	if kind := definedKind(doomed.tree); err == nil && doomed.SameKind(kubeapi.CRDs) {
		return c.api.ForgetKind(ctx, kind.Group, kind.Kind)
	}
	return err
}

var finalizerReasons = map[string]string{
	metav1.FinalizerDeleteDependents: "its pods have not all stopped", "kubernetes.io/pvc-protection": "a pod still uses the claim",
}

// holdUp says what keeps an object from going, as the end of a sentence.
func holdUp(live *liveObject) string {
	var reasons []string
	for _, finalizer := range live.Meta.Finalizers {
		reasons = append(reasons, "the finalizer "+finalizer+" ("+cmp.Or(finalizerReasons[finalizer], "its controller has yet to remove it")+")")
	}
	if live.SameKind(kubeapi.Namespaces) {
		for _, message := range slices.Sorted(maps.Values(live.conditions("True"))) {
			reasons = append(reasons, "its content ("+message+")")
		}
	}
	if len(reasons) == 0 {
		return ""
	}
	return ", held up by " + strings.Join(reasons, " and ")
}
