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
