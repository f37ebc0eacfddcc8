package history

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Rule names a promise that a history can show to be broken.
type Rule string

// The rules.
const (
	GreenMeansRunning Rule = "green means running"
	GoesOn            Rule = "a sound definition applies, by the error's advice if need be"
	RollbackTarget    Rule = "a rollback reaches what last ran well"
	RollbackTold      Rule = "a failed update says whether it was rolled back"
	RollbackAnnounced Rule = "a wait that may roll back says so"
	DataKept          Rule = "stored data is kept"
	OnlyPlanned       Rule = "nothing restarts or goes unplanned"
	EmptyAfterGreen   Rule = "a plan after a green apply is empty"
	NoLeak            Rule = "no secret is in any output or state"
)

// Violation is the first breach of a rule in a history.
type Violation struct {
	Rule   Rule
	Seed   uint64
	Detail string
	// History has a line for each thing that was done, up to the breach.
	History []string
}

func (v Violation) String() string {
	return fmt.Sprintf("seed %d breaks %q: %s\n  %s", v.Seed, v.Rule, v.Detail, strings.Join(v.History, "\n  "))
}

// Report is the outcome of one history.
type Report struct {
	Violations []Violation
	History    []string
	// Seen counts the steps and outcomes by name, so that a test can tell that its histories reach them.
	Seen map[string]int
}

// release is the services of a resource at a moment when it ran well.
type release map[string]Live

// resource is what the model knows of one resource.
type resource struct {
	name      string
	workspace Workspace
	config    Config
	// lastGreen and lastTried are the objects of the last apply that succeeded, and of the last that began.
	lastGreen, lastTried []Object
	// good holds the releases that a rollback may reach. It has several only where the provider may or may not have
	// seen and saved the newer ones, and mayLackGood is true where it may know none.
	good        []release
	mayLackGood bool
	// unsaved names the objects that state may not know, after kill -9 or terraform state rm.
	unsaved map[string]bool
	// touched names the objects that failed updates have planned to change since the last green apply.
	touched map[string]bool
	// incomplete is true from a deletion by hand, or a replace that stopped halfway, until the next green apply.
	incomplete bool
	// mustWait is true while an app that failed an apply, or was imported as failed, has not been healthy.
	mustWait bool
	// taintedByHand is true from terraform taint until the replace, or untaint.
	taintedByHand bool
	// lossInState is true if the state may hold allow_data_loss, by which a replace is judged.
	lossInState bool
	// secretRaised is true from a new secrets_wo_version until the next green apply. secretDue is true
	// meanwhile if that apply must leave the present value on the platform.
	secretRaised, secretDue bool
}

type player struct {
	Driver
	Report
	seed      uint64
	random    *rand.Rand
	resources []*resource
	// owners maps the name of each object that was ever declared to its resource.
	owners map[string]*resource
	// writeOnly and plain hold every password so far.
	writeOnly, plain []string
	serial           int
	ended            bool
}

// Play plays the history of a seed. It ends early at a breach that leaves the platform other than the model expects.
func Play(driver Driver, seed uint64, steps int) Report {
	p := &player{
		Driver: driver, Report: Report{Seen: map[string]int{}},
		seed: seed, random: rand.New(rand.NewPCG(seed, 0)), owners: map[string]*resource{},
	}
	p.addResource("a")
	for range steps {
		if p.ended {
			break
		}
		p.step()
		p.Seen["steps"]++
	}
	return p.Report
}

func (p *player) note(format string, args ...any) {
	p.History = append(p.History, fmt.Sprintf(format, args...))
}

func (p *player) breach(rule Rule, format string, args ...any) {
	if p.ended || slices.ContainsFunc(p.Violations, func(v Violation) bool { return v.Rule == rule }) {
		return
	}
	p.Violations = append(p.Violations, Violation{rule, p.seed, fmt.Sprintf(format, args...), slices.Clone(p.History)})
	p.ended = !slices.Contains([]Rule{RollbackTarget, RollbackTold, RollbackAnnounced, NoLeak}, rule)
}

// owned returns the resource's part of what is live.
func (p *player) owned(r *resource, live map[string]Live) map[string]Live {
	own := maps.Clone(live)
	maps.DeleteFunc(own, func(name string, _ Live) bool { return p.owners[name] != r })
	return own
}

// sawRunning notes a look that the provider had at the app. Unless saved, that look may have been lost.
func (r *resource) sawRunning(own map[string]Live, saved bool) {
	seen, certain, known := release{}, saved && !r.incomplete, 0
	for name, object := range own {
		declared := find(r.lastTried, name) != nil
		switch {
		case r.unsaved[name] || !declared && !object.Healthy:
			// The rules do not say whether an object that is unknown to state, or about to leave, counts.
			certain = false
		case !object.Healthy:
			return
		case object.Kind == Service:
			known++
		}
		if object.Kind == Service && object.Healthy {
			seen[name] = object
		}
	}
	if len(own) == 0 {
		return
	}
	r.mustWait = false
	if certain && known > 0 {
		r.good, r.mayLackGood = nil, false
	}
	r.good = append(r.good, seen)
}

func find(objects []Object, name string) *Object {
	if i := slices.IndexFunc(objects, func(o Object) bool { return o.Name == name }); i >= 0 {
		return &objects[i]
	}
	return nil
}

func anyLive(live map[string]Live, test func(Live) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(live)), test)
}

// redeploys reports whether redeploy_on_failure must mend every outage. It acts on a failed job
// and on a failed app, but not on one failed service beside others that run.
func (r *resource) redeploys(own map[string]Live) bool {
	partial := anyLive(own, func(o Live) bool { return o.Kind == Service && o.Down }) &&
		anyLive(own, func(o Live) bool { return o.Kind == Service && o.Healthy })
	return r.config.Redeploy && !partial
}

func isDown(object Live) bool { return object.Down }

func isUnhealthy(object Live) bool { return !object.Healthy }

func sortedNames[V any](objects map[string]V) []string { return slices.Sorted(maps.Keys(objects)) }

func describe(live map[string]Live) string {
	var parts []string
	for _, name := range sortedNames(live) {
		object := live[name]
		part := Object{Name: name, Kind: object.Kind, Version: object.Version, Count: object.Count, Size: object.Size}.String()
		if !object.Healthy {
			part += " (unhealthy)"
		}
		parts = append(parts, part)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
