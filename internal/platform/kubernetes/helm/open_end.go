package helm

import (
	"fmt"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"

	"terraform-provider-appdeploy/internal/definition"
)

// Helm 3 trims each rendered document, and Helm 4.2 does not. A block scalar at the end of one, such as a
// configuration file under "|+", therefore ends in other blank lines depending on which Helm installed the release.

// openEndOf returns the place in tree, which was read from the trimmed document, that trimming can change.
func openEndOf(untrimmed string, tree definition.Object) string {
	if !strings.Contains(untrimmed, "|+") && !strings.Contains(untrimmed, ">+") && !strings.ContainsAny(trailingSpace(untrimmed), " \t") {
		return ""
	}
	var padded definition.Object
	if yaml.Unmarshal([]byte(strings.TrimLeftFunc(untrimmed, unicode.IsSpace)+"\n\n"), &padded) != nil {
		return ""
	}
	trimmed := textsOf(tree)
	for place, text := range textsOf(padded) {
		if short, shared := trimmed[place]; shared && text != short && strings.TrimSpace(text) == strings.TrimSpace(short) {
			return place
		}
	}
	return ""
}

// keepRunningEnds ends each such string as the live object does, so that adopting a release restarts nothing.
func (r *renderer) keepRunningEnds(objects []object) error {
	for i, each := range objects {
		if each.openEnd == "" || r.Applied == "" || r.keyOf(each.tree).Name == "" || len(eventsOf(each.tree)) > 0 {
			continue
		}
		live, err := r.ask(r.queryFor(each.tree))
		if err != nil {
			return fmt.Errorf("reading %s: %w", r.keyOf(each.tree), err)
		}
		running := textsOf(live)[each.openEnd]
		objects[i].tree = rewrite(each.tree, func(place, text string) string {
			if place != each.openEnd || running == "" {
				return text
			}
			return strings.TrimRightFunc(text, unicode.IsSpace) + trailingSpace(running)
		})
	}
	return nil
}

func trailingSpace(text string) string {
	return text[len(strings.TrimRightFunc(text, unicode.IsSpace)):]
}
