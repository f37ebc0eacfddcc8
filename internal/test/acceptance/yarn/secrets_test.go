package yarn

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

const (
	marker = "marker5e1f09c2"
	// awkward holds what the shell or YARN would act on.
	awkward = marker + " it's \"a\" $HOME `id` \\n\\\n{{PWD}} ${SERVICE_NAME} <LOG_DIR> <CPS> é!"
)

// configureWithSecret feeds ((secret.token)) from an ephemeral variable.
func (f *fixture) configureWithSecret(address, definition string, version int, arguments ...string) {
	arguments = append(arguments, `secrets_wo = { token = var.token }`, fmt.Sprint("secrets_wo_version = ", version))
	f.Config(f.provider, `variable "token" { ephemeral = true }`, resource(address, definition, arguments...))
}

// expectPrinted waits for a process to write a line to a file, and removes the file.
func (f *fixture) expectPrinted(file, want string) {
	f.t.Helper()
	var content []byte
	cluster.Eventually(f.t, "the process to write "+file, func() bool {
		content, _ = os.ReadFile(file)
		return len(content) > 0
	})
	f.expectEqual("what the process got", want+"\n", string(content))
	if err := os.Remove(file); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) expectNoSecretInState(address string) {
	f.t.Helper()
	if strings.Contains(f.Read("terraform.tfstate")+string(f.Resource(address).Private), marker) {
		f.t.Error("the state holds the secret")
	}
}

func TestAServicesSecretsAndIgnoredCounts(t *testing.T) {
	const ignoreCount = `ignore_paths = ["components[name=web].number_of_containers"]`
	f := newFixture(t)
	file := filepath.Join(t.TempDir(), "token")
	definition := func(command string, readers int) string {
		const env = `"configuration": {"env": {"TOKEN": "((secret.token))"}}`
		return f.yarnfile(component("web", 1, command, env) + "," + component("reader", readers, "printenv TOKEN > "+file+"-${COMPONENT_ID}; "+sleep, env))
	}
	f.Setenv("TF_VAR_token", awkward)
	f.configureWithSecret(service, definition("run --token ((secret.token))", 1), 1)
	f.PlanFails("components[name=web].launch_command", "environment variable").ExpectNot(marker)
	f.configureWithSecret(service, definition(sleep, 1), 1, quickWait, ignoreCount)
	f.Apply()
	f.expectPrinted(file+"-0", awkward)

	t.Log("a count that someone else owns outlasts an upgrade")
	f.yarn.Send(http.MethodPut, f.path()+"/components/web", `{"number_of_containers": 2}`)
	cluster.Eventually(t, "the flex", func() bool {
		stored := f.yarn.AwaitService(f.name, "STABLE")
		// An instance is not ready before it has an address, and only a healthy service is upgraded in place.
		addressed := 0
		for _, container := range append(stored.Components[0].Containers, stored.Components[1].Containers...) {
			if container.IP != "" {
				addressed++
			}
		}
		return addressed == 3
	})
	f.expectQuiet()
	f.configureWithSecret(service, definition("sleep 8888", 1), 1, quickWait, ignoreCount)
	f.change(map[string]string{"web": "restart"}, "web-0", "web-1")
	f.expectEqual("expected", 3, f.Resource(service).Status.Expected())

	t.Log("a new value restarts nothing until its version is raised")
	f.Setenv("TF_VAR_token", awkward+" anew")
	f.configureWithSecret(service, definition("sleep 8888", 2), 1, quickWait, ignoreCount)
	f.change(map[string]string{"reader": "scale"})
	f.configureWithSecret(service, definition("sleep 8888", 2), 2, quickWait, ignoreCount)
	f.change(map[string]string{"web": "restart", "reader": "restart"}, "web-0", "web-1", "reader-0", "reader-1")
	f.expectPrinted(file+"-0", awkward+" anew")

	f.configureWithSecret(service, definition("printenv TOKEN >&2; exit 3", 2), 2, patientWait, ignoreCount)
	f.ApplyFails("exited with code 3").ExpectNot(marker)
	f.expectNoSecretInState(service)
	f.Refresh().ExpectNot(marker)
	f.expectNoSecretInState(service)
}

func TestAJobsSecrets(t *testing.T) {
	f := newFixture(t)
	file := filepath.Join(t.TempDir(), "token")
	f.Setenv("TF_VAR_token", awkward)
	f.configureWithSecret(job, script("run ((secret.token))", ""), 1)
	f.PlanFails("am-container-spec.commands.command", "environment variable").ExpectNot(marker)

	f.configureWithSecret(job, script("printenv WHAT | tee "+file+" >&2; exit 9", "((secret.token))"), 1)
	f.ApplyFails("master exited with code 9", "((secret.").ExpectNot(marker)
	f.expectPrinted(file, awkward)
	f.expectNoSecretInState(job)
}
