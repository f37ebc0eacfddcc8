// Package provider holds the Terraform schemas, and converts between Terraform's values and the app's.
package provider

import (
	"context"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	providerName = "appdeploy"
	// Address is the provider's source in a configuration.
	Address = "terraform.local/appdeploy/appdeploy"
)

var (
	_ provider.ProviderWithFunctions     = (*appProvider)(nil)
	_ provider.ProviderWithListResources = (*appProvider)(nil)
)

type appProvider struct {
	version   string
	platforms []platform
	session   atomic.Pointer[session]
}

// session is the configured provider. Terraform configures it anew for a plan
// and for its apply, so nothing read for the one serves the other.
type session struct {
	reason string
	// redactor is the one for data sources.
	redactor secrets.Redactor
	// connections is by platform name, and resources by resourceKind name.
	connections map[string]func() (connection, error)
	resources   map[string]*lifecycle.Resource
}

// New returns the provider for the plugin framework. NewServer wraps it for Terraform.
func New(version string) provider.Provider {
	return newProvider(version, platforms())
}

func newProvider(version string, platforms []platform) *appProvider {
	p := &appProvider{version: version, platforms: platforms}
	p.session.Store(p.newSession("", false, func(platform) (connection, error) { return connection{}, lifecycle.ErrSettingsUnknown }))
	return p
}

func (p *appProvider) newSession(reason string, logsInStatus bool, connect func(platform) (connection, error)) *session {
	s := &session{
		reason: reason, redactor: secrets.Redactor{Logs: logsInStatus},
		connections: map[string]func() (connection, error){}, resources: map[string]*lifecycle.Resource{},
	}
	for _, platform := range p.platforms {
		connected := sync.OnceValues(func() (connection, error) { return connect(platform) })
		s.connections[platform.name] = connected
		for _, kind := range platform.resources {
			s.resources[kind.name] = &lifecycle.Resource{
				Type: kind.typeName(), Format: kind.format, Memo: kind.memo, LogsInStatus: logsInStatus,
				Connect: func() (app.Client, error) {
					connection, err := connected()
					return connection.clients[kind.name], err
				},
			}
		}
	}
	return s
}

func (p *appProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = providerName, p.version
}

func (p *appProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Deploys apps on Hadoop YARN, Mesos (Marathon) and Kubernetes from their own definitions. " +
			"Each platform's settings are optional, are used only when needed, and may be unknown at plan time.",
		Attributes: map[string]schema.Attribute{
			"logs_in_status": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "If true, a failed instance's last log lines are also saved in `status`, with known secrets redacted. " +
					"Defaults to false: they appear in the apply's error only.",
			},
			"reason": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "Why this run changes or deletes apps. It is recorded where that restarts nothing: in an Event and the " +
					"change-cause annotation on Kubernetes, and as the kill diagnostic on YARN. It never causes a diff. Defaults to `APPDEPLOY_REASON`.",
			},
		},
	}
	for _, platform := range p.platforms {
		resp.Schema.Attributes[platform.name] = platform.settings
	}
}

func (p *appProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	raw := attributesOf(req.Config.Raw)
	settings := map[string]types.Object{}
	for _, platform := range p.platforms {
		var object types.Object
		resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root(platform.name), &object)...)
		settings[platform.name] = object
	}
	reason := textOf(raw["reason"])
	if raw["reason"].IsNull() {
		reason = os.Getenv("APPDEPLOY_REASON")
	}
	// Connecting happens after this call has returned.
	ctx = context.WithoutCancel(ctx)
	p.session.Store(p.newSession(app.Clean(reason, app.MaxTextBytes), flagOf(raw["logs_in_status"]), func(platform platform) (connection, error) {
		if !raw[platform.name].IsFullyKnown() {
			return connection{}, lifecycle.ErrSettingsUnknown
		}
		return platform.connect(ctx, settings[platform.name])
	}))
}

func (p *appProvider) resources() []*appResource {
	var resources []*appResource
	for _, platform := range p.platforms {
		for _, kind := range platform.resources {
			resources = append(resources, &appResource{provider: p, kind: kind})
		}
	}
	return resources
}

func (p *appProvider) Resources(context.Context) []func() resource.Resource {
	var factories []func() resource.Resource
	for _, r := range p.resources() {
		factories = append(factories, func() resource.Resource { return r })
	}
	return factories
}

func (p *appProvider) ListResources(context.Context) []func() list.ListResource {
	var factories []func() list.ListResource
	for _, r := range p.resources() {
		if r.kind.findScope != "" {
			factories = append(factories, func() list.ListResource { return r })
		}
	}
	return factories
}

func (p *appProvider) DataSources(context.Context) []func() datasource.DataSource {
	factories := []func() datasource.DataSource{
		func() datasource.DataSource { return &appsDataSource{provider: p} },
		func() datasource.DataSource { return &clusterDataSource{provider: p} },
	}
	for _, platform := range p.platforms {
		factories = append(factories, func() datasource.DataSource { return &appDataSource{provider: p, platform: platform} })
	}
	return factories
}

func (p *appProvider) Functions(context.Context) []func() function.Function {
	return []func() function.Function{
		func() function.Function { return normalizeFunction{formatsOf(p.platforms)} },
		func() function.Function { return equivalentFunction{formatsOf(p.platforms)} },
	}
}
