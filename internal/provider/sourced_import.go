package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func (r sourcedResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if r.appResource.ImportState(ctx, req, resp); !resp.Diagnostics.HasError() {
		resp.State.Raw = r.withArguments(ctx, resp.State.Raw, false, &resp.Diagnostics)
	}
}

func (r sourcedResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.appResource.List(ctx, req, stream)
	shared := stream.Results
	stream.Results = func(yield func(list.ListResult) bool) {
		for result := range shared {
			if req.IncludeResource && !result.Diagnostics.HasError() {
				result.Resource.Raw = r.withArguments(ctx, result.Resource.Raw, true, &result.Diagnostics)
			}
			if !yield(result) {
				return
			}
		}
	}
}

func (r *appResource) withArguments(ctx context.Context, imported tftypes.Value, querying bool, diagnostics *diag.Diagnostics) tftypes.Value {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	s := &step{appResource: r, result: attributesOf(imported), querying: querying, diagnostics: diagnostics}
	s.conclude("Unable to import the app", r.kind.source.imported(ctx, s))
	return tftypes.NewValue(imported.Type(), s.result)
}

// MoveState saves only the id and the arguments, because the provider is not configured yet. The refresh that follows reads the rest.
func (r sourcedResource) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{{StateMover: func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
		if req.SourceRawState == nil {
			return
		}
		moved, err := r.kind.source.moved(req.SourceTypeName, req.SourceRawState.JSON)
		if report(&resp.Diagnostics, "Unable to move the resource", nil, err); moved == nil {
			return
		}
		stateType, _ := resp.TargetState.Schema.Type().TerraformType(ctx).(tftypes.Object)
		values := attributes{}
		for name, attributeType := range stateType.AttributeTypes {
			values[name] = tftypes.NewValue(attributeType, nil)
		}
		maps.Copy(values, moved)
		resp.TargetState.Raw = tftypes.NewValue(stateType, values)
		setIdentity(resp.TargetIdentity, textOf(values["id"]))
	}}}
}

// finishMove imports the app, and keeps the arguments that came with the move.
func (s *step) finishMove(ctx context.Context, moved tftypes.Value) tftypes.Value {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	result, err := s.lifecycle().Import(ctx, idOf(moved))
	if reportOn(idOf(moved), s.diagnostics, "Unable to read the moved app", result.Warnings, err); err != nil {
		return moved
	}
	s.result = attributesOf(s.importedValue(moved.Type(), *result.State))
	maps.DeleteFunc(s.saved, func(_ string, value tftypes.Value) bool { return value.IsNull() })
	maps.Copy(s.result, s.saved)
	report(s.diagnostics, "Unable to read the moved app", nil, s.kind.source.imported(ctx, s))
	s.saveRecord(ctx, *result.State, s.private, s.diagnostics)
	return tftypes.NewValue(moved.Type(), s.result)
}
