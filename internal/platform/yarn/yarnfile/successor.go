package yarnfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/queues"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	// MasterMemoryProperty is the size of the master's container, in a Yarnfile or in the cluster's configuration.
	MasterMemoryProperty = "yarn.service.am-resource.memory"
	// DryRunComponent is named in YARN's refusal of a DryRun whose other components are valid.
	DryRunComponent = "appdeploy-dry-run"
)

// Request returns what a service asks of the scheduler. defaultMaster is asked if the Yarnfile gives its master no size.
func Request(service app.Object, defaultMaster func() int64) queues.Request {
	master, _ := strconv.ParseInt(definition.At[string](propertiesOf(configurationOf(service.Normal)), MasterMemoryProperty), 10, 64)
	if master == 0 {
		master = defaultMaster()
	}
	request := queues.Request{
		Queue:      definition.At[string](service.Source, "queue"),
		Containers: []queues.Container{{Path: MasterMemoryProperty, Size: yarnapi.Size{Memory: master}}},
	}
	for _, component := range components(service.Normal) {
		memory, _ := strconv.ParseInt(definition.At[string](component, "resource", "memory"), 10, 64)
		cpus, _ := definition.AsInt(definition.At[definition.Object](component, "resource")["cpus"])
		path := componentPath(component).Field("resource").String()
		request.Containers = append(request.Containers, queues.Container{Path: path, Size: yarnapi.Size{Memory: memory, VCores: cpus}})
	}
	return request
}

// DryRun returns a request that makes YARN look for the tarballs and the source files of a Yarnfile, or nil if it has none.
func DryRun(service definition.Object) []byte {
	var files, tarballs []string
	for _, owner := range append(components(service), service) {
		if definition.At[string](owner, "artifact", "type") == "TARBALL" {
			tarballs = append(tarballs, definition.At[string](owner, "artifact", "id"))
		}
		for _, file := range definition.Objects(configurationOf(owner), "files") {
			if !isSysFS(file) {
				files = append(files, definition.At[string](file, "src_file"))
			}
		}
	}
	return DryRunOf(append(files, definition.At[string](service, "docker_client_config")), tarballs)
}

// DryRunOf is DryRun for any paths. YARN has no dry run, but it validates the components of a Yarnfile in order, before
// it stores anything (ServiceApiUtil.validateAndResolveService). The last one here is invalid, so nothing is ever stored.
func DryRunOf(files, tarballs []string) []byte {
	var all definition.List
	add := func(name string, count int64, key string, value definition.Object) {
		component := definition.Object{
			"name": cmp.Or(name, fmt.Sprint("path-", len(all))), "number_of_containers": definition.Int(count),
			"launch_command": "false", "resource": definition.Object{"memory": "1"},
		}
		definition.Put(component, key, value)
		all = append(all, component)
	}
	for _, path := range checkable(tarballs) {
		add("", 0, "artifact", definition.Object{"type": "TARBALL", "id": path})
	}
	for _, path := range checkable(files) {
		add("", 0, "configuration", definition.Object{"files": definition.List{definition.Object{"type": "STATIC", "src_file": path, "dest_file": "file"}}})
	}
	if all == nil {
		return nil
	}
	add(DryRunComponent, -1, "artifact", definition.Object{})
	return definition.Marshal(definition.Object{"name": "appdeploy-check", "version": "1", "state": "STOPPED", "components": all})
}

// checkable leaves out repeats, and the paths that hold a secret, whose value a plan may lack.
func checkable(paths []string) []string {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" || secrets.HasPlaceholder(path) })
}

// RestoringBody returns the request that creates the live service again, once it has been destroyed, and its version.
// declared is its normalized Yarnfile, which tells where the secrets are.
func (l Live) RestoringBody(declared definition.Object, lifetime int64) (request []byte, version string) {
	return createBody(l.Definition(lifetime), declared)
}
