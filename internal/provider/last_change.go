package provider

import (
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
)

var (
	lastChangeOutput = output{
		help: "What this plan does. It is empty in an empty plan, and so in state from the run after an apply on. " +
			"A replace reads `create`, so a policy looks at Terraform's own actions first.",
		shape: anObject, parts: lastChangeParts,
	}
	lastChangeParts = outputs{
		"action": {help: "`create`, or else the costliest of `wait`, `update`, `scale`, `restart`, `recreate` and `delete`. Null if nothing changes."},
		"objects": {
			help:  "The action for each object, app or component that is written, by key. Empty if nothing is.",
			shape: aTextMap,
		},
		"fields": {
			help: "For each changed path, `changed`, `added` or `removed`. Numbers, booleans, enums, quantities, images, ports and the names of " +
				"other objects show their values, as `3 -> 5`, `added: 5` or `removed: 3`. With `show_values` all do, except secrets.",
			shape: aTextMap,
		},
		"reasons": {
			help: "By key: `added` for an object that is new, `taken over` for one that a move adopts, and for one that restarts or is recreated the cause, " +
				"such as a changed field, a changed ConfigMap or `restart_triggers`.",
			shape: aTextMap,
		},
	}
	lastChangeType = lastChangeParts.wireType()
)

// emptyLastChange is lastChangeValue of no change, as state has it.
var emptyLastChange = json.RawMessage(`{"action":null,"objects":{},"fields":{},"reasons":{}}`)

func lastChangeValue(change lifecycle.LastChange) tftypes.Value {
	action := func(action app.Action) tftypes.Value {
		if action == app.ActionNone {
			return optionalText("")
		}
		return text(action.String())
	}
	return tftypes.NewValue(lastChangeType, attributes{
		"action":  action(change.Action),
		"objects": mapValue(tftypes.String, change.Objects, action),
		"fields":  mapValue(tftypes.String, change.Fields, text),
		"reasons": mapValue(tftypes.String, change.Reasons, text),
	})
}

// plannedCost reads the actions that a plan announced, or returns nil if it could not tell.
func plannedCost(value tftypes.Value) *lifecycle.LastChange {
	if !value.IsKnown() {
		return nil
	}
	parts := attributesOf(value)
	change := lifecycle.LastChange{Action: app.ActionNamed(textOf(parts["action"])), Objects: map[string]app.Action{}}
	for key, action := range textsOf(parts["objects"]) {
		change.Objects[key] = app.ActionNamed(action)
	}
	return &change
}
