package yarnfile

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// Situation is the part of a service's memo that decides which action a change needs. Its zero value is a healthy service.
type Situation struct {
	// Tokens are the values of ${USER} and its like, as far as they are known.
	Tokens Tokens `json:"tokens,omitempty"`
	// Down is true while no master runs or is about to, so that nothing can be changed.
	Down bool `json:"down,omitempty"`
	// Unsteady is true while instances fail or are not ready. YARN then refuses an upgrade, or never finishes it.
	Unsteady bool `json:"unsteady,omitempty"`
	// Upgrading is true during an upgrade, which has to end or be cancelled before any other change.
	Upgrading   bool `json:"upgrading,omitempty"`
	UpgradesOff bool `json:"upgrades_off,omitempty"`
	// Refused is the Digest of a Yarnfile that YARN would not upgrade to.
	Refused string `json:"refused,omitempty"`
	// Held lists the components whose dependencies are not ready. YARN drops a flex of them.
	Held []string `json:"held,omitempty"`
	// Shared names the settings of the running service that its components inherit.
	Shared []string `json:"shared,omitempty"`
}

// Digest identifies a normalized Yarnfile. Diffs never depend on it.
func Digest(service definition.Object) string {
	sum := sha256.Sum256([]byte(definition.Canonical(service)))
	return hex.EncodeToString(sum[:8])
}

// UpgradeObstacle says why the service cannot be upgraded to wanted now, or returns "".
func (s Situation) UpgradeObstacle(wanted definition.Object) string {
	switch {
	case s.Down:
		return "it is not running, and YARN changes only a running service"
	case s.UpgradesOff:
		return "the cluster has upgrades switched off (yarn.service.upgrade.enabled)"
	case s.Refused != "" && s.Refused == Digest(wanted):
		return "YARN refused to upgrade it to this definition"
	case s.Unsteady && !s.Upgrading:
		return "it is not healthy, and YARN upgrades only a healthy service"
	case IncludesServices(wanted):
		return "it includes another service, whose components only the server knows"
	case !slices.ContainsFunc(components(wanted), func(component definition.Object) bool { return component["restart_policy"] != "NEVER" }):
		return "YARN upgrades no service whose components all have the restart_policy NEVER"
	}
	return ""
}

// RestartsInPlace reports whether an upgrade can restart every instance.
func (s Situation) RestartsInPlace(wanted definition.Object) bool {
	for _, component := range components(wanted) {
		if !isLongLived(component) {
			return false
		}
	}
	return s.UpgradeObstacle(wanted) == ""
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
