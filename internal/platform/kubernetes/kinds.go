package kubernetes

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// tier orders the objects of one wave: each is written after what it needs, and deleted before it.
type tier int

const (
	tierNamespace tier = iota
	tierDefinition
	tierPolicy
	tierConfig
	tierBinding
	// Pods get environment variables for the Services that exist when they start.
	tierService
	tierWorkload
	tierOther
	// A webhook or an aggregated API that is registered before its pods run blocks other writes.
	tierInterceptor
)

var tiers = map[string]tier{
	"Namespace": tierNamespace, "CustomResourceDefinition": tierDefinition,
	"IngressClass": tierPolicy, "LimitRange": tierPolicy, "NetworkPolicy": tierPolicy, "PriorityClass": tierPolicy,
	"ResourceQuota": tierPolicy, "RuntimeClass": tierPolicy, "ServiceAccount": tierPolicy, "StorageClass": tierPolicy,
	"ClusterRole": tierConfig, "ConfigMap": tierConfig, "PersistentVolume": tierConfig, "Role": tierConfig, "Secret": tierConfig,
	"ClusterRoleBinding": tierBinding, "PersistentVolumeClaim": tierBinding, "RoleBinding": tierBinding,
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
	return slices.Contains([]tier{tierPolicy, tierConfig, tierBinding}, tierOf(object)) && kindOf(object) != "PersistentVolumeClaim"
}

// keepsTemplate reports a kind whose pod template is sent as the server has it, unless it changes.
func keepsTemplate(object app.Object) bool {
	return rollsOut(object) || kindOf(object) == "Job"
}

// rollsOut reports a kind that replaces its pods when its template changes.
func rollsOut(object app.Object) bool {
	return slices.Contains([]string{"DaemonSet", "Deployment", "StatefulSet"}, kindOf(object))
}

// conditions returns the messages of the conditions that have a status, by type.
func (l *liveObject) conditions(status string) map[string]string {
	messages := map[string]string{}
	for _, condition := range definition.Objects(l.tree, "status", "conditions") {
		if condition["status"] == status {
			messages[definition.At[string](condition, "type")] = strings.TrimSpace(definition.At[string](condition, "message"))
		}
	}
	return messages
}
