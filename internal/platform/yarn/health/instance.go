package health

import (
	"fmt"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// A container's states, by its master and by its NodeManager.
const (
	containerReady         = "READY"
	containerUnready       = "RUNNING_BUT_UNREADY"
	containerOutdated      = "NEEDS_UPGRADE"
	containerUpgrading     = "UPGRADING"
	containerFailedUpgrade = "FAILED_UPGRADE"
	containerFailed        = "FAILED"
	containerSucceeded     = "SUCCEEDED"

	nodeRunning     = "RUNNING"
	nodeRelaunching = "RELAUNCHING"
	nodeDone        = "DONE"
)

const (
	// readinessTimeout is how long an instance may be unready before its check counts as failed. YARN checks every 30 seconds.
	readinessTimeout = 2 * time.Minute
	// addressTimeout is how long a new instance is unready for want of an address. A NodeManager notes it in its next
	// round of monitoring, and never where that is off.
	addressTimeout = 30 * time.Second
	// loopWindow is the longest run that can be part of a loop. It is the time for which YARN itself counts a failure.
	loopWindow = 10 * time.Minute
	// probationMargin covers times that are only known to the second, and a slow start.
	probationMargin = 8 * time.Second
	// defaultRerunDelay is that of yarn.service.container-failure.retry-interval-ms.
	defaultRerunDelay = 30 * time.Second
)

func isDead(container yarnapi.Container) bool {
	return container.State == containerFailed || container.State == containerFailedUpgrade
}

// isOutdated is true also for the containers that a cancel cannot restart, and is about to replace.
// The master's log still tells of the replacements that fail.
func (e Evidence) isOutdated(container yarnapi.Container) bool {
	cancelled := container.State == containerUpgrading || isDead(container)
	return container.State == containerOutdated || cancelled && e.Service.State == yarnapi.ServiceCancelling
}

// CancelIdles reports whether a cancel has containers left to bring back, and is working on none.
func CancelIdles(service yarnapi.Service) bool {
	states := map[string]bool{}
	for _, container := range (Evidence{Service: &service}).Containers() {
		states[container.State] = true
	}
	return service.State == yarnapi.ServiceCancelling && states[containerOutdated] && !states[containerUpgrading] && !states[containerUnready]
}

func isLongLived(component yarnapi.Component) bool {
	return component.RestartPolicy == "" || component.RestartPolicy == "ALWAYS"
}

// instance is the verdict on one container.
type instance struct {
	app.Instance
	// run changes whenever the container's process starts anew.
	run string
	// crashes counts the failed runs in this container, and crash is the latest.
	crashes Reruns
	crash   *Exit
	problem *app.Problem
}

// evaluateInstance takes the instance's ended containers, oldest first.
func (e Evidence) evaluateInstance(component yarnapi.Component, container yarnapi.Container, exits []Exit) instance {
	address, _, _ := strings.Cut(container.IP, ",")
	i := instance{run: string(container.ID), Instance: app.Instance{
		ID: string(container.ID), Component: component.Name, Host: container.Host, Address: address,
		State: e.stateOf(container), Current: !e.isOutdated(container),
	}}
	if !i.Current || container.State == containerUpgrading {
		return i
	}
	var last *Exit
	if len(exits) > 0 {
		last = &exits[len(exits)-1]
	}
	if last != nil && last.Container == container.ID {
		// Nothing replaces the container of a failed upgrade, or of a component that is never restarted.
		if container.State == containerFailedUpgrade || component.RestartPolicy == "NEVER" {
			return i.failing(*last, app.Final)
		}
		return i.failing(*last, app.Failing)
	}
	if i.State == app.InstanceCompleted {
		return i
	}

	looping := e.noteCrashes(&i, container)
	switch {
	case looping:
		return i.failing(*i.crash, app.Failing)
	case last != nil && e.replacementUnproven(container, exits):
		state := i.State
		i = i.failing(*last, app.Failing)
		if i.State = state; state == app.InstanceReady {
			i.State = app.InstanceRunning
		}
	case container.State == containerUnready:
		i.problem = e.readinessProblem(component, container)
	}
	return i
}

// stateOf lets the NodeManager correct the master, which learns late or never that a process has ended.
func (e Evidence) stateOf(container yarnapi.Container) app.InstanceState {
	report, asked := e.Reports[container.ID]
	switch {
	case container.State == containerSucceeded:
		return app.InstanceCompleted
	case isDead(container):
		return app.InstanceFailed
	case container.State == "STOPPED" || asked && (report == nil || report.State == nodeDone):
		return app.InstanceStopping
	case container.State == containerUpgrading || asked && report.State != nodeRunning:
		return app.InstancePending
	case container.State == containerReady && container.IP == "" && e.Now.Sub(time.UnixMilli(container.LaunchTime)) < addressTimeout:
		// With no readiness check, a master calls a container ready before it knows where that listens.
		return app.InstanceRunning
	case container.State == containerReady || container.State == containerOutdated:
		return app.InstanceReady
	case container.State == containerUnready:
		return app.InstanceRunning
	}
	return app.InstanceUnknown
}

func (i instance) failing(exit Exit, severity app.Severity) instance {
	problem := exit.problem(severity)
	i.problem, i.State = &problem, app.InstanceFailed
	i.Cause, i.Reason, i.Message, i.Containers = exit.Cause, exit.reason(), secrets.PlatformWords(exit.Words), []app.Container{exit.container()}
	return i
}

// noteCrashes reads the failed runs that a NodeManager followed with another, and reports whether they go on.
func (e Evidence) noteCrashes(i *instance, container yarnapi.Container) (looping bool) {
	report := e.Reports[container.ID]
	if report == nil {
		return false
	}
	all := entries(report.Diagnostics)
	i.run += " " + all[len(all)-1].stamp
	failed := reruns(all)
	if len(failed) == 0 && report.State != nodeRelaunching {
		return false
	}
	launch := e.Launches[container.ID]
	crash := newExit(container.ID, container.Instance, report.ExitCode, report.Diagnostics, zoneOf(launch))
	i.crash, i.crashes = &crash, e.History.Reruns[container.ID].including(failed)
	crash.Host, crash.Restarts = container.Host, i.crashes.Count
	if report.State != nodeRunning || launch.IsZero() {
		// Without the time of the latest launch, only a second failure tells a loop from an accident.
		return report.State != nodeRunning || len(failed) > 1
	}

	// The failed run began at the container's launch, at its upgrade, or one delay after the failure before.
	began := time.UnixMilli(container.LaunchTime)
	if len(failed) > 1 {
		began = failed[len(failed)-2].time(launch.Location()).Add(min(launch.Sub(crash.Time), defaultRerunDelay))
	} else if strings.HasPrefix(all[0].text, entryUpgrade) {
		began = all[0].time(launch.Location())
	}
	return e.onProbation(launch, crash.Time.Sub(began))
}

// onProbation reports whether a run has yet to outlast the short one before it by enough to call the trouble over.
func (e Evidence) onProbation(since time.Time, failedRun time.Duration) bool {
	return failedRun < loopWindow && e.Now.Sub(since) < max(0, failedRun)*3/2+probationMargin
}

// replacementUnproven reports whether a container may be the next round of a loop, as each one is for a few seconds
// before it is killed for its memory.
func (e Evidence) replacementUnproven(container yarnapi.Container, exits []Exit) bool {
	launch, last := time.UnixMilli(container.LaunchTime), exits[len(exits)-1]
	if launch.Sub(last.Time) > loopWindow {
		return false
	}
	var period time.Duration
	if len(exits) > 1 {
		period = last.Time.Sub(exits[len(exits)-2].Time)
	}
	return e.onProbation(launch, period) || container.State == containerUnready && e.Now.Sub(launch) < readinessTimeout
}

func (e Evidence) readinessProblem(component yarnapi.Component, container yarnapi.Container) *app.Problem {
	check := "default"
	if component.ReadinessCheck != nil && component.ReadinessCheck.Type != "" {
		check = component.ReadinessCheck.Type
	}
	problem := app.Problem{
		Severity: app.Transient, Cause: app.CauseHealthCheckFailed,
		Summary: fmt.Sprintf("%s runs, and does not pass its %s readiness check.", container.Instance, check),
	}
	since, known := e.Launches[container.ID]
	if !known && !e.Service.Upgrading() {
		since, known = time.UnixMilli(container.LaunchTime), true
	}
	// Failing ends no wait by itself, so a slow starter has until the timeout.
	if known && e.Now.Sub(since) > readinessTimeout {
		problem.Severity = app.Failing
	}
	return &problem
}
