package health

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

// Pod is the answer of GET /v2/pods/{id}::status. Its own status is left out: that is STABLE while old instances serve
// and new ones crash, and between two crashes.
type Pod struct {
	Spec struct {
		ID         string
		Version    Stamp
		Labels     map[string]string
		Scaling    struct{ Instances int }
		Containers []struct {
			Name        string
			Resources   resources
			HealthCheck *struct{}
		}
		ExecutorResources resources
		Volumes           []struct{ Persistent *struct{} }
		Scheduling        struct {
			Placement struct {
				Constraints           []struct{ FieldName, Operator, Value string }
				AcceptedResourceRoles []string
			}
		}
	}
	Instances []PodInstance
	// TerminationHistory loses an instance's entries when that is launched again.
	TerminationHistory []struct {
		InstanceID, Message     string
		StartedAt, TerminatedAt Stamp
		Containers              []struct{ ContainerID, LastKnownState string }
	}
}

type resources struct{ CPUs, Mem, Disk, GPUs float64 }

// PodInstance is one copy of a pod's containers.
type PodInstance struct {
	ID, Status, AgentHostname, SpecReference string
	StatusSince                              Stamp
	Networks                                 []struct{ Addresses []string }
	Containers                               []PodContainer
}

// PodContainer is the task of one container. One that has ended has no ContainerID.
type PodContainer struct {
	Name, Status, ContainerID string
	StatusSince               Stamp
	Conditions                []struct{ Name, Value, Reason string }
	Endpoints                 []struct{ AllocatedHostPort int }
}

// Version returns the version of the pod that the instance was launched from.
func (i PodInstance) Version() (version Stamp) {
	_ = json.Unmarshal([]byte(strconv.Quote(path.Base(i.SpecReference))), &version) // One that is unreadable stays zero.
	return version
}

// check returns where the container's health check stands, and whether it shows one.
func (c PodContainer) check() (HealthResult, bool) {
	for _, condition := range c.Conditions {
		if condition.Name == "healthy" {
			result := HealthResult{Alive: condition.Value == "true"}
			if !result.Alive && condition.Reason == "health-reported-by-mesos" {
				result.ConsecutiveFailures = 1
			}
			return result, true
		}
	}
	return HealthResult{}, false
}

// launchOf reads the number at the end of a container's id. Ids before 1.8 have none.
func launchOf(containerID, instanceID string) int {
	_, suffix, _ := strings.Cut(strings.TrimPrefix(containerID, instanceID+"."), ".")
	launch, _ := strconv.Atoi(suffix)
	return max(launch, 1)
}

// App returns the pod as an app whose tasks are its instances, so that one set of rules judges both. outdated tells
// the versions that differ from the pod's by more than a scale.
func (p Pod) App(deployments []DeploymentRef, outdated func(Stamp) bool) App {
	spec := p.Spec
	a := App{
		ID: spec.ID, Instances: spec.Scaling.Instances, Version: spec.Version, Labels: spec.Labels, Deployments: deployments, Tasks: []Task{},
		CPUs: spec.ExecutorResources.CPUs, Mem: spec.ExecutorResources.Mem, AcceptedResourceRoles: spec.Scheduling.Placement.AcceptedResourceRoles,
		pod: true,
	}
	for _, container := range spec.Containers {
		a.CPUs, a.Mem, a.GPUs = a.CPUs+container.Resources.CPUs, a.Mem+container.Resources.Mem, a.GPUs+container.Resources.GPUs
		if container.HealthCheck != nil {
			a.HealthChecks = append(a.HealthChecks, HealthCheck{})
		}
	}
	if len(a.HealthChecks) < len(spec.Containers) {
		a.HealthChecks = nil // A container without a check can crash in a loop unseen, as an app without one can.
	}
	for _, constraint := range spec.Scheduling.Placement.Constraints {
		a.Constraints = append(a.Constraints, slices.DeleteFunc([]string{constraint.FieldName, constraint.Operator, constraint.Value}, func(part string) bool { return part == "" }))
	}
	for _, volume := range spec.Volumes {
		a.Residency = cmp.Or(a.Residency, volume.Persistent)
	}

	a.VersionInfo.LastConfigChangeAt = spec.Version
	current := slices.DeleteFunc(slices.Clone(p.Instances), func(i PodInstance) bool { return i.Status == "TERMINAL" || outdated(i.Version()) })
	for _, instance := range p.Instances {
		if len(instance.Containers) == 0 {
			continue // It waits for an offer, and the queue says why.
		}
		task := p.task(instance, outdated(instance.Version()))
		if !task.outdated && !task.Version.IsZero() && a.VersionInfo.LastConfigChangeAt.Newer(task.Version) {
			a.VersionInfo.LastConfigChangeAt = task.Version
		}
		// Marathon's own kill looks like that of a health check: in a scale-down, and of a resident instance as it restarts.
		stopped := len(current) > a.Instances || instance.Status == "TERMINAL" || a.Residency != nil && instance.Status == "PENDING"
		if !task.outdated {
			task.failure = p.failure(instance, task, stopped)
		}
		if task.failure != nil && (a.LastTaskFailure == nil || task.failure.Timestamp.Newer(a.LastTaskFailure.Timestamp)) {
			a.LastTaskFailure = task.failure
		}
		a.Tasks = append(a.Tasks, task)
	}
	return a
}

// statesByWeight runs from the state of a container that says least about its instance to the one that says most. A
// container may finish while the others run on, and when one fails Mesos kills the rest.
var statesByWeight = slices.Concat([]string{taskFinished, taskRunning, "TASK_STARTING", taskStaging, taskKilling, taskKilled, taskUnreachable}, lostStates, []string{"TASK_ERROR", "TASK_FAILED"})

func (p Pod) task(instance PodInstance, outdated bool) Task {
	// The first result stands for the containers that have no check.
	task := Task{Host: instance.AgentHostname, Version: instance.Version(), HealthCheckResults: []HealthResult{{Alive: true}}, outdated: outdated, containers: instance.Containers}
	launch := 1
	for _, container := range instance.Containers {
		if task.State == "" || slices.Index(statesByWeight, container.Status) > slices.Index(statesByWeight, task.State) {
			task.State = container.Status
		}
		launch = max(launch, launchOf(container.ContainerID, instance.ID))
		for _, endpoint := range container.Endpoints {
			if endpoint.AllocatedHostPort != 0 {
				task.Ports = append(task.Ports, endpoint.AllocatedHostPort)
			}
		}
		if container.Status != taskRunning {
			continue
		}
		task.StartedAt = Latest(task.StartedAt, container.StatusSince)
		if result, shown := container.check(); shown || !outdated && p.checks(container.Name) {
			task.HealthCheckResults = append(task.HealthCheckResults, result)
		}
	}
	for _, ended := range p.TerminationHistory {
		for _, container := range ended.Containers {
			if ended.InstanceID == instance.ID {
				launch = max(launch, launchOf(container.ContainerID, instance.ID))
			}
		}
	}
	for _, network := range instance.Networks {
		for _, address := range network.Addresses {
			task.IPAddresses = append(task.IPAddresses, struct{ IPAddress string }{address})
		}
	}
	task.ID = instance.ID + "." + strconv.Itoa(launch)
	return task
}

func (p Pod) checks(name string) bool {
	for _, container := range p.Spec.Containers {
		if container.Name == name {
			return container.HealthCheck != nil
		}
	}
	return false
}

// failure says how an instance has ended, with each container's own cause, or returns nil.
func (p Pod) failure(instance PodInstance, task Task, stopped bool) *TaskFailure {
	if !task.dead() {
		return nil
	}
	var first *TaskFailure
	var containers []app.Container
	_, launch := splitTaskID(task.ID)
	for _, container := range instance.Containers {
		own := TaskFailure{TaskID: task.ID, State: container.Status, Host: task.Host, Version: task.Version, Timestamp: container.StatusSince, container: container.Name}
		for _, spec := range p.Spec.Containers {
			if spec.Name == container.Name {
				own.mem = spec.Resources.Mem
			}
		}
		for _, ended := range p.TerminationHistory {
			for _, named := range ended.Containers {
				if strings.HasPrefix(named.ContainerID+".", instance.ID+"."+container.Name+".") {
					own.Message, own.Timestamp = ended.Message, ended.TerminatedAt
				}
			}
		}
		// Mesos's kill for a health check leaves no entry in the history.
		result, checked := container.check()
		own.unhealthy = task.State == taskKilled && container.Status == taskKilled && checked && !result.Alive && !stopped && first == nil
		described := container.describe(launch)
		if (Task{State: own.State}).dead() && own.State != taskFinished {
			described.Cause, described.ExitCode, described.Message = own.cause(), own.exitCode(), own.words()
		}
		containers = append(containers, described)
		if first == nil && own.State == task.State && own.State != taskFinished && (own.State != taskKilled || own.unhealthy) {
			first = &own
		}
	}
	if first != nil {
		first.containers = containers
	}
	return first
}

func (c PodContainer) describe(launch int) app.Container {
	described := app.Container{Name: c.Name, Reason: c.Status, Restarts: launch - 1}
	if result, _ := c.check(); c.Status == taskRunning && result.ConsecutiveFailures > 0 {
		described.Cause, described.Message = app.CauseHealthCheckFailed, secrets.PlatformWords("Mesos reports it as unhealthy.")
	}
	if c.Status == taskFinished {
		described.ExitCode = new(0)
	}
	return described
}

// asPodInstance gives an instance its real id, and its containers.
func (v View) asPodInstance(instance app.Instance, task Task) app.Instance {
	id, launch := splitTaskID(task.ID)
	instance.ID, instance.Containers = id, nil
	if task.failure != nil {
		failure := task.failure.describe()
		instance.Cause, instance.Message, instance.Containers = failure.Cause, failure.Message, failure.Containers
		return instance
	}
	for _, container := range task.containers {
		instance.Containers = append(instance.Containers, container.describe(launch))
	}
	return instance
}

// relaunched reports an instance that has ended by itself before. A resident one counts its reservation and each
// restart as launches too, so there the sign is a start with no deployment, long after its version was written.
func (v View) relaunched(task Task) bool {
	_, launch := splitTaskID(task.ID)
	if v.App.Residency == nil {
		return launch > 1
	}
	return launch > 2 && len(v.App.Deployments) == 0 && task.StartedAt.Sub(task.Version.Time) > time.Minute
}

// relaunchProblem reports an instance that was launched again and is not ready yet. Marathon has forgotten why.
func (v View) relaunchProblem(task Task) (app.Problem, bool) {
	_, launch := splitTaskID(task.ID)
	problem := app.Problem{
		Severity: app.Failing, Cause: app.CauseError, EvidenceLate: true,
		Summary: "an instance on " + task.Host + " has ended and is at launch " + strconv.Itoa(launch) + "; Marathon keeps no reason after a relaunch",
	}
	return problem, v.App.pod && v.relaunched(task) && task.active() && !v.ready(task)
}
