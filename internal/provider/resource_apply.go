package provider

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/rollout"
)

const (
	defaultWriteTimeout  = 10 * time.Minute
	defaultDeleteTimeout = 5 * time.Minute
)

// timeoutOf reads one of the timeouts argument's limits. The schema has checked that it is a duration.
func timeoutOf(values attributes, operation string, fallback time.Duration) time.Duration {
	if limit, err := time.ParseDuration(textOf(attributesOf(values["timeouts"])[operation])); err == nil {
		return limit
	}
	return fallback
}

// request takes the arguments from the plan: at apply, the configuration also has what ignore_changes holds back.
func (r *appResource) request(configured, planned attributes, operation string, diagnostics *diag.Diagnostics) lifecycle.Request {
	wanted, secrets := readArguments(planned, diagnostics), readSecrets(configured)
	// An imported text can stay in state with placeholders for values that the configuration writes out.
	if !planned["status"].IsFullyKnown() && secrets.LacksAnyOf(wanted.Definition) {
		wanted.Definition = definitionOf(configured)
	}
	wanted.Printed = sourceOf(configured) == printedSource
	return lifecycle.Request{
		Wanted: wanted, Secrets: secrets,
		Planned: plannedCost(planned["last_change"]),
		Reason:  r.provider.session.Load().reason, Timeout: timeoutOf(configured, operation, defaultWriteTimeout),
	}
}

// logProgress makes waits write to Terraform's log, which TF_LOG_PROVIDER=INFO shows. A resource has no other way to report progress.
func logProgress(ctx context.Context, id string) context.Context {
	return rollout.WithProgress(ctx, func(line string) { tflog.Info(ctx, "Rollout of "+lifecycle.Name(id)+": "+line) })
}

func (r *appResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	planned := attributesOf(req.Plan.Raw)
	request := r.request(attributesOf(req.Config.Raw), planned, "create", &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	result, err := r.lifecycle().Create(logProgress(ctx, textOf(planned["id"])), request)
	reportOn(textOf(planned["id"]), &resp.Diagnostics, "Unable to create the app", result.Warnings, err)
	if result.State == nil {
		return
	}
	values := r.appliedValues(ctx, planned, planned, request.Wanted, result, err)
	resp.State.Raw = tftypes.NewValue(req.Plan.Raw.Type(), values)
	setIdentity(resp.Identity, textOf(values["id"]))
	r.saveRecord(ctx, *result.State, resp.Private, &resp.Diagnostics)
}

func (r *appResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	saved, planned := attributesOf(req.State.Raw), attributesOf(req.Plan.Raw)
	prior := r.loadState(ctx, saved, req.Private, &resp.Diagnostics)
	request := r.request(attributesOf(req.Config.Raw), planned, "update", &resp.Diagnostics)
	setIdentity(resp.Identity, prior.ID)
	if resp.Diagnostics.HasError() {
		return
	}
	var result lifecycle.Result
	var err error
	if planned["status"].IsFullyKnown() {
		result, err = r.lifecycle().Reconfigure(prior, request.Wanted)
	} else {
		result, err = r.lifecycle().Update(logProgress(ctx, prior.ID), prior, request)
	}
	reportOn(textOf(planned["id"])+","+prior.ID, &resp.Diagnostics, "Unable to update the app", result.Warnings, err)

	values := r.appliedValues(ctx, planned, saved, request.Wanted, result, err)
	resp.State.Raw = tftypes.NewValue(req.Plan.Raw.Type(), values)
	setIdentity(resp.Identity, textOf(values["id"]))
	result.State.Definition = definitionOf(values)
	r.saveRecord(ctx, *result.State, resp.Private, &resp.Diagnostics)
}

// appliedValues returns the attributes to save. After a success Terraform
// demands each planned value that was known; after a failure they tell what happened.
func (r *appResource) appliedValues(ctx context.Context, planned, saved attributes, wanted lifecycle.Arguments, result lifecycle.Result, err error) attributes {
	if result.Change == nil {
		return r.stateValues(saved, *result.State)
	}
	state := *result.State
	// What is left of a definition that was not printed stays so.
	state.Printed = wanted.Printed && (isSet(saved[printedSource]) || state.Definition == wanted.Definition)
	values := r.stateValues(planned, state)
	values["last_change"] = lastChangeValue(*result.Change)
	if err == nil {
		for name, value := range planned {
			switch {
			case name == "status" || name == "endpoints":
				// An autoscaler, or a failure, may have changed a part that the apply did not touch. State gets what is true.
				if !fulfills(values[name], value) {
					allowDeparture(ctx)
				}
			case value.IsKnown():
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
	// private state, and the delete of a replace is not given the record in that: it would be lost.
	defer resp.State.RemoveResource(ctx)
	saved := attributesOf(req.State.Raw)
	prior := r.loadState(ctx, saved, req.Private, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeoutOf(saved, "delete", defaultDeleteTimeout))
	defer cancel()
	warnings, err := r.lifecycle().Destroy(ctx, prior, r.provider.session.Load().reason)
	reportOn(prior.ID, &resp.Diagnostics, "Unable to delete the app", warnings, err)
}
