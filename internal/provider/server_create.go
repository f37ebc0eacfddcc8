package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// isCreate is false for the create of a replace, whose private state the framework passes on.
func isCreate(req *tfprotov6.PlanResourceChangeRequest) bool {
	if req.Config == nil || req.PriorState == nil || req.ProposedNewState == nil || len(req.PriorPrivate) > 0 {
		return false
	}
	isNew, priorErr := req.PriorState.IsNull()
	goes, proposedErr := req.ProposedNewState.IsNull()
	return isNew && !goes && priorErr == nil && proposedErr == nil
}

// planCreate prepares the proposal as the framework would, in one pass over the top-level attributes. Terraform plans
// each new resource twice, and the framework's walks would take most of that time.
func (r typedResource) planCreate(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	config, configErr := req.Config.Unmarshal(r.stateType)
	proposed, proposedErr := req.ProposedNewState.Unmarshal(r.stateType)
	if err := errors.Join(configErr, proposedErr); err != nil {
		return nil, fmt.Errorf("decoding the configuration and the proposed state: %w", err)
	}
	configured, values := attributesOf(config), attributesOf(proposed)
	for name, attribute := range r.schema.Attributes {
		switch valueType := values[name].Type(); {
		case attribute.IsWriteOnly():
			values[name] = tftypes.NewValue(valueType, nil)
		case attribute.IsComputed() && configured[name].IsNull():
			values[name] = unknown(valueType)
		}
	}
	var diagnostics diag.Diagnostics
	private := wirePrivate{}
	planned := r.plan(ctx, proposal{config: config, state: tftypes.NewValue(r.stateType, nil), proposed: tftypes.NewValue(r.stateType, values)}, private, &diagnostics)
	resp := &tfprotov6.PlanResourceChangeResponse{PlannedState: encodeValue(planned.value, &diagnostics), PlannedIdentity: req.PriorIdentity}
	resp.Diagnostics = encodeDiagnostics(diagnostics)
	var err error
	if len(private) > 0 {
		resp.PlannedPrivate, err = json.Marshal(private)
	}
	return resp, err
}
