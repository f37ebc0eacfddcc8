package kubeapi

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// Resource is a kind at one version, and where the server keeps it.
type Resource struct {
	Group      string
	Version    string
	Kind       string
	Plural     string
	Namespaced bool
}

// The resources that the provider itself asks for.
var (
	ConfigMaps   = Resource{"", "v1", "ConfigMap", "configmaps", true}
	Events       = Resource{"", "v1", "Event", "events", true}
	Namespaces   = Resource{"", "v1", "Namespace", "namespaces", false}
	Pods         = Resource{"", "v1", "Pod", "pods", true}
	Secrets      = Resource{"", "v1", "Secret", "secrets", true}
	Services     = Resource{"", "v1", "Service", "services", true}
	VolumeClaims = Resource{"", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", true}
	DaemonSets   = Resource{"apps", "v1", "DaemonSet", "daemonsets", true}
	Deployments  = Resource{"apps", "v1", "Deployment", "deployments", true}
	ReplicaSets  = Resource{"apps", "v1", "ReplicaSet", "replicasets", true}
	StatefulSets = Resource{"apps", "v1", "StatefulSet", "statefulsets", true}
	CronJobs     = Resource{"batch", "v1", "CronJob", "cronjobs", true}
	Jobs         = Resource{"batch", "v1", "Job", "jobs", true}
	Autoscalers  = Resource{"autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", true}
	Ingresses    = Resource{"networking.k8s.io", "v1", "Ingress", "ingresses", true}
	Leases       = Resource{"coordination.k8s.io", "v1", "Lease", "leases", true}
	CRDs         = Resource{"apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", false}

	ReplicationControllers = Resource{"", "v1", "ReplicationController", "replicationcontrollers", true}
)

// wellKnown lists what every supported server has, so that common kinds cost no request.
var wellKnown = []Resource{
	ConfigMaps, Events, Namespaces, Pods, Secrets, Services, VolumeClaims, DaemonSets, Deployments,
	ReplicaSets, StatefulSets, CronJobs, Jobs, Autoscalers, Ingresses, Leases, CRDs, ReplicationControllers,
	{"", "v1", "Endpoints", "endpoints", true},
	{"", "v1", "LimitRange", "limitranges", true},
	{"", "v1", "Node", "nodes", false},
	{"", "v1", "PersistentVolume", "persistentvolumes", false},
	{"", "v1", "PodTemplate", "podtemplates", true},
	{"", "v1", "ResourceQuota", "resourcequotas", true},
	{"", "v1", "ServiceAccount", "serviceaccounts", true},
	{"admissionregistration.k8s.io", "v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", false},
	{"admissionregistration.k8s.io", "v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", false},
	{"apiregistration.k8s.io", "v1", "APIService", "apiservices", false},
	{"discovery.k8s.io", "v1", "EndpointSlice", "endpointslices", true},
	{"networking.k8s.io", "v1", "IngressClass", "ingressclasses", false},
	{"networking.k8s.io", "v1", "NetworkPolicy", "networkpolicies", true},
	{"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", false},
	{"policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets", true},
	{"rbac.authorization.k8s.io", "v1", "ClusterRole", "clusterroles", false},
	{"rbac.authorization.k8s.io", "v1", "ClusterRoleBinding", "clusterrolebindings", false},
	{"rbac.authorization.k8s.io", "v1", "Role", "roles", true},
	{"rbac.authorization.k8s.io", "v1", "RoleBinding", "rolebindings", true},
	{"scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", false},
	{"storage.k8s.io", "v1", "CSIDriver", "csidrivers", false},
	{"storage.k8s.io", "v1", "StorageClass", "storageclasses", false},
}

// Ref names an object of this resource. A cluster-scoped resource ignores the namespace.
func (r Resource) Ref(namespace, name string) Ref {
	if !r.Namespaced {
		namespace = ""
	}
	return Ref{Resource: r, Namespace: namespace, Name: name}
}

// APIVersion is the group and version as a manifest writes them.
func (r Resource) APIVersion() string {
	return schema.GroupVersion{Group: r.Group, Version: r.Version}.String()
}

// BuiltIn reports whether the kind is one of Kubernetes' own.
func (r Resource) BuiltIn() bool {
	return manifest.Key{Group: r.Group, Kind: r.Kind}.GroupKind() == r.Kind
}

// SameKind reports whether both are one kind, at whatever version.
func (r Resource) SameKind(other Resource) bool {
	return r.Group == other.Group && r.Kind == other.Kind
}

// hasName accepts the spellings that kubectl does: Deployment, deployment, deployments.
func (r Resource) hasName(name string) bool {
	return strings.EqualFold(r.Kind, name) || strings.EqualFold(r.Plural, name)
}

func (r Resource) versionPath() string {
	if r.Group == "" {
		return "/api/" + r.Version
	}
	return "/apis/" + r.APIVersion()
}
