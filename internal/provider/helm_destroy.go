package provider

import (
	"cmp"
	"context"
	"errors"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/platform/kubernetes/helm"
)

// destroy leaves the record, and runs no hook, in a replace: that keeps the release's stored data, and so needs its passwords.
func (helmSource) destroy(ctx context.Context, current *step, shared func() bool) error {
	s, name := helmStep{current}, releaseName(current.saved)
	client, err := s.client()
	if err != nil || !s.prior.Record.Destroying {
		shared()
		return nil //nolint:nilerr // the shared step has reported it
	}
	record := &helm.Record{}
	if !flagOf(s.saved["disable_webhooks"]) {
		found, err := client.Record(ctx, name)
		if err != nil && !errors.Is(err, app.ErrNotFound) {
			return err
		}
		record = cmp.Or(found, record)
	}
	if err := s.runHooks(ctx, record, "pre-delete"); err != nil || !shared() {
		return err
	}
	if err := s.runHooks(ctx, record, "post-delete"); err != nil {
		return errors.Join(err, client.Forget(ctx, name)) // The app is gone, so no destroy will come again.
	}
	return client.Forget(ctx, name)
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
			failure.Detail += "\n\nNothing of the release was deleted. To destroy it without its hooks, apply disable_webhooks = true first."
		}
	}
	return err
}
