// Package crossplatform runs one small app on each platform, behind the fault proxy, so that a test is written once and
// holds for all four resources. Marathon is its stand-in; the others are real.
package crossplatform

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// Kind is a resource type.
type Kind string

// The resource types.
const (
	Kubernetes  Kind = "appdeploy_kubernetes_app"
	Marathon    Kind = "appdeploy_marathon_app"
	YARNService Kind = "appdeploy_yarn_app"
	YARNJob     Kind = "appdeploy_yarn_job"
	Spark       Kind = "appdeploy_spark_app"
	Flink       Kind = "appdeploy_flink_app"
)

var (
	// Platforms has the kinds whose apps change in place.
	Platforms = []Kind{Kubernetes, Marathon, YARNService, MarathonPod}
	// Kinds has each kind that takes its platform's own definition.
	Kinds = []Kind{Kubernetes, Marathon, YARNService, YARNJob, MarathonPod}
	// Engines have one instance, and change in place. Their tests are long ones.
	Engines = []Kind{Spark, Flink}
	// KindsAndEngines has both.
	KindsAndEngines = slices.Concat(Kinds, Engines)
)

func (k Kind) String() string { return strings.TrimPrefix(string(k), "appdeploy_") }

// Each runs a test for each kind, all in parallel.
func Each(t *testing.T, kinds []Kind, test func(t *testing.T, kind Kind)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// EachInFull is Each, but leaves the real clusters to the long tests. It is for what the platforms do with shared code.
func EachInFull(t *testing.T, kinds []Kind, test func(t *testing.T, kind Kind)) {
	Each(t, kinds, func(t *testing.T, kind Kind) {
		if !kind.OnMarathon() {
			cluster.Long(t)
		}
		test(t, kind)
	})
}

// Behaviour is what the app's instances do.
type Behaviour string

// The behaviours. Marathon knows no app that completes.
const (
	Serve       Behaviour = "serve"
	Crash       Behaviour = "crash"
	OneSurvives Behaviour = "one-survives"
	Complete    Behaviour = "complete"
)

// App describes the app. A job has one instance, whatever the count.
type App struct {
	Instances int
	// Release is a value that the instances read as they start.
	Release   string
	Behaviour Behaviour
	// Secret is another such value, which they print when they crash.
	Secret string
	// Checked turns on YARN's default readiness check, which the test cluster leaves off for speed.
	Checked bool
}

// Sighting is what the platform itself says of the app.
type Sighting struct {
	// Copies is 1 if the app, or any part of it, exists. More are duplicates.
	Copies  int
	Running int
	// Starts counts every start of an instance so far. Release and Secret are what the latest one got.
	Starts          int
	Release, Secret string
}

type platform interface {
	upstream() faultproxy.Options
	// settings configures the provider, for the platform at a proxy.
	settings(via *faultproxy.Proxy) string
	// credential is the secret in those settings, if there is one.
	credential() string
	definition(app App) string
	// arguments are those that only this kind of resource takes.
	arguments() string
	dataSource(app App) (kind Kind, name, more string)
	see() Sighting
	setBroken(broken bool)
	scale(instances int)
	remove()
}

// Stage is a workspace with one app, which the provider reaches through Proxy.
type Stage struct {
	*tfcli.Workspace
	Kind  Kind
	Proxy *faultproxy.Proxy
	// Address is the resource's, and DataAddress that of the data source in DataSource.
	Address, DataAddress string

	t        *testing.T
	platform platform
}

// New sets a stage, or skips the test when its cluster is not there.
func New(t *testing.T, kind Kind, options ...tfcli.Option) *Stage {
	t.Helper()
	s := &Stage{Kind: kind, Address: string(kind) + ".app", t: t}
	switch kind {
	case Kubernetes:
		s.platform = newKubernetes(t)
	case Marathon, MarathonPod:
		s.platform = newMarathon(t, kind)
	case YARNService:
		s.platform = newYARNService(t)
	case YARNJob:
		s.platform = newYARNJob(t)
	case Spark, Flink:
		s.platform = newEngineApp(t, kind)
	}
	reader, _, _ := s.platform.dataSource(App{})
	s.DataAddress = "data." + string(reader) + ".app"
	s.Workspace = tfcli.New(t, options...)
	s.MoveProxy()
	return s
}

// Rival returns a second workspace, with a state of its own, for the same app.
func (s *Stage) Rival() *Stage {
	rival := *s
	rival.Workspace = tfcli.New(s.t)
	rival.writeProvider()
	return &rival
}

// MoveProxy gives the cluster a new address.
func (s *Stage) MoveProxy() {
	s.Proxy = faultproxy.New(s.t, s.platform.upstream())
	s.writeProvider()
}

func (s *Stage) writeProvider() {
	s.Write("provider.tf", "provider \"appdeploy\" {\n"+s.platform.settings(s.Proxy)+"\n}\n")
}

// Credential is the secret that the provider signs in with, and empty where it needs none.
func (s *Stage) Credential() string { return s.platform.credential() }

// Block is a resource for the app, with more arguments.
func (s *Stage) Block(name string, app App, arguments ...string) string {
	return fmt.Sprintf("resource %q %q {\ndefinition = %s\n%s\n%s\n}\n",
		string(s.Kind), name, tfcli.Quote(s.platform.definition(app)), s.platform.arguments(), strings.Join(arguments, "\n"))
}

// Declare makes the app the whole configuration.
func (s *Stage) Declare(app App, arguments ...string) { s.Config(s.Block("app", app, arguments...)) }

// Name is what a data source finds the app by.
func (s *Stage) Name() string {
	_, name, _ := s.platform.dataSource(App{})
	return name
}

// DataSource is a data source for the app, at DataAddress.
func (s *Stage) DataSource(app App) string { return s.Lookup("app", app, s.Name()) }

// Lookup is a data source for any name, in the app's scope.
func (s *Stage) Lookup(label string, app App, name string) string {
	kind, _, more := s.platform.dataSource(app)
	return fmt.Sprintf("data %q %q {\nname = %s\n%s\n}\n", string(kind), label, tfcli.Quote(name), more)
}

// Arguments for the waits of most tests.
const (
	// QuickWait returns as soon as the instances are ready.
	QuickWait = `wait = { stable_for = "0s" }`
	// FailingWait ends at the first failure, and leaves a slow machine time to show one.
	FailingWait = `wait = { stable_for = "3m", max_failures = 1 }`
	NoWait      = `wait = { enabled = false }`
)

// Deploy applies the app, and returns once each of its instances has begun to run.
func (s *Stage) Deploy(app App, arguments ...string) Sighting {
	s.t.Helper()
	s.Declare(app, append(arguments, QuickWait)...)
	before := s.See().Starts
	s.Apply()
	return s.Await("the instances to start", func(seen Sighting) bool {
		return seen.Running == app.Instances && seen.Starts >= before+app.Instances
	})
}

// See asks the platform, past the provider and the proxy.
func (s *Stage) See() Sighting {
	s.t.Helper()
	return s.platform.see()
}

// patience is long even on a starved machine.
const patience = 2 * time.Minute

// Await returns the first sighting that is as wanted.
func (s *Stage) Await(what string, wanted func(Sighting) bool) Sighting {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		seen := s.See()
		if wanted(seen) {
			return seen
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s: the platform has %+v", what, seen)
		}
	}
}

// AwaitState refreshes until the resource or data source at an address is in a state.
func (s *Stage) AwaitState(address, state string) tfcli.Resource {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(500 * time.Millisecond) {
		s.Refresh()
		read := s.Resource(address)
		if read.Status.State == state {
			return read
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%s never became %s: %s", address, state, read.Status)
		}
	}
}

// ExpectUntouched fails the test if a write has passed the proxy since its last Reset, or the app is not as it was seen.
func (s *Stage) ExpectUntouched(before Sighting) {
	s.t.Helper()
	// The plan of a job's replace has the Services API look for its files, in a Yarnfile that YARN refuses.
	writes := slices.DeleteFunc(s.Proxy.Writes(), func(r faultproxy.Request) bool { return s.Kind == YARNJob && r.Path == "/app/v1/services" })
	if now := s.See(); len(writes) > 0 || now != before {
		s.t.Fatalf("the app was touched by %v: it was %+v, and is %+v", writes, before, now)
	}
}

// SetBroken makes the instances crash from now on, or no longer, with the definition unchanged.
func (s *Stage) SetBroken(broken bool) { s.platform.setBroken(broken) }

// ScaleOutside changes the count as someone else would. A job has none.
func (s *Stage) ScaleOutside(instances int) { s.platform.scale(instances) }

// RemoveOutside deletes the app, or kills the job, as someone else would.
func (s *Stage) RemoveOutside() {
	s.t.Helper()
	s.platform.remove()
	s.Await("the app to go", func(seen Sighting) bool { return seen.Copies == 0 })
}
