package marathonstandin

import (
	"maps"
	"math"
	"net/http"
	"slices"
)

const (
	actionStart   = "StartApplication"
	actionScale   = "ScaleApplication"
	actionRestart = "RestartApplication"
	actionStop    = "StopApplication"
)

type deployment struct {
	id, version string
	before      map[string]*app // each affected app as it was, or nil
	steps       [][]*action
	step        int
}

type action struct {
	kind    string
	service *service
	target  *app

	begun, done bool
	stuck       bool        // a server without a role cannot release a volume
	fresh       []*instance // launched by this action, which waits for them
	outdated    []*instance // still to be replaced
	replaced    int         // how many fresh instances have been traded for an outdated one
	capacity    int
}

// plan orders the work: stops, then starts, then one step for each level of dependencies.
func (s *Server) plan(d *deployment, changes []change) {
	written := map[string]*app{}
	for _, c := range changes {
		if c.to != nil {
			written[c.id] = c.to
		}
	}
	const stops, starts, firstLevel = 0, 1, 2
	steps := map[int][]*action{}
	for _, c := range changes {
		from := s.stored(c.id)
		add := func(step int, kind string) {
			steps[step] = append(steps[step], &action{kind: kind, service: s.service(c.id), target: c.to})
			d.before[c.id] = from
		}
		if c.to == nil {
			add(stops, actionStop)
			continue
		}
		depth, _ := dependencyDepth(written, c.id, map[string]int{})
		switch {
		case from == nil:
			add(starts, actionStart)
			add(firstLevel+depth, actionScale)
		case c.to.Version == from.Version:
		case c.to.Instances == 0, c.to.Instances != from.Instances && !isUpgrade(from, c.to):
			add(firstLevel+depth, actionScale)
		default:
			add(firstLevel+depth, actionRestart)
		}
	}
	for _, step := range slices.Sorted(maps.Keys(steps)) {
		d.steps = append(d.steps, steps[step])
	}
}

func (d *deployment) affects(id string) bool {
	_, affected := d.before[id]
	return affected
}

// takeLocks refuses a deployment that meets another on some app, or with force ends the other.
func (s *Server) takeLocks(d *deployment, force bool) refusal {
	if len(s.deployments) >= s.options.MaxDeployments && s.release != Version015 {
		return new(refuse(http.StatusForbidden, "Max number (%d) of running deployments is achieved. "+
			"Wait for existing deployments to complete or cancel oneusing force=true parameter. "+
			"You can increase max deployment number by using --max_running_deployments parameter "+
			"but be advised that this can have negative effects on the performance.", s.options.MaxDeployments))
	}
	affected := slices.Collect(maps.Keys(d.before))
	conflicts := func(other *deployment) bool { return slices.ContainsFunc(affected, other.affects) }
	var holders []deploymentRef
	for _, other := range s.deployments {
		if conflicts(other) {
			holders = append(holders, deploymentRef{other.id})
		}
	}
	if len(holders) > 0 && !force {
		return new(reply(http.StatusConflict, errorBody{
			Message: "App is locked by one or more deployments. Override with the option '?force=true'. " +
				"View details at '/v2/deployments/<DEPLOYMENT_ID>'.",
			Deployments: holders,
		}))
	}
	s.deployments = slices.DeleteFunc(s.deployments, conflicts)
	return nil
}

// progress takes a deployment as far as it can go now, and reports whether it has ended.
func (s *Server) progress(d *deployment) bool {
	for ; d.step < len(d.steps); d.step++ {
		waiting := false
		for _, a := range d.steps[d.step] {
			if !a.done {
				s.busy[a.service.id] = a.service
				a.done = s.perform(a)
				a.begun = true
			}
			waiting = waiting || !a.done
		}
		if waiting {
			return false
		}
	}
	return true
}

func (s *Server) perform(a *action) (done bool) {
	switch a.kind {
	case actionScale:
		if !a.begun {
			a.fresh = s.scale(a.service, a.target)
		}
		return countReady(a.fresh) == len(a.fresh) && !a.service.stopping()
	case actionRestart:
		if !a.begun {
			s.beginRestart(a)
		}
		return s.continueRestart(a)
	case actionStop:
		for _, i := range a.service.instances {
			s.retire(a.service, i, goalGone)
			a.stuck = a.stuck || (s.options.Bare && i.app.resident())
		}
		a.service.expunge()
		return len(a.service.instances) == 0 && !a.stuck
	}
	return true
}

// scale brings the number of wanted instances to the target's, whatever their versions, and returns those it added.
func (s *Server) scale(svc *service, target *app) (added []*instance) {
	wanted := svc.wanted()
	if target.KillSelection == "YOUNGEST_FIRST" {
		slices.Reverse(wanted)
	}
	slices.SortStableFunc(wanted, func(a, b *instance) int { return a.standing() - b.standing() })
	for _, i := range wanted[:max(len(wanted)-target.Instances, 0)] {
		s.retire(svc, i, retirementGoal(i))
	}
	for range target.Instances - len(wanted) {
		added = append(added, s.schedule(svc, target))
	}
	return added
}

func retirementGoal(i *instance) goal {
	if i.app.resident() {
		return goalParked
	}
	return goalGone
}

// beginRestart stops as many old instances as the upgrade strategy allows: the oldest first, healthy or not.
func (s *Server) beginRestart(a *action) {
	strategy, instances := a.target.UpgradeStrategy, float64(a.target.Instances)
	minimum := int(math.Ceil(instances * strategy.MinimumHealthCapacity))
	a.capacity = int(instances * (1 + strategy.MaximumOverCapacity))
	a.outdated = a.service.wanted()
	spare := max(len(a.outdated)-minimum, 0)
	if minimum == a.capacity && minimum <= len(a.outdated) {
		if a.target.resident() {
			spare++
		} else {
			a.capacity++
		}
	}
	s.retireOutdated(a, spare)
	a.service.queue.backoff = nil
}

func (s *Server) continueRestart(a *action) (done bool) {
	ready := countReady(a.fresh)
	s.retireOutdated(a, ready-a.replaced)
	a.replaced = max(a.replaced, ready)
	if ready == a.target.Instances {
		s.retireOutdated(a, len(a.outdated))
		return !a.service.stopping()
	}
	if a.target.resident() && a.service.stopping() {
		return false // the volume is not free yet
	}
	for len(a.fresh) < a.target.Instances && len(a.service.wanted()) < a.capacity {
		a.fresh = append(a.fresh, s.schedule(a.service, a.target))
	}
	return false
}

func (s *Server) retireOutdated(a *action, count int) {
	count = max(min(count, len(a.outdated)), 0)
	for _, i := range a.outdated[:count] {
		s.retire(a.service, i, retirementGoal(i))
	}
	a.outdated = a.outdated[count:]
}

// countReady counts the instances that have been ready at some time: a deployment never looks at one again.
func countReady(instances []*instance) int {
	ready := 0
	for _, i := range instances {
		if i.wasReady {
			ready++
		}
	}
	return ready
}
