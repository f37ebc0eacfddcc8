package provider

import (
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
)

// Terraform prints every part of a value that a plan makes unknown, which for status and endpoints
// grows with the app. So a plan keeps the parts that its apply does not change.

// plannedStatus returns the saved status, with what the apply may change made unknown.
func plannedStatus(saved tftypes.Value, plan lifecycle.Plan) tftypes.Value {
	parts := attributesOf(saved)
	components, healthy := attributesOf(parts["components"]), flagOf(parts["healthy"])
	if plan.Effects == nil || !healthy && len(components) == 0 {
		return unknown(statusType)
	}
	keepsState, keepsKeys := healthy && plan.Finishes, true
	for key, component := range components {
		now := attributesOf(component)
		if state := app.State(textOf(now["state"])); !state.Healthy() && state != app.StateStopped {
			// An object without a count may be listed only because it has failed.
			components[key], keepsKeys = unknown(componentType), keepsKeys && isSet(now["expected_instances"])
		}
	}
	// A master that is one of the components is whichever of them is worst off. Any other stays for as long as it runs.
	master := attributesOf(parts["master"])
	_, isComponent := components[textOf(master["id"])]
	keepsMaster := healthy || !isComponent && textOf(master["state"]) == string(app.MasterRunning)
	for key, effect := range plan.Effects {
		component, listed := components[key]
		keepsMaster = keepsMaster && !effect.ReplacesMaster
		switch {
		case !listed && (effect.Component == app.Unchanged || effect.Component == app.Absent):
			continue
		case listed && effect.Component == app.Unchanged && plan.Finishes && effect.Status != app.ChangesState:
			if effect.Status == app.ChangesCounts && component.IsKnown() {
				components[key] = withUnknown(component, "expected_instances", "ready_instances")
			}
		default:
			keepsState, keepsMaster, keepsKeys = false, keepsMaster && !effect.IsController, keepsKeys && effect.Component != app.Uncertain
			if components[key] = unknown(componentType); effect.Component == app.Absent {
				delete(components, key)
			}
		}
		parts["last_failure"] = unknown(failureType)
	}
	if parts["components"] = tftypes.NewValue(parts["components"].Type(), components); !keepsKeys {
		parts["components"] = unknown(parts["components"].Type())
	}
	if parts["master"] = plannedMaster(parts["master"], plan); !keepsMaster {
		parts["master"] = unknown(masterType)
	}
	// An autoscaler moves the counts at any time. They also tell Update that the plan has work for it.
	status := withUnknown(tftypes.NewValue(statusType, parts), "expected_instances", "ready_instances")
	if keepsState {
		return status
	}
	return withUnknown(status, "state", "healthy", "cause", "diagnostics", "pending_instances", "outdated_instances", "last_failure")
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
	if !plan.MovesEndpoints {
		return saved
	}
	entries, all := attributesOf(saved), unknown(tftypes.Map{ElementType: endpointType})
	if plan.Effects == nil || plan.AwaitsAddresses || len(entries) == 0 {
		return all
	}
	for key, effect := range plan.Effects {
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
