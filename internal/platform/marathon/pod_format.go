package marathon

import (
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
)

// PodFormat reads and compares pods. Marathon plans a pod's change as it does an app's, so the rest is Format's.
type PodFormat struct{ Format }

func (PodFormat) Normalize(documents []definition.Document, _ string, _ app.Memo) (app.Spec, error) {
	return appdef.ParsePod(documents)
}

var shownPodPaths = [][]string{
	{"scaling", "instances"}, {"executorResources", "*"}, {"role"}, {"networks", "*", "name"}, {"secrets", "*", "source"},
	{"volumes", "*", "name"}, {"volumes", "*", "persistent", "size"},
	{"containers", "*", "name"}, {"containers", "*", "image", "id"},
	{"containers", "*", "resources", "*"}, {"containers", "*", "resourceLimits", "*"},
	{"containers", "*", "endpoints", "*", "name"}, {"containers", "*", "endpoints", "*", "containerPort"}, {"containers", "*", "endpoints", "*", "hostPort"},
	{"containers", "*", "endpoints", "*", "networkNames", "*"},
	{"containers", "*", "volumeMounts", "*", "name"}, {"containers", "*", "healthCheck", "*", "endpoint"},
}

// Exposure shows counts, sizes, images, ports, and the names by which the parts of a pod refer to each other.
func (PodFormat) Exposure(_ string, path definition.Path) app.Exposure {
	if slices.ContainsFunc(shownPodPaths, func(names []string) bool { return path.Is(names...) }) || appdef.IsPodKeyword(path) {
		return app.Shown
	}
	return app.Hidden
}

func (PodFormat) CanHold(_ app.Object, path definition.Path) bool { return appdef.PodCanHold(path) }
