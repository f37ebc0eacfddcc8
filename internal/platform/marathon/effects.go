package marathon

import (
	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
)

var _ app.Predictor = Format{}

// Effects says why each app restarts, and which parts of the status its change reaches.
func (Format) Effects(comparison app.Comparison, change app.Change, _ app.Wait) map[string]app.Effect {
	records, running, wanted := readMemo(comparison.Memo), comparison.From.ByKey(), comparison.To.ByKey()
	effects := make(map[string]app.Effect, len(change.Objects))
	for key, action := range change.Objects {
		to, stays := wanted[key]
		from, exists := running[key]
		if !stays {
			effects[key] = app.Effect{Component: app.Absent, Endpoint: app.Absent}
			continue
		}
		effect := app.Effect{Status: app.ChangesCounts, Component: app.Present, Endpoint: app.Present}
		if !appdef.HasServicePorts(to.Normal) {
			effect.Endpoint = app.Absent
		}
		if exists {
			work := planWork(comparison, from, to, records[key])
			effect.Component, effect.Status = app.Unchanged, app.KeepsStatus
			if appdef.Instances(from.Normal) != appdef.Instances(to.Normal) {
				effect.Status = app.ChangesCounts
			}
			if !work.MovesPorts && action != app.ActionRecreate {
				effect.Endpoint = app.Unchanged
			}
			effect.Reasons = app.Reasons(comparison.Diffs[key], func(difference definition.Difference) bool {
				return work.Replaces && appdef.Restarts(to.Normal, difference.Path)
			})
			if work.Reason != "" {
				effect.Reasons = []string{work.Reason}
			}
		}
		effects[key] = effect
	}
	return effects
}
