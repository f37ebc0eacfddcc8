// Package definition reads JSON and YAML text into trees, and addresses,
// compares and prints them. It knows no platform.
package definition

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Node is nil, a bool, a string, a Number, an Object, a List or, in a
// normalized tree, a KeyedList.
type Node = any

// Object is a mapping.
type Object = map[string]Node

// List is a sequence whose items are compared by position.
type List = []Node

// Number keeps its literal where that is valid JSON, and is compared by value.
type Number = json.Number

// KeyedList is a sequence of Objects that are told apart by some of their
// fields. Normalizers use it to get paths such as containers[name=app].
type KeyedList struct {
	// Keys names the fields that identify an item. An item may lack some.
	Keys  []string
	Items List
	// Ordered is true where the order of the items means something.
	Ordered bool
}

// MarshalJSON writes the items as an array.
func (l KeyedList) MarshalJSON() ([]byte, error) {
	return Marshal(l), nil
}

// step addresses the item at index by its keys, or by position if it has none.
func (l KeyedList) step(index int) Step {
	item, _ := l.Items[index].(Object)
	var match []FieldValue
	for _, key := range l.Keys {
		if text, ok := ScalarText(item[key]); ok {
			match = append(match, FieldValue{Field: key, Value: text})
		}
	}
	if len(match) == 0 {
		return Step{Kind: IndexStep, Index: index}
	}
	return Step{Kind: MatchStep, Match: match}
}

// Items returns the items of a List or a KeyedList.
func Items(node Node) (List, bool) {
	switch list := node.(type) {
	case List:
		return list, true
	case KeyedList:
		return list.Items, true
	}
	return nil, false
}

// ScalarText returns a string, number or bool as text.
func ScalarText(node Node) (string, bool) {
	switch value := node.(type) {
	case string:
		return value, true
	case Number:
		return string(CanonicalNumber(value)), true
	case bool:
		return strconv.FormatBool(value), true
	}
	return "", false
}

// TypeName describes a node's type for a message, without quoting its value.
func TypeName(node Node) string {
	switch node.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case string:
		return "a string"
	case Number:
		return "a number"
	case Object:
		return "a mapping"
	}
	return "a list"
}

// Clone returns a deep copy.
func Clone(node Node) Node {
	return MapStrings(node, func(text string) string { return text })
}

// CloneObject returns a deep copy of an Object.
func CloneObject(object Object) Object {
	return At[Object](Clone(object))
}

// MapStrings returns a deep copy in which every string value has gone through change.
func MapStrings(node Node, change func(string) string) Node {
	switch value := node.(type) {
	case string:
		return change(value)
	case Object:
		clone := make(Object, len(value))
		for key, child := range value {
			clone[key] = MapStrings(child, change)
		}
		return clone
	case List:
		clone := make(List, len(value))
		for i, child := range value {
			clone[i] = MapStrings(child, change)
		}
		return clone
	case KeyedList:
		value.Items, _ = MapStrings(value.Items, change).(List)
		return value
	}
	return node
}

// WalkStrings visits every string value, in no fixed order. The path is reused
// between visits: clone it to keep it.
func WalkStrings(node Node, visit func(path Path, text string)) {
	walkStrings(node, make(Path, 0, 16), visit)
}

func walkStrings(node Node, path Path, visit func(Path, string)) {
	switch value := node.(type) {
	case string:
		visit(slices.Clip(path), value)
	case Object:
		for key, child := range value {
			walkStrings(child, append(path, Step{Field: key}), visit)
		}
	case List:
		for i, child := range value {
			walkStrings(child, append(path, Step{Kind: IndexStep, Index: i}), visit)
		}
	case KeyedList:
		for i, child := range value.Items {
			walkStrings(child, append(path, value.step(i)), visit)
		}
	}
}

// maxPlainZeros is how many zeros a canonical number spells out before it uses an exponent.
const maxPlainZeros = 30

// Int returns an integer as a node.
func Int(value int64) Number {
	return Number(strconv.FormatInt(value, 10))
}

// AsInt returns the value of a whole Number, however it is spelled.
func AsInt(node Node) (int64, bool) {
	number, ok := node.(Number)
	if !ok {
		return 0, false
	}
	value, err := strconv.ParseInt(string(CanonicalNumber(number)), 10, 64)
	return value, err == nil
}

// CanonicalNumber returns the one spelling of a number's value: 1.0 and 1e0
// give 1. It works on the digits, so no size or precision is lost.
func CanonicalNumber(number Number) Number {
	text := string(number)
	if !strings.ContainsAny(text, ".eE") && text != "-0" {
		return number
	}
	sign := ""
	if unsigned, negative := strings.CutPrefix(text, "-"); negative {
		sign, text = "-", unsigned
	}
	mantissa, exponentText, hasExponent := strings.Cut(strings.ToLower(text), "e")
	exponent := 0
	if hasExponent {
		parsed, err := strconv.ParseInt(exponentText, 10, 30)
		if err != nil {
			return number
		}
		exponent = int(parsed)
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	exponent += len(padded) - len(digits) - len(fraction)
	point := len(digits) + exponent
	switch {
	case digits == "":
		return "0"
	case exponent > maxPlainZeros || -point > maxPlainZeros:
		return Number(sign + digits + "e" + strconv.Itoa(exponent))
	case exponent >= 0:
		return Number(sign + digits + strings.Repeat("0", exponent))
	case point > 0:
		return Number(sign + digits[:point] + "." + digits[point:])
	}
	return Number(sign + "0." + strings.Repeat("0", -point) + digits)
}
