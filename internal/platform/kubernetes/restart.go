package kubernetes

import (
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

const (
	// restartTokenAnnotation names the requested restarts that a workload has had, since a killed apply saves no state.
	restartTokenAnnotation = "appdeploy/restarted-for"
	// restartedAtAnnotation is in the pod template, where a new value replaces the pods.
	restartedAtAnnotation = "appdeploy/restarted-at"
)

// restartTokens name the restarts that this apply was asked for.
func (r *release) restartTokens() []string {
	return strings.Fields(r.Comparison.Restart + " " + r.Comparison.Revive)
}

// hasRestarted reports that restarts were asked for, and that the object has had them.
func (r *release) hasRestarted(live *liveObject) bool {
	tokens, done := r.restartTokens(), strings.Fields(live.annotation(restartTokenAnnotation))
	return len(tokens) > 0 && !slices.ContainsFunc(tokens, func(token string) bool { return !slices.Contains(done, token) })
}

// markRestart restarts a workload where that is due. Otherwise it repeats the last restart's
// annotation, since dropping that would restart it too.
func (r *release) markRestart(object app.Object, body definition.Object, live *liveObject) {
	tokens := r.restartTokens()
	if isWorkload(object) && len(tokens) > 0 {
		definition.Set(body, annotationPath(restartTokenAnnotation), strings.Join(tokens, " "))
	}
	if live == nil || !keepsTemplate(object) {
		return
	}
	at := lastRestart(live)
	asked := r.restarts[object.Key] && len(tokens) > 0 && !r.hasRestarted(live)
	if owed := r.notes.needsRestart(object.Key, live) && (r.restarts[object.Key] || r.adds(object)); asked || owed {
		at = timestamp()
	}
	if at != "" {
		definition.Set(body, restartedAtPath(live), at)
	}
}

func lastRestart(workload *liveObject) string {
	node, _ := definition.Get(workload.tree, restartedAtPath(workload))
	return definition.At[string](node)
}

func restartedAtPath(workload *liveObject) definition.Path {
	return definition.Fields(manifest.PodTemplatePath(manifest.KeyOf(workload.tree))...).Field("metadata", "annotations", restartedAtAnnotation)
}

func timestamp() string {
	return time.Now().UTC().Format(time.RFC3339Nano)
}
