package secrets

import (
	"cmp"
	"slices"
	"strings"
)

const passwordMark = "(password)"

// Redactor puts each secret's name in its place. The zero value knows only the passwords in URLs.
type Redactor struct {
	// Logs is true where an app's log lines may appear: in an apply's error, or with logs_in_status.
	Logs  bool
	known []*Known
}

// With returns a Redactor that knows more. It takes nil for nothing.
func (r Redactor) With(more ...*Known) Redactor {
	r.known = slices.Clip(r.known)
	for _, known := range more {
		if known != nil {
			r.known = append(r.known, known)
		}
	}
	return r
}

// Redact returns what may be shown of a text. It fails closed: a part that could hold an unknown secret is left out.
func (r Redactor) Redact(text Text) string {
	if !r.Logs {
		text.log = ""
	}
	if text.Empty() {
		return ""
	}
	for _, known := range r.known {
		if known.gathered().inDefinition {
			return ""
		}
		if known.unreadable != "" {
			text.app, text.log = "", ""
		}
	}
	return r.Message(joinLines(text.platform, text.app, text.log))
}

// Omission says what Redact leaves out of a failed app's words and how to get it, or returns "".
func (r Redactor) Omission() string {
	var why, command string
	whose := "The app's own words are"
	for _, known := range r.known {
		why, command = cmp.Or(why, known.gathered().unreadable), cmp.Or(command, known.logCommand)
		if known.inDefinition {
			whose = "The app's and the platform's own words are"
		}
	}
	switch {
	case why != "":
		return whose + " withheld, since they may hold a secret: " + why + ". To read them, use " + cmp.Or(command, "the platform's own tools") + "."
	case command != "" && !r.Logs:
		return "For its log, use " + command + "."
	}
	return ""
}

// Message redacts an error or a warning, in which a platform's words are mixed with ours.
func (r Redactor) Message(text string) string {
	if text == "" {
		return ""
	}
	var found []match
	for _, at := range urlPassword.FindAllStringSubmatchIndex(text, -1) {
		if !strings.Contains(text[at[2]:at[3]], placeholderStart) {
			found = append(found, match{start: at[2], end: at[3], value: value{name: passwordMark}})
		}
	}
	return replace(text, append(found, r.find(text)...))
}

// Finds reports whether a text shows a known value, or a part of one.
func (r Redactor) Finds(text string) bool {
	return len(r.find(text)) > 0
}

func (r Redactor) find(text string) []match {
	var found []match
	searched := &haystack{original: text}
	for _, known := range r.known {
		for _, value := range known.gathered().values {
			if !value.marked || !slices.ContainsFunc(r.known, func(k *Known) bool { return k.gathered().delimited[value.text] }) {
				found = append(found, searched.find(value)...)
			}
		}
	}
	return slices.DeleteFunc(found, func(m match) bool { return r.isPublic(text[m.start:m.end]) })
}

// isPublic passes over the punctuation that a piece of a URL may share with a message.
func (r Redactor) isPublic(text string) bool {
	text = strings.Trim(text, `/:.-"' `)
	return len(text) >= minSecretBytes && slices.ContainsFunc(r.known, func(k *Known) bool {
		return slices.ContainsFunc(k.public, func(name string) bool { return strings.Contains(name, text) })
	})
}

// replace gives overlapping matches one name: that of the longest, and among equals that of the shortest value.
func replace(text string, found []match) string {
	slices.SortFunc(found, func(a, b match) int { return a.start - b.start })
	var redacted strings.Builder
	next := 0
	for len(found) > 0 {
		end, count := found[0].end, 1
		for ; count < len(found) && found[count].start < end; count++ {
			end = max(end, found[count].end)
		}
		best := slices.MinFunc(found[:count], compareMatches)
		redacted.WriteString(text[next:found[0].start] + best.value.name)
		next, found = end, found[count:]
	}
	return redacted.String() + text[next:]
}

func compareMatches(a, b match) int {
	// A password that is known only from its place in a URL has no text, and the least telling name.
	vagueness := func(m match) int { return cmp.Or(len(m.value.text), maxParsedBytes) }
	return cmp.Or((b.end-b.start)-(a.end-a.start), vagueness(a)-vagueness(b), strings.Compare(a.value.name, b.value.name))
}
