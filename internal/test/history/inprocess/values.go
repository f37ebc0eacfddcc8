package inprocess

import (
	"encoding/json"
	"maps"
	"math/big"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// must is for the steps that only a fault in this package, or a broken protocol, can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func as[T any](value tftypes.Value) T {
	var result T
	err := value.As(&result)
	return must(result, err)
}

func attributes(value tftypes.Value) map[string]tftypes.Value {
	return maps.Clone(as[map[string]tftypes.Value](value))
}

func encode(value tftypes.Value) *tfprotov6.DynamicValue {
	return new(must(tfprotov6.NewDynamicValue(value.Type(), value)))
}

// toJSON writes a value as the state file has it, with null for what is unknown.
func toJSON(value tftypes.Value) json.RawMessage {
	if !value.IsKnown() || value.IsNull() {
		return json.RawMessage("null")
	}
	switch value.Type().(type) {
	case tftypes.Object, tftypes.Map:
		fields := map[string]json.RawMessage{}
		for name, field := range as[map[string]tftypes.Value](value) {
			fields[name] = toJSON(field)
		}
		return must(json.Marshal(fields))
	case tftypes.List, tftypes.Set, tftypes.Tuple:
		items := []json.RawMessage{}
		for _, item := range as[[]tftypes.Value](value) {
			items = append(items, toJSON(item))
		}
		return must(json.Marshal(items))
	}
	switch {
	case value.Type().Is(tftypes.Number):
		number := as[big.Float](value)
		return json.RawMessage(number.Text('f', -1))
	case value.Type().Is(tftypes.Bool):
		return must(json.Marshal(as[bool](value)))
	}
	return must(json.Marshal(as[string](value)))
}

// broken returns the path of a known value in promised that actual does not keep, or "".
func broken(promised, actual tftypes.Value, path string) string {
	if !promised.IsKnown() {
		return ""
	}
	if _, isObject := promised.Type().(tftypes.Object); isObject && !promised.IsNull() && actual.IsKnown() && !actual.IsNull() {
		fields := as[map[string]tftypes.Value](actual)
		for name, field := range as[map[string]tftypes.Value](promised) {
			if at := broken(field, fields[name], path+"."+name); at != "" {
				return at
			}
		}
		return ""
	}
	if promised.IsFullyKnown() && !same(promised, actual) {
		return path
	}
	return ""
}

// same is much faster than Value.Equal, which walks to each path from the root.
func same(a, b tftypes.Value) bool {
	return a.IsFullyKnown() && b.IsFullyKnown() && string(toJSON(a)) == string(toJSON(b))
}
