package tfcli

import (
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

// These tests use Terraform's built-in resource, so that they judge the harness and not the provider.
func builtinWorkspace(t *testing.T, cli programs.Conda) *Workspace {
	t.Helper()
	w := New(t, WithCLI(cli), WithProvider(Source, t.TempDir()))
	w.Remove("versions.tf")
	return w
}

func TestWorkspaceFollowsAResourceOnEachCLI(t *testing.T) {
	const awkward = "a \"quoted\" ${text} with %{ signs }, \\ and\r\n\tbreaks é"
	for _, cli := range CLIs {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			w := builtinWorkspace(t, cli)
			w.Config(`resource "terraform_data" "a" {`, `for_each = toset(["x"])`, `input = `+Quote(awkward), `}`,
				`output "text" { value = terraform_data.a["x"].output }`)
			plan := w.Plan()
			if change := plan.Change(`terraform_data.a["x"]`); plan.Empty() || !change.Actions.Create() || !change.Unknown("id") {
				t.Fatalf("change = %+v, want a create with an unknown id", change)
			}
			w.Apply(PlanFile).ExpectNot("overrides")
			var text string
			if w.Output("text", &text); text != awkward {
				t.Errorf("output = %q, want %q", text, awkward)
			}
			w.Resource(`terraform_data.a["x"]`)
			w.Refresh()
			if warnings := w.ExpectEmptyPlan().Warnings(); len(warnings) > 0 {
				t.Errorf("warnings = %q, want none", warnings)
			}
			w.Destroy()
			if state := w.State(); len(state) > 0 {
				t.Errorf("state after destroy = %v", state)
			}
		})
	}
}

func TestDiagnosticsAreUnwrappedAndKeptApart(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("several words that wrap ", 10) + "end"
	w := builtinWorkspace(t, programs.Terraform)
	w.Config(`locals { long = "`+long+`" }`, `
check "soft" {
  assert {
    condition     = local.long == ""
    error_message = "soft ${local.long}"
  }
}
resource "terraform_data" "a" {
  lifecycle {
    precondition {
      condition     = local.long == ""
      error_message = "hard ${local.long}"
    }
  }
}`)
	result := w.PlanFails("hard " + long).ExpectWarning("soft " + long)
	if errors := result.Errors(); len(errors) != 1 || strings.Contains(errors[0], "soft") {
		t.Errorf("errors = %q, want the precondition alone", errors)
	}
}

func TestSignalsEndARunningApply(t *testing.T) {
	for name, stop := range map[string]struct {
		signal   func(*Process)
		exitCode int
	}{"interrupt": {(*Process).Interrupt, 1}, "kill": {(*Process).Kill, -1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := builtinWorkspace(t, programs.Terraform)
			w.Config(`resource "terraform_data" "a" {`, `provisioner "local-exec" { command = "echo as''leep; while echo; do sleep 1; done" }`, `}`)
			apply := w.StartApply()
			apply.AwaitOutput("asleep")
			stop.signal(apply)
			apply.Wait().ExpectExit(stop.exitCode)
		})
	}
}
