package kubeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"terraform-provider-appdeploy/internal/app"
)

// acceptMetadata leaves out specs and Secrets' data. An aggregated API that cannot do so sends whole objects.
const acceptMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

// ListMetadata lists objects whose JSON holds only their metadata. An empty namespace means all of them.
func (c *Client) ListMetadata(ctx context.Context, resource Resource, namespace string) (objects []*Object, err error) {
	pages := 0
	_, _, err = pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if pages++; pages > maxPages {
			return nil, fmt.Errorf("listing %s: %w", resource.Plural, errListTooLong)
		}
		var list struct {
			metav1.TypeMeta
			Metadata metav1.ListMeta   `json:"metadata"`
			Items    []json.RawMessage `json:"items"`
		}
		request := c.request(http.MethodGet, resource.Ref(namespace, "")).SetHeader("Accept", acceptMetadata)
		_, err := c.do(ctx, withOptions(request, &options), true, func(body []byte) error {
			if json.Unmarshal(body, &list) != nil || list.Kind == "" || list.Kind == "Status" {
				return errNotJSON
			}
			return nil
		})
		for _, item := range list.Items {
			object, itemErr := NewObject(resource, item)
			objects, err = append(objects, object), errors.Join(err, itemErr)
		}
		return &metav1.List{ListMeta: list.Metadata}, err
	}).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// NamespacedKinds returns each kind that deleting a Namespace removes, and the API versions that did not answer.
func (c *Client) NamespacedKinds(ctx context.Context) (kinds []Resource, unanswered []string, err error) {
	groups, err := getDiscovery[metav1.APIGroupList](ctx, c, "/apis", "APIGroupList")
	if err != nil {
		return nil, nil, err
	}
	versions := []Resource{{Version: "v1"}}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			versions = append(versions, Resource{Group: group.Name, Version: version.Version})
		}
	}
	lists, failures := make([]metav1.APIResourceList, len(versions)), make([]error, len(versions))
	var requests sync.WaitGroup
	const parallelRequests = 8
	slots := make(chan struct{}, parallelRequests)
	for i, at := range versions {
		slots <- struct{}{}
		requests.Go(func() {
			lists[i], failures[i] = getDiscovery[metav1.APIResourceList](ctx, c, at.versionPath(), "APIResourceList")
			<-slots
		})
	}
	requests.Wait()
	for i, at := range versions {
		// A group answers 404 once its last CRD has been deleted.
		if failures[i] != nil && !IsUnserved(failures[i]) {
			unanswered = append(unanswered, at.APIVersion())
		}
		for _, r := range lists[i].APIResources {
			kind := Resource{Group: at.Group, Version: at.Version, Kind: r.Kind, Plural: r.Name, Namespaced: true}
			if r.Namespaced && isSegment(r.Name) && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") && !slices.ContainsFunc(kinds, kind.SameKind) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds, unanswered, ctx.Err()
}

// IsUnserved reports that a collection or an API version that discovery named no longer exists.
func IsUnserved(err error) bool { return hasCode(err, http.StatusNotFound) }

// ForgetKind drops a deleted CRD's kind from the cache, once discovery no longer lists it. Until then a read
// would get a plain 404, which is no proof that an object is gone.
func (c *Client) ForgetKind(ctx context.Context, group, kind string) error {
	for began := time.Now(); ; {
		c.kinds.mu.Lock()
		maps.DeleteFunc(c.kinds.served, func(apiVersion string, _ []metav1.APIResource) bool { return strings.HasPrefix(apiVersion, group+"/") })
		c.kinds.mu.Unlock()
		_, served, _ := c.findInGroups(ctx, func(name string) bool { return name == group }, Resource{Group: group, Kind: kind}.SameKind)
		// Someone may have installed it again.
		if !served || time.Since(began) > newKindTimeout {
			return nil
		}
		if err := app.Pause(ctx, newKindPoll); err != nil {
			return err
		}
	}
}
