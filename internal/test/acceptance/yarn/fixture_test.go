package yarn

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	service = "appdeploy_yarn_app.it"
	job     = "appdeploy_yarn_job.it"

	// quickWait is for apps that are known to be sound.
	quickWait = `wait = { stable_for = "1s" }`
	// patientWait gives a doomed instance the time to fail on a starved machine.
	patientWait = `wait = { stable_for = "3m" }`
	redeploy    = "redeploy_on_failure = true"
	sleep       = "sleep 9999"
)

// fixture is one test's user, workspace and service name.
type fixture struct {
	t *testing.T
	*tfcli.Workspace
	yarn *cluster.YARNCluster
	name string
	// provider is the provider block.
	provider string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return fixtureOn(t, cluster.YARN(t), "app")
}

func fixtureOn(t *testing.T, yarn *cluster.YARNCluster, name string) *fixture {
	t.Helper()
	return &fixture{t: t, Workspace: tfcli.New(t), yarn: yarn, name: yarn.Name(name), provider: strings.Replace(yarn.ProviderBlock(), "{", "{\nlogs_in_status = true", 1)}
}

func resource(address, definition string, arguments ...string) string {
	kind, name, _ := strings.Cut(address, ".")
	return fmt.Sprintf("resource %q %q {\n  definition = %s\n  %s\n}\n", kind, name, tfcli.Quote(definition), strings.Join(arguments, "\n  "))
}

// configure makes one resource the whole configuration.
func (f *fixture) configure(address, definition string, arguments ...string) {
	f.Config(f.provider, resource(address, definition, arguments...))
}

// component returns a small component. Each extra is one more field.
func component(name string, count int, command string, extras ...string) string {
	fields := append([]string{fmt.Sprintf(`"name": %q, "number_of_containers": %d, "launch_command": %q, "resource": {"memory": "48"}`, name, count, command)}, extras...)
	return "{" + strings.Join(fields, ", ") + "}"
}

// yarnfile returns the test's service with some components, separated by commas. Each extra is one more field.
func (f *fixture) yarnfile(components string, extras ...string) string {
	fields := append([]string{fmt.Sprintf(`"name": %q, "version": "1", "components": [%s]`, f.name, components)}, extras...)
	return "{" + strings.Join(fields, ", ") + "}"
}

func (f *fixture) path() string { return "/app/v1/services/" + f.name }

func (f *fixture) applicationID() string {
	f.t.Helper()
	stored, _ := f.yarn.Service(f.name)
	return stored.ID
}

// expectQuiet expects an empty plan and an apply that sends no write.
func (f *fixture) expectQuiet() {
	f.t.Helper()
	before := len(f.yarn.Writes())
	f.Apply().Expect("0 added, 0 changed, 0 destroyed")
	if writes := f.yarn.Writes()[before:]; len(writes) > 0 {
		f.t.Fatalf("an empty plan sent %v", writes)
	}
}

// change expects a plan with these actions by component, applies it, and expects exactly these instances to restart.
func (f *fixture) change(actions map[string]string, restarted ...string) {
	f.t.Helper()
	before := f.yarn.Processes(f.name)
	planned := f.Plan().Change(service)
	if !planned.Actions.Update() {
		f.t.Fatalf("want an update in place, got %v", planned.Actions)
	}
	f.expectEqual("last_change.objects", actions, planned.After.LastChange.Objects)
	f.Apply(tfcli.PlanFile)
	f.expectRestarted(before, restarted...)
	f.ExpectEmptyPlan()
}

// expectRestarted compares the processes of the instances that ran before and still do.
func (f *fixture) expectRestarted(before map[string]string, want ...string) {
	f.t.Helper()
	after := f.yarn.Processes(f.name)
	maps.DeleteFunc(after, func(instance, process string) bool { return before[instance] == "" || before[instance] == process })
	for _, instance := range want {
		if after[instance] == "" {
			f.t.Fatalf("%s has not restarted", instance)
		}
		delete(after, instance)
	}
	if len(after) > 0 {
		f.t.Fatalf("these have restarted too: %v", after)
	}
}

// replace expects a plan that replaces the resource and warns why, and applies it.
func (f *fixture) replace(address string, why ...string) {
	f.t.Helper()
	plan := f.Plan()
	if actions := plan.Change(address).Actions; !actions.Replace() {
		f.t.Fatalf("want a replace, got %v\n%s", actions, plan.Stdout)
	}
	plan.ExpectWarning(why...)
	f.Apply(tfcli.PlanFile)
	f.ExpectEmptyPlan()
}

// expectStatus checks the state, the cause and some words of the diagnostics.
func (f *fixture) expectStatus(address, state, cause string, words ...string) tfcli.Status {
	f.t.Helper()
	status := f.Resource(address).Status
	if status.State != state || status.Cause != cause {
		f.t.Fatalf("want %s (%s), got %s", state, cause, status)
	}
	for _, word := range words {
		if !strings.Contains(status.Diagnostics, word) {
			f.t.Fatalf("the diagnostics lack %q: %s", word, status)
		}
	}
	return status
}

func (f *fixture) expectEqual(what string, want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func touch(t *testing.T, path string) {
	t.Helper()
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
}
