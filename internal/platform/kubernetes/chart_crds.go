package kubernetes

import (
	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// ReleaseAnnotation names the Helm release that an object is part of.
const ReleaseAnnotation = manifest.ReleaseAnnotation

// ClaimOn reports whether a resource manages a live object, and whether one has left it behind.
func ClaimOn(tree definition.Object) (claimed, released bool) {
	live := &liveObject{tree: tree}
	return isClaimed(live), !isClaimed(live) && live.annotation(ownerAnnotation) != ""
}

// isUnownedChartCRD reports a CRD that Helm has installed from a chart's crds folder. Helm marks
// those as no release's and never upgrades them, so the release that brings one may take it.
func isUnownedChartCRD(object app.Object, live *liveObject) bool {
	release, holder := definition.At[string](object.Normal, "metadata", "annotations", ReleaseAnnotation), live.annotation(ReleaseAnnotation)
	return release != "" && live.SameKind(kubeapi.CRDs) && !isClaimed(live) && (holder == "" || holder == release)
}
