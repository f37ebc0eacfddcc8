package marathon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/secrets"
)

func (c *Client) Inspect(ctx context.Context, lookup app.Lookup) (app.Observation, error) {
	return c.inspect(ctx, lookup.Name, app.Query{Since: lookup.Since}, &health.History{})
}

// inspect reads an app or a pod. In a wait it adds to the history what Marathon will have forgotten by the next look.
func (c *Client) inspect(ctx context.Context, name string, query app.Query, history *health.History) (app.Observation, error) {
	id := appdef.ResolveID("/", name)
	s, err := c.newObserver(ctx, query)
	var apps listing
	note := "Marathon has no app " + id + ", nor such a pod, and keeps no record of deleted ones."
	if invalid := appdef.CheckAppID(id); invalid != nil {
		note = fmt.Sprintf("No app can be named %q: an id %v.", id, invalid)
	} else if err == nil {
		apps, err = c.readApps(ctx, []string{id}, query)
	}
	live := apps[id]
	if live == nil && err == nil && appdef.CheckPodID(id) == nil {
		err = s.readPods(func(pods *Client) error {
			found, err := pods.readApps(ctx, []string{id}, query)
			live = found[id]
			return err
		})
	}
	if err != nil {
		return app.Observation{}, err
	}
	if live == nil {
		return app.Observation{Gone: true, Facts: app.Facts{Phase: app.PhaseMissing, Master: s.info.master(), Notes: []secrets.Text{secrets.PlatformWords(note)}}, Warnings: s.warnings}, nil
	}
	view := s.view(ctx, live, *history)
	if query.Waiting {
		*history = view.Watched()
	}
	seen := app.Observation{Facts: s.facts(live, view), Instances: view.Instances(), Endpoints: map[string]app.Endpoint{}, Warnings: s.warnings}
	if ports := appdef.ServicePorts(live.definition(s.info.server())); len(ports) > 0 {
		seen.Endpoints[id] = app.Endpoint{Ports: ports}
	}
	return seen, nil
}

// selectApps filters here, since Marathon's own id filter matches substrings and its label selector has a syntax.
func (c *Client) selectApps(ctx context.Context, filter app.Filter) ([]*liveApp, error) {
	apps, err := c.listApps(ctx, time.Time{})
	if err != nil {
		return nil, err
	}
	group := appdef.ResolveID("/", filter.Scope)
	var selected []*liveApp
	for _, id := range slices.Sorted(maps.Keys(apps)) {
		asked := maps.Clone(apps[id].Labels)
		maps.DeleteFunc(asked, func(name, _ string) bool { _, wanted := filter.Labels[name]; return !wanted })
		if appdef.InGroup(id, group) && maps.Equal(asked, filter.Labels) {
			live, err := c.judgePod(ctx, apps[id])
			if err != nil {
				return nil, err
			}
			selected = append(selected, live)
		}
	}
	return selected, nil
}

// List reads the apps and pods in a group, at any depth.
func (c *Client) List(ctx context.Context, filter app.Filter) (app.Fleet, error) {
	apps, err := c.selectApps(ctx, filter)
	if err != nil {
		return app.Fleet{}, err
	}
	s, err := c.newObserver(ctx, app.Query{})
	if err != nil {
		return app.Fleet{}, err
	}
	err = s.readPods(func(pods *Client) error {
		selected, err := pods.selectApps(ctx, filter)
		apps = append(apps, selected...)
		return err
	})
	if err != nil {
		return app.Fleet{}, err
	}
	facts := make(map[string]app.Facts, len(apps))
	for _, live := range apps {
		facts[live.ID] = s.facts(live, s.view(ctx, live, health.History{}))
	}
	return app.Fleet{Apps: facts, Warnings: s.warnings}, nil
}

// Find lists the apps in a group, each to be imported alone.
func (c *Client) Find(ctx context.Context, filter app.Filter) ([]app.Found, error) {
	apps, err := c.selectApps(ctx, filter)
	found := make([]app.Found, len(apps))
	for i, live := range apps {
		found[i] = app.Found{ID: live.ID, Name: live.ID}
	}
	return found, err
}

// Import takes app ids joined by commas. A group's id stands for all the apps in it.
func (c *Client) Import(ctx context.Context, id string) (app.Imported, error) {
	apps, err := c.findForImport(ctx, id)
	if err != nil {
		return app.Imported{}, err
	}
	info, err := c.readInfo(ctx)
	if err != nil {
		return app.Imported{}, err
	}
	ids, records := slices.Sorted(maps.Keys(apps)), memo{}
	var definitions definition.List
	for _, id := range ids {
		live := apps[id].definition(info.server())
		short := live.Definition()
		if role := live.Role(); role == appdef.TopGroup(id) && c.givesGroupRole(ctx, info, live.Server(), id) {
			delete(short, "role")
		}
		_, defaults := live.Project(app.Object{Normal: short})
		definitions = append(definitions, live.WithoutSecrets(short))
		records[id] = record{ServerDefaults: defaults, History: health.History{Written: apps[id].Version}, Seen: apps[id].Version}
	}
	text := definition.Marshal(definitions)
	if len(definitions) == 1 {
		text = definition.Marshal(definitions[0])
	}
	return app.Imported{ID: joinIDs(ids), Definition: string(text), Memo: app.WriteMemo(records)}, nil
}

func (c *Client) findForImport(ctx context.Context, joined string) (listing, error) {
	if c.forPods {
		id := appdef.ResolveID("/", strings.TrimSpace(joined))
		if err := appdef.CheckPodID(id); err != nil {
			return nil, fmt.Errorf("%q is no Marathon pod id, which %w", joined, err)
		}
		pods, err := c.readApps(ctx, []string{id}, app.Query{})
		if err == nil && len(pods) == 0 {
			err = fmt.Errorf("the pod %s %w on %s", id, app.ErrNotFound, c.Address())
		}
		return pods, err
	}
	var ids []string
	for name := range strings.SplitSeq(joined, ",") {
		id := appdef.ResolveID("/", strings.TrimSpace(name))
		if err := appdef.CheckAppID(id); err != nil {
			return nil, fmt.Errorf("%q is no Marathon app id, which %w", name, err)
		}
		ids = append(ids, id)
	}
	apps, err := c.readApps(ctx, ids, app.Query{})
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if apps[id] != nil {
			continue
		}
		members, err := c.selectApps(ctx, app.Filter{Scope: id})
		if err != nil {
			return nil, err
		}
		if len(members) == 0 {
			return nil, fmt.Errorf("the app %s %w on %s", id, app.ErrNotFound, c.Address())
		}
		for _, member := range members {
			apps[member.ID] = member
		}
	}
	return apps, nil
}
