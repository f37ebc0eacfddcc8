package marathon

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/rollout"
)

// CheckVacant refuses apps that exist. Marathon has no place to mark an owner without a restart.
func (c *Client) CheckVacant(ctx context.Context, _ app.Ref, keys []string) error {
	apps, err := c.getApps(ctx, keys, nil)
	if err != nil {
		return err
	}
	taken := slices.DeleteFunc(slices.Clone(keys), func(id string) bool { return apps[id] == nil })
	if len(taken) > 0 {
		return &app.ExistsError{Keys: taken, ID: joinIDs(taken)}
	}
	return nil
}

// Apply writes the apps of one wave that need it, one by one, so that the others in their groups are left alone.
func (c *Client) Apply(ctx context.Context, write app.Write) (app.Receipt, error) {
	info, err := c.readInfo(ctx)
	if err != nil {
		return app.Receipt{}, err
	}
	if _, err := c.Validate(ctx, write); err != nil {
		return app.Receipt{}, err
	}
	var receipt app.Receipt
	records, planned := readMemo(write.Ref.Memo), readMemo(write.Comparison.Memo)
	running, wanted := write.Comparison.From.ByKey(), write.Comparison.To.ByKey()
	for _, id := range write.Keys {
		if write.Change.Objects[id] == app.ActionNone {
			continue
		}
		w := &writer{client: c, id: id, info: info, ignored: ignoredPaths(write.Ref.Ignore, id), record: records[id]}
		if from, exists := running[id]; exists {
			update := appdef.Update{From: from, To: wanted[id], Ignore: w.ignored, Secrets: write.Secrets}
			err = w.update(ctx, update, planWork(write.Comparison, from, wanted[id], planned[id]))
		} else {
			w.warnings = unsupportedKeys(wanted[id], appdef.ServerDefaults{Server: w.info.server()})
			err = w.create(ctx, appdef.CreateBody(wanted[id], w.info.server(), write.Secrets))
		}
		records[id], receipt.Warnings = w.record, append(receipt.Warnings, w.warnings...)
		if err == nil {
			receipt.Written = append(receipt.Written, id)
			continue
		}
		if w.touched || w.unanswered {
			receipt.Unsure = []string{id}
		}
		break
	}
	receipt.Memo = app.WriteMemo(records)
	return receipt, err
}

func (w *writer) create(ctx context.Context, body definition.Object) error {
	w.record, w.live = record{}, nil
	return w.send(ctx, mutation{
		verb:    "create",
		request: httpapi.Request{Method: http.MethodPost, Path: w.client.path("")},
		body:    func() definition.Object { return body },
	})
}

func (w *writer) update(ctx context.Context, update appdef.Update, planned work) error {
	var err error
	if w.live, err = w.client.getApp(ctx, w.id); err != nil {
		return err
	}
	if update.Live = w.live.definition(w.info.server()); !w.record.Seen.IsZero() && !w.live.Version.Equal(w.record.Seen.Time) {
		projected := update.From
		if projected.Normal, _ = update.Live.Project(update.From); len(driftPaths(update.From, projected, update.Ignore)) > 0 {
			return w.changedByOthers(w.live)
		}
	}
	configured := w.live.VersionInfo.LastConfigChangeAt
	restarted := planned.restart && planned.token != "" && !w.client.forPods && w.restartedByKilledApply(ctx)

	switch {
	case planned.Action == app.ActionRecreate:
		err, restarted = w.recreate(ctx, update), true
	case w.client.forPods:
		err, restarted = w.updatePod(ctx, update, planned), true
	case planned.write:
		err = w.put(ctx, update, planned)
	}
	if err == nil && planned.restart && !restarted && planned.write {
		// Whether a write has restarted the tasks shows only afterwards: a secret may have kept its value.
		if w.live, err = w.client.getApp(ctx, w.id); err == nil {
			restarted = !w.live.VersionInfo.LastConfigChangeAt.Equal(configured.Time)
		}
	}
	if err == nil && planned.restart && !restarted {
		err = w.restart(ctx, planned.token)
	}
	if err == nil && planned.token != "" {
		w.record.RestartToken = planned.token
	}
	return err
}

func (w *writer) put(ctx context.Context, update appdef.Update, planned work) error {
	change := mutation{verb: "scale", merges: true, request: httpapi.Request{Method: http.MethodPut, Path: appPath(w.id)}}
	body := appdef.Update.MergingBody
	if planned.Replaces {
		change.verb, change.merges, change.token, body = "update", false, planned.token, appdef.Update.ReplacingBody
		change.effect = health.Upgrades
		change.request.Query = url.Values{"partialUpdate": {"false"}}
	}
	change.body = func() definition.Object {
		update.Live = w.live.definition(w.info.server())
		return body(update)
	}
	if err := w.send(ctx, change); err != nil || !planned.Replaces {
		return err
	}
	// Marathon drops executorResources from a replacing PUT. A merge of them has no steps, and so meets no lock.
	if body := update.ExecutorBody(); body != nil {
		request := httpapi.Request{Method: http.MethodPut, Path: appPath(w.id), Body: definition.Marshal(body), Repeatable: true}
		if _, err := w.client.send(ctx, request); err != nil {
			w.warnings = append(w.warnings, app.Warning{Summary: "Marathon has dropped the executorResources of " + w.id, Detail: err.Error()})
		}
	}
	return nil
}

func (w *writer) restart(ctx context.Context, token string) error {
	if w.live.LastTaskFailure != nil {
		// A restart inherits the launch delay of earlier failures. If this call fails, it only takes longer.
		path := slices.Concat([]string{"v2", "queue"}, appdef.Segments(w.id), []string{"delay"})
		_, _ = w.client.send(ctx, httpapi.Request{Method: http.MethodDelete, Path: path})
	}
	return w.send(ctx, mutation{
		verb: "restart", effect: health.Restarts, token: token,
		request: httpapi.Request{Method: http.MethodPost, Path: appPath(w.id, "restart")},
	})
}

// killedApplyWindow is how recent a restart must be to be taken for that of a killed apply.
const killedApplyWindow = 15 * time.Minute

// restartedByKilledApply reports whether the restart that is asked for has just been done. A killed apply saves
// nothing, and Marathon has no place for a note, so the only trace is a version that nobody else accounts for.
func (w *writer) restartedByKilledApply(ctx context.Context) bool {
	live := w.live.App
	if !w.record.UnknownAuthor || time.Since(live.Version.Time).Abs() > killedApplyWindow {
		return false
	}
	done := live.AllTasksSince(live.Version)
	if !done && len(live.Deployments) > 0 {
		running, _ := w.client.readDeployments(ctx) // If this read fails, the restart is done again.
		done = slices.ContainsFunc(running, func(d deployment) bool {
			return slices.Equal(d.AffectedApps, []string{w.id}) && bytes.Contains(d.Steps, []byte("RestartApplication"))
		})
	}
	if done {
		w.record.adopt(live, true)
		w.warnings = append(w.warnings, app.Warning{
			Summary: w.id + " was not restarted again",
			Detail: fmt.Sprintf("All its tasks were told to restart at %s, after the state was last saved. That is taken for the work of "+
				"an apply that was cut short. If it was not, change restart_triggers once more.", live.Version),
		})
	}
	return done
}

// Delete removes apps, and waits until their tasks have stopped: until then their ids stay locked.
func (c *Client) Delete(ctx context.Context, deletion app.Deletion) error {
	apps, err := c.getApps(ctx, deletion.Keys, nil)
	if err != nil {
		return err
	}
	records := readMemo(deletion.Ref.Memo)
	var removed []string
	for _, id := range deletion.Keys {
		if apps[id] == nil {
			continue
		}
		w := &writer{client: c, id: id, record: records[id], live: apps[id]}
		if err := w.remove(ctx); err != nil {
			return err
		}
		removed = append(removed, id)
	}
	return c.awaitStopped(ctx, removed)
}

// Recover treats the running deployments as this resource's own, because the usual reason for a replace is that one is stuck.
func (c *Client) Recover(ctx context.Context, ref app.Ref) (string, app.Memo, error) {
	apps, err := c.getApps(ctx, ref.Spec.Keys(), nil)
	records := memo{}
	for id, live := range apps {
		records[id] = record{Deployments: health.DeploymentIDs(live.Deployments)}
	}
	return "", app.WriteMemo(records), err
}

func (w *writer) remove(ctx context.Context) error {
	return w.send(ctx, mutation{verb: "delete", request: httpapi.Request{Method: http.MethodDelete, Path: w.client.path(w.id)}})
}

func (c *Client) awaitStopped(ctx context.Context, ids []string) error {
	stops := func(d deployment) bool {
		return slices.ContainsFunc(slices.Concat(d.AffectedApps, d.AffectedPods), func(id string) bool { return slices.Contains(ids, id) })
	}
	if len(ids) == 0 {
		return nil
	}
	poll := rollout.Poll{What: "Marathon's deployment to stop them", Passing: func(error) bool { return true }}
	err := poll.Until(ctx, func(since time.Time) (bool, error) {
		running, err := c.stopping.Get(ctx, since, c.readDeployments)
		if isForbidden(err) {
			return true, nil
		}
		return !slices.ContainsFunc(running, stops), err
	})
	if err != nil {
		return fmt.Errorf("%s is deleted, but its tasks were not seen to stop: %w", joinIDs(ids), err)
	}
	return nil
}
