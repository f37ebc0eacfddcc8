package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	resourceschema "github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/rollout"
)

var (
	_ action.ActionWithValidateConfig = appAction{}
	_ action.ActionWithModifyPlan     = appAction{}
)

// appAction is every action.
type appAction struct {
	provider *appProvider
	// name follows "appdeploy_". verb completes "Unable to".
	name, verb  string
	description string
	// waitHelp and enabledHelp describe wait and wait.enabled.
	waitHelp, enabledHelp string
	plan, invoke          actionStep
}

type actionStep func(task lifecycle.Task, ctx context.Context, id string) error

func (p *appProvider) Actions(context.Context) []func() action.Action {
	return []func() action.Action{p.restartAction, p.waitAction}
}

func (p *appProvider) restartAction() action.Action {
	return appAction{
		provider: p, name: "restart", verb: "restart",
		description: "Replaces an app's instances, with its definition unchanged, and waits for the new ones. " +
			"Terraform need not manage the app. If it does, the restart is no drift. Needs Terraform 1.14.",
		waitHelp: "When the restart counts as a success.", enabledHelp: "If false, the action ends once the platform has taken the restart. Defaults to true.",
		plan: lifecycle.Task.CheckRestart,
		invoke: func(task lifecycle.Task, ctx context.Context, id string) error {
			return task.Restart(ctx, id, p.session.Load().reason)
		},
	}
}

func (p *appProvider) waitAction() action.Action {
	return appAction{
		provider: p, name: "wait", verb: "wait for",
		description: "Waits until an app exists and is healthy, and shows its counts as they change. It fails early, with the cause, and only reads. " +
			"Terraform need not manage the app. Needs Terraform 1.14.",
		waitHelp: "When the app counts as healthy.", enabledHelp: "If false, the action does nothing. Defaults to true.",
		plan: func(task lifecycle.Task, _ context.Context, id string) error {
			_, err := task.Controller.WatchID(id)
			return err
		},
		invoke: lifecycle.Task.Await,
	}
}

func (a appAction) Metadata(_ context.Context, _ action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = providerName + "_" + a.name
}

func (a appAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: a.description, Attributes: map[string]schema.Attribute{
		"platform": a.provider.platformAttribute(),
		"id": schema.StringAttribute{
			Required: true, Validators: []validator.String{stringvalidator.LengthAtLeast(1)},
			MarkdownDescription: "The app, as any resource of the platform takes it for an import and gives it in `id`: Kubernetes keys joined by commas, " +
				"a Helm release's `namespace/name`, the id of a Marathon app, group or pod, a YARN application id, or the name of a YARN service or a Spark or Flink app.",
		},
		"wait":    waitAttributeFor(a.waitHelp, a.enabledHelp),
		"timeout": schema.StringAttribute{Optional: true, MarkdownDescription: "How long the action may take, such as `90s` or `1h30m`. Defaults to `10m`."},
	}}
}

// waitAttributeFor is the resources' wait argument, with other words where it is not about an apply.
func waitAttributeFor(help, enabledHelp string) resourceschema.Attribute {
	wait, _ := waitAttribute().(resourceschema.SingleNestedAttribute)
	wait.MarkdownDescription, wait.Attributes = help, maps.Clone(wait.Attributes)
	wait.Attributes["enabled"] = optionalFlag(enabledHelp)
	return wait
}

func (a appAction) ValidateConfig(_ context.Context, req action.ValidateConfigRequest, resp *action.ValidateConfigResponse) {
	values := attributesOf(req.Config.Raw)
	readWait(attributesOf(values["wait"]), &resp.Diagnostics)
	readActionTimeout(values["timeout"], &resp.Diagnostics)
}

func readActionTimeout(value tftypes.Value, diagnostics *diag.Diagnostics) time.Duration {
	if !isSet(value) {
		return defaultWriteTimeout
	}
	timeout, err := time.ParseDuration(textOf(value))
	if err != nil || timeout <= 0 {
		diagnostics.AddAttributeError(path.Root("timeout"), "Invalid duration", fmt.Sprintf(`timeout must be a duration above zero, such as "90s" or "1h30m", not %q.`, textOf(value)))
	}
	return timeout
}

func (a appAction) ModifyPlan(ctx context.Context, req action.ModifyPlanRequest, resp *action.ModifyPlanResponse) {
	values := attributesOf(req.Config.Raw)
	if !isSet(values["platform"]) || !isSet(values["id"]) {
		return
	}
	// A first plan may come before the cluster, or before the file that holds the credentials.
	if _, err := a.provider.session.Load().connect(textOf(values["platform"])); err != nil {
		if !errors.Is(err, lifecycle.ErrSettingsUnknown) {
			report(&resp.Diagnostics, "", lifecycle.CannotConnect(err), nil)
		}
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	a.run(ctx, a.plan, values, &resp.Diagnostics)
}

func (a appAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	ctx = rollout.WithProgress(ctx, func(line string) { resp.SendProgress(action.InvokeProgressEvent{Message: line}) })
	values := attributesOf(req.Config.Raw)
	ctx, cancel := context.WithTimeout(ctx, readActionTimeout(values["timeout"], &resp.Diagnostics))
	defer cancel()
	a.run(ctx, a.invoke, values, &resp.Diagnostics)
}

func (a appAction) run(ctx context.Context, step actionStep, values attributes, diagnostics *diag.Diagnostics) {
	task := lifecycle.Task{Wait: readWait(attributesOf(values["wait"]), diagnostics)}
	id, session := textOf(values["id"]), a.provider.session.Load()
	if diagnostics.HasError() {
		return
	}
	connection, err := session.connect(textOf(values["platform"]))
	task.Controller, task.Output = connection.controller, &lifecycle.Output{Redactor: session.redactor}
	if err == nil {
		err = step(task, ctx, id)
	}
	reportOutput(diagnostics, "Unable to "+a.verb+" "+lifecycle.Name(id), task.Output, err)
}
