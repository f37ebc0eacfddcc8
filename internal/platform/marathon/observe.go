package marathon

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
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
			Detail:  "They are inferred from the apps instead.",
			Quote:   secrets.PlatformWords(info.forbidden.Error()),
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
				Detail:  "Status cannot say why instances wait for an offer.",
				Quote:   secrets.PlatformWords(err.Error()),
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
			seen.Facts.Components = append(seen.Facts.Components, c.missingComponent(declared))
			continue
		}
		moved, fell := past.noteVersion(live.App)
		past.noteRestartAction(live.App, query)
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

func (c *Client) missingComponent(declared app.Object) app.Component {
	return app.Component{
		Key: declared.Key, Phase: app.PhaseMissing, Expected: new(appdef.Instances(declared.Normal)),
		Problems: []app.Problem{{Severity: app.Final, Cause: app.CauseKilled, Summary: "the " + c.noun() + " has been deleted"}},
	}
}
