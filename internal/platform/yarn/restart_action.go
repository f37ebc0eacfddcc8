package yarn

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
	"terraform-provider-appdeploy/internal/secrets"
)

// PlanRestart finds out what kind of app an id names.
func (c Controller) PlanRestart(ctx context.Context, id string) (app.Restart, error) {
	if _, err := c.WatchID(id); err != nil {
		return app.Restart{}, err
	}
	if c.lookupOf(id).ID != "" {
		return c.planRestartByID(ctx, id)
	}
	applications, err := c.api.Applications(ctx, yarnapi.ApplicationFilter{User: c.api.User(), Name: id})
	if err != nil {
		return app.Restart{}, err
	}
	if len(applications) > 0 {
		chosen := slices.MaxFunc(applications, c.byRelevance)
		if slices.ContainsFunc(applications, func(a yarnapi.Application) bool { return !a.Ended() && a.ApplicationType != chosen.ApplicationType }) {
			return app.Restart{}, &app.NoRestartError{Passing: true, Reason: "Applications of several types run under this name. Give the application id of the one to restart."}
		}
		return c.planRestartOf(ctx, chosen)
	}
	// A service outlasts the record of its application.
	if yarnfile.IsName(id) && c.servicesOn(ctx) {
		return Services{c.Cluster}.planRestart(ctx, id)
	}
	return app.Restart{}, fmt.Errorf("a service or application named %s, of user %s, %w", id, c.api.User(), app.ErrNotFound)
}

func (c Controller) planRestartByID(ctx context.Context, id string) (app.Restart, error) {
	application, err := c.api.Application(ctx, id)
	switch {
	case err != nil:
		return app.Restart{}, err
	case !application.IsService():
		// Also a Spark or Flink application that is named by its id is a job, whose resource would lose hold of its successor.
		return app.Restart{}, errJobRestart
	case application.User != c.api.User():
		return app.Restart{}, &app.NoRestartError{Reason: "The service is " + application.User + "'s, and only its user can restart it."}
	case application.Ended():
		return app.Restart{}, &app.NoRestartError{Reason: "This application has ended. To start the service again, give its name, " + application.Name + "."}
	}
	return c.planRestartOf(ctx, application)
}

var errJobRestart = &app.NoRestartError{Reason: "YARN does not show how an application was submitted, so it cannot be submitted again from here. " +
	"For an appdeploy_yarn_job, change restart_triggers or use -replace. An appdeploy_spark_app or appdeploy_flink_app is restarted by its name."}

func (c Controller) planRestartOf(ctx context.Context, application yarnapi.Application) (app.Restart, error) {
	if application.IsService() {
		return Services{c.Cluster}.planRestart(ctx, application.Name)
	}
	if engine := c.Engines[application.ApplicationType]; engine != nil && engine.Submitted(application) {
		return engine.PlanRestart(ctx, application.Name)
	}
	return app.Restart{}, errJobRestart
}

// serviceRestart is one run of appdeploy_restart on a service.
type serviceRestart struct {
	serviceWrite
	// running is the Yarnfile that an import reads, which is a stand-in if the service is down.
	running app.Object
	// before is the service as it was found, and application the one that ran it, if the ResourceManager knows it.
	before      yarnapi.Service
	application *yarnapi.Application
}

func (s Services) planRestart(ctx context.Context, name string) (app.Restart, error) {
	plan := app.Restart{Format: yarnfile.Format{}}
	imported, err := s.Import(ctx, name)
	if err == nil {
		plan.Live, err = imported.Spec(plan.Format)
	}
	if err != nil {
		return plan, err
	}
	seen, err := s.observeService(ctx, health.Evidence{Name: name}, time.Now())
	if err != nil {
		return plan, err
	}
	plan.Known = seen.known(false)
	r := &serviceRestart{serviceWrite: serviceWrite{Services: s, name: name}, running: plan.Live.Objects[0], before: *seen.evidence.Service, application: seen.evidence.Application}
	// The service stays as it is, with the lifetime that it has.
	r.write.Comparison = app.Comparison{From: plan.Live, To: plan.Live}
	if _, err := s.readConditions(ctx, &r.memo, seen, plan.Live); err != nil {
		return plan, err
	}
	if r.memo.Upgrading && !app.Troubled(seen.Facts.RankedProblems()) {
		return plan, &app.NoRestartError{Passing: true, Reason: "The service is being upgraded, and a restart would undo that. Wait for it first, as with appdeploy_wait."}
	}
	if why := r.whyNotInPlace(); why != "" && !r.memo.Down {
		plan.Warnings = append(plan.Warnings, app.Warning{
			Summary: name + " is stopped as a whole for its restart",
			Detail:  "No upgrade can restart it: " + why + ". It is killed, and launched again from its stored Yarnfile, under a new application id.",
		})
		warnings, err := s.checkService(ctx, r.running, r.memo.Placement)
		if plan.Warnings = append(plan.Warnings, warnings...); err != nil {
			return plan, err
		}
	}
	plan.Waves = []app.RestartWave{{Keys: []string{name}, Begin: r.begin}}
	return plan, nil
}

func (r *serviceRestart) whyNotInPlace() string {
	switch why := r.memo.WhyNotUpgradable(r.running.Normal); {
	case why != "":
		return why
	case r.before.IsStub() || yarnfile.IsStandIn(r.running.Normal):
		return "its master does not answer"
	case r.memo.Upgrading:
		return "an earlier upgrade is failing, and is dropped"
	case !r.memo.RestartsInPlace(r.running.Normal):
		return "YARN upgrades only components with the restart_policy ALWAYS"
	case yarnfile.MayHaveStaleLinks(r.before.Version):
		return "its quicklinks have changed since its launch, and an upgrade would store the old ones again"
	}
	return ""
}

func (r *serviceRestart) begin(ctx context.Context, reason string, _ app.Wait) (app.Look, []app.Warning, error) {
	r.write.Reason = reason
	token := "action-" + rand.Text()[:10]
	var warnings []app.Warning
	inPlace := r.whyNotInPlace() == ""
	if inPlace {
		err := r.upgrade(ctx, token)
		// YARN refuses an upgrade whose lifetime is not the stored one, which nobody can read once it has been changed.
		if refusal, refused := errors.AsType[*yarnapi.Refusal](err); refused && refusal.Status == http.StatusBadRequest {
			inPlace, warnings = false, []app.Warning{{
				Summary: r.name + " is stopped as a whole for its restart", Detail: "YARN refused to restart it by an upgrade.", Quote: secrets.PlatformWords(err.Error()),
			}}
		} else if err != nil {
			return nil, nil, fmt.Errorf("restarting the service: %w", err)
		}
	}
	if !inPlace {
		if err := r.launchAgain(ctx, token); err != nil {
			return nil, warnings, err
		}
		if err := r.keepQueueAndLifetime(ctx); err != nil {
			warnings = append(warnings, app.Warning{Summary: r.name + " has the queue and the lifetime of its first launch again", Quote: secrets.PlatformWords(err.Error())})
		}
	}
	look := func(ctx context.Context, known health.Evidence, since time.Time) (appView, error) {
		known.Name = r.name
		seen, err := r.observeService(ctx, known, since)
		if errors.Is(err, app.ErrNotFound) {
			return missing("The service has been destroyed."), nil
		}
		return seen, err
	}
	return r.follow(look, func(seen appView) string { return r.memo.superseded(*seen.evidence.Service) }), warnings, nil
}

func (r *serviceRestart) upgrade(ctx context.Context, token string) error {
	live, err := yarnfile.ReadLive(r.before.Yarnfile)
	if err != nil {
		return err
	}
	// YARN may never finish an upgrade that restarts nothing.
	upgrade := live.Restart(yarnfile.Lifetime(r.running.Normal), token)
	if !upgrade.Restarts() {
		return nil
	}
	return r.beginUpgrade(ctx, upgrade, yarnfile.UnusedVersion(r.before.Version))
}

// relaunchTimeout bounds a kill and the start after it.
const relaunchTimeout = 2 * time.Minute

// launchAgain goes on after Ctrl-C or the timeout, since a service must not be left killed.
func (r *serviceRestart) launchAgain(ctx context.Context, token string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), relaunchTimeout)
	defer cancel()
	r.memo.Version = ""
	return r.relaunch(ctx, r.running, token)
}

// keepQueueAndLifetime repeats the two changes that reach only an application, and not the stored Yarnfile.
func (r *serviceRestart) keepQueueAndLifetime(ctx context.Context) error {
	if r.application == nil {
		return nil
	}
	var now *yarnapi.Application
	err := poll(ctx, launchTimeout, "YARN to accept "+r.name, func() (done bool, err error) {
		now, err = r.liveService(ctx, r.name)
		return now != nil && (now.State == yarnapi.StateAccepted || now.State == yarnapi.StateRunning), err
	})
	if err != nil {
		return err
	}
	if now.Queue != r.application.Queue {
		err = r.api.Move(ctx, now.ID, r.application.Queue)
	}
	// Each figure is rounded up to a second.
	if lifetime := lifetimeOf(*r.application); lifetime > 0 && max(lifetime-lifetimeOf(*now), lifetimeOf(*now)-lifetime) > 1 {
		err = errors.Join(err, r.api.SetLifetime(ctx, r.name, lifetime))
	}
	return err
}
