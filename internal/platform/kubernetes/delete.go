package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// teardown is one Deletion under way.
type teardown struct {
	*Client
	app.Deletion
	us owner
}

// Delete removes objects in the reverse of the order of writing, each tier gone before the next.
// It leaves what is not ours, and what a keep policy protects.
func (c *Client) Delete(ctx context.Context, deletion app.Deletion) error {
	t := &teardown{Client: c, Deletion: deletion, us: owner{token: deletion.Ref.Owner, adopted: readMemo(deletion.Ref.Memo).Adopted}}
	objects := pick(deletion.Ref.Spec, deletion.Keys)
	for current := tierInterceptor; current >= tierNamespace; current-- {
		inTier := slices.DeleteFunc(slices.Clone(objects), func(object app.Object) bool { return tierOf(object) != current })
		doomed, err := mapParallel(ctx, inTier, t.begin)
		if err != nil {
			return err
		}
		for i, live := range doomed {
			if err := c.awaitGone(ctx, live); err != nil {
				return fmt.Errorf("deleting %s: %w", inTier[i].Key, err)
			}
		}
	}
	return nil
}

// begin asks for an object's deletion, and returns what to wait for.
func (t *teardown) begin(ctx context.Context, object app.Object) (doomed *liveObject, err error) {
	err = retry(ctx, func() error {
		seen, err := t.lookUp(ctx, object, kubeapi.Direct)
		live := seen.live
		if err != nil || live == nil {
			return err
		}
		if spared, err := t.spare(ctx, object, live); spared {
			return err
		}
		doomed = live
		if live.terminating() {
			return nil
		}
		return t.remove(ctx, object, live)
	})
	if err != nil {
		return nil, fmt.Errorf("deleting %s: %w", object.Key, err)
	}
	if doomed != nil && (t.Reason != "" || isWorkload(object)) {
		_ = t.recordEvent(ctx, doomed, health.DeletedReason, t.Reason) // A destroy is never blocked, least of all by its own record.
	}
	return doomed, nil
}

// spare lets go of an object that is to stay, and reports whether it is one.
func (t *teardown) spare(ctx context.Context, object app.Object, live *liveObject) (bool, error) {
	ours := !t.us.takenByOther(object.Key, live) && !t.us.borrows(object, live)
	// A keep policy also spares the Namespace that the kept object lives in.
	kept := manifest.HasKeepPolicy(live.tree) || slices.ContainsFunc(t.Ref.Spec.Objects, func(other app.Object) bool {
		return (other.Key == object.Key || isNamespace(object) && keyOf(other).Namespace == live.Name) && manifest.HasKeepPolicy(other.Normal)
	})
	switch {
	case ours && kept:
		_, err := t.patchMetadata(ctx, live, "annotations", definition.Object{ownerAnnotation: keptMark})
		return true, err
	case isNamespace(object):
		return t.leaveNamespace(ctx, object, live)
	}
	return !ours, nil
}

// remove has a workload outlast its pods, so that its absence means that they have stopped.
func (c *Client) remove(ctx context.Context, object app.Object, live *liveObject) error {
	options := kubeapi.DeleteOptions{UID: live.Meta.UID}
	if isWorkload(object) && !live.SameKind(kubeapi.Pods) {
		options.Propagation = metav1.DeletePropagationForeground
	}
	return c.api.Delete(ctx, live.Ref, options)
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
