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
