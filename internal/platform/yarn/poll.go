package yarn

import (
	"context"
	"errors"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
)

// poll asks until done is true, for as long as the patience or, if that is 0, the context lasts. It
// outlasts a failed read, unless that is a denial or the app is gone. what completes "waiting for".
func poll(ctx context.Context, patience time.Duration, what string, done func() (bool, error)) error {
	passing := func(err error) bool { return !errors.Is(err, app.ErrDenied) && !errors.Is(err, app.ErrNotFound) }
	return rollout.Poll{What: what, Patience: patience, Passing: passing}.Until(ctx, func(time.Time) (bool, error) { return done() })
}
