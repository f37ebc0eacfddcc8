package submission

import (
	"maps"
	"math"
	"slices"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
)

// The types follow ApplicationSubmissionContextInfo and its parts in Hadoop 3.4.
var (
	text    = schema.Type{Kind: schema.String}
	flag    = schema.Type{Kind: schema.Boolean, Default: false}
	anyInt  = schema.IntegerIn(math.MinInt32, math.MaxInt32).Or(definition.Int(0))
	natural = schema.IntegerIn(0, math.MaxInt64)

	containerType = schema.RecordOf(schema.Fields{
		"commands":         wrapped("command", schema.ListOf(text)),
		"environment":      entries(text.EvenEmpty()),
		"service-data":     entries(text.EvenEmpty()),
		"application-acls": entries(text.EvenEmpty()),
		"credentials":      schema.RecordOf(schema.Fields{"tokens": entries(text.EvenEmpty()), "secrets": entries(text.EvenEmpty())}),
		"local-resources": entries(schema.RecordOf(schema.Fields{
			"resource":   text,
			"type":       schema.OneOf("FILE", "ARCHIVE", "PATTERN"),
			"visibility": schema.OneOf("PUBLIC", "PRIVATE", "APPLICATION"),
			"size":       schema.IntegerIn(-1, math.MaxInt64),
			"timestamp":  schema.IntegerIn(-1, math.MaxInt64),
			"pattern":    text,
		})),
	})

	submissionType = schema.RecordOf(schema.Fields{
		"application-id":                     {Kind: schema.Ignored},
		"application-name":                   text,
		"application-type":                   text.Or("YARN"),
		"application-tags":                   wrapped("tag", schema.SetOf(text)),
		"queue":                              text,
		"priority":                           anyInt,
		"resource":                           schema.RecordOf(schema.Fields{"memory": natural, "vCores": natural}),
		"am-container-spec":                  containerType,
		"unmanaged-AM":                       flag,
		"cancel-tokens-when-complete":        flag.Or(true),
		"max-app-attempts":                   anyInt,
		"attempt-failures-validity-interval": schema.IntegerIn(math.MinInt64, math.MaxInt64).Or(definition.Int(-1)),
		"app-node-label-expression":          text,
		"am-container-node-label-expression": text,
		"reservation-id":                     text,

		"keep-containers-across-application-attempts": flag,
		"log-aggregation-context": schema.RecordOf(schema.Fields{
			"log-include-pattern":               text,
			"log-exclude-pattern":               text,
			"rolled-log-include-pattern":        text,
			"rolled-log-exclude-pattern":        text,
			"log-aggregation-policy-class-name": text,
			"log-aggregation-policy-parameters": text,
		}),
	})
)

// wrapped is a list in the form {"name": [...]}, in which one item may stand alone.
// It also takes the list without its wrapper, which the server would read as empty.
func wrapped(name string, list schema.Type) schema.Type {
	list.Convert = func(node definition.Node) (definition.Node, error) {
		if _, isList := definition.Items(node); !isList {
			node = definition.List{node}
		}
		return node, nil
	}
	wrapper := schema.RecordOf(schema.Fields{name: list})
	wrapper.Convert = func(node definition.Node) (definition.Node, error) {
		if _, isList := definition.Items(node); isList {
			node = definition.Object{name: node}
		}
		return node, nil
	}
	return wrapper
}

// entries is a map in the form {"entry": [{"key": ..., "value": ...}]}.
// It also takes a plain mapping, which the server would read as empty.
func entries(value schema.Type) schema.Type {
	wrapper := wrapped("entry", schema.KeyedBy("key", schema.Fields{"key": text, "value": value}))
	wrap := wrapper.Convert
	wrapper.Convert = func(node definition.Node) (definition.Node, error) {
		object, isMapping := node.(definition.Object)
		if _, isScalar := definition.ScalarText(object["entry"]); isMapping && (object["entry"] == nil || isScalar) {
			var items definition.List
			for _, key := range slices.Sorted(maps.Keys(object)) {
				if object[key] != nil {
					items = append(items, definition.Object{"key": key, "value": object[key]})
				}
			}
			node = items
		}
		return wrap(node)
	}
	return wrapper
}
