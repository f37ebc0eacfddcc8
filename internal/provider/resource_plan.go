package provider

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/lifecycle"
)

func (r *appResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := attributesOf(req.Config.Raw)
	r.validateSource(config, readArguments(config, &resp.Diagnostics), &resp.Diagnostics)
}

// isEmptyDefinition finds the one fault that must not stop a destroy: people switch an app off in its
// template and then destroy it, and terraform destroy validates and plans the configuration first.
func isEmptyDefinition(err error) bool {
	fault, worded := errors.AsType[*lifecycle.Error](err)
	return worded && fault.EmptyDefinition
}

func (r *appResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		prior := r.loadState(ctx, attributesOf(req.State.Raw), req.Private, &resp.Diagnostics)
		if resp.Diagnostics.HasError() {
			return
		}
		report(&resp.Diagnostics, "", lifecycle.MoveDeletedWarning(prior), nil)
		prior.Record.Destroying = true
		r.saveRecord(ctx, prior, resp.Private, &resp.Diagnostics)
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		reportOn(prior.ID, &resp.Diagnostics, "Unable to plan", r.lifecycle().PlanDestroy(ctx, prior), nil)
		return
	}
	planned := r.plan(ctx, proposal{config: req.Config.Raw, state: req.State.Raw, proposed: req.Plan.Raw}, req.Private, &resp.Diagnostics)
	if resp.Plan.Raw = planned.value; planned.replacedBy != "" {
		resp.RequiresReplace = path.Paths{path.Root(planned.replacedBy)}
	}
}

// proposal is what Terraform asks a plan for. state is null for a create.
type proposal struct {
	config, state, proposed tftypes.Value
}

// plannedState is the answer to a proposal.
type plannedState struct {
	value tftypes.Value
	// isEmpty is true if value is the prior state. replacedBy names the attribute that causes a replace.
	isEmpty    bool
	replacedBy string
}

func (r *appResource) plan(ctx context.Context, p proposal, private privateState, diagnostics *diag.Diagnostics) plannedState {
	config, saved, planned := attributesOf(p.config), attributesOf(p.state), attributesOf(p.proposed)
	if source := sourceOf(saved); config[sourceOf(config)].IsNull() && !p.state.IsNull() {
		// With ignore_changes = all, older CLIs leave out every argument that is also computed.
		config[source] = saved[source]
	}
	undecided := func() plannedState {
		// The framework has marked every other computed value as unknown.
		planSource(planned, config, saved, lifecycle.Plan{}, true)
		return plannedState{value: tftypes.NewValue(p.proposed.Type(), planned)}
	}
	if !isSourceKnown(config) {
		return undecided()
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()

	r.planFileDigests(config, planned, saved, diagnostics)
	assumed, pending := assumeUnchanged(config, saved)
	wanted, secrets := readArguments(assumed, diagnostics), readSecrets(config)
	var prior lifecycle.State
	if !p.state.IsNull() {
		prior = r.loadState(ctx, saved, private, diagnostics)
	}
	if diagnostics.HasError() {
		return plannedState{value: p.proposed}
	}
	var plan lifecycle.Plan
	var err error
	if p.state.IsNull() {
		plan, err = r.lifecycle().PlanCreate(ctx, wanted, secrets)
		if pending = false; !config["wait"].IsFullyKnown() {
			plan.Forecast = nil
		}
	} else {
		plan, err = r.lifecycle().PlanUpdate(ctx, prior, wanted, secrets)
	}
	if isEmptyDefinition(err) && !p.state.IsNull() {
		diagnostics.AddWarning("The definition of "+lifecycle.Name(prior.ID)+" is empty",
			"An apply fails, and deletes nothing. To delete the app, run terraform destroy, or take the resource out of the configuration.")
		return undecided()
	}
	reportOn(plan.ID+","+prior.ID, diagnostics, "Unable to plan", plan.Warnings, err)
	if err != nil {
		return plannedState{value: p.proposed}
	}
	planSource(planned, config, saved, plan, pending)
	if changes := fillPlan(planned, saved, plan, pending); !changes {
		return plannedState{value: p.state, isEmpty: true}
	}
	result := plannedState{value: tftypes.NewValue(p.proposed.Type(), planned)}
	if plan.Replace {
		result.replacedBy = replacingAttribute(planned, saved)
	}
	return result
}

// assumeUnchanged puts the saved value in place of each setting that is not
// known yet, and reports whether one of those could change what the apply does.
func assumeUnchanged(config, saved attributes) (attributes, bool) {
	assumed, pending := maps.Clone(config), !config[hiddenSource].IsKnown() || !config[printedSource].IsKnown()
	for _, name := range settingNames {
		if !config[name].IsFullyKnown() {
			assumed[name], pending = saved[name], true
			if name == "allow_data_loss" {
				// The plan that Terraform makes at apply knows, and refuses then.
				assumed[name] = flag(true)
			}
		}
	}
	return assumed, pending
}

// fillPlan sets the computed values, and reports whether the plan changes anything.
func fillPlan(planned, saved attributes, plan lifecycle.Plan, pending bool) (changes bool) {
	set := func(name string, known bool, value tftypes.Value) {
		if !known {
			value = unknown(planned[name].Type())
		}
		planned[name] = value
	}
	set("id", !plan.Tentative && plan.ID != "", text(plan.ID))
	set("normalized", !plan.Tentative, text(plan.Normalized))
	status := saved["status"]
	if plan.Acts {
		status = plannedStatus(status, plan)
	}
	if pending {
		// A setting that is not known yet may add work, and the plan that Terraform makes at apply must not know less.
		plan.Effects = nil
	}
	set("status", !pending, status)
	planned["endpoints"] = plannedEndpoints(saved["endpoints"], plan)

	differs := func(name string) bool { return !planned[name].Equal(saved[name]) }
	if plan.Acts || differs(hiddenSource) || differs(printedSource) || differs("namespace") || differs(fileDigests) || slices.ContainsFunc(settingNames, differs) {
		set("last_change", !plan.Tentative && !pending, lastChangeValue(plan.LastChange))
		return true
	}
	planned["last_change"] = saved["last_change"]
	return differs("normalized")
}

// replacingAttribute names an attribute that does change: Terraform drops a replace that names any other.
func replacingAttribute(planned, saved attributes) string {
	for _, name := range []string{sourceOf(planned), "restart_triggers", "secrets_wo_version"} {
		if !planned[name].Equal(saved[name]) {
			return name
		}
	}
	return "status"
}
