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

// debtAnnotation holds a debtNote. It goes out in the same write as a ConfigMap's or Secret's new
// content, so no kill can part the two, and a workload is not touched until its own wave.
const debtAnnotation = "appdeploy/restarts"

// debtNote lists the workloads that had yet to restart when a config was written.
type debtNote struct {
	// At tells one note from the next.
	At string `json:"at"`
	// Readers holds each workload's incarnation then. The restart is owed until that has changed.
	Readers map[string]string `json:"readers"`
}

// incarnation changes when a workload is restarted by us, or made again.
func incarnation(workload *liveObject) string {
	return workload.Meta.UID + "@" + lastRestart(workload)
}

func (m *memo) owes(key string, workload *liveObject) bool {
	since, indebted := m.Debts[key]
	return indebted && since == incarnation(workload)
}

// hear takes in a config's note, once: a later kubectl rollout undo brings an
// incarnation back, and must not bring a settled debt back with it.
func (m *memo) hear(key string, config *liveObject) {
	var note debtNote
	if json.Unmarshal([]byte(config.annotation(debtAnnotation)), &note) != nil || note.At == m.Heard[key] {
		return
	}
	put(&m.Heard, key, note.At)
	m.incur(note.Readers)
}

// settle forgets a debt once its restart has succeeded. Until then, kubectl rollout undo makes it owed again.
func (m *memo) settle(components []app.Component) {
	for _, component := range components {
		if component.State().Healthy() && !slices.Contains(m.Owed, component.Key) {
			delete(m.Debts, component.Key)
		}
	}
}

func (m *memo) incur(debts map[string]string) {
	for reader, since := range debts {
		put(&m.Debts, reader, since)
	}
}

// debtsAfter returns the restarts that are owed once a config is written.
func (r *release) debtsAfter(ctx context.Context, config app.Object, live *liveObject, diffs []definition.Difference) (map[string]string, error) {
	debts := map[string]string{}
	readers := r.readersOf(config)
	// A config that was deleted from outside has differences if it comes back in another form.
	if len(readers) == 0 || live == nil && len(diffs) == 0 {
		return debts, nil
	}
	changes := live == nil || !sameContent(r.updateBody(config, live, diffs), live.tree, diffs)
	sightings, err := r.sightAll(ctx, readers, kubeapi.Direct)
	for _, seen := range sightings {
		if key := seen.declared.Key; seen.live != nil && (changes || r.notes.owes(key, seen.live)) {
			debts[key] = incarnation(seen.live)
		}
	}
	return debts, err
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

func markDebts(body definition.Object, debts map[string]string) error {
	if len(debts) == 0 {
		return nil
	}
	note, err := json.Marshal(debtNote{At: timestamp(), Readers: debts})
	definition.Set(body, annotationPath(debtAnnotation), string(note))
	return err
}
