package lifecycle_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/secrets"
	"terraform-provider-appdeploy/internal/test/fakeplatform"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// pipeline calls the lifecycle in Terraform's order, and keeps only what Terraform would between calls.
type pipeline struct {
	t       failer
	ctx     context.Context
	server  *fakeplatform.Server
	config  lifecycle.Arguments
	secrets secrets.Values
	state   *lifecycle.State
	// said collects the warnings and the error of the latest command.
	said string
}

func newPipeline(ctx context.Context, t failer, format fakeplatform.Format) *pipeline {
	return &pipeline{t: t, ctx: ctx, server: fakeplatform.New(format), config: lifecycle.Arguments{Wait: app.DefaultWait()}}
}

// scenario runs on a fake clock, so waits take no time.
func scenario(t *testing.T, name string, run func(p *pipeline)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { run(newPipeline(t.Context(), t, fakeplatform.Format{})) })
	})
}

func (p *pipeline) resource() *lifecycle.Resource {
	return &lifecycle.Resource{Type: "appdeploy_fake", Format: p.server.Format, Connect: func() (app.Client, error) { return p.server, nil }}
}

func (p *pipeline) note(warnings []app.Warning, err error) {
	p.said += fmt.Sprintln(warnings)
	if err != nil {
		p.said += err.Error()
	}
}

func (p *pipeline) save(result lifecycle.Result, err error) error {
	p.t.Helper()
	p.note(result.Warnings, err)
	if p.state = result.State; p.state != nil {
		data, _ := p.resource().EncodeRecord(*p.state)
		record, decodeErr := p.resource().DecodeRecord(data, p.state.Arguments)
		if decodeErr != nil {
			p.t.Fatalf("%v", decodeErr)
		}
		p.state.Record = record
	}
	return err
}

func (p *pipeline) plan() (lifecycle.Plan, error) {
	p.said = ""
	if p.state != nil {
		if err := p.save(p.resource().Refresh(p.ctx, *p.state)); err != nil {
			return lifecycle.Plan{}, err
		}
	}
	var plan lifecycle.Plan
	var err error
	if values := (lifecycle.Secrets{Values: p.secrets}); p.state == nil {
		plan, err = p.resource().PlanCreate(p.ctx, p.config, values)
	} else {
		plan, err = p.resource().PlanUpdate(p.ctx, *p.state, p.config, values)
	}
	p.note(plan.Warnings, err)
	return plan, err
}

func (p *pipeline) carryOut(plan lifecycle.Plan) error {
	request := lifecycle.Request{Wanted: p.config, Secrets: lifecycle.Secrets{Values: p.secrets}, Planned: &plan.LastChange, Timeout: 10 * time.Minute}
	if plan.Replace {
		if _, err := p.resource().Destroy(p.ctx, *p.state, ""); err != nil {
			return err
		}
		p.state = nil
	}
	if p.state == nil {
		return p.save(p.resource().Create(p.ctx, request))
	}
	if plan.KeepText && (!plan.Acts || !request.Secrets.LacksAnyOf(p.state.Definition)) {
		request.Wanted.Definition = p.state.Definition
	}
	if plan.Acts {
		return p.save(p.resource().Update(p.ctx, *p.state, request))
	}
	if fmt.Sprint(request.Wanted) == fmt.Sprint(p.state.Arguments) {
		return nil
	}
	return p.save(p.resource().Reconfigure(*p.state, request.Wanted))
}

func (p *pipeline) try(text string) error {
	p.config.Definition = text
	plan, err := p.plan()
	if err != nil {
		return err
	}
	return p.carryOut(plan)
}

// apply must succeed, with exactly these writes, and leave an empty plan.
func (p *pipeline) apply(text string, writes ...string) {
	p.t.Helper()
	if err := p.try(text); err != nil {
		p.t.Fatalf("apply: %v", err)
	}
	said := p.said
	p.expectWrites(writes...)
	p.expectPlan("")
	p.said = said
}

// deploy is an apply that sets a scene.
func (p *pipeline) deploy(text string) {
	p.t.Helper()
	if err := p.try(text); err != nil {
		p.t.Fatalf("apply: %v", err)
	}
	p.server.Writes()
}

func (p *pipeline) applyFails(text string, words ...string) {
	p.t.Helper()
	if p.try(text) == nil {
		p.t.Fatalf("the apply was green")
	}
	p.expectSaid(words...)
}

// killedApply makes its writes, and saves nothing.
func (p *pipeline) killedApply(text string) {
	before := *p.state
	_ = p.try(text)
	p.state = &before
}

// expectPlan takes "" for an empty plan.
func (p *pipeline) expectPlan(action string) lifecycle.Plan {
	p.t.Helper()
	plan, err := p.plan()
	got := plan.LastChange.Action.String()
	if !plan.Acts && plan.KeepText {
		got = ""
	}
	if err != nil || got != action {
		p.t.Fatalf("planned %q %v (%v), want %q", got, plan.LastChange, err, action)
	}
	return plan
}

func (p *pipeline) expectWrites(want ...string) {
	p.t.Helper()
	if got := p.server.Writes(); !slices.Equal(got, want) {
		p.t.Fatalf("wrote %q, want %q", got, want)
	}
}

func (p *pipeline) expectSaid(words ...string) {
	p.t.Helper()
	for _, word := range words {
		if !strings.Contains(p.said, word) {
			p.t.Fatalf("%q is not in: %s", word, p.said)
		}
	}
}

func (p *pipeline) expectField(key, name string, want definition.Node) {
	p.t.Helper()
	if got := p.server.Field(key, name); !definition.Equal(got, want) {
		p.t.Fatalf("%s has %s %v, want %v", key, name, got, want)
	}
}

func (p *pipeline) adopt(id string) {
	p.t.Helper()
	if err := p.save(p.resource().Import(p.ctx, id)); err != nil {
		p.t.Fatalf("import: %v", err)
	}
}

func (p *pipeline) ignore(paths ...string) {
	p.config.Ignore = nil
	for _, path := range paths {
		pattern, _ := definition.ParsePattern(path)
		p.config.Ignore = append(p.config.Ignore, pattern)
	}
}

// failOn breaks every operation of that name.
func (p *pipeline) failOn(operation string) {
	p.server.Fault = func(asked string) error {
		if asked == operation {
			return fmt.Errorf("cannot %s", asked)
		}
		return nil
	}
}
