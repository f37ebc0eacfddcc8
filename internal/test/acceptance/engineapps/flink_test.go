package engineapps

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// counter is a Flink job that counts in its state, and logs each start and each save of it.
type counter struct {
	*fixture
	log      string
	releases int
}

func newCounter(t *testing.T, version programs.PyPI) *counter {
	t.Helper()
	return &counter{fixture: newFlink(t, cluster.YARN(t), version), log: filepath.Join(t.TempDir(), "count")}
}

// change declares a release that differs from all before it.
func (c *counter) change(arguments ...string) {
	c.releases++
	c.declare([]string{"count", c.log, fmt.Sprint(c.releases)}, append(arguments, quickWait)...)
}

func (c *counter) events() []string {
	content, _ := os.ReadFile(c.log)
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
}

// expectCountKept expects one live application, so many starts, and that each but the first began with the count last saved.
func (c *counter) expectCountKept(starts int) {
	c.t.Helper()
	events, saved, seen := c.events(), "0", 0
	for _, event := range events {
		kind, count, _ := strings.Cut(event, " ")
		if kind == "saved" {
			saved = count
		} else if seen++; count != saved || seen > 1 && count == "0" {
			c.t.Fatalf("the count was lost: %q", events)
		}
	}
	c.expectEqual(fmt.Sprintf("the starts in %q, and the live applications", events), []int{starts, 1}, []int{seen, len(c.live())})
}

func TestAFlinkJobKeepsItsCountOverAnUpgrade(t *testing.T) {
	eachVersion(t, programs.Flink, programs.Flink2, func(t *testing.T, version programs.PyPI) {
		c := newCounter(t, version)
		c.job["env"], c.conf()["test.text"] = map[string]string{"TEXT": awkward}, awkward
		args := []string{"count", c.log, awkward, "", "-D"}
		c.declare(args, quickWait)
		c.Apply()
		c.expectState("deployed")
		c.expectEqual("what the job saw", []string{awkward, "", "-D", awkward, awkward}, strings.Split(readFile(t, c.log+".echo"), "\x00"))
		c.conf()["jobmanager.memory.process.size"] = "1024 mb"
		c.declare(args, quickWait)
		c.expectQuiet()

		first := c.uploads()
		c.rebuild()
		c.Apply().ExpectNot("without a new savepoint")
		c.expectCountKept(2)
		if now := c.uploads(); len(now) != 1 || slices.Equal(now, first) {
			t.Errorf("the uploads were %v, and are %v", first, now)
		}
		c.expectQuiet()
	})
}

func TestAFailedFlinkUpgradeIsRolledBackToTheSavepoint(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	c := newCounter(t, programs.Flink)
	jars, _ := filepath.Glob(programs.Flink.Path() + "/*")
	c.job["runtime"] = c.hdfs.Put("/apps/"+c.yarn.User, jars...)
	c.conf()["restart-strategy.type"], c.conf()["restart-strategy.fixed-delay.attempts"] = "fixed-delay", "1000"
	c.change(rollback)
	c.Apply()
	c.declare([]string{"throw", "a poisoned record"}, `wait = { stable_for = "8s" }`, rollback)
	c.ApplyFails("a poisoned record", "Rolled back")
	c.expectState("deployed")
	c.expectCountKept(2)

	t.Log("a replace goes on from a savepoint too")
	c.change()
	c.Apply("-replace=" + flinkApp).ExpectNot("without a new savepoint")
	c.expectCountKept(3)
	c.Destroy()
	for _, file := range c.hdfs.Files(c.hdfs.Home) {
		if !strings.Contains(file, "/savepoint-") {
			t.Errorf("%s is left", file)
		}
	}
}

func TestAFlinkJobThatGivesNoSavepoint(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	c := newCounter(t, programs.Flink)
	c.change()
	c.Apply()
	c.yarn.Kill(c.live()[0].ID, "by someone else")
	c.conf()["execution.checkpointing.interval"] = "1s"
	c.change()
	c.ApplyFails("no savepoint can be taken", "allow_data_loss")
	c.expectEqual("applications", 1, len(c.yarn.Applications()))
	c.change("allow_data_loss = true")
	c.Apply().ExpectWarning("starts from no state")

	t.Log("with checkpoints, a killed job goes on from the latest")
	cluster.Eventually(t, "some checkpoints", func() bool { return len(c.events()) > 5 })
	c.yarn.Kill(c.live()[0].ID, "by someone else")
	c.change()
	c.Apply().ExpectWarning("/chk-")
	events := c.events()
	starts := slices.DeleteFunc(slices.Clone(events), func(event string) bool { return !strings.HasPrefix(event, "start") })
	if last := starts[len(starts)-1]; len(starts) != 3 || last == "start 0" || !slices.Contains(events, strings.Replace(last, "start", "saved", 1)) {
		t.Errorf("the count was lost: %q", events)
	}
}

func TestAFlinkJobStartsOnceFromANamedSavepoint(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	c := newCounter(t, programs.Flink2)
	savepoints := c.hdfs.Home + "/savepoints"
	c.conf()["execution.checkpointing.savepoint-dir"] = c.hdfs.URL + savepoints
	delete(c.job, "main_class")
	c.change()
	c.Apply()
	c.job["name"] = "renamed"
	c.change()
	c.PlanFails("the state of job", "allow_data_loss")
	c.Destroy("-refresh=false")

	t.Log("a destroy has left a savepoint, and only the first job starts from that")
	c.conf()["execution.state-recovery.path"] = c.hdfs.URL + filepath.Dir(c.hdfs.Files(savepoints)[0])
	for starts := 2; starts <= 3; starts++ {
		c.change()
		c.Apply()
		c.expectCountKept(starts)
	}
}

// killAt ends an apply with SIGKILL at the nth request that matches: before the server gets it, or after it has acted.
func (c *counter) killAt(matches func(*http.Request) bool, n int32, after bool) {
	c.t.Helper()
	var count atomic.Int32
	started := make(chan *tfcli.Process, 1)
	intercept := cluster.YARNInterceptor(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !matches(r) || count.Add(1) != n {
			server.ServeHTTP(w, r)
			return
		}
		if after {
			server.ServeHTTP(httptest.NewRecorder(), r)
		}
		apply := <-started
		apply.Kill()
		<-apply.Done()
		panic(http.ErrAbortHandler)
	})
	c.intercept.Store(&intercept)
	c.yarn.Intercept(intercept)
	apply := c.StartApply()
	started <- apply
	result := apply.Wait()
	c.intercept.Store(nil)
	c.yarn.Intercept(nil)
	if count.Load() < n {
		c.t.Fatalf("the apply was not killed: %s", result)
	}
}

func TestAFlinkJobKeepsItsCountOverAKillAtEachStep(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	recording := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Query().Get("destination"), "release.json") }
	submitting := func(r *http.Request) bool { return r.Method == http.MethodPost && r.URL.Path == "/ws/v1/cluster/apps" }
	type step struct {
		name string
		kill func(*counter)
		// revert takes the change back before the next apply.
		revert bool
	}
	halves := [][]step{{
		{"before the stop", func(c *counter) { c.killAt(recording, 1, true) }, false},
		{"during the savepoint", func(c *counter) {
			before, apply := len(c.events()), c.StartApply()
			cluster.Eventually(c.t, "the savepoint", func() bool { return len(c.events()) > before })
			apply.Kill()
			apply.Wait()
		}, false},
		{"before the savepoint's location is recorded", func(c *counter) { c.killAt(recording, 2, false) }, false},
	}, {
		{"stopped, and the change is taken back", func(c *counter) { c.killAt(recording, 2, false) }, true},
		{"before the submission", func(c *counter) { c.killAt(submitting, 1, false) }, false},
		{"after the submission", func(c *counter) { c.killAt(submitting, 1, true) }, false},
	}}
	for half, steps := range halves {
		t.Run(fmt.Sprint(half+1), func(t *testing.T) {
			t.Parallel()
			c := newCounter(t, programs.Flink)
			c.change()
			c.Apply()
			for i, step := range steps {
				t.Log(step.name)
				before := c.Read("main.tf")
				c.change()
				step.kill(c)
				if step.revert {
					c.Write("main.tf", before)
				}
				c.Apply()
				c.expectState("deployed")
				c.expectCountKept(i + 2)
			}
			c.expectQuiet()
		})
	}
}
