package provider

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/lifecycle"
)

const (
	defaultWriteTimeout  = 10 * time.Minute
	defaultDeleteTimeout = 5 * time.Minute
)

// timeoutOf is timeouts.Value's Create or Update.
type timeoutOf func(timeouts.Value, context.Context, time.Duration) (time.Duration, diag.Diagnostics)

// request takes the arguments from the plan: at apply, the configuration also has what ignore_changes holds back.
func (r *appResource) request(ctx context.Context, config tfsdk.Config, planned attributes, limit timeoutOf, diagnostics *diag.Diagnostics) lifecycle.Request {
	var limits timeouts.Value
	diagnostics.Append(config.GetAttribute(ctx, path.Root("timeouts"), &limits)...)
	timeout, timeoutDiagnostics := limit(limits, ctx, defaultWriteTimeout)
	diagnostics.Append(timeoutDiagnostics...)

	configured := attributesOf(config.Raw)
	wanted, secrets := readArguments(planned, diagnostics), readSecrets(configured)
	// An imported text can stay in state with placeholders for values that the configuration writes out.
	if !planned["status"].IsKnown() && secrets.LacksAnyOf(wanted.Definition) {
		wanted.Definition = textOf(configured["definition"])
	}
	return lifecycle.Request{
		Wanted: wanted, Secrets: secrets,
		Planned: plannedCost(planned["last_change"]),
		Reason:  r.provider.session.Load().reason, Timeout: timeout,
	}
}

func (r *appResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	planned := attributesOf(req.Plan.Raw)
	request := r.request(ctx, req.Config, planned, timeouts.Value.Create, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	result, err := r.lifecycle().Create(ctx, request)
	report(&resp.Diagnostics, "Unable to create the app", result.Warnings, err)
	if result.State == nil {
		return
	}
	values := appliedValues(planned, planned, request.Wanted, result, err)
	resp.State.Raw = tftypes.NewValue(req.Plan.Raw.Type(), values)
	setIdentity(resp.Identity, textOf(values["id"]))
	r.saveRecord(ctx, *result.State, resp.Private, &resp.Diagnostics)
}

func (r *appResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	saved, planned := attributesOf(req.State.Raw), attributesOf(req.Plan.Raw)
	prior := r.loadState(ctx, saved, req.Private, &resp.Diagnostics)
	request := r.request(ctx, req.Config, planned, timeouts.Value.Update, &resp.Diagnostics)
	setIdentity(resp.Identity, prior.ID)
	if resp.Diagnostics.HasError() {
		return
	}
	var result lifecycle.Result
	var err error
	if planned["status"].IsKnown() {
		result, err = r.lifecycle().Reconfigure(prior, request.Wanted)
	} else {
		result, err = r.lifecycle().Update(ctx, prior, request)
	}
	report(&resp.Diagnostics, "Unable to update the app", result.Warnings, err)

	values := appliedValues(planned, saved, request.Wanted, result, err)
	resp.State.Raw = tftypes.NewValue(req.Plan.Raw.Type(), values)
	setIdentity(resp.Identity, textOf(values["id"]))
	result.State.Definition = textOf(values["definition"])
	r.saveRecord(ctx, *result.State, resp.Private, &resp.Diagnostics)
}

// appliedValues returns the attributes to save. After a success Terraform
// demands each planned value that was known; after a failure they tell what happened.
func appliedValues(planned, saved attributes, wanted lifecycle.Arguments, result lifecycle.Result, err error) attributes {
	if result.Change == nil {
		return stateValues(saved, *result.State)
	}
	values := stateValues(planned, *result.State)
	values["last_change"] = lastChangeValue(*result.Change)
	if err == nil {
		for name, value := range planned {
			if value.IsKnown() {
				values[name] = value
			}
		}
		return values
	}
	if !maps.Equal(result.State.Triggers, wanted.Triggers) {
		values["restart_triggers"] = saved["restart_triggers"]
	}
	if result.State.SecretsVersion != wanted.SecretsVersion {
		values["secrets_wo_version"] = saved["secrets_wo_version"]
	}
	return values
}

func (r *appResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	// Beside an error, no state tells Terraform to keep the resource as it was. With a state it would save our
	// private state, and the delete of a replace is given none: the record would be lost.
	defer resp.State.RemoveResource(ctx)
	prior := r.loadState(ctx, attributesOf(req.State.Raw), req.Private, &resp.Diagnostics)
	var limits timeouts.Value
	resp.Diagnostics.Append(req.State.GetAttribute(ctx, path.Root("timeouts"), &limits)...)
	timeout, timeoutDiagnostics := limits.Delete(ctx, defaultDeleteTimeout)
	resp.Diagnostics.Append(timeoutDiagnostics...)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	warnings, err := r.lifecycle().Destroy(ctx, prior, r.provider.session.Load().reason)
	report(&resp.Diagnostics, "Unable to delete the app", warnings, err)
}
