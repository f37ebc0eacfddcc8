package kubernetes

import (
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// listings lets the apps of one plan share their lists of a namespace.
type listings struct {
	kinds   app.Snapshot[discovered]
	objects app.Snapshots[kubeapi.Ref, []*kubeapi.Object]
	// holdings is keyed by the collections that it covers.
	holdings app.Snapshots[string, holdings]
}

type discovered struct {
	kinds      []kubeapi.Resource
	unanswered []string
}

func (c *Client) listMetadata(ctx context.Context, of kubeapi.Ref, since time.Time) ([]*kubeapi.Object, error) {
	return c.listings.objects.For(of).Get(ctx, since, func(ctx context.Context) ([]*kubeapi.Object, error) {
		return c.api.ListMetadata(ctx, of.Resource, of.Namespace)
	})
}

// ownerGraph is a part of the cluster as its garbage collector sees it:
// https://kubernetes.io/docs/concepts/architecture/garbage-collection/
type ownerGraph struct {
	client *Client
	since  time.Time
	byUID  map[string]*kubeapi.Object
	// children holds objects by the uid of each of their owners.
	children map[string][]*kubeapi.Object
	// listed holds the collections that were asked for, with the reason for each that could not be read.
	listed map[collection]error
}

// collection is a kind, at any version, in one namespace or in all.
type collection struct {
	schema.GroupKind
	namespace string
}

func collectionOf(ref kubeapi.Ref) collection {
	return collection{schema.GroupKind{Group: ref.Group, Kind: ref.Kind}, ref.Namespace}
}

func (c *Client) newOwnerGraph(since time.Time) *ownerGraph {
	return &ownerGraph{client: c, since: since, byUID: map[string]*kubeapi.Object{}, children: map[string][]*kubeapi.Object{}, listed: map[collection]error{}}
}

func (g *ownerGraph) add(objects ...*kubeapi.Object) {
	for _, object := range objects {
		if g.byUID[object.Meta.UID] != nil {
			continue
		}
		g.byUID[object.Meta.UID] = object
		for _, owner := range object.Meta.OwnerReferences {
			g.children[string(owner.UID)] = append(g.children[string(owner.UID)], object)
		}
	}
}

func (g *ownerGraph) objects() []*kubeapi.Object {
	return slices.Collect(maps.Values(g.byUID))
}

// everyKindIn returns the collections of a namespace, and the API versions whose kinds are not known.
func (g *ownerGraph) everyKindIn(ctx context.Context, namespace string) (refs []kubeapi.Ref, unanswered []string, err error) {
	found, err := g.client.listings.kinds.Get(ctx, g.since, func(ctx context.Context) (found discovered, err error) {
		found.kinds, found.unanswered, err = g.client.api.NamespacedKinds(ctx)
		return found, err
	})
	for _, kind := range found.kinds {
		if kind.Kind != kubeapi.Events.Kind || !kind.BuiltIn() && kind.Group != "events.k8s.io" {
			refs = append(refs, kind.Ref(namespace, ""))
		}
	}
	return refs, found.unanswered, err
}

// list adds these collections, and then those of their objects' owners, so that each chain of owners is whole.
func (g *ownerGraph) list(ctx context.Context, refs []kubeapi.Ref) error {
	type answer struct {
		objects []*kubeapi.Object
		refusal error
	}
	for {
		refs = slices.DeleteFunc(refs, func(ref kubeapi.Ref) bool {
			_, asked := g.listed[collectionOf(ref)]
			if !asked {
				g.listed[collectionOf(ref)] = nil
			}
			return asked
		})
		if len(refs) == 0 {
			return nil
		}
		answers, err := mapParallel(ctx, refs, func(ctx context.Context, ref kubeapi.Ref) (answer, error) {
			objects, err := g.client.listMetadata(ctx, ref, g.since)
			switch {
			case kubeapi.IsUnserved(err):
				return answer{}, nil
			// A custom kind cannot be listed while its conversion webhook or its aggregated API is down.
			case kubeapi.IsForbidden(err) || kubeapi.StatusOf(err) != nil && !ref.BuiltIn():
				return answer{refusal: err}, nil
			}
			return answer{objects: objects}, err
		})
		if err != nil {
			return err
		}
		for i, answer := range answers {
			g.listed[collectionOf(refs[i])] = answer.refusal
			g.add(answer.objects...)
		}
		refs = g.ownerCollections(ctx)
	}
}

// ownerCollections returns where to find the owners that the graph lacks. One whose kind cannot be resolved stays unknown.
func (g *ownerGraph) ownerCollections(ctx context.Context) (refs []kubeapi.Ref) {
	asked := map[[3]string]bool{}
	for _, object := range g.byUID {
		for _, owner := range object.Meta.OwnerReferences {
			question := [3]string{owner.APIVersion, owner.Kind, object.Namespace}
			if g.byUID[string(owner.UID)] != nil || asked[question] {
				continue
			}
			asked[question] = true
			if resource, err := g.client.api.Resolve(ctx, owner.APIVersion, owner.Kind); err == nil {
				refs = append(refs, resource.Ref(object.Namespace, ""))
			}
		}
	}
	return refs
}

// wasRead reports whether the graph holds every object of a kind in a namespace.
func (g *ownerGraph) wasRead(kind schema.GroupKind, namespace string) bool {
	return slices.ContainsFunc([]collection{{kind, namespace}, {kind, ""}}, func(of collection) bool {
		refusal, asked := g.listed[of]
		return asked && refusal == nil
	})
}

// isGone reports an owner that has been deleted, so that the garbage collector is about to take its objects.
func (g *ownerGraph) isGone(owner metav1.OwnerReference, namespace string) bool {
	return g.byUID[string(owner.UID)] == nil && g.wasRead(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), namespace)
}

// collected returns the uids of the objects that go once the seeds have: each goes when all its owners have.
func (g *ownerGraph) collected(isSeed func(*kubeapi.Object) bool) map[string]bool {
	gone := map[string]bool{}
	var visit func(object *kubeapi.Object)
	visit = func(object *kubeapi.Object) {
		owners := object.Meta.OwnerReferences
		orphaned := len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool {
			return !gone[string(owner.UID)] && !g.isGone(owner, object.Namespace)
		})
		if !gone[object.Meta.UID] && (orphaned || isSeed(object)) {
			gone[object.Meta.UID] = true
			for _, child := range g.children[object.Meta.UID] {
				visit(child)
			}
		}
	}
	for _, object := range g.byUID {
		visit(object)
	}
	return gone
}

// descendants returns the roots, and what they own, directly or not, among the uids.
func (g *ownerGraph) descendants(roots []*kubeapi.Object, among map[string]bool) []*kubeapi.Object {
	seen := map[*kubeapi.Object]bool{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		if object := queue[0]; !seen[object] && among[object.Meta.UID] {
			seen[object], queue = true, append(queue, g.children[object.Meta.UID]...)
		}
	}
	return slices.Collect(maps.Keys(seen))
}

// ancestors returns an object and its owners, direct or not. whole is false if one of them could not be read.
func (g *ownerGraph) ancestors(object *kubeapi.Object) (chain []*kubeapi.Object, whole bool) {
	chain, whole = []*kubeapi.Object{object}, true
	for i := 0; i < len(chain); i++ {
		for _, reference := range chain[i].Meta.OwnerReferences {
			switch owner := g.byUID[string(reference.UID)]; {
			case owner == nil:
				whole = whole && g.isGone(reference, chain[i].Namespace)
			case !slices.Contains(chain, owner):
				chain = append(chain, owner)
			}
		}
	}
	return chain, whole
}
