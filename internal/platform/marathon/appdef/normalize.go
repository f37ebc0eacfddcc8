// Package appdef reads, compares and prepares Marathon app definitions, in the syntax of any release from 0.15 to
// 1.11. It is pure. Its rules are those of Marathon's AppNormalization and AppValidation.
package appdef

import (
	"maps"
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

// printedAliases are the spellings of enums that only a server's output may have.
var printedAliases = map[string]string{protocolBothOld: protocolBoth}

// storedForm returns the normal form of what a server of this version keeps of an app. It refuses nothing.
func storedForm(tree object, server Version, extra []string) object {
	r := reader{Reader: schema.Reader{Version: int(server)}, printed: true, extra: extra}
	return r.normalize(tree)
}

// keepsUnknown trusts a server that is unknown, or newer than the schema, with any key.
func (r *reader) keepsUnknown(path definition.Path) bool {
	return !Version(r.Version).before(v1_12) || len(path) == 1 && slices.Contains(r.extra, path[0].Field)
}

// normalize returns the short normal form of an app whose ids are absolute: today's syntax, without defaults.
func (r *reader) normalize(written object) object {
	r.KeepUnknown, r.Unchecked = r.keepsUnknown, secrets.HasPlaceholder
	if r.printed {
		r.Aliases = printedAliases
	}
	written = maps.Clone(written)
	for _, key := range outputKeys {
		delete(written, key)
	}
	tree := r.Read(appType, written)
	dropSecretMark(tree)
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
	if readFaults > 0 {
		r.Faults = r.Faults[:readFaults]
	}

	r.normalizeHealthChecks(tree)
	r.normalizeContainer(tree)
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

var archiveSuffixes = []string{".tar", ".tar.bz2", ".tar.xz", ".gz", ".tgz", ".tbz2", ".txz", ".zip"}

func isArchive(uri string) bool {
	if end := strings.IndexAny(uri, "?#"); end >= 0 {
		uri = uri[:end]
	}
	return slices.ContainsFunc(archiveSuffixes, func(suffix string) bool { return strings.HasSuffix(uri, suffix) })
}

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
		if !mirrored {
			r.Refuse(definition.Fields("uris"), "may not be set together with fetch; keep one of them")
		}
		return
	}
	fetch := make(nodes, len(uris))
	for i, uri := range uris {
		fetch[i] = object{"uri": uri, "extract": isArchive(definition.At[string](uri))}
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
			// It stays, since a server before 1.5 stores it: see Choices.stored.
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

func (r *reader) normalizeContainer(tree object) {
	container, docker := definition.At[object](tree, "container"), definition.At[object](tree, "container", "docker")
	if container["type"] == "MESOS" {
		r.discard(docker, definition.Fields("container", "docker", "privileged"), false)
	} else {
		r.discard(container, definition.Fields("container", "linuxInfo"), nil)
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
