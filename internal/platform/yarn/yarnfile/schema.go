package yarnfile

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
)

// The types follow the classes of org.apache.hadoop.yarn.service.api.records in Hadoop 3.4.
var (
	text    = schema.Type{Kind: schema.String}
	ignored = schema.Type{Kind: schema.Ignored}
	textMap = schema.MapOf(text.EvenEmpty())
	textSet = schema.SetOf(text)

	artifactType = schema.RecordOf(schema.Fields{
		"id":   text,
		"type": schema.OneOf("DOCKER", "TARBALL", "SERVICE"),
		"uri":  text,
	})

	resourceType = schema.RecordOf(schema.Fields{
		"cpus":    schema.IntegerIn(1, math.MaxInt32),
		"memory":  {Kind: schema.String, Convert: megabytes},
		"profile": text,
		"uri":     ignored,
		"additional": schema.MapOf(schema.RecordOf(schema.Fields{
			"value":      schema.IntegerIn(0, math.MaxInt64),
			"unit":       text,
			"tags":       textSet,
			"attributes": textMap,
		})),
	})

	configurationType = schema.RecordOf(schema.Fields{
		"properties": textMap,
		"env":        textMap,
		"files": schema.KeyedBy("dest_file", schema.Fields{
			"type":       schema.OneOf("XML", "PROPERTIES", "JSON", "YAML", "TEMPLATE", "HADOOP_XML", "STATIC", "ARCHIVE"),
			"dest_file":  text,
			"src_file":   text,
			"visibility": schema.OneOf("PUBLIC", "PRIVATE", "APPLICATION").Or("APPLICATION"),
			"properties": textMap,
		}),
	})

	constraintType = schema.RecordOf(schema.Fields{
		"name":            text,
		"type":            schema.OneOf("AFFINITY", "ANTI_AFFINITY", "AFFINITY_WITH_CARDINALITY"),
		"scope":           schema.OneOf("NODE", "RACK"),
		"target_tags":     textSet,
		"node_attributes": schema.MapOf(textSet),
		"node_partitions": schema.SetOf(text.EvenEmpty()),
		"min_cardinality": schema.IntegerIn(0, math.MaxInt32),
		"max_cardinality": schema.IntegerIn(0, math.MaxInt32),
	})

	componentFields = schema.Fields{
		"name":                     text,
		"number_of_containers":     schema.IntegerIn(0, math.MaxInt32),
		"launch_command":           text,
		"artifact":                 artifactType,
		"resource":                 resourceType,
		"configuration":            configurationType,
		"dependencies":             textSet,
		"quicklinks":               textSet,
		"decommissioned_instances": textSet,
		"run_privileged_container": {Kind: schema.Boolean, Default: false},
		"restart_policy":           schema.OneOf("ALWAYS", "ON_FAILURE", "NEVER").Or("ALWAYS"),
		"placement_policy":         schema.RecordOf(schema.Fields{"constraints": schema.SetOf(constraintType)}),
		"readiness_check": schema.RecordOf(schema.Fields{
			"type":       schema.OneOf("DEFAULT", "HTTP", "PORT"),
			"properties": textMap,
			"artifact":   artifactType,
		}),
		"state":      ignored,
		"containers": ignored,
	}

	serviceType = schema.RecordOf(schema.Fields{
		"name":                         text,
		"version":                      text,
		"description":                  text,
		"queue":                        text,
		"lifetime":                     schema.IntegerIn(math.MinInt64, math.MaxInt32),
		"artifact":                     artifactType,
		"resource":                     resourceType,
		"configuration":                configurationType,
		"components":                   schema.KeyedBy("name", componentFields),
		"quicklinks":                   textMap,
		"dependencies":                 textSet,
		"docker_client_config":         text,
		"kerberos_principal":           schema.RecordOf(schema.Fields{"principal_name": text, "keytab": text}),
		"id":                           ignored,
		"state":                        ignored,
		"uri":                          ignored,
		"launch_time":                  ignored,
		"number_of_running_containers": ignored,
	})
)

// megabytes converts a size to text that holds a whole number. YARN stores any other text, and only then fails on it.
func megabytes(node definition.Node) (definition.Node, error) {
	written, _ := definition.ScalarText(node)
	value, err := strconv.ParseInt(strings.TrimSpace(written), 10, 64)
	if err != nil || value < 0 {
		return nil, errors.New(`must be a whole number of megabytes without a unit, such as "1024"`)
	}
	return strconv.FormatInt(value, 10), nil
}
