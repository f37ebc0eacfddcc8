// Package rollout waits until an app's instances run, or it is known that they will not. It also
// has the loops in which platforms poll a server, and send a write that must not arrive twice.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

// evidencePatience is how long a failed wait looks on for the evidence that a busy cluster is late with.
const evidencePatience = 15 * time.Second

// Watch is one wait.
type Watch struct {
	Options app.Wait
	// Observe looks at the app with answers no older than since.
	Observe func(ctx context.Context, since time.Time) (app.Observation, error)
	// Skip holds the components that are not waited for, such as those of later waves.
	Skip map[string]bool
	// Steady holds those that were healthy and are untouched, and so need not prove stable again.
	Steady map[string]bool
	// AwaitsApp is true if someone else deploys the app, so that it may not exist yet, or be deleted and made again.
	AwaitsApp bool
	// Done, if set, replaces readiness as the goal, for a step inside a write. Failures end the wait as always.
	Done func(app.Observation) bool
}

// Outcome is how a wait failed.
type Outcome int

// The outcomes.
const (
	// Failed means that instances of the revision failed.
	Failed Outcome = iota
	// Stalled means blocked for too long, or out of time.
	Stalled
	// Superseded means that someone else changed, stopped or deleted the app.
	Superseded
	// Unseen means that the app could not be read.
	Unseen
	// Interrupted means that the user ended the run.
	Interrupted
)

// Error is the end of a wait that did not succeed.
type Error struct {
	Outcome Outcome
	// Reason says why the wait ended, and Seen what is wrong with the app.
	Reason string
	Seen   Result
}

func (e *Error) Error() string {
	return e.Reason
}

// Result is what a wait saw.
type Result struct {
	// Last is the latest observation, if there was one, and Since the time it was asked for.
	Last  *app.Observation
	Since time.Time
	// Trouble is the latest view in which something had failed or was blocked.
	// A crash loop can look well at the moment when the wait ends.
	Trouble *app.Facts
}

// Wait polls until the rollout has succeeded, or returns an *Error or app.ErrInvalidID. The context's deadline is its timeout.
func Wait(ctx context.Context, watch Watch) (Result, error) {
	var result Result
	var failure *Error
	var readError error
	var shown progress
	judge := newJudge(watch)
	err := Poll{Passing: mayPass}.Until(ctx, func(since time.Time) (bool, error) {
		observation, err := watch.Observe(ctx, since)
		if err == nil || ctx.Err() == nil {
			readError = err
		}
		if err != nil {
			return false, err
		}
		result.see(observation, since)
		done, verdict := judge.weigh(observation, time.Now().Truncate(tick))
		shown.note(ctx, observation.Facts, judge.waitingFor)
		if watch.Done != nil {
			done = watch.Done(observation)
		}
		if !done {
			failure = verdict
		}
		return done || failure != nil, nil
	})
	switch {
	case errors.Is(err, app.ErrDenied):
		failure = &Error{Outcome: Unseen, Reason: "the app can no longer be read: " + err.Error()}
	case errors.Is(err, app.ErrInvalidID):
		return result, err
	case err != nil:
		failure = ended(ctx, readError, judge.waitingFor)
	case failure == nil:
		return result, nil
	case failure.Outcome != Superseded:
		result.awaitEvidence(ctx, watch)
	}
	failure.Seen = result
	return result, failure
}

func mayPass(err error) bool {
	return !errors.Is(err, app.ErrDenied) && !errors.Is(err, app.ErrInvalidID)
}

// awaitEvidence improves the explanation of a failure. The verdict stands, whatever it sees.
func (r *Result) awaitEvidence(ctx context.Context, watch Watch) {
	ctx, cancel := context.WithTimeout(ctx, evidencePatience)
	defer cancel()
	isLate := func(problem app.Problem) bool { return problem.EvidenceLate && problem.Severity > app.Transient }
	explained := func() bool { return r.Trouble != nil && !slices.ContainsFunc(r.Trouble.RankedProblems(), isLate) }
	if explained() {
		return
	}
	_ = Poll{}.Until(ctx, func(since time.Time) (bool, error) { // Its only error is that the time is up.
		observation, err := watch.Observe(ctx, since)
		if err == nil && ctx.Err() == nil && !observation.Gone && observation.Superseded == "" && showsTrouble(observation.Facts) {
			r.see(observation, since)
		}
		return observation.Gone || observation.Superseded != "" || explained(), nil
	})
}

// Evidence returns the facts that explain the failure, or nil if the app was never seen.
func (e *Error) Evidence() *app.Facts {
	switch seen := e.Seen; {
	case seen.Last == nil:
		return nil
	case seen.Trouble != nil && (e.Outcome == Failed || e.Outcome == Stalled && seen.Last.Facts.State().Healthy()):
		return seen.Trouble
	default:
		return &seen.Last.Facts
	}
}

func showsTrouble(facts app.Facts) bool {
	state := facts.State()
	return state == app.StateFailed || state == app.StatePartial
}

func (r *Result) see(observation app.Observation, since time.Time) {
	r.Last, r.Since = &observation, since
	if showsTrouble(observation.Facts) {
		r.Trouble = &observation.Facts
	}
}

func ended(ctx context.Context, readError error, waitingFor string) *Error {
	switch {
	case !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &Error{Outcome: Interrupted, Reason: "the wait was interrupted"}
	case readError != nil:
		return &Error{Outcome: Unseen, Reason: fmt.Sprintf("timed out, and the last read failed: %v", readError)}
	case waitingFor == "":
		return &Error{Outcome: Unseen, Reason: "timed out before the platform answered"}
	}
	return &Error{Outcome: Stalled, Reason: "timed out waiting for " + waitingFor}
}

// tick is the time between two looks at a rollout. Looks fall on its multiples,
// so that parallel waits ask at the same moment and share one answer.
const tick = 400 * time.Millisecond

// ErrOutOfPatience is the end of a Poll whose own limit has passed.
var ErrOutOfPatience = errors.New("waited in vain")

// Poll is the one loop in which the provider asks a platform again.
type Poll struct {
	// What completes "waiting for" in an error.
	What string
	// Patience limits the loop. Without it only the context does.
	Patience time.Duration
	// Eager is for what usually takes a moment, such as a deletion: the pauses start at 50 ms and grow to a second.
	Eager bool
	// Passing reports whether a failed look is worth another. Without it none is.
	Passing func(error) bool
}

// Until looks until it is told that it is done. Each look must use answers no older than since.
func (p Poll) Until(ctx context.Context, look func(since time.Time) (done bool, err error)) error {
	began, pause := time.Now(), 50*time.Millisecond
	for since := began; ; pause = min(pause*3/2, time.Second) {
		done, err := look(since)
		switch outOfPatience := p.Patience > 0 && time.Since(began) > p.Patience; {
		case err == nil && done:
			return nil
		case err != nil && (outOfPatience || p.Passing == nil || !p.Passing(err)):
			return err
		case outOfPatience:
			return fmt.Errorf("%w for %s", ErrOutOfPatience, p.What)
		}
		if since = time.Now().Truncate(tick).Add(tick); p.Eager {
			since = time.Now().Add(pause)
		}
		if ended := app.Pause(ctx, time.Until(since)); ended != nil {
			return errors.Join(fmt.Errorf("waiting for %s: %w", p.What, ended), err)
		}
	}
}

// Delivery is what became of a write, as a read after it shows.
type Delivery int

// The deliveries.
const (
	// Lost means that the write had no effect, and can be sent again.
	Lost Delivery = iota
	// Blocked means that the write has to wait for something else, which uses up no try.
	Blocked
	// Landed means that the server has acted on it.
	Landed
)

// ErrNoEffect is the end of a Send whose write was lost each time.
var ErrNoEffect = errors.New("it had no effect")

// maxLost bounds how often a write is sent that is neither confirmed nor seen to land.
const maxLost = 4

// Send is for a write that must not arrive twice. verify is given the error of each send, and finds
// out what happened before anything is sent again. Its own error is final.
func Send(ctx context.Context, send func() error, verify func(sendErr error) (Delivery, error)) error {
	for lost := 0; ; {
		sendErr := send()
		delivery, err := verify(sendErr)
		if delivery == Lost {
			lost++
		}
		switch {
		case err != nil || delivery == Landed:
			return err
		case ctx.Err() != nil:
			return errors.Join(sendErr, ctx.Err())
		case lost == maxLost:
			return fmt.Errorf("%w in %d tries: %w", ErrNoEffect, lost, sendErr)
		}
	}
}
