package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// objectWrite brings one object to its wanted form, over as many attempts as that takes.
type objectWrite struct {
	*release
	object app.Object
	action app.Action
	diffs  []definition.Difference
	ref    kubeapi.Ref
	// attempted is false until the first request, which for a new object need not be a read.
	attempted bool
	// predecessor is the object that a recreation deletes, and endpoints what goes with it if it is a Service.
	predecessor, endpoints *liveObject
	// restartsDue are the restarts that this write makes necessary, and nil until that is known.
	restartsDue  map[string]string
	done, unsure bool
}

func (w *objectWrite) run(ctx context.Context) (err error) {
	unchecked := w.vacancies.beginWrite(w.object.Key)
	if w.ref, err = w.locate(ctx, w.object); err != nil {
		return err
	}
	if err := w.stopLeavingAutoscalers(ctx); err != nil {
		return err
	}
	w.baselines.forget(w.object.Key)
	var answer *liveObject
	err = retry(ctx, func() (err error) {
		answer, err = w.attempt(ctx)
		return err
	})
	if unchecked {
		err = w.concludeUnchecked(ctx, answer, err)
	}
	w.done = err == nil
	if err = w.finishRecreation(ctx, err); err != nil || answer == nil {
		return err
	}
	w.noteWritten(w.object, answer)
	if isHook(w.object) {
		w.notes.setHook(w.object.Key, manifest.HookWritten)
	}
	w.recordChange(ctx, w.object, answer)
	switch {
	case w.ref.SameKind(kubeapi.CRDs):
		return w.awaitEstablished(ctx, answer)
	case w.ref.SameKind(kubeapi.StatefulSets) && w.action == app.ActionRestart:
		w.deleteStuckPods(ctx, answer)
	}
	return nil
}

// stopLeavingAutoscalers deletes, ahead of their turn, the autoscalers that would undo a count that the definition now declares.
func (w *objectWrite) stopLeavingAutoscalers(ctx context.Context) error {
	if _, counted := definition.Get(w.object.Normal, replicasPath); !counted {
		return nil
	}
	var keys []string
	for key, action := range w.Change.Objects {
		if action == app.ActionDelete && manifest.Scales(w.running[key].Normal, keyOf(w.object)) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return w.Delete(ctx, app.Deletion{Ref: w.Ref, Keys: keys, Reason: w.Reason})
}

// attempt returns nil where there was nothing to write.
func (w *objectWrite) attempt(ctx context.Context) (*liveObject, error) {
	live, err := w.current(ctx)
	if err != nil {
		return nil, err
	}
	if err := w.checkClaim(w.object, live); err != nil {
		return nil, err
	}
	borrowed := w.us.borrows(w.object, live)
	setMember(&w.notes.Borrowed, w.object.Key, borrowed)
	if borrowed {
		return w.labelNamespace(ctx, w.object, live)
	}
	if _, expired := w.notes.Jobs[w.object.Key]; expired && live == nil && !w.adds(w.object) && w.action != app.ActionRecreate {
		return nil, nil // A new label is no reason to run a finished Job again.
	}
	if live != nil && w.adds(w.object) && w.predecessor == nil {
		w.action, w.diffs = w.leftoverCost(w.notes, w.object, live)
	}
	if w.restartsDue == nil {
		if w.restartsDue, err = w.restartsAfter(ctx, w.object, live, w.diffs); err != nil {
			w.restartsDue = nil
			return nil, err
		}
	}
	if live != nil && w.mustGo(live) {
		if err := w.deletePredecessor(ctx, live); err != nil {
			return nil, err
		}
		live = nil
	}
	if err := checkBinding(w.object, live); err != nil {
		return nil, err
	}
	return w.send(ctx, live)
}

// current reads the object, and sees out a deletion that is under way.
func (w *objectWrite) current(ctx context.Context) (*liveObject, error) {
	first := !w.attempted
	w.attempted = true
	if first && w.Create && !isNamespace(w.object) {
		return nil, nil
	}
	live, err := w.read(ctx, w.ref, kubeapi.Direct)
	if err != nil || !live.terminating() {
		return live, err
	}
	return nil, w.awaitGone(ctx, live)
}

func (w *objectWrite) send(ctx context.Context, live *liveObject) (*liveObject, error) {
	body, version, err := w.prepare(ctx, live)
	if err != nil {
		return nil, err
	}
	answer, err := answerOf(w.api.Apply(ctx, w.ref, guarded(body, version), kubeapi.WriteOptions{Manager: manifest.FieldManager, Force: true}))
	if err != nil {
		w.unsure = w.unsure || kubeapi.StatusOf(err) == nil || kubeapi.IsTransient(err)
		if w.isEarly(err) {
			return nil, earlyError{err}
		}
		return nil, err
	}
	w.notes.RecordWrite(w.object, body, answer.tree)
	w.notes.noteJob(w.object.Key, answer)
	w.notes.readRestartNote(w.object.Key, answer)
	if !w.notes.needsRestart(w.object.Key, answer) {
		setMember(&w.notes.PendingRestarts, w.object.Key, false)
	}
	return answer, nil
}

// prepare returns the body to apply and the resourceVersion to guard it with, once the fields that it removes are ours.
func (w *objectWrite) prepare(ctx context.Context, live *liveObject) (body definition.Object, version string, err error) {
	if live == nil {
		body = w.creationBody(w.object, w.predecessor)
		return body, neverStored, markRestartsDue(body, w.restartsDue)
	}
	body = w.updateBody(w.object, live, w.diffs)
	keepBinding(body, live, w.diffs)
	if managers, needed := manifest.Takeover(live.tree, body, w.diffs); needed {
		if live, err = w.patchMetadata(ctx, live, "managedFields", managers); err != nil {
			return nil, "", err
		}
	}
	return body, live.Meta.ResourceVersion, markRestartsDue(body, w.restartsDue)
}

// isEarly reports a refusal by a server that has not caught up with this apply: a new Namespace
// has no ServiceAccount or quota usage yet, and a changed CRD's old schema lingers.
func (w *objectWrite) isEarly(err error) bool {
	if w.changesSchemaOf(w.object) {
		return kubeapi.IsBadInput(err)
	}
	return serverSays(err, "error looking up service account") || serverSays(err, "status unknown for quota")
}

// awaitEstablished returns once the server serves a CRD's kind.
func (c *Client) awaitEstablished(ctx context.Context, crd *liveObject) error {
	return poll(ctx, "its kind to be served", func() (bool, error) {
		if _, established := crd.conditions("True")["Established"]; established {
			return true, nil
		}
		if message, refused := crd.conditions("False")["NamesAccepted"]; refused {
			return true, fmt.Errorf("its names are not accepted: %s", message)
		}
		latest, err := c.read(ctx, crd.Ref, kubeapi.Direct)
		if err == nil && latest == nil {
			return true, errors.New("it was deleted before it was established")
		}
		crd = cmp.Or(latest, crd)
		return false, err
	})
}
