package lifecycle

import (
	"context"
	"errors"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

// lastLookTimeout bounds the read that fills status once the work is over.
const lastLookTimeout = 20 * time.Second

// conclude returns the state to save after run, which ended with err. The
// context is the run's, without the apply's own timeout.
func (d *deployment) conclude(ctx context.Context, err error) State {
	wanted, state := d.request.Wanted, &d.state
	before := state.Arguments
	state.Arguments = wanted
	state.Normalized, state.Record.Applied = Canonical(d.work.wanted), wanted.Definition
	if !d.wroteAll || len(d.attempted.Objects) > len(d.work.wanted.Objects) {
		d.describePartial(before)
	}
	record := &state.Record
	record.Running, record.Import.StandIn = "", record.Import.StandIn && !d.wrote && wanted.Definition == before.Definition
	if d.wroteAll {
		record.Rounds, record.Retries, record.Installing = record.Rounds+1, 0, false
		record.Import.learn(wanted, d.work.wanted)
	} else {
		// The restart and the secrets are still due.
		state.Triggers, state.SecretsVersion = before.Triggers, before.SecretsVersion
		record.Retries++
	}
	outcome := d.outcome(err)
	record.history.on(outcome)
	// A rollback that kept something beside the good release has not made that good.
	if outcome == waitPassed && !d.isRollback && !record.Import.StandIn {
		record.history.promote(wanted.release())
	}
	d.takeLastLook(ctx, err)
	return *state
}

// outcome names what the run did to the release.
func (d *deployment) outcome(err error) event {
	stopped, waited := errors.AsType[*rollout.Error](err)
	_, onlyDeleting := errors.AsType[*deleteError](err)
	switch {
	case waited && stopped.Outcome == rollout.Failed:
		return waitFailed
	case waited:
		return waitCutShort
	case err != nil && !onlyDeleting:
		return writeFailed
	case !d.request.Wanted.Wait.Enabled || len(d.skip) > 0:
		return waitSkipped
	}
	return waitPassed
}

func (d *deployment) result(state State) Result {
	return Result{State: &state, Change: new(d.resource.lastChange(d.work, d.request.Wanted)), Warnings: redactWarnings(d.warnings, d.redactor)}
}

// describePartial makes the state describe an apply that did not get to its end.
func (d *deployment) describePartial(before Arguments) {
	state := &d.state
	shown := d.confirmed
	if len(shown.Objects) == 0 {
		shown = d.attempted
	}
	state.Normalized = Canonical(shown)
	state.Definition, state.Record.Applied = render(shown), render(d.attempted)
	if before.Definition != "" && same(d.work.comparison.From, shown, nil) && len(before.Ignore) == 0 {
		state.Definition, state.Scope = before.Definition, before.Scope
	}
}

func (d *deployment) takeLastLook(ctx context.Context, runErr error) {
	if stopped, waited := errors.AsType[*rollout.Error](runErr); waited && stopped.Evidence() != nil {
		observation := *stopped.Seen.Last
		observation.Facts, observation.TakenOver = *stopped.Evidence(), d.state.TakenOver
		d.state.absorb(observation, d.redactor)
		return
	}
	// The wait's own last answers serve again, but as a refresh would see them.
	since := d.wait.Since
	if since.IsZero() {
		since = time.Now()
	}
	ctx, cancel := context.WithTimeout(ctx, lastLookTimeout)
	defer cancel()
	observation, err := d.client.Observe(ctx, d.state.ref(d.attempted), app.Query{Since: since, Redactor: d.redactor})
	switch {
	case err == nil:
		d.warnings = append(d.warnings, observation.Warnings...)
		d.noteIgnoredValues(observation)
	case d.wait.Last != nil:
		observation = *d.wait.Last
	default:
		notes := []secrets.Text{secrets.PlatformWords("The app could not be read after the apply: " + err.Error())}
		observation = app.Observation{Facts: app.Facts{Phase: app.PhaseUnknown, Notes: notes}, Endpoints: d.state.Endpoints}
	}
	d.state.absorb(observation, d.redactor)
}

// noteIgnoredValues saves what the next refresh would, since plan -refresh-only takes any change of private state for a change.
func (d *deployment) noteIgnoredValues(observation app.Observation) {
	if len(d.state.Ignore) == 0 || observation.Live == nil || d.state.Definition != d.state.Record.Applied {
		return
	}
	live := d.resource.maskLive(*observation.Live, d.attempted, observation.Marked || len(secretNames(d.attempted)) > 0)
	if same(d.attempted, live, d.state.Ignore) && !same(d.attempted, live, nil) {
		d.state.Record.Running = render(live)
	}
}
