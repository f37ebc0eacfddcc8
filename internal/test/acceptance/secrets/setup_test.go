// Package secrets checks that what an app or a server says reaches no error, plan or state with a secret in it.
package secrets

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	// strictWait suits a crossplatform.Workload, which is never ready if it crashes.
	strictWait  = `wait = { stable_for = "0s", max_failures = 1 }`
	placeholder = "((secret.password))"
	fromSecrets = "secrets_wo = { password = var.password }\nsecrets_wo_version = 1"
)

// stage is a crossplatform.Stage whose test knows a password that must not show.
type stage struct {
	*crossplatform.Stage
	t        *testing.T
	password string
}

func newPassword() string { return "pw" + strings.ToLower(rand.Text()[:18]) }

func newStage(t *testing.T, kind crossplatform.Kind) stage {
	t.Helper()
	s := stage{crossplatform.New(t, kind), t, newPassword()}
	s.Write("variables.tf", `variable "password" { ephemeral = true }`)
	s.Setenv("TF_VAR_password", s.password)
	return s
}

func onKubernetes(t *testing.T) stage {
	t.Helper()
	t.Parallel()
	return newStage(t, crossplatform.Kubernetes)
}

// onEach runs a test on a stage of each kind. It leaves YARN services, which are slow to start, to the long tests.
func onEach(t *testing.T, kinds []crossplatform.Kind, test func(*testing.T, stage)) {
	crossplatform.Each(t, kinds, func(t *testing.T, kind crossplatform.Kind) {
		if kind == crossplatform.YARNService {
			cluster.Long(t)
		}
		test(t, newStage(t, kind))
	})
}

// app prints a line and dies, unless it is healthy.
type app struct {
	env map[string]string
	// says is the line, as a shell's echo takes it. On Kubernetes it is also the termination message, unless logOnly.
	// Marathon shows no output, so there the line is the name of an image, which Mesos quotes when the pull fails.
	says             string
	logOnly, healthy bool
	// more are further fields of a YARN job or component, each with a comma after it.
	more string
}

func (s stage) definition(a app) string {
	env, err := json.Marshal(a.env)
	if err != nil {
		s.t.Fatal(err)
	}
	script, pull := "echo "+a.says+" >&2; exit 3", "no-such-image"
	if a.healthy {
		script, pull = "sleep 3600", "serve"
	}
	switch s.Kind {
	case crossplatform.Marathon:
		image := os.Expand(a.says, func(name string) string { return a.env[name] })
		return fmt.Sprintf(`{"id": %q, "cmd": %q, "env": %s, "container": {"docker": {"image": %q}}}`, s.Name(), pull, env, image)
	case crossplatform.MarathonPod:
		image := os.Expand(a.says, func(name string) string { return a.env[name] })
		return fmt.Sprintf(`{"id": %q, "containers": [{"name": "web", "resources": {}, "exec": {"command": {"shell": %q}},
  "environment": %s, "image": {"kind": "DOCKER", "id": %q}}]}`, s.Name(), pull, env, image)
	case crossplatform.YARNService:
		return fmt.Sprintf(`{"name": %q, "version": "1", "components": [{%s "name": "web", "number_of_containers": 1,
  "launch_command": %q, "resource": {"memory": "32"}, "configuration": {"env": %s}}]}`, s.Name(), a.more, script, env)
	case crossplatform.YARNJob:
		return fmt.Sprintf(`{%s "application-name": %q, "max-app-attempts": 1, "resource": {"memory": 64},
  "am-container-spec": {"environment": %s, "commands": [%q]}}`, a.more, s.Name(), env, script)
	}
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(a.env)) {
		variables = append(variables, fmt.Sprintf("{name: %q, value: %q}", name, a.env[name]))
	}
	if !a.healthy && !a.logOnly {
		script = lastWords(a.says)
	}
	return crossplatform.Workload{Name: "web", Script: script, Container: "env: [" + strings.Join(variables, ", ") + "]"}.String()
}

// lastWords is a script for a Kubernetes container.
func lastWords(says string) string { return "echo " + says + " | tee /dev/termination-log; exit 3" }

// declare marks the definition sensitive, as Terraform does to any text that holds a sensitive variable.
func (s stage) declare(definition string, arguments ...string) {
	s.Write("definition.txt", definition)
	s.Config(s.BlockWith("app", `sensitive(file("definition.txt"))`, arguments...))
}

// addReaders adds the data sources that can read the app.
func (s stage) addReaders() {
	var scope string
	switch s.Kind {
	case crossplatform.Kubernetes:
		scope = fmt.Sprintf("platform = \"kubernetes\"\nscope = %q", s.Kube().Namespace)
	case crossplatform.Marathon, crossplatform.MarathonPod:
		scope = `platform = "marathon"`
	case crossplatform.YARNService, crossplatform.YARNJob:
		scope = `platform = "yarn"`
	}
	s.Write("readers.tf", s.DataSource(crossplatform.App{})+"data \"appdeploy_apps\" \"all\" {\n"+scope+"\n}\n")
}

// saved is what state holds of a resource or data source, without the resource's own definition.
func (s stage) saved(address string) string {
	s.t.Helper()
	var attributes map[string]json.RawMessage
	if err := json.Unmarshal(s.Resource(address).Attributes, &attributes); err != nil {
		s.t.Fatal(err)
	}
	if !strings.HasPrefix(address, "data.") {
		delete(attributes, "definition")
		delete(attributes, "definition_json")
		delete(attributes, "normalized")
	}
	return fmt.Sprintf("%s", attributes)
}

// expectHidden searches a text for the password: as it is, and in base64 at each of the three offsets.
func (s stage) expectHidden(place, text string) {
	s.t.Helper()
	spellings := []string{s.password}
	for offset := range 3 {
		rest := s.password[offset:]
		spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	for _, spelling := range spellings {
		if at := strings.Index(text, spelling); at >= 0 {
			s.t.Errorf("%s holds the password: ...%s...", place, text[max(at-80, 0):min(at+40, len(text))])
			return
		}
	}
}

// expectHiddenAfter searches an apply's output and its state, then the same after the data sources have read the app,
// and then a plan.
func (s stage) expectHiddenAfter(apply tfcli.Result) {
	s.t.Helper()
	s.expectHidden("the apply's output", apply.Text())
	s.expectHidden("the state after the apply", s.saved(s.Address))
	s.addReaders()
	s.expectHidden("the refresh's output", s.Refresh().Text())
	for address := range s.State() {
		s.expectHidden(address, s.saved(address))
	}
	if read := s.Resource(s.DataAddress).Status; read.Healthy || read.State == "" {
		s.t.Errorf("the data source does not show the failure: %s", read)
	}
	s.expectHidden("a later plan", s.Run("plan").ExpectExit(0).Text())
}

// outsider is a workspace that has neither the app's definition nor its secrets.
func (s stage) outsider() stage {
	s.Stage = s.Rival()
	s.Setenv("TF_LOG_PROVIDER", "INFO") // A data source's progress goes to the log.
	return s
}

// waitsFail runs a waiting data source and appdeploy_wait from an outsider, and searches all that they print.
func (s stage) waitsFail() []tfcli.Result {
	s.t.Helper()
	other := s.outsider()
	byAction := other.Invoke(crossplatform.WaitAction, s.ID(), crossplatform.FailingWait).ExpectExit(1).ExpectError("The wait for")
	other.Config(other.WaitingDataSource(crossplatform.App{}, crossplatform.FailingWait))
	byDataSource := other.PlanFails("The wait for")
	s.expectHidden("the output of appdeploy_wait", byAction.Text())
	s.expectHidden("the output of a waiting data source", byDataSource.Text())
	return []tfcli.Result{byAction, byDataSource}
}

// expectNotInStateFile is for a password that no definition holds.
func (s stage) expectNotInStateFile() {
	s.t.Helper()
	s.expectHidden("the state file", s.Read("terraform.tfstate"))
	for address, resource := range s.State() {
		s.expectHidden("the private state of "+address, string(resource.Private))
	}
}
