package health

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/platform/yarn/engine"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// workerEnd matches how the masters tell of a container's end: Flink's YarnResourceManagerDriver, and Spark's YarnAllocator.
var workerEnd = lazyregexp.New(`(?s)(?:Container (container_\w+) (?:marked as failed|was \w+|released)[^\n]*\.\s+Exit code:\s*|` +
	`(container_\w+) on host: \S+ Exit status: )(-?\d+)\.\s*Diagnostics:\s*(.*)`)

// workerExits gathers the workers that have failed, oldest first. No one source has them all: Spark lists only those
// that registered, Flink none, a NodeManager forgets them within seconds, and the master's log may be out of reach.
func (e Evidence) workerExits() []Exit {
	byContainer := map[yarnapi.ContainerID]Exit{}
	add := func(exit Exit) {
		key := cmp.Or(exit.Container, yarnapi.ContainerID(exit.Instance))
		earlier, known := byContainer[key]
		if exit.Code != nil && wasReleased(*exit.Code, exit.Words) {
			return
		}
		host := cmp.Or(exit.Host, earlier.Host)
		if known && exit.Code == nil && earlier.Code != nil {
			exit = earlier
		}
		exit.Host, exit.Time = host, cmp.Or(earlier.Time, exit.Time, e.Now.UTC())
		byContainer[key] = exit
	}
	for _, exit := range e.History.Exits {
		add(exit)
	}
	for _, record := range records(e.MasterOutput) {
		if exit, found := e.exitToldByMaster(record.text); found {
			exit.Time = cmp.Or(exit.Time, record.time(zoneOf(e.MasterOutput.Modified)), e.MasterOutput.Modified.UTC())
			add(exit)
		}
	}
	master, _ := e.Application.Master()
	for id, report := range e.Reports {
		if report != nil && report.State == nodeDone && id != master {
			add(workerExit(newExit(id, string(id), report.ExitCode, report.Diagnostics, nil), report.Diagnostics))
		}
	}
	if e.Report != nil {
		for _, lost := range e.Report.Lost {
			add(e.exitOf(lost))
		}
	}
	return slices.SortedFunc(maps.Values(byContainer), func(a, b Exit) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Container, b.Container), cmp.Compare(a.Instance, b.Instance))
	})
}

// wasReleased is true for a container that its master or the end of its application stopped.
func wasReleased(code int, words string) bool {
	return code == 0 || code == -105 || code == -107 || code == -100 && !strings.Contains(words, "lost")
}

func (e Evidence) exitToldByMaster(text string) (Exit, bool) {
	match := workerEnd().FindStringSubmatch(text)
	if match == nil {
		return Exit{}, false
	}
	id := match[1] + match[2]
	code, _ := strconv.Atoi(match[3])
	return workerExit(newExit(yarnapi.ContainerID(id), id, code, match[4], zoneOf(e.MasterOutput.Modified)), match[4]), true
}

// workerExit puts a worker's exception before the rest of its output.
func workerExit(exit Exit, diagnostics string) Exit {
	fault := exceptionIn(outputIn(diagnostics))
	exit.Output, exit.Thrown = fault.before(exit.Output), fault.class
	if exit.Cause == app.CauseError && causeIn(fault.String()) == app.CauseOutOfMemory {
		exit.Cause = app.CauseOutOfMemory
	}
	return exit
}

// outputIn returns the ends of a container's own files, as a NodeManager puts them into its diagnostics.
func outputIn(diagnostics string) string {
	_, output, _ := strings.Cut(diagnostics, entryExit)
	return output
}

// exitOf reads an engine's account of a failure, which may quote a container's diagnostics and log lines.
func (e Evidence) exitOf(failure engine.Failure) Exit {
	exit, found := e.exitToldByMaster(failure.Text)
	if !found {
		// Log lines may not go into state, and the app's words may.
		said, _, _ := strings.Cut(failure.Text, entryExit)
		fault := exceptionIn(said)
		exit = Exit{Container: failure.Worker.Container, Cause: causeIn(said), Said: cmp.Or(fault.String(), withoutNoise(said)), Thrown: fault.class}
		if strings.Contains(said, "was preempted") {
			exit.Cause = app.CausePreempted
		}
	}
	exit.Instance, exit.Host, exit.Time = cmp.Or(failure.Worker.Name, "the job"), failure.Worker.Host, failure.Time.UTC()
	return exit
}

// tooLarge matches a master's own finding that no node takes its workers, for which it then never asks YARN.
var tooLarge = lazyregexp.New(`(?m)(Could not compute the container Resource|InvalidResourceRequestException).*$`)
