package provider

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
)

const labelsHelp = "Only apps that have all of these labels. The YARN guide says what counts as a label there."

// appsDataSource reads a fleet.
type appsDataSource struct {
	provider *appProvider
}

func (d *appsDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = providerName + "_apps"
}

func (d *appsDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	var states []string
	for _, state := range app.States() {
		states = append(states, string(state))
	}
	resp.Schema.MarkdownDescription = "Reads the status of many apps with a handful of requests, whether Terraform manages them or not."
	resp.Schema.Attributes = outputs{
		"apps":   {help: "Each app's status, by key.", shape: anObjectMap, parts: statusParts},
		"counts": {help: "How many of `apps` are in each state. Every state is present, also at 0.", shape: aNumberMap},
	}.forDataSource()
	resp.Schema.Attributes["platform"] = platformAttribute(d.provider.platforms)
	resp.Schema.Attributes["scope"] = schema.StringAttribute{
		Optional: true, MarkdownDescription: "Only apps in this Kubernetes namespace, Marathon group or YARN queue.",
	}
	resp.Schema.Attributes["labels"] = schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: labelsHelp}
	resp.Schema.Attributes["states"] = schema.ListAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: "Only apps in one of these states.",
		Validators: []validator.List{listvalidator.ValueStringsAre(stringvalidator.OneOf(states...))},
	}
}

func platformAttribute(platforms []platform) schema.Attribute {
	var names []string
	for _, platform := range platforms {
		names = append(names, platform.name)
	}
	return schema.StringAttribute{
		Required: true, MarkdownDescription: "One of `" + strings.Join(names, "`, `") + "`.",
		Validators: []validator.String{stringvalidator.OneOf(names...)},
	}
}

func (d *appsDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	values := attributesOf(req.Config.Raw)
	fleet, err := readPlatform(ctx, d.provider, textOf(values["platform"]), func(ctx context.Context, c connection) (app.Fleet, error) {
		return c.lister.List(ctx, app.Filter{Scope: textOf(values["scope"]), Labels: textsOf(values["labels"])})
	})
	reportRead(&resp.Diagnostics, "Unable to list apps", fleet.Warnings, err)
	if err != nil {
		return
	}
	statuses, counts := map[string]app.Status{}, map[string]int{}
	for _, state := range app.States() {
		counts[string(state)] = 0
	}
	wanted := elementsOf(values["states"])
	for key, facts := range fleet.Apps {
		status := app.StatusOf(facts, d.provider.session.Load().redactor)
		if len(wanted) == 0 || slices.ContainsFunc(wanted, text(string(status.State)).Equal) {
			statuses[key] = status
			counts[string(status.State)]++
		}
	}
	values["apps"], values["counts"] = mapValue(statusType, statuses, statusValue), mapValue(tftypes.Number, counts, number)
	resp.State.Raw = tftypes.NewValue(req.Config.Raw.Type(), values)
}
