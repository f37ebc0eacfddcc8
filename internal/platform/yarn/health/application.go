package health

import (
	"cmp"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

var masterExitCode = regexp.MustCompile(`exited with\s+exitCode: (-?\d+)`)

func masterOf(application yarnapi.Application) app.Master {
	container, _ := application.Master()
	states := map[string]app.MasterState{
		yarnapi.StateRunning: app.MasterRunning, yarnapi.StateFinished: app.MasterFinished,
		yarnapi.StateFailed: app.MasterFailed, yarnapi.StateKilled: app.MasterKilled,
	}
	return app.Master{
		State: cmp.Or(states[application.State], app.MasterStarting), PlatformState: application.State,
		ID: application.ID, Host: hostOf(application.AMHostHTTPAddress), Diagnostics: diagnosticsOf(application),
		Attributes: map[string]string{
			"final_status": application.FinalStatus, "queue": application.Queue, "user": application.User,
			"attempt": strconv.Itoa(container.Attempt()), "tracking_url": application.TrackingURL,
		},
	}
}

// diagnosticsOf tells whose words an application's diagnostics are. Those of one that finished come from its own master.
func diagnosticsOf(application yarnapi.Application) secrets.Text {
	words, output := applicationWords(application.Diagnostics)
	if application.State == yarnapi.StateFinished && !application.IsService() {
		return secrets.AppWords(words)
	}
	return secrets.PlatformWords(words).And(secrets.LogLines(output))
}

func hostOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return address
}

// idleComponents lists the expected instances of an app of which none runs.
func (e Evidence) idleComponents() []app.Component {
	var components []app.Component
	for _, name := range slices.Sorted(maps.Keys(e.Counts)) {
		components = append(components, app.Component{Key: name, Expected: new(e.Counts[name])})
	}
	return components
}

func (e Evidence) completed() app.Facts {
	facts := app.Facts{Phase: app.PhaseCompleted, Components: e.idleComponents()}
	for i, component := range facts.Components {
		facts.Components[i].Phase, facts.Components[i].Ready = app.PhaseCompleted, *component.Expected
	}
	return facts
}

func ended(e Evidence) Finding {
	application, exits := *e.Application, e.exits()
	words, _ := applicationWords(application.Diagnostics)
	facts := app.Facts{Phase: app.PhaseFailed, Components: e.idleComponents()}
	problem := app.Problem{Severity: app.Final, Detail: diagnosticsOf(application)}
	fault := faultInLog(e.MasterLog)
	if e.History.Ending != nil {
		fault = e.History.Ending.Fault
	}
	switch {
	case application.State == yarnapi.StateFailed:
		problem = masterFailure(application, fault)
	case application.State == yarnapi.StateKilled && strings.Contains(words, "exceeded the lifetime period") && !strings.Contains(words, "killed by user"):
		problem.Cause, problem.Summary = app.CauseDeadlineExceeded, "Its lifetime is over."
	case application.State == yarnapi.StateKilled || application.FinalStatus == yarnapi.StateKilled:
		problem.Cause, problem.Summary = app.CauseKilled, "It was killed."
	case application.FinalStatus == "SUCCEEDED":
		facts = e.completed()
	case application.FinalStatus == "ENDED":
		facts.Phase = app.PhaseStopped
	case application.FinalStatus == yarnapi.StateFailed:
		problem.Cause, problem.Summary = app.CauseError, "It finished with the final status FAILED."
	default:
		facts.Phase, facts.Notes = app.PhaseUnknown, []secrets.Text{secrets.PlatformWords("It finished, and its master did not say how it went.")}
	}

	history := e.History.withExits(exits)
	master := masterOf(application)
	history.Ending = &Ending{Completed: facts.Phase == app.PhaseCompleted, Fault: fault, diagnostics: master.Diagnostics, Master: app.MasterOf[string]{
		State: master.State, PlatformState: master.PlatformState, ID: master.ID, Host: master.Host, Attributes: master.Attributes,
	}}
	if len(exits) > 0 {
		last := history.Exits[len(history.Exits)-1]
		facts.LastFailure = last.failure()
		// A master that gives up on a failing instance does not pass on why.
		if application.FinalStatus == yarnapi.StateFailed && gaveUp(application) {
			facts.Problems = append(facts.Problems, last.problem(app.Final))
		}
	}
	if facts.Phase == app.PhaseFailed {
		if problem.Failure == nil && len(facts.Problems) == 0 {
			problem.Failure = endOf(application, problem.Cause, problem.Detail)
		}
		facts.Problems = append(facts.Problems, problem)
	}
	return Finding{Facts: facts, History: history}
}

// gaveUp tells a service's master that ended itself, cleanly or with code 255, from one that crashed or was killed.
func gaveUp(application yarnapi.Application) bool {
	match := masterExitCode.FindStringSubmatch(application.Diagnostics)
	return application.State == yarnapi.StateFinished || match != nil && match[1] == "255"
}

func endOf(application yarnapi.Application, cause app.Cause, words secrets.Text) *app.Failure {
	failure := app.Failure{Instance: application.ID, Host: hostOf(application.AMHostHTTPAddress), Cause: cause, Reason: application.FinalStatus, Message: words}
	if application.FinishedTime > 0 {
		failure.Time = time.UnixMilli(application.FinishedTime).UTC()
	}
	return &failure
}

func masterFailure(application yarnapi.Application, fault string) app.Problem {
	container, _ := application.Master()
	words, output := applicationWords(application.Diagnostics)
	output = cmp.Or(fault, output)
	match := masterExitCode.FindStringSubmatch(application.Diagnostics)
	switch {
	case match == nil && container == "" && application.AMHostHTTPAddress == "" && !strings.Contains(words, "failed"):
		return app.Problem{Severity: app.Final, Cause: app.CauseRejected, Summary: "The ResourceManager rejected it.", Detail: secrets.PlatformWords(words)}
	case match == nil:
		return app.Problem{Severity: app.Final, Cause: app.CauseError, Summary: "Its master failed.", Detail: secrets.PlatformWords(words), Output: secrets.LogLines(output)}
	}
	code, _ := strconv.Atoi(match[1])
	exit := Exit{
		Container: container, Instance: "master", Host: hostOf(application.AMHostHTTPAddress), Code: &code, Cause: causeOf(&code, words),
		Time: endOf(application, "", secrets.Text{}).Time, Restarts: max(0, container.Attempt()-1), Words: words, Output: output,
	}
	problem := exit.problem(app.Final)
	problem.Summary = "Its " + problem.Summary
	if code == 0 {
		problem.Summary = "Its master exited with code 0, without reporting an end. The command has to be an ApplicationMaster, which registers with the ResourceManager."
	}
	return problem
}

// absent judges an app of which the ResourceManager has no record.
func absent(e Evidence) Finding {
	facts := app.Facts{
		Phase: app.PhaseUnknown, Down: e.Endless, Components: e.idleComponents(),
		Master: app.Master{State: app.MasterUnknown, ID: e.ApplicationID},
		Notes: []secrets.Text{secrets.PlatformWords("The ResourceManager has forgotten " + e.ApplicationID + ", so it does not run. " +
			"It keeps only so many ended applications, and none after a restart without recovery.")},
	}
	switch ending := e.History.Ending; {
	case e.ApplicationID == "":
		facts.Phase, facts.Notes = app.PhaseStopped, []secrets.Text{secrets.PlatformWords("The service is stored, and has never been launched.")}
	case ending != nil && ending.Completed:
		facts = e.completed()
		facts.Master = ending.master()
	case ending != nil:
		facts.Master.Attributes, facts.Down = ending.Master.Attributes, ending.Master.Attributes["final_status"] != "UNDEFINED"
		facts.Notes = append(facts.Notes, secrets.PlatformWords("When last seen it was "+ending.Master.PlatformState+".").And(ending.master().Diagnostics))
	}
	if exits := e.History.Exits; len(exits) > 0 {
		facts.LastFailure = exits[len(exits)-1].failure()
	}
	return Finding{Facts: facts, History: e.History}
}

// withoutComponents judges a live application by the ResourceManager's record: a plain one, or a service whose
// master has not answered.
func withoutComponents(e Evidence) Finding {
	application := *e.Application
	container, _ := application.Master()
	words, _ := applicationWords(application.Diagnostics)
	finding := Finding{Facts: app.Facts{Components: e.idleComponents()}, History: e.History}
	facts := &finding.Facts
	if e.Counts == nil {
		facts.Components = []app.Component{{Key: e.Name}}
	}
	switch {
	case e.MasterSilent:
		facts.Phase, facts.Notes = app.PhaseUnknown, []secrets.Text{secrets.PlatformWords("The ResourceManager says that it runs, but its master does not answer.")}
	case application.State == yarnapi.StateRunning && e.Service == nil:
		finding.Instances = e.evaluatePlacements(&facts.Components[0])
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

// evaluatePlacements counts a plain application's containers, of which only its master knows how many it wants.
func (e Evidence) evaluatePlacements(facts *app.Component) []app.Instance {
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

// LaunchRefusal returns YARN's words for why it never started an application's command, or "" if it did or still may.
func LaunchRefusal(application yarnapi.Application) string {
	if application.State != yarnapi.StateFailed {
		return ""
	}
	match := masterExitCode.FindStringSubmatch(application.Diagnostics)
	if masterFailure(application, "").Cause != app.CauseRejected && (match == nil || match[1] != strconv.Itoa(codeNone)) {
		return ""
	}
	words, _ := applicationWords(application.Diagnostics)
	return words
}
