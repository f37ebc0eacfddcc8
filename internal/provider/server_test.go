package provider

import (
	"context"
	"reflect"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

// The server skips the framework for an unchanged or new resource, and would skip these with it.
func TestResourcesUseNothingThatTheServerSkips(t *testing.T) {
	t.Parallel()
	var check func(place string, attributes reflect.Value, configured bool)
	check = func(place string, attributes reflect.Value, configured bool) {
		for name, entry := range attributes.Seq2() {
			attribute, place := entry.Elem(), place+"."+name.String()
			for _, feature := range []string{"Default", "PlanModifiers"} {
				if !attribute.FieldByName(feature).IsZero() {
					t.Errorf("%s has %s", place, feature)
				}
			}
			if flags, _ := entry.Interface().(schema.Attribute); configured && (flags.IsComputed() || flags.IsWriteOnly()) {
				t.Errorf("%s is computed or write-only, inside an argument", place)
			}
			isArgument := attribute.FieldByName("Optional").Bool() || attribute.FieldByName("Required").Bool()
			if element := attribute.FieldByName("NestedObject"); element.IsValid() {
				attribute = element
			}
			if nested := attribute.FieldByName("Attributes"); nested.IsValid() {
				check(place, nested, isArgument)
			}
		}
	}
	for _, r := range newProvider("test", platforms()).resources() {
		var described resource.SchemaResponse
		r.served().Schema(context.Background(), resource.SchemaRequest{}, &described)
		check(r.kind.typeName(), reflect.ValueOf(described.Schema.Attributes), false)
	}
}
