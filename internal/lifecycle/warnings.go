package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

const maxListedLines = 20

// listLines indents each line, which also keeps Terraform from wrapping it.
func listLines(lines []string) string {
	if hidden := len(lines) - maxListedLines; hidden > 0 {
		lines = append(slices.Clone(lines[:maxListedLines]), fmt.Sprintf("and %d more", hidden))
	}
	return indent(strings.Join(lines, "\n"))
}

func (r *Resource) planWarnings(prior State, wanted Arguments, w work) []app.Warning {
	var warnings []app.Warning
	warn := func(summary, detail string) {
		warnings = append(warnings, app.Warning{Summary: summary, Detail: detail})
	}
	if w.writes() || !slices.EqualFunc(prior.Ignore, wanted.Ignore, func(a, b definition.Pattern) bool { return a.String() == b.String() }) {
		warnings = r.idlePatterns(wanted, w)
	}
	if wanted.Rollback && w.action > app.ActionNone {
		warnings = append(warnings, r.rollbackWarning(prior, w)...)
	}
	if !w.writes() {
		if state := prior.Status.State; prior.Record.history.health == healthDown || state == app.StatePartial {
			detail := indent(prior.Status.Diagnostics)
			if w.action == app.ActionNone && prior.Record.history.health == healthDown && !prior.Redeploy && canRunAgain(prior) {
				detail += "\n\nThis plan leaves it as it is. To run it again, change restart_triggers or set redeploy_on_failure."
			}
			warn(fmt.Sprintf("%s is %s", nameUnhealthy(prior), describeState(prior.Status)), detail)
		}
		return warnings
	}
	warnings = slices.Concat(warnings, w.wanted.Warnings, w.change.Warnings)
	if drift := r.drift(prior, wanted, w); len(drift.lines) > 0 {
		warn("Drift: "+nameAmong(prior.ID, drift.keys)+" was changed outside Terraform", "Applying puts the configured values back:\n"+listLines(drift.lines))
	}
	if w.change.Replace != "" {
		// Terraform plans the new resource without the old one, so last_change cannot hold the fields.
		detail, fields := w.change.Replace, r.lastChange(w, wanted).Fields
		var lines []string
		for _, path := range slices.Sorted(maps.Keys(fields)) {
			lines = append(lines, fmt.Sprintf("%s (%s)", path, fields[path]))
		}
		if reason := restartReason(w.comparison, "", app.ActionRestart, nil); reason != "" {
			lines = append(lines, reason)
		}
		if len(lines) > 0 {
			detail += " The changes are:\n" + listLines(lines)
		}
		warn(nameOf(prior.ID)+" will be replaced", detail)
	}
	return warnings
}

// canRunAgain is false where all that has failed has no instances, such as a ConfigMap that is being deleted.
func canRunAgain(state State) bool {
	down := state.Record.history.down
	hasInstances := func(key string) bool {
		return state.Status.Components[key].State != "" || !slices.Contains(strings.Split(state.ID, ","), key)
	}
	return len(down) == 0 || slices.ContainsFunc(down, hasInstances)
}

// nameUnhealthy falls back on the diagnostics, since status.components lacks objects that have no instances.
func nameUnhealthy(state State) string {
	var keys []string
	for key, component := range state.Status.Components {
		if component.State == app.StateFailed || component.State == app.StatePartial || component.State == state.Status.State {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nameAtFault(state.ID, state.Status.Diagnostics)
	}
	return nameAmong(state.ID, keys)
}

func describeState(status app.Status) string {
	if status.Cause == "" {
		return string(status.State)
	}
	return fmt.Sprintf("%s (%s)", status.State, status.Cause)
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(text, "\n", "\n  ")
}

// changes lists differences for a message, with the objects that they are in.
type changes struct {
	keys, lines []string
}

func (c *changes) add(key, line string) {
	c.keys, c.lines = append(c.keys, key), append(c.lines, line)
}

// drift lists where state's definition has left what was written, and the apply changes that again.
// Each line goes from the live value to the configured one, as the plan does.
func (r *Resource) drift(state State, wanted Arguments, w work) changes {
	if state.Definition == state.Record.Applied || state.Record.history.state == stateUnfinished {
		return changes{}
	}
	written, err := Normalize(r.Format, state.Record.Applied, state.Scope, state.Record.Memo)
	if err != nil {
		return changes{}
	}
	live, to := w.comparison.From, w.comparison.To
	var found changes
	for _, key := range keysOnlyIn(without(written, keysOnlyIn(written, to)), live) {
		found.add(key, key+" (deleted)")
	}
	values := r.newValuePrinter(wanted.ShowValues, live, to)
	for key, drifted := range diffSpecs(written, overlay(live, written, state.Ignore)) {
		for _, repair := range w.comparison.Diffs[key] {
			if slices.ContainsFunc(drifted, func(drift definition.Difference) bool { return overlap(drift.Path, repair.Path) }) {
				found.add(key, fmt.Sprintf("%s (%s)", showPath(to, key, repair.Path), values.describe(key, repair)))
			}
		}
	}
	slices.Sort(found.lines)
	return found
}

// overlap reports whether one path is the other, or lies below it.
func overlap(a, b definition.Path) bool {
	shared := min(len(a), len(b))
	return a[:shared].String() == b[:shared].String()
}

// changesBetween lists the differences between two of a state's texts.
func (r *Resource) changesBetween(state State, before, after string) changes {
	from, fromErr := Normalize(r.Format, before, state.Scope, state.Record.Memo)
	to, toErr := Normalize(r.Format, after, state.Scope, state.Record.Memo)
	var found changes
	if fromErr != nil || toErr != nil {
		return found
	}
	for _, key := range keysOnlyIn(from, to) {
		found.add(key, key+" (deleted)")
	}
	values := r.newValuePrinter(state.ShowValues, from, to)
	for key, differences := range diffSpecs(from, overlay(to, from, state.Ignore)) {
		for _, difference := range differences {
			found.add(key, fmt.Sprintf("%s (%s)", showPath(from, key, difference.Path), values.describe(key, difference)))
		}
	}
	slices.Sort(found.lines)
	return found
}

// idlePatterns warns of each ignored path that can match nothing, since a typing error there would overwrite someone's field.
func (r *Resource) idlePatterns(wanted Arguments, w work) []app.Warning {
	checker, _ := r.Format.(app.PathChecker)
	objects := slices.Concat(w.wanted.Objects, w.comparison.From.Objects)
	var warnings []app.Warning
	for _, pattern := range wanted.Ignore {
		matches := func(object app.Object) bool {
			return pattern.AppliesTo(object.Key) && (len(definition.Expand(object.Normal, pattern.Path)) > 0 ||
				checker != nil && checker.CanHold(object, pattern.Path) ||
				checker == nil && len(definition.Expand(object.Source, pattern.Path)) > 0)
		}
		if !slices.ContainsFunc(objects, matches) {
			warnings = append(warnings, app.Warning{
				Summary: "An ignored path matches nothing: " + pattern.String(),
				Detail: fmt.Sprintf("The ignore_paths entry %s matches nothing in this definition. Paths are spelled as in "+
					"last_change.fields, and the keys here are:\n%s", pattern, listLines(w.wanted.Keys())),
			})
		}
	}
	return warnings
}
