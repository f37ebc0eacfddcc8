package health

import (
	"cmp"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// withoutComponents judges a live application by the ResourceManager's record: a plain one, or a service whose
// master has not answered.
func withoutComponents(e Evidence) Finding {
	application := *e.Application
	container, _ := application.Master()
	words, _ := applicationWords(application.Diagnostics)
	finding := Finding{Facts: app.Facts{Components: e.idleComponents()}, Memory: e.Memory}
	facts := &finding.Facts
	if e.Counts == nil {
		facts.Components = []app.Component{{Key: e.Name}}
	}
	switch {
	case e.MasterSilent:
		facts.Phase, facts.Notes = app.PhaseUnknown, []secrets.Text{secrets.PlatformWords("The ResourceManager says that it runs, but its master does not answer.")}
	case application.State == yarnapi.StateRunning && e.Service == nil:
		finding.Instances = e.judgePlacements(&facts.Components[0])
		// The master has to prove stable too: it may be all that runs.
		facts.Components = append(facts.Components, app.Component{Key: masterKey, Auxiliary: true, Expected: new(1), Ready: 1, ReadyIDs: []string{string(container)}})
	default:
		for i := range facts.Components {
			facts.Components[i].Stale = "its master is starting"
		}
		if application.State == yarnapi.StateAccepted && container == "" && application.RunningContainers <= 0 && !strings.Contains(words, "recovered") {
			facts.Problems = []app.Problem{{
				Severity: app.Blocked, Cause: app.CauseUnschedulable, Detail: secrets.PlatformWords(words),
				Summary: "YARN finds no room for its master in queue " + application.Queue + ".",
			}}
		}
	}
	return finding
}

// judgePlacements counts a plain application's containers, of which only its master knows how many it wants.
func (e Evidence) judgePlacements(facts *app.Component) []app.Instance {
	facts.Ready = max(0, e.Application.RunningContainers-1)
	master, _ := e.Application.Master()
	var instances []app.Instance
	for _, placement := range slices.SortedFunc(slices.Values(e.Placements), func(a, b yarnapi.Placement) int { return cmp.Compare(a.ContainerID, b.ContainerID) }) {
		if placement.ContainerID == master {
			continue
		}
		id := placement.ContainerID
		i := instance{Instance: app.Instance{ID: string(id), Component: e.Name, Host: hostOf(placement.NodeID), State: app.InstanceReady, Current: true}}
		if e.noteCrashes(&i, yarnapi.Container{ID: id, Instance: string(id), Host: i.Host}) {
			i = i.failing(*i.crash, app.Failing)
			facts.Ready = max(0, facts.Ready-1)
			addProblem(facts, *i.problem)
		}
		instances = append(instances, i.Instance)
	}
	facts.Serving = facts.Ready
	return instances
}
