package manifest

import (
	"regexp"
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// tokenVolume matches the name that the ServiceAccount admission plugin generates for a pod's token.
var tokenVolume = regexp.MustCompile(`^kube-api-access-[a-z0-9]{5}$`)

// defaultTolerationKeys are the taints that the DefaultTolerationSeconds admission plugin lets a pod bear for five minutes.
var defaultTolerationKeys = []string{"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}

// normalizePod removes what the server gives a bare Pod, and not a template.
func normalizePod(pod definition.Object) {
	spec := objectAt(pod, "spec")
	// The server works both out from the PriorityClass, and refuses other values.
	delete(spec, "priority")
	delete(spec, "preemptionPolicy")
	dropItems(spec, "tolerations", func(toleration definition.Object) bool {
		key := definition.At[string](toleration, "key")
		return slices.Contains(defaultTolerationKeys, key) &&
			definition.Equal(toleration, definition.Object{"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": definition.Int(300)})
	})
	isToken := func(item definition.Object) bool {
		return spec["automountServiceAccountToken"] != false && tokenVolume.MatchString(definition.At[string](item, "name"))
	}
	dropItems(spec, "volumes", isToken)
	for _, container := range containersOf(spec) {
		dropItems(container, "volumeMounts", func(mount definition.Object) bool {
			return isToken(mount) && mount["mountPath"] == "/var/run/secrets/kubernetes.io/serviceaccount"
		})
		// Limits stand for requests that are not set.
		resources := objectAt(container, "resources")
		dropEqualEntries(resources, "requests", objectAt(resources, "limits"))
	}
}

// dropItems removes some items of a normalized list, and the list if none is left.
func dropItems(parent definition.Object, name string, drop func(item definition.Object) bool) {
	items := slices.DeleteFunc(slices.Clone(itemsAt(parent, name)), func(item definition.Node) bool { return drop(objectAt(item)) })
	switch keyed, isKeyed := parent[name].(definition.KeyedList); {
	case len(items) == 0:
		delete(parent, name)
	case isKeyed:
		keyed.Items = items
		parent[name] = keyed
	default:
		parent[name] = items
	}
}
