package manifest

import (
	"encoding/base64"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// This file holds the defaults that depend on other fields. A default's function gets its
// siblings as written or normalized; a normalize function gets them normalized.

// imageReference matches the outline of [host/]path[:tag][@digest]. The server
// reads no tag from a reference that it cannot parse, such as an unfilled template.
var imageReference = regexp.MustCompile(`^(?:[A-Za-z0-9.:\[\]-]+/)?[a-z0-9][a-z0-9._/-]*(?::([\w.-]+))?(@.+)?$`)

func pullPolicyOf(imageField string) func(definition.Object) definition.Node {
	return func(siblings definition.Object) definition.Node {
		image := definition.At[string](siblings, imageField)
		if secrets.HasPlaceholder(image) {
			return nil
		}
		// Nearly every image has a tag other than latest, and skips the slow regular expression.
		if last := image[strings.LastIndexByte(image, '/')+1:]; !strings.Contains(last, ":") || strings.Contains(last, ":latest") {
			if parts := imageReference.FindStringSubmatch(image); parts != nil && (parts[1] == "latest" || parts[1]+parts[2] == "") {
				return "Always"
			}
		}
		return "IfNotPresent"
	}
}

func backoffLimitOf(job definition.Object) definition.Node {
	if job["backoffLimitPerIndex"] != nil {
		return definition.Int(math.MaxInt32)
	}
	return definition.Int(6)
}

func podReplacementPolicyOf(job definition.Object) definition.Node {
	if job["podFailurePolicy"] != nil {
		return "Failed"
	}
	return "TerminatingOrFailed"
}

func reachableFromOutside(service definition.Object) bool {
	return is("type", "NodePort", "LoadBalancer")(service) ||
		is("type", "", "ClusterIP")(service) && len(itemsAt(service, "externalIPs")) > 0
}

func ipFamilyPolicyOf(service definition.Object) definition.Node {
	if service["clusterIP"] == "None" && len(objectAt(service, "selector")) == 0 {
		return "RequireDualStack"
	}
	return "SingleStack"
}

// ipFamiliesOf assumes that the cluster's first family is IPv4. On other clusters the memo holds the assigned families.
func ipFamiliesOf(service definition.Object) definition.Node {
	policy := service["ipFamilyPolicy"]
	if policy == nil {
		policy = ipFamilyPolicyOf(service)
	}
	if policy == "SingleStack" {
		return definition.List{"IPv4"}
	}
	return definition.List{"IPv4", "IPv6"}
}

func policyTypesOf(policy definition.Object) definition.Node {
	if len(itemsAt(policy, "egress")) > 0 {
		return definition.List{"Egress", "Ingress"}
	}
	return definition.List{"Ingress"}
}

func singularOf(names definition.Object) definition.Node {
	return strings.ToLower(definition.At[string](names, "kind"))
}

func listKindOf(names definition.Object) definition.Node {
	return definition.At[string](names, "kind") + "List"
}

var defaultMetrics = definition.List{definition.Object{
	"type": "Resource",
	"resource": definition.Object{
		"name":   "cpu",
		"target": definition.Object{"type": "Utilization", "averageUtilization": definition.Int(80)},
	},
}}

func scalingPolicy(kind string, value int64) definition.Object {
	return definition.Object{"type": kind, "value": definition.Int(value), "periodSeconds": definition.Int(15)}
}

var defaultScaling = map[string]definition.Object{
	"scaleUp": {
		"stabilizationWindowSeconds": definition.Int(0),
		"policies":                   definition.List{scalingPolicy("Pods", 4), scalingPolicy("Percent", 100)},
	},
	"scaleDown": {"policies": definition.List{scalingPolicy("Percent", 100)}},
}

func normalizeScalingBehavior(behavior definition.Object) {
	for direction, defaults := range defaultScaling {
		dropEqualEntries(behavior, direction, defaults)
	}
}

// normalizeHostPorts: on the host's network, a pod's hostPort is its containerPort.
func normalizeHostPorts(pod definition.Object) {
	if !definition.At[bool](pod, "hostNetwork") {
		return
	}
	for _, container := range containersOf(pod) {
		for _, port := range definition.Objects(container, "ports") {
			if definition.Equal(port["hostPort"], port["containerPort"]) {
				delete(port, "hostPort")
			}
		}
	}
}

func fillEmptyDir(volume definition.Object) {
	if len(volume) == 1 && volume["name"] != nil {
		volume["emptyDir"] = definition.Object{}
	}
}

func normalizeSessionAffinity(service definition.Object) {
	if is("sessionAffinity", "", "None")(service) {
		delete(service, "sessionAffinityConfig")
	}
}

// normalizeLimitRange: default defaults to max, and defaultRequest to default or else min.
func normalizeLimitRange(limit definition.Object) {
	if limit["type"] != "Container" {
		return
	}
	requests := definition.Object{}
	for _, source := range []string{"min", "max", "default"} {
		maps.Copy(requests, objectAt(limit, source))
	}
	dropEqualEntries(limit, "defaultRequest", requests)
	dropEqualEntries(limit, "default", objectAt(limit, "max"))
}

func normalizeClaimTemplates(statefulSet definition.Object) {
	for _, claim := range definition.Objects(statefulSet, "volumeClaimTemplates") {
		delete(claim, "apiVersion")
		delete(claim, "kind")
		// The controller makes each claim in the StatefulSet's namespace. HashiCorp's provider writes "default" here.
		delete(objectAt(claim, "metadata"), "namespace")
	}
}

// normalizeInheritedLabels: a Job or ReplicationController without labels gets its template's.
func normalizeInheritedLabels(workload definition.Object) {
	metadata := objectAt(workload, "metadata")
	if definition.Equal(metadata["labels"], objectAt(workload, "spec", "template", "metadata", "labels")) {
		delete(metadata, "labels")
	}
}

func normalizeReplicationController(controller definition.Object) {
	normalizeInheritedLabels(controller)
	spec := objectAt(controller, "spec")
	if definition.Equal(spec["selector"], objectAt(spec, "template", "metadata", "labels")) {
		delete(spec, "selector")
	}
}

// dropEqualEntries removes from a mapping what its defaults say too.
func dropEqualEntries(parent definition.Object, name string, defaults definition.Object) {
	dropEntries(parent, name, func(key string, value definition.Node) bool {
		byDefault, found := defaults[key]
		return found && definition.Equal(value, byDefault)
	})
}

const (
	ownAnnotationPrefix   = "appdeploy/"
	lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
	// packedLastAppliedAnnotation is where kustomization_resource keeps a manifest that is too large for kubectl's.
	packedLastAppliedAnnotation = "kustomization.kubestack.com/last-applied-config-gzip"
)

// bookkeepingPrefixes start the annotations that tools and controllers keep
// for themselves, and that a manifest holds only when it was copied from a cluster.
var bookkeepingPrefixes = []string{
	ownAnnotationPrefix,
	lastAppliedAnnotation, packedLastAppliedAnnotation,
	"deployment.kubernetes.io/",
	"deprecated.daemonset.template.generation",
	"batch.kubernetes.io/job-tracking",
	"autoscaling.alpha.kubernetes.io/conditions",
	"autoscaling.alpha.kubernetes.io/current-metrics",
	"pv.kubernetes.io/bind-completed",
	"pv.kubernetes.io/bound-by-controller",
	"volume.kubernetes.io/storage-provisioner",
	"volume.beta.kubernetes.io/storage-provisioner",
	"kubernetes.io/service-account.uid",
}

func dropBookkeeping(metadata definition.Object) {
	dropEntries(metadata, "annotations", func(name string, _ definition.Node) bool {
		return name != waveAnnotation &&
			slices.ContainsFunc(bookkeepingPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

// renameServiceAccount replaces the deprecated serviceAccount, which the server ignores once the object has a serviceAccountName.
func renameServiceAccount(pod definition.Object) {
	if name := definition.At[string](pod, "serviceAccount"); name != "" && is("serviceAccountName", "")(pod) {
		pod["serviceAccountName"] = name
	}
	delete(pod, "serviceAccount")
}

// mergeStringData moves stringData into data, as the server does. Otherwise a key dropped from stringData
// would stay in the Secret. Text with a placeholder is encoded once it is filled.
func mergeStringData(secret definition.Object) {
	data := objectAt(secret, "data")
	// A template encodes a placeholder under data like any other value.
	for name := range data {
		if plain := secrets.DecodeBase64(definition.At[string](data, name)); secrets.HasPlainPlaceholder(plain) {
			data[name] = plain
		}
	}
	for name, value := range objectAt(secret, "stringData") {
		if data == nil {
			data = definition.Object{}
			secret["data"] = data
		}
		text, _ := value.(string)
		if !secrets.HasPlainPlaceholder(text) {
			text = base64.StdEncoding.EncodeToString([]byte(text))
		}
		data[name] = text
	}
	delete(secret, "stringData")
}

func dropNameLabel(namespace definition.Object) {
	dropEntries(objectAt(namespace, "metadata"), "labels", func(name string, _ definition.Node) bool {
		return name == "kubernetes.io/metadata.name"
	})
}

func dropProtectionFinalizers(storage definition.Object) {
	metadata := objectAt(storage, "metadata")
	if finalizers, ok := metadata["finalizers"].(definition.List); ok {
		metadata["finalizers"] = slices.DeleteFunc(finalizers, func(finalizer definition.Node) bool {
			return finalizer == "kubernetes.io/pvc-protection" || finalizer == "kubernetes.io/pv-protection"
		})
	}
}

// dropGeneratedSelector removes the labels by which the server ties pods to
// their Job. The server refuses labels that were copied from an earlier Job.
func dropGeneratedSelector(job definition.Object) {
	spec := objectAt(job, "spec")
	if definition.At[bool](spec, "manualSelector") {
		return
	}
	generated := func(label string, _ definition.Node) bool {
		label = strings.TrimPrefix(label, "batch.kubernetes.io/")
		return label == "controller-uid" || label == "job-name"
	}
	dropEntries(objectAt(spec, "selector"), "matchLabels", generated)
	dropEntries(objectAt(spec, "template", "metadata"), "labels", generated)
	if labels := objectAt(job, "metadata", "labels"); labels["controller-uid"] != nil || labels["batch.kubernetes.io/controller-uid"] != nil {
		dropEntries(objectAt(job, "metadata"), "labels", generated)
	}
}

// dropAggregatedRules leaves the rules of an aggregated role to its controller, which overwrites them.
func dropAggregatedRules(role definition.Object) {
	if role["aggregationRule"] != nil {
		delete(role, "rules")
	}
}
