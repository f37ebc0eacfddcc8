package marathonstandin

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// sharedPath finds a file in the folder of recordings and corpus that may lie beside the checkout.
func sharedPath(t *testing.T, name string) string {
	t.Helper()
	const dir = "../../../../../shared"
	if _, err := os.Stat(filepath.Join(dir, "recordings/marathon")); errors.Is(err, fs.ErrNotExist) {
		t.Skipf("no recordings of a real Marathon in %s", dir)
	}
	return filepath.Join(dir, name)
}

func readLines[T any](t *testing.T, path string) []T {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	var lines []T
	for decoder := json.NewDecoder(bufio.NewReader(file)); decoder.More(); {
		var line T
		if err := decoder.Decode(&line); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
	return lines
}

// simulation is a stand-in whose clock moves only when told to.
type simulation struct {
	*Server
	elapsed atomic.Int64
}

func simulate(t *testing.T, options Options) *simulation {
	sim := &simulation{}
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	options.clock = func() time.Time { return start.Add(time.Duration(sim.elapsed.Load())) }
	sim.Server = New(t, options)
	return sim
}

func (sim *simulation) wait(d time.Duration) { sim.elapsed.Add(int64(d)) }

// call returns the parsed answer, or its text if that is not JSON.
func (sim *simulation) call(method, path, body string) (int, any) {
	status, answer := sim.Do(method, path, body)
	return status, parseAnswer(answer)
}

func parseAnswer(answer string) any {
	var parsed any
	if json.Unmarshal([]byte(answer), &parsed) != nil {
		return answer
	}
	return parsed
}

func (sim *simulation) definition(id string) tree {
	_, answer := sim.call(http.MethodGet, "/v2/apps/"+strings.TrimPrefix(id, "/"), "")
	definition := child(answer.(tree), "app")
	drop(definition, "tasks", "deployments", "lastTaskFailure", "tasksStaged", "tasksRunning", "tasksHealthy", "tasksUnhealthy")
	return definition
}

var (
	timestamps = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
	masks      = map[*regexp.Regexp]string{
		timestamps: "TIME",
		regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-O\d+|\._app\.\d+)?`): "ID",
		regexp.MustCompile(`127\.0\.0\.\d+(:\d+)?|(sim|agent)-S\d|zone-\d`):                 "PLACE",
		// Marathon echoes a definition in its own key order, or as a Scala value.
		regexp.MustCompile(`(on object: |\[App\().*`): "ECHO",
	}
	sets = []string{
		"constraints", "healthChecks", "dependencies", "acceptedResourceRoles", "httpStatusCodesForReady",
		"details", "errors", "tasks", "apps", "reason", "lastUnusedOffers",
	}
)

// masked hides ids, times and places, and orders sets.
func masked(value any, key string) any {
	switch v := value.(type) {
	case string:
		for pattern, replacement := range masks {
			v = pattern.ReplaceAllString(v, replacement)
		}
		return v
	case tree:
		out := tree{}
		for k, item := range v {
			out[k] = masked(item, k)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = masked(item, "")
		}
		if slices.Contains(sets, key) {
			slices.SortFunc(out, func(a, b any) int { return strings.Compare(string(encode(a)), string(encode(b))) })
		}
		return out
	}
	return value
}

func expectSame(t *testing.T, what string, recorded, got any) {
	t.Helper()
	if diff := cmp.Diff(masked(recorded, ""), masked(got, "")); diff != "" {
		t.Errorf("%s differs (-recorded +stand-in):\n%s", what, diff)
	}
}

// update sends a write and reports what the stand-in planned for it.
func (sim *simulation) update(method, path, body string) (status int, answer any, verdict string) {
	status, answer = sim.call(method, path, body)
	if status >= http.StatusBadRequest {
		return status, answer, "refused"
	}
	result := answer.(tree)
	for _, d := range sim.deployments {
		if d.id == result["deploymentId"] && d.steps[0][0].kind == actionRestart {
			return status, answer, "restart"
		}
	}
	for _, svc := range sim.existing() {
		if svc.app.Version == result["version"] {
			return status, answer, "scale"
		}
	}
	return status, answer, "none"
}

type recordedOutcome struct {
	Status int
	App    tree
	Error  any
}

func (sim *simulation) expectOutcome(t *testing.T, want recordedOutcome, method, path, body string) {
	t.Helper()
	status, answer := sim.call(method, path, body)
	switch {
	case status != want.Status:
		t.Fatalf("%s gave %d %v, recorded %d %v", method, status, answer, want.Status, want.Error)
	case want.App == nil:
		expectSame(t, method+"'s error", want.Error, answer)
	default:
		expectSame(t, "the definition after "+method, want.App, sim.definition(want.App["id"].(string)))
	}
}

func TestReplayRoundTrips(t *testing.T) {
	type roundTrip struct {
		recordedOutcome
		Name, File  string
		Body        json.RawMessage
		Resend      map[string]string
		CreatingPut *recordedOutcome `json:"creating_put"`
	}
	for _, c := range readLines[roundTrip](t, sharedPath(t, "recordings/marathon/roundtrip.jsonl")) {
		t.Run(c.Name, func(t *testing.T) {
			if c.File != "" {
				c.Body = readLines[json.RawMessage](t, sharedPath(t, "corpus/marathon/"+c.File))[0]
			}
			body := string(c.Body)
			path := "/v2/apps" + idsIn(body)[0]
			for kind, query := range map[string]string{"replacing": "&partialUpdate=false", "merging": ""} {
				sim := simulate(t, Options{})
				sim.expectOutcome(t, c.recordedOutcome, http.MethodPost, "/v2/apps", body)
				if c.App == nil {
					break
				}
				if _, answer, verdict := sim.update(http.MethodPut, path+"?force=true"+query, body); verdict != c.Resend[kind] {
					t.Errorf("a %s PUT of the same JSON gave %s (%v), recorded %s", kind, verdict, answer, c.Resend[kind])
				}
			}
			if c.CreatingPut == nil && c.App != nil {
				c.CreatingPut = &c.recordedOutcome
			}
			if c.CreatingPut != nil {
				simulate(t, Options{}).expectOutcome(t, *c.CreatingPut, http.MethodPut, path+"?partialUpdate=false", body)
			}
		})
	}
}

func TestReplayChanges(t *testing.T) {
	type taskTally struct{ Kept, Started, Stopped int }
	type recordedChange struct {
		Name, Method, Query, Verdict string
		Create, Body                 json.RawMessage
		Stored, After                tree
		Status                       int
		Error                        any
		Tasks                        taskTally
		Moved                        []string
	}
	versionsOf := func(definition tree) tree {
		versions := maps.Clone(child(definition, "versionInfo"))
		versions["version"] = definition["version"]
		return versions
	}
	for _, c := range readLines[recordedChange](t, sharedPath(t, "recordings/marathon/changes.jsonl")) {
		t.Run(c.Name, func(t *testing.T) {
			sim, id := simulate(t, Options{}), c.Stored["id"].(string)
			sim.expectOutcome(t, recordedOutcome{Status: http.StatusCreated, App: c.Stored}, http.MethodPost, "/v2/apps", string(c.Create))
			sim.wait(5 * time.Second)
			before, tasksBefore := sim.definition(id), sim.TaskIDs(id)

			body := strings.ReplaceAll(string(c.Body), c.Stored["version"].(string), before["version"].(string))
			status, answer, verdict := sim.update(c.Method, "/v2/apps"+id+"?"+c.Query, body)
			if status != c.Status || verdict != c.Verdict {
				t.Fatalf("got %d %s (%v), recorded %d %s", status, verdict, answer, c.Status, c.Verdict)
			}
			if c.Error != nil {
				expectSame(t, "the error", c.Error, answer)
			}
			sim.wait(5 * time.Second)
			after := sim.definition(id)
			if c.After == nil {
				c.After = c.Stored
			}
			expectSame(t, "the definition", c.After, after)
			for name, was := range versionsOf(before) {
				if moved := versionsOf(after)[name] != was; moved != slices.Contains(c.Moved, name) {
					t.Errorf("%s moved: %t, recorded %v", name, moved, c.Moved)
				}
			}

			tally := taskTally{Stopped: len(tasksBefore)}
			for _, task := range sim.TaskIDs(id) {
				if slices.Contains(tasksBefore, task) {
					tally.Kept++
					tally.Stopped--
				} else {
					tally.Started++
				}
			}
			if tally != c.Tasks {
				t.Errorf("tasks: %+v, recorded %+v", tally, c.Tasks)
			}
		})
	}
}
