package lifecycle

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

// Terraform plans and applies a replace as a delete and a create that know nothing of each other,
// and a failed create always leads to one. Both run in one provider process, which links them here.

// checkSuccessor refuses, at plan, a replace whose create would fail after its delete, and names what the delete takes with it.
// A tainted resource is refreshed before it is planned as a new one, so its predecessor is the one that has the same objects.
func (r *Resource) checkSuccessor(ctx context.Context, wanted Arguments, spec app.Spec) ([]app.Warning, error) {
	prior := r.run.refreshed.find(spec.Keys())
	if prior == nil {
		return nil, nil
	}
	if taken := only(spec, prior.TakenOver).Keys(); len(taken) > 0 {
		return nil, &Error{
			Summary: "Cannot replace " + nameKeys(taken),
			Detail: "Another appdeploy resource or pipeline now manages these, so they can be neither deleted nor created:\n" +
				listLines(taken) + "\n\nTake them out of this definition. " + app.TakeBackAdvice + " " + destroyAdvice,
		}
	}
	running, err := Normalize(r.Format, prior.Definition, prior.Scope, prior.Record.Memo)
	if err != nil {
		return nil, err
	}
	shared := only(running, spec.Keys())
	if kept := r.holdingData(shared, prior.Record.Memo); !prior.AllowDataLoss && len(kept.Objects) > 0 {
		w := r.workBetween(kept, overlay(spec, kept, wanted.Ignore), prior.Record.Memo)
		if _, err := r.guardUpdate(ctx, prior.State, wanted, w, time.Time{}); err != nil {
			return nil, err
		}
	}
	// A new resource that only declares another's Namespace replaces nothing.
	client, err := r.Connect()
	if err != nil || !sameKeys(running, spec) && len(r.holdingData(shared, nil).Objects) == len(shared.Objects) {
		return nil, nil //nolint:nilerr // validate warns of the connection
	}
	cascade, found, err := r.replaceCascade(ctx, client, prior.State, without(running, prior.TakenOver), time.Time{})
	if err != nil {
		return nil, &Error{Summary: "Unable to read " + nameOf(prior.ID), Detail: message(err.Error(), r.redactor(nil, running))}
	}
	// A successor has its predecessor's token only if it goes on with something that was kept.
	ref := prior.ref(without(spec, running.Keys()))
	if len(only(cascade.Wanted, spec.Keys()).Objects) == 0 {
		ref.Owner = ""
	}
	// Another resource of this run may yet give up an object that the successor adds.
	added := slices.DeleteFunc(ref.Spec.Keys(), func(key string) bool { return r.run.refreshed.find([]string{key}) != nil })
	if exists, taken := errors.AsType[*app.ExistsError](checkVacant(ctx, client, ref, added)); taken {
		return nil, withDetail(r.explainExisting(exists, false, secrets.Redactor{}), destroyAdvice)
	}
	return found.except(cascade.Wanted.Keys()).goingWarning(), nil
}

// workBetween prices the way from one spec to another, with no restart or secret asked for.
func (r *Resource) workBetween(from, to app.Spec, memo app.Memo) work {
	w := work{wanted: to, comparison: app.Comparison{From: from, To: to, Diffs: diffSpecs(from, to), Memo: memo}}
	w.setChange(classifyDiffs(r.Format, w.comparison))
	return w
}

// takePlaceOf returns the resource that the first half of this replace has deleted, or nil for a plain create.
func (r *Resource) takePlaceOf(spec app.Spec) *predecessor {
	if old := r.run.deleted.find(spec.Keys()); old != nil && !old.inherited.Swap(true) {
		return old
	}
	return nil
}

// prepareCreate returns a create's deployment. After the first half of a replace, that is an update of what was kept, if any of it is still wanted.
// The state is then the one to save beside an error, so that no kept object is lost from sight.
func (r *Resource) prepareCreate(ctx context.Context, client app.Client, request Request, w work, old *predecessor) (*deployment, *State, error) {
	start := State{ID: r.Format.ID(w.wanted), Record: Record{Memo: w.comparison.Memo, Installing: true, history: history{state: stateUnproven}}}
	var kept app.Spec
	if old != nil {
		kept = only(old.kept, w.wanted.Keys())
	}
	if len(kept.Objects) == 0 {
		return r.newDeployment(client, request, look{state: start}, w), nil, nil
	}
	state := State{
		Arguments: request.Wanted, ID: r.Format.ID(kept), Normalized: Canonical(kept),
		Observed: true, Status: unknownStatus(),
		Record: Record{Owner: old.Record.Owner, Memo: old.Record.Memo, Applied: render(kept), Installing: true, history: history{state: stateUnproven}},
	}
	state.Definition = state.Record.Applied
	before, err := r.look(ctx, client, state, time.Now())
	if err != nil {
		return nil, &state, err
	}
	// The delete went by the allow_data_loss in state. If this apply sets it, what cannot be updated goes now.
	if !before.gone && request.Wanted.AllowDataLoss && r.workBetween(kept, overlay(w.wanted, kept, request.Wanted.Ignore), old.Record.Memo).change.Replace != "" {
		if err := r.deleteKept(ctx, client, request, w, old); err != nil {
			return nil, &before.state, err
		}
		before.gone = true
	}
	if before.gone {
		return r.newDeployment(client, request, look{state: start}, w), nil, nil
	}
	// Whoever replaces an app expects new instances with the present secrets.
	before.state.renewal = rand.Text()[:12]
	request.Planned = nil
	d, err := r.prepareChange(ctx, client, before, request)
	return d, &before.state, err
}

func (r *Resource) deleteKept(ctx context.Context, client app.Client, request Request, w work, old *predecessor) error {
	if _, err := r.validate(ctx, app.Ref{ID: r.Format.ID(w.wanted), Memo: w.comparison.Memo}, w, request.Secrets); err != nil {
		return err
	}
	cascade := app.Cascade{Ref: old.ref(old.kept), Occasion: app.Replacing, Deleted: only(old.kept, w.wanted.Keys()).Keys()}
	if _, err := deleteInReverse(ctx, client, cascade, false, request.Reason); err != nil {
		return &Error{Summary: "Unable to delete " + nameOf(old.ID), Detail: message(err.Error(), r.redactor(nil, old.spec)) + timeLimitNote(ctx)}
	}
	old.kept = without(old.kept, cascade.Deleted)
	return nil
}
