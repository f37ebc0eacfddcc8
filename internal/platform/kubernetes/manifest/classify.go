package manifest

import (
	"fmt"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// Classify says what the server will do with each object.
func (Format) Classify(comparison app.Comparison) app.Change {
	c := newClassifier(comparison)
	change := app.Change{Objects: map[string]app.Action{}}
	restarts, reruns := c.restarts(), c.reruns()
	for _, object := range comparison.To.Objects {
		running, exists := c.from[object.Key]
		action := app.ActionUpdate
		if exists {
			action = c.actionFor(running, object)
			if restarts[object.Key] {
				action = max(action, app.ActionRestart)
			}
			if reruns[object.Key] {
				action = app.ActionRecreate
			}
			change.Warnings = append(change.Warnings, c.warningsFor(running, object, action)...)
			change.DataLoss = append(change.DataLoss, dataLostByUpdate(running, object, action)...)
		}
		if action != app.ActionNone {
			change.Objects[object.Key] = action
			change.MovesEndpoints = change.MovesEndpoints || movesEndpoints(object, !exists || action == app.ActionRecreate, comparison.Diffs[object.Key])
		}
	}
	wanted := comparison.To.ByKey()
	for key, object := range c.from {
		if _, stays := wanted[key]; !stays {
			change.Objects[key] = app.ActionDelete
			change.MovesEndpoints = change.MovesEndpoints || movesEndpoints(object, true, nil)
		}
	}
	return change
}

// Restarts returns the keys of the workloads that must be made to restart,
// whether or not their templates change: for a changed ConfigMap or Secret that
// they read, a restart trigger, redeploy_on_failure, or a restart that an interrupted apply left pending.
func Restarts(comparison app.Comparison) map[string]bool {
	return newClassifier(comparison).restarts()
}

type classifier struct {
	app.Comparison
	from map[string]app.Object
	memo Memo
}

func newClassifier(comparison app.Comparison) classifier {
	return classifier{Comparison: comparison, from: comparison.From.ByKey(), memo: app.ReadMemo[Memo](comparison.Memo)}
}

func (c classifier) actionFor(running, wanted app.Object) app.Action {
	key := KeyOf(wanted.Normal)
	kind, template := key.builtin(), PodTemplatePath(key)
	action := app.ActionNone
	for _, difference := range c.Diffs[wanted.Key] {
		needed := app.ActionUpdate
		switch path := difference.Path; {
		case needsRecreation(kind, running.Normal, wanted.Normal, difference):
			return app.ActionRecreate
		case rollsOut(key) && path.Under(template...) && rolloutBlocker(wanted.Normal) == "",
			c.memo.Records[wanted.Key].Held && resumesRollout(wanted.Normal, difference),
			kind == kindPod && isImage(path):
			needed = app.ActionRestart
		case scales(kind, wanted, difference, c.memo.Records[wanted.Key].Scaled):
			needed = app.ActionScale
		}
		action = max(action, needed)
	}
	return action
}

func resumesRollout(wanted definition.Object, difference definition.Difference) bool {
	return rolloutBlocker(wanted) == "" && (difference.Path.Is("spec", "paused") || difference.Path.Under("spec", "updateStrategy"))
}

func scales(kind string, wanted app.Object, difference definition.Difference, scaledByOthers bool) bool {
	switch path := difference.Path; {
	case path.Is("spec", "replicas"):
		return changesReplicas(wanted, difference, scaledByOthers)
	case kind == kindJob:
		return path.Is("spec", "parallelism") || path.Is("spec", "completions") || path.Is("spec", "suspend")
	default:
		return kind == kindStatefulSet && path.Under("spec", "ordinals")
	}
}

func (c classifier) restarts() map[string]bool {
	changedConfig := map[string]bool{}
	for key, differences := range c.Diffs {
		changedConfig[key] = slices.ContainsFunc(differences, func(difference definition.Difference) bool {
			return isContent(difference.Path)
		})
	}
	restarts := map[string]bool{}
	for _, object := range c.To.Objects {
		if _, exists := c.from[object.Key]; !exists || !rollsOut(KeyOf(object.Normal)) {
			continue
		}
		if c.Restart != "" || c.redeploysFailed(object) || slices.Contains(c.memo.PendingRestarts, object.Key) ||
			slices.ContainsFunc(ConfigReferences(object.Normal), func(read Key) bool { return changedConfig[read.String()] }) {
			restarts[object.Key] = true
		}
	}
	return restarts
}

func (c classifier) redeploysFailed(object app.Object) bool {
	return c.Revive != "" && slices.Contains(c.Down, object.Key)
}

// reruns returns the Jobs and Pods that are to run again. In an app that also has a
// long-running workload, a Job is a migration or a hook, and a restart trigger does not rerun it.
func (c classifier) reruns() map[string]bool {
	triggered := c.Restart != "" && !slices.ContainsFunc(c.To.Objects, func(object app.Object) bool { return rollsOut(KeyOf(object.Normal)) })
	reruns := map[string]bool{}
	for _, object := range c.To.Objects {
		if kind := KeyOf(object.Normal).builtin(); (kind == kindJob || kind == kindPod) && (triggered || c.redeploysFailed(object)) {
			reruns[object.Key] = true
		}
	}
	return reruns
}

func (c classifier) warningsFor(running, wanted app.Object, action app.Action) []app.Warning {
	key, differences := KeyOf(wanted.Normal), c.Diffs[wanted.Key]
	reason := rolloutBlocker(wanted.Normal)
	switch {
	case action == app.ActionRecreate && anyUnder(differences, "spec", "volumeClaimTemplates") && !deletesClaims(running.Normal, "whenDeleted"):
		return []app.Warning{{
			Summary: "Existing volume claims do not change",
			Detail:  wanted.Key + " is recreated, and its pods get their old claims back. The new claim template applies only to claims that do not exist yet.",
		}}
	case action != app.ActionRecreate && key.builtin() != "" && reason != "" && (action == app.ActionRestart || anyUnder(differences, "spec", "template")):
		return []app.Warning{{
			Summary: "Running pods do not get this change",
			Detail:  fmt.Sprintf("%s keeps its pods as they are, because %s. Only pods that are made later get the change.", wanted.Key, reason),
		}}
	}
	return nil
}

func movesEndpoints(object app.Object, createdOrDeleted bool, differences []definition.Difference) bool {
	if kind := KeyOf(object.Normal).builtin(); kind != kindService && kind != "Ingress" {
		return false
	}
	// Annotations configure load balancers.
	hasLoadBalancer := object.Normal["kind"] != kindService || definition.At[string](object.Normal, "spec", "type") == "LoadBalancer"
	return createdOrDeleted || slices.ContainsFunc(differences, func(difference definition.Difference) bool {
		path := difference.Path
		return path.Under("spec") && !path.Under("spec", "selector") && !path.Is("spec", "ports", "*", "targetPort") ||
			hasLoadBalancer && path.Under("metadata", "annotations")
	})
}
