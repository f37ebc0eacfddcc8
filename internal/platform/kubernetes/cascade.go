package kubernetes

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

var _ app.Cascader = (*Client)(nil)

var (
	endpointsResource       = kubeapi.Resource{Version: "v1", Kind: "Endpoints", Plural: "endpoints", Namespaced: true}
	serviceAccountsResource = kubeapi.Resource{Version: "v1", Kind: "ServiceAccount", Plural: "serviceaccounts", Namespaced: true}
	volumesResource         = kubeapi.Resource{Version: "v1", Kind: "PersistentVolume", Plural: "persistentvolumes"}

	// ownableKinds are searched for what a built-in object owns. Only a Namespace, or a custom object with its operator, is worth a list of every kind.
	ownableKinds = []kubeapi.Resource{
		kubeapi.VolumeClaims, kubeapi.ConfigMaps, kubeapi.Secrets, kubeapi.Services, kubeapi.Deployments, kubeapi.StatefulSets, kubeapi.Jobs,
	}
)

// cascade works out what one deletion takes with it.
type cascade struct {
	*teardown
	app.Cascade
	graph            *ownerGraph
	declared, wanted map[string]app.Object
	// actions holds the keys that are deleted or recreated.
	actions map[string]app.Action
	// own holds the uids of what goes with the app's objects, and all also those that go with a Namespace or a CRD.
	own, all map[string]bool
	found    []app.Dependent
}

// Dependents follows owner references, and the rules by which Kubernetes deletes without one.
func (c *Client) Dependents(ctx context.Context, question app.Cascade) ([]app.Dependent, error) {
	s := &cascade{
		teardown: c.newTeardown(app.Deletion{Ref: question.Ref, Occasion: question.Occasion}), Cascade: question, graph: c.newOwnerGraph(question.Since),
		declared: question.Ref.Spec.ByKey(), wanted: question.Wanted.ByKey(), actions: map[string]app.Action{},
	}
	for _, key := range question.Deleted {
		s.actions[key] = app.ActionDelete
	}
	for _, key := range question.Recreated {
		s.actions[key] = app.ActionRecreate
	}
	holders, err := s.findHolders(ctx)
	if err != nil {
		return nil, err
	}
	var collections []kubeapi.Ref
	for _, holder := range holders {
		refs, err := s.collectionsFor(ctx, holder)
		if err != nil {
			return nil, err
		}
		for _, ref := range refs {
			if !slices.Contains(collections, ref) {
				collections = append(collections, ref)
			}
		}
	}
	if s.areLeaves(ctx, holders, collections) {
		return nil, nil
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
		if !isContainer(holder) {
			continue
		}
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

// findHolders returns the objects that the question is about, if they exist and would not be spared.
func (s *cascade) findHolders(ctx context.Context) ([]lookup, error) {
	keys := []string{s.About}
	if s.About == "" {
		keys = slices.Concat(s.Deleted, s.Recreated)
	}
	lookups, err := s.lookUpAll(ctx, pick(s.Ref.Spec, keys), kubeapi.FreshnessFor(app.Query{Since: s.Since}))
	holders := slices.DeleteFunc(lookups, func(seen lookup) bool { return seen.live == nil || !s.isDoomed(seen.live.Object) })
	for _, holder := range holders {
		s.graph.add(holder.live.Object)
	}
	return holders, err
}

func (s *cascade) recreates(key string) bool { return s.actions[key] == app.ActionRecreate }

// isDoomed reports whether the app itself deletes an object. Its metadata is enough to tell.
func (s *cascade) isDoomed(object *kubeapi.Object) bool {
	key := object.String()
	if s.actions[key] == app.ActionNone {
		return false
	}
	live, err := parseLive(object)
	seen := lookup{declared: s.declared[key], live: live}
	return err == nil && s.isOurs(seen) && (s.recreates(key) || !s.keeps(seen) && !s.isShared(seen))
}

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
		if tierOf(holder.declared) != tierDefinition {
			continue
		}
		for _, object := range s.graph.byUID {
			if !contains(holder, object) {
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
	if holder.live.SameKind(serviceAccountsResource) {
		return object.Namespace == holder.live.Namespace && accountOf(object) == holder.live.Name
	}
	return containsKey(holder.live, manifest.Key{Group: object.Group, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name})
}

// isContainer is true of the kinds that contains can be true of.
func isContainer(holder lookup) bool {
	return tierOf(holder.declared) <= tierDefinition || holder.live.SameKind(kubeapi.Services) || holder.live.SameKind(serviceAccountsResource)
}

// accountOf returns the ServiceAccount whose token an object is, or "".
func accountOf(object *kubeapi.Object) string {
	if !object.SameKind(kubeapi.Secrets) {
		return ""
	}
	secret, _ := kubeapi.Decode[metav1.PartialObjectMetadata](object) // One that does not decode is no token.
	return secret.Annotations[corev1.ServiceAccountNameKey]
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
