package yarnfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
)

// Live is the Yarnfile that a running master holds.
type Live struct {
	// answer is the server's own spelling, which an upgrade has to repeat.
	answer definition.Object
	normal definition.Object
	shared []string
}

// ReadLive reads the answer for a running service. It ignores the fields that a newer server adds.
func ReadLive(answer []byte) (Live, error) {
	tree, err := definition.Unmarshal(answer)
	if err != nil {
		return Live{}, fmt.Errorf("reading YARN's answer: %w", err)
	}
	object, isMapping := tree.(definition.Object)
	if !isMapping {
		return Live{}, errors.New("YARN's answer is no Yarnfile")
	}
	reader := schema.Reader{Lenient: true}
	live := Live{answer: object, normal: reader.Read(serviceType, object)}
	live.shared = slices.Sorted(maps.Keys(settingNames(live.normal)))
	// The components hold all that they inherited. The service's own copies are out of date after an upgrade.
	keepMasterSettings(live.normal)
	dropDefaults(live.normal)
	definition.Put(live.normal, "version", plainVersion(definition.At[string](live.normal, "version")))
	return live, nil
}

// Shared names the settings of the service that its components inherit.
func (l Live) Shared() []string { return l.shared }

// Definition returns a short Yarnfile for an import. lifetime is the one given at launch: the answer's counts down.
func (l Live) Definition(lifetime int64) definition.Object {
	service := definition.CloneObject(l.normal)
	delete(service, "lifetime")
	if lifetime > 0 {
		service["lifetime"] = definition.Int(lifetime)
	}
	return service
}

// Drifted returns declared with what has changed on the server. staleLinks says that the master still shows the
// quicklinks from before an upgrade, as it does until it restarts.
func (l Live) Drifted(declared definition.Object, tokens Tokens, staleLinks bool) definition.Object {
	service := definition.CloneObject(l.normal)
	definition.Put(service, "version", declared["version"])
	// A queue may impose a lifetime, so only the loss of one counts.
	if l.answer["lifetime"] == definition.Int(-1) {
		delete(service, "lifetime")
	} else {
		definition.Put(service, "lifetime", declared["lifetime"])
	}

	links := quicklinks(service)
	for label, link := range quicklinks(declared) {
		if expanded, exists := links[label].(string); exists && tokens.withName(nameOf(service)).expandsTo(definition.At[string](link), expanded) {
			links[label] = link
		}
	}
	if staleLinks {
		definition.Put(service, "quicklinks", definition.Clone(declared["quicklinks"]))
	}

	// A decommissioned instance already shows as a lower count, so the list itself is not drift.
	written := componentsByName(declared)
	for _, component := range components(service) {
		definition.Put(component, "decommissioned_instances", written[nameOf(component)]["decommissioned_instances"])
	}
	return service
}

// Recounted returns declared with the live counts, for when nothing else can be compared.
func (l Live) Recounted(declared definition.Object) definition.Object {
	service, running := definition.CloneObject(declared), componentsByName(l.normal)
	for _, component := range components(service) {
		if count := running[nameOf(component)]["number_of_containers"]; count != nil && component["number_of_containers"] != nil {
			component["number_of_containers"] = count
		}
	}
	return service
}

// WithLiveValues returns wanted with the live values at the paths that someone else owns.
func (l Live) WithLiveValues(wanted definition.Object, ignore []definition.Pattern) definition.Object {
	wanted = definition.CloneObject(wanted)
	for _, pattern := range ignore {
		if pattern.AppliesTo(nameOf(wanted)) && !pattern.Path.Is("lifetime") && !IncludesServices(wanted) {
			definition.Overlay(wanted, l.normal, pattern.Path)
		}
	}
	return wanted
}

// Flex is one component's new count.
type Flex struct {
	Component string
	Count     int
}

// Flexes returns the counts that differ from wanted. Components come before those that they depend on, because
// YARN drops the flex of a component whose dependency is itself flexing.
func (l Live) Flexes(wanted definition.Object) []Flex {
	var flexes []Flex
	running, declared := Counts(l.normal), componentsByName(wanted)
	order, _ := startOrder(l.normal)
	for _, name := range slices.Backward(order) {
		if component := declared[name]; component["number_of_containers"] != nil && countOf(component) != running[name] {
			flexes = append(flexes, Flex{Component: name, Count: countOf(component)})
		}
	}
	return flexes
}
