package marathonstandin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestReplayPodRoundTrips(t *testing.T) {
	for _, c := range readLines[struct {
		Name   string
		Body   json.RawMessage
		Status int
		Pod    tree
	}](t, sharedPath(t, "recordings/marathon-1.11/pods-roundtrip.jsonl")) {
		t.Run(c.Name, func(t *testing.T) {
			status, answer := simulate(t, Options{Version: Version111}).call(http.MethodPost, "/v2/pods", string(c.Body))
			if status != c.Status {
				t.Fatalf("got %d %v, recorded %d", status, answer, c.Status)
			}
			if c.Pod != nil {
				expectSame(t, "the pod", c.Pod, answer)
			}
		})
	}
}

func TestReplayPodChanges(t *testing.T) {
	for _, c := range readLines[struct {
		Name, Query, Verdict string
		Create, Body         json.RawMessage
		Stored, After        tree
		Status               int
		Moved                []string
	}](t, sharedPath(t, "recordings/marathon-1.11/pods-changes.jsonl")) {
		t.Run(c.Name, func(t *testing.T) {
			sim, id := simulate(t, Options{Version: Version111}), c.Stored["id"].(string)
			sim.call(http.MethodPost, "/v2/pods", string(c.Create))
			sim.wait(5 * time.Second)
			before, version := sim.TaskIDs(id), sim.stored(id).Version
			if status, answer := sim.call(http.MethodPut, "/v2/pods"+id+"?"+c.Query, string(c.Body)); status != c.Status {
				t.Fatalf("got %d %v, recorded %d", status, answer, c.Status)
			}
			sim.wait(5 * time.Second)
			after := sim.TaskIDs(id)
			restarted := len(after) > 0 && !slices.ContainsFunc(after, func(task string) bool { return slices.Contains(before, task) })
			if moved := sim.stored(id).Version != version; restarted != (c.Verdict == "restart") || moved != (len(c.Moved) > 0) {
				t.Errorf("restarted: %t, new version: %t, recorded %s", restarted, moved, c.Verdict)
			}
			if _, pod := sim.call(http.MethodGet, "/v2/pods"+id, ""); c.After != nil {
				expectSame(t, "the pod", c.After, pod)
			}
		})
	}
}

// outline keeps of a pod's status what does not depend on the order of two containers' updates.
func outline(status any) string {
	body, _ := status.(tree)
	var instances []string
	for _, instance := range children(body, "instances") {
		instances = append(instances, fmt.Sprint(instance["status"], children(instance, "containers")[0]["status"]))
	}
	slices.Sort(instances)
	return fmt.Sprint(body["status"], instances, len(children(body, "terminationHistory")))
}

// Each write must get the recorded status code, and the pod must come to the last status that was recorded before the next.
func TestReplayPodScenarios(t *testing.T) {
	files, _ := filepath.Glob(sharedPath(t, "recordings/marathon-1.11/scenarios/pod-*.jsonl"))
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			sim := simulate(t, Options{Version: Version111})
			var last *recordedCall
			reach := func() {
				for waited := time.Duration(0); last != nil; waited += tick {
					_, got := sim.call(http.MethodGet, last.Path, "")
					if outline(got) == outline(last.Response) {
						last = nil
					} else if sim.wait(tick); waited > 15*time.Second {
						t.Fatalf("at %d ms: got %s, recorded %s", last.Milliseconds, outline(got), outline(last.Response))
					}
				}
			}
			for _, call := range readLines[recordedCall](t, file) {
				switch {
				case strings.HasSuffix(call.Path, "pod::status") && call.Status == http.StatusOK:
					last = &call
				case call.Method == http.MethodGet, call.Method == http.MethodHead, strings.Contains(call.Path, "::instances"), strings.HasPrefix(call.Path, "/v2/queue"):
				default:
					reach()
					for waited := time.Duration(0); call.Status != http.StatusConflict && len(sim.deployments) > 0 && waited < 5*time.Second; waited += tick {
						sim.wait(tick) // The recording left out the polls that saw the deployment end.
						sim.AppIDs()
					}
					body := string(call.Body)
					_ = json.Unmarshal(call.Body, &body) // a recorded string is the raw text
					if status, answer := sim.call(call.Method, call.Path, body); status != call.Status {
						t.Fatalf("%s %s at %d ms gave %d %v, recorded %d", call.Method, call.Path, call.Milliseconds, status, answer, call.Status)
					}
				}
			}
			reach()
		})
	}
}

func TestAnEndpointWithoutNetworksStopsEveryLaunch(t *testing.T) {
	sim := simulate(t, Options{Version: Version111})
	sim.call(http.MethodPost, "/v2/pods", `{"id": "/bare", "containers": [{"name": "web", "resources": {}, "endpoints": [{"name": "http"}]}]}`)
	sim.wait(time.Second)
	sim.call(http.MethodDelete, "/v2/pods/bare?force=true", "")
	status, _ := sim.call(http.MethodPost, "/v2/apps", `{"id": "/other", "cmd": "sleep 600"}`)
	if sim.wait(5 * time.Second); status != http.StatusCreated || sim.Launches("/other") != 0 {
		t.Errorf("the app got %d, and %d launches", status, sim.Launches("/other"))
	}
}
