package marathon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/secrets"
)

// memo is the private record of a resource's apps, by id.
type memo map[string]record

// record is what Marathon cannot tell about an app, or what a plan needs to know without asking it.
type record struct {
	ServerDefaults appdef.ServerDefaults `json:"choices,omitzero"`
	History        health.History        `json:"history,omitzero"`

	// Deployments are ours, and so may be forced.
	Deployments []string `json:"deployments,omitempty"`
	// Unfinished holds from a write until its rollout is seen to be over.
	Unfinished bool `json:"unfinished,omitempty"`
	// HasOutdatedTasks is true while that rollout has tasks to replace, and IdleSince is set while no deployment does so.
	HasOutdatedTasks bool      `json:"behind,omitempty"`
	IdleSince        time.Time `json:"idle_since,omitzero"`

	// Unverified holds from a write until its result is first seen. Rewritten lists the keys that then differed.
	Unverified bool     `json:"unread,omitempty"`
	Rewritten  []string `json:"rewritten,omitempty"`

	// RestartToken is that of the last restart that we did.
	RestartToken string `json:"restart_token,omitempty"`
	// RestartAction is the label that the last appdeploy_restart was seen to leave.
	RestartAction string `json:"restart_action,omitempty"`
	// Unconfirmed is a write whose outcome we never learned.
	Unconfirmed *unconfirmedWrite `json:"unconfirmed,omitempty"`
	// Before is the version that our last write found, until the app shows another. Versions do not only rise: a rollback
	// on 1.11 gives the time at which the leader started, and a new leader's clock may be behind.
	Before health.Stamp `json:"before,omitzero"`
	// Seen is the version at the last look. UnknownAuthor is true if it is not ours and appeared since the state was
	// last saved, so that it may come from an apply that was killed before it could save anything.
	Seen          health.Stamp `json:"seen,omitzero"`
	UnknownAuthor bool         `json:"unexplained,omitempty"`
}

type unconfirmedWrite struct {
	// Before is the app's version when the write was sent.
	Before       health.Stamp `json:"before,omitzero"`
	Restarts     bool         `json:"restarts,omitempty"`
	RestartToken string       `json:"restart_token,omitempty"`
}

// MemoFormat is that of a Marathon resource's memo.
var MemoFormat = app.MemoFormatOf[memo](1)

func readMemo(stored app.Memo) memo {
	if records := app.ReadMemo[memo](stored); records != nil {
		return records
	}
	return memo{}
}

// wrote notes a write of ours that gave the app a version, and started these deployments.
func (r *record) wrote(before health.App, version health.Stamp, deployments []string, effect health.Effect) {
	r.History = r.History.AfterWrite(before, version, effect)
	// A write that changes nothing leaves the earlier deployments running.
	r.Deployments = slices.Concat(deployments, r.own(health.DeploymentIDs(before.Deployments)))
	r.Unfinished, r.Unverified, r.IdleSince = true, true, time.Time{}
	r.Unconfirmed, r.Before, r.Seen, r.UnknownAuthor = nil, before.Version, version, false
}

// noteVersion reports whether the app has a new version since the last look, and whether that is older than our last
// write. In that case it forgets what it knew of the versions that have been undone.
func (r *record) noteVersion(live health.App) (moved, fell bool) {
	// Two rollbacks under one leader give the same version, so only the deployment shows the second.
	if live.Version.Equal(r.Before.Time) && (!r.Unverified || len(r.foreign(health.DeploymentIDs(live.Deployments))) == 0) {
		return false, false
	}
	r.Before, moved = health.Stamp{}, !live.Version.Equal(r.Seen.Time)
	if r.History.Restarted.Newer(live.Version) {
		r.History.Restarted = health.Stamp{}
	}
	if fell = moved && r.History.Written.Newer(live.Version) && r.Seen.Newer(live.Version); fell {
		r.History, r.Rewritten, r.Unverified = health.History{Written: live.Version}, nil, false
	}
	return moved, fell
}

// adopt takes the app's present version, and its deployments, for a write of ours whose answer never came.
func (r *record) adopt(live health.App, restarts bool) {
	effect := health.Keeps
	if restarts {
		effect = health.Restarts
	}
	r.wrote(live, live.Version, health.DeploymentIDs(live.Deployments), effect)
	r.History.Earlier, r.Unverified, r.Before = nil, false, health.Stamp{}
}

func (r record) own(deployments []string) []string {
	return slices.DeleteFunc(slices.Clone(deployments), func(id string) bool { return !slices.Contains(r.Deployments, id) })
}

func (r record) foreign(deployments []string) []string {
	return slices.DeleteFunc(slices.Clone(deployments), func(id string) bool { return slices.Contains(r.Deployments, id) })
}

// cancelledAfter is how long a rollout may lack a deployment before it counts as cancelled. One that was just
// accepted, or that a new leader is about to resume, is missing for a moment too.
const cancelledAfter = 10 * time.Second

// driftPaths lists where the live app differs, apart from ignored paths and the values behind placeholders.
func driftPaths(declared, projected app.Object, ignored []definition.Path) []definition.Path {
	live := projected.Normal
	if len(ignored) > 0 {
		live = appdef.WithValuesAt(live, declared.Normal, ignored)
	}
	var paths []definition.Path
	for _, difference := range definition.Diff(declared.Normal, live) {
		if !secrets.HasPlaceholder(definition.At[string](difference.From)) {
			paths = append(paths, difference.Path)
		}
	}
	return paths
}

func ignoredPaths(patterns []definition.Pattern, id string) []definition.Path {
	var paths []definition.Path
	for _, pattern := range patterns {
		if pattern.AppliesTo(id) {
			paths = append(paths, pattern.Path)
		}
	}
	return paths
}

func listPaths(paths []definition.Path) string {
	const most = 5
	var texts []string
	for _, path := range paths[:min(len(paths), most)] {
		texts = append(texts, path.String())
	}
	return strings.Join(texts, ", ")
}

// acceptRewrites takes out of projected what the server, or a plugin of it, made of our own write. That is whatever
// differs at the first look at our version, and it is no drift until someone changes the definition.
func (r *record) acceptRewrites(live health.App, declared, projected app.Object, ignored []definition.Path) []app.Warning {
	var warnings []app.Warning
	if r.Unverified && live.Version.Equal(r.History.Written.Time) {
		paths := slices.DeleteFunc(driftPaths(declared, projected, ignored), func(path definition.Path) bool { return path.Is("instances") || path.Is("scaling", "instances") })
		r.Unverified, r.Rewritten = false, nil
		for _, path := range paths {
			r.Rewritten = slices.Compact(append(r.Rewritten, path[0].Field))
		}
		if len(paths) > 0 {
			warnings = append(warnings, app.Warning{
				Summary: "Marathon stored " + live.ID + " differently than it was sent",
				Detail:  "It differs at " + listPaths(paths) + ". That does not count as drift.",
				Once:    true,
			})
		}
	}
	// A write that restarts and scales nothing leaves the version as it was.
	if r.Unverified && live.Version.Equal(r.Before.Time) && !r.History.Restarted.Newer(live.Version) {
		r.Unverified = len(driftPaths(declared, projected, ignored)) > 0
	}
	if live.VersionInfo.LastConfigChangeAt.Newer(r.History.Written) {
		r.Rewritten = nil
	}
	for _, key := range r.Rewritten {
		definition.Overlay(projected.Normal, declared.Normal, definition.Fields(key))
	}
	return warnings
}

// adoptIfOurs works out whether a version that we have no answer for is ours. asWanted is true if the app has no drift.
func (r *record) adoptIfOurs(live health.App, query app.Query, asWanted bool) {
	if lost := r.Unconfirmed; lost != nil && asWanted && !live.Version.Equal(lost.Before.Time) {
		r.adopt(live, lost.Restarts)
		r.RestartToken = cmp.Or(lost.RestartToken, r.RestartToken)
	}
	// A refresh, which has no Since, always compares with the saved version. An apply keeps its plan's result until the version moves.
	if moved := !live.Version.Equal(r.Seen.Time); moved || query.Since.IsZero() {
		r.Seen, r.UnknownAuthor = live.Version, moved && live.Version.Newer(r.History.Written)
	}
	// The wanted definition is there although state records no write of it, so a killed apply wrote it.
	if query.Waiting && r.UnknownAuthor && asWanted && !r.Unfinished && live.VersionInfo.LastConfigChangeAt.Newer(r.History.Written) {
		r.adopt(live, false)
	}
}

// trackRollout notes how far the rollout of our last write has come.
func (r *record) trackRollout(view health.View, component app.Component) {
	if view.Waiting {
		r.History = view.Watched()
	}
	idle := len(view.App.Deployments) == 0
	if idle && component.State() == app.StateDeployed && !view.Waiting {
		r.Unfinished, r.Deployments, r.History.Earlier = false, nil, nil
	}
	r.HasOutdatedTasks = r.Unfinished && component.Outdated > 0 && view.App.Instances > 0
	if !r.HasOutdatedTasks || !idle {
		r.IdleSince = time.Time{}
	} else if r.IdleSince.IsZero() {
		r.IdleSince = view.Now
	}
}

// checkVersion says why the app does not show our write yet, or how someone else has put an end to it.
// moved is false if the drift was there before the wait, as in an app of a later wave.
func (r record) checkVersion(live health.App, drift []definition.Path, moved, fell bool) (stale, superseded string) {
	switch written := r.History.Written; {
	case live.Version.Equal(r.Before.Time) && (len(drift) > 0 || r.History.Restarted.Newer(live.Version)):
		return "Marathon does not show version " + written.String() + " yet", ""
	case fell, len(drift) > 0 && moved && !live.Version.Equal(written.Time):
		by := "version " + live.Version.String()
		if others := r.foreign(health.DeploymentIDs(live.Deployments)); len(others) > 0 {
			by += ", deployment " + strings.Join(others, ", ")
		}
		superseded = fmt.Sprintf("someone else changed %s or rolled it back during the wait (%s)", live.ID, by)
		if len(drift) > 0 {
			superseded += ", at " + listPaths(drift)
		}
		return "", superseded
	case !r.IdleSince.IsZero() && time.Since(r.IdleSince) > cancelledAfter:
		return "", fmt.Sprintf("deployment %s of %s was cancelled, and tasks of an earlier version still run", strings.Join(r.Deployments, ", "), live.ID)
	}
	return "", ""
}
