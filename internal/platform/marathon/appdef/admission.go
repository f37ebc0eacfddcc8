package appdef

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Admission holds the settings by which one server accepts or refuses an app. Marathon has no dry run, so its rules
// are repeated here, after its AppValidation and RoleSettings. A rule whose setting is unknown refuses nothing.
type Admission struct {
	Server Server
	// FlagsKnown is false if /v2/info could not be read. Features is nil where it lists none, as old releases do.
	FlagsKnown bool
	Features   []string
	// EnforceRole is that of the app's top-level group, and nil if that could not be read.
	EnforceRole *bool
	// CurrentRole is that of the app which a PUT updates, and empty for a POST.
	CurrentRole string
	// Stopping is true if a running app is deleted to make room. What the server may accept and never start is then refused too.
	Stopping bool
}

// DependsOnServer reports whether any rule of an Admission is about this app.
func DependsOnServer(tree definition.Object) bool {
	return IsPod(tree) || DependsOnRoles(tree) || tree["networks"] != nil || len(featuresOf(tree)) > 0
}

// DependsOnRoles reports whether the role of the app's group can decide if it is accepted.
func DependsOnRoles(tree definition.Object) bool {
	return tree["role"] != nil || valueIn(tree, "acceptedResourceRoles") != nil || IsResident(tree)
}

// HasRoles reports whether the server gives each app a role of its own.
func (s Server) HasRoles() bool { return s.Version >= v1_9 }

// HasPods reports whether the server has pods, or may have.
func (s Server) HasPods() bool { return !s.Version.before(v1_4) }

// TopGroup returns the name of the top-level group that holds an app, or "" if there is none.
func TopGroup(id string) string {
	if segments := Segments(id); len(segments) > 1 {
		return segments[0]
	}
	return ""
}

// feature is one of Marathon's --enable_features, with the path that needs it.
type feature struct{ name, path string }

func featuresOf(tree object) (used []feature) {
	if tree["secrets"] != nil {
		used = append(used, feature{"secrets", "secrets"})
	}
	if intAt(tree, "gpus") > 0 {
		used = append(used, feature{"gpu_resources", "gpus"})
	}
	if len(volumesOf(tree, "external")) > 0 {
		used = append(used, feature{"external_volumes", "container.volumes"})
	}
	return used
}

// Check returns the reasons why the server would refuse a request's body.
func (a Admission) Check(body definition.Object) error {
	tree := storedForm(body, 0, nil)
	if IsPod(tree) && !a.Server.HasPods() {
		return errors.New("pods need Marathon 1.4 or later")
	}
	faults := []error{CheckLaunchable(tree), a.checkNetworks(tree), a.checkRole(tree), a.checkResourceRoles(tree)}
	for _, needed := range featuresOf(storedForm(body, a.Server.Version, nil)) {
		if a.Features != nil && !slices.Contains(a.Features, needed.name) {
			faults = append(faults, fmt.Errorf("%s: this Marathon runs without the feature %s (--enable_features)", needed.path, needed.name))
		}
	}
	return errors.Join(faults...)
}

func (a Admission) checkNetworks(tree object) error {
	networks, old := definition.Objects(tree, "networks"), a.Server.Version.before(v1_5)
	bridgesMesos := networkMode(tree) == modeBridge && definition.At[string](tree, "container", "type") != "DOCKER"
	unnamed := slices.ContainsFunc(networks, func(network object) bool { return network["mode"] == modeContainer && network["name"] == nil })
	switch {
	case old && (bridgesMesos || len(networks) > 1 && !IsPod(tree)):
		return errors.New("networks: Marathon before 1.5 gives an app one network at most, and a bridge only to a DOCKER container")
	case !old && unnamed && a.FlagsKnown && a.Server.Network == "":
		return errors.New("networks: a container network needs a name, since this Marathon has no --default_network_name")
	}
	return nil
}

// DefaultRole returns the role of an app that names none, or "" if that is not known.
func (a Admission) DefaultRole(id string) string {
	switch top := TopGroup(id); {
	case top != "" && a.EnforceRole != nil && *a.EnforceRole:
		return top
	case a.FlagsKnown && (top == "" || a.EnforceRole != nil):
		return cmp.Or(a.Server.Role, "*")
	}
	return ""
}

// roleOf returns the role that an app would get, or "" if that is not known.
func (a Admission) roleOf(tree object) string {
	if role := cmp.Or(definition.At[string](tree, "role"), a.DefaultRole(definition.At[string](tree, "id"))); !secrets.HasPlaceholder(role) {
		return role
	}
	return ""
}

func (a Admission) checkRole(tree object) error {
	id, role := definition.At[string](tree, "id"), a.roleOf(tree)
	top := TopGroup(id)
	enforced := top != "" && a.DefaultRole(id) == top
	switch {
	case !a.Server.HasRoles():
		// Such a server accepts the app, and never gets an offer that it can reserve.
		if a.Stopping && a.FlagsKnown && IsResident(tree) && cmp.Or(a.Server.Role, "*") == "*" {
			return errors.New("container.volumes: a persistent volume needs a Marathon with a --mesos_role, and this one has none")
		}
	case role == "*" && IsResident(tree):
		return fmt.Errorf(`role: %s with a persistent volume cannot have the role "*". Set role to the name of its top-level group, or give Marathon a --mesos_role`, aNoun(tree))
	case role == "" || role == a.CurrentRole:
	case a.CurrentRole != "" && IsResident(tree):
		return fmt.Errorf("role: its persistent volumes are reserved for the role %s, and Marathon cannot move them. Keep that role, or move the data to another id", a.CurrentRole)
	case role == top:
	case enforced:
		return fmt.Errorf("role: the group /%s has enforceRole, so the role must be %[1]s, or left out", top)
	case a.FlagsKnown && role != cmp.Or(a.Server.Role, "*"):
		return fmt.Errorf("role: must be Marathon's own, %s, or the name of its top-level group", cmp.Or(a.Server.Role, "*"))
	}
	return nil
}

func (a Admission) checkResourceRoles(tree object) error {
	role := a.roleOf(tree)
	// 1.9 removes the roles that an app cannot use before it checks the rest.
	stored := ServerDefaults{Server: a.Server, Role: role}.stored(tree)
	accepted := definition.At[nodes](valueIn(stored, "acceptedResourceRoles"))
	if accepted == nil || secrets.HasPlaceholder(definition.Canonical(accepted)) {
		return nil
	}
	foreign := role != "" && slices.ContainsFunc(accepted, func(other definition.Node) bool { return other != "*" && other != role })
	switch {
	case IsResident(tree) && !a.Server.Version.before(v1_5) && !definition.Equal(accepted, nodes{"*"}):
		return fmt.Errorf(`%s: must be ["*"], or left out, in %s with a persistent volume`, pathIn(tree, "acceptedResourceRoles"), aNoun(tree))
	// 1.10 has a flag that removes foreign roles instead, and /v2/info does not show it.
	case foreign && (a.Server.Version >= v1_11 || a.Server.Version >= v1_10 && a.Stopping):
		return fmt.Errorf("%s: may only hold %s", pathIn(tree, "acceptedResourceRoles"), strings.Join(slices.Compact([]string{"*", role}), " and the app's role, "))
	}
	return nil
}

// WithRoleForNewApp removes from a request the role that it took over from a live app, unless a new app can have that
// role too. An app keeps its role when its group gains enforceRole, and its successor cannot.
func (a Admission) WithRoleForNewApp(body definition.Object) definition.Object {
	id, role := definition.At[string](body, "id"), definition.At[string](body, "role")
	if role != TopGroup(id) && role != a.DefaultRole(id) {
		delete(body, "role")
	}
	return body
}
