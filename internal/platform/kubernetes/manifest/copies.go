package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// SecretValues finds, for an import, the copies of what an app's Secrets hold.
type SecretValues struct{ secrets.Redactor }

// SecretValuesOf takes live objects or manifests.
func SecretValuesOf(objects []definition.Object) SecretValues {
	return SecretValues{secrets.Redactor{}.With(secrets.Know(func(known *secrets.Known) {
		for _, object := range objects {
			key := KeyOf(object)
			if known.Public(key.String()); key.builtin() != kindSecret {
				continue
			}
			for _, field := range []string{"data", "stringData"} {
				for name := range objectAt(object, field) {
					value := definition.At[string](object, field, name)
					if field == "data" {
						value = secrets.DecodeBase64(value)
					}
					if len(value) >= secrets.MinCopyBytes {
						known.Secret("", value)
					}
				}
			}
		}
	}))}
}

// CopiesIn returns the places of an object that hold one of the values, apart from a Secret's own data and what every plan shows.
func (v SecretValues) CopiesIn(object definition.Object) (copies secrets.Paths) {
	key := KeyOf(object)
	definition.WalkStrings(object, func(path definition.Path, text string) {
		if !isReference(path) && exposure(key, path) == app.Hidden && v.Finds(text) {
			copies = append(copies, slices.Clone(path))
		}
	})
	return copies
}

// isReference finds the names, labels and selectors by which objects refer to each other. A Secret may hold the same word.
func isReference(path definition.Path) bool {
	field := strings.ToLower(path[len(path)-1].Field)
	switch {
	case len(path) == 1:
		return true
	case path[len(path)-2].Field == "data" || path[len(path)-2].Field == "annotations": // Their keys are the user's own words.
		return strings.HasPrefix(field, "meta.helm.sh/")
	}
	return strings.HasSuffix(field, "name") || field == "namespace" || secrets.IdentifiesItem(path) ||
		slices.ContainsFunc(path[:len(path)-1], func(step definition.Step) bool {
			return step.Field == "selector" || strings.HasSuffix(strings.ToLower(step.Field), "labels")
		})
}
