package kubernetes

import (
	"context"
	"encoding/json"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// restartsAnnotation holds a restartNote. It goes out in the same write as a ConfigMap's or Secret's new
// content, so no kill can part the two, and a workload is not touched until its own wave.
const restartsAnnotation = "appdeploy/restarts"

// restartNote lists the workloads that had yet to restart when a config was written.
type restartNote struct {
	// At tells one note from the next.
	At string `json:"at"`
	// Readers holds each workload's restartID then. The restart is owed until that has changed.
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

// readRestartNote takes in a config's note, once: a later kubectl rollout undo brings an
// restartID back, and must not bring a settled debt back with it.
func (m *memo) readRestartNote(key string, config *liveObject) {
	var note restartNote
	if json.Unmarshal([]byte(config.annotation(restartsAnnotation)), &note) != nil || note.At == m.NotesRead[key] {
		return
	}
	put(&m.NotesRead, key, note.At)
	m.addRestartsDue(note.Readers)
}

// forgetFinishedRestarts forgets a debt once its restart has succeeded. Until then, kubectl rollout undo makes it owed again.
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

// restartsAfter returns the restarts that are owed once a config is written.
func (r *release) restartsAfter(ctx context.Context, config app.Object, live *liveObject, diffs []definition.Difference) (map[string]string, error) {
	restartsDue := map[string]string{}
	readers := r.readersOf(config)
	// A config that was deleted from outside has differences if it comes back in another form.
	if len(readers) == 0 || live == nil && len(diffs) == 0 {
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

// readersOf returns the workloads that read a config, of those that the plan restarts. Of a
// leftover the plan knew nothing, so all count, and the next plan restarts those that this one cannot.
func (r *release) readersOf(config app.Object) []app.Object {
	if tierOf(config) != tierConfig {
		return nil
	}
	var readers []app.Object
	for _, object := range r.Comparison.To.Objects {
		if due := r.restarts[object.Key] || (r.adds(config) && rollsOut(object)); due && slices.Contains(manifest.ConfigReferences(object.Normal), keyOf(config)) {
			readers = append(readers, object)
		}
	}
	return readers
}

// sameContent reports that a write leaves the data as it is, as when a killed apply has already written the secrets.
func sameContent(body, live definition.Object, diffs []definition.Difference) bool {
	return holds(live, body, "data") && holds(live, body, "binaryData") && !slices.ContainsFunc(diffs, func(diff definition.Difference) bool {
		return diff.Kind == definition.Removed && isContent(diff.Path)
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
