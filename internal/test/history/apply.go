package history

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// run is one plan and its apply.
type run struct {
	*resource
	options Options
	plan    Plan
	result  Result
	killed  bool
	// before and after hold every resource's objects.
	before, after map[string]Live
}

func (r run) errors() string {
	return strings.Join(strings.Fields(strings.Join(slices.Concat(r.plan.Errors, r.result.Errors), " ")), " ")
}

var importBlock = regexp.MustCompile(`import \{ to = \S+ id = "([^"]+)" \}`)

// apply applies the configuration, does what a refusal advises, and reports whether it ended green.
func (p *player) apply(r *resource, options Options, stop Interruption) bool {
	const mostRefusals = 4
	for range mostRefusals {
		if p.ended {
			return false
		}
		done := p.runOnce(r, options, stop)
		if done.result.Green || done.result.Interrupted {
			return done.result.Green
		}
		var again bool
		if options, again = p.followAdvice(done); !again {
			return false
		}
		stop = Interruption{}
	}
	p.breach(GoesOn, "each piece of advice led to another refusal")
	return false
}

// followAdvice returns the options of the next try, if the error calls for one and had a right to.
func (p *player) followAdvice(done run) (Options, bool) {
	r, errors := done.resource, done.errors()
	own := p.owned(r, done.before)
	block := importBlock.FindStringSubmatch(errors)
	aboutData := strings.Count(errors, "allow_data_loss") > strings.Count(errors, "As allow_data_loss is set")
	switch {
	case block != nil && slices.ContainsFunc(r.config.Objects, func(o Object) bool { return r.unsaved[o.Name] }):
		p.forget(r)
		p.Seen["import block"]++
		return Options{ImportID: block[1]}, true
	case strings.Contains(errors, "run terraform state rm on this one") && slices.ContainsFunc(r.config.Objects, func(o Object) bool { return r.unsaved[o.Name] }):
		p.forget(r)
		return Options{}, true
	case aboutData && done.plan.Terraform == "replace" && (r.taintedByHand || done.options.Replace):
		p.note("%s: untaint", r.name)
		r.workspace.SetTainted(false)
		r.taintedByHand = false
		return Options{}, true
	case aboutData && !r.config.AllowDataLoss && r.keepDisks(own):
		return done.options, true
	case block != nil, aboutData && done.plan.Terraform == "replace":
	case slices.ContainsFunc(r.config.Objects, func(o Object) bool { return Fault(o.Version) != "" }) && len(done.plan.Errors) == 0:
		return Options{}, false
	case anyLive(own, isDown) && !r.redeploys(own) && len(done.plan.Errors) == 0:
		return Options{}, false
	}
	p.breach(GoesOn, "%s", errors)
	return Options{}, false
}

// keepDisks takes back the edits that would lose data, and reports whether there were any.
func (r *resource) keepDisks(own map[string]Live) (edited bool) {
	for _, name := range sortedNames(own) {
		live, declared := own[name], find(r.config.Objects, name)
		switch {
		case live.Kind != Disk:
		case declared == nil:
			r.config.Objects, edited = append(r.config.Objects, Object{Name: name, Kind: Disk, Size: live.Size}), true
		case declared.Size < live.Size:
			declared.Size, edited = live.Size, true
		}
	}
	return edited
}

func (p *player) runOnce(r *resource, options Options, stop Interruption) run {
	done := run{resource: r, options: options, before: p.Look()}
	done.plan = r.workspace.Plan(r.config, options)
	done.after = done.before
	if len(done.plan.Errors) > 0 {
		p.note("%s: plan %s: refused", r.name, done.command())
		p.checkLeaks(done.plan.Output)
		return done
	}
	done.result = r.workspace.Apply(stop)
	done.killed = done.result.Interrupted && stop.Signal == Kill
	if done.result.Interrupted {
		p.Settle()
	}
	done.after = p.Look()
	outcome := map[bool]string{true: "green", false: "failed"}[done.result.Green]
	if done.result.Interrupted {
		outcome = fmt.Sprintf("%s at point %d", stop.Signal, stop.Point)
		p.Seen[string(stop.Signal)]++
	}
	planned := strings.TrimPrefix(fmt.Sprint(done.plan.Objects), "map")
	p.note("%s: apply %s\n      plan %s/%s %s; %s; live %s", r.name, done.command(), done.plan.Terraform, done.plan.Action, planned, outcome, describe(p.owned(r, done.after)))

	p.noteStart(done)
	p.check(done)
	p.noteEnd(done)
	if !done.result.Green {
		p.Settle()
	}
	return done
}

func (r run) command() string {
	var objects []string
	for _, object := range r.config.Objects {
		objects = append(objects, object.String())
	}
	flags := map[string]bool{
		"rollback": r.config.Rollback, "redeploy": r.config.Redeploy, "allow_data_loss": r.config.AllowDataLoss,
		"-replace": r.options.Replace, "import " + r.options.ImportID: r.options.ImportID != "",
	}
	maps.DeleteFunc(flags, func(_ string, set bool) bool { return !set })
	return strings.TrimSpace("[" + strings.Join(objects, ", ") + "] " + strings.Join(sortedNames(flags), " "))
}

// noteStart brings the model up to the moment before the first write.
func (p *player) noteStart(done run) {
	r, own := done.resource, p.owned(done.resource, done.before)
	if done.options.ImportID != "" {
		r.adopted(r.config.Objects, own)
	}
	r.sawRunning(own, !done.killed)
	if done.plan.Terraform == "create" || done.plan.Terraform == "replace" {
		r.mayLackGood = true
	}
	for name := range done.plan.Objects {
		r.touched[name] = true
	}
}

// noteEnd brings the model up to the end of the apply.
func (p *player) noteEnd(done run) {
	r, own := done.resource, p.owned(done.resource, done.after)
	r.lastTried = slices.Clone(r.config.Objects)
	r.lossInState = r.config.AllowDataLoss || r.lossInState && !done.result.Green
	for name, object := range own {
		lost := done.killed && (done.plan.Terraform != "update" || done.before[name].UID != object.UID)
		// A replace may spare a disk that has left the definition.
		spared := done.plan.Terraform == "replace" && object.Kind == Disk && find(r.lastTried, name) == nil
		if lost || spared {
			r.unsaved[name] = true
		}
	}
	r.incomplete = r.incomplete || done.plan.Terraform == "replace"
	if done.result.Green {
		p.Seen["green"]++
		r.lastGreen, r.touched = r.lastTried, map[string]bool{}
		r.incomplete, r.mustWait, r.taintedByHand, r.secretRaised, r.secretDue = false, false, false, false, false
		maps.DeleteFunc(r.unsaved, func(name string, _ bool) bool {
			_, exists := own[name]
			return !exists || find(r.lastGreen, name) != nil
		})
		// An object that state has never known is no longer the resource's affair.
		maps.DeleteFunc(own, func(name string, _ Live) bool { return r.unsaved[name] })
	} else if !done.killed && done.plan.Terraform == "update" && !importBlock.MatchString(done.errors()) {
		r.mustWait = r.mustWait || !done.result.Interrupted && done.rollback() == notRolledBack && anyLive(own, isUnhealthy)
	}
	r.sawRunning(own, done.result.Green)
}
