package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"terraform-provider-appdeploy/internal/definition"
)

// Takeover returns the managedFields that a live object needs before the body is applied, or
// false if it needs no change. Server-side apply removes only the fields that we alone own, so
// whatever the plan removes must first become ours: fields that kubectl wrote before an import,
// drift that replaced a declared value, and defaults that conflict with a new value.
func Takeover(live, body definition.Object, differences []definition.Difference) (definition.List, bool) {
	entries := slices.Clone(itemsAt(live, "metadata", "managedFields"))
	t := takeover{root: cursor{live: live, body: body, schema: slotOf(body)}, managers: managersOf(live), differences: differences, changed: map[int]*fieldpath.Set{}}
	if !slices.ContainsFunc(t.managers, manager.isOurs) {
		entries = append(entries, definition.Object{"manager": FieldManager, "operation": "Apply", "apiVersion": body["apiVersion"], "fieldsType": "FieldsV1"})
		t.managers = managersOf(definition.Object{"metadata": definition.Object{"managedFields": entries}})
	}
	for _, difference := range differences {
		items, isList := definition.Items(difference.From)
		here, _ := t.find(difference.Path)
		switch removed := difference.Kind == definition.Removed || difference.To == nil; {
		case isList && (!removed || len(itemsAt(here.live)) > len(items) && len(t.elementsAt(here)) > 0):
			t.claimItems(difference.Path, items)
		case removed:
			t.claimRemoved(difference.Path)
		}
	}
	if len(differences) > 0 {
		t.claimRivals(t.root)
	}
	for _, strategy := range []string{"strategy", "updateStrategy"} {
		if rollsOut(KeyOf(body)) && !isRollingUpdate(objectAt(body, "spec", strategy)) {
			t.claimRemoved(definition.Fields("spec", strategy, "rollingUpdate"))
		}
	}
	// kubectl's last-applied annotation would go stale, and holds a Secret's values in the clear.
	// Some of our own annotations are set by a patch, so our apply does not own them.
	for name := range objectAt(live, "metadata", "annotations") {
		if name == lastAppliedAnnotation || name == packedLastAppliedAnnotation || strings.HasPrefix(name, ownAnnotationPrefix) {
			t.claimRemoved(definition.Fields("metadata", "annotations", name))
		}
	}
	for i, set := range t.changed {
		encoded, _ := set.ToJSON() // Only an element without a name, key or value fails.
		entry := definition.CloneObject(objectAt(entries[i]))
		entry["fieldsV1"], _ = definition.Unmarshal(encoded)
		if t.managers[i].isOurs() {
			entry["apiVersion"] = body["apiVersion"] // The claimed paths are those of this version.
		}
		entries[i] = entry
	}
	return slices.DeleteFunc(entries, func(entry definition.Node) bool { return len(objectAt(entry, "fieldsV1")) == 0 }), len(t.changed) > 0
}

type takeover struct {
	root        cursor
	managers    []manager
	differences []definition.Difference
	// changed holds the new fields of a manager, by its index.
	changed map[int]*fieldpath.Set
}

// cursor is one value of the live object, and the same value in the body, which may lack it.
type cursor struct {
	at location
	// path is how to spell at in a set that does not hold it yet.
	path       fieldpath.Path
	live, body definition.Node
	schema     *slot
}

func (c cursor) child(way hop, element fieldpath.PathElement, live, body definition.Node, schema *slot) cursor {
	return cursor{append(slices.Clip(c.at), way), append(slices.Clip(c.path), element), live, body, schema}
}

// down follows a step of a normal form's path. It fails inside an atomic value, which an apply replaces anyway.
func (t *takeover) down(c cursor, step definition.Step) (next cursor, found bool) {
	switch {
	case c.schema.atomic():
	case step.Kind == definition.FieldStep:
		name := step.Field
		next = c.child(hop{name: name}, fieldpath.FieldNameElement(name), objectAt(c.live)[name], objectAt(c.body)[name], c.schema.child(name))
	case step.Kind == definition.MatchStep:
		match := definition.Object{}
		for _, condition := range step.Match {
			match[condition.Field] = condition.Value
		}
		return c.keyedItem(c.schema.identity(match))
	case step.Index < len(itemsAt(c.body)):
		// Only managedFields tells the keys of a custom kind's list, which may hold other people's items too.
		written := itemsAt(c.body)[step.Index]
		for _, element := range t.elementsAt(c) {
			if i := slices.IndexFunc(itemsAt(c.live), func(item definition.Node) bool { return selects(element, item) }); i >= 0 && selects(element, written) {
				item := itemsAt(c.live)[i]
				return c.child(hop{item: item}, element, item, written, c.schema.item()), true
			}
		}
	}
	return next, next.live != nil
}

func (c cursor) keyedItem(identity string) (cursor, bool) {
	item := c.schema.byIdentity(c.live)[identity]
	var key value.FieldList
	for _, name := range slices.Sorted(slices.Values(c.schema.keys)) {
		key = append(key, value.Field{Name: name, Value: valueOf(objectAt(item)[name])})
	}
	return c.child(hop{item: item}, fieldpath.KeyElement(key...), item, c.schema.byIdentity(c.body)[identity], c.schema.item()), item != nil
}

// elementsAt lists the parts of a value that any manager owns. An atomic value has none.
func (t *takeover) elementsAt(here cursor) (elements []fieldpath.PathElement) {
	for _, owner := range t.managers {
		elements = append(elements, elementsOf(here.at.below(owner.owned()))...)
	}
	return elements
}

// claimRemoved claims the outermost value on a path that the body drops as a whole.
func (t *takeover) claimRemoved(path definition.Path) {
	here := t.root
	for i, step := range path {
		var found bool
		if here, found = t.down(here, step); !found {
			return
		}
		// Maps, keyed lists and plain structs stay, since others may have put something in them.
		removedWhole := i == len(path)-1 || here.schema.pointer && !t.holdsOthersFields(here, path[:i+1]) || here.schema.atomic() || step.Kind == definition.MatchStep
		if here.body == nil && removedWhole {
			t.claim(here)
			return
		}
	}
}

// holdsOthersFields reports whether a controller has put a field of its own into a struct that can do without
// ours, such as a securityContext, or into one that a person has added to.
func (t *takeover) holdsOthersFields(here cursor, path definition.Path) bool {
	if here.schema.union || here.schema.defaultOf == nil && (here.schema != opaque || !here.at.ownedByAny(t.managers, manager.isPerson)) {
		return false
	}
	for name := range objectAt(here.live) {
		if !overlaps(t.differences, path.Field(name)) && append(slices.Clip(here.at), hop{name: name}).ownedByAny(t.managers, manager.isController) {
			return true
		}
	}
	return false
}

// claimRivals claims the members of each union that the body's own member replaces, as valueFrom does a value that someone else set.
func (t *takeover) claimRivals(here cursor) {
	isMember := func(name string) bool {
		return here.schema.union && (name == "value" || here.schema.child(name).form == formStruct)
	}
	hasMember := slices.ContainsFunc(slices.Collect(maps.Keys(objectAt(here.body))), isMember)
	for name := range objectAt(here.live) {
		switch next, found := t.down(here, definition.Step{Field: name}); {
		case found && next.body != nil && next.schema != opaque:
			t.claimRivals(next)
		case found && next.body == nil && hasMember && isMember(name):
			t.claim(next)
		}
	}
	if here.schema.keys == nil {
		return
	}
	for _, item := range itemsAt(here.body) {
		if next, found := here.keyedItem(here.schema.identity(item)); found {
			t.claimRivals(next)
		}
	}
}

func (t *takeover) find(path definition.Path) (here cursor, found bool) {
	here, found = t.root, true
	for i := 0; found && i < len(path); i++ {
		here, found = t.down(here, path[i])
	}
	return here, found
}

// claimItems claims the items that leave a list which the server merges and the normal form does
// not key, such as finalizers or a list of a custom kind.
func (t *takeover) claimItems(path definition.Path, declared definition.List) {
	here, found := t.find(path)
	if !found {
		return
	}
	items := itemsAt(here.live)
	for _, element := range t.elementsAt(here) {
		selected := func(item definition.Node) bool { return selects(element, item) }
		if i := slices.IndexFunc(items, selected); i >= 0 && slices.ContainsFunc(declared, selected) && !slices.ContainsFunc(itemsAt(here.body), selected) {
			t.claim(here.child(hop{item: items[i]}, element, items[i], nil, here.schema.item()))
		}
	}
}

// claim makes us the only owner of a value.
func (t *takeover) claim(target cursor) {
	for i, owner := range t.managers {
		set := cmp.Or(t.changed[i], owner.owned())
		path := target.at.pathIn(set)
		owns := len(path) == len(target.at)
		switch {
		case !owner.isOurs() && owns:
			t.changed[i] = set.RecursiveDifference(fieldpath.NewSet(path))
		// An apply removes a list item only if we own the item itself, and not just some of its fields.
		case owner.isOurs() && (!owns || path[len(path)-1].Key != nil && !set.Has(path)):
			t.changed[i] = set.Union(fieldpath.NewSet(append(path, target.path[len(path):]...)))
		}
	}
}
