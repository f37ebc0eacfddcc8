package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

const destroySavepointTimeout = 2 * time.Minute

// Apply stops what runs under the job's name, and then submits the job. Whatever can fail without that comes first.
// It goes on from any step at which an earlier apply was killed.
func (c *Client) Apply(ctx context.Context, write app.Write) (app.Receipt, error) {
	wanted, m := write.Comparison.To.Objects[0], app.ReadMemo[memo](write.Ref.Memo)
	job := jobOf(wanted.Normal)
	if job.Runtime == standInFile {
		return app.Receipt{}, app.ErrStandIn
	}
	s, err := c.situation(ctx, job.Name)
	if err != nil {
		return app.Receipt{}, err
	}
	restart := write.Comparison.Restart + write.Comparison.Revive
	if current := s.current(); restart != "" && restart == s.saved.Restart && current.ID == s.saved.Application && len(s.live()) == 1 &&
		s.saved.Step != stepStopping && len(write.Comparison.Diffs[job.Name]) == 0 {
		// A killed apply has done this restart.
		return app.Receipt{Memo: app.WriteMemo(memo{Application: current.ID, Batch: m.Batch, HealthyFiles: m.HealthyFiles})}, nil
	}
	next, err := c.prepare(ctx, s.store, wanted.Normal, wanted.Source, write.Secrets)
	if err != nil {
		return app.Receipt{}, err
	}

	if _, err := c.check(ctx, next.run, len(s.live()) > 0); err != nil {
		return app.Receipt{}, err
	}

	h := &handover{Client: c, situation: s, write: write, job: job}
	startsFrom, err := h.run(ctx)
	id := next.run.ApplicationID
	saved := record{Application: id, Job: job, Restart: restart, StartsFrom: startsFrom, Step: stepSubmitting}
	if err == nil {
		err = s.store.write(ctx, saved)
	}
	receipt := app.Receipt{Warnings: h.warnings}
	if err != nil {
		if h.mayHaveStopped {
			receipt.Unsure = write.Keys
		}
		return receipt, err
	}

	// From here on the record has the new definition, and a refresh finds whether it was submitted.
	receipt.Memo = app.WriteMemo(memo{Application: id, Batch: m.Batch || write.Wait.UntilCompleted, HealthyFiles: m.HealthyFiles})
	c.submitted.Store(id, h.left)
	request, err := next.request(ctx, startsFrom)
	unsure := false
	if err == nil {
		unsure, err = c.Cluster.Submit(ctx, id, request)
	}
	if err != nil {
		if !write.Create || unsure {
			receipt.Written = write.Keys
		}
		if !write.Create && !unsure {
			err = fmt.Errorf("%w. The old application has been stopped, and the next apply starts the job again", err)
		}
		return receipt, err
	}
	saved.Step = stepSubmitted
	err = s.store.write(ctx, saved)
	if err == nil && !write.Wait.Enabled {
		// Without a wait, Finish is not called.
		err = s.store.prune(ctx, slices.Concat(job.ownFiles(), m.HealthyFiles), id)
	}
	if err != nil {
		receipt.Warnings = append(receipt.Warnings, app.Warning{Summary: "Unable to tidy the folder of " + job.Name + " on HDFS", Detail: err.Error()})
	}
	return receipt, nil
}

// handover ends an app's applications, and finds the state that the next one starts from.
type handover struct {
	*Client
	situation
	write app.Write
	// job is the successor.
	job Job

	// left is the newest state of the predecessor. noted is true once the record says that it is being stopped.
	left                  string
	noted, mayHaveStopped bool
	warnings              []app.Warning
}

func (h *handover) run(ctx context.Context) (startsFrom string, err error) {
	engine, stateful := h.Engine.(Stateful)
	if !stateful {
		return "", h.killAll(ctx)
	}
	current := h.current()
	ours := current.ID == h.saved.Application
	predecessorState, submittedNow := h.submitted.Load(current.ID)
	switch named := h.job.Conf[engine.StateSetting()]; {
	case h.write.Comparison.Operation == app.OperationRollback && ours && submittedNow:
		// What the failed release has made of the state is not to be trusted.
		h.left, _ = predecessorState.(string)
		return h.left, h.killAll(ctx)
	case h.write.Wait.UntilCompleted, h.write.Create && h.saved.Application == "":
		return named, h.killAll(ctx)
	case named != "" && h.write.Comparison.Operation != app.OperationRollback && h.isNew(engine.StateSetting()):
		// The user's choice counts when it is new. Later changes go on from the job's own state.
		h.left, err = h.saveState(ctx, engine, true)
		h.warnings = nil
		return named, err
	}
	// The second half of a replace has nothing to lose of a job that failed, as after a failed first create.
	h.left, err = h.saveState(ctx, engine, h.write.AllowDataLoss || h.write.Create && current.FinalStatus != "SUCCEEDED")
	return h.left, err
}

// isNew reports whether the successor has another value than its predecessor for a key of conf.
func (h *handover) isNew(key string) bool {
	if from, found := h.write.Comparison.From.Find(h.job.Name); found {
		return definition.At[string](from.Normal, "conf", key) != h.job.Conf[key]
	}
	return h.saved.Job.Conf[key] != h.job.Conf[key]
}

// saveState ends the app, and returns its newest state. Unless state may be lost, it leaves alone an app that has none.
func (h *handover) saveState(ctx context.Context, engine Stateful, mayLose bool) (string, error) {
	current := h.current()
	ours := current.ID == h.saved.Application
	if ours && h.unsubmitted() {
		return h.saved.StartsFrom, nil
	}
	if live := h.live(); len(live) > 1 && !mayLose {
		return "", fmt.Errorf("%s and %s both run under this name, so it is not clear whose state counts: stop one of them", live[0].ID, live[1].ID)
	}
	old, inherited := h.job, ""
	if ours {
		old, inherited = h.saved.Job, h.saved.StartsFrom
	}
	working, why := false, errors.New("it does not run")
	if current.State == yarnapi.StateRunning {
		if err := h.noteStopping(ctx); err != nil {
			return "", err
		}
		var location string
		if location, working, why = engine.Stop(ctx, h.store, current, old); why == nil {
			h.mayHaveStopped = true
			return location, h.killAll(ctx)
		}
		if ctx.Err() != nil {
			h.mayHaveStopped = true
			return "", why
		}
	}
	// The state that the job started from is out of date while it works, and after a stop whose savepoint went elsewhere.
	if working || current.FinalStatus == "SUCCEEDED" {
		inherited = ""
	}
	neverRan := ours && current.State != "" && current.State != yarnapi.StateRunning && !current.Ended() && h.saved.StartsFrom == ""
	latest, err := engine.LatestState(ctx, h.store, current.ID, old)
	if err != nil {
		return "", err
	}
	if latest == "" && inherited == "" && !mayLose && !neverRan {
		return "", errors.Join(fmt.Errorf("no savepoint can be taken of %s: %w. It has left no savepoint or checkpoint on HDFS to go on from, and was not stopped. "+
			"To start from a savepoint of your own, set conf's %s. To start without state, set allow_data_loss = true",
			current.ID, why, engine.StateSetting()), h.noteStillRunning(ctx))
	}
	if len(h.live()) > 0 {
		if err := h.killAll(ctx); err != nil {
			return "", err
		}
		// Until its end, a job may replace its checkpoint with a newer one.
		if latest, err = engine.LatestState(ctx, h.store, current.ID, old); err != nil {
			return "", err
		}
	}
	latest = cmp.Or(latest, inherited)
	// The savepoint of a killed apply, or of a replace's first half, is as good as a new one.
	if h.saved.Step != stepStopping || !strings.HasPrefix(path.Base(latest), "savepoint-") {
		h.warnings = append(h.warnings, app.Warning{
			Summary: h.job.Name + " goes on without a new savepoint",
			Detail:  fmt.Sprintf("None could be taken of %s: %v. The job starts from %s.", current.ID, why, cmp.Or(latest, "no state")),
		})
	}
	return latest, nil
}

// noteStopping lets a refresh tell a stop by a killed apply, after which the job must start again, from a person's.
func (h *handover) noteStopping(ctx context.Context) error {
	if h.saved.Application != h.current().ID || h.saved.Step == stepStopping || h.noted {
		return nil
	}
	saved := h.saved
	saved.Step, h.noted = stepStopping, true
	return h.store.write(ctx, saved)
}

func (h *handover) noteStillRunning(ctx context.Context) error {
	if !h.noted {
		return nil
	}
	return h.store.write(ctx, h.saved)
}

func (h *handover) killAll(ctx context.Context) error {
	for _, application := range h.live() {
		if err := h.noteStopping(ctx); err != nil {
			return err
		}
		h.mayHaveStopped = true
		if err := h.Cluster.StopApplication(ctx, application.ID, h.write.Reason); err != nil {
			return err
		}
	}
	return nil
}

// Delete stops the app, with a savepoint if it can. A replace keeps the record and the files, so that its second half goes on from them.
// Savepoints and checkpoints always stay.
func (c *Client) Delete(ctx context.Context, deletion app.Deletion) error {
	job := jobOf(deletion.Ref.Spec.Objects[0].Normal)
	s, err := c.situation(ctx, job.Name)
	if err != nil {
		return err
	}
	h := &handover{Client: c, situation: s, write: app.Write{Reason: deletion.Reason}, job: job}
	if engine, stateful := c.Engine.(Stateful); stateful && s.current().State == yarnapi.StateRunning && !deletion.Ref.UntilCompleted {
		if err := h.stopForDeletion(ctx, engine, deletion.Occasion); err != nil {
			return err
		}
	}
	if err := h.killAll(ctx); err != nil || deletion.Occasion == app.Replacing {
		return err
	}
	for _, part := range []string{uploadsDir, runsDir, recordFile} {
		if err := s.store.HDFS.Remove(ctx, s.store.Dir+part); err != nil {
			return err
		}
	}
	return nil
}

func (h *handover) stopForDeletion(ctx context.Context, engine Stateful, occasion app.Occasion) error {
	current := h.current()
	if occasion != app.Replacing {
		// A destroy is never blocked, so the savepoint gets only a part of its time.
		limited, cancel := context.WithTimeout(ctx, destroySavepointTimeout)
		defer cancel()
		_, _, _ = engine.Stop(limited, h.store, current, h.job)
		return nil
	}
	// The second half finds the savepoint through the record, which an imported app does not have yet.
	if h.saved.Application != current.ID {
		h.saved = record{Application: current.ID, Job: h.job, Step: stepSubmitted}
	}
	if err := h.noteStopping(ctx); err != nil {
		return err
	}
	_, working, why := engine.Stop(ctx, h.store, current, h.saved.Job)
	if why == nil || !working {
		return ctx.Err()
	}
	if latest, err := engine.LatestState(ctx, h.store, current.ID, h.saved.Job); err != nil || latest != "" {
		return err
	}
	return errors.Join(fmt.Errorf("no savepoint can be taken of %s: %w. A replace would lose its state, so it was not stopped. "+
		"To start without state, destroy it first", current.ID, why), h.noteStillRunning(ctx))
}
