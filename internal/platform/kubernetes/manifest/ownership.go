package manifest

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"terraform-provider-appdeploy/internal/definition"
)

// FieldManager is the name under which the provider applies objects.
const FieldManager = "appdeploy"

// manager is one entry of managedFields.
type manager struct {
	name, operation, subresource, apiVersion string
	// fields is the entry's fieldsV1, and owned parses it on first use: a plan needs few of them.
	fields definition.Object
	owned  func() *fieldpath.Set
}

func managersOf(live definition.Object) []manager {
	var managers []manager
	for _, entry := range itemsAt(live, "metadata", "managedFields") {
		fields := objectAt(entry, "fieldsV1")
		managers = append(managers, manager{
			name:        definition.At[string](entry, "manager"),
			operation:   definition.At[string](entry, "operation"),
			subresource: definition.At[string](entry, "subresource"),
			apiVersion:  definition.At[string](entry, "apiVersion"),
			fields:      fields,
			owned: sync.OnceValue(func() *fieldpath.Set {
				set := fieldpath.NewSet()
				_ = set.FromJSON(bytes.NewReader(definition.Marshal(fields))) // The server stores only what this same parser accepts.
				return set
			}),
		})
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

func (m manager) isKubectl() bool {
	return strings.HasPrefix(m.name, "kubectl") || m.name == "before-first-apply"
}

// isPerson reports whether the manager is someone's kubectl. A subresource is left out, since
// scaling, resizing and debugging are not edits of the definition.
func (m manager) isPerson() bool {
	return strings.HasPrefix(m.name, "kubectl") && m.subresource == ""
}

// isController reports whether the manager is any other program that writes more than a status.
func (m manager) isController() bool {
	return m.subresource == "" && m.name != FieldManager && !m.isPerson()
}

// isOperator reports whether the manager is a program that updates objects, and not a person's tool.
func (m manager) isOperator() bool {
	return m.operation == "Update" && m.subresource == "" && m.name != FieldManager && !m.isControlPlane() && !m.isKubectl()
}

// ourFields returns the fields that the provider has applied.
func ourFields(managers []manager) *fieldpath.Set {
	if index := slices.IndexFunc(managers, manager.isOurs); index >= 0 {
		return managers[index].owned()
	}
	return fieldpath.NewSet()
}

// location is the path from a live object's root to one of its values. Unlike a fieldpath.Path it
// holds whole list items, since only managedFields tells the keys of a custom kind's lists.
type location []hop

// hop is one step of a location: to a field by its name, or to an item of a list.
type hop struct {
	name string
	item definition.Node
	// key names the item's first merge key. Without one, index is the item's position in the definition.
	key   string
	index int
}

func fieldLocation(names ...string) location {
	at := make(location, len(names))
	for i, name := range names {
		at[i].name = name
	}
	return at
}

// ownedByAny reports whether one of the chosen managers owns the value, or a part of it.
func (l location) ownedByAny(managers []manager, chosen func(manager) bool) bool {
	return slices.ContainsFunc(managers, func(m manager) bool { return chosen(m) && l.below(m.owned()) != nil })
}

// below returns what a set holds below the location. That is nil if the set holds nothing of the
// value, and empty if it holds the value as a whole.
func (l location) below(set *fieldpath.Set) *fieldpath.Set {
	for _, next := range l {
		element, found := next.elementIn(set)
		if !found {
			return nil
		}
		set = set.WithPrefix(element)
	}
	return set
}

// path spells the location as a path into the definition.
func (l location) path() definition.Path {
	var path definition.Path
	for _, next := range l {
		switch text, _ := definition.ScalarText(objectAt(next.item)[next.key]); {
		case next.item == nil:
			path = path.Field(next.name)
		case next.key != "":
			path = path.Match(next.key, text)
		default:
			path = path.Index(next.index)
		}
	}
	return path
}

// pathIn spells the location as a set does. The path ends early where the set holds no more of it.
func (l location) pathIn(set *fieldpath.Set) fieldpath.Path {
	var path fieldpath.Path
	for _, next := range l {
		element, found := next.elementIn(set)
		if !found {
			break
		}
		path, set = append(path, element), set.WithPrefix(element)
	}
	return path
}

// elementIn finds the hop at the top level of a set, which may be nil.
func (h hop) elementIn(set *fieldpath.Set) (fieldpath.PathElement, bool) {
	if set == nil {
		return fieldpath.PathElement{}, false
	}
	element := fieldpath.FieldNameElement(h.name)
	if h.item != nil { // Most lists are keyed by name, which saves a search.
		element = fieldpath.KeyElementByFields("name", definition.At[string](h.item, "name"))
	}
	if _, hasChildren := set.Children.Get(element); hasChildren || set.Members.Has(element) {
		return element, true
	}
	if h.item != nil {
		for _, element := range elementsOf(set) {
			if selects(element, h.item) {
				return element, true
			}
		}
	}
	return fieldpath.PathElement{}, false
}

// elementsOf lists the top level of a set, which may be nil. An element can appear twice.
func elementsOf(set *fieldpath.Set) []fieldpath.PathElement {
	if set == nil {
		return nil
	}
	return slices.AppendSeq(slices.Collect(set.Members.All()), set.Children.All())
}

// selects reports whether a path element stands for a list item.
func selects(element fieldpath.PathElement, item definition.Node) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, valueOf(item))
	}
	return element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		actual := objectAt(item)[key.Name] // A key field that the item lacks is at its default.
		return actual != nil && !value.Equals(key.Value, valueOf(actual))
	})
}

// valueOf converts a node through JSON, since the library does not know json.Number.
func valueOf(node definition.Node) value.Value {
	if text, isText := node.(string); isText {
		return value.NewValueInterface(text)
	}
	if converted, err := value.FromJSON(definition.Marshal(node)); err == nil {
		return converted
	}
	return value.NewValueInterface(nil) // No server stores a number beyond float64.
}

// extractOwned returns the part of a live value that a set owns. Applying it changes nothing.
func extractOwned(live definition.Node, set *fieldpath.Set, schema *slot, keys ...string) definition.Node {
	if set.Empty() && (keys != nil || schema.form != formStruct && schema.form != formMap && schema.keys == nil) || schema.atomic() {
		return definition.Clone(live)
	}
	if items, isList := definition.Items(live); isList {
		owned := definition.List{}
		for _, item := range items {
			if below := (location{{item: item}}).below(set); below != nil {
				owned = append(owned, extractOwned(item, below, schema.item(), schema.keys...))
			}
		}
		return owned
	}
	owned := definition.Object{}
	for name, field := range objectAt(live) {
		if slices.Contains(keys, name) { // A list's item needs its keys, whoever owns them.
			owned[name] = field
		} else if below := fieldLocation(name).below(set); below != nil {
			owned[name] = extractOwned(field, below, schema.child(name))
		}
	}
	return owned
}
