# In a freeze, refuses whatever takes running instances down. Scaling, new apps and updates that restart nothing pass.
package main

import data.appdeploy.plan
import data.appdeploy.settings

frozen_effects := {
	"restart": "restart",
	"recreate": "recreate part of",
	"delete": "delete part of",
	"replace": "replace",
	"destroy": "destroy",
}

deny_in_freeze contains message if {
	settings.value.freeze == true
	some app in plan.apps
	message := sprintf("Freeze: this plan would %s %s%s.", [frozen_effects[app.effect], app.name, grounds(app)])
}

deny_in_freeze contains sprintf("Freeze: what this plan does to %s is unknown until the apply.", [app.name]) if {
	settings.value.freeze == true
	some app in plan.apps
	app.effect == "unknown"
}

# An old object that create_before_destroy left behind is still a running app.
deny_in_freeze contains sprintf("Freeze: this plan would destroy a deposed object of %s.", [change.address]) if {
	settings.value.freeze == true
	some change in input.resource_changes
	change.type in plan.app_types
	change.deposed
	"delete" in change.change.actions
}

replace_reasons := {
	"replace_because_tainted": "it is tainted",
	"replace_by_request": "-replace names it",
	"replace_by_triggers": "replace_triggered_by fired",
	"replace_because_cannot_update": "the change cannot be made in place",
}

grounds(app) := sprintf(", because %s", [replace_reasons[plan.changes[app.address].action_reason]]) if {
	app.effect == "replace"
} else := sprintf(": %s", [concat(", ", details)]) if {
	not app.effect in {"replace", "destroy"}
	costly := [sprintf("%s %s%s", [action, key, reason(app, key)]) | some key, action in app.objects; frozen_effects[action]]
	changed := [sprintf("%s (%s)", [path, change]) | some path, change in app.fields]
	details := array.slice(array.concat(costly, changed), 0, 10)
	count(details) > 0
} else := ""

reason(app, key) := sprintf(" (%s)", [app.reasons[key]]) if {
	app.reasons[key]
} else := ""
