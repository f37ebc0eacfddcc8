package provider

import (
	"cmp"
	"context"
	"errors"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/platform/kubernetes/helm"
)

// destroy is also the delete of a replace. That leaves the record to a successor of the same name, which needs the passwords of the stored data.
func (helmSource) destroy(ctx context.Context, current *step, shared func() bool) error {
	s, name := helmStep{current}, releaseName(current.saved)
	client, err := s.client()
	if err != nil {
		shared()
		return nil //nolint:nilerr // the shared step has reported it
	}
	next, destroying := s.successor(ctx), s.prior.Record.Destroying
	if err := s.reserveChart(ctx, next); err != nil {
		return err
	}
	record := &helm.Record{}
	if destroying && !flagOf(s.saved["disable_webhooks"]) || next.RunsHooksOf == name {
		found, err := client.Record(ctx, name)
		if err != nil && !errors.Is(err, app.ErrNotFound) {
			return err
		}
		record = cmp.Or(found, record)
	}
	if err := s.runHooks(ctx, record, "pre-delete"); err != nil || !shared() {
		return err
	}
	// The app is gone, so no delete will come again, whatever becomes of these hooks.
	err = s.runHooks(ctx, record, "post-delete")
	switch {
	case destroying:
		return errors.Join(err, client.Forget(ctx, name))
	case next.Name != name && next.Name != helm.Name{}:
		return errors.Join(err, client.Rename(ctx, name, next.Name))
	}
	return err
}

// runHooks waits whatever the wait argument says, since the deletion that follows would end the hooks.
func (s helmStep) runHooks(ctx context.Context, record *helm.Record, event string) error {
	name, session := releaseName(s.saved), s.provider.session.Load()
	hooks, err := record.HooksFor(name, event)
	if err != nil || hooks == "" {
		return err
	}
	wait := s.prior.Wait
	wait.Enabled, wait.StableFor = true, 0
	ctx, cancel := context.WithTimeout(ctx, timeoutOf(s.saved, "delete", defaultDeleteTimeout))
	defer cancel()
	err = session.resources[kubernetesApp].RunOnce(ctx, lifecycle.Request{
		Wanted: lifecycle.Arguments{Definition: hooks, Scope: name.Namespace, Wait: wait}, Reason: session.reason,
	})
	if failure, worded := errors.AsType[*lifecycle.Error](err); worded {
		failure.Summary, failure.Detail = "A "+event+" hook of "+name.String()+" failed", failure.Summary+". "+failure.Detail
		if event == "pre-delete" {
			advice := "To replace it without hooks, set disable_webhooks = true."
			if s.prior.Record.Destroying {
				advice = "To destroy it without its hooks, apply disable_webhooks = true first."
			}
			failure.Detail += "\n\nNothing of the release was deleted. " + advice
		}
	}
	return err
}
