// Package health turns what YARN's daemons say of an application into facts. It is pure.
//
// A master calls a crash loop stable, so a service is judged by its containers: a NodeManager tells of a process that
// it runs again in place, and the master's log of a container that was replaced. A Spark or Flink application is judged
// by its own master's report.
package health

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/engine"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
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
	// Endless is true for an app that cannot complete, and MayEnd for a job whose end someone waits for.
	Endless, MayEnd bool

	// Engine is that of a plain application. Report is what its master says, and MasterError why there is none.
	Engine      engine.Kind
	Report      *engine.Report
	MasterError error
	// AcceptsUnverified is true if a master to which there is no route is not to hold up a wait.
	AcceptsUnverified bool

	// Attempts are the ended runs of a plain application's master, oldest first. LastAttempt is the latest, while MasterOnProbation.
	Attempts    []yarnapi.Attempt
	LastAttempt *Evidence

	// Placements are a plain application's containers, where they are wanted.
	Placements []yarnapi.Placement
	// Reports lacks the containers whose NodeManager is out of reach, and has nil for one that it does not know.
	Reports map[yarnapi.ContainerID]*yarnapi.NodeContainer
	// Launches has, for the containers that NeedLaunchTime names, when the latest run began, in the node's zone.
	Launches map[yarnapi.ContainerID]time.Time
	// MasterLog is the end of a service's MasterLogFile, and MasterOutput that of all files of any master.
	MasterLog, MasterOutput yarnapi.Log
	Now                     time.Time

	History History
}

type Finding struct {
	Facts     app.Facts
	Instances []app.Instance
	// History is for the next look.
	History History
}

func Evaluate(e Evidence) Finding {
	e.History = e.History.about(e)
	var finding Finding
	switch {
	case e.Application == nil:
		finding = absent(e)
	case e.Application.Ended():
		finding = ended(e)
	case e.hasMaster():
		finding = runningService(e)
	case e.Service == nil && e.Application.State == yarnapi.StateRunning:
		finding = runningJob(e)
	default:
		finding = withoutComponents(e)
	}
	if e.Application != nil {
		finding.Facts.Master = masterOf(*e.Application)
		if !e.Application.IsService() {
			e.weighAttempts(&finding.Facts)
			finding.History.Engine, finding.History.Running = e.Engine, !e.Application.Ended()
		}
	}
	return finding
}

func (e Evidence) hasMaster() bool { return e.Service != nil && !e.Service.IsStub() }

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
	switch {
	case e.Application == nil || !e.Application.IsService():
		return false
	case e.Application.Ended():
		return e.Application.FinalStatus == yarnapi.StateFailed && e.History.about(e).Ending == nil
	case !e.hasMaster():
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
		overdue := container.State == containerUnready && e.Now.Sub(time.UnixMilli(container.LaunchTime)) > readinessTimeout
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

const (
	maxExitsKept = 10
	maxTextKept  = 1500
)

// History keeps the exits and the end of an application, which YARN shows only for a short time.
type History struct {
	Application string `json:"application,omitempty"`
	Version     string `json:"version,omitempty"`
	// Exits are the latest of the containers that have ended, oldest first. Only the last keeps its text.
	Exits []Exit `json:"exits,omitempty"`
	// Reruns outlasts a container's diagnostics, which hold only two failed runs of a process that writes much.
	Reruns map[yarnapi.ContainerID]Reruns `json:"reruns,omitempty"`
	// Ending is set once the application was seen to have ended.
	Ending *Ending `json:"ending,omitempty"`

	// The rest is of a plain application.
	Engine engine.Kind `json:"engine,omitempty"`
	// Workers is the number that its master last wanted, and nil if that has never said.
	Workers *int `json:"workers,omitempty"`
	// JobFailure is the latest exception of a Flink job.
	JobFailure *Exit `json:"job_failure,omitempty"`
	// Running is true if it had not ended when last seen, and Stream if its master called it a stream.
	Running bool `json:"running,omitempty"`
	Stream  bool `json:"stream,omitempty"`
	// Dropped is true once the ResourceManager is known to have lost it in a restart.
	Dropped bool `json:"dropped,omitempty"`
}

// Reruns counts a container's failed runs, up to the one with a stamp.
type Reruns struct {
	Count  int    `json:"count"`
	Latest string `json:"latest"`
}

// including returns the count with the failed runs that the diagnostics hold now.
func (r Reruns) including(failed []entry) Reruns {
	if len(failed) == 0 {
		return Reruns{Count: 1}
	}
	count := len(failed)
	if known := slices.IndexFunc(failed, func(e entry) bool { return e.stamp == r.Latest }); known >= 0 {
		count = max(count, r.Count+len(failed)-1-known)
	}
	return Reruns{Count: count, Latest: failed[len(failed)-1].stamp}
}

// Ending is how an application ended.
type Ending struct {
	Completed bool                 `json:"completed,omitempty"`
	Stopped   bool                 `json:"stopped,omitempty"`
	Master    app.MasterOf[string] `json:"master"`
	// Fault is from the master's log, which is read once.
	Fault string `json:"fault,omitempty"`
	// Thrown is the class of the exception in that log.
	Thrown string `json:"thrown,omitempty"`
	// diagnostics is the master's until Redacted has put it into Master.
	diagnostics secrets.Text
}

func (e Ending) master() app.Master {
	return app.Master{
		State: e.Master.State, PlatformState: e.Master.PlatformState, ID: e.Master.ID, Host: e.Master.Host, Attributes: e.Master.Attributes,
		Diagnostics: cmp.Or(e.diagnostics, secrets.PlatformWords(e.Master.Diagnostics)),
	}
}

// about drops what belongs to another application, or to another revision.
func (m History) about(e Evidence) History {
	if m.Application != e.ApplicationID {
		m = History{Application: e.ApplicationID}
	}
	if e.hasMaster() && m.Version != e.Service.Version {
		m.Version, m.Exits = e.Service.Version, nil
	}
	return m
}

// Redacted returns the history as state may hold it.
func (m History) Redacted(redactor secrets.Redactor) History {
	m.Exits = slices.Clone(m.Exits)
	for i, exit := range m.Exits {
		m.Exits[i] = exit.redacted(redactor)
	}
	if m.JobFailure != nil {
		m.JobFailure = new(m.JobFailure.redacted(redactor))
	}
	if m.Ending != nil {
		m.Ending = new(*m.Ending)
		m.Ending.diagnostics = m.Ending.master().Diagnostics
		m.Ending.Master.Diagnostics = app.Clean(redactor.Redact(m.Ending.diagnostics), maxTextKept)
		m.Ending.Fault = app.Clean(redactor.Redact(secrets.LogLines(m.Ending.Fault)), maxTextKept)
	}
	return m
}

func (m History) withExits(exits []Exit) History {
	m.Exits = slices.Clone(exits[max(0, len(exits)-maxExitsKept):])
	for i := range len(m.Exits) - 1 {
		m.Exits[i].Words, m.Exits[i].Said, m.Exits[i].Output = "", "", ""
	}
	return m
}

// exits gathers the containers that have ended, oldest first, from memory, the master's log and the NodeManagers.
func (e Evidence) exits() []Exit {
	byContainer := map[yarnapi.ContainerID]Exit{}
	for _, exit := range slices.Concat(e.History.Exits, exitsInLog(e.MasterLog), e.listedExits()) {
		earlier, known := byContainer[exit.Container]
		host := cmp.Or(exit.Host, earlier.Host)
		if known && exit.Code == nil {
			exit = earlier
		}
		exit.Host, exit.Time = host, cmp.Or(exit.Time, earlier.Time, e.Now.UTC())
		byContainer[exit.Container] = exit
	}
	return slices.SortedFunc(maps.Values(byContainer), func(a, b Exit) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Container, b.Container))
	})
}

// listedExits returns the ends of the containers that the master still lists.
func (e Evidence) listedExits() []Exit {
	if !e.hasMaster() {
		return nil
	}
	var exits []Exit
	for _, component := range e.Service.Components {
		for _, container := range component.Containers {
			report := e.Reports[container.ID]
			exit := Exit{Container: container.ID, Instance: container.Instance, Cause: app.CauseUnknown}
			switch {
			case e.isOutdated(container):
				continue
			case report != nil && report.State == nodeDone && (report.ExitCode != 0 || isLongLived(component)):
				exit = newExit(container.ID, container.Instance, report.ExitCode, report.Diagnostics, zoneOf(e.Launches[container.ID]))
			case !isDead(container):
				continue
			}
			exit.Host = container.Host
			exits = append(exits, exit)
		}
	}
	return exits
}
