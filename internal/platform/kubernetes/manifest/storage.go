package manifest

import (
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// StoredData names what deleting an object would lose.
func (Format) StoredData(object app.Object, memo app.Memo) string {
	data := storedIn(object.Normal)
	if data == "" || HasKeepPolicy(object.Normal) || slices.Contains(app.ReadMemo[Memo](memo).Borrowed, object.Key) {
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
	if data := storedIn(running.Normal); action == app.ActionRecreate && data != "" && HasKeepPolicy(running.Normal) {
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
