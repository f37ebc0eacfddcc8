package health

import (
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/engine"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// StopMessage begins the message of a kill that the provider was asked for. YARN has no other way to stop a job, and
// keeps nothing else that tells such a kill from an accident.
const StopMessage = "Stopped by Terraform"

// logRetention is the default of yarn.nodemanager.log.retain-seconds.
const logRetention = 3 * time.Hour

// NeedsMasterOutput reports whether the master's log files may tell why an application has ended.
func (e Evidence) NeedsMasterOutput() bool {
	application := e.Application
	if application == nil || !application.Ended() || e.History.about(e).Ending != nil || time.Since(time.UnixMilli(application.FinishedTime)) > logRetention {
		return false
	}
	if application.IsService() {
		return application.State == yarnapi.StateFailed && faultInLog(e.MasterLog) == ""
	}
	// An ended master cannot be asked for its engine, so one with a type of its own may have been Flink.
	return application.State == yarnapi.StateFailed || e.HasEngine() && application.FinalStatus == yarnapi.StateFailed ||
		(e.Engine == engine.Flink || e.Engine == "") && application.FinalStatus == finalSucceeded
}

// wasStopped tells a job that someone stopped from one that ran out of work. Flink reports SUCCEEDED for both.
func (e Evidence) wasStopped() bool {
	log := e.MasterOutput.Text
	switch {
	case e.Application.IsService():
		return false
	case e.History.Ending != nil:
		return e.History.Ending.Stopped
	case e.Endless || strings.Contains(log, "Triggering stop-with-savepoint"):
		return true
	case strings.Contains(log, "switched from state CREATED to RUNNING"):
		return false // The log covers the job's whole run.
	}
	return e.History.Stream && !e.MayEnd
}

// explainFailedJob adds what an engine's master did not pass on to YARN: the exception, and the workers that failed before it.
func (e Evidence) explainFailedJob(problem *app.Problem, exits []Exit, fault exception) (behind []app.Problem) {
	application := e.Application
	if problem.Cause == app.CauseError {
		problem.Cause = causeIn(application.Diagnostics + "\n" + fault.String())
	}
	if application.State == yarnapi.StateFinished {
		told := exceptionIn(application.Diagnostics)
		switch last := e.History.JobFailure; {
		case told.class != "" && !strings.HasSuffix(told.class, "SparkUserAppException"):
			fault = told
		case fault.class != "":
			problem.Detail, problem.Output = secrets.LogLines(fault.String()), problem.Detail
		case last != nil:
			behind = append(behind, last.problem(app.Final))
		}
		problem.Summary = strings.TrimSuffix(problem.Summary, ".") + Exit{Thrown: fault.class}.withClass() + "."
	}
	// A worker that failed long before the end is no reason for it.
	if n := len(exits); n > 0 && time.UnixMilli(application.FinishedTime).Sub(exits[n-1].Time) < readinessTimeout {
		behind = append(behind, exits[n-1].problem(app.Final))
	}
	return behind
}

// lostWhileRunning reports whether a forgotten job cannot have completed unseen, as far as anyone can know.
func (e Evidence) lostWhileRunning() bool {
	return e.History.Running && !e.MayEnd && (e.History.Stream || e.History.Dropped)
}
