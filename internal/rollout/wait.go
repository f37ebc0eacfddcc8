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

// Wait polls until the rollout has succeeded, or returns an *Error. The context's deadline is its timeout.
func Wait(ctx context.Context, watch Watch) (Result, error) {
	var result Result
	var failure *Error
	var readError error
	judge := newJudge(watch)
	err := Poll{Passing: func(err error) bool { return !errors.Is(err, app.ErrDenied) }}.Until(ctx, func(since time.Time) (bool, error) {
		observation, err := watch.Observe(ctx, since)
		if err == nil || ctx.Err() == nil {
			readError = err
		}
		if err != nil {
			return false, err
		}
		result.see(observation, since)
		done, verdict := judge.weigh(observation, time.Now().Truncate(tick))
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
