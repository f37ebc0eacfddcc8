package history

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/history"
)

type marathon struct {
	t      *testing.T
	server *marathonstandin.Server
}

func newMarathon(t *testing.T) history.Driver {
	m := marathon{t, marathonstandin.New(t, marathonstandin.Options{})}
	return history.Driver{
		Platform: m, Faults: []string{history.Crash, history.Missing}, EditsFailing: true,
		NewWorkspace: site{
			resourceType: "appdeploy_marathon_app", upstream: faultproxy.Options{Upstream: m.server.URL()},
			settings:  func(via *faultproxy.Proxy) string { return fmt.Sprintf("marathon = { endpoints = [%q] }", via.URL()) },
			arguments: `wait = { stable_for = "1s", max_failures = 1, blocked_for = "2s" }`,
			definition: func(objects []history.Object) string {
				o := objects[0]
				return fmt.Sprintf(`{"id": "/%s", "cmd": %q, "instances": %d, "cpus": 0.1, "mem": 32, "env": {"PASSWORD": %q}}`,
					o.Name, marathonCommand(o.Version), o.Count, o.Password)
			},
			nameOf: func(key string) string { return strings.TrimPrefix(key, "/") },
		}.workspaces(t),
	}
}

// marathonCommand starts with the version, and goes on with the words that the stand-in acts on.
func marathonCommand(version string) string {
	return version + map[string]string{history.Crash: " exit 1", history.Missing: " no-such-image"}[history.Fault(version)]
}

func (m marathon) Look() map[string]history.Live {
	var answer struct {
		Apps []struct {
			ID, Cmd                 string
			Instances, TasksRunning int
			Env                     struct{ Password string }
			Deployments             []struct{ ID string }
		}
	}
	_, body := m.server.Do(http.MethodGet, "/v2/apps?embed=apps.counts&embed=apps.deployments", "")
	decode(m.t, body, &answer)
	all := map[string]history.Live{}
	for _, app := range answer.Apps {
		live := history.Live{Version: strings.Fields(app.Cmd)[0], Password: app.Env.Password, Count: app.Instances, UID: app.ID}
		live.Healthy = history.Fault(live.Version) == "" && app.TasksRunning == app.Instances && len(app.Deployments) == 0
		if live.Healthy {
			live.Instances = m.server.TaskIDs(app.ID)
		}
		all[strings.TrimPrefix(app.ID, "/")] = live
	}
	return all
}

func (m marathon) Settle() { settle(func() bool { return settled(m.Look()) }) }

func (m marathon) send(method, name, body string) {
	if status, answer := m.server.Do(method, "/v2/apps/"+name+"?force=true", body); status != http.StatusOK {
		m.t.Fatalf("%s: %d %s", method, status, answer)
	}
}

func (m marathon) SetVersion(name, version string) {
	m.send(http.MethodPut, name, fmt.Sprintf(`{"cmd": %q}`, marathonCommand(version)))
}

func (m marathon) Scale(name string, count int) {
	m.send(http.MethodPut, name, fmt.Sprintf(`{"instances": %d}`, count))
}

func (m marathon) Delete(name string) {
	m.send(http.MethodDelete, name, "")
	settle(func() bool { return len(m.server.TaskIDs("/"+name)) == 0 })
}
