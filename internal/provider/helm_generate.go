package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/platform/kubernetes/helm"
)

// GetProviderSchema asks Terraform to call GenerateResourceConfig. Framework 1.19 serves that call, and leaves the capability out of its answer.
func (s *server) GetProviderSchema(ctx context.Context, req *tfprotov6.GetProviderSchemaRequest) (*tfprotov6.GetProviderSchemaResponse, error) {
	resp, err := s.frameworkServer.GetProviderSchema(ctx, req)
	if err == nil && resp.ServerCapabilities != nil {
		resp.ServerCapabilities.GenerateResourceConfig = true
	}
	return resp, err
}

// GenerateResourceConfig gives an imported release's values as set, since Terraform writes no sensitive argument into a configuration.
func (s *server) GenerateResourceConfig(ctx context.Context, req *tfprotov6.GenerateResourceConfigRequest) (*tfprotov6.GenerateResourceConfigResponse, error) {
	resp, err := s.frameworkServer.GenerateResourceConfig(ctx, req)
	if err != nil || resp.Config == nil || req.TypeName != helmKind().typeName() {
		return resp, err
	}
	generated, err := resp.Config.Unmarshal(s.resources[req.TypeName].stateType)
	if err != nil {
		return nil, err
	}
	config := attributesOf(generated)
	values, err := chartValues(config)
	if err != nil {
		return nil, err
	}
	config["set"] = settingsValue((&helm.Record{Values: values}).Settings(releaseName(config)))
	config["values"] = tftypes.NewValue(config["values"].Type(), nil)
	*resp.Config, err = tfprotov6.NewDynamicValue(generated.Type(), tftypes.NewValue(generated.Type(), config))
	return resp, err
}
