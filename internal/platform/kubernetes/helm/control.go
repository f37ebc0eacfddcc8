package helm

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

var _ app.Controller = (*Client)(nil)

// isReleaseID tells namespace/name from the key of a cluster-scoped object, whose kind starts with a capital.
func isReleaseID(id string) bool {
	namespace, release, _ := strings.Cut(id, "/")
	return release != "" && !strings.ContainsAny(release, "/,") && namespace == strings.ToLower(namespace)
}

// WatchID follows the objects in a release's record, or those that an id of keys names.
func (c *Client) WatchID(id string) (app.Look, error) {
	if !isReleaseID(id) {
		return c.Client.WatchID(id)
	}
	if _, err := ParseID(id); err != nil {
		return nil, fmt.Errorf("%w: %w", app.ErrInvalidID, err)
	}
	var look app.Look
	return func(ctx context.Context, since time.Time) (app.Observation, error) {
		if look == nil {
			keys, err := c.keysOfRelease(ctx, id)
			if errors.Is(err, app.ErrNotFound) {
				return app.Missing(err.Error()), nil
			} else if err != nil {
				return app.Observation{}, err
			}
			look = c.WatchKeys(keys)
		}
		observation, err := look(ctx, since)
		if observation.Gone {
			look = nil // An upgrade may have taken the missing object out of the release.
		}
		return observation, err
	}, nil
}

// PlanRestart restarts the workloads of a release, or those that an id of keys names. It runs no hook, and makes no revision.
func (c *Client) PlanRestart(ctx context.Context, id string) (app.Restart, error) {
	if !isReleaseID(id) {
		return c.Client.PlanRestart(ctx, id)
	}
	keys, err := c.keysOfRelease(ctx, id)
	if err != nil {
		return app.Restart{}, err
	}
	return c.PlanRestartOf(ctx, keys)
}

// keysOfRelease gives the release's namespace to every object that names none. A cluster-scoped kind disregards it.
func (c *Client) keysOfRelease(ctx context.Context, id string) ([]manifest.Key, error) {
	name, err := ParseID(id)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", app.ErrInvalidID, err)
	}
	record, err := c.Record(ctx, name)
	if err != nil {
		return nil, err
	}
	objects, err := name.parse("the release's record", record.Manifest)
	keys := make([]manifest.Key, len(objects))
	for i, each := range objects {
		keys[i] = name.keyOf(each.tree)
	}
	return keys, err
}
