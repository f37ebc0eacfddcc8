package kubeapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// Resource is a kind at one version, and where the server keeps it.
type Resource struct {
	Group, Version, Kind, Plural string
	Namespaced                   bool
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

func (r Resource) versionPath() string {
	if r.Group == "" {
		return "/api/" + r.Version
	}
	return "/apis/" + r.APIVersion()
}

// Ref names one object. Resource.Ref makes one.
type Ref struct {
	Resource
	Namespace string
	Name      string
}

// String gives the object's key, such as Deployment/shop/web or Certificate.cert-manager.io/shop/web.
func (r Ref) String() string {
	return manifest.Key{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}.String()
}

// check refuses a Ref that would address a whole collection.
func (r Ref) check() error {
	if r.Name == "" {
		return fmt.Errorf("%s needs a name", r)
	}
	if r.Namespaced && r.Namespace == "" {
		return fmt.Errorf("%s needs a namespace", r)
	}
	return nil
}

// Object is a live object, kept as JSON until someone needs more than its metadata.
// Readers share it: do not change it.
type Object struct {
	Ref
	Meta Meta
	// JSON is the whole object, with its apiVersion and kind.
	JSON []byte
	// Warnings are what the server said about the write that returned this object.
	Warnings []string

	subject Subject
}

// Meta is the part of an object's metadata that is read for every object.
type Meta struct {
	UID               string                  `json:"uid"`
	ResourceVersion   string                  `json:"resourceVersion"`
	Generation        int64                   `json:"generation"`
	Labels            map[string]string       `json:"labels"`
	OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
	Finalizers        []string                `json:"finalizers"`
	DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
}

// Subject is the object that an Event is about.
type Subject struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	UID  string `json:"uid"`
}

// NewObject reads the metadata of an object of a known resource.
func NewObject(resource Resource, data []byte) (*Object, error) {
	var head struct {
		Kind     string `json:"kind"`
		Metadata struct {
			Meta
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
		} `json:"metadata"`
		InvolvedObject json.RawMessage `json:"involvedObject"`
	}
	if err := kjson.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	if head.Metadata.Name == "" {
		return nil, errNotJSON
	}
	if head.Kind == "" { // The items of a built-in kind's list leave these out.
		prefix := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,`, resource.APIVersion(), resource.Kind)
		data = slices.Concat(prefix, bytes.TrimSpace(data)[1:])
	}
	object := &Object{Ref: resource.Ref(head.Metadata.Namespace, head.Metadata.Name), Meta: head.Metadata.Meta, JSON: data}
	if resource == Events && head.InvolvedObject != nil {
		if err := kjson.Unmarshal(head.InvolvedObject, &object.subject); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// Decode reads the object into a struct, or into a map with whole numbers as int64.
func Decode[T any](object *Object) (T, error) {
	var value T
	if err := kjson.Unmarshal(object.JSON, &value); err != nil {
		return value, fmt.Errorf("decoding %s: %w", object.Ref, err)
	}
	return value, nil
}

// Unstructured decodes the object into a copy that the caller may change.
func (o *Object) Unstructured() (*unstructured.Unstructured, error) {
	fields, err := Decode[map[string]any](o)
	return &unstructured.Unstructured{Object: fields}, err
}

// OwnedBy reports whether the object with this uid is among the owners.
func (o *Object) OwnedBy(uid string) bool {
	return slices.ContainsFunc(o.Meta.OwnerReferences, func(owner metav1.OwnerReference) bool { return string(owner.UID) == uid })
}
