package yarn

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func inQueue(submission, queue string) string {
	return strings.Replace(submission, "{", fmt.Sprintf(`{"queue": %q,`, queue), 1)
}

func (f *fixture) move(id, queue string) {
	f.t.Helper()
	f.yarn.Send(http.MethodPut, "/ws/v1/cluster/apps/"+id+"/queue", fmt.Sprintf(`{"queue": %q}`, queue))
}

func (f *fixture) expectRunningIn(id, queue string) {
	f.t.Helper()
	var answer struct{ App struct{ State, Queue string } }
	f.yarn.Get("/ws/v1/cluster/apps/"+id, &answer)
	f.expectEqual("state and queue of "+id, []string{"RUNNING", queue}, []string{answer.App.State, answer.App.Queue})
}

var timestamp = regexp.MustCompile(`, "timestamp": \d+`)

func TestARunningJobIsNotKilledForOneThatYARNRefuses(t *testing.T) {
	f := newFixture(t)
	submission := f.yarn.Job(f.name, sleep)
	f.configure(job, submission, quickWait)
	f.Apply()
	id := f.Resource(job).ID

	for words, refused := range map[string]string{
		"no queue named absent":                   inQueue(submission, "absent"),
		"no queue named teams.etl":                inQueue(submission, "teams.etl"),
		"root.teams is a parent queue":            inQueue(submission, "teams"),
		"no queue named nowhere":                  inQueue(strings.Replace(submission, f.name, "renamed", 1), "nowhere"),
		"root.closed is STOPPED":                  inQueue(submission, "closed"),
		"600 MB that queue root.capped allows":    inQueue(strings.Replace(submission, `"memory": 512`, `"memory": 700`, 1), "capped"),
		"more than the 4 that the cluster allows": strings.Replace(submission, `"vCores": 1`, `"vCores": 5`, 1),
		"timestamp: is required":                  timestamp.ReplaceAllString(submission, ""),
		"does not exist":                          strings.Replace(submission, "file://", "file:///absent", 1),
	} {
		f.configure(job, refused, quickWait)
		f.ApplyFails(words)
	}
	f.configure(job, inQueue(submission, "etl"), quickWait)
	f.Plan().ExpectNot("could not be checked")
	f.expectRunningIn(id, "root.default")
	f.expectEqual("applications", 1, len(f.yarn.Applications()))
	if _, stored := f.yarn.Service("appdeploy-check"); stored {
		t.Error("the check of the files has stored a service")
	}

	t.Log("a move by hand is drift, which is undone in place or can be committed")
	f.configure(job, submission, quickWait)
	f.move(id, "batch")
	plan := f.Plan()
	plan.ExpectAction(job, "update")
	plan.ExpectWarning("Drift", "queue")
	f.Apply(tfcli.PlanFile)
	f.expectRunningIn(id, "root.default")
	f.ExpectEmptyPlan()
	f.move(id, "etl")
	f.configure(job, inQueue(submission, "etl"), quickWait)
	f.Apply().ExpectNot("Drift")
	f.expectRunningIn(id, "root.teams.etl")
	f.expectQuiet()

	t.Log("once it has ended, neither queue makes it run again")
	f.yarn.Kill(id, "done")
	for _, definition := range []string{inQueue(submission, "etl"), submission} {
		f.configure(job, definition, `wait = { enabled = false }`)
		f.Apply()
	}
	f.expectEqual("applications", 1, len(f.yarn.Applications()))
}

func TestAJobComesBackIfYARNDoesNotLaunchItsSuccessor(t *testing.T) {
	f := newFixture(t)
	submission := f.yarn.Job(f.name, sleep)
	f.configure(job, submission, quickWait)
	f.Apply()
	first := f.Resource(job).ID

	// No REST call tells a file's modification time.
	f.configure(job, timestamp.ReplaceAllString(submission, `, "timestamp": 1000`), quickWait)
	f.ApplyFails("did not launch", "changed on src filesystem", "so it was put back")
	second := f.Resource(job).ID
	cluster.Eventually(t, "the earlier job to run again", func() bool { return f.yarn.Application(second).State == "RUNNING" })
	f.expectEqual("the first job", "KILLED", f.yarn.Application(first).State)
}

func TestARunningServiceIsNotStoppedForOneThatYARNRefuses(t *testing.T) {
	f := newFixture(t)
	file := filepath.Join(t.TempDir(), "settings")
	touch(t, file)
	// A component that may end cannot be upgraded, so each change of it, and a restart, stops the service.
	web := component("web", 1, sleep, `"restart_policy": "ON_FAILURE"`, fmt.Sprintf(`"configuration": {"files": [{"type": "STATIC", "src_file": %q, "dest_file": "settings"}]}`, file))
	f.configure(service, f.yarnfile(web), quickWait)
	f.Apply()
	id := f.applicationID()

	for words, refused := range map[string]string{
		"no queue named absent":                     f.yarnfile(web, `"queue": "absent"`),
		"root.closed is STOPPED":                    f.yarnfile(web, `"queue": "closed"`),
		"components[name=web].resource: 700 MB":     f.yarnfile(strings.Replace(web, `"48"`, `"700"`, 1), `"queue": "capped"`),
		"yarn.service.am-resource.memory: 99999 MB": f.yarnfile(web, `"configuration": {"properties": {"yarn.service.am-resource.memory": "99999"}}`),
		"no queue named nowhere":                    strings.Replace(f.yarnfile(web, `"queue": "nowhere"`), f.name, f.name+"-2", 1),
		"path does not exist: /absent.tar.gz":       f.yarnfile(web, `"artifact": {"type": "TARBALL", "id": "/absent.tar.gz"}`),
	} {
		f.configure(service, refused, quickWait)
		f.ApplyFails(words)
	}

	t.Log("a restart is checked again right before its kill")
	f.configure(service, f.yarnfile(web), quickWait, `restart_triggers = { now = "1" }`)
	f.Plan().ExpectNot("could not be checked")
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	f.Run("apply", tfcli.PlanFile).ExpectExit(1).ExpectError("src_file", "does not exist")
	f.expectRunningIn(id, "root.default")
	f.expectEqual("applications", 1, len(f.yarn.Applications()))
}

func TestAServiceThatKeepsDataInItsFolderIsNotReplacedUnasked(t *testing.T) {
	f := newFixture(t)
	db := component("db", 1, sleep, `"configuration": {"env": {"DATA": "${SERVICE_HDFS_DIR}/data"}}`)
	f.configure(service, f.yarnfile(db), quickWait)
	f.Apply()
	f.configure(service, f.yarnfile(db, `"queue": "batch"`), quickWait)
	f.PlanFails("its folder on the cluster's file system", "allow_data_loss")
	f.configure(service, f.yarnfile(db, `"queue": "batch"`), quickWait, "allow_data_loss = true")
	f.replace(service, "queue")
}

func TestHandEditsOfAService(t *testing.T) {
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("web", 1, sleep)), quickWait)
	f.Apply()
	id := f.applicationID()
	hotfix := component("web", 1, "sleep 8888", `"configuration": {"env": {"FIX": "on"}}`)
	upgrade := func(version string) {
		f.yarn.Send(http.MethodPut, f.path(), strings.Replace(f.yarnfile(hotfix, `"state": "EXPRESS_UPGRADING"`), `"version": "1"`, `"version": "`+version+`"`, 1))
		f.yarn.AwaitUpgrade(f.name, version)
	}

	upgrade("fix-1")
	f.Plan().ExpectWarning("Drift", "env.FIX", "launch_command")
	f.change(map[string]string{"web": "restart"}, "web-0")
	f.move(id, "batch")
	f.change(map[string]string{"web": "update"})
	f.expectRunningIn(id, "root.default")

	upgrade("fix-2")
	f.move(id, "batch")
	before, writes := f.yarn.Processes(f.name), len(f.yarn.Writes())
	f.configure(service, f.yarnfile(hotfix, `"queue": "batch"`), quickWait)
	f.Apply().ExpectNot("Drift", `"restart"`)
	f.ExpectEmptyPlan()
	f.expectEqual("writes", writes, len(f.yarn.Writes()))
	f.expectRestarted(before)

	t.Log("a new launch goes to the stored Yarnfile's queue, and is moved again")
	f.yarn.Kill(id, "maintenance")
	f.yarn.Send(http.MethodPut, f.path(), `{"state": "STARTED"}`)
	id = f.yarn.AwaitService(f.name, "STABLE").ID
	f.change(map[string]string{"web": "update"})
	f.expectRunningIn(id, "root.batch")
}

func TestAServiceComesBackIfYARNRefusesItsRollback(t *testing.T) {
	cluster.Long(t)
	f := newFixture(t)
	arguments := []string{"rollback_on_failure = true", `wait = { stable_for = "20s", max_failures = 1 }`}
	f.configure(service, f.yarnfile(component("web", 1, sleep)), quickWait)
	f.Apply()

	var refused atomic.Bool
	f.yarn.Intercept(func(w http.ResponseWriter, r *http.Request, resourceManager http.Handler) {
		if r.Method == http.MethodPost && r.URL.Path == "/app/v1/services" && refused.CompareAndSwap(false, true) {
			http.Error(w, `{"diagnostics": "over quota"}`, http.StatusBadRequest)
			return
		}
		resourceManager.ServeHTTP(w, r)
	})
	// The upgrade ends before the instance fails, so the rollback has to destroy the service.
	const failsLate = "sleep 10; exit 3"
	f.configure(service, f.yarnfile(component("web", 1, failsLate)), arguments...)
	f.ApplyFails("over quota", "was put back")
	f.expectEqual("the command", failsLate, f.yarn.AwaitMaster(f.name).Components[0].Command)
}

func TestAQueueThatTheUserMayNotUse(t *testing.T) {
	cluster.Long(t)
	f := fixtureOn(t, cluster.PrivateYARN(t, cluster.YARNOptions{ACLs: true}), "app")
	submission := f.yarn.Job(f.name, sleep)
	f.configure(job, submission, quickWait)
	f.Apply()
	f.configure(job, inQueue(submission, "batch"), quickWait)
	f.ApplyFails("the ACLs of root.batch do not let " + f.yarn.User)
	f.expectRunningIn(f.Resource(job).ID, "root.default")

	t.Log("YARN does refuse it")
	other := fixtureOn(t, f.yarn, "other")
	other.configure(job, inQueue(f.yarn.Job(other.name, sleep), "batch"), quickWait)
	other.ApplyFails("does not have permission to submit")
}

func TestAHandEditOfAServiceThatIncludesAnother(t *testing.T) {
	cluster.Long(t)
	f := newFixture(t)
	f.yarn.Send(http.MethodPost, "/app/v1/services", strings.Replace(f.yarnfile(component("db", 1, sleep), `"state": "STOPPED"`), f.name, f.name+"-base", 1))
	included := fmt.Sprintf(`{"name": "base", "artifact": {"type": "SERVICE", "id": "%s-base"}}, `, f.name)
	f.configure(service, f.yarnfile(included+component("web", 1, sleep)), quickWait)
	f.Apply()
	f.ExpectEmptyPlan()

	hotfix := included + component("web", 1, "sleep 8888")
	f.yarn.Send(http.MethodPut, f.path(), strings.Replace(f.yarnfile(hotfix, `"state": "EXPRESS_UPGRADING"`), `"version": "1"`, `"version": "fix"`, 1))
	f.yarn.AwaitUpgrade(f.name, "fix")
	f.Plan().ExpectWarning("Drift", "components[name=web].launch_command")
	f.configure(service, f.yarnfile(hotfix), quickWait)
	f.expectQuiet()
}
