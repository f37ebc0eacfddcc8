package appdef

import "terraform-provider-appdeploy/internal/definition"

// HasServicePorts reports whether an app gets a service port, as one that says nothing of ports does.
func HasServicePorts(normal definition.Object) bool {
	return len(portsOf(normal).entries()) > 0
}
