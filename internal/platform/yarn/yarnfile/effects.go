package yarnfile

import (
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

var (
	_ app.Predictor  = Format{}
	_ app.Forecaster = Format{}
)

// Effects says why each component restarts, and which parts of the status its change reaches.
func (Format) Effects(comparison app.Comparison, change app.Change, _ app.Wait) map[string]app.Effect {
	edits, effects := EditsOf(comparison), make(map[string]app.Effect, len(change.Objects))
	for name := range change.Objects {
		effect := app.Effect{Status: app.KeepsStatus, Component: app.Unchanged, Endpoint: app.Unchanged}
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
	if edits.Quicklinks {
		addLinkEffects(effects, quicklinks(comparison.From.Objects[0].Normal), quicklinks(comparison.To.Objects[0].Normal))
	}
	return effects
}

// addLinkEffects adds the endpoints, which are by a quicklink's label. A component may have the same name.
func addLinkEffects(effects map[string]app.Effect, from, to definition.Object) {
	for _, label := range slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to)) {
		if definition.Equal(from[label], to[label]) {
			continue
		}
		effect, isComponent := effects[label]
		if !isComponent {
			effect = app.Effect{Status: app.KeepsStatus, Component: app.Unchanged}
		}
		if effect.Endpoint = app.Present; to[label] == nil {
			effect.Endpoint = app.Absent
		}
		effects[label] = effect
	}
}

// Forecast gives each long-lived component its count, and each quicklink that needs no value of the cluster's its address.
func (Format) Forecast(spec app.Spec, wait app.Wait) *app.Forecast {
	service := spec.Objects[0].Normal
	if IncludesServices(service) || IsStandIn(service) {
		return nil
	}
	forecast := &app.Forecast{Components: map[string]*app.ComponentStatus{}, Endpoints: map[string]*app.Endpoint{}}
	if wait.UntilCompleted {
		forecast.State = app.StateCompleted
	} else if IsEndless(service) {
		forecast.State = app.StateDeployed
	}
	for _, component := range components(service) {
		var status *app.ComponentStatus
		// A component that runs to an end may or may not have reached it when the wait passes.
		if forecast.State == app.StateCompleted || forecast.State == app.StateDeployed && isLongLived(component) {
			status = &app.ComponentStatus{State: forecast.State, Expected: new(countOf(component)), Ready: countOf(component)}
		}
		forecast.Components[nameOf(component)] = status
	}
	for label, endpoint := range Endpoints(Tokens{}.Links(service)) {
		if forecast.Endpoints[label] = &endpoint; linkVariable().MatchString(endpoint.URL) {
			forecast.Endpoints[label] = nil
		}
	}
	return forecast
}
