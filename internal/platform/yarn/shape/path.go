package shape

import (
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// itemKeys are the fields that tell list items apart, in either format.
var itemKeys = []string{"name", "dest_file", "key"}

// CanHold reports whether a Record knows every field on a path, by reading a document that has only that path.
func CanHold(record Shape, path definition.Path) bool {
	var node definition.Node
	for _, step := range slices.Backward(path) {
		if step.Kind == definition.FieldStep {
			node = definition.Object{step.Field: node}
			continue
		}
		item := definition.Object{}
		for _, key := range itemKeys {
			item[key] = "any"
		}
		if fields, isMapping := node.(definition.Object); isMapping {
			for name, value := range fields {
				if value != nil || item[name] == nil {
					item[name] = value
				}
			}
		}
		node = definition.List{item}
	}
	reader := silentReader(node)
	reader.Read(record)
	return !slices.ContainsFunc(reader.Unknown, func(unknown definition.Path) bool {
		last := len(unknown) - 1
		return last < len(path) && unknown[last].Field == path[last].Field
	})
}
