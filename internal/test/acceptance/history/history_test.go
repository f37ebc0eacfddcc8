// Package history plays the random histories of internal/test/history through the real Terraform CLI, on each
// platform. Marathon is its stand-in; the others are real.
package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/test/history"
)

func TestRandomHistories(t *testing.T) {
	t.Parallel()
	for _, platform := range []struct {
		name   string
		driver func(t *testing.T) history.Driver
		// The seed and the number of steps give a short history with a rollback after a hotfix.
		seed, steps int
	}{
		{"kubernetes", newKubernetes, 245, 14},
		{"marathon", newMarathon, 191, 16},
		{"yarn", newYARN, 191, 4},
	} {
		first := history.Setting(t, "SEED", platform.seed)
		for seed := first; seed < first+history.Setting(t, "COUNT", 1); seed++ {
			t.Run(fmt.Sprintf("%s/seed %d", platform.name, seed), func(t *testing.T) {
				t.Parallel()
				report := history.Play(platform.driver(t), uint64(seed), history.Setting(t, "STEPS", platform.steps))
				for _, violation := range report.Violations {
					t.Error(violation)
				}
				if seed == platform.seed && report.Seen["rollback"]*report.Seen["hotfix"] == 0 {
					t.Error("the usual seed no longer gives a hotfix and a rollback: choose another")
				}
				t.Logf("%v\n  %s", report.Seen, strings.Join(report.History, "\n  "))
			})
		}
	}
}

// settle gives up without failing: an app that stays down is for the model to judge.
func settle(done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done() && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
	}
}
