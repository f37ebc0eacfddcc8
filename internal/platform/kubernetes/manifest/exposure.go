package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

var (
	// namingFields hold an image, or the name of another object or of a node's label.
	namingFields = []string{
		"image", "secretName", "serviceAccountName", "serviceAccount", "serviceName", "claimName", "volumeName", "nodeName", "schedulerName",
		"storageClassName", "volumeAttributesClassName", "priorityClassName", "runtimeClassName", "ingressClassName", "gatewayClassName", "topologyKey",
	}
	// referenceFields are the parts of a reference, which is a field that ends in Ref or Refs, or one of references.
	referenceFields = []string{"name", "namespace", "kind", "apiGroup", "apiVersion", "key"}
	references      = []string{"configMap", "secret", "secrets", "imagePullSecrets", "service", "subjects", "dataSource"}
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
	if path.Is("apiVersion") || path.Is("kind") || kind == "" && isHarmless(shapeOf(of[customResource]()), path) {
		return app.Shown
	}
	for _, goType := range builtinKinds[kind].types {
		if isHarmless(shapeOf(goType), path) {
			return app.Shown
		}
	}
	return app.Hidden
}

// isHarmless finds numbers, booleans, enums, quantities and ports by the schema, and the rest by their fields' names.
func isHarmless(value *shape, path definition.Path) bool {
	// field is the last field on the path, and parent and grandparent are those before it.
	var grandparent, parent, field string
	inMap := false
	for _, step := range path {
		if step.Kind != definition.FieldStep {
			value = value.item().shape
			continue
		}
		grandparent, parent, field = parent, field, step.Field
		inMap, value = value.form == formMap, value.child(step.Field).shape
	}
	switch value.form {
	case formBool, formInt32, formInt64, formFloat, formIntOrString, formQuantity, formResourceAmount:
		return true
	case formString, formOpaque:
		// The keys of labels, annotations and a ConfigMap's data are the user's, so they say nothing of the value.
		if inMap || slices.Contains([]string{"labels", "annotations", "data", "env"}, parent) {
			return false
		}
		isReference := strings.HasSuffix(parent, "Ref") || strings.HasSuffix(parent, "Refs") || slices.Contains(references, parent)
		return value.enum || slices.Contains(namingFields, field) || isReference && slices.Contains(referenceFields, field) ||
			field == "replicas" || grandparent == "resources" && (parent == "limits" || parent == "requests")
	default:
		return false
	}
}
