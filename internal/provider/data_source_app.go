package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
)

var _ datasource.DataSourceWithConfigValidators = (*appDataSource)(nil)

var (
	instanceParts = outputs{
		"id":         {help: "The pod's name, the task's id or the container's id."},
		"component":  {help: "The key of its workload, app or component."},
		"state":      {help: "One of `pending`, `running` (not ready), `ready`, `stopping`, `completed`, `failed` and `unknown`."},
		"host":       {help: "The node that it runs on, or null."},
		"address":    {help: "Its own address, or null."},
		"ports":      {help: "The ports that it serves.", shape: aNumberList},
		"current":    {help: "False for an instance of an earlier revision.", shape: aFlag},
		"cause":      {help: causeHelp},
		"reason":     {help: "The platform's short reason for its state, or null."},
		"message":    {help: "The platform's message, or null."},
		"containers": containersOutput,
	}
	instanceType = instanceParts.wireType()
)

// appDataSource reads one app of a platform.
type appDataSource struct {
	provider *appProvider
	platform platform
}

func (d *appDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = providerName + "_" + d.platform.name + "_app"
}

func (d *appDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema.MarkdownDescription = d.platform.lookup.description
	resp.Schema.Attributes = outputs{
		"status":    statusOutput,
		"endpoints": endpointsOutput,
		"instances": {help: "The instances that really exist, in a fixed order. None is made up.", shape: anObjectList, parts: instanceParts},
	}.forDataSource()
	for _, argument := range d.platform.lookup.arguments {
		resp.Schema.Attributes[argument.name] = schema.StringAttribute{
			Required: argument.required, Optional: !argument.required, MarkdownDescription: argument.help,
			Validators: []validator.String{stringvalidator.LengthAtLeast(1)},
		}
	}
}

func (d *appDataSource) ConfigValidators(context.Context) []datasource.ConfigValidator {
	return d.platform.lookup.validators
}

func (d *appDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	values := attributesOf(req.Config.Raw)
	redactor := d.provider.session.Load().redactor
	lookup := app.Lookup{Logs: redactor.Logs}
	for _, argument := range d.platform.lookup.arguments {
		*argument.field(&lookup) = textOf(values[argument.name])
	}
	observation, err := readPlatform(ctx, d.provider, d.platform.name, func(ctx context.Context, c connection) (app.Observation, error) {
		return c.inspector.Inspect(ctx, lookup)
	})
	reportRead(&resp.Diagnostics, "Unable to read the app", observation.Warnings, err)
	if err != nil {
		return
	}
	if observation.Gone {
		observation.Facts.Phase = app.PhaseMissing
	}
	values["status"] = statusValue(app.StatusOf(observation.Facts, redactor))
	values["endpoints"] = endpointsValue(observation.Endpoints)
	values["instances"] = listValue(instanceType, observation.Instances, func(instance app.Instance) tftypes.Value {
		return instanceValue(app.RedactInstance(instance, redactor.With(observation.Facts.Known)))
	})
	resp.State.Raw = tftypes.NewValue(req.Config.Raw.Type(), values)
}

func readPlatform[T any](ctx context.Context, p *appProvider, platform string, read func(context.Context, connection) (T, error)) (T, error) {
	connection, err := p.session.Load().connections[platform]()
	if err != nil {
		var none T
		return none, err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return read(ctx, connection)
}

func instanceValue(instance app.InstanceOf[string]) tftypes.Value {
	return tftypes.NewValue(instanceType, attributes{
		"id":         text(instance.ID),
		"component":  text(instance.Component),
		"state":      text(string(instance.State)),
		"host":       optionalText(instance.Host),
		"address":    optionalText(instance.Address),
		"ports":      listValue(tftypes.Number, instance.Ports, number),
		"current":    flag(instance.Current),
		"cause":      optionalText(instance.Cause),
		"reason":     optionalText(instance.Reason),
		"message":    optionalText(instance.Message),
		"containers": listValue(containerType, instance.Containers, containerValue),
	})
}
