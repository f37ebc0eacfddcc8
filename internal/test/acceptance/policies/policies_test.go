// Package policies runs the policy pack in examples/policies on real plans, and the gates for Kubernetes on the cluster.
package policies

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func pack(t *testing.T) string { return filepath.Join(tfcli.Checkout(t), "examples/policies") }

func TestThePacksOwnTests(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"verify", "--strict", "--policy", pack(t)}, {"fmt", "--check", pack(t)}} {
		if output, err := exec.CommandContext(t.Context(), programs.Conftest.Require(t), args...).CombinedOutput(); err != nil {
			t.Errorf("conftest %s: %v\n%s", args[0], err, output)
		}
	}
}

// gate is a saved plan, ready for conftest.
type gate struct {
	t *testing.T
	w *tfcli.Workspace
}

func plan(t *testing.T, w *tfcli.Workspace, args ...string) gate {
	t.Helper()
	w.Write("plan.json", w.Plan(args...).JSON)
	return gate{t, w}
}

// judge returns conftest's refusals and warnings under settings, which are the inside of a YAML map.
func (g gate) judge(settings string) (refusals, warnings string) {
	g.t.Helper()
	g.w.Write("settings.yaml", "appdeploy_policy: {"+settings+"}\n")
	command := exec.CommandContext(g.t.Context(), programs.Conftest.Require(g.t),
		"test", "--output", "json", "--policy", pack(g.t), "--data", "settings.yaml", "plan.json")
	command.Dir = g.w.Dir
	output, err := command.Output()
	var results []struct{ Failures, Warnings []struct{ Msg string } }
	if decodeErr := json.Unmarshal(output, &results); decodeErr != nil {
		g.t.Fatalf("conftest: %v\n%s", errors.Join(err, decodeErr), output)
	}
	for _, result := range results {
		for _, failure := range result.Failures {
			refusals += failure.Msg + "\n"
		}
		for _, warning := range result.Warnings {
			warnings += warning.Msg + "\n"
		}
	}
	if (err != nil) != (refusals != "") {
		g.t.Fatalf("conftest ended with %v, and refused %q", err, refusals)
	}
	return refusals, warnings
}

func (g gate) passes(settings string) (warnings string) {
	g.t.Helper()
	refusals, warnings := g.judge(settings)
	if refusals != "" {
		g.t.Errorf("with {%s}, want a pass, got:\n%s", settings, refusals)
	}
	return warnings
}

func (g gate) refuses(settings string, texts ...string) {
	g.t.Helper()
	refusals, _ := g.judge(settings)
	for _, text := range texts {
		if !strings.Contains(refusals, text) {
			g.t.Errorf("with {%s}, want a refusal with %q, got:\n%s", settings, text, refusals)
		}
	}
}

const freeze = "freeze: true"

func TestEachPolicyPassesAndRefusesOnEveryPlatform(t *testing.T) {
	crossplatform.Each(t, crossplatform.Platforms, func(t *testing.T, kind crossplatform.Kind) {
		programs.Conftest.Require(t)
		s := crossplatform.New(t, kind)
		app := crossplatform.App{Instances: 2, Release: "1", Behaviour: crossplatform.Serve}
		fewer, next := app, app
		fewer.Instances, next.Release = 1, "2"
		planFor := func(app crossplatform.App, args ...string) gate {
			s.Config(s.Block("app", app, crossplatform.QuickWait), s.DataSource(app))
			return plan(t, s.Workspace, args...)
		}
		minimum := fmt.Sprintf("min_ready_instances: {%s: 2}", s.Address)
		dependency := fmt.Sprintf("dependencies: [%s]", s.DataAddress)
		everything := strings.Join([]string{freeze, minimum, dependency, "refused_causes: [error]"}, ", ")

		s.Deploy(app)
		if warnings := planFor(app).passes(everything); warnings != "" {
			t.Errorf("a healthy app drew warnings:\n%s", warnings)
		}
		scaling := planFor(fewer)
		scaling.passes(freeze)
		scaling.refuses(minimum, s.Address, "1 of the 2 instances")
		planFor(next).refuses(freeze, "would restart "+s.Address, " changed)")
		planFor(app, "-replace="+s.Address).refuses(freeze, "would replace "+s.Address, "-replace")

		s.SetBroken(true)
		s.AwaitState(s.Address, "failed")
		planFor(app).refuses(everything, "This plan does not change it", "The dependency "+s.DataAddress,
			"has 0 ready of the 2", "The cause error is refused: "+s.Address, "is failed (cause: error)")
		planFor(next).passes("")
	})
}

// What Terraform itself puts in a plan does not depend on the platform.
func TestPlansThatAreEasyToMisread(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	programs.Conftest.Require(t)
	server := marathonstandin.New(t, marathonstandin.Options{})
	w := tfcli.New(t, tfcli.WithEnv("MARATHON_URL", server.URL()))
	const address = `module.shop.appdeploy_marathon_app.web["eu"]`
	declare := func(command string, more ...string) {
		w.Write("shop/main.tf", `terraform {
  required_providers {
    appdeploy = { source = "`+tfcli.Source+`" }
  }
}
resource "terraform_data" "build" {}
resource "appdeploy_marathon_app" "web" {
  for_each   = toset(["eu"])
  definition = jsonencode({ id = "/web", cmd = `+command+` })
  `+strings.Join(more, "\n")+`
}`)
	}
	const rebuild = "-replace=module.shop.terraform_data.build"
	w.Config(`module "shop" { source = "./shop" }`)
	declare(`"serve"`, crossplatform.QuickWait)
	w.GetModules()
	if warnings := plan(t, w).passes(freeze + `, min_ready_instances: {"module.shop.*": 1}`); !strings.Contains(warnings, "unknown until the apply") {
		t.Errorf("a new app's instances passed silently: %q", warnings)
	}
	w.Apply()
	plan(t, w, "-destroy").refuses(freeze, "would destroy "+address)

	declare(`"serve ${terraform_data.build.id}"`, crossplatform.QuickWait)
	plan(t, w, rebuild).refuses(freeze, address, "unknown until the apply")

	declare(`"eat-memory"`, crossplatform.FailingWait)
	w.ApplyFails("out_of_memory")
	plan(t, w).refuses("", address+" (/web) is failed (cause: out_of_memory)", "only waits")
	plan(t, w, "-target=module.shop.terraform_data.build").refuses("", address)

	declare(`"eat-memory"`, crossplatform.NoWait)
	settingsOnly := plan(t, w)
	settingsOnly.refuses("", "does not change it")
	settingsOnly.passes(freeze + ", failed_states: []")

	declare(`"eat-memory"`, crossplatform.FailingWait)
	w.Run("taint", address).ExpectExit(0)
	tainted := plan(t, w)
	tainted.passes("refused_causes: [out_of_memory]")
	tainted.refuses(freeze, "because it is tainted")
	tainted.refuses("frezze: true", "is no setting")

	w.Write("plan.json", w.Run("show", "-json").Stdout)
	gate{t, w}.refuses("", "no Terraform plan")
}
