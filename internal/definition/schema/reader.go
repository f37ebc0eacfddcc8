package schema

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// maxErrors bounds the message for a file that is wrong throughout.
const maxErrors = 10

// Fault is a reason why a server would refuse a definition. Its message quotes no value that could be a secret.
type Fault struct {
	Path    definition.Path
	Message string
}

// Reader reads one tree and collects its faults. The zero value follows Marathon's parser: types are strict,
// the case of an enum does not matter, and a value that breaks a rule of its type stays in the result.
type Reader struct {
	// Lenient follows Hadoop's parsers instead: strings, numbers and booleans stand in for each other, the case
	// of an enum matters, and whatever is null, empty or at fault is left out. Sets are sorted as they are read.
	Lenient bool
	// Version drops the fields that a server of this version does not store. Zero drops none.
	Version int
	// KeepUnknown picks the unknown keys that stay in the result. Nil drops them all.
	KeepUnknown func(definition.Path) bool
	// Unchecked picks the strings whose final value is not known yet, such as those with a secret's placeholder.
	Unchecked func(string) bool
	// Aliases maps other spellings to the words of an enum.
	Aliases map[string]string

	Faults []Fault
	// Unknown lists the paths of the keys that no Record has, in no fixed order.
	Unknown []string
}

// Read returns a copy of root in the spelling of a Record, without nulls and without values of the wrong type.
func (r *Reader) Read(record Type, root definition.Object) definition.Object {
	return r.record(record, root, make(definition.Path, 0, 8))
}

// Refuse notes a fault. The message must not quote a value that could be a secret.
func (r *Reader) Refuse(path definition.Path, format string, args ...any) {
	r.Faults = append(r.Faults, Fault{slices.Clone(path), fmt.Sprintf(format, args...)})
}

// Errors returns the first faults by path, up to limit, each with its line in the document that was read.
func (r *Reader) Errors(document definition.Document, limit int) []error {
	slices.SortStableFunc(r.Faults, func(a, b Fault) int { return strings.Compare(a.Path.String(), b.Path.String()) })
	var found []error
	for _, fault := range r.Faults[:min(len(r.Faults), limit)] {
		found = append(found, document.Errorf(fault.Path, "%s", fault.Message))
	}
	return found
}

// Err joins the first few Errors.
func (r *Reader) Err(document definition.Document) error {
	return errors.Join(r.Errors(document, maxErrors)...)
}

// read returns nil for a value that is left out. Callers append to one shared path, so it is cloned to be kept.
func (r *Reader) read(t Type, node definition.Node, path definition.Path) definition.Node {
	if t.Kind == Ignored || node == nil && r.Lenient {
		return nil
	}
	if t.Convert != nil {
		var err error
		if node, err = t.Convert(node); err != nil {
			r.Refuse(path, "%v", err)
			return nil
		}
	}
	object, isObject := node.(definition.Object)
	items, isList := definition.Items(node)
	switch {
	case t.Kind == Any:
		return definition.Clone(node)
	case t.Kind == Record && isObject:
		node = r.record(t, object, path)
	case t.Kind == Map && isObject:
		node = r.mapping(*t.Item, object, path)
	case t.Key != "" && isList:
		node = r.keyedList(t, items, path)
	case (t.Kind == List || t.Kind == Set) && isList:
		node = r.list(t, items, path)
	default:
		return r.scalar(t, node, path)
	}
	if r.Lenient && !t.KeepEmpty && isEmpty(node) {
		return nil
	}
	return node
}

func isEmpty(collection definition.Node) bool {
	object, isObject := collection.(definition.Object)
	items, isList := definition.Items(collection)
	return (isObject || isList) && len(object)+len(items) == 0
}

func (r *Reader) record(t Type, object definition.Object, path definition.Path) definition.Object {
	result := make(definition.Object, len(object))
	for name, child := range object {
		field, known := t.Fields[name]
		at := append(path, definition.Step{Field: name}) //nolint:gocritic // Refuse clones the shared path
		switch {
		case child == nil:
		case !known:
			r.Unknown = append(r.Unknown, at.String())
			if r.KeepUnknown != nil && r.KeepUnknown(at) {
				result[name] = definition.Clone(child)
			}
		case field.StoredBy(r.Version):
			// An empty record still says something: it asks for the defaults of its fields.
			if value := r.read(field, child, at); value != nil && (field.KeepEmpty || field.Kind == Record || !isEmpty(value)) {
				result[name] = value
			}
		}
	}
	for name, field := range t.Fields {
		if field.Required && object[name] == nil {
			r.Refuse(path.Field(name), "is required")
		}
		if field.ShowDefault && result[name] == nil {
			result[name] = field.Default
		}
	}
	return result
}

func (r *Reader) mapping(item Type, object definition.Object, path definition.Path) definition.Object {
	result := make(definition.Object, len(object))
	for name, child := range object {
		if value := r.read(item, child, append(path, definition.Step{Field: name})); value != nil {
			result[name] = value
		}
	}
	return result
}

func (r *Reader) list(t Type, items definition.List, path definition.Path) definition.List {
	result := make(definition.List, 0, len(items))
	for i, child := range items {
		if value := r.read(*t.Item, child, append(path, definition.Step{Kind: definition.IndexStep, Index: i})); value != nil {
			result = append(result, value)
		}
	}
	if r.Lenient && t.Kind == Set {
		return sortedSet(result)
	}
	return result
}

func (r *Reader) keyedList(t Type, items definition.List, path definition.Path) definition.KeyedList {
	result, seen := definition.KeyedList{Keys: []string{t.Key}}, map[string]bool{}
	for i, child := range items {
		object, isObject := child.(definition.Object)
		switch name, _ := definition.ScalarText(object[t.Key]); {
		case !isObject:
			r.Refuse(path.Index(i), "%v", t.Item.Mismatch(child))
		case name == "":
			r.Refuse(path.Index(i).Field(t.Key), "is required")
		case seen[name]:
			r.Refuse(path.Index(i).Field(t.Key), "an earlier item has the same %s", t.Key)
		default:
			seen[name] = true
			result.Items = append(result.Items, r.record(*t.Item, object, path.Match(t.Key, name)))
		}
	}
	return result
}

// Summary lists the first few of some paths in order, for a message.
func Summary(paths []string) string {
	const most = 10
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	if len(paths) > most {
		paths = append(paths[:most], fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(paths, ", ")
}

var kindNames = map[Kind]string{
	String: "a string", Integer: "a whole number", Number: "a number", Boolean: "true or false",
	Record: "a mapping", Map: "a mapping", List: "a list", Set: "a list",
}

// Mismatch says what the type wants in place of a node, without quoting the node.
func (t Type) Mismatch(node definition.Node) error {
	wanted, advice := kindNames[t.Kind], ""
	_, isScalar := definition.ScalarText(node)
	switch {
	case t.Enum != nil:
		return fmt.Errorf(`must be one of "%s"`, strings.Join(t.Enum, `", "`))
	case t.Kind == String || t.Word == AnyWord:
		wanted = kindNames[String]
		if isScalar {
			advice = "; put it in quotes"
		}
	case t.Word != "":
		wanted += " or " + strconv.Quote(t.Word)
	}
	return fmt.Errorf("must be %s, not %s%s", wanted, definition.TypeName(node), advice)
}

// scalar also reports a collection where the type has none, and the reverse.
func (r *Reader) scalar(t Type, node definition.Node, path definition.Path) definition.Node {
	if r.Lenient {
		if node == "" && !t.KeepEmpty && (t.Kind == Integer || t.Kind == String && t.Enum == nil) {
			return nil
		}
		node = coerce(t.Kind, node)
	}
	text, isText := node.(string)
	number, isNumber := node.(definition.Number)
	_, isBool := node.(bool)
	var err error
	switch {
	case isBool && t.Kind == Boolean, isText && t.Word != "" && (t.Word == text || t.Word == AnyWord):
	case isText && t.Kind == String:
		node, err = r.text(t, text)
	case isNumber && (t.Kind == Integer || t.Kind == Number):
		node, err = t.number(number)
	case isText && t.Kind == Integer && r.Lenient:
		err = errors.New("must be a whole number, without a unit")
	default:
		node, err = nil, t.Mismatch(node)
	}
	if err != nil {
		r.Refuse(path, "%v", err)
		if r.Lenient {
			return nil
		}
	}
	return node
}

// coerce returns a scalar as one of the given kind if it can stand for one, and else unchanged.
func coerce(kind Kind, node definition.Node) definition.Node {
	text, isScalar := definition.ScalarText(node)
	switch number, isNumber := node.(definition.Number); {
	case kind == String && isNumber:
		return string(number) // as written: version 1.10 is not version 1.1
	case kind == String && isScalar:
		return text
	case kind == Integer:
		if value, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
			return definition.Int(value)
		}
	case kind == Boolean:
		if value, err := strconv.ParseBool(text); err == nil {
			return value
		}
	}
	return node
}

func (r *Reader) text(t Type, value string) (definition.Node, error) {
	switch {
	case t.Pattern == nil && t.Enum == nil, r.Unchecked != nil && r.Unchecked(value):
		return value, nil
	case t.Pattern != nil && t.Pattern.MatchString(value):
		return value, nil
	case t.Pattern != nil && value == "":
		return nil, errors.New(t.PatternError) // old Marathon releases print "" for a string that is not set
	case t.Pattern != nil:
		return value, errors.New(t.PatternError)
	}
	if word, isAlias := r.Aliases[value]; isAlias {
		value = word
	}
	index := slices.IndexFunc(t.Enum, func(word string) bool { return strings.EqualFold(word, value) })
	switch {
	case index < 0:
		return value, t.Mismatch(value)
	case r.Lenient && value != t.Enum[index]:
		return value, fmt.Errorf("the case of this value matters: write %s", t.Enum[index])
	}
	return t.Enum[index], nil
}

// number rounds a fraction to a double, as the servers do.
func (t Type) number(literal definition.Number) (definition.Node, error) {
	value, err := literal.Float64()
	whole, isWhole := definition.AsInt(literal)
	switch {
	case t.Kind == Integer && !isWhole && math.Abs(value) < math.MaxInt64:
		return literal, errors.New("must be a whole number")
	case value < t.Min:
		return literal, fmt.Errorf("must be at least %.10g", t.Min)
	case err != nil || value > t.Max || t.Kind == Integer && !isWhole:
		return literal, fmt.Errorf("must be at most %.10g", t.Max)
	case t.Kind == Number:
		return definition.CanonicalNumber(definition.Number(strconv.FormatFloat(value, 'f', -1, 64))), nil
	}
	return definition.Int(whole), nil
}
