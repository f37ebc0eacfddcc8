package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// DeletedReason is the reason of the Event that records why the provider deleted an object.
const DeletedReason = "Deleted"

// Inspect reads one object of any kind, with the Services and Ingresses that lead to its pods.
func (o *Observer) Inspect(ctx context.Context, lookup app.Lookup) (app.Observation, error) {
	l := o.newLook(app.Query{Since: lookup.Since, Redactor: secrets.Redactor{Logs: lookup.Logs}})
	l.thorough = true
	resource, err := o.api.ResolveKind(ctx, cmp.Or(lookup.Kind, kubeapi.Deployments.Kind))
	if isNotInstalled(lookup.Kind, err) {
		return l.gone(fmt.Sprintf("The cluster has no kind %s.", lookup.Kind)), nil
	}
	if err != nil {
		return app.Observation{}, err
	}
	ref := resource.Ref(cmp.Or(lookup.Scope, metav1.NamespaceDefault), lookup.Name)
	object, err := o.api.Read(ctx, ref, l.freshness)
	if kubeapi.IsNotFound(err) {
		return l.gone(l.whyGone(ctx, ref)), nil
	}
	if err != nil {
		return app.Observation{}, err
	}
	observation, err := l.observe(ctx, App{Objects: []*kubeapi.Object{object}})
	if err != nil {
		return app.Observation{}, err
	}
	routes, err := l.routesTo(ctx, object)
	observation.Warnings = l.warnings
	if err == nil && len(routes) > 0 {
		observation.Endpoints, err = endpointsOf(routes)
	}
	return observation, err
}

// isNotInstalled tells a custom kind that the cluster lacks from an unknown kind without a group, which is a typo.
func isNotInstalled(kind string, err error) bool {
	_, unknown := errors.AsType[*kubeapi.UnknownKindError](err)
	return unknown && strings.Contains(kind, ".")
}

func (l *look) gone(note string) app.Observation {
	return app.Observation{Gone: true, Warnings: l.warnings, Facts: app.Facts{Phase: app.PhaseMissing, Notes: []secrets.Text{secrets.PlatformWords(note)}}}
}

func (l *look) whyGone(ctx context.Context, ref kubeapi.Ref) string {
	namespace := cmp.Or(ref.Namespace, metav1.NamespaceDefault)
	found, err := l.eventsOn(ctx, eventTopic{namespace: namespace, about: kubeapi.Subject{Kind: ref.Kind, Name: ref.Name}})
	if err != nil {
		l.warnDenied(kubeapi.Events, namespace)
		return ref.String() + " was not found."
	}
	history := sortedEvents(slices.Clone(found))
	if len(history) > 0 {
		// An earlier object of the same name may have gone for another reason.
		own := history.about(history[len(history)-1].InvolvedObject.UID)
		if event := own.last(DeletedReason, "Completed", "BackoffLimitExceeded", "DeadlineExceeded"); event != nil {
			return fmt.Sprintf("%s, at %s: %s", ref, lastSeen(event).UTC().Format(time.RFC3339), event.Message)
		}
	}
	return ref.String() + " was not found, and no event says why. A cluster keeps events for about an hour."
}

// routesTo finds the Services that select a workload's pods, and the Ingresses that lead to those.
func (l *look) routesTo(ctx context.Context, object *kubeapi.Object) ([]*kubeapi.Object, error) {
	var podLabels []labels.Set
	if read := ruleFor(object.Resource); read != nil {
		w, err := read(object)
		if err != nil {
			return nil, err
		}
		podLabels = append(podLabels, w.template.Labels)
	} else if !object.BuiltIn() {
		for _, pod := range l.pods {
			podLabels = append(podLabels, pod.Labels)
		}
	}
	if len(podLabels) == 0 {
		return nil, nil
	}
	var names []string
	services, err := matching(ctx, l, kubeapi.Services, object.Namespace, func(service corev1.Service) bool {
		selects := len(service.Spec.Selector) > 0 && slices.ContainsFunc(podLabels, func(set labels.Set) bool {
			return labels.SelectorFromValidatedSet(service.Spec.Selector).Matches(set)
		})
		if selects {
			names = append(names, service.Name)
		}
		return selects
	})
	if err != nil || len(services) == 0 {
		return nil, err
	}
	ingresses, err := matching(ctx, l, kubeapi.Ingresses, object.Namespace, func(ingress networkingv1.Ingress) bool { return leadsTo(ingress, names) })
	return append(services, ingresses...), err
}

func leadsTo(ingress networkingv1.Ingress, services []string) bool {
	matches := func(backend *networkingv1.IngressBackend) bool {
		return backend != nil && backend.Service != nil && slices.Contains(services, backend.Service.Name)
	}
	return matches(ingress.Spec.DefaultBackend) || slices.ContainsFunc(ingress.Spec.Rules, func(rule networkingv1.IngressRule) bool {
		return rule.HTTP != nil && slices.ContainsFunc(rule.HTTP.Paths, func(path networkingv1.HTTPIngressPath) bool { return matches(&path.Backend) })
	})
}

func matching[T any](ctx context.Context, l *look, resource kubeapi.Resource, namespace string, keep func(T) bool) ([]*kubeapi.Object, error) {
	objects, denied, err := l.list(ctx, resource, namespace, kubeapi.Filter{})
	if denied {
		l.warnDenied(resource, namespace)
	}
	var kept []*kubeapi.Object
	for _, object := range objects {
		value, err := kubeapi.Decode[T](object)
		if err != nil {
			return nil, err
		}
		if keep(value) {
			kept = append(kept, object)
		}
	}
	return kept, err
}

// fleetKinds are the kinds that count as apps in a list that names none.
var fleetKinds = []kubeapi.Resource{kubeapi.Deployments, kubeapi.StatefulSets, kubeapi.DaemonSets, kubeapi.Jobs, kubeapi.CronJobs}

// List judges every workload of a namespace, or of all, from one list of each resource. It reads no logs.
func (o *Observer) List(ctx context.Context, filter app.Filter) (app.Fleet, error) {
	selector, err := labels.ValidatedSelectorFromSet(filter.Labels)
	if err != nil {
		return app.Fleet{}, fmt.Errorf("these labels cannot be on a Kubernetes object: %w", err)
	}
	l := o.newLook(app.Query{})
	l.fleet, l.fleetScope = map[kubeapi.Resource]fleetList{}, filter.Scope
	fleet := app.Fleet{Apps: map[string]app.Facts{}}
	kinds, err := l.kindsOf(ctx, filter)
	if err != nil {
		return app.Fleet{}, err
	}
	denials := 0
	for _, resource := range kinds {
		objects, err := o.api.List(ctx, resource, filter.Scope, kubeapi.Filter{Labels: selector})
		if kubeapi.IsForbidden(err) && denials < len(kinds)-1 {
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

func (l *look) kindsOf(ctx context.Context, filter app.Filter) ([]kubeapi.Resource, error) {
	if len(filter.Kinds) == 0 {
		return fleetKinds, nil
	}
	var kinds []kubeapi.Resource
	for _, name := range filter.Kinds {
		resource, err := l.api.ResolveKind(ctx, name)
		switch {
		case isNotInstalled(name, err):
			l.warn(app.Warning{Summary: "A kind is not installed", Detail: fmt.Sprintf("The cluster has no kind %s, so no app of it is listed.", name)})
		case err != nil:
			return nil, err
		case resource.SameKind(kubeapi.Secrets):
			return nil, errors.New("a Secret is no app, and is never listed")
		case !slices.Contains(kinds, resource):
			kinds = append(kinds, resource)
		}
	}
	return kinds, nil
}

// fleetList is a resource in the fleet's whole scope, which is fetched when a workload first needs some of it.
type fleetList struct {
	byNamespace map[string][]*kubeapi.Object
	err         error
}

func (l *look) listFromFleet(ctx context.Context, resource kubeapi.Resource, namespace string, filter kubeapi.Filter) ([]*kubeapi.Object, error) {
	whole, fetched := l.fleet[resource]
	if !fetched {
		objects, err := l.api.List(ctx, resource, l.fleetScope, kubeapi.Filter{})
		whole = fleetList{byNamespace: map[string][]*kubeapi.Object{}, err: err}
		for _, object := range objects {
			whole.byNamespace[object.Namespace] = append(whole.byNamespace[object.Namespace], object)
		}
		l.fleet[resource] = whole
	}
	return filter.Keep(whole.byNamespace[namespace]), whole.err
}

// clusterTimeout is how long an API server may take before it is reported dead.
const clusterTimeout = 15 * time.Second

// Cluster reports on the API server by what any signed-in user may read. API servers have no
// leader; the one given is the controller manager's, if the user may read its Lease.
func (o *Observer) Cluster(parent context.Context) (app.Cluster, error) {
	ctx, cancel := context.WithTimeout(parent, clusterTimeout)
	defer cancel()
	cluster := app.Cluster{Attributes: map[string]string{}}
	version, err := o.api.Version(ctx)
	if err == nil {
		cluster.Version, cluster.Attributes["platform"] = version.GitVersion, version.Platform
		cluster.Leader = o.leaseHolder(ctx, "kube-controller-manager")
		err = o.api.Ready(ctx)
	}
	// Refused credentials say nothing of the cluster's health.
	if parent.Err() != nil || errors.Is(err, app.ErrDenied) {
		return app.Cluster{}, cmp.Or(parent.Err(), err)
	}
	endpoint := app.EndpointHealth{URL: o.api.Host(), Healthy: err == nil}
	if err != nil {
		endpoint.Message = secrets.PlatformWords(err.Error())
	}
	cluster.Healthy, cluster.Endpoints = endpoint.Healthy, []app.EndpointHealth{endpoint}
	return cluster, nil
}

func (o *Observer) leaseHolder(ctx context.Context, name string) string {
	object, err := o.api.Get(ctx, kubeapi.Leases.Ref(metav1.NamespaceSystem, name))
	if err != nil {
		return ""
	}
	lease, _ := definition.Unmarshal(object.JSON) // It has been decoded once already.
	return definition.At[string](lease, "spec", "holderIdentity")
}
