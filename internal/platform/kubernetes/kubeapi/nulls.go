package kubeapi

import (
	"regexp"
	"strings"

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
		if strings.HasPrefix(cause.Message, `Invalid value: "null"`) {
			// The server's indexes are those of the merged list, which can differ from the body's.
			refused["."+listIndex.ReplaceAllString(cause.Field, "[]")] = true
		}
	}
	if len(refused) == 0 {
		return nil, false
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
