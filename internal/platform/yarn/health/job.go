package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/engine"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// launchTimeout is how long a master may hold a container of which its NodeManager has not heard. It launches one within a second.
const launchTimeout = 20 * time.Second

// HasEngine reports whether the application is one whose master can be asked.
func (e Evidence) HasEngine() bool { return e.Engine == engine.Spark || e.Engine == engine.Flink }

// runningJob judges a running application that is no service.
func runningJob(e Evidence) Finding {
	master, _ := e.Application.Master()
	finding, workers := Finding{History: e.History}, app.Component{Key: e.Name, Elastic: true}
	facts := &finding.Facts
	// The master has to prove stable too: it may be all that runs.
	own := app.Component{Key: masterKey, Auxiliary: true, Expected: new(1), Ready: 1, ReadyIDs: []string{string(master)}}
	if e.Report != nil {
		e.evaluateEngine(&finding, &workers)
	} else {
		finding.Instances = e.evaluatePlacements(&workers)
	}
	if e.HasEngine() && e.Report == nil {
		facts.Notes = []secrets.Text{secrets.PlatformWords(e.Unasked())}
		// A master that has answered before, or whose page is only down, may answer again.
		facts.Unverified = e.AcceptsUnverified && errors.Is(e.MasterError, yarnapi.ErrNoRoute) && e.History.Workers == nil
		if !facts.Unverified {
			facts.Phase, workers.Expected, workers.Ready, workers.Serving = app.PhaseUnknown, e.History.Workers, 0, 0
			for i := range finding.Instances {
				finding.Instances[i].State = app.InstanceUnknown
			}
		}
	}
	facts.Components = []app.Component{workers, own}
	return finding
}

// Unasked says what is not known while an engine's master gives no report.
func (e Evidence) Unasked() string {
	return fmt.Sprintf("Its %s master runs, but could not be asked: %v. So it is not known how many workers it wants, whether they work, or whether it keeps restarting.", e.Engine, e.MasterError)
}

// workerPlacements are the live containers other than the master's, in order.
func (e Evidence) workerPlacements() []yarnapi.Placement {
	master, _ := e.Application.Master()
	placements := slices.SortedFunc(slices.Values(e.Placements), func(a, b yarnapi.Placement) int { return cmp.Compare(a.ContainerID, b.ContainerID) })
	return slices.DeleteFunc(placements, func(placement yarnapi.Placement) bool { return placement.ContainerID == master })
}

// placed goes by the NodeManager, since the ResourceManager lists a container whether or not it was ever launched.
func (e Evidence) placed(placement yarnapi.Placement) app.Instance {
	instance := app.Instance{ID: string(placement.ContainerID), Component: e.Name, Host: hostOf(placement.NodeID), State: app.InstancePending, Current: true}
	switch report, asked := e.Reports[placement.ContainerID]; {
	case !asked:
		instance.State = app.InstanceUnknown
	case report != nil && report.State == nodeRunning:
		instance.State = app.InstanceRunning
	case report != nil && report.State == nodeDone:
		instance.State = app.InstanceStopping
	}
	return instance
}

// evaluatePlacements counts the containers that run, where no master says how many it wants or which of them work.
func (e Evidence) evaluatePlacements(facts *app.Component) []app.Instance {
	var instances []app.Instance
	for _, placement := range e.workerPlacements() {
		i := instance{Instance: e.placed(placement)}
		if e.noteCrashes(&i, yarnapi.Container{ID: placement.ContainerID, Instance: i.ID, Host: i.Host}) {
			i = i.failing(*i.crash, app.Failing)
			addProblem(facts, *i.problem)
		} else if i.State == app.InstanceRunning {
			i.State = app.InstanceReady
			facts.Ready++
		}
		instances = append(instances, i.Instance)
	}
	facts.Serving = facts.Ready
	if e.Application.RunningContainers == 1 && e.Application.HasPendingContainers() {
		addProblem(facts, e.noRoom("any of the containers that its master asks for"))
	}
	return instances
}

func (e Evidence) noRoom(what string) app.Problem {
	return app.Problem{Severity: app.Blocked, Cause: app.CauseUnschedulable, Summary: "YARN finds no room in queue " + e.Application.Queue + " for " + what + "."}
}

// expectedWorkers counts one for a master that scales from none, and has asked for its first.
func (e Evidence) expectedWorkers() *int {
	if r := e.Report; r.Scales && *r.Expected == 0 && (e.Application.HasPendingContainers() || e.Application.RunningContainers > 1) {
		return new(1)
	}
	return e.Report.Expected
}

// lacksWorkers is true also while Flink's job waits for a slot.
func (e Evidence) lacksWorkers() bool {
	expected := e.expectedWorkers()
	return expected != nil && len(e.Report.Workers) < *expected
}

// NeedsWorkerEvidence reports whether the engine's report leaves a trouble to explain, so that the NodeManagers and the master's log are worth a read.
func (e Evidence) NeedsWorkerEvidence() bool {
	return e.Report != nil && (e.lacksWorkers() || slices.ContainsFunc(e.Report.Jobs, func(job engine.Job) bool { return e.restartsOf(job).problem != nil }))
}

func (e Evidence) evaluateEngine(finding *Finding, facts *app.Component) {
	report, exits := e.Report, e.workerExits()
	facts.Expected, facts.Stale = e.expectedWorkers(), report.Idle
	finding.History = e.History.withExits(exits)
	finding.History.Stream, finding.History.Workers = report.Stream || e.History.Stream, cmp.Or(facts.Expected, e.History.Workers)

	// run changes whenever a job restarts, which its workers outlast.
	var latest *Exit
	restarting, run := 0, ""
	for _, job := range report.Jobs {
		if restarts := e.restartsOf(job); restarts.last != nil {
			facts.FailedStarts, run = max(facts.FailedStarts, restarts.count), run+restarts.last.Time.String()
			if latest == nil || restarts.last.Time.After(latest.Time) {
				latest = restarts.last
			}
			if restarts.problem != nil {
				restarting++
				addProblem(facts, *restarts.problem)
			}
		}
	}
	finding.History.JobFailure = latest
	unprovenSince := e.weighExits(facts, exits, restarting > 0)
	if len(exits) > 0 && (latest == nil || exits[len(exits)-1].Time.After(latest.Time)) {
		latest = &exits[len(exits)-1]
	}
	if latest != nil {
		finding.Facts.LastFailure = latest.failure()
	}

	// In a session cluster, the workers still serve the other jobs.
	useless := len(report.Jobs) > 0 && (restarting == len(report.Jobs) || !slices.ContainsFunc(report.Jobs, func(job engine.Job) bool { return job.Working }))
	finding.Instances = e.evaluateWorkers(facts, run, func(worker engine.Worker) bool {
		return !useless && (unprovenSince.IsZero() || !worker.Started.After(unprovenSince))
	})
	if e.lacksWorkers() {
		e.explainMissingWorkers(facts)
	}
}

// evaluateWorkers lists the registered workers, and then the containers that have yet to become one.
func (e Evidence) evaluateWorkers(facts *app.Component, run string, isReady func(engine.Worker) bool) []app.Instance {
	byID := map[string]app.Instance{}
	for _, placement := range e.workerPlacements() {
		byID[string(placement.ContainerID)] = e.placed(placement)
	}
	var instances []app.Instance
	for _, worker := range e.Report.Workers {
		id := cmp.Or(string(worker.Container), worker.Name)
		instance := app.Instance{ID: id, Component: e.Name, Host: cmp.Or(worker.Host, byID[id].Host), State: app.InstanceRunning, Current: true}
		if isReady(worker) {
			instance.State, facts.ReadyIDs = app.InstanceReady, append(facts.ReadyIDs, id+run)
			if worker.Started.After(facts.LastStart) {
				facts.LastStart = worker.Started
			}
		}
		instances = append(instances, instance)
		delete(byID, id)
	}
	for _, instance := range byID {
		instances = append(instances, instance)
	}
	facts.Ready, facts.Serving = len(facts.ReadyIDs), len(facts.ReadyIDs)
	return slices.SortedFunc(slices.Values(instances), func(a, b app.Instance) int { return cmp.Compare(a.ID, b.ID) })
}

// restarts is what a Flink job's failures amount to. problem is nil once they are over.
type restarts struct {
	count   int
	last    *Exit
	problem *app.Problem
}

func (e Evidence) restartsOf(job engine.Job) restarts {
	if len(job.Failures) == 0 {
		return restarts{}
	}
	times := []time.Time{job.Started}
	for _, failure := range job.Failures {
		times = append(times, failure.Time)
	}
	last := e.exitOf(job.Failures[len(job.Failures)-1])
	count, period := latestSeries(times)
	if count == len(job.Failures) {
		count += job.Unlisted
	}
	last.Restarts = count
	problem, severity := last.problem(app.Failing), app.Failing
	switch {
	case job.Failed:
		severity = app.Final
	case job.Working && !e.onProbation(last.Time, period):
		return restarts{count: count, last: &last}
	case !job.Working && period >= loopWindow && e.Now.Sub(last.Time) < readinessTimeout:
		severity = app.Transient // One failure after a long run is what restarts are for.
	}
	problem.Severity, problem.Summary = severity, "its job has failed"+last.withClass()+"."
	if count > 1 {
		problem.Summary = fmt.Sprintf("its job has failed %d times, last%s.", count, cmp.Or(last.withClass(), " so"))
	}
	return restarts{count, &last, &problem}
}

// latestSeries takes a start and the times of the failures since. It counts the latest failures that followed each
// other closely, and returns the time between the last two.
func latestSeries(times []time.Time) (count int, period time.Duration) {
	last := len(times) - 1
	for count = 1; count < last && times[last-count+1].Sub(times[last-count]) < loopWindow; {
		count++
	}
	return count, times[last].Sub(times[last-1])
}

// weighExits adds the problem of workers that keep failing. It returns the time after which a new worker has yet to prove itself, if any.
func (e Evidence) weighExits(facts *app.Component, exits []Exit, restarting bool) (unprovenSince time.Time) {
	if len(exits) == 0 || e.Now.Sub(exits[len(exits)-1].Time) > loopWindow {
		return time.Time{}
	}
	times := []time.Time{time.UnixMilli(e.Application.StartedTime)}
	for _, exit := range exits {
		times = append(times, exit.Time)
	}
	count, period := latestSeries(times)
	series, last, failedStarts := exits[len(exits)-count:], exits[len(exits)-1], 0
	for _, exit := range series {
		failedStarts += exit.failedStarts()
	}
	facts.FailedStarts = max(facts.FailedStarts, failedStarts)
	// Executors that fail together, as they do over one large task, tell nothing of the time from one round to the next.
	if e.Engine == engine.Spark {
		if lost := e.Report.Lost; len(lost) > 0 && period < loopWindow {
			period = max(period, lost[len(lost)-1].Time.Sub(lost[len(lost)-1].Worker.Started))
		}
		replaced := last.Time
		for _, worker := range e.Report.Workers {
			if worker.Started.After(replaced) && worker.Started.Sub(last.Time) < readinessTimeout {
				replaced = worker.Started
			}
		}
		if failedStarts > 0 && e.onProbation(replaced, period) {
			unprovenSince = series[0].Time
		}
	}
	if unprovenSince.IsZero() && !restarting && !e.lacksWorkers() {
		return time.Time{}
	}
	problem := last.problem(app.Failing)
	if failedStarts == 0 || period >= loopWindow {
		problem.Severity = app.Transient
	} else if count > 1 {
		problem.Summary += fmt.Sprintf(" %d workers have failed.", count)
	}
	facts.Problems = append(facts.Problems, problem)
	return unprovenSince
}

func (e Evidence) explainMissingWorkers(facts *app.Component) {
	unlaunched := 0
	for _, placement := range e.workerPlacements() {
		held, _ := placement.ElapsedTime.Int64()
		if report, asked := e.Reports[placement.ContainerID]; asked && report == nil && time.Duration(held)*time.Millisecond > launchTimeout {
			unlaunched++
		}
	}
	switch placed := max(0, e.Application.RunningContainers-1); {
	case unlaunched > 0:
		facts.FailedStarts = max(facts.FailedStarts, unlaunched)
		facts.Problems = append(facts.Problems, app.Problem{
			Severity: app.Failing, Cause: app.CauseConfigError, Detail: secrets.LogLines(exceptionIn(e.MasterOutput.Text).String()),
			Summary: fmt.Sprintf("its master has not launched a worker in %d of the containers that YARN gave it.", unlaunched),
		})
	case app.Troubled(facts.Problems) || placed >= *facts.Expected:
	case e.Application.HasPendingContainers():
		facts.Problems = append(facts.Problems, e.noRoom(fmt.Sprintf("%d of its %d workers", *facts.Expected-placed, *facts.Expected)))
	case tooLarge().MatchString(e.MasterOutput.Text):
		problem := e.noRoom("a container of the size that its workers need")
		problem.Detail = secrets.LogLines(strings.TrimSpace(tooLarge().FindString(e.MasterOutput.Text)))
		facts.Problems = append(facts.Problems, problem)
	}
}
