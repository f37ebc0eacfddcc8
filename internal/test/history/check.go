package history

import "slices"

func (p *player) check(done run) {
	p.checkLeaks(done.plan.Output)
	p.checkLeaks(done.result.Output)
	for _, name := range sortedNames(done.before) {
		p.checkData(done, name)
	}
	if p.Deleted != nil {
		for _, name := range p.Deleted() {
			if declared := find(done.config.Objects, name); declared != nil && declared.Kind == Disk && done.plan.Objects[name] == "update" {
				p.breach(DataKept, "%s was written and then deleted: %s", name, done.errors())
			}
		}
	}
	if done.result.Green {
		p.checkGreen(done)
	} else if done.plan.Terraform == "update" && !done.killed && !importBlock.MatchString(done.errors()) {
		p.checkRollback(done)
	}
	for _, name := range sortedNames(p.owners) {
		p.checkPlanned(done, name)
	}
	if done.result.Green && done.plan.Terraform != "no-op" && !p.ended {
		next := done.workspace.Plan(done.config, Options{})
		if p.checkLeaks(next.Output); next.Terraform != "no-op" {
			p.breach(EmptyAfterGreen, "it is %s/%s %v %s", next.Terraform, next.Action, next.Objects, next.Errors)
		}
	}
}

func (p *player) checkGreen(done run) {
	// An app that fails after its rollout is a warning, not a diff.
	onlyWarned := len(done.plan.Objects) == 0 && slices.Contains([]string{"", "update"}, done.plan.Action) &&
		!done.redeploys(p.owned(done.resource, done.before)) && !done.mustWait && len(done.plan.Warnings) > 0
	for _, want := range done.config.Objects {
		live, exists := done.after[want.Name]
		switch {
		case !exists || live.Version != want.Version || live.Size != want.Size || want.Kind == Service && live.Count != want.Count:
			p.breach(GreenMeansRunning, "%s is not what runs", want)
		case !live.Healthy && (!live.Down || !onlyWarned):
			p.breach(GreenMeansRunning, "%s is not healthy", want.Name)
		case want.Password != Placeholder && live.Password != want.Password,
			want.Password == Placeholder && !slices.Contains(p.writeOnly, live.Password),
			want.Password == Placeholder && want.Kind == Service && done.secretDue && live.Password != done.config.Secret:
			p.breach(GreenMeansRunning, "%s has the password %q", want.Name, live.Password)
		}
	}
	for _, name := range sortedNames(p.owned(done.resource, done.after)) {
		if find(done.config.Objects, name) == nil && !done.unsaved[name] && done.after[name].Kind != Disk {
			p.breach(GreenMeansRunning, "%s has left the definition, and is still there", name)
		}
	}
}

// checkData lets a disk go only by the user's consent and the plan's word, and so never by a rollback.
func (p *player) checkData(done run, name string) {
	was := done.before[name]
	if was.Kind != Disk || done.after[name].UID == was.UID {
		return
	}
	declared := find(done.config.Objects, name)
	asked := done.config.AllowDataLoss && (declared == nil && done.plan.Objects[name] == "delete" || done.plan.Objects[name] == "recreate")
	replaced := done.plan.Terraform == "replace" && (done.config.AllowDataLoss || done.lossInState)
	if !asked && !replaced {
		p.breach(DataKept, "%s was deleted: %s", name, done.errors())
	}
}

// costs runs from the cheapest action to the costliest.
var costs = []string{"", "update", "scale", "restart", "recreate", "delete", "create"}

// Costlier returns the costlier of two actions of last_change.
func Costlier(a, b string) string {
	if slices.Index(costs, a) > slices.Index(costs, b) {
		return a
	}
	return b
}

// cost returns the least action that explains how an object changed.
func cost(before, after map[string]Live, name string) string {
	was, existed := before[name]
	is, exists := after[name]
	survives := func(id string) bool { return slices.Contains(is.Instances, id) }
	switch {
	case !existed && !exists:
		return ""
	case !existed:
		return "update"
	case was.Kind == Job && is.UID != was.UID:
		return "restart"
	case !exists || is.UID != was.UID:
		return "recreate"
	case is.Version != was.Version, len(was.Instances) > 0 && len(is.Instances) > 0 && !slices.ContainsFunc(was.Instances, survives):
		return "restart"
	case is.Count != was.Count:
		return "scale"
	case is.Size != was.Size:
		return "update"
	}
	return ""
}

func (p *player) checkPlanned(done run, name string) {
	paid, planned := cost(done.before, done.after, name), done.plan.Objects[name]
	_, existed := done.before[name]
	mayRollBack := done.config.Rollback && !done.result.Green && done.plan.Terraform == "update"
	switch {
	case paid == "":
	case p.owners[name] != done.resource:
		p.breach(OnlyPlanned, "%s belongs to %s, and had a %s", name, p.owners[name].name, paid)
	case done.plan.Terraform == "replace", done.plan.Terraform == "create" && !existed:
	case Costlier(paid, planned) == planned && planned != "create":
	case done.unsaved[name] && planned != "":
		// The plan takes an object that a killed apply added for a new one.
	case mayRollBack && done.before[name].Kind != Job && done.after[name].Kind != Job && (done.touched[name] || done.announcesRollback()):
	default:
		p.breach(OnlyPlanned, "%s had a %s, and the plan said %q", name, paid, planned)
	}
}
