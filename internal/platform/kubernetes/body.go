package kubernetes

import (
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// neverStored is a resourceVersion that no object has. Server-side apply ignores it when it
// creates, and conflicts otherwise, so of two racing creators only one wins.
const neverStored = "1"

var replicasPath = definition.Fields("spec", "replicas")

// updateBody is what to apply over a live object.
func (r *release) updateBody(object app.Object, live *liveObject, diffs []definition.Difference) definition.Object {
	body := manifest.Body(r.notes.KeepOthersEdits(object, r.running[object.Key], live.tree, diffs), r.Secrets, live.tree, diffs)
	ignored := ignoredIn(r.Ref, object)
	if template := manifest.PodTemplatePath(keyOf(object)); keepsTemplate(object) && !definition.AnyUnder(diffs, template...) {
		// The body holds the live template already, and to put an ignored item back could reorder its list.
		ignored = slices.DeleteFunc(ignored, func(path definition.Path) bool { return path.Under(template...) })
	}
	copyIgnored(body, live, ignored)
	keepSecrets(object, body, live, diffs)
	statePartition(body, live)
	r.mark(object, body, live)
	return body
}

// creationBody is what to apply for a new object. A recreated one inherits from its predecessor
// what others own: the ignored values, and the count that an autoscaler chose.
func (r *release) creationBody(object app.Object, predecessor *liveObject) definition.Object {
	body := manifest.Body(object, r.Secrets, nil, nil)
	if predecessor != nil {
		inherited := ignoredIn(r.Ref, object)
		if _, counted := definition.Get(object.Normal, replicasPath); isWorkload(object) && !counted {
			inherited = append(inherited, replicasPath)
		}
		copyIgnored(body, predecessor, inherited)
	}
	r.mark(object, body, nil)
	return body
}

func ignoredIn(ref app.Ref, object app.Object) []definition.Path {
	var paths []definition.Path
	for _, pattern := range ref.Ignore {
		if pattern.AppliesTo(object.Key) {
			paths = append(paths, pattern.Path)
		}
	}
	return paths
}

func copyIgnored(body definition.Object, live *liveObject, ignored []definition.Path) {
	for _, path := range ignored {
		definition.Overlay(body, live.tree, path)
	}
	// A wide pattern also copies what only the server may write, and the marks of the last write.
	delete(body, "status")
	for _, name := range []string{"managedFields", "resourceVersion", "uid", "generation", "creationTimestamp"} {
		definition.Delete(body, definition.Fields("metadata", name))
	}
	for _, name := range []string{ownerAnnotation, sharersAnnotation, restartsAnnotation, restartTokenAnnotation} {
		definition.Delete(body, annotationPath(name))
	}
}

// keepSecrets leaves the write-only values in a Secret or ConfigMap as they are unless the plan
// writes them again. Their readers would not be restarted, and so would disagree with them.
func keepSecrets(object app.Object, body definition.Object, live *liveObject, diffs []definition.Difference) {
	if tierOf(object) != tierConfig {
		return
	}
	for name, value := range definition.At[definition.Object](object.Source, "data") {
		path := definition.Fields("data", name)
		text, _ := value.(string)
		if stored, found := definition.Get(live.tree, path); found && secrets.HasPlaceholder(text) && !definition.AnyUnder(diffs, "data", name) {
			definition.Set(body, path, stored)
		}
	}
}

// holds reports whether a live object has every entry of one of a body's maps.
func holds(live, body definition.Object, names ...string) bool {
	present := definition.At[definition.Object](live, names...)
	for name, value := range definition.At[definition.Object](body, names...) {
		if !definition.Equal(present[name], value) {
			return false
		}
	}
	return true
}

func (r *release) mark(object app.Object, body definition.Object, live *liveObject) {
	if r.us.token != "" {
		definition.Set(body, annotationPath(ownerAnnotation), r.us.token)
	}
	if sharers := live.annotation(sharersAnnotation); sharers != "" {
		definition.Set(body, annotationPath(sharersAnnotation), sharers)
	}
	if r.confidential && (isWorkload(object) || len(secrets.NamesIn(object.Source)) > 0) {
		definition.Set(body, annotationPath(health.ConfidentialAnnotation), secrets.PathsOf(object.Normal).Mark())
	}
	r.markReason(object, body)
	r.markRestart(object, body, live)
}

// guarded encodes a body that the server takes only while the object is at this resourceVersion,
// so that no value copied from the live object is stale.
func guarded(body definition.Object, version string) []byte {
	path := definition.Fields("metadata", "resourceVersion")
	definition.Set(body, path, version)
	defer definition.Delete(body, path)
	return definition.Marshal(body)
}

func annotationPath(name string) definition.Path {
	return definition.Fields("metadata", "annotations", name)
}
