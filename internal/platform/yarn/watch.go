package yarn

import (
	"context"
	"fmt"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// Controller waits for any application, and restarts those that can be launched again without their definition.
type Controller struct {
	*Cluster
	// Engines is by application type.
	Engines map[string]EngineRestarter
}

// EngineRestarter restarts the apps of one engine, such as Spark.
type EngineRestarter interface {
	// Submitted reports whether an application is one of a resource for the engine.
	Submitted(application yarnapi.Application) bool
	PlanRestart(ctx context.Context, name string) (app.Restart, error)
}

var _ app.Controller = Controller{}

// Watch follows what a data source would read: of several applications with one name, a live one.
func (c Controller) Watch(lookup app.Lookup) (app.Look, error) {
	if lookup.ID != "" {
		if err := yarnapi.CheckApplicationID(lookup.ID); err != nil {
			return nil, fmt.Errorf("%w: %w", app.ErrInvalidID, err)
		}
	}
	return c.follow(func(ctx context.Context, known health.Evidence, since time.Time) (appView, error) {
		return c.inspect(ctx, lookup, known, since)
	}, nil), nil
}

// WatchID follows an application by its id, or the user's own app of a name.
func (c Controller) WatchID(id string) (app.Look, error) {
	return c.Watch(c.lookupOf(id))
}

func (c Controller) lookupOf(id string) app.Lookup {
	if strings.HasPrefix(id, "application_") {
		return app.Lookup{ID: id}
	}
	return app.Lookup{Name: id, Scope: c.api.User()}
}

// follow carries the history from one look to the next, since YARN soon forgets a container that has ended. superseded may be nil.
func (c *Cluster) follow(look func(context.Context, health.Evidence, time.Time) (appView, error), superseded func(appView) string) app.Look {
	known := health.Evidence{MayEnd: true, AcceptsUnverified: true}
	return func(ctx context.Context, since time.Time) (app.Observation, error) {
		seen, err := c.observe(ctx, app.Query{Since: since, Waiting: true}, func(since time.Time) (appView, error) { return look(ctx, known, since) })
		if err != nil {
			return app.Observation{}, err
		}
		// A create stores the Yarnfile a moment before it launches the service, which would read as stopped.
		if seen.evidence.Service != nil && seen.evidence.ApplicationID == "" {
			return app.Missing("The service is stored, and has never been launched."), nil
		}
		known.History, seen.Facts.Known = seen.History, seen.known(false)
		observation := app.Observation{Gone: seen.Facts.Phase == app.PhaseMissing, Facts: seen.Facts, Warnings: seen.warnings}
		if superseded != nil && !observation.Gone {
			observation.Superseded = superseded(seen)
		}
		return observation, nil
	}
}
