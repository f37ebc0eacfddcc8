package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// normalOf returns the normal form of an object that needs no checking, such as a live one.
func normalOf(object definition.Object) definition.Object {
	root := slotOf(object)
	return reduceObject(new(preparer).prepareObject(object, root), root)
}

// reduce turns a prepared value into its normal form, the shortest that means the same.
func reduce(node definition.Node, schema *slot) definition.Node {
	switch schema.form {
	case formStruct, formMap:
		if object, ok := node.(definition.Object); ok {
			return reduceObject(object, schema)
		}
	case formList:
		if items, ok := definition.Items(node); ok {
			return reduceList(items, schema)
		}
	case formQuantity, formResourceAmount:
		return canonicalQuantity(node, schema.form)
	case formFloat:
		return nearestFloat(node)
	default:
	}
	return node
}

func reduceObject(object definition.Object, schema *slot) definition.Object {
	reduced := make(definition.Object, len(object))
	for name, value := range object {
		child := schema.child(name)
		value = reduce(value, child)
		if schema.form == formMap || child.pointer || !isZero(value, child.form) {
			reduced[name] = value
		}
	}
	if schema.normalize != nil {
		schema.normalize(reduced)
	}
	// Defaults depend on siblings, so all are compared before any is removed.
	atDefault := make([]string, 0, 8)
	for _, name := range schema.defaulted {
		field := schema.fields[name]
		value, present := reduced[name]
		switch {
		case field.count && !present:
			reduced[name] = field.defaultOf(reduced)
		case !field.count && present && sameValue(value, field.defaultOf(reduced)):
			atDefault = append(atDefault, name)
		}
	}
	for _, name := range atDefault {
		delete(reduced, name)
	}
	return reduced
}

func reduceList(items definition.List, schema *slot) definition.Node {
	reduced := make(definition.List, len(items))
	for i, item := range items {
		reduced[i] = reduce(item, schema.element)
	}
	if schema.keys != nil {
		return definition.KeyedList{Keys: schema.keys, Items: reduced, Ordered: schema.ordered}
	}
	// A secret's place in a sorted list is not known.
	if schema.set && !slices.ContainsFunc(reduced, isPlaceholder) {
		slices.SortFunc(reduced, func(a, b definition.Node) int {
			x, _ := definition.ScalarText(a)
			y, _ := definition.ScalarText(b)
			return strings.Compare(x, y)
		})
		return slices.CompactFunc(reduced, sameValue)
	}
	return reduced
}

func isPlaceholder(node definition.Node) bool {
	text, _ := node.(string)
	return secrets.HasPlaceholder(text)
}

// isZero reports whether a normalized value is its Go type's zero, which the server cannot tell from an absent value.
func isZero(node definition.Node, valueForm form) bool {
	switch value := node.(type) {
	case string:
		return value == "" || valueForm == formQuantity && value == "0"
	case bool:
		return !value
	case definition.Number:
		return value == zero
	case definition.Object:
		return len(value) == 0
	}
	items, _ := definition.Items(node)
	return len(items) == 0
}

// sameValue is definition.Equal with a shortcut for the commonest case.
func sameValue(a, b definition.Node) bool {
	if _, isText := a.(string); isText {
		return a == b
	}
	return isScalar(a) && a == b || definition.Equal(a, b)
}
