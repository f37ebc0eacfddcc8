package definition

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// jsonReader builds trees from tokens, because the standard decoder lets a repeated key win silently.
type jsonReader struct {
	source  chunk
	decoder *json.Decoder
	// visit, if set, is called with each path as the reader reaches it.
	visit func(Path)
}

func newJSONReader(source chunk) *jsonReader {
	decoder := json.NewDecoder(strings.NewReader(source.text))
	decoder.UseNumber()
	return &jsonReader{source: source, decoder: decoder}
}

// readJSON reads one value, or several in a row as jq prints them.
func readJSON(source chunk) ([]Node, *Error) {
	reader := newJSONReader(source)
	var roots []Node
	for {
		rest := strings.TrimLeft(source.text[reader.decoder.InputOffset():], " \t\n")
		if directives().MatchString(rest) {
			return roots, nil
		}
		if rest[0] != '{' && rest[0] != '[' {
			line := reader.lineAt(len(source.text) - len(rest))
			return roots[:max(0, len(roots)-1)], &Error{Line: line, Message: "invalid JSON: there is text outside the outermost brackets"}
		}
		root, fault := reader.value(make(Path, 0, 16))
		if fault != nil {
			return roots, fault
		}
		roots = append(roots, root)
	}
}

func (r *jsonReader) lineAt(offset int) int {
	return r.source.linesBefore + 1 + strings.Count(r.source.text[:offset], "\n")
}

func (r *jsonReader) token(path Path) (json.Token, *Error) {
	token, err := r.decoder.Token()
	if err == nil {
		return token, nil
	}
	message := err.Error()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		message = "the text ends before every bracket and quote is closed"
	}
	return nil, r.fault(path, "invalid JSON: "+message)
}

func (r *jsonReader) fault(path Path, message string) *Error {
	return &Error{Line: r.lineAt(int(r.decoder.InputOffset())), Path: slices.Clone(path), Message: message}
}

func (r *jsonReader) value(path Path) (Node, *Error) {
	if len(path) > MaxDepth {
		return nil, r.fault(nil, fmt.Sprintf("nesting is deeper than the limit of %d levels", MaxDepth))
	}
	token, fault := r.token(path)
	if fault != nil {
		return nil, fault
	}
	if r.visit != nil {
		r.visit(path)
	}
	switch token {
	case json.Delim('{'):
		return r.object(path)
	case json.Delim('['):
		return r.list(path)
	}
	return token, nil
}

func (r *jsonReader) object(path Path) (Node, *Error) {
	object := Object{}
	for r.decoder.More() {
		token, fault := r.token(path)
		if fault != nil {
			return nil, fault
		}
		name, _ := token.(string)
		if _, repeated := object[name]; repeated {
			return nil, r.fault(path.Field(name), fmt.Sprintf("duplicate key %q", name))
		}
		if object[name], fault = r.value(append(path, Step{Field: name})); fault != nil {
			return nil, fault
		}
	}
	_, fault := r.token(path)
	return object, fault
}

func (r *jsonReader) list(path Path) (Node, *Error) {
	list := List{}
	for r.decoder.More() {
		item, fault := r.value(append(path, Step{Kind: IndexStep, Index: len(list)}))
		if fault != nil {
			return nil, fault
		}
		list = append(list, item)
	}
	_, fault := r.token(path)
	return list, fault
}

func jsonLine(source chunk, ordinal int, wanted Path) int {
	reader := newJSONReader(source)
	offset := 0
	reader.visit = func(path Path) {
		if slices.EqualFunc(path, wanted, func(a, b Step) bool { return a.Field == b.Field && a.Index == b.Index }) {
			offset = int(reader.decoder.InputOffset())
		}
	}
	for range ordinal + 1 {
		if _, fault := reader.value(nil); fault != nil {
			return 0
		}
	}
	return reader.lineAt(offset)
}

// Marshal returns compact JSON with sorted keys and canonical numbers. Lists keep their order.
func Marshal(node Node) []byte {
	return appendJSON(nil, node, false)
}

// Canonical is Marshal with unordered keyed lists sorted, so that equal trees give equal text.
func Canonical(node Node) string {
	return string(appendJSON(nil, node, true))
}

// Unmarshal reads a server's JSON into a tree. Users' text goes through Parse.
func Unmarshal(data []byte) (Node, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var node Node
	if err := decoder.Decode(&node); err != nil {
		return nil, fmt.Errorf("reading JSON: %w", err)
	}
	return node, nil
}

func appendJSON(out []byte, node Node, sortKeyed bool) []byte {
	switch value := node.(type) {
	case nil:
		return append(out, "null"...)
	case bool:
		return strconv.AppendBool(out, value)
	case string:
		return appendString(out, value)
	case Number:
		return append(out, CanonicalNumber(value)...)
	case KeyedList:
		if sortKeyed && !value.Ordered {
			return appendJSON(out, value.sortedItems(), sortKeyed)
		}
		return appendJSON(out, value.Items, sortKeyed)
	case List:
		out = append(out, '[')
		for i, item := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item, sortKeyed)
		}
		return append(out, ']')
	case Object:
		out = append(out, '{')
		for i, name := range slices.Sorted(maps.Keys(value)) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(appendString(out, name), ':'), value[name], sortKeyed)
		}
		return append(out, '}')
	}
	panic(fmt.Sprintf("definition: a %T is not a Node", node))
}

func (l KeyedList) sortedItems() List {
	index := l.indexByKey()
	if len(index) != len(l.Items) {
		return l.Items
	}
	items := make(List, 0, len(l.Items))
	for _, key := range slices.Sorted(maps.Keys(index)) {
		items = append(items, l.Items[index[key]])
	}
	return items
}

func appendString(out []byte, text string) []byte {
	// Terraform rewrites every string to Unicode's composed form; escapes survive that.
	escapeAll := !norm.NFC.IsNormalString(`"` + text)
	out = append(out, '"')
	for _, r := range text {
		// An accent would join the last letter of an escape.
		followsEscape := r >= 0x7f && bytes.IndexByte(out[max(0, len(out)-6):], '\\') >= 0
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r < ' ' || r >= 0x7f && (r <= 0x9f || escapeAll || followsEscape):
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
