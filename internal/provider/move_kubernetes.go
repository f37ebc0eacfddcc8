package provider

import (
	"fmt"
	"regexp"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// movedFromKubernetes takes only the object's key from the old state, so that none of its values can reach ours.
func movedFromKubernetes(typeName string, state []byte) (attributes, error) {
	old, _ := definition.Unmarshal(state) // A state that is not JSON names no object.
	var key manifest.Key
	switch typeName {
	case "kubernetes_manifest":
		// Both attributes are dynamic, so each is a value with its type. Only object has a generated name.
		if key = manifest.KeyOf(definition.At[definition.Object](old, "object", "value")); key.Name == "" {
			key = manifest.KeyOf(definition.At[definition.Object](old, "manifest", "value"))
		}
	case "kubectl_manifest":
		// The namespace attribute already holds override_namespace.
		fields := definition.At[definition.Object](old)
		key = manifest.KeyOf(definition.Object{"apiVersion": fields["api_version"], "kind": fields["kind"], "metadata": fields})
	case "kustomization_resource":
		object, _ := definition.Unmarshal([]byte(definition.At[string](old, "manifest")))
		key = manifest.KeyOf(definition.At[definition.Object](object))
	default:
		var known bool
		var err error
		if key, known, err = typedResourceKey(typeName, old); !known || err != nil {
			return nil, err
		}
	}
	if _, err := manifest.ParseKey(key.String()); err != nil {
		return nil, errForeignState
	}
	return attributes{"id": text(key.String())}, nil
}

// typedResourceName matches HashiCorp's types, which spell a kind in snake case, with or without an API version.
var typedResourceName = regexp.MustCompile(`^kubernetes_(?:default_)?([a-z0-9_]+?)(?:_v\d+(?:(?:alpha|beta)\d+)?)?$`)

const (
	ownsAPart  = "it manages only some fields of an object that belongs to something else, and an app manages whole objects. Keep that resource, or put its fields in the definition of the object"
	leavesNone = "it keeps what the server has issued in state, and leaves no object on the cluster. Keep that resource"
)

// unmovable says why, for each of HashiCorp's types that is not one object.
var unmovable = map[string]string{
	"annotations": ownsAPart, "labels": ownsAPart, "env": ownsAPart, "node_taint": ownsAPart,
	"config_map_v1_data": ownsAPart, "secret_v1_data": ownsAPart,
	"token_request": leavesNone, "certificate_signing_request": leavesNone,
}

func typedResourceKey(typeName string, old definition.Node) (key manifest.Key, known bool, err error) {
	match := typedResourceName.FindStringSubmatch(typeName)
	if match == nil {
		return key, false, nil
	}
	if why, refused := unmovable[match[1]]; refused {
		return key, true, fmt.Errorf("%s cannot become an app: %s", typeName, why)
	}
	// metadata is a list of one in the types that are written with the SDK, and an object in the newer ones.
	metadata := definition.At[definition.Object](old, "metadata")
	if items := definition.Objects(old, "metadata"); len(items) == 1 {
		metadata = items[0]
	}
	key, known = manifest.BuiltinKey(strings.ReplaceAll(match[1], "_", ""), definition.At[string](metadata, "namespace"), definition.At[string](metadata, "name"))
	return key, known, nil
}
