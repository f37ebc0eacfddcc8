package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

func runningService(e Evidence) Finding {
	exits := e.exits()
	byComponent := map[string]map[string][]Exit{}
	for _, exit := range exits {
		if byComponent[exit.component()] == nil {
			byComponent[exit.component()] = map[string][]Exit{}
		}
		byComponent[exit.component()][exit.Instance] = append(byComponent[exit.component()][exit.Instance], exit)
	}

	finding := Finding{History: e.History.withExits(exits)}
	finding.History.Reruns = map[yarnapi.ContainerID]Reruns{}
	var latest *Exit
	if len(exits) > 0 {
		latest = &finding.History.Exits[len(finding.History.Exits)-1]
	}
	held, over := AwaitingDependencies(*e.Service), true
	for _, component := range slices.SortedFunc(slices.Values(e.Service.Components), func(a, b yarnapi.Component) int { return cmp.Compare(a.Name, b.Name) }) {
		facts, instances := e.evaluateComponent(component, byComponent[component.Name], slices.Contains(held, component.Name))
		finding.Facts.Components = append(finding.Facts.Components, facts)
		over = over && facts.Phase == app.PhaseCompleted
		for _, i := range instances {
			finding.Instances = append(finding.Instances, i.Instance)
			if i.crash != nil && len(finding.History.Reruns) < maxExitsKept {
				finding.History.Reruns[i.crash.Container] = i.crashes
			}
			if i.crash != nil && (latest == nil || i.crash.Time.After(latest.Time)) {
				latest = i.crash
			}
		}
	}
	if latest != nil {
		finding.Facts.LastFailure = latest.failure()
	}
	if over {
		// The app does not count as completed before its master says so.
		finding.Facts.Components = append(finding.Facts.Components, app.Component{Key: masterKey, Auxiliary: true, Stale: "it has yet to report the end"})
	}
	return finding
}

// masterKey cannot be a component's name, which has no space.
const masterKey = "the master"

// AwaitingDependencies lists the components that wait for those they depend on.
func AwaitingDependencies(service yarnapi.Service) []string {
	settled := map[string]bool{}
	for _, component := range service.Components {
		done := 0
		for _, container := range component.Containers {
			// A task counts as soon as it is ready, and still once it has ended.
			if container.State == containerReady || container.State == containerOutdated || !isLongLived(component) && HasEnded(container) {
				done++
			}
		}
		settled[component.Name] = done >= component.Count
	}
	var held []string
	for _, component := range service.Components {
		if slices.ContainsFunc(component.Dependencies, func(name string) bool { return !settled[name] }) {
			held = append(held, component.Name)
		}
	}
	return held
}

// evaluateComponent takes the component's ended containers by instance.
func (e Evidence) evaluateComponent(component yarnapi.Component, exits map[string][]Exit, held bool) (app.Component, []instance) {
	facts := app.Component{Key: component.Name, Expected: &component.Count}
	containers := slices.SortedFunc(slices.Values(component.Containers), func(a, b yarnapi.Container) int {
		return cmp.Or(cmp.Compare(len(a.Instance), len(b.Instance)), cmp.Compare(a.Instance, b.Instance))
	})
	var instances []instance
	unlisted, completed := maps.Clone(exits), 0
	for _, container := range containers {
		i := e.evaluateInstance(component, container, exits[container.Instance])
		instances = append(instances, i)
		delete(unlisted, container.Instance)
		facts.FailedStarts += i.crashes.Count
		for _, exit := range exits[container.Instance] {
			facts.FailedStarts += exit.failedStarts()
		}
		if i.problem != nil {
			addProblem(&facts, *i.problem)
		}
		if i.State == app.InstanceCompleted {
			completed++
		}
		count(&facts, i)
		if launch := time.UnixMilli(container.LaunchTime); i.State == app.InstanceReady && launch.After(facts.LastStart) {
			facts.LastStart = launch
		}
	}

	if len(containers) < component.Count {
		// A container that fails before its launch is never listed.
		for _, name := range slices.Sorted(maps.Keys(unlisted)) {
			facts.FailedStarts += len(unlisted[name])
			severity := app.Failing
			if component.RestartPolicy == "NEVER" {
				severity = app.Final
			}
			addProblem(&facts, unlisted[name][len(unlisted[name])-1].problem(severity))
		}
		e.explainShortfall(&facts, len(containers), held)
	}
	if component.Artifact.Type == "DOCKER" {
		hintAtMissingDocker(facts.Problems)
	}
	switch {
	case !isLongLived(component) && completed >= component.Count && completed > 0:
		facts.Phase = app.PhaseCompleted
	case e.Service.Upgrading():
		facts.Progressing = "the service is " + e.Service.State
	case len(containers) > component.Count:
		facts.Progressing = "instances are being stopped"
	}
	return facts, instances
}

// hintAtMissingDocker knows how an empty command, and one that only the image has, end on a bare node.
func hintAtMissingDocker(problems []app.Problem) {
	for i, problem := range problems {
		if problem.Failure == nil {
			continue
		}
		if code := problem.Failure.Containers[0].ExitCode; code != nil && (*code == 0 || *code == 127) {
			problems[i].Summary += " A NodeManager without the Docker runtime ignores the image, and runs the command on the node."
		}
	}
}

// failedStarts does not count preemption, eviction or a lost node, which are no fault of the instance.
func (e Exit) failedStarts() int {
	if e.Cause == app.CausePreempted || e.Cause == app.CauseNodeLost || e.Cause == app.CauseEvicted {
		return 0
	}
	return 1 + e.Restarts
}

func count(facts *app.Component, i instance) {
	serves := i.State == app.InstanceReady
	switch {
	case !i.Current:
		facts.Outdated++
	case serves || i.State == app.InstanceCompleted:
		facts.Ready++
		facts.ReadyIDs = append(facts.ReadyIDs, i.run)
	}
	if serves {
		facts.Serving++
	}
}

// addProblem keeps one problem of each kind, so that a status does not grow with the number of instances.
func addProblem(facts *app.Component, problem app.Problem) {
	if !slices.ContainsFunc(facts.Problems, func(p app.Problem) bool { return p.Cause == problem.Cause && p.Severity == problem.Severity }) {
		facts.Problems = append(facts.Problems, problem)
	}
}

func (e Evidence) explainShortfall(facts *app.Component, placed int, held bool) {
	switch {
	case held:
		facts.Problems = append(facts.Problems, app.Problem{Summary: "it waits for the components that it depends on."})
	case e.Application.HasPendingContainers() && !app.Troubled(facts.Problems):
		facts.Problems = append(facts.Problems, app.Problem{
			Severity: app.Blocked, Cause: app.CauseUnschedulable,
			Summary: fmt.Sprintf("YARN has placed %d of its %d containers, and finds no room for the rest in queue %s.", placed, *facts.Expected, e.Application.Queue),
		})
	case len(e.Service.Dependencies) > 0 && len(e.Containers()) == 0:
		facts.Problems = append(facts.Problems, app.Problem{
			Summary: "it starts only once these services are STABLE: " + strings.Join(e.Service.Dependencies, ", ") + ".",
		})
	}
}
