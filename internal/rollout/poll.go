package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

// tick is the time between two looks at a rollout. Looks fall on its multiples,
// so that parallel waits ask at the same moment and share one answer.
const tick = 400 * time.Millisecond

// ErrOutOfPatience is the end of a Poll whose own limit has passed.
var ErrOutOfPatience = errors.New("waited in vain")

// Poll is the one loop in which the provider asks a platform again.
type Poll struct {
	// What completes "waiting for" in an error.
	What string
	// Patience limits the loop. Without it only the context does.
	Patience time.Duration
	// Eager is for what usually takes a moment, such as a deletion: the pauses start at 50 ms and grow to a second.
	Eager bool
	// Passing reports whether a failed look is worth another. Without it none is.
	Passing func(error) bool
}

// Until looks until it is told that it is done. Each look must use answers no older than since.
func (p Poll) Until(ctx context.Context, look func(since time.Time) (done bool, err error)) error {
	began, pause := time.Now(), 50*time.Millisecond
	for since := began; ; pause = min(pause*3/2, time.Second) {
		done, err := look(since)
		switch outOfPatience := p.Patience > 0 && time.Since(began) > p.Patience; {
		case err == nil && done:
			return nil
		case err != nil && (outOfPatience || p.Passing == nil || !p.Passing(err)):
			return err
		case outOfPatience:
			return fmt.Errorf("%w for %s", ErrOutOfPatience, p.What)
		}
		if since = time.Now().Truncate(tick).Add(tick); p.Eager {
			since = time.Now().Add(pause)
		}
		if ended := app.Pause(ctx, time.Until(since)); ended != nil {
			return errors.Join(fmt.Errorf("waiting for %s: %w", p.What, ended), err)
		}
	}
}

// Delivery is what became of a write, as a read after it shows.
type Delivery int

// The deliveries.
const (
	// Lost means that the write had no effect, and can be sent again.
	Lost Delivery = iota
	// Blocked means that the write has to wait for something else, which uses up no try.
	Blocked
	// Landed means that the server has acted on it.
	Landed
)

// ErrNoEffect is the end of a Send whose write was lost each time.
var ErrNoEffect = errors.New("it had no effect")

// maxLost bounds how often a write is sent that is neither confirmed nor seen to land.
const maxLost = 4

// Send is for a write that must not arrive twice. verify is given the error of each send, and finds
// out what happened before anything is sent again. Its own error is final.
func Send(ctx context.Context, send func() error, verify func(sendErr error) (Delivery, error)) error {
	for lost := 0; ; {
		sendErr := send()
		delivery, err := verify(sendErr)
		if delivery == Lost {
			lost++
		}
		switch {
		case err != nil || delivery == Landed:
			return err
		case ctx.Err() != nil:
			return errors.Join(sendErr, ctx.Err())
		case lost == maxLost:
			return fmt.Errorf("%w in %d tries: %w", ErrNoEffect, lost, sendErr)
		}
	}
}
