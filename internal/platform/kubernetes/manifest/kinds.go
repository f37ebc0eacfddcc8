package manifest

import (
	"reflect"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/definition"
)

// The kinds that more than one rule names.
const (
	kindAutoscaler            = "HorizontalPodAutoscaler"
	kindClaim                 = "PersistentVolumeClaim"
	kindConfigMap             = "ConfigMap"
	kindCRD                   = "CustomResourceDefinition"
	kindCronJob               = "CronJob"
	kindDaemonSet             = "DaemonSet"
	kindDeployment            = "Deployment"
	kindJob                   = "Job"
	kindNamespace             = "Namespace"
	kindPod                   = "Pod"
	kindReplicaSet            = "ReplicaSet"
	kindReplicationController = "ReplicationController"
	kindSecret                = "Secret"
	kindService               = "Service"
	kindStatefulSet           = "StatefulSet"
	kindVolume                = "PersistentVolume"
)

type builtinKind struct {
	group         string
	clusterScoped bool
	// types holds the Go type of each apiVersion. Other versions are compared as written.
	types map[string]reflect.Type
}

var builtinKinds = listBuiltinKinds()

func listBuiltinKinds() map[string]builtinKind {
	kinds := map[string]builtinKind{}
	add := func(apiVersion string, clusterScoped bool, types ...reflect.Type) {
		for _, goType := range types {
			name := strings.ToUpper(goType.Name()[:1]) + goType.Name()[1:]
			if _, known := kinds[name]; !known {
				group := apiVersion[:max(strings.IndexByte(apiVersion, '/'), 0)]
				kinds[name] = builtinKind{group: group, clusterScoped: clusterScoped, types: map[string]reflect.Type{}}
			}
			kinds[name].types[apiVersion] = goType
		}
	}
	const namespaced, clusterScoped = false, true
	add("v1", namespaced, of[corev1.ConfigMap](), of[corev1.Endpoints](), of[corev1.Event](), of[corev1.LimitRange](), //nolint:staticcheck // manifests still hold Endpoints
		of[corev1.PersistentVolumeClaim](), of[corev1.Pod](), of[corev1.PodTemplate](), of[corev1.ReplicationController](),
		of[corev1.ResourceQuota](), of[corev1.Secret](), of[corev1.Service](), of[corev1.ServiceAccount]())
	add("v1", clusterScoped, of[corev1.Namespace](), of[corev1.Node](), of[corev1.PersistentVolume]())
	add("admissionregistration.k8s.io/v1", clusterScoped,
		of[admissionv1.MutatingAdmissionPolicy](), of[admissionv1.MutatingAdmissionPolicyBinding](), of[admissionv1.MutatingWebhookConfiguration](),
		of[admissionv1.ValidatingAdmissionPolicy](), of[admissionv1.ValidatingAdmissionPolicyBinding](), of[admissionv1.ValidatingWebhookConfiguration]())
	add("apiextensions.k8s.io/v1", clusterScoped, of[customResourceDefinition]())
	add("apiregistration.k8s.io/v1", clusterScoped, of[aPIService]())
	add("apps/v1", namespaced, of[appsv1.ControllerRevision](), of[appsv1.DaemonSet](), of[appsv1.Deployment](), of[appsv1.ReplicaSet](), of[appsv1.StatefulSet]())
	add("autoscaling/v1", namespaced, of[autoscalingv1.HorizontalPodAutoscaler]())
	add("autoscaling/v2", namespaced, of[autoscalingv2.HorizontalPodAutoscaler]())
	add("batch/v1", namespaced, of[batchv1.CronJob](), of[batchv1.Job]())
	add("certificates.k8s.io/v1", clusterScoped, of[certificatesv1.CertificateSigningRequest](), of[certificatesv1.ClusterTrustBundle]())
	add("coordination.k8s.io/v1", namespaced, of[coordinationv1.Lease]())
	add("discovery.k8s.io/v1", namespaced, of[discoveryv1.EndpointSlice]())
	add("flowcontrol.apiserver.k8s.io/v1", clusterScoped, of[flowcontrolv1.FlowSchema](), of[flowcontrolv1.PriorityLevelConfiguration]())
	add("networking.k8s.io/v1", namespaced, of[networkingv1.Ingress](), of[networkingv1.NetworkPolicy]())
	add("networking.k8s.io/v1", clusterScoped, of[networkingv1.IngressClass](), of[networkingv1.IPAddress](), of[networkingv1.ServiceCIDR]())
	add("node.k8s.io/v1", clusterScoped, of[nodev1.RuntimeClass]())
	add("policy/v1", namespaced, of[policyv1.PodDisruptionBudget]())
	add("rbac.authorization.k8s.io/v1", namespaced, of[rbacv1.Role](), of[rbacv1.RoleBinding]())
	add("rbac.authorization.k8s.io/v1", clusterScoped, of[rbacv1.ClusterRole](), of[rbacv1.ClusterRoleBinding]())
	add("resource.k8s.io/v1", namespaced, of[resourcev1.ResourceClaim](), of[resourcev1.ResourceClaimTemplate]())
	add("resource.k8s.io/v1", clusterScoped, of[resourcev1.DeviceClass](), of[resourcev1.DeviceTaintRule](), of[resourcev1.ResourceSlice]())
	add("scheduling.k8s.io/v1", clusterScoped, of[schedulingv1.PriorityClass]())
	add("storage.k8s.io/v1", namespaced, of[storagev1.CSIStorageCapacity]())
	add("storage.k8s.io/v1", clusterScoped, of[storagev1.CSIDriver](), of[storagev1.CSINode](), of[storagev1.StorageClass](),
		of[storagev1.VolumeAttachment](), of[storagev1.VolumeAttributesClass]())
	return kinds
}

func of[T any]() reflect.Type {
	return reflect.TypeFor[T]()
}

// slotOf returns the schema of a whole object.
func slotOf(object definition.Object) *slot {
	goType, known := builtinKinds[definition.At[string](object, "kind")].types[definition.At[string](object, "apiVersion")]
	if !known {
		goType = of[customResource]()
	}
	return &slot{shape: shapeOf(goType)}
}

// The types below describe kinds that k8s.io/api lacks, and whose own modules
// bring a whole API server with them. They are only ever read by reflection, and
// name just the fields that have a default, or a zero that the server omits: the others are
// compared as written.

// asWritten marks a field that has no schema.
type asWritten struct{}

type customResource struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
}

type customResourceDefinition struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     crdSpec           `json:"spec"`
}

type crdSpec struct {
	Group                 string         `json:"group"`
	Names                 crdNames       `json:"names"`
	Scope                 string         `json:"scope"`
	Versions              []crdVersion   `json:"versions"`
	Conversion            *crdConversion `json:"conversion"`
	PreserveUnknownFields bool           `json:"preserveUnknownFields"`
}

type crdNames struct {
	Plural     string   `json:"plural"`
	Singular   string   `json:"singular"`
	Kind       string   `json:"kind"`
	ListKind   string   `json:"listKind"`
	ShortNames []string `json:"shortNames"`
	Categories []string `json:"categories"`
}

type crdVersion struct {
	Name       string `json:"name"`
	Served     *bool  `json:"served"`
	Storage    *bool  `json:"storage"`
	Deprecated bool   `json:"deprecated"`
	Schema     *struct {
		OpenAPIV3Schema *jsonSchema `json:"openAPIV3Schema"`
	} `json:"schema"`
	Subresources             *asWritten  `json:"subresources"`
	SelectableFields         []asWritten `json:"selectableFields"`
	AdditionalPrinterColumns []struct {
		Name        string `json:"name"`
		Type        string `json:"type"`
		JSONPath    string `json:"jsonPath"`
		Format      string `json:"format"`
		Description string `json:"description"`
		Priority    int32  `json:"priority"`
	} `json:"additionalPrinterColumns"`
}

type jsonSchema struct {
	Type             string                `json:"type"`
	Format           string                `json:"format"`
	Title            string                `json:"title"`
	Description      string                `json:"description"`
	Pattern          string                `json:"pattern"`
	Nullable         bool                  `json:"nullable"`
	UniqueItems      bool                  `json:"uniqueItems"`
	ExclusiveMinimum bool                  `json:"exclusiveMinimum"`
	ExclusiveMaximum bool                  `json:"exclusiveMaximum"`
	IntOrString      bool                  `json:"x-kubernetes-int-or-string"`
	EmbeddedResource bool                  `json:"x-kubernetes-embedded-resource"`
	Required         []string              `json:"required"`
	Enum             []asWritten           `json:"enum"`
	Default          *asWritten            `json:"default"`
	Example          *asWritten            `json:"example"`
	Minimum          *float64              `json:"minimum"`
	Maximum          *float64              `json:"maximum"`
	ListMapKeys      []string              `json:"x-kubernetes-list-map-keys"`
	Validations      []asWritten           `json:"x-kubernetes-validations"`
	AllOf            []jsonSchema          `json:"allOf"`
	AnyOf            []jsonSchema          `json:"anyOf"`
	OneOf            []jsonSchema          `json:"oneOf"`
	Not              *jsonSchema           `json:"not"`
	Additional       *jsonSchema           `json:"additionalProperties"`
	Properties       map[string]jsonSchema `json:"properties"`
	Items            *jsonSchema           `json:"items"`
}

type crdConversion struct {
	Strategy string `json:"strategy"`
	Webhook  *struct {
		ClientConfig             *crdClientConfig `json:"clientConfig"`
		ConversionReviewVersions []string         `json:"conversionReviewVersions"`
	} `json:"webhook"`
}

type crdClientConfig struct {
	Service  *serviceReference `json:"service"`
	CABundle []byte            `json:"caBundle"`
}

type serviceReference struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Port      *int32 `json:"port"`
}

// aPIService is spelled so that its first letter in upper case gives the kind.
type aPIService struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     apiServiceSpec    `json:"spec"`
}

type apiServiceSpec struct {
	Service               *serviceReference `json:"service"`
	Group                 string            `json:"group"`
	Version               string            `json:"version"`
	InsecureSkipTLSVerify bool              `json:"insecureSkipTLSVerify"`
	CABundle              []byte            `json:"caBundle"`
}
