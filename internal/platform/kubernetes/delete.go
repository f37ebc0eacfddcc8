package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// aggregationDelay is how long the aggregation controller may take to send a write that it had already decided on.
const aggregationDelay = 500 * time.Millisecond

// teardown is one Deletion under way.
type teardown struct {
	*Client
	app.Deletion
	us owner
	// kept holds the objects whose definition has a keep policy for this occasion.
	kept []app.Object
	// ownersOfKept holds the uids in the owner references of those objects.
	ownersOfKept map[string]bool
}

func (c *Client) newTeardown(deletion app.Deletion) *teardown {
	return &teardown{
		Client: c, Deletion: deletion, us: owner{token: deletion.Ref.Owner, adopted: readMemo(deletion.Ref.Memo).Adopted},
		kept: slices.DeleteFunc(slices.Clone(deletion.Ref.Spec.Objects), func(object app.Object) bool { return !manifest.KeptOn(deletion.Occasion, object.Normal) }),
	}
}

// Delete removes objects in the reverse of the order of writing, each tier gone before the next.
// It leaves what is not ours, and what a keep policy protects.
func (c *Client) Delete(ctx context.Context, deletion app.Deletion) error {
	t := c.newTeardown(deletion)
	if err := t.findOwnersOfKept(ctx); err != nil {
		return err
	}
	objects := pick(deletion.Ref.Spec, deletion.Keys)
	for current := tierInterceptor; current >= tierNamespace; current-- {
		inTier := slices.DeleteFunc(slices.Clone(objects), func(object app.Object) bool { return deletionTier(object) != current })
		doomed, err := mapParallel(ctx, inTier, t.begin)
		if err != nil {
			return err
		}
		for i, object := range doomed {
			if err := c.awaitDeleted(ctx, object); err != nil {
				return fmt.Errorf("deleting %s: %w", inTier[i].Key, err)
			}
		}
	}
	return t.sweepAggregates(ctx, slices.DeleteFunc(objects, func(object app.Object) bool { return !isAggregate(object.Normal) }))
}

// isAggregate reports a ClusterRole whose rules a controller keeps. That controller writes by
// server-side apply, so a write that crosses the deletion makes the role again, without the aggregationRule.
func isAggregate(object definition.Object) bool {
	return object["kind"] == "ClusterRole" && object["aggregationRule"] != nil
}

// deletionTier puts an aggregated role before its parts, whose deletion makes the controller write to it.
func deletionTier(object app.Object) tier {
	if isAggregate(object.Normal) {
		return tierBinding
	}
	return tierOf(object)
}

// sweepAggregates deletes the roles that the controller has made again for some other part.
func (t *teardown) sweepAggregates(ctx context.Context, roles []app.Object) error {
	if len(roles) == 0 {
		return nil
	}
	if err := app.Pause(ctx, aggregationDelay); err != nil {
		return err
	}
	lookups, err := t.lookUpAll(ctx, roles, kubeapi.Direct)
	for _, seen := range lookups {
		if seen.live != nil && !isAggregate(seen.live.tree) && seen.live.annotation(ownerAnnotation) == "" {
			_, failure := t.remove(ctx, seen.declared, seen.live, "")
			err = errors.Join(err, failure)
		}
	}
	return err
}

// begin asks for an object's deletion, and returns what to wait for.
func (t *teardown) begin(ctx context.Context, object app.Object) (doomed doomedObject, err error) {
	freshness := kubeapi.Guarded
	err = retry(ctx, func() error {
		seen, err := t.lookUp(ctx, object, freshness)
		// A shared list may be old. It serves only a plain deletion, which the server refuses if the object has changed since.
		version := ""
		if err == nil && seen.live != nil && freshness == kubeapi.Guarded {
			if t.isPlainDeletion(seen) {
				version = seen.live.Meta.ResourceVersion
			} else {
				seen, err = t.lookUp(ctx, object, kubeapi.Direct)
			}
		}
		if freshness = kubeapi.Direct; err != nil || seen.live == nil {
			return err
		}
		if spared, err := t.spare(ctx, seen); spared || err != nil {
			doomed = doomedObject{}
			return err
		}
		if doomed = (doomedObject{live: seen.live}); !seen.live.terminating() {
			doomed, err = t.remove(ctx, object, seen.live, version)
		}
		return err
	})
	if err != nil {
		return doomedObject{}, fmt.Errorf("deleting %s: %w", object.Key, err)
	}
	if doomed.live != nil && (t.Reason != "" || isWorkload(object)) {
		_ = t.recordEvent(ctx, doomed.live, health.DeletedReason, t.Reason) // A destroy is never blocked, least of all by its own record.
	}
	return doomed, nil
}

func (t *teardown) isPlainDeletion(seen lookup) bool {
	return t.isOurs(seen) && !t.keeps(seen) && !t.mayHoldOthers(seen) && !seen.live.terminating()
}

// spare lets go of an object that is to stay, and reports whether it is one.
func (t *teardown) spare(ctx context.Context, seen lookup) (spared bool, err error) {
	mark := keptMark
	switch object := seen.declared; {
	case t.isOurs(seen) && t.keeps(seen):
	case isNamespace(object) && (!t.isOurs(seen) || t.isShared(seen)):
		return true, t.leaveNamespace(ctx, seen)
	case !t.isOurs(seen):
		return true, nil
	case t.Spares == nil || seen.live.terminating() || !t.mayHoldOthers(seen):
		return false, nil
	default:
		if spared, err = t.Spares(ctx, object.Key); !spared || err != nil {
			return false, err
		}
		mark = sparedMark
	}
	_, err = t.patchMetadata(ctx, seen.live, "annotations", definition.Object{ownerAnnotation: mark})
	return true, err
}

func (t *teardown) isOurs(seen lookup) bool {
	return !t.us.takenByOther(seen.declared.Key, seen.live) && !t.us.borrows(seen.declared, seen.live)
}

// keeps honours a keep policy, in the definition or put on the live object. It also covers a kept object's Namespace and CRD.
func (t *teardown) keeps(seen lookup) bool {
	return manifest.KeptOn(t.Occasion, seen.live.tree) || slices.ContainsFunc(t.kept, func(kept app.Object) bool {
		return kept.Key == seen.declared.Key || containsKey(seen.live, keyOf(kept))
	})
}

func (t *teardown) findOwnersOfKept(ctx context.Context) error {
	lookups, err := t.lookUpAll(ctx, t.kept, kubeapi.Direct)
	for _, seen := range lookups {
		for _, reference := range definition.Objects(seen.live.fields(), "metadata", "ownerReferences") {
			put(&t.ownersOfKept, definition.At[string](reference, "uid"), true)
		}
	}
	return err
}

// mayHoldOthers reports whether an object could take along more than the app's own: other people's objects, or a kept one.
func (t *teardown) mayHoldOthers(seen lookup) bool {
	live := seen.live
	return tierOf(seen.declared) <= tierDefinition || live.SameKind(volumesResource) || t.ownersOfKept[live.Meta.UID] ||
		len(t.ownersOfKept) > 0 && !live.BuiltIn() || len(t.kept) > 0 && live.SameKind(kubeapi.VolumeClaims)
}
