package kubeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"terraform-provider-appdeploy/internal/app"
)

const (
	// A new CRD is served a moment after it is stored, and five seconds later on a cluster with
	// several API servers. newKindTimeout leaves room for a busy one.
	newKindTimeout = 20 * time.Second
	// newKindPoll is short because a single API server takes less than a second.
	newKindPoll = 200 * time.Millisecond
)

// UnknownKindError means that the API server itself said that it does not serve a kind at a version.
type UnknownKindError struct {
	APIVersion string
	Kind       string
	// ServedAs is an apiVersion at which the server does have the kind. If it is empty, no object
	// of the kind exists.
	ServedAs string
}

func (e *UnknownKindError) Error() string {
	switch {
	case e.APIVersion == "":
		return fmt.Sprintf("the cluster has no kind %s; write a custom kind with its group, as in Certificate.cert-manager.io", e.Kind)
	case e.ServedAs != "":
		return fmt.Sprintf("the cluster does not serve %s as %s; use apiVersion %s", e.Kind, e.APIVersion, e.ServedAs)
	}
	return fmt.Sprintf("the cluster has no kind %s in %s; check the spelling, or install its CustomResourceDefinition", e.Kind, e.APIVersion)
}

// kindCache holds discovery answers. A kind that it lacks is asked for again, so a new one is found.
type kindCache struct {
	mu sync.Mutex
	// served holds the resources and subresources of each apiVersion.
	served map[string][]metav1.APIResource
	// crdWritten holds, by group, when this client last wrote a CRD.
	crdWritten map[string]time.Time
	hasStatus  map[Resource]bool
	all        app.Snapshot[Served]
}

func (k *kindCache) noteWrite(ref Ref) {
	if !ref.SameKind(CRDs) {
		return
	}
	_, group, _ := strings.Cut(ref.Name, ".")
	k.mu.Lock()
	defer k.mu.Unlock()
	k.crdWritten[group] = time.Now()
	clear(k.served)
	k.all.Invalidate()
}

func (k *kindCache) hasNewCRD(group string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return time.Since(k.crdWritten[group]) < newKindTimeout
}

// find searches one group and version, after storing its discovery answer if there is a new one.
func (k *kindCache) find(at Resource, discovered []metav1.APIResource, matches func(Resource) bool) (Resource, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if discovered != nil {
		k.served[at.APIVersion()] = discovered
	}
	served := k.served[at.APIVersion()]
	for _, r := range served {
		// The name of a subresource, such as pods/log, is no path segment.
		if found := (Resource{at.Group, at.Version, r.Kind, r.Name, r.Namespaced}); isSegment(r.Name) && matches(found) {
			k.hasStatus[found] = slices.ContainsFunc(served, func(sub metav1.APIResource) bool { return sub.Name == r.Name+"/status" })
			return found, true
		}
	}
	return Resource{}, false
}

func isSegment(text string) bool { return text != "" && len(rest.IsValidPathSegmentName(text)) == 0 }

// HasStatus reports whether a custom kind that this client has resolved has a status subresource.
func (c *Client) HasStatus(resource Resource) bool {
	c.kinds.mu.Lock()
	defer c.kinds.mu.Unlock()
	return c.kinds.hasStatus[resource]
}

// Resolve finds the resource for a manifest's apiVersion and kind, or fails with an
// UnknownKindError. After this client has applied a CRD, it waits for that group's kinds.
func (c *Client) Resolve(ctx context.Context, apiVersion, kind string) (Resource, error) {
	gv, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || !isSegment(gv.Version) || (gv.Group != "" && !isSegment(gv.Group)) {
		return Resource{}, fmt.Errorf("%q is not an apiVersion such as v1 or apps/v1", apiVersion)
	}
	wanted := Resource{Group: gv.Group, Version: gv.Version, Kind: kind}
	for _, known := range wellKnown {
		if known.SameKind(wanted) && known.Version == wanted.Version {
			return known, nil
		}
	}
	for {
		found, err := c.resolveServed(ctx, wanted)
		_, unknown := errors.AsType[*UnknownKindError](err)
		if missing := unknown || hasCode(err, http.StatusNotFound); !missing || !c.kinds.hasNewCRD(gv.Group) {
			return found, err
		}
		if err := app.Pause(ctx, newKindPoll); err != nil {
			return Resource{}, err
		}
	}
}

func (c *Client) resolveServed(ctx context.Context, wanted Resource) (Resource, error) {
	found, ok, err := c.findAt(ctx, wanted, wanted.SameKind)
	if ok || (err != nil && !hasCode(err, http.StatusNotFound)) {
		return found, err
	}
	// The 404 for an unknown group is plain text, like a proxy's. Only the list of groups is proof.
	found, ok, err = c.findInGroups(ctx, func(group string) bool { return group == wanted.Group }, wanted.SameKind)
	if err != nil || (ok && found.Version == wanted.Version) {
		return found, err
	}
	unknown := &UnknownKindError{APIVersion: wanted.APIVersion(), Kind: wanted.Kind}
	if i := slices.IndexFunc(wellKnown, func(r Resource) bool { return r.Kind == wanted.Kind }); ok {
		unknown.ServedAs = found.APIVersion()
	} else if i >= 0 && (!strings.Contains(wanted.Group, ".") || wanted.Group == wellKnown[i].Group) {
		unknown.ServedAs = wellKnown[i].APIVersion() // Such as extensions/v1beta1, whose kinds moved.
	}
	return Resource{}, unknown
}

// ResolveKind finds the preferred version of a kind as keys write it: Deployment, or
// Certificate.cert-manager.io. Lower case and plurals are accepted.
func (c *Client) ResolveKind(ctx context.Context, qualified string) (Resource, error) {
	kind, group, _ := strings.Cut(qualified, ".")
	matches := func(r Resource) bool { return strings.EqualFold(r.Kind, kind) || strings.EqualFold(r.Plural, kind) }
	for _, known := range wellKnown {
		if matches(known) && (group == "" || group == known.Group) {
			return known, nil
		}
	}
	found, ok, err := c.findInGroups(ctx, func(name string) bool {
		if group != "" {
			return name == group
		}
		return !strings.Contains(name, ".") || strings.HasSuffix(name, ".k8s.io")
	}, matches)
	if err == nil && !ok {
		err = &UnknownKindError{Kind: qualified}
	}
	return found, err
}

// findInGroups searches the chosen groups. The server lists a group's preferred version first.
func (c *Client) findInGroups(ctx context.Context, chosen func(group string) bool, matches func(Resource) bool) (Resource, bool, error) {
	list, err := getDiscovery[metav1.APIGroupList](ctx, c, "/apis", "APIGroupList")
	if err != nil {
		return Resource{}, false, err
	}
	var failure error
	for _, group := range list.Groups {
		if !chosen(group.Name) {
			continue
		}
		for _, version := range group.Versions {
			found, ok, err := c.findAt(ctx, Resource{Group: group.Name, Version: version.Version}, matches)
			if ok {
				return found, true, nil
			}
			if err != nil {
				failure = err // One broken aggregated API must not hide the others.
			}
		}
	}
	return Resource{}, false, failure
}

func (c *Client) findAt(ctx context.Context, at Resource, matches func(Resource) bool) (Resource, bool, error) {
	if found, ok := c.kinds.find(at, nil, matches); ok {
		return found, true, nil
	}
	list, err := getDiscovery[metav1.APIResourceList](ctx, c, at.versionPath(), "APIResourceList")
	if err != nil {
		return Resource{}, false, err
	}
	found, ok := c.kinds.find(at, list.APIResources, matches)
	return found, ok, nil
}

// getDiscovery checks the answer's kind, since an empty list would read as "no such kind".
func getDiscovery[T metav1.APIGroupList | metav1.APIResourceList](ctx context.Context, c *Client, path, kind string) (T, error) {
	var document T
	_, err := c.do(ctx, c.rest.Get().AbsPath(path), true, func(body []byte) error {
		var meta metav1.TypeMeta
		if json.Unmarshal(body, &meta) != nil || meta.Kind != kind {
			return errNotJSON
		}
		return json.Unmarshal(body, &document)
	})
	return document, err
}
