package submission

import (
	"maps"
	"math"
	"slices"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/shape"
)

// The shapes follow ApplicationSubmissionContextInfo and its parts in Hadoop 3.4.
var (
	anyInt  = shape.Integer(math.MinInt32, math.MaxInt32)
	natural = shape.Integer(0, math.MaxInt64)

	containerShape = shape.Record(shape.Fields{
		"commands":         wrapped("command", shape.ListOf(shape.Text)),
		"environment":      entries(shape.Value),
		"service-data":     entries(shape.Value),
		"application-acls": entries(shape.Value),
		"credentials":      shape.Record(shape.Fields{"tokens": entries(shape.Value), "secrets": entries(shape.Value)}),
		"local-resources": entries(shape.Record(shape.Fields{
			"resource":   shape.Text,
			"type":       shape.Enum("FILE", "ARCHIVE", "PATTERN"),
			"visibility": shape.Enum("PUBLIC", "PRIVATE", "APPLICATION"),
			"size":       shape.Integer(-1, math.MaxInt64),
			"timestamp":  shape.Integer(-1, math.MaxInt64),
			"pattern":    shape.Text,
		})),
	})

	submissionShape = shape.Record(shape.Fields{
		"application-id":                     shape.Ignored,
		"application-name":                   shape.Text,
		"application-type":                   shape.Text,
		"application-tags":                   wrapped("tag", shape.SetOf(shape.Text)),
		"queue":                              shape.Text,
		"priority":                           anyInt,
		"resource":                           shape.Record(shape.Fields{"memory": natural, "vCores": natural}),
		"am-container-spec":                  containerShape,
		"unmanaged-AM":                       shape.Boolean,
		"cancel-tokens-when-complete":        shape.Boolean,
		"max-app-attempts":                   anyInt,
		"attempt-failures-validity-interval": shape.Integer(math.MinInt64, math.MaxInt64),
		"app-node-label-expression":          shape.Text,
		"am-container-node-label-expression": shape.Text,
		"reservation-id":                     shape.Text,

		"keep-containers-across-application-attempts": shape.Boolean,
		"log-aggregation-context": shape.Record(shape.Fields{
			"log-include-pattern":               shape.Text,
			"log-exclude-pattern":               shape.Text,
			"rolled-log-include-pattern":        shape.Text,
			"rolled-log-exclude-pattern":        shape.Text,
			"log-aggregation-policy-class-name": shape.Text,
			"log-aggregation-policy-parameters": shape.Text,
		}),
	})
)

// wrapped is a list in the form {"name": [...]}, in which one item may stand alone.
// It also takes the list without its wrapper, which the server would read as empty.
func wrapped(name string, list shape.Shape) shape.Shape {
	record := shape.Record(shape.Fields{name: func(r *shape.Reader, node definition.Node, path definition.Path) definition.Node {
		if _, isList := definition.Items(node); !isList {
			node = definition.List{node}
		}
		return list(r, node, path)
	}})
	return func(r *shape.Reader, node definition.Node, path definition.Path) definition.Node {
		if _, isList := definition.Items(node); isList {
			node = definition.Object{name: node}
		}
		return record(r, node, path)
	}
}

// entries is a map in the form {"entry": [{"key": ..., "value": ...}]}.
// It also takes a plain mapping, which the server would read as empty.
func entries(value shape.Shape) shape.Shape {
	list := wrapped("entry", shape.KeyedBy("key", shape.Record(shape.Fields{"key": shape.Text, "value": value})))
	return func(r *shape.Reader, node definition.Node, path definition.Path) definition.Node {
		if object, isMapping := node.(definition.Object); isMapping && !isWrapper(object) {
			var items definition.List
			for _, key := range slices.Sorted(maps.Keys(object)) {
				if object[key] != nil {
					items = append(items, definition.Object{"key": key, "value": object[key]})
				}
			}
			node = items
		}
		return list(r, node, path)
	}
}

func isWrapper(object definition.Object) bool {
	_, isScalar := definition.ScalarText(object["entry"])
	return object["entry"] != nil && !isScalar
}
