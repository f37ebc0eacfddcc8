package definition

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// StepKind says how a Step picks a child.
type StepKind int

// The kinds of step.
const (
	FieldStep    StepKind = iota // .name or ["a.b/c"]
	IndexStep                    // [0]
	MatchStep                    // [name=app]
	WildcardStep                 // * or [*], in patterns only
)

// FieldValue is one condition of a MatchStep.
type FieldValue struct {
	Field, Value string
}

// Step is one part of a Path.
type Step struct {
	Kind  StepKind
	Field string
	Index int
	Match []FieldValue
}

// Path addresses a node. Its methods never change the receiver.
type Path []Step

// Fields returns the path through the named fields.
func Fields(names ...string) Path {
	return Path(nil).Field(names...)
}

// Field extends the path by the named fields.
func (p Path) Field(names ...string) Path {
	longer := append(make(Path, 0, len(p)+len(names)), p...)
	for _, name := range names {
		longer = append(longer, Step{Field: name})
	}
	return longer
}

// Index extends the path by a position in a list.
func (p Path) Index(index int) Path {
	return append(slices.Clip(p), Step{Kind: IndexStep, Index: index})
}

// Match extends the path by the list item whose field has the value.
func (p Path) Match(field, value string) Path {
	return append(slices.Clip(p), Step{Kind: MatchStep, Match: []FieldValue{{Field: field, Value: value}}})
}

// Under reports whether the path starts with these fields. "*" stands for any one step.
func (p Path) Under(names ...string) bool {
	if len(p) < len(names) {
		return false
	}
	for i, name := range names {
		if name != "*" && (p[i].Kind != FieldStep || p[i].Field != name) {
			return false
		}
	}
	return true
}

// Is reports whether the path is exactly these fields. "*" stands for any one step.
func (p Path) Is(names ...string) bool {
	return len(p) == len(names) && p.Under(names...)
}

// String spells the path as ParsePath reads it.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		part := step.String()
		if i > 0 && part[0] != '[' {
			text.WriteByte('.')
		}
		text.WriteString(part)
	}
	return text.String()
}

// String spells one step, without a leading dot.
func (s Step) String() string {
	switch s.Kind {
	case IndexStep:
		return "[" + strconv.Itoa(s.Index) + "]"
	case WildcardStep:
		return "*"
	case MatchStep:
		conditions := make([]string, len(s.Match))
		for i, condition := range s.Match {
			value := condition.Value
			if !consistsOf(value, "_-./:") {
				value = strconv.Quote(value)
			}
			conditions[i] = condition.Field + "=" + value
		}
		return "[" + strings.Join(conditions, ",") + "]"
	case FieldStep:
	}
	if consistsOf(s.Field, "_-") {
		return s.Field
	}
	return "[" + strconv.Quote(s.Field) + "]"
}

// consistsOf reports whether text is not empty and holds only ASCII letters, digits and the extra characters.
func consistsOf(text, extra string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(extra, r)
	})
}

// Pattern is an entry of ignore_paths: a path with wildcards, in the objects whose key matches.
type Pattern struct {
	// Key is empty for every object. A "*" stands for one part between slashes.
	Key  string
	Path Path
}

// ParsePattern reads "path" or "key:path".
func ParsePattern(text string) (Pattern, error) {
	// Keys may hold colons (ClusterRole/system:viewer); a path holds them only in brackets.
	head, _, _ := strings.Cut(text, "[")
	colon := strings.LastIndexByte(head, ':')
	if colon == 0 {
		return Pattern{}, errors.New("the key before the colon is empty")
	}
	path, err := ParsePath(text[colon+1:])
	return Pattern{Key: text[:max(colon, 0)], Path: path}, err
}

// String spells the pattern as ParsePattern reads it.
func (p Pattern) String() string {
	if p.Key == "" {
		return p.Path.String()
	}
	return p.Key + ":" + p.Path.String()
}

// AppliesTo reports whether the pattern is meant for the object with this key.
func (p Pattern) AppliesTo(key string) bool {
	if p.Key == "" || p.Key == "*" {
		return true
	}
	return slices.EqualFunc(strings.Split(p.Key, "/"), strings.Split(key, "/"),
		func(wanted, part string) bool { return wanted == "*" || wanted == part })
}

// ParsePath reads a path such as spec.containers[name=app].env["a.b/c"][0].
func ParsePath(text string) (Path, error) {
	if text == "" {
		return nil, errors.New("the path is empty")
	}
	var path Path
	for rest := text; rest != ""; {
		parse, start := parseField, rest
		switch {
		case rest[0] == '[':
			parse = parseBracket
		case len(path) > 0 && rest[0] == '.':
			start = rest[1:]
		case len(path) > 0:
			return nil, fmt.Errorf(`at character %d: expected "." or "["`, len(text)-len(rest)+1)
		}
		step, after, err := parse(start)
		if err != nil {
			return nil, fmt.Errorf("at character %d: %w", len(text)-len(start)+1, err)
		}
		path, rest = append(path, step), after
	}
	return path, nil
}

func parseField(text string) (Step, string, error) {
	end := strings.IndexAny(text+".", ".[")
	switch name := text[:end]; {
	case name == "":
		return Step{}, "", errors.New("expected a field name")
	case name == "*":
		return Step{Kind: WildcardStep}, text[end:], nil
	case strings.ContainsAny(name, "]*\" \t\n"):
		return Step{}, "", errors.New(`"*" stands for a whole part, and an odd key is written as ["a.b/c"]`)
	default:
		return Step{Field: name}, text[end:], nil
	}
}

func parseBracket(text string) (Step, string, error) {
	step, rest, err := parseSelector(text[1:])
	rest, closed := strings.CutPrefix(rest, "]")
	if err == nil && !closed {
		err = errors.New(`"[" is not closed by "]"`)
	}
	return step, rest, err
}

func parseSelector(text string) (Step, string, error) {
	if strings.HasPrefix(text, `"`) {
		name, rest, err := parseValue(text)
		return Step{Field: name}, rest, err
	}
	inside, _, _ := strings.Cut(text, "]")
	if inside == "*" {
		return Step{Kind: WildcardStep}, text[1:], nil
	}
	if index, err := strconv.ParseUint(inside, 10, 31); err == nil {
		return Step{Kind: IndexStep, Index: int(index)}, text[len(inside):], nil
	}
	step := Step{Kind: MatchStep}
	for more := true; more; {
		field, rest, found := strings.Cut(text, "=")
		if !found || !consistsOf(field, "_-") {
			return Step{}, "", errors.New(`expected [0], [*], [name=value] or ["key"]`)
		}
		value, rest, err := parseValue(rest)
		if err != nil {
			return Step{}, "", err
		}
		step.Match = append(step.Match, FieldValue{Field: field, Value: value})
		text, more = strings.CutPrefix(rest, ",")
	}
	return step, text, nil
}

func parseValue(text string) (value, rest string, err error) {
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text+",", ",]")
		return text[:end], text[end:], nil
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", errors.New("the quoted text is not closed, or has a bad escape")
	}
	value, err = strconv.Unquote(quoted)
	return value, text[len(quoted):], err
}
