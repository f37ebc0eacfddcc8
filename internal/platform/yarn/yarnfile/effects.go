package yarnfile

import (
	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

var _ app.Predictor = Format{}

// Effects says why each component restarts, and which parts of the status its change reaches.
func (Format) Effects(comparison app.Comparison, change app.Change) map[string]app.Effect {
	edits, effects := EditsOf(comparison), make(map[string]app.Effect, len(change.Objects))
	for name := range change.Objects {
		// Endpoints are by quicklink, so no component's key tells of them.
		effect := app.Effect{Status: app.KeepsStatus, Component: app.Unchanged, Endpoint: app.Uncertain}
		// Where an upgrade cannot restart the instances, the service is stopped and started. A move changes the master's queue.
		effect.ReplacesMaster = comparison.Restart != "" || comparison.Revive != "" || edits.MovesBack
		if edits.Flexed[name] {
			effect.Status = app.ChangesCounts
		}
		effect.Reasons = app.Reasons(comparison.Diffs[comparison.To.Objects[0].Key], func(difference definition.Difference) bool {
			path := difference.Path
			return path.Under("components", "*", "*") && componentAt(path) == name && !path.Is("components", "*", "number_of_containers")
		})
		switch {
		case len(effect.Reasons) > 0 || comparison.Restart != "" || comparison.Revive != "":
		case app.ReadMemo[Conditions](comparison.Memo).Upgrading:
			effect.Reasons = []string{"an unfinished upgrade is cancelled"}
		default:
			effect.Reasons = []string{"it inherits a setting from the service's level, so every upgrade restarts it"}
		}
		effects[name] = effect
	}
	return effects
}
