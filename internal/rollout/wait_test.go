package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

// timeline gives the app as it is a number of seconds into the wait. The tests run on a fake clock.
type timeline func(second int) (app.Observation, error)

func web(change func(second int, web *app.Component)) timeline {
	return func(second int) (app.Observation, error) {
		component := app.Component{Key: "web", Expected: new(3), Ready: 3, Serving: 3}
		change(second, &component)
		return app.Observation{Facts: app.Facts{Components: []app.Component{component}}}, nil
	}
}

func always(observation app.Observation, err error) timeline {
	return func(int) (app.Observation, error) { return observation, err }
}

func problem(severity app.Severity) []app.Problem {
	return []app.Problem{{Severity: severity, Cause: app.CauseError}}
}

func TestWait(t *testing.T) {
	healthy := web(func(int, *app.Component) {})
	oneFails := web(func(_ int, c *app.Component) { c.Ready, c.FailedStarts, c.Problems = 2, 9, problem(app.Failing) })
	for name, test := range map[string]struct {
		timeline timeline
		tune     func(*rollout.Watch)
		seconds  int
		failure  string
	}{
		"ready instances prove stable":   {timeline: healthy, seconds: 5},
		"no instance needs no proof":     {timeline: web(func(_ int, c *app.Component) { c.Expected, c.Ready = new(0), 0 })},
		"untouched instances need none":  {timeline: healthy, tune: func(w *rollout.Watch) { w.Steady = map[string]bool{"web": true} }},
		"a later wave is not waited for": {timeline: oneFails, tune: func(w *rollout.Watch) { w.Skip = map[string]bool{"web": true} }},
		"old failures do not count":      {timeline: web(func(_ int, c *app.Component) { c.FailedStarts = 40 }), seconds: 5},
		"a later wave's failed controller does not count": {
			timeline: always(app.Observation{Facts: app.Facts{Master: app.Master{ID: "migrate", State: app.MasterFailed}}}, nil),
			tune:     func(w *rollout.Watch) { w.Skip = map[string]bool{"migrate": true} },
		},
		"a restart starts the proof again": {seconds: 9, timeline: web(func(s int, c *app.Component) {
			c.ReadyIDs = []string{"a", "b", fmt.Sprint("c", s >= 4)}
		})},
		"a loop that always looks ready": {seconds: 6 + 15, failure: "3 failed starts", timeline: web(func(s int, c *app.Component) {
			c.ReadyIDs, c.FailedStarts = []string{"a", "b", fmt.Sprint(s / 2)}, s/2
		})},
		"the live count is followed": {seconds: 15, timeline: web(func(s int, c *app.Component) {
			if s >= 2 {
				c.Expected, c.Ready = new(4), min(4, 3+s/10)
			}
		})},
		"a crash loop fails at once": {timeline: oneFails, failure: "wait.max_failures"},
		"a quorum outlasts the loop": {timeline: oneFails, tune: func(w *rollout.Watch) { w.Options.MinReady = new(2) }, seconds: 5},
		"a quorum is capped":         {timeline: healthy, tune: func(w *rollout.Watch) { w.Options.MinReady = new(9) }, seconds: 5},
		"a final problem":            {timeline: web(func(_ int, c *app.Component) { c.Problems = problem(app.Final) }), failure: "cannot succeed"},
		"a quorum of stale counts": {
			timeline: web(func(_ int, c *app.Component) { c.Stale = "x" }), tune: func(w *rollout.Watch) { w.Options.MinReady = new(1) },
			seconds: 600, failure: "timed out waiting for web to become ready",
		},
		"the old revision fails on while the controller lags": {seconds: 30, timeline: web(func(s int, c *app.Component) {
			if s < 30 {
				c.Stale, c.FailedStarts = "x", s
			}
		})},
		"the new one fails while it lags": {seconds: 30, failure: "30 failed starts", timeline: web(func(s int, c *app.Component) {
			if c.Ready, c.FailedStarts = 0, s; s < 30 {
				c.Stale = "x"
			} else {
				c.Problems = problem(app.Failing)
			}
		})},
		"a block that flickers": {seconds: 180, failure: "wait.blocked_for", timeline: web(func(s int, c *app.Component) {
			if c.Ready = 0; s%10 < 8 {
				c.Problems = problem(app.Blocked)
			}
		})},
		"a block while a node is added": {seconds: 600, failure: "timed out", timeline: web(func(_ int, c *app.Component) {
			c.Ready, c.Problems = 0, []app.Problem{{Severity: app.Blocked, ScalingUp: true}}
		})},
		"a job is waited for to its end": {seconds: 30, timeline: web(func(s int, c *app.Component) {
			if c.RunsToEnd = true; s >= 30 {
				c.Phase = app.PhaseCompleted
			}
		})},
		"until completed": {timeline: healthy, tune: func(w *rollout.Watch) { w.Options.UntilCompleted = true }, seconds: 600, failure: "web to complete"},
		"an address": {
			timeline: web(func(s int, c *app.Component) { c.AwaitsAddress = s < 20 }),
			tune:     func(w *rollout.Watch) { w.Options.LoadBalancers = true }, seconds: 20,
		},
		"a failover": {seconds: 40, timeline: func(s int) (app.Observation, error) {
			if s > 1 && s < 40 {
				return app.Observation{}, errors.New("no leader")
			}
			return healthy(s)
		}},
		"a server that stays away": {timeline: always(app.Observation{}, errors.New("no leader")), seconds: 600, failure: "no leader"},
		"lost rights":              {timeline: always(app.Observation{}, app.ErrDenied), failure: "access denied"},
		"deleted":                  {timeline: always(app.Observation{Gone: true}, nil), failure: "deleted"},
		"superseded":               {timeline: always(app.Observation{Superseded: "by 42"}, nil), failure: "by 42"},
		"stopped by someone":       {timeline: always(app.Observation{Facts: app.Facts{Phase: app.PhaseStopped}}, nil), failure: "stopped"},
		"stopped as declared":      {timeline: always(app.Observation{Facts: app.Facts{Phase: app.PhaseStopped, StopDeclared: true}}, nil)},
		"a killed master":          {timeline: always(app.Observation{Facts: app.Facts{Master: app.Master{State: app.MasterKilled}}}, nil), failure: "has failed"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
				defer cancel()
				start := time.Now()
				elapsed := func() int { return int(time.Since(start).Seconds()) }
				watch := rollout.Watch{
					Options: app.DefaultWait(),
					Observe: func(context.Context, time.Time) (app.Observation, error) { return test.timeline(elapsed()) },
				}
				if test.tune != nil {
					test.tune(&watch)
				}
				_, err := rollout.Wait(ctx, watch)
				if (err == nil) != (test.failure == "") || err != nil && !strings.Contains(err.Error(), test.failure) || elapsed() != test.seconds {
					t.Errorf("ended after %d s with %v, want %d s and %q", elapsed(), err, test.seconds, test.failure)
				}
			})
		})
	}
}

func TestAFailureWaitsForItsEvidence(t *testing.T) {
	late := app.Problem{Severity: app.Failing, Cause: app.CauseError, EvidenceLate: true}
	explained := app.Problem{Severity: app.Failing, Cause: app.CauseHealthCheckFailed}
	for name, test := range map[string]struct {
		// after is what holds from the fourth second on.
		after   []app.Problem
		seconds int
		cause   app.Cause
	}{
		"it comes":                 {[]app.Problem{explained}, 4, app.CauseHealthCheckFailed},
		"it never comes":           {[]app.Problem{late}, 15, app.CauseError},
		"the app looks well again": {nil, 15, app.CauseError},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			elapsed := func() int { return int(time.Since(start).Seconds()) }
			look := web(func(s int, c *app.Component) {
				if c.FailedStarts, c.Problems = 3, []app.Problem{late}; s >= 4 {
					c.Problems = test.after
				}
				c.Ready -= len(c.Problems)
			})
			result, err := rollout.Wait(t.Context(), rollout.Watch{
				Options: app.DefaultWait(),
				Observe: func(context.Context, time.Time) (app.Observation, error) { return look(elapsed()) },
			})
			if cause := app.StatusOf(result.Last.Facts, secrets.Redactor{Logs: true}).Cause; err == nil || elapsed() != test.seconds || cause != test.cause {
				t.Errorf("%s: ended after %d s with %v and the cause %q", name, elapsed(), err, cause)
			}
		})
	}
}
