package kubeapi

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// watchIdleTime keeps a watch open from one app of an apply to the next.
	watchIdleTime = 3 * time.Second
	// watchPause is how long polls stand in for a watch that failed or fell silent, as it does behind a proxy that buffers.
	watchPause = 30 * time.Second
)

// watches holds the open watch of each collection, by a Ref without a name.
type watches struct {
	mu          sync.Mutex
	open        map[Ref]*sharedWatch
	pausedUntil map[Ref]time.Time
}

// sharedWatch follows one collection for all who wait on its objects. The lock of watches guards its fields.
type sharedWatch struct {
	of Ref
	// from is the resourceVersion after which it gets every change.
	from string
	stop context.CancelFunc
	// latest holds each object that has changed, by uid, and nil for one that was deleted.
	latest map[string]*Object
	events int
	// changed closes at the next event, or when the watch ends.
	changed chan struct{}
	waiters int
	idle    *time.Timer
}

// Await follows an object from the answer to a write, until reached is true of it or it is deleted, which gives nil.
// All who wait on a collection share one watch. reached must be false of the answer and of every version before it.
//
// A watch only saves time and requests. If it is refused or breaks, or the context ends, ok is false and the caller polls.
func (c *Client) Await(ctx context.Context, answer *Object, reached func(*Object) bool) (latest *Object, ok bool) {
	if ctx.Err() != nil {
		return nil, false
	}
	w, eventsBefore := c.joinWatch(ctx, answer)
	if w == nil {
		return nil, false
	}
	defer c.watches.leave(w)
	order, err := resourceversion.CompareResourceVersion(answer.Meta.ResourceVersion, w.from)
	mayHaveMissed := err != nil || order < 0
	for judged := answer; ; {
		c.watches.mu.Lock()
		latest, seen := w.latest[answer.Meta.UID]
		changed, isOpen, silent := w.changed, c.watches.open[w.of] == w, w.events == eventsBefore
		c.watches.mu.Unlock()
		if !seen && mayHaveMissed { // Another write, which came after this one, has started the watch.
			mayHaveMissed = false
			latest, err = c.Get(ctx, answer.Ref)
			if seen = err == nil || IsNotFound(err); err == nil && latest.Meta.UID != answer.Meta.UID {
				latest = nil
			}
		}
		if seen && latest != judged {
			if judged = latest; latest == nil || reached(latest) {
				return latest, true
			}
		}
		if !isOpen {
			return nil, false
		}
		select {
		case <-changed:
		case <-ctx.Done():
			if silent {
				c.watches.end(w, watchPause)
			}
			return nil, false
		}
	}
}

// joinWatch returns the watch of an object's collection and its count of events so far, or nil while watches are paused.
func (c *Client) joinWatch(ctx context.Context, answer *Object) (w *sharedWatch, events int) {
	of := answer.Resource.Ref(answer.Namespace, "")
	c.watches.mu.Lock()
	defer c.watches.mu.Unlock()
	if w = c.watches.open[of]; w == nil {
		if time.Now().Before(c.watches.pausedUntil[of]) {
			return nil, 0
		}
		// The watch outlives its first waiter.
		ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
		w = &sharedWatch{of: of, from: answer.Meta.ResourceVersion, stop: stop, latest: map[string]*Object{}, changed: make(chan struct{})}
		c.watches.open[of] = w
		go func() {
			c.follow(ctx, w)
			c.watches.end(w, watchPause)
		}()
	}
	if w.waiters++; w.idle != nil {
		w.idle.Stop()
	}
	return w, w.events
}

// follow takes in events until the stream ends, for whatever reason.
func (c *Client) follow(ctx context.Context, w *sharedWatch) {
	options := metav1.ListOptions{Watch: true, ResourceVersion: w.from}
	stream, err := withOptions(c.request(http.MethodGet, w.of), &options).MaxRetries(0).Stream(ctx)
	if err != nil {
		return
	}
	defer func() { _ = stream.Close() }()
	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if decoder.Decode(&event) != nil || event.Type == watch.Error {
			return
		}
		object, err := NewObject(w.of.Resource, event.Object)
		if err != nil {
			return
		}
		c.watches.mu.Lock()
		if w.latest[object.Meta.UID] = object; event.Type == watch.Deleted {
			w.latest[object.Meta.UID] = nil
		}
		w.events++
		w.wake()
		c.watches.mu.Unlock()
	}
}

func (w *sharedWatch) wake() {
	close(w.changed)
	w.changed = make(chan struct{})
}

func (s *watches) leave(w *sharedWatch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.waiters--; w.waiters == 0 {
		w.idle = time.AfterFunc(watchIdleTime, func() { s.end(w, 0) })
	}
}

// end closes a watch, unless it is closed already, and allows no other of its collection during the pause.
func (s *watches) end(w *sharedWatch, pause time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[w.of] != w {
		return
	}
	delete(s.open, w.of)
	s.pausedUntil[w.of] = time.Now().Add(pause)
	w.stop()
	w.wake()
}
