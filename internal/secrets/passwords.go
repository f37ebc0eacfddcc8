package secrets

import (
	"cmp"
	"regexp"

	"terraform-provider-appdeploy/internal/definition"
)

// referenceName finds the fields of manifests and charts that hold the name of a Secret, of an entry in one, or of a label.
var referenceName = regexp.MustCompile(`^(key|topologyKey|existing\w*(Secret|Key))$|[pP]asswordKey$`)

func isPasswordName(name string) bool {
	return passwordName.MatchString(name) && !referenceName.MatchString(name)
}

// NamesPassword reports whether the variable or field at a path is named like a password, a token or a key.
func NamesPassword(tree definition.Node, path definition.Path) bool {
	if len(path) == 0 || IdentifiesItem(path) {
		return false
	}
	name := cmp.Or(variableAt(tree, path), path[len(path)-1].Field)
	if name == "value" { // Charts and custom kinds have lists of names and values under any name, such as extraEnv.
		item, _ := definition.Get(tree, path[:len(path)-1])
		name = definition.At[string](item, "name")
	}
	return isPasswordName(name)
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
