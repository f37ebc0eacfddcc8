package secrets

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// Paths are the places at which an object holds secrets. A platform stores them beside the values, for the
// readers that have no definition to tell them: a data source, an import, and a refresh after a killed apply.
type Paths []definition.Path

// PathsOf returns the places of an object's placeholders, in a fixed order.
func PathsOf(object definition.Object) Paths {
	var paths Paths
	definition.WalkStrings(object, func(path definition.Path, text string) {
		if HasPlaceholder(text) {
			paths = append(paths, slices.Clone(path))
		}
	})
	slices.SortFunc(paths, func(a, b definition.Path) int { return strings.Compare(a.String(), b.String()) })
	return paths
}

// Mark returns the text to store: a JSON list of the paths.
func (s Paths) Mark() string {
	texts := make(definition.List, len(s))
	for i, path := range s {
		texts[i] = path.String()
	}
	return string(definition.Marshal(texts))
}

// ReadMark passes over what is no path, since anyone may have edited the mark.
func ReadMark(mark string) Paths {
	var texts []string
	_ = json.Unmarshal([]byte(mark), &texts) // It fills in what it can.
	var paths Paths
	for _, text := range texts {
		if path, err := definition.ParsePath(text); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

var notInSecretNames = regexp.MustCompile(`[^\pL\pN_-]+`)

// PlaceholderAt returns a placeholder that is named after the place of the value that it hides.
func PlaceholderAt(place string) string {
	return Placeholder(strings.Trim(notInSecretNames.ReplaceAllString(place, "."), "."))
}

// Hide returns the object with a placeholder for each value at the paths, named after owner and the path.
func (s Paths) Hide(object definition.Object, owner string) definition.Object {
	if len(s) == 0 {
		return object
	}
	hidden := definition.CloneObject(object)
	for _, path := range s {
		if text := StringAt(hidden, path); text != "" && !HasPlaceholder(text) {
			definition.Set(hidden, path, PlaceholderAt(owner+"."+path.String()))
		}
	}
	return hidden
}
