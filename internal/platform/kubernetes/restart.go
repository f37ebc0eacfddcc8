package kubernetes

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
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
	if due := r.notes.needsRestart(object.Key, live) && (r.restarts[object.Key] || r.adds(object)); asked || due {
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

// restartsAnnotation holds a restartNote. It goes out in the same write as a ConfigMap's or Secret's new
// content, so a killed apply cannot lose the restart, and a workload is not touched until its own wave.
const restartsAnnotation = "appdeploy/restarts"

// restartNote lists the workloads that had yet to restart when a config was written.
type restartNote struct {
	// At tells one note from the next.
	At string `json:"at"`
	// Readers holds each workload's restartID then. The restart is due until that has changed.
	Readers map[string]string `json:"readers"`
}

// restartID changes when a workload is restarted by us, or made again.
func restartID(workload *liveObject) string {
	return workload.Meta.UID + "@" + lastRestart(workload)
}

func (m *memo) needsRestart(key string, workload *liveObject) bool {
	since, due := m.RestartsDue[key]
	return due && since == restartID(workload)
}

// readRestartNote takes in a config's note, once. A later kubectl rollout undo restores an old
// restartID, which must not make a finished restart due again.
func (m *memo) readRestartNote(key string, config *liveObject) {
	var note restartNote
	if json.Unmarshal([]byte(config.annotation(restartsAnnotation)), &note) != nil || note.At == m.NotesRead[key] {
		return
	}
	put(&m.NotesRead, key, note.At)
	m.addRestartsDue(note.Readers)
}

// forgetFinishedRestarts drops each restart that has succeeded. Until then, kubectl rollout undo makes it due again.
func (m *memo) forgetFinishedRestarts(components []app.Component) {
	for _, component := range components {
		if component.State().Healthy() && !slices.Contains(m.PendingRestarts, component.Key) {
			delete(m.RestartsDue, component.Key)
		}
	}
}

func (m *memo) addRestartsDue(restartsDue map[string]string) {
	for reader, since := range restartsDue {
		put(&m.RestartsDue, reader, since)
	}
}

// restartsAfter returns the restarts that are due once a config is written.
func (r *release) restartsAfter(ctx context.Context, config app.Object, live *liveObject, diffs []definition.Difference) (map[string]string, error) {
	restartsDue := map[string]string{}
	readers := r.readersOf(config)
	// A config that was deleted from outside has differences if it comes back in another form.
	// Otherwise a new one matters only to pods that could start without it.
	if live == nil && len(diffs) == 0 {
		readers = slices.DeleteFunc(readers, func(reader app.Object) bool {
			return !r.restarts[reader.Key] || !slices.Contains(manifest.OptionalReferences(reader.Normal), keyOf(config))
		})
	}
	if len(readers) == 0 {
		return restartsDue, nil
	}
	changes := live == nil || !sameContent(r.updateBody(config, live, diffs), live.tree, diffs)
	lookups, err := r.lookUpAll(ctx, readers, kubeapi.Direct)
	for _, seen := range lookups {
		if key := seen.declared.Key; seen.live != nil && (changes || r.notes.needsRestart(key, seen.live)) {
			restartsDue[key] = restartID(seen.live)
		}
	}
	return restartsDue, err
}

// readersOf returns the workloads that read a config, of those that the plan restarts. If the config
// is new to the definition but exists, every reader counts, and the next plan restarts those that this one did not name.
func (r *release) readersOf(config app.Object) []app.Object {
	if tierOf(config) != tierConfig {
		return nil
	}
	var readers []app.Object
	for _, object := range r.readers()[keyOf(config)] {
		if r.restarts[object.Key] || r.adds(config) && rollsOut(object) {
			readers = append(readers, object)
		}
	}
	return readers
}

// sameContent reports that a write leaves the data as it is, as when a killed apply has already written the secrets.
func sameContent(body, live definition.Object, diffs []definition.Difference) bool {
	return holds(live, body, "data") && holds(live, body, "binaryData") && !slices.ContainsFunc(diffs, func(diff definition.Difference) bool {
		return diff.Kind == definition.Removed && manifest.IsContent(diff.Path)
	})
}

func markRestartsDue(body definition.Object, restartsDue map[string]string) error {
	if len(restartsDue) == 0 {
		return nil
	}
	note, err := json.Marshal(restartNote{At: timestamp(), Readers: restartsDue})
	definition.Set(body, annotationPath(restartsAnnotation), string(note))
	return err
}
