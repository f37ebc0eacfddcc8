package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Clean returns a live object as its author would have written it: without
// defaults, status and what the cluster added, and with a placeholder for each
// of a Secret's values. The memo learns what is needed to compare it afterwards.
func (m *Memo) Clean(live definition.Object) definition.Object {
	key := KeyOf(live)
	c := cleaner{managers: managersOf(live)}
	c.authors = authorsAmong(c.managers)
	unextended, additions := withoutAdditions(live)
	authored := c.keepObject(unextended, slotOf(live))
	authored["apiVersion"], authored["kind"] = live["apiVersion"], live["kind"]
	definition.Set(authored, definition.Fields("metadata", "name"), key.Name)
	if key.Namespace != "" {
		definition.Set(authored, definition.Fields("metadata", "namespace"), key.Namespace)
	}
	leaveOutUnapplied(authored, live)
	clean := normalOf(inComparedVersion(authored))
	if objectAt(authored, "spec")["replicas"] == nil {
		clean = withoutReplicas(clean)
	}

	m.setScope(key, key.Namespace == "")
	learned := Record{Additions: fingerprintsOf(additions), Assigned: assignedValues(live, clean, Record{})}
	learned.Rewrites = restoreNulls(clean, live)
	if slices.ContainsFunc(c.authors, isHashicorp) && key.builtin() != "" {
		learned.assignHashicorpDefaults(clean)
	}
	if key.builtin() == kindSecret {
		data := objectAt(clean, "data")
		for name := range data {
			data[name] = secrets.Placeholder(key.Name + "." + name)
		}
	}
	m.store(key.String(), learned)
	return clean
}

// AuthoredVersion returns the apiVersion in which a live object was written, or "" if
// it does not tell. Cleaned in that version, it matches its author's manifest.
func AuthoredVersion(live definition.Object) string {
	return mainAuthor(live).apiVersion
}

func mainAuthor(live definition.Object) manager {
	return slices.MaxFunc(append(authorsAmong(managersOf(live)), manager{}), func(a, b manager) int { return a.size() - b.size() })
}

const clientSideApply = "kubectl-client-side-apply"

// lastAppliedTo returns the manifest that client-side apply has recorded on an object, or nil.
func lastAppliedTo(live definition.Object) definition.Object {
	node, _ := definition.Unmarshal([]byte(annotation(live, lastAppliedAnnotation)))
	return objectAt(node)
}

// withoutAdditions takes out what controllers have put into atomic values, where kubectl's record of the manifest tells.
func withoutAdditions(live definition.Object) (definition.Object, []addition) {
	applied := lastAppliedTo(live)
	if applied == nil || applied["apiVersion"] != live["apiVersion"] {
		return live, nil
	}
	var walk masker
	walk.mask(live, applied)
	live = definition.CloneObject(live)
	for _, added := range slices.Backward(walk.additions) {
		if added.name != "" {
			definition.Delete(live, added.within.Field(added.name))
		} else {
			definition.Delete(live, added.within.Index(added.index))
		}
	}
	return live, walk.additions
}

// restoreNulls puts back the null labels, annotations and data values that client-side apply left out, and
// that the server and we read as empty strings. It returns their absence as rewrites, so that it is no drift.
func restoreNulls(clean, live definition.Object) (rewrites []string) {
	applied := lastAppliedTo(live)
	if applied == nil || KeyOf(live).builtin() == kindSecret {
		return nil
	}
	for _, lacking := range definition.Diff(normalOf(applied), clean) {
		written, isWritten := definition.Get(applied, lacking.Path)
		if _, isLive := definition.Get(live, lacking.Path); lacking.From == "" && isWritten && written == nil && !isLive {
			definition.Set(clean, lacking.Path, "")
			rewrites = append(rewrites, fingerprint(KeyOf(live), lacking))
		}
	}
	return rewrites
}

// leaveOutUnapplied uses kubectl's record of the manifest to find the defaults
// that it owns all the same, and that no table knows: a custom kind's, and a count of 1.
func leaveOutUnapplied(authored, live definition.Object) {
	applied, spec := objectAt(lastAppliedTo(live), "spec"), objectAt(authored, "spec")
	if applied == nil || spec == nil {
		return
	}
	if KeyOf(live).builtin() != "" {
		if applied["replicas"] == nil && definition.Equal(spec["replicas"], definition.Int(1)) {
			delete(spec, "replicas")
		}
		return
	}
	// What was patched since is not in the record.
	if !slices.ContainsFunc(managersOf(live), func(m manager) bool {
		return m.name != clientSideApply && fieldLocation("spec").below(m.owned()) != nil && !m.isControlPlane()
	}) {
		authored["spec"] = new(masker).keepObject(spec, applied, opaque, false)
	}
}

// isHashicorp reports whether a manager is HashiCorp's provider, whose typed resources go by their user agent.
func isHashicorp(m manager) bool {
	return m.name == "HashiCorp" || strings.HasPrefix(m.name, "terraform-provider-kubernetes")
}

// authorsAmong picks the managers that speak for a person. Where no known tool
// made the object, the one that owns the most did.
func authorsAmong(managers []manager) []manager {
	var authors []manager
	var largest manager
	made := false
	for _, m := range managers {
		creates := m.isTerraform() || slices.Contains([]string{
			FieldManager, "helm", clientSideApply, "kubectl-create", "kubectl-replace", "kubectl-run", "kubectl-expose",
		}, m.name) || m.name == "kubectl" && m.operation == "Apply"
		switch {
		case m.isControlPlane():
		case creates || m.isKubectl():
			authors, made = append(authors, m), made || creates
		case m.size() > largest.size():
			largest = m
		}
	}
	if !made && largest.fields != nil {
		authors = append(authors, largest)
	}
	return authors
}

type cleaner struct {
	managers, authors []manager
	at                location
}

func (c *cleaner) keep(live definition.Node, place *slot) definition.Node {
	switch value := live.(type) {
	case definition.Object:
		if !place.atomic() && !c.ownedWhole(place) {
			return c.keepObject(value, place)
		}
	case definition.List:
		if place.keys != nil || place.merged {
			return c.keepItems(value, place)
		}
	}
	return live
}

// ownedWhole reports whether a list's item, or a mapping without a schema, is atomic, which its owners' field sets tell.
func (c *cleaner) ownedWhole(place *slot) bool {
	return len(c.authors) > 0 && (place.form == formOpaque || c.at[len(c.at)-1].item != nil) && !slices.ContainsFunc(c.managers, func(m manager) bool { return len(elementsOf(c.at.below(m.owned()))) > 0 })
}

func (c *cleaner) keepObject(live definition.Object, place *slot) definition.Object {
	kept := definition.Object{}
	for name, value := range live {
		child := place.child(name)
		c.at = append(c.at, hop{name: name})
		if !child.dropped && !slices.Contains(toolAnnotations, name) && c.isAuthored(value, child, place.form == formMap) {
			kept[name] = c.keep(value, child)
		}
		c.at = c.at[:len(c.at)-1]
	}
	return kept
}

// isAuthored keeps an entry of a map only if an author set it. A field that some
// other tool took over, such as an image, is still part of the manifest.
func (c *cleaner) isAuthored(value definition.Node, place *slot, isEntry bool) bool {
	switch {
	case len(c.authors) == 0:
		return !place.shared || place.pointer || value == "None"
	case c.at[0].name == "data" && append(fieldLocation("stringData"), c.at[1:]...).ownedByAny(c.managers, func(manager) bool { return true }):
		return true // Server-side apply records a Secret's stringData under that name, although the server stores it as data.
	case isEntry && c.at[0].name != "data" || place.shared && !place.count:
		return c.at.ownedByAny(c.authors, func(manager) bool { return true })
	}
	return c.at.ownedByAny(c.managers, func(m manager) bool { return !m.isControlPlane() })
}

func (c *cleaner) keepItems(live definition.List, place *slot) definition.List {
	var kept definition.List
	for _, item := range live {
		c.at = append(c.at, hop{item: item})
		if len(c.authors) == 0 || c.at.ownedByAny(c.authors, func(manager) bool { return true }) {
			kept = append(kept, c.keep(item, place.element))
		}
		c.at = c.at[:len(c.at)-1]
	}
	return kept
}
