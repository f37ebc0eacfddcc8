package kubernetes

import (
	"context"
	"errors"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

const (
	// maxConflicts is far above what a busy controller's status writes cause.
	maxConflicts = 30
	// faultPatience covers an API server's restart.
	faultPatience = 30 * time.Second
	// webhookPatience covers the start of a webhook's pods, which the same apply may have made.
	webhookPatience = 2 * time.Minute
	// catchUpPatience covers the moment that controllers and caches need after a write.
	catchUpPatience = 10 * time.Second

	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
)

// earlyError is a refusal that the server should take back once it has caught up with an earlier write.
type earlyError struct{ error }

func (e earlyError) Unwrap() error { return e.error }

// persist repeats a step while its failure may pass. The step must read before it writes again,
// since the server may have acted on a request whose answer was lost.
func persist(ctx context.Context, step func() error) error {
	var failingSince time.Time
	delay := firstPause
	for conflicts := 0; ; {
		err := step()
		if err == nil || ctx.Err() != nil {
			return err
		}
		if kubeapi.IsConflict(err) && conflicts < maxConflicts {
			conflicts++
			continue
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		if time.Since(failingSince) >= patienceFor(err) {
			return err
		}
		if stopped := app.Pause(ctx, delay); stopped != nil {
			return errors.Join(err, stopped)
		}
		delay = min(2*delay, longestPause)
	}
}

func patienceFor(err error) time.Duration {
	if _, early := errors.AsType[earlyError](err); early {
		return catchUpPatience
	}
	switch {
	case !kubeapi.IsTransient(err):
		return 0
	case serverSays(err, "failed calling webhook"):
		return webhookPatience
	default:
		return faultPatience
	}
}

// serverSays is for the refusals that the API server tells apart by their message alone.
func serverSays(err error, phrase string) bool {
	status := kubeapi.StatusOf(err)
	return status != nil && strings.Contains(status.Message, phrase)
}

// poll repeats a look, less and less often, until it reports that it is done.
func poll(ctx context.Context, look func() (done bool, err error)) error {
	for delay := firstPause / 2; ; delay = min(delay*3/2, longestPause/2) {
		if done, err := look(); done || (err != nil && !kubeapi.IsTransient(err)) {
			return err
		}
		if err := app.Pause(ctx, delay); err != nil {
			return err
		}
	}
}
