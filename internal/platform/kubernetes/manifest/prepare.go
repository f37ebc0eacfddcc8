package manifest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// finding is a fault or a warning at a path. Its message quotes no value, which could be a secret.
type finding struct {
	path    definition.Path
	message string
}

// preparer makes the form of an object that is sent: what the user wrote,
// without what only the server writes, and with the repairs that apply needs.
type preparer struct {
	path             definition.Path
	faults, warnings []finding
}

func (p *preparer) fault(message string) {
	p.faults = append(p.faults, finding{path: slices.Clone(p.path), message: message})
}

func unquoteHint(node definition.Node) string {
	if _, isText := node.(string); isText {
		return "; write it without quotes"
	}
	return ""
}

// prepare copies what has a schema, and shares the rest with node. A value of the wrong type stays as it is.
func (p *preparer) prepare(node definition.Node, place *slot) definition.Node {
	switch place.form {
	case formOpaque, formFloat:
		return node
	case formStruct, formMap:
		if _, isBool := node.(bool); isBool && place.orBool {
			return node
		}
		if object, ok := node.(definition.Object); ok || node == nil {
			return p.prepareObject(object, place)
		}
		p.fault("must be a mapping, not " + definition.TypeName(node))
		return node
	case formList:
		if items, ok := definition.Items(node); ok || node == nil {
			return p.prepareList(items, place)
		}
		p.fault("must be a list, not " + definition.TypeName(node))
		return node
	default:
		return p.prepareScalar(node, place.form)
	}
}

func (p *preparer) prepareObject(object definition.Object, place *slot) definition.Object {
	prepared := make(definition.Object, len(object))
	for name, value := range object {
		child := place.child(name)
		// A null field is absent. So is a null amount, as kubectl and Helm have it, which the server would take for 0.
		if child.dropped || value == nil && (place.form == formStruct && child != opaque || child.form == formResourceAmount) {
			continue
		}
		p.path = append(p.path, definition.Step{Field: name})
		value = p.prepare(value, child)
		p.path = p.path[:len(p.path)-1]
		// Charts write `caBundle: ""` or `clusterIP: ""` for what others fill in; sending that would wipe it.
		if child.shared && isBlank(value, child) {
			continue
		}
		prepared[name] = value
	}
	if place.repair != nil {
		place.repair(prepared)
	}
	return prepared
}

func isBlank(value definition.Node, place *slot) bool {
	items, isList := definition.Items(value)
	return value == "" || value == blankBundle || !place.pointer && value == zero || isList && len(items) == 0
}

func (p *preparer) prepareList(items definition.List, place *slot) definition.List {
	prepared := make(definition.List, len(items))
	for i, item := range items {
		p.path = append(p.path, definition.Step{Kind: definition.IndexStep, Index: i})
		prepared[i] = p.prepare(item, place.element)
		for _, key := range place.keys {
			if secrets.HasPlaceholder(definition.At[string](item, key)) {
				p.fault("its " + key + " identifies it, and cannot hold a secret")
			}
		}
		p.path = p.path[:len(p.path)-1]
	}
	if place.keys != nil && len(prepared) > 1 {
		return p.withoutDuplicates(prepared, place)
	}
	return prepared
}

const (
	zero = definition.Number("0")
	// blankBundle is a line break in base64, which Kubebuilder writes where a caBundle is to be injected.
	blankBundle = "Cg=="
)

// prepareScalar reads null, which reaches it only in a map or list, as the server does: as the zero value.
func (p *preparer) prepareScalar(node definition.Node, sort form) definition.Node {
	text, isText := node.(string)
	switch sort {
	case formString:
		return p.prepareString(node)
	case formBytes:
		if !isText || secrets.HasPlaceholder(text) {
			return p.prepareString(node)
		}
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			p.fault("is not valid base64; a Secret takes plain text under stringData")
			return node
		}
		return base64.StdEncoding.EncodeToString(data)
	case formBool:
		if _, ok := node.(bool); !ok {
			p.fault("must be true or false, not " + definition.TypeName(node) + unquoteHint(node))
		}
		return node
	case formQuantity, formResourceAmount:
		if node == nil {
			return "0"
		}
		if _, ok := parseQuantity(node); !ok && !secrets.HasPlaceholder(text) {
			p.fault("is not a quantity: write a number with an optional suffix m, k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi or Ei, as in 250m or 512Mi")
		}
		return node
	default:
		if isText && sort == formIntOrString {
			return node
		}
		return p.prepareInteger(node, sort)
	}
}

func (p *preparer) prepareString(node definition.Node) definition.Node {
	switch node.(type) {
	case nil:
		return ""
	case string:
	case bool:
		p.fault("must be a string, not a boolean; quote it (YAML reads yes, no, on, off, y and n as booleans too)")
	case definition.Number:
		p.fault("must be a string, not a number; quote it")
	default:
		p.fault("must be a string, not " + definition.TypeName(node))
	}
	return node
}

func (p *preparer) prepareInteger(node definition.Node, sort form) definition.Node {
	value, isInteger := definition.AsInt(node)
	_, isNumber := node.(definition.Number)
	switch {
	case node == nil:
		return zero
	case !isNumber:
		p.fault("must be a whole number, not " + definition.TypeName(node) + unquoteHint(node))
	case !isInteger:
		p.fault("must be a whole number that fits in 64 bits")
	case sort != formInt64 && (value > math.MaxInt32 || value < math.MinInt32):
		p.fault("must be a whole number that fits in 32 bits")
	default:
		return definition.Int(value)
	}
	return node
}

// withoutDuplicates leaves one item for each key. kubectl accepts a repeated
// key and server-side apply does not, so duplicates are merged where the meaning is
// clear, and are an error elsewhere.
func (p *preparer) withoutDuplicates(items definition.List, schema *slot) definition.List {
	latest := make(map[string]int, len(items))
	for i, item := range items {
		identity := schema.identity(item)
		if earlier, repeated := latest[identity]; repeated {
			repeat := fmt.Sprintf("has the same %s as item %d", strings.Join(schema.keys, " and "), earlier)
			if outcome := mergeDuplicate(p.path[len(p.path)-1].Field, items[earlier:i+1]); outcome != "" {
				p.warnings = append(p.warnings, finding{path: p.path.Index(i), message: repeat + "; " + outcome})
			} else {
				p.faults = append(p.faults, finding{path: p.path.Index(i), message: "is a duplicate: it " + repeat + ", which the server cannot apply; remove one of the two"})
			}
		}
		latest[identity] = i
	}
	if len(latest) == len(items) {
		return items
	}
	var distinct definition.List
	for _, i := range slices.Sorted(maps.Values(latest)) {
		distinct = append(distinct, items[i])
	}
	return distinct
}

// mergeDuplicate merges the first item of a span into the last and says how, or returns "" if it cannot.
func mergeDuplicate(list string, span definition.List) string {
	first, last := objectAt(span[0]), objectAt(span[len(span)-1])
	switch list {
	case "env":
		reference := "$(" + definition.At[string](first, "name") + ")"
		if !slices.ContainsFunc(span[1:], func(entry definition.Node) bool {
			return strings.Contains(definition.At[string](entry, "value"), reference)
		}) {
			return "only the later one is sent, as it is the one that a container sees"
		}
	case "hostAliases":
		if last != nil {
			last["hostnames"] = slices.Concat(itemsAt(first, "hostnames"), itemsAt(last, "hostnames"))
			return "their hostnames are sent as one entry"
		}
	case "ports", "imagePullSecrets", "secrets":
		if definition.Equal(first, last) {
			return "it is sent once"
		}
	}
	return ""
}
