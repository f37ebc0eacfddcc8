package manifest

import (
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// fieldRule is what a field's Go type does not tell.
type fieldRule struct {
	// defaultOf returns what the field means when it is absent, or nil.
	defaultOf func(siblings definition.Object) definition.Node
	// stored is true if the server writes the default into the object, so that another live value is drift.
	stored bool
	// count marks replicas, whose default stays in the normal form.
	count bool
	// shared marks a field that controllers or people also write. It is compared only where the definition sets it.
	shared bool
	// dropped marks a field that only the server writes.
	dropped bool
	// orBool marks a struct that may also be true or false, as additionalProperties may.
	orBool bool

	// keys holds a list's merge keys, and ordered is true if the order of its items matters.
	keys    []string
	ordered bool
	// set marks a list of scalars whose order means nothing, and merged one that server-side apply merges.
	set, merged bool
	atomicMap   bool
}

// typeRule is what holds wherever a Go type appears.
type typeRule struct {
	// repair rewrites, in place, what cannot be sent as it is written.
	repair func(definition.Object)
	// normalize removes, in place, the defaults that depend on more than a field's siblings.
	normalize func(definition.Object)
	// union marks a struct whose members exclude each other.
	union      bool
	atomicType bool
}

var (
	serverOwned = fieldRule{dropped: true}
	shared      = fieldRule{shared: true}
	set         = fieldRule{set: true}
	ordered     = fieldRule{ordered: true}
	atomicMap   = fieldRule{atomicMap: true}
	empty       = definition.Object{}
	replicas    = fieldRule{defaultOf: constant(1), count: true, shared: true}
)

// literal is how the table spells a default.
type literal interface {
	bool | int | string | definition.Object | definition.List
}

func constant[T literal](value T) func(definition.Object) definition.Node {
	var node definition.Node = value
	if number, isInt := node.(int); isInt {
		node = definition.Int(int64(number))
	}
	return func(definition.Object) definition.Node { return node }
}

// stored is a default that the server writes out.
func stored[T literal](value T) fieldRule {
	return derived(constant(value))
}

// derived is a stored default that depends on the field's siblings.
func derived(byDefault func(siblings definition.Object) definition.Node) fieldRule {
	return fieldRule{defaultOf: byDefault, stored: true}
}

// implied is a default that the server leaves absent.
func implied[T literal](value T) fieldRule {
	return fieldRule{defaultOf: constant(value)}
}

// when limits a default to the structs that meet a condition.
func (r fieldRule) when(applies func(siblings definition.Object) bool) fieldRule {
	byDefault := r.defaultOf
	r.defaultOf = func(siblings definition.Object) definition.Node {
		if applies(siblings) {
			return byDefault(siblings)
		}
		return nil
	}
	return r
}

func (r fieldRule) asSet() fieldRule {
	r.set = true
	return r
}

func (r fieldRule) asShared() fieldRule {
	r.shared = true
	return r
}

func keyedBy(keys ...string) fieldRule {
	return fieldRule{keys: keys}
}

// is tests whether a sibling field has one of some values. "" matches an absent field.
func is(name string, texts ...string) func(definition.Object) bool {
	return func(siblings definition.Object) bool {
		actual, _ := definition.ScalarText(siblings[name])
		return slices.Contains(texts, actual)
	}
}

func has(name string) func(definition.Object) bool {
	return func(siblings definition.Object) bool { return siblings[name] != nil }
}

// sameAs makes a field default to a sibling.
func sameAs(name string) fieldRule {
	return derived(func(siblings definition.Object) definition.Node { return siblings[name] })
}
