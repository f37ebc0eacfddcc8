package manifest

import (
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

var _ app.PathChecker = Format{}

// CanHold reports whether the object's schema has a path. A list item that the
// path goes through must be in the definition: a mistyped container name matches nothing.
func (Format) CanHold(object app.Object, path definition.Path) bool {
	return canHold(object.Normal, slotOf(object.Normal), path) || len(definition.Expand(object.Source, path)) > 0
}

func canHold(node definition.Node, schema *slot, path definition.Path) bool {
	if len(path) == 0 || schema.form == formOpaque {
		return true
	}
	step, rest := path[0], path[1:]
	switch {
	case schema.form == formList && step.Kind == definition.MatchStep:
		unknown := func(condition definition.FieldValue) bool { return schema.element.child(condition.Field) == opaque }
		return (schema.element.partial || !slices.ContainsFunc(step.Match, unknown)) && (len(rest) == 0 || anyCanHold(node, schema.element, path))
	case schema.form == formList && step.Kind != definition.FieldStep, schema.form == formMap && step.Kind == definition.WildcardStep:
		return canHold(nil, schema.element, rest) || anyCanHold(node, schema.element, path)
	case step.Kind == definition.WildcardStep:
		for name, field := range schema.fields {
			if field.form != formOpaque && canHold(objectAt(node)[name], field, rest) {
				return true
			}
		}
	case step.Kind == definition.FieldStep && (schema.form == formMap || schema.form == formStruct):
		child := schema.child(step.Field)
		return (child != opaque || schema.partial) && !child.dropped && canHold(objectAt(node)[step.Field], child, rest)
	}
	return false
}

// anyCanHold tries the rest of a path below each element that its first step matches.
func anyCanHold(collection definition.Node, element *slot, path definition.Path) bool {
	return slices.ContainsFunc(definition.Expand(collection, path[:1]), func(first definition.Path) bool {
		node, _ := definition.Get(collection, first)
		return canHold(node, element, path[1:])
	})
}

// The harmless paths below an object's spec, and below a pod's: counts, sizes, images and ports.
var (
	shownInSpec = under("", "replicas", "minReplicas", "maxReplicas", "parallelism", "completions", "minAvailable", "maxUnavailable",
		"ports.*.port", "ports.*.targetPort", "ports.*.nodePort", "resources.requests.storage", "capacity.storage",
		"volumeClaimTemplates.*.spec.resources.requests.storage", "jobTemplate.spec.parallelism", "jobTemplate.spec.completions")
	shownInContainer = under("", "image", "resources.limits.*", "resources.requests.*", "ports.*.containerPort", "ports.*.hostPort")
)

// Exposure says how freely the value at a path may be shown.
func (Format) Exposure(key string, path definition.Path) app.Exposure {
	parsed, err := ParseKey(key)
	if err != nil {
		return app.Hidden
	}
	return exposure(parsed, path)
}

func exposure(key Key, path definition.Path) app.Exposure {
	kind := key.builtin()
	if kind == kindSecret && (path.Under("data") || path.Under("stringData")) {
		return app.EncodedSecret
	}
	isAny := func(below definition.Path, shown [][]string) bool {
		return slices.ContainsFunc(shown, func(names []string) bool { return below.Is(names...) })
	}
	if path.Is("spec", "replicas") || kind != "" && path.Under("spec") && isAny(path[1:], shownInSpec) {
		return app.Shown
	}
	template := PodTemplatePath(key)
	for _, list := range []string{"containers", "initContainers"} {
		container := append(slices.Clip(template), "spec", list, "*")
		if (template != nil || kind == kindPod) && path.Under(container...) && isAny(path[len(container):], shownInContainer) {
			return app.Shown
		}
	}
	return app.Hidden
}
