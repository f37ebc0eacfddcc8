package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"terraform-provider-appdeploy/internal/app"
)

const maxNamedKeys = 3

// Name is nameOf for other packages.
func Name(id string) string {
	return nameOf(id)
}

// nameOf shortens an id of many keys for a message.
func nameOf(id string) string {
	if id == "" {
		return "the app"
	}
	return nameKeys(strings.Split(id, ","))
}

func nameKeys(keys []string) string {
	names := strings.Join(keys[:min(len(keys), maxNamedKeys)], ", ")
	if len(keys) > maxNamedKeys {
		names += fmt.Sprintf(" and %d more", len(keys)-maxNamedKeys)
	}
	return app.Clean(names, app.MaxTextBytes)
}

// nameAtFault names the objects of an app that a text is about, or the whole app if the text names none.
func nameAtFault(id, text string) string {
	if keys := keysIn(text, strings.Split(id, ",")); len(keys) > 0 {
		return nameKeys(keys)
	}
	return nameOf(id)
}

// keysIn returns the keys that a text has as words of their own, or before a colon and a path.
func keysIn(text string, keys []string) []string {
	words := map[string]bool{}
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;()"'`, r) }) {
		if name := strings.TrimRight(word, ".:"); name != "" {
			words[name] = true
		}
		// A name may hold colons too, as a ClusterRole's does.
		if colon := strings.LastIndexByte(word, ':'); colon > 0 && strings.Contains(strings.TrimRight(word[colon:], "."), ".") {
			words[word[:colon]] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !words[key] })
}

// Title adds to a message's title the objects of an app that its text is about, unless it has a subject already.
// Terraform prints only the first of several warnings with one title, so the others would be lost.
func Title(id, summary, detail string) string {
	keys := strings.Split(id, ",")
	about := keysIn(detail, slices.Compact(slices.Sorted(slices.Values(keys))))
	if len(about) == 0 || strings.Contains(summary, ": ") || len(keysIn(summary, keys)) > 0 {
		return summary
	}
	return summary + ": " + nameKeys(about)
}

// nameAmong names those of the keys that the id lists. Where it lists none, as a YARN service's does not list components, it names the app.
func nameAmong(id string, keys []string) string {
	listed := setOf(strings.Split(id, ","))
	keys = slices.DeleteFunc(slices.Sorted(slices.Values(keys)), func(key string) bool { return !listed[key] })
	if len(keys) == 0 {
		return nameOf(id)
	}
	return nameKeys(slices.Compact(keys))
}
