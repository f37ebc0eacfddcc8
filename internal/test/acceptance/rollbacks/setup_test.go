// Package rollbacks checks what the provider makes of an app's past: where a rollback goes, and how an apply goes on
// after a failure, a kill, a taint or an import.
package rollbacks

import (
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	rollBack      = "rollback_on_failure = true"
	rolledBack    = "Rolled back"
	notRolledBack = "was not rolled back"
	// strictWait suits a crossplatform.Workload, which is never ready if it crashes.
	strictWait = `wait = { stable_for = "0s", max_failures = 1 }`
	serve      = "sleep 3600"
)

// Without a readiness check YARN finishes a bad upgrade, and the next change is a replace, which cannot be rolled back.
func good(release string) crossplatform.App {
	return crossplatform.App{Instances: 1, Release: release, Behaviour: crossplatform.Serve, Checked: true}
}

func bad(release string) crossplatform.App {
	return crossplatform.App{Instances: 1, Release: release, Behaviour: crossplatform.Crash, Checked: true}
}

// shortWait is long enough to see a crash, and short enough to pass after a rollback.
func shortWait(s *crossplatform.Stage) string {
	if s.Kind.OnMarathon() {
		return `wait = { stable_for = "2s", max_failures = 1 }`
	}
	return `wait = { stable_for = "6s", max_failures = 1 }`
}

// onEach runs a test on a stage of each kind. It leaves YARN, whose upgrades take half a minute each, to the long tests.
func onEach(t *testing.T, kinds []crossplatform.Kind, test func(*testing.T, *crossplatform.Stage)) {
	crossplatform.Each(t, kinds, func(t *testing.T, kind crossplatform.Kind) {
		if kind == crossplatform.YARNService || kind == crossplatform.YARNJob {
			cluster.Long(t)
		}
		test(t, crossplatform.New(t, kind))
	})
}

func onKubernetes(t *testing.T) (*crossplatform.Stage, *cluster.Kube) {
	t.Helper()
	t.Parallel()
	s := crossplatform.New(t, crossplatform.Kubernetes)
	return s, s.Kube()
}

func declare(s *crossplatform.Stage, definition string, arguments ...string) {
	s.Config(s.BlockWith("app", tfcli.Quote(definition), arguments...))
}

// field reads one value of a Kubernetes object, and is empty if there is no such object.
func field(k *cluster.Kube, object, path string) string {
	return strings.TrimSpace(k.Kubectl("get", object, "--ignore-not-found", "--output=jsonpath={"+path+"}"))
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// expectBackAt checks the server first, so that a wrong release is never reported as a matter of wording.
func expectBackAt(t *testing.T, s *crossplatform.Stage, release string, failed tfcli.Result) {
	t.Helper()
	if stored := s.StoredRelease(); stored != release {
		t.Fatalf("the server holds the release %q, want %q: %s", stored, release, failed)
	}
	s.Await("one instance to run", func(seen crossplatform.Sighting) bool { return seen.Copies == 1 && seen.Running == 1 })
	if status := s.Resource(s.Address).Status; !status.Healthy {
		t.Fatalf("after the rollback: %s", status)
	}
	failed.ExpectError(rolledBack)
}
