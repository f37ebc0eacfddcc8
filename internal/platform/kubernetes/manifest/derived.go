package manifest

import (
	"maps"
	"math"
	"regexp"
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

func clusterIPsOf(service definition.Object) definition.Node {
	return definition.List{service["clusterIP"]}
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
	for container := range containersOf(pod) {
		for port := range objectsAt(container, "ports") {
			if definition.Equal(port["hostPort"], port["containerPort"]) {
				delete(port, "hostPort")
			}
		}
	}
}

// normalizePodRequests: a bare Pod, unlike a template, gets its limits as requests.
func normalizePodRequests(pod definition.Object) {
	for container := range containersOf(objectAt(pod, "spec")) {
		resources := objectAt(container, "resources")
		dropEqualEntries(resources, "requests", objectAt(resources, "limits"))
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
	for claim := range objectsAt(statefulSet, "volumeClaimTemplates") {
		delete(claim, "apiVersion")
		delete(claim, "kind")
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
