package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	// restartManager keeps the action's field apart from those that a resource has applied.
	restartManager = manifest.FieldManager + "-restart"
	// kubectlRestartAnnotation is the one of kubectl rollout restart, which other deployment tools know to leave alone.
	kubectlRestartAnnotation = "kubectl.kubernetes.io/restartedAt"

	restartsOnly = "Only a Deployment, StatefulSet or DaemonSet replaces its pods on request. To run a Job or a Pod again, change restart_triggers " +
		"on its resource. For an operator's object, use the operator's own way, or name the workloads that it owns."
)

// PlanRestart restarts the workloads among the objects that an id names.
func (c *Client) PlanRestart(ctx context.Context, id string) (app.Restart, error) {
	keys, err := parseID(id)
	if err != nil {
		return app.Restart{}, err
	}
	return c.PlanRestartOf(ctx, keys)
}

// PlanRestartOf has the server judge each write in a dry run, so that a missing right stops the restart before any of it.
func (c *Client) PlanRestartOf(ctx context.Context, keys []manifest.Key) (app.Restart, error) {
	restart := app.Restart{Format: manifest.Format{}}
	var rolling []manifest.Key
	var spared []string
	for _, key := range keys {
		switch object := (app.Object{Normal: key.Stub()}); {
		case rollsOut(object):
			rolling = append(rolling, key)
		case slices.Contains([]string{"Pod", "ReplicaSet", "ReplicationController"}, key.GroupKind()), key.GroupKind() != key.Kind && c.runsPods(ctx, key):
			spared = append(spared, key.String())
		}
	}
	if len(rolling) == 0 {
		return restart, &app.NoRestartError{Reason: "It has no workload to restart. " + restartsOnly}
	}
	if len(spared) > 0 {
		restart.Warnings = append(restart.Warnings, app.Warning{Summary: "Some pods are not restarted", Detail: "Those of " + strings.Join(spared, ", ") + " run on. " + restartsOnly})
	}
	workloads, err := c.findAll(ctx, rolling, kubeapi.Direct)
	if err != nil {
		return restart, err
	}
	byWave := map[int][]*liveObject{}
	for i, live := range workloads {
		if live == nil {
			return restart, fmt.Errorf("%s %w", rolling[i], app.ErrNotFound)
		}
		restart.Live.Objects = append(restart.Live.Objects, app.Object{Key: live.String(), Normal: definition.Object{"spec": live.tree["spec"]}})
		byWave[manifest.WaveOf(live.tree)] = append(byWave[manifest.WaveOf(live.tree)], live)
	}
	restart.Known = secrets.Know(func(known *secrets.Known) {
		for _, live := range workloads {
			known.MarkedIn(live.tree, secrets.ReadMark(live.annotation(health.ConfidentialAnnotation)))
		}
	})
	for _, live := range workloads {
		if err := refuseRestart(live); err != nil {
			return restart, err
		}
		if _, err := c.patchRestart(ctx, live, timestamp(), true); err != nil {
			return restart, err
		}
	}
	for _, wave := range slices.Sorted(maps.Keys(byWave)) {
		restart.Waves = append(restart.Waves, c.restartWave(byWave[wave]))
	}
	return restart, nil
}

// runsPods only decides on a warning, so an object that cannot be read has none.
func (c *Client) runsPods(ctx context.Context, key manifest.Key) bool {
	objects, err := c.findAll(ctx, []manifest.Key{key}, kubeapi.Direct)
	if err != nil {
		return false
	}
	seen, _ := c.judge(ctx, objects, time.Now())
	return slices.ContainsFunc(seen.Facts.Components, func(component app.Component) bool { return component.Serving > 0 })
}

// refuseRestart finds the workloads that would take a new template and keep their pods, so that a wait would pass on the old ones.
func refuseRestart(live *liveObject) error {
	strategy := definition.At[definition.Object](live.tree, "spec", "updateStrategy")
	partition, _ := definition.AsInt(definition.At[definition.Object](strategy, "rollingUpdate")["partition"])
	switch {
	case strategy["type"] == "OnDelete":
		return &app.NoRestartError{Reason: live.String() + " has the update strategy OnDelete, so only deleting its pods restarts them. Delete them in the order that the app needs."}
	case partition > 0:
		return &app.NoRestartError{Passing: true, Reason: fmt.Sprintf("%s has a partition of %d, and would keep the pods below it. Set that to 0 first.", live, partition)}
	case definition.At[bool](live.tree, "spec", "paused"):
		return &app.NoRestartError{Passing: true, Reason: live.String() + " is paused, and would keep its pods. Resume it first."}
	case live.terminating():
		return &app.NoRestartError{Passing: true, Reason: live.String() + " is being deleted."}
	}
	return nil
}

// restartPath is the annotation that restarts a workload. A resource repeats its own in every write and rollback, and no definition declares it.
func restartPath(workload *liveObject) definition.Path {
	if workload.annotation(ownerAnnotation) != "" {
		return restartedAtPath(workload)
	}
	return definition.Fields("spec", "template", "metadata", "annotations", kubectlRestartAnnotation)
}

// patchRestart may arrive twice, since the same time restarts nothing again.
func (c *Client) patchRestart(ctx context.Context, workload *liveObject, at string, dryRun bool) (answer *liveObject, err error) {
	patch := definition.Object{}
	definition.Set(patch, restartPath(workload), at)
	err = retry(ctx, func() (err error) {
		answer, err = answerOf(c.api.Patch(ctx, workload.Ref, types.MergePatchType, definition.Marshal(patch), kubeapi.WriteOptions{Manager: restartManager, DryRun: dryRun}))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("restarting %s: %w", workload, err)
	}
	return answer, nil
}

func (c *Client) restartWave(workloads []*liveObject) app.RestartWave {
	var wave app.RestartWave
	for _, live := range workloads {
		wave.Keys = append(wave.Keys, live.String())
	}
	wave.Begin = func(ctx context.Context, reason string, _ app.Wait) (app.Look, []app.Warning, error) {
		r := &release{Client: c}
		for _, live := range workloads {
			written, err := c.patchRestart(ctx, live, timestamp(), false)
			if err != nil {
				return nil, r.receipt.Warnings, err
			}
			if reason != "" {
				if err := c.recordEvent(ctx, written, "Restarted", reason); err != nil {
					r.receipt.Warnings = append(r.receipt.Warnings, app.Warning{Summary: "Unable to record the reason as an Event", Quote: secrets.PlatformWords(err.Error())})
				}
			}
			if written.SameKind(kubeapi.StatefulSets) {
				r.deleteStuckPods(ctx, written)
			}
		}
		return c.followRestart(workloads), r.receipt.Warnings, nil
	}
	return wave
}

// followRestart is given the workloads as they were before the restart.
func (c *Client) followRestart(before []*liveObject) app.Look {
	return func(ctx context.Context, since time.Time) (app.Observation, error) {
		now, err := mapParallel(ctx, before, func(ctx context.Context, live *liveObject) (*liveObject, error) {
			return c.read(ctx, live.Ref, kubeapi.Poll)
		})
		if err != nil {
			return app.Observation{}, err
		}
		observation, err := c.judge(ctx, now, since)
		for i := range before {
			if why := whyNotRestarting(before[i], now[i]); why != "" {
				observation.Superseded = before[i].String() + " " + why + " during the restart"
			}
		}
		return observation, err
	}
}

// whyNotRestarting says how someone has kept the old pods, or left none. Either would look healthy.
func whyNotRestarting(before, now *liveObject) string {
	isIdle := func(live *liveObject) bool {
		count, counted := definition.AsInt(definition.At[definition.Object](live.tree, "spec")["replicas"])
		return counted && count == 0
	}
	switch path := restartPath(before); {
	case now == nil || now.Meta.UID != before.Meta.UID:
		return "was deleted"
	case secrets.StringAt(now.tree, path) == secrets.StringAt(before.tree, path):
		return "was rolled back, by a person or by its operator,"
	case isIdle(now) && !isIdle(before):
		return "was scaled to 0"
	case refuseRestart(now) != nil && !now.terminating():
		return "was paused, or given a strategy that keeps its pods,"
	}
	return ""
}
