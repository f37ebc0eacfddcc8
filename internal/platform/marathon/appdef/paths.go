package appdef

import (
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// shapesAt returns the shapes of the values that a path, with or without wildcards, can reach.
func shapesAt(s shape, path definition.Path) []shape {
	if len(path) == 0 || s.kind == anything {
		return []shape{s}
	}
	step, found := path[0], []shape{}
	if s.item != nil && (step.Kind == definition.WildcardStep || (step.Kind == definition.FieldStep) == (s.kind == mapping)) {
		return shapesAt(*s.item, path[1:])
	}
	for name, member := range s.fields {
		if step.Kind == definition.WildcardStep || step.Kind == definition.FieldStep && step.Field == name {
			found = append(found, shapesAt(member, path[1:])...)
		}
	}
	return found
}

// IsKeyword reports whether the value at a path is one of a fixed set of words.
func IsKeyword(path definition.Path) bool {
	return path.Is("unreachableStrategy") || slices.ContainsFunc(shapesAt(appShape, path), func(s shape) bool { return s.enum != nil })
}

// legacyPaths are translated, and so never part of a normal form.
var legacyPaths = [][]string{{"uris"}, {"ports"}, {"ipAddress"}, {"container", "docker", "network"}, {"container", "docker", "portMappings"}}

// CanHold reports whether a normal form can have a path.
func CanHold(path definition.Path) bool {
	return len(shapesAt(appShape, path)) > 0 && !slices.ContainsFunc(legacyPaths, func(names []string) bool { return path.Under(names...) })
}
