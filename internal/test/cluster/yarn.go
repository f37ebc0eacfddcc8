package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// YARNCluster is one test's share of a YARN cluster: a user of its own, whose applications are killed when the test ends.
type YARNCluster struct {
	User string
	// Endpoints reach the two ResourceManagers through a recorder, and Direct without one. The active one is first.
	Endpoints, Direct []string
	// ConfDir is the cluster's HADOOP_CONF_DIR.
	ConfDir string

	t        T
	layout   yarnLayout
	api      *yarnAPI
	recorder yarnRecorder
	// site is set for a cluster of the test's own.
	site *site
}

// YARN returns the test's share of the shared cluster, or gives up on the test when there is none.
func YARN(t T) *YARNCluster {
	t.Helper()
	y := joinYARN(t, yarnLayout{Dir: requireEnv(t, "yarn", envYARNDir), ports: sharedYARNPorts})
	t.Cleanup(y.killApplications)
	return y
}

// privateYARNTurn keeps a second private cluster off the first one's ports.
var privateYARNTurn sync.Mutex

// PrivateYARN starts a cluster that only this test uses, so it may fail over. It costs four Java processes.
func PrivateYARN(t T, options YARNOptions) *YARNCluster {
	t.Helper()
	// Under the shared cluster's folder, it is inside the sandbox, which ends whatever the test leaves running.
	dir, err := os.MkdirTemp(filepath.Join(requireEnv(t, "yarn", envYARNDir), "log"), "private-")
	if err != nil {
		t.Fatalf("%v", err)
	}
	site, err := newSite(dir, "")
	if err != nil {
		t.Fatalf("%v", err)
	}
	privateYARNTurn.Lock()
	t.Cleanup(func() {
		defer privateYARNTurn.Unlock()
		pids, _ := filepath.Glob(site.path("pids", "*"))
		for _, pid := range pids {
			_ = killProcess(pid)
		}
	})
	layout := yarnLayout{YARNOptions: options, Dir: dir, ports: privateYARNPorts}
	if err := layout.start(context.Background(), site); err != nil {
		t.Fatalf("%v", err)
	}
	y := joinYARN(t, layout)
	y.site = site
	t.Cleanup(y.killApplications)
	return y
}

func joinYARN(t T, layout yarnLayout) *YARNCluster {
	t.Helper()
	y := &YARNCluster{t: t, layout: layout, ConfDir: layout.confDir()}
	// A new folder's name is unique across test processes.
	claim, err := os.MkdirTemp(layout.Dir, "u")
	y.check(err)
	y.User = filepath.Base(claim)
	y.api, err = layout.connect(y.User)
	y.check(err)
	active, err := y.api.active()
	y.check(err)
	y.startRecorder()
	if active.url() != y.Direct[0] {
		slices.Reverse(y.Direct)
		slices.Reverse(y.Endpoints)
	}
	return y
}

// Name returns a service name that no other test uses. Here all users share one folder of services.
func (y *YARNCluster) Name(base string) string { return base + "-" + y.User }

// ProviderBlock returns the provider's settings for the test's user and Endpoints.
func (y *YARNCluster) ProviderBlock() string {
	return fmt.Sprintf("provider \"appdeploy\" {\n  yarn = %s\n}\n", y.Settings())
}

// Settings returns the value of the provider's yarn attribute.
func (y *YARNCluster) Settings() string {
	return fmt.Sprintf("{ endpoints = [%q, %q], user = %q }", y.Endpoints[0], y.Endpoints[1], y.User)
}

// Call sends a request to the active ResourceManager as the test's user.
func (y *YARNCluster) Call(method, path, body string) (status int, answer string) {
	y.t.Helper()
	status, content, err := y.api.call(method, path, body)
	y.check(err)
	return status, string(content)
}

// Send is Call that expects success.
func (y *YARNCluster) Send(method, path, body string) string {
	y.t.Helper()
	status, answer := y.Call(method, path, body)
	if status/100 != 2 {
		y.t.Fatalf("%s %s: HTTP %d: %s", method, path, status, answer)
	}
	return answer
}

// Get decodes what is at a path into answer, and reports whether it exists.
func (y *YARNCluster) Get(path string, answer any) bool {
	y.t.Helper()
	status, content := y.Call(http.MethodGet, path, "")
	if status != http.StatusOK && status != http.StatusNotFound {
		y.t.Fatalf("GET %s: HTTP %d: %s", path, status, content)
	}
	y.check(json.Unmarshal([]byte(content), answer))
	return status == http.StatusOK
}

// FailOver kills the active ResourceManager, and returns once the other has taken over.
func (y *YARNCluster) FailOver() {
	y.t.Helper()
	if y.site == nil {
		y.t.Fatalf("a failover would disturb other tests: use PrivateYARN")
	}
	victim, err := y.api.active()
	y.check(err)
	y.check(killProcess(y.site.path("pids", victim.ID)))
	Eventually(y.t, "the standby to take over", func() bool {
		active, err := y.api.active()
		return err == nil && active != victim
	})
}

// killProcess kills the process whose id is in a file.
func killProcess(pidFile string) error {
	pid, err := readPID(pidFile)
	if err != nil {
		return err
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return process.Kill()
}

func readPID(pidFile string) (int, error) {
	content, err := os.ReadFile(pidFile)
	if err != nil {
		return 0, err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(content)))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", pidFile, err)
	}
	return pid, nil
}

func (y *YARNCluster) check(err error) {
	y.t.Helper()
	if err != nil {
		y.t.Fatalf("YARN: %v", err)
	}
}
