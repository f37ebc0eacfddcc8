package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// codeNone is YARN's exit status for a container that has not ended, or was never launched.
const codeNone = -1000

// Exit is the end of one run of a container's process.
type Exit struct {
	Container yarnapi.ContainerID `json:"container"`
	Instance  string              `json:"instance"`
	Host      string              `json:"host,omitempty"`
	// Code is the process's own or, below zero, a ContainerExitStatus. It is nil where it could not be read.
	Code  *int      `json:"code,omitempty"`
	Cause app.Cause `json:"cause"`
	Time  time.Time `json:"time,omitzero"`
	// Restarts counts the failed runs in this container.
	Restarts int `json:"restarts,omitempty"`
	// Words are YARN's, Said is what an engine reports, and Output is from the container's log.
	Words  string `json:"words,omitempty"`
	Said   string `json:"said,omitempty"`
	Output string `json:"output,omitempty"`
	// Thrown is the class of the exception behind the end, if there was one.
	Thrown string `json:"thrown,omitempty"`
}

func (e Exit) redacted(redactor secrets.Redactor) Exit {
	e.Words = app.Clean(redactor.Redact(secrets.PlatformWords(e.Words)), maxTextKept)
	e.Said = app.Clean(redactor.Redact(secrets.AppWords(e.Said)), maxTextKept)
	e.Output = app.CleanTail(redactor.Redact(secrets.LogLines(e.Output)), maxTextKept)
	return e
}

func (e Exit) words() secrets.Text {
	return secrets.PlatformWords(e.Words).And(secrets.AppWords(e.Said))
}

// withClass goes on from a verb, and names the exception if there was one.
func (e Exit) withClass() string {
	if e.Thrown == "" {
		return ""
	}
	return " with " + e.Thrown
}

type meaning struct {
	cause app.Cause
	// reason is the name in ContainerExitStatus.
	reason, phrase string
}

var exitStatuses = map[int]meaning{
	-100:     {app.CauseNodeLost, "ABORTED", "was released, or lost with its node"},
	-101:     {app.CauseNodeLost, "DISKS_FAILED", "was lost with its node's disks"},
	-102:     {app.CausePreempted, "PREEMPTED", "was preempted"},
	-103:     {app.CauseOutOfMemory, "KILLED_EXCEEDED_VMEM", "was killed for using more virtual memory than it may"},
	-104:     {app.CauseOutOfMemory, "KILLED_EXCEEDED_PMEM", "was killed for using more memory than it asked for"},
	-105:     {app.CauseKilled, "KILLED_BY_APPMASTER", "was stopped by its master"},
	-106:     {app.CauseKilled, "KILLED_BY_RESOURCEMANAGER", "was killed by the ResourceManager"},
	-107:     {app.CauseKilled, "KILLED_AFTER_APP_COMPLETION", "was killed when its application ended"},
	-108:     {app.CauseEvicted, "KILLED_BY_CONTAINER_SCHEDULER", "was evicted by its NodeManager"},
	-109:     {app.CauseEvicted, "KILLED_FOR_EXCESS_LOGS", "was killed for writing too much to its logs"},
	codeNone: {app.CauseConfigError, "INVALID", "could not be launched"},
}

var missingArtifact = lazyregexp.New(`FileNotFoundException|does not exist|changed on src filesystem|Failed to download resource|` +
	`Unable to find image|pull access denied|manifest unknown|[Ii]mage pull failed`)

func causeOf(code *int, words string) app.Cause {
	if code == nil {
		return app.CauseUnknown
	}
	known, special := exitStatuses[*code]
	switch {
	case (!special || *code == codeNone) && missingArtifact().MatchString(words):
		return app.CauseArtifactUnavailable
	case special:
		return known.cause
	}
	return app.CauseError
}

// newExit reads a container's diagnostics.
func newExit(id yarnapi.ContainerID, instance string, code int, diagnostics string, zone *time.Location) Exit {
	all := entries(diagnostics)
	exit := Exit{Container: id, Instance: instance, Code: &code, Time: all[len(all)-1].time(zone), Restarts: len(reruns(all))}
	exit.Words, exit.Output = lastExitMessage(all)
	exit.Cause = causeOf(&code, exit.Words)
	return exit
}

// component is the instance's name less its number.
func (e Exit) component() string {
	return e.Instance[:max(0, strings.LastIndexByte(e.Instance, '-'))]
}

func (e Exit) reason() string {
	if e.Code == nil {
		return cmp.Or(e.Thrown, "FAILED")
	}
	return cmp.Or(exitStatuses[*e.Code].reason, "EXITED_WITH_FAILURE")
}

func (e Exit) summary() string {
	switch {
	case e.Code == nil && e.Cause == app.CauseOutOfMemory:
		return e.Instance + " ran out of memory."
	case e.Code == nil && e.Cause != app.CauseUnknown:
		return e.Instance + " was lost" + e.withClass() + "."
	case e.Code == nil:
		return e.Instance + " has failed, and its exit code could not be read."
	}
	switch code := *e.Code; {
	case exitStatuses[code].phrase != "":
		return fmt.Sprintf("%s %s (exit status %d).", e.Instance, exitStatuses[code].phrase, code)
	case code == 0:
		return e.Instance + " exited with code 0, but is meant to keep running. For a task that ends, set restart_policy to ON_FAILURE or NEVER."
	case code == 137:
		return e.Instance + " exited with code 137: it was killed, which may be for its memory limit."
	default:
		return fmt.Sprintf("%s exited with code %d%s.", e.Instance, code, strings.Replace(e.withClass(), " with", ", after", 1))
	}
}

func (e Exit) container() app.Container {
	return app.Container{
		Name: cmp.Or(e.component(), e.Instance), Cause: e.Cause, Reason: e.reason(), ExitCode: e.Code,
		Message: e.words().And(secrets.LogLines(e.Output)), Restarts: e.Restarts,
	}
}

func (e Exit) failure() *app.Failure {
	return &app.Failure{
		Instance: cmp.Or(string(e.Container), e.Instance), Host: e.Host, Time: e.Time, Cause: e.Cause, Reason: e.reason(), Message: e.words(),
		Containers: []app.Container{e.container()},
	}
}

func (e Exit) problem(severity app.Severity) app.Problem {
	problem := app.Problem{Severity: severity, Cause: e.Cause, Summary: e.summary(), Detail: e.words(), Output: secrets.LogLines(e.Output), Failure: e.failure()}
	if e.Thrown != "" && e.Output != "" {
		// The output begins with the exception, which says more than YARN's words for an exit.
		problem.Detail, problem.Output = problem.Output, problem.Detail
	}
	return problem
}
