package secrets

import (
	"regexp"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

const placeholderStart = "((secret."

var placeholderPattern = regexp.MustCompile(`\(\(secret\.([^()\s]+)\)\)`)

// Placeholder returns the text that stands for the named secret.
func Placeholder(name string) string {
	return placeholderStart + name + "))"
}

// HasPlaceholder reports whether text refers to a secret.
func HasPlaceholder(text string) bool {
	return strings.Contains(text, placeholderStart) && placeholderPattern.MatchString(text)
}

// PlaceholderNames returns the names of the secrets that text refers to.
func PlaceholderNames(text string) []string {
	if !strings.Contains(text, placeholderStart) {
		return nil
	}
	var names []string
	for _, match := range placeholderPattern.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// Values holds the values of placeholders, by name.
type Values map[string]string

// FillText puts the values into text. A value is never searched for placeholders itself.
func (s Values) FillText(text string) string {
	if !strings.Contains(text, placeholderStart) {
		return text
	}
	return placeholderPattern.ReplaceAllStringFunc(text, func(placeholder string) string {
		if value, ok := s[placeholder[len(placeholderStart):len(placeholder)-2]]; ok {
			return value
		}
		return placeholder
	})
}

// Fill returns a copy of object with the values put into its strings.
func (s Values) Fill(object definition.Object) definition.Object {
	filled, _ := definition.MapStrings(object, s.FillText).(definition.Object)
	return filled
}

// String keeps the values out of anything that prints them by accident.
func (s Values) String() string {
	return "(secrets)"
}

// CouldFill reports whether some values of the secrets would turn template into text.
func CouldFill(template, text string) bool {
	literals := placeholderPattern.Split(template, -1)
	if len(literals) == 1 {
		return template == text
	}
	rest, fits := strings.CutPrefix(text, literals[0])
	for _, literal := range literals[1 : len(literals)-1] {
		var found bool
		_, rest, found = strings.Cut(rest, literal)
		fits = fits && found
	}
	return fits && strings.HasSuffix(rest, literals[len(literals)-1])
}
