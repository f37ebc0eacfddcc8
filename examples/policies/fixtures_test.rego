# Small plans, in the shape of `terraform show -json`.
package fixtures

healthy := {
	"state": "deployed", "cause": null, "diagnostics": "", "last_failure": null,
	"expected_instances": 3, "ready_instances": 3,
}

failed := object.union(healthy, {"state": "failed", "cause": "out_of_memory", "diagnostics": "Memory limit\nexceeded.", "ready_instances": 0})

empty := {"action": null, "objects": {}, "fields": {}, "reasons": {}}

web(status, actions, after) := {
	"address": "appdeploy_marathon_app.web", "mode": "managed", "type": "appdeploy_marathon_app",
	"change": {"actions": actions, "before": {"id": "/web", "status": status, "last_change": empty}, "after": after},
}

unchanged(status) := web(status, ["no-op"], {"status": status, "last_change": empty})

new_settings(status) := web(status, ["update"], {"status": status, "last_change": object.union(empty, {"action": "update"})})

# The parts of status that the apply does not change are known.
updated(status, action, fields) := web(status, ["update"], {
	"status": {"components": {}},
	"last_change": {"action": action, "objects": {"/web": action}, "fields": fields, "reasons": {}},
})

undecided(status) := web(status, ["update"], {})

destroyed(status) := web(status, ["delete"], null)

replaced(status, reason) := object.union(web(status, ["delete", "create"], {"last_change": {"action": "create"}}), {"action_reason": reason})

created := object.union(web(null, ["create"], {"last_change": {"action": "create"}}), {"change": {"before": null}})

plan(change) := {"planned_values": {}, "resource_changes": [change]}

db := {"address": "module.store.data.appdeploy_yarn_app.db", "mode": "data", "type": "appdeploy_yarn_app"}

holding(resource) := {
	"planned_values": {},
	"prior_state": {"values": {"root_module": {"child_modules": [{"resources": [resource]}]}}},
}

reading(status) := holding(object.union(db, {"values": {"id": "db", "status": status}}))

# The state still has a healthy status from the last apply.
reading_later := object.union(reading(healthy), plan(object.union(db, {"change": {"actions": ["read"], "after": {}}})))

says(messages, text) if {
	count(messages) == 1
	some message in messages
	contains(message, text)
}
