package definition

import (
	"fmt"
	"strings"

	"terraform-provider-appdeploy/internal/lazyregexp"
)

// Error is a fault in a definition, with its place. Its message never quotes a
// value that could be a secret.
type Error struct {
	// Document and Line count from 1, and are 0 where unknown.
	Document, Line int
	Path           Path
	Message        string
	// Empty is true if the only fault is that there is nothing to deploy.
	Empty bool
}

func (e *Error) Error() string {
	var place []string
	if e.Document > 0 {
		place = append(place, fmt.Sprintf("document %d", e.Document))
	}
	if e.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", e.Line))
	}
	if len(e.Path) > 0 {
		place = append(place, e.Path.String())
	}
	if len(place) == 0 {
		return e.Message
	}
	return strings.Join(place, ", ") + ": " + e.Message
}

const noBreakSpace = "\u00a0"

// hints name what editors, chat tools and web pages do to a file, which a parser reports only as a syntax error.
var hints = []struct {
	pattern  lazyregexp.Regexp
	yamlOnly bool
	text     string
}{
	{pattern: lazyregexp.New("(?m)^\\s*```"), text: "remove the Markdown fence (```)"},
	{pattern: lazyregexp.New(`(?m)^(<{7}|={7}|>{7})`), text: "the file has merge conflict markers"},
	{pattern: lazyregexp.New(noBreakSpace), text: "there is a no-break space (U+00A0) here; replace it with a plain one"},
	{pattern: lazyregexp.New(`[“”]`), text: "there are typographic quotes here; replace them with plain ones"},
	{pattern: lazyregexp.New(`(?m)(^|\s)/[/*]`), text: "neither JSON nor YAML has // or /* comments"},
	{pattern: lazyregexp.New(`(?m)^ *\t`), yamlOnly: true, text: "YAML is indented with spaces, not tabs"},
	{pattern: lazyregexp.New(`,\s*[}\]]`), text: "a comma comes before a closing bracket"},
}

// hint returns the likely cause of a syntax error on or beside a line of the definition, as a further clause.
func (c chunk) hint(line int) string {
	lines := strings.Split(c.text, "\n")
	index := min(max(line-c.linesBefore-1, 0), len(lines)-1)
	nearby := strings.Join(lines[max(index-1, 0):min(index+2, len(lines))], "\n")
	for _, hint := range hints {
		if hint.pattern().MatchString(nearby) && (!hint.yamlOnly || !c.isJSON()) {
			return "; " + hint.text
		}
	}
	return ""
}
