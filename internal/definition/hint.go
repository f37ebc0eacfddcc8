package definition

import (
	"regexp"
	"strings"
)

const noBreakSpace = "\u00a0"

// hints name what editors, chat tools and web pages do to a file, which a parser reports only as a syntax error.
var hints = []struct {
	pattern  *regexp.Regexp
	yamlOnly bool
	text     string
}{
	{pattern: regexp.MustCompile("(?m)^\\s*```"), text: "remove the Markdown fence (```)"},
	{pattern: regexp.MustCompile(`(?m)^(<{7}|={7}|>{7})`), text: "the file has merge conflict markers"},
	{pattern: regexp.MustCompile(noBreakSpace), text: "there is a no-break space (U+00A0) here; replace it with a plain one"},
	{pattern: regexp.MustCompile(`[“”]`), text: "there are typographic quotes here; replace them with plain ones"},
	{pattern: regexp.MustCompile(`(?m)(^|\s)/[/*]`), text: "neither JSON nor YAML has // or /* comments"},
	{pattern: regexp.MustCompile(`(?m)^ *\t`), yamlOnly: true, text: "YAML is indented with spaces, not tabs"},
	{pattern: regexp.MustCompile(`,\s*[}\]]`), text: "a comma comes before a closing bracket"},
}

// hint returns the likely cause of a syntax error on or beside a line of the definition, as a further clause.
func (c chunk) hint(line int) string {
	lines := strings.Split(c.text, "\n")
	index := min(max(line-c.linesBefore-1, 0), len(lines)-1)
	nearby := strings.Join(lines[max(index-1, 0):min(index+2, len(lines))], "\n")
	for _, hint := range hints {
		if hint.pattern.MatchString(nearby) && (!hint.yamlOnly || !c.isJSON()) {
			return "; " + hint.text
		}
	}
	return ""
}
