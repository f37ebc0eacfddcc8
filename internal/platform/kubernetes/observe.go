package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// observer gathers one Observation, object by object.
type observer struct {
	*Client
	ref   app.Ref
	query app.Query
	notes *memo
	us    owner

	evidence health.App
	// unseen are the Jobs that ended and went while nobody looked.
	unseen []app.Component
	live   []app.Object
	// borrowed counts the live objects that are not the app's own, and expired the Jobs that a TTL has removed.
	borrowed, expired int
	// lostWorkload is true if a workload or a Namespace is missing.
	lostWorkload bool
	superseded   string
	marked       bool
	takenOver    []string
	warnings     []app.Warning
}

// Observe reads an app's objects, and tells what they now mean and how they are doing.
func (c *Client) Observe(ctx context.Context, ref app.Ref, query app.Query) (app.Observation, error) {
	lookups, err := c.lookUpFor(ctx, ref, query)
	if err != nil {
		return app.Observation{}, err
	}
	notes := readMemo(ref.Memo)
	s := &observer{Client: c, ref: ref, query: query, notes: notes, us: owner{token: ref.Owner, adopted: notes.Adopted}}
	if !query.Waiting {
		notes.PendingRestarts = nil
		notes.keepOnly(ref.Spec)
	}
	for _, seen := range lookups {
		notes.readRestartNote(seen.declared.Key, seen.live)
	}
	for _, seen := range lookups {
		if err := s.add(ctx, seen); err != nil {
			return app.Observation{}, err
		}
	}
	if query.Waiting && s.superseded == "" {
		if err := s.watchForOthers(ctx, lookups); err != nil {
			return app.Observation{}, err
		}
	}
	observation, err := c.health.Observe(ctx, s.evidence, query)
	if err != nil {
		return app.Observation{}, err
	}
	notes.noteEndedHooks(observation.Facts.Components, query.Waiting)
	observation.Facts.Components = append(observation.Facts.Components, s.unseen...)
	observation.Warnings = append(observation.Warnings, s.warnings...)
	if !query.Waiting {
		notes.forgetFinishedRestarts(observation.Facts.Components)
		live := ref.Spec
		live.Objects = s.live
		observation.Live, observation.WorkPending = &live, len(notes.PendingRestarts) > 0 || notes.hasDueHook()
		observation.Gone = s.isGone()
		observation.Marked, observation.TakenOver = s.marked, s.takenOver
	}
	observation.Superseded, observation.Memo = s.superseded, app.WriteMemo(notes)
	return observation, nil
}

// isGone counts a Job that its TTL removed as present, so that it does not run again, unless
// a workload or Namespace is missing too: on a rebuilt cluster a migration has to run again.
func (s *observer) isGone() bool {
	return len(s.evidence.Missing) > 0 && len(s.live) == s.borrowed+s.expired && (s.expired == 0 || s.lostWorkload)
}

func (s *observer) add(ctx context.Context, seen lookup) error {
	if s.addIdleHook(seen) {
		return nil
	}
	if seen.live == nil {
		return s.addMissing(ctx, seen)
	}
	declared, live := seen.declared, seen.live
	s.evidence.Objects = append(s.evidence.Objects, live.Object)
	s.notes.noteJob(declared.Key, live)
	if s.query.Waiting {
		return nil
	}
	s.baselines.observed.Store(declared.Key, live.Object)
	if !s.query.Since.IsZero() {
		s.rebase(seen)
	}

	s.marked = s.marked || live.annotation(health.ConfidentialAnnotation) != ""
	borrowed := s.us.borrows(declared, live)
	setMember(&s.notes.Borrowed, declared.Key, borrowed)
	switch {
	case borrowed:
		s.borrowed++
	case s.us.takenByOther(declared.Key, live):
		s.takenOver = append(s.takenOver, declared.Key)
		s.warn("An object has been taken over", "%v.", &ClaimedError{Key: declared.Key})
	case s.notes.needsRestart(declared.Key, live) || s.isStuck(ctx, live, kubeapi.FreshnessFor(s.query)):
		setMember(&s.notes.PendingRestarts, declared.Key, true)
	}
	if version := definition.At[string](declared.Normal, "apiVersion"); version != live.APIVersion() {
		s.warn("The cluster no longer serves an apiVersion", "%s is written as %s, so drift in it goes unnoticed and it cannot be changed. Move it to %s.",
			declared.Key, version, live.APIVersion())
		s.live = append(s.live, declared)
		return nil
	}
	s.live = append(s.live, s.notes.Project(declared, withoutSharedManagers(declared, live)))
	return nil
}

func (s *observer) addMissing(ctx context.Context, seen lookup) error {
	key := seen.declared.Key
	s.baselines.observed.Delete(key)
	job, expired, err := s.expiredJob(ctx, s.notes, seen)
	if err != nil {
		return fmt.Errorf("finding out how %s ended: %w", key, err)
	}
	if !expired {
		s.evidence.Missing = append(s.evidence.Missing, seen.ref)
		s.lostWorkload = s.lostWorkload || isWorkload(seen.declared) || isNamespace(seen.declared)
		return nil
	}
	s.expired++
	s.live = append(s.live, seen.declared)
	if job.Outcome != jobUnseen {
		s.evidence.Finished = append(s.evidence.Finished, health.FinishedJob{Ref: seen.ref, Completions: job.Completions, Failed: job.Outcome == jobFailed})
		return nil
	}
	const unseen = "was removed before its outcome could be seen, and is not run again until it changes; a longer ttlSecondsAfterFinished prevents this"
	base, _ := s.baselines.get(key)
	switch {
	case !s.query.Waiting:
		s.unseen = append(s.unseen, app.Component{
			Key: key, Phase: app.PhaseUnknown, Expected: &job.Completions,
			Problems: []app.Problem{{Severity: app.Transient, Cause: app.CauseUnknown, Summary: "it " + unseen}},
		})
	case base.written:
		s.superseded = key + " " + unseen
	default:
		s.warn("A Job's outcome is not known", "%s %s.", key, unseen)
	}
	return nil
}

func (s *observer) warn(summary, format string, args ...any) {
	s.warnings = append(s.warnings, app.Warning{Summary: summary, Detail: fmt.Sprintf(format, args...)})
}

// baseline is an object as this run wrote it, or found it when the apply began. Whatever departs from it is someone else's doing.
type baseline struct {
	object  *liveObject
	written bool
	// seenVersion is the resourceVersion at the wait's last look.
	seenVersion string
}

// baselines holds them by key.
type baselines struct {
	byKey sync.Map
	// observed holds each object as the last look outside a wait saw it, until it is written.
	observed sync.Map
}

func (b *baselines) set(key string, base baseline) { b.byKey.Store(key, base) }

func (b *baselines) forget(key string) {
	b.byKey.Delete(key)
	b.observed.Delete(key)
}

func (b *baselines) get(key string) (baseline, bool) {
	stored, _ := b.byKey.Load(key)
	base, known := stored.(baseline)
	return base, known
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
		if s.superseded = s.supersession(base, seen); s.superseded != "" {
			return nil
		}
		base.seenVersion = seen.live.Meta.ResourceVersion
		s.baselines.set(key, base)
	}
	return nil
}

// supersession says how someone else has replaced what a wait is to prove, or returns "".
func (s *observer) supersession(base baseline, seen lookup) string {
	key, live := seen.declared.Key, seen.live
	switch {
	case live == nil:
		return key + " was deleted during the wait"
	case live.Meta.UID != base.object.Meta.UID:
		return key + " was deleted and made again by someone else during the wait"
	case base.written && s.us.takenByOther(key, live):
		return key + " was taken over by another appdeploy resource or pipeline during the wait"
	case isUnchanged(base.object, live):
		return ""
	}
	before := base.object
	template := manifest.PodTemplatePath(keyOf(seen.declared))
	for _, diff := range s.changesSince(before, seen) {
		switch count, _ := definition.ScalarText(diff.To); {
		case template != nil && diff.Path.Under(template...), tierOf(seen.declared) == tierConfig && manifest.IsContent(diff.Path):
			return fmt.Sprintf("%s was changed by someone else during the wait, at %s", key, diff.Path)
		case diff.Path.Is("spec", "replicas") && count == "0": // A wait follows any other count, but 0 of 0 proves nothing.
			return key + " was scaled to 0 by someone else during the wait"
		}
	}
	if keepsTemplate(seen.declared) && lastRestart(live) != lastRestart(before) {
		return key + " was rolled back, or restarted by another pipeline, during the wait"
	}
	return ""
}

// rebase takes the object as the new baseline, before and after an apply. After one, it warns of edits by others that did not end the wait.
func (s *observer) rebase(seen lookup) {
	key := seen.declared.Key
	if isNamespace(seen.declared) { // Several resources of this run may write it.
		return
	}
	base, known := s.baselines.get(key)
	s.baselines.set(key, baseline{object: seen.live, written: base.written, seenVersion: seen.live.Meta.ResourceVersion})
	if !known || isUnchanged(base.object, seen.live) {
		return
	}
	if diffs := s.changesSince(base.object, seen); len(diffs) > 0 {
		s.warn("An object was changed by someone else during the apply", "%s now differs at %s. The next plan shows this as drift.", key, diffs[0].Path)
	}
}

// isUnchanged spares a comparison where only the status can have moved.
func isUnchanged(before, live *liveObject) bool {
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
		c.baselines.set(object.Key, baseline{object: answer, written: true, seenVersion: answer.Meta.ResourceVersion})
	}
	if tierOf(object) > tierDefinition { // A CRD has been established since its answer.
		c.noteReading(object.Key, answer.Object, time.Now(), true)
	}
}
