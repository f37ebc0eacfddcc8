package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

// maxRemembered bounds each list in a History.
const maxRemembered = 100

// History is what only the writer of an app knows, or someone who has been watching.
type History struct {
	// Written is the version that our last write gave, and Restarted the last that was to replace every task.
	// A restart moves the same stamps as a scale, so no answer tells them apart.
	Written   Stamp `json:"written,omitzero"`
	Restarted Stamp `json:"restarted,omitzero"`
	// Earlier lists the instances whose failures are not those of our last write: they had failed before it, or it replaces them.
	Earlier []string `json:"earlier,omitempty"`
	// Failed lists the tasks that were reported as failed since.
	Failed []string `json:"failed,omitempty"`
}

// Effect is what a write does to the tasks that run.
type Effect int

// The effects.
const (
	// Keeps is the effect of a create or a scale.
	Keeps Effect = iota
	// Upgrades replaces every task for a new definition, and Restarts for the same one.
	Upgrades
	Restarts
)

// AfterWrite returns the history once a write has given a version to the app, which was as in before.
func (h History) AfterWrite(before App, version Stamp, effect Effect) History {
	next := History{Written: version, Restarted: h.Restarted}
	if effect == Restarts {
		next.Restarted = version
	} else if next.Restarted.Newer(version) {
		next.Restarted = Stamp{} // This leader's clock is behind the last one's.
	}
	for _, task := range before.Tasks {
		// A task loses its version when it dies, so one that is to be replaced has to be noted now. A resident
		// instance keeps its id in the new version.
		replaced := before.Residency == nil && (effect != Keeps || !View{App: before, History: h}.current(task))
		if instance, launch := splitTaskID(task.ID); (replaced || launch > 1 || task.dead()) && len(next.Earlier) < maxRemembered {
			next.Earlier = append(next.Earlier, instance)
		}
	}
	return next
}

// View is one look at an app.
type View struct {
	App     App
	History History
	// Queue is nil if nothing waits to be launched, or nobody looked.
	Queue *QueueEntry
	// Waiting is true during a rollout's wait, which times a block by itself.
	Waiting bool
	Now     time.Time
}

// revision returns the oldest version that a current task can have.
func (v View) revision() Stamp {
	return Latest(v.App.VersionInfo.LastConfigChangeAt, v.History.Restarted)
}

func (v View) current(task Task) bool {
	switch {
	case v.App.pod:
		return !task.outdated
	case task.Version.IsZero():
		return true
	case task.Version.Equal(v.App.Version.Time):
		return !v.History.Restarted.Newer(task.Version)
	case v.undone(task.Version):
		return len(v.App.Deployments) == 0 // The rollback of a scale keeps such tasks.
	}
	return !v.revision().Newer(task.Version)
}

// undone reports a version that is later than the app's whole definition, as after a rollback on 1.11.
func (v View) undone(version Stamp) bool {
	return version.Newer(v.App.Version) && v.App.Version.Equal(v.App.VersionInfo.LastConfigChangeAt.Time)
}

func (v View) serves(task Task) bool {
	return task.state() == taskRunning && (len(v.App.HealthChecks) == 0 && !v.App.pod || task.passesChecks())
}

// readiness is checked only while the deployment that launched the task runs.
func (v View) readiness(task Task) (ReadinessResult, bool) {
	for _, result := range v.App.ReadinessCheckResults {
		if result.TaskID == task.ID {
			return result, result.Ready
		}
	}
	return ReadinessResult{}, len(v.App.ReadinessChecks) == 0 || len(v.App.Deployments) == 0 || v.App.Version.Newer(task.Version)
}

func (v View) ready(task Task) bool {
	_, passed := v.readiness(task)
	return passed && v.current(task) && v.serves(task) && !v.flapping(task)
}

// flapping reports a task that has only just taken a failed one's place. Without a health check, a crash loop looks
// well for as long as each task lasts, so each relaunch has to run longer before it counts.
func (v View) flapping(task Task) bool {
	const probation, mostRelaunches = 5 * time.Second, 3
	instance, launch := splitTaskID(task.ID)
	relaunches, numbered := launch-1, instance != task.ID
	if !numbered || v.App.Residency != nil {
		relaunches = 1 // Ids before 1.8 have no launch count, and a resident task's counts restarts too.
	}
	if len(v.App.HealthChecks) > 0 || relaunches < mostRelaunches && !v.followsFailure(task) {
		return false
	}
	return v.Now.Sub(task.StartedAt.Time).Abs() < probation*time.Duration(min(relaunches, mostRelaunches))
}

// followsFailure reports whether a task may be the relaunch of one that failed. Only the last failure is known.
func (v View) followsFailure(task Task) bool {
	if v.App.pod && v.relaunched(task) {
		return true
	}
	failure := v.failure()
	if failure == nil || task.StartedAt.Sub(failure.Timestamp.Time).Abs() > time.Minute {
		return false
	}
	if instance, launch := splitTaskID(task.ID); instance != task.ID {
		return launch > 1
	}
	return task.StartedAt.Newer(failure.Timestamp)
}

// LacksTasks reports whether the launch queue has something to say.
func (v View) LacksTasks() bool {
	launched := slices.DeleteFunc(slices.Clone(v.App.Tasks), func(task Task) bool { return !task.active() || !v.current(task) })
	return len(launched) < v.App.Instances
}

// AllTasksSince reports whether there are tasks, and all are of this version or a later one.
func (a App) AllTasksSince(version Stamp) bool {
	return slices.ContainsFunc(a.Tasks, Task.active) &&
		!slices.ContainsFunc(a.Tasks, func(task Task) bool { return task.active() && version.Newer(task.Version) })
}

func (v View) Component() app.Component {
	component := app.Component{Key: v.App.ID, Expected: new(v.App.Instances), ReadyIDs: []string{}, FailedStarts: v.failedStarts()}
	active := 0
	for _, task := range v.App.Tasks {
		if !task.active() {
			continue
		}
		active++
		if v.serves(task) && !v.flapping(task) {
			component.Serving++
		}
		if !v.current(task) {
			component.Outdated++
		} else if v.ready(task) {
			component.ReadyIDs = append(component.ReadyIDs, task.ID)
			component.LastStart = Latest(task.StartedAt, Stamp{component.LastStart}).Time
		}
	}
	component.Ready = len(component.ReadyIDs)
	switch {
	case len(v.App.Deployments) > 0:
		component.Progressing = "deployment " + strings.Join(DeploymentIDs(v.App.Deployments), ", ") + " is still running"
	case v.Waiting && active > v.App.Instances:
		component.Progressing = fmt.Sprintf("%d tasks have yet to stop", active-v.App.Instances)
	}
	if component.Ready < v.App.Instances {
		component.Problems = v.problems()
	} else if v.Waiting && len(v.Watched().Failed) > len(v.History.Failed) {
		// A task failed and was replaced between two polls. No poll may ever find one missing.
		problem, _ := v.failureProblem()
		component.Problems = []app.Problem{problem}
	}
	return component
}

// failure returns Marathon's last task failure, if it is this revision's.
func (v View) failure() *TaskFailure {
	failure, since := v.App.LastTaskFailure, v.revision()
	if since.IsZero() {
		since = v.App.Version
	}
	if failure == nil || !v.App.pod && v.undone(failure.Version) || since.Newer(cmp.Or(failure.Version, failure.Timestamp)) {
		return nil
	}
	return failure
}

// Watched returns the history with what this look adds to it.
func (v View) Watched() History {
	history := v.History
	failure := v.failure()
	if failure == nil || history.Written.Newer(Latest(failure.Timestamp, failure.Version)) {
		return history
	}
	// The time tells two failures apart where a server repeats a task's id.
	if id := failure.TaskID + " " + failure.Timestamp.String(); !slices.Contains(history.Failed, id) && len(history.Failed) < maxRemembered {
		history.Failed = append(slices.Clip(history.Failed), id)
	}
	return history
}

// endedByItself is false for a task that Marathon stopped to scale or restart.
func (v View) endedByItself(task Task) bool {
	instance, _ := splitTaskID(task.ID)
	_, unhealthy := v.App.failedCheck(task)
	return task.dead() && (task.State != taskKilled || unhealthy) && !slices.Contains(v.History.Earlier, instance)
}

// failedStarts takes the better of two counts that can each miss some: the failures that were seen, and the
// relaunches that task ids show. A resident app's ids count its restarts too.
func (v View) failedStarts() int {
	relaunches := 0
	for _, task := range v.App.Tasks {
		switch instance, launch := splitTaskID(task.ID); {
		case v.App.Residency != nil || !v.current(task) || slices.Contains(v.History.Earlier, instance):
		case v.endedByItself(task):
			relaunches += launch
		default:
			relaunches += launch - 1
		}
	}
	return max(relaunches, len(v.Watched().Failed))
}

// Instances lists the real tasks, by id.
func (v View) Instances() []app.Instance {
	instances := make([]app.Instance, len(v.App.Tasks))
	for i, task := range v.App.Tasks {
		instance := app.Instance{
			ID: task.ID, Component: v.App.ID, State: v.instanceState(task), Host: task.Host, Address: task.Host,
			Ports: task.Ports, Current: v.current(task),
		}
		if len(task.IPAddresses) > 0 {
			instance.Address = task.IPAddresses[0].IPAddress
		}
		if instance.State != app.InstanceReady {
			instance.Reason = task.state()
		}
		if last := v.App.LastTaskFailure; last != nil && last.TaskID == task.ID {
			failure := last.describe()
			instance.Cause, instance.Message, instance.Containers = failure.Cause, failure.Message, failure.Containers
			instance.Current = v.failure() != nil
		} else if problem, troubled := v.taskProblem(task); troubled && problem.Severity > app.Transient {
			instance.Cause, instance.Message = problem.Cause, cmp.Or(problem.Detail, secrets.PlatformWords(problem.Summary))
		}
		if instances[i] = instance; v.App.pod {
			instances[i] = v.asPodInstance(instance, task)
		}
	}
	slices.SortFunc(instances, func(a, b app.Instance) int { return cmp.Compare(a.ID, b.ID) })
	return instances
}

func (v View) instanceState(task Task) app.InstanceState {
	_, passed := v.readiness(task)
	switch state := task.state(); {
	case state == taskFinished:
		return app.InstanceCompleted
	case state == taskKilling, state == taskKilled && !v.endedByItself(task):
		return app.InstanceStopping
	case state == taskUnreachable:
		return app.InstanceUnknown
	case task.dead():
		return app.InstanceFailed
	case state != taskRunning:
		return app.InstancePending
	case v.serves(task) && passed && !v.flapping(task):
		return app.InstanceReady
	}
	return app.InstanceRunning
}
