package fakeplatform

import (
	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// Effects implements app.Predictor. Each object is a component.
func (Format) Effects(comparison app.Comparison, change app.Change, _ app.Wait) map[string]app.Effect {
	effects := map[string]app.Effect{}
	for key, action := range change.Objects {
		effect := app.Effect{Component: app.Present}
		if action == app.ActionDelete {
			effect.Component = app.Absent
		} else if _, exists := comparison.From.Find(key); exists {
			effect.Component, effect.Status, effect.Endpoint = app.Unchanged, app.ChangesCounts, app.Unchanged
			effect.Reasons = app.Reasons(comparison.Diffs[key], func(difference definition.Difference) bool { return !difference.Path.Is("count") })
		}
		effects[key] = effect
	}
	return effects
}
