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
)

// Request is one create or update.
type Request struct {
	Wanted  Arguments
	Secrets Secrets
	// Planned is what the plan announced, and nil if it could not tell.
	Planned *LastChange
	Reason  string
	Timeout time.Duration
}

// Create deploys a new app. Beside an error, the Result has a State if anything may have been written.
func (r *Resource) Create(ctx context.Context, request Request) (Result, error) {
	client, err := r.Connect()
	if err != nil {
		return Result{}, err
	}
	timed, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	w, err := r.creation(timed, request.Wanted, request.Secrets)
	if err != nil {
		return Result{}, err
	}
	old := r.takePlaceOf(w.wanted)
	d, inherited, err := r.prepareCreate(timed, client, request, w, old)
	if err == nil && old != nil {
		_, err = r.validate(timed, app.Ref{ID: r.Format.ID(w.wanted), Memo: w.comparison.Memo, Ignore: request.Wanted.Ignore}, w, request.Secrets)
	}
	if err != nil {
		state, outcome := r.putBack(ctx, client, request, old, inherited)
		if state != nil {
			outcome += "\n\nThe app is in state, marked as tainted. To keep it as it is, run terraform untaint on this resource."
		}
		return Result{State: state, Change: &LastChange{Action: app.ActionCreate}}, withDetail(err, outcome)
	}
	d.isCreate = true
	err = d.run(timed)
	result := Result{Warnings: redactWarnings(d.warnings, d.redactor)}
	if err == nil || inherited != nil || d.wrote && d.state.ID != "" {
		result = d.result(d.conclude(ctx, err))
	}
	result.Change = new(r.lastChange(w, request.Wanted))
	if err == nil {
		return result, nil
	}
	failure := d.explain(err)
	if old != nil && wasRefused(ctx, err) {
		var outcome string
		result.State, outcome = r.putBack(ctx, client, request, old, result.State)
		failure = cmp.Or(d.explainExistingBeside(ctx, result.State, err), failure)
		failure.Detail += "\n\n" + outcome
	}
	if result.State == nil {
		return result, failure
	}
	failure.Detail += "\n\nThe app is in state, marked as tainted. The next apply makes it again"
	if !request.Wanted.AllowDataLoss && len(r.holdingData(d.attempted, d.state.Record.Memo).Objects) > 0 {
		failure.Detail += ", and keeps its stored data"
	}
	failure.Detail += ". To keep all of it and go on from here, run terraform untaint on this resource first."
	return result, failure
}

// Reconfigure takes new arguments that need nothing of the platform.
func (r *Resource) Reconfigure(prior State, wanted Arguments) (Result, error) {
	spec, err := Normalize(r.Format, wanted.Definition, wanted.Scope, prior.Record.Memo)
	if err != nil {
		return Result{State: &prior}, err
	}
	state := prior
	state.Arguments, state.Normalized = wanted, Canonical(spec)
	record := &state.Record
	if wanted.Definition != prior.Definition {
		// It may hold what the new text makes a secret. The next refresh fills it again.
		record.Running = ""
	}
	// The new text means what state's does, so it takes that one's place in the history.
	if h := &record.history; h.good == prior.release() || record.Import.StandIn && h.healthy() && wanted.Definition != prior.Definition {
		h.promote(wanted.release())
	}
	record.Applied, record.Import.StandIn = wanted.Definition, record.Import.StandIn && wanted.Definition == prior.Definition
	record.Import.learn(wanted, spec)
	return Result{State: &state, Change: &LastChange{Action: app.ActionUpdate}}, nil
}

// Update changes an app, after a fresh look to see that the plan still holds.
func (r *Resource) Update(ctx context.Context, prior State, request Request) (Result, error) {
	untouched := Result{State: &prior}
	client, err := r.Connect()
	if err != nil {
		return untouched, err
	}
	timed, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	if prior.Record.Import.Moved {
		if prior, _, err = r.takeOver(timed, prior, request.Wanted); err != nil {
			return untouched, nothingWritten(err)
		}
	}
	d, err := r.prepareUpdate(timed, client, &prior, request)
	if err != nil {
		return untouched, nothingWritten(err)
	}
	err = d.run(timed)
	if err != nil && !d.wrote && d.work.writes() {
		prior.Record.Memo = d.state.Record.Memo
		untouched.Warnings = redactWarnings(d.warnings, d.redactor)
		return untouched, nothingWritten(d.explain(err))
	}
	state := d.conclude(ctx, err)
	if err == nil {
		return d.result(state), nil
	}
	failure := d.explain(err)
	outcome := d.whyNotRollBack(ctx, err)
	if outcome == "" {
		state, outcome = d.rollBack(ctx)
	} else {
		outcome = notRolledBack + outcome + "."
	}
	failure.Detail += "\n\n" + outcome
	return d.result(state), failure
}

func nothingWritten(err error) error {
	return withDetail(err, notRolledBack+"nothing had been written.")
}

func withDetail(err error, detail string) error {
	if failure, worded := errors.AsType[*Error](err); worded {
		failure.Detail += "\n\n" + detail
	}
	return err
}

// prepareUpdate refreshes prior in place, so that the next plan is right if this one is not.
func (r *Resource) prepareUpdate(ctx context.Context, client app.Client, prior *State, request Request) (*deployment, error) {
	planned := *prior
	before, err := r.look(ctx, client, planned, time.Now())
	if err != nil {
		return nil, err
	}
	if before.gone {
		return nil, stalePlan(planned.ID, []string{"it has been deleted"})
	}
	r.followRefresh(ctx, client, &before)
	*prior = before.state
	if planned.Definition != prior.Definition {
		before.changed = r.changesBetween(*prior, planned.Definition, prior.Definition)
	}
	// A crash loop comes and goes: redeploy what the plan said, whatever this moment shows.
	before.state.Record.history.keepDown(planned.Record.history)
	return r.prepareChange(ctx, client, before, request)
}

// prepareChange works out how to get from a fresh look to what is wanted.
func (r *Resource) prepareChange(ctx context.Context, client app.Client, before look, request Request) (*deployment, error) {
	state := &before.state
	w, err := r.update(ctx, state, request.Wanted, request.Secrets, func() *app.Spec { return before.live })
	if err != nil {
		return nil, err
	}
	if excess := costlier(w, request.Planned); len(excess) > 0 {
		return nil, stalePlan(state.ID, append(excess, before.changed.lines...))
	}
	if _, err := r.guardUpdate(ctx, *state, request.Wanted, w, time.Now()); err != nil {
		return nil, err
	}
	w.action = max(w.action, app.ActionWait)
	d := r.newDeployment(client, request, before, w)
	d.trustHealthy(before.facts)
	d.keepUnrepeated(before.warnings)
	if len(before.changed.lines) > 0 {
		d.warnings = append(d.warnings, app.Warning{
			Summary: nameAmong(state.ID, before.changed.keys) + " was changed by someone else since the plan",
			Detail:  "The apply costs no more than planned, so it went on. The changes were at:\n" + listLines(before.changed.lines),
		})
	}
	return d, nil
}

// costlier lists the work that the plan did not announce.
func costlier(w work, planned *LastChange) []string {
	if w.change.Replace != "" {
		return []string{"it now needs a replace: " + w.change.Replace}
	}
	var excess []string
	for _, key := range slices.Sorted(maps.Keys(w.change.Objects)) {
		if action := w.change.Objects[key]; planned != nil && action > planned.Objects[key] {
			excess = append(excess, fmt.Sprintf("%s now needs %q, and the plan said %q", key, action, planned.Objects[key]))
		}
	}
	return excess
}

func stalePlan(id string, reasons []string) *Error {
	return &Error{
		Summary: nameAtFault(id, strings.Join(reasons, "\n")) + " has changed since the plan",
		Detail:  "Applying would now cost more than planned, so nothing was written:\n" + listLines(reasons) + "\n\nPlan again.",
	}
}
