package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

type progressKey struct{}

// WithProgress makes each wait under the context report its first look, and every later one whose counts or cause differ.
// The lines are redacted.
func WithProgress(ctx context.Context, report func(line string)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// Progress reports a line, if the context asks for them.
func Progress(ctx context.Context, redactor secrets.Redactor, line string) {
	if report, wanted := ctx.Value(progressKey{}).(func(string)); wanted {
		report(app.Clean(redactor.Message(line), app.MaxTextBytes))
	}
}

// blockGrace is how long a block goes unreported. Every new instance waits a moment for its place.
const blockGrace = 2 * time.Second

// progress remembers the last line of one wait.
type progress struct {
	last         string
	blockedSince time.Time
}

func (p *progress) note(ctx context.Context, facts app.Facts, waitingFor string) {
	line := p.withoutNewBlocks(facts).Headline()
	if line == p.last {
		return
	}
	if p.last = line; waitingFor != "" {
		line = fmt.Sprintf("%s Waiting for %s.", line, waitingFor)
	}
	Progress(ctx, secrets.Redactor{}.With(facts.Known), line)
}

func (p *progress) withoutNewBlocks(facts app.Facts) app.Facts {
	blocks := func(problem app.Problem) bool { return problem.Severity == app.Blocked }
	if !slices.ContainsFunc(facts.RankedProblems(), blocks) {
		p.blockedSince = time.Time{}
		return facts
	}
	if p.blockedSince = cmp.Or(p.blockedSince, time.Now()); time.Since(p.blockedSince) >= blockGrace {
		return facts
	}
	facts.Problems, facts.Components = slices.DeleteFunc(slices.Clone(facts.Problems), blocks), slices.Clone(facts.Components)
	for i, component := range facts.Components {
		facts.Components[i].Problems = slices.DeleteFunc(slices.Clone(component.Problems), blocks)
	}
	return facts
}
