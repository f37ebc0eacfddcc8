// Package marathon deploys apps and pods on Mesos through Marathon's REST API, from release 0.15 on.
package marathon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
)

// Format reads and compares Marathon definitions. Its objects are apps.
type Format struct{}

var _ app.PathChecker = Format{}

func (Format) Normalize(documents []definition.Document, _ string, _ app.Memo) (app.Spec, error) {
	return appdef.Parse(documents)
}

func (Format) ID(spec app.Spec) string {
	return joinIDs(spec.Keys())
}

func joinIDs(ids []string) string {
	return strings.Join(slices.Sorted(slices.Values(ids)), ",")
}

// Classify says what Marathon would do with each app.
func (Format) Classify(comparison app.Comparison) app.Change {
	change := app.Change{Objects: map[string]app.Action{}}
	records, running := readMemo(comparison.Memo), comparison.From.ByKey()
	for _, to := range comparison.To.Objects {
		from, exists := running[to.Key]
		delete(running, to.Key)
		if !exists {
			change.Objects[to.Key], change.MovesEndpoints = app.ActionUpdate, true
			continue
		}
		work := planWork(comparison, from, to, records[to.Key])
		if work.Action == app.ActionNone {
			continue
		}
		change.Objects[to.Key] = work.Action
		change.MovesEndpoints = change.MovesEndpoints || work.MovesPorts
		if work.Reason != "" {
			change.Warnings = append(change.Warnings, app.Warning{
				Summary: fmt.Sprintf("%s needs a %s", to.Key, work.Action), Detail: "It does because " + work.Reason + ".",
			})
		}
		change.Warnings = append(change.Warnings, unsupportedKeys(to, records[to.Key].ServerDefaults)...)
	}
	for key := range running {
		change.Objects[key], change.MovesEndpoints = app.ActionDelete, true
	}
	return change
}

func unsupportedKeys(wanted app.Object, defaults appdef.ServerDefaults) []app.Warning {
	keys := defaults.Unsupported(wanted)
	if keys == "" {
		return nil
	}
	return []app.Warning{{
		Summary: "This Marathon release does not support some keys",
		Detail:  fmt.Sprintf("In %s: %s. The server drops them, so they have no effect and are not compared.", wanted.Key, keys),
	}}
}

// work is what an app that exists needs.
type work struct {
	appdef.Step
	// write is true if the definition or count changes, and restart if every task is to be replaced even if it does not.
	write, restart bool
	// token stands for the restart that the user asked for.
	token string
}

func planWork(comparison app.Comparison, from, to app.Object, past record) work {
	defaults := past.ServerDefaults
	if defaults.Server.Version == 0 {
		defaults = appdef.InferServerDefaults(from, to)
	}
	newSecrets := slices.ContainsFunc(comparison.Diffs[to.Key], func(difference definition.Difference) bool {
		return definition.Equal(difference.From, difference.To)
	})
	w := work{Step: defaults.Compare(from, to, newSecrets), token: comparison.Restart}
	w.write = w.Action != app.ActionNone
	if slices.Contains(comparison.Down, to.Key) {
		w.token = cmp.Or(w.token, comparison.Revive)
	}
	w.restart = w.token != "" && w.token != past.RestartToken

	// A forced scale ends the deployment that was replacing the tasks, and nothing else would replace them.
	stranded := past.HasOutdatedTasks && (w.write || !past.IdleSince.IsZero())
	if stranded && !w.restart && !w.Replaces && w.Action < app.ActionRestart && appdef.Instances(to.Normal) != 0 {
		w.restart, w.Reason = true, "its last rollout did not finish, and left tasks of an earlier version running"
	}
	if w.restart {
		w.Action = max(w.Action, app.ActionRestart)
	}
	return w
}

var shownPaths = [][]string{
	{"instances"}, {"cpus"}, {"mem"}, {"disk"}, {"gpus"},
	{"dependencies", "*"}, {"role"}, {"networks", "*", "name"}, {"secrets", "*", "source"},
	{"container", "volumes", "*", "external", "name"},
	{"resourceLimits", "*"},
	{"container", "docker", "image"},
	{"container", "appc", "image"},
	{"container", "volumes", "*", "persistent", "size"},
	{"portDefinitions", "*", "port"},
	{"container", "portMappings", "*", "containerPort"},
	{"container", "portMappings", "*", "hostPort"},
	{"container", "portMappings", "*", "servicePort"},
}

// Exposure shows counts, sizes, images and ports, and the strings without which a drifted app could not be read again.
func (Format) Exposure(_ string, path definition.Path) app.Exposure {
	if slices.ContainsFunc(shownPaths, func(names []string) bool { return path.Is(names...) }) || appdef.IsKeyword(path) {
		return app.Shown
	}
	return app.Hidden
}

// StoredData names a resident app's volumes, which Marathon destroys with it. External volumes stay.
func (Format) StoredData(object app.Object, _ app.Memo) string {
	if appdef.IsResident(object.Normal) {
		return "the data in its persistent volumes"
	}
	return ""
}

func (Format) CanHold(_ app.Object, path definition.Path) bool {
	return appdef.CanHold(path)
}
