package manifest

import (
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// The harmless paths below an object's spec, and below a pod's: counts, sizes, images and ports.
var (
	shownInSpec = under("", "replicas", "minReplicas", "maxReplicas", "parallelism", "completions", "minAvailable", "maxUnavailable",
		"ports.*.port", "ports.*.targetPort", "ports.*.nodePort", "resources.requests.storage", "capacity.storage",
		"volumeClaimTemplates.*.spec.resources.requests.storage", "jobTemplate.spec.parallelism", "jobTemplate.spec.completions")
	shownInContainer = under("", "image", "resources.limits.*", "resources.requests.*", "ports.*.containerPort", "ports.*.hostPort")
)

// Exposure says how freely the value at a path may be shown.
func (Format) Exposure(key string, path definition.Path) app.Exposure {
	parsed, err := ParseKey(key)
	if err != nil {
		return app.Hidden
	}
	return exposure(parsed, path)
}

func exposure(key Key, path definition.Path) app.Exposure {
	kind := key.builtin()
	if kind == kindSecret && (path.Under("data") || path.Under("stringData")) {
		return app.EncodedSecret
	}
	isAny := func(below definition.Path, shown [][]string) bool {
		return slices.ContainsFunc(shown, func(names []string) bool { return below.Is(names...) })
	}
	if path.Is("spec", "replicas") || kind != "" && path.Under("spec") && isAny(path[1:], shownInSpec) {
		return app.Shown
	}
	template := PodTemplatePath(key)
	for _, list := range []string{"containers", "initContainers"} {
		container := append(slices.Clip(template), "spec", list, "*")
		if (template != nil || kind == kindPod) && path.Under(container...) && isAny(path[len(container):], shownInContainer) {
			return app.Shown
		}
	}
	return app.Hidden
}
