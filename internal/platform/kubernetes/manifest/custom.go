package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// MayMatchBySchema reports whether only a custom kind's schema can tell if two normal forms mean the
// same: each difference may be a default that is now left out, or a quantity in another spelling.
func MayMatchBySchema(running, wanted definition.Object) bool {
	differences := definition.Diff(running, wanted)
	return KeyOf(wanted).builtin() == "" && len(differences) > 0 && !slices.ContainsFunc(differences, func(difference definition.Difference) bool {
		from, wasQuantity := parseQuantity(difference.From)
		to, isQuantity := parseQuantity(difference.To)
		return difference.Path.Under("metadata") || difference.To != nil && (!wasQuantity || !isQuantity || from.Cmp(to) != 0)
	})
}

// MatchBySchema reports whether two custom objects mean the same under their kind's OpenAPI schema.
func MatchBySchema(running, wanted, schema definition.Object) bool {
	return definition.Equal(bySchema(running, schema), bySchema(wanted, schema))
}

// SchemaIn returns the schema of an object's version from the CRD of its kind, if that is among the objects.
func SchemaIn(objects []app.Object, object definition.Object) definition.Object {
	key := KeyOf(object)
	for _, crd := range objects {
		if KeyOf(crd.Normal).builtin() != kindCRD || definedKind(crd.Normal) != (Key{Group: key.Group, Kind: key.Kind}) {
			continue
		}
		for _, version := range definition.Objects(crd.Normal, "spec", "versions") {
			if object["apiVersion"] == key.Group+"/"+definition.At[string](version, "name") {
				return objectAt(version, "schema", "openAPIV3Schema")
			}
		}
	}
	return nil
}

// bySchema returns a value with its defaults filled in and its nulls dropped, as the server does, and with one spelling for each quantity.
func bySchema(node definition.Node, schema definition.Object) definition.Node {
	if schema == nil {
		return node
	}
	if items, isList := definition.Items(node); isList {
		filled := make(definition.List, len(items))
		for i, item := range items {
			filled[i] = bySchema(item, objectAt(schema, "items"))
		}
		return filled
	}
	object, isObject := node.(definition.Object)
	if !isObject {
		// A schema has no type for quantities. controller-gen gives each this flag and a pattern with the suffixes.
		if schema["x-kubernetes-int-or-string"] == true && strings.Contains(definition.At[string](schema, "pattern"), "[KMGTPE]i") {
			return canonicalQuantity(node, formQuantity)
		}
		return node
	}
	filled, properties := definition.Object{}, objectAt(schema, "properties")
	for name, value := range object {
		field := objectAt(properties, name)
		if field == nil {
			field = objectAt(schema, "additionalProperties")
		}
		if value != nil || field == nil || field["nullable"] == true {
			filled[name] = bySchema(value, field)
		}
	}
	for name := range properties {
		field := objectAt(properties, name)
		if _, isSet := filled[name]; !isSet && field["default"] != nil {
			filled[name] = bySchema(field["default"], field)
		}
	}
	return filled
}
