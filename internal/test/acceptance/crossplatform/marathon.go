package crossplatform

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	marathonID       = "/shop/web"
	marathonPassword = "marathon-password-7f3a"
)

type marathon struct {
	t      *testing.T
	server *marathonstandin.Server
}

func newMarathon(t *testing.T) *marathon {
	return &marathon{t, marathonstandin.New(t, marathonstandin.Options{TLS: true, Username: "ci", Password: marathonPassword})}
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
	return fmt.Sprintf(`{"id": %q, "cmd": %q, "instances": %d, "cpus": 0.1, "mem": 32, "env": {"RELEASE": %q, "SECRET": %q}}`,
		marathonID, command, app.Instances, app.Release, app.Secret)
}

func (m *marathon) dataSource(App) (Kind, string, string) { return Marathon, marathonID, "" }

func (m *marathon) see() Sighting {
	var answer struct {
		App struct {
			Env struct{ Release, Secret string }
		}
	}
	_, body := m.server.Do(http.MethodGet, "/v2/apps"+marathonID, "")
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		m.t.Fatal(err)
	}
	return Sighting{
		Copies: len(m.server.AppIDs()), Running: len(m.server.TaskIDs(marathonID)), Starts: m.server.Launches(marathonID),
		Release: answer.App.Env.Release, Secret: answer.App.Env.Secret,
	}
}

func (m *marathon) setBroken(broken bool) {
	m.server.Script(marathonID, map[bool]string{true: "exit 1"}[broken])
}

func (m *marathon) send(method, body string) {
	if status, answer := m.server.Do(method, "/v2/apps"+marathonID+"?force=true", body); status != http.StatusOK {
		m.t.Fatalf("%s: %d %s", method, status, answer)
	}
}

func (m *marathon) scale(instances int) {
	m.send(http.MethodPut, fmt.Sprintf(`{"instances": %d}`, instances))
}

func (m *marathon) remove() { m.send(http.MethodDelete, "") }
