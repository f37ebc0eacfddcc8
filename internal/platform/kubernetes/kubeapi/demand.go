package kubeapi

import (
	"sync"
	"time"
)

// listPause is how long readers ask for themselves after a list failed for a passing reason.
const listPause = 5 * time.Second

// question is a read of one name, or of one filter.
type question struct {
	scope
	name   string
	filter string
}

// listing is one fetch of a scope. Its maps are set before done closes, and stay nil on failure.
type listing struct {
	scope
	started time.Time
	// writes is how many writes the client had finished when the fetch began.
	writes int
	sized  bool
	done   chan struct{}

	// finished is zero until the fetch succeeds. The cache's lock guards it.
	finished    time.Time
	byName      map[[2]string]*Object
	byNamespace map[string][]*Object
}

// collection is what is known of a scope.
type collection struct {
	// demand holds when each question was last asked.
	demand     map[question]time.Time
	size       int
	sized      bool
	unlistable bool
	failedAt   time.Time
	latest     *listing
}

// readCache decides when single reads give way to a list. It rents until buying is cheaper: it
// counts the different questions about a scope, and lists once they outweigh the scope's size.
type readCache struct {
	mu          sync.Mutex
	collections map[scope]*collection
	polled      map[question]bool
	writes      int
	// written holds the number of the last write to each object and, under no name, to each scope.
	written map[writeKey]int
}

// writeKey leaves out the version, since all versions of a kind show the same object.
type writeKey struct{ group, kind, namespace, name string }

func (r *readCache) noteWrite(ref Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.written == nil {
		r.written = map[writeKey]int{}
	}
	r.writes++
	r.written[writeKey{ref.Group, ref.Kind, ref.Namespace, ref.Name}] = r.writes
	r.written[writeKey{ref.Group, ref.Kind, ref.Namespace, ""}] = r.writes
	delete(r.polled, question{scope: scope{ref.Resource, ref.Namespace}, name: ref.Name})
}

// ask counts a question towards the demand for its scopes, and returns the price that applies.
func (r *readCache) ask(q question, freshness Freshness) (price sharing, shareable bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if freshness == Snapshot && (r.writes > 0 || len(r.polled) > 0) {
		return sharing{}, false
	}
	// Only a question that comes back is a wait. Many apps are done at their first look.
	if freshness == Poll && !r.polled[q] {
		if r.polled == nil {
			r.polled = map[question]bool{}
		}
		r.polled[q] = true
		return sharing{}, false
	}
	for _, in := range q.scopes() {
		r.collection(in).demand[q] = time.Now()
	}
	return sharingAt[freshness], true
}

// scopes lists where the answer can be found, the widest first.
func (q question) scopes() []scope {
	if q.namespace == "" {
		return []scope{q.scope}
	}
	return []scope{{resource: q.resource}, q.scope}
}

func (r *readCache) collection(in scope) *collection {
	if r.collections == nil {
		r.collections = map[scope]*collection{}
	}
	if r.collections[in] == nil {
		r.collections[in] = &collection{demand: map[question]time.Time{}}
	}
	return r.collections[in]
}

// choose returns a listing to wait for, and whether the caller is the one to fetch it.
func (r *readCache) choose(q question, price sharing) (list *listing, mine bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lastWrite := r.written[writeKey{q.resource.Group, q.resource.Kind, q.namespace, q.name}]
	for _, in := range q.scopes() {
		if list := r.collection(in).latest; list != nil && list.writes >= lastWrite && list.fresh(price.maxAge) {
			return list, false
		}
	}
	for _, in := range q.scopes() {
		if known := r.collection(in); known.worthListing(in, price) {
			known.latest = &listing{scope: in, started: time.Now(), writes: r.writes, sized: known.sized, done: make(chan struct{})}
			return known.latest, true
		}
	}
	return nil, false
}

// fresh lets readers join a fetch that is under way, or a slow server would get one list for each
// of them. A finished one ages from the middle of its fetch.
func (l *listing) fresh(maxAge time.Duration) bool {
	return l.finished.IsZero() || time.Since(l.finished)+l.finished.Sub(l.started)/2 <= maxAge
}

func (c *collection) worthListing(in scope, price sharing) bool {
	if c.unlistable || time.Since(c.failedAt) < listPause {
		return false
	}
	namespaces := map[string]bool{}
	for q, asked := range c.demand {
		if time.Since(asked) > price.window {
			delete(c.demand, q)
		} else {
			namespaces[q.namespace] = true
		}
	}
	if in.resource.Namespaced && in.namespace == "" && len(namespaces) < minDemand {
		return false
	}
	return len(c.demand) >= minDemand && c.size <= len(c.demand)*price.itemsPerRequest
}

// measure records a scope's size, and reports whether its listing should go on.
func (r *readCache) measure(list *listing, size int, price sharing) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.collection(list.scope)
	known.size, known.sized = size, true
	if known.worthListing(list.scope, price) {
		return true
	}
	known.drop(list)
	return false
}

func (r *readCache) complete(list *listing, objects []*Object) {
	list.byName, list.byNamespace = make(map[[2]string]*Object, len(objects)), map[string][]*Object{}
	for _, object := range objects {
		list.byName[[2]string{object.Namespace, object.Name}] = object
		list.byNamespace[object.Namespace] = append(list.byNamespace[object.Namespace], object)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	list.finished = time.Now()
	known := r.collection(list.scope)
	known.size, known.sized = len(objects), true
}

func (r *readCache) fail(list *listing, lasting bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.collection(list.scope)
	known.unlistable, known.failedAt = lasting, time.Now()
	known.drop(list)
}

func (c *collection) drop(list *listing) {
	if c.latest == list {
		c.latest = nil
	}
}
