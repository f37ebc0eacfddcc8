package health

import (
	"fmt"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

// attemptSeries counts the latest runs of the master that ended soon after each other, and tells how long the last one took.
func (e Evidence) attemptSeries() (count int, period time.Duration) {
	times := []time.Time{time.UnixMilli(e.Attempts[0].StartTime)}
	for _, attempt := range e.Attempts {
		times = append(times, time.UnixMilli(attempt.FinishedTime))
	}
	return latestSeries(times)
}

// MasterOnProbation reports whether YARN has started the master again, and this run has yet to outlast the one before.
func (e Evidence) MasterOnProbation() bool {
	if len(e.Attempts) == 0 {
		return false
	}
	_, period := e.attemptSeries()
	return e.onProbation(time.UnixMilli(e.Attempts[len(e.Attempts)-1].FinishedTime), period)
}

// weighAttempts adds a master that keeps failing. A new Spark driver knows nothing of the one before.
func (e Evidence) weighAttempts(facts *app.Facts) {
	if e.LastAttempt == nil || len(facts.Components) == 0 {
		return
	}
	problem := masterFailure(*e.LastAttempt.Application, e.LastAttempt.masterFault())
	// An attempt that ended with no exit, or with its node, is no fault of the master.
	if problem.Failure == nil || (Exit{Cause: problem.Cause}).failedStarts() == 0 {
		return
	}
	count, _ := e.attemptSeries()
	problem.Severity, problem.Summary = app.Failing, fmt.Sprintf("%s YARN has started it again, after %d failed attempts.", problem.Summary, count)
	facts.Problems = append(facts.Problems, problem)
	facts.Components[0].FailedStarts = max(facts.Components[0].FailedStarts, count)
}
