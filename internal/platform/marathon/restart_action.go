package marathon

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/rollout"
)

// countPaths are those of an app's and a pod's count, which an autoscaler may change during a restart.
var countPaths = []definition.Pattern{{Path: definition.Fields("instances")}, {Path: definition.Fields("scaling", "instances")}}

// restart is one run of appdeploy_restart. It reads the apps as an import does, and then follows them as their resource would.
type restart struct {
	client *Client
	ref    app.Ref
}

// PlanRestart restarts apps in the order of their dependencies, or a pod.
func (c *Client) PlanRestart(ctx context.Context, id string) (app.Restart, error) {
	ids, err := parseIDs(id)
	if err != nil {
		return app.Restart{}, err
	}
	r, plan := &restart{client: c}, app.Restart{Format: Format{}}
	imported, err := c.Import(ctx, id)
	if errors.Is(err, app.ErrNotFound) && len(ids) == 1 {
		if pod, podErr := c.Pods().Import(ctx, id); podErr == nil || !errors.Is(podErr, app.ErrNotFound) && !isForbidden(podErr) {
			imported, err, r.client, plan.Format = pod, podErr, c.Pods(), PodFormat{}
		}
	}
	if err == nil {
		plan.Live, err = imported.Spec(plan.Format)
	}
	if err != nil {
		return plan, err
	}
	r.ref = app.Ref{Spec: plan.Live, Memo: imported.Memo, Ignore: countPaths}
	live, err := r.client.getApps(ctx, plan.Live.Keys(), nil)
	if err != nil {
		return plan, err
	}
	plan.Known = knownOf(slices.Collect(maps.Values(live))...)
	byWave := map[int][]app.Object{}
	for _, object := range plan.Live.Objects {
		byWave[object.Wave] = append(byWave[object.Wave], object)
		if now := live[object.Key]; now != nil && len(now.Deployments) > 0 && !madeByAction(now.App) {
			plan.Warnings = append(plan.Warnings, app.Warning{
				Summary: object.Key + " is being deployed",
				Detail:  "The restart begins once deployment " + strings.Join(health.DeploymentIDs(now.Deployments), ", ") + " has ended. It is never forced.",
			})
		}
	}
	for _, wave := range slices.Sorted(maps.Keys(byWave)) {
		spec := app.Spec{Objects: byWave[wave], KeyedPaths: plan.Live.KeyedPaths}
		plan.Waves = append(plan.Waves, app.RestartWave{Keys: spec.Keys(), Begin: func(ctx context.Context, _ string, wait app.Wait) (app.Look, []app.Warning, error) {
			return r.begin(ctx, spec, wait)
		}})
	}
	return plan, nil
}

func (r *restart) begin(ctx context.Context, wave app.Spec, wait app.Wait) (app.Look, []app.Warning, error) {
	info, err := r.client.readInfo(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, id := range wave.Keys() {
		if err := r.awaitOthers(ctx, id, wait); err != nil {
			return nil, nil, err
		}
	}
	records := readMemo(r.ref.Memo)
	for _, id := range wave.Keys() {
		w := &writer{client: r.client, id: id, info: info, ignored: ignoredPaths(countPaths, id), record: records[id]}
		if err := w.relabel(ctx); err != nil {
			return nil, nil, err
		}
		records[id] = w.record
	}
	ref := r.ref
	ref.Spec, ref.Memo = wave, app.WriteMemo(records)
	return func(ctx context.Context, since time.Time) (app.Observation, error) {
		seen, err := r.client.Observe(ctx, ref, app.Query{Since: since, Waiting: true})
		if err == nil {
			ref.Memo = seen.Memo
		}
		return seen, err
	}, nil, nil
}

// awaitOthers lets someone else's deployment end. That of a crash loop never does, so this is a wait that fails early.
func (r *restart) awaitOthers(ctx context.Context, id string, wait app.Wait) error {
	var locks []string
	readLocks := func(ctx context.Context) error {
		live, err := r.client.getApp(ctx, id)
		if locks = nil; err == nil && !madeByAction(live.App) {
			locks = health.DeploymentIDs(live.Deployments)
		}
		return err
	}
	if err := readLocks(ctx); err != nil || len(locks) == 0 {
		return err
	}
	look := r.client.watchOne(id)
	_, err := rollout.Wait(ctx, rollout.Watch{
		Options: wait,
		Observe: func(ctx context.Context, since time.Time) (app.Observation, error) {
			if err := readLocks(ctx); err != nil && !errors.Is(err, app.ErrNotFound) {
				return app.Observation{}, err
			}
			return look(ctx, since)
		},
		Done: func(seen app.Observation) bool { return !seen.Gone && len(locks) == 0 },
	})
	if stopped, waited := errors.AsType[*rollout.Error](err); waited && len(locks) > 0 {
		stopped.Reason += ". Someone else's deployment, " + strings.Join(locks, ", ") + ", holds the app, and is never forced. " +
			"Cancel it first, or change restart_triggers if it is a resource's"
	}
	return err
}

// relabel restarts an app or a pod by a label that is never compared. POST /restart would leave no trace: no other reader could
// tell the old tasks from the new, and the app's resource would take it for the restart that a killed apply owed.
func (w *writer) relabel(ctx context.Context) (err error) {
	if w.live, err = w.client.getApp(ctx, w.id); err != nil {
		return err
	}
	if madeByAction(w.live.App) {
		w.record.Deployments = health.DeploymentIDs(w.live.Deployments) // An earlier restart is stuck, and this one takes its place.
	}
	label := actionLabel(time.Now())
	return w.send(ctx, mutation{
		verb: "restart", effect: health.Upgrades, merges: !w.client.forPods,
		request: httpapi.Request{Method: http.MethodPut, Path: w.client.path(w.id)},
		body:    func() definition.Object { return w.live.definition(w.info.server()).RestartBody(label) },
	})
}

// actionLabelPrefix starts the value that appdeploy_restart gives to appdef.RestartLabel. The time follows.
const actionLabelPrefix = "action-"

func actionLabel(at time.Time) string {
	return actionLabelPrefix + at.UTC().Format(time.RFC3339Nano)
}

// madeByAction reports whether the app's present version is a restart's. Later versions keep the label, so only its time can tell.
func madeByAction(live health.App) bool {
	const clockSkew = 10 * time.Second
	stamp, labelled := strings.CutPrefix(live.Labels[appdef.RestartLabel], actionLabelPrefix)
	at, err := time.Parse(time.RFC3339Nano, stamp)
	return labelled && err == nil && live.Version.Sub(at).Abs() < clockSkew
}

// noteRestartAction takes the version that appdeploy_restart has made for one of the resource's own. Otherwise it would pass for the
// restart that a killed apply owed, what a plugin rewrote in our last write would become drift, and its deployment could block a fix.
func (r *record) noteRestartAction(live health.App, query app.Query) {
	label := live.Labels[appdef.RestartLabel]
	if query.Waiting || label == r.RestartAction || !strings.HasPrefix(label, actionLabelPrefix) {
		return
	}
	if r.RestartAction = label; !r.Unverified && live.Version.Newer(r.History.Written) {
		r.History.Written = live.Version
	}
	if madeByAction(live) {
		r.Deployments = append(r.Deployments, r.foreign(health.DeploymentIDs(live.Deployments))...)
	}
}
