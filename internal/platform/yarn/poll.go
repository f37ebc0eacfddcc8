package yarn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

const pollInterval = 500 * time.Millisecond

// errOutOfPatience is the end of a poll whose own limit has passed.
var errOutOfPatience = errors.New("waited in vain")

// untilDeadline is the patience of a poll that only the resource's timeout ends.
const untilDeadline = 1000 * time.Hour

// poll asks until done is true. It outlasts a failed read, unless that is a denial or the app is gone.
// what completes "waiting for".
func poll(ctx context.Context, patience time.Duration, what string, done func() (bool, error)) error {
	for giveUpAt := time.Now().Add(patience); ; {
		finished, err := done()
		switch {
		case err == nil && finished:
			return nil
		case errors.Is(err, app.ErrDenied) || errors.Is(err, app.ErrNotFound):
			return err
		case time.Now().After(giveUpAt) && err != nil:
			return err
		case time.Now().After(giveUpAt):
			return fmt.Errorf("%w for %s", errOutOfPatience, what)
		}
		if app.Pause(ctx, pollInterval) != nil {
			return errors.Join(fmt.Errorf("waiting for %s: %w", what, ctx.Err()), err)
		}
	}
}
