package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// mustGo is false of the successor that an attempt with a lost answer, or a killed apply, has made.
// Endpoints count as recreated only because they go with their Service.
func (w *objectWrite) mustGo(live *liveObject) bool {
	if w.predecessor != nil {
		return live.Meta.UID == w.predecessor.Meta.UID
	}
	return w.startsHookAgain(live) ||
		w.action == app.ActionRecreate && !w.unsure && !live.SameKind(endpointsResource) && (len(w.diffs) > 0 || !w.hasRestarted(live))
}

// deletePredecessor deletes an object that is to be recreated, unless its successor would be refused.
func (w *objectWrite) deletePredecessor(ctx context.Context, live *liveObject) error {
	if err := w.trySuccessor(ctx, w.ref, w.creationBody(w.object, live), live); err != nil && !serverSays(err, "does not support dry run") {
		return err
	}
	if live.SameKind(kubeapi.Services) && w.endpoints == nil {
		ref := endpointsResource.Ref(live.Namespace, live.Name)
		if _, declared := w.running[ref.String()]; declared || !hasSelector(live.tree) && !hasSelector(w.object.Normal) {
			var err error
			if w.endpoints, err = w.read(ctx, ref, kubeapi.Direct); err != nil {
				return fmt.Errorf("reading %s, which would go with it: %w", ref, err)
			}
		}
	}
	w.predecessor = live
	w.notes.addRestartsDue(w.restartsDue) // The note on the successor comes too late if that cannot be written.
	doomed, err := w.remove(ctx, w.object, live, "")
	if err != nil {
		return err
	}
	if err := w.awaitDeleted(ctx, doomed); err != nil {
		return err
	}
	return w.freeVolume(ctx, live)
}

// finishRecreation restores what went with the predecessor, and the predecessor too if its successor was not written.
func (w *objectWrite) finishRecreation(ctx context.Context, failure error) error {
	if w.predecessor == nil {
		return failure
	}
	// Even an apply that is out of time or interrupted must not leave the app without the object.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), faultPatience)
	defer cancel()
	if failure != nil {
		failure = errors.Join(explain(w.object, failure), w.putBack(ctx))
	}
	if w.endpoints != nil {
		if err := w.createAgain(ctx, w.endpoints); err != nil {
			failure = errors.Join(failure, fmt.Errorf("%s went with its Service, and could not be written again: %w", w.endpoints.Ref, err))
		}
	}
	if failure != nil {
		return explainedError{failure}
	}
	return nil
}

// putBack says what exists now, or returns nil if that is the predecessor, untouched.
func (w *objectWrite) putBack(ctx context.Context) error {
	key, old := w.object.Key, w.predecessor
	live, err := w.read(ctx, w.ref, kubeapi.Direct)
	if err == nil && live != nil && live.Meta.UID == old.Meta.UID && !live.terminating() {
		return nil
	}
	w.unsure = true
	phase := definition.At[string](old.tree, "status", "phase")
	switch {
	case err != nil:
		return fmt.Errorf("the old %s was deleted for this, and it is not known what exists now: %w", key, err)
	case live != nil && live.Meta.UID != old.Meta.UID:
		return fmt.Errorf("the old %s was deleted, and a new one exists", key)
	case live != nil:
		return fmt.Errorf("the old %s is being deleted, and the next apply makes the new one", key)
	case w.object.RunsOnce || old.SameKind(kubeapi.Pods) && (phase == "Succeeded" || phase == "Failed"):
		return fmt.Errorf("the old %s had been deleted for this, and is not put back, since it would run again", key)
	case old.SameKind(kubeapi.VolumeClaims):
		return fmt.Errorf("the old %s had been deleted for this, and cannot be put back", key)
	}
	if err := w.createAgain(ctx, old); err != nil {
		return fmt.Errorf("the old %s had been deleted for this, and no longer exists: it could not be put back: %w", key, err)
	}
	return fmt.Errorf("the old %s had been deleted for this, and was put back as it was", key)
}

// createAgain makes a deleted object anew. Its managedFields go along, so that each field keeps its owner.
func (c *Client) createAgain(ctx context.Context, old *liveObject) error {
	body := definition.CloneObject(old.tree)
	delete(body, "status")
	for _, name := range []string{"resourceVersion", "uid", "generation", "creationTimestamp"} {
		definition.Delete(body, definition.Fields("metadata", name))
	}
	c.baselines.forget(old.String())
	return retry(ctx, func() error {
		_, err := c.api.Create(ctx, old.Ref, definition.Marshal(body), kubeapi.WriteOptions{Manager: manifest.FieldManager})
		if kubeapi.IsConflict(err) { // An earlier attempt's answer was lost.
			return nil
		}
		return err
	})
}

// trySuccessor checks an object as a new one, although a namesake may exist: a plain create validates before it looks
// for one. The namesake still holds its quota, ports and address. Unless it is given, any port may yet become free.
func (c *Client) trySuccessor(ctx context.Context, ref kubeapi.Ref, body definition.Object, namesake *liveObject) error {
	_, err := c.api.Create(ctx, ref, definition.Marshal(body), dryRun)
	causes := causesOf(err)
	onlyTaken := len(causes) > 0 && !slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool {
		path, _ := definition.ParsePath(cause.Field)
		port, _ := definition.Get(body, path)
		othersPort := namesake != nil && strings.HasSuffix(cause.Field, ".nodePort") &&
			!slices.ContainsFunc(definition.Objects(namesake.tree, "spec", "ports"), func(held definition.Object) bool { return definition.Equal(held["nodePort"], port) })
		return othersPort || !strings.Contains(cause.Message, "already allocated")
	})
	if kubeapi.IsConflict(err) || serverSays(err, "exceeded quota") || onlyTaken {
		return nil
	}
	return err
}

// leftoverCost compares an object that is new to the definition and yet exists: a killed
// apply made it, or a keep policy spared it, perhaps in another form.
func (r *release) leftoverCost(notes *memo, object app.Object, live *liveObject) (app.Action, []definition.Difference) {
	found := notes.Project(object, live.tree)
	for _, path := range ignoredIn(r.Ref, object) {
		found.Normal = definition.CloneObject(found.Normal)
		definition.Overlay(found.Normal, object.Normal, path)
	}
	diffs := definition.Diff(found.Normal, object.Normal)
	// A secret always differs from its placeholder, which is no reason to run a Job twice.
	certain := slices.DeleteFunc(slices.Clone(diffs), func(diff definition.Difference) bool {
		text, _ := diff.To.(string)
		return secrets.HasPlaceholder(text)
	})
	format := manifest.Format{}
	change := format.Classify(app.Comparison{
		From: app.Spec{Objects: []app.Object{found}}, To: app.Spec{Objects: []app.Object{object}},
		Diffs: map[string][]definition.Difference{object.Key: certain},
	})
	action := change.Objects[object.Key]
	if format.StoredData(found, nil) != "" || len(change.DataLoss) > 0 {
		action = min(action, app.ActionRestart) // The server then refuses what cannot change in place.
	}
	return action, diffs
}
