package yarnfile

import (
	"math"
	"strconv"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/shape"
)

// The shapes follow the classes of org.apache.hadoop.yarn.service.api.records in Hadoop 3.4.
var (
	textMap = shape.MapOf(shape.Value)
	textSet = shape.SetOf(shape.Text)

	artifactShape = shape.Record(shape.Fields{
		"id":   shape.Text,
		"type": shape.Enum("DOCKER", "TARBALL", "SERVICE"),
		"uri":  shape.Text,
	})

	resourceShape = shape.Record(shape.Fields{
		"cpus":    shape.Integer(1, math.MaxInt32),
		"memory":  megabytes,
		"profile": shape.Text,
		"uri":     shape.Ignored,
		"additional": shape.MapOf(shape.Record(shape.Fields{
			"value":      shape.Integer(0, math.MaxInt64),
			"unit":       shape.Text,
			"tags":       textSet,
			"attributes": textMap,
		})),
	})

	configurationShape = shape.Record(shape.Fields{
		"properties": textMap,
		"env":        textMap,
		"files": shape.KeyedBy("dest_file", shape.Record(shape.Fields{
			"type":       shape.Enum("XML", "PROPERTIES", "JSON", "YAML", "TEMPLATE", "HADOOP_XML", "STATIC", "ARCHIVE"),
			"dest_file":  shape.Text,
			"src_file":   shape.Text,
			"visibility": shape.Enum("PUBLIC", "PRIVATE", "APPLICATION"),
			"properties": textMap,
		})),
	})

	constraintShape = shape.Record(shape.Fields{
		"name":            shape.Text,
		"type":            shape.Enum("AFFINITY", "ANTI_AFFINITY", "AFFINITY_WITH_CARDINALITY"),
		"scope":           shape.Enum("NODE", "RACK"),
		"target_tags":     textSet,
		"node_attributes": shape.MapOf(textSet),
		"node_partitions": shape.SetOf(shape.Value),
		"min_cardinality": shape.Integer(0, math.MaxInt32),
		"max_cardinality": shape.Integer(0, math.MaxInt32),
	})

	componentShape = shape.Record(shape.Fields{
		"name":                     shape.Text,
		"number_of_containers":     shape.Integer(0, math.MaxInt32),
		"launch_command":           shape.Text,
		"artifact":                 artifactShape,
		"resource":                 resourceShape,
		"configuration":            configurationShape,
		"dependencies":             textSet,
		"quicklinks":               textSet,
		"decommissioned_instances": textSet,
		"run_privileged_container": shape.Boolean,
		"restart_policy":           shape.Enum("ALWAYS", "ON_FAILURE", "NEVER"),
		"placement_policy":         shape.Record(shape.Fields{"constraints": shape.SetOf(constraintShape)}),
		"readiness_check": shape.Record(shape.Fields{
			"type":       shape.Enum("DEFAULT", "HTTP", "PORT"),
			"properties": textMap,
			"artifact":   artifactShape,
		}),
		"state":      shape.Ignored,
		"containers": shape.Ignored,
	})

	serviceShape = shape.Record(shape.Fields{
		"name":                         shape.Text,
		"version":                      shape.Text,
		"description":                  shape.Text,
		"queue":                        shape.Text,
		"lifetime":                     shape.Integer(math.MinInt64, math.MaxInt32),
		"artifact":                     artifactShape,
		"resource":                     resourceShape,
		"configuration":                configurationShape,
		"components":                   shape.KeyedBy("name", componentShape),
		"quicklinks":                   textMap,
		"dependencies":                 textSet,
		"docker_client_config":         shape.Text,
		"kerberos_principal":           shape.Record(shape.Fields{"principal_name": shape.Text, "keytab": shape.Text}),
		"id":                           shape.Ignored,
		"state":                        shape.Ignored,
		"uri":                          shape.Ignored,
		"launch_time":                  shape.Ignored,
		"number_of_running_containers": shape.Ignored,
	})
)

// megabytes is text that holds a whole number. YARN stores any other text, and only then fails on it.
func megabytes(r *shape.Reader, node definition.Node, path definition.Path) definition.Node {
	value, ok := shape.WholeNumber(node)
	if !ok || value < 0 {
		r.Fault(path, `expected a whole number of megabytes without a unit, such as "1024"`)
		return nil
	}
	return strconv.FormatInt(value, 10)
}
