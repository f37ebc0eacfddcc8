package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

// CheckRestart is the plan of a restart. What the same apply may still put right, as by creating the app, is only a warning.
func (t Task) CheckRestart(ctx context.Context, id string) error {
	_, err := t.planRestart(ctx, id)
	refusal, refused := errors.AsType[*app.NoRestartError](err)
	switch {
	case err == nil, refused && !refusal.Passing, errors.Is(err, app.ErrInvalidID), errors.Is(err, app.ErrDenied):
		return err
	case refused:
		t.Output.Note(nil, app.Warning{Summary: nameOf(id) + " cannot be restarted as it is now", Detail: refusal.Reason})
	case errors.Is(err, app.ErrNotFound):
		t.Output.Note(nil, app.Warning{Summary: "The restart of " + nameOf(id) + " will fail unless the apply creates the app first", Quote: secrets.PlatformWords(err.Error())})
	default:
		t.Output.Note(nil, app.Warning{Summary: "The restart of " + nameOf(id) + " could not be checked", Quote: secrets.PlatformWords(err.Error())})
	}
	return nil
}

func (t Task) planRestart(ctx context.Context, id string) (app.Restart, error) {
	restart, err := t.Controller.PlanRestart(ctx, id)
	t.Output.Note(restart.Known, restart.Warnings...)
	t.Output.Redactor = t.Output.Redactor.With(secrets.Know(func(known *secrets.Known) { learnSpec(known, restart.Format, restart.Live) }))
	return restart, err
}

// Restart replaces the instances of the app with an id, wave by wave, and waits for the new ones.
func (t Task) Restart(ctx context.Context, id, reason string) error {
	restart, err := t.planRestart(ctx, id)
	if err != nil {
		return err
	}
	for i, wave := range restart.Waves {
		rollout.Progress(ctx, t.Output.Redactor.With(restart.Known), "Restarting "+nameKeys(wave.Keys)+".")
		look, warnings, err := wave.Begin(ctx, reason, t.Wait)
		t.Output.Note(nil, warnings...)
		failure := waitError{subject: "Restart of " + nameKeys(wave.Keys), setting: "timeout", advice: "It was not restarted."}
		if stopped, waited := errors.AsType[*rollout.Error](err); waited {
			return t.conclude(ctx, stopped.Seen, err, failure)
		}
		if err != nil {
			t.Output.Note(fieldsOf(restart.Format, restart.Live, err.Error()))
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return fmt.Errorf("%w\n\nThe time ran out. timeout sets how much there is", err)
			}
			return err
		}
		if !t.Wait.Enabled {
			continue
		}
		failure.advice = "The restart was not undone, and the definition is as it was."
		if i < len(restart.Waves)-1 {
			failure.advice += " Later waves were not restarted."
		}
		if err := t.await(ctx, rollout.Watch{Observe: look}, failure); err != nil {
			return err
		}
	}
	return nil
}
