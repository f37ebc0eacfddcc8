// Package schema checks a definition against the types of a platform's API, and gives each value one spelling.
// A platform describes its API as a Type, reads a tree with a Reader, and drops the defaults with Type.Shorten.
package schema

import (
	"maps"
	"regexp"
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// Kind is the sort of value that a Type describes.
type Kind int

// The kinds of value.
const (
	Any     Kind = iota // copied unchecked
	Ignored             // owned by the server, and left out
	String
	Integer
	Number
	Boolean
	Record // named fields
	Map    // keys of the user's choice
	List
	Set // a list whose order and repeats mean nothing
)

// AnyWord as a Type's Word allows every string.
const AnyWord = "*"

// Fields gives the type of each field of a Record.
type Fields = map[string]Type

// Type describes a value.
type Type struct {
	Kind   Kind
	Fields Fields
	// Item is the type of the values in a Map, List or Set.
	Item *Type
	// Key names the required field that tells the records of a List apart.
	Key string
	// Enum and Pattern restrict a String. PatternError is the message for one that does not match.
	Enum         []string
	Pattern      *regexp.Regexp
	PatternError string
	// Min and Max bound an Integer or a Number.
	Min, Max float64
	// Word is a string that is allowed in place of a value of another kind, such as "unlimited".
	Word string
	// Convert runs before any check, to accept other spellings. Its error must not quote the value.
	Convert func(definition.Node) (definition.Node, error)

	Required bool
	Default  definition.Node
	// ShowDefault fills in an absent Default and never removes it, so that a plan can say "1 -> 2".
	ShowDefault bool
	// KeepEmpty is for a string or collection that means something else when empty than when absent.
	KeepEmpty bool
	// Servers before version Since, or from version Until on, drop the field. Zero is no limit.
	Since, Until int
}

// OneOf is a string from a fixed set.
func OneOf(words ...string) Type { return Type{Kind: String, Enum: words} }

// IntegerIn is a whole number from least to most.
func IntegerIn(least, most float64) Type { return Type{Kind: Integer, Min: least, Max: most} }

// RecordOf is a mapping with known fields.
func RecordOf(fields Fields) Type { return Type{Kind: Record, Fields: fields} }

// MapOf is a mapping with keys of the user's choice.
func MapOf(item Type) Type { return Type{Kind: Map, Item: &item} }

// ListOf is a list whose order counts.
func ListOf(item Type) Type { return Type{Kind: List, Item: &item} }

// SetOf is a list in which neither order nor repeats count.
func SetOf(item Type) Type { return Type{Kind: Set, Item: &item} }

// KeyedBy is a list of records that one field tells apart. It is read as a definition.KeyedList.
func KeyedBy(key string, fields Fields) Type {
	return Type{Kind: List, Item: new(RecordOf(fields)), Key: key}
}

// Or sets Default.
func (t Type) Or(value definition.Node) Type { t.Default = value; return t }

// Shown sets ShowDefault.
func (t Type) Shown() Type { t.ShowDefault = true; return t }

// Needed sets Required.
func (t Type) Needed() Type { t.Required = true; return t }

// EvenEmpty sets KeepEmpty.
func (t Type) EvenEmpty() Type { t.KeepEmpty = true; return t }

// From sets Since.
func (t Type) From(version int) Type { t.Since = version; return t }

// StoredBy reports whether a server of this version keeps the field. Zero is an unknown version, which keeps all.
func (t Type) StoredBy(version int) bool {
	return version == 0 || version >= t.Since && (t.Until == 0 || version < t.Until)
}

// At returns the types of the values that a path, with or without wildcards, can reach.
func (t Type) At(path definition.Path) []Type {
	if len(path) == 0 || t.Kind == Any || t.Kind == Ignored {
		return []Type{t}
	}
	step := path[0]
	if t.Item != nil && (step.Kind == definition.WildcardStep || (step.Kind == definition.FieldStep) == (t.Kind == Map)) {
		return t.Item.At(path[1:])
	}
	var found []Type
	for name, field := range t.Fields {
		if step.Kind == definition.WildcardStep || step.Kind == definition.FieldStep && step.Field == name {
			found = append(found, field.At(path[1:])...)
		}
	}
	return found
}

// Shorten removes defaults and sorts sets. It changes a mapping in place.
func (t Type) Shorten(node definition.Node) definition.Node {
	object, _ := node.(definition.Object)
	for name, child := range object {
		field := t.Fields[name]
		if t.Kind == Map {
			field = *t.Item
		}
		object[name] = field.Shorten(child)
		if field.Default != nil && !field.ShowDefault && definition.Equal(object[name], field.Default) {
			delete(object, name)
		}
	}
	if items, isList := definition.Items(node); isList && t.Item != nil {
		for i, item := range items {
			items[i] = t.Item.Shorten(item)
		}
		if t.Kind == Set {
			return sortedSet(items)
		}
	}
	return node
}

func sortedSet(items definition.List) definition.List {
	if len(items) < 2 {
		return items
	}
	byText := make(definition.Object, len(items))
	for _, item := range items {
		byText[definition.Canonical(item)] = item
	}
	sorted := make(definition.List, 0, len(byText))
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		sorted = append(sorted, byText[text])
	}
	return sorted
}
