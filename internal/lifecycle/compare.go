package lifecycle

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// work is what it takes to get from a state to the wanted arguments.
type work struct {
	comparison app.Comparison
	change     app.Change
	// wanted is the configured definition, without live values at ignored paths.
	wanted app.Spec
	action app.Action
	// equivalent is true if state's text already means the wanted definition.
	equivalent     bool
	rewriteSecrets bool
}

func (w work) writes() bool {
	return w.action > app.ActionWait
}

// compare needs live only to check a secret that state holds as a placeholder.
func (r *Resource) compare(ctx context.Context, prior State, wanted Arguments, spec app.Spec, live func() *app.Spec) (work, error) {
	record := prior.Record
	from, err := r.running(prior, wanted, spec)
	if err != nil {
		return work{}, err
	}
	if prior.Definition != wanted.Definition {
		spec = r.keepUnicodeForms(from, spec, wanted.Definition, live)
	}
	adopted := false
	if record.Import.StandIn && (r.Format.ID(spec) == "" || r.Format.ID(spec) == prior.ID) {
		from, adopted = spec, !same(from, spec, nil)
	} else if record.Import.Secrets || len(secretNames(from)) > 0 {
		from, adopted = settleSecrets(from, spec, record.Import.Secrets, live)
	}
	to := overlay(spec, from, wanted.Ignore)
	w := work{wanted: spec, comparison: app.Comparison{From: from, To: to, Diffs: diffSpecs(from, to), Memo: record.Memo}}
	w.comparison.Operation = r.operation(prior, wanted, spec)
	if err := r.matchLive(ctx, prior, &w.comparison); err != nil {
		return work{}, err
	}
	r.addRestoredDiffs(prior, w.comparison, wanted.Ignore)
	w.setChange(classifyDiffs(r.Format, w.comparison))
	w.equivalent = w.change.Empty() && !adopted && prior.Scope == wanted.Scope
	if w.addRequests(prior, wanted) || record.WorkPending {
		w.classify(r.Format)
	}
	// A restart that has nothing left to write was done by a killed apply, and nobody has seen it succeed.
	asked := w.comparison.Restart != "" || w.comparison.Revive != ""
	if w.action == app.ActionNone && wanted.Wait.Enabled && (asked || record.history.needsWait(prior.Status.State)) {
		w.action = app.ActionWait
	}
	return w, nil
}

func (r *Resource) operation(prior State, wanted Arguments, spec app.Spec) app.Operation {
	switch record := prior.Record; {
	case prior.rollingBack:
		return app.OperationRollback
	case record.Installing:
		return app.OperationInstall
	case record.Rounds == 0 && record.history.settled():
		return app.OperationAdopt
	case record.Applied != prior.Definition && wanted.SecretsVersion == prior.SecretsVersion:
		if applied, err := Normalize(r.Format, record.Applied, prior.Scope, record.Memo); err == nil && same(applied, spec, wanted.Ignore) {
			return app.OperationRepair
		}
	}
	return app.OperationUpgrade
}

func (w *work) classify(format app.Format) {
	w.setChange(format.Classify(w.comparison))
}

// matchLive drops the differences that the live app has already, although state does not show them.
func (r *Resource) matchLive(ctx context.Context, prior State, comparison *app.Comparison) error {
	if len(comparison.Diffs) == 0 {
		return nil
	}
	client, _ := r.Connect() // The caller reports a failure to connect, if it matters.
	matcher, ok := client.(app.Matcher)
	if !ok {
		return nil
	}
	applied := comparison.From
	if prior.Record.Applied != prior.Definition || prior.Record.Running != "" {
		var err error
		if applied, err = Normalize(r.Format, prior.Record.Applied, prior.Scope, prior.Record.Memo); err != nil {
			return err
		}
	}
	from, err := matcher.Match(ctx, prior.ref(applied), *comparison, prior.Status)
	if err != nil {
		return &Error{Summary: "Unable to read " + nameOf(prior.ID), Detail: message(err.Error(), r.redactor(nil, applied))}
	}
	comparison.From, comparison.Diffs = from, diffSpecs(from, comparison.To)
	return nil
}

func (w *work) setChange(change app.Change) {
	w.change, w.action = change, change.Action()
	if change.Replace != "" {
		w.action = max(w.action, app.ActionRecreate)
	}
}

// addRestoredDiffs compares each object that was deleted from outside with its last written form, since
// instances may still hold what they read from it. Its secrets count as changed: nobody knows the old values.
func (r *Resource) addRestoredDiffs(prior State, comparison app.Comparison, ignore []definition.Pattern) {
	absent := keysOnlyIn(comparison.To, comparison.From)
	if len(absent) == 0 || prior.Record.Applied == prior.Definition {
		return
	}
	applied, err := Normalize(r.Format, prior.Record.Applied, prior.Scope, prior.Record.Memo)
	if err != nil {
		return
	}
	deleted := without(applied, comparison.From.Keys())
	maps.Copy(comparison.Diffs, diffSpecs(deleted, comparison.To))
	isDeleted := setOf(deleted.Keys())
	addSecretDiffs(comparison, ignore, func(place secretPlace) bool { return isDeleted[place.key] })
}

// classifyDiffs gives the platform the last word: a tree may differ in a way that changes nothing there.
func classifyDiffs(format app.Format, comparison app.Comparison) app.Change {
	if len(comparison.Diffs) == 0 && sameKeys(comparison.From, comparison.To) {
		return app.Change{}
	}
	return format.Classify(comparison)
}

// Equivalent reports whether going from either definition to the other plans no change.
func Equivalent(format app.Format, a, b app.Spec) bool {
	free := func(from, to app.Spec) bool {
		return classifyDiffs(format, app.Comparison{From: from, To: to, Diffs: diffSpecs(from, to)}).Empty()
	}
	return free(a, b) && free(b, a)
}

// running returns what state says is on the platform.
func (r *Resource) running(prior State, wanted Arguments, spec app.Spec) (app.Spec, error) {
	switch {
	case prior.Record.Running != "":
		return Normalize(r.Format, prior.Record.Running, prior.Scope, prior.Record.Memo)
	case prior.Definition == wanted.Definition && prior.Scope == wanted.Scope:
		return spec, nil
	}
	return Normalize(r.Format, prior.Definition, prior.Scope, prior.Record.Memo)
}

// addRequests adds the work that arguments other than the definition ask for, and reports whether there is any.
func (w *work) addRequests(prior State, wanted Arguments) bool {
	record := prior.Record
	w.comparison.Restart = prior.renewal
	if !maps.Equal(prior.Triggers, wanted.Triggers) && !record.Import.Triggers {
		w.comparison.Restart = restartToken(record.Owner, record.Rounds, wanted.Triggers)
	}
	// A restart stays due over failed applies, and is done once. A redeploy is a new one in each.
	if wanted.Redeploy && record.history.needsRedeploy() {
		w.comparison.Revive, w.comparison.Down = restartToken(fmt.Sprint(record.Owner, record.Retries), record.Rounds, nil), record.history.down
	}
	w.rewriteSecrets = prior.renewal != "" || wanted.SecretsVersion != "" && wanted.SecretsVersion != prior.SecretsVersion && !record.Import.Secrets
	if w.rewriteSecrets {
		running := setOf(w.comparison.From.Keys())
		addSecretDiffs(w.comparison, wanted.Ignore, func(place secretPlace) bool {
			return running[place.key] && (prior.renewal != "" || place.isGiven())
		})
	}
	return w.comparison.Restart != "" || w.comparison.Revive != "" || w.rewriteSecrets
}

// restartToken comes from saved state alone, so the apply after a killed one uses the same token.
func restartToken(owner string, round int, triggers map[string]string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %q", owner, round, triggers))
	return hex.EncodeToString(sum[:6])
}
