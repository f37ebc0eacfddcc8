package yarnfile

import "terraform-provider-appdeploy/internal/definition"

// Restart returns the upgrade that restarts every component as it is, with its secrets and the mark of where they are.
func (l Live) Restart(lifetime int64, token string) Upgrade {
	upgrade, running := l.Upgrade(l.normal, lifetime, token), componentsByName(l.answer)
	for _, component := range upgrade.rewritten {
		if mark := propertiesOf(configurationOf(running[nameOf(component)]))[confidentialProperty]; mark != nil {
			definition.Set(component, definition.Fields("configuration", "properties", confidentialProperty), mark)
		}
	}
	return upgrade
}
