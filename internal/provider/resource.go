package provider

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/lifecycle"
)

// readTimeout bounds a refresh, an import, a data source or a plan's requests, which have no timeouts setting.
const readTimeout = 5 * time.Minute

var (
	_ resource.ResourceWithIdentity       = (*appResource)(nil)
	_ resource.ResourceWithImportState    = (*appResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*appResource)(nil)
	_ resource.ResourceWithValidateConfig = (*appResource)(nil)
)

// appResource is every resource type.
type appResource struct {
	provider *appProvider
	kind     resourceKind
}

func (r *appResource) lifecycle() *lifecycle.Resource {
	return r.provider.session.Load().resources[r.kind.name]
}

func (r *appResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	resp.State.Raw = r.refresh(ctx, req.State.Raw, resp.Private, &resp.Diagnostics)
	// OpenTofu and older Terraform demand an identity even of a resource that is gone.
	setIdentity(resp.Identity, idOf(req.State.Raw))
}

// refresh returns the state to save, which is null if the app is gone.
func (r *appResource) refresh(ctx context.Context, state tftypes.Value, private privateState, diagnostics *diag.Diagnostics) tftypes.Value {
	values := attributesOf(state)
	prior := r.loadState(ctx, values, private, diagnostics)
	if diagnostics.HasError() {
		return state
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	result, err := r.lifecycle().Refresh(ctx, prior)
	if errors.Is(err, lifecycle.ErrSettingsUnknown) {
		diagnostics.AddWarning("App not refreshed",
			"The provider's settings are not known until apply, so this plan uses the saved state and status of "+prior.ID+".")
		return state
	}
	report(diagnostics, "Unable to read the app", result.Warnings, err)
	switch {
	case err != nil:
		return state
	case result.State == nil:
		return tftypes.NewValue(state.Type(), nil)
	}
	r.saveRecord(ctx, *result.State, private, diagnostics)
	return tftypes.NewValue(state.Type(), stateValues(values, *result.State))
}

func (r *appResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	id := req.ID
	if id == "" && req.Identity != nil {
		id = idOf(req.Identity.Raw)
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	result, err := r.lifecycle().Import(ctx, id)
	report(&resp.Diagnostics, "Unable to import the app", result.Warnings, err)
	if err != nil {
		return
	}
	resourceType := resp.State.Raw.Type()
	resp.State.Raw = tftypes.NewValue(resourceType, importedValues(resourceType, *result.State))
	setIdentity(resp.Identity, result.State.ID)
	r.saveRecord(ctx, *result.State, resp.Private, &resp.Diagnostics)
}
