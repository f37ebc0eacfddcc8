package yarnfile

import (
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/hadoopconf"
)

const defaultCheckProperty = "yarn.service.default-readiness-check.enabled"

// masterProperties start the names of the properties that YARN reads from the service alone, when it launches the master.
var masterProperties = []string{
	"yarn.service.am-", "yarn.service.am.", "yarn.service.log.", "yarn.service.rolling-log.",
	"yarn.service.container-recovery.", "yarn.service.failure-count-reset.", "yarn.service.readiness-check-interval.",
}

func isMasterProperty(name string) bool {
	return slices.ContainsFunc(masterProperties, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// inherit moves the service's settings into its components, as ServiceApiUtil.validateAndResolveService copies them.
// Sent in this form, a later change to a shared setting restarts only the components that it reaches.
func inherit(service definition.Object) {
	for _, component := range components(service) {
		if component["artifact"] == nil && !isInclusion(service) {
			definition.Put(component, "artifact", definition.Clone(service["artifact"]))
		}
		if component["resource"] == nil {
			definition.Put(component, "resource", definition.Clone(service["resource"]))
		}
		definition.Put(component, "configuration", mergeConfiguration(configurationOf(component), configurationOf(service)))
	}
	keepMasterSettings(service)
}

func configurationOf(owner definition.Object) definition.Object {
	return definition.At[definition.Object](owner, "configuration")
}

func propertiesOf(owner definition.Object) definition.Object {
	return definition.At[definition.Object](owner, "properties")
}

func mergeConfiguration(own, shared definition.Object) definition.Object {
	merged := definition.Object{}
	for _, part := range []string{"properties", "env"} {
		definition.Put(merged, part, merge(definition.At[definition.Object](shared, part), definition.At[definition.Object](own, part)))
	}
	files := definition.Objects(own, "files")
	byDestination := map[definition.Node]definition.Object{}
	for _, file := range files {
		byDestination[file["dest_file"]] = file
	}
	for _, sharedFile := range definition.Objects(shared, "files") {
		if file := byDestination[sharedFile["dest_file"]]; file != nil {
			definition.Put(file, "properties", merge(propertiesOf(sharedFile), propertiesOf(file)))
		} else {
			files = append(files, definition.CloneObject(sharedFile))
		}
	}
	definition.Put(merged, "files", fileList(files))
	return merged
}

// merge returns a new map with the entries of both. Those of override win.
func merge[M ~map[string]V, V any](base, override M) M {
	merged := make(M, len(base)+len(override))
	maps.Copy(merged, base)
	maps.Copy(merged, override)
	return merged
}

func fileList(files []definition.Object) definition.Node {
	if len(files) == 0 {
		return nil
	}
	list := definition.KeyedList{Keys: []string{"dest_file"}}
	for _, file := range files {
		list.Items = append(list.Items, file)
	}
	return list
}

// keepMasterSettings removes from the service all that components inherit, and from the components their copies of
// the master's properties.
func keepMasterSettings(service definition.Object) {
	master := propertiesOf(configurationOf(service))
	maps.DeleteFunc(master, func(name string, _ definition.Node) bool { return !isMasterProperty(name) })
	delete(service, "artifact")
	delete(service, "resource")
	delete(service, "configuration")
	if len(master) > 0 {
		service["configuration"] = definition.Object{"properties": master}
	}
	for _, component := range components(service) {
		dropProperties(component, func(name string, value definition.Node) bool { return master[name] == value })
	}
}

func dropProperties(component definition.Object, drop func(name string, value definition.Node) bool) {
	configuration := configurationOf(component)
	properties := propertiesOf(configuration)
	maps.DeleteFunc(properties, drop)
	definition.Put(configuration, "properties", properties)
	definition.Put(component, "configuration", configuration)
}

// dropDefaults turns a Yarnfile as it is sent into one as it is compared.
func dropDefaults(service definition.Object) {
	serviceType.Shorten(service)
	definition.Put(service, "queue", hadoopconf.Queue(definition.At[string](service, "queue")))
	if Lifetime(service) < 0 {
		delete(service, "lifetime")
	}
	dropSharedDefaults(service)
	for _, component := range components(service) {
		dropSharedDefaults(component)
		dropDefaultCheck(component)
		dropProperties(component, func(name string, _ definition.Node) bool {
			return name == restartProperty || name == confidentialProperty
		})
	}
}

// dropSharedDefaults handles the fields that a service and a component both have.
func dropSharedDefaults(owner definition.Object) {
	dropDefaultArtifactType(owner)
	// Like a count, the size stays at its default, so that a plan can say "1 -> 2".
	if resource := definition.At[definition.Object](owner, "resource"); resource != nil && resource["cpus"] == nil {
		resource["cpus"] = definition.Int(1)
	}
	configuration := configurationOf(owner)
	definition.Put(configuration, "files", fileList(slices.DeleteFunc(definition.Objects(configuration, "files"), isSysFS)))
	definition.Put(owner, "configuration", configuration)
}

func dropDefaultArtifactType(owner definition.Object) {
	if artifact := definition.At[definition.Object](owner, "artifact"); artifact["id"] != nil && artifact["type"] == "DOCKER" {
		delete(artifact, "type")
	}
}

// isSysFS recognizes the file that the server adds for YARN_CONTAINER_RUNTIME_YARN_SYSFS_ENABLE.
func isSysFS(file definition.Object) bool {
	return file["dest_file"] == "/hadoop/yarn" && strings.HasSuffix(definition.At[string](file, "src_file"), "/sysfs.tar")
}

// dropDefaultCheck removes a check that says only what YARN does without one.
func dropDefaultCheck(component definition.Object) {
	check := definition.At[definition.Object](component, "readiness_check")
	if check == nil {
		return
	}
	dropDefaultArtifactType(check)
	if check["type"] == nil {
		check["type"] = "DEFAULT"
	}
	switchedOff := strings.EqualFold(definition.At[string](component, "configuration", "properties", defaultCheckProperty), "false")
	if len(check) == 1 && check["type"] == "DEFAULT" && !switchedOff {
		delete(component, "readiness_check")
	}
}
