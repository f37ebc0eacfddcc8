package appdef

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
	"terraform-provider-appdeploy/internal/secrets"
)

// validate checks the rules between the fields of a translated app that hold on every server. What depends on a
// server's flags, such as its features and default network, is left to it.
func (r *reader) validate(tree object) {
	r.validateContainer(tree)
	r.validateVolumes(tree)
	r.validateSecrets(tree)
	r.validateNetworks(tree)
	r.validatePorts(tree)
	r.validateChecks(tree)
	r.validateStrategies(tree)
	for i, constraint := range definition.At[nodes](tree, "constraints") {
		if message := constraintFault(definition.At[nodes](constraint)); message != "" {
			r.Refuse(definition.Fields("constraints").Index(i), "%s", message)
		}
	}
	if roles, given := tree["acceptedResourceRoles"].(nodes); given && len(roles) == 0 {
		r.Refuse(definition.Fields("acceptedResourceRoles"), "must not be empty; leave it out for the server's default")
	}
}

func (r *reader) validateContainer(tree object) {
	container, docker := definition.At[object](tree, "container"), definition.At[object](tree, "container", "docker")
	switch hasCmd, hasArgs := tree["cmd"] != nil, tree["args"] != nil; {
	case hasCmd && hasArgs:
		r.Refuse(definition.Fields("args"), "may not be set together with cmd")
	case !hasCmd && !hasArgs && container["docker"] == nil && container["appc"] == nil:
		r.Refuse(definition.Fields("cmd"), "an app needs cmd, args or a container with an image")
	}
	path := definition.Fields("container", "docker")
	inDocker := container["type"] == "DOCKER"
	r.refuseIf(container["type"] == "MESOS" && docker["parameters"] != nil, path.Field("parameters"), "must be empty in a MESOS container")
	r.refuseIf(inDocker && docker["credential"] != nil, path.Field("credential"), "is not supported; fetch a Docker configuration, or use pullConfig in a MESOS container")
	r.refuseIf(docker != nil && container["appc"] != nil, definition.Fields("container", "appc"), "may not be set together with container.docker")
	r.refuseIf(inDocker && docker["pullConfig"] != nil, path.Field("pullConfig"), "only works in a MESOS container; fetch a Docker configuration instead")
	r.refuseIf(inDocker && len(definition.Objects(tree, "networks")) > 1, definition.Fields("networks"), "a DOCKER container can join only one network")
	r.refuseIf(inDocker && docker == nil, path, "is required in a container of type DOCKER, which is the default")
	r.refuseIf(inDocker && intAt(tree, "gpus") > 0, definition.Fields("gpus"), "GPU resources only work in a MESOS container")
	r.refuseIf(inDocker && tree["check"] != nil, definition.Fields("check"), "does not work in a DOCKER container; use healthChecks")
}

func (r *reader) validateSecrets(tree object) {
	r.requireSecrets(tree, tree, nil, "env")
	for i, volume := range definition.Objects(tree, "container", "volumes") {
		r.requireSecret(tree, volume, definition.Fields("container", "volumes").Index(i))
	}
	r.requireSecret(tree, definition.At[object](tree, "container", "docker", "pullConfig"), definition.Fields("container", "docker", "pullConfig"))
}

// requireSecrets checks the variables that parent, which is at path, has under key.
func (r *reader) requireSecrets(tree, parent object, path definition.Path, key string) {
	for name, value := range definition.At[object](parent, key) {
		r.requireSecret(tree, value, path.Field(key, name))
	}
}

func (r *reader) requireSecret(tree object, holder definition.Node, path definition.Path) {
	name := definition.At[string](holder, "secret")
	r.refuseIf(name != "" && definition.At[object](tree, "secrets")[name] == nil && !secrets.HasPlaceholder(name), path.Field("secret"), "names no key of secrets")
}

func (r *reader) validateNetworks(tree object) {
	networks := definition.Objects(tree, "networks")
	for i, network := range networks {
		path := definition.Fields("networks").Index(i)
		switch mode := network["mode"]; {
		case mode != modeContainer && len(networks) > 1:
			r.Refuse(path, "there can be one host network, one bridge, or any number of container networks")
		case mode == modeHost && (network["name"] != nil || network["labels"] != nil):
			r.Refuse(path, "a host network has no name and no labels")
		case mode == modeBridge && network["name"] != nil:
			r.Refuse(path.Field("name"), "a bridge network has no name")
		}
	}
}

func (r *reader) validatePorts(tree object) {
	ports := portsOf(tree)
	path := definition.Fields("portDefinitions")
	if ports.key == "portMappings" {
		path = definition.Fields("container", "portMappings")
	}
	numbers, names := map[int]bool{}, map[string]bool{}
	for i, entry := range ports.entries() {
		number, name := intAt(entry, ports.numberKey), definition.At[string](entry, "name")
		r.refuseIf(number != 0 && numbers[number] && ports.key == "portDefinitions", path.Index(i), "ports must be unique, and %d is given twice", number)
		r.refuseIf(name != "" && names[name] && !secrets.HasPlaceholder(name), path.Index(i).Field("name"), "port names must be unique")
		numbers[number], names[name] = true, true
		if message := networkNamesFault(entry, definition.Objects(tree, "networks")); message != "" {
			r.Refuse(path.Index(i).Field("networkNames"), "%s", message)
		}
	}
	for i, check := range definition.Objects(tree, "readinessChecks") {
		if name := definition.At[string](check, "portName"); !names[name] && !secrets.HasPlaceholder(name) {
			r.Refuse(definition.Fields("readinessChecks").Index(i).Field("portName"), `names none of the app's ports (its default is "http-api")`)
		}
	}
}

func networkNamesFault(mapping object, networks []object) string {
	names := definition.At[nodes](mapping, "networkNames")
	if len(networks) > 1 && mapping["hostPort"] != nil && len(names) != 1 {
		return "must name one network, since the app has several and the mapping has a hostPort"
	}
	for _, name := range names {
		// A network without a name gets the server's default.
		if !slices.ContainsFunc(networks, func(network object) bool {
			return network["name"] == name || network["name"] == nil && network["mode"] == modeContainer
		}) {
			return "may only name the app's own networks"
		}
	}
	return ""
}

// requirePortIndexes looks at the app as written: Marathon supplies a missing index for portDefinitions
// and mappings, but for the older ports only if there is just one.
func (r *reader) requirePortIndexes(tree object) {
	network := definition.At[string](tree, "container", "docker", "network")
	if r.printed || len(definition.At[nodes](tree, "ports")) < 2 || tree["portDefinitions"] != nil ||
		networkMode(tree) != modeHost || network != "" && network != "HOST" {
		return
	}
	for i, check := range definition.Objects(tree, "healthChecks") {
		r.refuseIf(lacksPort(check) && !runsOnAgent(check), definition.Fields("healthChecks").Index(i), "needs a portIndex to say which of the ports to check")
	}
}

func (r *reader) validateChecks(tree object) {
	ports := len(portsOf(tree).entries())
	for i, check := range definition.Objects(tree, "healthChecks") {
		path := definition.Fields("healthChecks").Index(i)
		switch isCommand := isCommandCheck(check); {
		case isCommand && check["command"] == nil:
			r.Refuse(path.Field("command"), "is required when protocol is COMMAND")
		case !isCommand && check["command"] != nil:
			r.Refuse(path.Field("command"), `needs "protocol": "COMMAND"`)
		case !runsOnAgent(check) && check["port"] == nil && intAt(check, "portIndex") >= ports:
			r.Refuse(path.Field("portIndex"), "must point at one of the app's %d ports, counting from 0", ports)
		}
	}
	for i, check := range definition.Objects(tree, "readinessChecks") {
		path := definition.Fields("readinessChecks").Index(i)
		if i > 0 {
			r.Refuse(path, "an app can have at most one readiness check")
		} else {
			r.requireTimeoutBelowInterval(readinessCheck, check, path)
		}
	}
}

func (r *reader) requireTimeoutBelowInterval(kind schema.Type, check object, path definition.Path) {
	seconds := func(key string) int { return intAt(withValues(object{key: kind.Fields[key].Default}, check), key) }
	timeout := seconds("timeoutSeconds")
	r.refuseIf(timeout >= seconds("intervalSeconds"), path.Field("timeoutSeconds"), "is %d, and must be less than intervalSeconds", timeout)
}

// limitMesosChecks takes normalized checks. They are a set, so Marathon counts two spellings of one check once.
func (r *reader) limitMesosChecks(tree object) {
	distinct := map[string]bool{}
	for i, check := range definition.Objects(tree, "healthChecks") {
		if runsOnAgent(check) && !isCommandCheck(check) {
			distinct[definition.Canonical(healthCheck.Shorten(check))] = true
			r.refuseIf(len(distinct) > 1, definition.Fields("healthChecks").Index(i), "an app can have at most one MESOS_ health check")
		}
	}
}

func (r *reader) validateStrategies(tree object) {
	upgrade := defaultUpgradeStrategy(tree)
	maps.Copy(upgrade, definition.At[object](tree, "upgradeStrategy"))
	overlaps := upgrade["maximumOverCapacity"] != number("0")
	r.refuseIf(IsResident(tree) && overlaps, definition.Fields("upgradeStrategy", "maximumOverCapacity"), "must be 0 with a persistent volume")
	if definition.At[string](tree, "labels", "MARATHON_SINGLE_INSTANCE_APP") == "true" {
		if overlaps || upgrade["minimumHealthCapacity"] != number("0") {
			r.Refuse(definition.Fields("upgradeStrategy"), "minimumHealthCapacity and maximumOverCapacity must both be 0 with the label MARATHON_SINGLE_INSTANCE_APP")
		}
		r.refuseIf(intAt(tree, "instances") > 1, definition.Fields("instances"), "is limited to 1 with the label MARATHON_SINGLE_INSTANCE_APP")
	}
	r.validateUnreachable(tree)
}

func (r *reader) validateUnreachable(tree object) {
	unreachable, timed := valueIn(tree, "unreachableStrategy").(object)
	switch path := pathIn(tree, "unreachableStrategy"); {
	case timed && IsResident(tree) && !r.printed:
		r.Refuse(path, `must be "disabled" with a persistent volume`)
	case intAt(unreachable, "inactiveAfterSeconds") > intAt(unreachable, "expungeAfterSeconds"):
		r.Refuse(path.Field("inactiveAfterSeconds"), "must not exceed expungeAfterSeconds, whose default is 0")
	}
}

var operators = []string{"UNIQUE", "CLUSTER", "GROUP_BY", "LIKE", "UNLIKE", "MAX_PER", "IS"}

func constraintFault(parts nodes) string {
	if len(parts) != 2 && len(parts) != 3 {
		return "must be [field, operator] or [field, operator, value]"
	}
	operator, value := definition.At[string](parts[1]), definition.At[string](parts[len(parts)-1])
	_, notANumber := strconv.Atoi(value)
	switch hasValue := len(parts) == 3; {
	case secrets.HasPlaceholder(operator):
	case !slices.Contains(operators, operator):
		return "the operator must be one of " + strings.Join(operators, ", ") + ", in upper case"
	case operator == "UNIQUE" && hasValue:
		return "UNIQUE takes no value"
	case !hasValue && !slices.Contains([]string{"UNIQUE", "CLUSTER", "GROUP_BY"}, operator):
		return operator + " needs a value"
	case (operator == "GROUP_BY" || operator == "MAX_PER") && hasValue && notANumber != nil && !secrets.HasPlaceholder(value):
		return operator + " takes a whole number, in quotes"
	}
	return ""
}

func (r *reader) refuseIf(broken bool, path definition.Path, format string, args ...any) {
	if broken {
		r.Refuse(path, format, args...)
	}
}
