package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// rootCAName is the ConfigMap that Kubernetes keeps in every namespace.
const rootCAName = "kube-root-ca.crt"

var (
	foundWorkloads  = []kubeapi.Resource{kubeapi.Deployments, kubeapi.StatefulSets, kubeapi.DaemonSets, kubeapi.CronJobs, kubeapi.Jobs}
	foundCompanions = []kubeapi.Resource{kubeapi.Services, kubeapi.ConfigMaps, kubeapi.Autoscalers}
)

// candidate is a workload that may be offered for import.
type candidate struct {
	*liveObject
	podLabels labels.Set
	reads     []manifest.Key
	keys      []string
}

// Find makes an app of each workload, with the Services, ConfigMaps and autoscaler that are its
// alone. What a controller made is left to that controller.
func (c *Client) Find(ctx context.Context, filter app.Filter) ([]app.Found, error) {
	workloads, err := c.listAll(ctx, foundWorkloads, filter.Scope)
	if err != nil {
		return nil, err
	}
	companions, err := c.listAll(ctx, foundCompanions, filter.Scope)
	if err != nil {
		return nil, err
	}
	return groupApps(workloads, companions, labels.SelectorFromSet(filter.Labels)), nil
}

func (c *Client) listAll(ctx context.Context, resources []kubeapi.Resource, namespace string) ([]*liveObject, error) {
	lists, err := mapParallel(ctx, resources, func(ctx context.Context, resource kubeapi.Resource) ([]*liveObject, error) {
		objects, err := c.api.List(ctx, resource, namespace, kubeapi.Filter{})
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", resource.Plural, err)
		}
		parsed := make([]*liveObject, len(objects))
		for i, object := range objects {
			if parsed[i], err = parseLive(object); err != nil {
				return nil, err
			}
		}
		return parsed, nil
	})
	return slices.Concat(lists...), err
}

// groupApps judges sharing among all workloads, also those that the selector leaves out.
func groupApps(workloads, companions []*liveObject, selector labels.Selector) []app.Found {
	byNamespace := map[string][]*candidate{}
	for _, live := range workloads {
		if !isRunOfCronJob(live) {
			byNamespace[live.Namespace] = append(byNamespace[live.Namespace], newCandidate(live))
		}
	}
	for _, companion := range companions {
		if user := soleUser(companion, byNamespace[companion.Namespace]); user != nil && isFreestanding(companion) {
			user.keys = append(user.keys, manifest.KeyOf(companion.tree).String())
		}
	}
	var found []app.Found
	for _, candidates := range byNamespace {
		for _, workload := range candidates {
			if isFreestanding(workload.liveObject) && selector.Matches(labels.Set(workload.Meta.Labels)) {
				found = append(found, app.Found{ID: idOf(workload.keys), Name: workload.String()})
			}
		}
	}
	slices.SortFunc(found, func(a, b app.Found) int { return strings.Compare(a.Name, b.Name) })
	return found
}

func newCandidate(live *liveObject) *candidate {
	key := manifest.KeyOf(live.tree)
	template := definition.At[definition.Object](live.tree, manifest.PodTemplatePath(key)...)
	return &candidate{
		liveObject: live,
		podLabels:  labelsAt(template, "metadata", "labels"),
		reads:      manifest.ConfigReferences(live.tree),
		keys:       []string{key.String()},
	}
}

func soleUser(companion *liveObject, workloads []*candidate) *candidate {
	var user *candidate
	for _, workload := range workloads {
		if !workload.uses(companion) {
			continue
		}
		if user != nil {
			return nil
		}
		user = workload
	}
	return user
}

func (c *candidate) uses(companion *liveObject) bool {
	switch companion.Resource {
	case kubeapi.Services:
		selector := labelsAt(companion.tree, "spec", "selector")
		return len(selector) > 0 && labels.SelectorFromValidatedSet(selector).Matches(c.podLabels)
	case kubeapi.Autoscalers:
		target := definition.At[definition.Object](companion.tree, "spec", "scaleTargetRef")
		return target["kind"] == c.Kind && target["name"] == c.Name
	default:
		return companion.Name != rootCAName && slices.Contains(c.reads, manifest.KeyOf(companion.tree))
	}
}

func labelsAt(tree definition.Object, path ...string) labels.Set {
	set := labels.Set{}
	for name, value := range definition.At[definition.Object](tree, path...) {
		set[name], _ = definition.ScalarText(value)
	}
	return set
}

func isFreestanding(live *liveObject) bool {
	return len(live.Meta.OwnerReferences) == 0 && !live.terminating()
}

func isRunOfCronJob(live *liveObject) bool {
	return len(live.Meta.OwnerReferences) > 0 && live.Meta.OwnerReferences[0].Kind == kubeapi.CronJobs.Kind
}
