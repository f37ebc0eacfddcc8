package manifest

import (
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Project returns a declared object as it now is: its Normal with whatever
// counts as drift put in. live is the server's whole object, in the declared
// apiVersion, and is left as it is.
func (m *Memo) Project(declared app.Object, live definition.Object) app.Object {
	m.note(declared, live)
	remembered := m.Records[declared.Key]
	declared.Normal = withLiveSecrets(remembered.withoutRewrites(declared.Normal, remembered.project(declared, live)), live)
	return declared
}

// withLiveSecrets puts in the values that the mask left as placeholders, for the caller to judge.
func withLiveSecrets(projected, live definition.Object) definition.Object {
	var paths []definition.Path
	definition.WalkStrings(projected, func(path definition.Path, text string) {
		if secrets.HasPlaceholder(text) {
			paths = append(paths, slices.Clone(path))
		}
	})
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

func (r record) project(declared app.Object, live definition.Object) definition.Object {
	normal := r.withoutAssigned(normalOf(mask(live, declared.Source)))
	if !declaresCount(declared) && !definition.Equal(objectAt(normal, "spec")["replicas"], objectAt(declared.Normal, "spec")["replicas"]) {
		normal = withoutCount(normal)
		if count := objectAt(declared.Normal, "spec")["replicas"]; count != nil {
			definition.Set(normal, replicasPath, count)
		}
	}
	return normal
}

// mask returns the parts of a live object that can count as drift: those that
// the source sets, those that we applied, and those that have a stored default.
// Placeholders stay, so that what is derived from a secret is as in the source.
func mask(live, source definition.Object) definition.Object {
	m := masker{managers: managersOf(live), custom: KeyOf(source).builtin() == "", at: make(location, 0, 16)}
	return m.keepObject(typedAs(live, source), source, slotOf(source), false)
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
	// custom is true for a kind that is not Kubernetes' own.
	custom bool
	at     location
}

// keep masks a value that is to stay. whole is true inside an atomic value, which has one writer.
func (m *masker) keep(live, source definition.Node, place *slot, whole bool) definition.Node {
	if isPlaceholder(source) || place.form == formOpaque && m.respelled(live, source) {
		return source
	}
	whole = whole || place.atomic()
	switch value := live.(type) {
	case definition.Object:
		return m.keepObject(value, objectAt(source), place, whole)
	case definition.List:
		if place.keys != nil {
			return m.keepKeyed(value, itemsAt(source), place, whole)
		}
		return m.keepPositional(value, itemsAt(source), place, whole)
	}
	return live
}

func (m *masker) keepObject(live, source definition.Object, place *slot, whole bool) definition.Object {
	kept := make(definition.Object, len(source))
	replaced := place.union && lacksMember(live, source, place)
	for name, value := range live {
		child := place.child(name)
		written, declared := source[name]
		if child.dropped || !declared && (child.shared || child.stored && isScalar(value) && value == child.fallback(live)) {
			continue
		}
		m.at = append(m.at, hop{name: name})
		switch {
		case declared && written == nil && !m.applied(name):
			kept[name] = nil // A null leaves the field to its default, or to others.
		case declared || child.stored || whole && child != opaque || replaced || m.applied(name):
			kept[name] = m.keep(value, written, child, whole || replaced && !declared)
		case child.form == formStruct && !child.pointer && !child.atomic():
			kept[name] = m.keep(value, nil, child, false)
		}
		m.at = m.at[:len(m.at)-1]
	}
	for name, written := range source {
		if live[name] == nil && m.mayBeAbsent(written, place, name) {
			kept[name] = written
		}
	}
	return kept
}

// mayBeAbsent reports whether a written field can be missing from a live object that nobody has changed.
func (m *masker) mayBeAbsent(written definition.Node, parent *slot, name string) bool {
	if place := parent.child(name); place != opaque {
		return isPlaceholder(written) && parent.form == formStruct && !place.pointer // A secret can be empty.
	}
	return written == nil || m.omitted(written)
}

// lacksMember reports whether a union has lost the member that the source chose, so that another stands in its place.
func lacksMember(live, source definition.Object, place *slot) bool {
	for name, value := range source {
		if child := place.child(name); live[name] == nil && child != opaque && (child.pointer || !isZero(value, child.form)) {
			return true
		}
	}
	return false
}

// toolAnnotations are set when an object is written or restarted, by us too, and mean nothing unless declared.
var toolAnnotations = []string{
	"kubernetes.io/change-cause", "kubectl.kubernetes.io/restartedAt", "meta.helm.sh/release-name", "meta.helm.sh/release-namespace",
}

// applied reports whether our own apply set the current field. That is so
// without the source after an apply that was killed before it saved its state.
func (m *masker) applied(name string) bool {
	return !slices.Contains(toolAnnotations, name) && m.at.ownedByAny(m.managers, manager.isOurs)
}

func (m *masker) keepKeyed(live, source definition.List, place *slot, whole bool) definition.List {
	written, present := place.byIdentity(source), place.byIdentity(live)
	// Where a declared item is gone, what someone added may be its replacement, such as a renumbered port.
	replaced := slices.ContainsFunc(source, func(item definition.Node) bool { return present[place.identity(item)] == nil })
	counts := func(owner manager) bool { return owner.isOurs() || replaced && !owner.isControlPlane() }
	kept := make(definition.List, 0, len(source))
	for _, item := range live {
		m.at = append(m.at, hop{item: item})
		if match, declared := written[place.identity(item)]; declared {
			kept = append(kept, m.keep(item, match, place.element, whole))
		} else if whole || m.at.ownedByAny(m.managers, counts) {
			kept = append(kept, m.keep(item, nil, place.element, true))
		}
		m.at = m.at[:len(m.at)-1]
	}
	return kept
}

func (m *masker) keepPositional(live, source definition.List, place *slot, whole bool) definition.List {
	if place.merged || place.form == formOpaque && len(live) != len(source) {
		live = slices.DeleteFunc(slices.Clone(live), func(item definition.Node) bool { return m.addedByOthers(item, source, place) })
	}
	if len(live) != len(source) && place.item().form == formOpaque {
		return live
	}
	kept := make(definition.List, len(live))
	for i, item := range live {
		var written definition.Node
		if i < len(source) {
			written = source[i]
		}
		m.at = append(m.at, hop{item: item})
		kept[i] = m.keep(item, written, place.item(), whole)
		m.at = m.at[:len(m.at)-1]
	}
	return kept
}

// addedByOthers reports whether an item is someone else's, in a list that the
// server merges. For a custom kind only managedFields tells which lists those are.
func (m *masker) addedByOthers(item definition.Node, source definition.List, place *slot) bool {
	if slices.ContainsFunc(source, func(written definition.Node) bool { return sameValue(written, item) }) {
		return false
	}
	foreign := place.merged
	for _, owner := range m.managers {
		key, owns := hop{item: item}.keyIn(m.at.in(owner.fields))
		if !owns {
			continue
		}
		if owner.isOurs() || slices.ContainsFunc(source, func(written definition.Node) bool { return selects(key, written) }) {
			return false
		}
		foreign = true
	}
	return foreign
}
