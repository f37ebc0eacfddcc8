package health

import (
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

const (
	// maxOwners bounds the way up from a pod. Knative's is the longest known: five steps to its Service.
	maxOwners = 8
	// namespaceListAge is how long one list of a namespace serves the custom objects of a refresh.
	namespaceListAge = 20 * time.Second
)

// podControllers are the kinds whose pods are judged through them. A Deployment's are its ReplicaSets'.
var podControllers = []kubeapi.Resource{kubeapi.Deployments, kubeapi.StatefulSets, kubeapi.DaemonSets, kubeapi.Jobs, kubeapi.ReplicaSets, kubeapi.ReplicationControllers}

// namespaceList is all objects of one kind in one namespace.
type namespaceList struct {
	objects []*kubeapi.Object
	byName  map[string]*kubeapi.Object
	denied  bool
}

// wholeList serves every custom object of a namespace: an owner reference can only be followed upwards, and no filter finds one.
func (l *look) wholeList(ctx context.Context, resource kubeapi.Resource, namespace string) (namespaceList, error) {
	since := l.query.Since
	if since.IsZero() {
		since = l.now
		if !l.thorough && !l.query.Waiting && l.fleet == nil {
			since = l.now.Add(-namespaceListAge)
		}
	}
	return l.memory.namespaces.For(resource.Ref(namespace, "")).Get(ctx, since, func(ctx context.Context) (namespaceList, error) {
		objects, denied, err := l.fetch(ctx, resource, namespace, kubeapi.Filter{})
		list := namespaceList{objects: objects, byName: make(map[string]*kubeapi.Object, len(objects)), denied: denied}
		for _, object := range objects {
			list.byName[object.Name] = object
		}
		return list, err
	})
}

// owned is what a custom object owns, directly or not.
type owned struct {
	workloads []*kubeapi.Object
	// pods are those that belong to none of Kubernetes' own controllers.
	pods   []*kubeapi.Object
	denied []kubeapi.Resource
}

// ownerSearch finds what belongs to one object.
type ownerSearch struct {
	*look
	root  *kubeapi.Object
	found owned
	// lists holds what has been read, by apiVersion and kind.
	lists map[[2]string]namespaceList
	err   error
}

// ownedBy starts from the namespace's pods, and so lists only the kinds that own one. If there may be a workload
// without a pod, as when a quota refuses them, it also starts from each kind of workload.
func (l *look) ownedBy(ctx context.Context, root *kubeapi.Object, mayLackPods bool) (owned, error) {
	s := &ownerSearch{look: l, root: root, lists: map[[2]string]namespaceList{}}
	pods := s.listed(ctx, "v1", kubeapi.Pods.Kind)
	for _, pod := range pods.objects {
		if workload, controlled := s.controllerOf(ctx, pod); controlled {
			s.addWorkload(ctx, workload)
		} else if s.belongs(ctx, pod, maxOwners) {
			s.found.pods = append(s.found.pods, pod)
		}
	}
	for _, resource := range podControllers {
		if !mayLackPods || pods.denied || resource == kubeapi.ReplicationControllers {
			continue
		}
		for _, workload := range s.listed(ctx, resource.APIVersion(), resource.Kind).objects {
			if !isControlledByKind(workload, kubeapi.Deployments) {
				s.addWorkload(ctx, workload)
			}
		}
	}
	slices.SortFunc(s.found.workloads, func(a, b *kubeapi.Object) int { return strings.Compare(a.String(), b.String()) })
	return s.found, s.err
}

func (s *ownerSearch) addWorkload(ctx context.Context, workload *kubeapi.Object) {
	if workload != nil && workload.Meta.DeletionTimestamp == nil && !slices.Contains(s.found.workloads, workload) && s.belongs(ctx, workload, maxOwners) {
		s.found.workloads = append(s.found.workloads, workload)
	}
}

// controllerOf returns the workload through which a pod is judged, which is nil if it is out of reach.
func (s *ownerSearch) controllerOf(ctx context.Context, pod *kubeapi.Object) (workload *kubeapi.Object, controlled bool) {
	for _, owner := range pod.Meta.OwnerReferences {
		if !slices.ContainsFunc(podControllers[1:], func(resource kubeapi.Resource) bool { return refersTo(owner, resource) }) {
			continue
		}
		// A Deployment names its ReplicaSets after itself, which saves a list of those.
		if name, named := strings.CutSuffix(owner.Name, "-"+pod.Meta.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); named && refersTo(owner, kubeapi.ReplicaSets) {
			if deployment := s.listed(ctx, owner.APIVersion, kubeapi.Deployments.Kind).byName[name]; deployment != nil {
				return deployment, true
			}
		}
		workload = s.owner(ctx, owner)
		if workload != nil && isControlledByKind(workload, kubeapi.Deployments) {
			workload = s.owner(ctx, workload.Meta.OwnerReferences[0])
		}
		return workload, true
	}
	return nil, false
}

func (s *ownerSearch) belongs(ctx context.Context, object *kubeapi.Object, steps int) bool {
	return object.OwnedBy(s.root.Meta.UID) || steps > 0 && slices.ContainsFunc(object.Meta.OwnerReferences, func(reference metav1.OwnerReference) bool {
		// A CronJob's runs come and go, and an object of the root's own kind is another app.
		if refersTo(reference, kubeapi.CronJobs) || refersTo(reference, s.root.Resource) {
			return false
		}
		owner := s.owner(ctx, reference)
		// Several owners share what is left of the steps, so that a tangle of references stays cheap.
		return owner != nil && s.belongs(ctx, owner, (steps-1)/len(object.Meta.OwnerReferences))
	})
}

func (s *ownerSearch) owner(ctx context.Context, reference metav1.OwnerReference) *kubeapi.Object {
	if owner := s.listed(ctx, reference.APIVersion, reference.Kind).byName[reference.Name]; owner != nil && owner.Meta.UID == string(reference.UID) {
		return owner
	}
	return nil
}

// listed is empty for a kind that cannot be read. Only for pods and workloads is that worth a word:
// any other kind may be that of someone else's operator.
func (s *ownerSearch) listed(ctx context.Context, apiVersion, kind string) namespaceList {
	list, known := s.lists[[2]string{apiVersion, kind}]
	if known {
		return list
	}
	if resource, err := s.api.Resolve(ctx, apiVersion, kind); err == nil && resource.Namespaced && !resource.SameKind(kubeapi.Secrets) {
		list, err = s.wholeList(ctx, resource, s.root.Namespace)
		if ruleFor(resource) != nil && err != nil {
			s.err = err
		} else if ruleFor(resource) != nil && list.denied {
			s.found.denied = append(s.found.denied, resource)
		}
	}
	s.lists[[2]string{apiVersion, kind}] = list
	return list
}

func refersTo(reference metav1.OwnerReference, resource kubeapi.Resource) bool {
	group, _, grouped := strings.Cut(reference.APIVersion, "/")
	return reference.Kind == resource.Kind && (grouped && group == resource.Group || !grouped && resource.Group == "")
}

func isControlledByKind(object *kubeapi.Object, resource kubeapi.Resource) bool {
	return len(object.Meta.OwnerReferences) > 0 && refersTo(object.Meta.OwnerReferences[0], resource)
}
