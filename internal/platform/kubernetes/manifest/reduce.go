package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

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

// quantitySyntax bounds digits and exponents, which the library would take minutes to expand.
var quantitySyntax = regexp.MustCompile(`^[+-]?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d{1,2})?$`)

func parseQuantity(node definition.Node) (resource.Quantity, bool) {
	text, _ := definition.ScalarText(node)
	text = strings.TrimSpace(text)
	if !quantitySyntax.MatchString(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}

// nearestFloat rounds a number as the server does where it keeps a float64.
func nearestFloat(node definition.Node) definition.Node {
	number, _ := node.(definition.Number)
	value, err := number.Float64()
	if err != nil {
		return node
	}
	return definition.CanonicalNumber(definition.Number(strconv.FormatFloat(value, 'e', -1, 64)))
}

// canonicalQuantity gives equal quantities one text. The server's own canonical
// form does not: it keeps 1Gi and 1073741824 apart.
func canonicalQuantity(node definition.Node, valueForm form) definition.Node {
	quantity, ok := parseQuantity(node)
	if !ok {
		return node
	}
	if valueForm == formResourceAmount {
		quantity.RoundUp(resource.Milli)
	}
	var shortest string
	for _, format := range []resource.Format{resource.BinarySI, resource.DecimalSI, resource.DecimalExponent} {
		if shortest != "" && format == resource.DecimalExponent {
			break
		}
		formatted := resource.Quantity{Format: format}
		formatted.Add(quantity)
		formatted.Format = format
		text := formatted.String()
		// Beyond its largest suffix, a format prints another amount.
		if back, err := resource.ParseQuantity(text); err == nil && back.Cmp(quantity) == 0 && (shortest == "" || len(text) < len(shortest)) {
			shortest = text
		}
	}
	if shortest == "" {
		return node
	}
	return shortest
}
