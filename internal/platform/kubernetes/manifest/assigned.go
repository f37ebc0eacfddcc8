package manifest

import (
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// An assigned value is one that the cluster gave an object, such as a cluster IP. A definition that
// later declares the same value, as one copied from the cluster does, has not changed.

var (
	restartedAtPath = mustParsePaths(`spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]`)

	assignablePaths = map[string][]definition.Path{
		kindService: mustParsePaths("spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.healthCheckNodePort", "spec.ports[*].nodePort"),
		kindClaim:   mustParsePaths("spec.volumeName", "spec.storageClassName"),
		kindPod:     mustParsePaths("spec.nodeName"),
		"Ingress":   mustParsePaths("spec.ingressClassName"),

		kindDeployment: restartedAtPath, kindStatefulSet: restartedAtPath, kindDaemonSet: restartedAtPath,
	}
)

// hashicorpDefaults lists, by value, the fields that HashiCorp's provider writes into a pod's spec by default.
var hashicorpDefaults = map[bool][]definition.Path{
	true: mustParsePaths("automountServiceAccountToken",
		"containers[*].securityContext.allowPrivilegeEscalation", "initContainers[*].securityContext.allowPrivilegeEscalation"),
	false: mustParsePaths("securityContext.runAsNonRoot",
		"containers[*].securityContext.privileged", "initContainers[*].securityContext.privileged",
		"containers[*].securityContext.readOnlyRootFilesystem", "initContainers[*].securityContext.readOnlyRootFilesystem",
		"containers[*].securityContext.runAsNonRoot", "initContainers[*].securityContext.runAsNonRoot"),
}

// assignedValues finds what a live object has been assigned, given its declared normal form.
func assignedValues(live, declared definition.Object, earlier record) map[string]string {
	patterns := assignablePaths[KeyOf(declared).builtin()]
	if len(patterns)+len(earlier.Assigned) == 0 {
		return nil
	}
	normal := normalOf(typedAs(live, declared))
	assigned := map[string]string{}
	for _, path := range earlier.assignedIn(normal) {
		assigned[path.String()] = earlier.Assigned[path.String()]
	}
	for _, pattern := range patterns {
		for _, path := range definition.Expand(normal, pattern) {
			value, _ := definition.Get(normal, path)
			// The server never assigns "None": a Service is headless only if its author says so.
			if _, isDeclared := definition.Get(declared, path); !isDeclared && value != "None" {
				assigned[path.String()] = definition.Canonical(value)
			}
		}
	}
	return assigned
}

// assignHashicorpDefaults lets a manifest without that provider's defaults adopt an object that it made.
func (r *record) assignHashicorpDefaults(normal definition.Object) {
	pod := definition.Fields(PodTemplatePath(KeyOf(normal))...).Field("spec")
	for byDefault, patterns := range hashicorpDefaults {
		for _, pattern := range patterns {
			for _, path := range definition.Expand(normal, slices.Concat(pod, pattern)) {
				if value, _ := definition.Get(normal, path); value == byDefault {
					if r.Assigned == nil {
						r.Assigned = map[string]string{}
					}
					r.Assigned[path.String()] = definition.Canonical(value)
				}
			}
		}
	}
}

// assignedIn returns the paths at which a normal form has the assigned value.
func (r record) assignedIn(normal definition.Object) []definition.Path {
	var paths []definition.Path
	for text, assigned := range r.Assigned {
		path, err := definition.ParsePath(text)
		if value, found := definition.Get(normal, path); err == nil && found && definition.Canonical(value) == assigned {
			paths = append(paths, path)
		}
	}
	return paths
}

func (r record) withoutAssigned(normal definition.Object) definition.Object {
	paths := r.assignedIn(normal)
	if len(paths) == 0 {
		return normal
	}
	normal = definition.CloneObject(normal)
	for _, path := range paths {
		definition.Delete(normal, path)
	}
	return renormalized(normal)
}
