package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// holdings says which objects of some collections have dependents. The apps of a plan share it. If each built
// an ownerGraph of its whole namespace, the plan of a destroy would grow with the square of the fleet.
type holdings struct {
	// owners holds uids, and containers the keys of Services and ServiceAccounts.
	owners, containers map[string]bool
}

// areLeaves reports that nothing goes with any of the holders, as is so for most apps. When in doubt it says no.
func (s *cascade) areLeaves(ctx context.Context, holders []lookup, collections []kubeapi.Ref) bool {
	if !s.Since.IsZero() || slices.ContainsFunc(holders, s.needsGraph) {
		return false
	}
	found, err := s.listings.holdings.For(fmt.Sprint(collections)).Get(ctx, time.Time{}, func(ctx context.Context) (holdings, error) {
		graph := s.newOwnerGraph(time.Time{})
		err := graph.list(ctx, slices.Clone(collections))
		return holdingsOf(graph), err
	})
	return err == nil && !slices.ContainsFunc(holders, func(holder lookup) bool {
		return found.owners[holder.live.Meta.UID] || found.containers[holder.declared.Key]
	})
}

// needsGraph is true of an object that is tied to others by more than holdings shows.
func (s *cascade) needsGraph(holder lookup) bool {
	live := holder.live
	if live.SameKind(kubeapi.Services) {
		_, declaresEndpoints := s.wanted[endpointsResource.Ref(live.Namespace, live.Name).String()]
		if declaresEndpoints || !hasSelector(live.tree) {
			return true
		}
	}
	return !live.BuiltIn() || tierOf(holder.declared) <= tierDefinition || len(live.Meta.OwnerReferences) > 0 ||
		live.SameKind(kubeapi.VolumeClaims) || live.SameKind(volumesResource)
}

func holdingsOf(graph *ownerGraph) holdings {
	found := holdings{owners: map[string]bool{}, containers: map[string]bool{}}
	for uid := range graph.children {
		found.owners[uid] = true
	}
	for uid, object := range graph.byUID {
		// The Endpoints of a Service with a selector are no loss themselves.
		if object.SameKind(endpointsResource) && found.owners[uid] {
			found.containers[kubeapi.Services.Ref(object.Namespace, object.Name).String()] = true
		}
		if account := accountOf(object); account != "" {
			found.containers[serviceAccountsResource.Ref(object.Namespace, account).String()] = true
		}
	}
	return found
}
