package marathon

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

type call struct {
	MS, Status     int
	Method, Path   string
	Body, Response json.RawMessage
}

func (c call) writesApp() bool {
	return c.Method != http.MethodGet && c.Status < http.StatusMultipleChoices && strings.HasPrefix(c.Path, "/v2/apps")
}

// TestWaitAgainstRecordedScenarios runs the real wait, on a simulated clock, for each write of a scenario. It sees
// what a real Marathon answered from then until the next write, and the last of that from then on.
// The scenarios server, missing-app and service-port-taken have no rollout to wait for.
func TestWaitAgainstRecordedScenarios(t *testing.T) {
	const ok = "deployed"
	for name, want := range map[string][]string{
		"create-healthy":                  {ok},
		"create-by-put":                   {ok},
		"rolling-restart":                 {ok, ok, ok},
		"rolling-restart-in-place":        {ok, ok},
		"scale":                           {ok, ok, ok, ok},
		"resident":                        {ok, ok, ok, ok},
		"delete":                          {ok},
		"crash-loop":                      {"max_failures|failed (error)|Command exited with status 1", ok},
		"crash-loop-on-update":            {ok, "max_failures|partial (error): 0 of 2 instances ready, 2 outdated"},
		"crash-loop-without-health-check": {"max_failures|failed (error)|exited with code 1"},
		"exits-zero":                      {"max_failures|failed (error)|exited with code 0"},
		"out-of-memory":                   {"failed (out_of_memory)|Memory limit exceeded: Requested: 64MB"},
		"image-missing":                   {"failed (artifact_unavailable)|manifest unknown"},
		"health-check-fails-http":         {"failed (health_check_failed)|500 Internal Server Error"},
		"health-check-fails-mesos":        {"max_failures|failed (health_check_failed)"},
		"health-check-without-port":       {"failed (health_check_failed)|effectivePort"},
		"readiness-check-fails":           {"timed out|readiness check with HTTP 500"},
		"task-unreachable":                {"blocked_for|failed (node_lost)|TASK_UNREACHABLE"},
		"no-offer-constraint":             {"blocked_for|partial (unschedulable): 3 of 4|3 of 3 offers did not meet a constraint|hostname:UNIQUE"},
		"no-offer-resources": {
			"blocked_for|3 of 3 offers had too little memory for 100000 MiB (InsufficientMemory)",
			"blocked_for|3 of 3 offers had too few cpus for 64",
			"blocked_for|3 of 3 offers had no resources of a role|slave_public",
		},
		"locked-and-force":                                  {"timed out", "timed out", "timed out", ok},
		"deployment-cancel":                                 {ok, "was cancelled|2 outdated", "was cancelled", ok},
		"deployment-rollback":                               {ok, "someone else changed /web-19 or rolled it back"},
		"deployment-rollback-of-create":                     {"deleted during the wait"},
		"made-again-after-delete":                           {"timed out", "timed out"},
		"other-settings":                                    {ok, ok, "blocked_for|failed (unschedulable)|a Mesos role and principal"},
		"../../marathon-1.11/scenarios/deployment-rollback": {ok, "someone else changed /web or rolled it back", ok},
		"../../marathon-1.11/scenarios/health-check-fails-mesos-after-grace": {"failed (health_check_failed)"},
		"standby-and-failover": {"blocked_for|failed (unschedulable)"},
	} {
		t.Run(name, func(t *testing.T) {
			calls := recorded[call](t, "scenarios/"+name+".jsonl")
			p := &player{t: t, calls: calls}
			for i := 0; len(want) > 0; i++ {
				if !calls[i].writesApp() || calls[i].Method == http.MethodDelete {
					continue
				}
				var got string
				synctest.Test(t, func(*testing.T) { got = p.wait(i) })
				if slices.ContainsFunc(strings.Split(want[0], "|"), func(part string) bool { return !strings.Contains(got, part) }) {
					t.Errorf("the wait after the write at %d ms gave %q, want %q", calls[i].MS, got, want[0])
				}
				want = want[1:]
			}
		})
	}
}

type player struct {
	t     *testing.T
	calls []call
	ref   app.Ref
	last  health.App
}

func (p *player) decode(raw json.RawMessage, into any) {
	if err := json.Unmarshal(raw, into); err != nil {
		p.t.Error(err)
	}
}

func (p *player) wait(index int) string {
	write := p.calls[index]
	if strings.Contains(string(write.Body), `"id"`) {
		p.ref.Spec = mustParse(p.t, string(write.Body))
	} else if write.Method == http.MethodPut {
		var scale struct{ Instances json.Number }
		p.decode(write.Body, &scale)
		p.ref.Spec.Objects[0].Normal["instances"] = scale.Instances
	}
	var result struct {
		Version      health.Stamp
		DeploymentID string
		Deployments  []health.DeploymentRef
	}
	p.decode(write.Response, &result)
	id, records := p.ref.Spec.Objects[0].Key, readMemo(p.ref.Memo)
	past := records[id]
	effect := health.Keeps
	if strings.HasSuffix(write.Path, "/restart") {
		effect = health.Restarts
	}
	past.wrote(p.last, result.Version, append(health.DeploymentIDs(result.Deployments), result.DeploymentID), effect)
	p.ref.Memo = app.WriteMemo(memo{id: past})

	later := p.calls[index+1:]
	if end := slices.IndexFunc(later, call.writesApp); end >= 0 {
		later = later[:end]
	}
	time.Sleep(time.Until(result.Version.Time))
	ctx, cancel := context.WithTimeout(context.Background(), 4*time.Minute)
	defer cancel()
	seen, err := rollout.Wait(ctx, rollout.Watch{Options: app.DefaultWait(), Observe: func(ctx context.Context, since time.Time) (app.Observation, error) {
		return p.observe(ctx, since, id, later, write.MS+int(time.Since(result.Version.Time).Milliseconds()))
	}})
	if err == nil {
		return string(seen.Last.Facts.State())
	}
	if seen.Last == nil {
		return err.Error()
	}
	return err.Error() + "\n" + app.StatusOf(seen.Last.Facts, secrets.Redactor{Logs: true}).Diagnostics
}

// observe gives a client the answers of that moment in advance, so that it needs no server.
func (p *player) observe(ctx context.Context, since time.Time, id string, calls []call, now int) (app.Observation, error) {
	var answers struct {
		App   *liveApp
		Queue []health.QueueEntry
	}
	for _, c := range calls {
		switch path, _, _ := strings.Cut(c.Path, "?"); {
		case c.Method != http.MethodGet:
		case c.MS > now && (answers.App != nil || path == "/v2/queue"):
		case path == "/v2/apps"+id && c.Status == http.StatusNotFound:
			return app.Observation{Gone: true}, nil
		case path == "/v2/apps"+id:
			answers.App = nil
			p.decode(c.Response, &answers)
		case path == "/v2/queue":
			answers.Queue = nil
			p.decode(c.Response, &answers)
		}
	}
	if answers.App == nil {
		return app.Observation{}, errors.New("the app was not polled")
	}
	p.last = answers.App.App
	queue := map[string]*health.QueueEntry{}
	for i, entry := range answers.Queue {
		queue[entry.App.ID] = &answers.Queue[i]
	}
	client := &Client{}
	preload(ctx, &client.info, serverInfo{Version: "1.8.244", Leader: "leader:8080"})
	preload(ctx, &client.list, listing{id: answers.App})
	preload(ctx, &client.queue, queue)
	seen, err := client.Observe(ctx, p.ref, app.Query{Since: since, Waiting: true})
	p.ref.Memo = seen.Memo
	return seen, err
}

func preload[T any](ctx context.Context, snapshot *app.Snapshot[T], value T) {
	_, _ = snapshot.Get(ctx, time.Time{}, func(context.Context) (T, error) { return value, nil })
}
