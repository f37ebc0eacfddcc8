// Package health turns what YARN's daemons say of an application into facts. It is pure.
//
// A master calls a crash loop stable, so a service is judged by its containers: a NodeManager tells of a process that
// it runs again in place, and the master's log of a container that was replaced.
package health

import (
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// Evidence is one look at a service or a plain application.
type Evidence struct {
	// Name stands for all instances where the components are unknown.
	Name string
	// Application is nil once the ResourceManager has forgotten it, or if the service was never launched.
	Application *yarnapi.Application
	// ApplicationID is set also for a forgotten application.
	ApplicationID string
	// Service is nil for a plain application.
	Service *yarnapi.Service
	// MasterSilent is true for a running service whose master did not answer.
	MasterSilent bool
	// Counts gives the expected instances, by component, where no master does. It is nil if nobody knows.
	Counts map[string]int
	// Endless is true for a service that cannot complete.
	Endless bool

	// Placements are a plain application's containers, where they are wanted.
	Placements []yarnapi.Placement
	// Reports lacks the containers whose NodeManager is out of reach, and has nil for one that it does not know.
	Reports map[yarnapi.ContainerID]*yarnapi.NodeContainer
	// Launches has, for the containers that NeedLaunchTime names, when the latest run began, in the node's zone.
	Launches  map[yarnapi.ContainerID]time.Time
	MasterLog yarnapi.Log
	Now       time.Time

	Memory Memory
}

// Finding is what follows from Evidence.
type Finding struct {
	Facts     app.Facts
	Instances []app.Instance
	// Memory is for the next look.
	Memory Memory
}

// Judge weighs the evidence.
func Judge(e Evidence) Finding {
	e.Memory = e.Memory.about(e)
	var finding Finding
	switch {
	case e.Application == nil:
		finding = absent(e)
	case e.Application.Ended():
		finding = ended(e)
	case e.hasMaster():
		finding = runningService(e)
	default:
		finding = withoutComponents(e)
	}
	if e.Application != nil {
		finding.Facts.Master = masterOf(*e.Application)
	}
	return finding
}

func (e Evidence) hasMaster() bool { return e.Service != nil && !e.Service.IsStub() }

// Containers returns those of all components.
func (e Evidence) Containers() []yarnapi.Container {
	var all []yarnapi.Container
	if e.Service != nil {
		for _, component := range e.Service.Components {
			all = append(all, component.Containers...)
		}
	}
	return all
}

// NeedsMasterLog reports whether some container may have failed and gone.
func (e Evidence) NeedsMasterLog() bool {
	if e.Application == nil || !e.Application.IsService() {
		return false
	}
	if e.Application.Ended() {
		return e.Application.FinalStatus == yarnapi.StateFailed && e.Memory.about(e).Ending == nil
	}
	if !e.hasMaster() {
		return false
	}
	wanted := 0
	for _, component := range e.Service.Components {
		wanted += component.Count
	}
	containers := e.Containers()
	master, _ := e.Application.Master()
	return len(containers) < wanted || slices.ContainsFunc(containers, func(container yarnapi.Container) bool {
		return isDead(container) || !container.ID.AmongFirst(wanted, master)
	})
}

// NeedLaunchTime returns the containers whose state depends on how long their process has run.
func (e Evidence) NeedLaunchTime() []yarnapi.ContainerID {
	var ids []yarnapi.ContainerID
	for _, container := range e.Containers() {
		report := e.Reports[container.ID]
		overdue := container.State == containerUnready && e.Now.Sub(time.UnixMilli(container.LaunchTime)) > readinessPatience
		if report != nil && (overdue || report.ExitCode != codeNone) {
			ids = append(ids, container.ID)
		}
	}
	return ids
}

// HasEnded reports whether the master knows of the container's end, so that its NodeManager may have forgotten it.
func HasEnded(container yarnapi.Container) bool {
	return isDead(container) || container.State == containerSucceeded
}
