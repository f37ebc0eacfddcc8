package health

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

const finalSucceeded = "SUCCEEDED"

var masterExitCode = lazyregexp.New(`exited with\s+exitCode: (-?\d+)`)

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
	// What a failed master wrote is told once, with its failure.
	words, _ := applicationWords(application.Diagnostics)
	if application.State != yarnapi.StateFinished || application.IsService() {
		return secrets.PlatformWords(words)
	}
	said, _, _ := strings.Cut(words, entryExit)
	if told := exceptionIn(said); told.class != "" {
		return secrets.AppWords(told.String())
	}
	return secrets.AppWords(withoutNoise(said))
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
	if e.History.Workers != nil {
		return []app.Component{{Key: e.Name, Expected: e.History.Workers}}
	}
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
	if e.HasEngine() {
		exits = e.workerExits()
	}
	words, _ := applicationWords(application.Diagnostics)
	facts := app.Facts{Phase: app.PhaseFailed, Components: e.idleComponents()}
	problem := app.Problem{Severity: app.Final, Detail: diagnosticsOf(application)}
	fault := e.masterFault()
	switch {
	case application.State == yarnapi.StateFailed:
		problem = masterFailure(application, fault)
	case application.State == yarnapi.StateKilled && strings.Contains(words, StopMessage),
		application.FinalStatus == finalSucceeded && e.wasStopped():
		facts.Phase = app.PhaseStopped
		if application.State == yarnapi.StateFinished {
			facts.Notes = []secrets.Text{secrets.PlatformWords("It was stopped, as with a savepoint, and has not run to an end of its own.")}
		}
	case application.State == yarnapi.StateKilled && strings.Contains(words, "exceeded the lifetime period") && !strings.Contains(words, "killed by user"):
		problem.Cause, problem.Summary = app.CauseDeadlineExceeded, "Its lifetime is over."
	case application.State == yarnapi.StateKilled || application.FinalStatus == yarnapi.StateKilled:
		problem.Cause, problem.Summary = app.CauseKilled, "It was killed."
	case application.FinalStatus == finalSucceeded:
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
	history.Ending = &Ending{
		Completed: facts.Phase == app.PhaseCompleted, Stopped: facts.Phase == app.PhaseStopped,
		Fault: fault.String(), Thrown: fault.class, diagnostics: master.Diagnostics,
		Master: app.MasterOf[string]{State: master.State, PlatformState: master.PlatformState, ID: master.ID, Host: master.Host, Attributes: master.Attributes},
	}
	if len(exits) > 0 {
		last := history.Exits[len(history.Exits)-1]
		facts.LastFailure = last.failure()
		// A master that gives up on a failing instance does not pass on why.
		if application.FinalStatus == yarnapi.StateFailed && !e.HasEngine() && gaveUp(application) {
			facts.Problems = append(facts.Problems, last.problem(app.Final))
		}
	}
	if facts.Phase == app.PhaseFailed {
		var behind []app.Problem
		if application.FinalStatus == yarnapi.StateFailed && !application.IsService() {
			behind = e.explainFailedJob(&problem, exits, fault)
		}
		if problem.Failure == nil && len(facts.Problems) == 0 {
			problem.Failure = endOf(application, problem.Cause, master.Diagnostics)
		}
		facts.Problems = slices.Concat(facts.Problems, []app.Problem{problem}, behind)
	}
	return Finding{Facts: facts, History: history}
}

// masterFault is the exception that ended a master: from memory, its log files, or the end of them that YARN quotes.
func (e Evidence) masterFault() exception {
	if e.Application.FinalStatus != yarnapi.StateFailed {
		return exception{}
	}
	if ending := e.History.Ending; ending != nil && ending.Fault != "" {
		return exception{class: ending.Thrown, chain: []string{ending.Fault}}
	}
	if fault := faultInLog(e.MasterLog); fault != "" {
		return exception{chain: []string{fault}}
	}
	fault := exceptionIn(e.MasterOutput.Text)
	if fault.class == "" {
		fault = exceptionIn(outputIn(e.Application.Diagnostics))
	}
	// State keeps no log line by default, and the files are read once. The class alone outlasts that.
	if ending := e.History.Ending; ending != nil && ending.Thrown != "" && ending.Thrown != fault.class {
		return exception{class: ending.Thrown}
	}
	return fault
}

// gaveUp tells a service's master that ended itself, cleanly or with code 255, from one that crashed or was killed.
func gaveUp(application yarnapi.Application) bool {
	match := masterExitCode().FindStringSubmatch(application.Diagnostics)
	return application.State == yarnapi.StateFinished || match != nil && match[1] == "255"
}

func endOf(application yarnapi.Application, cause app.Cause, words secrets.Text) *app.Failure {
	failure := app.Failure{Instance: application.ID, Host: hostOf(application.AMHostHTTPAddress), Cause: cause, Reason: application.FinalStatus, Message: words}
	if application.FinishedTime > 0 {
		failure.Time = time.UnixMilli(application.FinishedTime).UTC()
	}
	return &failure
}

func masterFailure(application yarnapi.Application, fault exception) app.Problem {
	container, _ := application.Master()
	words, output := applicationWords(application.Diagnostics)
	output = fault.before(output)
	match := masterExitCode().FindStringSubmatch(application.Diagnostics)
	switch {
	case match == nil && container == "" && application.AMHostHTTPAddress == "" && !strings.Contains(words, "failed"):
		return app.Problem{Severity: app.Final, Cause: app.CauseRejected, Summary: "The ResourceManager rejected it.", Detail: secrets.PlatformWords(words)}
	case match == nil:
		return app.Problem{Severity: app.Final, Cause: app.CauseError, Summary: "Its master failed.", Detail: secrets.PlatformWords(words), Output: secrets.LogLines(output)}
	}
	code, _ := strconv.Atoi(match[1])
	exit := Exit{
		Container: container, Instance: "master", Host: hostOf(application.AMHostHTTPAddress), Code: &code, Cause: causeOf(&code, words),
		Time: endOf(application, "", secrets.Text{}).Time, Restarts: max(0, container.Attempt()-1), Words: words, Output: output, Thrown: fault.class,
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
		Phase: app.PhaseUnknown, Down: e.Endless || e.lostWhileRunning(), Components: e.idleComponents(),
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
	case ending == nil && e.lostWhileRunning():
		facts.Notes = append(facts.Notes, secrets.PlatformWords("When last seen it was running."))
	case ending != nil:
		facts.Master.Attributes, facts.Down = ending.Master.Attributes, ending.Master.Attributes["final_status"] != "UNDEFINED"
		facts.Notes = append(facts.Notes, secrets.PlatformWords("When last seen it was "+ending.Master.PlatformState+".").And(ending.master().Diagnostics))
	}
	if exits := e.History.Exits; len(exits) > 0 {
		facts.LastFailure = exits[len(exits)-1].failure()
	}
	return Finding{Facts: facts, History: e.History}
}

// withoutComponents judges a live application by the ResourceManager's record: one that is starting, or a service whose
// master has not answered.
func withoutComponents(e Evidence) Finding {
	application := *e.Application
	container, _ := application.Master()
	words, _ := applicationWords(application.Diagnostics)
	finding := Finding{Facts: app.Facts{Components: e.idleComponents()}, History: e.History}
	facts := &finding.Facts
	if e.Counts == nil && e.History.Workers == nil {
		facts.Components = []app.Component{{Key: e.Name}}
	}
	switch {
	case e.MasterSilent:
		facts.Phase, facts.Notes = app.PhaseUnknown, []secrets.Text{secrets.PlatformWords("The ResourceManager says that it runs, but its master does not answer.")}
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

// LaunchRefusal returns YARN's words for why it never started an application's command, or "" if it did or still may.
func LaunchRefusal(application yarnapi.Application) string {
	if application.State != yarnapi.StateFailed {
		return ""
	}
	match := masterExitCode().FindStringSubmatch(application.Diagnostics)
	if masterFailure(application, exception{}).Cause != app.CauseRejected && (match == nil || match[1] != strconv.Itoa(codeNone)) {
		return ""
	}
	words, _ := applicationWords(application.Diagnostics)
	return words
}
