package yarn

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

const (
	crash    = "echo the database is down >&2; exit 3"
	rollBack = "rollback_on_failure = true"
	// hog is killed for its memory: tail keeps the unfinished line.
	hog = "(head -c 150M /dev/zero; sleep 9999) | tail"
	// checked turns on Hadoop's default check, under which an instance is not ready for 30 seconds after an upgrade.
	checked = `"configuration": {"properties": {"yarn.service.default-readiness-check.enabled": true}}`
)

func (f *fixture) expectCommand(want string) {
	f.t.Helper()
	f.expectEqual("the live command", want, f.yarn.AwaitService(f.name, "STABLE").Components[0].Command)
}

func TestAStuckUpgradeIsCancelled(t *testing.T) {
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("web", 2, sleep, checked)), quickWait)
	f.Apply()
	id := f.applicationID()

	f.configure(service, f.yarnfile(component("web", 2, crash, checked)), quickWait, rollBack)
	f.ApplyFails("exited with code 3", "the database is down", "Rolled back")
	f.expectCommand(sleep)
	f.expectStatus(service, "deployed", "")
	f.expectEqual("application", id, f.applicationID())
}

func TestAnUpgradeThatLostItsContainerIsMended(t *testing.T) {
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("web", 1, sleep, checked)), quickWait)
	f.Apply()
	id := f.applicationID()

	f.configure(service, f.yarnfile(component("web", 1, hog, checked)), quickWait, rollBack)
	f.ApplyFails("failed (out_of_memory)", "Rolled back")
	f.expectCommand(sleep)
	f.expectStatus(service, "deployed", "")
	f.expectEqual("whether it was launched again", true, f.applicationID() != id)

	if !cluster.Full() {
		return
	}
	t.Log("without a rollback, the next definition mends it")
	f.configure(service, f.yarnfile(component("web", 1, hog, checked)), quickWait)
	f.ApplyFails("failed (out_of_memory)")
	f.Plan().ExpectAction(service, "wait")
	f.configure(service, f.yarnfile(component("web", 1, "sleep 8888", checked)), quickWait)
	f.Plan().ExpectAction(service, "restart")
	f.Apply()
	f.expectCommand("sleep 8888")
	f.expectQuiet()
}

func TestAFinishedUpgradeToACrashLoopIsRolledBack(t *testing.T) {
	cluster.Long(t)
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("web", 1, sleep)), quickWait)
	f.Apply()
	// The NodeManager remembers only two runs of a process that writes this much.
	wordy := "sh -c 'sleep 2; seq 2000 >&2; " + crash + "'"
	f.configure(service, f.yarnfile(component("web", 1, wordy)), `wait = { stable_for = "10s", max_failures = 4 }`, rollBack)
	f.ApplyFails("4 failed starts", "exited with code 3", "the database is down", "Rolled back")
	f.expectCommand(sleep)
	f.Plan().ExpectAction(service, "restart")
}

func TestARefusedUpgradeLeavesTheServiceUntouched(t *testing.T) {
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("web", 1, sleep)), quickWait)
	f.Apply()
	processes := f.yarn.Processes(f.name)

	t.Log("a Yarnfile that only the server can fault is no reason for a replace")
	f.configure(service, f.yarnfile(component("web", 1, sleep, `"artifact": {"type": "TARBALL", "id": "/absent.tar.gz"}`)), quickWait)
	f.ApplyFails("absent.tar.gz")
	f.Plan().ExpectAction(service, "restart")

	t.Log("a version that YARN has once refused stays taken")
	atVersion2 := strings.NewReplacer(`"version": "1"`, `"version": "2"`).Replace
	taken := atVersion2(f.yarnfile(component("web", 1, sleep), `"state": "EXPRESS_UPGRADING", "description": "x"`))
	if status, answer := f.yarn.Call(http.MethodPut, f.path(), taken); status != http.StatusBadRequest {
		t.Fatalf("HTTP %d: %s", status, answer)
	}
	f.expectRestarted(processes)
	f.configure(service, atVersion2(f.yarnfile(component("web", 1, "sleep 7777"))), quickWait)
	f.change(map[string]string{"web": "restart"}, "web-0")

	t.Log("a refusal that the plan could not foresee")
	processes = f.yarn.Processes(f.name)
	f.yarn.Intercept(func(w http.ResponseWriter, r *http.Request, resourceManager http.Handler) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPut {
			// The real master refuses a new description.
			body = bytes.Replace(body, []byte("{"), []byte(`{"description": "x",`), 1)
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
		resourceManager.ServeHTTP(w, r)
	})
	f.configure(service, f.yarnfile(component("web", 1, "sleep 8888")), quickWait)
	f.ApplyFails("not supported by upgrade", "untouched")
	f.yarn.Intercept(nil)
	f.expectRestarted(processes)
	f.replace(service, "refused to upgrade")
	f.expectCommand("sleep 8888")
}
