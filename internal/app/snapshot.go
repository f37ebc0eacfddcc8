package app

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Snapshot lets one answer, such as a list, serve many reads of a run. The zero value is ready to use.
type Snapshot[T any] struct {
	current atomic.Pointer[reading[T]]
}

type reading[T any] struct {
	started time.Time
	done    chan struct{}
	value   T
	err     error
	// abandoned is true if the fetch ended with the context of the caller that started it.
	abandoned bool
}

// Get returns the answer to a fetch that started no earlier than since, and
// after the last Invalidate. Callers share a fetch that is under way, and its
// error; an error is not kept. The value is shared, so do not change it.
func (s *Snapshot[T]) Get(ctx context.Context, since time.Time, fetch func(context.Context) (T, error)) (T, error) {
	for {
		current := s.current.Load()
		if current == nil || current.started.Before(since) {
			mine := &reading[T]{started: time.Now(), done: make(chan struct{})}
			if !s.current.CompareAndSwap(current, mine) {
				continue
			}
			if mine.value, mine.err = fetch(ctx); mine.err != nil {
				mine.abandoned = ctx.Err() != nil
				s.current.CompareAndSwap(mine, nil)
			}
			close(mine.done)
			return mine.value, mine.err
		}
		select {
		case <-current.done:
			if !current.abandoned {
				return current.value, current.err
			}
		case <-ctx.Done():
			var none T
			return none, ctx.Err()
		}
	}
}

// Holds reports whether Get would use a fetch that has already started.
func (s *Snapshot[T]) Holds(since time.Time) bool {
	current := s.current.Load()
	return current != nil && !current.started.Before(since)
}

// Invalidate makes later reads fetch again. Call it after every write, also a failed one.
func (s *Snapshot[T]) Invalidate() {
	s.current.Store(nil)
}

// Snapshots is a Snapshot for each key. The zero value is ready to use.
type Snapshots[K comparable, T any] struct{ byKey sync.Map }

// For returns the key's Snapshot.
func (s *Snapshots[K, T]) For(key K) *Snapshot[T] {
	stored, _ := s.byKey.LoadOrStore(key, &Snapshot[T]{})
	snapshot, _ := stored.(*Snapshot[T])
	return snapshot
}
