package appdef

import (
	"cmp"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
)

// current returns a projected app as the server holds it, with its defaults put back.
func (c ServerDefaults) current(from app.Object) object {
	tree := c.stored(from.Normal)
	entries, numberKey := explicitPorts(tree), portsOf(tree).numberKey
	for i, entry := range entries {
		if i < len(c.Ports) && c.Ports[i] != 0 && intAt(entry, numberKey) == 0 {
			entry[numberKey] = definition.Int(int64(c.Ports[i]))
		}
	}
	c.fill(tree, from, c.Role)
	return tree
}

// next returns what the server will hold once an app is replaced by another. Values that neither sets stay as they are.
func (c ServerDefaults) next(from, to app.Object, current object) object {
	tree := c.stored(to.Normal)
	// Marathon fills zeros from left to right with the earlier ports that it could have assigned and that are not named.
	named, declared := portsOf(tree).numbers(), portsOf(from.Normal).numbers()
	var free []int
	for i, port := range portsOf(current).numbers() {
		if (c.Server.assigns(port) || i < len(declared) && declared[i] == 0) && !slices.Contains(named, port) {
			free = append(free, port)
		}
	}
	entries, numberKey := explicitPorts(tree), portsOf(tree).numberKey
	for _, entry := range entries {
		if len(free) > 0 && intAt(entry, numberKey) == 0 {
			entry[numberKey], free = definition.Int(int64(free[0])), free[1:]
		}
	}
	role := c.Role
	if current["role"] == cmp.Or(c.Server.Role, "*") {
		role = definition.At[string](current, "role")
	}
	c.fill(tree, to, role)
	return tree
}

// fill puts the server's defaults into the fields that an app does not set.
func (c ServerDefaults) fill(tree object, declared app.Object, role string) {
	for key, old := range oldDefaults {
		inherited := slices.Contains(c.OldDefaults, key) || old.usedBy(c.Server.Version)
		if inherited && isUnset(declared, key) && (key != "unreachableStrategy" || !IsResident(tree)) {
			definition.Set(tree, pathIn(tree, key), definition.Clone(old.value))
		}
	}
	if role != "" && tree["role"] == nil {
		tree["role"] = role
	}
	for _, network := range definition.Objects(tree, "networks") {
		if name := cmp.Or(c.Network, c.Server.Network); name != "" && network["mode"] == modeContainer && network["name"] == nil {
			network["name"] = name
		}
	}
	if ports := portsOf(declared.Normal); ports.parent[ports.key] == nil && (c.UnnamedPort || c.Server.Version.before(v1_0)) {
		delete(portsOf(tree).entries()[0], "name")
	}
}

// InferServerDefaults stands in for a server's record when two definitions are compared without one: an app that
// was pasted from an answer shows its server's release and defaults.
func InferServerDefaults(from, to app.Object) ServerDefaults {
	for _, pair := range [][2]app.Object{{from, to}, {to, from}} {
		if written := definition.At[object](pair[0].Origin.Root); isAnswer(written) {
			_, defaults := ReadLive(written, Server{}).withoutServerDefaults(pair[1])
			defaults.PortlessCheck = false
			return defaults
		}
	}
	return ServerDefaults{}
}

func isAnswer(written object) bool {
	return written["versionInfo"] != nil || IsPod(written) && written["version"] != nil && written["executorResources"] != nil && written["scheduling"] != nil
}

// Step is what it takes to turn one app into another.
type Step struct {
	Action app.Action
	// Replaces is true if the whole definition has to be written, and not just what Marathon changes without a restart.
	Replaces bool
	// MovesPorts is true if the service ports may change.
	MovesPorts bool
	// Reason explains an action that is costlier than the difference suggests.
	Reason string
}

// Compare predicts what Marathon's deployment planner does with a change. newSecrets is true when the values behind
// the placeholders are to be written again.
func (c ServerDefaults) Compare(from, to app.Object, newSecrets bool) Step {
	current := c.current(from)
	next := c.next(from, to, current)
	changed := differingKeys(current, next)
	step := Step{
		Replaces:   newSecrets || isUpgrade(current, next),
		MovesPorts: !slices.Equal(portsOf(current).numbers(), portsOf(next).numbers()),
	}
	if len(changed) == 0 && !newSecrets {
		return step
	}
	scales := Instances(current) != Instances(next)
	step.Reason = cmp.Or(residentConflict(current, next), c.mergeConflict(current, next))
	switch {
	case step.Reason != "":
		step.Action = app.ActionRecreate
	case Instances(next) == 0 && (step.Replaces || scales):
		step.Action = app.ActionScale
	case step.Replaces:
		step.Action = app.ActionRestart
	case c.Server.Version == v0_15:
		step.Action, step.Reason = app.ActionRestart, "Marathon 0.15.0 restarts an app on every write, even for a new count"
	case c.PortlessCheck:
		step.Action, step.Reason = app.ActionRestart, "it has a health check without a portIndex, which Marathon adds on any write"
	case scales:
		step.Action = app.ActionScale
	default:
		step.Action = app.ActionUpdate
	}
	return step
}

// residentConflict follows AppDefinition.residentUpdateIsValid.
func residentConflict(current, next object) string {
	if changed := differingKeys(reservation(current), reservation(next)); len(changed) > 0 && (IsResident(current) || IsResident(next)) {
		return "Marathon cannot change the " + schema.Summary(changed) + " of " + aNoun(current) + " that has or gains a persistent volume"
	}
	return ""
}

func aNoun(tree object) string {
	if IsPod(tree) {
		return "a pod"
	}
	return "an app"
}

// reservation returns what Mesos reserves for a resident app.
func reservation(tree object) object {
	if IsPod(tree) {
		return podReservation(tree)
	}
	volumes, ports := object{}, object{}
	for _, volume := range volumesOf(tree, "persistent") {
		volumes[definition.At[string](volume, "containerPath")] = volume
	}
	mode := networkMode(tree)
	for _, entry := range portsOf(tree).entries() {
		port := entry["hostPort"]
		if mode == modeHost {
			port = entry["port"]
		} else if mode == modeBridge && port == nil {
			port = number("0")
		}
		if port != nil {
			ports[definition.Canonical(port)] = true
		}
	}
	return withValues(object{"volumes": volumes, "host ports": ports}, object{
		"cpus": tree["cpus"], "mem": tree["mem"], "disk": tree["disk"], "gpus": tree["gpus"], "requirePorts": tree["requirePorts"],
	})
}

// mergeConflict finds a removal that a server before 1.4 cannot be asked for, since its PUT always merges.
func (c ServerDefaults) mergeConflict(current, next object) string {
	for _, key := range []string{"cmd", "user", "container", "acceptedResourceRoles", "taskKillGracePeriodSeconds"} {
		if c.Server.Version.before(v1_4) && current[key] != nil && next[key] == nil {
			return "Marathon before 1.4 cannot remove " + key + " from an app"
		}
	}
	return ""
}

// Unsupported names the top-level keys of an app that its server is too old or too new to store.
func (c ServerDefaults) Unsupported(declared app.Object) string {
	var keys []string
	for key := range declared.Normal {
		if !typeOf(declared.Normal).Fields[key].StoredBy(int(c.Server.Version)) {
			keys = append(keys, key)
		}
	}
	return schema.Summary(keys)
}
