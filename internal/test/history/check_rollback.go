package history

import (
	"regexp"
	"slices"
	"strings"
)

// verdict is what an error says of a rollback.
type verdict int

const (
	notRolledBack verdict = iota
	rolledBack
	rollbackFailed
)

var (
	namesRollback = regexp.MustCompile(`(?i)\broll(ed|s|ing)? ?back\b`)
	saysFailed    = regexp.MustCompile(`(?i)\brollback\b[^.:]*\bfailed`)
	saysDone      = regexp.MustCompile(`(was|were) rolled back|Rolled back`)
	saysCannot    = regexp.MustCompile(`(?i)(cannot|not) be rolled back`)
)

func (r run) rollback() verdict {
	switch errors := r.errors(); {
	case saysFailed.MatchString(errors):
		return rollbackFailed
	case saysDone.MatchString(errors):
		return rolledBack
	}
	return notRolledBack
}

func (r run) announcesRollback() bool {
	return slices.ContainsFunc(r.plan.Warnings, func(warning string) bool {
		return namesRollback.MatchString(warning) && !saysCannot.MatchString(warning)
	})
}

// checkRollback judges an update that failed.
func (p *player) checkRollback(done run) {
	said, own := done.rollback(), p.owned(done.resource, done.after)
	// Ctrl-C may come as the update succeeds, and Terraform alone then fails.
	providerFailed := slices.ContainsFunc(done.result.Errors, func(text string) bool { return !strings.Contains(text, "execution halted") })
	if providerFailed && !namesRollback.MatchString(done.errors()) {
		p.breach(RollbackTold, "%s", done.errors())
	}
	if said != notRolledBack && done.plan.Action == "wait" && !done.announcesRollback() {
		p.breach(RollbackAnnounced, "the plan's warnings were %q", done.plan.Warnings)
	}
	var wanted []string
	for _, good := range done.good {
		wanted = append(wanted, describe(good))
	}
	target := strings.Join(slices.Compact(wanted), " or ")
	switch {
	case said != notRolledBack && !done.config.Rollback:
		p.breach(RollbackTarget, "rollback_on_failure is off: %s", done.errors())
	case said == rolledBack:
		p.Seen["rollback"]++
		if !slices.ContainsFunc(done.good, func(good release) bool { return done.reached(good, own) }) {
			p.breach(RollbackTarget, "it reached %s, not %s", describe(own), target)
		}
	case done.result.Interrupted, !done.config.Rollback:
	case said == rollbackFailed && anyLive(own, isDown):
	case said == rollbackFailed || !p.mayStay(done):
		p.breach(RollbackTarget, "it did not go back to %s: %s", target, done.errors())
	}
}

// mayStay reports whether a failed update has a reason not to go back.
func (p *player) mayStay(done run) bool {
	wrote, recreates := false, false
	for name := range p.owners {
		wrote = wrote || cost(done.before, done.after, name) != ""
		recreates = recreates || done.plan.Objects[name] == "recreate" && done.before[name].Kind == Service
	}
	own := p.owned(done.resource, done.after)
	// An outage is no difference in the definition, so there is nothing to write for it.
	for name, live := range own {
		live.Healthy = live.Healthy || live.Down
		own[name] = live
	}
	there := slices.ContainsFunc(done.good, func(good release) bool { return done.reached(good, own) })
	return done.mayLackGood || done.secretRaised || recreates || there || !wrote && done.plan.Action != "wait"
}

// reached compares the services alone, since a rollback leaves jobs and disks as they are.
func (r run) reached(good release, own map[string]Live) bool {
	for name, want := range good {
		live, declared := own[name], find(slices.Concat(r.config.Objects, r.lastTried, r.lastGreen), name)
		// The provider does not keep a write-only value, so it may write the present one.
		samePassword := live.Password == want.Password || live.Password == r.config.Secret || declared != nil && declared.Password == Placeholder
		if !r.unsaved[name] && (live.Version != want.Version || live.Count != want.Count || !samePassword || !live.Healthy) {
			return false
		}
	}
	for name, live := range own {
		if _, wanted := good[name]; !wanted && live.Kind == Service && !r.unsaved[name] {
			return false
		}
	}
	return true
}
