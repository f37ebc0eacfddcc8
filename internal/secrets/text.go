package secrets

import (
	"regexp"
	"strings"
)

// Text is what the provider did not write itself, and so may hold a secret. Only a Redactor turns it into a string.
type Text struct {
	platform, app, log string
}

// PlatformWords wraps a server's message, which may quote the app's definition.
func PlatformWords(text string) Text { return Text{platform: text} }

// AppWords wraps what an app reported, such as a termination message. It may hold anything that the app knows.
func AppWords(text string) Text { return Text{app: text} }

// LogLines wraps an app's output, which state keeps only with logs_in_status.
func LogLines(text string) Text { return Text{log: text} }

// And returns both texts, on separate lines.
func (t Text) And(other Text) Text {
	return Text{joinLines(t.platform, other.platform), joinLines(t.app, other.app), joinLines(t.log, other.log)}
}

func joinLines(parts ...string) string {
	var joined string
	for _, part := range parts {
		if joined != "" && part != "" {
			joined += "\n"
		}
		joined += part
	}
	return joined
}

// Empty reports whether there is no text.
func (t Text) Empty() bool { return t == Text{} }

// FromApp reports whether the app wrote some of the text.
func (t Text) FromApp() bool { return t.app != "" || t.log != "" }

// Matches lets a rule test the text without reading it.
func (t Text) Matches(pattern *regexp.Regexp) bool {
	return pattern.MatchString(strings.Join([]string{t.platform, t.app, t.log}, "\n"))
}

// String keeps the text out of anything that prints it by accident.
func (t Text) String() string { return "(not redacted)" }
