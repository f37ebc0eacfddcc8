package kubernetes

import (
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// memo is what private state remembers of an app.
type memo struct {
	manifest.Memo
	// Adopted holds, by key, the owner's mark that an imported object had then, which may be none.
	Adopted map[string]string `json:"adopted,omitempty"`
	// Jobs holds, by key, the last known outcome of each Job that a TTL will remove.
	Jobs map[string]jobRecord `json:"jobs,omitempty"`
	// RestartsDue holds the restartID of each workload that needs a restart for a changed config.
	RestartsDue map[string]string `json:"debts,omitempty"`
	// NotesRead holds, by a config's key, the time of its last restartNote that RestartsDue has taken in.
	NotesRead map[string]string `json:"heard,omitempty"`
}

// MemoFormat is that of a Kubernetes app's memo.
var MemoFormat = app.MemoFormatOf[memo](1)

func readMemo(stored app.Memo) *memo {
	return new(app.ReadMemo[memo](stored))
}

// keepOnly forgets the objects that have left the definition.
func (m *memo) keepOnly(specs ...app.Spec) {
	held := map[string]bool{}
	for _, spec := range specs {
		for _, object := range spec.Objects {
			held[object.Key] = true
		}
	}
	maps.DeleteFunc(m.Hooks, func(key string, _ manifest.HookState) bool { return !held[key] })
	maps.DeleteFunc(m.Jobs, func(key string, _ jobRecord) bool { return !held[key] })
	maps.DeleteFunc(m.Records, func(key string, _ manifest.Record) bool { return !held[key] })
	for _, byKey := range []map[string]string{m.Adopted, m.RestartsDue, m.NotesRead} {
		maps.DeleteFunc(byKey, func(key, _ string) bool { return !held[key] })
	}
	m.Borrowed = slices.DeleteFunc(m.Borrowed, func(key string) bool { return !held[key] })
}

func put[V any](entries *map[string]V, key string, value V) {
	if *entries == nil {
		*entries = map[string]V{}
	}
	(*entries)[key] = value
}

// setMember adds key to a sorted set, or takes it out.
func setMember(set *[]string, key string, member bool) {
	index, found := slices.BinarySearch(*set, key)
	switch {
	case member && !found:
		*set = slices.Insert(*set, index, key)
	case found && !member:
		*set = slices.Delete(*set, index, index+1)
	}
}
