package history

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/history"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// site is a platform, as far as Terraform meets it.
type site struct {
	resourceType string
	upstream     faultproxy.Options
	settings     func(via *faultproxy.Proxy) string
	// arguments holds the wait, and what only this resource type takes.
	arguments  string
	definition func(objects []history.Object) string
	// nameOf returns the object that a key of last_change.objects is part of.
	nameOf func(key string) string
}

// workspace runs the real Terraform CLI, through a proxy that finds the moment for a signal.
type workspace struct {
	site
	t       *testing.T
	tf      *tfcli.Workspace
	proxy   *faultproxy.Proxy
	address string
}

func (s site) workspaces(t *testing.T) func() history.Workspace {
	return func() history.Workspace {
		w := &workspace{site: s, t: t, tf: tfcli.New(t), proxy: faultproxy.New(t, s.upstream), address: s.resourceType + ".app"}
		w.tf.Write("provider.tf", "provider \"appdeploy\" {\n"+s.settings(w.proxy)+"\n}\n")
		w.tf.Write("secret.tf", "variable \"secret\" {\ntype = string\nephemeral = true\n}\n")
		return w
	}
}

func (w *workspace) Plan(config history.Config, options history.Options) history.Plan {
	w.tf.Setenv("TF_VAR_secret", config.Secret)
	w.tf.Write("app.txt", w.definition(config.Objects))
	blocks := []string{fmt.Sprintf(`resource %q "app" {
  definition          = sensitive(file("app.txt"))
  rollback_on_failure = %t
  redeploy_on_failure = %t
  allow_data_loss     = %t
  secrets_wo          = { %s = var.secret }
  secrets_wo_version  = %d
  timeouts            = { create = "3m", update = "3m" }
  %s
}`, w.resourceType, config.Rollback, config.Redeploy, config.AllowDataLoss, history.SecretName, config.SecretVersion, w.arguments)}
	if options.ImportID != "" {
		blocks = append(blocks, fmt.Sprintf("import {\nto = %s\nid = %q\n}", w.address, options.ImportID))
	}
	w.tf.Config(blocks...)
	args := []string{"plan", "-out=" + tfcli.PlanFile}
	if options.Replace {
		args = append(args, "-replace="+w.address)
	}
	plan := history.Plan{Output: w.outputOf(w.tf.Run(args...))}
	if len(plan.Errors) == 0 {
		w.describe(&plan, w.tf.Run("show", "-json", tfcli.PlanFile).ExpectExit(0).Stdout)
	}
	return plan
}

// describe fills in the plan from its JSON.
func (w *workspace) describe(plan *history.Plan, text string) {
	var shown struct {
		Changes []struct {
			Change struct {
				Actions       []string
				Before, After tfcli.Values
			}
		} `json:"resource_changes"`
	}
	decode(w.t, text, &shown)
	change := shown.Changes[0].Change
	plan.Files = append(plan.Files, text)
	plan.Statuses = append(plan.Statuses, change.Before.Status.String(), fmt.Sprint(change.After.LastChange))
	if plan.Terraform = change.Actions[0]; len(change.Actions) > 1 {
		plan.Terraform = "replace"
	}
	if plan.Terraform == "no-op" {
		return
	}
	plan.Action, plan.Objects = change.After.LastChange.Action, map[string]string{}
	for key, action := range change.After.LastChange.Objects {
		plan.Objects[w.nameOf(key)] = history.Costlier(plan.Objects[w.nameOf(key)], action)
	}
}

func (w *workspace) outputOf(result tfcli.Result) history.Output {
	output := history.Output{Errors: result.Errors(), Warnings: result.Warnings(), Files: []string{result.Stdout, result.Stderr}}
	if result.ExitCode > 0 && len(output.Errors) == 0 {
		output.Errors = []string{result.Stderr}
	}
	if state, err := os.ReadFile(filepath.Join(w.tf.Dir, "terraform.tfstate")); err == nil {
		output.Files = append(output.Files, string(state))
	}
	for _, resource := range w.tf.State() {
		output.Statuses = append(output.Statuses, resource.Status.String(), fmt.Sprint(resource.LastChange))
	}
	return output
}

// Apply counts the requests from the first write on, three points to each. The signal comes after the server has
// acted, and before the provider has its answer.
func (w *workspace) Apply(stop history.Interruption) history.Result {
	var wrote, signalled atomic.Bool
	started := make(chan *tfcli.Process, 1)
	if stop.Signal != "" {
		w.proxy.Break(faultproxy.Rule{
			Fault: faultproxy.Cut, Nth: 1 + (stop.Point-1)/3,
			Match: func(request faultproxy.Request) bool {
				return wrote.CompareAndSwap(false, request.Write()) && request.Write() || wrote.Load()
			},
			Then: func() {
				signalled.Store(true)
				if process := <-started; stop.Signal == history.Kill {
					process.Kill()
				} else {
					process.Interrupt()
				}
			},
		})
		defer w.proxy.Reset()
	}
	process := w.tf.StartApply(tfcli.PlanFile)
	started <- process
	result := process.Wait()
	return history.Result{Output: w.outputOf(result), Green: result.ExitCode == 0, Interrupted: signalled.Load() && result.ExitCode != 0}
}

func (w *workspace) ID() string { return w.tf.State()[w.address].ID }

func (w *workspace) SetTainted(tainted bool) {
	if w.tf.Resource(w.address).Tainted != tainted {
		w.tf.Run(map[bool]string{true: "taint", false: "untaint"}[tainted], w.address).ExpectExit(0)
	}
}

func (w *workspace) Forget() { w.tf.Run("state", "rm", w.address).ExpectExit(0) }

func (w *workspace) Import(id string) history.Output {
	// The import block of an earlier plan must not stay beside the command.
	block, _, _ := strings.Cut(w.tf.Read("main.tf"), "import {")
	w.tf.Config(block)
	return w.outputOf(w.tf.Run("import", w.address, id))
}

func decode[T any](t *testing.T, text string, into *T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
}

// settled reports whether every object that can run does.
func settled(live map[string]history.Live) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(live)), func(object history.Live) bool {
		return !object.Healthy && history.Fault(object.Version) == ""
	})
}
