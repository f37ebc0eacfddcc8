package app

import (
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/secrets"
)

// Facts is what a platform saw of an app. StatusOf and the wait loop judge it.
// Its text holds no age, clock or counter that moves while the app is healthy.
type Facts struct {
	// Phase is set where the app as a whole has ended, or cannot be judged.
	Phase Phase
	// StopDeclared is true if the definition itself asks for PhaseStopped.
	StopDeclared bool
	// Down is true beside PhaseUnknown if the app is known neither to run nor to have completed.
	Down bool
	// Unverified is true if the platform runs the app, but will never show whether it works. Its state is then unknown
	// instead of deployed, and a wait goes by what can be seen.
	Unverified bool
	// Components lists every workload, also when the app is dead.
	Components []Component
	Master     Master
	// Problems are those of no single component.
	Problems []Problem
	// LastFailure is the latest failure of this revision, even if it is over.
	// It is used when no Problem carries one.
	LastFailure *Failure
	// Notes are added to the diagnostics of an app that is not healthy.
	Notes []secrets.Text
	// Known is what the live app could know. It is nil if there is no text that could show any of it.
	Known *secrets.Known
}

// Phase is the part of a life that counts alone do not tell.
type Phase int

// The phases.
const (
	PhaseActive    Phase = iota // judged by counts and problems
	PhaseCompleted              // was seen to run to a successful end
	PhaseStopped                // stopped or suspended on purpose; a wait accepts this of a component
	PhaseFailed                 // ended badly or was killed; a Problem gives the cause
	PhaseUnknown                // the platform answers, but cannot tell
	PhaseMissing                // does not exist
)

// Component is one workload, Marathon app or YARN component.
type Component struct {
	// Key is the object's key where the component is an object.
	Key   string
	Phase Phase
	// Expected is what the platform now aims for, and nil where nobody knows.
	Expected *int
	// Ready instances are on the current revision; a job's finished ones count.
	// Outdated ones run an earlier revision. Serving ones are up, on any revision.
	Ready, Outdated, Serving int
	// ReadyIDs names the Ready instances, each with an id that changes when it
	// restarts. Where it is nil, stable_for is judged by the count alone.
	ReadyIDs []string
	// LastStart is when the youngest of them started. It is zero where unknown.
	LastStart time.Time
	// Stale says why the counts do not describe the current revision yet.
	Stale string
	// Progressing says why the rollout is not over even if the counts are right.
	// A wait for a quorum does not mind it.
	Progressing string
	// AwaitsAddress is true for a load balancer or Ingress that has none yet.
	AwaitsAddress bool
	// RunsToEnd is true for a job that is always waited for until it completes.
	RunsToEnd bool
	// Elastic is true if its work goes on with fewer instances, so that a wait for its end goes on while any serves.
	Elastic bool
	// Auxiliary is true for an object without instances, such as a custom
	// resource. It counts for the app's state and the wait, but is not listed.
	Auxiliary bool
	// Operated is true if an operator runs the instances, and so may replace them after any write.
	Operated bool
	// FailedStarts counts the current revision's, recovered or not.
	FailedStarts int
	// Problems are those that hold now, of the current revision.
	Problems []Problem
}

// Severity says what a Problem means for a rollout.
type Severity int

// The severities.
const (
	// Transient is normal for a while, and only explains why an app is still deploying.
	Transient Severity = iota
	// Blocked may heal, and ends a wait after blocked_for.
	Blocked
	// Failing instances end a wait once FailedStarts reaches max_failures.
	Failing
	// Final ends a wait at once.
	Final
)

// Problem is one thing that is wrong.
type Problem struct {
	Severity Severity
	Cause    Cause
	// Summary is in our words, from names, reasons, counts and exit codes. It never holds a secret.
	Summary string
	// Detail is the platform's own words.
	Detail secrets.Text
	// Output is what the app wrote: its termination message or last log lines.
	Output secrets.Text
	// ScalingUp is true while the cluster says it is adding a node, which holds off blocked_for.
	ScalingUp bool
	// EvidenceLate is true if what would explain the problem, or change its cause, has not arrived yet.
	EvidenceLate bool
	// Failure is the failed instance behind the problem, if there is one.
	Failure *Failure
}

// Words is text from outside: secrets.Text in Facts, and a redacted string in a Status.
type Words interface{ secrets.Text | string }

// These are the parts of Facts that a Status has too.
type (
	Failure   = FailureOf[secrets.Text]
	Container = ContainerOf[secrets.Text]
	Master    = MasterOf[secrets.Text]
	Instance  = InstanceOf[secrets.Text]
)

// FailureOf is the end of one instance.
type FailureOf[W Words] struct {
	Instance, Host string
	// Time is zero where unknown.
	Time       time.Time
	Cause      Cause
	Reason     string
	Message    W
	Containers []ContainerOf[W]
}

// ContainerOf is one container of an instance.
type ContainerOf[W Words] struct {
	Name     string
	Cause    Cause
	Reason   string
	ExitCode *int
	Message  W
	Restarts int
}

// MasterState is where a Master stands.
type MasterState string

// The master states.
const (
	MasterStarting MasterState = "starting"
	MasterRunning  MasterState = "running"
	MasterFinished MasterState = "finished"
	MasterFailed   MasterState = "failed"
	MasterKilled   MasterState = "killed"
	MasterUnknown  MasterState = "unknown"
)

// MasterOf is whoever is in charge of the instances. A failed or killed one fails the app.
type MasterOf[W Words] struct {
	State                   MasterState
	PlatformState, ID, Host string
	Diagnostics             W
	Attributes              map[string]string
}

// Cause is why an app or instance is not healthy. The empty one reads null.
type Cause string

// The causes.
const (
	CauseError               Cause = "error"
	CauseOutOfMemory         Cause = "out_of_memory"
	CauseEvicted             Cause = "evicted"
	CausePreempted           Cause = "preempted"
	CauseDeadlineExceeded    Cause = "deadline_exceeded"
	CauseKilled              Cause = "killed"
	CauseNodeLost            Cause = "node_lost"
	CauseUnschedulable       Cause = "unschedulable"
	CauseArtifactUnavailable Cause = "artifact_unavailable"
	CauseConfigError         Cause = "config_error"
	CauseHealthCheckFailed   Cause = "health_check_failed"
	CauseRejected            Cause = "rejected"
	CauseUnknown             Cause = "unknown"
)

// causesByRank runs from the vaguest to the most telling.
var causesByRank = []Cause{
	CauseUnknown, CauseUnschedulable, CauseError, CauseHealthCheckFailed, CauseRejected,
	CauseConfigError, CauseArtifactUnavailable, CauseOutOfMemory,
	CauseNodeLost, CausePreempted, CauseEvicted, CauseDeadlineExceeded, CauseKilled,
}

// Rank orders causes: an instance's own reason outranks a container's memory
// kill, which outranks a plain error.
func (c Cause) Rank() int {
	return slices.Index(causesByRank, c)
}
