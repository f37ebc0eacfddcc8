package marathon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/rollout"
)

// writer changes one app. It forces only our own deployments, and after a lost answer reads before it writes again.
type writer struct {
	client *Client
	id     string
	info   serverInfo
	// ignored are the paths that others may change at any moment.
	ignored []definition.Path
	record  record
	// live is the app at the last look, and nil if it does not exist.
	live *liveApp
	// locks are the deployments that a 409 named. The app does not list a deployment that still stops a deleted app of the same id.
	locks []string

	// touched is true once a write has landed, and unanswered once one may have.
	touched, unanswered bool
	warnings            []app.Warning
}

// mutation is one write.
type mutation struct {
	verb    string
	request httpapi.Request
	// body is asked at each try, so that it has the latest values at ignored paths. It is nil if there is none.
	body func() definition.Object
	// merges is true if the keys that the body lacks keep their stored values.
	merges bool
	effect health.Effect
	// token is the Comparison.Restart or Revive that the write serves.
	token string
}

func (m mutation) deletes() bool { return m.request.Method == http.MethodDelete }

// send returns once the write has landed, or is known not to.
func (w *writer) send(ctx context.Context, m mutation) error {
	lost := false
	err := rollout.Send(ctx, func() error { return w.try(ctx, m) }, func(obstacle error) (rollout.Delivery, error) {
		delivery := rollout.Blocked
		refused, _ := errors.AsType[*refusal](obstacle)
		_, locked := errors.AsType[*lockedError](obstacle)
		_, isLost := errors.AsType[*httpapi.LostAnswerError](obstacle)
		switch {
		case obstacle == nil, refused != nil && refused.missing() && m.deletes():
			return rollout.Landed, nil
		case locked:
		case isLost || refused == nil && ctx.Err() != nil:
			lost, delivery = true, rollout.Lost
			w.unanswered, w.record.Unconfirmed = true, &unconfirmedWrite{Before: w.state().Version, Restarts: m.effect == health.Restarts, RestartToken: m.token}
		case refused == nil:
			return delivery, obstacle
		case refused.exists() && !lost:
			return delivery, &app.ExistsError{Keys: []string{w.id}, ID: w.id}
		case len(refused.Deployments) > 0:
			w.locks = health.DeploymentIDs(refused.Deployments)
			obstacle = &lockedError{appID: w.id, deployments: w.locks}
		case !refused.exists() && !refused.locked() && !refused.tooManyDeployments():
			return delivery, obstacle
		}
		switch landed, err := w.reread(ctx, m, lost); {
		case landed:
			return rollout.Landed, nil
		case ctx.Err() != nil:
			return delivery, obstacle
		default:
			return delivery, err
		}
	})
	if errors.Is(err, rollout.ErrNoEffect) {
		w.unanswered, w.record.Unconfirmed = false, nil
	}
	if err != nil {
		return fmt.Errorf("unable to %s %s: %w", m.verb, w.id, err)
	}
	return nil
}

func (w *writer) state() health.App {
	if w.live == nil {
		return health.App{}
	}
	return w.live.App
}

func (w *writer) deployments() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(health.DeploymentIDs(w.state().Deployments), w.locks...))))
}

// try sends the write once, unless a deployment that is not ours is running.
func (w *writer) try(ctx context.Context, m mutation) error {
	if foreign := w.record.foreign(w.deployments()); len(foreign) > 0 {
		return &lockedError{appID: w.id, deployments: foreign}
	}
	request := m.request
	request.Query = url.Values{}
	maps.Copy(request.Query, m.request.Query)
	// A DELETE forces unless it is told not to.
	if force := len(w.deployments()) > 0; force || m.deletes() {
		request.Query.Set("force", strconv.FormatBool(force))
	}
	if m.body != nil {
		request.Body = definition.Marshal(m.body())
	}
	response, err := w.client.send(ctx, request)
	if err != nil {
		return err
	}
	// A create answers with the app, and any other write with its deployment. The delete of a pod has no body.
	var result struct {
		Version      health.Stamp
		DeploymentID string
		Deployments  []health.DeploymentRef
	}
	accepted := m.deletes() && response.Status == http.StatusAccepted
	if !accepted && response.Decode(&result) != nil || result.Version.IsZero() && !m.deletes() {
		return &httpapi.LostAnswerError{Platform: "Marathon", Failure: httpapi.Failure{Endpoint: response.Endpoint, Response: response}}
	}
	started := health.DeploymentIDs(result.Deployments)
	if id := cmp.Or(result.DeploymentID, response.Header.Get("Marathon-Deployment-Id")); id != "" {
		started = []string{id}
	}
	w.touched = true
	w.record.wrote(w.state(), result.Version, started, m.effect)
	return nil
}

// reread pauses, reads the app, and reports whether the write is done. mayHaveLanded is true after a lost answer.
func (w *writer) reread(ctx context.Context, m mutation, mayHaveLanded bool) (bool, error) {
	if err := app.Pause(ctx, rereadAfter); err != nil {
		return false, err
	}
	if len(w.locks) > 0 {
		running, _ := w.client.readDeployments(ctx) // If this read fails, the next write meets the locks again.
		w.locks = slices.DeleteFunc(w.locks, func(id string) bool {
			return !slices.ContainsFunc(running, func(d deployment) bool { return d.ID == id })
		})
	}
	before := w.state()
	now, err := w.client.getApp(ctx, w.id)
	switch gone := errors.Is(err, app.ErrNotFound); {
	case gone && m.deletes():
		w.touched = true
		return true, nil
	case gone && w.live == nil:
		return false, nil
	case err != nil:
		return false, err
	case m.deletes(), w.live != nil && now.Version.Equal(before.Version.Time):
	case mayHaveLanded && (m.body == nil && w.unchanged(now) || m.body != nil && now.definition(w.info.server()).Holds(m.body(), m.merges)):
		w.touched = true
		w.record.wrote(before, now.Version, health.DeploymentIDs(now.Deployments), m.effect)
		return true, nil
	case w.live == nil:
		w.unanswered = false
		return false, &app.ExistsError{Keys: []string{w.id}, ID: w.id}
	case !w.unchanged(now):
		return false, w.changedByOthers(now)
	}
	w.live = now
	return false, nil
}

func (w *writer) unchanged(now *liveApp) bool {
	return now.definition(w.info.server()).SameAs(w.live.definition(w.info.server()), w.ignored)
}

func (w *writer) changedByOthers(now *liveApp) error {
	return fmt.Errorf("someone else changed %s during the apply (version %s), so it was not overwritten; plan again", w.id, now.Version)
}
