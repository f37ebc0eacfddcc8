package secrets

import (
	"cmp"

	"terraform-provider-appdeploy/internal/definition"
)

// NamesPassword reports whether the variable or field at a path is named like a password, a token or a key.
func NamesPassword(tree definition.Node, path definition.Path) bool {
	if len(path) == 0 || IdentifiesItem(path) {
		return false
	}
	// A field that is just "key" holds the name of a label or of an entry.
	name := cmp.Or(variableAt(tree, path), path[len(path)-1].Field)
	return name != "key" && passwordName.MatchString(name)
}

// Passwords is Definition for a user who has asked to see values: it adds only what is named or written like a password.
func (k *Known) Passwords(tree definition.Node) {
	definition.WalkStrings(tree, func(path definition.Path, text string) {
		if NamesPassword(tree, path) {
			k.Secret(passwordMark, text)
		} else {
			k.addPasswords(passwordMark, text)
		}
	})
}
