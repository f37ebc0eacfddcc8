package health

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// fleetKinds are the kinds that count as apps in a list.
var fleetKinds = []kubeapi.Resource{kubeapi.Deployments, kubeapi.StatefulSets, kubeapi.DaemonSets, kubeapi.Jobs, kubeapi.CronJobs}

// List judges every workload of a namespace, or of all, from one list of each resource. It reads no logs.
func (o *Observer) List(ctx context.Context, filter app.Filter) (app.Fleet, error) {
	selector, err := labels.ValidatedSelectorFromSet(filter.Labels)
	if err != nil {
		return app.Fleet{}, fmt.Errorf("these labels cannot be on a Kubernetes object: %w", err)
	}
	l := o.newLook(app.Query{})
	l.fleet = &fleetLists{api: o.api, namespace: filter.Scope, lists: map[kubeapi.Resource]fleetList{}}
	fleet := app.Fleet{Apps: map[string]app.Facts{}}
	denials := 0
	for _, resource := range fleetKinds {
		objects, err := o.api.List(ctx, resource, filter.Scope, kubeapi.Filter{Labels: selector})
		if kubeapi.IsForbidden(err) && denials < len(fleetKinds)-1 {
			denials++
			l.warnDenied(resource, filter.Scope)
			continue
		}
		if err != nil {
			return app.Fleet{}, err
		}
		for _, object := range objects {
			if slices.ContainsFunc(object.Meta.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == kubeapi.CronJobs.Kind }) {
				continue // A run is part of its CronJob.
			}
			judged, err := l.judge(ctx, object)
			if err != nil {
				return app.Fleet{}, err
			}
			fleet.Apps[object.String()] = factsOf([]verdict{judged})
		}
	}
	fleet.Warnings = l.warnings
	return fleet, nil
}

// fleetLists fetches a resource whole when a workload first needs some of it.
type fleetLists struct {
	api       *kubeapi.Client
	namespace string
	lists     map[kubeapi.Resource]fleetList
}

type fleetList struct {
	byNamespace map[string][]*kubeapi.Object
	err         error
}

func (f *fleetLists) list(ctx context.Context, resource kubeapi.Resource, namespace string, filter kubeapi.Filter) ([]*kubeapi.Object, error) {
	whole, fetched := f.lists[resource]
	if !fetched {
		objects, err := f.api.List(ctx, resource, f.namespace, kubeapi.Filter{})
		whole = fleetList{byNamespace: map[string][]*kubeapi.Object{}, err: err}
		for _, object := range objects {
			whole.byNamespace[object.Namespace] = append(whole.byNamespace[object.Namespace], object)
		}
		f.lists[resource] = whole
	}
	return filter.Keep(whole.byNamespace[namespace]), whole.err
}
