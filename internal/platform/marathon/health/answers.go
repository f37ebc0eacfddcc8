// Package health turns Marathon's answers into facts about an app. It is pure, and judges by the tasks: a deployment
// that ends says nothing, since success, cancellation and a crash loop all end it.
package health

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lazyregexp"
)

// Stamp is a time or a version, which Marathon writes alike. One that is absent or unreadable is zero.
type Stamp struct{ time.Time }

// UnmarshalJSON tolerates the nulls and empty strings of old releases.
func (s *Stamp) UnmarshalJSON(data []byte) error {
	if s.Time.UnmarshalJSON(data) != nil {
		s.Time = time.Time{}
	}
	return nil
}

func (s Stamp) String() string { return s.UTC().Format("2006-01-02T15:04:05.000Z") }

func (s Stamp) Newer(other Stamp) bool { return s.After(other.Time) }

func Latest(a, b Stamp) Stamp {
	if a.Newer(b) {
		return a
	}
	return b
}

// App is the running side of an answer about an app.
type App struct {
	ID          string
	Instances   int
	Version     Stamp
	VersionInfo struct{ LastConfigChangeAt Stamp }
	Labels      map[string]string

	CPUs, Mem, Disk, GPUs float64
	Constraints           [][]string
	AcceptedResourceRoles []string
	HealthChecks          []HealthCheck
	ReadinessChecks       []json.RawMessage
	Residency             *struct{}

	// Tasks is nil in a list that does not embed them.
	Tasks                 []Task
	Deployments           []DeploymentRef
	LastTaskFailure       *TaskFailure
	ReadinessCheckResults []ReadinessResult

	// pod is true for what Pod.App returns.
	pod bool
}

// HealthCheck is one of an app's checks.
type HealthCheck struct{ Protocol string }

func (c HealthCheck) runByMesos() bool {
	return c.Protocol == "COMMAND" || strings.HasPrefix(c.Protocol, "MESOS_")
}

// DeploymentRef names a deployment that is running.
type DeploymentRef struct{ ID string }

func DeploymentIDs(refs []DeploymentRef) []string {
	ids := make([]string, len(refs))
	for i, ref := range refs {
		ids[i] = ref.ID
	}
	return ids
}

// Task is a task that runs or, from 1.8, a dead one that awaits its relaunch and has no version.
type Task struct {
	ID, Host, State              string
	Version, StagedAt, StartedAt Stamp
	Ports                        []int
	IPAddresses                  []struct{ IPAddress string }
	HealthCheckResults           []HealthResult

	// These are set for an instance of a pod.
	outdated   bool
	containers []PodContainer
	failure    *TaskFailure
}

// HealthResult is where one health check of a task stands.
type HealthResult struct {
	Alive                    bool
	ConsecutiveFailures      int
	LastSuccess, LastFailure Stamp
	LastFailureCause         string
}

// ReadinessResult is the latest readiness check of a task, during a deployment.
type ReadinessResult struct {
	TaskID       string
	Ready        bool
	LastResponse struct{ Status int }
}

// TaskFailure is the one failure that Marathon keeps of an app, through later successes and versions.
type TaskFailure struct {
	TaskID, State, Message, Host string
	Timestamp, Version           Stamp

	// These are set for a pod: the container that failed, its memory, whether its health check killed it, and how all of them ended.
	container  string
	mem        float64
	unhealthy  bool
	containers []app.Container
}

// QueueEntry tells of an app's instances that are still to be launched.
type QueueEntry struct {
	App, Pod struct{ ID string }
	Count    int
	Since    Stamp
	Delay    struct{ Overdue bool }

	ProcessedOffersSummary struct {
		LastUnusedOfferAt                                   Stamp
		RejectSummaryLastOffers, RejectSummaryLaunchAttempt []Rejection
	}
}

// Rejection is one step of a funnel: Processed offers survived the earlier steps.
type Rejection struct {
	Reason              string
	Declined, Processed int
}

const (
	taskRunning     = "TASK_RUNNING"
	taskStaging     = "TASK_STAGING"
	taskKilling     = "TASK_KILLING"
	taskKilled      = "TASK_KILLED"
	taskFinished    = "TASK_FINISHED"
	taskUnreachable = "TASK_UNREACHABLE"
)

var lostStates = []string{"TASK_LOST", "TASK_GONE", "TASK_GONE_BY_OPERATOR", "TASK_DROPPED", "TASK_UNKNOWN"}

// state also works for 0.15, which prints none.
func (t Task) state() string {
	if !t.StartedAt.IsZero() {
		return cmp.Or(t.State, taskRunning)
	}
	return cmp.Or(t.State, taskStaging)
}

func (t Task) dead() bool {
	return slices.Contains(lostStates, t.State) || slices.Contains([]string{"TASK_FAILED", "TASK_ERROR", taskFinished, taskKilled}, t.State)
}

// active tasks run, or are about to.
func (t Task) active() bool {
	return !t.dead() && t.State != taskKilling && t.State != taskUnreachable
}

var relaunchSuffix = lazyregexp.New(`^(.*\.instance-.*)\.(\d{1,9})$`)

// splitTaskID returns the part of an id that a relaunch keeps, and the launch's number. Before 1.8 each task has an id of its own.
func splitTaskID(id string) (instance string, launch int) {
	parts := relaunchSuffix().FindStringSubmatch(id)
	if parts == nil {
		return id, 1
	}
	launch, _ = strconv.Atoi(parts[2])
	return parts[1], max(launch, 1)
}

// failedCheck returns a health check of a task that has failed. One that Marathon runs is not alive during its grace
// period, and has not failed either. One that Mesos runs has no result until then, and may never count a failure.
func (a App) failedCheck(t Task) (HealthResult, bool) {
	if t.failure != nil {
		return HealthResult{}, t.failure.unhealthy
	}
	notAlive := 0
	for _, result := range t.HealthCheckResults {
		if result.Alive {
			continue
		}
		if notAlive++; result.ConsecutiveFailures > 0 || !result.LastFailure.IsZero() || result.LastFailureCause != "" {
			return result, true
		}
	}
	// A result does not name its check.
	byMarathon := len(slices.DeleteFunc(slices.Clone(a.HealthChecks), HealthCheck.runByMesos))
	return HealthResult{}, byMarathon < len(a.HealthChecks) && (notAlive > byMarathon || notAlive > 0 && t.State == taskKilled)
}

// passesChecks does not trust the results that a relaunched task inherits.
func (t Task) passesChecks() bool {
	_, launch := splitTaskID(t.ID)
	return len(t.HealthCheckResults) > 0 && !slices.ContainsFunc(t.HealthCheckResults, func(result HealthResult) bool {
		return !result.Alive || launch > 1 && !result.LastSuccess.IsZero() && t.StagedAt.Newer(result.LastSuccess)
	})
}
