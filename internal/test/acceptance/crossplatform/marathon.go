package crossplatform

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	marathonID       = "/shop/web"
	marathonPassword = "marathon-password-7f3a"
)

// MarathonPod is the resource type for a pod, which runs on the same stand-in as an app.
const MarathonPod Kind = "appdeploy_marathon_pod"

// OnMarathon reports whether the kind runs on Marathon's stand-in.
func (k Kind) OnMarathon() bool { return k == Marathon || k == MarathonPod }

type marathon struct {
	kind   Kind
	t      *testing.T
	server *marathonstandin.Server
}

func newMarathon(t *testing.T, kind Kind) *marathon {
	return &marathon{kind, t, marathonstandin.New(t, marathonstandin.Options{TLS: true, Username: "ci", Password: marathonPassword})}
}

func (m *marathon) upstream() faultproxy.Options {
	return faultproxy.Options{Upstream: m.server.URL(), CACertificate: m.server.CACertificate()}
}

func (m *marathon) settings(via *faultproxy.Proxy) string {
	return fmt.Sprintf(`marathon = { endpoints = [%q], username = "ci", password = %q, tls = { ca_certificate = %s } }`,
		via.URL(), marathonPassword, tfcli.Quote(via.CACertificate()))
}

func (m *marathon) credential() string { return marathonPassword }

func (m *marathon) arguments() string { return "" }

func (m *marathon) definition(app App) string {
	command := string(app.Behaviour)
	if app.Behaviour == Crash {
		command = "exit 1"
	}
	if m.kind == MarathonPod {
		return fmt.Sprintf(`{"id": %q, "scaling": {"kind": "fixed", "instances": %d}, "environment": {"RELEASE": %q, "SECRET": %q}, "containers": [
  {"name": "web", "resources": {"cpus": 0.1}, "exec": {"command": {"shell": %q}}},
  {"name": "side", "resources": {"cpus": 0.1}, "exec": {"command": {"shell": "sleep 600"}}}]}`, marathonID, app.Instances, app.Release, app.Secret, command)
	}
	return fmt.Sprintf(`{"id": %q, "cmd": %q, "instances": %d, "cpus": 0.1, "mem": 32, "env": {"RELEASE": %q, "SECRET": %q}}`,
		marathonID, command, app.Instances, app.Release, app.Secret)
}

func (m *marathon) dataSource(App) (Kind, string, string) { return Marathon, marathonID, "" }

func (m *marathon) see() Sighting {
	type variables struct{ Release, Secret string }
	var answer struct {
		App         struct{ Env variables }
		Environment variables
	}
	_, body := m.server.Do(http.MethodGet, m.path(), "")
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		m.t.Fatal(err)
	}
	env := cmp.Or(answer.App.Env, answer.Environment)
	return Sighting{
		Copies: len(m.server.AppIDs()), Running: len(m.server.TaskIDs(marathonID)), Starts: m.server.Launches(marathonID),
		Release: env.Release, Secret: env.Secret,
	}
}

func (m *marathon) setBroken(broken bool) {
	m.server.Script(marathonID, map[bool]string{true: "exit 1"}[broken])
}

func (m *marathon) path() string {
	if m.kind == MarathonPod {
		return "/v2/pods" + marathonID
	}
	return "/v2/apps" + marathonID
}

func (m *marathon) send(method, body string) {
	if status, answer := m.server.Do(method, m.path()+"?force=true", body); status >= http.StatusMultipleChoices {
		m.t.Fatalf("%s: %d %s", method, status, answer)
	}
}

func (m *marathon) scale(instances int) {
	body := fmt.Sprintf(`{"instances": %d}`, instances)
	if m.kind == MarathonPod {
		_, whole := m.server.Do(http.MethodGet, m.path(), "")
		body = regexp.MustCompile(`"instances":\d+`).ReplaceAllString(whole, fmt.Sprintf(`"instances":%d`, instances))
	}
	m.send(http.MethodPut, body)
}

func (m *marathon) remove() { m.send(http.MethodDelete, "") }
