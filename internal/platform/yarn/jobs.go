package yarn

import (
	"context"
	"errors"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/submission"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// Jobs submits applications to the ResourceManager.
type Jobs struct{ *Cluster }

var (
	_ app.Finder    = Jobs{}
	_ app.Validator = Jobs{}
)

// Observe never finds a job gone: the ResourceManager forgets ended applications, and a job must not run again for that.
func (j Jobs) Observe(ctx context.Context, ref app.Ref, query app.Query) (app.Observation, error) {
	m, declared := app.ReadMemo[memo](ref.Memo), ref.Spec.Objects[0]
	j.knownJobs.Store(ref.ID, true)
	seen, err := j.observe(ctx, query, func(since time.Time) (appView, error) {
		application, err := j.application(ctx, ref.ID, since)
		if err != nil {
			return appView{}, err
		}
		evidence := health.Evidence{Name: declared.Key, Application: application, ApplicationID: ref.ID, History: j.loadHistory(m.History)}
		return appView{evidence: evidence, Finding: health.Evaluate(evidence)}, nil
	})
	if err != nil {
		return app.Observation{}, err
	}
	seen.Facts.Known = seen.known(!submission.IsStandIn(declared.Normal))
	m.History = j.saveHistory(seen, declared, query)
	observation := app.Observation{Facts: seen.Facts, Memo: app.WriteMemo(m), Marked: seen.marked()}
	if seen.Facts.Master.State == app.MasterUnknown {
		observation.Superseded = "the ResourceManager does not know " + ref.ID
	}
	return observation, nil
}

// CheckVacant refuses to submit what already runs from the same definition, as it does after a create was killed.
func (j Jobs) CheckVacant(ctx context.Context, ref app.Ref, keys []string) error {
	live, err := j.api.Applications(ctx, yarnapi.ApplicationFilter{User: j.api.User(), Tag: submission.Tag(ref.Spec.Objects[0]), OnlyLive: true})
	for _, application := range live {
		// Twins that this run has submitted or read belong to other resources.
		if _, known := j.knownJobs.Load(application.ID); !known && slices.Contains(application.Tags(), submission.Tag(ref.Spec.Objects[0])) {
			return &app.ExistsError{Keys: keys, ID: application.ID}
		}
	}
	return err
}

// Validate checks the secrets, which Normalize does not get. YARN has no dry run.
func (Jobs) Validate(_ context.Context, write app.Write) ([]app.Warning, error) {
	if submission.IsStandIn(write.Comparison.To.Objects[0].Normal) {
		return nil, app.ErrStandIn
	}
	return nil, submission.CheckSecrets(write.Comparison.To.Objects[0], write.Secrets)
}

// Apply submits the job. It takes an id first, so that sending it again cannot make a second one.
func (j Jobs) Apply(ctx context.Context, write app.Write) (app.Receipt, error) {
	if _, err := j.Validate(ctx, write); err != nil {
		return app.Receipt{}, err
	}
	defer j.wrote()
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
	application, err := j.application(ctx, deletion.Ref.ID, time.Now())
	if err != nil || application == nil || application.Ended() {
		return err
	}
	return j.kill(ctx, application.ID, deletion.Reason)
}
