package definition

import (
	"maps"
	"slices"
)

// Get returns the node at a path.
func Get(root Node, path Path) (Node, bool) {
	node := root
	for _, step := range path {
		var found bool
		if node, found = child(node, step); !found {
			return nil, false
		}
	}
	return node, true
}

// At returns the node under the named fields if it is a T, and else T's zero value.
func At[T Node](root Node, names ...string) T {
	node := root
	for _, name := range names {
		object, _ := node.(Object)
		node = object[name]
	}
	value, _ := node.(T)
	return value
}

// Objects returns the mappings in the list under the named fields.
func Objects(root Node, names ...string) []Object {
	var objects []Object
	items, _ := Items(At[Node](root, names...))
	for _, item := range items {
		if object, ok := item.(Object); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// Put sets a field, or removes it if the value is nil, an empty string or an empty mapping.
func Put(object Object, name string, value Node) {
	if mapping, isMapping := value.(Object); value == nil || value == "" || isMapping && len(mapping) == 0 {
		delete(object, name)
		return
	}
	object[name] = value
}

func child(node Node, step Step) (Node, bool) {
	if object, ok := node.(Object); ok {
		value, found := object[step.Field]
		return value, found && step.Kind == FieldStep
	}
	items, _ := Items(node)
	if index := position(node, step); index >= 0 {
		return items[index], true
	}
	return nil, false
}

// position returns the index of the list item that step picks, or -1.
func position(node Node, step Step) int {
	items, _ := Items(node)
	if step.Kind == IndexStep && step.Index < len(items) {
		return step.Index
	}
	if step.Kind != MatchStep {
		return -1
	}
	keyed, isKeyed := node.(KeyedList)
	first := -1
	for i, item := range items {
		if !step.matches(item, false) {
			continue
		}
		// [port=53] prefers the item without a protocol to [port=53,protocol=UDP].
		if !isKeyed || len(keyed.step(i).Match) == len(step.Match) {
			return i
		}
		if first < 0 {
			first = i
		}
	}
	return first
}

func (s Step) matches(item Node, wildcards bool) bool {
	object, _ := item.(Object)
	for _, condition := range s.Match {
		text, ok := ScalarText(object[condition.Field])
		if !ok || text != condition.Value && (!wildcards || condition.Value != "*") {
			return false
		}
	}
	return true
}

// Set puts value at a path, in place, and makes the mappings on the way. Only
// the last step may add a list item. Set reports whether it succeeded.
func Set(root Object, path Path, value Node) bool {
	if len(path) == 0 || root == nil {
		return false
	}
	_, done := set(root, path, value)
	return done
}

func set(node Node, path Path, value Node) (Node, bool) {
	if len(path) == 0 {
		return value, true
	}
	step := path[0]
	if step.Kind == FieldStep {
		object, ok := node.(Object)
		if node == nil {
			object, ok = Object{}, true
		}
		if !ok {
			return node, false
		}
		updated, done := set(object[step.Field], path[1:], value)
		if done {
			object[step.Field] = updated
		}
		return object, done
	}
	items, isList := Items(node)
	if index := position(node, step); index >= 0 {
		updated, done := set(items[index], path[1:], value)
		if done {
			items[index] = updated
		}
		return node, done
	}
	appendable := step.Kind == MatchStep || step.Kind == IndexStep && step.Index == len(items)
	if len(path) > 1 || !appendable || !isList && node != nil {
		return node, false
	}
	return withItems(node, append(slices.Clip(items), value)), true
}

func withItems(list Node, items List) Node {
	if keyed, ok := list.(KeyedList); ok {
		keyed.Items = items
		return keyed
	}
	return items
}

// Delete removes the node at a path, in place, and reports whether it was there.
func Delete(root Object, path Path) bool {
	if _, found := Get(root, path); !found || len(path) == 0 {
		return false
	}
	parentPath, last := path[:len(path)-1], path[len(path)-1]
	parent, _ := Get(root, parentPath)
	if object, ok := parent.(Object); ok {
		delete(object, last.Field)
		return true
	}
	items, _ := Items(parent)
	index := position(parent, last)
	return Set(root, parentPath, withItems(parent, slices.Concat(List{}, items[:index], items[index+1:])))
}

// Expand returns the paths of the nodes that a path with wildcards matches.
func Expand(root Node, pattern Path) []Path {
	if len(pattern) == 0 {
		return []Path{nil}
	}
	var paths []Path
	for _, step := range expandStep(root, pattern[0]) {
		node, _ := child(root, step)
		for _, rest := range Expand(node, pattern[1:]) {
			paths = append(paths, append(Path{step}, rest...))
		}
	}
	return paths
}

func expandStep(node Node, pattern Step) []Step {
	var steps []Step
	if object, ok := node.(Object); ok && pattern.Kind == WildcardStep {
		for _, name := range slices.Sorted(maps.Keys(object)) {
			steps = append(steps, Step{Field: name})
		}
		return steps
	}
	hasWildcard := pattern.Kind == WildcardStep ||
		slices.ContainsFunc(pattern.Match, func(condition FieldValue) bool { return condition.Value == "*" })
	if !hasWildcard {
		if _, found := child(node, pattern); found {
			return []Step{pattern}
		}
		return nil
	}
	keyed, ok := node.(KeyedList)
	if !ok {
		// A list as written has no declared keys, but a name pairs items better than a position does.
		items, _ := Items(node)
		keyed = KeyedList{Keys: []string{"name"}, Items: items}
	}
	for i, item := range keyed.Items {
		if pattern.matches(item, true) {
			steps = append(steps, keyed.step(i))
		}
	}
	return steps
}

// Overlay makes target agree with source, in place, wherever a path with
// wildcards matches: it copies what source has and removes what source lacks.
// A list item that only one of them has keeps its fields.
func Overlay(target, source Object, pattern Path) {
	for _, path := range slices.Backward(Expand(target, pattern)) {
		if _, found := Get(source, path); found || !hasEnclosingItems(source, path) {
			continue
		}
		Delete(target, path)
		pruneEmptyParents(target, source, path)
	}
	for _, path := range Expand(source, pattern) {
		value, _ := Get(source, path)
		Set(target, path, Clone(value))
	}
}

func hasEnclosingItems(root Node, path Path) bool {
	for end := len(path) - 1; end > 0; end-- {
		if path[end-1].Kind != FieldStep {
			_, found := Get(root, path[:end])
			return found
		}
	}
	return true
}

func pruneEmptyParents(target, source Object, path Path) {
	for parent := path[:len(path)-1]; len(parent) > 0; parent = parent[:len(parent)-1] {
		node, _ := Get(target, parent)
		object, _ := node.(Object)
		items, _ := Items(node)
		if _, wanted := Get(source, parent); wanted || len(object)+len(items) > 0 {
			return
		}
		Delete(target, parent)
	}
}
