package provider

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

var _ resource.ResourceWithMoveState = (*appResource)(nil)

// mover returns the id and the arguments for another provider's resource, or nil for a type that it does not know.
// It goes by the type's name, since OpenTofu does not say whose provider it is. Its error quotes nothing of the state.
type mover struct {
	read func(typeName string, state []byte) (attributes, error)
	// sources lists the types, for an error.
	sources string
}

var movers = map[string]mover{
	kubernetesApp: {movedFromKubernetes, "kubernetes_manifest, HashiCorp's resources that are one object each, kubectl_manifest and kustomization_resource"},
	helmApp:       {helmSource{}.moved, "helm_release"},
	marathonApp:   {movedFromMarathon, "marathon_app"},
}

// MoveState saves only the id and the arguments, because the provider is not configured yet. The refresh that follows reads the rest.
func (r *appResource) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{{StateMover: func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
		moved, err := r.kind.readMoved(req.SourceTypeName, req.SourceRawState.JSON)
		if report(&resp.Diagnostics, "Unable to move "+req.SourceTypeName+" to "+r.kind.typeName(), nil, err); err != nil {
			return
		}
		stateType, _ := resp.TargetState.Schema.Type().TerraformType(ctx).(tftypes.Object)
		values := attributes{}
		for name, attributeType := range stateType.AttributeTypes {
			values[name] = tftypes.NewValue(attributeType, nil)
		}
		maps.Copy(values, moved)
		resp.TargetState.Raw = tftypes.NewValue(stateType, values)
		setIdentity(resp.TargetIdentity, textOf(values["id"]))
	}}}
}

func (k resourceKind) readMoved(typeName string, state []byte) (attributes, error) {
	mover, moves := movers[k.name]
	if !moves {
		return nil, errors.New("this type takes no moved block from another: use a removed block and an import block")
	}
	moved, err := mover.read(typeName, state)
	if moved == nil && err == nil {
		err = errors.New("this type takes a moved block only from " + mover.sources)
	}
	return moved, err
}

// errForeignState is also the answer to the flat state of Terraform 0.11, which no CLI passes on.
var errForeignState = errors.New("its state does not name what it manages: apply with its own provider first, or use a removed block and an import block")

func movedFromMarathon(typeName string, state []byte) (attributes, error) {
	if typeName != "marathon_app" {
		return nil, nil
	}
	var old struct{ ID string }
	if json.Unmarshal(state, &old) != nil || old.ID == "" {
		return nil, errForeignState
	}
	return attributes{"id": text(old.ID)}, nil
}

// isUnreadMove reports whether a state is still as MoveState has left it.
func isUnreadMove(values attributes) bool {
	return isSet(values["id"]) && values["normalized"].IsNull() && definitionOf(values) == ""
}

// finishMove imports the app, and keeps the arguments that came with the move. It returns null if the app is gone.
func (r *appResource) finishMove(ctx context.Context, moved tftypes.Value, private privateState, diagnostics *diag.Diagnostics) tftypes.Value {
	timed, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	result, err := r.lifecycle().Move(timed, idOf(moved))
	if reportOn(idOf(moved), diagnostics, "Unable to read the moved app", result.Warnings, err); err != nil {
		return moved
	} else if result.State == nil {
		return tftypes.NewValue(moved.Type(), nil)
	}
	values := attributesOf(r.importedValue(moved.Type(), *result.State))
	for name, value := range attributesOf(moved) {
		if name != "id" && !value.IsNull() {
			values[name] = value
		}
	}
	if _, has := values[printedSource]; has {
		// The old resource may have hidden values that only its configuration marks as sensitive.
		values[printedSource] = optionalText("")
	}
	r.saveRecord(ctx, *result.State, private, diagnostics)
	if r.kind.source != nil {
		return r.withArguments(ctx, tftypes.NewValue(moved.Type(), values), false, diagnostics)
	}
	return tftypes.NewValue(moved.Type(), values)
}
