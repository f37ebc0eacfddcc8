package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// Key identifies an object whatever its API version.
type Key struct {
	// Group is empty for the core group, and Namespace for a cluster-scoped object.
	Group, Kind, Namespace, Name string
}

// KeyOf returns the key of a live or normalized object.
func KeyOf(object definition.Object) Key {
	key := Key{
		Kind:      definition.At[string](object, "kind"),
		Namespace: definition.At[string](object, "metadata", "namespace"),
		Name:      definition.At[string](object, "metadata", "name"),
	}
	key.Group = groupOf(definition.At[string](object, "apiVersion"), key.Kind)
	return key
}

// definedKind returns the group and kind that a CRD defines.
func definedKind(crd definition.Object) Key {
	return Key{Group: definition.At[string](crd, "spec", "group"), Kind: definition.At[string](crd, "spec", "names", "kind")}
}

func groupOf(apiVersion, kind string) string {
	group, _, hasGroup := strings.Cut(apiVersion, "/")
	if !hasGroup {
		return ""
	}
	// The kinds of the removed extensions group moved to other groups.
	if known, ok := builtinKinds[kind]; ok && group == "extensions" {
		return known.group
	}
	return group
}

// GroupKind spells the kind as keys do: bare if it is built in, and else with its group.
func (k Key) GroupKind() string {
	if k.Group == "" || k.builtin() != "" {
		return k.Kind
	}
	return k.Kind + "." + k.Group
}

// builtin returns the kind if it is one of Kubernetes' own, and else "".
func (k Key) builtin() string {
	if known, ok := builtinKinds[k.Kind]; ok && known.group == k.Group {
		return k.Kind
	}
	return ""
}

func (k Key) String() string {
	if k.Namespace == "" {
		return k.GroupKind() + "/" + k.Name
	}
	return k.GroupKind() + "/" + k.Namespace + "/" + k.Name
}

// ParseKey reads what Key.String writes. It also takes a built-in kind with its group.
func ParseKey(text string) (Key, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return Key{}, fmt.Errorf("%q is not an object's key: write Kind/namespace/name, or Kind/name for a cluster-scoped kind", text)
	}
	key := Key{Name: parts[len(parts)-1]}
	if len(parts) == 3 {
		key.Namespace = parts[1]
	}
	key.Kind, key.Group, _ = strings.Cut(parts[0], ".")
	if known, ok := builtinKinds[key.Kind]; ok && key.Group == "" {
		key.Group = known.group
	}
	return key, nil
}

// ParseID reads a resource's id, as users type it for an import.
func ParseID(id string) ([]Key, error) {
	var texts []string
	for part := range strings.SplitSeq(id, ",") {
		// A role's name may hold a comma, but no name holds a slash.
		if len(texts) > 0 && !strings.Contains(part, "/") && strings.Contains(texts[len(texts)-1], "Role") {
			texts[len(texts)-1] += "," + part
			continue
		}
		texts = append(texts, strings.TrimSpace(part))
	}
	keys := make([]Key, 0, len(texts))
	seen := make(map[Key]bool, len(texts))
	for _, text := range texts {
		key, err := ParseKey(text)
		if err != nil {
			return nil, err
		}
		if err := checkScope(key); err != nil {
			return nil, fmt.Errorf("%q: %w", text, err)
		}
		if !seen[key] {
			keys, seen[key] = append(keys, key), true
		}
	}
	return keys, nil
}

func checkScope(key Key) error {
	known, isBuiltin := builtinKinds[key.builtin()]
	switch {
	case !isBuiltin && key.Group == "":
		return fmt.Errorf("%s is not a built-in kind: spell one as manifests do (Deployment), and a custom one with its group (Certificate.cert-manager.io)", key.Kind)
	case isBuiltin && known.clusterScoped && key.Namespace != "":
		return fmt.Errorf("this kind has no namespace: write %s/%s", key.Kind, key.Name)
	case isBuiltin && !known.clusterScoped && key.Namespace == "":
		return fmt.Errorf("this kind needs a namespace: write %s/NAMESPACE/%s", key.Kind, key.Name)
	}
	return nil
}

// The readers below return nothing where a value is absent or has another type.

func objectAt(root definition.Node, names ...string) definition.Object {
	return definition.At[definition.Object](root, names...)
}

func itemsAt(root definition.Node, names ...string) definition.List {
	items, _ := definition.Items(definition.At[definition.Node](root, names...))
	return items
}

func intAt(root definition.Node, names ...string) int64 {
	value, _ := definition.AsInt(definition.At[definition.Node](root, names...))
	return value
}

func containersOf(pod definition.Object) []definition.Object {
	return append(definition.Objects(pod, "initContainers"), definition.Objects(pod, "containers")...)
}

func isScalar(node definition.Node) bool {
	switch node.(type) {
	case string, bool, definition.Number:
		return true
	}
	return false
}

func annotation(object definition.Object, name string) string {
	return definition.At[string](object, "metadata", "annotations", name)
}

// dropEntries removes some entries of a mapping, and the mapping if none is left.
func dropEntries(parent definition.Object, name string, drop func(key string, value definition.Node) bool) {
	entries, isObject := parent[name].(definition.Object)
	if !isObject {
		return
	}
	maps.DeleteFunc(entries, drop)
	if len(entries) == 0 {
		delete(parent, name)
	}
}

// mustParsePaths reads the paths of this package's own tables.
func mustParsePaths(texts ...string) (paths []definition.Path) {
	for _, text := range texts {
		path, err := definition.ParsePath(text)
		if err != nil {
			panic(err)
		}
		paths = append(paths, path)
	}
	return paths
}
