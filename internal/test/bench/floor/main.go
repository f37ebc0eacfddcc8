// Command floor is the benchmark's lower bound: a provider with our schemas and our start, which does no work.
// It sends no request and compares no definition. Where Terraform wants a value, the floor takes it from a state that
// the real provider wrote, so that Terraform has as much to read, diff and save.
package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"terraform-provider-appdeploy/internal/provider"
	_ "terraform-provider-appdeploy/internal/startup" // Tunes the process before the libraries initialize.
)

func main() {
	serve := func() tfprotov6.ProviderServer { return newFloor(provider.NewServer("floor")) }
	if err := tf6server.Serve(provider.Address, serve); err != nil {
		log.Fatal(err)
	}
}

func (*floor) ConfigureProvider(context.Context, *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	return &tfprotov6.ConfigureProviderResponse{}, nil
}

func (*floor) ValidateResourceConfig(context.Context, *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return &tfprotov6.ValidateResourceConfigResponse{}, nil
}

func (*floor) ValidateDataResourceConfig(context.Context, *tfprotov6.ValidateDataResourceConfigRequest) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	return &tfprotov6.ValidateDataResourceConfigResponse{}, nil
}

func (*floor) ValidateListResourceConfig(context.Context, *tfprotov6.ValidateListResourceConfigRequest) (*tfprotov6.ValidateListResourceConfigResponse, error) {
	return &tfprotov6.ValidateListResourceConfigResponse{}, nil
}

func (*floor) UpgradeResourceState(_ context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	return &tfprotov6.UpgradeResourceStateResponse{UpgradedState: &tfprotov6.DynamicValue{JSON: req.RawState.JSON}}, nil
}

func (*floor) ReadResource(_ context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	return &tfprotov6.ReadResourceResponse{NewState: req.CurrentState, NewIdentity: req.CurrentIdentity, Private: req.Private}, nil
}

// CallFunction takes every definition for normal, and any two for equivalent.
func (*floor) CallFunction(_ context.Context, req *tfprotov6.CallFunctionRequest) (*tfprotov6.CallFunctionResponse, error) {
	if req.Name == "normalize" {
		return &tfprotov6.CallFunctionResponse{Result: req.Arguments[1]}, nil
	}
	return &tfprotov6.CallFunctionResponse{Result: &tfprotov6.DynamicValue{JSON: []byte("true")}}, nil
}
