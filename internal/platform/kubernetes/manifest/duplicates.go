package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// withoutDuplicates leaves one item for each key. kubectl accepts a repeated
// key and server-side apply does not, so duplicates are merged where the meaning is
// clear, and are an error elsewhere.
func (p *preparer) withoutDuplicates(items definition.List, schema *slot) definition.List {
	latest := make(map[string]int, len(items))
	for i, item := range items {
		identity := schema.identity(item)
		if earlier, repeated := latest[identity]; repeated {
			repeat := fmt.Sprintf("has the same %s as item %d", strings.Join(schema.keys, " and "), earlier)
			if outcome := mergeDuplicate(p.path[len(p.path)-1].Field, items[earlier:i+1]); outcome != "" {
				p.warnings = append(p.warnings, finding{path: p.path.Index(i), message: repeat + "; " + outcome})
			} else {
				p.faults = append(p.faults, finding{path: p.path.Index(i), message: "is a duplicate: it " + repeat + ", which the server cannot apply; remove one of the two"})
			}
		}
		latest[identity] = i
	}
	if len(latest) == len(items) {
		return items
	}
	var distinct definition.List
	for _, i := range slices.Sorted(maps.Values(latest)) {
		distinct = append(distinct, items[i])
	}
	return distinct
}

// mergeDuplicate merges the first item of a span into the last and says how, or returns "" if it cannot.
func mergeDuplicate(list string, span definition.List) string {
	first, last := objectAt(span[0]), objectAt(span[len(span)-1])
	switch list {
	case "env":
		reference := "$(" + definition.At[string](first, "name") + ")"
		if !slices.ContainsFunc(span[1:], func(entry definition.Node) bool {
			return strings.Contains(definition.At[string](entry, "value"), reference)
		}) {
			return "only the later one is sent, as it is the one that a container sees"
		}
	case "hostAliases":
		if last != nil {
			last["hostnames"] = slices.Concat(itemsAt(first, "hostnames"), itemsAt(last, "hostnames"))
			return "their hostnames are sent as one entry"
		}
	case "ports", "imagePullSecrets", "secrets":
		if definition.Equal(first, last) {
			return "it is sent once"
		}
	}
	return ""
}
