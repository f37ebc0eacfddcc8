package kubeapi

import (
	"context"
	"errors"
	"maps"
	"sync"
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
	list := c.sharedList(ctx, readKey{resource.Ref(namespace, ""), options.LabelSelector, options.FieldSelector}, freshness)
	if list == nil || namespace == "" {
		return c.List(ctx, resource, namespace, filter)
	}
	return filter.Keep(list.byNamespace[namespace]), nil
}

// sharedList returns a list that can serve a read, or nil if the caller should send its own
// request. So any error that the caller gets is about its own object.
func (c *Client) sharedList(ctx context.Context, read readKey, freshness Freshness) *cachedList {
	// Listing Secrets would read other people's, and a list of CRDs is too large.
	if freshness == Direct || read.SameKind(Secrets) || read.SameKind(CRDs) || !c.lists.noteRead(read, freshness) {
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
	size := assumedSize
	if meta.RemainingItemCount != nil {
		size = len(objects) + int(*meta.RemainingItemCount)
	}
	if !c.lists.noteSize(list.of, size, policy) {
		return nil, errTooFewReads
	}
	return c.listAll(ctx, list.of, metav1.ListOptions{Continue: meta.Continue}, objects, maxSharedBytes)
}

// listPause is how long no shared list is tried after one failed, which spares a struggling server.
const listPause = 5 * time.Second

// listCache decides when single reads give way to a list. It counts the different reads of each
// collection, and lists the collection once they would cost more than its size does.
type listCache struct {
	mu sync.Mutex
	// collections is keyed by a Ref without a name, and without a namespace for all namespaces.
	collections map[Ref]*collection
	polled      map[readKey]bool
	writes      int
	// lastWrite holds the number of the last write to each object and, under no name, to each collection.
	lastWrite map[writeKey]int
}

// readKey is a read of one object, or of a collection with selectors.
type readKey struct {
	Ref
	labelSelector, fieldSelector string
}

// writeKey leaves out the version, since all versions of a kind show the same object.
type writeKey struct{ group, kind, namespace, name string }

// collection is what is known of one resource in one namespace, or in all.
type collection struct {
	lastRead map[readKey]time.Time
	// size is the number of objects, or 0 if that is unknown.
	size       int
	unlistable bool
	failedAt   time.Time
	latest     *cachedList
}

// cachedList is one fetch of a collection. Its maps are set before done closes, and stay nil on failure.
type cachedList struct {
	of        Ref
	sizeKnown bool
	// writes is how many writes the client had finished when the fetch began.
	writes int
	done   chan struct{}
	// finished is zero until the fetch ends. The cache's lock guards it.
	started, finished time.Time
	byName            map[Ref]*Object
	byNamespace       map[string][]*Object
}

func (l *listCache) noteWrite(ref Ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes++
	l.lastWrite[writeKey{ref.Group, ref.Kind, ref.Namespace, ref.Name}] = l.writes
	l.lastWrite[writeKey{ref.Group, ref.Kind, ref.Namespace, ""}] = l.writes
	delete(l.polled, readKey{Ref: ref})
}

// noteRead counts a read, and reports whether a shared list may serve it.
func (l *listCache) noteRead(read readKey, freshness Freshness) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if freshness == Snapshot && (l.writes > 0 || len(l.polled) > 0) {
		return false
	}
	// The first poll does not count, since many waits end with it.
	if freshness == Poll && !l.polled[read] {
		l.polled[read] = true
		return false
	}
	for _, of := range read.collections() {
		if l.collections[of] == nil {
			l.collections[of] = &collection{lastRead: map[readKey]time.Time{}}
		}
		l.collections[of].lastRead[read] = time.Now()
	}
	return true
}

// collections returns those that can serve the read: all namespaces, then its own.
func (r readKey) collections() [2]Ref {
	return [2]Ref{{Resource: r.Resource}, {Resource: r.Resource, Namespace: r.Namespace}}
}

// choose returns a list to wait for, if any, and whether the caller must fetch it.
func (l *listCache) choose(read readKey, policy listPolicy) (list *cachedList, isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lastWrite := l.lastWrite[writeKey{read.Group, read.Kind, read.Namespace, read.Name}]
	for _, of := range read.collections() {
		if list := l.collections[of].latest; list != nil && list.writes >= lastWrite && list.fresh(policy.maxAge) {
			return list, false
		}
	}
	for _, of := range read.collections() {
		if known := l.collections[of]; known.worthListing(of, policy) {
			known.latest = &cachedList{of: of, sizeKnown: known.size > 0, writes: l.writes, done: make(chan struct{}), started: time.Now()}
			return known.latest, true
		}
	}
	return nil, false
}

// fresh lets readers join a fetch that is under way, or a slow server would get one list for each
// of them. A finished list ages from the middle of its fetch.
func (c *cachedList) fresh(maxAge time.Duration) bool {
	return c.finished.IsZero() || time.Since(c.finished)+c.finished.Sub(c.started)/2 <= maxAge
}

func (c *collection) worthListing(of Ref, policy listPolicy) bool {
	if c.unlistable || time.Since(c.failedAt) < listPause {
		return false
	}
	maps.DeleteFunc(c.lastRead, func(_ readKey, at time.Time) bool { return time.Since(at) > policy.window })
	namespaces := map[string]bool{}
	for read := range c.lastRead {
		namespaces[read.Namespace] = true
	}
	if of.Namespaced && of.Namespace == "" && len(namespaces) < minReads {
		return false
	}
	return len(c.lastRead) >= minReads && c.size <= len(c.lastRead)*policy.itemsPerRequest
}

// noteSize records a collection's size, and reports whether it is still worth listing.
func (l *listCache) noteSize(of Ref, size int, policy listPolicy) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.collections[of].size = size
	return l.collections[of].worthListing(of, policy)
}

// finish records the outcome of a fetch, and releases the readers that wait for it.
func (l *listCache) finish(list *cachedList, objects []*Object, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer close(list.done)
	known := l.collections[list.of]
	if err != nil {
		if known.latest == list {
			known.latest = nil
		}
		if !errors.Is(err, errTooFewReads) {
			known.unlistable = IsForbidden(err) || errors.Is(err, errTooLarge) || errors.Is(err, errListTooLong)
			known.failedAt = time.Now()
		}
		return
	}
	known.size, list.finished = len(objects), time.Now()
	list.byName, list.byNamespace = make(map[Ref]*Object, len(objects)), map[string][]*Object{}
	for _, object := range objects {
		list.byName[object.Ref] = object
		list.byNamespace[object.Namespace] = append(list.byNamespace[object.Namespace], object)
	}
}
