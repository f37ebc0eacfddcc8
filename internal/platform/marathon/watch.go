package marathon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/secrets"
)

var _ app.Controller = (*Client)(nil)

// Watch follows one app or pod.
func (c *Client) Watch(lookup app.Lookup) (app.Look, error) {
	id, err := parseID(lookup.Name)
	return c.watchOne(id), err
}

func parseID(name string) (string, error) {
	id := appdef.ResolveID("/", strings.TrimSpace(name))
	if err := appdef.CheckAppID(id); err != nil {
		return "", fmt.Errorf("%w: %q is no Marathon id, which %w", app.ErrInvalidID, name, err)
	}
	return id, nil
}

func parseIDs(joined string) (ids []string, err error) {
	for name := range strings.SplitSeq(joined, ",") {
		id, err := parseID(name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (c *Client) watchOne(id string) app.Look {
	var history health.History
	exists := false
	return func(ctx context.Context, since time.Time) (app.Observation, error) {
		query := app.Query{Since: since, Waiting: true}
		seen, err := c.inspect(ctx, id, query, &history)
		// Marathon keeps an app's last failure for ever. The first look would take it for one that happened between two polls.
		if err == nil && !seen.Gone && !exists && len(history.Failed) > 0 {
			seen, err = c.inspect(ctx, id, query, &history)
		}
		if err == nil {
			if exists = !seen.Gone; !exists {
				history = health.History{}
			}
		}
		return seen, err
	}
}

// WatchID follows apps or pods. As in an import, a group's id stands for the apps in it.
func (c *Client) WatchID(joined string) (app.Look, error) {
	ids, err := parseIDs(joined)
	looks := map[string]app.Look{}
	lookAt := func(ctx context.Context, id string, since time.Time) (app.Observation, error) {
		if looks[id] == nil {
			looks[id] = c.watchOne(id)
		}
		return looks[id](ctx, since)
	}
	return func(ctx context.Context, since time.Time) (app.Observation, error) {
		var parts []app.Observation
		for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
			seen, err := lookAt(ctx, queue[0], since)
			if err != nil {
				return app.Observation{}, err
			}
			if !seen.Gone {
				parts = append(parts, seen)
				continue
			}
			members, err := c.membersOf(ctx, queue[0], since)
			if len(members) == 0 {
				return seen, err
			}
			queue = append(queue, members...)
		}
		return combine(parts), nil
	}, err
}

func (c *Client) membersOf(ctx context.Context, group string, since time.Time) ([]string, error) {
	apps, err := c.listApps(ctx, since)
	if isForbidden(err) {
		return nil, nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(apps)), func(id string) bool { return id == group || !appdef.InGroup(id, group) }), err
}

func combine(parts []app.Observation) app.Observation {
	var whole app.Observation
	var known []*secrets.Known
	for _, part := range parts {
		whole.Facts.Components = append(whole.Facts.Components, part.Facts.Components...)
		whole.Facts.Master, whole.Facts.LastFailure = part.Facts.Master, cmp.Or(whole.Facts.LastFailure, part.Facts.LastFailure)
		whole.Warnings, known = append(whole.Warnings, part.Warnings...), append(known, part.Facts.Known)
	}
	whole.Facts.Known = secrets.Union(known...)
	return whole
}
