package manifest

import (
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// This file tells who added a value that the definition lacks. A person's addition is drift, and a
// controller's or webhook's is kept. Of an atomic value, such as a selector, managedFields names only
// the last writer, so the memo remembers which parts were a controller's when someone else writes it.

// addition is a part that a controller or webhook has put into an atomic value.
type addition struct {
	// within is the path of the mapping or list. The part is the field name, or else the item at index.
	within definition.Path
	name   string
	index  int
	value  definition.Node
	// standalone is true if the part has to be sent even when the definition lacks the mapping or list.
	standalone bool
}

func (a addition) fingerprint() string {
	return shortHash(a.within.String() + "\x00" + a.name + "\x00" + definition.Canonical(a.value))
}

func fingerprintsOf(additions []addition) []string {
	var fingerprints []string
	for _, added := range additions {
		fingerprints = append(fingerprints, added.fingerprint())
	}
	slices.Sort(fingerprints)
	return slices.Compact(fingerprints)
}

// owners returns the managers of the current value, and whether they own it as part of an atomic one.
func (m *masker) owners() (owners []manager, asPart bool) {
	of := func(at location) []manager {
		return slices.DeleteFunc(slices.Clone(m.managers), func(owner manager) bool { return owner.subresource != "" || at.below(owner.owned()) == nil })
	}
	if m.atomicDepth > 0 {
		return of(m.at[:m.atomicDepth]), true
	}
	if owners = of(m.at); len(owners) > 0 || m.kind != "" {
		return owners, false
	}
	// A custom kind's value is atomic if its owners list nothing below it.
	for depth := len(m.at) - 1; depth > 1; depth-- {
		if owners = of(m.at[:depth]); len(owners) > 0 {
			if slices.ContainsFunc(owners, func(owner manager) bool { return !m.at[:depth].below(owner.owned()).Empty() }) {
				break
			}
			return owners, true
		}
	}
	return nil, false
}

// operatedFields are the fields of a spec that people set to operate an app: to scale, pause or restart it.
var operatedFields = []string{"replicas", "parallelism", "paused", "suspend", "suspended", "restartAt"}

// addedByPerson reports whether the current field, which the definition lacks, is drift by someone's kubectl.
func (m *masker) addedByPerson(schema *slot) bool {
	if !slices.ContainsFunc(m.managers, manager.isPerson) {
		return false
	}
	top, name := m.at[0].name, m.at[len(m.at)-1].name
	if top == "metadata" || slices.Contains(toolAnnotations, name) || len(m.at) == 2 && top == "spec" && slices.Contains(operatedFields, name) ||
		(m.kind == kindSecret || m.kind == kindConfigMap) && IsContent(definition.Fields(top)) {
		return false
	}
	owners, _ := m.owners()
	return !slices.ContainsFunc(owners, manager.isOurs) && slices.ContainsFunc(owners, func(owner manager) bool {
		// Client-side apply also owns the defaults, which without a schema only its record of the manifest tells apart.
		return owner.isPerson() && (schema != opaque || owner.name != clientSideApply || reaches(m.lastApplied(), m.at))
	})
}

// itemAddedByPerson reports whether a person made the current item, and did not just edit a controller's.
func (m *masker) itemAddedByPerson(key string) bool {
	return m.at[0].name != "metadata" && append(m.at, hop{name: key}).ownedByAny(m.managers, manager.isPerson)
}

// reaches reports whether a manifest has a value at a location, in any item of the lists on the way.
func reaches(node definition.Node, at location) bool {
	switch {
	case node == nil || len(at) == 0:
		return node != nil
	case at[0].item == nil:
		return reaches(objectAt(node)[at[0].name], at[1:])
	}
	return slices.ContainsFunc(itemsAt(node), func(item definition.Node) bool { return reaches(item, at[1:]) })
}

// extendedByController reports whether the current value is in an atomic one that a controller, or the server, wrote last.
func (m *masker) extendedByController(owners []manager) bool {
	return !slices.ContainsFunc(owners, manager.isPerson) && (m.unsent || m.afterWrite || slices.ContainsFunc(owners, manager.isController))
}

// leavesOutField reports whether the current field, which the definition lacks, is an addition, and notes it.
func (m *masker) leavesOutField(value definition.Node, schema, parent *slot) bool {
	// After a write, a field without a schema is nearly always a default.
	if m.afterWrite && schema == opaque || m.at[0].name == "metadata" {
		return false
	}
	owners, asPart := m.owners()
	if !asPart {
		return false
	}
	last := len(m.at) - 1
	added := addition{within: m.at[:last].path(), name: m.at[last].name, value: value, standalone: parent.form == formMap && !m.unsent}
	return m.leavesOut(added, m.extendedByController(owners))
}

func (m *masker) leavesOut(added addition, byController bool) bool {
	if !byController && !slices.Contains(m.known, added.fingerprint()) {
		return false
	}
	m.additions = append(m.additions, added)
	return true
}

// withoutAddedItems takes the additions out of the current list, and notes them.
func (m *masker) withoutAddedItems(live, source definition.List, schema *slot) definition.List {
	isAtomic := m.atomicDepth > 0 || schema == opaque && len(m.managers) > 0
	isDefault := schema.stored && len(source) == 0
	if !isAtomic || isDefault || len(live) <= len(source) && len(m.known) == 0 {
		return live
	}
	// A controller that has also changed or removed a declared item has not just added to the list.
	declared, holdsAll := make([]bool, len(live)), true
	for _, written := range source {
		index := -1
		for i := 0; i < len(live) && index < 0; i++ {
			if !declared[i] && m.sameItem(live[i], written, schema.item()) {
				index, declared[i] = i, true
			}
		}
		holdsAll = holdsAll && index >= 0
	}
	owners, _ := m.owners()
	isMerged := slices.ContainsFunc(owners, func(owner manager) bool { return len(elementsOf(m.at.below(owner.owned()))) > 0 })
	byController, within := holdsAll && !isMerged && m.extendedByController(owners), m.at.path()
	kept := definition.List{}
	for i, item := range live {
		if declared[i] || !m.leavesOut(addition{within: within, index: i, value: item, standalone: !m.unsent}, byController) {
			kept = append(kept, item)
		}
	}
	return kept
}

// sameItem is false of an item with a secret, since any live item could be that one.
func (m *masker) sameItem(live, written definition.Node, schema *slot) bool {
	if sameValue(live, written) {
		return true
	}
	normal := func(item definition.Node) definition.Node { return reduce(new(preparer).prepare(item, schema), schema) }
	plain := masker{kind: m.kind, at: slices.Clone(m.at)}
	return len(secrets.NamesIn(written)) == 0 && definition.Equal(normal(plain.keep(live, written, schema, true)), normal(written))
}

// KeepOthersEdits returns the wanted object with what controllers and webhooks have done to the live one put
// into its Source, wherever an apply would undo that and the plan does not. running is the plan's old object.
func (m *Memo) KeepOthersEdits(wanted, running app.Object, live definition.Object, differences []definition.Difference) app.Object {
	remembered := m.Records[wanted.Key]
	wanted.Source = definition.CloneObject(wanted.Source)
	remembered.keepRewrites(wanted, live, differences)
	if running.Normal == nil {
		running = wanted
	}
	walk := masker{known: remembered.Additions}
	walk.mask(live, running.Normal)
	for _, added := range walk.additions {
		// A position in a list that the plan changes may now be another item's.
		position := slices.IndexFunc(added.within, func(step definition.Step) bool { return step.Kind == definition.IndexStep })
		if position < 0 || !overlaps(differences, added.within[:position]) {
			added.putInto(wanted.Source)
		}
	}
	return wanted
}

func (a addition) putInto(source definition.Object) {
	container, found := definition.Get(source, a.within)
	if _, hasParent := definition.Get(source, a.within[:len(a.within)-1]); !found && (!a.standalone || !hasParent) {
		return
	}
	items, value := itemsAt(container), definition.Clone(a.value)
	if a.name != "" {
		if objectAt(container)[a.name] == nil {
			definition.Set(source, a.within.Field(a.name), value)
		}
		return
	}
	schema := slotOf(source).at(a.within).item()
	if !slices.ContainsFunc(items, func(item definition.Node) bool { return new(masker).sameItem(value, item, schema) }) {
		definition.Set(source, a.within, slices.Insert(slices.Clone(items), min(a.index, len(items)), value))
	}
}

// keepRewrites puts each value that the server rewrote, and that the plan leaves alone, into an object's Source.
// A webhook that sees only creations would not rewrite it again, and a claim that it enlarged cannot shrink.
func (r Record) keepRewrites(wanted app.Object, live definition.Object, differences []definition.Difference) {
	if len(r.Rewrites) == 0 {
		return
	}
	projected, _ := r.project(wanted, live)
	for _, rewrite := range definition.Diff(wanted.Normal, projected) {
		if rewrite.Kind == definition.Changed && slices.Contains(r.Rewrites, fingerprint(KeyOf(wanted.Normal), rewrite)) &&
			!overlaps(differences, rewrite.Path) && len(secrets.NamesIn(rewrite.From)) == 0 {
			// A set is sorted in the normal form, so the same position in the source may hold another item.
			written, _ := definition.Get(wanted.Source, rewrite.Path)
			if schema := slotOf(wanted.Source).at(rewrite.Path); definition.Equal(reduce(written, schema), rewrite.From) {
				definition.Set(wanted.Source, rewrite.Path, definition.Clone(rewrite.To))
			}
		}
	}
}

// overlaps reports whether one of the differences is at, above or below a path.
func overlaps(differences []definition.Difference, path definition.Path) bool {
	return slices.ContainsFunc(differences, func(difference definition.Difference) bool {
		shared := min(len(path), len(difference.Path))
		return path[:shared].String() == difference.Path[:shared].String()
	})
}
