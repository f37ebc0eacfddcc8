package history

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/history"
)

// yarn has the one service as the only component of a Yarnfile.
type yarn struct {
	t            *testing.T
	cluster      *cluster.YARNCluster
	name, script string
}

// containerScript notes the password that it got beside itself.
const containerScript = `printf %s "$PASSWORD" > "$0.password"
case $1 in crash*) echo "cannot sign in with $PASSWORD" >&2; exit 1;; esac
exec sleep 3600
`

func newYARN(t *testing.T) history.Driver {
	started := cluster.YARN(t)
	// Not t.TempDir: its name holds the test's, and its removal fails while an instance still writes.
	dir, err := os.MkdirTemp("", "history")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	y := yarn{t, started, started.Name("web"), filepath.Join(dir, "app.sh")}
	if err := os.WriteFile(y.script, []byte(containerScript), 0o644); err != nil {
		t.Fatal(err)
	}
	return history.Driver{
		Platform: y, Faults: []string{history.Crash},
		NewWorkspace: site{
			resourceType: "appdeploy_yarn_app", upstream: faultproxy.Options{Upstream: started.Direct[0]},
			settings: func(via *faultproxy.Proxy) string {
				return fmt.Sprintf("yarn = { endpoints = [%q], user = %q }", via.URL(), started.User)
			},
			// YARN calls a container ready until it has heard of its exit.
			arguments:  `wait = { stable_for = "6s", max_failures = 1 }`,
			definition: func(objects []history.Object) string { return y.yarnfile(objects[0]) },
			nameOf:     func(key string) string { return key },
		}.workspaces(t),
	}
}

func (y yarn) yarnfile(o history.Object) string {
	return fmt.Sprintf(`{"name": %q, "version": "1", "components": [{
  "name": %q, "number_of_containers": %d, "launch_command": "sh %s %s", "resource": {"memory": "32"},
  "configuration": {"env": {"PASSWORD": %q}, "properties": {"yarn.service.default-readiness-check.enabled": "false"}}
}]}`, y.name, o.Name, o.Count, y.script, o.Version, o.Password)
}

func (y yarn) url() string { return "/app/v1/services/" + y.name }

func (y yarn) Look() map[string]history.Live {
	service, stored := y.cluster.Service(y.name)
	if stored && len(service.Components) == 0 {
		// Until its master answers, only the stored Yarnfile has the components.
		if text, err := os.ReadFile(y.cluster.StoredYarnfile(y.name)); err == nil {
			var file cluster.YARNService
			decode(y.t, string(text), &file)
			service.Components = file.Components
		}
	}
	all := map[string]history.Live{}
	for _, component := range service.Components {
		password, _ := os.ReadFile(y.script + ".password") // It is not there before the first start.
		live := history.Live{Version: strings.Fields(component.Command)[2], Password: string(password), Count: component.Count, UID: service.ID}
		var ready []string
		for _, container := range component.Containers {
			if container.State == "READY" {
				ready = append(ready, container.ID)
			}
		}
		live.Healthy = history.Fault(live.Version) == "" && service.State == "STABLE" && len(ready) == live.Count
		if live.Healthy {
			live.Instances = ready
		}
		all[component.Name] = live
	}
	return all
}

func (y yarn) Settle() { settle(func() bool { return settled(y.Look()) }) }

// SetVersion is an express upgrade to the stored Yarnfile with another command.
func (y yarn) SetVersion(name, version string) {
	_, text := y.cluster.Call(http.MethodGet, y.url(), "")
	var service map[string]json.RawMessage
	decode(y.t, strings.ReplaceAll(text, "app.sh "+y.Look()[name].Version, "app.sh "+version), &service)
	service["version"], service["state"] = json.RawMessage(`"`+version+`"`), json.RawMessage(`"EXPRESS_UPGRADING"`)
	body, _ := json.Marshal(service) // It has just been decoded.
	y.cluster.Send(http.MethodPut, y.url(), string(body))
	settle(func() bool { return y.Look()[name].Version == version })
}

func (y yarn) Scale(name string, count int) {
	y.cluster.Send(http.MethodPut, y.url()+"/components/"+name, fmt.Sprintf(`{"number_of_containers": %d}`, count))
	settle(func() bool { return y.Look()[name].Count == count })
}

func (y yarn) Delete(string) { y.cluster.Send(http.MethodDelete, y.url(), "") }
