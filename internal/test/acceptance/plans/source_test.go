package plans

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// webApp spells out a default and an old syntax, neither of which the normal form has.
const webApp = `{"id": "web", "cmd": "sleep 30d", "cpus": 0.1, "mem": 32, "instances": 1, "backoffSeconds": 1, "uris": ["hdfs:///web.tgz"]}`

func TestDefinitionJSONIsDiffedByTerraform(t *testing.T) {
	t.Parallel()
	for _, cli := range tfcli.CLIs {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			s, server := onMarathon(t, tfcli.WithCLI(cli))
			s.source = "definition_json"
			s.deploy(webApp)
			s.expectSettled()
			s.declare(edit(t, webApp, `"backoffSeconds": 1, `, ""))
			s.ExpectEmptyPlan()

			s.declare(webApp)
			server.Do(http.MethodPut, "/v2/apps/web", `{"instances": 3}`)
			s.awaitReady(3)
			s.Plan().Expect("~ instances = 3 -> 1").ExpectNot("backoffSeconds", "fetch", "uris")
			s.applyAsPlanned()

			// Going over to the other argument, and back, writes nothing.
			writes := len(server.Writes())
			s.source = "definition"
			s.declare(webApp + "\n")
			s.Apply().ExpectNot("sleep 30d")
			s.expectSettled()
			s.source = "definition_json"
			s.deploy(webApp)
			s.expectSettled()
			if saved := s.Resource(s.address); len(server.Writes()) != writes || saved.Definition != "" || saved.DefinitionJSON != webApp {
				t.Errorf("wrote %v, and saved %q and %q", server.Writes()[writes:], saved.Definition, saved.DefinitionJSON)
			}
		})
	}
}

func TestEitherArgumentCanFollowAnImport(t *testing.T) {
	t.Parallel()
	for _, cli := range tfcli.CLIs {
		for _, source := range []string{"definition", "definition_json"} {
			t.Run(cli.String()+"/"+source, func(t *testing.T) {
				t.Parallel()
				s, server := onMarathon(t, tfcli.WithCLI(cli))
				startByHand(t, server, webApp)
				s.source = source
				declare := func(definition, more string) {
					s.Write("app", definition)
					s.Config(s.provider, fmt.Sprintf("resource \"appdeploy_marathon_app\" \"shop\" {\n%s = file(\"app\")\n%s\n}", source, more))
				}
				declare(webApp, "")
				s.Import(s.address, "/web")
				s.ExpectEmptyPlan()

				server.Do(http.MethodPut, "/v2/apps/web", `{"instances": 2}`)
				s.awaitReady(2)
				for _, ignored := range []string{"[" + source + "]", "all"} {
					declare(webApp, "lifecycle { ignore_changes = "+ignored+" }")
					s.ExpectEmptyPlan()
				}

				s.declare(edit(t, webApp, "sleep 30d", "sleep 31d"))
				if plan := s.Plan(); strings.Contains(plan.Stdout, "sleep 3") != (source == "definition_json") {
					t.Errorf("with %s the plan is:\n%s", source, plan.Stdout)
				}
				s.applyAsPlanned()
				s.Apply()
				if saved := s.Resource(s.address); saved.Definition+saved.DefinitionJSON != s.Read("app") {
					t.Errorf("state has %q and %q", saved.Definition, saved.DefinitionJSON)
				}
			})
		}
	}
}

func TestDriftAfterAnImportAndARestart(t *testing.T) {
	t.Parallel()
	s, server := onMarathon(t)
	startByHand(t, server, webApp)
	s.declare(webApp)
	s.Import(s.address, "/web")
	// The restart keeps the imported text, so state still has it twice.
	s.deploy(webApp, `restart_triggers = { a = "1" }`)
	s.deploy(webApp, `restart_triggers = { a = "2" }`)
	server.Do(http.MethodPut, "/v2/apps/web", `{"instances": 2}`)
	s.awaitReady(2)
	s.expectShort(s.Plan(), "(2 -> 1)")
	s.applyAsPlanned()
}

func TestValuesUnknownAtPlanCanFollowAnImport(t *testing.T) {
	t.Parallel()
	for name, arguments := range map[string]string{
		"the definition": `definition_json = terraform_data.late.output`,
		"which argument": "definition = terraform_data.late.output == \"\" ? \"id: web\" : null\ndefinition_json = file(\"app\")",
		"a setting":      "definition_json = file(\"app\")\nrestart_triggers = { a = terraform_data.late.id }",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, server := onMarathon(t)
			startByHand(t, server, webApp)
			s.declare(webApp)
			s.Import(s.address, "/web")
			s.Config(s.provider, `resource "terraform_data" "late" { input = file("app") }`, "resource \"appdeploy_marathon_app\" \"shop\" {\n"+arguments+"\n}")
			s.Apply()
			s.ExpectEmptyPlan()
			if writes := server.Writes(); len(writes) > 1 {
				t.Errorf("wrote %v", writes)
			}
		})
	}
}

func TestGeneratedConfigurationUsesDefinitionJSON(t *testing.T) {
	t.Parallel()
	// Terraform 1.5.7 panics as it generates configuration.
	for _, cli := range []programs.Conda{programs.Terraform, programs.OpenTofu} {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			s, server := onMarathon(t, tfcli.WithCLI(cli))
			// It is past the limit, which holds only once the text changes.
			startByHand(t, server, edit(t, webApp, "sleep 30d", "sleep 30d"+strings.Repeat(`\n#`, 4001)))
			s.Config(s.provider, "import {\nto = "+s.address+"\nid = \"/web\"\n}")
			s.Run("plan", "-generate-config-out=generated.tf").ExpectExit(0)
			generated, writes := s.Read("generated.tf"), len(server.Writes())
			if !strings.Contains(generated, "definition_json = jsonencode(") {
				t.Fatalf("generated:\n%s", generated)
			}
			s.Apply()
			s.ExpectEmptyPlan()
			if len(server.Writes()) != writes {
				t.Errorf("the import wrote %v", server.Writes()[writes:])
			}
			s.Write("generated.tf", edit(t, generated, "sleep 30d", "sleep 31d"))
			s.PlanFails("definition_json is too large", "4001 lines", "Rename the argument to definition")
		})
	}
}

func TestARollbackDoesNotPrintWhatDefinitionHeld(t *testing.T) {
	t.Parallel()
	s, _ := onMarathon(t)
	s.deploy(edit(t, webApp, "sleep 30d", "sleep 30d # hunter2"))
	s.source = "definition_json"
	s.declare(edit(t, webApp, "sleep 30d", "exit 3"), "rollback_on_failure = true")
	s.Write("main.tf", edit(t, s.Read("main.tf"), `stable_for = "0s"`, `stable_for = "2s", max_failures = 1`))
	s.ApplyFails("Rolled back").ExpectNot("hunter2")
	plan := s.Plan()
	plan.ExpectNot("hunter2")
	plan.ExpectAction(s.address, "restart")
}

func TestBadSourcesAreNamed(t *testing.T) {
	t.Parallel()
	s, _ := onMarathon(t)
	for arguments, words := range map[string]string{
		"": "Set definition or definition_json",
		"definition = \"id: a\"\ndefinition_json = \"{}\"":                          "Set only one",
		`definition_json = "{id: a, cmd: serve}"`:                                   "definition_json is not JSON",
		`definition_json = jsonencode({ id = "a", cmd = format("%600000s", "b") })`: "the limit is 512 KiB",
	} {
		s.Config(s.provider, "resource \"appdeploy_marathon_app\" \"shop\" {\n"+arguments+"\n}")
		s.PlanFails(words)
	}
}

func startByHand(t *testing.T, server *marathonstandin.Server, app string) {
	server.Do(http.MethodPost, "/v2/apps", app)
	cluster.Eventually(t, "the deployment to end", func() bool {
		_, deployments := server.Do(http.MethodGet, "/v2/deployments", "")
		return strings.TrimSpace(deployments) == "[]"
	})
}
