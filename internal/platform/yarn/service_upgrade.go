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
)

const (
	// masterStartPatience is how long a change waits for a master that is starting.
	masterStartPatience = 2 * time.Minute
	// maxFailedStarts ends the waits inside a write, as wait.max_failures does by default.
	maxFailedStarts = 3
	// cancelPatience is how long a cancel may touch no container before it counts as stuck.
	cancelPatience = 10 * time.Second
)

// awaitRest returns the live Yarnfile once a master runs and no upgrade does.
func (w *serviceWrite) awaitRest(ctx context.Context, edits yarnfile.Edits) (yarnfile.Live, error) {
	var service yarnapi.Service
	awaitMaster := func() error {
		return poll(ctx, masterStartPatience, "the master of "+w.name+" to answer", func() (done bool, err error) {
			service, err = w.readService(ctx, w.name)
			return !service.IsStub(), err
		})
	}
	if err := awaitMaster(); err != nil {
		return yarnfile.Live{}, err
	}
	if service.Upgrading() {
		// An upgrade that we know of leads to another definition. One that we do not may be an interrupted apply's.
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
			if trouble, err := w.awaitUpgrade(ctx); err != nil || trouble == nil {
				return err
			}
		}
		if err := w.api.CancelUpgrade(ctx, w.name); err != nil && !mayHaveLanded(err) {
			return fmt.Errorf("cancelling the earlier upgrade: %w", err)
		}
		err := poll(ctx, effectPatience, "the master to cancel the earlier upgrade", func() (bool, error) {
			service, err := w.readService(ctx, w.name)
			return !service.Upgrading() || service.State == yarnapi.ServiceCancelling, err
		})
		if err != nil {
			return err
		}
	}
	w.memo.Version, w.memo.Memory.Exits = "", nil
	trouble, err := w.finishCancel(ctx)
	if trouble != nil {
		w.memo.Refused = yarnfile.Digest(w.wanted())
		return troubleError("the earlier upgrade was cancelled, but the service has not recovered. The next plan replaces it.", *trouble)
	}
	return err
}

// finishCancel brings the service back to its stored Yarnfile. A master never ends a cancel that includes a container
// which is gone (FAILED_UPGRADE), so the service is then launched again.
func (w *serviceWrite) finishCancel(ctx context.Context) (trouble *app.Facts, err error) {
	stuckApplication, busyAt := "", time.Now()
	trouble, err = w.awaitService(ctx, "the cancel of the earlier upgrade to end", func(service yarnapi.Service) bool {
		if !health.CancelIdles(service) {
			busyAt = time.Now()
		} else if time.Since(busyAt) > cancelPatience {
			stuckApplication = service.ID
		}
		return stuckApplication != "" || !service.Upgrading()
	})
	if trouble != nil || err != nil || stuckApplication == "" {
		return trouble, err
	}
	err = w.relaunch(ctx, "after the stuck cancel in "+stuckApplication)
	w.written, w.unsure = false, false // What runs again is the stored Yarnfile, and no part of the new one.
	if err != nil {
		return nil, err
	}
	return w.awaitService(ctx, w.name+" to run again", func(service yarnapi.Service) bool { return service.State == yarnapi.ServiceStable })
}

func (w *serviceWrite) awaitUpgrade(ctx context.Context) (trouble *app.Facts, err error) {
	return w.awaitService(ctx, "the upgrade of "+w.name+" to end", func(service yarnapi.Service) bool { return !service.Upgrading() })
}

// awaitService waits until a master's answer is as wanted. It returns the facts if that will not come.
func (w *serviceWrite) awaitService(ctx context.Context, what string, wanted func(yarnapi.Service) bool) (trouble *app.Facts, err error) {
	err = poll(ctx, untilDeadline, what, func() (bool, error) {
		seen, err := w.look(ctx)
		if err != nil {
			return false, err
		}
		service := *seen.evidence.Service
		done := !service.IsStub() && wanted(service)
		if seen.Facts.Phase == app.PhaseFailed || seen.Facts.Phase == app.PhaseStopped || !done && !service.IsStub() && isHopeless(seen.Facts) {
			trouble = &seen.Facts
		}
		return trouble != nil || done, nil
	})
	return trouble, err
}

func isHopeless(facts app.Facts) bool {
	return slices.ContainsFunc(facts.Components, func(component app.Component) bool {
		return slices.ContainsFunc(component.Problems, func(problem app.Problem) bool {
			return problem.Severity == app.Final ||
				problem.Severity == app.Failing && (component.FailedStarts >= maxFailedStarts || problem.Cause == app.CauseHealthCheckFailed)
		})
	})
}

// upgradeIfNeeded reports whether the upgrade also does the restart, if one is asked for. YARN drops a flex during an
// upgrade, so with one to follow it waits for the end.
func (w *serviceWrite) upgradeIfNeeded(ctx context.Context, live yarnfile.Live, wanted definition.Object, edits yarnfile.Edits, restart string, flexFollows bool) (restarts bool, err error) {
	situation := w.memo.Situation
	if !situation.RestartsInPlace(w.wanted()) {
		restart = ""
	}
	upgrade := live.Upgrade(wanted, w.launchLifetime(), restart)
	upgrade.MarkSecrets(w.wanted())
	required := live.Upgrade(wanted, 0, "").Restarts() || edits.Quicklinks
	relabel := edits.Version && !live.HasVersion(yarnfile.Version(wanted)) && situation.UpgradeObstacle(w.wanted()) == ""
	if yarnfile.IncludesServices(wanted) || !required && !upgrade.Restarts() && !relabel {
		return false, nil
	}

	version := yarnfile.Version(wanted)
	if slices.Contains(w.memo.PastVersions, version) || !edits.Version {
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
	w.memo.StaleLinks, w.memo.Memory.Exits = w.memo.StaleLinks || edits.Quicklinks, nil

	if flexFollows || restart == "" && w.write.Comparison.Restart != "" {
		trouble, err := w.awaitUpgrade(ctx)
		if trouble != nil {
			err = troubleError("the upgrade has failed, so the rest of the change was not made.", *trouble)
		}
		return restart != "", err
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
	for try := 1; ; try++ {
		tried = append(tried, version)
		resend, err := w.awaitEffect(ctx, w.api.UpgradeService(ctx, w.name, upgrade.JSON(version)), "the master to begin the upgrade", begun)
		if w.written {
			w.memo.setVersion(version)
			return err
		}
		if versionTaken := yarnapi.RefusedWith(err, "already exists", "is already at version"); !resend && !versionTaken || try == maxTries {
			return err
		}
		version = yarnfile.UnusedVersion(version)
	}
}
