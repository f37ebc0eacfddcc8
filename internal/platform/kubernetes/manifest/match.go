package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// MatchLive returns the running object's normal form, made to agree with the wanted one wherever the
// live object already does. State shows only drift, so it lacks what the server, controllers and
// webhooks have added or rewritten, and writing any of that out in the definition changes nothing.
//
// shown is what a refresh makes of the live object now. A value that was changed since state was saved
// stays a difference, because Terraform plans again at apply and demands the same answer.
func (m *Memo) MatchLive(running, wanted app.Object, shown, live definition.Object) definition.Object {
	remembered := m.Records[wanted.Key]
	whole := normalOf(typedAs(live, wanted.Normal))
	declared, _ := remembered.project(wanted, live)
	matched := definition.CloneObject(running.Normal)
	since, unmet := definition.Diff(running.Normal, shown), definition.Diff(declared, wanted.Normal)
	differences, count := definition.Diff(running.Normal, wanted.Normal), 0
	for _, difference := range differences {
		path := difference.Path
		value, found := definition.Get(whole, path)
		switch {
		case overlaps(since, path) || len(secrets.NamesIn(difference.To)) > 0 || isInstruction(path):
			continue
		case difference.Kind == definition.Removed && !found && sameLengths(whole, wanted.Normal, path):
			definition.Delete(matched, path)
		case found && difference.Kind != definition.Removed && definition.Equal(value, difference.To) && sameLengths(whole, wanted.Normal, path),
			found && difference.To != nil && onlyAdds(difference) && !overlaps(unmet, path):
			definition.Set(matched, path, definition.Clone(difference.To))
			orderLike(matched, whole, path)
		default:
			continue
		}
		count++
	}
	switch {
	case count == 0:
		return running.Normal
	case count < len(differences):
		return renormalized(matched)
	}
	// Deleting a mapping's last field leaves the mapping, and an added item may stand elsewhere than wanted.
	if slices.ContainsFunc(definition.Diff(matched, wanted.Normal), func(left definition.Difference) bool { return left.Kind == definition.Changed }) {
		return renormalized(matched)
	}
	return wanted.Normal
}

// WithSteadyCount returns a live object to match against, with a count that stays the same from a plan to its apply.
// That matters where the definition begins to declare one. An autoscaler among the running objects may move it until the
// apply has deleted that, so the count is always written. Otherwise a built-in workload has the one that the refresh saw.
func WithSteadyCount(live definition.Object, running, wanted app.Object, all []app.Object, refreshed *int) definition.Object {
	if !declaresReplicas(wanted) || declaresReplicas(running) {
		return live
	}
	key := KeyOf(running.Source)
	if slices.ContainsFunc(all, func(other app.Object) bool { return Scales(other.Source, key) }) {
		// Any other count will do. To leave it out would not, since that means 1.
		count, _ := definition.AsInt(objectAt(wanted.Normal, "spec")["replicas"])
		return withReplicas(live, count+1)
	}
	if refreshed != nil && key.builtin() != "" {
		return withReplicas(live, int64(*refreshed))
	}
	return live
}

func withReplicas(live definition.Object, count int64) definition.Object {
	live = definition.CloneObject(live)
	definition.Set(live, replicasPath, definition.Int(count))
	return live
}

// sameLengths reports whether each position on a path means the same item in both trees.
func sameLengths(a, b definition.Object, path definition.Path) bool {
	for depth, step := range path {
		x, _ := definition.Get(a, path[:depth])
		y, _ := definition.Get(b, path[:depth])
		if step.Kind == definition.IndexStep && len(itemsAt(x)) != len(itemsAt(y)) {
			return false
		}
	}
	return true
}

func onlyAdds(difference definition.Difference) bool {
	from, isList := definition.Items(difference.From)
	to := itemsAt(difference.To)
	return difference.Kind == definition.Added || isList && len(to) > len(from) && !slices.ContainsFunc(from, func(item definition.Node) bool {
		return !slices.ContainsFunc(to, func(other definition.Node) bool { return definition.Equal(item, other) })
	})
}

// orderLike sorts the keyed list that has just got the item at a path as the live object has it.
func orderLike(object, live definition.Object, path definition.Path) {
	list := path[:len(path)-1]
	schema := slotOf(object).at(list)
	if !schema.ordered {
		return
	}
	items, _ := definition.Get(object, list)
	liveItems, _ := definition.Get(live, list)
	position := func(item definition.Node) int {
		return slices.IndexFunc(itemsAt(liveItems), func(other definition.Node) bool { return schema.identity(other) == schema.identity(item) })
	}
	slices.SortStableFunc(itemsAt(items), func(a, b definition.Node) int { return position(a) - position(b) })
}

// isInstruction reports whether a path is that of an annotation which the provider may act on, such as a
// keep policy or a wave. Those are read from the definition in state, so they have to be applied.
func isInstruction(path definition.Path) bool {
	return path.Is("metadata", "annotations", "*") && slices.ContainsFunc([]string{ownAnnotationPrefix, "helm.sh/", "argocd.argoproj.io/sync-", "argocd.argoproj.io/hook"},
		func(prefix string) bool { return strings.HasPrefix(path[2].Field, prefix) })
}
