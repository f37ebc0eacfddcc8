package lifecycle

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

// Terraform plans and applies a replace as a delete and a create that know nothing of each other,
// and a failed create always leads to one. Both run in one provider process, which links them here.

// checkSuccessor refuses, at plan, a replace whose create would fail after its delete. A tainted resource
// is refreshed before it is planned as a new one, so its predecessor is the one that has the same objects.
func (r *Resource) checkSuccessor(wanted Arguments, spec app.Spec) error {
	prior, found := r.run.predecessorOf(spec.Keys())
	if !found {
		return nil
	}
	if taken := slices.DeleteFunc(spec.Keys(), func(key string) bool { return !slices.Contains(prior.TakenOver, key) }); len(taken) > 0 {
		return &Error{
			Summary: "Cannot replace " + nameOf(prior.ID),
			Detail: "Another appdeploy resource or pipeline now manages these, so they can be neither deleted nor created:\n" +
				listLines(taken) + "\n\nTake them out of this definition. " + destroyAdvice,
		}
	}
	if prior.AllowDataLoss {
		return nil
	}
	running, err := Normalize(r.Format, prior.Definition, prior.Scope, prior.Record.Memo)
	if err != nil {
		return err
	}
	kept := r.holdingData(without(running, keysOnlyIn(running, spec)), prior.Record.Memo)
	if len(kept.Objects) == 0 {
		return nil
	}
	to := overlay(spec, kept, wanted.Ignore)
	w := work{comparison: app.Comparison{From: kept, To: to, Diffs: diffSpecs(kept, to), Memo: prior.Record.Memo}}
	w.classify(r.Format)
	return r.guardData(wanted, w)
}

// prepareSuccessor returns the create of a replace as an update of what its delete kept, or nil if that kept nothing of spec.
// Beside an error, the state is the one to save, so that no kept object is lost from sight.
func (r *Resource) prepareSuccessor(ctx context.Context, client app.Client, request Request, spec app.Spec) (*deployment, *State, error) {
	predecessor, kept, found := r.run.inherit(spec.Keys())
	if !found {
		return nil, nil, nil
	}
	kept = without(kept, keysOnlyIn(kept, spec))
	state := State{
		Arguments: request.Wanted, ID: r.Format.ID(kept), Normalized: Canonical(kept),
		Observed: true, Status: unknownStatus(),
		Record: Record{Owner: predecessor.Record.Owner, Memo: predecessor.Record.Memo, Applied: render(kept), history: history{state: stateUnproven}},
	}
	state.Definition = state.Record.Applied
	before, err := r.look(ctx, client, state, time.Now())
	if err != nil {
		return nil, &state, err
	}
	if before.gone {
		return nil, nil, nil
	}
	// Whoever replaces an app expects new instances with the present secrets.
	before.state.renewal = rand.Text()[:12]
	request.Planned = nil
	d, err := r.prepareChange(ctx, client, before, request)
	return d, &before.state, err
}
