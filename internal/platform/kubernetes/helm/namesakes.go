package helm

import (
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// mergeNamesakes makes one object of those that share a name, since a definition has each once. Helm allows them where they do not
// exist at the same time: a hook's copy of a Secret or ServiceAccount, or a Job in one form for installs and another for upgrades.
// It reports whether another revision would give another result. What cannot be merged is left for the error that names both files.
func (r *renderer) mergeNamesakes(objects []object) (merged []object, followsRevision bool) {
	positions := map[manifest.Key]int{}
	for _, each := range objects {
		key := r.keyOf(each.tree)
		at, seen := positions[key]
		if !seen || key.Name == "" {
			positions[key], merged = len(merged), append(merged, each)
			continue
		}
		first := merged[at]
		switch a, b := eventsOf(first.tree), eventsOf(each.tree); {
		case definition.Equal(first.tree, each.tree):
		case len(a) > 0 && len(b) > 0 && haveOneBody(first, each):
			merged[at] = withHook(first, append(a, b...), first)
		case len(a) > 0 && len(b) > 0 && (!r.runs(a) || !r.runs(b)):
			if followsRevision = true; r.runs(b) {
				merged[at] = each
			}
		case len(a) > 0 && len(b) == 0 && haveOneBody(first, each):
			merged[at] = inPlaceOf(first, each)
		case len(a) == 0 && len(b) > 0 && haveOneBody(first, each):
			merged[at] = inPlaceOf(each, first)
		default:
			merged = append(merged, each)
		}
	}
	return merged, followsRevision
}

// runs reports whether this revision runs a hook with these events.
func (r *renderer) runs(events []string) bool {
	return slices.ContainsFunc(events, func(event string) bool {
		return r.Revision == 1 && strings.HasSuffix(event, "-install") || r.Revision > 1 && strings.HasSuffix(event, "-upgrade")
	})
}

func haveOneBody(a, b object) bool {
	one, other := maps.Clone(a.tree), maps.Clone(b.tree)
	delete(one, "metadata")
	delete(other, "metadata")
	return definition.Equal(one, other)
}

// inPlaceOf writes an ordinary object as early as the hook that is its copy, and never deletes it by that hook's policy.
func inPlaceOf(hook, ordinary object) object {
	parsed, _ := manifest.HookOf(hook.tree)
	if events := eventsOf(hook.tree); parsed.RunsToEnd || !slices.Contains(events, "pre-install") && !slices.Contains(events, "pre-upgrade") {
		return ordinary
	}
	return withHook(ordinary, []string{"pre-install", "pre-upgrade"}, hook)
}

func withHook(each object, events []string, weighted object) object {
	const weightAnnotation = "helm.sh/hook-weight"
	each.tree = definition.CloneObject(each.tree)
	slices.Sort(events)
	definition.Set(each.tree, definition.Fields("metadata", "annotations", hookAnnotation), strings.Join(slices.Compact(events), ","))
	if weight := annotation(weighted.tree, weightAnnotation); weight != "" {
		definition.Set(each.tree, definition.Fields("metadata", "annotations", weightAnnotation), weight)
	}
	return each
}
