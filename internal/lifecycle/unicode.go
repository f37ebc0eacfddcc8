package lifecycle

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// keepUnicodeForms returns the wanted spec with the running app's own bytes wherever the two differ only by
// Terraform's doing. Terraform puts every string into Unicode's composed form (NFC), so a file's "e" with a
// combining accent arrives as one character. A character that text spells as an escape is meant as it is.
func (r *Resource) keepUnicodeForms(running, wanted app.Spec, text string, live func() *app.Spec) app.Spec {
	if !strings.ContainsFunc(text, func(character rune) bool { return character > unicode.MaxASCII }) {
		return wanted
	}
	isComposed := func(was, is string) bool {
		return was != is && norm.NFC.String(was) == is &&
			!strings.ContainsFunc(is, func(character rune) bool {
				return !strings.ContainsRune(was, character) && !strings.ContainsRune(text, character)
			})
	}
	before := running.ByKey()
	wanted.Objects = slices.Clone(wanted.Objects)
	for i := range wanted.Objects {
		object := &wanted.Objects[i]
		old, runs := before[object.Key]
		if !runs || definition.Equal(old.Normal, object.Normal) {
			continue
		}
		object.Source, object.Normal = definition.CloneObject(object.Source), definition.CloneObject(object.Normal)
		for _, tree := range []definition.Object{object.Source, object.Normal} {
			keepKeyForms(tree, old.Normal, isComposed)
		}
		for _, difference := range definition.Diff(old.Normal, object.Normal) {
			was, is := definition.At[string](difference.From), definition.At[string](difference.To)
			if is != "" && secrets.HasPlaceholder(was) && !secrets.HasPlaceholder(is) && live() != nil {
				actual, _ := live().Find(object.Key)
				was = secrets.StringAt(actual.Normal, difference.Path)
			}
			if exposure := r.Format.Exposure(object.Key, difference.Path); isComposed(decoded(was, exposure), decoded(is, exposure)) {
				definition.Set(object.Normal, difference.Path, was)
				object.Source = replaceString(object.Source, difference.Path, is, was)
			}
		}
	}
	return wanted
}

// keepKeyForms renames, in place, each key of wanted that is the composed form of one of running's.
func keepKeyForms(wanted, running definition.Node, isComposed func(was, is string) bool) {
	object, old := definition.At[definition.Object](wanted), definition.At[definition.Object](running)
	for name, value := range old {
		composed := norm.NFC.String(name)
		if _, runsToo := old[composed]; !runsToo && object[composed] != nil && object[name] == nil && isComposed(name, composed) {
			object[name] = object[composed]
			delete(object, composed)
		}
		keepKeyForms(object[name], value, isComposed)
	}
	items, _ := definition.Items(wanted)
	oldItems, _ := definition.Items(running)
	for i := range min(len(items), len(oldItems)) {
		keepKeyForms(items[i], oldItems[i], isComposed)
	}
}

// replaceString changes a source's string at a path of the normal form. Where the source has another
// layout, it changes each copy of that string.
func replaceString(source definition.Object, path definition.Path, from, to string) definition.Object {
	if secrets.StringAt(source, path) == from {
		definition.Set(source, path, to)
		return source
	}
	return definition.At[definition.Object](definition.MapStrings(source, func(text string) string {
		if text == from {
			return to
		}
		return text
	}))
}
