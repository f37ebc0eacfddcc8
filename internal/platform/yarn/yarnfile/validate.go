package yarnfile

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	javaOptionsProperty = "yarn.service.am.java.opts"
	// forbiddenInJavaOptions is ServiceApiUtil.validateJvmOpts' list.
	forbiddenInJavaOptions = "!~#?@*&%${}()<>[]|\",`;"
	nameRule               = "must start with a lower-case letter, and hold only those, digits and hyphens"
)

var namePattern = lazyregexp.New(`^[a-z][a-z0-9-]*$`)

// IsName reports whether a service can have this name. The Services API keeps "version" for itself.
func IsName(name string) bool { return namePattern().MatchString(name) && name != "version" }

// validate reports at plan what the server would refuse, some of it only after storing the service.
func validate(r *schema.Reader, service definition.Object) {
	switch name := nameOf(service); {
	case name == "":
		r.Refuse(definition.Fields("name"), "is required")
	case name == "version":
		r.Refuse(definition.Fields("name"), "YARN cannot show a service named version: its API uses that path")
	case !IsName(name):
		r.Refuse(definition.Fields("name"), nameRule)
	}
	refuseIf(r, secrets.HasPlaceholder(definition.At[string](service, "version")), definition.Fields("version"), "cannot hold a secret")
	validateMasterSettings(r, propertiesOf(configurationOf(service)))
	refuseIf(r, len(components(service)) == 0, definition.Fields("components"), "a service needs at least one component")
	// Components of an included service supply the fields that components of the same name leave out here.
	resolved := !IncludesServices(service)
	for _, component := range components(service) {
		path := componentPath(component)
		if !namePattern().MatchString(nameOf(component)) {
			r.Refuse(path.Field("name"), nameRule)
		} else if nameOf(component) == nameOf(service) {
			r.Refuse(path.Field("name"), "must differ from the service's name")
		}
		refuseIf(r, component["artifact"] != nil && definition.At[string](component, "artifact", "id") == "", path.Field("artifact", "id"), "is required")
		if resolved {
			validateComponent(r, component, path)
		}
	}
	if resolved {
		validateDependencies(r, service)
	}
}

func componentPath(component definition.Object) definition.Path {
	return definition.Fields("components").Match("name", nameOf(component))
}

func validateMasterSettings(r *schema.Reader, properties definition.Object) {
	path := definition.Fields("configuration", "properties")
	if options := definition.At[string](properties, javaOptionsProperty); !secrets.HasPlaceholder(options) && strings.ContainsAny(options, forbiddenInJavaOptions) {
		r.Refuse(path.Field(javaOptionsProperty), "YARN refuses these characters here: %s", forbiddenInJavaOptions)
	}
	if _, err := megabytes(properties[MasterMemoryProperty]); err != nil && definition.At[string](properties, MasterMemoryProperty) != "" {
		r.Refuse(path.Field(MasterMemoryProperty), "%v", err)
	}
}

func validateComponent(r *schema.Reader, component definition.Object, path definition.Path) {
	refuseIf(r, component["number_of_containers"] == nil, path.Field("number_of_containers"), "is required")
	refuseIf(r, component["launch_command"] == nil && !isDocker(component), path.Field("launch_command"), "is required, unless the artifact is a Docker image")
	if definition.At[string](component, "resource", "profile") != "" {
		r.Refuse(path.Field("resource", "profile"), "YARN refuses resource profiles: give cpus and memory")
	} else if definition.At[string](component, "resource", "memory") == "" {
		r.Refuse(path.Field("resource", "memory"), "is required: a component takes the service's resource only if it has none of its own")
	}
	for _, file := range definition.Objects(configurationOf(component), "files") {
		validateFile(r, file, isDocker(component), path.Field("configuration", "files").Match("dest_file", definition.At[string](file, "dest_file")))
	}
	for _, constraint := range definition.Objects(component, "placement_policy", "constraints") {
		refuseIf(r, constraint["type"] == nil || constraint["scope"] == nil, path.Field("placement_policy", "constraints"), "each constraint needs a type and a scope")
	}
	check := definition.At[definition.Object](component, "readiness_check")
	if needed := map[definition.Node]string{"HTTP": "url", "PORT": "port"}[check["type"]]; needed != "" && propertiesOf(check)[needed] == nil {
		r.Refuse(path.Field("readiness_check", "properties", needed), "is required for a check of type %s", check["type"])
	}
}

func isDocker(component definition.Object) bool {
	kind := definition.At[string](component, "artifact", "type")
	return component["artifact"] != nil && (kind == "" || kind == "DOCKER")
}

func validateFile(r *schema.Reader, file definition.Object, inDocker bool, path definition.Path) {
	switch kind := file["type"]; {
	case kind == nil:
		r.Refuse(path.Field("type"), "is required")
	case kind == "TEMPLATE" && file["src_file"] == nil && propertiesOf(file)["content"] == nil:
		r.Refuse(path, "a TEMPLATE needs src_file, or content among its properties")
	case (kind == "STATIC" || kind == "ARCHIVE") && (file["src_file"] == nil || file["properties"] != nil):
		r.Refuse(path, "a file of type %s needs src_file, and takes no properties", kind)
	}
	destination := strings.TrimRight(definition.At[string](file, "dest_file"), "/")
	if strings.Contains(destination, "/") && (!inDocker || destination[0] != '/') && !isSysFS(file) {
		r.Refuse(path.Field("dest_file"), "must be a bare file name or, in a Docker container, an absolute path")
	}
}

func validateDependencies(r *schema.Reader, service definition.Object) {
	byName := componentsByName(service)
	for _, component := range components(service) {
		for _, name := range dependenciesOf(component) {
			refuseIf(r, byName[name] == nil, componentPath(component).Field("dependencies"), "there is no component named %q", name)
		}
	}
	if _, cycle := startOrder(service); cycle != nil {
		r.Refuse(componentPath(byName[cycle[0]]).Field("dependencies"), "the dependencies form a cycle: %s", strings.Join(cycle, " -> "))
	}
}

func dependenciesOf(component definition.Object) []string {
	var names []string
	for _, name := range definition.At[definition.List](component, "dependencies") {
		names = append(names, definition.At[string](name))
	}
	return names
}

// startOrder lists each component after those that it depends on, or else returns a cycle.
func startOrder(service definition.Object) (order, cycle []string) {
	byName := componentsByName(service)
	return definition.DependencyOrder(componentNames(service), func(name string) []string { return dependenciesOf(byName[name]) })
}

func warnings(document definition.Document, service definition.Object, unknown []string) []app.Warning {
	var found []app.Warning
	if len(unknown) > 0 {
		detail := "Hadoop's command line drops these keys, and its REST API refuses them, so they are neither sent nor compared: " + schema.Summary(unknown)
		if slices.ContainsFunc(unknown, func(path string) bool { return strings.HasSuffix("."+path, ".props") }) {
			detail += "\nprops is the obsolete name of properties: rename it for its values to count."
		}
		found = append(found, app.Warning{Summary: "The Yarnfile of " + nameOf(service) + " has keys that YARN does not know", Detail: detail})
	}
	if definition.At[string](document.Root, "state") == "STOPPED" {
		found = append(found, app.Warning{
			Summary: "The state in the Yarnfile of " + nameOf(service) + " is not sent",
			Detail:  "The service is launched. To run no instance, set number_of_containers to 0.",
		})
	}
	for _, component := range components(service) {
		if command := definition.At[string](component, "launch_command"); !isDocker(component) && bareQuote().MatchString(command) {
			found = append(found, app.Warning{
				Summary: fmt.Sprintf("The launch_command of %s in %s has double quotes", nameOf(component), nameOf(service)),
				Detail:  "YARN pastes the command between double quotes of its own, which these end. Use single quotes, or put a backslash before each.",
			})
		}
	}
	return found
}

var bareQuote = lazyregexp.New(`(^|[^\\])"`)

func refuseIf(r *schema.Reader, broken bool, path definition.Path, format string, args ...any) {
	if broken {
		r.Refuse(path, format, args...)
	}
}
