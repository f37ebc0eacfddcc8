package yarn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/submission"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
)

// Jobs submits applications to the ResourceManager.
type Jobs struct{ *Cluster }

var (
	_ app.Finder    = Jobs{}
	_ app.Validator = Jobs{}
)

// Observe compares the job's queue, which is all that YARN shows of a submission.
func (j Jobs) Observe(ctx context.Context, ref app.Ref, query app.Query) (app.Observation, error) {
	m, declared := app.ReadMemo[memo](ref.Memo), ref.Spec.Objects[0]
	// A job may be any application, so one that turns its UI off, or is reached through a gateway, can still be deployed.
	submitted := Submitted{ID: ref.ID, Declared: declared, History: m.History, UntilCompleted: ref.UntilCompleted, AcceptsUnverified: true}
	observed, err := j.ObserveApplication(ctx, submitted, query)
	if err != nil {
		return app.Observation{}, err
	}
	m.History = observed.History
	application, queue := observed.Application, definition.At[string](declared.Normal, "queue")
	if !submission.IsStandIn(declared.Normal) {
		m.Placement.Observe(application, queue)
	}
	if !query.Waiting && application != nil && !application.Ended() {
		j.predecessors.Store(appName{name: declared.Key}, m.Placement)
	}
	observation := observed.Observation
	observation.Memo = app.WriteMemo(m)
	// A job that was never moved has no live definition to compare.
	if m.Placement.MovedTo != "" {
		declared.Normal = maps.Clone(declared.Normal)
		definition.Put(declared.Normal, "queue", m.Placement.LiveQueue(queue))
		observation.Live = &app.Spec{Objects: []app.Object{declared}}
	}
	return observation, nil
}

// CheckVacant refuses to submit a job while another of its name runs for the user: it is another state's, or that of a
// create that was killed. Jobs with no name are told apart by their definitions.
func (j Jobs) CheckVacant(ctx context.Context, ref app.Ref, keys []string) error {
	job := ref.Spec.Objects[0]
	filter := yarnapi.ApplicationFilter{User: j.api.User(), Name: definition.At[string](job.Source, "application-name"), OnlyLive: true}
	if filter.Name == "" {
		filter.Tag = submission.Tag(job)
	}
	live, err := j.api.Applications(ctx, filter)
	for _, application := range live {
		// Those that this run has submitted or read belong to its other resources.
		_, known := j.knownJobs.Load(application.ID)
		if !known && !application.IsService() && (filter.Tag == "" || slices.Contains(application.Tags(), filter.Tag)) {
			return &app.ExistsError{Keys: keys, ID: application.ID}
		}
	}
	return err
}

// Validate checks the secrets, which Normalize does not get, and that YARN would start a job for which a running one is killed.
func (j Jobs) Validate(ctx context.Context, write app.Write) ([]app.Warning, error) {
	if !write.Create && write.Change.Replace == "" {
		return nil, nil
	}
	// With create_before_destroy the job that is replaced still runs when its successor is submitted.
	j.knownJobs.Store(write.Ref.ID, true)
	wanted, m := write.Comparison.To.Objects[0], app.ReadMemo[memo](write.Comparison.Memo)
	if err := submission.Check(wanted, write.Secrets); err != nil {
		return nil, err
	}
	placement, kills := m.Placement, m.History.Ending == nil
	if write.Create {
		placement, kills = j.predecessorOf(appName{name: wanted.Key})
	}
	if !kills {
		return nil, nil
	}
	return j.checkSuccessor(ctx, successor{
		name: wanted.Key, request: submission.QueueRequest(wanted), placement: placement,
		dryRun: yarnfile.DryRunOf(submission.Files(wanted), nil),
	})
}

// Apply submits the job, or returns one that someone has moved to its queue.
func (j Jobs) Apply(ctx context.Context, write app.Write) (app.Receipt, error) {
	defer j.wrote()
	wanted := write.Comparison.To.Objects[0]
	if !write.Create && write.Change.Replace == "" {
		return app.Receipt{}, j.moveBack(ctx, app.ReadMemo[memo](write.Ref.Memo).Placement, wanted)
	}
	if err := submission.Check(wanted, write.Secrets); err != nil {
		return app.Receipt{}, err
	}
	receipt, err := j.submit(ctx, write)
	if _, replaces := j.killedJobs.LoadAndDelete(wanted.Key); replaces && err == nil {
		if err := j.awaitLaunch(ctx, receipt.ID); err != nil {
			return app.Receipt{}, err
		}
	}
	return receipt, err
}

// jobLaunchTimeout bounds the wait for a refusal. A job that is still queued by then is left to the resource's own wait.
const jobLaunchTimeout = 30 * time.Second

// awaitLaunch returns an error if YARN refuses a job, so that the one which was killed for it can be put back. YARN
// answers 202 to a submission, and only afterwards finds that it has no right to the queue, or that a file has changed.
func (j Jobs) awaitLaunch(ctx context.Context, id string) error {
	var application yarnapi.Application
	_ = poll(ctx, jobLaunchTimeout, "its launch", func() (done bool, err error) { // The resource's wait reports a failed read.
		application, err = j.api.Application(ctx, id)
		return application.Ended() || application.State == yarnapi.StateRunning, err
	})
	if reason := health.LaunchRefusal(application); reason != "" {
		return fmt.Errorf("YARN did not launch %s: %s", id, reason)
	}
	return nil
}

// submit takes an id first, so that sending the job again cannot make a second one.
func (j Jobs) submit(ctx context.Context, write app.Write) (app.Receipt, error) {
	id, err := j.api.NewApplicationID(ctx)
	if err != nil {
		return app.Receipt{}, err
	}
	j.knownJobs.Store(id, true)
	err = j.api.Submit(ctx, submission.Request(write.Comparison.To.Objects[0], id, write.Secrets))
	if err == nil {
		return app.Receipt{ID: id}, nil
	}
	// A try before the one that failed may have landed.
	switch _, readErr := j.api.Application(ctx, id); {
	case readErr == nil:
		return app.Receipt{ID: id}, nil
	case errors.Is(readErr, app.ErrNotFound):
		return app.Receipt{}, err
	}
	return app.Receipt{ID: id, Unsure: write.Keys}, err
}

// Delete kills the job, unless it has ended.
func (j Jobs) Delete(ctx context.Context, deletion app.Deletion) error {
	defer j.wrote()
	j.predecessors.Delete(appName{name: deletion.Keys[0]})
	application, err := j.application(ctx, deletion.Ref.ID, time.Now())
	if err != nil || application == nil || application.Ended() {
		return err
	}
	j.killedJobs.Store(deletion.Keys[0], true)
	return j.StopApplication(ctx, application.ID, deletion.Reason)
}
