package marathonstandin

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type recordedCall struct {
	Milliseconds       int `json:"ms"`
	Method, Path, Note string
	Node               string
	Body               json.RawMessage
	Status             int
	Headers            map[string]string
	Response           any
}

// isPoll reports whether a call watched a rollout. What one of those saw depends on its very millisecond.
func (c recordedCall) isPoll() bool {
	return c.Method == http.MethodGet && c.Status == http.StatusOK &&
		(c.Path == "/v2/deployments" || strings.HasPrefix(c.Path, "/v2/queue") || strings.Contains(c.Path, "embed=app."))
}

// TestReplayScenarios sends every recorded call over HTTP. Each answer must equal the recorded one, or come to equal it
// as simulated time goes on. Of a run of polls, that holds for those with a note and for the last of each route; the
// others caught a passing moment, and only their definition is compared.
func TestReplayScenarios(t *testing.T) {
	files, err := filepath.Glob(sharedPath(t, "recordings/marathon/scenarios/*.jsonl"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	settings := map[string]Options{
		"standby-and-failover": {Nodes: 2},
		"other-settings":       {Bare: true, DefaultNetwork: "overlay", MaxServicePort: 10003, MaxDeployments: 2, Username: "u", Password: "p"},
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".jsonl")
		t.Run(name, func(t *testing.T) {
			r := replay{t: t, sim: simulate(t, settings[name]), ids: map[string]string{}}
			calls := readLines[recordedCall](t, file)
			for n, call := range calls {
				if _, known := unreproduced[fmt.Sprintf("%s@%d", name, call.Milliseconds)]; !known {
					r.play(call, !call.isPoll() || call.Note != "" || lastOfRun(calls[n:]))
				}
			}
		})
	}
}

func TestReplayRoles(t *testing.T) {
	for name, version := range map[string]Version{"roles": Version111, "roles-enforced": Version111, "roles-resident": Version111, "roles-1.9.109": Version19} {
		t.Run(name, func(t *testing.T) {
			r := replay{t: t, sim: simulate(t, Options{Version: version}), ids: map[string]string{}}
			for _, call := range readLines[recordedCall](t, sharedPath(t, "recordings/marathon-1.11/scenarios/"+name+".jsonl")) {
				if call.Path == "/v2/info" {
					call.Response.(tree)["version"] = string(version) // The recorded build has a commit count for a patch number.
				}
				r.play(call, true)
				r.sim.wait(time.Second)
			}
		})
	}
}

func TestReplayAppsOn111(t *testing.T) {
	for _, name := range []string{"deployment-rollback", "health-check-fails-mesos-after-grace"} {
		t.Run(name, func(t *testing.T) {
			r := replay{t: t, sim: simulate(t, Options{Version: Version111}), ids: map[string]string{}}
			calls := readLines[recordedCall](t, sharedPath(t, "recordings/marathon-1.11/scenarios/"+name+".jsonl"))
			for n, call := range calls {
				r.play(call, call.Method != http.MethodGet || n == len(calls)-1)
				r.sim.wait(time.Second)
			}
		})
	}
}

// unreproduced lists the recorded calls that the stand-in answers otherwise, by scenario and millisecond.
var unreproduced = map[string]string{
	"standby-and-failover@2885": "the old leader still answered after it had resigned; here the handover is instant",
	"standby-and-failover@3556": "an empty 500 during the handover, which the fault proxy can inject",
}

func lastOfRun(calls []recordedCall) bool {
	for _, later := range calls[1:] {
		if !later.isPoll() {
			break
		}
		if later.Path == calls[0].Path {
			return false
		}
	}
	return true
}

type replay struct {
	t   *testing.T
	sim *simulation
	ids map[string]string // the recording's deployment ids and versions, to the stand-in's
}

func (r replay) play(call recordedCall, exact bool) {
	recorded := steady(call, call.Response)
	for waited := time.Duration(0); ; waited += tick {
		response, body := r.send(call)
		got := steady(call, body)
		if !exact {
			r.expectSameDefinition(call, body)
			return
		}
		if response.StatusCode == call.Status && cmp.Equal(recorded, got) {
			r.learnIDs(call, response, body)
			return
		}
		if call.Method != http.MethodGet || waited > 15*time.Second {
			r.t.Fatalf("%s %s at %d ms gave %d, recorded %d (-recorded +stand-in):\n%s",
				call.Method, call.Path, call.Milliseconds, response.StatusCode, call.Status, cmp.Diff(recorded, got))
		}
		r.sim.wait(tick)
	}
}

// answerHead is an answer without its body.
type answerHead struct {
	StatusCode int
	Header     http.Header
}

func (r replay) send(call recordedCall) (answerHead, any) {
	path, body := call.Path, string(call.Body)
	_ = json.Unmarshal(call.Body, &body) // a recorded string is the raw text
	for recorded, own := range r.ids {
		path, body = strings.ReplaceAll(path, recorded, own), strings.ReplaceAll(body, recorded, own)
	}
	node := map[string]int{"b": 1}[call.Node]
	request, err := http.NewRequestWithContext(r.t.Context(), call.Method, r.sim.URLs()[node]+path, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	if !strings.Contains(call.Note, "text/plain") {
		request.Header.Set("Content-Type", "application/json")
	}
	if !strings.Contains(call.Note, "no credentials") {
		request.SetBasicAuth("u", "p")
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	return answerHead{response.StatusCode, response.Header}, parseAnswer(string(answer))
}

func (r replay) learnIDs(call recordedCall, response answerHead, body any) {
	for name := range call.Headers {
		if response.Header.Get(name) == "" {
			r.t.Errorf("%s %s at %d ms lacks the header %s", call.Method, call.Path, call.Milliseconds, name)
		}
	}
	recorded, _ := call.Response.(tree)
	if version, ok := recorded["version"].(string); ok && call.Method != http.MethodGet {
		r.ids[version] = body.(tree)["version"].(string)
	}
	if id := call.Headers["Marathon-Deployment-Id"]; id != "" {
		r.ids[id] = response.Header.Get("Marathon-Deployment-Id")
	}
}

func (r replay) expectSameDefinition(call recordedCall, body any) {
	recorded, _ := call.Response.(tree)
	if child(recorded, "app") == nil {
		return
	}
	want, got := convert[tree](recorded["app"]), child(body.(tree), "app")
	for _, definition := range []tree{want, got} {
		drop(definition, "tasks", "deployments", "lastTaskFailure", "taskStats", "readinessCheckResults",
			"tasksStaged", "tasksRunning", "tasksHealthy", "tasksUnhealthy")
	}
	expectSame(r.t, fmt.Sprintf("the definition at %d ms", call.Milliseconds), want, got)
}

var hostPort = regexp.MustCompile(`"ports":\[3[12]\d{3}\]`)

// steady hides, besides ids and times, assigned host ports and the figures that count time or offers.
func steady(call recordedCall, answer any) any {
	answer = parseAnswer(hostPort.ReplaceAllString(string(encode(answer)), `"ports":["ASSIGNED"]`))
	body, _ := answer.(tree)
	switch {
	case call.Status == http.StatusBadRequest:
		drop(body, "details") // the JSON parser's own words
	case call.Path == "/v2/info" && body != nil:
		info := convert[serverInfo](body)
		info.BuildRef, info.ZooKeeper.URL = "", ""
		answer = convert[tree](info)
	}
	hideClocks(answer)
	return masked(answer, "")
}

func hideClocks(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			hideClocks(item)
		}
	case tree:
		drop(v, "timeLeftSeconds", "averageSeconds", "medianSeconds", "consecutiveFailures",
			"processedOffersCount", "unusedOffersCount", "rejectSummaryLaunchAttempt", "ranges")
		for _, item := range v {
			hideClocks(item)
		}
	}
}
