package inprocess

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/test/history"
)

// instance is a resource in state. Its value is null if there is none.
type instance struct {
	value    tftypes.Value
	private  []byte
	identity *tfprotov6.ResourceIdentityData
	tainted  bool
}

// terraform makes the calls that Terraform's core makes for one resource, and holds the provider to the same contract.
type terraform struct {
	server           tfprotov6.ProviderServer
	provider, schema *tfprotov6.Schema
	null             tftypes.Value
	// output collects the diagnostics of the present command.
	output history.Output
}

func newTerraform(server tfprotov6.ProviderServer) *terraform {
	schemas := must(server.GetProviderSchema(context.Background(), &tfprotov6.GetProviderSchemaRequest{}))
	schema := schemas.ResourceSchemas[ResourceType]
	return &terraform{server: server, provider: schemas.Provider, schema: schema, null: tftypes.NewValue(schema.ValueType(), nil)}
}

// begin configures the provider anew, as each plan and each apply does.
func (t *terraform) begin() {
	t.output = history.Output{}
	empty := encode(parse([]byte("{}"), t.provider.ValueType()))
	t.report(must(t.server.ConfigureProvider(context.Background(), &tfprotov6.ConfigureProviderRequest{Config: empty})).Diagnostics)
}

func parse(text []byte, valueType tftypes.Type) tftypes.Value {
	return must((&tfprotov6.RawState{JSON: text}).Unmarshal(valueType))
}

func (t *terraform) report(diagnostics []*tfprotov6.Diagnostic) {
	for _, d := range diagnostics {
		if d.Severity == tfprotov6.DiagnosticSeverityError {
			t.fail(d.Summary + ": " + d.Detail)
		} else {
			t.output.Warnings = append(t.output.Warnings, d.Summary+": "+d.Detail)
		}
	}
}

func (t *terraform) fail(message string) { t.output.Errors = append(t.output.Errors, message) }

func (t *terraform) failed() bool { return len(t.output.Errors) > 0 }

func (t *terraform) decode(value *tfprotov6.DynamicValue) tftypes.Value {
	if value == nil {
		return t.null
	}
	return must(value.Unmarshal(t.null.Type()))
}

func (t *terraform) importState(id string) instance {
	resp := must(t.server.ImportResourceState(context.Background(), &tfprotov6.ImportResourceStateRequest{TypeName: ResourceType, ID: id}))
	if t.report(resp.Diagnostics); t.failed() {
		return instance{value: t.null}
	}
	imported := resp.ImportedResources[0]
	return t.read(imported.State, instance{private: imported.Private, identity: imported.Identity})
}

func (t *terraform) refresh(saved instance) instance {
	if saved.value.IsNull() {
		return saved
	}
	resp := must(t.server.UpgradeResourceState(context.Background(), &tfprotov6.UpgradeResourceStateRequest{
		TypeName: ResourceType, Version: t.schema.Version, RawState: &tfprotov6.RawState{JSON: toJSON(saved.value)},
	}))
	t.report(resp.Diagnostics)
	return t.read(resp.UpgradedState, saved)
}

func (t *terraform) read(state *tfprotov6.DynamicValue, saved instance) instance {
	resp := must(t.server.ReadResource(context.Background(), &tfprotov6.ReadResourceRequest{
		TypeName: ResourceType, CurrentState: state, Private: saved.private, CurrentIdentity: saved.identity,
	}))
	t.report(resp.Diagnostics)
	if value := t.decode(resp.NewState); !value.IsNull() {
		return instance{value, resp.Private, resp.NewIdentity, saved.tainted}
	}
	return instance{value: t.null}
}

// plan returns the planned instance, and whether the provider asks for a replace.
func (t *terraform) plan(prior instance, config tftypes.Value) (planned instance, replace bool) {
	configured, before, proposed := attributes(config), attributes(prior.value), attributes(config)
	for _, a := range t.schema.Block.Attributes {
		if a.WriteOnly {
			proposed[a.Name] = tftypes.NewValue(a.ValueType(), nil)
		} else if a.Computed && configured[a.Name].IsNull() && !prior.value.IsNull() {
			proposed[a.Name] = before[a.Name]
		}
	}
	resp := must(t.server.PlanResourceChange(context.Background(), &tfprotov6.PlanResourceChangeRequest{
		TypeName: ResourceType, Config: encode(config), ProposedNewState: encode(tftypes.NewValue(config.Type(), proposed)),
		PriorState: encode(prior.value), PriorPrivate: prior.private, PriorIdentity: prior.identity,
	}))
	if t.report(resp.Diagnostics); t.failed() {
		return prior, false
	}
	planned = instance{value: t.decode(resp.PlannedState), private: resp.PlannedPrivate, identity: resp.PlannedIdentity}
	after := attributes(planned.value)
	for _, a := range t.schema.Block.Attributes {
		if (!a.Computed || !configured[a.Name].IsNull()) && !same(after[a.Name], proposed[a.Name]) && (prior.value.IsNull() || !same(after[a.Name], before[a.Name])) {
			t.fail("Provider produced invalid plan: " + a.Name)
		}
	}
	// Terraform drops a path whose value does not change.
	return planned, !prior.value.IsNull() && slices.ContainsFunc(resp.RequiresReplace, func(path *tftypes.AttributePath) bool {
		name, _ := path.NextStep().(tftypes.AttributeName)
		return !same(before[string(name)], after[string(name)])
	})
}

// write plans again, as an apply does, and then creates or updates. It returns what Terraform saves.
func (t *terraform) write(ctx context.Context, prior instance, config, promised tftypes.Value) instance {
	planned, replace := t.plan(prior, config)
	if at := broken(promised, planned.value, "resource"); !t.failed() && (at != "" || replace) {
		t.fail("Provider produced inconsistent final plan: " + at)
	}
	if t.failed() {
		return prior
	}
	resp := must(t.server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: ResourceType, Config: encode(config), PriorState: encode(prior.value),
		PlannedState: encode(planned.value), PlannedPrivate: planned.private, PlannedIdentity: planned.identity,
	}))
	t.report(resp.Diagnostics)
	value, tolerated := t.decode(resp.NewState), resp.UnsafeToUseLegacyTypeSystem //nolint:staticcheck // Terraform reads it
	if at := broken(planned.value, value, "resource"); at != "" && !t.failed() && !tolerated || !value.IsFullyKnown() {
		t.fail("Provider produced inconsistent result after apply: " + at)
	}
	if value.IsNull() {
		return prior
	}
	return instance{parse(toJSON(value), value.Type()), resp.Private, resp.NewIdentity, t.failed() && prior.value.IsNull()}
}

// deleteForReplace gives the provider no private state, as Terraform does not.
func (t *terraform) deleteForReplace(ctx context.Context, prior instance) instance {
	resp := must(t.server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: ResourceType, Config: encode(t.null), PriorState: encode(prior.value), PlannedState: encode(t.null),
	}))
	if t.report(resp.Diagnostics); !t.failed() {
		return instance{value: t.null}
	}
	if value := t.decode(resp.NewState); !value.IsNull() {
		prior.value, prior.private = value, resp.Private
	}
	return prior
}
