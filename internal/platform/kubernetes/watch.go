package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

var _ app.Controller = (*Client)(nil)

// Watch follows the one object that a data source names.
func (c *Client) Watch(lookup app.Lookup) (app.Look, error) {
	key := manifest.Key{Namespace: cmp.Or(lookup.Scope, metav1.NamespaceDefault), Name: lookup.Name}
	key.Kind, key.Group, _ = strings.Cut(cmp.Or(lookup.Kind, kubeapi.Deployments.Kind), ".")
	return c.WatchKeys([]manifest.Key{key}), nil
}

// WatchID follows the objects that an id names.
func (c *Client) WatchID(id string) (app.Look, error) {
	keys, err := parseID(id)
	return c.WatchKeys(keys), err
}

func parseID(id string) ([]manifest.Key, error) {
	keys, err := manifest.ParseID(id)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", app.ErrInvalidID, err)
	}
	return keys, nil
}

// WatchKeys follows some objects. As in a resource's wait, those without a status are left out.
func (c *Client) WatchKeys(keys []manifest.Key) app.Look {
	if active := slices.DeleteFunc(slices.Clone(keys), isInertKey); len(active) > 0 {
		keys = active
	}
	// A shared list may be older than a write that another provider has only just made.
	freshness := kubeapi.Direct
	return func(ctx context.Context, since time.Time) (app.Observation, error) {
		objects, err := c.findAll(ctx, keys, freshness)
		if err != nil {
			return app.Observation{}, err
		}
		freshness = kubeapi.Poll
		var warnings []app.Warning
		hasMoreThanJobs := slices.ContainsFunc(keys, func(key manifest.Key) bool { return !isJobKey(key) })
		for i, key := range keys {
			switch {
			case objects[i] != nil:
			case isJobKey(key) && hasMoreThanJobs:
				warnings = append(warnings, app.Warning{
					Summary: "A Job was not waited for",
					Detail:  key.String() + " does not exist, as after its ttlSecondsAfterFinished or a hook's delete policy. To wait until it appears, name it alone.",
				})
			default:
				return app.Missing(key.String() + " was not found."), nil
			}
		}
		observation, err := c.judge(ctx, objects, since)
		observation.Warnings = append(observation.Warnings, warnings...)
		return observation, err
	}
}

func isJobKey(key manifest.Key) bool {
	return key.GroupKind() == kubeapi.Jobs.Kind
}

func isInertKey(key manifest.Key) bool {
	return isInert(app.Object{Normal: key.Stub()})
}

// judge is one poll of a wait. It passes over the objects that do not exist.
func (c *Client) judge(ctx context.Context, objects []*liveObject, since time.Time) (app.Observation, error) {
	var evidence health.App
	for _, live := range objects {
		if live != nil {
			evidence.Objects = append(evidence.Objects, live.Object)
		}
	}
	return c.health.Observe(ctx, evidence, app.Query{Since: since, Waiting: true})
}

// findAll has nil for each object that does not exist. So it has for a custom kind whose CRD has yet to be installed.
func (c *Client) findAll(ctx context.Context, keys []manifest.Key, freshness kubeapi.Freshness) ([]*liveObject, error) {
	return mapParallel(ctx, keys, func(ctx context.Context, key manifest.Key) (*liveObject, error) {
		resource, err := c.api.ResolveKind(ctx, key.GroupKind())
		switch {
		case isUnknownKind(err) && key.Group != "":
			return nil, nil
		case isUnknownKind(err):
			return nil, fmt.Errorf("%w: %w", app.ErrInvalidID, err)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", key, err)
		case resource.Namespaced && key.Namespace == "":
			return nil, fmt.Errorf("%w: %s needs a namespace: write %s/NAMESPACE/%s", app.ErrInvalidID, key, key.GroupKind(), key.Name)
		}
		live, err := c.read(ctx, resource.Ref(key.Namespace, key.Name), freshness)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", key, err)
		}
		return live, nil
	})
}
