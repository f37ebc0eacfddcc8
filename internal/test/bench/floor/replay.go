package main

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// floor leaves the schemas to the real server.
type floor struct {
	tfprotov6.ProviderServer
	recorded func() recording
}

// recording is the one resource or data source in recorded.tfstate, which the benchmark puts beside the configuration.
type recording struct {
	instances []instance
	stateType tftypes.Type
	// first has the attributes of the first instance, which stands for all in a plan and an apply.
	first func() attributes
}

type instance struct {
	Attributes json.RawMessage
	Identity   struct {
		ID string `json:"id"`
	}
	Private []byte
}

type attributes = map[string]tftypes.Value

func newFloor(ours tfprotov6.ProviderServer) *floor {
	return &floor{ours, sync.OnceValue(func() recording {
		var state struct {
			Resources []struct {
				Mode, Type string
				Instances  []instance
			}
		}
		check(json.Unmarshal(must(os.ReadFile("recorded.tfstate")), &state))
		resource, schemas := state.Resources[0], must(ours.GetProviderSchema(context.Background(), &tfprotov6.GetProviderSchemaRequest{}))
		schema := schemas.ResourceSchemas[resource.Type]
		if resource.Mode == "data" {
			schema = schemas.DataSourceSchemas[resource.Type]
		}
		r := recording{instances: resource.Instances, stateType: schema.ValueType()}
		r.first = sync.OnceValue(func() attributes { return r.decode(r.instances[0].state()) })
		return r
	})}
}

// PlanResourceChange knows all but the status beforehand, as the real provider does.
func (f *floor) PlanResourceChange(_ context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	resp := &tfprotov6.PlanResourceChangeResponse{PlannedState: req.ProposedNewState, PlannedPrivate: req.PriorPrivate, PlannedIdentity: req.PriorIdentity}
	if bytes.Equal(req.PriorState.MsgPack, req.ProposedNewState.MsgPack) || must(req.ProposedNewState.IsNull()) {
		return resp, nil
	}
	r := f.recorded()
	planned := r.decode(req.ProposedNewState)
	for name, value := range planned {
		if name == "status" {
			planned[name] = tftypes.NewValue(value.Type(), tftypes.UnknownValue)
		} else if value.IsNull() {
			planned[name] = r.first()[name]
		}
	}
	resp.PlannedState = r.encode(planned)
	return resp, nil
}

func (f *floor) ApplyResourceChange(_ context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	if must(req.PlannedState.IsNull()) {
		return &tfprotov6.ApplyResourceChangeResponse{NewState: req.PlannedState}, nil
	}
	r := f.recorded()
	applied := r.decode(req.PlannedState)
	applied["status"] = r.first()["status"]
	return &tfprotov6.ApplyResourceChangeResponse{NewState: r.encode(applied), NewIdentity: r.instances[0].identity(), Private: r.instances[0].Private}, nil
}

func (f *floor) ReadDataSource(context.Context, *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	return &tfprotov6.ReadDataSourceResponse{State: f.recorded().instances[0].state()}, nil
}

func (f *floor) ImportResourceState(_ context.Context, req *tfprotov6.ImportResourceStateRequest) (*tfprotov6.ImportResourceStateResponse, error) {
	all := f.recorded().instances
	found := all[slices.IndexFunc(all, func(i instance) bool { return i.Identity.ID == req.ID })]
	return &tfprotov6.ImportResourceStateResponse{ImportedResources: []*tfprotov6.ImportedResource{
		{TypeName: req.TypeName, State: found.state(), Identity: found.identity(), Private: found.Private},
	}}, nil
}

func (f *floor) ListResource(context.Context, *tfprotov6.ListResourceRequest) (*tfprotov6.ListResourceServerStream, error) {
	return &tfprotov6.ListResourceServerStream{Results: func(yield func(tfprotov6.ListResourceResult) bool) {
		for _, found := range f.recorded().instances {
			if !yield(tfprotov6.ListResourceResult{DisplayName: found.Identity.ID, Resource: found.state(), Identity: found.identity()}) {
				return
			}
		}
	}}, nil
}

func (i instance) state() *tfprotov6.DynamicValue { return &tfprotov6.DynamicValue{JSON: i.Attributes} }

func (i instance) identity() *tfprotov6.ResourceIdentityData {
	return &tfprotov6.ResourceIdentityData{IdentityData: &tfprotov6.DynamicValue{JSON: must(json.Marshal(i.Identity))}}
}

func (r recording) decode(value *tfprotov6.DynamicValue) attributes {
	var values attributes
	check(must(value.Unmarshal(r.stateType)).As(&values))
	return maps.Clone(values)
}

func (r recording) encode(values attributes) *tfprotov6.DynamicValue {
	return new(must(tfprotov6.NewDynamicValue(r.stateType, tftypes.NewValue(r.stateType, values))))
}

// check ends the floor, which fails the command that the benchmark runs.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
