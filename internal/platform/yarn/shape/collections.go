package shape

import (
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// Fields gives the shape of each field of a Record.
type Fields map[string]Shape

// Record is a mapping with known fields.
func Record(fields Fields) Shape {
	return mapping(func(r *Reader, name string, node definition.Node, path definition.Path) definition.Node {
		if field, known := fields[name]; known {
			return r.read(field, node, path)
		}
		r.Unknown = append(r.Unknown, path)
		if r.KeepUnknown {
			return definition.Clone(node)
		}
		return nil
	})
}

// MapOf is a mapping with keys of the user's choice.
func MapOf(value Shape) Shape {
	return mapping(func(r *Reader, _ string, node definition.Node, path definition.Path) definition.Node {
		return r.read(value, node, path)
	})
}

func mapping(readField func(r *Reader, name string, node definition.Node, path definition.Path) definition.Node) Shape {
	return func(r *Reader, node definition.Node, path definition.Path) definition.Node {
		object, ok := node.(definition.Object)
		if !ok {
			r.Fault(path, "expected a mapping, and found %s", definition.TypeName(node))
			return nil
		}
		result := make(definition.Object, len(object))
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if value := readField(r, name, object[name], path.Field(name)); value != nil {
				result[name] = value
			}
		}
		if len(result) == 0 {
			return nil
		}
		return result
	}
}

// ListOf is a list whose order counts.
func ListOf(item Shape) Shape {
	return func(r *Reader, node definition.Node, path definition.Path) definition.Node {
		var result definition.List
		for i, child := range r.items(node, path) {
			if value := r.read(item, child, path.Index(i)); value != nil {
				result = append(result, value)
			}
		}
		if len(result) == 0 {
			return nil
		}
		return result
	}
}

// SetOf is a list in which neither order nor repeats count.
func SetOf(item Shape) Shape {
	list := ListOf(item)
	return func(r *Reader, node definition.Node, path definition.Path) definition.Node {
		items, ok := list(r, node, path).(definition.List)
		if !ok {
			return nil
		}
		return Sorted(items)
	}
}

// Sorted puts a set's items in a fixed order, in place, and drops repeats.
func Sorted(items definition.List) definition.List {
	slices.SortFunc(items, func(a, b definition.Node) int {
		return strings.Compare(definition.Canonical(a), definition.Canonical(b))
	})
	return slices.CompactFunc(items, definition.Equal)
}

// KeyedBy is a list of Records that one required field tells apart.
func KeyedBy(key string, item Shape) Shape {
	return func(r *Reader, node definition.Node, path definition.Path) definition.Node {
		result, seen := definition.KeyedList{Keys: []string{key}}, map[string]bool{}
		for i, child := range r.items(node, path) {
			object, isMapping := child.(definition.Object)
			name, _ := definition.ScalarText(object[key])
			switch {
			case !isMapping:
				r.Fault(path.Index(i), "expected a mapping, and found %s", definition.TypeName(child))
			case name == "":
				r.Fault(path.Index(i).Field(key), "is required")
			case seen[name]:
				r.Fault(path.Index(i).Field(key), "an earlier item has the same %s", key)
			default:
				seen[name] = true
				if value := item(r, child, path.Match(key, name)); value != nil {
					result.Items = append(result.Items, value)
				}
			}
		}
		if len(result.Items) == 0 {
			return nil
		}
		return result
	}
}

func (r *Reader) items(node definition.Node, path definition.Path) definition.List {
	items, ok := definition.Items(node)
	if !ok {
		r.Fault(path, "expected a list, and found %s", definition.TypeName(node))
	}
	return items
}

// Objects returns the mappings in a list.
func Objects(list definition.Node) []definition.Object {
	items, _ := definition.Items(list)
	objects := make([]definition.Object, 0, len(items))
	for _, item := range items {
		if object, ok := item.(definition.Object); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// Put sets a field, or removes it if the value is nothing, empty text or an empty mapping.
func Put(object definition.Object, name string, value definition.Node) {
	if mapping, isMapping := value.(definition.Object); value == nil || value == "" || isMapping && len(mapping) == 0 {
		delete(object, name)
		return
	}
	object[name] = value
}

// DropDefaults removes the fields that have one of the given values.
func DropDefaults(object, defaults definition.Object) {
	for name, value := range defaults {
		if definition.Equal(object[name], value) {
			delete(object, name)
		}
	}
}
