package yarn

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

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
			seen, err := c.lookAtApplication(ctx, application, since, false)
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
