package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	// maxValueRunes bounds a value that only show_values prints, and contextRunes is how much is kept before its first change.
	maxValueRunes = 80
	contextRunes  = 20
	maxReasons    = 3
)

// LastChange is what a plan will cost.
type LastChange struct {
	Action  app.Action
	Objects map[string]app.Action
	Fields  map[string]string
	// Reasons says, by key, that an object is added, or why it restarts or is recreated.
	Reasons map[string]string
}

func (r *Resource) lastChange(w work, wanted Arguments) LastChange {
	change := LastChange{Action: w.action, Objects: w.change.Objects, Fields: map[string]string{}, Reasons: map[string]string{}}
	if w.action == app.ActionNone {
		change.Action = app.ActionUpdate
	}
	if !w.writes() || w.action == app.ActionCreate {
		return change
	}
	values := r.newValuePrinter(wanted.ShowValues, w.comparison.From, w.comparison.To)
	for key, differences := range w.comparison.Diffs {
		if w.wanted.KeyedPaths && w.change.Objects[key] == app.ActionNone {
			continue
		}
		for _, difference := range differences {
			change.Fields[showPath(w.wanted, key, difference.Path)] = values.describe(key, difference)
		}
	}
	from, to, effects := w.comparison.From, w.comparison.To, r.effects(w, wanted.Wait)
	added, leaving := setOf(keysOnlyIn(to, from)), setOf(keysOnlyIn(from, to))
	for key, action := range w.change.Objects {
		switch {
		case added[key]:
			change.Reasons[key] = "added"
		case leaving[key] && action != app.ActionDelete:
			change.Reasons[key] = "leaves the definition, and stays on the platform"
		case action == app.ActionRestart || action == app.ActionRecreate:
			if reason := restartReason(w.comparison, key, action, effects[key].Reasons); reason != "" {
				change.Reasons[key] = reason
			}
		}
	}
	return change
}

// effects returns nil where the platform predicts nothing.
func (r *Resource) effects(w work, wait app.Wait) map[string]app.Effect {
	predictor, ok := r.Format.(app.Predictor)
	if !ok || w.change.Replace != "" {
		return nil
	}
	return predictor.Effects(w.comparison, w.change, wait)
}

// forecast returns nil where nothing can be said of a new app's status.
func (r *Resource) forecast(spec app.Spec, wait app.Wait) *app.Forecast {
	forecaster, ok := r.Format.(app.Forecaster)
	if !ok || spec.Tentative || !wait.Enabled || wait.MinReady != nil {
		return nil
	}
	forecast := forecaster.Forecast(spec, wait)
	// Nothing is refreshed at apply, so the plan that Terraform makes then knows more, which it may.
	if prior := r.run.refreshed.find(spec.Keys()); forecast != nil && prior != nil {
		forecast.Mends = !prior.Status.State.Healthy()
	}
	return forecast
}

// restartReason joins what the arguments ask for with the platform's reasons.
func restartReason(comparison app.Comparison, key string, action app.Action, platforms []string) string {
	var reasons []string
	// A trigger recreates only what cannot restart, such as a Job.
	if comparison.Restart != "" && (action == app.ActionRestart || len(platforms) == 0) {
		reasons = append(reasons, "restart_triggers changed")
	}
	if comparison.Revive != "" && (slices.Contains(comparison.Down, key) || len(platforms)+len(reasons) == 0) {
		reasons = append(reasons, "redeploy_on_failure")
	}
	reasons = append(reasons, platforms...)
	if hidden := len(reasons) - maxReasons; hidden > 0 {
		reasons = append(reasons[:maxReasons], fmt.Sprintf("and %d more", hidden))
	}
	return app.Clean(strings.Join(reasons, ", "), app.MaxTextBytes)
}

func showPath(spec app.Spec, key string, path definition.Path) string {
	if spec.KeyedPaths {
		return key + ":" + path.String()
	}
	return path.String()
}

// valuePrinter words the differences between two specs.
type valuePrinter struct {
	format   app.Format
	showAll  bool
	from, to map[string]app.Object
	// redactor does not know secrets_wo: definitions hold only its placeholders, and a plan must say the same at apply.
	redactor secrets.Redactor
}

func (r *Resource) newValuePrinter(showAll bool, from, to app.Spec) valuePrinter {
	known := secrets.Know(func(known *secrets.Known) {
		for _, object := range slices.Concat(from.Objects, to.Objects) {
			known.Public(object.Key)
			known.Passwords(object.Normal)
			definition.WalkStrings(object.Normal, func(path definition.Path, text string) {
				if exposure := r.Format.Exposure(object.Key, path); exposure >= app.Secret {
					known.Secret("(secret)", text)
					known.Secret("(secret)", decoded(text, exposure))
				}
			})
		}
	})
	return valuePrinter{format: r.Format, showAll: showAll, from: from.ByKey(), to: to.ByKey(), redactor: secrets.Redactor{}.With(known)}
}

// describe returns "3 -> 5", "added: 5" or "removed: 3", or the bare kind of difference if a value may not be shown.
func (p valuePrinter) describe(key string, difference definition.Difference) string {
	from, showsFrom := p.text(key, p.from[key].Normal, difference.Path, difference.From)
	to, showsTo := p.text(key, p.to[key].Normal, difference.Path, difference.To)
	if p.format.Exposure(key, difference.Path) != app.Shown {
		from, to = shorten(from, to)
	}
	words := string(difference.Kind)
	switch {
	case difference.Kind == definition.Added && showsTo:
		words += ": " + to
	case difference.Kind == definition.Removed && showsFrom:
		words += ": " + from
	case difference.Kind == definition.Changed && showsFrom && showsTo && from != to:
		words = from + " -> " + to
	}
	return app.Clean(words, app.MaxTextBytes)
}

// text returns a value of a tree on one line, and whether it may be shown.
func (p valuePrinter) text(key string, tree definition.Object, path definition.Path, value definition.Node) (string, bool) {
	scalar, isScalar := definition.ScalarText(value)
	_, isString := value.(string)
	switch exposure := p.format.Exposure(key, path); {
	case exposure >= app.Secret:
		return "", false
	case isScalar && exposure == app.Shown:
		return secrets.Redactor{}.Message(scalar), true
	case secrets.NamesPassword(tree, path) && value != true && value != false:
		return "", false
	case isScalar && !isString:
		return scalar, true
	case !p.showAll:
		return "", false
	case isString:
		return strings.ReplaceAll(p.redactor.Message(scalar), "\n", `\n`), true
	}
	// A short password inside a list's item is known only by its place.
	masked := definition.Object{"": definition.MapStrings(value, p.redactor.Message)}
	definition.WalkStrings(value, func(below definition.Path, _ string) {
		if at := slices.Concat(path, below); secrets.NamesPassword(tree, at) || p.format.Exposure(key, at) >= app.Secret {
			definition.Set(masked, slices.Concat(definition.Fields(""), below), "(secret)")
		}
	})
	return string(definition.Marshal(masked[""])), true
}

// shorten cuts two long values down to the place where they first differ.
func shorten(from, to string) (string, string) {
	old, current := []rune(from), []rune(to)
	shared := 0
	for shared < min(len(old), len(current)) && old[shared] == current[shared] {
		shared++
	}
	cut := func(text []rune) string {
		start := 0
		if max(len(old), len(current)) > maxValueRunes && shared > contextRunes {
			start = shared - contextRunes
		}
		end := min(len(text), start+maxValueRunes)
		return strings.Repeat("...", min(start, 1)) + string(text[start:end]) + strings.Repeat("...", min(len(text)-end, 1))
	}
	return cut(old), cut(current)
}
