package definition

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/lazyregexp"

	"go.yaml.in/yaml/v3"
)

// aliasBudget counts what aliases have added to a definition.
type aliasBudget struct {
	nodes, bytes int
}

type yamlReader struct {
	source  chunk
	aliases *aliasBudget
	// aliasDepth is above 0 while an alias is being expanded.
	aliasDepth int
}

func readYAML(source chunk, aliases *aliasBudget) ([]Node, *Error) {
	reader := yamlReader{source: source, aliases: aliases}
	decoder := yaml.NewDecoder(strings.NewReader(source.text))
	var roots []Node
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return roots, syntaxFault(source, err)
		}
		root, fault := reader.value(document.Content[0], make(Path, 0, 16))
		if fault != nil {
			return roots, fault
		}
		roots = append(roots, root)
	}
}

var (
	yamlErrorText = lazyregexp.New(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	unknownAnchor = lazyregexp.New(`^unknown anchor '(.*)' referenced$`)
)

func syntaxFault(source chunk, err error) *Error {
	line, message := 1, err.Error()
	if parts := yamlErrorText().FindStringSubmatch(message); parts != nil {
		message = parts[2]
		if number, err := strconv.Atoi(parts[1]); err == nil {
			line = number
		}
	}
	switch anchor := unknownAnchor().FindStringSubmatch(message); {
	case anchor != nil:
		// The name is left out: it may be a password that starts with a star.
		before, _, _ := strings.Cut(source.text, "*"+anchor[1])
		line = 1 + strings.Count(before, "\n")
		message = `an alias names no anchor of this document; quote a value that starts with "*"`
	case strings.Contains(message, "exceeded max depth"):
		message = fmt.Sprintf("nesting is deeper than the limit of %d levels", MaxDepth)
	}
	return &Error{Line: source.linesBefore + line, Message: "invalid YAML: " + message}
}

func (r *yamlReader) fault(node *yaml.Node, path Path, message string) *Error {
	return &Error{Line: r.source.linesBefore + node.Line, Path: slices.Clone(path), Message: message}
}

func (r *yamlReader) value(node *yaml.Node, path Path) (Node, *Error) {
	if len(path) > MaxDepth || r.aliasDepth > MaxDepth {
		return nil, r.fault(node, nil, fmt.Sprintf("nesting is deeper than the limit of %d levels, or an alias contains itself", MaxDepth))
	}
	if r.aliasDepth > 0 {
		r.aliases.nodes++
		r.aliases.bytes += len(node.Value)
		if r.aliases.nodes > MaxAliasNodes || r.aliases.bytes > MaxBytes {
			return nil, r.fault(node, nil, fmt.Sprintf("aliases expand past the limit of %d values or %d MiB", MaxAliasNodes, MaxBytes>>20))
		}
	}
	switch node.Kind {
	case yaml.AliasNode:
		r.aliasDepth++
		defer func() { r.aliasDepth-- }()
		return r.value(node.Alias, path)
	case yaml.MappingNode:
		return r.mapping(node, path)
	case yaml.SequenceNode:
		list := make(List, len(node.Content))
		for i, item := range node.Content {
			var fault *Error
			if list[i], fault = r.value(item, append(path, Step{Kind: IndexStep, Index: i})); fault != nil {
				return nil, fault
			}
		}
		return list, nil
	default:
		value, err := scalar(node)
		if err != nil {
			return nil, r.fault(node, path, err.Error())
		}
		return value, nil
	}
}

func (r *yamlReader) mapping(node *yaml.Node, path Path) (Node, *Error) {
	object := make(Object, len(node.Content)/2)
	written := make(map[string]int, len(node.Content)/2)
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag == "!!merge" {
			if fault := r.merge(object, pair[1], path); fault != nil {
				return nil, fault
			}
			continue
		}
		name, fault := r.key(pair[0], path)
		if fault != nil {
			return nil, fault
		}
		if line, repeated := written[name]; repeated {
			message := fmt.Sprintf("duplicate key %q, first given on line %d", name, r.source.linesBefore+line)
			if len(path) == 0 {
				message += `; separate documents with a "---" line`
			}
			return nil, r.fault(pair[0], path.Field(name), message)
		}
		written[name] = pair[0].Line
		if object[name], fault = r.value(pair[1], append(path, Step{Field: name})); fault != nil {
			return nil, fault
		}
	}
	return object, nil
}

func (r *yamlReader) key(node *yaml.Node, path Path) (string, *Error) {
	value, fault := r.value(node, path)
	if fault != nil {
		return "", fault
	}
	name, ok := ScalarText(value)
	if !ok {
		return "", r.fault(node, path, "a key is "+TypeName(value)+"; quote it, or render the template if this is {{ one }}")
	}
	if node.Style == 0 && strings.HasPrefix(name, noBreakSpace) {
		return "", r.fault(node, path, "the line is indented with no-break spaces (U+00A0); replace them with plain ones")
	}
	return name, nil
}

// merge follows kubectl, where "<<" also overrides the keys written above it.
func (r *yamlReader) merge(object Object, node *yaml.Node, path Path) *Error {
	value, fault := r.value(node, path)
	if fault != nil {
		return fault
	}
	sources, isList := value.(List)
	if !isList {
		sources = List{value}
	}
	for _, source := range slices.Backward(sources) {
		fields, ok := source.(Object)
		if !ok {
			return r.fault(node, path, `"<<" merges mappings, but this is `+TypeName(source))
		}
		maps.Copy(object, fields)
	}
	return nil
}

func yamlLine(source chunk, ordinal int, path Path) int {
	decoder := yaml.NewDecoder(strings.NewReader(source.text))
	var document yaml.Node
	for range ordinal + 1 {
		if decoder.Decode(&document) != nil {
			return 0
		}
	}
	node := document.Content[0]
	line := node.Line
	for _, step := range path {
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		marker, next := yamlChild(node, step)
		if next == nil {
			break
		}
		line, node = marker.Line, next
	}
	return source.linesBefore + line
}

// yamlChild returns the node that step picks, and the node whose line people would look at.
func yamlChild(node *yaml.Node, step Step) (marker, value *yaml.Node) {
	if node.Kind == yaml.SequenceNode && step.Kind == IndexStep && step.Index < len(node.Content) {
		return node.Content[step.Index], node.Content[step.Index]
	}
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == step.Field {
				return pair[0], pair[1]
			}
		}
	}
	return nil, nil
}

// scalar resolves a YAML scalar by the YAML 1.1 rules of kubectl's library:
// yes and on are booleans, 0755 is octal, and a date stays text.
func scalar(node *yaml.Node) (Node, error) {
	if node.Style&yaml.TaggedStyle == 0 {
		if node.Style != 0 {
			return node.Value, nil
		}
		return plainScalar(node.Value)
	}
	switch node.Tag {
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), ""))
		if err != nil {
			return nil, errors.New("the !!binary value is not base64")
		}
		return strings.ToValidUTF8(string(data), "\ufffd"), nil
	case "!!int", "!!float", "!!bool", "!!null":
		value, err := plainScalar(node.Value)
		if _, isText := value.(string); isText {
			return nil, fmt.Errorf("the value is not the %s that its tag says", node.Tag)
		}
		return value, err
	case "!!str", "!!timestamp", "!":
		return node.Value, nil
	}
	// kubectl drops the tag, which turns a password such as !abc into nothing.
	if node.Value == "" && node.Style == yaml.TaggedStyle {
		return nil, errors.New(`a value that starts with "!" is read as a YAML tag; quote it`)
	}
	return node.Value, nil
}

var yamlFloat = lazyregexp.New(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

func plainScalar(text string) (Node, error) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, nil //nolint:nilnil // nil is the tree's null
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, nil
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, nil
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return nil, errors.New("JSON has no infinity and no NaN; quote the value if it is text")
	}
	if !strings.ContainsRune("+-.0123456789", rune(text[0])) {
		return text, nil
	}
	if number, ok := plainNumber(text); ok {
		return number, nil
	}
	return text, nil
}

func plainNumber(text string) (Number, bool) {
	digits := text
	if text[0] != '.' {
		digits = strings.ReplaceAll(text, "_", "")
	}
	if value, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return Int(value), true
	}
	if value, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return Number(strconv.FormatUint(value, 10)), true
	}
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil || text[0] != '.' && !yamlFloat().MatchString(digits) {
		return "", false
	}
	if json.Valid([]byte(digits)) {
		return Number(digits), true
	}
	return Number(strconv.FormatFloat(value, 'g', -1, 64)), true
}
