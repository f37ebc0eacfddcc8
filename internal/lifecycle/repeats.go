package lifecycle

import (
	"context"
	"sync"

	"terraform-provider-appdeploy/internal/app"
)

// Repeats reports whether a definition means what was last written, whatever has drifted since.
func (r *Resource) Repeats(ctx context.Context, prior State, definition, scope string) bool {
	if definition == prior.Record.Applied {
		return true
	}
	prior.Definition, prior.Record.Running, prior.Record.WorkPending, prior.Redeploy = prior.Record.Applied, "", false, false
	wanted := prior.Arguments
	wanted.Definition, wanted.Scope = definition, scope
	w, err := r.update(ctx, &prior, wanted, Secrets{Pending: true}, sync.OnceValue(func() *app.Spec { return r.peek(ctx, prior) }))
	return err == nil && !w.writes()
}

// RunOnce deploys a definition, waits for its jobs to end, and deletes it again. After a
// failure its objects stay, so that a person can read their logs, until the next run.
func (r *Resource) RunOnce(ctx context.Context, request Request) error {
	remove := func() error {
		record, err := r.DecodeRecord(nil, request.Wanted)
		if record.Destroying = true; err == nil {
			_, err = r.Destroy(ctx, State{Arguments: request.Wanted, Record: record}, request.Reason)
		}
		return err
	}
	if err := remove(); err != nil {
		return err
	}
	client, err := r.Connect()
	if err != nil {
		return err
	}
	w, err := r.creation(ctx, request.Wanted, request.Secrets)
	if err != nil {
		return err
	}
	start := State{ID: r.Format.ID(w.wanted), Record: Record{Memo: w.comparison.Memo, Installing: true, history: history{state: stateUnproven}}}
	d := r.newDeployment(client, request, look{state: start}, w)
	d.isCreate = true
	if err := d.run(ctx); err != nil {
		return d.explain(err)
	}
	d.state.Arguments, d.state.Record.Applied, d.state.Record.Destroying = request.Wanted, request.Wanted.Definition, true
	_, err = r.Destroy(ctx, d.state, request.Reason)
	return err
}
