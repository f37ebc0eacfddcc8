package yarnfile

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

var (
	versionSuffix = regexp.MustCompile(`-r[0-9a-f]{8}$`)
	// A version becomes the name of a folder.
	notInFolderNames = strings.NewReplacer("/", "_", ":", "_")
)

// Version returns the version to send for a Yarnfile, which need not have one.
func Version(service definition.Object) string {
	return notInFolderNames.Replace(cmp.Or(definition.At[string](service, "version"), "1"))
}

// UnusedVersion returns version with a random suffix. An upgrade needs a version that the service has never had:
// one that YARN once refused stays taken, and the files made for an earlier one would be used again.
func UnusedVersion(version string) string {
	var random [4]byte
	rand.Read(random[:])
	return fmt.Sprintf("%s-r%x", plainVersion(version), random)
}

func plainVersion(version string) string { return versionSuffix.ReplaceAllString(version, "") }

// HasVersion reports whether the service has this version, with or without a suffix.
func (l Live) HasVersion(version string) bool { return l.normal["version"] == version }

// Creation returns the body that creates a service, and the version that it gives it.
func Creation(service app.Object, values secrets.Values) (request []byte, version string) {
	body := WithSecrets(service.Source, values)
	markSecrets(components(body), service.Normal)
	version = Version(body)
	body["version"], body["lifetime"] = version, definition.Int(Lifetime(body))
	return definition.Marshal(body), version
}

const unknownComponentsSuffix = "-components-unknown"

// IsStandIn reports whether StandIn made the Yarnfile.
func IsStandIn(service definition.Object) bool {
	return componentsByName(service)[nameOf(service)+unknownComponentsSuffix] != nil
}

// StandIn returns a valid Yarnfile for a service whose own cannot be read. It runs nothing.
func StandIn(name string) definition.Object {
	return definition.Object{"name": name, "components": definition.List{definition.Object{
		"name": name + unknownComponentsSuffix, "number_of_containers": definition.Int(0),
		"launch_command": "false", "resource": definition.Object{"memory": "1"},
	}}}
}
