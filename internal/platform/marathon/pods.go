package marathon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/secrets"
)

// Pods returns the client for the same Marathon's pods. It treats a pod as an app whose tasks are the pod's instances,
// so locks, lost answers, drift and waits follow the same rules. This file has the calls that differ.
func (c *Client) Pods() *Client {
	if c.forPods {
		return c
	}
	return c.sibling
}

// podStatus is a pod as Marathon printed it, with its instances.
type podStatus struct {
	health.Pod
	printed json.RawMessage
	// deployments are those that affect the pod. Its status names none.
	deployments []deployment
}

func (p *podStatus) UnmarshalJSON(data []byte) error {
	var parts struct{ Spec json.RawMessage }
	err := json.Unmarshal(data, &parts)
	p.printed = parts.Spec
	return errors.Join(err, json.Unmarshal(data, &p.Pod))
}

func podPath(id string, below ...string) []string {
	return slices.Concat([]string{"v2", "pods"}, appdef.Segments(id), below)
}

// podDeployments returns none if the account may not read them. The instances alone then tell how far a rollout is.
func (c *Client) podDeployments(ctx context.Context) ([]deployment, error) {
	running, err := c.readDeployments(ctx)
	if isForbidden(err) {
		return nil, nil
	}
	return running, err
}

// unjudged returns a pod whose instances have yet to be compared with its definition: see judgePod.
func (p *podStatus) unjudged(running []deployment) *liveApp {
	p.deployments = slices.DeleteFunc(slices.Clone(running), func(d deployment) bool { return !slices.Contains(d.AffectedPods, p.Spec.ID) })
	return &liveApp{App: health.App{ID: p.Spec.ID, Labels: p.Spec.Labels, Tasks: []health.Task{}}, printed: p.printed, pod: p}
}

func (c *Client) getPod(ctx context.Context, id string) (*liveApp, error) {
	status, err := get[podStatus](ctx, c, httpapi.Request{Path: podPath(id + "::status")})
	switch refused, _ := errors.AsType[*refusal](err); {
	case refused != nil && refused.missing():
		return nil, fmt.Errorf("the pod %s %w", id, app.ErrNotFound)
	case err != nil:
		return nil, err
	case status.Spec.ID != id || len(status.Spec.Containers) == 0:
		return nil, fmt.Errorf("the answer from %s is not the pod %s; is that a Marathon?", c.Address(), id)
	}
	running, err := c.podDeployments(ctx)
	if err != nil {
		return nil, err
	}
	return c.judgePod(ctx, status.unjudged(running))
}

func (c *Client) listPods(ctx context.Context) (listing, error) {
	statuses, err := get[[]podStatus](ctx, c, httpapi.Request{Path: podPath("::status")})
	var running []deployment
	if err == nil && len(statuses) > 0 {
		running, err = c.podDeployments(ctx)
	}
	c.demand.listed(len(statuses), err)
	if err != nil {
		return nil, err
	}
	pods := make(listing, len(statuses))
	for i := range statuses {
		pods[statuses[i].Spec.ID] = statuses[i].unjudged(running)
	}
	return pods, nil
}

// podCache is what one run has learned of pods.
type podCache struct {
	// versions holds earlier definitions, by id and version.
	versions app.Snapshots[string, json.RawMessage]
	// failures holds each pod's latest *health.TaskFailure, which Marathon forgets at the relaunch. Its message may
	// hold a secret, so it is not kept in the memo.
	failures sync.Map
}

// judgePod tells the current instances from the outdated ones. A scale gives a pod a new version too, and nothing says
// which kind of change a version was, so the definitions that the instances came from are read. An app is returned as it is.
func (c *Client) judgePod(ctx context.Context, live *liveApp) (*liveApp, error) {
	pod := live.pod
	if pod == nil {
		return live, nil
	}
	var refs []health.DeploymentRef
	restarting := false
	for _, d := range pod.deployments {
		refs, restarting = append(refs, health.DeploymentRef{ID: d.ID}), restarting || bytes.Contains(d.Steps, []byte("RestartPod"))
	}
	outdated := map[string]bool{}
	for _, instance := range pod.Instances {
		version := instance.Version()
		if _, judged := outdated[version.String()]; judged || version.IsZero() || version.Equal(pod.Spec.Version.Time) {
			continue
		}
		printed, err := c.podCache.versions.For(live.ID+" "+version.String()).Get(ctx, time.Time{}, func(ctx context.Context) (json.RawMessage, error) {
			printed, err := get[json.RawMessage](ctx, c, httpapi.Request{Path: podPath(live.ID+"::versions", version.String())})
			if isForbidden(err) {
				return nil, nil // Marathon keeps only so many versions. The deployment then has to tell.
			}
			return printed, err
		})
		if err != nil {
			return nil, err
		}
		// A restart replaces every instance, also one whose definition has come back.
		outdated[version.String()] = restarting || printed != nil && !(&liveApp{printed: printed}).definition(appdef.Server{}).SameRevision(live.definition(appdef.Server{}))
	}
	judged := &liveApp{App: pod.App(refs, func(version health.Stamp) bool { return outdated[version.String()] }), printed: live.printed}
	if judged.LastTaskFailure != nil {
		c.podCache.failures.Store(live.ID, judged.LastTaskFailure)
	} else if last, seen := c.podCache.failures.Load(live.ID); seen {
		// After a rollback, the failure may be that of a later version than the pod has.
		if failure, _ := last.(*health.TaskFailure); !failure.Version.Newer(judged.Version) {
			judged.LastTaskFailure = failure
		}
	}
	return judged, nil
}

// updatePod makes any change but a recreate with one PUT. A restart changes a label, so that Marathon rolls it out by
// the pod's upgrade strategy, and so that the apply after a killed one finds it done.
func (w *writer) updatePod(ctx context.Context, update appdef.Update, planned work) error {
	var token string
	if planned.restart {
		token = cmp.Or(planned.token, w.live.Version.String())
	}
	if !planned.write && token == update.Live.RestartToken() {
		w.record.adopt(w.live.App, false)
		return nil
	}
	change := mutation{verb: "update", token: planned.token, request: httpapi.Request{Method: http.MethodPut, Path: podPath(w.id)}}
	if planned.Replaces || planned.restart {
		change.effect = health.Upgrades
	}
	change.body = func() definition.Object {
		update.Live = w.live.definition(w.info.server())
		return update.PodBody(planned.Replaces, token)
	}
	return w.send(ctx, change)
}

// readPods runs a read of pods for a data source. A release before 1.4 has none, and an account may lack the right to them.
func (s *observer) readPods(read func(*Client) error) error {
	if !s.info.server().HasPods() {
		return nil
	}
	err := read(s.client.Pods())
	if refused, _ := errors.AsType[*refusal](err); refused != nil && strings.HasPrefix(refused.Message, "URI not found") {
		return nil
	} else if isForbidden(err) {
		s.warnings = append(s.warnings, app.Warning{Summary: "Marathon's pods could not be read", Detail: "Only apps are shown.", Quote: secrets.PlatformWords(err.Error())})
		return nil
	}
	return err
}
