package yarn

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/submission"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
	"terraform-provider-appdeploy/internal/secrets"
)

// Inspect reads a service or any application, by its name or its id.
func (c *Cluster) Inspect(ctx context.Context, lookup app.Lookup) (app.Observation, error) {
	// A data source may be read after another provider's write, so it takes no answer from earlier in the run.
	seen, err := observeUntilPlaced(ctx, time.Now(), func(since time.Time) (appView, error) {
		return c.inspect(ctx, lookup, health.Evidence{}, since)
	})
	if err != nil {
		return app.Observation{}, err
	}
	seen.Facts.Known = seen.known(false)
	observation := app.Observation{Gone: seen.Facts.Phase == app.PhaseMissing, Facts: seen.Facts, Instances: seen.Instances, Warnings: seen.warnings}
	if service := seen.evidence.Service; service != nil {
		observation.Endpoints = yarnfile.Endpoints(linksWithoutSecrets(*service))
	}
	return observation, nil
}

// inspect finds the app and looks at it. known holds what a wait has learned from its earlier looks.
func (c *Cluster) inspect(ctx context.Context, lookup app.Lookup, known health.Evidence, since time.Time) (appView, error) {
	if lookup.ID == "" {
		return c.inspectName(ctx, lookup, known, since)
	}
	application, err := c.application(ctx, lookup.ID, since)
	if err != nil || application == nil {
		return missing("The ResourceManager does not know " + lookup.ID + ": it never existed, or has ended and been forgotten."), err
	}
	return c.observeApplication(ctx, *application, known, since, true)
}

func (c *Cluster) inspectName(ctx context.Context, lookup app.Lookup, known health.Evidence, since time.Time) (appView, error) {
	applications, err := c.api.Applications(ctx, yarnapi.ApplicationFilter{Name: lookup.Name, User: lookup.Scope})
	if err != nil {
		return appView{}, err
	}
	if len(applications) > 0 {
		return c.observeApplication(ctx, slices.MaxFunc(applications, c.byRelevance), known, since, true)
	}
	// A service outlasts the record of its application.
	if yarnfile.IsName(lookup.Name) && cmp.Or(lookup.Scope, c.api.User()) == c.api.User() && c.servicesOn(ctx) {
		known.Name = lookup.Name
		if seen, err := c.observeService(ctx, known, since); !errors.Is(err, app.ErrNotFound) {
			return seen, err
		}
	}
	return missing("YARN has no service or application of this name."), nil
}

// byRelevance orders applications of one name: a live one wins, then the user's own, then the latest.
func (c *Cluster) byRelevance(a, b yarnapi.Application) int {
	rank := func(application yarnapi.Application) int {
		switch {
		case application.Ended():
			return 0
		case application.User != c.api.User():
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.StartedTime, b.StartedTime), cmp.Compare(a.ID, b.ID))
}

func missing(why string) appView {
	return appView{Finding: health.Finding{Facts: app.Facts{Phase: app.PhaseMissing, Notes: []secrets.Text{secrets.PlatformWords(why)}}}}
}

// observeApplication asks the Services API about a service, and else goes by the ResourceManager's record and the nodes.
func (c *Cluster) observeApplication(ctx context.Context, application yarnapi.Application, evidence health.Evidence, since time.Time, wantInstances bool) (appView, error) {
	evidence.Name, evidence.Application, evidence.ApplicationID, evidence.Now = submission.Key(application.Name), &application, application.ID, time.Now()
	own := application.User == c.api.User()
	if application.IsService() && (own || !application.Ended()) && c.servicesOn(ctx) {
		// Another user's service can be read where all share one folder (yarn.service.base.path).
		seen, err := c.observeService(ctx, evidence, since)
		switch gone := errors.Is(err, app.ErrNotFound); {
		case gone && own && application.Ended():
			return destroyed(evidence), nil
		case err != nil && !gone && own:
			return appView{}, err
		case err == nil && seen.evidence.ApplicationID == application.ID:
			return seen, nil
		}
	}

	if !application.IsService() {
		return c.observeJob(ctx, evidence, jobQuery{since: since, instances: wantInstances, brief: !wantInstances})
	}

	var warnings []app.Warning
	if application.State == yarnapi.StateRunning {
		var err error
		application = c.api.LocateMaster(ctx, application)
		if evidence.Placements, err = c.api.Placements(ctx, application); err != nil {
			warnings = append(warnings, app.Warning{Summary: "The containers of " + evidence.Name + " could not be listed", Quote: secrets.PlatformWords(err.Error())})
		}
	}
	seen, err := c.evaluateWithNodes(ctx, evidence, since)
	if !application.Ended() {
		warnings = append(warnings, app.Warning{
			Summary: "The components of " + evidence.Name + " could not be read",
			Detail:  "The Services API shows a service only to its user, " + application.User + ". Its expected instances and their readiness are unknown.",
		})
	}
	seen.warnings = append(seen.warnings, warnings...)
	return seen, err
}

func (c *Cluster) servicesOn(ctx context.Context) bool {
	off, _ := c.servicesOff.Get(ctx, time.Time{}, func(ctx context.Context) (bool, error) { return c.api.ServicesOff(ctx), ctx.Err() })
	return !off
}

// destroyed tells of a service of which only the record of its last application is left.
func destroyed(evidence health.Evidence) appView {
	facts := health.Evaluate(evidence).Facts
	seen := missing("The service has been destroyed. Its last application, " + evidence.ApplicationID + ", is " + evidence.Application.State + ".")
	seen.evidence, seen.Facts.Master, seen.Facts.LastFailure = evidence, facts.Master, facts.LatestFailure()
	return seen
}

// List reads a queue's applications from one list. YARN has no list of services, so each of them costs one more request.
func (c *Cluster) List(ctx context.Context, filter app.Filter) (app.Fleet, error) {
	since := time.Now()
	fleet := app.Fleet{Apps: map[string]app.Facts{}}
	applications, err := c.api.Applications(ctx, yarnapi.ApplicationFilter{Queue: filter.Scope})
	if yarnapi.RefusedWith(err, "Unknown queue") {
		fleet.Warnings = []app.Warning{{Summary: "YARN has no queue named " + filter.Scope, Detail: "No app is listed."}}
		return fleet, nil
	}
	if err != nil {
		return fleet, err
	}
	latest := map[string]yarnapi.Application{}
	for _, application := range applications {
		key := c.fleetKey(application)
		if earlier, found := latest[key]; hasLabels(application, filter.Labels) && (!found || c.byRelevance(application, earlier) > 0) {
			latest[key] = application
		}
	}

	var mutex sync.Mutex
	warnings := map[string]app.Warning{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for key, application := range latest {
		group.Go(func() error {
			seen, err := c.observeApplication(ctx, application, health.Evidence{}, since, false)
			mutex.Lock()
			defer mutex.Unlock()
			if seen.Facts.Phase != app.PhaseMissing {
				seen.Facts.Known = seen.known(false)
				fleet.Apps[key] = seen.Facts
			}
			for _, warning := range seen.warnings {
				warnings[warning.Summary] = warning
			}
			return err
		})
	}
	err = group.Wait()
	fleet.Warnings = slices.SortedFunc(maps.Values(warnings), func(a, b app.Warning) int { return cmp.Compare(a.Summary, b.Summary) })
	return fleet, err
}

// fleetKey is the id of the resource that would manage the application. Another user's service has that user before it.
func (c *Cluster) fleetKey(application yarnapi.Application) string {
	switch {
	case !application.IsService():
		return application.ID
	case application.User != c.api.User():
		return application.User + "/" + application.Name
	}
	return application.Name
}

// hasLabels finds a label among the tags as KEY=VALUE or KEY:VALUE, or as KEY alone if its value is empty.
// YARN keeps tags in lower case.
func hasLabels(application yarnapi.Application, labels map[string]string) bool {
	for key, value := range labels {
		spellings := []string{key + "=" + value, key + ":" + value, key + ": " + value}
		if value == "" {
			spellings = append(spellings, key)
		}
		if !slices.ContainsFunc(application.Tags(), func(tag string) bool {
			return slices.ContainsFunc(spellings, func(spelling string) bool { return strings.EqualFold(spelling, tag) })
		}) {
			return false
		}
	}
	return true
}
