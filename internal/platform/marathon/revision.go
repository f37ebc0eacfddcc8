package marathon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/secrets"
)

// cancelledAfter is how long a rollout may lack a deployment before it counts as cancelled. One that was just
// accepted, or that a new leader is about to resume, is missing for a moment too.
const cancelledAfter = 10 * time.Second

// driftPaths lists where the live app differs, apart from ignored paths and the values behind placeholders.
func driftPaths(declared, projected app.Object, ignored []definition.Path) []definition.Path {
	live := projected.Normal
	if len(ignored) > 0 {
		live = definition.CloneObject(live)
		for _, path := range ignored {
			definition.Overlay(live, declared.Normal, path)
		}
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
	if r.Unread && live.Version.Equal(r.History.Written.Time) {
		paths := slices.DeleteFunc(driftPaths(declared, projected, ignored), func(path definition.Path) bool { return path.Is("instances") })
		r.Unread, r.Rewritten = false, nil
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
	if live.VersionInfo.LastConfigChangeAt.Newer(r.History.Written) {
		r.Rewritten = nil
	}
	for _, key := range r.Rewritten {
		definition.Overlay(projected.Normal, declared.Normal, definition.Fields(key))
	}
	return warnings
}

// explain works out whether a version that we have no answer for is ours. asWanted is true if the app has no drift.
func (r *record) explain(live health.App, query app.Query, asWanted bool) {
	if lost := r.Unconfirmed; lost != nil && asWanted && live.Version.Newer(lost.Before) {
		r.adopt(live, lost.Restarts)
		r.RestartToken = cmp.Or(lost.RestartToken, r.RestartToken)
	}
	// Only a refresh starts from saved state. The looks of an apply go on from its plan's.
	if moved := !live.Version.Equal(r.Seen.Time); moved || query.Since.IsZero() {
		r.Seen, r.Unexplained = live.Version, moved && live.Version.Newer(r.History.Written)
	}
	// We are waiting for a definition that arrived without us seeing it go: a killed apply wrote it.
	if query.Waiting && r.Unexplained && asWanted && !r.Unfinished && live.VersionInfo.LastConfigChangeAt.Newer(r.History.Written) {
		r.adopt(live, false)
	}
}

// follow notes how far the rollout of our last write has come.
func (r *record) follow(view health.View, component app.Component) {
	if view.Waiting {
		r.History = view.Watched()
	}
	idle := len(view.App.Deployments) == 0
	if idle && component.State() == app.StateDeployed && !view.Waiting {
		r.Unfinished, r.Deployments, r.History.Earlier = false, nil, nil
	}
	r.Behind = r.Unfinished && component.Outdated > 0 && view.App.Instances > 0
	if !r.Behind || !idle {
		r.IdleSince = time.Time{}
	} else if r.IdleSince.IsZero() {
		r.IdleSince = view.Now
	}
}

// judgeRevision says why the app does not show our write yet, or how someone else has put an end to it.
// moved is false for drift that was there before the wait, in an app whose turn has not come.
func (r record) judgeRevision(live health.App, drift []definition.Path, moved bool) (stale, superseded string) {
	switch written := r.History.Written; {
	case len(drift) > 0 && written.Newer(live.Version), r.History.Restarted.Newer(live.Version):
		return "Marathon does not show version " + written.String() + " yet", ""
	case len(drift) > 0 && moved && live.Version.Newer(written):
		by := "version " + live.Version.String()
		if others := r.foreign(health.DeploymentIDs(live.Deployments)); len(others) > 0 {
			by += ", deployment " + strings.Join(others, ", ")
		}
		return "", fmt.Sprintf("someone else changed %s or rolled it back during the wait (%s), at %s", live.ID, by, listPaths(drift))
	case !r.IdleSince.IsZero() && time.Since(r.IdleSince) > cancelledAfter:
		return "", fmt.Sprintf("deployment %s of %s was cancelled, and tasks of an earlier version still run", strings.Join(r.Deployments, ", "), live.ID)
	}
	return "", ""
}
