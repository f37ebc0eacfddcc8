package provider

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
)

const labelsHelp = "Only apps that have all of these labels. The YARN guide says what counts as a label there."

// appsDataSource reads a fleet.
func (p *appProvider) appsDataSource() datasource.DataSource {
	var states []string
	for _, state := range app.States() {
		states = append(states, string(state))
	}
	d := dataSource{
		provider: p, name: "apps", failure: "Unable to list apps", read: readApps,
		description: "Reads the status of many apps with a handful of requests, whether Terraform manages them or not.",
		attributes: outputs{
			"apps":   {help: "Each app's status, by key.", shape: anObjectMap, parts: statusParts},
			"counts": {help: "How many of `apps` are in each state. Every state is present, also at 0.", shape: aNumberMap},
		}.forDataSource(),
	}
	d.attributes["scope"] = schema.StringAttribute{Optional: true, MarkdownDescription: "Only apps in this Kubernetes namespace, Marathon group or YARN queue."}
	d.attributes["labels"] = schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: labelsHelp}
	d.attributes["kinds"] = schema.ListAttribute{
		Optional: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.SizeAtLeast(1), listvalidator.NoNullValues()},
		MarkdownDescription: "On Kubernetes, the kinds to list, a custom one with its group: `[\"Deployment\", \"Rollout.argoproj.io\"]`. " +
			"Defaults to Deployments, StatefulSets, DaemonSets, Jobs and CronJobs.",
	}
	d.attributes["states"] = schema.ListAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: "Only apps in one of these states.",
		Validators: []validator.List{listvalidator.ValueStringsAre(stringvalidator.OneOf(states...))},
	}
	return d
}

func readApps(ctx context.Context, c connection, output *lifecycle.Output, values attributes) error {
	filter := app.Filter{Scope: textOf(values["scope"]), Labels: textsOf(values["labels"])}
	for _, kind := range elementsOf(values["kinds"]) {
		filter.Kinds = append(filter.Kinds, textOf(kind))
	}
	if len(filter.Kinds) > 0 && textOf(values["platform"]) != "kubernetes" {
		return errors.New("only Kubernetes has kinds: leave that argument out")
	}
	fleet, err := c.lister.List(ctx, filter)
	statuses, counts := map[string]app.Status{}, map[string]int{}
	for _, state := range app.States() {
		counts[string(state)] = 0
	}
	wanted := elementsOf(values["states"])
	for key, facts := range fleet.Apps {
		output.Note(facts.Known)
		status := app.StatusOf(facts, output.Redactor)
		if len(wanted) == 0 || slices.ContainsFunc(wanted, text(string(status.State)).Equal) {
			statuses[key] = status
			counts[string(status.State)]++
		}
	}
	values["apps"], values["counts"] = mapValue(statusType, statuses, statusValue), mapValue(tftypes.Number, counts, number)
	output.Note(nil, fleet.Warnings...)
	return err
}
