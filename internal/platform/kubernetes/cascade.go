package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

var _ app.Cascader = (*Client)(nil)

var (
	endpointsResource = kubeapi.Resource{Version: "v1", Kind: "Endpoints", Plural: "endpoints", Namespaced: true}
	volumesResource   = kubeapi.Resource{Version: "v1", Kind: "PersistentVolume", Plural: "persistentvolumes"}

	// ownableKinds are searched for what a built-in object owns. Only a Namespace, or a custom object with its operator, is worth a list of every kind.
	ownableKinds = []kubeapi.Resource{
		kubeapi.VolumeClaims, kubeapi.ConfigMaps, kubeapi.Secrets, kubeapi.Services, kubeapi.Deployments, kubeapi.StatefulSets, kubeapi.Jobs,
	}
	dataKinds = []string{
		"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition",
		"VolumeSnapshot.snapshot.storage.k8s.io", "VolumeSnapshotContent.snapshot.storage.k8s.io",
	}
	// instanceKinds are how a controller runs its owner, so a plan that names the owner has named them.
	instanceKinds = []string{"Pod", "ReplicaSet", "ControllerRevision", "EndpointSlice"}
)

// cascade works out what one deletion takes with it.
type cascade struct {
	*teardown
	app.Cascade
	graph            *ownerGraph
	declared, wanted map[string]app.Object
	// doomed holds, by key, the objects that exist and would not be spared.
	doomed map[string]*liveObject
	// own holds the uids of what goes with the app's objects, and all also those that go with a Namespace or a CRD.
	own, all map[string]bool
	found    []app.Dependent
}

// Dependents follows owner references, and the rules by which Kubernetes deletes without one.
func (c *Client) Dependents(ctx context.Context, question app.Cascade) ([]app.Dependent, error) {
	s := &cascade{
		teardown: c.newTeardown(app.Deletion{Ref: question.Ref, Occasion: question.Occasion}), Cascade: question, graph: c.newOwnerGraph(question.Since),
		declared: question.Ref.Spec.ByKey(), wanted: question.Wanted.ByKey(), doomed: map[string]*liveObject{},
	}
	holders, err := s.findDoomed(ctx)
	if err != nil {
		return nil, err
	}
	var collections []kubeapi.Ref
	for _, holder := range holders {
		refs, err := s.collectionsFor(ctx, holder)
		if err != nil {
			return nil, err
		}
		collections = append(collections, refs...)
	}
	if err := s.graph.list(ctx, collections); err != nil {
		return nil, err
	}
	if err := s.listAroundCustomObjects(ctx, holders); err != nil {
		return nil, err
	}
	contents, owned, contained := map[string][]*kubeapi.Object{}, map[*kubeapi.Object]bool{}, map[*kubeapi.Object]bool{}
	objects := s.graph.objects()
	for _, holder := range holders {
		for _, object := range objects {
			if contains(holder, object) {
				contents[holder.declared.Key], contained[object] = append(contents[holder.declared.Key], object), true
				owned[object] = owned[object] || tierOf(holder.declared) > tierDefinition
			}
		}
	}
	s.own = s.graph.collected(func(o *kubeapi.Object) bool { return s.isDoomed(o) || owned[o] || o.Meta.DeletionTimestamp != nil })
	s.all = s.graph.collected(func(o *kubeapi.Object) bool { return s.own[o.Meta.UID] || contained[o] })
	for _, holder := range holders {
		for _, object := range s.graph.descendants(append(contents[holder.declared.Key], holder.live.Object), s.all) {
			s.judge(holder, object)
		}
		s.addDeclaredContent(holder)
		s.addUnread(holder)
		if err := s.addVolumeTies(ctx, holder); err != nil {
			return nil, err
		}
	}
	return s.found, nil
}

// findDoomed returns the objects that the question is about.
func (s *cascade) findDoomed(ctx context.Context) (holders []lookup, err error) {
	freshness := kubeapi.FreshnessFor(app.Query{Since: s.Since})
	lookups, err := s.lookUpAll(ctx, pick(s.Cascade.Ref.Spec, slices.Concat(s.Deleted, s.Recreated)), freshness)
	for _, seen := range lookups {
		key := seen.declared.Key
		if seen.live == nil || !s.isOurs(seen) || !s.recreates(key) && (s.keeps(seen) || s.isShared(seen)) {
			continue
		}
		s.doomed[key] = seen.live
		s.graph.add(seen.live.Object)
		if s.About == "" || s.About == key {
			holders = append(holders, seen)
		}
	}
	return holders, err
}

func (s *cascade) recreates(key string) bool { return slices.Contains(s.Recreated, key) }

func (s *cascade) isDoomed(object *kubeapi.Object) bool { return s.doomed[object.String()] != nil }

func (s *cascade) note(holder lookup, stake app.Stake, format string, args ...any) {
	s.found = append(s.found, app.Dependent{Of: holder.declared.Key, Name: fmt.Sprintf(format, args...), Stake: stake})
}

// collectionsFor says where an object's dependents can be.
func (s *cascade) collectionsFor(ctx context.Context, holder lookup) (refs []kubeapi.Ref, err error) {
	live := holder.live
	switch {
	case isNamespace(holder.declared):
		refs, unanswered, err := s.graph.everyKindIn(ctx, live.Name)
		for _, version := range unanswered {
			s.note(holder, app.Foreign, "perhaps objects of %s, an API that does not answer", version)
		}
		return refs, err
	case tierOf(holder.declared) == tierDefinition:
		kind, err := s.api.ResolveKind(ctx, definedKind(live.tree).GroupKind())
		if isUnknownKind(err) {
			// A CRD that serves no version still has the objects that it stored before.
			s.note(holder, app.Foreign, "perhaps objects of its kind, which is not served")
			return nil, nil
		}
		return []kubeapi.Ref{kind.Ref("", "")}, err
	case !live.BuiltIn() && live.Namespaced:
		refs, _, err = s.graph.everyKindIn(ctx, live.Namespace)
		return refs, err
	case !live.BuiltIn():
		refs = []kubeapi.Ref{kubeapi.Namespaces.Ref("", ""), volumesResource.Ref("", "")}
	case !live.Namespaced:
		return []kubeapi.Ref{kubeapi.VolumeClaims.Ref("", "")}, nil
	case live.SameKind(kubeapi.Services):
		refs = []kubeapi.Ref{endpointsResource.Ref(live.Namespace, "")}
	case live.SameKind(kubeapi.VolumeClaims):
		refs = []kubeapi.Ref{kubeapi.Pods.Ref(live.Namespace, "")}
	}
	for _, kind := range ownableKinds {
		refs = append(refs, kind.Ref(live.Namespace, ""))
	}
	return refs, nil
}

// listAroundCustomObjects adds what a doomed CRD's objects may own, now that their namespaces are known.
func (s *cascade) listAroundCustomObjects(ctx context.Context, holders []lookup) error {
	var refs []kubeapi.Ref
	for _, holder := range holders {
		for _, object := range s.graph.byUID {
			if tierOf(holder.declared) != tierDefinition || !contains(holder, object) {
				continue
			}
			for _, kind := range ownableKinds {
				refs = append(refs, kind.Ref(object.Namespace, ""))
			}
		}
	}
	return s.graph.list(ctx, refs)
}

func definedKind(crd definition.Object) manifest.Key {
	return manifest.Key{Group: definition.At[string](crd, "spec", "group"), Kind: definition.At[string](crd, "spec", "names", "kind")}
}

// contains reports whether Kubernetes deletes an object with the holder although no owner reference says so.
func contains(holder lookup, object *kubeapi.Object) bool {
	if holder.live.Kind == "ServiceAccount" && object.SameKind(kubeapi.Secrets) && object.Namespace == holder.live.Namespace {
		secret, _ := kubeapi.Decode[metav1.PartialObjectMetadata](object) // One that does not decode is no token.
		return secret.Annotations[corev1.ServiceAccountNameKey] == holder.live.Name
	}
	return containsKey(holder.live, manifest.Key{Group: object.Group, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name})
}

func containsKey(holder *liveObject, key manifest.Key) bool {
	switch {
	case holder.SameKind(kubeapi.Namespaces):
		return key.Namespace == holder.Name
	case holder.SameKind(kubeapi.CRDs):
		return definedKind(holder.tree) == manifest.Key{Group: key.Group, Kind: key.Kind}
	}
	return holder.SameKind(kubeapi.Services) && key == manifest.Key{Kind: endpointsResource.Kind, Namespace: holder.Namespace, Name: holder.Name}
}

// judge records what is at stake with one object that goes with the holder.
func (s *cascade) judge(holder lookup, object *kubeapi.Object) {
	key := object.String()
	kind, _, _ := strings.Cut(key, "/")
	declared, isDeclared := s.declared[key]
	_, isWanted := s.wanted[key]
	switch {
	case key == holder.declared.Key || object.Meta.DeletionTimestamp != nil || s.isDoomed(object) && !isWanted:
	case holder.live.SameKind(kubeapi.Services) && object.SameKind(endpointsResource) && s.judgeEndpoints(holder, key):
	case isWanted && !(s.recreates(key) && s.recreates(holder.declared.Key) && tierOf(declared) > tierOf(holder.declared)):
		s.note(holder, app.Needed, "%s, which the definition still declares", key)
	case isDeclared && manifest.KeptOn(s.Cascade.Occasion, declared.Normal) && !isWanted:
		s.note(holder, app.Needed, "%s, which has a keep policy", key)
	case s.isDoomed(object) || isFixture(object):
	case !s.own[object.Meta.UID] && !s.goesWithItsOwner(holder, object) && !s.isClaimOfOurs(object):
		s.note(holder, app.Foreign, "%s, which is not this app's", key)
	case slices.Contains(dataKinds, kind) && !isEphemeralClaim(object):
		s.note(holder, app.HoldsData, "%s, with its data", key)
	case !slices.Contains(instanceKinds, kind) && !isEphemeralClaim(object):
		s.note(holder, app.Incidental, "%s", key)
	}
}

// judgeEndpoints reports whether a Service's Endpoints are no loss: its controller makes them, or we write them again.
func (s *cascade) judgeEndpoints(service lookup, key string) bool {
	_, isWanted := s.wanted[key]
	if hasSelector(service.live.tree) && !isWanted {
		return true
	}
	if s.recreates(service.declared.Key) && (isWanted || !hasSelector(s.wanted[service.declared.Key].Normal)) {
		s.note(service, app.Incidental, "%s, which is written again", key)
		return true
	}
	return false
}

func hasSelector(service definition.Object) bool {
	return len(definition.At[definition.Object](service, "spec", "selector")) > 0
}

// goesWithItsOwner is true of an object whose owner is named in its place.
func (s *cascade) goesWithItsOwner(holder lookup, object *kubeapi.Object) bool {
	return slices.ContainsFunc(object.Meta.OwnerReferences, func(reference metav1.OwnerReference) bool {
		owner := s.graph.byUID[string(reference.UID)]
		return owner != nil && owner != object && s.all[owner.Meta.UID] && !s.own[owner.Meta.UID] && !isFixture(owner) &&
			(owner.Namespace == object.Namespace || !isNamespace(holder.declared)) && !object.OwnedBy(object.Meta.UID)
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
	if s.recreates(holder.declared.Key) && tierOf(holder.declared) != tierDefinition {
		return
	}
	for key, object := range s.wanted {
		_, exists := s.declared[key]
		if containsKey(holder.live, keyOf(object)) && (!s.recreates(holder.declared.Key) || exists && !s.recreates(key)) {
			s.note(holder, app.Needed, "%s, which the definition still declares", key)
		}
	}
}

// addUnread gives the safe answer where the user may not list. Kubernetes' own controllers give claims to no
// built-in object but a StatefulSet, whose definition says so. Any operator may give them to a custom one.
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
