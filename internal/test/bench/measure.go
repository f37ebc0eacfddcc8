package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/test/tfcli"
)

// step is one measured command. Its title has a %s for the size.
type step struct {
	title string
	run   func(*fleet) tfcli.Result
	// deploys is set for a first apply, before which there was no state to give to the floor.
	deploys bool
}

// sample is one run of a step.
type sample struct {
	took, providerCPU time.Duration
	requests          int
	memory            int64
}

// result is one step's samples, for each contender. Ours are first.
type result struct {
	title   string
	entries []entry
}

type entry struct {
	role    role
	name    string
	samples []sample
}

// compare lets the fleets take turns, so that a slow moment of the machine hits them alike. In its turn a fleet runs
// all the steps. It drops out when it has used up its budget, which gives a fast command many runs and a slow one few.
func (b *bench) compare(fleets []*fleet, steps ...step) {
	results := make([]result, len(steps))
	for i, step := range steps {
		results[i].title = fmt.Sprintf(step.title, grouped(fleets[0].size))
		for _, f := range fleets {
			results[i].entries = append(results[i].entries, entry{role: f.role, name: f.name})
		}
	}
	spent := make([]time.Duration, len(fleets))
	for run := range b.runs {
		for _, n := range b.turns(fleets, spent, run) {
			f := fleets[n]
			for i, step := range steps {
				b.check(b.t.Context().Err())
				s := b.observe(f, step, run == 0)
				spent[n] += s.took
				results[i].entries[n].samples = append(results[i].entries[n].samples, s)
				if step.deploys && f.role == ours {
					b.recordForFloor(f, fleets)
				}
			}
		}
	}
	for _, r := range results {
		fmt.Fprint(os.Stderr, r.progress())
	}
	b.shared.results = append(b.shared.results, results...)
}

// turns returns the indexes of the fleets that take part in a run. The small size goes first, so that its first apply
// does not share the machine with ten times as many apps. It and the floor need no more runs than ours has.
func (b *bench) turns(fleets []*fleet, spent []time.Duration, run int) (turns []int) {
	for n, f := range fleets {
		switch {
		case run > 0 && (spent[n] >= b.budget || f.role != peer && spent[0] >= b.budget):
		case f.role == tenth:
			turns = slices.Insert(turns, 0, n)
		default:
			turns = append(turns, n)
		}
	}
	return turns
}

func (b *bench) observe(f *fleet, step step, first bool) sample {
	seen := f.watch()
	result := step.run(f)
	requests := seen()
	if b.requests && first && f.role == ours {
		counts := map[string]int{}
		for _, request := range requests {
			counts[request]++
		}
		b.t.Logf("Requests of: "+step.title, grouped(f.size))
		for _, request := range slices.Sorted(maps.Keys(counts)) {
			b.t.Logf("%6d %s", counts[request], request)
		}
	}
	return sample{took: result.Duration, providerCPU: result.ProviderCPU, memory: result.PeakMemory, requests: len(requests)}
}

func (e entry) seconds() float64 {
	return e.median(func(s sample) float64 { return s.took.Seconds() })
}

func (e entry) providerCPU() float64 {
	return e.median(func(s sample) float64 { return s.providerCPU.Seconds() })
}

func (e entry) requests() int {
	return int(e.median(func(s sample) float64 { return float64(s.requests) }))
}

func (e entry) mebibytes() int {
	return int(e.median(func(s sample) float64 { return float64(s.memory) / (1 << 20) }))
}

func (e entry) median(figure func(sample) float64) float64 {
	figures := make([]float64, len(e.samples))
	for i, s := range e.samples {
		figures[i] = figure(s)
	}
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}
