package provider

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// frameworkServer is what the provider uses of the framework's server.
type frameworkServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

// server is the framework's server, but it answers the calls that every plan makes for an unchanged or new resource
// by itself, with the same code. The framework would walk each nested value several times per call, in search of
// defaults, plan modifiers and custom types. That takes most of a large plan's time, and our resources have none.
type server struct {
	frameworkServer
	resources map[string]typedResource
	// validSettings holds the settings that the framework has accepted.
	validSettings sync.Map
}

type typedResource struct {
	servedResource
	stateType tftypes.Type
	schema    schema.Schema
}

// NewServer returns the provider, to be served by protocol 6.
func NewServer(version string) tfprotov6.ProviderServer {
	return newServer(newProvider(version, platforms()))
}

func newServer(p *appProvider) *server {
	s := &server{resources: map[string]typedResource{}}
	s.frameworkServer, _ = providerserver.NewProtocol6(p)().(frameworkServer) // It always is one.
	ctx := context.Background()
	for _, r := range p.resources() {
		var described resource.SchemaResponse
		r.served().Schema(ctx, resource.SchemaRequest{}, &described)
		s.resources[r.kind.typeName()] = typedResource{r.served(), described.Schema.Type().TerraformType(ctx), described.Schema}
	}
	return s
}

// UpgradeResourceState empties last_change, so that a plan prints nothing of the apply before it. Terraform takes the
// answer for the previous run's state, whereas the same change in ReadResource would be drift. It has already
// dropped the attributes that the schema lacks, and takes missing ones for null.
func (s *server) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	r, known := s.resources[req.TypeName]
	if !known || req.Version != r.schema.Version || req.RawState == nil || req.RawState.JSON == nil {
		return s.frameworkServer.UpgradeResourceState(ctx, req)
	}
	var state map[string]json.RawMessage
	if err := json.Unmarshal(req.RawState.JSON, &state); err != nil || state == nil {
		return s.frameworkServer.UpgradeResourceState(ctx, req)
	}
	state["last_change"] = emptyLastChange
	dropStaleSource(state)
	// json.Marshal would scan each value again.
	upgraded := make([]byte, 0, len(req.RawState.JSON)+len(emptyLastChange))
	separator := byte('{')
	for name, value := range state {
		upgraded = append(append(strconv.AppendQuote(append(upgraded, separator), name), ':'), value...)
		separator = ','
	}
	return &tfprotov6.UpgradeResourceStateResponse{UpgradedState: &tfprotov6.DynamicValue{JSON: append(upgraded, '}')}}, nil
}

type departureKey struct{}

// allowDeparture lets the apply under the context return a value that differs from its plan.
func allowDeparture(ctx context.Context) {
	if allowed, ok := ctx.Value(departureKey{}).(*bool); ok {
		*allowed = true
	}
}

// ApplyResourceChange passes allowDeparture on as the protocol's flag for SDKv2 providers. With it, Terraform
// logs a result that differs from the plan and saves it, where it would report an "inconsistent result".
func (s *server) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	allowed := false
	resp, err := s.frameworkServer.ApplyResourceChange(context.WithValue(ctx, departureKey{}, &allowed), req)
	if resp != nil {
		resp.UnsafeToUseLegacyTypeSystem = allowed //nolint:staticcheck // nothing else lets state have a status that is fresher than the plan's
	}
	return resp, err
}

func (s *server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	r, known := s.resources[req.TypeName]
	private, plain := decodePrivate(req.Private)
	if !known || !plain || req.CurrentState == nil {
		return s.frameworkServer.ReadResource(ctx, req)
	}
	state, err := req.CurrentState.Unmarshal(r.stateType)
	if err != nil {
		return nil, fmt.Errorf("decoding the state: %w", err)
	}
	var diagnostics diag.Diagnostics
	resp := &tfprotov6.ReadResourceResponse{
		NewState:    encodeValue(r.refresh(ctx, state, private, &diagnostics), &diagnostics),
		NewIdentity: &tfprotov6.ResourceIdentityData{IdentityData: encodeValue(identityValue(idOf(state)), &diagnostics)},
	}
	resp.Diagnostics = encodeDiagnostics(diagnostics)
	resp.Private, err = json.Marshal(private)
	return resp, err
}

// PlanResourceChange leaves a changed configuration to the framework, which then marks the computed values as unknown.
func (s *server) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	r, known := s.resources[req.TypeName]
	if known && isCreate(req) {
		return r.planCreate(ctx, req)
	}
	private, plain := decodePrivate(req.PriorPrivate)
	before, after := req.PriorState, req.ProposedNewState
	unchanged := before != nil && after != nil && len(before.MsgPack) > 0 && bytes.Equal(before.MsgPack, after.MsgPack)
	if !known || !plain || req.Config == nil || !unchanged {
		return s.frameworkServer.PlanResourceChange(ctx, req)
	}
	state, stateErr := before.Unmarshal(r.stateType)
	config, configErr := req.Config.Unmarshal(r.stateType)
	if err := errors.Join(stateErr, configErr); err != nil {
		return nil, fmt.Errorf("decoding the state and the configuration: %w", err)
	}
	var diagnostics diag.Diagnostics
	planned := r.plan(ctx, proposal{config: config, state: state, proposed: state}, private, &diagnostics)
	resp := &tfprotov6.PlanResourceChangeResponse{PlannedState: before, PlannedPrivate: req.PriorPrivate, PlannedIdentity: req.PriorIdentity}
	if !planned.isEmpty {
		resp.PlannedState = encodeValue(planned.value, &diagnostics)
	}
	if planned.replacedBy != "" {
		resp.RequiresReplace = []*tftypes.AttributePath{tftypes.NewAttributePath().WithAttributeName(planned.replacedBy)}
	}
	resp.Diagnostics = encodeDiagnostics(diagnostics)
	return resp, nil
}

// wirePrivate is private state in the form that the framework saves.
type wirePrivate map[string][]byte

// importMark is the framework's note, from an import to the read after it, that the identity may change. Ours always may.
const importMark = ".import_before_read"

// decodePrivate also reports whether the data holds our record, and nothing that only the framework understands.
func decodePrivate(data []byte) (wirePrivate, bool) {
	var private wirePrivate
	err := json.Unmarshal(data, &private)
	delete(private, importMark)
	return private, err == nil && len(private) == 1+min(len(private[refreshKey]), 1) && private[recordKey] != nil
}

func (p wirePrivate) GetKey(_ context.Context, key string) ([]byte, diag.Diagnostics) {
	return p[key], nil
}

func (p wirePrivate) SetKey(_ context.Context, key string, value []byte) diag.Diagnostics {
	p[key] = value
	return nil
}

func encodeValue(value tftypes.Value, diagnostics *diag.Diagnostics) *tfprotov6.DynamicValue {
	encoded, err := tfprotov6.NewDynamicValue(value.Type(), value)
	report(diagnostics, "Unable to save the resource's state", nil, err)
	return &encoded
}

// encodeDiagnostics keeps no attribute paths. Only invalid arguments have one, and validation has refused those.
func encodeDiagnostics(diagnostics diag.Diagnostics) []*tfprotov6.Diagnostic {
	var encoded []*tfprotov6.Diagnostic
	for _, diagnostic := range diagnostics {
		severity := tfprotov6.DiagnosticSeverityWarning
		if diagnostic.Severity() == diag.SeverityError {
			severity = tfprotov6.DiagnosticSeverityError
		}
		encoded = append(encoded, &tfprotov6.Diagnostic{Severity: severity, Summary: diagnostic.Summary(), Detail: diagnostic.Detail()})
	}
	return encoded
}

// largeDefinitionBytes is the size from which a definition's trees make the startup package's rare collections cost too much memory.
const largeDefinitionBytes = 1 << 20

// collectOften puts Go's usual pace of garbage collection back.
var collectOften = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(100)
	}
})
