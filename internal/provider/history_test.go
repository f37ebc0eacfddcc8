package provider

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/test/fakeplatform"
	"terraform-provider-appdeploy/internal/test/history"
	"terraform-provider-appdeploy/internal/test/history/inprocess"
)

func playHistory(t *testing.T, seed, steps int) (report history.Report) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		server := fakeplatform.New(fakeplatform.Format{})
		fake := platform{
			name:     "fake",
			settings: schema.SingleNestedAttribute{Optional: true},
			connect: func(context.Context, types.Object) (connection, error) {
				return connection{clients: map[string]app.Client{"fake_app": server}}, nil
			},
			resources: []resourceKind{{name: "fake_app", format: server.Format}},
		}
		report = history.Play(inprocess.New(newServer(newProvider("test", []platform{fake})), server), uint64(seed), steps)
	})
	return report
}

// It prints the shortest history that breaks each rule. APPDEPLOY_HISTORY_SEED=7 APPDEPLOY_HISTORY_COUNT=1 plays one again.
func TestRandomHistories(t *testing.T) {
	t.Parallel()
	const usualCount, usualSteps = 100, 20
	first, count, steps := history.Setting(t, "SEED", 1), history.Setting(t, "COUNT", usualCount), history.Setting(t, "STEPS", usualSteps)
	seen, broken := map[string]int{}, map[history.Rule][]history.Violation{}
	for seed := first; seed < first+count; seed++ {
		report := playHistory(t, seed, steps)
		if count == 1 {
			t.Log(strings.Join(report.History, "\n"))
		}
		for name, times := range report.Seen {
			seen[name] += times
		}
		for _, violation := range report.Violations {
			broken[violation.Rule] = append(broken[violation.Rule], violation)
		}
	}
	t.Log(seen)
	for _, rule := range slices.Sorted(maps.Keys(broken)) {
		var seeds []uint64
		for _, violation := range broken[rule] {
			seeds = append(seeds, violation.Seed)
		}
		shortest := slices.MinFunc(broken[rule], func(a, b history.Violation) int { return len(a.History) - len(b.History) })
		t.Errorf("%d of %d histories fail alike, with the seeds %v.\n%s", len(seeds), count, seeds, shortest)
	}
	for _, name := range []string{"green", "rollback", "import block", "move", string(history.CtrlC), string(history.Kill)} {
		if count >= usualCount && steps >= usualSteps && seen[name] == 0 {
			t.Errorf("no history had a %s", name)
		}
	}
}
