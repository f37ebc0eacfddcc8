package appdef

import (
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

const (
	modeHost      = "host"
	modeBridge    = "container/bridge"
	modeContainer = "container"

	defaultBridgeName = "mesos-bridge"
)

// networkingKeys are the top-level keys whose spellings depend on each other.
var networkingKeys = []string{"container", "networks", "ipAddress", "ports", "portDefinitions", "requirePorts"}

func networkMode(tree object) string {
	if networks := definition.Objects(tree, "networks"); len(networks) > 0 {
		return definition.At[string](networks[0], "mode")
	}
	return modeHost
}

// translateNetworks replaces docker.network and ipAddress, the syntax before 1.5, by networks.
func (r *reader) translateNetworks(tree object) {
	docker := definition.At[object](tree, "container", "docker")
	legacyMode := definition.At[string](docker, "network")
	address, hasAddress := tree["ipAddress"].(object)
	if definition.At[string](tree, "container", "type") == "MESOS" && !r.printed && (legacyMode != "" || len(definition.At[nodes](docker, "portMappings")) > 0) {
		r.Refuse(definition.Fields("container", "docker"), "takes no network or portMappings in a MESOS container; use networks and container.portMappings")
	}
	delete(docker, "network")
	delete(tree, "ipAddress")
	groups := address["groups"]
	// A normal form keeps the groups in ipAddress, since networks has no place for them.
	hasAddress = hasAddress && (tree["networks"] == nil || groups == nil || len(address) > 1)

	if hasAddress && len(definition.At[nodes](tree, "ports"))+len(definition.At[nodes](tree, "portDefinitions")) > 0 {
		r.Refuse(definition.Fields("ipAddress"), "may not be set together with ports or portDefinitions")
	}
	switch modern := tree["networks"] != nil; {
	case modern && legacyMode != "":
		r.Refuse(definition.Fields("container", "docker", "network"), "may not be set together with networks, which replaced it")
	case modern && hasAddress:
		r.Refuse(definition.Fields("ipAddress"), "may not be set together with networks, which replaced it")
	case legacyMode == "BRIDGE", legacyMode == "" && address["networkName"] == defaultBridgeName:
		tree["networks"] = nodes{withValues(object{"mode": modeBridge}, object{"labels": address["labels"]})}
	case legacyMode == "USER", legacyMode == "" && hasAddress:
		tree["networks"] = nodes{withValues(object{"mode": modeContainer}, object{"name": address["networkName"], "labels": address["labels"]})}
	}
	if groups != nil {
		r.discarded = append(r.discarded, "ipAddress.groups (from 1.5 on)")
		if networkMode(tree) == modeContainer && (r.Version == 0 || Version(r.Version).before(v1_5)) {
			tree["ipAddress"] = object{"groups": groups}
		}
	}
	if tree["container"] == nil && networkMode(tree) != modeHost {
		tree["container"] = object{"type": "MESOS"}
		// Marathon adds this container too late to give it a mapping for each port.
		r.discard(tree, definition.Fields("ports"), nodes{})
		r.discard(tree, definition.Fields("portDefinitions"), nodes{})
	}
	r.translateMappings(definition.At[object](tree, "container"), definition.Objects(address, "discovery", "ports"))
}

// withValues adds the values that are not nil.
func withValues(target, values object) object {
	for name, value := range values {
		if value != nil {
			target[name] = value
		}
	}
	return target
}

// translateMappings moves the two older places for port mappings to container.portMappings.
func (r *reader) translateMappings(container object, discovered []object) {
	docker := definition.At[object](container, "docker")
	if old, given := docker["portMappings"].(nodes); given {
		if container["portMappings"] == nil {
			container["portMappings"] = old
		} else if len(old) > 0 {
			r.Refuse(definition.Fields("container", "docker", "portMappings"), "may not be set together with container.portMappings")
		}
		delete(docker, "portMappings")
	}
	if len(discovered) == 0 {
		return
	}
	if container["type"] != "MESOS" || container["portMappings"] != nil {
		r.Refuse(definition.Fields("ipAddress", "discovery"), "is only for a MESOS container without portMappings")
		return
	}
	mappings := make(nodes, len(discovered))
	for i, port := range discovered {
		mappings[i] = withValues(object{}, object{
			"containerPort": port["number"], "name": port["name"], "protocol": port["protocol"], "labels": port["labels"],
		})
	}
	container["portMappings"] = mappings
}

// translatePorts leaves portDefinitions on the host's network, and port mappings on any other.
func (r *reader) translatePorts(tree object) {
	if ports, given := tree["ports"].(nodes); given {
		delete(tree, "ports")
		if tree["portDefinitions"] == nil {
			definitions := make(nodes, len(ports))
			for i, port := range ports {
				definitions[i] = object{"port": port}
			}
			tree["portDefinitions"] = definitions
		} else if !slices.EqualFunc(ports, definition.Objects(tree, "portDefinitions"), func(port definition.Node, entry object) bool { return port == entry["port"] }) {
			r.Refuse(definition.Fields("ports"), "disagrees with portDefinitions; keep one of them")
		}
	}
	container := definition.At[object](tree, "container")
	if networkMode(tree) == modeHost {
		r.discard(container, definition.Fields("container", "portMappings"), nodes{})
		return
	}
	r.discard(tree, definition.Fields("requirePorts"), false)
	explicitPorts(tree)
	mappings := definition.At[nodes](container, "portMappings")
	for i, entry := range definition.Objects(tree, "portDefinitions") {
		if i == len(mappings) {
			mappings = append(mappings, object{"containerPort": number("0")})
		}
		if port := intAt(entry, "port"); port != 0 && port != intAt(definition.At[object](mappings[i]), "servicePort") {
			r.discarded = append(r.discarded, "the numbers in ports and portDefinitions")
		}
	}
	container["portMappings"] = mappings
	delete(tree, "portDefinitions")
}

// portList says where a translated app keeps its ports.
type portList struct {
	parent object
	// key names the list in parent, and numberKey the service port in each entry.
	key, numberKey string
}

func portsOf(tree object) portList {
	if IsPod(tree) {
		return portList{object{"portDefinitions": nodes{}}, "portDefinitions", "port"} // A pod has no service ports.
	}
	if networkMode(tree) == modeHost {
		return portList{tree, "portDefinitions", "port"}
	}
	return portList{definition.At[object](tree, "container"), "portMappings", "servicePort"}
}

// entries includes the default port, which the short form leaves out.
func (p portList) entries() []object {
	switch {
	case p.parent[p.key] != nil:
		return definition.Objects(p.parent, p.key)
	case p.key == "portDefinitions":
		return []object{{"port": number("0"), "name": defaultPortName}}
	}
	return []object{{"containerPort": number("0"), "name": defaultPortName}}
}

func (p portList) numbers() []int {
	var numbers []int
	for _, entry := range p.entries() {
		numbers = append(numbers, intAt(entry, p.numberKey))
	}
	return numbers
}

// explicitPorts writes out the default port, and returns the entries to change in place.
func explicitPorts(tree object) []object {
	ports := portsOf(tree)
	entries := ports.entries()
	if ports.parent != nil && ports.parent[ports.key] == nil {
		ports.parent[ports.key] = nodes{entries[0]}
	}
	return entries
}

func dropPortDefaults(tree object) {
	ports := portsOf(tree)
	if networkMode(tree) == modeBridge {
		for _, mapping := range ports.entries() {
			if intAt(mapping, "hostPort") == 0 {
				delete(mapping, "hostPort")
			}
		}
	}
	if definition.Equal(ports.parent[ports.key], nodes{portList{key: ports.key}.entries()[0]}) {
		delete(ports.parent, ports.key)
	}
}

// ServicePorts returns the service ports of an app as a server printed it.
func ServicePorts(live Live) []int {
	return portsOf(live.normal).numbers()
}

// legacyNetworking returns the networking keys of a normal form in the syntax before 1.5. Such a server would
// ignore the newer one, and run the app on the host's network.
func legacyNetworking(normal object, server Version) object {
	tree := definition.CloneObject(normal)
	container, docker := definition.At[object](tree, "container"), definition.At[object](tree, "container", "docker")
	result := withValues(object{}, object{"container": tree["container"], "requirePorts": tree["requirePorts"]})
	mode, entries := networkMode(tree), explicitPorts(tree)
	mappings := container["portMappings"]
	delete(container, "portMappings")
	if mode == modeContainer {
		network := definition.Objects(tree, "networks")[0]
		result["ipAddress"] = withValues(object{}, object{
			"networkName": network["name"], "labels": network["labels"], "groups": definition.At[object](tree, "ipAddress")["groups"],
		})
	}

	ports := nodes{}
	switch {
	case mode == modeHost && !server.before(v1_0):
		result["portDefinitions"] = tree["portDefinitions"]
	case mode == modeHost:
		for _, entry := range entries {
			ports = append(ports, entry["port"])
		}
		result["ports"] = ports
	case container["type"] == "DOCKER" && docker != nil:
		maps.Copy(docker, object{"network": map[string]string{modeBridge: "BRIDGE", modeContainer: "USER"}[mode], "portMappings": mappings})
	case mode == modeContainer:
		for _, entry := range entries {
			if intAt(entry, "containerPort") != 0 {
				ports = append(ports, withValues(object{"protocol": "tcp"}, object{
					"number": entry["containerPort"], "name": entry["name"], "protocol": entry["protocol"], "labels": entry["labels"],
				}))
			}
		}
		definition.At[object](result, "ipAddress")["discovery"] = object{"ports": ports}
	}
	return result
}
