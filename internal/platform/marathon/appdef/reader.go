package appdef

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

type (
	object = definition.Object
	nodes  = definition.List
)

// fault is a reason why Marathon would refuse an app. Its message quotes no value.
type fault struct {
	path    definition.Path
	message string
}

// reader turns one app into its normal form.
type reader struct {
	// server drops what that release would not store. Zero drops nothing.
	server Version
	// extra names top-level keys that the schema lacks and the server stores all the same.
	extra []string
	// printed is true for a server's own output, which has a few spellings that Marathon refuses as input.
	printed bool

	faults []fault
	// unknown and discarded are the paths that no Marathon knows, and those that it accepts and forgets.
	unknown, discarded []string
}

func (r *reader) refuse(path definition.Path, format string, args ...any) {
	r.faults = append(r.faults, fault{slices.Clone(path), fmt.Sprintf(format, args...)})
}

// read returns a copy of node without nulls, with enums and numbers in one spelling. A value of the wrong type gives nil.
func (r *reader) read(node definition.Node, s shape, path definition.Path) definition.Node {
	if word, isText := node.(string); isText && s.word != nil && s.word(word) {
		return word
	}
	switch value := node.(type) {
	case string:
		if s.kind == text {
			return r.readText(value, s, path)
		}
	case definition.Number:
		if s.kind == integer || s.kind == decimal {
			return r.readNumber(value, s, path)
		}
	case bool:
		if s.kind == boolean {
			return value
		}
	case object:
		if s.kind == record {
			return r.readRecord(value, s, path)
		}
		if s.kind == mapping {
			return r.readMapping(value, *s.item, path)
		}
	case nodes:
		if s.kind == list || s.kind == set {
			return r.readList(value, *s.item, path)
		}
	}
	if s.kind == anything {
		return definition.Clone(node)
	}
	r.refuse(path, "%s", mismatch(node, s))
	return nil
}

func mismatch(node definition.Node, s shape) string {
	wanted := map[kind]string{
		text: "a string", integer: "a whole number", decimal: "a number", boolean: "true or false",
		record: "a mapping", mapping: "a mapping", list: "a list", set: "a list",
	}[s.kind]
	takesText := s.kind == text || s.word != nil && s.word("")
	switch {
	case takesText:
		wanted = "a string"
	case s.word != nil && s.kind == record:
		wanted += ` or "disabled"`
	case s.word != nil:
		wanted += ` or "unlimited"`
	}
	message := fmt.Sprintf("must be %s, not %s", wanted, definition.TypeName(node))
	if _, isScalar := definition.ScalarText(node); isScalar && takesText {
		message += "; put it in quotes"
	}
	return message
}

func (r *reader) readText(value string, s shape, path definition.Path) definition.Node {
	if secrets.HasPlaceholder(value) {
		return value
	}
	if s.pattern != nil && !s.pattern.MatchString(value) {
		r.refuse(path, "%s", s.rule)
		if value == "" {
			return nil
		}
	}
	if s.enum == nil {
		return value
	}
	if r.printed && value == protocolBothOld {
		value = protocolBoth
	}
	if index := slices.IndexFunc(s.enum, func(known string) bool { return strings.EqualFold(known, value) }); index >= 0 {
		return s.enum[index]
	}
	r.refuse(path, `must be one of "%s"`, strings.Join(s.enum, `", "`))
	return value
}

// readNumber rounds as the server does, to a double.
func (r *reader) readNumber(literal definition.Number, s shape, path definition.Path) definition.Node {
	value, err := literal.Float64()
	_, whole := definition.AsInt(literal)
	switch {
	case value < s.min:
		r.refuse(path, "must be at least %g", s.min)
	case err != nil || value > s.max:
		r.refuse(path, "must be at most %.10g", s.max)
	case s.kind == integer && !whole:
		r.refuse(path, "must be a whole number")
	default:
		return definition.CanonicalNumber(number(strconv.FormatFloat(value, 'f', -1, 64)))
	}
	return literal
}

func (r *reader) readRecord(value object, s shape, path definition.Path) object {
	result := make(object, len(value))
	for name, child := range value {
		member, known := s.fields[name]
		at := append(path, definition.Step{Field: name}) //nolint:gocritic // refuse clones the shared path
		switch {
		case child == nil:
		case !known:
			r.unknown = append(r.unknown, at.String())
			if !r.server.before(v1_12) || len(path) == 0 && slices.Contains(r.extra, name) {
				result[name] = definition.Clone(child)
			}
		case member.storedBy(r.server):
			if read := r.read(child, member, at); read != nil && (member.meansNone || !isEmptyCollection(read, member)) {
				result[name] = read
			}
		}
	}
	for name, member := range s.fields {
		if member.required && value[name] == nil {
			r.refuse(path.Field(name), "is required")
		}
		if member.shown && result[name] == nil {
			result[name] = member.fallback
		}
	}
	return result
}

func isEmptyCollection(node definition.Node, s shape) bool {
	items, _ := node.(nodes)
	entries, _ := node.(object)
	return (s.kind == list || s.kind == set || s.kind == mapping) && len(items)+len(entries) == 0
}

func (r *reader) readMapping(value object, item shape, path definition.Path) object {
	result := make(object, len(value))
	for name, child := range value {
		if read := r.read(child, item, append(path, definition.Step{Field: name})); read != nil {
			result[name] = read
		}
	}
	return result
}

func (r *reader) readList(value nodes, item shape, path definition.Path) nodes {
	result := make(nodes, 0, len(value))
	for i, child := range value {
		if read := r.read(child, item, append(path, definition.Step{Kind: definition.IndexStep, Index: i})); read != nil {
			result = append(result, read)
		}
	}
	return result
}

// shorten removes defaults and sorts sets, in place where it can.
func shorten(node definition.Node, s shape) definition.Node {
	switch value := node.(type) {
	case object:
		for name, child := range value {
			member := s.fields[name]
			if s.kind == mapping {
				member = *s.item
			}
			value[name] = shorten(child, member)
			if member.fallback != nil && !member.shown && definition.Equal(value[name], member.fallback) {
				delete(value, name)
			}
		}
	case nodes:
		if s.item == nil {
			return value
		}
		for i, child := range value {
			value[i] = shorten(child, *s.item)
		}
		if s.kind == set && len(value) > 1 {
			return sortedSet(value)
		}
	}
	return node
}

func sortedSet(items nodes) nodes {
	byText := make(object, len(items))
	for _, item := range items {
		byText[definition.Canonical(item)] = item
	}
	sorted := make(nodes, 0, len(byText))
	for _, key := range slices.Sorted(maps.Keys(byText)) {
		sorted = append(sorted, byText[key])
	}
	return sorted
}

// records returns the mappings in the list under the named fields.
func records(root object, names ...string) []object {
	var found []object
	for _, item := range definition.At[nodes](root, names...) {
		if entry, ok := item.(object); ok {
			found = append(found, entry)
		}
	}
	return found
}

func intAt(root object, names ...string) int {
	value, _ := definition.AsInt(definition.At[definition.Number](root, names...))
	return int(value)
}
