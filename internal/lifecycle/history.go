package lifecycle

import (
	"context"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
)

// releaseState says how far the definition that runs has been proven.
type releaseState string

const (
	// stateProven: it passed a wait, or was imported healthy.
	stateProven releaseState = "proven"
	// stateImported: it has not been seen healthy since the import.
	stateImported releaseState = "imported"
	// stateDrifted: a person or a killed apply has changed it since it was proven.
	stateDrifted releaseState = "drifted"
	// stateUnproven: it was written, and no wait reached a verdict.
	stateUnproven releaseState = "unproven"
	// stateUnfinished: a write failed, so the platform may hold a part of it.
	stateUnfinished releaseState = "unfinished"
	// stateFailed: its instances failed during a wait.
	stateFailed releaseState = "failed"
)

// event is something that happens to a release.
type event int

const (
	waitPassed event = iota
	waitFailed
	// waitCutShort is a timeout, a block, Ctrl-C, or someone else's change.
	waitCutShort
	waitSkipped
	writeFailed
	// seenChanged and seenHealthy come from a refresh. seenHealthy also needs the definition to be the one written.
	seenChanged
	seenHealthy
)

// transitions gives, for each event, the next state from each state. A state that is not listed stays as it is.
var transitions = map[event]map[releaseState]releaseState{
	waitPassed:   fromAllTo(stateProven),
	waitFailed:   fromAllTo(stateFailed),
	waitSkipped:  fromAllTo(stateUnproven),
	waitCutShort: fromAllTo(stateUnproven, stateFailed),
	writeFailed:  fromAllTo(stateUnfinished, stateFailed),
	seenChanged:  {stateProven: stateDrifted},
	seenHealthy:  {stateDrifted: stateProven, stateImported: stateProven},
}

func fromAllTo(next releaseState, except ...releaseState) map[releaseState]releaseState {
	row := map[releaseState]releaseState{}
	for _, state := range []releaseState{stateProven, stateImported, stateDrifted, stateUnproven, stateUnfinished, stateFailed} {
		row[state] = next
	}
	for _, state := range except {
		delete(row, state)
	}
	return row
}

// health is how the app was at the last look.
type health string

const (
	// healthSound: a wait would accept it.
	healthSound health = "sound"
	// healthRecovered: the same, but its revision has had failed starts.
	healthRecovered health = "recovered"
	// healthUnwell: it lacks instances, or one has only just failed.
	healthUnwell health = "unwell"
	// healthDown: it has failed as a whole, or someone has stopped it.
	healthDown health = "down"
)

// minQuietTime is how long ago the last failed start must be for one look to call an app healthy.
// Every platform shows a crash loop as ready for a moment.
const minQuietTime = 10 * time.Second

// release is a definition with its default namespace.
type release struct {
	Definition, Scope string
}

// history is all that decides whether a plan waits, and where a rollback goes.
type history struct {
	state  releaseState
	health health
	// down lists the components that will not run again unless they are redeployed.
	down []string
	// good is the last release that was seen healthy. It is zero if there was none.
	good release
}

func (h *history) on(e event) {
	if next, moves := transitions[e][h.state]; moves {
		h.state = next
	}
}

// promote is the only place where a release becomes the one that a rollback restores.
func (h *history) promote(healthy release) {
	h.good = healthy
}

func (h history) healthy() bool {
	return h.health == healthSound || h.health == healthRecovered
}

// needsRedeploy reports whether redeploy_on_failure has something to do.
func (h history) needsRedeploy() bool {
	return h.health == healthDown || len(h.down) > 0
}

// keepDown makes needsRedeploy answer as it did for an earlier look.
func (h *history) keepDown(earlier history) {
	if h.down = earlier.down; earlier.health == healthDown {
		h.health = healthDown
	} else if h.health == healthDown {
		h.health = healthUnwell
	}
}

// settled reports whether the instances that run are known to belong to a finished rollout.
func (h history) settled() bool {
	return h.state == stateProven || h.state == stateImported || h.state == stateDrifted
}

// needsWait reports whether an apply with nothing to write would be green for a rollout that never succeeded.
func (h history) needsWait(status app.State) bool {
	switch h.state {
	case stateProven:
		return false
	case stateFailed:
		return true
	case stateImported:
		// No wait can end well for an app that was stopped or forgotten before it was ours.
		return !h.healthy() && status != app.StateStopped && status != app.StateUnknown
	default:
		return h.health != healthSound
	}
}

// judgeHealth takes in one look at the app.
func (h *history) judgeHealth(facts app.Facts, wait app.Wait) {
	h.health, h.down = healthSound, nil
	isDown := facts.Down || facts.State() == app.StateFailed || facts.Phase == app.PhaseStopped && !facts.StopDeclared
	for _, component := range facts.Components {
		if component.FailedStarts > 0 && component.Phase != app.PhaseCompleted {
			h.health = healthRecovered
		}
		// A failed job never recovers, however well the rest of the app does.
		if component.Phase == app.PhaseFailed || isDown && (facts.Phase != app.PhaseActive || component.State() == app.StateFailed) {
			h.down = append(h.down, component.Key)
		}
	}
	justFailed := h.health == healthRecovered && facts.LastFailure != nil && time.Since(facts.LastFailure.Time) < max(minQuietTime, wait.StableFor)
	switch {
	case isDown:
		h.health = healthDown
	case justFailed || !rollout.Reached(facts, wait):
		h.health = healthUnwell
	}
}

// followRefresh takes in what a refresh, or the look before an update, found to be running.
func (r *Resource) followRefresh(ctx context.Context, client app.Client, seen *look) {
	s := &seen.state
	h := &s.Record.history
	// Pods that have yet to restart do not prove their new config, nor does a failed release that was scaled to 0 prove itself.
	proves := h.healthy() && !s.Record.WorkPending && !s.Record.Import.StandIn && (h.state != stateFailed || s.Status.Ready > 0)
	if proves && h.good != s.release() && !r.staysUp(ctx, client, *seen) {
		proves, h.health = false, healthUnwell
	}
	if proves {
		h.promote(s.release())
	}
	if s.Definition != s.Record.Applied {
		h.on(seenChanged)
	} else if h.healthy() {
		h.on(seenHealthy)
	}
}

// staysUp looks again, once they are old enough, at instances that have only just started. Every platform calls a doomed one ready at first.
func (r *Resource) staysUp(ctx context.Context, client app.Client, seen look) bool {
	oldEnough := min(seen.state.Wait.StableFor, minQuietTime)
	rest := min(oldEnough, oldEnough-time.Since(lastStart(seen.facts)))
	if rest <= 0 {
		return true
	}
	if app.Pause(ctx, rest) != nil {
		return false
	}
	later, err := r.look(ctx, client, seen.state, time.Now())
	return err == nil && later.state.Record.history.healthy() && lastStart(later.facts).Equal(lastStart(seen.facts))
}

func lastStart(facts app.Facts) (last time.Time) {
	for _, component := range facts.Components {
		if component.LastStart.After(last) {
			last = component.LastStart
		}
	}
	return last
}

func (a Arguments) release() release {
	return release{Definition: a.Definition, Scope: a.Scope}
}
