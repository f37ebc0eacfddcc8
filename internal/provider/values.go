package provider

import (
	"context"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// attributes is an object or map in Terraform's wire form. The provider reads
// and writes that form, because the framework's reflection would take most of a large plan's time.
type attributes = map[string]tftypes.Value

// The readers below return the zero value for null and unknown. The schema
// guarantees the type, so those are the only ways in which As can fail.

func attributesOf(value tftypes.Value) attributes {
	var parts attributes
	_ = value.As(&parts)
	// As shares the value's own map.
	return maps.Clone(parts)
}

func elementsOf(value tftypes.Value) (elements []tftypes.Value) {
	_ = value.As(&elements)
	return elements
}

func textOf(value tftypes.Value) (text string) {
	_ = value.As(&text)
	return text
}

func flagOf(value tftypes.Value) (flag bool) {
	_ = value.As(&flag)
	return flag
}

func intOf(value tftypes.Value) int {
	var number big.Float
	_ = value.As(&number)
	whole, _ := number.Int64()
	return int(whole)
}

// textsOf leaves out null and unknown elements.
func textsOf(value tftypes.Value) map[string]string {
	texts := map[string]string{}
	for name, element := range attributesOf(value) {
		if isSet(element) {
			texts[name] = textOf(element)
		}
	}
	return texts
}

func isSet(value tftypes.Value) bool {
	return value.IsKnown() && !value.IsNull()
}

func text(value string) tftypes.Value {
	return tftypes.NewValue(tftypes.String, value)
}

// optionalText makes the empty string null.
func optionalText[T ~string](value T) tftypes.Value {
	if value == "" {
		return tftypes.NewValue(tftypes.String, nil)
	}
	return text(string(value))
}

func flag(value bool) tftypes.Value {
	return tftypes.NewValue(tftypes.Bool, value)
}

func number(value int) tftypes.Value {
	return tftypes.NewValue(tftypes.Number, value)
}

func optionalNumber(value *int) tftypes.Value {
	if value == nil {
		return tftypes.NewValue(tftypes.Number, nil)
	}
	return number(*value)
}

// listValue and mapValue make nil empty, never null, so that expressions need no guard.
func listValue[T any](elementType tftypes.Type, items []T, convert func(T) tftypes.Value) tftypes.Value {
	elements := make([]tftypes.Value, len(items))
	for i, item := range items {
		elements[i] = convert(item)
	}
	return tftypes.NewValue(tftypes.List{ElementType: elementType}, elements)
}

func mapValue[T any](elementType tftypes.Type, items map[string]T, convert func(T) tftypes.Value) tftypes.Value {
	elements := make(attributes, len(items))
	for key, item := range items {
		elements[key] = convert(item)
	}
	return tftypes.NewValue(tftypes.Map{ElementType: elementType}, elements)
}

// output describes a computed attribute once, for resources, data sources and the type of its values.
type output struct {
	help  string
	shape shape
	// parts are the attributes of an object, or of each element.
	parts outputs
}

type outputs map[string]output

type shape int

const (
	aText shape = iota
	aNumber
	aFlag
	aTextMap
	aNumberMap
	aNumberList
	anObject
	anObjectList
	anObjectMap
)

func (o outputs) wireType() tftypes.Type { return o.objectType().TerraformType(context.Background()) }

func (o outputs) objectType() types.ObjectType {
	object := types.ObjectType{AttrTypes: map[string]attr.Type{}}
	for name, attribute := range o.forResource() {
		object.AttrTypes[name] = attribute.GetType()
	}
	return object
}

func (o outputs) forResource() map[string]schema.Attribute {
	result := make(map[string]schema.Attribute, len(o))
	for name, output := range o {
		result[name] = output.forResource()
	}
	return result
}

func (o output) forResource() schema.Attribute {
	// A list or map of objects is a plain type, not a nested attribute, which `terraform test` cannot mock: Terraform 1.15
	// refuses a list and silently empties a map (hashicorp/terraform#38369).
	switch o.shape {
	case anObjectList:
		return schema.ListAttribute{Computed: true, MarkdownDescription: o.helpWithParts("  "), ElementType: o.parts.objectType()}
	case anObjectMap:
		return schema.MapAttribute{Computed: true, MarkdownDescription: o.helpWithParts("  "), ElementType: o.parts.objectType()}
	case anObject:
		return schema.SingleNestedAttribute{Computed: true, MarkdownDescription: o.help, Attributes: o.parts.forResource()}
	default:
		return o.withoutParts()
	}
}

// helpWithParts adds each part's help as a Markdown list, since the attributes of a plain type have no descriptions.
func (o output) helpWithParts(indent string) string {
	lines := []string{o.help}
	for _, name := range slices.Sorted(maps.Keys(o.parts)) {
		lines = append(lines, indent+"- `"+name+"`: "+o.parts[name].helpWithParts(indent+"  "))
	}
	return strings.Join(lines, "\n")
}

func (o output) withoutParts() schema.Attribute {
	return [...]schema.Attribute{
		aText:       schema.StringAttribute{Computed: true, MarkdownDescription: o.help},
		aNumber:     schema.Int64Attribute{Computed: true, MarkdownDescription: o.help},
		aFlag:       schema.BoolAttribute{Computed: true, MarkdownDescription: o.help},
		aTextMap:    schema.MapAttribute{Computed: true, MarkdownDescription: o.help, ElementType: types.StringType},
		aNumberMap:  schema.MapAttribute{Computed: true, MarkdownDescription: o.help, ElementType: types.Int64Type},
		aNumberList: schema.ListAttribute{Computed: true, MarkdownDescription: o.help, ElementType: types.Int64Type},
	}[o.shape]
}

func (o outputs) forDataSource() map[string]dataschema.Attribute {
	result := make(map[string]dataschema.Attribute, len(o))
	for name, output := range o {
		// Both packages' Attribute is the same interface.
		result[name] = output.forResource()
	}
	return result
}
