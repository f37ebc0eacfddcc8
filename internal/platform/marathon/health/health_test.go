package health

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

// decode reads JSON in which 'quotes' are single and @N is N seconds into the test's minute.
func decode[T any](t *testing.T, text string) T {
	t.Helper()
	for second := range 10 {
		text = strings.ReplaceAll(text, fmt.Sprint("@", second), fmt.Sprintf("'2020-01-01T00:00:0%d.000Z'", second))
	}
	var value T
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestStateOfAnApp(t *testing.T) {
	const (
		running = `{'id': 'a.instance-1._app.1', 'state': 'TASK_RUNNING', 'version': @2, 'startedAt': @3}`
		offers  = `'count': 1, 'since': @2, 'delay': {'overdue': true}, 'processedOffersSummary': `
	)
	for name, test := range map[string]struct{ app, queue, want string }{
		"running":                   {app: `'tasks': [` + running + `]`, want: "deployed  1 0"},
		"running on 0.15":           {app: `'tasks': [{'id': 'a.1', 'version': @2, 'startedAt': @3, 'healthCheckResults': [null]}]`, want: "deployed  1 0"},
		"staged on 0.15":            {app: `'tasks': [{'id': 'a.1', 'version': @2, 'startedAt': null}]`, want: "deploying  0 0"},
		"an earlier version's task": {app: `'tasks': [{'id': 'a.1', 'version': @1, 'startedAt': @1}]`, want: "deploying  0 1"},
		"an earlier version's failure": {
			app:  `'tasks': [{'id': 'a.instance-1._app.4', 'state': 'TASK_FAILED'}], 'lastTaskFailure': {'taskId': 'a.instance-1._app.4', 'version': @1, 'timestamp': @3}`,
			want: "deploying  0 0",
		},
		"a failure from before a scale": {
			app:  `'instances': 2, 'version': @6, 'tasks': [` + running + `], 'lastTaskFailure': {'taskId': 'a.0', 'version': @2, 'timestamp': @3}`,
			want: "deploying  1 0",
		},
		"a crash loop caught running": {
			app: `'tasks': [{'id': 'a.instance-1._app.9', 'version': @2, 'startedAt': @8}],
				'lastTaskFailure': {'taskId': 'a.instance-1._app.8', 'version': @2, 'timestamp': @7, 'message': 'Memory limit exceeded: 1'}`,
			want: "failed out_of_memory 0 0",
		},
		"a first relaunch, just started": {
			app:  `'tasks': [{'id': 'a.instance-1._app.2', 'version': @2, 'startedAt': @8}], 'lastTaskFailure': {'taskId': 'a.instance-1._app.1', 'version': @2, 'timestamp': @7}`,
			want: "failed error 0 0",
		},
		"a first relaunch that has lasted": {
			app:  `'tasks': [{'id': 'a.instance-1._app.2', 'version': @2, 'startedAt': @4}], 'lastTaskFailure': {'taskId': 'a.instance-1._app.1', 'version': @2, 'timestamp': @3}`,
			want: "deployed  1 0",
		},
		"a relaunch before 1.8, beside a task that stayed": {
			app: `'instances': 2, 'tasks': [{'id': 'a.1', 'version': @2, 'startedAt': @6}, {'id': 'a.3', 'version': @2, 'startedAt': @8}],
				'lastTaskFailure': {'taskId': 'a.2', 'version': @2, 'timestamp': @7}`,
			want: "partial error 1 0",
		},
		"health inherited from a dead task": {
			app:  `'healthChecks': [{}], 'tasks': [{'id': 'a.instance-1._app.2', 'version': @2, 'stagedAt': @5, 'startedAt': @6, 'healthCheckResults': [{'alive': true, 'lastSuccess': @4}]}]`,
			want: "deploying  0 0",
		},
		"offers declined": {
			queue: offers + `{'lastUnusedOfferAt': @3, 'rejectSummaryLastOffers': [{'reason': 'InsufficientPorts', 'declined': 2, 'processed': 2}]}`,
			want:  "failed unschedulable 0 0",
		},
		"offers declined for an earlier version": {
			queue: offers + `{'lastUnusedOfferAt': @1, 'rejectSummaryLastOffers': [{'reason': 'InsufficientPorts', 'declined': 2, 'processed': 2}]}`,
			want:  "deploying  0 0",
		},
		"a reservation being made": {
			queue: offers + `{'lastUnusedOfferAt': @3, 'rejectSummaryLastOffers': [{'reason': 'NoCorrespondingReservationFound', 'declined': 2, 'processed': 2}]}`,
			want:  "deploying  0 0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			text := strings.TrimSuffix(`{'id': '/a', 'instances': 1, 'version': @2, 'versionInfo': {'lastConfigChangeAt': @2},`+test.app, ",") + "}"
			view := View{App: decode[App](t, text), Queue: new(decode[QueueEntry](t, "{"+test.queue+"}")), Now: decode[time.Time](t, "@9")}
			status := app.StatusOf(app.Facts{Components: []app.Component{view.Component()}}, secrets.Redactor{Logs: true})
			if got := fmt.Sprintf("%s %s %d %d", status.State, status.Cause, status.Ready, status.Outdated); got != test.want {
				t.Errorf("got %q, want %q: %s", got, test.want, status.Diagnostics)
			}
		})
	}
}

func TestAFailureBetweenTwoPollsIsReportedOnce(t *testing.T) {
	view := View{Waiting: true, App: decode[App](t, `{'instances': 1, 'version': @2, 'tasks': [{'id': 'a.2', 'version': @2, 'startedAt': @5}],
		'lastTaskFailure': {'taskId': 'a.1', 'version': @2, 'timestamp': @4}}`)}
	for _, want := range []app.State{app.StatePartial, app.StateDeployed} {
		if component := view.Component(); component.State() != want || component.FailedStarts != 1 {
			t.Errorf("%s with %d failed starts, want %s with 1", component.State(), component.FailedStarts, want)
		}
		view.History = view.Watched()
	}
}

func TestCauseOfAFailure(t *testing.T) {
	for message, want := range map[string]app.Cause{
		"Container exited with status 137":                                       app.CauseError,
		"Command terminated with signal Killed":                                  app.CauseError,
		"Memory limit exceeded: Requested: 64MB":                                 app.CauseOutOfMemory,
		"Disk usage (20MB) exceeds quota (10MB)":                                 app.CauseEvicted,
		"Failed to launch container: Failed to fetch all URIs for container 'a'": app.CauseArtifactUnavailable,
		"Failed to launch container: Failed to 'docker pull web': exit status":   app.CauseArtifactUnavailable,
		"Failed to launch container: Unexpected HTTP response '401'":             app.CauseArtifactUnavailable,
		"Executor did not register within 1mins":                                 app.CauseDeadlineExceeded,
		"Task was killed since health check failed. Reason: agent removed":       app.CauseHealthCheckFailed,
		"Slave node-1 removed: health check timed out":                           app.CauseNodeLost,
		"Reconciliation: Task is unknown":                                        app.CauseNodeLost,
	} {
		if got := (TaskFailure{State: "TASK_FAILED", Message: message}).cause(); got != want {
			t.Errorf("%q: got %s, want %s", message, got, want)
		}
	}
}

func TestATaskThatDiesAfterTheWriteThatReplacesItIsNoFailedStart(t *testing.T) {
	before := decode[App](t, `{'instances': 1, 'version': @1, 'versionInfo': {'lastConfigChangeAt': @1},
		'tasks': [{'id': 'a.instance-1._app.1', 'state': 'TASK_RUNNING', 'version': @1, 'startedAt': @1}]}`)
	for name, test := range map[string]struct {
		effect         Effect
		configured, id string
		want           int
	}{
		"upgrade":                        {Upgrades, "@2", "1", 0},
		"restart":                        {Restarts, "@1", "1", 0},
		"scale":                          {Keeps, "@1", "1", 1},
		"an instance of the new version": {Upgrades, "@2", "2", 1},
	} {
		after := decode[App](t, `{'instances': 1, 'version': @2, 'versionInfo': {'lastConfigChangeAt': `+test.configured+`},
			'tasks': [{'id': 'a.instance-`+test.id+`._app.1', 'state': 'TASK_FAILED'}]}`)
		view := View{App: after, History: History{}.AfterWrite(before, after.Version, test.effect), Waiting: true}
		if got := view.Component().FailedStarts; got != test.want {
			t.Errorf("%s: %d failed starts, want %d", name, got, test.want)
		}
	}
}
