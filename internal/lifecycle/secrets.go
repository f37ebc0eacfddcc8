package lifecycle

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// driftedSecret names the placeholder that state holds for a live value which may be a secret.
const driftedSecret = "drifted"

// Secrets is the secrets_wo argument.
type Secrets struct {
	Values secrets.Values
	// Pending is true while some names or values are not known.
	Pending bool
}

// placeholders returns the strings of an object that refer to secrets, as differences in place.
func placeholders(object app.Object) []definition.Difference {
	var found []definition.Difference
	for _, path := range secrets.PathsOf(object.Normal) {
		text, _ := definition.Get(object.Normal, path)
		found = append(found, definition.Difference{Path: path, Kind: definition.Changed, From: text, To: text})
	}
	return found
}

// secretNames returns the secrets that writing a spec needs. Source may refer to
// some that are sent but never compared.
func secretNames(spec app.Spec) []string {
	names := map[string]bool{}
	for _, object := range spec.Objects {
		definition.WalkStrings(definition.List{object.Source, object.Normal}, func(_ definition.Path, text string) {
			for _, name := range secrets.PlaceholderNames(text) {
				names[name] = true
			}
		})
	}
	return slices.Sorted(maps.Keys(names))
}

func (s Secrets) missing(spec app.Spec) []string {
	if s.Pending {
		return nil
	}
	return slices.DeleteFunc(secretNames(spec), s.has)
}

// LacksAnyOf reports whether text refers to a secret that has no value.
func (s Secrets) LacksAnyOf(text string) bool {
	return len(slices.DeleteFunc(secrets.PlaceholderNames(text), s.has)) > 0
}

func (s Secrets) has(name string) bool {
	_, given := s.Values[name]
	return given
}

func missingSecrets(names []string) *Error {
	detail := "The definition refers to ((secret." + strings.Join(names, ")), ((secret.") + ")), and secrets_wo has no value of that name."
	if slices.Contains(names, driftedSecret) {
		detail += " ((secret." + driftedSecret + ")) stands for a value that was changed outside Terraform: take definition out of ignore_changes for one apply."
	}
	return &Error{Summary: "Missing secret", Detail: detail}
}

// maskLive returns the live spec as state may hold it: with placeholders where
// secrets were written, and with no drifted value that may be one.
func (r *Resource) maskLive(live, applied app.Spec, confidential bool) app.Spec {
	return rewrite(live, applied, func(object, written app.Object) definition.Object {
		if definition.Equal(written.Normal, object.Normal) {
			return object.Normal
		}
		masked := definition.CloneObject(object.Normal)
		known := map[string]bool{}
		definition.WalkStrings(written.Normal, func(_ definition.Path, text string) { known[text] = true })
		definition.WalkStrings(object.Normal, func(path definition.Path, text string) {
			before, _ := definition.Get(written.Normal, path)
			template, _ := before.(string)
			exposure := r.Format.Exposure(object.Key, path)
			switch {
			case text == template || text == "":
			case secrets.HasPlaceholder(template) && fitsTemplate(template, text):
				definition.Set(masked, path, template)
			case secrets.HasPlaceholder(template), exposure == app.Secret,
				confidential && exposure == app.Hidden && !known[text] && !identifiesItem(path):
				definition.Set(masked, path, secrets.Placeholder(driftedSecret))
			}
		})
		// A secret may be empty, or come back as a number.
		for _, written := range placeholders(written) {
			value, found := definition.Get(masked, written.Path)
			if text, isText := value.(string); found && (!isText || text == "") {
				definition.Set(masked, written.Path, written.To)
			}
		}
		return masked
	})
}

// identifiesItem reports whether the path is that of a list item's own key.
func identifiesItem(path definition.Path) bool {
	return len(path) > 1 && slices.ContainsFunc(path[len(path)-2].Match, func(key definition.FieldValue) bool {
		return key.Field == path[len(path)-1].Field
	})
}

// fitsTemplate reports whether some secrets would turn template into text, or into what text encodes.
func fitsTemplate(template, text string) bool {
	if secrets.CouldFill(template, text) {
		return true
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	return err == nil && secrets.CouldFill(template, string(decoded))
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
			case secrets.HasPlaceholder(text):
				if adopt && (secrets.HasPlaceholder(old) || fitsTemplate(text, old)) {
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

// addSecretDiffs marks each placeholder of the objects that stay as changed.
func addSecretDiffs(comparison app.Comparison, ignore []definition.Pattern) {
	running := comparison.From.ByKey()
	for _, object := range comparison.To.Objects {
		if _, stays := running[object.Key]; !stays {
			continue
		}
		object.Normal = definition.CloneObject(object.Normal)
		for _, pattern := range ignore {
			if pattern.AppliesTo(object.Key) {
				blankStrings(object.Normal, pattern.Path)
			}
		}
		diffs := comparison.Diffs[object.Key]
		for _, secret := range placeholders(object) {
			listed := func(known definition.Difference) bool { return known.Path.String() == secret.Path.String() }
			if !slices.ContainsFunc(diffs, listed) {
				diffs = append(diffs, secret)
			}
		}
		if len(diffs) > 0 {
			comparison.Diffs[object.Key] = diffs
		}
	}
}

func blankStrings(object definition.Object, pattern definition.Path) {
	for _, path := range definition.Expand(object, pattern) {
		value, _ := definition.Get(object, path)
		definition.Set(object, path, definition.MapStrings(value, func(string) string { return "" }))
	}
}
