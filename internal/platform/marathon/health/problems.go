package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/secrets"
)

// problems says why instances are missing, once for each cause.
func (v View) problems() []app.Problem {
	var problems []app.Problem
	add := func(problem app.Problem, holds bool) {
		said := func(other app.Problem) bool {
			return other.Cause == problem.Cause && other.Severity >= problem.Severity
		}
		if holds && !slices.ContainsFunc(problems, said) {
			problems = append(problems, problem)
		}
	}
	reported, isReported := v.failureProblem()
	add(reported, isReported)
	for _, task := range slices.SortedFunc(slices.Values(v.App.Tasks), func(a, b Task) int { return cmp.Compare(a.ID, b.ID) }) {
		// Only the reported failure says why a task died, and which revision it had.
		explained := isReported && (task.dead() || v.flapping(task)) || task.dead() && task.State != taskFinished && v.App.LastTaskFailure != nil && v.failure() == nil
		if problem, relaunched := v.relaunchProblem(task); relaunched && v.current(task) {
			add(problem, !isReported)
		} else if v.current(task) && !explained {
			add(v.taskProblem(task))
		}
	}
	add(v.queueProblem())
	return problems
}

// failureProblem reports the last failure unless it is over, or older than the count that is now wanted.
func (v View) failureProblem() (app.Problem, bool) {
	failure := v.failure()
	if failure == nil {
		return app.Problem{}, false
	}
	holds := !v.App.Version.Newer(Latest(failure.Timestamp, failure.Version))
	failed, _ := splitTaskID(failure.TaskID)
	for _, task := range v.App.Tasks {
		if instance, _ := splitTaskID(task.ID); instance == failed {
			holds = !v.ready(task) && task.State != taskUnreachable
		}
	}
	described := failure.describe()
	return app.Problem{Severity: app.Failing, Cause: described.Cause, Summary: v.summarize(*failure), Detail: described.Message, Failure: described}, holds
}

func (v View) summarize(failure TaskFailure) string {
	const sigkill = 137
	task, mem := "a task on "+cmp.Or(failure.Host, "an agent"), v.App.Mem
	if v.App.pod {
		task, mem = "container "+failure.container+" on "+cmp.Or(failure.Host, "an agent"), failure.mem
	}
	if ending, known := map[app.Cause]string{
		app.CauseOutOfMemory:         fmt.Sprintf("was killed at its memory limit (mem is %.10g MiB)", mem),
		app.CauseArtifactUnavailable: "could not get its image or files; the task's stderr in Mesos names the address",
		app.CauseHealthCheckFailed:   "was killed after failed health checks",
		app.CauseNodeLost:            "was lost with its agent",
		app.CauseEvicted:             "was killed at its disk limit",
	}[failure.cause()]; known {
		return task + " " + ending
	}
	if failure.exitCode() == nil {
		return task + " ended as " + failure.State
	}
	code := *failure.exitCode()
	if code == sigkill && !v.App.pod {
		return fmt.Sprintf("%s exited with code %d, as it does when Docker kills it at its memory limit (mem is %.10g MiB)", task, code, v.App.Mem)
	}
	return fmt.Sprintf("%s exited with code %d", task, code)
}

func (v View) taskProblem(task Task) (app.Problem, bool) {
	on := "a task on " + task.Host
	if v.App.pod {
		on = "an instance on " + task.Host
	}
	check, unhealthy := v.App.failedCheck(task)
	readiness, passed := v.readiness(task)
	failing := func(cause app.Cause, summary, detail string) (app.Problem, bool) {
		return app.Problem{Severity: app.Failing, Cause: cause, Summary: summary, Detail: secrets.AppWords(detail)}, true
	}
	switch {
	case task.State == taskUnreachable:
		return app.Problem{Severity: app.Blocked, Cause: app.CauseNodeLost, Summary: on + " is " + taskUnreachable + ": Mesos has lost touch with the agent"}, true
	case task.dead() && !v.endedByItself(task), task.State == taskKilling:
		return app.Problem{}, false
	case task.State == taskFinished:
		return failing(app.CauseError, on+" exited with code 0 ("+taskFinished+"); Marathon relaunches every task that ends", "")
	case slices.Contains(lostStates, task.State):
		return failing(app.CauseNodeLost, on+" was lost with its agent ("+task.State+")", "")
	case unhealthy:
		return failing(app.CauseHealthCheckFailed, on+" fails its health check", check.LastFailureCause)
	case task.dead():
		return failing(app.CauseError, on+" ended as "+task.State, "")
	case v.flapping(task):
		return failing(app.CauseError, on+" has only just been relaunched, after one that ended", "")
	case task.state() != taskRunning:
		return app.Problem{Summary: on + " is in " + task.state()}, true
	case !v.serves(task):
		return app.Problem{Cause: app.CauseHealthCheckFailed, Summary: on + " has not passed its health check yet"}, true
	case readiness.LastResponse.Status != 0 && !passed:
		return app.Problem{Cause: app.CauseHealthCheckFailed, Summary: fmt.Sprintf("%s answers its readiness check with HTTP %d", on, readiness.LastResponse.Status)}, true
	}
	return app.Problem{Cause: app.CauseHealthCheckFailed, Summary: on + " has not passed its readiness check yet"}, !passed
}

// LastFailure returns this revision's latest failure, even if it is over, or nil.
func (v View) LastFailure() *app.Failure {
	if failure := v.failure(); failure != nil {
		return failure.describe()
	}
	return nil
}

// messageCauses are tried in order. Mesos's reason codes do not reach Marathon's API, so only its words can tell.
var messageCauses = []struct {
	words lazyregexp.Regexp
	cause app.Cause
}{
	{lazyregexp.New(`(?i)health check failed`), app.CauseHealthCheckFailed},
	{lazyregexp.New(`(?i)memory limit exceeded`), app.CauseOutOfMemory},
	{lazyregexp.New(`(?i)disk usage \(`), app.CauseEvicted},
	{lazyregexp.New(`(?i)failed to fetch|'docker (.* )?pull |unexpected HTTP response|failed to (pull|get manifest|perform 'curl')`), app.CauseArtifactUnavailable},
	{lazyregexp.New(`(?i)\b(agent|slave)\b.* (removed|disconnected|marked gone)|health check timed out|task is unknown`), app.CauseNodeLost},
	{lazyregexp.New(`(?i)did not register within`), app.CauseDeadlineExceeded},
	{lazyregexp.New(`(?i)preempted`), app.CausePreempted},
}

var exitStatus = lazyregexp.New(`(?:Command|Container) exited with status (\d{1,9})`)

func (f TaskFailure) cause() app.Cause {
	for _, known := range messageCauses {
		if known.words().MatchString(f.Message) {
			return known.cause
		}
	}
	switch {
	case f.unhealthy:
		return app.CauseHealthCheckFailed
	case slices.Contains(lostStates, f.State), f.State == taskUnreachable:
		return app.CauseNodeLost
	case f.State == "TASK_ERROR":
		return app.CauseRejected
	case f.State == taskKilled:
		return app.CauseKilled
	}
	return app.CauseError
}

func (f TaskFailure) words() secrets.Text {
	message, _, _ := strings.Cut(f.Message, "MEMORY STATISTICS")
	return secrets.PlatformWords(strings.TrimSpace(message))
}

func (f TaskFailure) exitCode() *int {
	status := exitStatus().FindStringSubmatch(f.Message)
	if status == nil {
		return nil
	}
	code, _ := strconv.Atoi(status[1])
	return &code
}

func (f TaskFailure) describe() *app.Failure {
	failure := &app.Failure{Instance: f.TaskID, Host: f.Host, Time: f.Timestamp.Time, Cause: f.cause(), Reason: f.State, Message: f.words()}
	if instance, launch := splitTaskID(f.TaskID); f.containers != nil {
		failure.Instance, failure.Containers = instance, f.containers
	} else if code := f.exitCode(); code != nil {
		failure.Containers = []app.Container{{Name: "task", Cause: failure.Cause, Reason: f.State, ExitCode: code, Message: failure.Message, Restarts: launch - 1}}
	}
	return failure
}

const (
	noReservation = "NoCorrespondingReservationFound"
	// reservationTime is how long a resident app may decline offers while Mesos makes its reservation.
	reservationTime = 10 * time.Second
)

// queueProblem says why instances wait for an offer.
func (v View) queueProblem() (app.Problem, bool) {
	if v.Queue == nil || v.Queue.Count == 0 || !v.Queue.Delay.Overdue || !v.LacksTasks() {
		return app.Problem{}, false
	}
	problem := app.Problem{Severity: app.Blocked, Cause: app.CauseUnschedulable}
	offers := v.Queue.ProcessedOffersSummary
	funnel := offers.RejectSummaryLastOffers
	if len(funnel) == 0 {
		funnel = offers.RejectSummaryLaunchAttempt
	}
	// Marathon keeps the reasons after an update, and even after the app is deleted, so older ones are dropped.
	if !offers.LastUnusedOfferAt.IsZero() && v.revision().Newer(offers.LastUnusedOfferAt) {
		funnel = nil
	}

	var reasons, details []string
	total, certain := 0, offers.LastUnusedOfferAt.Sub(v.Queue.Since.Time) >= reservationTime
	for _, step := range funnel {
		total = max(total, step.Processed, step.Declined)
		if step.Declined == 0 {
			continue
		}
		reason, detail := v.explain(step.Reason)
		reasons = append(reasons, fmt.Sprintf("%d of %d offers %s (%s)", step.Declined, total, reason, step.Reason))
		if detail != "" {
			details = append(details, detail)
		}
		certain = certain || step.Reason != noReservation
	}
	problem.Summary, problem.Detail = "no offer from Mesos fits: "+strings.Join(reasons, "; "), secrets.PlatformWords(strings.Join(details, "\n"))
	if len(reasons) == 0 {
		problem.Summary, certain = "Mesos has made no offer for it yet", false
		if v.App.Residency != nil {
			problem.Summary += "; persistent volumes need a Marathon with a Mesos role and principal"
		}
	}
	if !certain && !v.Waiting {
		problem.Severity = app.Transient
	}
	return problem, true
}

// explain puts a reason into words. What quotes the definition is returned apart.
func (v View) explain(reason string) (words, detail string) {
	switch reason {
	case "UnfulfilledRole":
		if roles := v.App.AcceptedResourceRoles; len(roles) > 0 {
			detail = "Its acceptedResourceRoles: " + strings.Join(roles, ", ")
		}
		return "had no resources of a role that it accepts", detail
	case "UnfulfilledConstraint":
		constraints := make([]string, len(v.App.Constraints))
		for i, constraint := range v.App.Constraints {
			constraints[i] = strings.Join(constraint, ":")
		}
		return "did not meet a constraint", "Its constraints: " + strings.Join(constraints, ", ")
	}
	return cmp.Or(map[string]string{
		noReservation:             "lacked its reservation and persistent volume",
		"AgentMaintenance":        "came from an agent under maintenance",
		"InsufficientCpus":        fmt.Sprintf("had too few cpus for %.10g", v.App.CPUs),
		"InsufficientMemory":      fmt.Sprintf("had too little memory for %.10g MiB", v.App.Mem),
		"InsufficientDisk":        "had too little disk",
		"InsufficientGpus":        fmt.Sprintf("had too few gpus for %.10g", v.App.GPUs),
		"InsufficientPorts":       "lacked its ports",
		"DeclinedScarceResources": "came from an agent that is kept for GPU work",
	}[reason], "were declined"), ""
}
