package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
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
	case d.wait.Last != nil:
		observation = *d.wait.Last
	default:
		notes := []secrets.Text{secrets.PlatformWords("The app could not be read after the apply: " + err.Error())}
		observation = app.Observation{Facts: app.Facts{Phase: app.PhaseUnknown, Notes: notes}, Endpoints: d.state.Endpoints}
	}
	d.state.absorb(observation, d.redactor)
}

// explain words the error that run returned.
func (d *deployment) explain(err error) *Error {
	name := nameOf(d.state.ID)
	if exists, is := errors.AsType[*app.ExistsError](err); is {
		return d.explainExisting(exists)
	}
	if _, is := errors.AsType[*deleteError](err); is {
		return &Error{
			Summary: "Unable to delete what left the definition of " + name,
			Detail:  message(err.Error(), d.redactor) + d.timeLimit + "\n\nThe new revision runs. The next apply tries the deletion again.",
		}
	}
	stopped, waited := errors.AsType[*rollout.Error](err)
	if !waited {
		return &Error{Summary: "Unable to deploy " + name, Detail: d.resource.refusalOf(d.work.wanted, d.redactor, err.Error()) + d.timeLimit}
	}
	failure := &Error{Summary: "Rollout of " + name + " did not finish", Detail: "The wait ended: " + message(stopped.Reason, d.redactor) + "."}
	var ended []string
	if facts := stopped.Evidence(); facts != nil && !stopped.Seen.Last.Gone {
		for _, component := range facts.Components {
			if component.Phase == app.PhaseFailed {
				ended = append(ended, component.Key)
			}
		}
		withLogs := d.redactor
		withLogs.Logs = true
		status := app.StatusOf(*facts, withLogs)
		if status.Cause != "" && stopped.Outcome != rollout.Interrupted {
			failure.Summary = fmt.Sprintf("Rollout of %s failed (%s)", name, status.Cause)
		}
		if status.Diagnostics != "" {
			failure.Detail += "\n\n" + indent(status.Diagnostics)
		}
	}
	if !d.wroteAll && len(waves(d.work.wanted, d.work.comparison.Operation)) > 1 {
		failure.Detail += "\n\nLater waves were not written."
	}
	if len(ended) > 0 && !d.isCreate && !d.request.Wanted.Redeploy {
		failure.Detail += "\n\n" + nameOf(strings.Join(ended, ",")) + " does not run again by itself. Change its definition, or set redeploy_on_failure = true."
	}
	return failure
}

// timeLimitNote names the setting behind a "context deadline exceeded", if it was the operation's own.
func timeLimitNote(ctx context.Context) string {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ""
	}
	return "\n\nThe time ran out. The resource's timeouts argument sets how much there is."
}

func (d *deployment) explainExisting(exists *app.ExistsError) *Error {
	detail := message(exists.Error(), d.redactor) + ", and this resource does not overwrite what it did not create."
	if exists.Claimed {
		detail += " Two owners would undo each other's changes, so go on only if the other is gone, as after an apply that was killed."
	}
	if d.isCreate {
		detail += " To adopt it"
	} else {
		detail += " To adopt it, run terraform state rm on this resource and then"
	}
	detail += fmt.Sprintf(", add this block with your resource's name:\n\n  import {\n    to = %s.NAME\n    id = %s\n  }\n\n",
		d.resource.Type, hclString(exists.ID))
	return &Error{
		Summary: nameOf(strings.Join(exists.Keys, ",")) + " already exists",
		Detail:  detail + "If this is a replace, the cause is create_before_destroy, here or on a resource that depends on this one: an app cannot exist twice under one name.",
	}
}

// hclString quotes text so that Terraform reads it back as it is.
func hclString(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case !strconv.IsPrint(r):
			fmt.Fprintf(&quoted, `\U%08x`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + strings.NewReplacer("${", "$${", "%{", "%%{").Replace(quoted.String()) + `"`
}
