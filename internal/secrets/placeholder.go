// Package secrets keeps passwords out of plans, messages and state. It fills the placeholders of a
// definition, marks where their values went, and redacts all text that the provider did not write.
package secrets

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

const (
	placeholderStart = "((secret."
	// shortestEncoded is the length of ((secret.x)) in base64.
	shortestEncoded = 16
)

// GeneratedPrefix starts the names of the placeholders whose values a chart generates, and which secrets_wo does not hold.
const GeneratedPrefix = "generated."

// IsGenerated reports whether a name has GeneratedPrefix.
func IsGenerated(name string) bool {
	return strings.HasPrefix(name, GeneratedPrefix)
}

var placeholderPattern = regexp.MustCompile(`\(\(secret\.([^()\s]+)\)\)`)

// Placeholder returns the text that stands for the named secret.
func Placeholder(name string) string {
	return placeholderStart + name + "))"
}

// slot is the part of a string from start to end that a secret fills. It is either a placeholder
// with a name, or base64 whose decoded text has placeholders, as a template's b64enc leaves it.
type slot struct {
	start, end    int
	name, decoded string
}

func slotsOf(text string) []slot {
	var slots []slot
	if strings.Contains(text, placeholderStart) {
		for _, at := range placeholderPattern.FindAllStringSubmatchIndex(text, -1) {
			slots = append(slots, slot{start: at[0], end: at[1], name: text[at[2]:at[3]]})
		}
	}
	for start, end := range base64Runs(text, shortestEncoded) {
		if (end-start)%4 != 0 {
			continue
		}
		if decoded, err := base64.StdEncoding.DecodeString(text[start:end]); err == nil && HasPlaceholder(string(decoded)) {
			slots = append(slots, slot{start: start, end: end, decoded: string(decoded)})
		}
	}
	slices.SortFunc(slots, func(a, b slot) int { return a.start - b.start })
	return slots
}

// HasPlaceholder reports whether text refers to a secret, also inside base64.
func HasPlaceholder(text string) bool {
	return len(slotsOf(text)) > 0
}

// HasPlainPlaceholder reports whether text refers to a secret outside base64.
func HasPlainPlaceholder(text string) bool {
	return strings.Contains(text, placeholderStart) && placeholderPattern.MatchString(text)
}

// PlaceholderNames returns the names of the secrets that text refers to.
func PlaceholderNames(text string) []string {
	var names []string
	for _, slot := range slotsOf(text) {
		if slot.name != "" {
			names = append(names, slot.name)
		}
		names = append(names, PlaceholderNames(slot.decoded)...)
	}
	return names
}

// NamesIn returns the names of the secrets that a tree refers to, sorted.
func NamesIn(tree definition.Node) []string {
	var names []string
	definition.WalkStrings(tree, func(_ definition.Path, text string) { names = append(names, PlaceholderNames(text)...) })
	slices.Sort(names)
	return slices.Compact(names)
}

// Values holds the values of placeholders, by name.
type Values map[string]string

// Lacking returns those of the names that have no value.
func (v Values) Lacking(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, given := v[name]
		return given
	})
}

// With returns the values of both. Those of other win.
func (v Values) With(other Values) Values {
	both := Values{}
	maps.Copy(both, v)
	maps.Copy(both, other)
	return both
}

// FillText puts the values into text. A value is never searched for placeholders itself.
func (v Values) FillText(text string) string {
	return v.FillEscaped(text, func(value string) string { return value })
}

// FillEscaped is FillText for a place where values must be escaped. Inside base64 they need not be.
func (v Values) FillEscaped(text string, escape func(value string) string) string {
	slots := slotsOf(text)
	if len(slots) == 0 {
		return text
	}
	var filled strings.Builder
	next := 0
	for _, slot := range slots {
		value, given := v[slot.name]
		switch {
		case slot.start < next:
			continue
		case slot.decoded != "":
			value = base64.StdEncoding.EncodeToString([]byte(v.FillText(slot.decoded)))
		case given:
			value = escape(value)
		default:
			continue
		}
		filled.WriteString(text[next:slot.start] + value)
		next = slot.end
	}
	return filled.String() + text[next:]
}

// Fill returns a copy of object with the values put into its strings.
func (v Values) Fill(object definition.Object) definition.Object {
	filled, _ := definition.MapStrings(object, v.FillText).(definition.Object)
	return filled
}

// String keeps the values out of anything that prints them by accident.
func (v Values) String() string {
	return "(secrets)"
}

// Extract reverses FillText: it returns values that turn template into text, and reports whether there are any.
func Extract(template, text string) (Values, bool) {
	slots := slotsOf(template)
	if len(slots) == 0 {
		return nil, template == text
	}
	rest, fits := strings.CutPrefix(text, template[:slots[0].start])
	values := Values{}
	for i, slot := range slots {
		var value string
		var found bool
		if i == len(slots)-1 {
			value, found = strings.CutSuffix(rest, template[slot.end:])
		} else {
			value, rest, found = strings.Cut(rest, template[slot.end:max(slot.end, slots[i+1].start)])
		}
		if slot.name != "" {
			values[slot.name] = value
		} else {
			inner, fitsInside := ExtractEncoded(slot.decoded, value)
			values, found = values.With(inner), found && fitsInside
		}
		fits = fits && found
	}
	return values, fits
}

// ExtractEncoded is Extract for a text that is stored as base64.
func ExtractEncoded(template, encoded string) (Values, bool) {
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, false
	}
	return Extract(template, string(decoded))
}

// CouldFill reports whether some values of the secrets would turn template into text, or into what text encodes.
func CouldFill(template, text string) bool {
	_, fits := Extract(template, text)
	if !fits {
		_, fits = ExtractEncoded(template, text)
	}
	return fits
}
