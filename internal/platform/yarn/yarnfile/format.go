// Package yarnfile normalizes the Yarnfiles of YARN services, and decides which action a change needs. It calls no server.
package yarnfile

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
)

// Format implements app.Format. A Spec has one object, the service, whose key is its name.
type Format struct{}

var _ app.PathChecker = Format{}

// Normalize gives each component what it inherits, so that repeating a setting and inheriting it are the same.
func (Format) Normalize(documents []definition.Document, _ string, _ app.Memo) (app.Spec, error) {
	document, err := definition.Single(documents, "Yarnfile")
	if err != nil {
		return app.Spec{}, err
	}
	reader := &schema.Reader{Lenient: true}
	source := reader.Read(serviceType, definition.At[definition.Object](document.Root))
	if len(reader.Faults) == 0 {
		if !IncludesServices(source) {
			inherit(source)
		}
		validate(reader, source)
	}
	if err := reader.Err(document); err != nil {
		return app.Spec{}, err
	}
	normal := definition.CloneObject(source)
	dropDefaults(normal)
	return app.Spec{
		Objects:  []app.Object{{Key: nameOf(source), Source: source, Normal: normal, Origin: document}},
		Parts:    componentNames(normal),
		Warnings: warnings(document, source, reader.Unknown),
	}, nil
}

func (Format) ID(spec app.Spec) string { return strings.Join(spec.Keys(), "") }

// Exposure shows counts, sizes, images and labels.
func (Format) Exposure(_ string, path definition.Path) app.Exposure {
	if path.Is("version") || path.Is("lifetime") || path.Is("queue") ||
		path.Is("components", "*", "number_of_containers") || path.Is("components", "*", "restart_policy") ||
		path.Is("components", "*", "resource", "*") || path.Is("components", "*", "artifact", "id") ||
		path.Is("dependencies", "*") || path.Is("components", "*", "dependencies", "*") ||
		slices.ContainsFunc(serviceType.At(path), func(t schema.Type) bool { return t.Enum != nil }) {
		return app.Shown
	}
	return app.Hidden
}

// CanHold reports whether a normalized Yarnfile can have the path. Inherited settings are found only in the components.
func (Format) CanHold(object app.Object, path definition.Path) bool {
	switch {
	case path.Under("artifact") || path.Under("resource"):
		return false
	case path.Under("configuration"):
		return path.Is("configuration", "properties", "*") && isMasterProperty(path[2].Field)
	case path.Under("components", "*") && componentAt(path) != "" && componentAt(path) != "*" && componentsByName(object.Normal)[componentAt(path)] == nil:
		return false
	}
	return len(serviceType.At(path)) > 0
}

// StoredData names the places that YARN deletes with a service, if its components are told of them.
func (Format) StoredData(service app.Object, _ app.Memo) string {
	var places []string
	text := definition.Canonical(service.Normal["components"])
	if strings.Contains(text, "${SERVICE_HDFS_DIR}") {
		places = append(places, "its folder on the cluster's file system (${SERVICE_HDFS_DIR})")
	}
	if strings.Contains(text, "${SERVICE_ZK_PATH}") {
		places = append(places, "its node in ZooKeeper (${SERVICE_ZK_PATH})")
	}
	return strings.Join(places, " and ")
}

func nameOf(object definition.Object) string { return definition.At[string](object, "name") }

func components(service definition.Object) []definition.Object {
	return definition.Objects(service, "components")
}

func componentsByName(service definition.Object) map[string]definition.Object {
	byName := map[string]definition.Object{}
	for _, component := range components(service) {
		byName[nameOf(component)] = component
	}
	return byName
}

func componentNames(service definition.Object) []string {
	var names []string
	for _, component := range components(service) {
		names = append(names, nameOf(component))
	}
	return names
}

func countOf(component definition.Object) int {
	count, _ := definition.AsInt(component["number_of_containers"])
	return int(count)
}

// Counts returns the number of containers that each component asks for.
func Counts(service definition.Object) map[string]int {
	counts := map[string]int{}
	for _, component := range components(service) {
		if !isInclusion(component) {
			counts[nameOf(component)] = countOf(component)
		}
	}
	return counts
}

// Lifetime returns the service's limit in seconds, or -1 if it has none.
func Lifetime(service definition.Object) int64 {
	if seconds, _ := definition.AsInt(service["lifetime"]); seconds > 0 {
		return seconds
	}
	return -1
}

// IncludesServices reports whether a component stands for those of another stored service.
// Only the server can resolve such a Yarnfile.
func IncludesServices(service definition.Object) bool {
	return slices.ContainsFunc(components(service), isInclusion)
}

func isInclusion(component definition.Object) bool {
	return definition.At[string](component, "artifact", "type") == "SERVICE"
}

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
