package health

import (
	"cmp"
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	maxExitsKept = 10
	maxTextKept  = 1500
)

// Memory keeps what YARN soon forgets.
type Memory struct {
	Application string `json:"application,omitempty"`
	Version     string `json:"version,omitempty"`
	// Exits are the latest of the containers that have ended, oldest first. Only the last keeps its text.
	Exits []Exit `json:"exits,omitempty"`
	// Reruns outlasts a container's diagnostics, which hold only two failed runs of a process that writes much.
	Reruns map[yarnapi.ContainerID]Reruns `json:"reruns,omitempty"`
	// Ending is set once the application was seen to have ended.
	Ending *Ending `json:"ending,omitempty"`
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
	Master    app.MasterOf[string] `json:"master"`
	// Fault is from the master's log, which is read once.
	Fault string `json:"fault,omitempty"`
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
func (m Memory) about(e Evidence) Memory {
	if m.Application != e.ApplicationID {
		m = Memory{Application: e.ApplicationID}
	}
	if e.hasMaster() && m.Version != e.Service.Version {
		m.Version, m.Exits = e.Service.Version, nil
	}
	return m
}

// Redacted returns the memory as state may hold it.
func (m Memory) Redacted(redactor secrets.Redactor) Memory {
	m.Exits = slices.Clone(m.Exits)
	for i, exit := range m.Exits {
		m.Exits[i].Words = app.Clean(redactor.Redact(secrets.PlatformWords(exit.Words)), maxTextKept)
		m.Exits[i].Output = app.CleanTail(redactor.Redact(secrets.LogLines(exit.Output)), maxTextKept)
	}
	if m.Ending != nil {
		m.Ending = &Ending{Completed: m.Ending.Completed, Master: m.Ending.Master, Fault: m.Ending.Fault, diagnostics: m.Ending.master().Diagnostics}
		m.Ending.Master.Diagnostics = app.Clean(redactor.Redact(m.Ending.diagnostics), maxTextKept)
		m.Ending.Fault = app.Clean(redactor.Redact(secrets.LogLines(m.Ending.Fault)), maxTextKept)
	}
	return m
}

func (m Memory) withExits(exits []Exit) Memory {
	m.Exits = slices.Clone(exits[max(0, len(exits)-maxExitsKept):])
	for i := range len(m.Exits) - 1 {
		m.Exits[i].Words, m.Exits[i].Output = "", ""
	}
	return m
}

// exits gathers the containers that have ended, oldest first, from memory, the master's log and the NodeManagers.
func (e Evidence) exits() []Exit {
	byContainer := map[yarnapi.ContainerID]Exit{}
	for _, exit := range slices.Concat(e.Memory.Exits, exitsInLog(e.MasterLog), e.listedExits()) {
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
