package manifest

import (
	"reflect"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/definition"
)

const (
	defaultFileMode = 0o644
	protocolTCP     = "TCP"
	rollingUpdate   = "RollingUpdate"
)

var (
	isRollingUpdate = is("type", "", rollingUpdate)
	// isUserOrGroup finds the subjects whose namespace RBAC ignores. HashiCorp's provider writes "default" there.
	isUserOrGroup = is("kind", "User", "Group")
)

// fieldRules is the table of defaults, by Go type and JSON name. The server
// keeps its own in pkg/apis/*/v1/defaults.go of kubernetes/kubernetes, which is
// not a library; the acceptance tests check this table against a real server.
var fieldRules = map[reflect.Type]map[string]fieldRule{
	of[metav1.ObjectMeta](): {
		"uid": serverOwned, "resourceVersion": serverOwned, "generation": serverOwned, "selfLink": serverOwned,
		"creationTimestamp": serverOwned, "deletionTimestamp": serverOwned, "deletionGracePeriodSeconds": serverOwned,
		"managedFields": serverOwned, "finalizers": {set: true, merged: true},
	},
	of[metav1.LabelSelectorRequirement](): {"values": set},

	// Pods.
	of[corev1.PodSpec](): {
		"dnsPolicy": stored("ClusterFirst"), "restartPolicy": stored("Always"), "schedulerName": stored("default-scheduler"),
		"terminationGracePeriodSeconds": stored(30), "securityContext": stored(empty),
		"enableServiceLinks": implied(true), "serviceAccountName": implied("default"), "hostUsers": implied(true),
		"shareProcessNamespace": implied(false), "setHostnameAsFQDN": implied(false),
		"affinity": implied(empty), "dnsConfig": implied(empty), "resources": implied(empty),
		"containers": ordered, "initContainers": ordered, "hostAliases": ordered, "nodeSelector": atomicMap,
		"topologySpreadConstraints": {keys: []string{"topologyKey", "whenUnsatisfiable"}},
	},
	of[corev1.Container](): {
		"imagePullPolicy":        derived(pullPolicyOf("image")),
		"terminationMessagePath": stored("/dev/termination-log"), "terminationMessagePolicy": stored("File"),
		"securityContext": implied(empty), "lifecycle": implied(empty),
		"env": ordered, "ports": {keys: []string{"containerPort", "protocol"}},
	},
	of[corev1.ContainerPort]():         {"protocol": stored(protocolTCP)},
	of[corev1.ResourceRequirements]():  {"claims": {keys: []string{"name"}}},
	of[corev1.Probe]():                 {"timeoutSeconds": stored(1), "periodSeconds": stored(10), "successThreshold": stored(1), "failureThreshold": stored(3)},
	of[corev1.HTTPGetAction]():         {"path": stored("/"), "scheme": stored("HTTP")},
	of[corev1.GRPCAction]():            {"service": stored("")},
	of[corev1.SecurityContext]():       {"capabilities": implied(empty), "procMount": implied("Default")},
	of[corev1.PodSecurityContext]():    {"supplementalGroups": set},
	of[corev1.Capabilities]():          {"add": set, "drop": set},
	of[corev1.Affinity]():              {"nodeAffinity": implied(empty), "podAffinity": implied(empty), "podAntiAffinity": implied(empty)},
	of[corev1.Toleration]():            {"operator": implied("Equal")},
	of[corev1.VolumeMount]():           {"mountPropagation": implied("None")},
	of[corev1.ObjectFieldSelector]():   {"apiVersion": stored("v1")},
	of[corev1.ResourceFieldSelector](): {"divisor": implied("1")},
	of[corev1.FileKeySelector]():       {"optional": stored(false)},
	of[corev1.ConfigMapKeySelector]():  {"optional": implied(false)},
	of[corev1.SecretKeySelector]():     {"optional": implied(false)},
	of[corev1.ConfigMapEnvSource]():    {"optional": implied(false)},
	of[corev1.SecretEnvSource]():       {"optional": implied(false)},

	of[corev1.NodeSelectorRequirement](): {"values": set},

	// Volumes.
	of[corev1.ConfigMapVolumeSource]():         {"defaultMode": stored(defaultFileMode), "optional": implied(false)},
	of[corev1.SecretVolumeSource]():            {"defaultMode": stored(defaultFileMode), "optional": implied(false)},
	of[corev1.DownwardAPIVolumeSource]():       {"defaultMode": stored(defaultFileMode)},
	of[corev1.ProjectedVolumeSource]():         {"defaultMode": stored(defaultFileMode)},
	of[corev1.ConfigMapProjection]():           {"optional": implied(false)},
	of[corev1.SecretProjection]():              {"optional": implied(false)},
	of[corev1.ServiceAccountTokenProjection](): {"expirationSeconds": stored(3600)},
	of[corev1.HostPathVolumeSource]():          {"type": stored("")},
	of[corev1.ImageVolumeSource]():             {"pullPolicy": derived(pullPolicyOf("reference"))},
	of[corev1.ISCSIVolumeSource]():             {"iscsiInterface": stored("default")},
	of[corev1.ISCSIPersistentVolumeSource]():   {"iscsiInterface": stored("default")},
	of[corev1.RBDVolumeSource]():               {"pool": stored("rbd"), "user": stored("admin"), "keyring": stored("/etc/ceph/keyring")},
	of[corev1.RBDPersistentVolumeSource]():     {"pool": stored("rbd"), "user": stored("admin"), "keyring": stored("/etc/ceph/keyring")},
	of[corev1.ScaleIOVolumeSource]():           {"storageMode": stored("ThinProvisioned"), "fsType": stored("xfs")},
	of[corev1.ScaleIOPersistentVolumeSource](): {"storageMode": stored("ThinProvisioned"), "fsType": stored("xfs")},
	of[corev1.AzureDiskVolumeSource]():         {"cachingMode": stored("ReadWrite"), "fsType": stored("ext4"), "readOnly": stored(false), "kind": stored("Shared")},
	of[corev1.PersistentVolumeClaimSpec]():     {"volumeMode": stored("Filesystem"), "accessModes": set, "volumeName": shared},
	of[corev1.PersistentVolumeSpec](): {
		"volumeMode": stored("Filesystem"), "persistentVolumeReclaimPolicy": stored("Retain"), "accessModes": set, "claimRef": shared,
	},
	of[corev1.ObjectReference](): {"uid": shared, "resourceVersion": serverOwned},

	// Workloads.
	of[corev1.ReplicationControllerSpec](): {"replicas": replicas, "selector": atomicMap},
	of[appsv1.ReplicaSetSpec]():            {"replicas": replicas},
	of[appsv1.DeploymentSpec]():            {"replicas": replicas, "revisionHistoryLimit": stored(10), "progressDeadlineSeconds": stored(600), "paused": shared},
	of[appsv1.DeploymentStrategy]():        {"type": stored(rollingUpdate), "rollingUpdate": stored(empty).when(isRollingUpdate)},
	of[appsv1.RollingUpdateDeployment]():   {"maxSurge": stored("25%"), "maxUnavailable": stored("25%")},
	of[appsv1.DaemonSetSpec]():             {"revisionHistoryLimit": stored(10)},
	of[appsv1.DaemonSetUpdateStrategy]():   {"type": stored(rollingUpdate), "rollingUpdate": stored(empty).when(isRollingUpdate)},
	of[appsv1.RollingUpdateDaemonSet]():    {"maxSurge": stored(0), "maxUnavailable": stored(1)},
	of[appsv1.StatefulSetSpec](): {
		"replicas": replicas, "revisionHistoryLimit": stored(10), "podManagementPolicy": stored("OrderedReady"),
		"persistentVolumeClaimRetentionPolicy": stored(empty), "ordinals": implied(empty),
	},
	of[appsv1.StatefulSetUpdateStrategy]():                       {"type": stored(rollingUpdate), "rollingUpdate": stored(empty).when(isRollingUpdate)},
	of[appsv1.RollingUpdateStatefulSetStrategy]():                {"partition": stored(0), "maxUnavailable": stored(1)},
	of[appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy](): {"whenDeleted": stored("Retain"), "whenScaled": stored("Retain")},
	of[batchv1.JobSpec](): {
		// With parallelism alone a Job is a work queue, which has no number of completions.
		"parallelism":  implied(1).when(func(job definition.Object) bool { return job["completions"] != nil }),
		"completions":  implied(1).when(is("parallelism", "", "1")).asShared(),
		"backoffLimit": derived(backoffLimitOf), "podReplacementPolicy": derived(podReplacementPolicyOf),
		"completionMode": stored("NonIndexed"), "manualSelector": stored(false), "selector": implied(empty),
		"suspend": implied(false).asShared(),
	},
	of[batchv1.PodFailurePolicyOnPodConditionsPattern](): {"status": stored("True")},
	of[batchv1.CronJobSpec](): {
		"concurrencyPolicy": stored("Allow"), "successfulJobsHistoryLimit": stored(3), "failedJobsHistoryLimit": stored(1),
		"suspend": implied(false).asShared(),
	},
	of[autoscalingv1.HorizontalPodAutoscalerSpec](): {"minReplicas": stored(1), "targetCPUUtilizationPercentage": stored(80)},
	of[autoscalingv2.HorizontalPodAutoscalerSpec](): {"minReplicas": stored(1), "metrics": stored(defaultMetrics), "behavior": implied(empty)},
	of[autoscalingv2.HPAScalingRules]():             {"selectPolicy": stored("Max")},

	// Networking.
	of[corev1.ServiceSpec](): {
		"type": stored("ClusterIP"), "sessionAffinity": stored("None"), "sessionAffinityConfig": stored(empty).when(is("sessionAffinity", "ClientIP")),
		"internalTrafficPolicy":         stored("Cluster").when(is("type", "", "ClusterIP", "NodePort", "LoadBalancer")),
		"externalTrafficPolicy":         stored("Cluster").when(reachableFromOutside),
		"allocateLoadBalancerNodePorts": stored(true).when(is("type", "LoadBalancer")),
		"clusterIP":                     shared, "healthCheckNodePort": shared,
		"clusterIPs":     {defaultOf: func(service definition.Object) definition.Node { return definition.List{service["clusterIP"]} }, shared: true},
		"ipFamilyPolicy": {defaultOf: ipFamilyPolicyOf, shared: true}, "ipFamilies": {defaultOf: ipFamiliesOf, shared: true},
		"ports": {keys: []string{"port", "protocol"}}, "selector": atomicMap, "externalIPs": set, "loadBalancerSourceRanges": set,
	},
	of[corev1.ServicePort]():                           {"protocol": stored(protocolTCP), "targetPort": derived(func(port definition.Object) definition.Node { return port["port"] }), "nodePort": shared},
	of[corev1.SessionAffinityConfig]():                 {"clientIP": stored(empty)},
	of[corev1.ClientIPConfig]():                        {"timeoutSeconds": stored(10800)},
	of[corev1.EndpointPort]():                          {"protocol": stored(protocolTCP)},
	of[discoveryv1.EndpointPort]():                     {"protocol": stored(protocolTCP), "name": stored("")},
	of[networkingv1.NetworkPolicySpec]():               {"policyTypes": {defaultOf: policyTypesOf, stored: true, set: true}},
	of[networkingv1.NetworkPolicyPort]():               {"protocol": stored(protocolTCP)},
	of[networkingv1.IngressClassParametersReference](): {"scope": stored("Cluster")},

	// Configuration, access and quotas.
	of[corev1.ConfigMap]():           {"immutable": implied(false)},
	of[corev1.Secret]():              {"type": stored("Opaque"), "immutable": implied(false)},
	of[corev1.NamespaceSpec]():       {"finalizers": serverOwned},
	of[corev1.ResourceQuotaSpec]():   {"scopes": set},
	of[rbacv1.PolicyRule]():          {"verbs": set, "apiGroups": set, "resources": set, "resourceNames": set, "nonResourceURLs": set},
	of[rbacv1.RoleRef]():             {"apiGroup": stored(rbacv1.GroupName)},
	of[rbacv1.Subject]():             {"apiGroup": stored(rbacv1.GroupName).when(isUserOrGroup), "namespace": implied("default").when(isUserOrGroup)},
	of[corev1.ServiceAccount]():      {"automountServiceAccountToken": implied(true)},
	of[schedulingv1.PriorityClass](): {"preemptionPolicy": stored("PreemptLowerPriority")},
	of[nodev1.Scheduling]():          {"nodeSelector": atomicMap},
	of[storagev1.StorageClass]():     {"reclaimPolicy": stored("Delete"), "volumeBindingMode": stored("Immediate")},
	of[storagev1.CSIDriverSpec](): {
		"attachRequired": stored(true), "podInfoOnMount": stored(false), "storageCapacity": stored(false), "requiresRepublish": stored(false),
		"seLinuxMount": stored(false), "fsGroupPolicy": stored("ReadWriteOnceWithFSType"),
		"volumeLifecycleModes": {defaultOf: constant(definition.List{"Persistent"}), stored: true, set: true},
	},
	of[resourcev1.ExactDeviceRequest](): deviceRequestRules,
	of[resourcev1.DeviceSubRequest]():   deviceRequestRules,
	of[resourcev1.DeviceToleration]():   {"operator": stored("Equal")},

	// Extensions of the API server.
	of[admissionv1.ValidatingWebhook]():                    webhookRules(map[string]fieldRule{}),
	of[admissionv1.MutatingWebhook]():                      webhookRules(map[string]fieldRule{"reinvocationPolicy": stored("Never")}),
	of[admissionv1.MutatingWebhookConfiguration]():         {"webhooks": ordered},
	of[admissionv1.WebhookClientConfig]():                  {"caBundle": shared},
	of[admissionv1.ServiceReference]():                     {"port": stored(443)},
	of[admissionv1.RuleWithOperations]():                   {"operations": set},
	of[admissionv1.Rule]():                                 {"scope": stored("*"), "apiGroups": set, "apiVersions": set, "resources": set},
	of[admissionv1.MatchResources]():                       {"matchPolicy": stored("Equivalent"), "namespaceSelector": stored(empty), "objectSelector": stored(empty)},
	of[admissionv1.ValidatingAdmissionPolicySpec]():        {"failurePolicy": stored("Fail"), "variables": ordered},
	of[admissionv1.ValidatingAdmissionPolicyBindingSpec](): {"validationActions": set},
	of[admissionv1.MutatingAdmissionPolicySpec]():          {"failurePolicy": stored("Fail")},
	of[flowcontrolv1.FlowSchemaSpec]():                     {"matchingPrecedence": stored(1000)},
	of[flowcontrolv1.LimitedPriorityLevelConfiguration]():  {"nominalConcurrencyShares": stored(30), "lendablePercent": stored(0)},
	of[flowcontrolv1.ExemptPriorityLevelConfiguration]():   {"nominalConcurrencyShares": stored(0), "lendablePercent": stored(0)},
	of[flowcontrolv1.QueuingConfiguration]():               {"queues": stored(64), "handSize": stored(8), "queueLengthLimit": stored(50)},
	of[crdSpec]():                                          {"conversion": stored(empty)},
	of[crdNames]():                                         {"singular": derived(singularOf), "listKind": derived(listKindOf)},
	of[crdVersion]():                                       {"subresources": implied(empty)},
	of[crdConversion]():                                    {"strategy": stored("None")},
	of[crdClientConfig]():                                  {"caBundle": shared},
	of[jsonSchema]():                                       {"required": set, "additionalProperties": {orBool: true}},
	of[serviceReference]():                                 {"port": stored(443)},
	of[apiServiceSpec]():                                   {"caBundle": shared},
}

func webhookRules(rules map[string]fieldRule) map[string]fieldRule {
	rules["failurePolicy"], rules["matchPolicy"], rules["timeoutSeconds"] = stored("Fail"), stored("Equivalent"), stored(10)
	// Managed clusters fill these with terms that keep webhooks away from their own namespaces.
	rules["namespaceSelector"], rules["objectSelector"] = implied(empty), implied(empty)
	return rules
}

var deviceRequestRules = map[string]fieldRule{
	"allocationMode": stored("ExactCount"), "count": stored(1).when(is("allocationMode", "", "ExactCount")),
}

var typeRules = map[reflect.Type]typeRule{
	of[corev1.PodSpec]():                                {repair: renameServiceAccount, normalize: normalizeHostPorts},
	of[corev1.Pod]():                                    {normalize: normalizePod},
	of[corev1.Volume]():                                 {normalize: fillEmptyDir},
	of[corev1.Secret]():                                 {repair: mergeStringData},
	of[corev1.Namespace]():                              {repair: dropNameLabel},
	of[corev1.PersistentVolumeClaim]():                  {repair: dropProtectionFinalizers},
	of[corev1.PersistentVolume]():                       {repair: dropProtectionFinalizers},
	of[corev1.ServiceSpec]():                            {normalize: normalizeSessionAffinity},
	of[corev1.LimitRangeItem]():                         {normalize: normalizeLimitRange},
	of[corev1.ReplicationController]():                  {normalize: normalizeReplicationController},
	of[appsv1.StatefulSetSpec]():                        {normalize: normalizeClaimTemplates},
	of[batchv1.Job]():                                   {repair: dropGeneratedSelector, normalize: normalizeInheritedLabels},
	of[rbacv1.ClusterRole]():                            {repair: dropAggregatedRules},
	of[autoscalingv2.HorizontalPodAutoscalerBehavior](): {normalize: normalizeScalingBehavior},
	of[metav1.ObjectMeta]():                             {repair: dropBookkeeping},
}

// unionTypes are the structs whose members exclude each other.
var unionTypes = []reflect.Type{of[corev1.Volume](), of[corev1.Probe](), of[corev1.LifecycleHandler](), of[corev1.EnvVar](), of[corev1.EnvVarSource]()}

// atomicTypes are the structs that k8s.io/api marks +structType=atomic, and that appear outside lists.
var atomicTypes = []reflect.Type{
	of[metav1.LabelSelector](), of[metav1.OwnerReference](), of[corev1.NodeSelector](), of[corev1.ScopeSelector](),
	of[corev1.ConfigMapKeySelector](), of[corev1.SecretKeySelector](), of[corev1.FileKeySelector](), of[corev1.ObjectFieldSelector](), of[corev1.ResourceFieldSelector](),
	of[corev1.LocalObjectReference](), of[corev1.SecretReference](), of[corev1.TypedLocalObjectReference](),
	of[autoscalingv1.CrossVersionObjectReference](), of[rbacv1.RoleRef](), of[networkingv1.ServiceBackendPort](),
	of[admissionv1.MatchResources](), of[admissionv1.ParamKind](), of[admissionv1.ParamRef](), of[admissionv1.Variable](),
}
