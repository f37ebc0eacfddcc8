package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
	"terraform-provider-appdeploy/internal/rollout"
)

// launchTimeout is how long the server may take from storing a Yarnfile to launching it.
const launchTimeout = 20 * time.Second

func (w *serviceWrite) create(ctx context.Context, request []byte, version string) error {
	w.memo = memo{}
	w.memo.setVersion(version)
	err := rollout.Send(ctx, func() error { return w.api.CreateService(ctx, request) }, func(err error) (rollout.Delivery, error) {
		_, refused := errors.AsType[*yarnapi.Refusal](err)
		_, lost := errors.AsType[*httpapi.LostAnswerError](err)
		nameTaken := yarnapi.RefusedWith(err, "is already taken")
		switch {
		case err == nil:
			return rollout.Landed, nil
		case nameTaken && !w.unsure:
			return rollout.Lost, &app.ExistsError{Keys: []string{w.name}, ID: w.name}
		case !refused && !mayHaveLanded(err):
			return rollout.Lost, err
		}
		switch launched, readErr := w.resolveFailedCreate(ctx, refused && !nameTaken); {
		case readErr != nil:
			w.unsure = mayHaveLanded(err)
			return rollout.Lost, errors.Join(err, readErr)
		case launched:
			return rollout.Landed, nil
		}
		if w.unsure = lost; !lost {
			return rollout.Lost, err
		}
		return rollout.Lost, nil
	})
	w.written, w.unsure = err == nil, w.unsure && !errors.Is(err, rollout.ErrNoEffect)
	return err
}

// resolveFailedCreate finds out what a failed create has left. YARN stores the Yarnfile before its last checks, and a file
// that was never launched would keep the name taken. over says that the server has finished with the request.
func (w *serviceWrite) resolveFailedCreate(ctx context.Context, over bool) (launched bool, err error) {
	err = poll(ctx, launchTimeout, "the launch of "+w.name, func() (bool, error) {
		service, err := w.readService(ctx, w.name)
		launched = service.ID != ""
		return launched || over, err
	})
	switch {
	case errors.Is(err, app.ErrNotFound):
		return false, nil
	case launched || err != nil && !errors.Is(err, rollout.ErrOutOfPatience):
		return launched, err
	}
	return false, w.api.DestroyService(ctx, w.name)
}

// recreate is the way back from an upgrade that has left the service too unhealthy for another.
func (w *serviceWrite) recreate(ctx context.Context) error {
	from, to := w.write.Comparison.From.Objects[0], w.write.Comparison.To.Objects[0]
	if _, err := w.checkService(ctx, to, w.memo.Placement); err != nil {
		return err
	}
	// Only a running master shows the Yarnfile, with its secrets, that would have to be put back.
	before, _ := w.readService(ctx, w.name)
	lifetime := w.launchLifetime()
	w.unsure = true
	if err := w.destroy(ctx, w.name, w.write.Reason); err != nil {
		return err
	}
	w.unsure = false
	defer func() { w.unsure = true }()
	request, version := yarnfile.CreateBody(to, w.write.Secrets)
	refused := w.create(ctx, request, version)
	if refused == nil {
		return nil
	}
	if _, taken := errors.AsType[*app.ExistsError](refused); taken || w.unsure {
		return fmt.Errorf("%w\n\nThe earlier service has been destroyed. The next plan shows what runs in its place", refused)
	}
	live, err := yarnfile.ReadLive(before.Yarnfile)
	if err != nil || before.IsStub() {
		return fmt.Errorf("%w\n\nNothing runs as %s now: the earlier service was destroyed, and had no master to tell its Yarnfile", refused, w.name)
	}
	request, version = live.RestoringBody(from.Normal, lifetime)
	err = w.create(ctx, request, version)
	w.written = false // What YARN has taken is no part of the wanted definition.
	if err != nil {
		return fmt.Errorf("%w\n\nNothing runs as %s now: the earlier service was destroyed, and putting it back failed too: %w", refused, w.name, err)
	}
	return fmt.Errorf("%w\n\nThe Yarnfile that ran until then was put back, and YARN is starting %s from it", refused, w.name)
}

const (
	// effectTimeout is how long a master may take to show a request that it has accepted.
	effectTimeout = 20 * time.Second
	// lostAnswerTimeout is how long a request with no answer is looked for, before it is sent again.
	lostAnswerTimeout = 3 * time.Second
)

// update does what is still missing, judged by the live service. So it can follow an apply that was cut off anywhere.
func (w *serviceWrite) update(ctx context.Context) error {
	comparison := w.write.Comparison
	restart := comparison.Restart + comparison.Revive
	if w.memo.Down {
		return w.relaunch(ctx, comparison.To.Objects[0], restart)
	}
	edits := yarnfile.EditsOf(comparison)
	if edits.MovesBack {
		if err := w.moveBack(ctx, w.memo.Placement, comparison.To.Objects[0]); err != nil {
			return err
		}
		w.unsure = true // The move is done, and the other edits are not yet.
	}
	live, err := w.awaitIdle(ctx, edits)
	if err != nil && restart != "" && !edits.Any() && errors.Is(err, rollout.ErrOutOfPatience) {
		return w.relaunch(ctx, comparison.To.Objects[0], restart)
	}
	if err != nil {
		return err
	}
	if restart != "" && live.Restarted(restart) {
		restart = ""
	}

	wanted := live.WithLiveValues(yarnfile.WithSecrets(w.wanted(), w.write.Secrets), w.write.Ref.Ignore)
	live.KeepUnrestarted(wanted, w.write.Change)
	flexes := live.Flexes(wanted)
	restarted, err := w.upgradeIfNeeded(ctx, live, wanted, edits, restart, len(flexes) > 0)
	if err != nil {
		return err
	}
	for _, flex := range flexes {
		if err := w.flex(ctx, flex); err != nil {
			return err
		}
	}
	if restart != "" && !restarted {
		return w.relaunch(ctx, comparison.To.Objects[0], restart)
	}
	if edits.Lifetime {
		return w.setLifetime(ctx)
	}
	return nil
}

// wanted is the normalized Yarnfile to reach, with placeholders.
func (w *serviceWrite) wanted() definition.Object { return w.write.Comparison.To.Objects[0].Normal }

func (w *serviceWrite) launchLifetime() int64 {
	return cmp.Or(w.memo.LaunchLifetime, yarnfile.Lifetime(w.write.Comparison.From.Objects[0].Normal))
}

// flex returns once the master aims for the count, so that no wait takes the old one for the goal.
func (w *serviceWrite) flex(ctx context.Context, flex yarnfile.Flex) error {
	// YARN stores the count even when it then refuses the flex.
	w.unsure = true
	taken := func() (bool, error) {
		service, err := w.readService(ctx, w.name)
		if err != nil || service.IsStub() {
			return false, err
		}
		w.memo.Counts = service.Counts()
		return w.memo.Counts[flex.Component] == flex.Count, nil
	}
	what := fmt.Sprintf("the master to flex %s to %d, which it does only while the components it depends on are ready", flex.Component, flex.Count)
	send := func() error { return w.api.Flex(ctx, w.name, flex.Component, flex.Count) }
	if err := rollout.Send(ctx, send, func(err error) (rollout.Delivery, error) { return w.awaitEffect(ctx, err, what, taken) }); err != nil {
		return fmt.Errorf("flexing %s: %w", flex.Component, err)
	}
	return nil
}

// awaitEffect follows a request that must not arrive twice, until the master shows it.
func (w *serviceWrite) awaitEffect(ctx context.Context, sendErr error, what string, shown func() (bool, error)) (rollout.Delivery, error) {
	if sendErr == nil {
		w.written = true
		return rollout.Landed, poll(ctx, effectTimeout, what, shown)
	}
	if !mayHaveLanded(sendErr) {
		return rollout.Lost, sendErr
	}
	switch readErr := poll(ctx, lostAnswerTimeout, what, shown); {
	case readErr == nil:
		w.written = true
		return rollout.Landed, nil
	case !errors.Is(readErr, rollout.ErrOutOfPatience):
		w.unsure = true
	case !yarnapi.IsServerError(sendErr):
		return rollout.Lost, nil
	}
	return rollout.Lost, sendErr
}

// setLifetime changes the ResourceManager's record. The stored Yarnfile keeps the lifetime given at launch.
func (w *serviceWrite) setLifetime(ctx context.Context) error {
	w.memo.LaunchLifetime = w.launchLifetime()
	// A lifetime cannot be read back, so state must not take one for written that may not be.
	if err := w.api.SetLifetime(ctx, w.name, yarnfile.Lifetime(w.wanted())); err != nil {
		w.written, w.unsure = false, w.written || w.unsure
		return fmt.Errorf("setting the lifetime: %w", err)
	}
	w.written = true
	return nil
}

// relaunch runs the stored Yarnfile as a new application. The token goes into the kill's message, where the apply
// after an interrupted one finds it.
func (w *serviceWrite) relaunch(ctx context.Context, stored app.Object, token string) error {
	// This holds for a service that is down too: YARN destroys one whose launch the scheduler refuses.
	if _, err := w.checkService(ctx, stored, w.memo.Placement); err != nil {
		return err
	}
	applications, err := w.api.Applications(ctx, yarnapi.ApplicationFilter{User: w.api.User(), Name: w.name})
	if err != nil {
		return err
	}
	mark := "restart " + token
	done := slices.ContainsFunc(applications, func(a yarnapi.Application) bool { return strings.Contains(a.Diagnostics, mark) })
	if index := slices.IndexFunc(applications, func(a yarnapi.Application) bool { return a.IsService() && !a.Ended() }); index >= 0 && !done {
		if err := w.kill(ctx, applications[index].ID, strings.TrimSuffix(mark+": "+w.write.Reason, ": ")); err != nil {
			return err
		}
	}
	if err := w.api.StartService(ctx, w.name); err != nil {
		w.unsure = true
		if mayHaveLanded(err) && !yarnapi.IsServerError(err) {
			return fmt.Errorf("starting the service: %w", err)
		}
		return fmt.Errorf("starting the service: %w\n\nNothing runs as %s now. YARN refused the Yarnfile that ran before, so there is none to put back", err, w.name)
	}
	w.written, w.memo.History = true, health.History{}
	if lifetime := yarnfile.Lifetime(w.wanted()); lifetime > 0 && lifetime != w.launchLifetime() {
		return w.setLifetime(ctx)
	}
	return nil
}
