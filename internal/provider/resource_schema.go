package provider

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lifecycle"
)

func (r *appResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = r.kind.typeName()
	// The id lists the app's objects, which come and go.
	resp.ResourceBehavior.MutableIdentity = true
}

func (r *appResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{
		"id": identityschema.StringAttribute{RequiredForImport: true, Description: r.kind.idHelp},
	}
}

func (r *appResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.MarkdownDescription = r.kind.description
	resp.Schema.Attributes = map[string]schema.Attribute{
		"show_values": optionalFlag("If true, `last_change.fields` and drift warnings show each old and new value, shortened, except secrets. " +
			"A provider cannot see which values came from sensitive variables, so give those in `secrets_wo`. Defaults to false."),
		"wait": waitAttribute(),
		"ignore_paths": schema.ListAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: "Paths that someone else owns after creation: they are neither compared nor overwritten. " +
				"They are spelled as in `last_change.fields`; the key and its colon are optional, and `*` matches any one part.",
		},
		"restart_triggers": schema.MapAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: "Any change to this map restarts the instances with the same definition. The first value after an import restarts nothing.",
		},
		"rollback_on_failure": optionalFlag("If true, a failed update goes back to the last definition that passed a wait, and still fails the apply. Defaults to false."),
		"redeploy_on_failure": optionalFlag("If true, a failed, killed or stopped app plans a restart. Defaults to false: such an app is a warning, not a diff."),
		"allow_data_loss": optionalFlag("Unless true, an update or replace that would delete stored data (a volume claim, a namespace, a CRD, " +
			"a resident app's volume) is refused. Destroy is never blocked."),
		"secrets_wo": schema.MapAttribute{
			Optional: true, WriteOnly: true, Sensitive: true, ElementType: types.StringType,
			MarkdownDescription: "Values for `((secret.name))` in the definition's strings, put in after parsing. " +
				"Fed from ephemeral values, they stay out of plan and state. Needs Terraform 1.11 or OpenTofu 1.11.",
		},
		"secrets_wo_version": schema.Int64Attribute{
			Optional:            true,
			MarkdownDescription: "Raise it to write the secrets again: Terraform cannot see that a write-only value has changed.",
		},
		"timeouts": timeouts.Attributes(ctx, timeouts.Opts{
			Create: true, Update: true, Delete: true,
			CreateDescription: "How long a create and its wait may take. Defaults to `10m`.",
			UpdateDescription: "How long an update and its wait may take. A rollback gets the same time again. Defaults to `10m`.",
			DeleteDescription: "How long a destroy may take. Defaults to `5m`.",
		}),

		"id": schema.StringAttribute{Computed: true, MarkdownDescription: r.kind.idHelp},
		"normalized": schema.StringAttribute{
			Computed: true, Sensitive: true,
			MarkdownDescription: "The definition as canonical JSON, for policies to read from the plan. " +
				"It is sensitive because a provider cannot see which of its inputs were.",
		},
		"last_change": lastChangeOutput.forResource(),
		"endpoints":   endpointsOutput.forResource(),
		"status":      statusOutput.forResource(),
	}
	maps.Copy(resp.Schema.Attributes, r.kind.sourceAttributes())
	if limits, ok := resp.Schema.Attributes["timeouts"].(schema.SingleNestedAttribute); ok {
		limits.MarkdownDescription = "Time limits, as durations such as `90s` or `1h30m`."
		resp.Schema.Attributes["timeouts"] = limits
	}
	if _, readsFiles := r.kind.format.(app.FileReader); readsFiles {
		resp.Schema.Attributes[fileDigests] = fileDigestsAttribute()
	}
	if r.kind.namespaceHelp != "" {
		resp.Schema.Attributes["namespace"] = schema.StringAttribute{Optional: true, MarkdownDescription: r.kind.namespaceHelp}
	}
}

func optionalFlag(help string) schema.Attribute {
	return schema.BoolAttribute{Optional: true, MarkdownDescription: help}
}

func waitAttribute() schema.Attribute {
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "When an apply counts as a success. Changing it writes nothing to the platform.",
		Attributes: map[string]schema.Attribute{
			"enabled": optionalFlag("If false, the apply ends once the platform has taken the definition, and waves are written without a pause. Defaults to true."),
			"min_ready_instances": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)},
				MarkdownDescription: "How many instances of each component are enough, capped at its expected count. Defaults to all.",
			},
			"stable_for": schema.StringAttribute{Optional: true, MarkdownDescription: "How long instances must stay ready without a restart, since every platform calls a doomed one ready for a moment. " +
				"An app with no instance, or that has completed, does not wait. Defaults to `5s`."},
			"max_failures": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.AtLeast(1)},
				MarkdownDescription: "How many failed starts of the new revision end the wait. Defaults to 3.",
			},
			"blocked_for": schema.StringAttribute{Optional: true, MarkdownDescription: "How long an instance may be unschedulable or lack its image or config, " +
				"unless the cluster says that it is adding a node. Defaults to `3m`."},
			"until": schema.StringAttribute{
				Optional: true, Validators: []validator.String{stringvalidator.OneOf("ready", "completed")},
				MarkdownDescription: "`ready`, the default, or `completed` for a YARN batch job. A Kubernetes Job is always waited for to its end.",
			},
			"load_balancers": optionalFlag("If true, also wait until each load balancer and Ingress has an address. Defaults to false."),
		},
	}
}

// settingNames are the arguments that state keeps, besides the definition and its namespace.
var settingNames = []string{
	"wait", "ignore_paths", "restart_triggers", "rollback_on_failure", "redeploy_on_failure",
	"allow_data_loss", "secrets_wo_version", "show_values", "timeouts",
}

// readArguments takes an unknown value for an unset one.
func readArguments(values attributes, diagnostics *diag.Diagnostics) lifecycle.Arguments {
	arguments := lifecycle.Arguments{
		Definition:    definitionOf(values),
		Printed:       sourceOf(values) == printedSource,
		ShowValues:    flagOf(values["show_values"]),
		Scope:         scopeOf(values),
		Wait:          readWait(attributesOf(values["wait"]), diagnostics),
		Triggers:      textsOf(values["restart_triggers"]),
		Rollback:      flagOf(values["rollback_on_failure"]),
		Redeploy:      flagOf(values["redeploy_on_failure"]),
		AllowDataLoss: flagOf(values["allow_data_loss"]),
	}
	if len(arguments.Definition) > largeDefinitionBytes {
		collectOften()
	}
	if version := values["secrets_wo_version"]; isSet(version) {
		arguments.SecretsVersion = strconv.Itoa(intOf(version))
	}
	for i, entry := range elementsOf(values["ignore_paths"]) {
		if !isSet(entry) {
			continue
		}
		pattern, err := definition.ParsePattern(textOf(entry))
		if err != nil {
			diagnostics.AddAttributeError(path.Root("ignore_paths").AtListIndex(i), "Invalid path",
				fmt.Sprintf("%q is not a path such as spec.template.spec.containers[name=app].image: %v.", textOf(entry), err))
			continue
		}
		arguments.Ignore = append(arguments.Ignore, pattern)
	}
	return arguments
}

func readWait(values attributes, diagnostics *diag.Diagnostics) app.Wait {
	options := app.DefaultWait()
	options.UntilCompleted = textOf(values["until"]) == "completed"
	options.LoadBalancers = flagOf(values["load_balancers"])
	if isSet(values["enabled"]) {
		options.Enabled = flagOf(values["enabled"])
	}
	if isSet(values["min_ready_instances"]) {
		options.MinReady = new(intOf(values["min_ready_instances"]))
	}
	if isSet(values["max_failures"]) {
		options.MaxFailures = intOf(values["max_failures"])
	}
	for name, duration := range map[string]*time.Duration{"stable_for": &options.StableFor, "blocked_for": &options.BlockedFor} {
		if !isSet(values[name]) {
			continue
		}
		var err error
		if *duration, err = time.ParseDuration(textOf(values[name])); err != nil || *duration < 0 {
			diagnostics.AddAttributeError(path.Root("wait").AtName(name), "Invalid duration",
				fmt.Sprintf(`wait.%s must be a duration such as "0s", "45s" or "1m30s", not %q.`, name, textOf(values[name])))
		}
	}
	return options
}

// readSecrets needs the configuration: Terraform puts write-only values nowhere else.
func readSecrets(config attributes) lifecycle.Secrets {
	return lifecycle.Secrets{Values: textsOf(config["secrets_wo"]), Pending: !config["secrets_wo"].IsFullyKnown()}
}
