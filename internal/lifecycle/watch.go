package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
)

// Task is a wait or a restart of an app that need not be in any state. The context's deadline is its timeout.
type Task struct {
	Controller app.Controller
	Wait       app.Wait
	Output     *Output
}

// Read returns an app once it exists and has passed the wait. It only reads.
func (t Task) Read(ctx context.Context, inspector app.Inspector, lookup app.Lookup) (seen app.Observation, err error) {
	look, err := t.Controller.Watch(lookup)
	if err != nil {
		return seen, err
	}
	failure := waitError{subject: "The wait for " + nameOf(cmp.Or(lookup.ID, lookup.Name)), setting: "timeouts.read"}
	err = rollout.Poll{What: "the app to stay healthy"}.Until(ctx, func(time.Time) (bool, error) {
		if err := t.await(ctx, rollout.Watch{Observe: look, AwaitsApp: true}, failure); err != nil {
			return false, err
		}
		// A poll lists no instances and no endpoints. If the app has failed since the last one, the wait goes on.
		lookup.Since = time.Now()
		var err error
		seen, err = inspector.Inspect(ctx, lookup)
		state := seen.Facts.State()
		return !seen.Gone && (state != app.StateFailed && state != app.StatePartial || rollout.Reached(seen.Facts, t.Wait)), err
	})
	return seen, err
}

// Await returns once the app with an id exists and has passed the wait. It only reads.
func (t Task) Await(ctx context.Context, id string) error {
	look, err := t.Controller.WatchID(id)
	if err != nil || !t.Wait.Enabled {
		return err
	}
	return t.await(ctx, rollout.Watch{Observe: look, AwaitsApp: true}, waitError{subject: "The wait for " + nameOf(id), setting: "timeout"})
}

func (t Task) await(ctx context.Context, watch rollout.Watch, failure waitError) error {
	watch.Options = t.Wait
	seen, err := rollout.Wait(ctx, watch)
	return t.conclude(ctx, seen, err, failure)
}

// conclude notes what a wait saw. If the wait has failed, it completes failure and returns that.
func (t Task) conclude(ctx context.Context, seen rollout.Result, err error, failure waitError) error {
	if seen.Trouble != nil {
		t.Output.Note(seen.Trouble.Known)
	}
	if seen.Last != nil {
		t.Output.Note(seen.Last.Facts.Known, seen.Last.Warnings...)
	}
	stopped, waited := errors.AsType[*rollout.Error](err)
	if !waited {
		return err
	}
	failure.stopped, failure.timedOut = stopped, errors.Is(ctx.Err(), context.DeadlineExceeded)
	return &failure
}
