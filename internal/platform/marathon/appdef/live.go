package appdef

import (
	"cmp"
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Server holds the settings of a Marathon that decide what a definition means there. Any may be unknown.
type Server struct {
	Version Version `json:"version,omitempty"`
	// Service ports are assigned from MinPort to below MaxPort.
	MinPort int    `json:"min_port,omitempty"`
	MaxPort int    `json:"max_port,omitempty"`
	Role    string `json:"role,omitempty"`
	Network string `json:"network,omitempty"`
}

func (s Server) assigns(port int) bool {
	return port >= cmp.Or(s.MinPort, 10000) && port < cmp.Or(s.MaxPort, 20000)
}

// ServerDefaults is what a server picked for the fields that an app's definition does not set. It holds nothing that the user wrote.
type ServerDefaults struct {
	Server Server `json:"server"`
	// Ports are the service ports, in order.
	Ports []int `json:"ports,omitempty"`
	// UnnamedPort is true where the default port has no name, as 0.15 made it.
	UnnamedPort bool `json:"unnamed_port,omitempty"`
	// Network and Role were given to an app that names none.
	Network string `json:"network,omitempty"`
	Role    string `json:"role,omitempty"`
	// OldDefaults are the keys that still hold the default of the release that stored the app.
	OldDefaults []string `json:"old_defaults,omitempty"`
	// Extra are the keys outside the schema that this server stores.
	Extra []string `json:"extra,omitempty"`
	// PortlessCheck is true if any PUT will restart the app; see lacksPort.
	PortlessCheck bool `json:"portless_check,omitempty"`
}

// oldDefaults are the defaults that changed. A stored app keeps its own through a server upgrade.
var oldDefaults = map[string]struct {
	value  definition.Node
	usedBy func(Version) bool
}{
	"maxLaunchDelaySeconds": {number("3600"), func(v Version) bool { return v.before(v1_8) }},
	"unreachableStrategy": {
		object{"inactiveAfterSeconds": number("300"), "expungeAfterSeconds": number("600")},
		func(v Version) bool { return v >= v1_4 && v <= v1_4+8 || v == v1_5 },
	},
}

// Live is an app as a server printed it.
type Live struct {
	server        Server
	printed       object
	normal        object
	portlessCheck bool
	// earlier is what the server had chosen at the last read, if anything is known of that.
	earlier ServerDefaults
}

// ReadLive normalizes a server's answer. It refuses nothing, and leaves out the keys that the server's release does not store.
func ReadLive(printed definition.Object, server Server) Live {
	server.Version = versionOf(printed, server.Version)
	return Live{
		server: server, printed: printed, normal: storedForm(printed, min(server.Version, v1_12-1), nil),
		portlessCheck: slices.ContainsFunc(definition.Objects(printed, "healthChecks"), lacksPort) && !server.Version.before(v1_5),
	}
}

// After returns the app as read after an earlier read of it. A value that looks like a server's default, and has
// replaced the one that the server chose then, was set by hand and is drift.
func (l Live) After(earlier ServerDefaults) Live {
	l.earlier = earlier
	return l
}

// Server returns the server's settings, with the release that the app shows if none was reported.
func (l Live) Server() Server { return l.server }

// Role returns the app's role, which is empty before 1.9.
func (l Live) Role() string { return definition.At[string](l.normal, "role") }

// Has reports whether the app sets a top-level key.
func (l Live) Has(key string) bool { return l.normal[key] != nil }

// SameAs reports whether two readings of an app hold one definition, outside the ignored paths.
func (l Live) SameAs(other Live, ignored []definition.Path) bool {
	return !slices.ContainsFunc(differingKeys(WithValuesAt(l.normal, other.normal, ignored), other.normal), func(key string) bool {
		return l.Has(key) || !forgets(other.normal, key)
	})
}

// forgets reports a value that Marathon loses with no change to the tasks. It loses executorResources on any PUT but a
// merging one that repeats them. It does not write "tty": false to ZooKeeper, so a new leader lacks that.
func forgets(tree object, key string) bool {
	return !IsPod(tree) && (key == "executorResources" || key == "tty" && tree[key] == false)
}

// WithValuesAt returns a copy of tree that has source's values at the paths.
func WithValuesAt(tree, source definition.Object, paths []definition.Path) definition.Object {
	tree = definition.CloneObject(tree)
	for _, path := range paths {
		definition.Overlay(tree, source, path)
	}
	return tree
}

// stored returns the part of a normal form that the server would keep.
func (c ServerDefaults) stored(normal object) object {
	if !c.Server.Version.before(v1_5) && normal["healthChecks"] != nil {
		normal = definition.CloneObject(normal)
		for _, check := range definition.Objects(normal, "healthChecks") {
			delete(check, "ignoreHttp1xx")
		}
	}
	tree := storedForm(normal, c.Server.Version, c.Extra)
	if c.Server.Version == 0 {
		delete(tree, "ipAddress") // An unknown server is taken for a recent one, which stores no groups.
	}
	// 1.9 silently removes the roles that the app cannot use. Later releases refuse them.
	if roles := definition.At[nodes](valueIn(tree, "acceptedResourceRoles")); roles != nil && c.Server.Version >= v1_9 && c.Server.Version < v1_10 {
		own := cmp.Or(definition.At[string](tree, "role"), c.Role)
		if roles = slices.DeleteFunc(roles, func(role definition.Node) bool { return role != "*" && role != own }); len(roles) == 0 {
			roles = nodes{"*"}
		}
		definition.Set(tree, pathIn(tree, "acceptedResourceRoles"), roles)
	}
	return tree
}

// isUnset reports whether an app does not set a top-level key, not even to its default.
func isUnset(declared app.Object, key string) bool {
	return valueIn(declared.Normal, key) == nil && valueIn(declared.Source, key) == nil
}

// Project returns the declared app's normal form with the live app's drift put in, and the server's own defaults,
// which are no drift.
func (l Live) Project(declared app.Object) (definition.Object, ServerDefaults) {
	tree, defaults := l.withoutServerDefaults(declared)
	expected := defaults.stored(declared.Normal)
	projected := maps.Clone(declared.Normal)
	for _, key := range differingKeys(expected, tree) {
		switch {
		case tree[key] != nil:
			projected[key] = tree[key]
		case !forgets(expected, key):
			delete(projected, key)
		}
	}
	return projected, defaults
}

func differingKeys(a, b object) []string {
	var keys []string
	for _, difference := range definition.Diff(a, b) {
		keys = append(keys, difference.Path[0].Field)
	}
	return slices.Compact(keys)
}

// withoutServerDefaults returns the live app without the values that the server picked for fields that declared does not set.
func (l Live) withoutServerDefaults(declared app.Object) (object, ServerDefaults) {
	tree := definition.CloneObject(l.normal)
	defaults := ServerDefaults{Server: l.server, Ports: ServicePorts(l), PortlessCheck: l.portlessCheck}
	for _, key := range slices.Sorted(maps.Keys(declared.Normal)) {
		if _, known := typeOf(tree).Fields[key]; !known && l.printed[key] != nil {
			tree[key], defaults.Extra = l.printed[key], append(defaults.Extra, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(oldDefaults)) {
		old, before := oldDefaults[key], l.earlier.Server.Version
		inherited := before == 0 || old.usedBy(before) || old.usedBy(l.server.Version) || slices.Contains(l.earlier.OldDefaults, key)
		if inherited && isUnset(declared, key) && definition.Equal(valueIn(tree, key), old.value) {
			definition.Delete(tree, pathIn(tree, key))
			defaults.OldDefaults = append(defaults.OldDefaults, key)
		}
	}
	if isUnset(declared, "role") {
		if defaults.Role = cmp.Or(l.earlier.Role, l.Role()); defaults.Role == l.Role() {
			delete(tree, "role")
		}
	}
	networks := definition.Objects(tree, "networks")
	for i, network := range definition.Objects(declared.Normal, "networks") {
		if i >= len(networks) || network["name"] != nil {
			continue
		}
		switch name := definition.At[string](networks[i], "name"); {
		case name == "":
		case name == l.server.Network, name == cmp.Or(l.earlier.Network, name):
			defaults.Network = name
			delete(networks[i], "name")
		default:
			defaults.Network = l.earlier.Network
		}
	}
	// Whether one of the uris is extracted depends on its ending, which a secret may hide.
	fetched := definition.Objects(tree, "fetch")
	for i, uri := range definition.At[nodes](declared.Source, "uris") {
		if written := definition.At[string](uri); i < len(fetched) && secrets.HasPlaceholder(written) {
			fetched[i]["extract"] = archive.MatchString(written)
		}
	}
	defaults.UnnamedPort = l.unassignPorts(tree, portsOf(declared.Normal))
	typeOf(tree).Shorten(tree)
	dropPortDefaults(tree)
	return tree, defaults
}

func (l Live) unassignPorts(tree object, declared portList) (unnamed bool) {
	entries, numberKey := explicitPorts(tree), portsOf(tree).numberKey
	for i, port := range declared.numbers() {
		if i < len(entries) && port == 0 && (l.server.MaxPort == 0 || l.server.assigns(intAt(entries[i], numberKey))) {
			entries[i][numberKey] = number("0")
		}
	}
	if unnamed = declared.parent[declared.key] == nil && len(entries) == 1 && entries[0]["name"] == nil; unnamed {
		entries[0]["name"] = defaultPortName
	}
	return unnamed
}

// Definition returns the shortest definition of the live app. A service port stays in it unless it is the
// default port's, since nothing tells an assigned number from one that a load balancer relies on.
func (l Live) Definition() definition.Object {
	short := definition.CloneObject(l.normal)
	for key, old := range oldDefaults {
		// The old launch delay is far likelier to stem from an earlier release than from the user's file.
		if (old.usedBy(l.server.Version) || key == "maxLaunchDelaySeconds") && definition.Equal(valueIn(short, key), old.value) {
			definition.Delete(short, pathIn(short, key))
		}
	}
	if short["role"] == cmp.Or(l.server.Role, "*") {
		delete(short, "role")
	}
	if IsPod(short) {
		podType.Shorten(short)
		return short
	}
	tree := definition.CloneObject(short)
	l.unassignPorts(tree, portList{key: "portDefinitions"})
	appType.Shorten(tree)
	dropPortDefaults(tree)
	ports, entries := portsOf(tree), portsOf(short).entries()
	if ports.parent[ports.key] == nil && (entries[0]["name"] != nil || l.server.Version.before(v1_0)) && l.server.assigns(ServicePorts(l)[0]) {
		return tree
	}
	return short
}
