package manifest

import (
	"maps"
	"slices"
	"sync"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Project returns a declared object with the live object's drift put into its Normal. live is the
// server's whole object, in the declared apiVersion, and is not changed.
func (m *Memo) Project(declared app.Object, live definition.Object) app.Object {
	m.note(declared, live)
	remembered := m.Records[declared.Key]
	projected, additions := remembered.project(declared, live)
	remembered.Additions = fingerprintsOf(additions)
	m.store(declared.Key, remembered)
	declared.Normal = withLiveSecrets(remembered.withoutRewrites(declared.Normal, projected), live)
	return declared
}

// withLiveSecrets replaces the placeholders that mask kept with the live values, which the caller compares.
func withLiveSecrets(projected, live definition.Object) definition.Object {
	paths := secrets.PathsOf(projected)
	if len(paths) == 0 {
		return projected
	}
	projected = definition.CloneObject(projected)
	whole := normalOf(typedAs(live, projected))
	for _, path := range paths {
		if value, found := definition.Get(whole, path); found {
			definition.Set(projected, path, value)
		}
	}
	return projected
}

func (r Record) project(declared app.Object, live definition.Object) (definition.Object, []addition) {
	m := masker{known: r.Additions}
	normal := r.withoutAssigned(normalOf(m.mask(live, declared.Source)))
	if !declaresReplicas(declared) && !definition.Equal(objectAt(normal, "spec")["replicas"], objectAt(declared.Normal, "spec")["replicas"]) {
		normal = withoutReplicas(normal)
		if count := objectAt(declared.Normal, "spec")["replicas"]; count != nil {
			definition.Set(normal, replicasPath, count)
		}
	}
	return normal, m.additions
}

// mask returns the parts of a live object that can count as drift: those that
// the source sets, those that we applied or a person added, and those that have a stored default.
// Placeholders stay, so that what is derived from a secret is as in the source.
func (m *masker) mask(live, source definition.Object) definition.Object {
	m.managers, m.kind, m.at = managersOf(live), KeyOf(source).builtin(), make(location, 0, 16)
	original := live
	m.lastApplied = sync.OnceValue(func() definition.Object { return lastAppliedTo(original) })
	live = typedAs(live, source)
	// Every object has bookkeeping annotations. Without them, most need no field set parsed.
	if metadata := maps.Clone(objectAt(live, "metadata")); metadata != nil {
		live["metadata"], metadata["annotations"] = metadata, maps.Clone(objectAt(metadata, "annotations"))
		dropBookkeeping(metadata)
	}
	return m.keepObject(live, source, slotOf(source), false)
}

// typedAs gives a live object the apiVersion and kind that the items of a list answer lack.
func typedAs(live, declared definition.Object) definition.Object {
	typed := definition.Object{}
	maps.Copy(typed, live)
	typed["apiVersion"], typed["kind"] = declared["apiVersion"], declared["kind"]
	return typed
}

type masker struct {
	managers []manager
	// kind is "" for a kind that is not Kubernetes' own.
	kind        string
	lastApplied func() definition.Object
	at          location
	// atomicDepth is the length of the location of the atomic value that at is in, or 0.
	atomicDepth int

	// known is Record.Additions, and additions is what this walk has left out of atomic values.
	known     []string
	additions []addition
	// afterWrite is true if the source is what was just sent, so that anything more is the server's.
	afterWrite bool
	// unsent is true inside a value that an apply of the source leaves alone.
	unsent bool
}

// keep masks a value that can drift. whole is true inside an atomic value, all of which is compared.
func (m *masker) keep(live, source definition.Node, schema *slot, whole bool) definition.Node {
	if isPlaceholder(source) || schema.form == formOpaque && m.reformattedByOperator(live, source) {
		return source
	}
	if !whole && schema.atomic() {
		whole, m.atomicDepth = true, len(m.at)
		defer func() { m.atomicDepth = 0 }()
	}
	switch value := live.(type) {
	case definition.Object:
		return m.keepObject(value, objectAt(source), schema, whole)
	case definition.List:
		if schema.keys != nil {
			return m.keepKeyed(value, itemsAt(source), schema, whole)
		}
		return m.keepPositional(value, itemsAt(source), schema, whole)
	}
	return live
}

func (m *masker) keepObject(live, source definition.Object, schema *slot, whole bool) definition.Object {
	kept := make(definition.Object, len(source))
	replaced := schema.union && lacksMember(live, source, schema)
	for name, value := range live {
		child := schema.child(name)
		written, declared := source[name]
		if child.dropped || !declared && (child.shared || child.defaultOf != nil && isScalar(value) && value == child.defaultOf(live)) {
			continue
		}
		m.at = append(m.at, hop{name: name})
		switch {
		case declared && written == nil && !m.applied(name):
			kept[name] = nil // A null leaves the field to its default, or to others.
		case declared || child.stored || replaced || child.alwaysPresent():
			kept[name] = m.keep(value, written, child, whole || replaced && !declared)
		case (m.atomicDepth > 0 || child == opaque) && child.form != formList && child.form != formMap && m.leavesOutField(value, child, schema):
		case whole && child != opaque || m.applied(name) || m.addedByPerson(child):
			kept[name] = m.keep(value, nil, child, whole)
		case child.atomic() && m.at[0].name != "metadata":
			// The value is all someone else's. Its parts are noted, in case a person or the definition adds to it.
			m.unsent = true
			m.keep(value, nil, child, false)
			m.unsent = false
		}
		m.at = m.at[:len(m.at)-1]
	}
	for name, written := range source {
		if live[name] == nil && m.mayBeAbsent(written, schema, name) {
			kept[name] = written
		}
	}
	return kept
}

// mayBeAbsent reports whether a written field can be missing from a live object that nobody has changed.
func (m *masker) mayBeAbsent(written definition.Node, parent *slot, name string) bool {
	if schema := parent.child(name); schema != opaque {
		return isPlaceholder(written) && parent.form == formStruct && !schema.pointer // A secret can be empty.
	}
	return written == nil || isZero(written, formOpaque) && m.updatedByOperator()
}

// lacksMember reports whether a union has lost the member that the source chose, as when a probe's handler was swapped.
func lacksMember(live, source definition.Object, schema *slot) bool {
	for name, value := range source {
		if child := schema.child(name); live[name] == nil && child != opaque && (child.pointer || !isZero(value, child.form)) {
			return true
		}
	}
	return false
}

// toolAnnotations are set when an object is written or restarted, by us too, and mean nothing unless declared.
var toolAnnotations = []string{
	"kubernetes.io/change-cause", "kubectl.kubernetes.io/restartedAt", "meta.helm.sh/release-name", "meta.helm.sh/release-namespace",
}

// applied reports whether our own apply set the current field. The source lacks such a field
// after an apply that was killed before it saved its state.
func (m *masker) applied(name string) bool {
	return !slices.Contains(toolAnnotations, name) && m.at.ownedByAny(m.managers, manager.isOurs)
}

func (m *masker) keepKeyed(live, source definition.List, schema *slot, whole bool) definition.List {
	written, present := schema.byIdentity(source), schema.byIdentity(live)
	// Where a declared item is gone, what someone added may be its replacement, such as a renumbered port.
	replaced := slices.ContainsFunc(source, func(item definition.Node) bool { return present[schema.identity(item)] == nil })
	isDrift := func(owner manager) bool { return owner.isOurs() || replaced && !owner.isControlPlane() }
	kept := make(definition.List, 0, len(source))
	for _, item := range live {
		m.at = append(m.at, hop{item: item, key: schema.keys[0]})
		if match, declared := written[schema.identity(item)]; declared {
			kept = append(kept, m.keep(item, match, schema.element, whole))
		} else if whole || m.at.ownedByAny(m.managers, isDrift) || m.itemAddedByPerson(schema.keys[0]) {
			kept = append(kept, m.keep(item, nil, schema.element, true))
		}
		m.at = m.at[:len(m.at)-1]
	}
	return kept
}

func (m *masker) keepPositional(live, source definition.List, schema *slot, whole bool) definition.List {
	if schema.merged || schema.form == formOpaque && len(live) != len(source) {
		live = slices.DeleteFunc(slices.Clone(live), func(item definition.Node) bool { return m.addedByOthers(item, source, schema) })
	}
	live = m.withoutAddedItems(live, source, schema)
	if len(live) != len(source) && schema.item().form == formOpaque {
		return live
	}
	kept := make(definition.List, len(live))
	for i, item := range live {
		var written definition.Node
		if i < len(source) {
			written = source[i]
		}
		m.at = append(m.at, hop{item: item, index: i})
		kept[i] = m.keep(item, written, schema.item(), whole)
		m.at = m.at[:len(m.at)-1]
	}
	return kept
}

// addedByOthers reports whether an item is someone else's, in a list that the
// server merges. For a custom kind only managedFields tells which lists those are.
func (m *masker) addedByOthers(item definition.Node, source definition.List, schema *slot) bool {
	if slices.ContainsFunc(source, func(written definition.Node) bool { return sameValue(written, item) }) {
		return false
	}
	others := schema.merged
	for _, owner := range m.managers {
		element, owns := hop{item: item}.elementIn(m.at.below(owner.owned()))
		if !owns {
			continue
		}
		byPerson := owner.isPerson() && m.at[0].name != "metadata" && m.at.below(owner.owned()).Members.Has(element)
		if owner.isOurs() || byPerson || slices.ContainsFunc(source, func(written definition.Node) bool { return selects(element, written) }) {
			return false
		}
		others = true
	}
	return others
}

// An operator that updates a custom object, if only to add its finalizer, writes all of it again
// through its Go types. Those drop empty values, and format quantities and durations their own way.
func (m *masker) updatedByOperator() bool {
	return m.kind == "" && slices.ContainsFunc(m.managers, manager.isOperator)
}

// reformattedByOperator reports whether a live value is an operator's format of the written one, as 1h0m0s is of 1h.
func (m *masker) reformattedByOperator(live, written definition.Node) bool {
	formatted, isText := live.(string)
	if !isText || live == written || !isScalar(written) {
		return false
	}
	text, _ := definition.ScalarText(written)
	quantity, isQuantity := parseQuantity(written)
	duration, err := time.ParseDuration(text)
	return (isQuantity && quantity.String() == formatted || err == nil && duration.String() == formatted) && m.updatedByOperator()
}
