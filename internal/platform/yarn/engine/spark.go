package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// defaultExecutors is the default of spark.executor.instances on YARN.
const defaultExecutors = 2

// released matches the reasons for which a driver gives up an executor itself (ExecutorLossReason and YarnAllocator).
var released = lazyregexp.New(`(?i)killed by driver|decommission|explicit termination request`)

func (m Master) sparkSettings(ctx context.Context) (Settings, error) {
	var answer struct{ SparkProperties, SystemProperties [][2]string }
	if err := m.get(ctx, &answer, "api", "v1", "applications", m.ApplicationID, "environment"); err != nil {
		return Settings{}, err
	}
	if len(answer.SparkProperties) == 0 {
		return Settings{}, errors.New("it is still starting")
	}
	settings := Settings{kind: Spark, values: map[string]string{}}
	for _, pair := range slices.Concat(answer.SystemProperties, answer.SparkProperties) {
		settings.values[pair[0]] = pair[1]
	}
	settings.arguments = slices.DeleteFunc(strings.Fields(settings.values["sun.java.command"]), func(word string) bool { return word == "--arg" })
	// Only spark-submit sets spark.submit.pyFiles when there are none. In client mode the driver has its shell's environment.
	_, submitted := settings.values["spark.submit.pyFiles"]
	settings.hasEnvironment = submitted && settings.values["spark.submit.deployMode"] == "cluster"
	return settings, nil
}

type sparkExecutor struct {
	ID, HostPort, AddTime, RemoveTime, RemoveReason string
	IsActive                                        bool
	Attributes                                      struct {
		Container yarnapi.ContainerID `json:"CONTAINER_ID"`
	}
}

func (m Master) sparkReport(ctx context.Context, settings Settings) (Report, error) {
	var executors []sparkExecutor
	now, err := m.Get(ctx, []string{"api", "v1", "applications", m.ApplicationID, "allexecutors"}, nil, &executors)
	if err != nil {
		return Report{}, err
	}
	report := Report{Now: now, Expected: new(settings.number("spark.executor.instances", defaultExecutors))}
	for _, executor := range executors {
		host := executor.HostPort[:max(0, strings.LastIndexByte(executor.HostPort, ':'))]
		worker := Worker{Name: "executor " + executor.ID, Host: host, Container: executor.Attributes.Container, Started: sparkTime(executor.AddTime)}
		switch {
		case executor.ID == "driver":
		case executor.IsActive:
			report.Workers = append(report.Workers, worker)
		case !released().MatchString(executor.RemoveReason):
			report.Lost = append(report.Lost, Failure{Worker: worker, Time: cmp.Or(sparkTime(executor.RemoveTime), worker.Started), Text: executor.RemoveReason})
		}
	}
	slices.SortFunc(report.Lost, func(a, b Failure) int { return a.Time.Compare(b.Time) })
	for _, prefix := range []string{"spark.dynamicAllocation.", "spark.streaming.dynamicAllocation."} {
		if strings.EqualFold(settings.values[prefix+"enabled"], "true") {
			report.Scales, report.Expected = true, new(max(len(report.Workers), settings.number(prefix+"minExecutors", 0)))
		}
	}
	return report, nil
}

func sparkTime(text string) time.Time {
	parsed, _ := time.Parse("2006-01-02T15:04:05.000GMT", text)
	return parsed
}
