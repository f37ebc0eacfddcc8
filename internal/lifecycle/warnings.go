package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

const (
	maxListedLines = 20
	maxNamedKeys   = 3
)

// nameOf shortens an id of many keys for a message.
func nameOf(id string) string {
	keys := strings.Split(app.Clean(id, maxMessageBytes), ",")
	switch {
	case id == "":
		return "the app"
	case len(keys) > maxNamedKeys:
		return fmt.Sprintf("%s and %d more", strings.Join(keys[:maxNamedKeys], ", "), len(keys)-maxNamedKeys)
	}
	return strings.Join(keys, ", ")
}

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
	name := nameOf(prior.ID)
	if w.writes() || !slices.EqualFunc(prior.Ignore, wanted.Ignore, func(a, b definition.Pattern) bool { return a.String() == b.String() }) {
		warnings = r.idlePatterns(wanted, w)
	}
	if wanted.Rollback && w.action > app.ActionNone {
		warnings = append(warnings, r.rollbackWarning(prior, w)...)
	}
	if !w.writes() {
		if state := prior.Status.State; prior.Record.history.health == healthDown || state == app.StatePartial {
			detail := indent(prior.Status.Diagnostics)
			if w.action == app.ActionNone && prior.Record.history.health == healthDown && !prior.Redeploy {
				detail += "\n\nThis plan leaves it as it is. To run it again, change restart_triggers or set redeploy_on_failure."
			}
			warn(fmt.Sprintf("%s is %s", name, describeState(prior.Status)), detail)
		}
		return warnings
	}
	warnings = slices.Concat(warnings, w.wanted.Warnings, w.change.Warnings)
	if drift := r.drift(prior, w); len(drift) > 0 {
		warn("Drift: "+name+" was changed outside Terraform", "Applying puts the configured values back at:\n"+listLines(drift))
	}
	if w.change.Replace != "" {
		warn(name+" will be replaced", w.change.Replace)
	}
	return warnings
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

// drift lists where state's definition has left what was written, unless the configuration has followed it there.
func (r *Resource) drift(state State, w work) []string {
	if state.Definition == state.Record.Applied || state.Record.history.state == stateUnfinished {
		return nil
	}
	wanted := w.comparison.To.ByKey()
	return r.changedPaths(state, state.Record.Applied, state.Definition, func(key string, change definition.Difference) bool {
		value, _ := definition.Get(wanted[key].Normal, change.Path)
		return !definition.Equal(value, change.To)
	})
}

// changedPaths lists the differences between two of a state's texts that counts picks, or all if it is nil.
func (r *Resource) changedPaths(state State, before, after string, counts func(key string, change definition.Difference) bool) []string {
	from, fromErr := Normalize(r.Format, before, state.Scope, state.Record.Memo)
	to, toErr := Normalize(r.Format, after, state.Scope, state.Record.Memo)
	if fromErr != nil || toErr != nil {
		return nil
	}
	var lines []string
	for _, key := range keysOnlyIn(from, to) {
		lines = append(lines, key+" (deleted)")
	}
	for key, differences := range diffSpecs(from, overlay(to, from, state.Ignore)) {
		for _, difference := range differences {
			if counts == nil || counts(key, difference) {
				lines = append(lines, fmt.Sprintf("%s (%s)", showPath(from, key, difference.Path), r.newValuePrinter(false, from, to).describe(key, difference)))
			}
		}
	}
	slices.Sort(lines)
	return lines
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
				Summary: "An ignored path matches nothing",
				Detail: fmt.Sprintf("The ignore_paths entry %s matches nothing in this definition. Paths are spelled as in "+
					"last_change.fields, and the keys here are:\n%s", pattern, listLines(w.wanted.Keys())),
			})
		}
	}
	return warnings
}
