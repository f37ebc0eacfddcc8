package manifest

import (
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

var _ app.Predictor = Format{}

// Effects says why each object restarts, and which parts of the status its change reaches.
func (Format) Effects(comparison app.Comparison, change app.Change) map[string]app.Effect {
	c, wanted := newClassifier(comparison), comparison.To.ByKey()
	effects := make(map[string]app.Effect, len(change.Objects))
	for key, action := range change.Objects {
		object, stays := wanted[key]
		if !stays {
			effects[key] = app.Effect{Status: app.KeepsStatus, Component: app.Absent, Endpoint: app.Absent, IsController: true}
			continue
		}
		running, exists := c.from[key]
		parsed, differences := KeyOf(object.Normal), c.Diffs[key]
		effect := app.Effect{Status: statusEffect(object.Normal, differences), Component: app.Unchanged, Endpoint: app.Unchanged, IsController: true}
		_, isHook := c.hooks[key]
		switch kind, hasPods := parsed.builtin(), parsed.builtin() == kindPod || PodTemplatePath(parsed) != nil; {
		case isHook && (hasPods || kind == ""), kind == "" && (!exists || effect.Status == app.ChangesState):
			// A hook is a component only while it is on the cluster, and a custom kind while it has pods or is stopped.
			effect.Component = app.Uncertain
		case !exists && hasPods:
			effect.Status, effect.Component = app.ChangesState, app.Present
		}
		if movesEndpoints(object, !exists || action == app.ActionRecreate, differences) {
			effect.Endpoint = app.Present
		}
		if exists && action >= app.ActionRestart {
			effect.Reasons = c.reasons(running, object, action)
		}
		effects[key] = effect
	}
	return effects
}

func (c classifier) reasons(running, wanted app.Object, action app.Action) []string {
	reasons := app.Reasons(c.Diffs[wanted.Key], func(difference definition.Difference) bool {
		alone := c
		alone.Diffs = map[string][]definition.Difference{wanted.Key: {difference}}
		return alone.actionFor(running, wanted) == action
	})
	if c.hooks[wanted.Key] {
		reasons = append(reasons, "it is a hook that this apply runs")
	}
	if action != app.ActionRestart {
		return reasons
	}
	for _, read := range ConfigReferences(wanted.Normal) {
		if c.changedConfig(read) {
			reasons = append(reasons, read.String()+" changed")
		} else if c.addedConfig(read) {
			reasons = append(reasons, read.String()+" is added")
		}
	}
	if slices.Contains(c.memo.PendingRestarts, wanted.Key) {
		reasons = append(reasons, "an earlier apply did not finish its restart")
	}
	return reasons
}

// statusEffect judges the differences of a workload. Other objects have no part in status.components.
func statusEffect(object definition.Object, differences []definition.Difference) app.StatusEffect {
	kind, effect := KeyOf(object).builtin(), app.KeepsStatus
	for _, difference := range differences {
		switch path := difference.Path; {
		case path.Under("metadata"):
		case path.Is("spec", "suspend"), path.Is("spec", "paused"), path.Under("spec", "updateStrategy"), rolloutBlocker(object) != "":
			return app.ChangesState
		case kind == "", path.Is("spec", "replicas"), path.Is("spec", "parallelism"), path.Is("spec", "completions"),
			// Where a DaemonSet's pods may run decides how many there are.
			kind == kindDaemonSet && !path.Under("spec", "template", "spec", "containers") && !path.Under("spec", "template", "metadata"):
			effect = app.ChangesCounts
		}
	}
	return effect
}
