# Requires a minimum of ready instances: now, of an app that the plan leaves alone, and as the target of one it changes.
package main

import data.appdeploy.plan
import data.appdeploy.settings

minimums contains [app, minimum] if {
	some pattern, minimum in settings.value.min_ready_instances
	is_number(minimum)
	some app in plan.matching(pattern)
}

deny_too_few_ready contains message if {
	some [app, minimum] in minimums
	app.status.ready_instances < minimum
	not plan.really_changes(app)
	message := sprintf(
		"%s has %d ready of the %d instances required, and %s.",
		[app.name, app.status.ready_instances, minimum, plan.condition(app.status)],
	)
}

deny_too_few_ready contains message if {
	some [app, minimum] in minimums
	plan.really_changes(app)
	falls_short(app, minimum)
	message := sprintf("This plan would leave %s with %d of the %d instances required.", [app.name, target(app), minimum])
}

deny_too_few_ready contains sprintf("The instance count of %s is unknown until the apply.", [app.name]) if {
	some [app, _] in minimums
	undecided(app)
}

deny_too_few_ready contains sprintf("min_ready_instances names %s, which is not in this plan.", [pattern]) if {
	some pattern, _ in settings.value.min_ready_instances
	count(plan.matching(pattern)) == 0
}

# Refusing here would forbid every first deployment and every fix. The resource's own wait decides, during the apply.
warn_ready_unproven contains message if {
	some [app, minimum] in minimums
	plan.really_changes(app)
	not falls_short(app, minimum)
	not proven(app, minimum)
	message := sprintf("Whether %s reaches %d ready instances is unknown until the apply.", [app.name, minimum])
}

undecided(app) if app.effect == "unknown"

undecided(app) if {
	app.status == null
	not app.managed
}

falls_short(app, minimum) if target(app) < minimum

proven(app, minimum) if {
	app.status.ready_instances >= minimum
	target(app) >= minimum
}

# target is the count that the app will aim for. It is undefined where the plan does not tell.
target(app) := 0 if {
	app.effect == "destroy"
} else := app.status.expected_instances + sum(steps) if {
	app.effect in {"update", "scale", "restart", "recreate"}
	counts := [change | some path, change in app.fields; regex.match(count_path, path)]
	steps := [step(change) | some change in counts]
	count(steps) == count(counts)
}

count_path := `(^|:)(instances|scaling\.instances|spec\.replicas|components\[[^\]]*\]\.number_of_containers)$`

step(change) := to_number(to) - to_number(from) if [from, to] := split(change, " -> ")
