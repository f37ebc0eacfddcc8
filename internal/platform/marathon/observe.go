package marathon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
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
	if info.withheld != nil {
		s.warnings = append(s.warnings, app.Warning{
			Summary: "Marathon's version and settings could not be read",
			Detail:  "They are inferred from the apps instead. " + info.withheld.Error(),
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

func (s *observer) facts(live *liveApp, view health.View) app.Facts {
	return app.Facts{Components: []app.Component{view.Component()}, Master: s.info.master(), LastFailure: view.LastFailure(), Known: knownOf(live)}
}

func addEndpoint(endpoints map[string]app.Endpoint, id string, servicePorts []int) {
	if len(servicePorts) > 0 {
		endpoints[id] = app.Endpoint{Ports: servicePorts}
	}
}

// Observe reads the apps of a resource.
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
		projected := declared
		projected.Normal, past.Choices = live.definition(s.info.server()).Project(declared)
		ignored := ignoredPaths(ref.Ignore, live.ID)
		s.warnings = append(s.warnings, past.acceptRewrites(live.App, declared, projected, ignored)...)
		drift, moved := driftPaths(declared, projected, ignored), live.Version.Newer(past.Seen)
		past.explain(live.App, query, len(drift) == 0)

		view := s.view(ctx, live, past.History)
		component := view.Component()
		past.follow(view, component)
		if query.Waiting {
			var superseded string
			component.Stale, superseded = past.judgeRevision(live.App, drift, moved)
			seen.Superseded = cmp.Or(seen.Superseded, superseded)
		}
		if failure := view.LastFailure(); failure != nil && (seen.Facts.LastFailure == nil || failure.Time.After(seen.Facts.LastFailure.Time)) {
			seen.Facts.LastFailure = failure
		}
		seen.Facts.Components = append(seen.Facts.Components, component)
		seen.Live.Objects = append(seen.Live.Objects, projected)
		seen.WorkPending = seen.WorkPending || !past.IdleSince.IsZero()
		seen.Marked = seen.Marked || live.Labels[appdef.ConfidentialLabel] != ""
		addEndpoint(seen.Endpoints, live.ID, past.Choices.Ports)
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

// Inspect reads any app by its id.
func (c *Client) Inspect(ctx context.Context, lookup app.Lookup) (app.Observation, error) {
	id := appdef.ResolveID("/", lookup.Name)
	var apps listing
	note := "Marathon has no app " + id + ", and keeps no record of deleted ones."
	if invalid := appdef.CheckAppID(id); invalid != nil {
		note = fmt.Sprintf("No app can be named %q: an id %v.", id, invalid)
	} else {
		var err error
		if apps, err = c.readApps(ctx, []string{id}, app.Query{}); err != nil {
			return app.Observation{}, err
		}
	}
	s, err := c.newObserver(ctx, app.Query{})
	if err != nil {
		return app.Observation{}, err
	}
	live := apps[id]
	if live == nil {
		return app.Observation{Gone: true, Facts: app.Facts{Phase: app.PhaseMissing, Master: s.info.master(), Notes: []secrets.Text{secrets.PlatformWords(note)}}, Warnings: s.warnings}, nil
	}
	view := s.view(ctx, live, health.History{})
	seen := app.Observation{Facts: s.facts(live, view), Instances: view.Instances(), Endpoints: map[string]app.Endpoint{}, Warnings: s.warnings}
	addEndpoint(seen.Endpoints, id, appdef.ServicePorts(live.definition(s.info.server())))
	return seen, nil
}
