package manifest

import (
	"encoding/base64"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// keptWhenUnset names, by kind, the field of a spec that keeps its value when the definition stops setting it.
var keptWhenUnset = map[string]string{kindClaim: "volumeName", kindJob: "completions"}

// Body returns what to apply, with force, to make the planned change and cause no restart beyond it.
// live is nil for a new object, and differences are those of the plan. The caller may change the result.
func Body(object app.Object, values secrets.Values, live definition.Object, differences []definition.Difference) definition.Object {
	key := KeyOf(object.Source)
	body := values.Fill(object.Source)
	if key.builtin() == kindSecret {
		data := objectAt(body, "data")
		for name, written := range objectAt(object.Source, "data") {
			if secrets.HasPlainPlaceholder(definition.At[string](written)) {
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
	setReplicas(body, object, live, ours, differences)
	if name, found := keptWhenUnset[key.builtin()]; found && objectAt(body, "spec")[name] == nil && objectAt(live, "spec")[name] != nil {
		definition.Set(body, definition.Fields("spec", name), objectAt(live, "spec")[name])
	}
	for _, names := range exactTextParts(key, live) {
		if !definition.AnyUnder(differences, names...) {
			sendLiveValue(body, live, ours, root, names)
		}
	}
	return body
}

// exactTextParts lists the parts of an object where even an equivalent value, such as 1024Mi
// for 1Gi, would restart pods or be refused.
func exactTextParts(key Key, live definition.Object) [][]string {
	parts := slices.Clone(immutableFields[key.builtin()])
	switch key.builtin() {
	case kindPod:
		for name := range objectAt(live, "spec") {
			parts = append(parts, []string{"spec", name})
		}
	case kindDeployment, kindStatefulSet, kindDaemonSet:
		parts = append(parts, PodTemplatePath(key))
	}
	return parts
}

// sendLiveValue puts into the body exactly what we own of a live part. Less would remove a field,
// and the definition's own text could differ from the live one.
func sendLiveValue(body, live definition.Object, ours *fieldpath.Set, schema *slot, names []string) {
	for _, name := range names {
		schema = schema.child(name)
	}
	path, ours := definition.Fields(names...), fieldLocation(names...).below(ours)
	if value, found := definition.Get(live, path); found && ours != nil {
		definition.Set(body, path, extractOwned(value, ours, schema))
	} else {
		definition.Delete(body, path)
	}
}

// resetDefaults writes into the body each default from which the live object differs. The server
// defaults only absent fields: an imagePullPolicy, once defaulted, stays when the image's tag changes.
func resetDefaults(body, live definition.Object, schema *slot) {
	if schema.form != formStruct || schema.atomic() {
		return
	}
	for name, value := range live {
		child := schema.child(name)
		if child == opaque || child.dropped || child.shared {
			continue
		}
		var byDefault definition.Node
		if child.stored {
			byDefault = child.defaultOf(body)
		}
		written, declared := body[name]
		switch {
		case child.keys != nil:
			liveItems := child.byIdentity(value)
			for _, item := range definition.Objects(written) {
				resetDefaults(item, objectAt(liveItems[child.identity(item)]), child.element)
			}
		case child.form == formStruct && declared:
			resetDefaults(objectAt(written), objectAt(value), child)
		case child.form == formStruct && (!child.pointer || byDefault != nil):
			part := definition.Object{}
			if resetDefaults(part, objectAt(value), child); len(part) > 0 {
				body[name] = part
			}
		case byDefault != nil && (!declared || !child.pointer && isZero(written, child.form)) && !sameValue(reduce(value, child), byDefault):
			body[name] = definition.Clone(byDefault)
		}
	}
}

// clearServiceAccount empties serviceAccountName and its deprecated alias, since the server fills each from the other.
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

// setReplicas changes replicas only where the plan said so. Leaving out replicas
// that we own would scale to 1, and sending replicas that we do not own would undo an autoscaler's work.
func setReplicas(body definition.Object, object app.Object, live definition.Object, ours *fieldpath.Set, differences []definition.Difference) {
	wanted, current := objectAt(object.Normal, "spec")["replicas"], objectAt(live, "spec")["replicas"]
	index := slices.IndexFunc(differences, func(difference definition.Difference) bool { return difference.Path.Is("spec", "replicas") })
	autoscaled := wanted == nil && (objectAt(object.Source, "spec")["replicas"] != nil || KeyOf(body).builtin() != "")
	switch {
	case current == nil || wanted == nil && !autoscaled:
	case index >= 0 && changesReplicas(object, differences[index], isScaledByOthers(live)):
		definition.Set(body, replicasPath, wanted)
	case replicasLocation.below(ours) != nil || declaresReplicas(object):
		definition.Set(body, replicasPath, current)
	default:
		definition.Delete(body, replicasPath)
	}
}
