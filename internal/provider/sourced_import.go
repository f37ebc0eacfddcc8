package provider

import (
	"context"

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
