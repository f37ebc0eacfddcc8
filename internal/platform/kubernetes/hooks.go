package kubernetes

import (
	"context"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

var _ app.Finisher = (*Client)(nil)

func isHook(object app.Object) bool {
	_, is := manifest.HookOf(object.Normal)
	return is
}

// isHookLeftover reports what an earlier run of a hook by Helm or Argo CD has left, which they too would replace.
func isHookLeftover(object app.Object, live *liveObject) bool {
	_, wasHook := manifest.HookOf(live.fields())
	return wasHook && isHook(object) && !isClaimed(live)
}

func (m *memo) setHook(key string, state manifest.HookState) {
	if state == "" {
		delete(m.Hooks, key)
		return
	}
	put(&m.Hooks, key, state)
}

// isUnfinishedRollback reports a hook that a failed rollback has left. No later apply finishes a rollback, so none may wait for it.
func isUnfinishedRollback(object app.Object, state manifest.HookState) bool {
	hook, _ := manifest.HookOf(object.Normal)
	return hook.OnlyRollsBack() && state != "" && (hook.RunsToEnd || state == manifest.HookPending)
}

func (r *release) skipsHook(object app.Object) bool {
	runs, listed := r.hooks[object.Key]
	return listed && !runs
}

// noteHooks records what a wave has done with its hooks, and which hooks are still to come, so that
// the apply after a failed one runs those although their definitions have not changed.
func (r *release) noteHooks() {
	for _, object := range r.Comparison.To.Objects {
		if object.RollbackWaves != nil && !r.Comparison.RollbackHooks && isUnfinishedRollback(object, r.notes.Hooks[object.Key]) {
			r.notes.setHook(object.Key, manifest.HookSkipped)
		}
	}
	for key, runs := range r.hooks {
		switch state, inWave := r.notes.Hooks[key], slices.Contains(r.Keys, key); {
		case runs && !inWave && slices.Contains(r.Later, key):
			r.notes.setHook(key, manifest.HookPending)
		case !runs && inWave && len(r.Comparison.Diffs[key]) > 0:
			r.notes.setHook(key, manifest.HookSkipped)
		case !runs && state == manifest.HookPending:
			r.notes.setHook(key, "")
		}
	}
}

// startsHookAgain reports whether the live object is an earlier run of a hook that is due. Our own Job
// that is new to the state is not: a killed apply has started it.
func (w *objectWrite) startsHookAgain(live *liveObject) bool {
	if hook, _ := manifest.HookOf(w.object.Normal); !hook.RunsToEnd || !w.hooks[w.object.Key] || w.unsure {
		return false
	}
	_, inState := w.Ref.Spec.Find(w.object.Key)
	return inState || !w.us.owns(w.object.Key, live)
}

// addIdleHook takes a hook that need not be on the cluster as it is declared, and reports whether the object is one.
func (s *observer) addIdleHook(seen lookup) bool {
	key, live := seen.declared.Key, seen.live
	if !isHook(seen.declared) || live != nil && (isNamespace(seen.declared) || s.us.takenByOther(key, live)) {
		return false
	}
	_, hasTTL := s.notes.Jobs[key]
	switch state := s.notes.Hooks[key]; {
	case state == "" && (live == nil && hasTTL || live != nil && s.us.owns(key, live) && !live.terminating()):
		s.notes.setHook(key, manifest.HookWritten) // noteEndedHooks takes that back if it has succeeded.
		return false
	case state == manifest.HookWritten, state == manifest.HookFailed && live != nil:
		return false
	case state == manifest.HookFailed:
		s.evidence.Finished = append(s.evidence.Finished, health.FinishedJob{Ref: seen.ref, Completions: 1, Failed: true})
	}
	s.live, s.borrowed = append(s.live, seen.declared), s.borrowed+1
	return true
}

// noteEndedHooks records a failure only during a wait: without one, a hook that fails would plan a new run for ever.
func (m *memo) noteEndedHooks(components []app.Component, waiting bool) {
	for _, component := range components {
		switch state := m.Hooks[component.Key]; {
		case state == "":
		case component.Phase == app.PhaseCompleted:
			m.setHook(component.Key, "")
		case component.Phase == app.PhaseFailed && waiting:
			m.setHook(component.Key, manifest.HookFailed)
		}
	}
}

func (m *memo) hasDueHook() bool {
	for _, state := range m.Hooks {
		if state == manifest.HookPending || state == manifest.HookFailed {
			return true
		}
	}
	return false
}

// Finish follows the delete policies of the hooks that this run has written. After a failure it
// keeps those that succeeded, since the hook that failed may need them for its next run.
func (c *Client) Finish(ctx context.Context, ref app.Ref, succeeded bool) (app.Memo, error) {
	notes := readMemo(ref.Memo)
	var keys, abandoned []string
	for _, object := range ref.Spec.Objects {
		hook, _ := manifest.HookOf(object.Normal)
		base, _ := c.baselines.get(object.Key)
		// A rollback succeeds too, and leaves the hook that failed as it is.
		state := notes.Hooks[object.Key]
		due := hook.DeleteOnFailure && state == manifest.HookFailed || hook.DeleteOnSuccess && succeeded && (state == "" || !hook.RunsToEnd)
		// Helm spares a CRD too. What holds data or other objects goes only through a plan that names it.
		if due && base.written && tierOf(object) > tierDefinition && (manifest.Format{}).StoredData(object, ref.Memo) == "" {
			keys = append(keys, object.Key)
		}
		if !succeeded && isUnfinishedRollback(object, state) {
			abandoned = append(abandoned, object.Key)
		}
	}
	if len(keys)+len(abandoned) == 0 {
		return nil, nil
	}
	for _, key := range keys {
		c.baselines.forget(key)
		delete(notes.Jobs, key)
		if notes.Hooks[key] != manifest.HookFailed {
			notes.setHook(key, "")
		}
	}
	for _, key := range abandoned {
		notes.setHook(key, manifest.HookSkipped)
	}
	if len(keys) == 0 {
		return app.WriteMemo(notes), nil
	}
	return app.WriteMemo(notes), c.Delete(ctx, app.Deletion{Ref: ref, Keys: keys})
}
