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

// wasRefused reports that a create failed because the platform did not take it, rather than in its rollout.
func wasRefused(ctx context.Context, err error) bool {
	_, waited := errors.AsType[*rollout.Error](err)
	return err != nil && !waited && ctx.Err() == nil
}

// putBack deploys the app that a replace has deleted, after its successor was refused. partial is what exists of
// the successor, or nil. It returns the state to save, which is nil if nothing exists, and says what runs now.
func (r *Resource) putBack(ctx context.Context, client app.Client, request Request, old *predecessor, partial *State) (*State, string) {
	const deleted = "The replace had already deleted the old app, "
	if sameKeys(old.kept, old.spec) && partial != nil {
		return partial, "The replace has deleted nothing: the app is " + describeState(partial.Status) + "."
	}
	if !old.before.showsRunning() {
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

// showsRunning is also true of an app with no ready instance to count: one that is scaled to zero, or a master that has yet to start a worker.
func (l look) showsRunning() bool {
	return !l.gone && l.facts.Phase == app.PhaseActive &&
		(l.state.Status.State.Healthy() || slices.ContainsFunc(l.facts.Components, func(c app.Component) bool { return c.Ready > 0 }))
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
			now.state.rollingBack = true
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

// explainExistingBeside words an *app.ExistsError anew, so that its import block names what was put back too. Otherwise it returns nil.
func (d *deployment) explainExistingBeside(ctx context.Context, state *State, err error) *Error {
	exists, refused := errors.AsType[*app.ExistsError](err)
	if !refused || state == nil {
		return nil
	}
	if exists, refused = errors.AsType[*app.ExistsError](checkVacant(ctx, d.client, state.ref(d.work.wanted), exists.Keys)); !refused {
		return nil
	}
	return d.resource.explainExisting(exists, false, d.redactor)
}
