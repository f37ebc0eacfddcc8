package app

import (
	"cmp"
	"slices"

	"terraform-provider-appdeploy/internal/secrets"
)

// State is an app's or a component's state, with one meaning on every platform.
type State string

// The states.
const (
	StateDeploying  State = "deploying"
	StateDeployed   State = "deployed"
	StatePartial    State = "partial"
	StateFailed     State = "failed"
	StateCompleted  State = "completed"
	StateStopped    State = "stopped"
	StateUndeployed State = "undeployed"
	StateUnknown    State = "unknown"
)

// States lists every state.
func States() []State {
	return []State{
		StateDeploying, StateDeployed, StatePartial, StateFailed,
		StateCompleted, StateStopped, StateUndeployed, StateUnknown,
	}
}

// Healthy reports whether the state is deployed or completed.
func (s State) Healthy() bool {
	return s == StateDeployed || s == StateCompleted
}

// Status is what users see of an app.
type Status struct {
	State       State
	Cause       Cause
	Diagnostics string
	// Expected and Pending are nil where nobody knows.
	Expected, Pending *int
	Ready, Outdated   int
	Components        map[string]ComponentStatus
	Master            MasterOf[string]
	LastFailure       *FailureOf[string]
}

// ComponentStatus is what users see of a component.
type ComponentStatus struct {
	State    State
	Expected *int
	Ready    int
}

// StatusOf derives an app's status. It is the only place that does.
func StatusOf(facts Facts, redactor secrets.Redactor) Status {
	redactor = redactor.With(facts.Known)
	status := Status{
		State: facts.State(), Components: map[string]ComponentStatus{},
		Master: redactMaster(facts.Master, redactor), LastFailure: redactFailure(facts.LatestFailure(), redactor),
	}
	status.count(facts)
	if !status.State.Healthy() {
		problems := facts.RankedProblems()
		status.Cause = causeOf(status.State, facts.Master, problems)
		status.Diagnostics = diagnose(facts, status, problems, redactor)
	}
	return status
}

func (s *Status) count(facts Facts) {
	expected, pending, known := 0, 0, facts.Phase == PhaseActive || len(facts.Components) > 0
	for _, component := range facts.Components {
		if component.Auxiliary {
			continue
		}
		state := component.State()
		if facts.Phase != PhaseActive && component.Phase == PhaseActive {
			state = s.State
		}
		s.Components[component.Key] = ComponentStatus{State: state, Expected: component.Expected, Ready: component.Ready}
		s.Ready += component.Ready
		s.Outdated += component.Outdated
		if component.Expected == nil {
			known = false
			continue
		}
		expected += *component.Expected
		pending += max(0, *component.Expected-component.Ready) // One component's surplus does not make up for what another lacks.
	}
	if known {
		s.Expected, s.Pending = &expected, &pending
	}
}

func (p Phase) state() State {
	return map[Phase]State{
		PhaseCompleted: StateCompleted, PhaseStopped: StateStopped, PhaseFailed: StateFailed,
		PhaseUnknown: StateUnknown, PhaseMissing: StateUndeployed,
	}[p]
}

// State derives the component's state.
func (c Component) State() State {
	switch {
	case c.Phase != PhaseActive:
		return c.Phase.state()
	case Troubled(c.Problems):
		return troubledState(c.Serving)
	case c.Stale != "", c.Progressing != "", c.Outdated > 0, c.RunsToEnd, c.Expected != nil && c.Ready < *c.Expected:
		return StateDeploying
	}
	return StateDeployed
}

// State derives the app's state.
func (f Facts) State() State {
	if f.Phase != PhaseActive {
		return f.Phase.state()
	}
	if f.Master.State == MasterFailed || f.Master.State == MasterKilled {
		return StateFailed
	}
	seen, workloads, serving := map[State]bool{}, map[State]bool{}, 0
	for _, component := range f.Components {
		state := component.State()
		seen[state] = true
		serving += component.Serving
		if !component.Auxiliary {
			workloads[state] = true
		}
	}
	switch {
	case Troubled(f.Problems) || seen[StateFailed] || seen[StatePartial] || seen[StateUndeployed]:
		return troubledState(serving)
	case seen[StateUnknown]:
		return StateUnknown
	case seen[StateDeploying]:
		return StateDeploying
	case f.Unverified:
		return StateUnknown
	case workloads[StateDeployed] || len(workloads) == 0:
		return StateDeployed
	case workloads[StateStopped]:
		return StateStopped
	}
	return StateCompleted
}

// Troubled reports whether something has failed or is blocked.
func Troubled(problems []Problem) bool {
	return slices.ContainsFunc(problems, func(problem Problem) bool { return problem.Severity > Transient })
}

func troubledState(serving int) State {
	if serving > 0 {
		return StatePartial
	}
	return StateFailed
}

// RankedProblems returns all problems, the most telling first. A component's
// have its key before their Summary.
func (f Facts) RankedProblems() []Problem {
	problems := slices.Clone(f.Problems)
	for _, component := range f.Components {
		for _, problem := range component.Problems {
			problem.Summary = component.Key + ": " + problem.Summary
			problems = append(problems, problem)
		}
	}
	// A final verdict such as "backoff limit reached" says less than the memory kill behind it.
	weight := func(problem Problem) Severity { return min(problem.Severity, Failing) }
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(b.Cause.Rank(), a.Cause.Rank()))
	})
	return problems
}

func causeOf(state State, master Master, ranked []Problem) Cause {
	switch {
	case Troubled(ranked):
		return cmp.Or(ranked[0].Cause, CauseUnknown)
	case state != StateFailed && state != StatePartial:
		return ""
	case master.State == MasterKilled:
		return CauseKilled
	}
	return CauseUnknown
}

// LatestFailure returns the failure behind the most telling problem, or else the last one that is over.
func (f Facts) LatestFailure() *Failure {
	for _, problem := range f.RankedProblems() {
		if problem.Failure != nil {
			return problem.Failure
		}
	}
	return f.LastFailure
}
