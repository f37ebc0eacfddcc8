package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/platform/kubernetes/health/custom"
)

func healthRulesSchema() schema.MapNestedAttribute {
	test := []validator.String{healthCheck{"must be a CEL expression that gives true or false", custom.CheckTest}}
	return schema.MapNestedAttribute{
		Optional: true,
		MarkdownDescription: "Your own rules for custom kinds, in CEL, by kind and group: `Widget.example.com`. `in_progress`, `failed` and `ready` are " +
			"tried in this order, and none true means in progress. An expression that reads a field that is not there is false.",
		Validators: []validator.Map{mapvalidator.KeysAre(healthCheck{"must be a custom kind with its group", custom.CheckKind}), mapvalidator.NoNullValues()},
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"in_progress": schema.StringAttribute{Optional: true, Validators: test, MarkdownDescription: "True while the controller is at work."},
			"failed":      schema.StringAttribute{Optional: true, Validators: test, MarkdownDescription: "True once the object has failed for good. It ends a wait at once."},
			"ready":       schema.StringAttribute{Required: true, Validators: test, MarkdownDescription: "True once the object is ready."},
			"message": schema.StringAttribute{
				Optional: true, Validators: []validator.String{healthCheck{"must be a CEL expression that gives text", custom.CheckMessage}},
				MarkdownDescription: "The controller's words on an object that is not ready, for errors and `status.diagnostics`.",
			},
		}},
	}
}

func healthRulesOf(value tftypes.Value) custom.Rules {
	rules := custom.Rules{}
	for kind, rule := range attributesOf(value) {
		given := textsOf(rule)
		rules[kind] = &custom.Rule{InProgress: given["in_progress"], Failed: given["failed"], Ready: given["ready"], Message: given["message"]}
	}
	return rules
}

// healthCheck validates one text of a health rule.
type healthCheck struct {
	description string
	check       func(string) error
}

func (h healthCheck) Description(context.Context) string         { return h.description }
func (h healthCheck) MarkdownDescription(context.Context) string { return h.description }

func (h healthCheck) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if err := h.check(req.ConfigValue.ValueString()); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid health rule", req.Path.String()+" "+h.description+": "+err.Error())
	}
}
