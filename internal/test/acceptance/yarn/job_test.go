package yarn

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

const untilCompleted = `wait = { until = "completed" }`

// loseFirstAnswer lets the ResourceManager act on the first request of a method to a path, and cuts the connection.
func loseFirstAnswer(method, path string) cluster.YARNInterceptor {
	var lost atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, resourceManager http.Handler) {
		if r.Method == method && r.URL.Path == path && lost.CompareAndSwap(false, true) {
			resourceManager.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		resourceManager.ServeHTTP(w, r)
	}
}

func withCredentials(submission, secret string) string {
	return strings.Replace(submission, `"commands"`, `"credentials": {"secrets": {"entry": [{"key": "k", "value": "`+secret+`"}]}}, "commands"`, 1)
}

func TestALongRunningJob(t *testing.T) {
	f := newFixture(t)
	f.Setenv("APPDEPLOY_REASON", "release 4.2")
	f.yarn.Intercept(loseFirstAnswer(http.MethodPost, "/ws/v1/cluster/apps"))
	submission := f.yarn.Job(f.name, sleep)
	f.configure(job, withCredentials(submission, "b25l"))
	f.Apply()
	first := f.Resource(job).ID
	f.expectEqual("applications", 1, len(f.yarn.Applications()))
	status := f.expectStatus(job, "deployed", "")
	f.expectEqual("master and expected", []any{"running", first, -1}, []any{status.Master.State, status.Master.ID, status.Expected()})

	f.configure(job, withCredentials(strings.Replace(submission, "512", `"512"`, 1), "dHdv"))
	f.expectQuiet()

	t.Log("a second pipeline finds it running, and can import it")
	other := fixtureOn(t, f.yarn, "other")
	other.configure(job, f.yarn.Job(f.name, "sleep 7777"))
	other.ApplyFails("already exists", first)
	other.configure(job, submission)
	other.ApplyFails("already exists", first)
	other.Import(job, first)
	writes := len(f.yarn.Writes())
	other.Apply()
	other.ExpectEmptyPlan()
	f.expectEqual("writes", writes, len(f.yarn.Writes()))

	t.Log("terraform query finds it")
	finder := fixtureOn(t, f.yarn, "finder")
	finder.Config(f.provider)
	finder.Write("find.tfquery.hcl", `list "appdeploy_yarn_job" "all" { provider = appdeploy }`)
	finder.Run("query", "-generate-config-out=generated.tf").ExpectExit(0).Expect(first)
	finder.Apply().Expect("1 imported, 0 added, 0 changed, 0 destroyed")
	finder.ExpectEmptyPlan()
	finder.Remove("generated.tf")
	finder.configure("appdeploy_yarn_job.all_0", submission)
	finder.Apply().Expect("0 added, 1 changed, 0 destroyed")
	f.expectEqual("writes", writes, len(f.yarn.Writes()))

	f.configure(job, f.yarn.Job(f.name, "sleep 8888"), quickWait)
	f.replace(job, "is killed", "submitted again")
	second := f.Resource(job).ID
	if old := f.yarn.Application(first); old.State != "KILLED" || !strings.Contains(old.Diagnostics, "release 4.2") {
		t.Errorf("the first job is %+v", old)
	}

	t.Log("of two with one name, the live one wins")
	other.Remove("terraform.tfstate")
	other.Config(f.provider, `data "appdeploy_yarn_app" "live" { name = "`+f.name+`" }`, `data "appdeploy_yarn_app" "old" { application_id = "`+first+`" }`)
	cluster.Eventually(t, "the job's container", func() bool {
		other.Apply()
		return len(other.Resource("data.appdeploy_yarn_app.live").Instances) == 1
	})
	f.expectEqual("the live one", second, other.expectStatus("data.appdeploy_yarn_app.live", "deployed", "").Master.ID)
	other.expectStatus("data.appdeploy_yarn_app.old", "stopped", "", "release 4.2")

	f.Destroy()
	f.expectEqual("state", "KILLED", f.yarn.Application(second).State)
	other.Config(f.provider, fmt.Sprintf("data \"appdeploy_apps\" \"all\" {\nplatform = \"yarn\"\nlabels = { %q = \"\" }\n}", f.tagOf(second)))
	other.Apply()
	f.expectEqual("a destroyed job", "stopped", other.Resource("data.appdeploy_apps.all").Apps[second].State)
}

// tagOf returns the tag that the provider gave a job. It keeps other tests' applications out of a list.
func (f *fixture) tagOf(id string) string {
	var answer struct {
		App struct{ ApplicationTags string }
	}
	f.yarn.Get("/ws/v1/cluster/apps/"+id, &answer)
	return answer.App.ApplicationTags
}

// script is a submission whose master is a mere command, with one variable, WHAT.
func script(command, what string) string {
	return fmt.Sprintf(`{"max-app-attempts": 1, "resource": {"memory": 64}, "am-container-spec": {"environment": {"WHAT": %q}, "commands": [%q]}}`, what, command)
}

func TestJobsThatFail(t *testing.T) {
	cluster.Long(t)
	f := newFixture(t)
	command := func(text string) string { return script(text, "input") }
	missingFile := strings.Replace(f.yarn.Job("fetch", "true"), "file://", "file:///absent", 1)
	f.Config(f.provider,
		resource("appdeploy_yarn_job.task", f.yarn.Job("task", "exit 5"), untilCompleted),
		resource("appdeploy_yarn_job.crash", command("echo no $WHAT >&2; exit 9")),
		resource("appdeploy_yarn_job.script", command("true")),
		resource("appdeploy_yarn_job.fetch", missingFile),
		resource("appdeploy_yarn_job.queue", strings.Replace(command("false"), "{", `{"queue": "absent",`, 1)),
	)
	f.ApplyFails("failed (error)", "failed (artifact_unavailable)", "failed (rejected)")
	f.expectStatus("appdeploy_yarn_job.task", "failed", "error", "final status FAILED", "failed = 1")
	f.expectStatus("appdeploy_yarn_job.crash", "failed", "error", "master exited with code 9", "no input")
	f.expectStatus("appdeploy_yarn_job.script", "failed", "error", "has to be an ApplicationMaster")
	f.expectStatus("appdeploy_yarn_job.fetch", "failed", "artifact_unavailable", "does not exist")
	f.expectStatus("appdeploy_yarn_job.queue", "failed", "rejected", "unknown queue: absent")
}
