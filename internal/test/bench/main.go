// Command bench measures the provider beside HashiCorp's and the floor, on real clusters, and prints a Markdown table.
// `make bench` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster"
)

type settings struct {
	apps, runs, manifestRuns int
	floorDir                 string
}

type scenario struct {
	name  string
	quick bool
	run   func(*bench)
}

// Those that leave the cluster busy come last.
var scenarios = []scenario{
	{"plan", true, (*bench).emptyPlan},
	{"drift", true, (*bench).plantedDrift},
	{"delay", false, (*bench).slowLink},
	{"change", true, (*bench).oneChange},
	{"apply", true, (*bench).firstApply},
	{"crash", true, (*bench).crashLoop},
	{"helm", true, (*bench).helmReleases},
	{"marathon", false, (*bench).marathonFleet},
	{"crowd", false, (*bench).crowdedNamespace},
	{"large", false, (*bench).largeFleet},
	{"yarn", false, (*bench).yarnFleet},
	{"waits", false, (*bench).parallelWaits},
	{"pods", false, (*bench).runningPods},
}

// bench is what the scenarios of one run share.
type bench struct {
	settings
	t      cluster.T
	fleets []*fleet
}

func main() {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	var s settings
	flag.IntVar(&s.apps, "apps", 200, "apps in a fleet")
	flag.IntVar(&s.runs, "runs", 5, "runs of each measurement")
	flag.IntVar(&s.manifestRuns, "manifest-runs", 1, "runs of kubernetes_manifest, which takes a minute for each; 0 leaves it out")
	flag.StringVar(&s.floorDir, "floor", "", "folder of the floor provider")
	only := flag.String("only", "", "run only these, joined by commas: "+strings.Join(names, ", "))
	quick := flag.Bool("quick", false, "the main scenarios, 2 runs each, without kubernetes_manifest")
	flag.Parse()
	if *quick {
		s.runs, s.manifestRuns = 2, 0
		flag.Parse() // Flags that were given win.
	}

	chosen := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
		if *only != "" {
			return !slices.Contains(strings.Split(*only, ","), s.name)
		}
		return *quick && !s.quick
	})
	if len(chosen) == 0 || s.apps < 1 || s.runs < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(s, chosen); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(s settings, chosen []scenario) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return cluster.Script(ctx, "bench", func(t cluster.T) {
		b := &bench{settings: s, t: t}
		fmt.Print(tableHeader)
		for _, scenario := range chosen {
			scenario.run(b)
		}
	})
}

// slow halves the runs, for a scenario that takes long.
func (b *bench) slow() *bench {
	halved := *b
	halved.runs = (b.runs + 1) / 2
	return &halved
}

// apart runs steps with clean-ups of their own, so that what they started does not weigh on the next scenario.
func (b *bench) apart(steps func(*bench)) {
	err := cluster.Script(b.t.Context(), b.t.Name(), func(t cluster.T) { steps(&bench{settings: b.settings, t: t}) })
	switch {
	case errors.Is(err, cluster.ErrSkipped):
		b.t.Logf("%v", err)
	case err != nil:
		b.t.Fatalf("%v", err)
	}
}
