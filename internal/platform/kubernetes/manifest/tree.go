package manifest

import (
	"iter"
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// The readers below return nothing where a value is absent or has another type.

func objectAt(root definition.Node, names ...string) definition.Object {
	return definition.At[definition.Object](root, names...)
}

func itemsAt(root definition.Node, names ...string) definition.List {
	items, _ := definition.Items(definition.At[definition.Node](root, names...))
	return items
}

func intAt(root definition.Node, names ...string) int64 {
	value, _ := definition.AsInt(definition.At[definition.Node](root, names...))
	return value
}

// objectsAt yields the mappings in a list.
func objectsAt(root definition.Node, names ...string) iter.Seq[definition.Object] {
	return func(yield func(definition.Object) bool) {
		for _, item := range itemsAt(root, names...) {
			if object, ok := item.(definition.Object); ok && !yield(object) {
				return
			}
		}
	}
}

func containersOf(pod definition.Object) iter.Seq[definition.Object] {
	return objectsAt(slices.Concat(itemsAt(pod, "initContainers"), itemsAt(pod, "containers")))
}

func isScalar(node definition.Node) bool {
	switch node.(type) {
	case string, bool, definition.Number:
		return true
	}
	return false
}

func annotation(object definition.Object, name string) string {
	return definition.At[string](object, "metadata", "annotations", name)
}

// dropEntries removes some entries of a mapping, and the mapping if none is left.
func dropEntries(parent definition.Object, name string, drop func(key string, value definition.Node) bool) {
	entries, isObject := parent[name].(definition.Object)
	if !isObject {
		return
	}
	maps.DeleteFunc(entries, drop)
	if len(entries) == 0 {
		delete(parent, name)
	}
}

// mustParsePath reads a path of this package's own tables.
func mustParsePath(text string) definition.Path {
	path, err := definition.ParsePath(text)
	if err != nil {
		panic(err)
	}
	return path
}

func mustParsePaths(texts ...string) []definition.Path {
	paths := make([]definition.Path, len(texts))
	for i, text := range texts {
		paths[i] = mustParsePath(text)
	}
	return paths
}
