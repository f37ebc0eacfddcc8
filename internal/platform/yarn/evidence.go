package yarn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/yarn/engine"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	// fleetSize is the number of reads after which one list of the user's applications serves the rest.
	fleetSize = 3
	// masterTimeout bounds the read of a service: the ResourceManager would ask a dead master for 15 minutes.
	masterTimeout = 35 * time.Second
	// placementTimeout is how long a container may wait for its place before a single look calls it unschedulable.
	placementTimeout = 4 * time.Second
)

// appView is one look at a service or an application.
type appView struct {
	evidence health.Evidence
	health.Finding
	warnings []app.Warning
	// settings is nil unless a Spark or Flink master has shown its own.
	settings *engine.Settings
}

// application returns nil if the ResourceManager does not know the id.
func (c *Cluster) application(ctx context.Context, id string, since time.Time) (*yarnapi.Application, error) {
	if since.IsZero() && (c.applicationReads.Add(1) > fleetSize || c.ownApplications.Holds(since)) {
		// A list may be older than the caller's other answers, so it is trusted only for a state that lasts.
		listed, _ := c.ownApplications.Get(ctx, since, c.listOwnApplications)
		if application, found := listed[id]; found && (application.Ended() || application.State == yarnapi.StateRunning && !application.HasPendingContainers()) {
			return &application, nil
		}
	}
	application, err := c.api.Application(ctx, id)
	if errors.Is(err, app.ErrNotFound) {
		return nil, nil //nolint:nilnil // An unknown id is no error.
	}
	return &application, err
}

func (c *Cluster) listOwnApplications(ctx context.Context) (map[string]yarnapi.Application, error) {
	applications, err := c.api.Applications(ctx, yarnapi.ApplicationFilter{User: c.api.User()})
	byID := make(map[string]yarnapi.Application, len(applications))
	for _, application := range applications {
		byID[application.ID] = application
	}
	return byID, err
}

// observeService returns an error that wraps app.ErrNotFound if the user has no such service. known holds what the
// caller knows already: Name, and perhaps Counts, History and the Application.
func (c *Cluster) observeService(ctx context.Context, known health.Evidence, since time.Time) (appView, error) {
	evidence := known
	service, err := c.readService(ctx, known.Name)
	if ctx.Err() == nil && (errors.Is(err, errMasterSilent) || yarnapi.IsServerError(err)) {
		return c.observeWithoutMaster(ctx, evidence, err)
	}
	if err != nil {
		return appView{}, err
	}
	evidence.Service, evidence.ApplicationID, evidence.Now = &service, service.ID, service.ReadAt
	if service.State != yarnapi.ServiceStable && since.IsZero() {
		since = time.Now()
	}
	if service.ID == "" {
		evidence.Application = nil
	} else if known.Application == nil || known.Application.ID != service.ID {
		if evidence.Application, err = c.application(ctx, service.ID, since); err != nil {
			return appView{}, err
		}
	}
	return c.evaluateWithNodes(ctx, evidence, since)
}

var errMasterSilent = errors.New("no answer from the service's master")

func (c *Cluster) readService(ctx context.Context, name string) (yarnapi.Service, error) {
	limited, cancel := context.WithTimeout(ctx, masterTimeout)
	defer cancel()
	service, err := c.api.Service(limited, name)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return service, errMasterSilent
	}
	return service, err
}

// observeWithoutMaster falls back on the ResourceManager's record when the Services API cannot reach the master.
func (c *Cluster) observeWithoutMaster(ctx context.Context, evidence health.Evidence, trouble error) (appView, error) {
	application, err := c.liveService(ctx, evidence.Name)
	if application == nil {
		return appView{}, cmp.Or(err, trouble)
	}
	evidence.Application, evidence.ApplicationID = application, application.ID
	evidence.Service, evidence.MasterSilent = &yarnapi.Service{ID: application.ID}, application.State == yarnapi.StateRunning
	return appView{evidence: evidence, Finding: health.Evaluate(evidence), warnings: []app.Warning{{
		Summary: "The master of " + evidence.Name + " could not be read",
		Detail:  "Neither its instances nor its definition were seen.",
		Quote:   secrets.PlatformWords(trouble.Error()),
	}}}, nil
}

// evaluateWithNodes adds what the NodeManagers know.
func (c *Cluster) evaluateWithNodes(ctx context.Context, evidence health.Evidence, since time.Time) (appView, error) {
	var warnings []app.Warning
	if evidence.Application != nil {
		nodes := newNodeReader(c, &evidence, since)
		nodes.readService(ctx)
		warnings = nodes.warnings()
	}
	return appView{evidence: evidence, Finding: health.Evaluate(evidence), warnings: warnings}, ctx.Err()
}

// observe reads the app. A wait has its own time limit for placement, so it reads once, within the shared rate limit.
func (c *Cluster) observe(ctx context.Context, query app.Query, look func(since time.Time) (appView, error)) (appView, error) {
	if !query.Waiting {
		return observeUntilPlaced(ctx, query.Since, look)
	}
	if err := app.Pause(ctx, c.polls.Reserve().Delay()); err != nil {
		return appView{}, err
	}
	return look(query.Since)
}

// observeUntilPlaced looks again for a few seconds while containers wait for their place, as each one briefly does.
func observeUntilPlaced(ctx context.Context, since time.Time, look func(since time.Time) (appView, error)) (appView, error) {
	var seen appView
	err := rollout.Poll{What: "its containers to be placed", Patience: placementTimeout}.Until(ctx, func(now time.Time) (done bool, err error) {
		if seen.Facts.Components != nil {
			since = now
		}
		seen, err = look(since)
		return !slices.ContainsFunc(seen.Facts.RankedProblems(), func(problem app.Problem) bool { return problem.Severity == app.Blocked }), err
	})
	if errors.Is(err, rollout.ErrOutOfPatience) {
		return seen, nil
	}
	return seen, err
}

// mayHaveLanded reports whether a write that failed may have been carried out all the same.
func mayHaveLanded(err error) bool {
	_, lost := errors.AsType[*httpapi.LostAnswerError](err)
	return lost || yarnapi.IsServerError(err) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// liveService returns the user's live application for a service, or nil.
func (c *Cluster) liveService(ctx context.Context, name string) (*yarnapi.Application, error) {
	live, err := c.api.Applications(ctx, yarnapi.ApplicationFilter{User: c.api.User(), Name: name, OnlyLive: true})
	if index := slices.IndexFunc(live, yarnapi.Application.IsService); index >= 0 {
		return &live[index], nil
	}
	return nil, err
}
