package fakeplatform

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
)

// memo is the platform's app.Memo.
type memo struct {
	// Adopted holds the owner that each object had when it was imported.
	Adopted map[string]string `json:"adopted,omitempty"`
}

// owns reports whether the object carries the resource's mark, or is as the resource imported it.
func owns(ref app.Ref, key string, stored *Stored) bool {
	var remembered memo
	_ = json.Unmarshal(ref.Memo, &remembered) // An empty memo is no JSON.
	atImport, imported := remembered.Adopted[key]
	return stored.Owner != "" && stored.Owner == ref.Owner || imported && stored.Owner == atImport
}

// rivalled reports whether another resource has marked the object. As on Kubernetes, a caller without a token cannot tell.
func rivalled(ref app.Ref, key string, stored *Stored) bool {
	return stored != nil && ref.Owner != "" && stored.Owner != "" && !owns(ref, key, stored)
}

// CheckVacant implements app.Client.
func (s *Server) CheckVacant(_ context.Context, ref app.Ref, keys []string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var exists app.ExistsError
	for _, key := range keys {
		if stored := s.objects[key]; stored != nil && !owns(ref, key, stored) {
			exists.Keys, exists.Claimed = append(exists.Keys, key), exists.Claimed || stored.Owner != ""
		}
	}
	if len(exists.Keys) == 0 {
		return nil
	}
	// An import starts the resource afresh, so the id names all that exists of the app, old objects and new.
	all := slices.Concat(ref.Spec.Keys(), strings.Split(ref.ID, ","))
	all = slices.DeleteFunc(all, func(key string) bool { return s.objects[key] == nil })
	exists.ID = strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), ",")
	return &exists
}

// Recover implements app.Recoverer: the resource takes each object as it is now marked.
func (s *Server) Recover(_ context.Context, ref app.Ref) (owner string, recovered app.Memo, err error) {
	adopted, objects := map[string]string{}, s.Objects()
	for _, key := range ref.Spec.Keys() {
		if stored, exists := objects[key]; exists {
			adopted[key] = stored.Owner
		}
	}
	return "", app.WriteMemo(memo{Adopted: adopted}), nil
}
