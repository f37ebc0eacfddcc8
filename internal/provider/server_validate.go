package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// ValidateResourceConfig has the framework judge each combination of settings once. The apps of a fleet mostly differ only in
// their definitions, which the resource checks itself. Any fault is left to the framework, which places it in the configuration.
func (s *server) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	r, known := s.resources[req.TypeName]
	shared, hasDefinition := r.servedResource.(*appResource)
	if !known || !hasDefinition || req.Config == nil {
		return s.frameworkServer.ValidateResourceConfig(ctx, req)
	}
	config, err := req.Config.Unmarshal(r.stateType)
	// Whether a write-only value is allowed depends on the request, too.
	if err != nil || !attributesOf(config)["secrets_wo"].IsNull() {
		return s.frameworkServer.ValidateResourceConfig(ctx, req)
	}
	settings := req.TypeName + describeSettings(attributesOf(config))
	if _, valid := s.validSettings.Load(settings); valid {
		var checked resource.ValidateConfigResponse
		if shared.ValidateConfig(ctx, resource.ValidateConfigRequest{Config: tfsdk.Config{Raw: config}}, &checked); len(checked.Diagnostics) == 0 {
			return &tfprotov6.ValidateResourceConfigResponse{}, nil
		}
	}
	resp, err := s.frameworkServer.ValidateResourceConfig(ctx, req)
	if err == nil && len(resp.Diagnostics) == 0 {
		s.validSettings.Store(settings, true)
	}
	return resp, err
}

// describeSettings spells out all that the schema's own rules apply to. It has none for the definition and its namespace.
func describeSettings(config attributes) string {
	var description strings.Builder
	for _, name := range slices.Sorted(maps.Keys(config)) {
		if value := config[name]; !value.IsNull() && !slices.Contains(unruledArguments, name) {
			fmt.Fprintf(&description, " %s=%q", name, value.String())
		}
	}
	return description.String()
}

var unruledArguments = []string{hiddenSource, printedSource, "namespace"}
