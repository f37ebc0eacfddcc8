# What the policies know of a plan: its apps, their status now, and what the plan does to each.
package appdeploy.plan

app_types := {
	"appdeploy_kubernetes_app", "appdeploy_helm_app",
	"appdeploy_marathon_app", "appdeploy_marathon_pod",
	"appdeploy_yarn_app", "appdeploy_yarn_job", "appdeploy_spark_app", "appdeploy_flink_app",
}

readable_types := app_types | {"appdeploy_apps"}

# Only in the prior state are the data sources that were read during the plan, and the resources that -target left out.
prior[resource.address] := resource if {
	some resource in module_resources
	resource.type in readable_types
	not resource.deposed_key
}

module_resources contains resource if {
	walk(input.prior_state.values.root_module, [path, resources])
	path[count(path) - 1] == "resources"
	not "values" in path
	some resource in resources
}

changes[change.address] := change if {
	some change in input.resource_changes
	change.type in readable_types
	not change.deposed
}

# An app has:
#   address  where the configuration has it
#   name     that, and its id on the platform
#   managed  whether it is a resource
#   status   as refreshed; null if it does not exist yet, or is only read during the apply
#   effect   see below
#   fields, objects, reasons  from last_change
apps contains app if {
	some address, resource in object.union(prior, changes)
	resource.type in app_types
	now := current(address)
	app := {
		"address": address,
		"name": name(address, object.get(now, "id", null)),
		"managed": resource.mode == "managed",
		"status": object.get(now, "status", null),
		"effect": effect(resource),
		"fields": last_change(resource).fields,
		"objects": last_change(resource).objects,
		"reasons": last_change(resource).reasons,
	}
}

# Each member of an appdeploy_apps fleet is an app under that data source's address.
apps contains app if {
	some address, resource in object.union(prior, changes)
	resource.type == "appdeploy_apps"
	some key, status in members(current(address))
	app := {
		"address": address, "name": name(address, key), "managed": false,
		"status": status, "effect": "none", "fields": {}, "objects": {}, "reasons": {},
	}
}

members(fleet) := fleet.apps if {
	is_object(fleet.apps)
} else := {"": null}

# A data source that is listed among the changes will be read again, so what the state has of it is stale.
current(address) := known(changes[address].change.after) if {
	changes[address].mode == "data"
} else := known(changes[address].change.before) if {
	changes[address]
} else := prior[address].values

known(value) := value if {
	is_object(value)
} else := {}

name(address, id) := sprintf("%s (%s)", [address, id]) if {
	is_string(id)
	id != ""
} else := address

last_change(resource) := {part: known(object.get(resource, ["change", "after", "last_change", part], null)) |
	some part in ["fields", "objects", "reasons"]
}

# The effect is none, create, replace, destroy, unknown, or else last_change.action.
# Terraform's own actions come first, because last_change reads "create" in a replace.
effect(resource) := "none" if {
	not resource.change
} else := "none" if {
	resource.mode == "data"
} else := "replace" if {
	{action | some action in resource.change.actions} == {"create", "delete"}
} else := "destroy" if {
	"delete" in resource.change.actions
} else := "create" if {
	"create" in resource.change.actions
} else := "none" if {
	leaves_alone(resource.change)
} else := resource.change.after.last_change.action if {
	resource.change.after.last_change.action in {"wait", "update", "scale", "restart", "recreate", "delete"}
} else := "unknown"

# An empty plan has no action, and one that changes only a setting has no objects.
leaves_alone(change) if {
	change.after.last_change.action in {null, "update"}
	change.after.last_change.objects == {}
}

leaves_alone(change) if change.actions == ["forget"]

really_changes(app) if not app.effect in {"none", "wait", "unknown"}

# An address matches itself and its instances (count, for_each). A pattern that ends in * matches by prefix.
matches(pattern, app) if pattern == app.address

matches(pattern, app) if startswith(app.address, concat("", [pattern, "["]))

matches(pattern, app) if {
	endswith(pattern, "*")
	startswith(app.address, trim_suffix(pattern, "*"))
}

matching(pattern) := {app | some app in apps; matches(pattern, app)}

# condition reads like "is failed (cause: out_of_memory)", with the platform's words after it.
condition(status) := trim_suffix(sprintf("is %s (cause: %s): %s", [status.state, cause(status), gist(status)]), ": ")

cause(status) := status.cause if {
	is_string(status.cause)
} else := "none"

gist(status) := trim_right(substring(regex.replace(trim_space(object.get(status, "diagnostics", "")), `\s+`, " "), 0, 400), ".")
