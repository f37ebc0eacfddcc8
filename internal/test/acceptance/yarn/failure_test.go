package yarn

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func TestACrashLoopFailsTheApply(t *testing.T) {
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("web", 1, "sh -c 'sleep 1; "+crash+"'")), patientWait)
	f.ApplyFails("failed (error)", "web-0 exited with code 3", "the database is down").ExpectNot("setlocale", "prelaunch.err", "launch_container.sh")
	f.yarn.AwaitService(f.name, "STABLE")

	f.Refresh()
	failure := f.expectStatus(service, "failed", "error").LastFailure
	f.expectEqual("container", []any{3, "Container exited with a non-zero exit code 3.\nthe database is down"}, []any{*failure.Containers[0].ExitCode, failure.Containers[0].Message})
	if failure.Time == "" || failure.Host == "" {
		t.Errorf("the failure lacks its time or host: %+v", failure)
	}

	t.Log("a rerun is not green")
	f.Run("untaint", service).ExpectExit(0)
	f.ApplyFails("failed (error)")

	if !cluster.Full() {
		return
	}
	t.Log("a new command mends it")
	f.configure(service, f.yarnfile(component("web", 1, sleep)), quickWait)
	f.replace(service, "it is not healthy")
	f.expectStatus(service, "deployed", "")
}

func TestAMemoryKillLoopFailsTheApply(t *testing.T) {
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("web", 1, hog)), patientWait)
	f.ApplyFails("failed (out_of_memory)", "beyond the 'PHYSICAL' memory limit").ExpectNot("process-tree")
	// Each new container is ready for a moment.
	for range 4 {
		f.Refresh()
		f.expectStatus(service, "failed", "out_of_memory")
	}
}

func TestACrashLoopThatStartsLater(t *testing.T) {
	f := newFixture(t)
	trigger := filepath.Join(t.TempDir(), "crash")
	components := component("web", 1, "until test -e "+trigger+"; do sleep 1; done; "+crash) + "," + component("db", 1, sleep)
	f.configure(service, f.yarnfile(components), quickWait)
	f.Apply()
	awaitState := func(state string) {
		cluster.Eventually(t, "the service to be "+state, func() bool {
			f.Refresh()
			return f.Resource(service).Status.State == state
		})
	}

	touch(t, trigger)
	awaitState("partial")
	f.yarn.AwaitService(f.name, "STABLE")
	f.expectEqual("ready", 1, f.expectStatus(service, "partial", "error", "the database is down").ReadyInstances)
	f.expectQuiet()

	t.Log("YARN cannot upgrade it in this state")
	f.configure(service, f.yarnfile(component("web", 1, sleep)+","+component("db", 1, sleep)), quickWait)
	f.Plan().ExpectWarning("it is not healthy")
	f.configure(service, f.yarnfile(components), quickWait)

	t.Log("with the NodeManager out of reach")
	f.yarn.Intercept(hideNodeManager)
	f.ExpectEmptyPlan().ExpectWarning("NodeManagers of "+f.name+" are out of reach", "crash loop looks stable")
	f.yarn.Intercept(nil)

	if err := os.Remove(trigger); err != nil {
		t.Fatal(err)
	}
	awaitState("deployed")
	f.expectEqual("the last failure", "error", f.Resource(service).Status.LastFailure.Cause)
	f.ExpectEmptyPlan("-refresh-only")
}

func TestAServiceThatWaitsForAnother(t *testing.T) {
	cluster.Long(t)
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("web", 1, sleep), `"dependencies": ["absent"]`), `wait = { enabled = false }`)
	f.Apply()
	f.yarn.AwaitMaster(f.name)
	f.expectQuiet()
	f.expectStatus(service, "deploying", "", "only once these services are STABLE: absent")
}

// hideNodeManager gives the NodeManager a port on which nothing listens.
func hideNodeManager(w http.ResponseWriter, r *http.Request, resourceManager http.Handler) {
	r.Header.Del("Accept-Encoding")
	answer := httptest.NewRecorder()
	resourceManager.ServeHTTP(answer, r)
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(bytes.ReplaceAll(answer.Body.Bytes(), []byte("localhost:8081"), []byte("localhost:8079")))
}

func TestAServiceThatDoesNotFit(t *testing.T) {
	f := newFixture(t)
	f.yarn.Intercept(hideNodeManager)
	big := func(count int) string {
		return f.yarnfile(strings.Replace(component("web", count, sleep), `"48"`, `"700"`, 1), `"queue": "small"`)
	}
	f.configure(service, big(1), quickWait)
	f.Apply().ExpectWarning("out of reach")

	f.configure(service, big(4), `wait = { blocked_for = "5s" }`)
	f.ApplyFails("partial (unschedulable)", "of 4 instances ready", "no room", "root.small")
	status := f.expectStatus(service, "partial", "unschedulable")
	f.expectEqual("pending", 4-status.ReadyInstances, status.PendingInstances)

	t.Log("a quorum is enough where the user says so")
	f.configure(service, big(4), `wait = { min_ready_instances = 1, stable_for = "1s" }`)
	f.Apply()
	f.ExpectEmptyPlan().ExpectWarning("partial (unschedulable)")

	f.configure(service, big(1), quickWait)
	f.change(map[string]string{"web": "scale"})
}
