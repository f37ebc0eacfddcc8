package helm

import (
	"cmp"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// HooksFor returns the hooks of an event as a definition whose install runs them, or "" if there are none.
func (r *Record) HooksFor(name Name, event string) (string, error) {
	hooks, err := r.hooksOf(name, event)
	for _, each := range hooks {
		definition.Set(each.tree, definition.Fields("metadata", "annotations", hookAnnotation), "pre-install")
	}
	return join(hooks), err
}

func (r *Record) hooksOf(name Name, event string) (hooks []object, err error) {
	for _, hook := range r.Hooks {
		objects, err := name.parse(hook.Path, hook.Manifest)
		if err != nil {
			return nil, err
		}
		hooks = append(hooks, slices.DeleteFunc(objects, func(each object) bool { return !slices.Contains(eventsOf(each.tree), event) })...)
	}
	return hooks, nil
}

// DeleteHooks returns the events of the delete hooks, by kind and name.
func (r *Record) DeleteHooks(name Name) map[string]string {
	events := map[string]string{}
	for _, event := range []string{"pre-delete", "post-delete"} {
		hooks, _ := r.hooksOf(name, event) // HooksFor reports an error.
		for _, each := range hooks {
			key := manifest.KeyOf(each.tree)
			label := key.Kind + "/" + cmp.Or(key.Name, definition.At[string](each.tree, "metadata", "generateName"))
			events[label] = strings.TrimPrefix(events[label]+" and "+event, " and ")
		}
	}
	return events
}

// HoldsData reports whether the release has volumes, its own or its StatefulSets', or a namespace.
func (r *Record) HoldsData(name Name) bool {
	objects, err := name.parse("the release's record", r.Manifest)
	return err != nil || slices.ContainsFunc(objects, func(each object) bool {
		return slices.Contains([]string{"PersistentVolumeClaim", "PersistentVolume", "Namespace"}, definition.At[string](each.tree, "kind")) ||
			len(definition.Objects(each.tree, "spec", "volumeClaimTemplates")) > 0
	})
}
