package manifest

import (
	"cmp"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

var replicasPath, replicasLocation = definition.Fields("spec", "replicas"), fieldLocation("spec", "replicas")

// PodTemplatePath returns the fields that lead to a workload's pod template, or nil.
func PodTemplatePath(key Key) []string {
	switch key.builtin() {
	case kindDeployment, kindStatefulSet, kindDaemonSet, kindReplicaSet, kindReplicationController, kindJob:
		return []string{"spec", "template"}
	case kindCronJob:
		return []string{"spec", "jobTemplate", "spec", "template"}
	}
	return nil
}

// rollsOut reports whether a kind's controller can replace its pods.
func rollsOut(key Key) bool {
	kind := key.builtin()
	return kind == kindDeployment || kind == kindStatefulSet || kind == kindDaemonSet
}

// rolloutBlocker says why a workload's controller would leave its pods on an old template, or returns "".
func rolloutBlocker(workload definition.Object) string {
	spec := objectAt(workload, "spec")
	partition := intAt(spec, "updateStrategy", "rollingUpdate", "partition")
	count, counted := definition.AsInt(spec["replicas"])
	switch kind := KeyOf(workload).builtin(); {
	case kind == kindReplicaSet || kind == kindReplicationController:
		return "a " + kind + " never replaces running pods"
	case definition.At[bool](spec, "paused"):
		return "it is paused"
	case definition.At[string](spec, "updateStrategy", "type") == "OnDelete":
		return "its update strategy is OnDelete"
	case counted && partition > 0 && partition >= count:
		return "its partition covers every pod"
	}
	return ""
}

// holdsOutdatedPods reports whether a live workload has pods on an old template that its controller will not replace.
func holdsOutdatedPods(live definition.Object) bool {
	outdated := intAt(live, "status", "replicas") > intAt(live, "status", "updatedReplicas") ||
		intAt(live, "status", "currentNumberScheduled") > intAt(live, "status", "updatedNumberScheduled")
	return outdated && rollsOut(KeyOf(live)) && (rolloutBlocker(live) != "" || intAt(live, "spec", "updateStrategy", "rollingUpdate", "partition") > 0)
}

// The places in a pod's spec that name a ConfigMap or a Secret whose content the pod reads.
var configReferencePaths = map[string][]definition.Path{
	kindConfigMap: mustParsePaths(
		"volumes[*].configMap.name", "volumes[*].projected.sources[*].configMap.name",
		"containers[*].envFrom[*].configMapRef.name", "containers[*].env[*].valueFrom.configMapKeyRef.name",
		"initContainers[*].envFrom[*].configMapRef.name", "initContainers[*].env[*].valueFrom.configMapKeyRef.name"),
	kindSecret: mustParsePaths(
		"volumes[*].secret.secretName", "volumes[*].projected.sources[*].secret.name",
		"containers[*].envFrom[*].secretRef.name", "containers[*].env[*].valueFrom.secretKeyRef.name",
		"initContainers[*].envFrom[*].secretRef.name", "initContainers[*].env[*].valueFrom.secretKeyRef.name"),
}

// ConfigReferences returns the ConfigMaps and Secrets that a workload's containers read, in order.
func ConfigReferences(workload definition.Object) []Key { return configReferences(workload, false) }

// OptionalReferences returns those of ConfigReferences without which the pods still start.
func OptionalReferences(workload definition.Object) []Key { return configReferences(workload, true) }

func configReferences(workload definition.Object, onlyOptional bool) []Key {
	key := KeyOf(workload)
	template := PodTemplatePath(key)
	if template == nil && key.builtin() != kindPod {
		return nil
	}
	pod := objectAt(workload, append(template, "spec")...)
	var references []Key
	for kind, patterns := range configReferencePaths {
		for _, pattern := range patterns {
			for _, path := range definition.Expand(pod, pattern) {
				reference, _ := definition.Get(pod, path[:len(path)-1])
				if name := secrets.StringAt(pod, path); name != "" && (!onlyOptional || definition.At[bool](reference, "optional")) {
					references = append(references, Key{Kind: kind, Namespace: key.Namespace, Name: name})
				}
			}
		}
	}
	slices.SortFunc(references, func(a, b Key) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return slices.Compact(references)
}

// dropAutoscaledReplicas takes spec.replicas out of the normal form of whatever an autoscaler among the objects scales.
func dropAutoscaledReplicas(objects []app.Object) {
	targets := map[Key]bool{}
	for _, object := range objects {
		if target, scales := scaleTarget(object.Source); scales {
			targets[target] = true
		}
	}
	for i, object := range objects {
		if len(targets) > 0 && targets[KeyOf(object.Source)] {
			objects[i].Normal = withoutReplicas(object.Normal)
		}
	}
}

func withoutReplicas(normal definition.Object) definition.Object {
	// The spec of a custom kind is shared with the source.
	normal = definition.CloneObject(normal)
	definition.Delete(normal, replicasPath)
	return normal
}

func scaleTarget(autoscaler definition.Object) (Key, bool) {
	key := KeyOf(autoscaler)
	if key.builtin() != kindAutoscaler && key.GroupKind() != "ScaledObject.keda.sh" {
		return Key{}, false
	}
	reference := objectAt(autoscaler, "spec", "scaleTargetRef")
	target := Key{
		Kind:      cmp.Or(definition.At[string](reference, "kind"), kindDeployment),
		Namespace: key.Namespace,
		Name:      definition.At[string](reference, "name"),
	}
	target.Group = cmp.Or(groupOf(definition.At[string](reference, "apiVersion"), target.Kind), builtinKinds[target.Kind].group)
	return target, true
}

// declaresReplicas reports whether the definition, and no autoscaler, sets an object's replicas.
func declaresReplicas(object app.Object) bool {
	return objectAt(object.Source, "spec")["replicas"] != nil && objectAt(object.Normal, "spec")["replicas"] != nil
}

// changesReplicas reports whether a difference in replicas is to be applied. Replicas that pass to
// an autoscaler, or back from one without being declared, stay as they are. Replicas that are no
// longer declared go to 1, unless someone else has scaled the workload.
func changesReplicas(wanted app.Object, difference definition.Difference, scaledByOthers bool) bool {
	return declaresReplicas(wanted) || difference.Kind == definition.Changed && !scaledByOthers
}

func isScaledByOthers(live definition.Object) bool {
	return replicasLocation.ownedByAny(managersOf(live), func(m manager) bool { return m.subresource == "scale" })
}
