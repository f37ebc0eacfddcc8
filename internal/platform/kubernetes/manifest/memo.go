package manifest

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Memo is the part of an app's memo that the format reads. The client embeds it in its own.
type Memo struct {
	// ClusterScoped tells the scope of custom kinds, by Key.GroupKind.
	ClusterScoped map[string]bool `json:"scopes,omitempty"`
	// PendingRestarts lists the workloads that an interrupted apply did not get to restart.
	PendingRestarts []string `json:"owed,omitempty"`
	// Borrowed lists the Namespaces that existed before the app, and that it never deletes.
	Borrowed []string `json:"borrowed,omitempty"`
	// Hooks holds the state of each hook that has one, by key.
	Hooks map[string]HookState `json:"hooks,omitempty"`
	// Records holds, by key, the objects of which there is something to remember.
	Records map[string]Record `json:"records,omitempty"`
}

// Record is what is remembered of one object.
type Record struct {
	// Rewrites has a fingerprint of each difference that the server made to our last write.
	Rewrites []string `json:"rewrites,omitempty"`
	// Assigned holds, by path and as JSON, what the object has without being asked to, such as a cluster IP.
	Assigned map[string]string `json:"assigned,omitempty"`
	// Additions has a fingerprint of each part that a controller or webhook has put into an atomic value.
	Additions []string `json:"additions,omitempty"`
	// Capacity is a claim's, while it has not grown to the size that it requests.
	Capacity string `json:"capacity,omitempty"`
	// Held is true while a paused rollout keeps pods on an old template.
	Held bool `json:"held,omitempty"`
	// Scaled is true while a declared count was last set by someone else's scaling.
	Scaled bool `json:"scaled,omitempty"`
}

func (m *Memo) store(key string, updated Record) {
	if len(updated.Rewrites)+len(updated.Additions)+len(updated.Assigned) == 0 && updated.Capacity == "" && !updated.Held && !updated.Scaled {
		delete(m.Records, key)
		return
	}
	if m.Records == nil {
		m.Records = map[string]Record{}
	}
	m.Records[key] = updated
}

func (m *Memo) setScope(key Key, clusterScoped bool) {
	if key.builtin() != "" {
		return
	}
	if m.ClusterScoped == nil {
		m.ClusterScoped = map[string]bool{}
	}
	m.ClusterScoped[key.GroupKind()] = clusterScoped
}

// RecordWrite notes what the server made of a write, so that it is not taken for drift.
func (m *Memo) RecordWrite(object app.Object, sent, answer definition.Object) {
	key := KeyOf(object.Source)
	m.setScope(key, key.Namespace == "")
	earlier := m.Records[object.Key]
	updated := Record{Held: earlier.Held, Assigned: assignedValues(answer, object.Normal, earlier)}
	// A difference is the server's only if the answer departs from what was
	// sent there. At an ignored path it was we who sent another value.
	made := map[string]bool{}
	server := masker{afterWrite: true}
	for _, difference := range definition.Diff(normalOf(sent), normalOf(server.mask(answer, sent))) {
		made[difference.Path.String()] = true
	}
	// What the answer's atomic values hold beyond the definition, the server has added or KeepOthersEdits has kept.
	others := masker{afterWrite: true}
	others.mask(answer, object.Source)
	updated.Additions = slices.Concat(earlier.Additions, fingerprintsOf(others.additions))
	projected, additions := updated.project(object, answer)
	updated.Additions = fingerprintsOf(additions)
	for _, difference := range definition.Diff(object.Normal, projected) {
		mark := fingerprint(key, difference)
		if made[difference.Path.String()] || slices.Contains(earlier.Rewrites, mark) {
			updated.Rewrites = append(updated.Rewrites, mark)
		}
	}
	m.store(object.Key, updated)
}

// fingerprint stands for a difference. Of secret values it holds nothing, not even a hash to test guesses against.
func fingerprint(key Key, difference definition.Difference) string {
	text := difference.Path.String() + "\x00" + string(difference.Kind)
	if values := definition.Canonical(definition.List{difference.From, difference.To}); exposure(key, difference.Path) < app.Secret && !secrets.HasPlaceholder(values) {
		text += values
	}
	return shortHash(text)
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:6])
}

// withoutRewrites takes the remembered differences out of a projected object.
func (r Record) withoutRewrites(declared, projected definition.Object) definition.Object {
	if len(r.Rewrites) == 0 {
		return projected
	}
	key := KeyOf(declared)
	differences := definition.Diff(declared, projected)
	drift := slices.DeleteFunc(slices.Clone(differences), func(difference definition.Difference) bool {
		return slices.Contains(r.Rewrites, fingerprint(key, difference))
	})
	if len(drift) == len(differences) {
		return projected
	}
	drifted := definition.CloneObject(declared)
	for _, difference := range drift {
		if difference.Kind == definition.Removed {
			definition.Delete(drifted, difference.Path)
		} else {
			definition.Set(drifted, difference.Path, definition.Clone(difference.To))
		}
	}
	return renormalized(drifted)
}

// renormalized restores the normal form of one that was edited. A count that an autoscaler owns stays out.
func renormalized(edited definition.Object) definition.Object {
	normal := normalOf(edited)
	if objectAt(edited, "spec")["replicas"] == nil && objectAt(normal, "spec")["replicas"] != nil {
		return withoutReplicas(normal)
	}
	return normal
}

// note keeps what Classify needs to know of a live object, and no definition tells.
func (m *Memo) note(declared app.Object, live definition.Object) {
	earlier := m.Records[declared.Key]
	updated := earlier
	updated.Held, updated.Scaled = holdsOutdatedPods(live), declaresReplicas(declared) && isScaledByOthers(live)
	// A claim is bound some time after it is written.
	if KeyOf(declared.Source).builtin() == kindClaim {
		updated.Assigned, updated.Capacity = assignedValues(live, declared.Normal, earlier), unmetCapacity(live)
	}
	m.store(declared.Key, updated)
}

// Forget drops what is known of an object that was deleted.
func (m *Memo) Forget(key string) { delete(m.Records, key) }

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
func assignedValues(live, declared definition.Object, earlier Record) map[string]string {
	patterns := assignablePaths[KeyOf(declared).builtin()]
	assigned := map[string]string{}
	if len(patterns)+len(earlier.Assigned) == 0 {
		return assigned
	}
	normal := normalOf(typedAs(live, declared))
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
func (r *Record) assignHashicorpDefaults(normal definition.Object) {
	for _, path := range hashicorpDefaultsIn(normal) {
		value, _ := definition.Get(normal, path)
		r.Assigned[path.String()] = definition.Canonical(value)
	}
}

func hashicorpDefaultsIn(normal definition.Object) (paths []definition.Path) {
	pod := definition.Fields(PodTemplatePath(KeyOf(normal))...).Field("spec")
	for byDefault, patterns := range hashicorpDefaults {
		for _, pattern := range patterns {
			for _, path := range definition.Expand(normal, slices.Concat(pod, pattern)) {
				if value, _ := definition.Get(normal, path); value == byDefault {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

// assignedIn returns the paths at which a normal form has the assigned value.
func (r Record) assignedIn(normal definition.Object) []definition.Path {
	var paths []definition.Path
	for text, assigned := range r.Assigned {
		path, err := definition.ParsePath(text)
		if value, found := definition.Get(normal, path); err == nil && found && definition.Canonical(value) == assigned {
			paths = append(paths, path)
		}
	}
	return paths
}

func (r Record) withoutAssigned(normal definition.Object) definition.Object {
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
