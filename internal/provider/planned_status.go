package provider

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
)

// Terraform prints the old value of every part that a plan makes unknown, which for status and endpoints grows with
// the app. So a plan knows each part, and each key of a map, whose value after a successful apply can be told.

// plannedStatus returns the saved status, with what the apply may change made unknown.
func plannedStatus(saved tftypes.Value, plan lifecycle.Plan) tftypes.Value {
	if plan.Forecast != nil {
		return forecastStatus(*plan.Forecast)
	}
	parts := attributesOf(saved)
	before, healthy := attributesOf(parts["components"]), flagOf(parts["healthy"])
	if plan.Effects == nil || !healthy && len(before) == 0 {
		return unknown(statusType)
	}
	components := maps.Clone(before)
	for key, component := range before {
		if state := stateOf(component); !state.Healthy() && state != app.StateStopped {
			components[key] = unknown(componentType)
		}
	}
	// A master that is one of the components is whichever of them is worst off, and among equals the first. Any other stays for as long as it runs.
	masterID := textOf(attributesOf(parts["master"])["id"])
	_, isComponent := before[masterID]
	keepsMaster := healthy || !isComponent && textOf(attributesOf(parts["master"])["state"]) == string(app.MasterRunning)
	keepsState, keepsKeys, joinsOrLeaves, mayComplete := healthy && plan.Finishes, true, false, false
	var replacement *app.Effect
	for key, effect := range plan.Effects {
		component, listed := components[key]
		presence := componentPresence(key, effect, before, healthy)
		if effect.ReplacesMaster {
			replacement = &effect
		}
		if presence == app.Absent && !listed {
			continue
		}
		parts["last_failure"] = unknown(failureType)
		changesState := !plan.Finishes || effect.Status == app.ChangesState
		mayComplete = mayComplete || effect.Status == app.MayComplete
		switch {
		case presence == app.Absent:
			delete(components, key)
			// A stopped component may have pending or outdated instances.
			changesState, joinsOrLeaves = stateOf(component) == app.StateStopped, true
			keepsMaster = keepsMaster && key != masterID
		case presence == app.Uncertain:
			keepsKeys = false
		case !listed:
			components[key], joinsOrLeaves = unknown(componentType), true
			keepsMaster = keepsMaster && (!effect.IsController || effect.Completes || key > masterID)
		case changesState, effect.Status == app.MayComplete:
			components[key] = unknown(componentType)
		case effect.Status == app.ChangesCounts && component.IsKnown():
			components[key] = withUnknown(component, "expected_instances", "ready_instances")
		}
		if changesState {
			keepsState, keepsMaster = false, keepsMaster && !effect.IsController
		}
	}
	// An app is deployed if one component is, and the others are completed or stopped. Without one, each of them counts.
	if joinsOrLeaves && !slices.ContainsFunc(slices.Collect(maps.Values(components)), func(c tftypes.Value) bool { return stateOf(c) == app.StateDeployed }) {
		keepsState, keepsMaster = false, keepsMaster && masterID != "" && !isComponent
	}

	if parts["components"] = tftypes.NewValue(parts["components"].Type(), components); !keepsKeys {
		parts["components"], parts["pending_instances"] = unknown(parts["components"].Type()), unknown(tftypes.Number)
	}
	switch {
	case mayComplete:
		parts["state"], parts["master"] = unknown(tftypes.String), unknown(masterType)
	case replacement != nil && keepsState && len(replacement.MasterKeeps) > 0:
		parts["master"] = nextMaster(parts["master"], replacement.MasterKeeps)
	case replacement != nil || !keepsMaster:
		parts["master"] = unknown(masterType)
	default:
		parts["master"] = plannedMaster(parts["master"], plan)
	}
	// An autoscaler moves the counts at any time. They also tell Update that the plan has work for it.
	status := withUnknown(tftypes.NewValue(statusType, parts), "expected_instances", "ready_instances")
	if keepsState {
		return status
	}
	return withUnknown(status, "state", "healthy", "cause", "diagnostics", "pending_instances", "outdated_instances", "last_failure")
}

// stateOf is empty for an unknown component.
func stateOf(component tftypes.Value) app.State {
	return app.State(textOf(attributesOf(component)["state"]))
}

// componentPresence says whether components will have the key. It is never Unchanged.
func componentPresence(key string, effect app.Effect, components attributes, healthy bool) app.Presence {
	isListed := func(key string) bool { _, listed := components[key]; return listed }
	switch {
	case effect.Component == app.Unchanged && isListed(key):
		return app.Present
	case effect.Component == app.Unchanged:
		return app.Absent
	case effect.Component != app.Uncertain || len(effect.Like) == 0:
		return effect.Component
	case !slices.ContainsFunc(effect.Like, func(peer string) bool { return !isListed(peer) }):
		return app.Present
	// In an app that is not healthy, an object may lack its instances only because it has failed.
	case healthy && !slices.ContainsFunc(effect.Like, isListed):
		return app.Absent
	}
	return app.Uncertain
}

// forecastStatus is the planned status of a new resource.
func forecastStatus(forecast app.Forecast) tftypes.Value {
	parts := attributesOf(withUnknown(statusValue(app.Status{State: app.StateDeployed}), "state", "ready_instances", "components", "master", "last_failure"))
	if forecast.State != "" {
		parts["state"] = text(string(forecast.State))
	}
	if !forecast.Uncounted {
		parts["expected_instances"], parts["pending_instances"] = unknown(tftypes.Number), unknown(tftypes.Number)
	}
	if forecast.Components != nil {
		parts["components"] = forecastMap(componentType, forecast.Components, componentValue)
		parts["pending_instances"] = number(0)
	}
	if forecast.Mends {
		// The old values print either way, and no gate is to take a fix for done before it has run.
		return withUnknown(tftypes.NewValue(statusType, parts), "state", "healthy", "cause", "diagnostics")
	}
	return tftypes.NewValue(statusType, parts)
}

// forecastMap makes a nil entry unknown.
func forecastMap[T any](elementType tftypes.Type, entries map[string]*T, convert func(T) tftypes.Value) tftypes.Value {
	return mapValue(elementType, entries, func(entry *T) tftypes.Value {
		if entry == nil {
			return unknown(elementType)
		}
		return convert(*entry)
	})
}

// nextMaster is a new master in the old one's state.
func nextMaster(saved tftypes.Value, keeps []string) tftypes.Value {
	parts := attributesOf(withUnknown(saved, "id", "host", "diagnostics"))
	if textOf(parts["state"]) == string(app.MasterRunning) {
		// YARN clears an application's diagnostics when its master registers.
		parts["diagnostics"] = text("")
	}
	changing := slices.DeleteFunc(slices.Collect(maps.Keys(attributesOf(parts["attributes"]))), func(name string) bool { return slices.Contains(keeps, name) })
	parts["attributes"] = withUnknown(parts["attributes"], changing...)
	return tftypes.NewValue(masterType, parts)
}

func plannedMaster(saved tftypes.Value, plan lifecycle.Plan) tftypes.Value {
	key := textOf(attributesOf(saved)["id"])
	switch effect, action := plan.Effects[key], plan.LastChange.Objects[key]; {
	case !effect.IsController:
		return saved
	case action == app.ActionScale, action == app.ActionUpdate && effect.Status == app.KeepsStatus:
		return withUnknown(saved, "attributes")
	default:
		// A controller's conditions name the revision that it has rolled out.
		return withUnknown(saved, "attributes", "diagnostics")
	}
}

// plannedEndpoints does for endpoints what plannedStatus does for status.
func plannedEndpoints(saved tftypes.Value, plan lifecycle.Plan) tftypes.Value {
	if plan.Forecast != nil && plan.Forecast.Endpoints != nil {
		return forecastMap(endpointType, plan.Forecast.Endpoints, endpointValue)
	}
	if !plan.MovesEndpoints {
		return saved
	}
	entries, all := attributesOf(saved), unknown(tftypes.Map{ElementType: endpointType})
	if plan.Effects == nil || len(entries) == 0 {
		return all
	}
	for key, effect := range plan.Effects {
		if effect.GetsAddress && plan.AwaitsAddresses {
			effect.Endpoint = app.Present
		}
		switch effect.Endpoint {
		case app.Uncertain:
			return all
		case app.Present:
			entries[key] = unknown(endpointType)
		case app.Absent:
			delete(entries, key)
		case app.Unchanged:
		}
	}
	return tftypes.NewValue(saved.Type(), entries)
}

func unknown(valueType tftypes.Type) tftypes.Value {
	return tftypes.NewValue(valueType, tftypes.UnknownValue)
}

func withUnknown(object tftypes.Value, names ...string) tftypes.Value {
	parts := attributesOf(object)
	for _, name := range names {
		parts[name] = unknown(parts[name].Type())
	}
	return tftypes.NewValue(object.Type(), parts)
}

// fulfills reports whether a value has every part that its plan knew.
func fulfills(actual, planned tftypes.Value) bool {
	if !planned.IsKnown() {
		return true
	}
	if planned.IsNull() || actual.IsNull() || !planned.Type().Is(tftypes.Object{}) && !planned.Type().Is(tftypes.Map{}) {
		return planned.Equal(actual)
	}
	plannedParts, parts := attributesOf(planned), attributesOf(actual)
	for name, part := range plannedParts {
		if found, has := parts[name]; !has || !fulfills(found, part) {
			return false
		}
	}
	return len(parts) == len(plannedParts)
}
