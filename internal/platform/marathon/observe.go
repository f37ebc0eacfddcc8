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
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/secrets"
)

// observer gathers the facts of some apps.
type observer struct {
	client *Client
	query  app.Query
	info   serverInfo
	// queue is read once, and only if an app lacks tasks.
	queue     map[string]*health.QueueEntry
	readQueue bool
	warnings  []app.Warning
}

func (c *Client) newObserver(ctx context.Context, query app.Query) (*observer, error) {
	info, err := c.readInfo(ctx)
	s := &observer{client: c, query: query, info: info}
	if info.forbidden != nil {
		s.warnings = append(s.warnings, app.Warning{
			Summary: "Marathon's version and settings could not be read",
			Detail:  "They are inferred from the apps instead. " + info.forbidden.Error(),
		})
	}
	return s, err
}

func (s *observer) view(ctx context.Context, live *liveApp, history health.History) health.View {
	view := health.View{App: live.App, History: history, Waiting: s.query.Waiting, Now: time.Now()}
	if view.LacksTasks() && !s.readQueue {
		var err error
		s.readQueue = true
		if s.queue, err = s.client.readQueue(ctx, s.query.Since); err != nil {
			s.warnings = append(s.warnings, app.Warning{
				Summary: "Marathon's launch queue could not be read",
				Detail:  "Status cannot say why instances wait for an offer. " + err.Error(),
			})
		}
	}
	view.Queue = s.queue[live.ID]
	return view
}

// definitionSince reads an app in the light of what the server had chosen for it before.
func (s *observer) definitionSince(ctx context.Context, live *liveApp, past record) appdef.Live {
	now, earlier := live.definition(s.info.server()), past.ServerDefaults
	if past.Unverified || past.Unconfirmed != nil {
		return now // The server chooses anew in a write of ours.
	}
	// Any replacing PUT without a role moves the app to the default role, which is what its definition asks for.
	if earlier.Role != "" && earlier.Role != now.Role() {
		if role := s.client.admission(ctx, s.info, now.Server(), live.ID, true).DefaultRole(live.ID); role == "" || role == now.Role() || now.Role() == "" {
			earlier.Role = ""
		}
	}
	return now.After(earlier)
}

func (s *observer) facts(live *liveApp, view health.View) app.Facts {
	return app.Facts{Components: []app.Component{view.Component()}, Master: s.info.master(), LastFailure: view.LastFailure(), Known: knownOf(live)}
}

func (c *Client) Observe(ctx context.Context, ref app.Ref, query app.Query) (app.Observation, error) {
	apps, err := c.readApps(ctx, ref.Spec.Keys(), query)
	if err != nil {
		return app.Observation{}, err
	}
	s, err := c.newObserver(ctx, query)
	if err != nil {
		return app.Observation{}, err
	}
	seen := app.Observation{
		Gone: len(apps) == 0, Live: &app.Spec{KeyedPaths: ref.Spec.KeyedPaths},
		Facts: app.Facts{Master: s.info.master(), Known: knownOf(slices.Collect(maps.Values(apps))...)}, Endpoints: map[string]app.Endpoint{},
	}
	before, records := readMemo(ref.Memo), memo{}
	for _, declared := range ref.Spec.Objects {
		live, past := apps[declared.Key], before[declared.Key]
		if live == nil {
			seen.Facts.Components = append(seen.Facts.Components, missingComponent(declared))
			continue
		}
		moved, fell := past.noteVersion(live.App)
		projected := declared
		projected.Normal, past.ServerDefaults = s.definitionSince(ctx, live, past).Project(declared)
		ignored := ignoredPaths(ref.Ignore, live.ID)
		s.warnings = append(s.warnings, past.acceptRewrites(live.App, declared, projected, ignored)...)
		drift := driftPaths(declared, projected, ignored)
		past.adoptIfOurs(live.App, query, len(drift) == 0)

		view := s.view(ctx, live, past.History)
		component := view.Component()
		past.trackRollout(view, component)
		if query.Waiting {
			var superseded string
			component.Stale, superseded = past.checkVersion(live.App, drift, moved, fell)
			seen.Superseded = cmp.Or(seen.Superseded, superseded)
		}
		if failure := view.LastFailure(); failure != nil && (seen.Facts.LastFailure == nil || failure.Time.After(seen.Facts.LastFailure.Time)) {
			seen.Facts.LastFailure = failure
		}
		seen.Facts.Components = append(seen.Facts.Components, component)
		seen.Live.Objects = append(seen.Live.Objects, projected)
		seen.WorkPending = seen.WorkPending || !past.IdleSince.IsZero()
		seen.Marked = seen.Marked || live.Labels[appdef.ConfidentialLabel] != ""
		if len(past.ServerDefaults.Ports) > 0 {
			seen.Endpoints[live.ID] = app.Endpoint{Ports: past.ServerDefaults.Ports}
		}
		records[live.ID] = past
	}
	seen.Memo, seen.Warnings = app.WriteMemo(records), s.warnings
	return seen, nil
}

func missingComponent(declared app.Object) app.Component {
	instances, _ := definition.AsInt(declared.Normal["instances"])
	return app.Component{
		Key: declared.Key, Phase: app.PhaseMissing, Expected: new(int(instances)),
		Problems: []app.Problem{{Severity: app.Final, Cause: app.CauseKilled, Summary: "the app has been deleted"}},
	}
}

func (c *Client) Inspect(ctx context.Context, lookup app.Lookup) (app.Observation, error) {
	id := appdef.ResolveID("/", lookup.Name)
	s, err := c.newObserver(ctx, app.Query{})
	var apps listing
	note := "Marathon has no app " + id + ", and keeps no record of deleted ones."
	if invalid := appdef.CheckAppID(id); invalid != nil {
		note = fmt.Sprintf("No app can be named %q: an id %v.", id, invalid)
	} else if err == nil {
		apps, err = c.readApps(ctx, []string{id}, app.Query{})
	}
	if err != nil {
		return app.Observation{}, err
	}
	live := apps[id]
	if live == nil {
		return app.Observation{Gone: true, Facts: app.Facts{Phase: app.PhaseMissing, Master: s.info.master(), Notes: []secrets.Text{secrets.PlatformWords(note)}}, Warnings: s.warnings}, nil
	}
	view := s.view(ctx, live, health.History{})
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
			selected = append(selected, apps[id])
		}
	}
	return selected, nil
}

// List reads the apps in a group, at any depth.
func (c *Client) List(ctx context.Context, filter app.Filter) (app.Fleet, error) {
	apps, err := c.selectApps(ctx, filter)
	if err != nil {
		return app.Fleet{}, err
	}
	s, err := c.newObserver(ctx, app.Query{})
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
