package appdef

import (
	"math"
	"slices"
	"strconv"

	"terraform-provider-appdeploy/internal/definition"
)

// RestartLabel restarts a pod, for which Marathon has no call. It holds the token of the last restart, and is never compared.
const RestartLabel = "APPDEPLOY_RESTART"

// livePodPaths are the parts of a pod that Marathon changes without a restart: see PodDefinition.isUpgrade.
var livePodPaths = [][]string{
	{"scaling"}, {"executorResources"}, {"legacySharedCgroups"}, {"scheduling", "killSelection"}, {"scheduling", "unreachableStrategy"},
}

// Restarts reports whether a change at a path of this app or pod replaces its instances.
func Restarts(normal definition.Object, path definition.Path) bool {
	if IsPod(normal) {
		return !slices.ContainsFunc(livePodPaths, func(names []string) bool { return path.Under(names...) })
	}
	return !path.Is("instances") && !path.Under("executorResources")
}

// isUpgrade reports whether two normal forms differ in a way that replaces the instances.
func isUpgrade(from, to object) bool {
	if IsPod(from) {
		to = withLiveParts(to, from)
	}
	return slices.ContainsFunc(differingKeys(from, to), func(key string) bool { return Restarts(from, definition.Fields(key)) })
}

// withLiveParts returns a copy of a pod that has source's values at livePodPaths.
func withLiveParts(pod, source object) object {
	pod = definition.CloneObject(pod)
	for _, names := range livePodPaths {
		if value, found := definition.Get(source, definition.Fields(names...)); found {
			definition.Set(pod, definition.Fields(names...), value)
		} else {
			definition.Delete(pod, definition.Fields(names...))
		}
	}
	if len(definition.At[object](pod, "scheduling")) == 0 {
		delete(pod, "scheduling")
	}
	return pod
}

// SameRevision reports whether an instance of one version of a pod also serves for another, as after a scale.
func (l Live) SameRevision(other Live) bool {
	return !isUpgrade(l.normal, other.normal) && definition.Equal(l.printed["labels"], other.printed["labels"])
}

// RestartToken returns that of the pod's last restart.
func (l Live) RestartToken() string { return definition.At[string](l.printed, "labels", RestartLabel) }

// PodBody returns the request for any change of a pod, since Marathon merges none. Unless it replaces the definition,
// it repeats the live pod, so that a secret or a plugin's edit cannot make a restart of a scale. A token restarts the pod.
func (u Update) PodBody(replaces bool, token string) definition.Object {
	var body object
	if replaces {
		body = u.ReplacingBody()
	} else {
		target, _ := u.target()
		body = withLiveParts(u.Live.RestoringBody(), target)
	}
	if token != "" {
		setLabel(body, RestartLabel, token)
	}
	return body
}

// podReservation returns what Mesos reserves for a resident pod. Marathon compares the sums, with the executor's share.
func podReservation(tree object) object {
	volumes, ports := object{}, object{}
	for _, volume := range volumesOf(tree, "persistent") {
		volumes[definition.At[string](volume, "name")] = volume
	}
	for _, endpoint := range endpointsOf(tree) {
		if endpoint["hostPort"] != nil || networkMode(tree) != modeContainer {
			ports[strconv.Itoa(intAt(endpoint, "hostPort"))] = true
		}
	}
	reserved := object{"volumes": volumes, "host ports": ports}
	for _, name := range []string{"cpus", "mem", "disk", "gpus"} {
		executor := withValues(object{name: podType.Fields["executorResources"].Fields[name].Default}, definition.At[object](tree, "executorResources"))
		sum := floatAt(executor, name)
		for _, container := range definition.Objects(tree, "containers") {
			sum += floatAt(container, "resources", name)
		}
		reserved[name] = definition.Int(int64(math.Round(sum * 1e6))) // Marathon adds decimals, which floats only come near.
	}
	return reserved
}

func floatAt(root object, names ...string) float64 {
	value, _ := definition.At[number](root, names...).Float64() // An absent number is 0.
	return value
}
