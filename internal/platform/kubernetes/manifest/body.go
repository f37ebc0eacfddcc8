package manifest

import (
	"encoding/base64"
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// stickyFields names the field of a spec that keeps its value when the definition stops setting it.
var stickyFields = map[string]string{kindClaim: "volumeName", kindJob: "completions"}

// Body returns what to apply, with force, to bring an object to its wanted
// form at no more than the planned cost. live is nil for an object that is made
// anew, and differences are those of the plan. The caller may change the result.
func Body(object app.Object, values secrets.Values, live definition.Object, differences []definition.Difference) definition.Object {
	key := KeyOf(object.Source)
	body := values.Fill(object.Source)
	if key.builtin() == kindSecret {
		data := objectAt(body, "data")
		for name, written := range objectAt(object.Source, "data") {
			if isPlaceholder(written) {
				data[name] = base64.StdEncoding.EncodeToString([]byte(definition.At[string](data, name)))
			}
		}
	}
	if live == nil {
		return body
	}
	root, ours := slotOf(body), ourFields(managersOf(live))
	resetDefaults(body, live, root)
	clearServiceAccount(body, differences)
	settleCount(body, object, live, ours, differences)
	if name, sticks := stickyFields[key.builtin()]; sticks && objectAt(body, "spec")[name] == nil && objectAt(live, "spec")[name] != nil {
		definition.Set(body, definition.Fields("spec", name), objectAt(live, "spec")[name])
	}
	for _, names := range delicateParts(key, live) {
		if !anyUnder(differences, names...) {
			leaveAsItIs(body, live, ours, root, names)
		}
	}
	return body
}

func anyUnder(differences []definition.Difference, names ...string) bool {
	return slices.ContainsFunc(differences, func(difference definition.Difference) bool { return difference.Path.Under(names...) })
}

// delicateParts lists the parts of an object in which a mere respelling would restart pods, or be refused.
func delicateParts(key Key, live definition.Object) [][]string {
	parts := slices.Clone(immutableFields[key.builtin()])
	switch key.builtin() {
	case kindPod:
		for name := range maps.Keys(objectAt(live, "spec")) {
			parts = append(parts, []string{"spec", name})
		}
	case kindDeployment, kindStatefulSet, kindDaemonSet:
		parts = append(parts, PodTemplatePath(key))
	}
	return parts
}

// leaveAsItIs puts in the body what we own of a live part: no less, which
// would remove something, and no more, which could be another spelling.
func leaveAsItIs(body, live definition.Object, ours fieldSet, root *slot, names []string) {
	place := root
	for _, name := range names {
		place, ours = place.child(name), objectAt(ours, "f:"+name)
	}
	path := definition.Fields(names...)
	if value, found := definition.Get(live, path); found && ours != nil {
		definition.Set(body, path, extract(value, ours, place))
	} else {
		definition.Delete(body, path)
	}
}

// resetDefaults spells out each default that the live object has left. The
// server fills in only what is missing: an imagePullPolicy, once defaulted,
// outlives the tag that it came from.
func resetDefaults(body, live definition.Object, place *slot) {
	if place.form != formStruct || place.atomic() {
		return
	}
	for name, value := range live {
		child := place.child(name)
		if child == opaque || child.dropped || child.shared {
			continue
		}
		var fallback definition.Node
		if child.stored {
			fallback = child.fallback(body)
		}
		written, declared := body[name]
		switch {
		case child.keys != nil:
			liveItems := child.byIdentity(value)
			for item := range objectsAt(written) {
				resetDefaults(item, objectAt(liveItems[child.identity(item)]), child.element)
			}
		case child.form == formStruct && declared:
			resetDefaults(objectAt(written), objectAt(value), child)
		case child.form == formStruct && (!child.pointer || fallback != nil):
			part := definition.Object{}
			if resetDefaults(part, objectAt(value), child); len(part) > 0 {
				body[name] = part
			}
		case fallback != nil && (!declared || !child.pointer && isZero(written, child.form)) && !sameValue(reduce(value, child), fallback):
			body[name] = definition.Clone(fallback)
		}
	}
}

// clearServiceAccount empties both twins, since either would restore the other.
func clearServiceAccount(body definition.Object, differences []definition.Difference) {
	for _, difference := range differences {
		parent, last := difference.Path[:len(difference.Path)-1], difference.Path[len(difference.Path)-1]
		if difference.Kind != definition.Removed || last.Field != "serviceAccountName" ||
			!parent.Is(append(PodTemplatePath(KeyOf(body)), "spec")...) || KeyOf(body).builtin() == "" {
			continue
		}
		node, _ := definition.Get(body, parent)
		if pod := objectAt(node); pod != nil && is("serviceAccountName", "")(pod) {
			pod["serviceAccountName"], pod["serviceAccount"] = "", ""
		}
	}
}

// settleCount changes replicas only where the plan said so. Leaving out a count
// that we own would scale to 1, and sending one that we do not own would fight its owner.
func settleCount(body definition.Object, object app.Object, live definition.Object, ours fieldSet, differences []definition.Difference) {
	wanted, current := objectAt(object.Normal, "spec")["replicas"], objectAt(live, "spec")["replicas"]
	index := slices.IndexFunc(differences, func(difference definition.Difference) bool { return difference.Path.Is("spec", "replicas") })
	autoscaled := wanted == nil && (objectAt(object.Source, "spec")["replicas"] != nil || KeyOf(body).builtin() != "")
	switch {
	case current == nil || wanted == nil && !autoscaled:
	case index >= 0 && setsCount(object, differences[index], isScaledByOthers(live)):
		definition.Set(body, replicasPath, wanted)
	case objectAt(ours, "f:spec", "f:replicas") != nil || declaresCount(object):
		definition.Set(body, replicasPath, current)
	default:
		definition.Delete(body, replicasPath)
	}
}
