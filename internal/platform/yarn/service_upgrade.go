package yarn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
	"terraform-provider-appdeploy/internal/rollout"
)

const (
	// masterStartTimeout is how long a change waits for a master that is starting.
	masterStartTimeout = 2 * time.Minute
	// cancelTimeout is how long a cancel may touch no container before it counts as stuck.
	cancelTimeout = 10 * time.Second
)

// awaitIdle returns the live Yarnfile once a master runs and no upgrade does.
func (w *serviceWrite) awaitIdle(ctx context.Context, edits yarnfile.Edits) (yarnfile.Live, error) {
	var service yarnapi.Service
	awaitMaster := func() error {
		return poll(ctx, masterStartTimeout, "the master of "+w.name+" to answer", func() (done bool, err error) {
			service, err = w.readService(ctx, w.name)
			return !service.IsStub(), err
		})
	}
	if err := awaitMaster(); err != nil {
		return yarnfile.Live{}, err
	}
	if service.Upgrading() {
		// An upgrade that state records is for an earlier definition, and is cancelled. Any other may come from an
		// interrupted apply of this definition, and is given time to finish.
		if err := w.endUpgrade(ctx, service, w.memo.Version != "" && edits.NeedUpgrade()); err != nil {
			return yarnfile.Live{}, err
		}
		if err := awaitMaster(); err != nil {
			return yarnfile.Live{}, err
		}
	}
	w.memo.setVersion(service.Version)
	return yarnfile.ReadLive(service.Yarnfile)
}

// endUpgrade lets an upgrade finish, or cancels it if it is obsolete or failing. YARN itself never gives one up.
func (w *serviceWrite) endUpgrade(ctx context.Context, service yarnapi.Service, obsolete bool) error {
	if service.State != yarnapi.ServiceCancelling {
		// A manual upgrade waits for its operator, and would never finish.
		if !obsolete && service.State == yarnapi.ServiceExpressUpgrading {
			err := w.awaitService(ctx, func(now yarnapi.Service, facts app.Facts) bool {
				service = now
				return !now.Upgrading() || slices.ContainsFunc(facts.RankedProblems(), failsReadiness)
			})
			if !endedByFailure(ctx, err) && (err != nil || !service.Upgrading()) {
				return err
			}
		}
		if err := w.api.CancelUpgrade(ctx, w.name); err != nil && !mayHaveLanded(err) {
			return fmt.Errorf("cancelling the earlier upgrade: %w", err)
		}
		err := poll(ctx, effectTimeout, "the master to cancel the earlier upgrade", func() (bool, error) {
			service, err := w.readService(ctx, w.name)
			return !service.Upgrading() || service.State == yarnapi.ServiceCancelling, err
		})
		if err != nil {
			return err
		}
	}
	w.memo.Version, w.memo.History.Exits = "", nil
	err := w.finishCancel(ctx)
	if stopped, waited := errors.AsType[*rollout.Error](err); waited && endedByFailure(ctx, err) {
		w.memo.Refused = yarnfile.Digest(w.wanted())
		stopped.Reason += ". The earlier upgrade was cancelled, but the service has not recovered, so the next plan replaces it"
	}
	return err
}

// failsReadiness finds an instance that has been unready for minutes, which is reason to cancel someone else's upgrade.
func failsReadiness(problem app.Problem) bool {
	return problem.Severity == app.Failing && problem.Cause == app.CauseHealthCheckFailed
}

// endedByFailure reports whether a wait ended because the service failed, and not because of a timeout or failed reads.
func endedByFailure(ctx context.Context, err error) bool {
	stopped, waited := errors.AsType[*rollout.Error](err)
	return waited && ctx.Err() == nil && stopped.Outcome != rollout.Unseen
}

// finishCancel brings the service back to its stored Yarnfile. A master never ends a cancel that includes a container
// which is gone (FAILED_UPGRADE), so the service is then launched again.
func (w *serviceWrite) finishCancel(ctx context.Context) error {
	stuckApplication, busyAt := "", time.Now()
	err := w.awaitService(ctx, func(service yarnapi.Service, _ app.Facts) bool {
		if !health.CancelIdles(service) {
			busyAt = time.Now()
		} else if time.Since(busyAt) > cancelTimeout {
			stuckApplication = service.ID
		}
		return stuckApplication != "" || !service.Upgrading()
	})
	if err != nil || stuckApplication == "" {
		return err
	}
	err = w.relaunch(ctx, w.write.Comparison.From.Objects[0], "after the stuck cancel in "+stuckApplication)
	w.written, w.unsure = false, false // What runs again is the stored Yarnfile, and no part of the new one.
	if err != nil {
		return err
	}
	return w.awaitService(ctx, func(service yarnapi.Service, _ app.Facts) bool { return service.State == yarnapi.ServiceStable })
}

// awaitService waits until a master's answer is as wanted. The resource's own limits say when to give up.
func (w *serviceWrite) awaitService(ctx context.Context, wanted func(yarnapi.Service, app.Facts) bool) error {
	var service yarnapi.Service
	// YARN ends an upgrade only once every instance is ready, so a quorum is not enough here.
	options := w.write.Wait
	options.MinReady = nil
	_, err := rollout.Wait(ctx, rollout.Watch{
		Options: options,
		Observe: func(ctx context.Context, since time.Time) (app.Observation, error) {
			seen, err := w.observeService(ctx, health.Evidence{Name: w.name}, since)
			if errors.Is(err, app.ErrNotFound) {
				service = yarnapi.Service{}
				return app.Observation{Gone: true}, nil
			} else if err != nil {
				return app.Observation{}, err
			}
			service, seen.Facts.Known = *seen.evidence.Service, seen.known(true)
			return app.Observation{Facts: seen.Facts}, nil
		},
		Done: func(seen app.Observation) bool { return !service.IsStub() && wanted(service, seen.Facts) },
	})
	return err
}

// upgradeIfNeeded reports whether the upgrade also does the restart, if one is asked for. YARN drops a flex during an
// upgrade, so with one to follow it waits for the end.
func (w *serviceWrite) upgradeIfNeeded(ctx context.Context, live yarnfile.Live, wanted definition.Object, edits yarnfile.Edits, restart string, flexFollows bool) (restarts bool, err error) {
	conditions := w.memo.Conditions
	if !conditions.RestartsInPlace(w.wanted()) {
		restart = ""
	}
	upgrade := live.Upgrade(wanted, w.launchLifetime(), restart)
	upgrade.MarkSecrets(w.wanted())
	required := live.Upgrade(wanted, 0, "").Restarts() || edits.Quicklinks
	relabel := edits.Version && !live.HasVersion(yarnfile.Version(wanted)) && conditions.WhyNotUpgradable(w.wanted()) == ""
	if yarnfile.IncludesServices(wanted) || !required && !upgrade.Restarts() && !relabel {
		return false, nil
	}

	version := yarnfile.Version(wanted)
	if w.memo.StaleLinks || edits.Quicklinks {
		version = yarnfile.StaleLinksVersion(version)
	} else if slices.Contains(w.memo.PastVersions, version) || !edits.Version {
		version = yarnfile.UnusedVersion(version)
	}
	if err := w.beginUpgrade(ctx, upgrade, version); err != nil {
		refusal, ok := errors.AsType[*yarnapi.Refusal](err)
		switch {
		// An invalid Yarnfile gets another status. Replacing the service with that would only destroy it.
		case !ok || refusal.Status != http.StatusBadRequest:
			return false, fmt.Errorf("upgrading the service: %w", err)
		case !required:
			return false, nil
		case yarnapi.RefusedWith(err, "can only be initiated when service is STABLE"):
			return false, fmt.Errorf("YARN refused the upgrade, and the service is untouched: %w\nPlan again: a service that stays unhealthy is replaced", err)
		}
		w.memo.Refused = yarnfile.Digest(w.wanted())
		return false, fmt.Errorf("YARN refused the upgrade, and the service is untouched: %w\nThe next plan replaces the service instead", err)
	}
	w.memo.StaleLinks, w.memo.History.Exits = w.memo.StaleLinks || edits.Quicklinks, nil

	if flexFollows || restart == "" && w.write.Comparison.Restart != "" {
		return restart != "", w.awaitService(ctx, func(service yarnapi.Service, _ app.Facts) bool { return !service.Upgrading() })
	}
	return restart != "", nil
}

// beginUpgrade returns once the master shows the upgrade, so that no wait takes the old version for the new.
func (w *serviceWrite) beginUpgrade(ctx context.Context, upgrade yarnfile.Upgrade, version string) error {
	var tried []string
	begun := func() (bool, error) {
		service, err := w.readService(ctx, w.name)
		if slices.Contains(tried, service.Version) {
			version = service.Version
		}
		return service.Upgrading() || service.Version == version, err
	}
	send := func() error {
		if len(tried) > 0 {
			version = yarnfile.UnusedVersion(version)
		}
		tried = append(tried, version)
		return w.api.UpgradeService(ctx, w.name, upgrade.JSON(version))
	}
	err := rollout.Send(ctx, send, func(sendErr error) (rollout.Delivery, error) {
		delivery, err := w.awaitEffect(ctx, sendErr, "the master to begin the upgrade", begun)
		if yarnapi.RefusedWith(err, "already exists", "is already at version") {
			return rollout.Lost, nil
		}
		return delivery, err
	})
	if w.written {
		w.memo.setVersion(version)
	}
	return err
}
