package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// maxJobsRead bounds the requests for a session cluster. The jobs whose tasks do not all run are read first.
const maxJobsRead = 8

func (m Master) flinkSettings(ctx context.Context) (Settings, error) {
	var answer []struct{ Key, Value string }
	if err := m.get(ctx, &answer, "jobmanager", "config"); err != nil {
		return Settings{}, err
	}
	settings := Settings{kind: Flink, values: map[string]string{}}
	for _, entry := range answer {
		settings.values[entry.Key] = entry.Value
	}
	// A list reads a;b in the old form of the configuration, and [a, b] in the YAML form.
	for _, argument := range strings.FieldsFunc(settings.values["$internal.application.program-args"], func(r rune) bool { return r == ';' || r == ',' }) {
		settings.arguments = append(settings.arguments, strings.Trim(argument, `[]'" `))
	}
	// Only Flink's own client sets this key.
	settings.hasEnvironment = settings.values["$internal.deployment.config-dir"] != ""
	return settings, nil
}

// isSession tells a cluster that takes any number of jobs from one that exists for its own.
func (s Settings) isSession() bool {
	return s.values["$internal.application.main"] == "" && !slices.Contains([]string{"embedded", "yarn-application", "yarn-per-job"}, s.values["execution.target"])
}

type flinkJob struct {
	JID, State string
	Start      int64 `json:"start-time"`
	Tasks      struct{ Total, Running, Finished int }
}

func (j flinkJob) allRun() bool {
	return j.State == "RUNNING" && j.Tasks.Running > 0 && j.Tasks.Running+j.Tasks.Finished == j.Tasks.Total
}

func (m Master) flinkReport(ctx context.Context, settings Settings) (Report, error) {
	var overview struct{ Jobs []flinkJob }
	var managers struct{ TaskManagers []struct{ ID string } }
	now, err := m.Get(ctx, []string{"jobs", "overview"}, nil, &overview)
	if err == nil {
		err = m.get(ctx, &managers, "taskmanagers")
	}
	if err != nil {
		return Report{}, err
	}
	if overview.Jobs == nil {
		return Report{}, errors.New("its answer lists no jobs")
	}
	report := Report{Now: now}
	for _, manager := range managers.TaskManagers {
		report.Workers = append(report.Workers, flinkWorker(manager.ID))
	}
	jobs := slices.DeleteFunc(overview.Jobs, func(job flinkJob) bool {
		return job.State == "FINISHED" || job.State == "CANCELED" || job.State == "FAILED" && settings.isSession()
	})
	if len(jobs) == 0 && !settings.isSession() {
		report.Idle = "it runs no job"
		return report, nil
	}
	slices.SortFunc(jobs, func(a, b flinkJob) int {
		return cmp.Or(cmp.Compare(strconv.FormatBool(a.allRun()), strconv.FormatBool(b.allRun())), cmp.Compare(a.JID, b.JID))
	})
	slots := 0
	for _, job := range jobs[:min(len(jobs), maxJobsRead)] {
		needed, err := m.addFlinkJob(ctx, &report, job)
		if err != nil {
			return Report{}, err
		}
		slots += needed
	}
	report.Stream = report.Stream && !settings.isSession()
	// Flink tells no number of workers. Those that it has are enough while its jobs work.
	report.Expected = new(len(report.Workers))
	if perWorker := max(1, settings.number("taskmanager.numberOfTaskSlots", 1)); report.Idle != "" {
		report.Expected = new(max(len(report.Workers), (slots+perWorker-1)/perWorker))
	}
	return report, nil
}

// flinkWorker relies on the id of a TaskManager on YARN, which is its container's.
func flinkWorker(id string) Worker {
	container, _, _ := strings.Cut(id, "(")
	return Worker{Name: container, Container: yarnapi.ContainerID(container)}
}

// addFlinkJob returns the number of slots that the job cannot work without.
func (m Master) addFlinkJob(ctx context.Context, report *Report, listed flinkJob) (slots int, err error) {
	var details struct {
		Plan     struct{ Type string }
		Vertices []struct {
			Parallelism        int
			SlotSharingGroupID string
		}
	}
	if err := m.get(ctx, &details, "jobs", listed.JID); err != nil {
		return 0, err
	}
	job := Job{Started: time.UnixMilli(listed.Start), Working: listed.allRun(), Failed: listed.State == "FAILED" || listed.State == "FAILING"}
	if job.Failures, job.Unlisted, err = m.flinkFailures(ctx, listed.JID); err != nil {
		return 0, err
	}
	// A batch job runs its stages one after another, on as few as one slot.
	if details.Plan.Type == "BATCH" {
		job.Working, slots = listed.State == "RUNNING" && listed.Tasks.Running > 0, 1
	} else {
		widest := map[string]int{}
		for _, vertex := range details.Vertices {
			slots += max(0, vertex.Parallelism-widest[vertex.SlotSharingGroupID])
			widest[vertex.SlotSharingGroupID] = max(vertex.Parallelism, widest[vertex.SlotSharingGroupID])
		}
		slots, report.Stream = max(1, slots), report.Stream || details.Plan.Type == "STREAMING"
	}
	if !job.Working {
		report.Idle = cmp.Or(report.Idle, fmt.Sprintf("%d of its job's %d tasks run", listed.Tasks.Running, listed.Tasks.Total))
	}
	report.Jobs = append(report.Jobs, job)
	return slots, nil
}

func (m Master) flinkFailures(ctx context.Context, job string) (failures []Failure, unlisted int, err error) {
	var answer struct {
		ExceptionHistory struct {
			Entries []struct {
				Stacktrace, TaskManagerID string
				Timestamp                 int64
			}
		}
	}
	if err := m.get(ctx, &answer, "jobs", job, "exceptions"); err != nil {
		return nil, 0, err
	}
	for _, entry := range answer.ExceptionHistory.Entries {
		failures = append(failures, Failure{Worker: flinkWorker(entry.TaskManagerID), Time: time.UnixMilli(entry.Timestamp), Text: entry.Stacktrace})
	}
	slices.SortFunc(failures, func(a, b Failure) int { return a.Time.Compare(b.Time) })
	// Flink keeps 16 exceptions by default. Its count of restarts is fetched in the background, and is absent at first.
	const kept = 16
	var metrics []struct{ Value string }
	if len(failures) >= kept {
		if _, err := m.Get(ctx, []string{"jobs", job, "metrics"}, url.Values{"get": {"numRestarts"}}, &metrics); err == nil && len(metrics) == 1 {
			restarts, _ := strconv.Atoi(metrics[0].Value)
			unlisted = max(0, restarts-len(failures))
		}
	}
	return failures, unlisted, nil
}
