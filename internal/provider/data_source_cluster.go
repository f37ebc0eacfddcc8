package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

var (
	endpointHealthParts = outputs{
		"url":     {help: "The configured address."},
		"healthy": {help: "Whether it answers as it should.", shape: aFlag},
		"role":    {help: "`leader` or `standby`, or null where that is unknown or means nothing."},
		"message": {help: "What is wrong with it. Empty when healthy."},
	}
	endpointHealthType = endpointHealthParts.wireType()
)

// clusterDataSource reads a platform's own master.
type clusterDataSource struct {
	provider *appProvider
}

func (d *clusterDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = providerName + "_cluster"
}

func (d *clusterDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema.MarkdownDescription = "Reads the state of a platform's own master. It needs no rights beyond one namespace, " +
		"and reports a dead endpoint instead of failing."
	resp.Schema.Attributes = outputs{
		"healthy":    {help: "Whether the platform can take work.", shape: aFlag},
		"version":    {help: "The platform's version, or null."},
		"leader":     {help: "The Marathon leader, the active ResourceManager or the Kubernetes API server, or null."},
		"attributes": {help: "Further facts, which each platform's guide lists.", shape: aTextMap},
		"endpoints":  {help: "The health of each configured address.", shape: anObjectList, parts: endpointHealthParts},
	}.forDataSource()
	resp.Schema.Attributes["platform"] = platformAttribute(d.provider.platforms)
}

func (d *clusterDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	values := attributesOf(req.Config.Raw)
	cluster, err := readPlatform(ctx, d.provider, textOf(values["platform"]), func(ctx context.Context, c connection) (app.Cluster, error) {
		return c.cluster.Cluster(ctx)
	})
	report(&resp.Diagnostics, "Unable to read the cluster", nil, err)
	if err != nil {
		return
	}
	values["healthy"], values["version"], values["leader"] = flag(cluster.Healthy), optionalText(cluster.Version), optionalText(cluster.Leader)
	values["attributes"] = mapValue(tftypes.String, cluster.Attributes, text)
	values["endpoints"] = listValue(endpointHealthType, cluster.Endpoints, func(endpoint app.EndpointHealth) tftypes.Value {
		return tftypes.NewValue(endpointHealthType, attributes{
			"url": text(endpoint.URL), "healthy": flag(endpoint.Healthy), "role": optionalText(endpoint.Role),
			"message": text(app.Clean(secrets.Redactor{}.Redact(endpoint.Message), app.MaxTextBytes)),
		})
	})
	resp.State.Raw = tftypes.NewValue(req.Config.Raw.Type(), values)
}
