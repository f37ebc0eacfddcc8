// Package manifest says what Kubernetes manifests mean, which parts of a live
// object count as drift, whether a change restarts or recreates an object, and
// what to send to make it. It makes no request.
//
// An object has two forms. Its source (prepare.go) is what the user wrote, and
// is what is sent. Its normal form (reduce.go) is what is compared. Both come
// from the schema of the k8s.io/api types (shape.go) and one table of the defaults
// and merge rules that those types lack (defaults.go). Field ownership is in ownership.go.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// maxFindings bounds the errors and the warnings that are reported, since each is looked up in the text.
const maxFindings = 10

// Format is the app.Format of Kubernetes manifests.
type Format struct{}

var _ app.Format = Format{}

// ID joins the objects' keys.
func (Format) ID(spec app.Spec) string {
	return strings.Join(slices.Sorted(slices.Values(spec.Keys())), ",")
}

// Normalize reads manifests, Lists and arrays of them.
func (Format) Normalize(documents []definition.Document, scope string, memo app.Memo) (app.Spec, error) {
	if scope == "" {
		scope = "default"
	}
	n := normalizer{namespace: scope, memo: app.ReadMemo[Memo](memo), spec: app.Spec{KeyedPaths: true}}
	for _, document := range documents {
		n.collect(document, nil)
	}
	n.nameHooks()
	positions := make(map[string]int, len(n.manifests))
	for _, manifest := range n.manifests {
		n.add(manifest, positions)
	}
	if len(n.errs) == 0 && len(n.spec.Objects) == 0 {
		return app.Spec{}, &definition.Error{Message: "the definition holds no object to deploy", Empty: true}
	}
	n.assignWaves()
	if len(n.errs) > 0 {
		return app.Spec{}, errors.Join(n.errs...)
	}
	dropAutoscaledReplicas(n.spec.Objects)
	return n.spec, nil
}

type normalizer struct {
	namespace  string
	memo       Memo
	manifests  []definition.Document
	spec       app.Spec
	errs       []error
	duplicates int
}

func (n *normalizer) errorf(origin definition.Document, path definition.Path, format string, args ...any) {
	if len(n.errs) < maxFindings {
		n.errs = append(n.errs, origin.Errorf(path, format, args...))
	}
}

// collect finds the objects of a document. The items of a typed list, as the
// API returns it, take their apiVersion and kind from it.
func (n *normalizer) collect(document definition.Document, inherited definition.Object) {
	if items, isArray := definition.Items(document.Root); isArray {
		for i, item := range items {
			if item != nil {
				n.collect(document.Sub(definition.Path{}.Index(i)), inherited)
			}
		}
		return
	}
	object, isObject := document.Root.(definition.Object)
	if !isObject {
		n.errorf(document, nil, "a manifest is a mapping with apiVersion, kind and metadata, not %s; to read a file, use file(\"path\")", definition.TypeName(document.Root))
		return
	}
	itemKind, isList := strings.CutSuffix(definition.At[string](object, "kind"), "List")
	items, hasItems := object["items"]
	switch {
	case isList && (hasItems || itemKind == ""):
		if items != nil {
			n.collect(document.Sub(definition.Fields("items")), definition.Object{"apiVersion": object["apiVersion"], "kind": itemKind})
		}
	case len(object) > 0:
		if inherited != nil && object["apiVersion"] == nil && object["kind"] == nil {
			object = maps.Clone(object)
			maps.Copy(object, inherited)
		}
		n.collectObject(document, object)
	}
}

func (n *normalizer) collectObject(manifest definition.Document, object definition.Object) {
	if hook, isHook := HookOf(object); isHook && !hook.deploys() {
		kind, name := definition.At[string](object, "kind"), cmp.Or(KeyOf(object).Name, definition.At[string](object, "metadata", "generateName"))
		n.spec.Warnings = append(n.spec.Warnings, app.Warning{
			Summary: "Hook skipped: " + kind + " " + name,
			Detail: fmt.Sprintf("%s %q is not deployed: it is a %q hook. Only hooks that run before or after an install or upgrade are.",
				kind, name, hook.Events),
		})
		return
	}
	if problem, found := checkIdentity(object); found {
		n.errorf(manifest, problem.path, "%s", problem.message)
		return
	}
	if KeyOf(object).builtin() == kindCRD {
		n.memo.setScope(definedKind(object), objectAt(object, "spec")["scope"] == "Cluster")
	}
	manifest.Root = object
	n.manifests = append(n.manifests, manifest)
}

var identityPaths = mustParsePaths("apiVersion", "kind", "metadata.name", "metadata.namespace")

// checkIdentity checks the fields that make an object's key and its URL.
func checkIdentity(object definition.Object) (finding, bool) {
	for _, path := range identityPaths {
		node, _ := definition.Get(object, path)
		text, isText := node.(string)
		name := path[len(path)-1].Field
		var message string
		switch {
		case node != nil && !isText:
			message = "must be a string, not " + definition.TypeName(node) + "; quote it"
		case text == "" && (name == "namespace" || name == "name" && hasGeneratedName(object)):
		case text == "" && name == "name" && definition.At[string](object, "metadata", "generateName") != "":
			message = "is missing; generateName would make a new object each time, which only a hook may, so give a name"
		case text == "":
			message = "is missing; every manifest needs apiVersion, kind and metadata.name"
		case secrets.HasPlaceholder(text):
			message = "identifies the object, and cannot hold a secret"
		default:
			message = checkSyntax(name, text)
		}
		if message != "" {
			return finding{path: path, message: message}, true
		}
	}
	key := KeyOf(object)
	if known, isBuiltin := builtinKinds[key.Kind]; isBuiltin && key.Group == "" && known.group != "" {
		return finding{path: identityPaths[0], message: fmt.Sprintf("lacks its group: %s is in %s", key.Kind, slices.Max(slices.Collect(maps.Keys(known.types))))}, true
	}
	if key.builtin() == "" {
		for kind, known := range builtinKinds {
			if known.group == key.Group && strings.EqualFold(kind, key.Kind) {
				return finding{path: identityPaths[1], message: "is spelled " + kind}, true
			}
		}
	}
	return finding{}, false
}

var kindSyntax = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)

func checkSyntax(field, text string) string {
	switch {
	case field == "apiVersion":
		if parts := strings.Split(text, "/"); len(parts) > 2 || slices.Contains(parts, "") {
			return "must be a version or group/version, such as v1 or apps/v1"
		}
	case field == "kind":
		if !kindSyntax.MatchString(text) {
			return "must be one word of ASCII letters and digits, such as Deployment"
		}
	case text == "." || text == ".." || strings.ContainsAny(text, "/%"):
		return `cannot be "." or "..", nor hold "/" or "%"`
	}
	return ""
}

func (n *normalizer) isClusterScoped(key Key) bool {
	if known, isBuiltin := builtinKinds[key.builtin()]; isBuiltin {
		return known.clusterScoped
	}
	if clusterScoped, known := n.memo.ClusterScoped[key.GroupKind()]; known {
		return clusterScoped
	}
	n.spec.Tentative = true
	return key.Namespace == "" && strings.HasPrefix(key.Kind, "Cluster") && key.Kind != "Cluster"
}

func (n *normalizer) add(manifest definition.Document, positions map[string]int) {
	var p preparer
	source := inComparedVersion(p.prepareObject(objectAt(manifest.Root), slotOf(objectAt(manifest.Root))))
	n.report(manifest, &p)

	key, metadata := KeyOf(source), objectAt(source, "metadata")
	if n.isClusterScoped(key) {
		delete(metadata, "namespace")
	} else if key.Namespace == "" {
		metadata["namespace"] = n.namespace
	}
	key = KeyOf(source)
	hook, _ := HookOf(source)
	object := app.Object{Key: key.String(), Source: source, Origin: manifest, RunsOnce: key.builtin() == kindJob || hook.RunsToEnd, AlwaysAwaited: hook.ofRelease}
	object.Normal = n.memo.Records[object.Key].withoutAssigned(reduceObject(source, slotOf(source)))

	position, repeated := positions[object.Key]
	switch {
	case !repeated:
		positions[object.Key] = len(n.spec.Objects)
		n.spec.Objects = append(n.spec.Objects, object)
	// Concatenated files often each declare the same Namespace.
	case key.builtin() != kindNamespace || !definition.Equal(object.Normal, n.spec.Objects[position].Normal):
		n.errorf(manifest, definition.Fields("metadata", "name"), "duplicate object: %s is already defined in document %d",
			object.Key, n.spec.Objects[position].Origin.Number)
	}
}

func (n *normalizer) report(origin definition.Document, p *preparer) {
	byPath := func(a, b finding) int { return strings.Compare(a.path.String(), b.path.String()) }
	slices.SortFunc(p.faults, byPath)
	for _, fault := range p.faults {
		n.errorf(origin, fault.path, "%s", fault.message)
	}
	slices.SortFunc(p.warnings, byPath)
	for _, warning := range p.warnings {
		if n.duplicates++; n.duplicates <= maxFindings {
			n.spec.Warnings = append(n.spec.Warnings, app.Warning{
				Summary: "Duplicate list item: " + definition.At[string](origin.Root, "kind") + " " + definition.At[string](origin.Root, "metadata", "name"),
				Detail:  origin.Errorf(warning.path, "%s.", warning.message).Error(),
			})
		}
	}
}
