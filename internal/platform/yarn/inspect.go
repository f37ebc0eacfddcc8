package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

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
	seen, err := lookPatiently(ctx, time.Now(), func(since time.Time) (appView, error) {
		if lookup.ID != "" {
			return c.inspectID(ctx, lookup.ID, since)
		}
		return c.inspectName(ctx, lookup, since)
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

func (c *Cluster) inspectID(ctx context.Context, id string, since time.Time) (appView, error) {
	if !yarnapi.IsApplicationID(id) {
		return appView{}, fmt.Errorf("%q is not an application id, such as application_1700000000000_0001", id)
	}
	application, err := c.application(ctx, id, since)
	if err != nil || application == nil {
		return missing("The ResourceManager does not know " + id + ": it never existed, or has ended and been forgotten."), err
	}
	return c.lookAtApplication(ctx, *application, since, true)
}

func (c *Cluster) inspectName(ctx context.Context, lookup app.Lookup, since time.Time) (appView, error) {
	applications, err := c.api.Applications(ctx, yarnapi.ApplicationFilter{Name: lookup.Name, User: lookup.Scope})
	if err != nil {
		return appView{}, err
	}
	if len(applications) > 0 {
		return c.lookAtApplication(ctx, slices.MaxFunc(applications, c.byRelevance), since, true)
	}
	// A service outlasts the record of its application.
	if yarnfile.IsName(lookup.Name) && cmp.Or(lookup.Scope, c.api.User()) == c.api.User() && c.servicesOn(ctx) {
		if seen, err := c.lookAtService(ctx, health.Evidence{Name: lookup.Name}, since); !errors.Is(err, app.ErrNotFound) {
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

// lookAtApplication asks the Services API about a service, and else goes by the ResourceManager's record.
func (c *Cluster) lookAtApplication(ctx context.Context, application yarnapi.Application, since time.Time, wantInstances bool) (appView, error) {
	evidence := health.Evidence{Name: submission.Key(application.Name), Application: &application, ApplicationID: application.ID, Now: time.Now()}
	own := application.User == c.api.User()
	if application.IsService() && (own || !application.Ended()) && c.servicesOn(ctx) {
		// Another user's service can be read where all share one folder (yarn.service.base.path).
		seen, err := c.lookAtService(ctx, evidence, since)
		switch gone := errors.Is(err, app.ErrNotFound); {
		case gone && own && application.Ended():
			return destroyed(evidence), nil
		case err != nil && !gone && own:
			return appView{}, err
		case err == nil && seen.evidence.ApplicationID == application.ID:
			return seen, nil
		}
	}

	var warnings []app.Warning
	if application.State == yarnapi.StateRunning && (wantInstances || application.IsService()) {
		var err error
		if evidence.Placements, err = c.api.Placements(ctx, application); err != nil {
			warnings = append(warnings, app.Warning{Summary: "The containers of " + evidence.Name + " could not be listed", Detail: err.Error()})
		}
	}
	if !application.IsService() {
		return appView{evidence: evidence, Finding: health.Judge(evidence), warnings: warnings}, ctx.Err()
	}
	seen, err := c.judge(ctx, evidence, since)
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
	facts := health.Judge(evidence).Facts
	seen := missing("The service has been destroyed. Its last application, " + evidence.ApplicationID + ", is " + evidence.Application.State + ".")
	seen.evidence, seen.Facts.Master, seen.Facts.LastFailure = evidence, facts.Master, facts.LatestFailure()
	return seen
}
