package provider

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/datasource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
)

var (
	_ datasource.DataSourceWithConfigValidators = dataSource{}
	_ datasource.DataSourceWithValidateConfig   = dataSource{}
)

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
	instanceType        = instanceParts.wireType()
	endpointHealthParts = outputs{
		"url":     {help: "The configured address."},
		"healthy": {help: "Whether it answers as it should.", shape: aFlag},
		"role":    {help: "`leader` or `standby`, or null where that is unknown or means nothing."},
		"message": {help: "What is wrong with it. Empty when healthy."},
	}
	endpointHealthType = endpointHealthParts.wireType()
)

// dataSource is every data source.
type dataSource struct {
	provider *appProvider
	// name follows "appdeploy_". platform is empty where the platform is an argument.
	name, platform string
	description    string
	attributes     map[string]schema.Attribute
	validators     []datasource.ConfigValidator
	// failure is the summary of read's error.
	failure string
	// read adds the computed attributes to the configured ones.
	read func(ctx context.Context, c connection, output *lifecycle.Output, values attributes) error
}

func (d dataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = providerName + "_" + d.name
}

func (d dataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: d.description, Attributes: d.attributes}
	if d.platform == "" {
		resp.Schema.Attributes["platform"] = d.provider.platformAttribute()
	}
}

func (p *appProvider) platformAttribute() schema.StringAttribute {
	names := slices.Sorted(maps.Keys(p.session.Load().connections))
	return schema.StringAttribute{
		Required: true, MarkdownDescription: "One of `" + strings.Join(names, "`, `") + "`.",
		Validators: []validator.String{stringvalidator.OneOf(names...)},
	}
}

func (d dataSource) ValidateConfig(_ context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	if wait, takesWait := attributesOf(req.Config.Raw)["wait"]; takesWait {
		readWait(attributesOf(wait), &resp.Diagnostics)
	}
}

func (d dataSource) ConfigValidators(context.Context) []datasource.ConfigValidator {
	return d.validators
}

func (d dataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	values, session := attributesOf(req.Config.Raw), d.provider.session.Load()
	timeout := readTimeout
	if waitOf(values).Enabled {
		timeout = defaultWriteTimeout
	}
	if limits, takesTimeouts := values["timeouts"]; takesTimeouts && isSet(limits) {
		timeout = timeoutOf(values, "read", timeout)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output := &lifecycle.Output{Redactor: session.redactor}
	connection, err := session.connect(cmp.Or(d.platform, textOf(values["platform"])))
	if err == nil {
		err = d.read(ctx, connection, output, values)
	}
	reportOutput(&resp.Diagnostics, d.failure, output, err)
	resp.State.Raw = tftypes.NewValue(req.Config.Raw.Type(), values)
}

// appDataSource reads one app of a platform.
func (p *appProvider) appDataSource(platform platform) datasource.DataSource {
	d := dataSource{
		provider: p, name: platform.name + "_app", platform: platform.name, failure: "Unable to read the app",
		description: platform.lookup.description, validators: platform.lookup.validators, read: platform.lookup.read,
		attributes: outputs{
			"status":    statusOutput,
			"endpoints": endpointsOutput,
			"instances": {help: "The instances that really exist, in a fixed order. None is made up.", shape: anObjectList, parts: instanceParts},
		}.forDataSource(),
	}
	d.attributes["wait"] = waitAttributeFor("With `wait = {}`, the read returns once the app exists and is healthy, as a resource's wait judges it, "+
		"or fails with the cause. It still only reads. Without it, the read returns whatever state the app is in.", "If false, the read does not wait. Defaults to true.")
	limits, _ := timeouts.AttributesWithOpts(context.Background(), timeouts.Opts{
		ReadDescription: "How long the read and its wait may take. Defaults to `10m` with a wait, and to `5m` without.",
	}).(schema.SingleNestedAttribute)
	limits.MarkdownDescription = "Time limits, as durations such as `90s` or `1h30m`."
	d.attributes["timeouts"] = limits
	for _, argument := range platform.lookup.arguments {
		d.attributes[argument.name] = schema.StringAttribute{
			Required: argument.required, Optional: !argument.required, MarkdownDescription: argument.help,
			Validators: []validator.String{stringvalidator.LengthAtLeast(1)},
		}
	}
	return d
}

// waitOf returns a data source's wait, which is off unless it is set. ValidateConfig has reported its faults.
func waitOf(values attributes) app.Wait {
	if wait, takesWait := values["wait"]; takesWait && isSet(wait) {
		return readWait(attributesOf(wait), &diag.Diagnostics{})
	}
	return app.Wait{}
}

func (k lookupKind) read(ctx context.Context, c connection, output *lifecycle.Output, values attributes) error {
	lookup := app.Lookup{Logs: output.Redactor.Logs}
	for _, argument := range k.arguments {
		*argument.field(&lookup) = textOf(values[argument.name])
	}
	var observation app.Observation
	var err error
	if wait := waitOf(values); wait.Enabled {
		task := lifecycle.Task{Controller: c.controller, Wait: wait, Output: output}
		observation, err = task.Read(logProgress(ctx, cmp.Or(lookup.ID, lookup.Name)), c.inspector, lookup)
	} else {
		observation, err = c.inspector.Inspect(ctx, lookup)
	}
	if output.Note(observation.Facts.Known, observation.Warnings...); err != nil {
		return err
	}
	if observation.Gone {
		observation.Facts.Phase = app.PhaseMissing
	}
	values["status"] = statusValue(app.StatusOf(observation.Facts, output.Redactor))
	values["endpoints"] = endpointsValue(observation.Endpoints)
	values["instances"] = listValue(instanceType, observation.Instances, func(instance app.Instance) tftypes.Value {
		return instanceValue(app.RedactInstance(instance, output.Redactor.With(observation.Facts.Known)))
	})
	return nil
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

// clusterDataSource reads a platform's own master.
func (p *appProvider) clusterDataSource() datasource.DataSource {
	return dataSource{
		provider: p, name: "cluster", failure: "Unable to read the cluster", read: readCluster,
		description: "Reads the state of a platform's own master. It needs no rights beyond one namespace, " +
			"and reports a dead endpoint instead of failing.",
		attributes: outputs{
			"healthy":    {help: "Whether the platform can take work.", shape: aFlag},
			"version":    {help: "The platform's version, or null."},
			"leader":     {help: "The Marathon leader, the active ResourceManager or the Kubernetes API server, or null."},
			"attributes": {help: "Further facts, which each platform's guide lists.", shape: aTextMap},
			"endpoints":  {help: "The health of each configured address.", shape: anObjectList, parts: endpointHealthParts},
		}.forDataSource(),
	}
}

func readCluster(ctx context.Context, c connection, output *lifecycle.Output, values attributes) error {
	cluster, err := c.cluster.Cluster(ctx)
	values["healthy"], values["version"], values["leader"] = flag(cluster.Healthy), optionalText(cluster.Version), optionalText(cluster.Leader)
	values["attributes"] = mapValue(tftypes.String, cluster.Attributes, text)
	values["endpoints"] = listValue(endpointHealthType, cluster.Endpoints, func(endpoint app.EndpointHealth) tftypes.Value {
		return tftypes.NewValue(endpointHealthType, attributes{
			"url": text(endpoint.URL), "healthy": flag(endpoint.Healthy), "role": optionalText(endpoint.Role),
			"message": text(app.Clean(output.Redactor.Redact(endpoint.Message), app.MaxTextBytes)),
		})
	})
	return err
}
