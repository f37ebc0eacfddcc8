package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

const notRolledBack = "It was not rolled back: "

// whyNotRollBack says why a failed update stays as it is, or returns "".
func (d *deployment) whyNotRollBack(ctx context.Context, err error) string {
	stopped, waited := errors.AsType[*rollout.Error](err)
	_, succeeded := errors.AsType[*deleteError](err)
	switch {
	case !d.request.Wanted.Rollback:
		return "rollback_on_failure is not set"
	case ctx.Err() != nil:
		return "the run was interrupted"
	case succeeded:
		return "the new revision is healthy"
	case waited && stopped.Outcome == rollout.Superseded:
		return "someone else has changed the app"
	case waited && stopped.Outcome == rollout.Unseen:
		return "the app cannot be read, so the new revision is not known to be bad"
	}
	return rollbackObstacle(d.before.state.Record.history, d.work)
}

// rollbackObstacle says why the work could not be undone, or returns "".
func rollbackObstacle(h history, w work) string {
	switch {
	case h.good == release{}:
		return "no release of it has been seen healthy yet"
	case w.change.Replace != "":
		return "it has to be replaced"
	case !h.healthy() && slices.Contains(secrets.PlaceholderNames(h.good.Definition), secrets.Drifted):
		return "its last healthy release had a secret that was set outside Terraform, and that is not kept"
	}
	return ""
}

// rollBack updates to the last healthy release, after conclude. It returns the state to save and the outcome in words.
func (d *deployment) rollBack(ctx context.Context) (State, string) {
	timed, cancel := context.WithTimeout(ctx, d.request.Timeout)
	defer cancel()
	back, target, err := d.prepareRollback(timed)
	if err != nil {
		return d.state, notRolledBack + message(err.Error(), d.redactor) + "." + target.describeKept()
	}
	err = back.run(timed)
	state := d.state
	state.Record.Memo = back.state.Record.Memo
	if back.wrote {
		state = back.conclude(ctx, err)
	}
	d.warnings = append(d.warnings, back.warnings...)
	if err != nil {
		failure := back.explain(err)
		return state, "The rollback to the last healthy release failed too. " + failure.Summary + ". " + failure.Detail + target.describeKept()
	}
	return state, "Rolled back to the last healthy release: the app is " + describeState(state.Status) +
		". The next plan offers the change again." + target.describeKept()
}

func (d *deployment) prepareRollback(ctx context.Context) (*deployment, rollbackTarget, error) {
	r, prior := d.resource, d.before.state
	now, err := r.look(ctx, d.client, d.state, time.Now())
	if err != nil || now.gone {
		return nil, rollbackTarget{}, cmp.Or(err, errors.New("the app has been deleted"))
	}
	current := &now.state
	current.rollingBack = true
	current.Triggers, current.SecretsVersion, current.Record.WorkPending = prior.Triggers, prior.SecretsVersion, false
	running, err := Normalize(r.Format, current.Definition, current.Scope, current.Record.Memo)
	if err != nil {
		return nil, rollbackTarget{}, err
	}
	target, err := r.rollbackTarget(prior.Record.history.good, d.work, running, current.Record.Memo)
	if err != nil {
		return nil, target, err
	}
	// An object that has left the app since it was last healthy may belong to another resource by now.
	if taken, exists := errors.AsType[*app.ExistsError](checkVacant(ctx, d.client, current.ref(target.spec), keysOnlyIn(target.spec, running))); exists {
		target.spec, target.edited = without(target.spec, taken.Keys), true
		for _, key := range taken.Keys {
			target.kept = append(target.kept, key+" (it no longer belongs to this resource)")
		}
	}
	found, err := dependentsOf(ctx, d.client, r.workBetween(running, overlay(target.spec, running, current.Ignore), current.Record.Memo).cascade(*current, time.Now()))
	if err != nil {
		return nil, target, err
	}
	target.keepHolders(found.atLeast(app.HoldsData), running)
	request := d.request
	request.Reason = strings.TrimSuffix("rollback after a failed update: "+request.Reason, ": ")
	request.Secrets.Values = request.Secrets.Values.With(d.earlierSecrets(&target, running, now.live))
	err = target.settleText(r.Format, current.Record.Memo)
	switch missing := request.Secrets.missing(target.spec); {
	case err != nil:
		return nil, target, err
	case d.work.rewriteSecrets && d.before.live == nil:
		return nil, target, errors.New("a secret was changed, and the platform does not show its earlier value")
	case len(missing) > 0:
		return nil, target, errors.New("secrets_wo lacks " + strings.Join(missing, ", ") + ", which the last healthy release needs")
	}
	request.Wanted.Definition, request.Wanted.Scope = target.release.Definition, target.release.Scope
	request.Wanted.Triggers, request.Wanted.SecretsVersion = prior.Triggers, prior.SecretsVersion

	plain := request.Wanted
	plain.Redeploy = false
	w, err := r.compare(ctx, *current, plain, target.spec, func() *app.Spec { return now.live })
	if err != nil {
		return nil, target, err
	}
	if d.before.live != nil && now.live != nil {
		was, is := d.before.live.ByKey(), now.live.ByKey()
		if addSecretDiffs(w.comparison, plain.Ignore, func(place secretPlace) bool {
			return secrets.StringAt(was[place.key].Normal, place.path) != secrets.StringAt(is[place.key].Normal, place.path)
		}) {
			w.classify(r.Format)
		}
	}
	// Helm runs them also where a pre-upgrade hook has failed, and so no object has changed.
	if w.comparison.RollbackHooks = len(rollbackHooks(target.spec)) > 0; w.comparison.RollbackHooks {
		w.classify(r.Format)
	}
	switch {
	case !w.writes():
		return nil, target, errors.New("all that can go back already has the last healthy definition")
	// A platform may be unable to mend a broken app in place. Under the same id, its Apply replaces it.
	case w.change.Replace != "" && r.Format.ID(target.spec) != current.ID:
		return nil, target, errors.New("it would have to be replaced: " + w.change.Replace)
	case len(r.dataLoss(w)) > 0:
		return nil, target, errors.New("that would delete " + strings.Join(r.dataLoss(w), ", "))
	}
	back := r.newDeployment(d.client, request, now, w)
	back.skip, back.isRollback = setOf(target.unjudged), true
	back.redactor = d.redactor.With(now.known)
	return back, target, nil
}

// earlierSecrets returns the secrets as they ran before the update, since secrets_wo may be what broke the app. The
// target's placeholders may come from an import or stand for drift, so it also gives them names that have a value.
func (d *deployment) earlierSecrets(target *rollbackTarget, running app.Spec, live *app.Spec) secrets.Values {
	var before, after map[string]app.Object
	if d.before.live != nil && live != nil {
		before, after = d.before.live.ByKey(), live.ByKey()
	}
	earlier, current, wanted := secrets.Values{}, running.ByKey(), d.work.wanted.ByKey()
	for i, place := range slices.Collect(secretPlaces(target.spec)) {
		original := place.template
		text, _, fits := d.resource.readPlace(place, before)
		textNow, _, _ := d.resource.readPlace(place, after)
		switch {
		case fits && text == textNow:
			place.template = cmp.Or(secrets.StringAt(current[place.key].Normal, place.path), original)
		case !fits && d.request.Secrets.LacksAnyOf(original):
			place.template = cmp.Or(secrets.StringAt(wanted[place.key].Normal, place.path), original)
		}
		if place.template == secrets.Placeholder(secrets.Drifted) {
			place.template = secrets.Placeholder(fmt.Sprint(secrets.Drifted, ".", i))
		}
		if place.template != original {
			target.set(place.key, place.path, place.template)
		}
		// Where one name had two values, the places that the update wrote over are those to restore.
		if _, values, fits := d.resource.readPlace(place, before); fits && text != textNow {
			earlier = earlier.With(values)
		} else if fits {
			earlier = values.With(earlier)
		}
	}
	return earlier
}

// rollbackWarning names what a rollback would do beyond the plan, as it does when the app is not healthy to begin with.
func (r *Resource) rollbackWarning(prior State, w work) []app.Warning {
	name, h := nameOf(prior.ID), prior.Record.history
	if obstacle := rollbackObstacle(h, w); obstacle != "" {
		return []app.Warning{{Summary: "This change cannot be rolled back", Detail: "rollback_on_failure will not act on " + name + ": " + obstacle + "."}}
	}
	return append(r.rollbackHookWarning(prior, w), r.olderReleaseWarning(prior, w)...)
}

func rollbackHooks(spec app.Spec) (keys []string) {
	for _, object := range spec.Objects {
		if object.RollbackWaves != nil {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

// rollbackHookWarning names the hooks of the last healthy release, which are those that Helm's rollback runs too.
func (r *Resource) rollbackHookWarning(prior State, w work) []app.Warning {
	good, spec := prior.Record.history.good, w.comparison.From
	if good != prior.release() {
		spec, _ = Normalize(r.Format, good.Definition, good.Scope, prior.Record.Memo) // The rollback reports an error.
	}
	hooks := rollbackHooks(spec)
	if len(hooks) == 0 {
		return nil
	}
	return []app.Warning{{
		Summary: "A rollback of " + nameOf(prior.ID) + " runs hooks",
		Detail:  "If the apply fails, rollback_on_failure also runs these:\n" + listLines(hooks),
	}}
}

func (r *Resource) olderReleaseWarning(prior State, w work) []app.Warning {
	name, h := nameOf(prior.ID), prior.Record.history
	if h.good == prior.release() {
		return nil
	}
	written := merge(w.comparison.From, w.comparison.To, w.comparison.To.Keys())
	target, err := r.rollbackTarget(h.good, w, written, prior.Record.Memo)
	if err != nil {
		return nil
	}
	undo := r.workBetween(written, overlay(target.spec, written, prior.Ignore), prior.Record.Memo).change
	var unplanned []string
	for _, key := range slices.Sorted(maps.Keys(undo.Objects)) {
		if undo.Objects[key] > w.change.Objects[key] {
			unplanned = append(unplanned, key+": "+undo.Objects[key].String())
		}
	}
	if len(unplanned) == 0 {
		return nil
	}
	return []app.Warning{{
		Summary: "This apply may end in a rollback",
		Detail:  name + " does not run its last healthy release. If the apply fails, rollback_on_failure goes back to that one, which also means:\n" + listLines(unplanned),
	}}
}
