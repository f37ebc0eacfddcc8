package flink

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/launcher"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/rollout"
)

// stateDir returns the folder on HDFS for one application's savepoints or checkpoints. So they can be found with no
// master left to ask, and no answer of it saved. ours is false if the job's own setting names another file system.
func stateDir(store launcher.Store, job launcher.Job, key, applicationID string) (dir string, ours bool) {
	if dir, onHDFS := store.PathOf(job.Conf[key]); onHDFS {
		return strings.TrimSuffix(dir, "/") + "/" + applicationID, true
	}
	return store.Dir + "/state/" + applicationID, job.Conf[key] == ""
}

type jobOverview struct {
	JID, State string
	Tasks      struct{ Total, Running, Finished int }
}

func (j jobOverview) ended() bool {
	return j.State == "FINISHED" || j.State == "FAILED" || j.State == "CANCELED"
}

// working is false for a job that is starting or restarting, and so holds no state but what it has saved.
func (j jobOverview) working() bool {
	return j.State == "RUNNING" && j.Tasks.Running+j.Tasks.Finished >= j.Tasks.Total
}

// master is the JobManager's REST API.
type master struct {
	api *yarnapi.Client
	url string
}

func (m master) liveJobs(ctx context.Context) ([]jobOverview, error) {
	var answer struct{ Jobs []jobOverview }
	err := m.api.CallMaster(ctx, m.url, []string{"jobs", "overview"}, nil, &answer)
	var live []jobOverview
	for _, job := range answer.Jobs {
		if !job.ended() {
			live = append(live, job)
		}
	}
	return live, err
}

// masterPatience is how long a master may fail to answer.
const masterPatience = 20 * time.Second

// Stop implements launcher.Stateful.
func (Engine) Stop(ctx context.Context, store launcher.Store, application yarnapi.Application, job launcher.Job) (location string, working bool, err error) {
	m := master{api: store.API}
	var jobs []jobOverview
	err = rollout.Poll{What: "its master to answer", Patience: masterPatience, Passing: func(error) bool { return true }}.Until(ctx, func(time.Time) (_ bool, err error) {
		if m.url, err = store.API.MasterURL(ctx, application); err == nil {
			jobs, err = m.liveJobs(ctx)
		}
		if err == nil {
			return true, nil
		}
		now, _ := store.API.Application(ctx, application.ID)
		if jobs = nil; now.Ended() {
			return true, nil
		}
		return false, err
	})
	switch {
	case err != nil:
		return "", true, err
	case len(jobs) == 0:
		return "", false, errors.New("it runs no job")
	case len(jobs) > 1:
		return "", true, fmt.Errorf("it runs %d jobs, and a savepoint holds the state of one", len(jobs))
	case !jobs[0].working():
		return "", false, errors.New("not all of its tasks run")
	}
	dir, _ := stateDir(store, job, savepointDir, application.ID)
	if location, err = m.stop(ctx, jobs[0].JID, store.URL(dir)); err == nil {
		awaitEnd(ctx, store.API, application.ID)
		return location, false, nil
	}
	jobs, unknown := m.liveJobs(ctx)
	return "", unknown != nil || len(jobs) > 0 && jobs[0].working(), err
}

func (m master) stop(ctx context.Context, jobID, dir string) (location string, err error) {
	// With an id of our own, Flink takes a request that arrives twice for one.
	random := make([]byte, 16)
	_, _ = rand.Read(random) // It never fails.
	trigger := hex.EncodeToString(random)
	body := definition.Marshal(definition.Object{"drain": false, "targetDirectory": dir, "triggerId": trigger})
	for range 3 {
		if err = m.api.CallMaster(ctx, m.url, []string{"jobs", jobID, "stop"}, body, nil); err == nil {
			break
		}
	}
	if err != nil {
		return "", err
	}
	var result struct {
		Status    struct{ ID string }
		Operation struct {
			Location string
			Cause    struct {
				StackTrace string `json:"stack-trace"`
			} `json:"failure-cause"`
		}
	}
	answered := time.Now()
	passing := func(error) bool { return time.Since(answered) < masterPatience }
	err = rollout.Poll{What: "the savepoint", Passing: passing}.Until(ctx, func(now time.Time) (bool, error) {
		err := m.api.CallMaster(ctx, m.url, []string{"jobs", jobID, "savepoints", trigger}, nil, &result)
		if err == nil {
			answered = now
		}
		return result.Status.ID == "COMPLETED", err
	})
	if err == nil && result.Operation.Location == "" {
		err = errors.New("Flink reports " + checkpointFailure(result.Operation.Cause.StackTrace))
	}
	return result.Operation.Location, err
}

// checkpointFailure names the class of the innermost exception. Its message is the job's own text, which may hold a secret.
func checkpointFailure(stackTrace string) string {
	const causedBy = "\nCaused by: "
	if index := strings.LastIndex(stackTrace, causedBy); index >= 0 {
		stackTrace = stackTrace[index+len(causedBy):]
	}
	line, _, _ := strings.Cut(stackTrace, "\n")
	class, _, _ := strings.Cut(line, ":")
	return class + ", of which the JobManager's log tells more"
}

// awaitEnd gives a stopped job's master the time to end by itself. The caller kills one that does not.
func awaitEnd(ctx context.Context, api *yarnapi.Client, id string) {
	_ = rollout.Poll{Patience: masterPatience}.Until(ctx, func(time.Time) (bool, error) {
		application, err := api.Application(ctx, id)
		return application.Ended(), err
	})
}

// LatestState implements launcher.Stateful. A savepoint or checkpoint is whole once it has its file _metadata.
func (Engine) LatestState(ctx context.Context, store launcher.Store, applicationID string, job launcher.Job) (string, error) {
	if applicationID == "" {
		return "", nil
	}
	var latest string
	var latestTime int64
	// Savepoints are in the folder itself, and checkpoints in one more, which has the job's id for its name.
	var search func(dir string, depth int) error
	search = func(dir string, depth int) error {
		entries, err := store.HDFS.List(ctx, dir)
		for _, entry := range entries {
			child := dir + "/" + entry.Name
			switch {
			case err != nil || !entry.IsFolder():
			case strings.HasPrefix(entry.Name, "savepoint-") || strings.HasPrefix(entry.Name, "chk-"):
				metadata, statErr := store.HDFS.Stat(ctx, child+"/_metadata")
				if statErr == nil && metadata.Length > 0 && metadata.ModificationTime > latestTime {
					latest, latestTime = store.URL(child), metadata.ModificationTime
				} else if !errors.Is(statErr, app.ErrNotFound) {
					err = statErr
				}
			case depth == 0:
				err = search(child, 1)
			}
		}
		return err
	}
	savepoints, _ := stateDir(store, job, savepointDir, applicationID)
	err := search(savepoints, 0)
	if checkpoints, ours := stateDir(store, job, checkpointDir, applicationID); err == nil && ours && checkpoints != savepoints {
		err = search(checkpoints, 0)
	}
	return latest, err
}
