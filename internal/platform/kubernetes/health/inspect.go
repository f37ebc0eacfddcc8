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
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// DeletedReason is the reason of the Event that records why the provider deleted an object.
const DeletedReason = "Deleted"

// Inspect reads one object of any kind, with the Services and Ingresses that lead to its pods.
func (o *Observer) Inspect(ctx context.Context, lookup app.Lookup) (app.Observation, error) {
	resource, err := o.api.ResolveKind(ctx, cmp.Or(lookup.Kind, kubeapi.Deployments.Kind))
	// A custom kind that is not installed has no objects; an unknown one without a group is a typo.
	if _, unknown := errors.AsType[*kubeapi.UnknownKindError](err); unknown && strings.Contains(lookup.Kind, ".") {
		return gone(fmt.Sprintf("The cluster has no kind %s.", lookup.Kind)), nil
	}
	if err != nil {
		return app.Observation{}, err
	}
	l := o.newLook(app.Query{Redactor: secrets.Redactor{Logs: lookup.Logs}})
	l.thorough = true
	ref := resource.Ref(cmp.Or(lookup.Scope, metav1.NamespaceDefault), lookup.Name)
	object, err := o.api.Read(ctx, ref, kubeapi.Snapshot)
	if kubeapi.IsNotFound(err) {
		observation := gone(l.whyGone(ctx, ref))
		observation.Warnings = l.warnings
		return observation, nil
	}
	if err != nil {
		return app.Observation{}, err
	}
	routes, err := l.routesTo(ctx, object)
	if err != nil {
		return app.Observation{}, err
	}
	observation, err := l.observe(ctx, App{Objects: []*kubeapi.Object{object}})
	if err == nil && len(routes) > 0 {
		observation.Endpoints, err = endpointsOf(routes)
	}
	return observation, err
}

func gone(note string) app.Observation {
	return app.Observation{Gone: true, Facts: app.Facts{Phase: app.PhaseMissing, Notes: []secrets.Text{secrets.PlatformWords(note)}}}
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
	read := ruleFor(object.Resource)
	if read == nil {
		return nil, nil
	}
	w, err := read(object)
	if err != nil {
		return nil, err
	}
	var names []string
	services, err := matching(ctx, l, kubeapi.Services, object.Namespace, func(service corev1.Service) bool {
		selects := len(service.Spec.Selector) > 0 && labels.SelectorFromValidatedSet(service.Spec.Selector).Matches(labels.Set(w.template.Labels))
		if selects {
			names = append(names, service.Name)
		}
		return selects
	})
	if err != nil || len(services) == 0 {
		return nil, err
	}
	ingresses, err := matching(ctx, l, kubeapi.Ingresses, object.Namespace, func(ingress networkingv1.Ingress) bool {
		return slices.ContainsFunc(backendsOf(ingress), func(backend networkingv1.IngressBackend) bool {
			return backend.Service != nil && slices.Contains(names, backend.Service.Name)
		})
	})
	return append(services, ingresses...), err
}

func backendsOf(ingress networkingv1.Ingress) []networkingv1.IngressBackend {
	var backends []networkingv1.IngressBackend
	if ingress.Spec.DefaultBackend != nil {
		backends = append(backends, *ingress.Spec.DefaultBackend)
	}
	for _, rule := range ingress.Spec.Rules {
		if rule.HTTP != nil {
			for _, path := range rule.HTTP.Paths {
				backends = append(backends, path.Backend)
			}
		}
	}
	return backends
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
