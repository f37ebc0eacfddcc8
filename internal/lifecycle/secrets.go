package lifecycle

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Secrets is the secrets_wo argument.
type Secrets struct {
	Values secrets.Values
	// Pending is true while some names or values are not known.
	Pending bool
}

// secretNames returns the secrets that writing a spec needs. Source may refer to
// some that are sent but never compared.
func secretNames(spec app.Spec) []string {
	var trees definition.List
	for _, object := range spec.Objects {
		trees = append(trees, object.Source, object.Normal)
	}
	return secrets.NamesIn(trees)
}

func (s Secrets) missing(spec app.Spec) []string {
	if s.Pending {
		return nil
	}
	return s.Values.Lacking(secretNames(spec))
}

// LacksAnyOf reports whether text refers to a secret that has no value.
func (s Secrets) LacksAnyOf(text string) bool {
	return len(s.Values.Lacking(secrets.PlaceholderNames(text))) > 0
}

func missingSecrets(names []string) *Error {
	detail := "The definition refers to ((secret." + strings.Join(names, ")), ((secret.") + ")), and secrets_wo has no value of that name."
	if slices.Contains(names, secrets.Drifted) {
		detail += " " + secrets.Placeholder(secrets.Drifted) + " stands for a value that was changed outside Terraform: take definition out of ignore_changes for one apply."
	}
	return &Error{Summary: "Missing secret", Detail: detail}
}

// unusedWarning catches a mistyped placeholder, which would otherwise reach the app as its password.
func (s Secrets) unusedWarning(spec app.Spec) []app.Warning {
	if len(s.Values) == 0 {
		return nil
	}
	unused := maps.Clone(s.Values)
	for _, name := range secretNames(spec) {
		delete(unused, name)
	}
	if len(unused) == 0 {
		return nil
	}
	return []app.Warning{{
		Summary: "A key of secrets_wo is not used",
		Detail:  "The definition has no ((secret.NAME)) for these names, so their values do not reach the app:\n" + listLines(slices.Sorted(maps.Keys(unused))),
	}}
}

// secretPlace is a string of a definition that refers to secrets.
type secretPlace struct {
	key      string
	path     definition.Path
	template string
}

func secretPlaces(spec app.Spec) iter.Seq[secretPlace] {
	return func(yield func(secretPlace) bool) {
		for _, object := range spec.Objects {
			for _, path := range secrets.PathsOf(object.Normal) {
				if !yield(secretPlace{object.Key, path, secrets.StringAt(object.Normal, path)}) {
					return
				}
			}
		}
	}
}

// readPlace returns the live string at a place, and the secrets in it if it fits the template.
func (r *Resource) readPlace(place secretPlace, live map[string]app.Object) (text string, values secrets.Values, fits bool) {
	node, found := definition.Get(live[place.key].Normal, place.path)
	text = decoded(definition.At[string](node), r.Format.Exposure(place.key, place.path))
	values, fits = secrets.Extract(place.template, text)
	return text, values, fits && found && !secrets.HasPlaceholder(text)
}

// maskLive returns the live spec as state may hold it. In an app with secrets, any new string may be a copy of one.
func (r *Resource) maskLive(live, applied app.Spec, hasSecrets bool) app.Spec {
	return rewrite(live, applied, func(object, written app.Object) definition.Object {
		return secrets.Mask(object.Normal, written.Normal, func(path definition.Path, isNew bool) bool {
			exposure := r.Format.Exposure(object.Key, path)
			return exposure >= app.Secret || hasSecrets && isNew && exposure == app.Hidden
		})
	})
}

// settleSecrets returns from, changed to agree with to wherever only the way of
// giving a secret differs, and reports whether it took over a placeholder of to.
// That is so where state has a placeholder and the live value is the one now
// written out, and, with adopt, where to has a placeholder for any live string.
func settleSecrets(from, to app.Spec, adopt bool, live func() *app.Spec) (app.Spec, bool) {
	adopted := false
	settled := rewrite(from, to, func(object, wanted app.Object) definition.Object {
		var agreed []definition.Difference
		for _, difference := range definition.Diff(object.Normal, wanted.Normal) {
			old, wasText := difference.From.(string)
			text, isText := difference.To.(string)
			switch {
			case !wasText || !isText:
			case old == secrets.Placeholder(secrets.Drifted) && strings.HasPrefix(text, "((secret."+secrets.Drifted+"."):
				// A rollback has named the value, and decides for itself whether to write it.
				agreed = append(agreed, difference)
			case secrets.HasPlaceholder(text):
				if adopt && couldRun(text, old, object.Key, difference.Path, live) {
					agreed, adopted = append(agreed, difference), true
				}
			case secrets.HasPlaceholder(old) && live() != nil:
				running, _ := live().Find(object.Key)
				if value, _ := definition.Get(running.Normal, difference.Path); definition.Equal(value, text) {
					agreed = append(agreed, difference)
				}
			}
		}
		if len(agreed) == 0 {
			return object.Normal
		}
		normal := definition.CloneObject(object.Normal)
		for _, difference := range agreed {
			definition.Set(normal, difference.Path, difference.To)
		}
		return normal
	})
	return settled, adopted
}

// couldRun reports whether some secrets would turn a template into the string that runs, which state has as old.
// Otherwise the text around the secret has changed. A generated value's name says by itself whether it is the same.
func couldRun(template, old, key string, path definition.Path, live func() *app.Spec) bool {
	names := secrets.PlaceholderNames(old)
	switch {
	case len(names) == 0:
		return secrets.CouldFill(template, old)
	case slices.ContainsFunc(names, secrets.IsGenerated):
		return false
	case live() == nil:
		return true
	}
	object, _ := live().Find(key)
	running := secrets.StringAt(object.Normal, path)
	return running == "" || secrets.CouldFill(template, running) || secrets.CouldFill(secrets.DecodeBase64(template), running)
}

// isGiven reports whether a place holds a value of secrets_wo, and not only generated ones.
func (p secretPlace) isGiven() bool {
	return len(slices.DeleteFunc(secrets.PlaceholderNames(p.template), secrets.IsGenerated)) > 0
}

// addSecretDiffs marks as changed each place of the wanted definition that due picks, unless it is ignored.
func addSecretDiffs(comparison app.Comparison, ignore []definition.Pattern, due func(secretPlace) bool) (added bool) {
	wanted := comparison.To.ByKey()
	for place := range secretPlaces(comparison.To) {
		isAt := func(path definition.Path) bool {
			return len(path) <= len(place.path) && path.String() == place.path[:len(path)].String()
		}
		ignored := slices.ContainsFunc(ignore, func(pattern definition.Pattern) bool {
			return pattern.AppliesTo(place.key) && slices.ContainsFunc(definition.Expand(wanted[place.key].Normal, pattern.Path), isAt)
		})
		listed := slices.ContainsFunc(comparison.Diffs[place.key], func(known definition.Difference) bool { return known.Path.String() == place.path.String() })
		if due(place) && !ignored && !listed {
			rewritten := definition.Difference{Path: place.path, Kind: definition.Changed, From: place.template, To: place.template}
			comparison.Diffs[place.key], added = append(comparison.Diffs[place.key], rewritten), true
		}
	}
	return added
}
