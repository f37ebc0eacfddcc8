// Command bench measures the provider beside HashiCorp's and the floor, on real clusters, and prints the tables of the
// performance guide. `make bench` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster"
)

type settings struct {
	runs                             int
	budget                           time.Duration
	peers, alone, requests           bool
	floorDir, baseline, baselineName string
}

type scenario struct {
	name  string
	quick bool
	run   func(*bench)
}

// Those that leave the machine busy come last.
var scenarios = []scenario{
	{"start", true, (*bench).start},
	{"functions", false, (*bench).functions},
	{"plan", true, (*bench).plan},
	{"drift", false, (*bench).drift},
	{"delay", false, (*bench).slowLink},
	{"change", true, (*bench).change},
	{"data", false, (*bench).dataSources},
	{"apps", false, (*bench).apps},
	{"import", false, (*bench).imports},
	{"query", false, (*bench).query},
	{"bundle", true, (*bench).bundle},
	{"large", false, (*bench).largeBundle},
	{"secret", true, (*bench).largeSecret},
	{"apply", true, (*bench).applyAndDestroy},
	{"manifest", false, (*bench).manifest},
	{"helm", true, (*bench).helm},
	{"marathon", false, (*bench).marathonFleet},
	{"marathon-apply", false, (*bench).marathonApply},
	{"marathon-pods", false, (*bench).marathonPods},
	{"yarn", false, (*bench).yarnServices},
	{"spark", false, (*bench).spark},
	{"flink", false, (*bench).flink},
	{"running", false, (*bench).runningPods},
}

// bench is what a scenario works with.
type bench struct {
	settings
	t      cluster.T
	shared *shared
}

// shared outlives a scenario.
type shared struct {
	deployments, peer []*fleet
	results           []result
}

func main() {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	var s settings
	flag.IntVar(&s.runs, "runs", 5, "the most runs of a command")
	flag.DurationVar(&s.budget, "budget", 6*time.Second, "a contender gets no further run of a command once its runs have taken this long")
	flag.BoolVar(&s.peers, "peers", true, "measure the other providers too")
	flag.BoolVar(&s.alone, "alone", false, "measure ours alone: no other provider, floor or small size")
	flag.BoolVar(&s.requests, "requests", false, "count our requests by kind")
	flag.StringVar(&s.floorDir, "floor", "", "folder of the floor provider")
	flag.StringVar(&s.baseline, "baseline", "", "folder of another build of this provider, for the start scenario")
	flag.StringVar(&s.baselineName, "baseline-name", "0.1.0", "what the table calls that build")
	only := flag.String("only", "", "run only these, joined by commas: "+strings.Join(names, ", "))
	quick := flag.Bool("quick", false, "run only the main scenarios")
	guide := flag.String("write", "", "the guide to write the tables into, after a whole run without a failure")
	flag.Parse()

	wanted := strings.FieldsFunc(*only, func(r rune) bool { return r == ',' })
	chosen := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
		if len(wanted) > 0 {
			return !slices.Contains(wanted, s.name)
		}
		return *quick && !s.quick
	})
	var err error
	switch {
	case len(chosen) < len(wanted):
		err = errors.New("-only takes each of these once: " + strings.Join(names, ", "))
	case s.runs < 1:
		err = errors.New("-runs must be at least 1")
	case *guide != "" && (len(chosen) < len(scenarios) || s.alone || !s.peers):
		err = errors.New("-write needs a whole run, since the guide's figures come from one")
	default:
		err = run(s, chosen, *guide)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(s settings, chosen []scenario, guide string) error {
	if s.baseline != "" {
		var err error
		if s.baseline, err = filepath.Abs(s.baseline); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var all shared
	err := cluster.Script(ctx, "bench", func(t cluster.T) {
		for _, scenario := range chosen {
			if ctx.Err() != nil {
				return
			}
			began := time.Now()
			// A failure ends only this goroutine, so the other scenarios still run.
			var running sync.WaitGroup
			running.Go(func() { scenario.run(&bench{s, t, &all}) })
			running.Wait()
			t.Logf("(%s took %.0f s)", scenario.name, time.Since(began).Seconds())
		}
	})
	made := tables(all.results)
	for _, table := range made {
		fmt.Print("\n", table.text)
	}
	if err != nil || guide == "" {
		return err
	}
	return writeGuide(guide, made)
}

// thorough multiplies the budget, for the rows that matter most.
func (b *bench) thorough(times int) *bench {
	more := *b
	more.budget *= time.Duration(times)
	return &more
}

// apart runs steps with clean-ups of their own, so that what they started does not weigh on the next scenario.
func (b *bench) apart(steps func(*bench)) {
	b.check(cluster.Script(b.t.Context(), b.t.Name(), func(t cluster.T) { steps(&bench{b.settings, t, b.shared}) }))
}
