package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// Import reads the objects that an id names. It writes nothing: they are marked as ours when they first change.
func (c *Client) Import(ctx context.Context, id string) (app.Imported, error) {
	keys, err := manifest.ParseID(id)
	if err != nil {
		return app.Imported{}, err
	}
	objects, err := mapParallel(ctx, keys, c.fetch)
	if err != nil {
		return app.Imported{}, err
	}
	return importOf(objects, app.Spec{}), nil
}

// importOf turns live objects into a definition. wanted is the configured one, if that is known.
func importOf(objects []*liveObject, wanted app.Spec) app.Imported {
	var notes memo
	trees := make([]definition.Object, len(objects))
	for i, live := range objects {
		trees[i] = live.tree
	}
	copies := manifest.SecretValuesOf(trees)
	var documents definition.List
	var found []string
	for _, live := range objects {
		key := manifest.KeyOf(live.tree)
		found = append(found, key.String())
		put(&notes.Adopted, key.String(), live.annotation(ownerAnnotation))
		notes.readRestartNote(key.String(), live)
		marked, clean := secrets.ReadMark(live.annotation(health.ConfidentialAnnotation)), notes.Clean(live.tree)
		documents = append(documents, append(marked, dropCopies(clean, copies)...).Hide(clean, live.Kind+"."+live.Name))
	}
	for _, object := range wanted.Objects {
		notes.Declare(object)
	}
	notes.RestartsDue = nil // An import takes the live app as good.
	var root definition.Node = documents
	if len(documents) == 1 {
		root = documents[0]
	}
	return app.Imported{ID: idOf(found), Definition: string(definition.Marshal(root)), Memo: app.WriteMemo(notes)}
}

func (c *Client) fetch(ctx context.Context, key manifest.Key) (*liveObject, error) {
	resource, err := c.api.ResolveKind(ctx, key.GroupKind())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	if resource.Namespaced && key.Namespace == "" {
		return nil, fmt.Errorf("%s needs a namespace: write %s/NAMESPACE/%s", key, key.GroupKind(), key.Name)
	}
	live, err := c.read(ctx, resource.Ref(key.Namespace, key.Name), kubeapi.Snapshot)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", key, err)
	case live == nil:
		return nil, fmt.Errorf("%s %w", key, app.ErrNotFound)
	}
	return c.asAuthored(ctx, live)
}

// asAuthored reads an object again in the version that its author used, if that is still served, so that an import matches their manifest.
func (c *Client) asAuthored(ctx context.Context, live *liveObject) (authored *liveObject, err error) {
	version := manifest.AuthoredVersion(live.tree)
	if version == "" || version == live.APIVersion() {
		return live, nil
	}
	resource, err := c.api.Resolve(ctx, version, live.Kind)
	if err == nil {
		authored, err = c.read(ctx, resource.Ref(live.Namespace, live.Name), kubeapi.Snapshot)
	}
	if err != nil && !isUnknownKind(err) {
		return nil, fmt.Errorf("reading %s: %w", live.Ref, err)
	}
	return cmp.Or(authored, live), nil
}

// dropCopies removes the annotations in which a tool has copied a Secret's value. It returns the other places that hold one, which the app needs.
func dropCopies(object definition.Object, values manifest.SecretValues) (others secrets.Paths) {
	for _, path := range values.CopiesIn(object) {
		if path.Is("metadata", "annotations", "*") {
			definition.Delete(object, path)
		} else {
			others = append(others, path)
		}
	}
	if metadata := definition.At[definition.Object](object, "metadata"); len(definition.At[definition.Object](metadata, "annotations")) == 0 {
		delete(metadata, "annotations")
	}
	return others
}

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
		return mapParallel(ctx, objects, func(_ context.Context, object *kubeapi.Object) (*liveObject, error) { return parseLive(object) })
	})
	return slices.Concat(lists...), err
}

// groupApps judges sharing among all workloads, also those that the selector leaves out.
func groupApps(workloads, companions []*liveObject, selector labels.Selector) []app.Found {
	byNamespace := map[string][]*candidate{}
	for _, live := range workloads {
		if owners := live.Meta.OwnerReferences; len(owners) == 0 || owners[0].Kind != kubeapi.CronJobs.Kind {
			key := manifest.KeyOf(live.tree)
			podLabels := labelsAt(live.tree, append(manifest.PodTemplatePath(key), "metadata", "labels")...)
			byNamespace[live.Namespace] = append(byNamespace[live.Namespace], &candidate{live, podLabels, manifest.ConfigReferences(live.tree), []string{key.String()}})
		}
	}
	for _, companion := range companions {
		users := slices.DeleteFunc(slices.Clone(byNamespace[companion.Namespace]), func(workload *candidate) bool { return !workload.uses(companion) })
		if len(users) == 1 && isFreestanding(companion) {
			users[0].keys = append(users[0].keys, manifest.KeyOf(companion.tree).String())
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
