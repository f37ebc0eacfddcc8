package kubeapi

import (
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/definition"
)

var listIndex = regexp.MustCompile(`\[\d+\]`)

// withoutRefusedNulls removes from a body the null fields that the server objected to, and reports
// whether there were any. In a custom object a create or update drops each null that the schema
// does not allow, while server-side apply refuses it. Other nulls stay, since a nullable field stores them.
func withoutRefusedNulls(body []byte, refusal error) ([]byte, bool) {
	status := StatusOf(refusal)
	if status == nil || status.Details == nil {
		return nil, false
	}
	refused := map[string]bool{}
	for _, cause := range status.Details.Causes {
		if isNull(cause) {
			// The server's indexes are those of the merged list, which can differ from the body's.
			refused["."+listIndex.ReplaceAllString(cause.Field, "[]")] = true
		}
	}
	tree, err := definition.Unmarshal(body)
	if err != nil || !dropNulls(tree, "", refused) {
		return nil, false
	}
	return definition.Marshal(tree), true
}

func dropNulls(node definition.Node, path string, refused map[string]bool) (dropped bool) {
	switch parent := node.(type) {
	case definition.Object:
		for name, value := range parent {
			if value == nil && refused[path+"."+name] {
				delete(parent, name)
				dropped = true
			}
			dropped = dropNulls(value, path+"."+name, refused) || dropped
		}
	case definition.List:
		for _, item := range parent {
			dropped = dropNulls(item, path+"[]", refused) || dropped
		}
	}
	return dropped
}

func isNull(cause metav1.StatusCause) bool {
	return strings.HasPrefix(cause.Message, `Invalid value: "null"`)
}

// emptyingPatch returns a JSON patch that empties the mappings and lists of a custom object that the body has
// empty, if the server refused the body for those alone. Server-side apply turns one into null when it removes
// the last of its content, which the schema then refuses.
func emptyingPatch(body []byte, refusal error) (tree definition.Object, operations definition.List) {
	status := StatusOf(refusal)
	if status == nil || status.Details == nil {
		return nil, nil
	}
	node, _ := definition.Unmarshal(body)
	for _, cause := range status.Details.Causes {
		pointer, empty := findEmpty(node, "."+cause.Field)
		switch {
		case isNull(cause) && empty != nil:
			operations = append(operations, definition.Object{"op": "replace", "path": pointer, "value": empty})
		case cause.Field != "<nil>": // That cause only says that the schema's rules were not tried.
			return nil, nil
		}
	}
	if version := definition.At[string](node, "metadata", "resourceVersion"); version != "" && operations != nil {
		operations = append(operations, definition.Object{"op": "replace", "path": "/metadata/resourceVersion", "value": version})
	}
	return definition.At[definition.Object](node), operations
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// findEmpty follows a field as the server spells it, such as .spec.items[2].labels, to an empty mapping or list.
func findEmpty(node definition.Node, field string) (pointer string, empty definition.Node) {
	object, isObject := node.(definition.Object)
	items, isList := node.(definition.List)
	if field == "" && (isObject || isList) && len(object)+len(items) == 0 {
		return "", node
	}
	for name, value := range object {
		if rest, found := strings.CutPrefix(field, "."+name); found {
			if pointer, empty = findEmpty(value, rest); empty != nil {
				return "/" + pointerEscapes.Replace(name) + pointer, empty
			}
		}
	}
	if index, rest, _ := strings.Cut(field, "]"); strings.HasPrefix(index, "[") {
		for _, item := range items {
			if pointer, empty = findEmpty(item, rest); empty != nil {
				return "/" + index[1:] + pointer, empty
			}
		}
	}
	return "", nil
}
