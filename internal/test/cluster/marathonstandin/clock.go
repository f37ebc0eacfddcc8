package marathonstandin

import (
	"maps"
	"slices"
	"time"
)

const tick = 25 * time.Millisecond

// lock takes the server's lock and runs the simulation up to the present. Nothing runs between calls, so an idle
// stand-in costs nothing, and a slow machine sees the same sequence of events as a fast one.
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	present := s.options.clock()
	for len(s.busy)+len(s.deployments) > 0 && !s.now.Add(tick).After(present) {
		s.now = s.now.Add(tick)
		for _, id := range slices.Sorted(maps.Keys(s.busy)) {
			if settled := s.runService(s.busy[id]); settled {
				delete(s.busy, id)
			}
		}
		s.deployments = slices.DeleteFunc(s.deployments, s.progress)
	}
	if len(s.busy)+len(s.deployments) == 0 {
		s.now = present
	}
	return s.mu.Unlock
}

func (s *Server) scaled(d time.Duration) time.Duration {
	return time.Duration(float64(d) / s.options.Speed)
}

// passed reports whether a scripted delay has run out.
func (s *Server) passed(since time.Time, d time.Duration) bool {
	return s.now.Sub(since) >= s.scaled(d)
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
