package marathon

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

const podRecordings = "../marathon-1.11/"

var podServer = appdef.Server{Version: appdef.ParseVersion("1.11.26"), Role: "marathon"}

func parsePod(text string) (app.Spec, error) {
	documents, err := definition.Parse(text)
	if err != nil {
		return app.Spec{}, err
	}
	return PodFormat{}.Normalize(documents, "", nil)
}

func mustParsePod(t *testing.T, text string) app.Spec {
	t.Helper()
	spec, err := parsePod(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return spec
}

func podClient(t *testing.T) *Client {
	return connect(t, marathonstandin.New(t, marathonstandin.Options{Version: marathonstandin.Version111, Speed: 20}).URL()).Pods()
}

func TestRecordedPodRoundTrips(t *testing.T) {
	client := podClient(t)
	for _, line := range recorded[struct {
		Name      string
		Body, Pod json.RawMessage
	}](t, podRecordings+"pods-roundtrip.jsonl") {
		t.Run(line.Name, func(t *testing.T) {
			sent, err := parsePod(string(line.Body))
			if err == nil {
				_, err = client.Validate(t.Context(), creation(sent))
			}
			stopsLauncher := line.Name == "endpoint-without-networks" || line.Name == "bridge-without-container-port"
			if (err != nil) != (line.Pod == nil || stopsLauncher) {
				t.Fatalf("Marathon accepted it: %t, and the plan says: %v", line.Pod != nil, err)
			}
			if fault, is := errors.AsType[*definition.Error](err); is && len(fault.Path) == 0 {
				t.Errorf("the error names no place: %v", err)
			}
			if line.Pod == nil {
				return
			}
			answer, raw := mustParsePod(t, string(line.Pod)), expectNoDrift(t, sent, line.Pod, podServer)
			imported := mustParsePod(t, string(definition.Marshal((&liveApp{printed: line.Pod}).definition(podServer).Definition())))
			for name, comparison := range map[string]app.Comparison{
				"pasting the answer":           compare(sent, answer, raw),
				"the answer, with no server":   compare(sent, answer, nil),
				"the original, with no server": compare(answer, sent, nil),
				"the original after an import": compare(imported, sent, expectNoDrift(t, imported, line.Pod, podServer)),
				"its own normal form":          compare(sent, mustParsePod(t, string(definition.Marshal(sent.Objects[0].Normal))), nil),
			} {
				if change := (PodFormat{}).Classify(comparison); change.Action() != app.ActionNone {
					t.Errorf("%s plans %s: %v", name, change.Action(), comparison.Diffs)
				}
			}
		})
	}
}

// Each pair is planned against the recorded pod, and then carried out on the stand-in.
func TestRecordedPodChanges(t *testing.T) {
	for _, line := range recorded[struct {
		Name, Verdict               string
		Create, Stored, Body, After json.RawMessage
	}](t, podRecordings+"pods-changes.jsonl") {
		t.Run(line.Name, func(t *testing.T) {
			t.Parallel()
			want := line.Verdict
			switch {
			case line.Name == "id-in-body-differs":
				want = "delete" // Another id is another pod.
			case strings.HasPrefix(line.Name, "resident-role"):
				want = "refused" // Forced, it leaves the instances in the old role.
			case want == "refused" && strings.HasPrefix(line.Name, "resident-"):
				want = "recreate"
			case want == "none" && line.After != nil:
				want = "update"
			}
			from, client := mustParsePod(t, string(line.Create)), podClient(t)
			to, err := parsePod(string(line.Body))
			comparison := compare(from, to, expectNoDrift(t, from, line.Stored, podServer))
			write := app.Write{Ref: app.Ref{Spec: from, Memo: deploy(t, client, creation(from))}, Comparison: comparison, Change: PodFormat{}.Classify(comparison), Keys: to.Keys()}
			if err == nil {
				_, err = client.Validate(t.Context(), write)
			}
			if got := write.Change.Action().String(); err == nil && got != want || err != nil && want != "refused" {
				t.Fatalf("the plan says %s (%v), want %s", got, err, want)
			}
			if line.After != nil && err == nil {
				expectNoDrift(t, to, line.After, podServer)
			}
			if err == nil {
				deploy(t, client, write)
			}
		})
	}
}

func TestPodChangesCost(t *testing.T) {
	pod := func(container, rest string) app.Spec {
		return mustParsePod(t, `{id: /shop/pod, containers: [{name: web, `+container+`}], `+rest+`}`)
	}
	const plain, data = `resources: {}`, `volumes: [{name: data, persistent: {size: 10}}], `
	const mounting = `volumeMounts: [{name: data, mountPath: data}], `
	for _, test := range []struct {
		from, to app.Spec
		want     app.Action
	}{
		{pod(plain, ``), pod(`resources: {cpus: 1.0, disk: 0}, labels: {}`, `scheduling: {backoff: {}, upgrade: {}}, scaling: {kind: fixed}`), app.ActionNone},
		{pod(plain, ``), pod(plain, `scheduling: {killSelection: OLDEST_FIRST}`), app.ActionUpdate},
		{pod(plain, ``), pod(plain, `scaling: {kind: fixed, instances: 2}, executorResources: {mem: 64}`), app.ActionScale},
		{pod(plain, ``), pod(plain, `scheduling: {killSelection: OLDEST_FIRST, upgrade: {minimumHealthCapacity: 0}}`), app.ActionRestart},
		{pod(plain, ``), pod(plain, `networks: [{mode: host}]`), app.ActionRestart},
		{pod(mounting+plain, data), pod(mounting+plain, data+`executorResources: {mem: 64}`), app.ActionRecreate},
		{pod(mounting+plain, data), pod(mounting+`resources: {mem: 96}`, data+`executorResources: {mem: 64}`), app.ActionRestart},
	} {
		comparison := compare(test.from, test.to, nil)
		if got := (PodFormat{}).Classify(comparison).Action(); got != test.want {
			t.Errorf("%v plans %s, want %s", comparison.Diffs, got, test.want)
		}
	}
}

// podPlayer answers as Marathon did. Each look gets the next status that was recorded before the next write.
type podPlayer struct {
	mutex    sync.Mutex
	calls    []call
	position int
}

func (c call) writesPod() bool {
	return (c.Method == http.MethodPost || c.Method == http.MethodPut) && c.Status < http.StatusMultipleChoices && strings.HasPrefix(c.Path, "/v2/pods")
}

func (p *podPlayer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	answer := map[string]json.RawMessage{"/v2/deployments": []byte(`[]`), "/v2/queue": []byte(`{"queue": []}`), "/v2/info": []byte(`{"version": "1.11.26", "leader": "leader:8080"}`)}
	for _, c := range p.calls[:p.position+1] {
		var pod struct{ ID, Version string }
		if path, _, _ := strings.Cut(c.Path, "?"); c.Method == http.MethodGet && c.Status == http.StatusOK {
			answer[path] = c.Response
		} else if c.writesPod() && json.Unmarshal(c.Response, &pod) == nil {
			answer["/v2/pods"+pod.ID+"::versions/"+pod.Version] = c.Response
		}
	}
	_, _ = w.Write(answer[r.URL.Path])
}

// advance moves on to the next look, and reports whether there is one.
func (p *podPlayer) advance() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for i := p.position + 1; i < len(p.calls) && !p.calls[i].writesPod() && (p.calls[i].Method != http.MethodDelete || strings.Contains(p.calls[i].Path, "::")); i++ {
		if c := p.calls[i]; c.Status == http.StatusOK && (strings.HasSuffix(c.Path, "::status") || strings.HasPrefix(c.Path, "/v2/queue")) {
			p.position = i
			return true
		}
	}
	return false
}

// TestWaitAgainstRecordedPodScenarios runs the real wait for each write of a scenario, over every recorded look.
// In pod-missing-and-clashes no rollout was watched.
func TestWaitAgainstRecordedPodScenarios(t *testing.T) {
	const ok, unwatched = "deployed", ""
	for name, want := range map[string][]string{
		"create-and-delete":         {ok},
		"update-and-scale":          {ok, ok, ok, ok, ok},
		"resident":                  {ok, ok, ok},
		"kill-instance":             {ok},
		"container-finishes":        {ok, "max_failures|failed (error)|exited with code 0"},
		"crash-loop":                {"max_failures|failed (error)|container web on|exited with code 1|Command exited with status 1"},
		"crash-loop-on-update":      {unwatched, "max_failures|partial (error)|1 outdated|container web on", ok},
		"health-check-fails":        {"max_failures|failed (health_check_failed)|container web on"},
		"image-missing":             {"max_failures|failed (artifact_unavailable)|pull no-such-image"},
		"no-offer":                  {"blocked_for|failed (unschedulable)|too few cpus for 99.1"},
		"unreachable":               {"blocked_for|failed (node_lost)|TASK_UNREACHABLE"},
		"endpoint-without-networks": {"blocked_for|failed (unschedulable)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			player := &podPlayer{calls: recorded[call](t, podRecordings+"scenarios/pod-"+name+".jsonl")}
			server := httptest.NewServer(player)
			defer server.Close()
			client := connect(t, server.URL).Pods()
			for i := 0; len(want) > 0; i++ {
				if !player.calls[i].writesPod() {
					continue
				}
				if player.position = i; want[0] != unwatched {
					got := player.wait(t, client, mustParsePod(t, string(player.calls[i].Body)))
					if slices.ContainsFunc(strings.Split(want[0], "|"), func(part string) bool { return !strings.Contains(got, part) }) {
						t.Errorf("the wait after the write at %d ms gave %q, want %q", player.calls[i].MS, got, want[0])
					}
				}
				want = want[1:]
			}
		})
	}
}

func (p *podPlayer) wait(t *testing.T, client *Client, spec app.Spec) string {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	options := app.DefaultWait()
	options.StableFor, options.BlockedFor, options.MaxFailures = 0, time.Second, 2
	if strings.HasSuffix(t.Name(), "health-check-fails") || strings.HasSuffix(t.Name(), "container-finishes") {
		options.MaxFailures = 1 // These recordings end before a third launch.
	}
	ref := app.Ref{Spec: spec}
	seen, err := rollout.Wait(ctx, rollout.Watch{Options: options, Observe: func(ctx context.Context, _ time.Time) (seen app.Observation, err error) {
		// A look that the wait would accept, or that shows no trouble, is passed over while later ones follow.
		for more := true; more && err == nil; {
			more = p.advance()
			seen, err = client.Observe(ctx, ref, app.Query{Since: time.Now(), Waiting: true})
			if ref.Memo = seen.Memo; err == nil && app.Troubled(seen.Facts.Components[0].Problems) && seen.Facts.Components[0].FailedStarts > 0 {
				break
			}
		}
		return seen, err
	}})
	if err == nil {
		return string(seen.Last.Facts.State())
	}
	if seen.Last == nil {
		return err.Error()
	}
	return err.Error() + "\n" + app.StatusOf(seen.Last.Facts, secrets.Redactor{}).Diagnostics
}

func TestACrashLoopIsNotDeployedWhileItIsStable(t *testing.T) {
	stable := 0
	for _, c := range recorded[call](t, podRecordings+"scenarios/pod-crash-loop.jsonl") {
		var status struct {
			health.Pod
			Status      string
			LastUpdated time.Time
		}
		// Until its first crash nothing tells the pod from a healthy one.
		if json.Unmarshal(c.Response, &status) != nil || status.Status != "STABLE" || c.MS < 1000 {
			continue
		}
		stable++
		view := health.View{App: status.App(nil, func(health.Stamp) bool { return false }), Now: status.LastUpdated}
		if state := view.Component().State(); state != app.StateFailed {
			t.Errorf("at %d ms the pod is %s", c.MS, state)
		}
	}
	if stable == 0 {
		t.Error("the recording has no STABLE look after a crash")
	}
}
