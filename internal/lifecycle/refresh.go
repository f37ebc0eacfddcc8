package lifecycle

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

// Result is the outcome of a refresh, an import or an apply. It is valid beside an error too.
type Result struct {
	// State is nil if there is no app.
	State *State
	// Change is what an apply set out to do, and nil if it failed with nothing done.
	Change   *LastChange
	Warnings []app.Warning
}

// Refresh reads the app. Drift rewrites the definition, so that a plan shows it and ignore_changes covers it.
func (r *Resource) Refresh(ctx context.Context, prior State) (Result, error) {
	client, err := r.Connect()
	if err != nil {
		return Result{State: &prior}, err
	}
	look, err := r.look(ctx, client, prior, time.Time{})
	if err != nil {
		return Result{State: &prior}, err
	}
	if !look.gone {
		r.followRefresh(ctx, client, &look)
		r.run.refreshed.add(&predecessor{State: look.state}, look.applied.Keys())
		return Result{State: &look.state, Warnings: look.warnings}, nil
	}
	if recorded := prior.Record.Address; recorded != "" && recorded != client.Address() {
		look.warnings = append(look.warnings, app.Warning{
			Summary: "App not found, and the cluster is not the one recorded",
			Detail: fmt.Sprintf("%s was deployed on %s, but the provider now uses %s, where it does not exist. "+
				"Applying forgets the first app, which may still run. If that is not meant, correct the provider's settings.",
				nameOf(prior.ID), recorded, client.Address()),
		})
	}
	return Result{Warnings: look.warnings}, nil
}

// look is one observation, and the state that follows from it.
type look struct {
	state State
	gone  bool
	// live has real secret values, and is nil if the platform cannot tell.
	live    *app.Spec
	applied app.Spec
	facts   app.Facts
	// known is what live adds to a redactor.
	known    *secrets.Known
	warnings []app.Warning
	// changed lists what someone else has changed between a plan and its apply.
	changed changes
}

func (r *Resource) look(ctx context.Context, client app.Client, state State, since time.Time) (look, error) {
	applied, err := Normalize(r.Format, state.Record.Applied, state.Scope, state.Record.Memo)
	if err != nil {
		return look{}, err
	}
	redactor := r.redactor(nil, applied)
	observation, err := client.Observe(ctx, state.ref(applied), app.Query{Since: since, Redactor: redactor})
	if err != nil {
		return look{}, &Error{Summary: "Unable to read " + nameAtFault(state.ID, err.Error()), Detail: message(err.Error(), redactor)}
	}
	result := look{
		gone: observation.Gone || observation.Live != nil && len(observation.Live.Objects) == 0,
		live: observation.Live, applied: applied, facts: observation.Facts,
		known: r.knownFromLive(state, applied, observation.Live),
	}
	redactor = redactor.With(result.known)
	result.warnings = redactWarnings(observation.Warnings, redactor)
	state.absorb(observation, redactor)
	if !result.gone && observation.Live != nil {
		hasSecrets := observation.Marked || len(secretNames(applied)) > 0
		if err := r.followLive(&state, r.maskLive(*observation.Live, applied, hasSecrets), applied); err != nil {
			return look{}, err
		}
	}
	result.state = state
	return result, nil
}

// followLive makes state's definition mean what runs, and keeps its text if it already does.
func (r *Resource) followLive(state *State, live, applied app.Spec) error {
	shown := applied
	if state.Definition != state.Record.Applied {
		var err error
		if shown, err = Normalize(r.Format, state.Definition, state.Scope, state.Record.Memo); err != nil {
			return err
		}
	}
	switch {
	case same(shown, live, state.Ignore):
	case same(applied, live, state.Ignore):
		shown = applied
		state.Definition, state.Normalized = state.Record.Applied, Canonical(applied)
	default:
		shown = overlay(live, applied, state.Ignore)
		state.Definition, state.Normalized = r.restate(*state, shown), Canonical(shown)
	}
	state.Record.Running, state.Record.Import.StandIn = "", false
	if len(state.Ignore) > 0 && !same(shown, live, nil) {
		state.Record.Running = render(live)
	}
	return nil
}

// absorb takes an observation's status, endpoints and memo into the state.
func (s *State) absorb(observation app.Observation, redactor secrets.Redactor) {
	facts := observation.Facts
	if observation.Gone {
		facts.Phase = app.PhaseMissing
	}
	s.Observed, s.Status, s.Endpoints, s.TakenOver = true, app.StatusOf(facts, redactor), observation.Endpoints, observation.TakenOver
	s.Record.remember(observation.Memo)
	s.Record.WorkPending = observation.WorkPending
	s.Record.history.judgeHealth(facts, s.Wait)
}

func unknownStatus() app.Status {
	return app.StatusOf(app.Facts{Phase: app.PhaseUnknown}, secrets.Redactor{})
}

// Import takes over a running app. The refresh that follows it judges its health.
func (r *Resource) Import(ctx context.Context, id string) (Result, error) {
	client, err := r.Connect()
	if err != nil {
		return Result{}, err
	}
	imported, err := client.Import(ctx, id)
	if err != nil {
		summary := "Unable to import " + nameOf(id)
		if errors.Is(err, app.ErrNotFound) {
			summary = "Cannot import an app that does not exist"
		}
		return Result{}, &Error{Summary: summary, Detail: message(err.Error(), secrets.Redactor{})}
	}
	return r.imported(client, imported)
}

func (r *Resource) imported(client app.Client, imported app.Imported) (Result, error) {
	spec, err := Normalize(r.Format, imported.Definition, "", imported.Memo)
	if err != nil {
		return Result{}, err
	}
	return Result{Warnings: imported.Warnings, State: &State{
		Arguments:  Arguments{Definition: imported.Definition, Wait: app.DefaultWait()},
		ID:         imported.ID,
		Normalized: Canonical(spec),
		Observed:   true,
		Status:     unknownStatus(),
		Record: Record{
			Owner: newOwner(), Address: client.Address(), Memo: imported.Memo,
			Applied: imported.Definition, history: history{state: stateImported, health: healthUnwell},
			Import: Unknown{Triggers: true, Secrets: true, StandIn: imported.Unreadable},
		},
	}}, nil
}

func newOwner() string {
	return rand.Text()[:16]
}
