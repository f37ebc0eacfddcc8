package provider

import (
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/lifecycle"
)

const (
	recordKey = "app"
	// takenOverAttribute is the entry of status.master.attributes that holds lifecycle.State's TakenOver.
	takenOverAttribute = "taken_over"
)

// privateState is the framework's private state, whose own type is internal.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func (r *appResource) loadState(ctx context.Context, values attributes, private privateState, diagnostics *diag.Diagnostics) lifecycle.State {
	state := lifecycle.State{
		Arguments:  readArguments(values, diagnostics),
		ID:         textOf(values["id"]),
		Normalized: textOf(values["normalized"]),
		Status:     statusSummary(values["status"]),
	}
	if keys := state.Status.Master.Attributes[takenOverAttribute]; keys != "" {
		state.TakenOver = strings.Split(keys, ",")
	}
	data, keyDiagnostics := private.GetKey(ctx, recordKey)
	diagnostics.Append(keyDiagnostics...)
	var err error
	state.Record, err = r.lifecycle().DecodeRecord(data, state.Arguments)
	report(diagnostics, "Unable to read the resource's state", nil, err)
	return state
}

func (r *appResource) saveRecord(ctx context.Context, state lifecycle.State, private privateState, diagnostics *diag.Diagnostics) {
	data, err := r.lifecycle().EncodeRecord(state)
	report(diagnostics, "Unable to save the resource's state", nil, err)
	diagnostics.Append(private.SetKey(ctx, recordKey, data)...)
}

// stateValues returns values with what lifecycle may have changed taken from state.
func stateValues(values attributes, state lifecycle.State) attributes {
	values = maps.Clone(values)
	values["id"], values["definition"], values["normalized"] = text(state.ID), text(state.Definition), text(state.Normalized)
	if namespace, has := values["namespace"]; has && textOf(namespace) != state.Scope {
		values["namespace"] = optionalText(state.Scope)
	}
	if state.Observed {
		if len(state.TakenOver) > 0 {
			state.Status.Master.Attributes[takenOverAttribute] = strings.Join(state.TakenOver, ",")
		}
		values["status"], values["endpoints"] = statusValue(state.Status), endpointsValue(state.Endpoints)
	}
	return values
}

// importedValues returns the attributes of a resource that has only just been found.
func importedValues(resourceType tftypes.Type, state lifecycle.State) attributes {
	values := attributes{}
	if object, ok := resourceType.(tftypes.Object); ok {
		for name, attributeType := range object.AttributeTypes {
			values[name] = tftypes.NewValue(attributeType, nil)
		}
	}
	values["last_change"] = lastChangeValue(lifecycle.LastChange{})
	return stateValues(values, state)
}

var identityType = tftypes.Object{AttributeTypes: map[string]tftypes.Type{"id": tftypes.String}}

func setIdentity(identity *tfsdk.ResourceIdentity, id string) {
	if identity != nil {
		identity.Raw = identityValue(id)
	}
}

func identityValue(id string) tftypes.Value {
	return tftypes.NewValue(identityType, attributes{"id": text(id)})
}

func idOf(value tftypes.Value) string {
	return textOf(attributesOf(value)["id"])
}
