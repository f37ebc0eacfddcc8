package yarn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	id       = "application_1_0001"
	record   = "/ws/v1/cluster/apps/" + id
	attempts = record + "/appattempts"
	placed   = attempts + "/appattempt_1_0001_000001/containers"
	node     = "/ws/v1/node/containers"
	master   = "container_1_0001_01_000001"
	worker   = "container_1_0001_01_000002"
	spark    = "/proxy/" + id + "/api/v1/applications/" + id
	flink    = "/proxy/" + id

	running = `"state": "RUNNING", "runningContainers": 2`
	pending = `"state": "RUNNING", "runningContainers": 1, "resourceRequests": [{"numContainers": 1}]`
)

// pages are a mock's answers by path, as ResourceManager, web proxy and NodeManager in one. A number is a bare status.
type pages map[string]string

func (p pages) with(more ...pages) pages {
	all := maps.Clone(p)
	for _, other := range more {
		maps.Copy(all, other)
	}
	return all
}

func (p pages) connect(t *testing.T) *Cluster {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := cmp.Or(p[r.URL.Path], "404")
		if status, err := strconv.Atoi(page); err == nil {
			w.WriteHeader(status)
			return
		}
		fmt.Fprint(w, strings.ReplaceAll(page, "HOST", r.Host))
	}))
	t.Cleanup(server.Close)
	cluster, err := New(yarnapi.Config{Endpoints: []string{server.URL}, User: "etl"})
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

func ago(seconds int) time.Time { return time.Now().Add(-time.Duration(seconds) * time.Second).UTC() }

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// application has one worker, which runs. fields may repeat a key, and then win.
func application(kind, fields string) pages {
	return pages{
		record: fmt.Sprintf(`{"app": {"id": %q, "name": "job", "queue": "etl", "applicationType": %q, "startedTime": %d, "finishedTime": %d,
			"amContainerLogs": "http://HOST/node/containerlogs/%s/etl", %s}}`, id, kind, ago(100).UnixMilli(), ago(0).UnixMilli(), master, fields),
		placed: `{"container": {"containerId": "` + worker + `", "nodeHttpAddress": "http://HOST", "nodeId": "n1:1", "elapsedTime": "60000"}}`,
		node:   `{"containers": {"container": {"id": "` + worker + `", "state": "RUNNING", "exitCode": -1000}}}`,
	}
}

var unlaunched = pages{node: `{"containers": {}}`}

func masterLog(text string) pages {
	return pages{
		node + "/" + master + "/logs":     `[{"containerLogInfo": [{"fileName": "err"}]}]`,
		node + "/" + master + "/logs/err": "\nLogLastModifiedTime:" + ago(0).Format(time.RubyDate) + "\nLogContents:\n" + text,
	}
}

func executor(number, added, removed int, reason string) string {
	const layout = "2006-01-02T15:04:05.000GMT"
	return fmt.Sprintf(`{"id": "%d", "hostPort": "n1:1", "isActive": %v, "addTime": %q, "removeTime": %q, "removeReason": %q, "attributes": {"CONTAINER_ID": "container_1_0001_01_00000%d"}}`,
		number, reason == "", ago(added).Format(layout), ago(removed).Format(layout), reason, number+1)
}

func sparkApp(fields, settings string, executors ...string) pages {
	return application("SPARK", fields).with(pages{
		spark + "/environment":  `{"sparkProperties": [["spark.executor.instances", "1"], ["spark.submit.deployMode", "cluster"], ["spark.submit.pyFiles", ""]` + settings + `]}`,
		spark + "/allexecutors": "[" + strings.Join(append(executors, `{"id": "driver", "isActive": true}`), ",") + "]",
	})
}

// flinkApp has a job that has failed so many seconds ago, and whose one task runs if it has a worker.
func flinkApp(fields string, workers int, failures ...int) pages {
	var entries []string
	for _, seconds := range failures {
		entries = append(entries, fmt.Sprintf(`{"timestamp": %d, "stacktrace": %s}`, ago(seconds).UnixMilli(),
			quote("java.lang.RuntimeException: wrapped\n\tat a.B.c(B.java:1)\nCaused by: java.sql.SQLException: refused hunter22\n\tat a.B.d(B.java:2)\n")))
	}
	return application("Apache Flink", fields).with(pages{
		flink + "/config": `{"flink-version": "1.20.1"}`,
		flink + "/jobmanager/config": `[{"key": "execution.target", "value": "embedded"}, {"key": "$internal.deployment.config-dir", "value": "/c"},
			{"key": "containerized.master.env.DB", "value": "hunter22"}]`,
		flink + "/jobs/overview":     fmt.Sprintf(`{"jobs": [{"jid": "j", "state": "RUNNING", "start-time": %d, "tasks": {"total": 1, "running": %d}}]}`, ago(100).UnixMilli(), workers),
		flink + "/taskmanagers":      `{"taskmanagers": [` + strings.Repeat(`{"id": "`+worker+`"}`, workers) + `]}`,
		flink + "/jobs/j":            `{"plan": {"type": "STREAMING"}, "vertices": [{"parallelism": 1}]}`,
		flink + "/jobs/j/exceptions": `{"exceptionHistory": {"entries": [` + strings.Join(entries, ",") + `]}}`,
	})
}

func TestTheStatusOfAnyApplication(t *testing.T) {
	t.Parallel()
	const memoryKill = "Container killed by YARN for exceeding physical memory limits. 2 GB of 1 GB physical memory used."
	ended := func(state, final, diagnostics string) string {
		return fmt.Sprintf(`"state": %q, "finalStatus": %q, "diagnostics": %s`, state, final, quote(diagnostics))
	}
	exit31 := ago(5).Format(time.DateTime) + ",000 WARN Worker is terminated. Diagnostics: Container container_1_0001_01_000003 marked as failed.\n Exit code:31.\n Diagnostics:Exception from container-launch.\n"
	crashed := ended("FAILED", "FAILED", "AM Container exited with  exitCode: 1\nFailing this attempt.Diagnostics: [2030-01-01 12:00:00.000]Container exited with a non-zero exit code 1. Error file: prelaunch.err.\n"+
		"Last 4096 bytes of stderr :\nlf a line\n"+strings.Repeat("INFO starting\n", 292)+"java.io.IOException: disk full\n\tat a.B.c(B.java:1)\n")
	knox := pages{attempts: `{"appAttempts": {"appAttempt": [{"id": 1, "containerId": "` + master + `", "nodeHttpAddress": "HOST"}]}}`}
	restarted := func(seconds int) pages {
		return application("YARN", `"state": "RUNNING", "amContainerLogs": "http://HOST/node/containerlogs/container_1_0001_02_000001"`).with(pages{
			attempts: fmt.Sprintf(`{"appAttempts": {"appAttempt": [{"id": 2}, {"id": 1, "containerId": %q, "nodeHttpAddress": "HOST", "startTime": %d, "finishedTime": %d}]}}`,
				master, ago(seconds+10).UnixMilli(), ago(seconds).UnixMilli()),
			attempts + "/appattempt_1_0001_000001": `{"diagnosticsInfo": "AM Container exited with  exitCode: 15"}`,
		}, masterLog("ERROR User class threw exception: \njava.io.IOException: disk full\n\tat a.B.c(B.java:1)\n"))
	}
	for name, test := range map[string]struct {
		pages pages
		// want is the state, the cause, and the ready and expected instances. says is in the diagnostics once, and hides is not.
		want, says, hides string
	}{
		"a Flink stream":              {pages: flinkApp(running, 1), want: "deployed  1/1"},
		"one with a type of its own":  {pages: flinkApp(running+`, "applicationType": "etl"`, 1), want: "deployed  1/1"},
		"a restart loop":              {pages: flinkApp(running, 1, 1, 3, 5), want: "failed error 0/1", says: "\njava.sql.SQLException: refused $DB\n"},
		"one with a hidden variable":  {pages: flinkApp(running+`, "applicationTags": "appdeploy-1"`, 1, 1, 3), want: "failed error 0/1", says: "SQLException", hides: "refused"},
		"restarts that are over":      {pages: flinkApp(running, 1, 60, 62), want: "deployed  1/1"},
		"a worker on its way":         {pages: flinkApp(running, 0), want: "deploying  0/1"},
		"workers that exit":           {pages: flinkApp(running, 0).with(masterLog(exit31)), want: "failed error 0/1", says: "exited with code 31"},
		"workers never launched":      {pages: flinkApp(running, 0).with(unlaunched), want: "failed config_error 0/1"},
		"a stop with a savepoint":     {pages: flinkApp(ended("FINISHED", "SUCCEEDED", ""), 0).with(masterLog("Triggering stop-with-savepoint for job j.")), want: "stopped  0/?"},
		"one of an unknown type":      {pages: application("YARN", ended("FINISHED", "SUCCEEDED", "")).with(masterLog("Triggering stop-with-savepoint")), want: "stopped  0/?"},
		"a Spark stream":              {pages: sparkApp(running, "", executor(1, 50, 0, "")), want: "deployed  1/1"},
		"an executor given up":        {pages: sparkApp(running, "", executor(1, 9, 0, ""), executor(2, 9, 1, "Executor killed by driver.")), want: "deployed  1/1"},
		"between two memory kills":    {pages: sparkApp(running, "", executor(1, 2, 0, ""), executor(2, 30, 20, memoryKill), executor(3, 15, 5, memoryKill)), want: "failed out_of_memory 0/1", says: "2 GB of 1 GB"},
		"a masked setting":            {pages: sparkApp(running, `, ["spark.db.password", "*********(redacted)"]`, executor(2, 15, 5, "login hunter22 refused")), want: "failed error 0/1", says: "masks some", hides: "hunter22"},
		"no executor fits":            {pages: sparkApp(pending, ""), want: "failed unschedulable 0/1"},
		"idle, with dynamic scaling":  {pages: sparkApp(`"state": "RUNNING", "runningContainers": 1`, `, ["spark.dynamicAllocation.enabled", "true"]`), want: "deployed  0/0"},
		"aborted by memory kills":     {pages: sparkApp(ended("FINISHED", "FAILED", "User class threw exception: org.apache.spark.SparkException: Job aborted: "+memoryKill), ""), want: "failed out_of_memory 0/?"},
		"a master that is down":       {pages: sparkApp(running, "").with(pages{spark + "/allexecutors": "500"}), want: "unknown  0/?", says: "it is not known"},
		"a master with no route":      {pages: application("SPARK", running), want: "unknown  0/?", says: "no route"},
		"a master just restarted":     {pages: restarted(5), want: "failed error 0/?", says: "java.io.IOException"},
		"one that has outlasted that": {pages: restarted(80), want: "deployed  0/?"},
		"another job":                 {pages: application("YARN", running), want: "deployed  1/?"},
		"another job's allocation":    {pages: application("YARN", running).with(unlaunched), want: "deployed  0/?"},
		"behind Knox":                 {pages: application("YARN", running+`, "amContainerLogs": ""`).with(knox), want: "deployed  1/?"},
		"a master's exception":        {pages: application("YARN", crashed), want: "failed error 0/?", says: "java.io.IOException"},
		"stopped by the provider":     {pages: application("YARN", ended("KILLED", "KILLED", "killed by user etl\n"+health.StopMessage)), want: "stopped  0/?"},
		"killed by someone":           {pages: application("YARN", ended("KILLED", "KILLED", "killed by user etl")), want: "failed killed 0/?"},
		"unknown to a Router":         {pages: pages{record: "204"}, want: "undeployed  0/?"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen, err := test.pages.connect(t).Inspect(t.Context(), app.Lookup{ID: id})
			if err != nil {
				t.Fatal(err)
			}
			status, expected := app.StatusOf(seen.Facts, secrets.Redactor{Logs: true}), "?"
			if status.Expected != nil {
				expected = strconv.Itoa(*status.Expected)
			}
			got := fmt.Sprintf("%s %s %d/%s", status.State, status.Cause, status.Ready, expected)
			if got != test.want || test.says != "" && strings.Count(status.Diagnostics, test.says) != 1 || test.hides != "" && strings.Contains(fmt.Sprint(status, status.LastFailure), test.hides) {
				t.Errorf("want %s, got %s\n%s", test.want, got, status.Diagnostics)
			}
		})
	}
}

// follow observes a job once for each mock, as successive runs of Terraform do, and returns the last look.
func follow(t *testing.T, submitted Submitted, looks ...pages) app.Facts {
	t.Helper()
	submitted.ID, submitted.Declared = id, app.Object{Key: "job"}
	var observed Observed
	for _, look := range looks {
		var err error
		if observed, err = look.connect(t).ObserveApplication(t.Context(), submitted, app.Query{}); err != nil {
			t.Fatal(err)
		}
		submitted.History = app.ReadMemo[health.History](app.WriteMemo(observed.History))
	}
	return observed.Facts
}

func TestAForgottenJobIsDownOnlyIfItWasLost(t *testing.T) {
	t.Parallel()
	forgotten := func(cluster int, known string) pages {
		return pages{record: "204", "/ws/v1/cluster/info": fmt.Sprintf(`{"clusterInfo": {"id": %d}}`, cluster), "/ws/v1/cluster/apps": `{"apps": {"app": [` + known + `]}}`}
	}
	job, restarted := application("YARN", running), forgotten(2, "")
	for name, test := range map[string]struct {
		facts app.Facts
		down  bool
	}{
		"a restart without recovery":   {follow(t, Submitted{}, job, restarted), true},
		"and the plan after":           {follow(t, Submitted{}, job, restarted, pages{record: "204"}), true},
		"a Flink stream that aged out": {follow(t, Submitted{}, flinkApp(running, 1), forgotten(1, "")), true},
		"a job that aged out":          {follow(t, Submitted{}, job, forgotten(1, "")), false},
		"a restart with recovery":      {follow(t, Submitted{}, job, forgotten(2, `{"id": "application_1_0002"}`)), false},
		"a job that is meant to end":   {follow(t, Submitted{UntilCompleted: true}, job, restarted), false},
		"state that never saw it run":  {follow(t, Submitted{}, restarted), false},
	} {
		if test.facts.Down != test.down {
			t.Errorf("%s: want down to be %v", name, test.down)
		}
	}
}

func TestAStreamThatEndsWasStopped(t *testing.T) {
	t.Parallel()
	stream, ended := flinkApp(running, 1), flinkApp(`"state": "FINISHED", "finalStatus": "SUCCEEDED"`, 0)
	for name, test := range map[string]struct {
		facts app.Facts
		want  app.State
	}{
		"with its log gone":  {follow(t, Submitted{}, stream, ended, ended), app.StateStopped},
		"meant to end":       {follow(t, Submitted{UntilCompleted: true}, stream, ended), app.StateCompleted},
		"out of input":       {follow(t, Submitted{}, stream, ended.with(masterLog("Job j switched from state CREATED to RUNNING."))), app.StateCompleted},
		"never seen running": {follow(t, Submitted{}, ended), app.StateCompleted},
	} {
		if got := test.facts.State(); got != test.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestOnlyAPlainJobIsDeployedWithoutItsMastersWord(t *testing.T) {
	t.Parallel()
	closed, plain := application("SPARK", running), Submitted{AcceptsUnverified: true}
	for name, test := range map[string]struct {
		facts   app.Facts
		reached bool
	}{
		"a plain job":         {follow(t, plain, closed), true},
		"an engine's app":     {follow(t, Submitted{}, closed), false},
		"one that had spoken": {follow(t, plain, sparkApp(running, "", executor(1, 50, 0, "")), closed), false},
	} {
		if test.facts.State() != app.StateUnknown || rollout.Reached(test.facts, app.DefaultWait()) != test.reached {
			t.Errorf("%s: %+v", name, test.facts)
		}
	}
}
