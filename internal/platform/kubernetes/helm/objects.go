package helm

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	releaseAnnotation   = kubernetes.ReleaseAnnotation
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	hookAnnotation      = "helm.sh/hook"
	keepAnnotation      = "helm.sh/resource-policy"
	crdKind             = "CustomResourceDefinition"
)

// separator is where Helm splits a template's output. YAML also takes a lone carriage return for a line's end.
var separator = regexp.MustCompile(`(?m)(?:^|\r)---`)

// Name identifies a release.
type Name struct{ Namespace, Release string }

func (n Name) String() string { return n.Namespace + "/" + n.Release }

// nameOf returns the release that an object is marked as part of.
func nameOf(tree definition.Object) Name {
	return Name{annotation(tree, namespaceAnnotation), annotation(tree, releaseAnnotation)}
}

func annotation(tree definition.Object, name string) string {
	return definition.At[string](tree, "metadata", "annotations", name)
}

// object is one manifest, and the chart's file that it comes from.
type object struct {
	file string
	tree definition.Object
	// openEnd is the place of a block scalar that the blank lines after its document would become part of, or "".
	openEnd string
}

// outputError means that a template has run, and has written what is not YAML.
type outputError struct {
	file  string
	cause error
}

func (e *outputError) Error() string {
	return fmt.Sprintf("the output of %s is not YAML: %v", e.file, e.cause)
}

// parse reads a template's output as Helm does, and so accepts a repeated key, which many charts have.
func (n Name) parse(file, text string) ([]object, error) {
	var objects []object
	for _, untrimmed := range separator.Split(text, -1) {
		document := strings.TrimSpace(untrimmed)
		if document == "" {
			continue
		}
		data, err := yaml.YAMLToJSON([]byte(document + "\n"))
		if err != nil {
			return nil, &outputError{file, err}
		}
		root, err := definition.Unmarshal(data)
		if err != nil {
			return nil, fmt.Errorf("the output of %s: %w", file, err)
		}
		for _, node := range flatten(root) {
			tree, isMapping := node.(definition.Object)
			if !isMapping && node != nil {
				return nil, fmt.Errorf("the output of %s is %s, and not a manifest", file, definition.TypeName(node))
			}
			if len(tree) > 0 && !isOnlyHookOf(tree, "test", "test-success", "test-failure") {
				openEnd := openEndOf(untrimmed, tree)
				n.mark(tree)
				objects = append(objects, object{file, tree, openEnd})
			}
		}
	}
	return objects, nil
}

func flatten(root definition.Node) definition.List {
	tree, _ := root.(definition.Object)
	if items, has := tree["items"]; has && strings.HasSuffix(definition.At[string](tree, "kind"), "List") {
		return definition.At[definition.List](items)
	}
	return definition.List{root}
}

// mark adds what Helm adds, so that an adopted object does not change and Helm can take it back. It also protects CRDs.
func (n Name) mark(tree definition.Object) {
	set := func(group, name, value string) {
		if metadata, isMapping := tree["metadata"].(definition.Object); isMapping {
			if metadata[group] == nil {
				metadata[group] = definition.Object{}
			}
			definition.Set(metadata, definition.Fields(group, name), value)
		}
	}
	set("annotations", releaseAnnotation, n.Release)
	set("annotations", namespaceAnnotation, n.Namespace)
	if len(eventsOf(tree)) == 0 {
		set("labels", "app.kubernetes.io/managed-by", "Helm")
	}
	if tree["kind"] == crdKind {
		set("annotations", keepAnnotation, "keep")
	}
}

func eventsOf(tree definition.Object) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(annotation(tree, hookAnnotation)), ",", " "))
}

func isOnlyHookOf(tree definition.Object, events ...string) bool {
	own := eventsOf(tree)
	return len(own) > 0 && !slices.ContainsFunc(own, func(event string) bool { return !slices.Contains(events, event) })
}

// keyOf gives even a cluster-scoped object a namespace, so that it needs no server.
func (n Name) keyOf(tree definition.Object) manifest.Key {
	key := manifest.KeyOf(tree)
	key.Namespace = cmp.Or(key.Namespace, n.Namespace)
	return key
}

// join writes objects as a definition. JSON is several times quicker to read back than YAML.
func join(objects []object) string {
	var text strings.Builder
	for _, each := range objects {
		text.WriteString("---\n")
		text.Write(definition.Marshal(each.tree))
		text.WriteByte('\n')
	}
	return text.String()
}

// split reads a definition of ours, which the core may have rewritten as an array.
func split(text string) []object {
	documents, _ := definition.Parse(text) // Only an empty one fails.
	var objects []object
	for _, document := range documents {
		items, isList := definition.Items(document.Root)
		if !isList {
			items = definition.List{document.Root}
		}
		for _, item := range items {
			objects = append(objects, object{tree: definition.At[definition.Object](item)})
		}
	}
	return objects
}

func isSecret(tree definition.Object) bool {
	return tree["kind"] == "Secret" && tree["apiVersion"] == "v1"
}

// rewrite returns a copy of an object in which each string has gone through change. A place is spelled the same in a
// manifest and in its live object: list items go by their names, and a Secret's values are decoded and under "data".
func rewrite(tree definition.Object, change func(place, text string) string) definition.Object {
	result := make(definition.Object, len(tree))
	for field, node := range tree {
		switch {
		case isSecret(tree) && field == "stringData":
			result[field] = rewriteNode(node, "/data", change)
		case isSecret(tree) && field == "data":
			result[field] = rewriteNode(node, "/data", func(place, encoded string) string {
				plain := secrets.DecodeBase64(encoded)
				if changed := change(place, plain); changed != plain {
					return base64.StdEncoding.EncodeToString([]byte(changed))
				}
				return encoded
			})
		default:
			result[field] = rewriteNode(node, "/"+field, change)
		}
	}
	return result
}

func rewriteNode(node definition.Node, place string, change func(place, text string) string) definition.Node {
	switch node := node.(type) {
	case string:
		return change(place, node)
	case definition.Object:
		result := make(definition.Object, len(node))
		for field, child := range node {
			result[field] = rewriteNode(child, place+"/"+field, change)
		}
		return result
	case definition.List:
		result, seen := make(definition.List, len(node)), map[string]int{}
		for i, item := range node {
			name := definition.At[string](item, "name")
			result[i] = rewriteNode(item, place+"/"+name+"#"+strconv.Itoa(seen[name]), change)
			seen[name]++
		}
		return result
	}
	return node
}

// textsOf returns an object's strings by place.
func textsOf(tree definition.Object) map[string]string {
	texts := map[string]string{}
	rewrite(tree, func(place, text string) string {
		texts[place] = text
		return text
	})
	return texts
}
