package kubernetes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

var (
	dataKinds = []string{
		"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition",
		"VolumeSnapshot.snapshot.storage.k8s.io", "VolumeSnapshotContent.snapshot.storage.k8s.io",
	}
	// instanceKinds are how a controller runs its owner, so a plan that names the owner has named them.
	instanceKinds = []string{"Pod", "ReplicaSet", "ControllerRevision", "EndpointSlice"}
)

// judge records what is at stake with one object that goes with the holder.
func (s *cascade) judge(holder lookup, object *kubeapi.Object) {
	key := object.String()
	kind, _, _ := strings.Cut(key, "/")
	declared, isDeclared := s.declared[key]
	_, isWanted := s.wanted[key]
	switch {
	case key == holder.declared.Key || object.Meta.DeletionTimestamp != nil || s.isDoomed(object) && !isWanted:
	case holder.live.SameKind(kubeapi.Services) && object.SameKind(endpointsResource) && s.judgeEndpoints(holder, key):
	case isWanted:
		s.note(holder, app.Needed, "%s, which the definition still declares", key)
	case isDeclared && manifest.KeptOn(s.Occasion, declared.Normal):
		s.note(holder, app.Needed, "%s, which has a keep policy", key)
	case isFixture(object):
	case !s.own[object.Meta.UID] && !s.goesWithItsOwner(object) && !s.isClaimOfOurs(object):
		s.note(holder, app.Foreign, "%s, which is not this app's", key)
	case slices.Contains(dataKinds, kind) && !isEphemeralClaim(object):
		s.note(holder, app.HoldsData, "%s, with its data", key)
	case !slices.Contains(instanceKinds, kind) && !isEphemeralClaim(object):
		s.note(holder, app.Incidental, "%s", key)
	}
}

// judgeEndpoints reports whether it has dealt with a Service's Endpoints. They are no loss if its controller makes them, or we write them again.
func (s *cascade) judgeEndpoints(service lookup, key string) bool {
	_, isWanted := s.wanted[key]
	if hasSelector(service.live.tree) && !isWanted {
		return true
	}
	switch {
	case s.recreates(service.declared.Key) && (isWanted || !hasSelector(s.wanted[service.declared.Key].Normal)):
		s.note(service, app.Incidental, "%s, which is written again", key)
	case s.Occasion == app.Replacing:
		s.note(service, app.Foreign, "%s, which nothing would write again", key)
	default:
		return false
	}
	return true
}

func hasSelector(service definition.Object) bool {
	return len(definition.At[definition.Object](service, "spec", "selector")) > 0
}

// goesWithItsOwner is true of an object whose owner is named in its place.
func (s *cascade) goesWithItsOwner(object *kubeapi.Object) bool {
	return slices.ContainsFunc(object.Meta.OwnerReferences, func(reference metav1.OwnerReference) bool {
		owner := s.graph.byUID[string(reference.UID)]
		return owner != nil && s.all[owner.Meta.UID] && !s.own[owner.Meta.UID] && !isFixture(owner)
	})
}

// isFixture reports what controllers put into every namespace, or keep for a moment: none of it is anyone's work.
func isFixture(object *kubeapi.Object) bool {
	switch object.Kind {
	case "ServiceAccount":
		return object.BuiltIn() && object.Name == "default"
	case "ConfigMap":
		return object.BuiltIn() && object.Name == "kube-root-ca.crt"
	case "Endpoints":
		return object.Meta.Labels["endpoints.kubernetes.io/managed-by"] != "" || strings.Contains(string(object.JSON), corev1.EndpointsLastChangeTriggerTime)
	}
	return object.SameKind(kubeapi.Leases)
}

// addDeclaredContent finds the wanted objects that the lists cannot show, since they are not written yet or may not be listed.
func (s *cascade) addDeclaredContent(holder lookup) {
	if !isContainer(holder) || s.recreates(holder.declared.Key) && tierOf(holder.declared) != tierDefinition {
		return
	}
	for key, object := range s.wanted {
		_, exists := s.declared[key]
		if containsKey(holder.live, keyOf(object)) && (!s.recreates(holder.declared.Key) || exists) {
			s.note(holder, app.Needed, "%s, which the definition still declares", key)
		}
	}
}

// addUnread gives the safe answer where the user may not list. Kubernetes' own controllers give claims to no
// built-in object but a StatefulSet, whose definition says so. Any operator may give them to a custom one.
// Most built-in objects are then deleted without their dependents: see canOrphan.
func (s *cascade) addUnread(holder lookup) {
	live := holder.live
	var unread []string
	for of, refusal := range s.graph.listed {
		kind := manifest.Key{Group: of.Group, Kind: of.Kind, Namespace: of.namespace}
		if refusal != nil && tierOf(holder.declared) <= tierDefinition && containsKey(live, kind) {
			unread = append(unread, kind.GroupKind())
		}
	}
	if slices.Sort(unread); len(unread) > 0 {
		s.note(holder, app.Foreign, "perhaps other people's objects, since this user cannot list %s", strings.Join(slices.Compact(unread), ", "))
	}
	if live.BuiltIn() {
		return
	}
	if !s.graph.wasRead(collectionOf(kubeapi.VolumeClaims.Ref("", "")).GroupKind, live.Namespace) {
		s.note(holder, app.HoldsData, "perhaps volume claims that it owns, since this user cannot list persistentvolumeclaims")
	}
	for _, claim := range s.graph.byUID {
		if !claim.SameKind(kubeapi.VolumeClaims) || s.all[claim.Meta.UID] || live.Namespaced && claim.Namespace != live.Namespace {
			continue
		}
		if _, whole := s.graph.ancestors(claim); !whole {
			s.note(holder, app.HoldsData, "perhaps %s, since this user cannot list its owners", claim)
		}
	}
}
