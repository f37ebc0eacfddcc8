package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// baseline is an object as this run wrote it, or found it when the apply began. Whatever departs from it is someone else's doing.
type baseline struct {
	object  *kubeapi.Object
	written bool
	// seenVersion is the resourceVersion at the wait's last look.
	seenVersion string
}

// baselines holds them by key.
type baselines struct {
	mu    sync.Mutex
	byKey map[string]baseline
}

func (b *baselines) get(key string) (baseline, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	base, known := b.byKey[key]
	return base, known
}

func (b *baselines) set(key string, base baseline) {
	b.mu.Lock()
	defer b.mu.Unlock()
	put(&b.byKey, key, base)
}

func (b *baselines) forget(key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.byKey, key)
}

// watchForOthers ends a wait whose instances are no longer those of our definition. Configs are
// not polled: each is read when a workload that reads it has moved, as it does on becoming ready.
func (s *observer) watchForOthers(ctx context.Context, lookups []lookup) error {
	var moved []lookup
	var configKeys []string
	for _, seen := range lookups {
		base, known := s.baselines.get(seen.declared.Key)
		if !known || seen.live == nil || seen.live.Meta.ResourceVersion == base.seenVersion {
			continue
		}
		moved = append(moved, seen)
		for _, key := range manifest.ConfigReferences(seen.declared.Normal) {
			configKeys = append(configKeys, key.String())
		}
	}
	configs, err := s.lookUpAll(ctx, pick(s.ref.Spec, configKeys), kubeapi.Poll)
	if err != nil {
		return err
	}
	for _, seen := range slices.Concat(configs, moved) {
		key := seen.declared.Key
		base, known := s.baselines.get(key)
		if !known {
			continue
		}
		if s.superseded, err = s.supersession(base, seen); err != nil || s.superseded != "" {
			return err
		}
		base.seenVersion = seen.live.Meta.ResourceVersion
		s.baselines.set(key, base)
	}
	return nil
}

// supersession says how someone else has replaced what a wait is to prove, or returns "".
func (s *observer) supersession(base baseline, seen lookup) (string, error) {
	key, live := seen.declared.Key, seen.live
	switch {
	case live == nil:
		return key + " was deleted during the wait", nil
	case live.Meta.UID != base.object.Meta.UID:
		return key + " was deleted and made again by someone else during the wait", nil
	case base.written && s.us.takenByOther(key, live):
		return key + " was taken over by another appdeploy resource or pipeline during the wait", nil
	case isUnchanged(base.object, live):
		return "", nil
	}
	before, err := parseLive(base.object)
	if err != nil {
		return "", err
	}
	template := manifest.PodTemplatePath(keyOf(seen.declared))
	for _, diff := range s.changesSince(before, seen) {
		switch count, _ := definition.ScalarText(diff.To); {
		case template != nil && diff.Path.Under(template...), tierOf(seen.declared) == tierConfig && isContent(diff.Path):
			return fmt.Sprintf("%s was changed by someone else during the wait, at %s", key, diff.Path), nil
		case diff.Path.Is("spec", "replicas") && count == "0": // A wait follows any other count, but 0 of 0 proves nothing.
			return key + " was scaled to 0 by someone else during the wait", nil
		}
	}
	if keepsTemplate(seen.declared) && lastRestart(live) != lastRestart(before) {
		return key + " was rolled back, or restarted by another pipeline, during the wait", nil
	}
	return "", nil
}

// rebase serves the looks before and after an apply. The one after warns of what others changed without ending the wait.
func (s *observer) rebase(seen lookup) error {
	key := seen.declared.Key
	if isNamespace(seen.declared) { // Several resources of this run may write it.
		return nil
	}
	base, known := s.baselines.get(key)
	s.baselines.set(key, baseline{object: seen.live.Object, written: base.written, seenVersion: seen.live.Meta.ResourceVersion})
	if !known || isUnchanged(base.object, seen.live) {
		return nil
	}
	before, err := parseLive(base.object)
	if err != nil {
		return err
	}
	if diffs := s.changesSince(before, seen); len(diffs) > 0 {
		s.warn("An object was changed by someone else during the apply", "%s now differs at %s. The next plan shows this as drift.", key, diffs[0].Path)
	}
	return nil
}

// isUnchanged spares a comparison where only the status can have moved.
func isUnchanged(before *kubeapi.Object, live *liveObject) bool {
	was, is := before.Meta, live.Meta
	return was.ResourceVersion == is.ResourceVersion || (was.UID == is.UID && was.Generation != 0 && was.Generation == is.Generation)
}

// changesSince returns the differences that count as drift.
func (s *observer) changesSince(before *liveObject, seen lookup) []definition.Difference {
	scratch := readMemo(s.ref.Memo) // Projecting takes notes, which must stay out of the record.
	was := scratch.Project(seen.declared, before.tree).Normal
	is := definition.CloneObject(scratch.Project(seen.declared, seen.live.tree).Normal)
	for _, path := range ignoredIn(s.ref, seen.declared) {
		definition.Overlay(is, was, path)
	}
	return definition.Diff(was, is)
}

func (c *Client) noteWritten(object app.Object, answer *liveObject) {
	if !isNamespace(object) {
		c.baselines.set(object.Key, baseline{object: answer.Object, written: true, seenVersion: answer.Meta.ResourceVersion})
	}
}
