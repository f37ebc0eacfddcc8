package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

// blockedGap is how long a block may vanish, as it does between two tries to
// fetch an image, and still count as the same one.
const blockedGap = 15 * time.Second

// judge decides from successive observations whether a rollout has succeeded or failed.
type judge struct {
	watch Watch
	// tracks is by component key, with "" for the app as a whole.
	tracks map[string]*track
	// waitingFor says what the latest observation still lacked.
	waitingFor string
}

// track is what earlier observations showed of one component.
type track struct {
	readySince               map[string]time.Time
	failedStartsAtFirst      int
	blockedSince, blockedEnd time.Time
	readyWhenBlocked         int
}

func newJudge(watch Watch) *judge {
	return &judge{watch: watch, tracks: map[string]*track{}}
}

// Reached reports whether a wait would accept these facts, were they to last.
func Reached(facts app.Facts, options app.Wait) bool {
	options.StableFor = 0
	done, _ := newJudge(Watch{Options: options}).weigh(app.Observation{Facts: facts}, time.Now())
	return done
}

func (j *judge) weigh(observation app.Observation, now time.Time) (bool, *Error) {
	facts := observation.Facts
	switch missing := observation.Gone || facts.Phase == app.PhaseMissing; {
	case missing && j.watch.AwaitsApp:
		j.waitingFor = "the app to appear"
		clear(j.tracks)
		return false, nil
	case missing:
		return false, &Error{Outcome: Superseded, Reason: "the app was deleted during the wait"}
	case observation.Superseded != "":
		return false, &Error{Outcome: Superseded, Reason: observation.Superseded}
	case facts.Phase == app.PhaseCompleted || facts.Phase == app.PhaseStopped && facts.StopDeclared:
		return true, nil
	case facts.Phase == app.PhaseStopped:
		return false, &Error{Outcome: Superseded, Reason: "the app is stopped"}
	case facts.Phase == app.PhaseFailed || j.lostMaster(facts.Master):
		return false, &Error{Outcome: Failed, Reason: "the app has failed"}
	}

	j.waitingFor = ""
	whole := app.Component{Problems: facts.Problems}
	for _, component := range facts.Components {
		if j.watch.Skip[component.Key] {
			continue
		}
		whole.FailedStarts += component.FailedStarts
		whole.Ready += component.Ready
		lack, failure := j.weighComponent(component, now)
		if failure != nil {
			return false, failure
		}
		j.await(lack)
	}
	if app.Troubled(facts.Problems) {
		if failure := j.giveUp(whole, "the app", now); failure != nil {
			return false, failure
		}
		j.await("the app to recover")
	}
	if facts.Phase == app.PhaseUnknown {
		j.await("the platform to tell the app's state")
	}
	if j.watch.Options.UntilCompleted && len(facts.Components) == 0 {
		j.await("the app to complete")
	}
	return j.waitingFor == "", nil
}

// lostMaster disregards a master that is a skipped component's own, such as the failed Job of a later wave.
func (j *judge) lostMaster(master app.Master) bool {
	return !j.watch.Skip[master.ID] && (master.State == app.MasterFailed || master.State == app.MasterKilled)
}

// await keeps the first thing that an observation lacks.
func (j *judge) await(lack string) {
	j.waitingFor = cmp.Or(j.waitingFor, lack)
}

func (j *judge) trackOf(component app.Component) *track {
	if j.tracks[component.Key] == nil {
		j.tracks[component.Key] = &track{failedStartsAtFirst: component.FailedStarts}
	}
	return j.tracks[component.Key]
}

// weighComponent returns what the component still lacks, or why it never will have it.
func (j *judge) weighComponent(component app.Component, now time.Time) (string, *Error) {
	options, key := j.watch.Options, component.Key
	switch component.Phase {
	case app.PhaseCompleted, app.PhaseStopped:
		return "", nil
	case app.PhaseFailed:
		return "", &Error{Outcome: Failed, Reason: key + " has failed"}
	case app.PhaseMissing:
		return "", &Error{Outcome: Superseded, Reason: key + " was deleted during the wait"}
	case app.PhaseUnknown:
		return "the platform to tell the state of " + key, nil
	case app.PhaseActive:
	}

	stable := j.trackOf(component).countStable(component, now, options.StableFor)
	needed, isQuorum := neededInstances(options, component)
	enough := component.State() == app.StateDeployed
	if isQuorum {
		enough = component.Stale == "" && component.Ready >= needed
	}
	proven := enough && (stable >= needed || j.watch.Steady[key])
	// A quorum that holds is given the time to prove itself, whatever the other instances do.
	copes := options.UntilCompleted && component.Elastic && component.Serving > 0
	if !proven && (!isQuorum || !enough) && !copes {
		if failure := j.giveUp(component, key, now); failure != nil {
			return "", failure
		}
	}
	switch {
	case component.RunsToEnd || options.UntilCompleted && !component.Auxiliary:
		return key + " to complete", nil
	case !enough:
		return key + " to become ready", nil
	case !proven:
		return fmt.Sprintf("%s to stay ready for %s", key, options.StableFor), nil
	case options.LoadBalancers && component.AwaitsAddress:
		return key + " to get an address", nil
	}
	return "", nil
}

// neededInstances returns how many instances must be ready, and whether that is fewer than all.
func neededInstances(o app.Wait, component app.Component) (count int, isQuorum bool) {
	if component.Expected == nil {
		return component.Ready, false
	}
	if o.MinReady != nil && *o.MinReady < *component.Expected && !component.RunsToEnd {
		return *o.MinReady, true
	}
	return *component.Expected, false
}

// countStable returns how many instances have been ready, without a restart, for the duration.
func (h *track) countStable(component app.Component, now time.Time, duration time.Duration) int {
	ids := component.ReadyIDs
	if len(ids) < component.Ready {
		ids = make([]string, component.Ready)
		for i := range ids {
			ids[i] = strconv.Itoa(i)
		}
	}
	readySince, stable := make(map[string]time.Time, len(ids)), 0
	for _, id := range ids {
		readySince[id] = cmp.Or(h.readySince[id], now)
		if now.Sub(readySince[id]) >= duration {
			stable++
		}
	}
	h.readySince = readySince
	return stable
}

func (j *judge) giveUp(component app.Component, name string, now time.Time) *Error {
	options, past := j.watch.Options, j.trackOf(component)
	has := func(severity app.Severity) bool {
		return slices.ContainsFunc(component.Problems, func(problem app.Problem) bool {
			return problem.Severity == severity && !problem.ScalingUp
		})
	}
	// Failures from before this wait count only while instances are still failing.
	failedStarts := component.FailedStarts - past.failedStartsAtFirst
	if has(app.Failing) {
		failedStarts = component.FailedStarts
	} else if component.Stale != "" {
		failedStarts = 0 // They may be those of the revision that is being replaced.
	}
	switch {
	case has(app.Final):
		return &Error{Outcome: Failed, Reason: name + " cannot succeed"}
	case failedStarts >= options.MaxFailures:
		return &Error{Outcome: Failed, Reason: fmt.Sprintf("%s reached wait.max_failures with %d failed starts", name, failedStarts)}
	case has(app.Blocked) && past.blockedFor(component.Ready, now) >= options.BlockedFor:
		return &Error{Outcome: Stalled, Reason: fmt.Sprintf("%s was blocked for %s (wait.blocked_for)", name, options.BlockedFor)}
	}
	return nil
}

// blockedFor notes a block, and returns how long it has lasted without progress.
func (h *track) blockedFor(ready int, now time.Time) time.Duration {
	if now.Sub(h.blockedEnd) > blockedGap || ready > h.readyWhenBlocked {
		h.blockedSince, h.readyWhenBlocked = now, ready
	}
	h.blockedEnd = now
	return now.Sub(h.blockedSince)
}
