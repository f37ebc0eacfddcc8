package marathonstandin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// checkOldSpellings refuses mixtures of the old syntax and the new.
func checkOldSpellings(a *app) problems {
	var found problems
	d := a.docker()
	numbers := []int{}
	for _, definition := range a.PortDefinitions {
		numbers = append(numbers, definition.Port)
	}
	found.addIf(a.IPAddress != nil && len(a.Ports)+len(numbers) > 0, "/", "cannot specify both an IP address and port")
	found.addIf(a.Ports != nil && a.PortDefinitions != nil && !slices.Equal(a.Ports, numbers),
		"/", "cannot specify both ports and port definitions")
	found.addIf(repeatsPort(a.Ports) || repeatsPort(numbers), "/", "ports must be unique")
	found.addIf(len(a.Networks) > 0 && d != nil && d.Network != "",
		"/", "must not specify both container.docker.network and networks")
	found.addIf(len(a.Networks) > 0 && a.IPAddress != nil, "/", "must not specify both networks and ipAddress")
	found.addIf(a.IPAddress != nil && len(a.IPAddress.Discovery.Ports) > 0 && a.usesDockerEngine(),
		"/ipAddress", "ipAddress/discovery is not allowed for Docker containers")
	found.addIf(len(a.URIs) > 0 && len(a.Fetch) > 0, "/uris", "may not be set in conjunction with fetch")
	if d != nil && !a.usesDockerEngine() {
		found.addIf(d.Network != "", "/container/docker/network", "must be empty")
		found.addIf(d.PortMappings != nil, "/container/docker/portMappings", "must be empty")
		found.addIf(len(d.Parameters) > 0, "/container/docker/parameters", "must be empty")
	}
	return found
}

func repeatsPort(ports []int) bool {
	fixed := slices.DeleteFunc(slices.Sorted(slices.Values(ports)), func(port int) bool { return port == 0 })
	return len(fixed) != len(slices.Compact(slices.Clone(fixed)))
}

var operators = []string{"UNIQUE", "CLUSTER", "GROUP_BY", "LIKE", "UNLIKE", "MAX_PER", "IS"}

// unconvertible names the client's mistakes that Marathon answers with a 500.
func unconvertible(a *app) string {
	switch d := a.docker(); {
	case d == nil:
	case len(d.PortMappings) > 0 && len(a.Container.PortMappings) > 0:
		return "cannot specify both portMappings and docker.portMappings"
	case d.Network == "NONE":
		return "unsupported docker network type NONE"
	}
	for _, c := range a.Constraints {
		if len(c) < 2 || len(c) > 3 || !slices.Contains(operators, c[1]) {
			return "illegal constraint specification " + strings.Join(c, ",")
		}
	}
	for _, check := range a.HealthChecks {
		if check.Command != nil && check.Protocol != "COMMAND" {
			return fmt.Sprintf("illegal protocol %s specified with command", check.Protocol)
		}
	}
	return ""
}

func (s *Server) validate(a *app, resident bool) problems {
	var found problems
	found.addIf(slices.Contains([]string{"restart", "tasks", "versions"}, path.Base(a.ID)),
		"/id", "must not end with any of the following reserved keywords: restart, tasks, versions")
	commanded := a.Cmd != "" || len(a.Args) > 0
	found.addIf((a.Cmd != "" && len(a.Args) > 0) || (!commanded && a.docker() == nil),
		"/", "AppDefinition must either contain one of 'cmd' or 'args', and/or a 'container'.")
	found.addIf(len(a.Cmd) == 1, "/", "must not be an empty string")
	found.addIf(a.AcceptedResourceRoles != nil && len(a.AcceptedResourceRoles) == 0, "/acceptedResourceRoles", "must not be empty")
	s.validateRoles(a, &found)
	for _, c := range a.Constraints {
		found.addIf(c[1] == "UNIQUE" && len(c) == 3, "/constraints", "UNIQUE does not accept a value")
	}
	if a.usesDockerEngine() {
		found.addIf(a.docker() == nil, "/container/docker", "not defined")
		found.addIf(a.Check != nil, "/", "AppDefinition must not use 'checks' if using docker")
		found.addIf(a.GPUs > 0, "/", "GPU resources only work with the Mesos containerizer")
	}
	found.addIf(a.docker() != nil && a.docker().Credential != nil, "/container/docker/credential", "must be empty")
	found.addIf(a.hasExternalVolume() && a.Instances > 1, "/",
		fmt.Sprintf("Number of instances is limited to 1 when declaring DVDI volumes in app [App(%s).id]", encode(a)))

	validateNetworks(a, &found)
	validateChecks(a, &found)
	validateStrategies(a, resident, &found)
	s.validateFeatures(a, &found)
	return found
}

func validateNetworks(a *app, found *problems) {
	for _, n := range a.Networks {
		switch {
		case n.Mode != modeContainer && len(a.Networks) > 1:
			found.add("/networks", "May specify a single host network, single bridge network, or else 1-to-n container networks")
			return
		case n.Mode == modeContainer && n.Name == "":
			found.add("/networks", "Network name must be specified when container network is selected.")
		case n.Mode == modeHost && (n.Name != "" || len(n.Labels) > 0):
			found.add("/networks", "Host networks may not have names or labels")
		}
	}
}

func validateChecks(a *app, found *problems) {
	var names []string
	for _, definition := range a.PortDefinitions {
		names = append(names, definition.Name)
	}
	for _, mapping := range a.mappings() {
		names = append(names, mapping.Name)
	}
	runByMesos := map[string]bool{} // a set
	for i, check := range a.HealthChecks {
		if strings.HasPrefix(check.Protocol, "MESOS_") {
			runByMesos[string(encode(check))] = true
		}
		outOfRange := check.Protocol != "COMMAND" && check.Port == nil && check.PortIndex != nil && *check.PortIndex >= len(names)
		found.addIf(outOfRange || (check.lacksPort() && len(names) != 1), fmt.Sprintf("/healthChecks(%d)", i),
			"Health check port indices must address an element of the ports array or container port mappings.")
	}
	found.addIf(len(runByMesos) > 1, "/", "AppDefinition can contain at most one Mesos health check")
	for i, check := range a.ReadinessChecks {
		found.addIf(!slices.Contains(names, check.PortName), fmt.Sprintf("/readinessChecks(%d)/portName", i),
			"No port definition reference for portName "+check.PortName)
	}
}

func expectZero(value float64, path string, found *problems) {
	found.addIf(value != 0, path, fmt.Sprintf("got %.1f, expected 0.0", value))
}

func validateStrategies(a *app, resident bool, found *problems) {
	unreachable := a.unreachable()
	if unreachable != nil && unreachable.InactiveAfterSeconds > unreachable.ExpungeAfterSeconds {
		found.add("/unreachableStrategy/inactiveAfterSeconds", fmt.Sprintf(
			"inactiveAfterSeconds (%d) must be less or equal to expungeAfterSeconds, which is %d",
			unreachable.InactiveAfterSeconds, unreachable.ExpungeAfterSeconds))
	}
	if resident {
		found.addIf(unreachable != nil, "/", "unreachableStrategy must be disabled for resident tasks")
		expectZero(a.UpgradeStrategy.MaximumOverCapacity, "/upgradeStrategy/maximumOverCapacity", found)
	}
	if a.Labels["MARATHON_SINGLE_INSTANCE_APP"] == "true" {
		before := len(*found)
		expectZero(a.UpgradeStrategy.MinimumHealthCapacity, "/upgradeStrategy/minimumHealthCapacity", found)
		expectZero(a.UpgradeStrategy.MaximumOverCapacity, "/upgradeStrategy/maximumOverCapacity", found)
		found.addIf(len(*found) > before || a.Instances > 1, "/isSingleInstance", "must be false")
	}
}

func (s *Server) validateFeatures(a *app, found *problems) {
	needs := func(used bool, path, feature string) {
		found.addIf(used && s.options.Bare, path,
			fmt.Sprintf("Feature %[1]s is not enabled. Enable with --enable_features %[1]s)", feature))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		var reference struct{ Secret string }
		if json.Unmarshal(a.Env[name], &reference) != nil {
			continue // a plain value
		}
		found.addIf(s.options.Bare, "/env", "use of secret-references in the environment requires the secrets feature to be enabled")
		found.addIf(a.Secrets[reference.Secret] == nil, "/env/"+name+"/secret", "references an undefined secret")
	}
	needs(len(a.Secrets) > 0, "/secrets", "secrets")
	needs(a.GPUs > 0, "/", "gpu_resources")
	for i, v := range a.volumes() {
		needs(v.External != nil, fmt.Sprintf("/container/volumes(%d)", i), "external_volumes")
	}
}

// validateResidentUpdate refuses the changes that would no longer fit an app's reservations.
func validateResidentUpdate(from, to *app) problems {
	if !from.resident() && !to.resident() {
		return nil
	}
	const advice = " If you need to make this change, please create a new service."
	var found problems
	expectZero(to.UpgradeStrategy.MaximumOverCapacity, "/app(0)/upgradeStrategy/maximumOverCapacity", &found)
	found.addIf(!bytes.Equal(encode(append([]volume{}, from.persistentVolumes()...)), encode(append([]volume{}, to.persistentVolumes()...))),
		"/app(0)", "Persistent volumes can not be changed!")
	resource := func(name string, changed bool) {
		found.addIf(changed, "/app(0)/"+name, "Services with persistent volumes configured may not change resource requirements."+advice)
	}
	resource("cpus", from.CPUs != to.CPUs)
	resource("mem", from.Mem != to.Mem)
	resource("disk", from.Disk != to.Disk)
	resource("gpus", from.GPUs != to.GPUs)
	found.addIf(from.RequirePorts != to.RequirePorts || !slices.Equal(from.hostPorts(), to.hostPorts()),
		"/app(0)", "Services with persistent volumes configured may not change host ports."+advice)
	return found
}
