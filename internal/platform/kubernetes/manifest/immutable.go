package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

func under(prefix string, names ...string) [][]string {
	paths := make([][]string, len(names))
	for i, name := range names {
		paths[i] = strings.Split(prefix+name, ".")
	}
	return paths
}

// immutableFields lists, by kind, what the server refuses to change. Its rules
// are the Validate*Update functions in pkg/apis/*/validation of kubernetes/kubernetes.
var immutableFields = map[string][][]string{
	kindDeployment:  under("spec.", "selector"),
	kindDaemonSet:   under("spec.", "selector"),
	kindReplicaSet:  under("spec.", "selector"),
	kindStatefulSet: under("spec.", "selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"),
	kindJob: under("spec.", "template", "selector", "manualSelector", "completionMode", "podFailurePolicy", "successPolicy",
		"backoffLimitPerIndex", "managedBy"),
	kindSecret: under("", "type"),
	kindClaim:  under("spec.", "accessModes", "selector", "storageClassName", "volumeMode", "dataSource", "dataSourceRef", "resources.limits"),
	kindCRD:    under("spec.", "scope", "names.kind"),

	"CertificateSigningRequest": under("", "spec"),
	"ClusterRoleBinding":        under("", "roleRef"),
	"ControllerRevision":        under("", "data"),
	"CSIDriver":                 under("spec.", "attachRequired", "volumeLifecycleModes"),
	"CSIStorageCapacity":        under("", "nodeTopology", "storageClassName"),
	"EndpointSlice":             under("", "addressType"),
	"IngressClass":              under("spec.", "controller"),
	"IPAddress":                 under("spec.", "parentRef"),
	"PriorityClass":             under("", "value", "preemptionPolicy"),
	"ResourceClaim":             under("", "spec"),
	"ResourceClaimTemplate":     under("", "spec"),
	"ResourceQuota":             under("spec.", "scopes"),
	"RoleBinding":               under("", "roleRef"),
	"RuntimeClass":              under("", "handler"),
	"StorageClass":              under("", "provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
	"VolumeAttachment":          under("", "spec"),
	"VolumeAttributesClass":     under("", "driverName", "parameters"),
}

var mutableVolumeFields = []string{
	"capacity", "accessModes", "claimRef", "persistentVolumeReclaimPolicy", "storageClassName", "mountOptions", "volumeAttributesClassName",
}

// needsRecreation reports whether the server would refuse a difference in place, or silently ignore it.
func needsRecreation(kind string, from, to definition.Object, difference definition.Difference) bool {
	path := difference.Path
	if slices.ContainsFunc(immutableFields[kind], func(names []string) bool { return path.Under(names...) }) {
		return true
	}
	fromSpec, toSpec := objectAt(from, "spec"), objectAt(to, "spec")
	switch kind {
	case kindConfigMap, kindSecret:
		return definition.At[bool](from, "immutable") && (isContent(path) || path.Is("immutable"))
	case kindJob:
		return changesCompletions(fromSpec, toSpec)
	case kindService:
		return changesAddress(fromSpec, toSpec, difference)
	case kindClaim:
		return path.Is("spec", "volumeName") && difference.Kind == definition.Changed ||
			path.Under("spec", "resources") && !growsStorage(difference)
	case kindVolume:
		return path.Under("spec", "*") && !slices.Contains(mutableVolumeFields, path[1].Field) &&
			(path[1].Field != "nodeAffinity" || fromSpec["nodeAffinity"] != nil)
	case kindPod:
		return path.Under("spec") && !isImage(path) && (!path.Is("spec", "activeDeadlineSeconds") || !shortens(difference))
	}
	return false
}

func isContent(path definition.Path) bool {
	return path.Under("data") || path.Under("binaryData")
}

func isImage(path definition.Path) bool {
	return path.Is("spec", "containers", "*", "image") || path.Is("spec", "initContainers", "*", "image")
}

// changesCompletions allows what the server does: a Job that gains parallelism keeps its one
// defaulted completion, and an Indexed Job may change completions in step with parallelism.
func changesCompletions(from, to definition.Object) bool {
	_, had := jobCounts(from)
	parallelism, wanted := jobCounts(to)
	if from["completions"] == nil && wanted == nil {
		return false
	}
	return !definition.Equal(had, wanted) && (to["completionMode"] != "Indexed" || !definition.Equal(parallelism, wanted))
}

// jobCounts puts back the defaults that the normal form leaves out.
func jobCounts(job definition.Object) (parallelism, completions definition.Node) {
	parallelism, completions = job["parallelism"], job["completions"]
	if parallelism == nil {
		parallelism = definition.Int(1)
		if completions == nil {
			completions = parallelism
		}
	}
	return parallelism, completions
}

func changesAddress(from, to definition.Object, difference definition.Difference) bool {
	if from["type"] == "ExternalName" || to["type"] == "ExternalName" {
		return false
	}
	staysLoadBalancer := from["type"] == "LoadBalancer" && to["type"] == "LoadBalancer"
	switch path := difference.Path; {
	case path.Is("spec", "clusterIP"):
		// The server keeps a clusterIP that is no longer declared. That is wrong only for "None".
		return difference.Kind != definition.Removed || difference.From == "None"
	case path.Under("spec", "ipFamilies"):
		had, wanted := itemsAt(from, "ipFamilies"), itemsAt(to, "ipFamilies")
		return len(had) > 0 && len(wanted) > 0 && !definition.Equal(had[0], wanted[0])
	case path.Is("spec", "loadBalancerClass"):
		return staysLoadBalancer
	case path.Is("spec", "healthCheckNodePort"):
		return staysLoadBalancer && from["externalTrafficPolicy"] == "Local" && difference.Kind != definition.Removed
	}
	return false
}

func growsStorage(difference definition.Difference) bool {
	from, hadSize := parseQuantity(difference.From)
	to, hasSize := parseQuantity(difference.To)
	return difference.Path.Is("spec", "resources", "requests", "storage") && hadSize && hasSize && to.Cmp(from) > 0
}

func shortens(deadline definition.Difference) bool {
	from, hadDeadline := definition.AsInt(deadline.From)
	to, hasDeadline := definition.AsInt(deadline.To)
	return hasDeadline && (!hadDeadline || to < from)
}
