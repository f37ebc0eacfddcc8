package yarn

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/engine"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/submission"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// Submitted is an application that a resource has submitted, and that is no service.
type Submitted struct {
	ID string
	// Declared is the resource's object. Its key names the one component.
	Declared app.Object
	// History is from the resource's memo.
	History health.History
	// Endless is true if the application never completes: an end that it calls a success means that it was stopped.
	Endless bool
	// UntilCompleted is that of app.Ref.
	UntilCompleted bool
	// AcceptsUnverified lets a wait go by the containers where there is no route to the master's API.
	AcceptsUnverified bool
}

// Observed is one look at a Submitted. The caller fills the observation's Memo and Live.
type Observed struct {
	app.Observation
	// Application is nil once the ResourceManager has forgotten it.
	Application *yarnapi.Application
	// History is for the memo.
	History health.History
}

// ObserveApplication never finds an application gone: the ResourceManager forgets ended ones, and a job must not run again for that.
func (c *Cluster) ObserveApplication(ctx context.Context, submitted Submitted, query app.Query) (Observed, error) {
	declared := submitted.Declared
	c.knownJobs.Store(submitted.ID, true)
	seen, err := c.observe(ctx, query, func(since time.Time) (appView, error) {
		application, err := c.application(ctx, submitted.ID, since)
		if err != nil {
			return appView{}, err
		}
		evidence := health.Evidence{
			Name: declared.Key, Application: application, ApplicationID: submitted.ID, Now: time.Now(), History: c.loadHistory(submitted.History),
			Endless: submitted.Endless, MayEnd: submitted.UntilCompleted || query.Waiting, AcceptsUnverified: submitted.AcceptsUnverified,
		}
		if history := &evidence.History; application == nil && history.Running && !history.Stream && !history.Dropped && !evidence.MayEnd && !evidence.Endless {
			if history.Dropped, err = c.api.LostInRestart(ctx, submitted.ID); err != nil {
				return appView{}, err
			}
			history.Running = history.Dropped // The answer is asked for once.
		}
		return c.observeJob(ctx, evidence, jobQuery{since: since, command: submission.Command(declared)})
	})
	if err != nil {
		return Observed{}, err
	}
	seen.Facts.Known = seen.known(!submission.IsStandIn(declared.Normal))
	observed := Observed{
		Observation: app.Observation{Facts: seen.Facts, Marked: seen.marked(), Warnings: seen.warnings},
		Application: seen.evidence.Application, History: c.saveHistory(seen, declared, query),
	}
	if seen.Facts.Master.State == app.MasterUnknown {
		observed.Superseded = "the ResourceManager does not know " + submitted.ID
	}
	return observed, nil
}

// StopApplication kills an application so that it reads as stopped, and returns once it has ended.
func (c *Cluster) StopApplication(ctx context.Context, id, reason string) error {
	defer c.wrote()
	return c.kill(ctx, id, strings.TrimSuffix(health.StopMessage+": "+reason, ": "))
}

// jobQuery says how much a look at a job needs.
type jobQuery struct {
	since time.Time
	// command is the master's, where the caller knows it.
	command string
	// instances is true if every container is to be listed, and brief for one of many applications in a list.
	instances, brief bool
}

// observeJob asks an application's own master first. The NodeManagers are read only for what that leaves open.
func (c *Cluster) observeJob(ctx context.Context, evidence health.Evidence, query jobQuery) (appView, error) {
	seen := appView{}
	if evidence.Application == nil {
		return appView{evidence: evidence, Finding: health.Evaluate(evidence)}, nil
	}
	running := evidence.Application.State == yarnapi.StateRunning
	evidence.Engine = engine.KindOf(evidence.Application.ApplicationType, query.command)
	if evidence.History.Application == evidence.ApplicationID {
		evidence.Engine = cmp.Or(evidence.Engine, evidence.History.Engine)
	}
	if running {
		evidence.Application = new(c.api.LocateMaster(ctx, *evidence.Application))
		seen.settings = c.askEngine(ctx, &evidence)
	}
	if master, _ := evidence.Application.Master(); master.Attempt() > 1 && !evidence.Application.Ended() {
		c.readAttempts(ctx, &evidence)
	}
	nodes := newNodeReader(c, &evidence, query.since)
	troubled := evidence.NeedsWorkerEvidence()
	if running && evidence.Application.RunningContainers > 1 && (query.instances || troubled || evidence.Report == nil) {
		nodes.readWorkers(ctx)
	}
	// A list may hold a thousand ended applications, and withholds the words of a failed one anyway.
	mayBeStream := evidence.Engine == engine.Flink || slices.ContainsFunc(evidence.Application.Tags(), submission.IsOurTag)
	if troubled || evidence.NeedsMasterOutput() && (!query.brief || mayBeStream && evidence.Application.FinalStatus != yarnapi.StateFailed) {
		nodes.readMasterOutput(ctx)
	}
	if evidence.HasEngine() && running && evidence.Report == nil {
		seen.warnings = []app.Warning{{Summary: "The master of " + evidence.Name + " could not be read", Quote: secrets.PlatformWords(evidence.Unasked())}}
	}
	if running && (troubled || evidence.Report == nil) {
		seen.warnings = append(seen.warnings, nodes.warnings()...)
	}
	seen.evidence, seen.Finding = evidence, health.Evaluate(evidence)
	return seen, ctx.Err()
}

// readAttempts adds the earlier runs of a master, and how the last one ended if that is recent. A failed read leaves them out.
func (c *Cluster) readAttempts(ctx context.Context, evidence *health.Evidence) {
	attempts, _ := c.api.Attempts(ctx, evidence.ApplicationID)
	evidence.Attempts = slices.DeleteFunc(attempts, func(attempt yarnapi.Attempt) bool { return attempt.FinishedTime <= 0 || attempt.ContainerID == "" })
	if !evidence.MasterOnProbation() {
		return
	}
	if failed, err := c.api.FailedAttempt(ctx, *evidence.Application, evidence.Attempts[len(evidence.Attempts)-1]); err == nil {
		evidence.LastAttempt = &health.Evidence{Application: &failed}
		newNodeReader(c, evidence.LastAttempt, time.Time{}).readMasterOutput(ctx)
	}
}

// askEngine adds the report of a Spark or Flink master, or why there is none. It returns the master's settings, if it showed them.
func (c *Cluster) askEngine(ctx context.Context, evidence *health.Evidence) *engine.Settings {
	application := *evidence.Application
	master := engine.Master{ApplicationID: application.ID, Get: func(ctx context.Context, path []string, query url.Values, answer any) (time.Time, error) {
		return c.api.AskMaster(ctx, application, path, query, answer)
	}}
	if evidence.Engine == "" {
		evidence.Engine = master.Identify(ctx)
	}
	if !evidence.HasEngine() {
		return nil
	}
	settings, err := c.engineSettings.For(application.ID+" "+application.AMContainerLogs).Get(ctx, time.Time{}, func(ctx context.Context) (engine.Settings, error) {
		return master.Settings(ctx, evidence.Engine)
	})
	if err != nil {
		evidence.MasterError = err
		return nil
	}
	report, err := master.Report(ctx, settings)
	if evidence.MasterError = err; err == nil {
		evidence.Report, evidence.Now = &report, report.Now
	}
	return &settings
}
