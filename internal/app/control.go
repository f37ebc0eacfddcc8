package app

import (
	"context"
	"errors"
	"time"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Look observes one app for one wait, with answers no older than since. It remembers what the platform forgets
// between two polls, so it is not safe for concurrent use.
type Look func(ctx context.Context, since time.Time) (Observation, error)

// Controller waits for and restarts any app of a platform. It has no state to go by, so all comes from the server.
// An id is one that some resource of the platform imports.
type Controller interface {
	// Watch and WatchID send no request. Their Look only reads, and reports Gone until the app exists.
	Watch(lookup Lookup) (Look, error)
	WatchID(id string) (Look, error)
	// PlanRestart changes nothing. Its error wraps ErrNotFound if the app does not exist.
	PlanRestart(ctx context.Context, id string) (Restart, error)
}

// Restart is how a running app gets new instances. None of its writes is drift to a resource that manages the app.
type Restart struct {
	// Waves are in order: each is healthy before the next begins.
	Waves []RestartWave
	// Live is the app's definition as far as it can be read, in Format. With Known, it tells a redactor what a refusal could quote.
	Live     Spec
	Format   Format
	Known    *secrets.Known
	Warnings []Warning
}

// RestartWave is the part of an app that restarts at once.
type RestartWave struct {
	Keys []string
	// Begin returns once the platform has taken the restart. Its Look counts no instance from before as ready.
	// If it has to wait for the app first, its error may be that of rollout.Wait.
	Begin func(ctx context.Context, reason string, wait Wait) (Look, []Warning, error)
}

// ErrInvalidID marks a name that no app can have. It ends a wait at once.
var ErrInvalidID = errors.New("no app can have this name")

// NoRestartError refuses a restart. It is in our own words, and says what to do instead.
type NoRestartError struct {
	Reason string
	// Passing is true if the reason may be gone by the time that an apply gets to the restart.
	Passing bool
}

func (e *NoRestartError) Error() string {
	return e.Reason
}

// Missing is the observation of an app that does not exist.
func Missing(why string) Observation {
	return Observation{Gone: true, Facts: Facts{Phase: PhaseMissing, Notes: []secrets.Text{secrets.PlatformWords(why)}}}
}

// Spec normalizes the imported definition.
func (i Imported) Spec(format Format) (Spec, error) {
	documents, err := definition.Parse(i.Definition)
	if err != nil {
		return Spec{}, err
	}
	return format.Normalize(documents, "", i.Memo)
}
