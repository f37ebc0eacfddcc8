package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/rollout"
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
)

// earlyError is a refusal that the server should take back once it has caught up with an earlier write.
type earlyError struct{ error }

func (e earlyError) Unwrap() error { return e.error }

// retry repeats a step while its failure may pass. The step must read before it writes again,
// since the server may have acted on a request whose answer was lost.
func retry(ctx context.Context, step func() error) error {
	var failingSince time.Time
	passing := func(err error) bool {
		failingSince = cmp.Or(failingSince, time.Now())
		return ctx.Err() == nil && time.Since(failingSince) < patienceFor(err)
	}
	conflicts := 0
	return rollout.Poll{What: "the API server", Eager: true, Passing: passing}.Until(ctx, func(time.Time) (bool, error) {
		err := step()
		for ; kubeapi.IsConflict(err) && conflicts < maxConflicts; conflicts++ {
			err = step()
		}
		return true, err
	})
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

// poll repeats a look until it reports that it is done. what completes "waiting for".
func poll(ctx context.Context, what string, look func() (done bool, err error)) error {
	return rollout.Poll{What: what, Eager: true, Passing: kubeapi.IsTransient}.Until(ctx, func(time.Time) (bool, error) { return look() })
}
