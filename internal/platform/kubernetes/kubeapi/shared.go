package kubeapi

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
)

// Freshness says how old the answer of a shared read may be. At any freshness, the answer is
// newer than this client's last write to the object.
type Freshness int

const (
	// Snapshot is for a refresh: one list may serve every app for some seconds. Once the client has
	// written or waited, Snapshot means Direct, since a write also changes objects such as pods.
	Snapshot Freshness = iota
	// Poll is for a wait: parallel waits share a list for a fraction of a second.
	Poll
	// Direct always sends its own request, as the read before a write must.
	Direct
	// Guarded is for a write that the server refuses unless the object is still as it was read. Any recent list may serve it.
	Guarded
)

// FreshnessFor gives the freshness that a query calls for.
func FreshnessFor(query app.Query) Freshness {
	switch {
	case query.Waiting:
		return Poll
	case query.Since.IsZero():
		return Snapshot
	}
	return Direct
}

// listPolicy says when one list is cheaper than single requests, and how long it is used.
type listPolicy struct {
	maxAge time.Duration
	// window is how long a read counts towards fetching a list.
	window time.Duration
	// itemsPerRequest is how many listed objects cost as much as one more request.
	itemsPerRequest int
}

var listPolicies = map[Freshness]listPolicy{
	// One list lasts for the refresh of some hundred apps, and every read of the run counts.
	Snapshot: {maxAge: 20 * time.Second, window: time.Hour, itemsPerRequest: 100},
	Guarded:  {maxAge: 20 * time.Second, window: time.Hour, itemsPerRequest: 100},
	// A list is about as old as the pause between two polls, and a wait that has ended soon stops
	// counting. The list is fetched again and again, so it must be shorter to be worth it.
	Poll: {maxAge: 300 * time.Millisecond, window: 2 * time.Second, itemsPerRequest: 25},
}

const (
	// minReads is how many different reads it takes before a list is considered.
	minReads = 3
	// probeSize is the size of a shared list's first page, whose remainingItemCount tells the rest.
	probeSize = 10
	// assumedSize stands in when a server gives no remainingItemCount.
	assumedSize    = 1000
	maxSharedBytes = 32 << 20
)

// Read gets one object, from a shared list if enough callers read objects of its kind.
func (c *Client) Read(ctx context.Context, ref Ref, freshness Freshness) (*Object, error) {
	if err := ref.check(); err != nil {
		return nil, err
	}
	if list := c.sharedList(ctx, readKey{Ref: ref}, freshness); list != nil && list.byName[ref] != nil {
		return list.byName[ref], nil
	}
	// An object that a list lacks is not known to be gone: it may be newer than the list.
	return c.Get(ctx, ref)
}

// Select lists the objects of one namespace that pass a filter, sharing lists as Read does.
func (c *Client) Select(ctx context.Context, resource Resource, namespace string, filter Filter, freshness Freshness) ([]*Object, error) {
	options := filter.listOptions()
	list := c.sharedList(ctx, readKey{Ref: resource.Ref(namespace, ""), labelSelector: options.LabelSelector, fieldSelector: options.FieldSelector}, freshness)
	if list == nil || namespace == "" {
		return c.List(ctx, resource, namespace, filter)
	}
	return filter.Keep(list.byNamespace[namespace]), nil
}

// sharedList returns a list that can serve a read, or nil if the caller should send its own
// request. So any error that the caller gets is about its own object.
func (c *Client) sharedList(ctx context.Context, read readKey, freshness Freshness) *cachedList {
	if freshness == Direct || !isListedInPassing(read.Resource) || !c.lists.noteRead(read, freshness) {
		return nil
	}
	policy := listPolicies[freshness]
	// If the list of all namespaces fails, the second round tries the reader's own.
	for range 2 {
		list, isNew := c.lists.choose(read, policy)
		if list == nil {
			return nil
		}
		if isNew {
			// The fetch outlives its first reader's cancellation, since others wait for it too.
			go func() {
				objects, err := c.fetchShared(context.WithoutCancel(ctx), list, policy)
				c.lists.finish(list, objects, err)
			}()
		}
		select {
		case <-list.done:
		case <-ctx.Done():
			return nil
		}
		if list.byName != nil {
			return list
		}
	}
	return nil
}

// isListedInPassing leaves out Secrets, since a list would hold other people's, and CRDs, whose list is too large.
func isListedInPassing(resource Resource) bool {
	return !resource.SameKind(Secrets) && !resource.SameKind(CRDs)
}

var errTooFewReads = errors.New("the list is too long for the number of its readers")

// fetchShared reads a list, unless its first page shows that single requests are cheaper.
func (c *Client) fetchShared(ctx context.Context, list *cachedList, policy listPolicy) ([]*Object, error) {
	if list.sizeKnown {
		return c.listAll(ctx, list.of, metav1.ListOptions{}, nil, maxSharedBytes)
	}
	objects, meta, err := c.listPage(ctx, list.of, metav1.ListOptions{Limit: probeSize})
	if err != nil || meta.Continue == "" {
		return objects, err
	}
	if !c.lists.noteSize(list.of, sizeOf(objects, meta), policy) {
		return nil, errTooFewReads
	}
	return c.listAll(ctx, list.of, metav1.ListOptions{Continue: meta.Continue}, objects, maxSharedBytes)
}

// sizeOf tells a collection's size from its first page.
func sizeOf(page []*Object, meta metav1.ListMeta) int {
	switch {
	case meta.Continue == "":
		return len(page)
	case meta.RemainingItemCount == nil:
		return len(page) + assumedSize
	}
	return len(page) + int(*meta.RemainingItemCount)
}

// LastWrite changes with each write of this client to the object, also a failed one.
func (c *Client) LastWrite(ref Ref) int {
	c.lists.mu.Lock()
	defer c.lists.mu.Unlock()
	return c.lists.lastWrite[writeKey{ref.Group, ref.Kind, ref.Namespace, ref.Name}]
}
