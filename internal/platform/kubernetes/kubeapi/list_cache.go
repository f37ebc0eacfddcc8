package kubeapi

import (
	"errors"
	"maps"
	"sync"
	"time"
)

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
	// repeat tells apart the reads of a whole namespace, which differ in nothing else.
	repeat int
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
	if whole := (readKey{Ref: read.collections()[1]}); freshness == Snapshot && read == whole {
		read.repeat = len(l.collection(whole.Ref).lastRead)
	}
	for _, of := range read.collections() {
		l.collection(of).lastRead[read] = time.Now()
	}
	return true
}

func (l *listCache) collection(of Ref) *collection {
	if l.collections[of] == nil {
		l.collections[of] = &collection{lastRead: map[readKey]time.Time{}}
	}
	return l.collections[of]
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

func (c *collection) mayList() bool {
	return !c.unlistable && time.Since(c.failedAt) >= listPause
}

func (c *collection) noteFailure(err error) {
	c.unlistable = IsForbidden(err) || errors.Is(err, errTooLarge) || errors.Is(err, errListTooLong)
	c.failedAt = time.Now()
}

func (c *collection) worthListing(of Ref, policy listPolicy) bool {
	if !c.mayList() {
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
			known.noteFailure(err)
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
