// Command floor is the benchmark's lower bound: a provider with our resources' schemas and our process settings,
// which does nothing. An empty plan with it costs what Terraform and the plugin framework cost.
package main

import (
	"context"
	"log"

	framework "github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform-provider-appdeploy/internal/provider"
)

func main() {
	provider.TuneProcess()
	idle := func() framework.Provider { return idleProvider{provider.New("floor")} }
	options := providerserver.ServeOpts{Address: provider.Address}
	if err := providerserver.Serve(context.Background(), idle, options); err != nil {
		log.Fatal(err)
	}
}

type idleProvider struct{ framework.Provider }

func (idleProvider) Configure(context.Context, framework.ConfigureRequest, *framework.ConfigureResponse) {
}

func (p idleProvider) Resources(ctx context.Context) []func() resource.Resource {
	var factories []func() resource.Resource
	for _, factory := range p.Provider.Resources(ctx) {
		if ours, ok := factory().(resource.ResourceWithIdentity); ok {
			factories = append(factories, func() resource.Resource { return idleResource{ours} })
		}
	}
	return factories
}

// idleResource hides the real resource's validation and planning, which are not in the embedded interface.
type idleResource struct{ resource.ResourceWithIdentity }

func (idleResource) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}
