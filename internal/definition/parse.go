package definition

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"terraform-provider-appdeploy/internal/lazyregexp"
)

// Limits on a definition, far above real use.
const (
	MaxBytes = 32 << 20
	MaxDepth = 200
	// MaxAliasNodes bounds how many values YAML aliases may add in all.
	MaxAliasNodes = 1_000_000
)

const byteOrderMark = "\ufeff"

// Document is one non-empty document of a definition, or a part of one.
type Document struct {
	// Number counts from 1.
	Number int
	Root   Node

	source chunk
	// ordinal is the document's position in its chunk, and prefix the path of Root within it.
	ordinal int
	prefix  Path
}

// Sub returns the part at a path, such as an item of a List, so that its errors keep their lines.
func (d Document) Sub(path Path) Document {
	d.Root, _ = Get(d.Root, path)
	d.prefix = slices.Concat(d.prefix, path)
	return d
}

// Errorf returns an *Error at a path below Root, with the nearest line. It
// reads the text again, so report only the first few faults.
func (d Document) Errorf(path Path, format string, args ...any) error {
	full := slices.Concat(d.prefix, path)
	return &Error{Document: d.Number, Line: d.line(path), Path: full, Message: fmt.Sprintf(format, args...)}
}

func (d Document) line(path Path) int {
	if d.source.text == "" {
		return 0
	}
	// The text is searched by position, so a step such as [name=app] is first turned into an index.
	byPosition, node := slices.Clone(d.prefix), d.Root
	for _, step := range path {
		if step.Kind == MatchStep {
			step = Step{Kind: IndexStep, Index: position(node, step)}
		}
		next, found := child(node, step)
		if !found {
			break
		}
		byPosition, node = append(byPosition, step), next
	}
	if d.source.isJSON() {
		return jsonLine(d.source, d.ordinal, byPosition)
	}
	return yamlLine(d.source, d.ordinal, byPosition)
}

// Parse reads JSON or YAML text. YAML means what kubectl takes it to mean.
func Parse(text string) ([]Document, error) {
	if len(text) > MaxBytes {
		return nil, &Error{Message: fmt.Sprintf("the definition has %d bytes; the limit is %d MiB", len(text), MaxBytes>>20)}
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, &Error{Message: "the definition is not UTF-8 text; if it is UTF-16, save it as UTF-8"}
	}
	var documents []Document
	var aliases aliasBudget
	for _, source := range split(text) {
		var roots []Node
		var fault *Error
		if source.isJSON() {
			roots, fault = readJSON(source)
		} else {
			roots, fault = readYAML(source, &aliases)
		}
		for ordinal, root := range roots {
			if root != nil {
				documents = append(documents, Document{Number: len(documents) + 1, Root: root, source: source, ordinal: ordinal})
			}
		}
		if fault != nil {
			fault.Document = len(documents) + 1
			if strings.HasPrefix(fault.Message, "invalid ") {
				fault.Message += source.hint(fault.Line)
			}
			return nil, fault
		}
	}
	if len(documents) == 0 {
		return nil, &Error{Message: "the definition is empty", Empty: true}
	}
	return documents, nil
}

// Single returns the one mapping that a definition must be. kind names that mapping in errors.
func Single(documents []Document, kind string) (Document, error) {
	if len(documents) == 0 {
		return Document{}, &Error{Message: "the definition is empty: it must be a " + kind}
	}
	if len(documents) > 1 {
		return Document{}, documents[1].Errorf(nil, "a definition holds one %s: use a resource for each", kind)
	}
	document := documents[0]
	if items, isList := Items(document.Root); isList && len(items) == 1 {
		document = document.Sub(Path{}.Index(0))
	}
	if _, isMapping := document.Root.(Object); !isMapping {
		return Document{}, document.Errorf(nil, "expected one %s, which is a mapping, and found %s", kind, TypeName(document.Root))
	}
	return document, nil
}

// chunk is the text between two "---" lines. Each may be JSON or YAML, and
// have its own byte order mark, since people join files to make a definition.
type chunk struct {
	text string
	// linesBefore is the number of lines in the definition before text.
	linesBefore int
}

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// A quoted first key tells JSON from YAML's flow style. Reading broken JSON as YAML would hide typing errors.
	jsonStart  = lazyregexp.New(`^\s*(\[\s*)?(\{\s*["“]|(\{\s*)?/[/*]\s)`)
	separator  = lazyregexp.New(`^\x{feff}?---[ \t]*(#.*)?\n?$`)
	directives = lazyregexp.New(`^(%(YAML|TAG)[ \t].*\n|[ \t]*(#.*)?(\n|$))*$`)
)

func (c chunk) isJSON() bool {
	return jsonStart().MatchString(c.text)
}

func split(text string) []chunk {
	if strings.Contains(text, "\r") {
		text = lineEnds.Replace(text)
	}
	var chunks []chunk
	start, startLine, offset, lines := 0, 0, 0, 0
	cut := func(end int) {
		if body := strings.TrimPrefix(text[start:end], byteOrderMark); !directives().MatchString(body) {
			chunks = append(chunks, chunk{text: body, linesBefore: startLine})
		}
	}
	for line := range strings.Lines(text) {
		lines++
		if strings.Contains(line, "---") && separator().MatchString(line) {
			cut(offset)
			start, startLine = offset+len(line), lines
		}
		offset += len(line)
	}
	cut(len(text))
	return chunks
}
