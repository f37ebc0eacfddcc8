package helm

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// Terraform plans again at apply, in a new process, and tells that plan nothing of the first.
// This file has the ways in which the second plan can learn which chart the first one read.

// pinLifetime is how long a saved plan can still find the chart that it was made with.
const pinLifetime = 30 * 24 * time.Hour

// Keep puts a local chart in the cache, where downloads already are.
func (s *Store) Keep(planned *Chart) {
	if _, err := os.Stat(s.path("charts", planned.Digest)); err != nil {
		s.write(s.path("charts", planned.Digest), planned.packed)
	}
}

// Pin keeps a chart, and notes its digest under a key that both plans can work out.
func (s *Store) Pin(key string, planned *Chart) {
	s.Keep(planned)
	pin := s.pinPath(key)
	s.write(pin, []byte(planned.Digest))
	others, _ := os.ReadDir(filepath.Dir(pin))
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > pinLifetime {
			_ = os.Remove(filepath.Join(filepath.Dir(pin), other.Name())) // The next plan tries again.
		}
	}
}

// Pinned returns the chart that Pin kept, or nil.
func (s *Store) Pinned(ctx context.Context, key string) *Chart {
	digest, _ := os.ReadFile(s.pinPath(key))
	return s.Cached(ctx, string(digest))
}

// Unpin is for a plan that has been applied or overtaken.
func (s *Store) Unpin(key string) {
	if s.Folder != "" {
		_ = os.Remove(s.pinPath(key)) // Most keys have no pin.
	}
}

func (s *Store) pinPath(key string) string {
	return s.path("plans", digestOf([]byte(key)))
}

// NoteRefresh records that this process has refreshed a release, which the process of an apply never does.
func (s *Store) NoteRefresh(name Name, deployed Reference) {
	s.refreshed.Store(name, deployed)
}

// Refreshed returns what NoteRefresh was given.
func (s *Store) Refreshed(name Name) (deployed Reference, found bool) {
	stored, _ := s.refreshed.Load(name)
	deployed, found = stored.(Reference)
	return deployed, found
}

// Reserve lets the delete of a replace, which knows the planned chart, hand it to the plan that follows in the same process.
func (s *Store) Reserve(name Name, planned *Chart) {
	s.reserved.Store(name, planned)
}

// Reserved returns what Reserve was given, or nil.
func (s *Store) Reserved(name Name) *Chart {
	stored, _ := s.reserved.Load(name)
	planned, _ := stored.(*Chart)
	return planned
}
