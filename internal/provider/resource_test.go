package provider

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/querycheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/fakeplatform"
)

const address = "appdeploy_fake_app.test"

func TestMain(m *testing.M) {
	// Without a path, the testing library would download a CLI.
	os.Setenv("TF_ACC_TERRAFORM_PATH", programs.Terraform.Path())
	os.Setenv("CHECKPOINT_DISABLE", "1")
	m.Run()
}

// run takes the steps through the real Terraform CLI, on the fake platform.
func run(t *testing.T, server *fakeplatform.Server, steps ...resource.TestStep) {
	t.Helper()
	t.Parallel()
	programs.Terraform.Require(t)
	fake := platform{
		name:     "fake",
		settings: schema.SingleNestedAttribute{Optional: true, Attributes: map[string]schema.Attribute{"host": schema.StringAttribute{Optional: true}}},
		connect: func(context.Context, types.Object) (connection, error) {
			return connection{clients: map[string]app.Client{"fake_app": server}}, nil
		},
		resources: []resourceKind{{name: "fake_app", format: server.Format, findScope: "group"}},
	}
	resource.UnitTest(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			providerName: func() (tfprotov6.ProviderServer, error) {
				return newServer(newProvider("test", []platform{fake})), nil
			},
		},
		Steps: steps,
	})
}

func config(text, more string) string {
	return fmt.Sprintf("resource \"appdeploy_fake_app\" \"test\" {\ndefinition = %q\nwait = { stable_for = \"0s\" }\n%s\n}\n", text, more)
}

func wrote(server *fakeplatform.Server, want ...string) resource.TestCheckFunc {
	return func(*terraform.State) error {
		if got := server.Writes(); !slices.Equal(got, want) {
			return fmt.Errorf("wrote %q, want %q", got, want)
		}
		return nil
	}
}

func plans(checks ...plancheck.PlanCheck) resource.ConfigPlanChecks {
	return resource.ConfigPlanChecks{PreApply: checks}
}

func plannedAction(name string) plancheck.PlanCheck {
	return plancheck.ExpectKnownValue(address, tfjsonpath.New("last_change").AtMapKey("action"), knownvalue.StringExact(name))
}

func TestAnAppFromCreateToImport(t *testing.T) {
	server := fakeplatform.New(fakeplatform.Format{})
	const scaled = "{name: web, count: 2}"
	run(t, server,
		resource.TestStep{Config: config("name: web", ""), ConfigPlanChecks: plans(plannedAction("create")), Check: wrote(server, "create web")},
		resource.TestStep{Config: config(`{"count": 1, "name": "web"}`, ""), ConfigPlanChecks: plans(plancheck.ExpectEmptyPlan())},
		resource.TestStep{
			Config: config(scaled, ""), Check: wrote(server, "scale web"),
			ConfigPlanChecks: plans(plannedAction("scale"), plancheck.ExpectKnownValue(address, tfjsonpath.New("endpoints"), knownvalue.MapSizeExact(1))),
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownValue(address, tfjsonpath.New("status").AtMapKey("ready_instances"), knownvalue.Int64Exact(2)),
			},
		},
		resource.TestStep{Config: config(scaled, `timeouts = { update = "1m" }`), ConfigPlanChecks: plans(plannedAction("update")), Check: wrote(server)},
		resource.TestStep{PreConfig: func() { server.Edit("web", "image", "theirs") }, Config: config(scaled, ""), Check: wrote(server, "restart web")},
		resource.TestStep{
			ResourceName: address, ImportState: true, ImportStateKind: resource.ImportBlockWithResourceIdentity,
			Config: `resource "appdeploy_fake_app" "test" { definition = "` + scaled + `" }`,
		},
		resource.TestStep{Query: true, Config: `
			provider "appdeploy" {}
			list "appdeploy_fake_app" "all" {
			  provider         = appdeploy
			  include_resource = true
			}`,
			QueryResultChecks: []querycheck.QueryResultCheck{querycheck.ExpectLength("appdeploy_fake_app.all", 1)},
		},
	)
}

func TestARerunAfterAFailureIsNotGreen(t *testing.T) {
	server := fakeplatform.New(fakeplatform.Format{})
	failed := regexp.MustCompile(`Rollout of web failed \(error\)`)
	run(t, server,
		resource.TestStep{Config: config("name: web", "")},
		resource.TestStep{Config: config("{name: web, image: crash}", ""), ExpectError: failed},
		resource.TestStep{Config: config("{name: web, image: crash}", ""), ConfigPlanChecks: plans(plannedAction("wait")), ExpectError: failed},
		resource.TestStep{Config: config("{name: web, image: crash}", "rollback_on_failure = true"), ExpectError: regexp.MustCompile("Rolled back")},
		resource.TestStep{Config: config("name: web", ""), Check: wrote(server, "create web", "restart web", "restart web")},
	)
}

func TestAJobWithAnAssignedID(t *testing.T) {
	server := fakeplatform.New(fakeplatform.Format{Opaque: true})
	replaced := plans(plancheck.ExpectResourceAction(address, plancheck.ResourceActionReplace))
	run(t, server,
		resource.TestStep{Config: config("name: etl", ""), Check: resource.TestCheckResourceAttr(address, "id", "job_1")},
		resource.TestStep{Config: config("{name: etl, count: 2}", ""), ConfigPlanChecks: replaced, Check: resource.TestCheckResourceAttr(address, "id", "job_2")},
		resource.TestStep{Config: config("{name: etl, count: 2}", "redeploy_on_failure = true"), Check: resource.TestCheckResourceAttr(address, "id", "job_2")},
		resource.TestStep{
			PreConfig: func() { server.Edit("etl", "down", true) },
			Config:    config("{name: etl, count: 2}", "redeploy_on_failure = true"), ConfigPlanChecks: replaced,
		},
	)
}

func TestValuesUnknownAtPlan(t *testing.T) {
	server := fakeplatform.New(fakeplatform.Format{})
	late := func(round, text, trigger string) string {
		return fmt.Sprintf(`
			resource "terraform_data" "late" {
			  triggers_replace = %q
			  input            = { text = %q, trigger = %q }
			}
			provider "appdeploy" { fake = { host = terraform_data.late.id } }
			resource "appdeploy_fake_app" "test" {
			  definition       = terraform_data.late.output.text
			  restart_triggers = { a = terraform_data.late.output.trigger }
			  wait             = { stable_for = "0s" }
			}
			resource "appdeploy_fake_app" "known" {
			  definition       = "name: db"
			  restart_triggers = { a = terraform_data.late.output.trigger }
			  wait             = { stable_for = "0s" }
			  depends_on       = [appdeploy_fake_app.test]
			}`, round, text, trigger)
	}
	run(t, server,
		resource.TestStep{Config: late("1", "name: web", "x"), Check: wrote(server, "create web", "create db")},
		resource.TestStep{
			Config: late("2", "{name: web}", "x"), Check: wrote(server),
			ConfigPlanChecks: plans(plancheck.ExpectUnknownValue("appdeploy_fake_app.known", tfjsonpath.New("last_change"))),
		},
		resource.TestStep{Config: late("3", "{name: web}", "y"), Check: wrote(server, "restart web", "restart db")},
	)
}

func TestIgnoreChangesHoldsBackEditsAndDrift(t *testing.T) {
	server := fakeplatform.New(fakeplatform.Format{})
	const ignore = "lifecycle { ignore_changes = [definition] }\n"
	run(t, server,
		resource.TestStep{Config: config("{name: web, image: v1}", ignore)},
		resource.TestStep{
			PreConfig: func() { server.Edit("web", "count", definition.Int(4)) },
			Config:    config("{name: web, image: v2}", ignore), ConfigPlanChecks: plans(plancheck.ExpectEmptyPlan()),
		},
		resource.TestStep{
			Config: config("{name: web, image: v2}", ignore+`restart_triggers = { a = "1" }`),
			Check:  resource.TestCheckResourceAttr(address, "normalized", `{"count":4,"image":"v1","name":"web"}`),
		},
	)
}

func TestTheReplaceOfAFailedCreateKeepsStoredData(t *testing.T) {
	server := fakeplatform.New(fakeplatform.Format{})
	run(t, server,
		resource.TestStep{Config: config("[{name: db, disk: 1}, {name: web, image: crash}]", ""), ExpectError: regexp.MustCompile(`keeps its\s+stored\s+data`)},
		resource.TestStep{
			Config: config("[{name: db, disk: 1}, {name: web}]", ""),
			Check:  wrote(server, "create db", "create web", "delete web", "restart db", "update web"),
		},
	)
}

func TestBadArgumentsAreNamed(t *testing.T) {
	const block = `resource "appdeploy_fake_app" "test" {` + "\n%s\n}"
	refused := func(arguments, words string) resource.TestStep {
		return resource.TestStep{Config: fmt.Sprintf(block, arguments), PlanOnly: true, ExpectError: regexp.MustCompile(words)}
	}
	run(t, fakeplatform.New(fakeplatform.Format{}),
		refused(`definition = "count: 1"`, "document 1, line 1, name: a name is required"),
		refused("definition = \"name: a\"\nwait = { stable_for = \"5\" }", "wait.stable_for must be a duration"),
		refused("definition = \"name: a\"\nignore_paths = [\"a[\"]", "is not a path"),
		refused(`definition = "{name: a, url: ((secret.db))}"`, "Missing secret"),
	)
}

func TestFunctions(t *testing.T) {
	run(t, fakeplatform.New(fakeplatform.Format{}),
		resource.TestStep{
			Config:      `output "bad" { value = provider::appdeploy::normalize("nomad", "name: a") }`,
			ExpectError: regexp.MustCompile("is not one of"),
		},
		resource.TestStep{
			Config: `
				output "normal" { value = provider::appdeploy::normalize("fake", "name: a") }
				output "same" { value = provider::appdeploy::equivalent("appdeploy_fake_app", "[{name: a}, {name: b}]", "[{name: b}, {name: a, count: 1}]") }
				output "other" { value = provider::appdeploy::equivalent("fake", "name: a", "{name: a, count: 0}") }`,
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownOutputValue("normal", knownvalue.StringExact(`{"count":1,"name":"a"}`)),
				statecheck.ExpectKnownOutputValue("same", knownvalue.Bool(true)),
				statecheck.ExpectKnownOutputValue("other", knownvalue.Bool(false)),
			},
		},
	)
}
