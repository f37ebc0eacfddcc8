package yarnfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/launchscript"
	"terraform-provider-appdeploy/internal/secrets"
)

// entryPointVariable makes Docker run the image's own entry point, with its variables from a file and no script.
const entryPointVariable = "YARN_CONTAINER_RUNTIME_DOCKER_RUN_OVERRIDE_DISABLE"

// WithSecrets returns a copy of a Yarnfile with the secrets in.
func WithSecrets(service definition.Object, values secrets.Values) definition.Object {
	filled := values.Fill(service)
	filledOwners := append(components(filled), filled)
	for i, owner := range append(components(service), service) {
		env := envOf(owner)
		if isDocker(owner) && strings.EqualFold(definition.At[string](env, entryPointVariable), "true") {
			continue
		}
		for name, value := range env {
			envOf(filledOwners[i])[name] = launchscript.Variable(value, values)
		}
	}
	return filled
}

func envOf(owner definition.Object) definition.Object {
	return definition.At[definition.Object](configurationOf(owner), "env")
}

// CheckSecrets refuses the secrets that would not reach a command as they are.
func CheckSecrets(service definition.Object, values secrets.Values) error {
	var faults []error
	for _, component := range components(service) {
		const field = "launch_command"
		faults = append(faults, launchscript.CheckCommand(componentPath(component).Field(field), definition.At[string](component, field), values))
	}
	return errors.Join(faults...)
}

// confidentialProperty holds the secrets.Paths of a component and of the service itself, whose own properties
// no upgrade can change. It is never compared, and is written only to a component that starts anyway.
const confidentialProperty = "appdeploy.confidential"

// markSecrets gives components the property, as far as the normalized Yarnfile has placeholders that concern them.
func markSecrets(starting []definition.Object, declared definition.Object) {
	all := secrets.PathsOf(declared)
	for _, component := range starting {
		paths := slices.DeleteFunc(slices.Clone(all), func(path definition.Path) bool {
			return path.Under("components", "*") && componentAt(path) != nameOf(component)
		})
		if len(paths) > 0 {
			definition.Set(component, definition.Fields("configuration", "properties", confidentialProperty), paths.Mark())
		}
	}
}

// MarkedSecrets returns where a master's answer holds write-only secrets.
func MarkedSecrets(answer []byte) secrets.Paths {
	if !bytes.Contains(answer, []byte(confidentialProperty)) {
		return nil
	}
	tree, _ := definition.Unmarshal(answer) // It has been decoded once already.
	var paths secrets.Paths
	for _, component := range components(definition.At[definition.Object](tree)) {
		paths = append(paths, secrets.ReadMark(definition.At[string](propertiesOf(configurationOf(component)), confidentialProperty))...)
	}
	return paths
}

// WithPlainSecrets undoes, in a live Yarnfile, the escapes that WithSecrets put into its variables.
func WithPlainSecrets(live, declared definition.Object) definition.Object {
	for _, path := range secrets.PathsOf(declared) {
		template, text := secrets.StringAt(declared, path), secrets.StringAt(live, path)
		values, fits := secrets.Extract(template, text)
		for name, value := range values {
			values[name] = launchscript.Unescape(value)
		}
		if fits && len(path) > 1 && path[len(path)-2].Field == "env" && launchscript.Variable(template, values) == text {
			definition.Set(live, path, values.FillText(template))
		}
	}
	return live
}

// Learn adds what a service's containers could know, from its master's answer.
func Learn(known *secrets.Known, answer []byte) {
	tree, _ := definition.Unmarshal(answer) // It has been decoded once already.
	known.Definition(tree)
	unescaped := definition.MapStrings(tree, launchscript.Unescape)
	known.Definition(unescaped)
	known.MarkedIn(unescaped, MarkedSecrets(answer))
}
