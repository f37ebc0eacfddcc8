package lifecycle

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// maxMessageBytes bounds an error that quotes a server or lists a definition's faults.
const maxMessageBytes = 16 << 10

// Normalize parses and normalizes a definition, with no server.
func Normalize(format app.Format, text, scope string, memo app.Memo) (app.Spec, error) {
	documents, err := definition.Parse(text)
	if err == nil {
		var spec app.Spec
		if spec, err = format.Normalize(documents, scope, memo); err == nil {
			return spec, nil
		}
	}
	fault, placed := errors.AsType[*definition.Error](err)
	return app.Spec{}, &Error{Summary: "Invalid definition", Detail: app.Clean(err.Error(), maxMessageBytes), EmptyDefinition: placed && fault.Empty}
}

// normalizeWanted also asks the server about what the text alone cannot settle,
// and returns the memo that holds the answer. Without one the Spec stays Tentative.
func (r *Resource) normalizeWanted(ctx context.Context, wanted Arguments, memo app.Memo) (app.Spec, app.Memo, error) {
	spec, err := Normalize(r.Format, wanted.Definition, wanted.Scope, memo)
	if err != nil || !spec.Tentative {
		return spec, memo, err
	}
	client, _ := r.Connect()
	if resolver, ok := client.(app.Resolver); ok {
		if resolved, err := resolver.Resolve(ctx, spec, memo); err == nil {
			spec, err = Normalize(r.Format, wanted.Definition, wanted.Scope, resolved)
			return spec, resolved, err
		}
	}
	return spec, memo, nil
}

// Canonical returns the text of the normalized attribute: a JSON definition that
// is the same for all that mean the same. Several objects make an array, by key.
func Canonical(spec app.Spec) string {
	objects := slices.SortedFunc(slices.Values(spec.Objects), func(a, b app.Object) int { return cmp.Compare(a.Key, b.Key) })
	return definition.Canonical(asTree(objects))
}

// render returns a definition for what no user's text describes: drift, or half an apply.
func render(spec app.Spec) string {
	var text bytes.Buffer
	_ = json.Indent(&text, definition.Marshal(asTree(spec.Objects)), "", "  ") // Marshal writes valid JSON.
	return text.String()
}

func asTree(objects []app.Object) definition.Node {
	if len(objects) == 1 {
		return objects[0].Normal
	}
	list := make(definition.List, len(objects))
	for i, object := range objects {
		list[i] = object.Normal
	}
	return list
}

// diffSpecs returns the differences of the objects that both have.
func diffSpecs(from, to app.Spec) map[string][]definition.Difference {
	diffs, old := map[string][]definition.Difference{}, from.ByKey()
	for _, object := range to.Objects {
		if before, shared := old[object.Key]; shared {
			if found := definition.Diff(before.Normal, object.Normal); len(found) > 0 {
				diffs[object.Key] = found
			}
		}
	}
	return diffs
}

// keysOnlyIn returns the keys of spec that other lacks.
func keysOnlyIn(spec, other app.Spec) []string {
	others := setOf(other.Keys())
	return slices.DeleteFunc(spec.Keys(), func(key string) bool { return others[key] })
}

func sameKeys(a, b app.Spec) bool {
	return len(a.Objects) == len(b.Objects) && len(keysOnlyIn(a, b)) == 0
}

// same reports whether two specs mean the same outside the ignored paths.
func same(a, b app.Spec, ignore []definition.Pattern) bool {
	return sameKeys(a, b) && len(diffSpecs(a, overlay(b, a, ignore))) == 0
}

// overlay returns target with source's values at the ignored paths.
func overlay(target, source app.Spec, ignore []definition.Pattern) app.Spec {
	if len(ignore) == 0 {
		return target
	}
	return rewrite(target, source, func(object, counterpart app.Object) definition.Object {
		normal := definition.CloneObject(object.Normal)
		for _, pattern := range ignore {
			if pattern.AppliesTo(object.Key) {
				definition.Overlay(normal, counterpart.Normal, pattern.Path)
			}
		}
		return normal
	})
}

// rewrite returns spec with a new Normal for each object that other has too.
func rewrite(spec, other app.Spec, normal func(object, counterpart app.Object) definition.Object) app.Spec {
	others := other.ByKey()
	spec.Objects = slices.Clone(spec.Objects)
	for i, object := range spec.Objects {
		if counterpart, shared := others[object.Key]; shared {
			spec.Objects[i].Normal = normal(object, counterpart)
		}
	}
	return spec
}

// merge returns base with the listed objects taken from other.
func merge(base, other app.Spec, keys []string) app.Spec {
	old, taken := base.ByKey(), setOf(keys)
	merged := other
	merged.Objects = nil
	for _, object := range other.Objects {
		if taken[object.Key] {
			merged.Objects = append(merged.Objects, object)
		} else if before, exists := old[object.Key]; exists {
			merged.Objects = append(merged.Objects, before)
		}
	}
	merged.Objects = append(merged.Objects, without(base, other.Keys()).Objects...)
	return merged
}

// without returns spec less the listed objects.
func without(spec app.Spec, keys []string) app.Spec {
	gone := setOf(keys)
	spec.Objects = slices.DeleteFunc(slices.Clone(spec.Objects), func(object app.Object) bool { return gone[object.Key] })
	return spec
}

func setOf(keys []string) map[string]bool {
	set := make(map[string]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

// waves groups the objects' keys, from the first wave to the last.
func waves(spec app.Spec, operation app.Operation) [][]string {
	byWave := map[int][]string{}
	for _, object := range spec.Objects {
		for _, wave := range object.WavesIn(operation) {
			byWave[wave] = append(byWave[wave], object.Key)
		}
	}
	var groups [][]string
	for _, wave := range slices.Sorted(maps.Keys(byWave)) {
		groups = append(groups, byWave[wave])
	}
	return groups
}
