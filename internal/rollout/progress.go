package rollout

import (
	"context"
	"fmt"

	"terraform-provider-appdeploy/internal/app"
)

type progressKey struct{}

// WithProgress makes each wait under the context report its first look, and every later one whose counts or cause differ.
// A line holds none of the platform's or the app's words, so it needs no redaction.
func WithProgress(ctx context.Context, report func(line string)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// progress remembers the last line of one wait.
type progress struct {
	last string
}

func (p *progress) note(ctx context.Context, facts app.Facts, waitingFor string) {
	report, wanted := ctx.Value(progressKey{}).(func(string))
	if !wanted {
		return
	}
	line := facts.Headline()
	if line == p.last {
		return
	}
	if p.last = line; waitingFor != "" {
		line = fmt.Sprintf("%s Waiting for %s.", line, waitingFor)
	}
	report(line)
}
