package kubernetes

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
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
	objects := ref.Spec.Objects
	if query.Waiting {
		objects = slices.DeleteFunc(slices.Clone(objects), isInert)
	}
	lookups, err := c.lookUpAll(ctx, objects, kubeapi.FreshnessFor(query))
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
	observation.Facts.Components = append(observation.Facts.Components, s.unseen...)
	observation.Warnings = append(observation.Warnings, s.warnings...)
	if !query.Waiting {
		notes.forgetFinishedRestarts(observation.Facts.Components)
	}
	observation.Superseded, observation.Memo = s.superseded, app.WriteMemo(notes)
	if !query.Waiting {
		live := ref.Spec
		live.Objects = s.live
		observation.Live, observation.WorkPending = &live, len(notes.PendingRestarts) > 0
		observation.Gone = s.isGone()
		observation.Marked, observation.TakenOver = s.marked, s.takenOver
	}
	return observation, nil
}

// isGone lets an expired Job keep the app in being, so that it does not run again. But if the app has been
// wiped out around it, as on a rebuilt cluster, a migration has to run again.
func (s *observer) isGone() bool {
	return len(s.evidence.Missing) > 0 && len(s.live) == s.borrowed+s.expired && (s.expired == 0 || s.lostWorkload)
}

func (s *observer) add(ctx context.Context, seen lookup) error {
	if seen.live == nil {
		return s.addMissing(ctx, seen)
	}
	declared, live := seen.declared, seen.live
	s.evidence.Objects = append(s.evidence.Objects, live.Object)
	s.notes.noteJob(declared.Key, live)
	if s.query.Waiting {
		return nil
	}
	if !s.query.Since.IsZero() {
		if err := s.rebase(seen); err != nil {
			return err
		}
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
