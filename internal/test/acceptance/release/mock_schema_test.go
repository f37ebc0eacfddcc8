package release

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclsimple"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// Terraform makes up what a mock lacks and drops what it has too many of, so no run of `terraform test` would tell.
func TestTheMockFileMatchesTheSchema(t *testing.T) {
	m := newTestedModule(t, programs.Terraform)
	var schemas tfjson.ProviderSchemas
	require.NoError(t, json.Unmarshal([]byte(m.Run("providers", "schema", "-json").ExpectExit(0).Stdout), &schemas))
	schema, mocks := schemas.Schemas[tfcli.Source], m.Read(mockFile)
	require.Empty(t, mockFaults(t, schema, mocks), "update examples/testing/"+mockFile)

	for _, edit := range []struct{ old, replacement, fault string }{
		{`"appdeploy_cluster"`, `"appdeploy_gone"`, "data.appdeploy_cluster is missing"},
		{`"appdeploy_yarn_job"`, `"appdeploy_gone"`, "resource.appdeploy_gone is not in the schema"},
		{"ports = [10000], ", "", "resource.appdeploy_marathon_app.endpoints[*].ports is missing"},
		{"restarts = 0", `restarts = "none"`, "data.appdeploy_kubernetes_app.instances[*].containers[*].restarts is no number"},
	} {
		require.Contains(t, mockFaults(t, schema, strings.Replace(mocks, edit.old, edit.replacement, 1)), edit.fault)
	}
}

type mockBlock struct {
	Type     string    `hcl:"type,label"`
	Defaults cty.Value `hcl:"defaults"`
}

func mockFaults(t *testing.T, schema *tfjson.ProviderSchema, text string) []string {
	t.Helper()
	var file struct {
		Resources   []mockBlock `hcl:"mock_resource,block"`
		DataSources []mockBlock `hcl:"mock_data,block"`
	}
	require.NoError(t, hclsimple.Decode("mocks.hcl", []byte(text), nil, &file))
	compare := func(kind string, blocks []mockBlock, schemas map[string]*tfjson.Schema) []string {
		values, types := map[string]cty.Value{}, map[string]cty.Type{}
		for _, block := range blocks {
			values[block.Type] = block.Defaults
		}
		for name, schema := range schemas {
			types[name] = computedType(t, schema.Block.Attributes)
		}
		return mismatches(kind, cty.ObjectVal(values), cty.Object(types))
	}
	return append(compare("resource", file.Resources, schema.ResourceSchemas), compare("data", file.DataSources, schema.DataSourceSchemas)...)
}

// computedType is the type of what a mock has to give.
func computedType(t *testing.T, attributes map[string]*tfjson.SchemaAttribute) cty.Type {
	types := map[string]cty.Type{}
	for name, attribute := range attributes {
		switch nested := attribute.AttributeNestedType; {
		case !attribute.Computed:
		case nested == nil:
			types[name] = attribute.AttributeType
		default:
			require.Equal(t, tfjson.SchemaNestingModeSingle, nested.NestingMode, "Terraform cannot mock %s, a list or map of nested attributes", name)
			types[name] = computedType(t, nested.Attributes)
		}
	}
	return cty.Object(types)
}

func mismatches(path string, value cty.Value, want cty.Type) (faults []string) {
	got := value.Type()
	switch {
	case want.IsPrimitiveType() && (value.IsNull() || got == want):
	case want.IsObjectType() && got.IsObjectType():
		for _, name := range slices.Sorted(maps.Keys(want.AttributeTypes())) {
			if got.HasAttribute(name) {
				faults = append(faults, mismatches(path+"."+name, value.GetAttr(name), want.AttributeType(name))...)
			} else {
				faults = append(faults, path+"."+name+" is missing")
			}
		}
		for name := range got.AttributeTypes() {
			if !want.HasAttribute(name) {
				faults = append(faults, path+"."+name+" is not in the schema")
			}
		}
	case want.IsMapType() && got.IsObjectType(), want.IsListType() && got.IsTupleType():
		for _, element := range value.AsValueSlice() {
			faults = append(faults, mismatches(path+"[*]", element, want.ElementType())...)
		}
	default:
		faults = append(faults, fmt.Sprintf("%s is no %s", path, want.FriendlyName()))
	}
	return faults
}
