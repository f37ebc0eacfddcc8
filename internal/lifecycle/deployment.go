package lifecycle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

// deployment carries out one piece of work, wave by wave, and keeps track of how far it got.
type deployment struct {
	resource *Resource
	client   app.Client
	request  Request
	work     work
	// before is the look that the work starts from.
	before look
	// redactor is the one for state.
	redactor             secrets.Redactor
	isCreate, isRollback bool
	// skip and steady are as in rollout.Watch.
	skip, steady map[string]bool

	state State
	// confirmed is what the platform is known to have, and attempted what it may have.
	confirmed, attempted app.Spec
	wrote, wroteAll      bool
	// wait is what the latest wait saw, unless something was deleted since.
	wait     rollout.Result
	warnings []app.Warning
	// timeLimit is the timeLimitNote of the run.
	timeLimit string
}

func (r *Resource) newDeployment(client app.Client, request Request, before look, w work) *deployment {
	state, applied := before.state, before.applied
	state.Ignore, state.Wait, state.Record.Address = request.Wanted.Ignore, request.Wanted.Wait, client.Address()
	state.Record.Owner = cmp.Or(state.Record.Owner, newOwner())
	// An object that was deleted from outside is written again, or forgotten.
	attempted := without(applied, keysOnlyIn(applied, w.comparison.From))
	return &deployment{
		resource: r, client: client, request: request, work: w,
		before: before, redactor: r.redactor(request.Secrets.Values, w.wanted, applied).With(before.known),
		skip: map[string]bool{}, steady: map[string]bool{},
		state: state, confirmed: w.comparison.From, attempted: attempted,
	}
}

// trustHealthy spares the components that are healthy, and stay as they are, from stable_for.
func (d *deployment) trustHealthy(facts app.Facts) {
	if d.work.action == app.ActionWait || !d.state.Record.history.settled() {
		return
	}
	for _, component := range facts.Components {
		action := d.work.change.Objects[component.Key]
		d.steady[component.Key] = component.State().Healthy() && (action == app.ActionNone || action < app.ActionScale && !component.Operated)
	}
}

func (d *deployment) run(ctx context.Context) error {
	defer func() { d.timeLimit = timeLimitNote(ctx) }()
	from, to := d.work.comparison.From, d.work.wanted
	groups, added, leaving := waves(to, d.work.comparison.Operation), keysOnlyIn(to, from), keysOnlyIn(from, to)
	if len(groups) > 1 {
		if err := checkVacant(ctx, d.client, d.state.ref(d.work.wanted), added); err != nil {
			return err
		}
	}
	for i, keys := range groups {
		inWave := setOf(keys)
		later := slices.DeleteFunc(slices.Concat(groups[i+1:]...), func(key string) bool { return inWave[key] })
		if err := d.write(ctx, keys, later, setOf(added)); err != nil {
			return err
		}
		d.wroteAll = i == len(groups)-1
		if err := d.await(ctx, keys, slices.Concat(later, leaving)); err != nil {
			d.finish(ctx, false)
			return err
		}
	}
	d.finish(ctx, true)
	if len(leaving) == 0 {
		return nil
	}
	d.wait = rollout.Result{}
	if err := d.deleteLeaving(ctx, leaving); err != nil {
		return &deleteError{err}
	}
	d.confirmed, d.attempted = without(d.confirmed, leaving), without(d.attempted, leaving)
	d.state.ID = cmp.Or(d.resource.Format.ID(d.attempted), d.state.ID)
	return nil
}

// finish needs a wait, since without one nothing is known to have ended.
func (d *deployment) finish(ctx context.Context, succeeded bool) {
	finisher, ok := d.client.(app.Finisher)
	awaitsHooks := slices.ContainsFunc(d.work.wanted.Objects, func(object app.Object) bool { return object.AlwaysAwaited })
	if !ok || !d.request.Wanted.Wait.Enabled && !awaitsHooks || ctx.Err() != nil {
		return
	}
	memo, err := finisher.Finish(ctx, d.state.ref(d.attempted), succeeded)
	if d.state.Record.remember(memo); err != nil {
		d.warnings = append(d.warnings, app.Warning{Summary: "Unable to delete what the rollout no longer needs", Detail: err.Error()})
	}
}

// deleteLeaving looks once more at what goes with the objects, since the rollout may have taken minutes.
func (d *deployment) deleteLeaving(ctx context.Context, leaving []string) error {
	allowed := d.request.Wanted.AllowDataLoss && !d.isRollback
	cascade := app.Cascade{Ref: d.state.ref(d.attempted), Deleted: leaving, Wanted: d.work.wanted, Since: time.Now()}
	found, err := dependentsOf(ctx, d.client, cascade)
	if err = cmp.Or(err, refuseLoss(nil, found, allowed)); err != nil {
		return err
	}
	warnings, err := deleteInReverse(ctx, d.client, cascade, allowed, d.request.Reason)
	d.warnings = append(d.warnings, warnings...)
	return err
}

// deleteError is a failure after the new revision has succeeded, which is no reason to roll back.
type deleteError struct{ error }

func checkVacant(ctx context.Context, client app.Client, ref app.Ref, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	return client.CheckVacant(ctx, ref, keys)
}

func (d *deployment) write(ctx context.Context, keys, later []string, added map[string]bool) error {
	if !d.work.writes() {
		d.advance(keys, nil)
		return nil
	}
	newKeys := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !added[key] })
	defer d.resource.run.lock(newKeys)()
	if err := checkVacant(ctx, d.client, d.state.ref(d.work.wanted), newKeys); err != nil {
		return err
	}
	receipt, err := d.client.Apply(ctx, app.Write{
		Ref: d.state.ref(d.attempted), Comparison: d.work.comparison, Change: d.work.change,
		Create: d.work.action == app.ActionCreate, Keys: keys, Later: later,
		Secrets: d.request.Secrets.Values, Reason: d.request.Reason, Wait: d.request.Wanted.Wait,
		AllowDataLoss: d.request.Wanted.AllowDataLoss && !d.isRollback,
	})
	if err == nil {
		receipt.Written = keys
	}
	d.state.ID = cmp.Or(receipt.ID, d.state.ID)
	d.state.Record.remember(receipt.Memo)
	d.warnings = append(d.warnings, receipt.Warnings...)
	d.advance(receipt.Written, receipt.Unsure)
	return err
}

func (d *deployment) advance(written, unsure []string) {
	d.confirmed = merge(d.confirmed, d.work.wanted, written)
	d.attempted = merge(d.attempted, d.work.wanted, slices.Concat(written, unsure))
	if len(written)+len(unsure) > 0 && d.work.writes() {
		d.state.ID, d.wrote = cmp.Or(d.resource.Format.ID(d.attempted), d.state.ID), true
	}
}

func (d *deployment) await(ctx context.Context, wave, later []string) error {
	skip := setOf(later)
	maps.Copy(skip, d.skip)
	watch := rollout.Watch{Options: d.request.Wanted.Wait, Skip: skip, Steady: d.steady}
	if watch.Options.Enabled {
		return d.watch(ctx, watch)
	}
	hooks := map[string]bool{}
	for _, object := range only(d.work.wanted, wave).Objects {
		if object.AlwaysAwaited && object.RunsOnce && d.work.change.Objects[object.Key] >= app.ActionUpdate {
			hooks[object.Key] = true
		}
	}
	if len(hooks) == 0 {
		return nil
	}
	for _, key := range d.attempted.Keys() {
		skip[key] = skip[key] || !hooks[key]
	}
	watch.Done = func(observation app.Observation) bool {
		return !observation.Gone && !slices.ContainsFunc(observation.Facts.Components, func(c app.Component) bool { return hooks[c.Key] && c.Phase != app.PhaseCompleted })
	}
	err := d.watch(ctx, watch)
	if err == nil {
		d.wait = rollout.Result{} // Later waves are written with no look at them.
	}
	return err
}

func (d *deployment) watch(ctx context.Context, watch rollout.Watch) (err error) {
	watch.Observe = func(ctx context.Context, since time.Time) (app.Observation, error) {
		observation, err := d.client.Observe(ctx, d.state.ref(d.attempted), app.Query{Since: since, Waiting: true, Redactor: d.redactor})
		if err == nil {
			d.state.Record.remember(observation.Memo)
			d.keepUnrepeated(observation.Warnings)
		}
		return observation, err
	}
	d.wait, err = rollout.Wait(ctx, watch)
	if d.wait.Last != nil {
		d.warnings = append(d.warnings, d.wait.Last.Warnings...)
		for _, component := range d.wait.Last.Facts.Components {
			d.steady[component.Key] = d.steady[component.Key] || err == nil && !watch.Skip[component.Key]
		}
	}
	return err
}

func (d *deployment) keepUnrepeated(warnings []app.Warning) {
	d.warnings = append(d.warnings, slices.DeleteFunc(slices.Clone(warnings), func(w app.Warning) bool { return !w.Once })...)
}
