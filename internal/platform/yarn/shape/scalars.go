package shape

import (
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// Ignored is for a field that the server owns.
func Ignored(*Reader, definition.Node, definition.Path) definition.Node { return nil }

// Value is text that counts even when it is empty, as a variable's does. A number keeps its spelling.
func Value(r *Reader, node definition.Node, path definition.Path) definition.Node {
	if number, ok := node.(definition.Number); ok {
		return string(number)
	}
	text, ok := definition.ScalarText(node)
	if !ok {
		r.Fault(path, "expected text, and found %s", definition.TypeName(node))
		return nil
	}
	return text
}

// Text is a Value for which empty means unset.
func Text(r *Reader, node definition.Node, path definition.Path) definition.Node {
	if node == "" {
		return nil
	}
	return Value(r, node, path)
}

// WholeNumber returns the value of an integer, quoted or not.
func WholeNumber(node definition.Node) (int64, bool) {
	text, quoted := node.(string)
	if !quoted {
		return definition.AsInt(node)
	}
	value, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return value, err == nil
}

// Integer is a whole number from least to most.
func Integer(least, most int64) Shape {
	return func(r *Reader, node definition.Node, path definition.Path) definition.Node {
		value, ok := WholeNumber(node)
		switch {
		case node == "":
		case !ok:
			r.Fault(path, "expected a whole number, without a unit")
		case value < least:
			r.Fault(path, "must be at least %d", least)
		case value > most:
			r.Fault(path, "must be at most %d", most)
		default:
			return definition.Int(value)
		}
		return nil
	}
}

// Boolean is true or false, quoted or not.
func Boolean(r *Reader, node definition.Node, path definition.Path) definition.Node {
	text, _ := definition.ScalarText(node)
	value, err := strconv.ParseBool(text)
	if err != nil {
		r.Fault(path, "expected true or false")
		return nil
	}
	return value
}

// Enum is one of some words, in their own case.
func Enum(words ...string) Shape {
	return func(r *Reader, node definition.Node, path definition.Path) definition.Node {
		text, _ := node.(string)
		switch {
		case slices.Contains(words, text):
			return text
		case slices.Contains(words, strings.ToUpper(text)):
			r.Fault(path, "YARN takes this value in upper case only: write %s", strings.ToUpper(text))
		default:
			r.Fault(path, "must be one of %s", strings.Join(words, ", "))
		}
		return nil
	}
}

// Queue returns the one spelling of a queue's name: root.batch and batch are the same, and the default is nothing.
func Queue(name string) string {
	if leaf, found := strings.CutPrefix(name, "root."); found && leaf != "" && !strings.Contains(leaf, ".") {
		name = leaf
	}
	if name == "default" {
		return ""
	}
	return name
}
