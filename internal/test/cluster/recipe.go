// Package cluster starts real clusters for the tests, the demo and the benchmark, and gives tests handles on them.
//
// The withclusters command starts clusters from their recipes inside a sandbox with no route out, and runs a command
// there. Tests find the clusters through that command's environment, and skip when there are none.
package cluster

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

// recipe says how to bring up one kind of cluster.
type recipe struct {
	// install fetches what is missing. It runs outside the sandbox, with the network.
	install func(ctx context.Context) error
	// start runs inside the sandbox and returns, once the cluster works, the variables by which tests find it.
	// There is no stop: the sandbox takes every process and file with it.
	start func(ctx context.Context, site *site) (env map[string]string, err error)
}

// recipes is filled by the init function of each cluster's file.
var recipes = map[string]recipe{}

func checkNames(names []string) error {
	for _, name := range names {
		if _, ok := recipes[name]; !ok {
			return fmt.Errorf("unknown cluster %q: choose from %s", name, strings.Join(slices.Sorted(maps.Keys(recipes)), ", "))
		}
	}
	return nil
}

// envUnavailable tells tests why withclusters could start nothing.
const envUnavailable = "APPDEPLOY_TEST_NO_CLUSTERS"

// requireEnv returns a variable that the named cluster's recipe sets, or gives up on the test.
func requireEnv(t programs.Skipper, cluster, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		reason := os.Getenv(envUnavailable)
		if reason == "" {
			reason = "none was started (`make test` and `make demo` start their CLUSTERS)"
		}
		programs.Unavailable(t, fmt.Sprintf("no %s cluster: %s", cluster, reason))
	}
	return value
}
