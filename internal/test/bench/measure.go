package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/test/tfcli"
)

const tableHeader = `| Scenario | Provider | Time | Range (runs) | Against ours | CPU | Requests | Largest process | State | Note |
|---|---|--:|--:|--:|--:|--:|--:|--:|---|
`

// sample is one run of one command.
type sample struct {
	took, cpu               time.Duration
	requests, memory, state int64
	note                    string
}

// observe runs a command and counts the requests that its server saw meanwhile.
func (f *fleet) observe(command func() tfcli.Result) sample {
	requests := f.countRequests()
	result := command()
	s := sample{took: result.Duration, cpu: result.CPU, memory: result.PeakMemory, requests: int64(requests())}
	if state, err := os.Stat(filepath.Join(f.Dir, "terraform.tfstate")); err == nil {
		s.state = state.Size()
	}
	return s
}

// compare measures the fleets in turns, so that a slow moment of the machine hits them alike, and prints a row for each.
// The first fleet is ours.
func (b *bench) compare(scenario string, fleets []*fleet, measure func(*fleet) sample) {
	samples := make([][]sample, len(fleets))
	for run := range b.runs {
		for i, f := range fleets {
			if err := b.t.Context().Err(); err != nil {
				b.t.Fatalf("%v", err)
			}
			if f.name != peerManifest.name || run < b.manifestRuns {
				samples[i] = append(samples[i], measure(f))
			}
		}
	}
	ours := median(samples[0], sample.seconds)
	for i, f := range fleets {
		fmt.Println(row(scenario, f.name, samples[i], ours))
		scenario = ""
	}
}

func (s sample) seconds() float64 { return s.took.Seconds() }

func row(scenario, provider string, samples []sample, ours float64) string {
	byTime := func(a, b sample) int { return cmp.Compare(a.took, b.took) }
	seconds := median(samples, sample.seconds)
	return fmt.Sprintf("| %s | %s | %.2f s | %.2f–%.2f (%d) | %.2f× | %.2f s | %.0f | %.0f MiB | %.2f MB | %s |",
		scenario, provider, seconds,
		slices.MinFunc(samples, byTime).seconds(), slices.MaxFunc(samples, byTime).seconds(), len(samples), seconds/ours,
		median(samples, func(s sample) float64 { return s.cpu.Seconds() }),
		median(samples, func(s sample) float64 { return float64(s.requests) }),
		median(samples, func(s sample) float64 { return float64(s.memory) / (1 << 20) }),
		median(samples, func(s sample) float64 { return float64(s.state) / 1e6 }),
		notes(samples))
}

// notes gives every outcome, since one command may end differently from run to run.
func notes(samples []sample) string {
	var all []string
	for _, s := range samples {
		all = append(all, s.note)
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), "; ")
}

func median(samples []sample, figure func(sample) float64) float64 {
	figures := make([]float64, len(samples))
	for i, s := range samples {
		figures[i] = figure(s)
	}
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}
