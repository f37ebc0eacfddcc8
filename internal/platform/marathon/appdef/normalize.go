// Package appdef reads, compares and prepares Marathon apps and pods, in the syntax of any release from 0.15 to
// 1.11. It is pure. Its rules are those of Marathon's AppNormalization and AppValidation.
package appdef

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
	"terraform-provider-appdeploy/internal/secrets"
)

// reader turns one app into its normal form.
type reader struct {
	schema.Reader
	// printed is true for a server's own output, which has a few spellings that Marathon refuses as input.
	printed bool
	// extra names top-level keys that the schema lacks and the server stores all the same.
	extra []string
	// discarded lists the paths that Marathon accepts and does not store.
	discarded []string
}

// storedForm returns the normal form of what a server of this version keeps of an app. It refuses nothing.
func storedForm(tree object, server Version, extra []string) object {
	r := reader{Reader: schema.Reader{Version: int(server)}, printed: true, extra: extra}
	return r.normalize(tree)
}

// normalize returns the short normal form of an app whose ids are absolute: today's syntax, without defaults.
func (r *reader) normalize(written object) object {
	r.Unchecked = secrets.HasPlaceholder
	// A server that is unknown, or newer than the schema, may store any key.
	r.KeepUnknown = func(path definition.Path) bool {
		return !Version(r.Version).before(v1_12) || len(path) == 1 && slices.Contains(r.extra, path[0].Field)
	}
	if r.printed {
		r.Aliases = map[string]string{protocolBothOld: protocolBoth} // Only a server's output may have this spelling.
	}
	if IsPod(written) {
		return r.normalizePod(written)
	}
	written = maps.Clone(written)
	for _, key := range outputKeys {
		delete(written, key)
	}
	tree := r.Read(appType, written)
	dropOwnLabels(tree)
	// After a wrong type, the rules between fields would only report what follows from it.
	readFaults := len(r.Faults)

	if r.printed {
		trimConstraints(tree)
	}
	r.requirePortIndexes(tree)
	r.translateURIs(tree)
	r.translateNetworks(tree)
	r.translatePorts(tree)
	r.translateVolumes(tree)
	r.validate(tree)
	r.normalizeHealthChecks(tree)
	r.limitMesosChecks(tree)
	if readFaults > 0 {
		r.Faults = r.Faults[:readFaults]
	}

	if container := definition.At[object](tree, "container"); container["type"] == "MESOS" {
		r.discard(definition.At[object](container, "docker"), definition.Fields("container", "docker", "privileged"), false)
	} else {
		r.discard(container, definition.Fields("container", "linuxInfo"), nil)
	}
	r.normalizeStrategies(tree)
	appType.Shorten(tree)
	dropPortDefaults(tree)
	return tree
}

// discard removes a value that Marathon accepts and does not store, and notes it for a warning unless it equals harmless.
func (r *reader) discard(parent object, path definition.Path, harmless definition.Node) {
	name := path[len(path)-1].Field
	if value := parent[name]; value != nil && !definition.Equal(value, harmless) {
		r.discarded = append(r.discarded, path.String())
	}
	delete(parent, name)
}

// trimConstraints removes the empty value that old releases stored after UNIQUE, and that later ones refuse.
func trimConstraints(tree object) {
	constraints := definition.At[nodes](tree, "constraints")
	for i, constraint := range constraints {
		if parts := definition.At[nodes](constraint); len(parts) == 3 && parts[2] == "" && (parts[1] == "UNIQUE" || parts[1] == "GROUP_BY") {
			constraints[i] = parts[:2]
		}
	}
}

// archive matches the addresses in uris that Marathon extracts.
var archive = regexp.MustCompile(`^[^?#]*\.(tar|tar\.bz2|tar\.xz|gz|tgz|tbz2|txz|zip)([?#]|$)`)

func (r *reader) translateURIs(tree object) {
	uris := definition.At[nodes](tree, "uris")
	delete(tree, "uris")
	if len(uris) == 0 {
		return
	}
	if fetch := definition.Objects(tree, "fetch"); fetch != nil {
		// Servers before 1.5 print both, with every entry spelled out.
		mirrored := slices.EqualFunc(uris, fetch, func(uri definition.Node, entry object) bool {
			return uri == entry["uri"] && (r.printed || entry["extract"] != nil && entry["executable"] != nil && entry["cache"] != nil)
		})
		r.refuseIf(!mirrored, definition.Fields("uris"), "may not be set together with fetch; keep one of them")
		return
	}
	fetch := make(nodes, len(uris))
	for i, uri := range uris {
		fetch[i] = object{"uri": uri, "extract": archive.MatchString(definition.At[string](uri))}
	}
	tree["fetch"] = fetch
}

func isCommandCheck(check object) bool {
	return strings.EqualFold(definition.At[string](check, "protocol"), "COMMAND")
}

// lacksPort reports a check that Marathon stores as it is on POST, where it can never pass, and
// gives portIndex 0 on every PUT, which restarts the app.
func lacksPort(check object) bool {
	return !isCommandCheck(check) && check["port"] == nil && check["portIndex"] == nil
}

func runsOnAgent(check object) bool {
	return isCommandCheck(check) || strings.HasPrefix(definition.At[string](check, "protocol"), "MESOS_")
}

func (r *reader) normalizeHealthChecks(tree object) {
	for i, check := range definition.Objects(tree, "healthChecks") {
		path := definition.Fields("healthChecks").Index(i)
		if lacksPort(check) {
			check["portIndex"] = number("0")
		}
		if !strings.HasPrefix(definition.At[string](check, "protocol"), "HTTP") {
			r.discard(check, path.Field("ignoreHttp1xx"), false)
		} else if check["ignoreHttp1xx"] == true {
			// It stays, since a server before 1.5 stores it: see ServerDefaults.stored.
			r.discarded = append(r.discarded, path.Field("ignoreHttp1xx").String()+" (from 1.5 on)")
		}
		if !runsOnAgent(check) {
			r.discard(check, path.Field("delaySeconds"), healthCheck.Fields["delaySeconds"].Default)
			r.discard(check, path.Field("ipProtocol"), "IPv4")
		}
		if !strings.Contains(definition.At[string](check, "protocol"), "HTTP") {
			r.discard(check, path.Field("path"), "/")
		}
		if isCommandCheck(check) {
			r.discard(check, path.Field("portIndex"), number("0"))
			r.discard(check, path.Field("port"), nil)
			r.discard(check, path.Field("ipProtocol"), "IPv4")
		}
	}
}

func defaultUpgradeStrategy(tree object) object {
	if IsResident(tree) || len(volumesOf(tree, "external")) > 0 {
		return object{"minimumHealthCapacity": number("0.5"), "maximumOverCapacity": number("0")}
	}
	return object{"minimumHealthCapacity": number("1"), "maximumOverCapacity": number("1")}
}

// normalizeStrategies removes the defaults that depend on the volumes.
func (r *reader) normalizeStrategies(tree object) {
	if definition.Equal(tree["upgradeStrategy"], defaultUpgradeStrategy(tree)) {
		delete(tree, "upgradeStrategy")
	}
	unreachable, timed := tree["unreachableStrategy"].(object)
	if IsResident(tree) || timed && definition.Equal(appType.Fields["unreachableStrategy"].Shorten(unreachable), object{}) {
		delete(tree, "unreachableStrategy")
	}
	r.discard(tree, definition.Fields("residency"),
		object{"relaunchEscalationTimeoutSeconds": number("3600"), "taskLostBehavior": "WAIT_FOREVER"})
}

func intAt(root object, names ...string) int {
	value, _ := definition.AsInt(definition.At[number](root, names...))
	return int(value)
}

// volumeKinds are the keys that tell the kinds of volume apart, in the order in which Marathon tries them.
var volumeKinds = []string{"persistent", "external", "secret", "hostPath"}

// volumesOf returns the volumes of one kind, such as "persistent".
func volumesOf(tree object, kind string) []object {
	volumes := definition.Objects(tree, "container", "volumes")
	if IsPod(tree) {
		volumes = definition.Objects(tree, "volumes")
	}
	return slices.DeleteFunc(volumes, func(volume object) bool { return volume[kind] == nil })
}

// IsResident reports whether an app keeps data in persistent volumes on its agents.
func IsResident(tree definition.Object) bool {
	return len(volumesOf(tree, "persistent")) > 0
}

// translateVolumes leaves each volume with the keys of the first kind that it fits.
func (r *reader) translateVolumes(tree object) {
	for i, volume := range definition.Objects(tree, "container", "volumes") {
		path := definition.Fields("container", "volumes").Index(i)
		r.keepFirstKind(volume, path, volumeKinds)
		if volume["secret"] != nil {
			r.discard(volume, path.Field("mode"), "RO")
		}
	}
}

func (r *reader) keepFirstKind(volume object, path definition.Path, kinds []string) {
	first := slices.IndexFunc(kinds, func(kind string) bool { return volume[kind] != nil })
	for _, other := range kinds[first+1:] {
		r.discard(volume, path.Field(other), nil)
	}
	if persistent := definition.At[object](volume, "persistent"); persistent["type"] == defaultDiskType(persistent) {
		delete(persistent, "type")
	}
}

func defaultDiskType(persistent object) string {
	if persistent["profileName"] != nil {
		return "mount"
	}
	return "root"
}

func (r *reader) validateVolumes(tree object) {
	for i, volume := range definition.Objects(tree, "container", "volumes") {
		path := definition.Fields("container", "volumes").Index(i)
		switch external := definition.At[object](volume, "external"); {
		case volume["secret"] != nil:
		case volume["mode"] == nil:
			r.Refuse(path.Field("mode"), `is required: "RO" or "RW"`)
		case volume["persistent"] != nil:
			r.validatePersistent(volume, path)
		case external["provider"] == "dvdi" && external["shared"] != true && intAt(tree, "instances") > 1:
			r.Refuse(definition.Fields("instances"), "is limited to 1 with an external volume that is not shared")
		case external == nil && volume["hostPath"] == nil:
			r.Refuse(path.Field("hostPath"), "is required, unless the volume is persistent, external or a secret")
		}
	}
}

// validatePersistent must catch every fault at plan: a changed volume deletes the app before the server sees the new one.
func (r *reader) validatePersistent(volume object, path definition.Path) {
	persistent, at := definition.At[object](volume, "persistent"), path.Field("persistent")
	diskType := cmp.Or(definition.At[string](persistent, "type"), defaultDiskType(persistent))
	switch name := definition.At[string](volume, "containerPath"); {
	case strings.Contains(name, "/"), name == ".", name == "..":
		r.Refuse(path.Field("containerPath"), "of a persistent volume must be one name, without a slash")
	case volume["mode"] == "RO":
		r.Refuse(path.Field("mode"), `of a persistent volume must be "RW"`)
	case intAt(persistent, "size") == 0:
		r.Refuse(at.Field("size"), "must be at least 1")
	case persistent["constraints"] != nil && diskType == "root":
		r.Refuse(at.Field("constraints"), `need a volume of type "path" or "mount"`)
	case persistent["maxSize"] != nil && diskType != "mount":
		r.Refuse(at.Field("maxSize"), `needs a volume of type "mount"`)
	case persistent["maxSize"] != nil && intAt(persistent, "maxSize") <= intAt(persistent, "size"):
		r.Refuse(at.Field("maxSize"), "must be larger than size")
	}
}
