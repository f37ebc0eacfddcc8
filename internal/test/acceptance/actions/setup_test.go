// Package actions tests the waits of the data sources and the two actions, on apps that the configuration may not manage.
package actions

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
)

type stage = crossplatform.Stage

const (
	quickWait   = crossplatform.QuickWait
	failingWait = crossplatform.FailingWait
)

// onEach leaves YARN, whose apps are slow to start, to the long tests.
func onEach(t *testing.T, kinds []crossplatform.Kind, test func(*testing.T, *stage)) {
	crossplatform.Each(t, kinds, func(t *testing.T, kind crossplatform.Kind) {
		if kind != crossplatform.Kubernetes && !kind.OnMarathon() {
			cluster.Long(t)
		}
		test(t, crossplatform.New(t, kind))
	})
}

func on(t *testing.T, kind crossplatform.Kind) *stage {
	t.Helper()
	t.Parallel()
	return crossplatform.New(t, kind)
}

// serving is an app with two instances, where its kind has a count.
func serving(s *stage) crossplatform.App {
	app := crossplatform.App{Instances: 2, Release: "r1", Behaviour: crossplatform.Serve}
	if s.Kind == crossplatform.YARNJob || s.Kind == crossplatform.Spark || s.Kind == crossplatform.Flink {
		app.Instances = 1
	}
	return app
}

// outsider is a workspace for the same cluster with no resource, and a proxy of its own that shows what it alone sends.
func outsider(s *stage) *stage {
	other := s.Rival()
	other.MoveProxy()
	return other
}

func expectOnlyReads(t *testing.T, proxy *faultproxy.Proxy) {
	t.Helper()
	if writes := proxy.Writes(); len(writes) > 0 || len(proxy.Requests()) == 0 {
		t.Errorf("of %d requests, these were writes: %v", len(proxy.Requests()), writes)
	}
}

// awaitRestart returns once each instance has started exactly once more.
func awaitRestart(s *stage, before crossplatform.Sighting) crossplatform.Sighting {
	return s.Await(fmt.Sprintf("one more start of each instance than in %+v", before), func(seen crossplatform.Sighting) bool {
		return seen.Running == before.Running && seen.Starts == before.Starts+before.Running
	})
}

func withTrigger(event, action string) string {
	return fmt.Sprintf("lifecycle {\naction_trigger {\nevents = [%s]\nactions = [%s]\n}\n}", event, strings.TrimSpace(action))
}
