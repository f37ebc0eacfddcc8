package crossplatform

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// scenario is a situation, and the status that it must give on every platform.
type scenario struct {
	name string
	// arrange brings the situation about, from the one before it.
	arrange         func(s *Stage)
	state, cause    string
	expected, ready int
}

// stories group the scenarios that can follow each other on one app, since each YARN app costs a Java process.
var stories = []struct {
	kinds     []Kind
	app       App
	scenarios []scenario
}{
	{Platforms, App{Instances: 2, Release: "1", Behaviour: Serve}, []scenario{
		{"missing", func(*Stage) {}, "undeployed", "", -1, 0},
		{"healthy", func(s *Stage) { s.Deploy(App{Instances: 2, Release: "1", Behaviour: Serve}) }, "deployed", "", 2, 2},
		{"scaled to zero", func(s *Stage) { s.Deploy(App{Release: "1", Behaviour: Serve}) }, "deployed", "", 0, 0},
		{"crash loop", func(s *Stage) { s.SetBroken(true); s.ScaleOutside(2) }, "failed", "error", 2, 0},
		{"deleted", (*Stage).RemoveOutside, "undeployed", "", -1, 0},
	}},
	{Engines, App{Instances: 1, Release: "1", Behaviour: Serve}, []scenario{
		{"missing", func(*Stage) {}, "undeployed", "", -1, 0},
		{"healthy", func(s *Stage) { s.Deploy(App{Instances: 1, Release: "1", Behaviour: Serve}) }, "deployed", "", 1, 1},
		{"crashed", func(s *Stage) { s.SetBroken(true) }, "failed", "error", anyCount, anyCount},
	}},
	{Platforms, App{Instances: 2, Release: "1", Behaviour: OneSurvives}, []scenario{
		{"partly up", func(s *Stage) {
			s.Declare(App{Instances: 2, Release: "1", Behaviour: OneSurvives}, FailingWait)
			s.ApplyFails("error")
		}, "partial", "error", 2, 1},
	}},
	{[]Kind{Kubernetes, YARNService, YARNJob, Spark, Flink}, App{Instances: 1, Release: "1", Behaviour: Complete}, []scenario{
		{"completed", func(s *Stage) {
			const untilCompleted = `wait = { until = "completed" }`
			wait := map[Kind]string{YARNJob: untilCompleted, Spark: untilCompleted, Flink: untilCompleted}[s.Kind]
			s.Declare(App{Instances: 1, Release: "1", Behaviour: Complete}, wait)
			s.Apply()
		}, "completed", "", anyCount, anyCount},
	}},
}

// anyCount stands where a platform forgets the counts.
const anyCount = -2

// One table of scenarios, one module with one condition, and the same answers on every platform.
func TestScenariosReadTheSameOnEveryPlatform(t *testing.T) {
	t.Parallel()
	for _, story := range stories {
		t.Run(string(story.app.Behaviour), func(t *testing.T) {
			Each(t, story.kinds, func(t *testing.T, kind Kind) {
				if kind == YARNJob {
					cluster.Long(t)
				}
				owner := New(t, kind)
				reader := owner.Rival()
				reader.CopyDir(filepath.Join(tfcli.Checkout(t), "examples/gates/healthy"), "healthy")
				reader.Config(gate(reader))
				reader.GetModules()
				for _, want := range story.scenarios {
					t.Log("scenario:", want.name)
					want.arrange(owner)
					owner.Proxy.Reset()
					reader.Config(reader.DataSource(story.app))
					read := reader.AwaitState(reader.DataAddress, want.state)
					expectStatus(t, want, read.Status)
					expectGate(reader, story.app, want)
					if want.name == "healthy" {
						expectSteadyReads(t, owner, reader, story.app, read)
					}
					if writes := owner.Proxy.Writes(); len(writes) > 0 {
						t.Errorf("%s: reading wrote %v", want.name, writes)
					}
				}
			})
		})
	}
}

func expectStatus(t *testing.T, want scenario, got tfcli.Status) {
	t.Helper()
	healthy := want.state == "deployed" || want.state == "completed"
	if got.Cause != want.cause || got.Healthy != healthy || (got.Diagnostics == "") != healthy {
		t.Errorf("%s: want cause %q, healthy %t and diagnostics only if not, got %s", want.name, want.cause, healthy, got)
	}
	if want.expected != anyCount && (got.Expected() != want.expected || got.ReadyInstances != want.ready) {
		t.Errorf("%s: want %d of %d ready, got %s", want.name, want.ready, want.expected, got)
	}
	isControl := func(r rune) bool { return r != '\n' && unicode.IsControl(r) }
	if len(got.Diagnostics) > 4096 || !utf8.ValidString(got.Diagnostics) || strings.ContainsFunc(got.Diagnostics, isControl) {
		t.Errorf("%s: the diagnostics are unfit for a terminal: %q", want.name, got.Diagnostics)
	}
}

func gate(reader *Stage) string {
	return `module "gate" {
  source = "./healthy"
  name   = "web"
  status = ` + reader.DataAddress + `.status
}`
}

func expectGate(reader *Stage, app App, want scenario) {
	reader.Config(reader.DataSource(app), gate(reader))
	if want.state == "deployed" || want.state == "completed" {
		reader.Run("plan").ExpectExit(0)
		return
	}
	reader.PlanFails("web is "+want.state).ExpectNot("\x1b", "\a")
}

func expectSteadyReads(t *testing.T, owner, reader *Stage, app App, first tfcli.Resource) {
	t.Helper()
	reader.Config(reader.DataSource(app))
	reader.Refresh()
	if second := reader.Resource(reader.DataAddress); !bytes.Equal(first.Attributes, second.Attributes) {
		t.Errorf("two reads differ:\n%s\n%s", first.Attributes, second.Attributes)
	}
	owner.Run("plan", "-refresh-only", "-detailed-exitcode").ExpectExit(0)
	if managed := owner.Resource(owner.Address).Status; managed.State != first.Status.State || managed.ReadyInstances != first.Status.ReadyInstances {
		t.Errorf("the resource has %s, and the data source %s", managed, first.Status)
	}
	if len(first.Instances) != app.Instances {
		t.Errorf("want %d instances, got %+v", app.Instances, first.Instances)
	}
	for _, instance := range first.Instances {
		// YARN reports an address only for the containers of a service.
		lacksAddress := instance.Address == "" && !slices.Contains(Engines, owner.Kind)
		if instance.ID == "" || instance.Host == "" || lacksAddress || instance.State != "ready" || !instance.Current {
			t.Errorf("want a ready, current instance with an id, a host and an address, got %+v", instance)
		}
	}
}
