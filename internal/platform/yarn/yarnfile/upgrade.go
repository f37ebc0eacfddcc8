package yarnfile

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/secrets"
)

// restartProperty restarts a component when its value changes, and shows afterwards that this has been done.
// The component's process does not see it.
const restartProperty = "appdeploy.restart"

// Upgrade is the Yarnfile of an express upgrade, without its version.
type Upgrade struct {
	body      definition.Object
	rewritten []definition.Object
}

func (u Upgrade) Restarts() bool { return len(u.rewritten) > 0 }

// Upgrade returns what brings the service to wanted, a normalized Yarnfile with its secrets in. YARN compares the two
// literally, so all that stays is repeated in the server's own spelling, and lifetime is the one given at launch.
// A restart token that the components do not carry yet restarts them all.
func (l Live) Upgrade(wanted definition.Object, lifetime int64, restart string) Upgrade {
	body := definition.CloneObject(l.answer)
	for _, field := range []string{"id", "uri", "number_of_running_containers"} {
		delete(body, field)
	}
	body["state"], body["lifetime"] = "EXPRESS_UPGRADING", definition.Int(lifetime)
	definition.Put(body, "quicklinks", wanted["quicklinks"])

	upgrade := Upgrade{body: body}
	running, declared := componentsByName(l.normal), componentsByName(wanted)
	for _, component := range components(body) {
		delete(component, "state")
		delete(component, "containers")
		name := nameOf(component)
		token := propertiesOf(configurationOf(component))[restartProperty]
		restartPending := restart != "" && token != restart && countOf(component) > 0
		if restartPending {
			token = restart
		}
		if declared[name] != nil && (restartPending || differs(running[name], declared[name])) {
			rewrite(component, declared[name], token)
			upgrade.rewritten = append(upgrade.rewritten, component)
		}
	}
	// YARN copies the service's settings into the components again. Dropping them restarts every component, so they stay if they can.
	if upgrade.Restarts() && !overridesAll(l.Shared, wanted) {
		delete(body, "artifact")
		definition.Put(body, "configuration", wanted["configuration"])
	}
	return upgrade
}

// KeepUnrestarted gives the live values to the components of wanted that the change does not restart. A secret may have a new
// value under its old version, which no plan shows.
func (l Live) KeepUnrestarted(wanted definition.Object, change app.Change) {
	running := componentsByName(l.normal)
	for name, component := range componentsByName(wanted) {
		if running[name] != nil && change.Objects[name] < app.ActionRestart {
			for _, field := range upgradable {
				definition.Put(component, field, definition.Clone(running[name][field]))
			}
		}
	}
}

func differs(running, declared definition.Object) bool {
	return slices.ContainsFunc(upgradable, func(field string) bool { return !definition.Equal(running[field], declared[field]) })
}

func rewrite(component, declared definition.Object, token definition.Node) {
	serverFiles := slices.DeleteFunc(definition.Objects(configurationOf(component), "files"), func(file definition.Object) bool { return !isSysFS(file) })
	for _, field := range upgradable {
		definition.Put(component, field, definition.Clone(declared[field]))
	}
	extras := definition.Object{"files": fileList(serverFiles)}
	if token != nil {
		extras["properties"] = definition.Object{restartProperty: token}
	}
	definition.Put(component, "configuration", mergeConfiguration(configurationOf(component), extras))
}

// MarkSecrets notes in the components that restart where the normalized Yarnfile has placeholders.
func (u Upgrade) MarkSecrets(declared definition.Object) { markSecrets(u.rewritten, declared) }

func (u Upgrade) JSON(version string) []byte {
	body := maps.Clone(u.body)
	body["version"] = version
	return definition.Marshal(body)
}

// Restarted reports whether an upgrade has done the restart with this token.
func (l Live) Restarted(token string) bool {
	return slices.ContainsFunc(components(l.answer), func(component definition.Object) bool {
		return propertiesOf(configurationOf(component))[restartProperty] == token
	})
}

// settingNames names each setting of a service or a component that is inherited separately.
func settingNames(owner definition.Object) map[string]bool {
	names := map[string]bool{}
	if owner["artifact"] != nil && !isInclusion(owner) {
		names["artifact"] = true
	}
	configuration := configurationOf(owner)
	for name := range propertiesOf(configuration) {
		if !isMasterProperty(name) {
			names["property "+name] = true
		}
	}
	for name := range definition.At[definition.Object](configuration, "env") {
		names["env "+name] = true
	}
	for _, file := range definition.Objects(configuration, "files") {
		prefix := "file " + definition.At[string](file, "dest_file")
		names[prefix] = true
		for name := range propertiesOf(file) {
			names[prefix+" "+name] = true
		}
	}
	return names
}

// overridesAll reports whether every wanted component has a value of its own for each shared setting.
func overridesAll(shared []string, wanted definition.Object) bool {
	return len(shared) == 0 || !slices.ContainsFunc(components(wanted), func(component definition.Object) bool {
		own := settingNames(component)
		return slices.ContainsFunc(shared, func(name string) bool { return !own[name] })
	})
}

var (
	versionSuffix = lazyregexp.New(`-[rq][0-9a-f]{8}$`)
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
	if MayHaveStaleLinks(version) {
		return fmt.Sprintf("%s-q%x", plainVersion(version), random)
	}
	return fmt.Sprintf("%s-r%x", plainVersion(version), random)
}

// StaleLinksVersion is UnusedVersion for a service whose quicklinks an upgrade has changed. Its master goes on showing the
// old ones, so an upgrade that is made from the master's answer alone would store those again.
func StaleLinksVersion(version string) string {
	return UnusedVersion(plainVersion(version) + "-q00000000")
}

// MayHaveStaleLinks reports whether a version comes from StaleLinksVersion.
func MayHaveStaleLinks(version string) bool {
	return strings.HasPrefix(versionSuffix().FindString(version), "-q")
}

func plainVersion(version string) string { return versionSuffix().ReplaceAllString(version, "") }

// HasVersion reports whether the service has this version, with or without a suffix.
func (l Live) HasVersion(version string) bool { return l.normal["version"] == version }

// CreateBody returns the body that creates a service, and the version that it gives it.
func CreateBody(service app.Object, values secrets.Values) (request []byte, version string) {
	return createBody(WithSecrets(service.Source, values), service.Normal)
}

func createBody(body, declared definition.Object) (request []byte, version string) {
	markSecrets(components(body), declared)
	version = Version(body)
	body["version"], body["lifetime"] = version, definition.Int(Lifetime(body))
	return definition.Marshal(body), version
}

const unknownComponentsSuffix = "-components-unknown"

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
