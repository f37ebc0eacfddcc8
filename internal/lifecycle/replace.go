package lifecycle

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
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
			Summary: "Cannot replace " + nameOf(prior.ID),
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
		return nil, (&deployment{resource: r}).explainExisting(exists)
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
	if before.gone {
		return r.newDeployment(client, request, look{state: start}, w), nil, nil
	}
	// Whoever replaces an app expects new instances with the present secrets.
	before.state.renewal = rand.Text()[:12]
	request.Planned = nil
	d, err := r.prepareChange(ctx, client, before, request)
	return d, &before.state, err
}

// wasRefused reports that a create failed because the platform did not take it, rather than in its rollout.
func wasRefused(ctx context.Context, err error) bool {
	_, waited := errors.AsType[*rollout.Error](err)
	return err != nil && !waited && ctx.Err() == nil
}

// putBack deploys the app that a replace has deleted, after its successor was refused. partial is what exists of
// the successor, or nil. It returns the state to save, which is nil if nothing exists, and says what runs now.
func (r *Resource) putBack(ctx context.Context, client app.Client, request Request, old *predecessor, partial *State) (*State, string) {
	const deleted = "The replace had already deleted the old app, "
	if old.before.gone || old.before.facts.Phase != app.PhaseActive || old.before.state.Status.Ready == 0 {
		return partial, deleted + "which was not seen running, so it was not put back."
	}
	timed, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	d, err := r.preparePutBack(timed, client, request, old, partial)
	if err != nil {
		return partial, deleted + "and it no longer runs. It could not be put back: " + message(err.Error(), r.redactor(request.Secrets.Values, old.spec).With(old.before.known))
	}
	d.redactor = d.redactor.With(old.before.known)
	if err = d.run(timed); d.wrote && d.state.ID != "" {
		partial = new(d.conclude(ctx, err))
	}
	if err != nil {
		failure := d.explain(err)
		return partial, deleted + "and putting it back failed too. " + failure.Summary + ". " + failure.Detail
	}
	outcome := deleted + "so it was put back with its old definition: the app is " + describeState(partial.Status) + "."
	if lost := r.storedData(without(old.spec, old.kept.Keys()), old.Record.Memo); len(lost) > 0 {
		outcome += " As allow_data_loss is set, it has lost:\n" + listLines(lost)
	}
	return partial, outcome
}

func (r *Resource) preparePutBack(ctx context.Context, client app.Client, request Request, old *predecessor, partial *State) (*deployment, error) {
	target, values := r.putBackTarget(old, request.Secrets.Values)
	request.Wanted, request.Secrets.Values, request.Planned = old.Arguments, values, nil
	request.Wanted.AllowDataLoss, request.Wanted.Redeploy = false, false
	request.Reason = strings.TrimSuffix("putting the app back after a refused replace: "+request.Reason, ": ")
	if partial != nil {
		now, err := r.look(ctx, client, *partial, time.Now())
		if err != nil {
			return nil, err
		}
		if !now.gone {
			running, err := Normalize(r.Format, now.state.Definition, now.state.Scope, now.state.Record.Memo)
			if err != nil {
				return nil, err
			}
			// As in a rollback, no job runs again and no stored data goes.
			for _, object := range running.Objects {
				_, had := target.Find(object.Key)
				if object.RunsOnce || r.Format.StoredData(object, now.state.Record.Memo) != "" && (!had || r.losesData(running, target, object.Key)) {
					target = without(target, []string{object.Key})
					target.Objects = append(target.Objects, object)
				}
			}
			request.Wanted.Definition = old.textOf(target)
			now.state.Triggers, now.state.SecretsVersion, now.state.renewal = old.Triggers, old.SecretsVersion, rand.Text()[:12]
			return r.prepareChange(ctx, client, now, request)
		}
	}
	request.Wanted.Definition = old.textOf(target)
	w, err := r.creation(ctx, request.Wanted, request.Secrets)
	if err != nil {
		return nil, err
	}
	// The definition may be the stand-in of an imported app, which only the platform can tell.
	if _, err := r.validate(ctx, app.Ref{ID: r.Format.ID(w.wanted), Memo: w.comparison.Memo}, w, request.Secrets); err != nil {
		return nil, err
	}
	d, _, err := r.prepareCreate(ctx, client, request, w, old)
	return d, err
}

func (r *Resource) losesData(from, to app.Spec, key string) bool {
	return len(r.dataLoss(r.workBetween(only(from, []string{key}), only(to, []string{key}), nil))) > 0
}

// putBackTarget is the old app without the jobs that had ended, and the secrets that it ran with, as far as the platform shows them.
func (r *Resource) putBackTarget(old *predecessor, given secrets.Values) (app.Spec, secrets.Values) {
	target := old.spec
	target.Objects = slices.DeleteFunc(slices.Clone(target.Objects), func(object app.Object) bool {
		// A job that is a whole app, as on YARN, has the app's phase.
		return object.RunsOnce && len(old.spec.Objects) > 1 && !slices.ContainsFunc(old.before.facts.Components, func(c app.Component) bool {
			return c.Key == object.Key && c.Phase == app.PhaseActive
		})
	})
	if old.before.live != nil {
		live := old.before.live.ByKey()
		for place := range secretPlaces(target) {
			if _, values, fits := r.readPlace(place, live); fits {
				given = given.With(values)
			}
		}
	}
	return target, given
}

// textOf returns the predecessor's own text if that still says what spec does.
func (p *predecessor) textOf(spec app.Spec) string {
	if same(p.spec, spec, nil) && len(p.TakenOver) == 0 {
		return p.Definition
	}
	return render(spec)
}
