package kubeapi

import (
	"context"
	"errors"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

// Freshness says how old the answer of a shared read may be. At any freshness, the answer is
// newer than this client's last write to the object.
type Freshness int

const (
	// Snapshot is for a refresh: one list may serve the whole fleet for some seconds. Once the
	// client has written or waited, Snapshot means Direct: an apply moves more than it writes.
	Snapshot Freshness = iota
	// Poll is for a wait: parallel waits share a list for a fraction of a second.
	Poll
	// Direct shares nothing, as the read before a write must not.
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

// sharing is the price at which a list beats single requests.
type sharing struct {
	maxAge time.Duration
	// window is how long a question counts towards the demand for a list.
	window time.Duration
	// itemsPerRequest is how many listed objects cost as much as one more request. A snapshot is
	// bought once and more readers are likely to come; a poll is bought again and again.
	itemsPerRequest int
}

var sharingAt = map[Freshness]sharing{
	Snapshot: {maxAge: 20 * time.Second, window: time.Hour, itemsPerRequest: 100},
	Poll:     {maxAge: 300 * time.Millisecond, window: 2 * time.Second, itemsPerRequest: 25},
}

const (
	// A list is first considered for the third different question.
	minDemand = 3
	// probeSize is the first page of a shared list. It tells how long the rest is.
	probeSize = 10
	// assumedSize stands in when a server does not count what remains.
	assumedSize   = 1000
	maxSharedSize = 32 << 20
)

// Read gets one object, from a list if enough readers want objects of its kind to pay for one.
func (c *Client) Read(ctx context.Context, ref Ref, freshness Freshness) (*Object, error) {
	if _, err := ref.path(); err != nil {
		return nil, err
	}
	shared, err := c.sharedList(ctx, question{scope: scope{ref.Resource, ref.Namespace}, name: ref.Name}, freshness)
	if err != nil {
		return nil, err
	}
	if shared != nil {
		if object := shared.byName[[2]string{ref.Namespace, ref.Name}]; object != nil {
			return object, nil
		}
	}
	// Absence from a list is not enough to call an object gone: it may be newer than the list.
	return c.Get(ctx, ref)
}

// Select lists the objects of one namespace that pass a filter, sharing lists as Read does.
func (c *Client) Select(ctx context.Context, resource Resource, namespace string, filter Filter, freshness Freshness) ([]*Object, error) {
	shared, err := c.sharedList(ctx, question{scope: scope{resource, namespace}, filter: filter.query().Encode()}, freshness)
	if err != nil {
		return nil, err
	}
	if shared == nil || namespace == "" {
		return c.List(ctx, resource, namespace, filter)
	}
	return filter.Keep(shared.byNamespace[namespace]), nil
}

// sharedList returns a list that can answer the question, or nil if it is better asked alone.
func (c *Client) sharedList(ctx context.Context, q question, freshness Freshness) (*listing, error) {
	// Listing Secrets would read other people's, and CRDs are too large to fetch in passing.
	if freshness == Direct || q.resource.SameKind(Secrets) || q.resource.SameKind(CRDs) {
		return nil, nil
	}
	price, shareable := c.reads.ask(q, freshness)
	if !shareable {
		return nil, nil
	}
	// A second round lets a reader fall back from all namespaces to its own.
	for range 2 {
		list, mine := c.reads.choose(q, price)
		if list == nil {
			return nil, nil
		}
		if mine {
			// The list outlives its first reader's cancellation, since others wait for it too.
			go c.fill(context.WithoutCancel(ctx), list, price)
		}
		select {
		case <-list.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if list.byName != nil {
			return list, nil
		}
	}
	return nil, nil
}

// fill fetches a listing, unless its first page shows that it is not worth its price. On any
// failure the readers ask for themselves, and so get an error that is about their own object.
func (c *Client) fill(ctx context.Context, list *listing, price sharing) {
	defer close(list.done)
	var first page
	var err error
	if !list.sized {
		if first, err = c.listPage(ctx, list.scope, Filter{}, probeSize, ""); err != nil {
			c.reads.fail(list, isLasting(err))
			return
		}
		if first.meta.Continue == "" {
			c.reads.complete(list, first.objects)
			return
		}
		size := assumedSize
		if remaining := first.meta.RemainingItemCount; remaining != nil {
			size = len(first.objects) + int(*remaining)
		}
		if !c.reads.measure(list, size, price) {
			return
		}
	}
	objects, err := c.listFrom(ctx, list.scope, Filter{}, first, maxSharedSize)
	if err != nil {
		c.reads.fail(list, isLasting(err))
		return
	}
	c.reads.complete(list, objects)
}

func isLasting(err error) bool { return IsForbidden(err) || errors.Is(err, errTooLarge) }
