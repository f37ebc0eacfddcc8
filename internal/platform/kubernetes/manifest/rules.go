package manifest

import (
	"terraform-provider-appdeploy/internal/definition"
)

// fieldRule is what a field's Go type does not tell.
type fieldRule struct {
	// fallback returns what the field means when it is absent, or nil.
	fallback func(siblings definition.Object) definition.Node
	// stored is true if the server writes the fallback out, so that another live value is drift.
	stored bool
	// count keeps the fallback in the normal form.
	count bool
	// shared marks a field that others write, which is compared only where the definition sets it.
	shared bool
	// dropped marks a field that only the server writes.
	dropped bool
	// orBool marks a struct in whose place true or false may stand.
	orBool bool

	// keys names the fields that tell a list's items apart, and ordered is true if their order matters.
	keys    []string
	ordered bool
	// set marks a list of scalars whose order means nothing, and merged one that others may add to.
	set, merged bool
	atomicMap   bool
}

// typeRule is what holds wherever a Go type appears.
type typeRule struct {
	// repair rewrites, in place, what cannot be sent as it is written.
	repair func(definition.Object)
	// tidy removes, in place, the defaults that depend on more than a field's siblings.
	tidy func(definition.Object)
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
	replicas    = fieldRule{fallback: constant(1), count: true, shared: true}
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
func derived(fallback func(siblings definition.Object) definition.Node) fieldRule {
	return fieldRule{fallback: fallback, stored: true}
}

// implied is a default that the server leaves absent.
func implied[T literal](value T) fieldRule {
	return fieldRule{fallback: constant(value)}
}

// when limits a default to the structs that meet a condition.
func (r fieldRule) when(applies func(siblings definition.Object) bool) fieldRule {
	fallback := r.fallback
	r.fallback = func(siblings definition.Object) definition.Node {
		if applies(siblings) {
			return fallback(siblings)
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

// is tests a sibling against some texts, of which "" stands for an absent value.
func is(name string, texts ...string) func(definition.Object) bool {
	return func(siblings definition.Object) bool {
		actual, _ := definition.ScalarText(siblings[name])
		for _, text := range texts {
			if actual == text {
				return true
			}
		}
		return false
	}
}

func has(name string) func(definition.Object) bool {
	return func(siblings definition.Object) bool { return siblings[name] != nil }
}

// sameAs makes a field default to a sibling.
func sameAs(name string) fieldRule {
	return derived(func(siblings definition.Object) definition.Node { return siblings[name] })
}
