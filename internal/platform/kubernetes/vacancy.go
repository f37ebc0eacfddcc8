package kubernetes

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"terraform-provider-appdeploy/internal/app"
)

// vacancies spares a create the requests whose answer another request gives too. The write
// that creates an object refuses a namesake by itself, and so does its dry run: see neverStored.
type vacancies struct {
	// applying is true once this run has begun to write, which only an apply does.
	applying atomic.Bool
	// free holds the keys that the plan of a create has found free in a dry run.
	free sync.Map
	// leftToWrite holds the keys of the creates that are checked by their write alone.
	leftToWrite sync.Map
}

// leaveToWrite reports that a create needs no check before its write. Terraform plans each resource again just before
// it applies it. If the app is one new object, a refused write then says all that a dry run would, and leaves as little behind.
func (r *release) leaveToWrite() bool {
	objects := r.Comparison.To.Objects
	// A Helm release has an id of its own, and writes its record first.
	if !r.vacancies.applying.Load() || !r.Create || len(objects) != 1 || r.Ref.ID != objects[0].Key {
		return false
	}
	// A kind that is not built in may belong to an aggregated API, which need not honour a resourceVersion.
	if object := objects[0]; kindOf(object) != keyOf(object).Kind || isNamespace(object) || isHook(object) {
		return false
	}
	// An object that this run has seen is being replaced, and the check comes before more is deleted.
	if _, seen := r.baselines.get(objects[0].Key); seen {
		return false
	}
	r.vacancies.leftToWrite.Store(objects[0].Key, true)
	return true
}

// unchecked returns the keys that a search for namesakes has to read.
func (v *vacancies) unchecked(ref app.Ref, keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, free := v.free.LoadAndDelete(key)
		_, left := v.leftToWrite.Load(key)
		// Only the plan of a create has no owner yet. An apply reads, so that it writes all of an app or nothing.
		return free && ref.Owner == "" || left && ref.ID == key && len(ref.Spec.Objects) == 1
	})
}

// concludeUnchecked gives what the checks that were left to a write would have: the server's warnings, or the refusal of a namesake.
func (w *objectWrite) concludeUnchecked(ctx context.Context, answer *liveObject, err error) error {
	if answer != nil && len(answer.Warnings) > 0 {
		w.receipt.Warnings = append(w.receipt.Warnings, app.Warning{Summary: serverWarns, Detail: strings.Join(remarksOn(w.object, answer.Warnings), "\n")})
	}
	if err == nil || w.unsure {
		return err
	}
	// The server may object to the merger with a namesake before it compares the resourceVersion.
	ref := w.Ref
	ref.Spec = w.Comparison.To
	if exists, found := errors.AsType[*app.ExistsError](w.CheckVacant(ctx, ref, []string{w.object.Key})); found {
		return exists
	}
	return err
}

// beginWrite reports whether the object's checks were left to this write.
func (v *vacancies) beginWrite(key string) (unchecked bool) {
	v.applying.Store(true)
	_, unchecked = v.leftToWrite.LoadAndDelete(key)
	return unchecked
}
