package launcher

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// Submitted goes by the tag that prepare gives each application.
func (c *Client) Submitted(application yarnapi.Application) bool {
	return slices.Contains(application.Tags(), "appdeploy-"+c.Engine.Name())
}

// PlanRestart submits the job in the app's record again, with the files that are on HDFS. The app's resource follows
// the record, so it takes the new application for its own.
func (c *Client) PlanRestart(ctx context.Context, name string) (app.Restart, error) {
	plan := app.Restart{Format: Format{Engine: c.Engine}}
	imported, err := c.Import(ctx, name)
	if err != nil {
		return plan, err
	}
	if imported.Unreadable {
		return plan, &app.NoRestartError{Reason: "HDFS has no record of how its application was submitted. Change restart_triggers on its resource instead."}
	}
	if plan.Live, err = imported.Spec(plan.Format); err != nil {
		return plan, err
	}
	if len(secrets.NamesIn(plan.Live.Objects[0].Normal)) > 0 {
		return plan, &app.NoRestartError{Reason: "It was given values from secrets_wo, which are stored nowhere, so a new application would lack them. " +
			"Change restart_triggers on its resource instead."}
	}
	write := app.Write{
		Ref: app.Ref{ID: name, Spec: plan.Live, Memo: imported.Memo}, Keys: []string{name},
		Comparison: app.Comparison{From: plan.Live, To: plan.Live, Operation: app.OperationUpgrade, Restart: "action-" + rand.Text()[:10]},
		// The action's own wait must not decide what is kept. Without one, Apply would remove the files that the
		// resource needs for a rollback, and with until = "completed" it would start a stream without its state.
		Wait: app.DefaultWait(),
	}
	if plan.Warnings, err = c.Validate(ctx, write); err != nil {
		return plan, err
	}
	plan.Waves = []app.RestartWave{{Keys: write.Keys, Begin: func(ctx context.Context, reason string, wait app.Wait) (app.Look, []app.Warning, error) {
		write.Reason = reason
		receipt, err := c.Apply(ctx, write)
		ref := app.Ref{ID: name, Spec: plan.Live, Memo: receipt.Memo, UntilCompleted: wait.UntilCompleted}
		return func(ctx context.Context, since time.Time) (app.Observation, error) {
			seen, err := c.Observe(ctx, ref, app.Query{Since: since, Waiting: true})
			if err == nil {
				ref.Memo = seen.Memo
			}
			return seen, err
		}, receipt.Warnings, err
	}}}
	return plan, nil
}
