package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// KeptOn reports whether an object's keep policy holds on an occasion. Helm's always does. Argo CD has one option for
// an object that leaves and one for a destroy. Either counts in a replace, whose delete cannot know if the object comes back.
func KeptOn(occasion app.Occasion, object definition.Object) bool {
	for option := range strings.SplitSeq(annotation(object, "argocd.argoproj.io/sync-options"), ",") {
		if option = strings.TrimSpace(option); option == "Prune=false" && occasion != app.Destroying || option == "Delete=false" && occasion != app.Leaving {
			return true
		}
	}
	return strings.EqualFold(strings.TrimSpace(annotation(object, "helm.sh/resource-policy")), "keep")
}

// StoredData names what deleting an object would lose.
func (Format) StoredData(object app.Object, memo app.Memo) string {
	data := storedIn(object.Normal)
	if data == "" || KeptOn(app.Leaving, object.Normal) || slices.Contains(app.ReadMemo[Memo](memo).Borrowed, object.Key) {
		return ""
	}
	return data
}

func storedIn(object definition.Object) string {
	switch key := KeyOf(object); key.builtin() {
	case kindClaim:
		return "the data in the volume claim " + key.Name
	case kindVolume:
		return "the persistent volume " + key.Name
	case kindNamespace:
		return "everything in the namespace " + key.Name
	case kindCRD:
		return "every " + definedKind(object).Kind + " in the cluster"
	case kindStatefulSet:
		if deletesClaims(object, "whenDeleted") {
			return "the volume claims of the StatefulSet " + key.Name
		}
	}
	return ""
}

// deletesClaims reports whether a StatefulSet's retention policy deletes its claims whenDeleted or whenScaled.
func deletesClaims(statefulSet definition.Object, when string) bool {
	spec := objectAt(statefulSet, "spec")
	return len(itemsAt(spec, "volumeClaimTemplates")) > 0 && objectAt(spec, "persistentVolumeClaimRetentionPolicy")[when] == "Delete"
}

// dataLostByUpdate lists the data that an update deletes. StoredData covers deleted objects.
func dataLostByUpdate(running, wanted app.Object, action app.Action) []string {
	// A keep policy does not prevent a recreation.
	if data := storedIn(running.Normal); action == app.ActionRecreate && data != "" && KeptOn(app.Leaving, running.Normal) {
		return []string{data}
	}
	if KeyOf(wanted.Normal).builtin() != kindStatefulSet || !deletesClaims(wanted.Normal, "whenScaled") {
		return nil
	}
	hadFirst, hadEnd, known := ordinalsOf(running.Normal)
	first, end, counted := ordinalsOf(wanted.Normal)
	if known && counted && hadEnd > hadFirst && (first > hadFirst || end < hadEnd) {
		return []string{"the volume claims of the pods that " + wanted.Key + " scales away"}
	}
	return nil
}

func ordinalsOf(statefulSet definition.Object) (first, end int64, counted bool) {
	first = intAt(statefulSet, "spec", "ordinals", "start")
	count, counted := definition.AsInt(objectAt(statefulSet, "spec")["replicas"])
	return first, first + count, counted
}

// unmetCapacity returns a claim's capacity while that is less than it requests, and else "".
func unmetCapacity(claim definition.Object) string {
	stated := objectAt(claim, "status", "capacity")["storage"]
	capacity, bound := parseQuantity(stated)
	if requested, _ := parseQuantity(objectAt(claim, "spec", "resources", "requests")["storage"]); !bound || capacity.Cmp(requested) >= 0 {
		return ""
	}
	return capacity.String()
}

// lowersUnmetRequest reports a request that falls, but stays above the capacity. Since 1.32 the server takes that in place:
// https://kubernetes.io/docs/concepts/storage/persistent-volumes/#recovering-from-failure-when-expanding-volumes
func lowersUnmetRequest(capacity string, difference definition.Difference) bool {
	return capacity != "" && growsStorage(definition.Difference{Path: difference.Path, From: capacity, To: difference.To})
}

// markEndpoints counts a recreated Service's declared Endpoints as recreated too: the server deletes them with it.
func (c classifier) markEndpoints(actions map[string]app.Action) {
	for _, object := range c.To.Objects {
		key := KeyOf(object.Normal)
		service := Key{Kind: kindService, Namespace: key.Namespace, Name: key.Name}
		if _, exists := c.from[object.Key]; exists && key.builtin() == "Endpoints" && actions[service.String()] == app.ActionRecreate {
			actions[object.Key] = app.ActionRecreate
		}
	}
}

// Scales reports whether an object is an autoscaler of the target.
func Scales(autoscaler definition.Object, target Key) bool {
	scaled, scales := scaleTarget(autoscaler)
	return scales && scaled == target
}
