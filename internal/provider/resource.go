package provider

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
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
	if isUnreadMove(values) {
		if state = r.finishMove(ctx, state, private, diagnostics); state.IsNull() || diagnostics.HasError() {
			return state
		}
		values = attributesOf(state)
	}
	prior := r.loadState(ctx, values, private, diagnostics)
	if diagnostics.HasError() {
		return state
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	result, err := r.lifecycle().Refresh(ctx, prior)
	if errors.Is(err, lifecycle.ErrSettingsUnknown) {
		diagnostics.AddWarning("App not refreshed",
			"The provider's settings are not known until apply, so this plan uses the saved state and status of "+lifecycle.Name(prior.ID)+".")
		return state
	}
	reportOn(prior.ID, diagnostics, "Unable to read the app", result.Warnings, err)
	switch {
	case err != nil:
		return state
	case result.State == nil:
		return tftypes.NewValue(state.Type(), nil)
	}
	r.saveRecord(ctx, *result.State, private, diagnostics)
	values = r.stateValues(values, *result.State)
	dropOutrunSource(values)
	return tftypes.NewValue(state.Type(), values)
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
	resp.State.Raw = r.importedValue(resp.State.Raw.Type(), *result.State)
	setIdentity(resp.Identity, result.State.ID)
	r.saveRecord(ctx, *result.State, resp.Private, &resp.Diagnostics)
}

const (
	recordKey = "app"
	// takenOverAttribute is the entry of status.master.attributes that holds lifecycle.State's TakenOver.
	takenOverAttribute = "taken_over"
)

// privateState is the framework's private state, whose own type is internal.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func (r *appResource) loadState(ctx context.Context, values attributes, private privateState, diagnostics *diag.Diagnostics) lifecycle.State {
	if isUnreadMove(values) {
		diagnostics.AddError("The moved "+lifecycle.Name(textOf(values["id"]))+" has not been read", "A plan with a moved block needs its refresh: leave out -refresh=false.")
		return lifecycle.State{}
	}
	state := lifecycle.State{
		Arguments:  readArguments(values, diagnostics),
		ID:         textOf(values["id"]),
		Normalized: textOf(values["normalized"]),
		Status:     statusSummary(values["status"]),
	}
	if keys := state.Status.Master.Attributes[takenOverAttribute]; keys != "" {
		state.TakenOver = strings.Split(keys, ",")
	}
	data, keyDiagnostics := private.GetKey(ctx, recordKey)
	diagnostics.Append(keyDiagnostics...)
	var err error
	state.Record, err = r.lifecycle().DecodeRecord(data, state.Arguments)
	report(diagnostics, "Unable to read the resource's state", nil, err)
	state.Printed = isPrinted(values, state.Record)
	return state
}

func (r *appResource) saveRecord(ctx context.Context, state lifecycle.State, private privateState, diagnostics *diag.Diagnostics) {
	data, err := r.lifecycle().EncodeRecord(state)
	report(diagnostics, "Unable to save the resource's state", nil, err)
	diagnostics.Append(private.SetKey(ctx, recordKey, data)...)
}

// stateValues returns values with what lifecycle may have changed taken from state.
func (r *appResource) stateValues(values attributes, state lifecycle.State) attributes {
	values = maps.Clone(values)
	values["id"], values["normalized"] = text(state.ID), text(state.Normalized)
	r.saveSource(values, state)
	if namespace, has := values["namespace"]; has && textOf(namespace) != state.Scope {
		values["namespace"] = optionalText(state.Scope)
	}
	saveFileDigests(values, state.Scope)
	if state.Observed {
		if len(state.TakenOver) > 0 {
			state.Status.Master.Attributes[takenOverAttribute] = strings.Join(state.TakenOver, ",")
		}
		values["status"], values["endpoints"] = statusValue(compactStatus(state.Status, values["status"])), endpointsValue(state.Endpoints)
	}
	return values
}

// importedValue returns the state of a resource that has only just been found.
func (r *appResource) importedValue(resourceType tftypes.Type, state lifecycle.State) tftypes.Value {
	values := attributes{}
	if object, ok := resourceType.(tftypes.Object); ok {
		for name, attributeType := range object.AttributeTypes {
			values[name] = tftypes.NewValue(attributeType, nil)
		}
	}
	values["last_change"] = lastChangeValue(lifecycle.LastChange{})
	if r.kind.source == nil {
		values[printedSource] = text(state.Definition)
	}
	return tftypes.NewValue(resourceType, r.stateValues(values, state))
}

func setIdentity(identity *tfsdk.ResourceIdentity, id string) {
	if identity != nil {
		identity.Raw = identityValue(id)
	}
}

func identityValue(id string) tftypes.Value {
	return tftypes.NewValue(tftypes.Object{AttributeTypes: map[string]tftypes.Type{"id": tftypes.String}}, attributes{"id": text(id)})
}

func idOf(value tftypes.Value) string {
	return textOf(attributesOf(value)["id"])
}

func (r *appResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Finds running apps for `terraform query`, which can write their configuration and import blocks.",
		Attributes: map[string]schema.Attribute{
			r.kind.findScope: schema.StringAttribute{Optional: true, MarkdownDescription: r.kind.findScopeHelp},
			"labels":         schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: labelsHelp},
		},
	}
}

func (r *appResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	config := attributesOf(req.Config.Raw)
	var found []app.Found
	client, err := r.lifecycle().Connect()
	if finder, ok := client.(app.Finder); ok {
		timed, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		found, err = finder.Find(timed, app.Filter{Scope: textOf(config[r.kind.findScope]), Labels: textsOf(config["labels"])})
	} else if err == nil {
		err = errors.New("this resource type cannot be listed")
	}
	if err != nil {
		var diagnostics diag.Diagnostics
		report(&diagnostics, "Unable to list apps", nil, err)
		stream.Results = list.ListResultsStreamDiagnostics(diagnostics)
		return
	}
	stream.Results = func(yield func(list.ListResult) bool) {
		for i, app := range found {
			if req.Limit > 0 && int64(i) >= req.Limit || !yield(r.listResult(ctx, req, app)) {
				return
			}
		}
	}
}

func (r *appResource) listResult(ctx context.Context, req list.ListRequest, found app.Found) list.ListResult {
	result := req.NewListResult(ctx)
	result.DisplayName = app.Clean(found.Name, app.MaxTextBytes)
	setIdentity(result.Identity, found.ID)
	if !req.IncludeResource {
		return result
	}
	imported, err := r.lifecycle().Import(ctx, found.ID)
	report(&result.Diagnostics, "Unable to read the app", imported.Warnings, err)
	if err == nil {
		result.Resource.Raw = r.importedValue(result.Resource.Raw.Type(), *imported.State)
	}
	return result
}
