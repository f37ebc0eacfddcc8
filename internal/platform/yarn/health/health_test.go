package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// The node's clock is not on UTC, and its diagnostics do not say so.
var start = time.Date(2030, 1, 1, 12, 0, 0, 0, time.FixedZone("", 2*3600))

func at(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
func stamp(seconds int) string { return at(seconds).Format("[2006-01-02 15:04:05.000]") }
func id(sequence int) yarnapi.ContainerID {
	return yarnapi.ContainerID(fmt.Sprintf("container_e01_1_0001_01_%06d", sequence))
}

// crashed is what a NodeManager of Hadoop 3.4 adds to the diagnostics of a container that it will run again.
func crashed(seconds int) string {
	return strings.ReplaceAll(`@Exception from container-launch.
Container id: container_e01_1_0001_01_000002
Exit code: 3
Exception message: bash: warning: setlocale: LC_ALL: cannot change locale (en_US.UTF-8)


@Diagnostic message from attempt : 
@Container exited with a non-zero exit code 3. Error file: prelaunch.err.
Last 4096 bytes of prelaunch.err :
/nm/launch_container.sh: line 33: warning: setlocale: LC_ALL: cannot change locale (en_US.UTF-8)
Last 4096 bytes of stderr.txt :
the database is down


`, "@", stamp(seconds))
}

// logged is what a master writes when it replaces a container.
func logged(sequence, seconds, status int, diagnostics string) string {
	return fmt.Sprintf("%s ERROR ComponentInstance: [COMPINSTANCE web-0 : %[2]s]: %[2]s completed. Reinsert back to pending list and requested a new container.\n exitStatus=%d, diagnostics=%s%s\n",
		at(seconds).Format("2006-01-02 15:04:05,000"), id(sequence), status, stamp(seconds), diagnostics)
}

const memoryKill = "Container is running 1B beyond the 'PHYSICAL' memory limit.\nDump of the process-tree for c :\n\t|- 1 2 (bash) run --password x\n"

// stable is a service with one container, which its master calls ready, seen some seconds after the start.
func stable(sequence, launched, now int) Evidence {
	container := yarnapi.Container{ID: id(sequence), State: containerReady, Instance: "web-0", Host: "node", IP: "10.0.0.7", LaunchTime: at(launched).UnixMilli()}
	return Evidence{
		ApplicationID: "application_1_0001", Now: at(now),
		Application: &yarnapi.Application{State: yarnapi.StateRunning, ApplicationType: "yarn-service", AMContainerLogs: "http://node:8042/node/containerlogs/" + string(id(1))},
		Service:     &yarnapi.Service{State: yarnapi.ServiceStable, Components: []yarnapi.Component{{Name: "web", Count: 1, Containers: []yarnapi.Container{container}}}},
		Reports:     map[yarnapi.ContainerID]*yarnapi.NodeContainer{container.ID: {State: nodeRunning, ExitCode: codeNone}},
	}
}

func rerun(state, diagnostics string, launched, now int) Evidence {
	e := stable(2, 0, now)
	e.Reports[id(2)] = &yarnapi.NodeContainer{State: state, ExitCode: 3, Diagnostics: diagnostics}
	e.Launches = map[yarnapi.ContainerID]time.Time{id(2): at(launched)}
	return e
}

func replacedIn(log string, launched, now int) Evidence {
	e := stable(4, launched, now)
	e.MasterLog = yarnapi.Log{Text: log, Modified: at(launched)}
	return e
}

func inState(e Evidence, state string) Evidence {
	e.Service.Components[0].Containers[0].State = state
	return e
}

func withoutAddress(e Evidence) Evidence {
	e.Service.Components[0].Containers[0].IP = ""
	return e
}

func TestRunningService(t *testing.T) {
	memoryLoop := logged(2, 20, -104, memoryKill) + logged(3, 40, -104, memoryKill)
	unseen := inState(stable(2, 0, 5), containerFailed)
	unseen.Reports = nil
	cancelled := inState(rerun(nodeDone, crashed(20)+crashed(70), 100, 115), containerFailed)
	cancelled.Service.State = yarnapi.ServiceCancelling
	for name, test := range map[string]struct {
		evidence     Evidence
		state        app.State
		cause        app.Cause
		failedStarts int
	}{
		"healthy":                          {stable(2, 0, 5), app.StateDeployed, "", 0},
		"waiting to be run again":          {rerun(nodeRelaunching, crashed(20), 0, 25), app.StateFailed, app.CauseError, 1},
		"between two crashes":              {rerun(nodeRunning, crashed(20)+crashed(70), 100, 115), app.StateFailed, app.CauseError, 2},
		"outlasting its crashes":           {rerun(nodeRunning, crashed(20)+crashed(70), 100, 160), app.StateDeployed, "", 2},
		"one crash after a day":            {rerun(nodeRunning, crashed(86400), 86430, 86431), app.StateDeployed, "", 1},
		"crashes of the revision before":   {rerun(nodeRunning, crashed(20)+stamp(60)+"Container will be Re-initialized.\n", 60, 61), app.StateDeployed, "", 0},
		"between two memory kills":         {replacedIn(memoryLoop, 42, 50), app.StateFailed, app.CauseOutOfMemory, 2},
		"outlasting its memory kills":      {replacedIn(memoryLoop, 42, 120), app.StateDeployed, "", 2},
		"memory kills before an upgrade":   {replacedIn(memoryLoop+"2030-01-01 12:00:45,000 INFO ClientAMService: Upgrading service to version 2\n", 42, 50), app.StateDeployed, "", 0},
		"just preempted":                   {replacedIn(logged(2, 40, -102, "Container preempted by scheduler"), 42, 43), app.StateFailed, app.CausePreempted, 0},
		"a missing file":                   {replacedIn(logged(2, 40, codeNone, "File file:/a does not exist"), 42, 43), app.StateFailed, app.CauseArtifactUnavailable, 1},
		"killed by a signal":               {replacedIn(logged(2, 40, 137, "Container killed on request."), 42, 43), app.StateFailed, app.CauseError, 1},
		"lost to a cancel":                 {cancelled, app.StateDeploying, "", 0},
		"not ready yet":                    {inState(stable(2, 0, 40), containerUnready), app.StateDeploying, "", 0},
		"no address yet":                   {withoutAddress(stable(2, 0, 5)), app.StateDeploying, "", 0},
		"on a node that tells no address":  {withoutAddress(stable(2, 0, 40)), app.StateDeployed, "", 0},
		"never ready":                      {inState(stable(2, 0, 400), containerUnready), app.StateFailed, app.CauseHealthCheckFailed, 0},
		"not upgraded yet":                 {inState(stable(2, 0, 400), containerOutdated), app.StateDeploying, "", 0},
		"failed, with no NodeManager seen": {unseen, app.StateFailed, app.CauseUnknown, 1},
	} {
		facts := Evaluate(test.evidence).Facts
		if status := app.StatusOf(facts, secrets.Redactor{Logs: true}); status.State != test.state || status.Cause != test.cause || facts.Components[0].FailedStarts != test.failedStarts {
			t.Errorf("%s: %d failed starts, and %s %s", name, facts.Components[0].FailedStarts, status.State, status.Diagnostics)
		}
	}
}

func TestAFailureIsToldWithoutNoise(t *testing.T) {
	want := &app.FailureOf[string]{
		Instance: string(id(2)), Host: "node", Time: at(70), Cause: app.CauseError, Reason: "EXITED_WITH_FAILURE",
		Message:    "Container exited with a non-zero exit code 3.",
		Containers: []app.ContainerOf[string]{{Name: "web", Cause: app.CauseError, Reason: "EXITED_WITH_FAILURE", ExitCode: new(3), Message: "Container exited with a non-zero exit code 3.\nthe database is down", Restarts: 2}},
	}
	if diff := cmp.Diff(want, app.StatusOf(Evaluate(rerun(nodeRelaunching, crashed(20)+crashed(70), 50, 75)).Facts, secrets.Redactor{Logs: true}).LastFailure); diff != "" {
		t.Error(diff)
	}
}

func TestAnAppsOwnTimesStayInItsOutput(t *testing.T) {
	output := stamp(19) + " [error] no route\n" + stamp(19) + "[fatal] the database is down"
	diagnostics := strings.Replace(crashed(20), "the database is down", output, 1)
	if failure := app.StatusOf(Evaluate(rerun(nodeRelaunching, diagnostics, 0, 25)).Facts, secrets.Redactor{Logs: true}).LastFailure; !strings.HasSuffix(failure.Containers[0].Message, "3.\n"+output) || !failure.Time.Equal(at(20)) {
		t.Errorf("%+v", failure)
	}
}

func TestFailedRunsAreCountedBeyondWhatTheNodeKeeps(t *testing.T) {
	var memory History
	look := func(diagnostics string) int {
		e := rerun(nodeRelaunching, diagnostics, 0, 500)
		e.History = memory
		finding := Evaluate(e)
		memory = finding.History
		return finding.Facts.Components[0].FailedStarts
	}
	got := []int{
		look(crashed(10) + crashed(20)), look(crashed(20) + crashed(30)), look(crashed(20) + crashed(30)), look(crashed(30) + crashed(40)),
		look(crashed(40) + stamp(45) + "Container will be Re-initialized.\n" + crashed(50)),
	}
	if diff := cmp.Diff([]int{2, 3, 3, 4, 1}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheCauseOutlivesTheMaster(t *testing.T) {
	running := replacedIn(logged(2, 40, -104, memoryKill), 42, 43)
	dead := Evidence{ApplicationID: running.ApplicationID, Counts: map[string]int{"web": 3}, History: Evaluate(running).History, Application: &yarnapi.Application{
		State: yarnapi.StateFailed, FinalStatus: yarnapi.StateFailed,
		Diagnostics: "Application failed 2 times due to AM Container exited with  exitCode: 255\nFailing this attempt.Diagnostics: ",
	}}
	finding := Evaluate(dead)
	status := app.StatusOf(finding.Facts, secrets.Redactor{Logs: true})
	if status.Cause != app.CauseOutOfMemory || *status.Expected != 3 || len(finding.Instances) > 0 || strings.Contains(status.Diagnostics, "password") {
		t.Errorf("%+v", status)
	}
	blind := secrets.Redactor{}.With(secrets.Know(func(known *secrets.Known) { known.UnreadableDefinition("it is gone") }))
	if quiet := string(app.WriteMemo(finding.History.Redacted(blind))); strings.Contains(quiet, "PHYSICAL") || strings.Contains(quiet, "failed 2 times") {
		t.Errorf("the memory keeps text: %s", quiet)
	}
}

func TestAMasterThatCannotStartSaysWhy(t *testing.T) {
	const exception = "ResourceNotFoundException: see below\n* Resource type requested: yarn.io/gpu"
	dead := Evidence{ApplicationID: "application_1_0001", Application: &yarnapi.Application{
		State: yarnapi.StateFailed, FinalStatus: yarnapi.StateFailed, Diagnostics: "AM Container exited with  exitCode: 1\nFailing this attempt.Diagnostics: ",
	}, MasterLog: yarnapi.Log{Text: "2030-01-01 12:00:01,000 [main] ERROR ServiceMaster - Error starting service master\n" + exception +
		"\n\tat a.B.c(B.java:1)\n2030-01-01 12:00:01,001 [main] INFO ExitUtil - Exiting with status 1: Error starting service master\n"}}
	for _, look := range []string{"with the log", "from memory"} {
		finding := Evaluate(dead)
		if got := app.StatusOf(finding.Facts, secrets.Redactor{Logs: true}).LastFailure.Containers[0].Message; !strings.HasSuffix(got, "\n"+exception) {
			t.Errorf("%s: %q", look, got)
		}
		dead.MasterLog, dead.History = yarnapi.Log{}, finding.History
	}
}

// A job that may have finished well must not run again.
func TestOnlyWhatCannotHaveCompletedIsDownOnceForgotten(t *testing.T) {
	lastSeen := func(state, finalStatus string) Evidence {
		e := Evidence{ApplicationID: "application_1_0001", Application: &yarnapi.Application{State: state, FinalStatus: finalStatus}}
		e.History, e.Application = Evaluate(e).History, nil
		return e
	}
	for name, test := range map[string]struct {
		evidence Evidence
		down     bool
	}{
		"running":            {lastSeen(yarnapi.StateRunning, "UNDEFINED"), false},
		"finished well":      {lastSeen(yarnapi.StateFinished, "SUCCEEDED"), false},
		"finished in secret": {lastSeen(yarnapi.StateFinished, "UNDEFINED"), false},
		"killed":             {lastSeen(yarnapi.StateKilled, "KILLED"), true},
		"a server":           {Evidence{ApplicationID: "application_1_0001", Endless: true}, true},
	} {
		if Evaluate(test.evidence).Facts.Down != test.down {
			t.Errorf("%s: want down to be %v", name, test.down)
		}
	}
}

func TestAHealthyServiceNeedsNoMoreReads(t *testing.T) {
	if healthy := stable(2, 0, 1000); healthy.NeedsMasterLog() || len(healthy.NeedLaunchTime()) > 0 {
		t.Error("a healthy service asks for more")
	}
	if !stable(3, 0, 1000).NeedsMasterLog() {
		t.Error("a replaced container goes unexplained")
	}
}

func TestAStatusDoesNotGrowWithTheInstances(t *testing.T) {
	e := rerun(nodeRelaunching, crashed(20), 0, 25)
	web := &e.Service.Components[0]
	for web.Count = 1; web.Count < 500; web.Count++ {
		container := web.Containers[0]
		container.ID, container.Instance = id(web.Count+2), fmt.Sprint("web-", web.Count)
		web.Containers, e.Reports[container.ID] = append(web.Containers, container), e.Reports[id(2)]
	}
	if problems := Evaluate(e).Facts.RankedProblems(); len(problems) != 1 {
		t.Errorf("%d problems", len(problems))
	}
}
