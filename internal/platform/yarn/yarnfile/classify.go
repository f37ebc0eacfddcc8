package yarnfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/queues"
	"terraform-provider-appdeploy/internal/secrets"
)

// Conditions are the part of a service's memo that decides which action a change needs. Its zero value is a healthy service.
type Conditions struct {
	// Tokens are the values of ${USER} and its like, as far as they are known.
	Tokens    Tokens           `json:"tokens,omitempty"`
	Placement queues.Placement `json:"placement,omitzero"`
	// Down is true while no master runs or is about to, so that nothing can be changed.
	Down bool `json:"down,omitempty"`
	// Unhealthy is true while instances fail or are not ready. YARN then refuses an upgrade, or never finishes it.
	Unhealthy bool `json:"unsteady,omitempty"`
	// Upgrading is true during an upgrade, which has to end or be cancelled before any other change.
	Upgrading   bool `json:"upgrading,omitempty"`
	UpgradesOff bool `json:"upgrades_off,omitempty"`
	// Refused is the Digest of a Yarnfile that YARN would not upgrade to.
	Refused string `json:"refused,omitempty"`
	// AwaitingDependencies lists the components whose dependencies are not ready. YARN drops a flex of them.
	AwaitingDependencies []string `json:"held,omitempty"`
	// Shared names the settings of the running service that its components inherit.
	Shared []string `json:"shared,omitempty"`
}

// Digest identifies a normalized Yarnfile. Diffs never depend on it.
func Digest(service definition.Object) string {
	sum := sha256.Sum256([]byte(definition.Canonical(service)))
	return hex.EncodeToString(sum[:8])
}

// WhyNotUpgradable says why the service cannot be upgraded to wanted now, or returns "".
func (s Conditions) WhyNotUpgradable(wanted definition.Object) string {
	switch {
	case s.Down:
		return "it is not running, and YARN changes only a running service"
	case s.UpgradesOff:
		return "the cluster has upgrades switched off (yarn.service.upgrade.enabled)"
	case s.Refused != "" && s.Refused == Digest(wanted):
		return "YARN refused to upgrade it to this definition"
	case s.Unhealthy && !s.Upgrading:
		return "it is not healthy, and YARN upgrades only a healthy service"
	case IncludesServices(wanted):
		return "it includes another service, whose components only the server knows"
	case !slices.ContainsFunc(components(wanted), func(component definition.Object) bool { return component["restart_policy"] != "NEVER" }):
		return "YARN upgrades no service whose components all have the restart_policy NEVER"
	}
	return ""
}

// RestartsInPlace reports whether an upgrade can restart every instance.
func (s Conditions) RestartsInPlace(wanted definition.Object) bool {
	for _, component := range components(wanted) {
		if !isLongLived(component) {
			return false
		}
	}
	return s.WhyNotUpgradable(wanted) == ""
}

// IsEndless reports whether a normalized Yarnfile is known never to complete.
func IsEndless(service definition.Object) bool {
	endsService := func(component definition.Object) bool {
		return propertiesOf(configurationOf(component))["yarn.service.container-state-report-as-service-state"] != nil
	}
	all := components(service)
	return !IsStandIn(service) && !IncludesServices(service) && slices.ContainsFunc(all, isLongLived) && !slices.ContainsFunc(all, endsService)
}

// isLongLived reports whether a normalized component has the restart_policy ALWAYS. YARN neither flexes nor upgrades the others.
func isLongLived(component definition.Object) bool { return component["restart_policy"] == nil }

// upgradable are the fields of a component that UpgradeComponentsFinder lets an upgrade change.
var upgradable = []string{"artifact", "launch_command", "configuration"}

// Edits sorts the differences between two Yarnfiles of one service by what it takes to make them.
type Edits struct {
	// Flexed and Upgraded are sets of components.
	Flexed, Upgraded              map[string]bool
	Version, Lifetime, Quicklinks bool
	// MovesBack is true if someone has moved the service to another queue.
	MovesBack bool
	// immutable describes a difference that YARN cannot apply in place.
	immutable string
}

func EditsOf(comparison app.Comparison) Edits {
	edits := Edits{Flexed: map[string]bool{}, Upgraded: map[string]bool{}}
	key := comparison.To.Objects[0].Key
	conditions := app.ReadMemo[Conditions](comparison.Memo)
	differences, moves := conditions.Placement.Split(comparison.Diffs[key])
	edits.MovesBack = moves
	for _, difference := range differences {
		edits.add(difference, conditions.Tokens.withName(key))
	}
	return edits
}

func (e *Edits) add(difference definition.Difference, tokens Tokens) {
	path := difference.Path
	switch {
	case path.Is("version"):
		e.Version = true
	case path.Is("lifetime") && difference.Kind != definition.Removed:
		e.Lifetime = true
	case path.Under("quicklinks"):
		// An import has the links as YARN expanded them.
		from, to := definition.At[string](difference.From), definition.At[string](difference.To)
		e.Quicklinks = e.Quicklinks || difference.Kind != definition.Changed || secrets.HasPlaceholder(from+to) || !tokens.expandsTo(to, from)
	case path.Is("components", "*"):
		e.immutable = cmp.Or(e.immutable, fmt.Sprintf("%s is %s, and YARN can neither add nor remove a component", path, difference.Kind))
	case path.Is("components", "*", "number_of_containers") && difference.Kind == definition.Changed:
		e.Flexed[componentAt(path)] = true
	case path.Under("components", "*", "*") && slices.Contains(upgradable, path[2].Field):
		e.Upgraded[componentAt(path)] = true
	default:
		e.immutable = cmp.Or(e.immutable, fmt.Sprintf("YARN cannot change %s in place", path))
	}
}

func componentAt(path definition.Path) string {
	if len(path[1].Match) == 0 {
		return ""
	}
	return path[1].Match[0].Value
}

// NeedUpgrade reports whether some edit can only be made by an upgrade. A new version alone needs none, since it is only a label.
func (e Edits) NeedUpgrade() bool { return len(e.Upgraded) > 0 || e.Quicklinks }

func (e Edits) Any() bool {
	return e.NeedUpgrade() || len(e.Flexed) > 0 || e.Version || e.Lifetime || e.MovesBack || e.immutable != ""
}

// Classify picks a flex for a count, an express upgrade where YARN allows one, and otherwise a replace.
func (Format) Classify(comparison app.Comparison) app.Change {
	if len(comparison.From.Objects) == 0 || comparison.From.Objects[0].Key != comparison.To.Objects[0].Key {
		return replacement(comparison.To, "its name changes")
	}
	from, to := comparison.From.Objects[0].Normal, comparison.To.Objects[0].Normal
	conditions, edits := app.ReadMemo[Conditions](comparison.Memo), EditsOf(comparison)
	restart := comparison.Restart != "" || comparison.Revive != ""
	if !edits.Any() && !restart {
		return app.Change{}
	}
	restartsAll := (edits.NeedUpgrade() || restart) && !overridesAll(conditions.Shared, to)
	if why := conditions.replaceReason(edits, from, to, restartsAll && edits.NeedUpgrade()); why != "" {
		return replacement(comparison.To, why)
	}

	change := app.Change{Objects: map[string]app.Action{}, MovesEndpoints: edits.Quicklinks}
	for _, name := range componentNames(to) {
		switch {
		// Cancelling an upgrade restarts whatever it had reached.
		case restart || restartsAll || edits.Upgraded[name] || conditions.Upgrading:
			change.Objects[name] = app.ActionRestart
		case edits.Flexed[name]:
			change.Objects[name] = app.ActionScale
		case edits.Version || edits.Lifetime || edits.MovesBack || edits.Quicklinks:
			change.Objects[name] = app.ActionUpdate
		}
	}
	return change
}

// replaceReason says why the edits cannot be made in place, or returns "".
func (s Conditions) replaceReason(edits Edits, from, to definition.Object, upgradesAll bool) string {
	if edits.immutable != "" {
		return edits.immutable
	}
	if why := s.WhyNotUpgradable(to); why != "" && (edits.NeedUpgrade() || s.Down && edits.Any()) {
		return why
	}
	for _, component := range components(from) {
		name := nameOf(component)
		upgraded := edits.Upgraded[name] || upgradesAll
		switch {
		case (upgraded || edits.Flexed[name]) && !isLongLived(component):
			return fmt.Sprintf("YARN can neither flex nor upgrade %s, whose restart_policy is %s", name, component["restart_policy"])
		case upgraded && countOf(component) == 0:
			return fmt.Sprintf("%s has no instance, and YARN never finishes the upgrade of such a component", name)
		case edits.Flexed[name] && !s.Upgrading && slices.Contains(s.AwaitingDependencies, name):
			return fmt.Sprintf("YARN does not flex %s while the components that it depends on are not ready", name)
		}
	}
	return ""
}

func replacement(to app.Spec, why string) app.Change {
	change := app.Change{
		Objects: map[string]app.Action{}, MovesEndpoints: true,
		Replace: why + ". All its containers stop, and YARN deletes the service's folder on the cluster's file system " +
			"and its node in ZooKeeper, with whatever the app keeps there.",
	}
	for _, name := range componentNames(to.Objects[0].Normal) {
		change.Objects[name] = app.ActionRecreate
	}
	return change
}
