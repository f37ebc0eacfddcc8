// Package provider holds the Terraform schemas, and converts between Terraform's values and the app's.
package provider

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/platform/kubernetes/helm"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	providerName = "appdeploy"
	// Address is the provider's source in a configuration.
	Address = "terraform.local/appdeploy/appdeploy"
)

var (
	_ provider.ProviderWithActions       = (*appProvider)(nil)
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
	// charts returns nil while the helm setting is not known.
	charts func() (*helm.Store, error)
}

func (s *session) connect(platform string) (connection, error) {
	return s.connections[platform]()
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
		charts: func() (*helm.Store, error) { return nil, nil },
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
			"helm": helmSettingsSchema(),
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
	configured := p.newSession(app.Clean(reason, app.MaxTextBytes), flagOf(raw["logs_in_status"]), func(platform platform) (connection, error) {
		if !raw[platform.name].IsFullyKnown() {
			return connection{}, lifecycle.ErrSettingsUnknown
		}
		return platform.connect(ctx, settings[platform.name])
	})
	configured.charts = sync.OnceValues(func() (*helm.Store, error) { return chartStore(raw["helm"]) })
	p.session.Store(configured)
}

func (p *appProvider) resources() (all []*appResource) {
	for _, platform := range p.platforms {
		for _, kind := range platform.resources {
			all = append(all, &appResource{provider: p, kind: kind})
		}
	}
	return all
}

func (p *appProvider) Resources(context.Context) (all []func() resource.Resource) {
	for _, r := range p.resources() {
		all = append(all, func() resource.Resource { return r.served() })
	}
	return all
}

func (p *appProvider) ListResources(context.Context) (all []func() list.ListResource) {
	for _, r := range p.resources() {
		if r.kind.findScope != "" {
			all = append(all, func() list.ListResource { return r.served() })
		}
	}
	return all
}

func (p *appProvider) DataSources(context.Context) []func() datasource.DataSource {
	all := []func() datasource.DataSource{p.appsDataSource, p.clusterDataSource}
	for _, platform := range p.platforms {
		all = append(all, func() datasource.DataSource { return p.appDataSource(platform) })
	}
	return all
}

// reportOn is report for the app with an id. Each title names the objects that its message is about.
func reportOn(id string, diagnostics *diag.Diagnostics, summary string, warnings []app.Warning, err error) {
	for i, warning := range warnings {
		warnings[i].Summary = lifecycle.Title(id, warning.Summary, warning.Detail)
	}
	if worded, is := errors.AsType[*lifecycle.Error](err); is {
		worded.Summary = lifecycle.Title(id, worded.Summary, worded.Detail)
	}
	report(diagnostics, summary, warnings, err)
}

// reportOutput is report for a data source or an action.
func reportOutput(diagnostics *diag.Diagnostics, summary string, output *lifecycle.Output, err error) {
	warnings, err := output.Finish(summary, err)
	report(diagnostics, summary, warnings, err)
}

var knowsNoApp = secrets.Redactor{}.With(secrets.Know(func(known *secrets.Known) { known.UnreadableDefinition("the app's definition was not at hand") }))

// report turns warnings and an error into diagnostics. summary is for an error
// that has none of its own. None is attached to the definition attribute:
// Terraform would print its source, with any secret in it.
func report(diagnostics *diag.Diagnostics, summary string, warnings []app.Warning, err error) {
	for _, warning := range warnings {
		// A quote that is still here has met no redactor that knows the app.
		if !warning.Quote.Empty() {
			warning = warning.Redacted(knowsNoApp)
		}
		diagnostics.AddWarning(app.Clean(warning.Summary, app.MaxTextBytes), app.Clean(warning.Detail, 4*app.MaxTextBytes))
	}
	switch worded, isWorded := errors.AsType[*lifecycle.Error](err); {
	case err == nil:
	case errors.Is(err, lifecycle.ErrSettingsUnknown):
		diagnostics.AddError(summary, "The provider's settings are not known until apply. "+
			"Add depends_on for the resource that they come from, or apply that resource first with -target.")
	case !isWorded:
		diagnostics.AddError(summary, app.Clean(secrets.Redactor{}.Message(err.Error()), app.MaxTextBytes))
	default:
		diagnostics.AddError(worded.Summary, worded.Detail)
	}
}

// platform is all that the provider knows of one platform.
type platform struct {
	// name is that of its provider setting, its value of "platform", and the middle of its data source's name.
	name string
	// settings describes the provider setting, which is optional.
	settings schema.SingleNestedAttribute
	// connect is called at most once in a run, when first needed, and sends no
	// request. settings is null or wholly known. With nothing set, in it or in
	// the environment, the error says what to set.
	connect   func(ctx context.Context, settings types.Object) (connection, error)
	resources []resourceKind
	lookup    lookupKind
}

// connection is a configured platform.
type connection struct {
	// clients has a Client for each resourceKind's name. One that is an app.Finder serves terraform query.
	clients    map[string]app.Client
	inspector  app.Inspector
	controller app.Controller
	lister     app.Lister
	cluster    app.ClusterReader
}

// resourceKind is one resource type. Its texts are Markdown, for the schema.
type resourceKind struct {
	// name follows "appdeploy_".
	name   string
	format app.Format
	memo   app.MemoFormat
	// source is nil where the definition is an argument.
	source definitionSource
	// description says what the resource is, and the next two what those attributes hold.
	description, definitionHelp, idHelp string
	// namespaceHelp is empty for a resource without the namespace argument.
	namespaceHelp string
	// findScope names the list resource's argument that fills app.Filter.Scope. It is empty if there is no list resource.
	findScope, findScopeHelp string
}

func (k resourceKind) typeName() string {
	return providerName + "_" + k.name
}

// lookupKind is the data source that reads one app.
type lookupKind struct {
	description string
	arguments   []lookupArgument
	validators  []datasource.ConfigValidator
}

// lookupArgument is one of its string arguments.
type lookupArgument struct {
	name, help string
	required   bool
	// field returns the part of the Lookup that the argument fills.
	field func(lookup *app.Lookup) *string
}

// platforms lists every platform that the provider serves.
func platforms() []platform {
	return []platform{kubernetesPlatform(), marathonPlatform(), yarnPlatform()}
}
