package secrets

import (
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// Drifted names the placeholder that state holds for a live value which may be a secret.
const Drifted = "drifted"

// Mask returns a live object as state may hold it: with placeholders where written has them, and
// with the Drifted one for each changed string that mayBeSecret names. isNew is false for a string
// that written holds at some other place.
func Mask(live, written definition.Object, mayBeSecret func(path definition.Path, isNew bool) bool) definition.Object {
	if definition.Equal(written, live) {
		return live
	}
	masked, old := definition.CloneObject(live), map[string]bool{}
	definition.WalkStrings(written, func(_ definition.Path, text string) { old[text] = true })
	definition.WalkStrings(live, func(path definition.Path, text string) {
		switch template := StringAt(written, path); {
		case text == template || text == "":
		case HasPlaceholder(template) && CouldFill(template, text):
			definition.Set(masked, path, template)
		case HasPlaceholder(template), mayBeSecret(path, !old[text] && !IdentifiesItem(path)):
			definition.Set(masked, path, Placeholder(Drifted))
		}
	})
	// A secret may be empty, or come back as a number.
	for _, path := range PathsOf(written) {
		if _, found := definition.Get(masked, path); found && StringAt(masked, path) == "" {
			definition.Set(masked, path, StringAt(written, path))
		}
	}
	return masked
}

// StringAt returns the string at a path, or "".
func StringAt(tree definition.Node, path definition.Path) string {
	node, _ := definition.Get(tree, path)
	return definition.At[string](node)
}

// IdentifiesItem reports whether the path is that of a list item's own key, which paths show anyway.
func IdentifiesItem(path definition.Path) bool {
	return len(path) > 1 && slices.ContainsFunc(path[len(path)-2].Match, func(key definition.FieldValue) bool {
		return key.Field == path[len(path)-1].Field
	})
}
