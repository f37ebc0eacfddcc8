package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// FieldManager is the name under which the provider applies objects.
const FieldManager = "appdeploy"

// fieldSet is a node of a managedFields entry's fieldsV1. Its keys are
// "f:name" for a field, "k:{...}" for an item with those keys, "v:..." for an
// item with that value, and "." for the node itself.
type fieldSet = definition.Object

// manager is one entry of managedFields.
type manager struct {
	name, operation, subresource, apiVersion string
	fields                                   fieldSet
}

func managerOf(entry definition.Object) manager {
	return manager{
		name:        definition.At[string](entry, "manager"),
		operation:   definition.At[string](entry, "operation"),
		subresource: definition.At[string](entry, "subresource"),
		apiVersion:  definition.At[string](entry, "apiVersion"),
		fields:      objectAt(entry, "fieldsV1"),
	}
}

func managersOf(live definition.Object) []manager {
	var managers []manager
	for entry := range objectsAt(live, "metadata", "managedFields") {
		managers = append(managers, managerOf(entry))
	}
	return managers
}

// size grows with how much the manager owns.
func (m manager) size() int {
	return len(definition.Marshal(m.fields))
}

func (m manager) isOurs() bool {
	return m.name == FieldManager && m.operation == "Apply" && m.subresource == ""
}

// isControlPlane reports whether the manager is Kubernetes itself.
func (m manager) isControlPlane() bool {
	return m.subresource == "status" || slices.Contains([]string{
		"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "cloud-controller-manager",
		"clusterrole-aggregation-controller", "k3s", "kubelite",
	}, m.name)
}

func ourFields(managers []manager) fieldSet {
	if index := slices.IndexFunc(managers, manager.isOurs); index >= 0 {
		return managers[index].fields
	}
	return nil
}

// hop leads from a live value to a field by its name, or to an item of a list.
type hop struct {
	name string
	item definition.Node
}

// location is the way from a live object's root to one of its values.
type location []hop

// keyIn returns the key of a field set's child that the hop leads to.
func (h hop) keyIn(fields fieldSet) (string, bool) {
	if h.item == nil {
		_, found := fields["f:"+h.name]
		return "f:" + h.name, found
	}
	// Most lists are keyed by a name that JSON need not escape, which saves a search.
	if key := `k:{"name":"` + definition.At[string](h.item, "name") + `"}`; fields[key] != nil {
		return key, true
	}
	for key := range fields {
		if selects(key, h.item) {
			return key, true
		}
	}
	return "", false
}

// selects reports whether a field set's key stands for a list item.
func selects(key string, item definition.Node) bool {
	prefix, text, _ := strings.Cut(key, ":")
	if prefix != "k" && prefix != "v" {
		return false
	}
	wanted, err := definition.Unmarshal([]byte(text))
	if err != nil || prefix == "v" {
		return err == nil && definition.Equal(wanted, item)
	}
	for name, value := range objectAt(wanted) {
		// A key field that the item lacks is at its default.
		if actual := objectAt(item)[name]; actual != nil && !definition.Equal(actual, value) {
			return false
		}
	}
	return true
}

// in returns the part of a field set at the location, or nil.
func (l location) in(fields fieldSet) fieldSet {
	for _, next := range l {
		key, found := next.keyIn(fields)
		if !found {
			return nil
		}
		fields = objectAt(fields, key)
	}
	return fields
}

func (l location) ownedByAny(managers []manager, counts func(manager) bool) bool {
	return slices.ContainsFunc(managers, func(m manager) bool { return counts(m) && l.in(m.fields) != nil })
}

// extract returns the part of a live value that a field set owns. Applying it changes nothing.
func extract(live definition.Node, fields fieldSet, place *slot) definition.Node {
	if len(fields) == 0 && place.form != formStruct && place.form != formMap && place.keys == nil || place.atomic() {
		return definition.Clone(live)
	}
	if items, isList := definition.Items(live); isList {
		owned := definition.List{}
		for _, item := range items {
			if key, found := (hop{item: item}).keyIn(fields); found {
				owned = append(owned, extractItem(item, objectAt(fields, key), place))
			}
		}
		return owned
	}
	owned := definition.Object{}
	for name, value := range objectAt(live) {
		if below, found := fields["f:"+name].(fieldSet); found {
			owned[name] = extract(value, below, place.child(name))
		}
	}
	return owned
}

func extractItem(item definition.Node, fields fieldSet, list *slot) definition.Node {
	if len(fields) == 0 {
		return definition.Clone(item)
	}
	owned := extract(item, fields, list.item())
	if object, ok := owned.(definition.Object); ok {
		for _, key := range list.keys {
			if value, found := objectAt(item)[key]; found {
				object[key] = value
			}
		}
	}
	return owned
}
