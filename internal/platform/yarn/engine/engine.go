// Package engine asks the master of a Spark or Flink application what YARN does not know: how many workers it wants,
// which of them work, and why they fail. Both engines' answers become one Report.
package engine

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// Kind is an application's engine. It is empty while nobody knows.
type Kind string

// The kinds.
const (
	Spark Kind = "Spark"
	Flink Kind = "Flink"
	Other Kind = "other"
)

// KindOf goes by the types that the engines' own clients set, and by a master's command where the caller has it.
func KindOf(applicationType, command string) Kind {
	switch applicationType = strings.ToLower(applicationType); {
	case strings.Contains(applicationType, "spark") || strings.Contains(command, "org.apache.spark.deploy.yarn."):
		return Spark
	case strings.Contains(applicationType, "flink") || strings.Contains(command, "org.apache.flink.yarn."):
		return Flink
	case applicationType == "mapreduce" || applicationType == "tez" || applicationType == "yarn-service" || strings.Contains(command, "org.apache.hadoop."):
		return Other
	}
	return ""
}

// Master is the API of one application's master.
type Master struct {
	ApplicationID string
	// Get decodes the answer at a path, and returns its time. It is yarnapi.Client.AskMaster for this application.
	Get func(ctx context.Context, path []string, query url.Values, answer any) (time.Time, error)
}

func (m Master) get(ctx context.Context, answer any, path ...string) error {
	_, err := m.Get(ctx, path, nil, answer)
	return err
}

// Identify finds the engine of an application with a type of its own, by the page on which each tells its version.
// It returns "" if the master did not answer.
func (m Master) Identify(ctx context.Context) Kind {
	var version struct {
		Spark string
		Flink string `json:"flink-version"`
	}
	for _, path := range [][]string{{"api", "v1", "version"}, {"config"}} {
		switch err := m.get(ctx, &version, path...); {
		case version.Spark != "":
			return Spark
		case version.Flink != "":
			return Flink
		case err != nil && !errors.Is(err, yarnapi.ErrNoRoute):
			return ""
		}
	}
	return Other
}

// Settings reads what a master was started with. They do not change while it runs.
func (m Master) Settings(ctx context.Context, kind Kind) (Settings, error) {
	if kind == Spark {
		return m.sparkSettings(ctx)
	}
	return m.flinkSettings(ctx)
}

// Report reads how a master's work stands.
func (m Master) Report(ctx context.Context, settings Settings) (Report, error) {
	if settings.kind == Spark {
		return m.sparkReport(ctx, settings)
	}
	return m.flinkReport(ctx, settings)
}

// Report is what a master says of its work.
type Report struct {
	// Now is the time of the report by the cluster's clock.
	Now time.Time
	// Expected is the number of workers that the master wants. It is nil before a Flink cluster has its job.
	Expected *int
	// Scales is true if the master asks for more than Expected whenever it has work for them.
	Scales bool
	// Workers have registered with the master, and still answer it.
	Workers []Worker
	// Lost are the workers that Spark had and did not give up itself, oldest first.
	Lost []Failure
	// Jobs are Flink's jobs that have not ended well, and Idle says why they do no work now.
	Jobs []Job
	Idle string
	// Stream is true if the work is known to be a stream.
	Stream bool
}

// Worker is an executor or a TaskManager.
type Worker struct {
	// Name is the engine's own, such as "executor 2".
	Name, Host string
	// Container is empty if the master does not tell it.
	Container yarnapi.ContainerID
	// Started is zero where unknown.
	Started time.Time
}

// Job is one Flink job.
type Job struct {
	Started time.Time
	// Working is true while all of its tasks run, and Failed once Flink has given up on it.
	Working, Failed bool
	// Failures are the latest, oldest first. Unlisted counts those before them, which Flink has dropped.
	Failures []Failure
	Unlisted int
}

// Failure is the loss of a worker, or an exception that stopped a job.
type Failure struct {
	Worker Worker
	Time   time.Time
	// Text is the engine's reason or a stack trace. It may hold anything that the app knows.
	Text string
}
