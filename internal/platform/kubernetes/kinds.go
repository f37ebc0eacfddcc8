package kubernetes

import (
	"cmp"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// tier orders the objects of one wave: each is written after what it needs, and deleted before it.
type tier int

const (
	tierNamespace tier = iota
	tierDefinition
	tierPolicy
	tierConfig
	tierBinding
	tierService
	tierWorkload
	tierOther
	// A webhook or an aggregated API that is registered before its pods run blocks other writes.
	tierInterceptor
)

var tiers = map[string]tier{
	"Namespace":                tierNamespace,
	"CustomResourceDefinition": tierDefinition,

	"IngressClass": tierPolicy, "LimitRange": tierPolicy, "NetworkPolicy": tierPolicy, "PriorityClass": tierPolicy,
	"ResourceQuota": tierPolicy, "RuntimeClass": tierPolicy, "ServiceAccount": tierPolicy, "StorageClass": tierPolicy,

	"ClusterRole": tierConfig, "ConfigMap": tierConfig, "PersistentVolume": tierConfig, "Role": tierConfig, "Secret": tierConfig,

	"ClusterRoleBinding": tierBinding, "PersistentVolumeClaim": tierBinding, "RoleBinding": tierBinding,

	// Pods get environment variables for the Services that exist when they start.
	"Service": tierService,

	"CronJob": tierWorkload, "DaemonSet": tierWorkload, "Deployment": tierWorkload, "Job": tierWorkload, "Pod": tierWorkload,
	"ReplicaSet": tierWorkload, "ReplicationController": tierWorkload, "StatefulSet": tierWorkload,

	"APIService": tierInterceptor, "MutatingWebhookConfiguration": tierInterceptor, "ValidatingWebhookConfiguration": tierInterceptor,
	"ValidatingAdmissionPolicyBinding": tierInterceptor,
}

func tierOf(object app.Object) tier {
	if known, ok := tiers[kindOf(object)]; ok {
		return known
	}
	return tierOther
}

// kindOf is the kind, with its group unless it is a built-in one.
func kindOf(object app.Object) string {
	return keyOf(object).GroupKind()
}

func isNamespace(object app.Object) bool {
	return tierOf(object) == tierNamespace
}

func isWorkload(object app.Object) bool {
	return tierOf(object) == tierWorkload
}

// isInert reports that an object has no status, so that a wait need not poll it.
func isInert(object app.Object) bool {
	switch tierOf(object) {
	case tierPolicy, tierConfig, tierBinding:
		return kindOf(object) != "PersistentVolumeClaim"
	default:
		return false
	}
}

func inWriteOrder(objects []app.Object) []app.Object {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b app.Object) int { return cmp.Compare(tierOf(a), tierOf(b)) })
}

// definitionFor finds the CRD of an object's kind among others.
func definitionFor(object app.Object, among []app.Object) (app.Object, bool) {
	key := keyOf(object)
	for _, candidate := range among {
		if tierOf(candidate) == tierDefinition && definedKind(candidate) == (manifest.Key{Group: key.Group, Kind: key.Kind}) {
			return candidate, true
		}
	}
	return app.Object{}, false
}

func definedKind(crd app.Object) manifest.Key {
	return manifest.Key{
		Group: definition.At[string](crd.Normal, "spec", "group"),
		Kind:  definition.At[string](crd.Normal, "spec", "names", "kind"),
	}
}

// keepsTemplate reports a kind whose pod template is sent as the server has it, unless it changes.
func keepsTemplate(object app.Object) bool {
	return rollsOut(object) || kindOf(object) == "Job"
}

// rollsOut reports a kind that replaces its pods when its template changes.
func rollsOut(object app.Object) bool {
	return slices.Contains([]string{"DaemonSet", "Deployment", "StatefulSet"}, kindOf(object))
}
