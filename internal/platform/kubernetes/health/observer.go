// Package health turns live Kubernetes objects into app.Facts. Each kind has a rule that is a pure
// function of the object and its evidence (ReplicaSets, pods, events); the Observer fetches only
// the evidence that an object's own status leaves a need for.
package health

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health/custom"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// Observer reads the health of apps on one cluster, for one Terraform run. It never writes.
// It is an app.Inspector, an app.Lister and an app.ClusterReader.
type Observer struct {
	api    *kubeapi.Client
	rules  custom.Rules
	memory memory
}

// NewObserver returns an Observer that reads through api, and judges by the user's rules where there is one.
func NewObserver(api *kubeapi.Client, rules custom.Rules) *Observer {
	return &Observer{api: api, rules: rules}
}

// App is what the caller has read of an app.
type App struct {
	Objects []*kubeapi.Object
	// Missing are the objects that should exist and do not.
	Missing []kubeapi.Ref
	// Finished are the Jobs that were seen to end, and that their TTL has removed since.
	Finished []FinishedJob
}

// Observe fills an Observation's Facts, Endpoints and Warnings.
func (o *Observer) Observe(ctx context.Context, live App, query app.Query) (app.Observation, error) {
	return o.newLook(query).observe(ctx, live)
}

// look is one reading of one app or fleet.
type look struct {
	*Observer
	query     app.Query
	freshness kubeapi.Freshness
	now       time.Time
	// thorough fetches pods and events for a healthy workload too, to list instances and past failures.
	thorough bool
	// fleet, if set, holds whole lists that replace a request for each workload.
	fleet      map[kubeapi.Resource]fleetList
	fleetScope string
	// inOwner is true while the workloads of a custom object are judged.
	inOwner bool
	// pods are those of the last object that was observed.
	pods     []*corev1.Pod
	warnings []app.Warning
}

func (o *Observer) newLook(query app.Query) *look {
	return &look{Observer: o, query: query, freshness: kubeapi.FreshnessFor(query), now: time.Now()}
}

// verdict is the judgement of one object.
type verdict struct {
	app.Component
	master      app.Master
	lastFailure *app.Failure
	instances   []app.Instance
	pods        []*corev1.Pod
	// stopDeclared is true if our own definition paused or suspended the object.
	stopDeclared bool
	// sources tell what the object's instances could know.
	sources []source
}

func (l *look) observe(ctx context.Context, live App) (app.Observation, error) {
	var verdicts []verdict
	var instances []app.Instance
	for _, object := range live.Objects {
		judged, err := l.judge(ctx, object)
		if err != nil {
			return app.Observation{}, err
		}
		l.pods = judged.pods
		verdicts, instances = append(verdicts, judged), append(instances, judged.instances...)
	}
	for _, ref := range live.Missing {
		verdicts = append(verdicts, missingVerdict(ref))
	}
	for _, job := range live.Finished {
		verdicts = append(verdicts, job.verdict())
	}
	endpoints, err := endpointsOf(live.Objects)
	return app.Observation{Facts: factsOf(verdicts), Endpoints: endpoints, Instances: instances, Warnings: l.warnings}, err
}

func (l *look) judge(ctx context.Context, object *kubeapi.Object) (verdict, error) {
	var judged verdict
	var err error
	switch read := ruleFor(object.Resource); {
	case read != nil:
		var w *workload
		if w, err = read(object); err == nil {
			judged, err = l.judgeWorkload(ctx, w)
		}
	case object.SameKind(kubeapi.CronJobs):
		judged, err = l.judgeCronJob(ctx, object)
	case !object.BuiltIn():
		judged, err = l.judgeCustom(ctx, object)
	default:
		judged, err = judgeAuxiliary(object)
	}
	if object.Meta.DeletionTimestamp != nil {
		summary := "it is being deleted"
		if finalizers := object.Meta.Finalizers; len(finalizers) > 0 {
			summary += ", and cannot be made again until these finalizers are removed: " + strings.Join(finalizers, ", ")
		}
		judged.Problems = append(judged.Problems, app.Problem{Severity: app.Final, Cause: app.CauseKilled, Summary: summary})
	}
	// A controller's words on a healthy object quote none of its values, and a plan reads many of those.
	if len(judged.Problems) > 0 || judged.lastFailure != nil || !judged.State().Healthy() || l.thorough {
		judged.sources = append(judged.sources, learnObject(object))
	}
	return judged, err
}

func missingVerdict(ref kubeapi.Ref) verdict {
	return verdict{Component: app.Component{
		Key: ref.String(), Phase: app.PhaseMissing, Auxiliary: ruleFor(ref.Resource) == nil && !ref.SameKind(kubeapi.CronJobs),
		Problems: []app.Problem{{Severity: app.Final, Cause: app.CauseKilled, Summary: "it was deleted outside Terraform"}},
	}}
}

func factsOf(verdicts []verdict) app.Facts {
	facts := app.Facts{Master: masterOf(verdicts), Known: knownFrom(verdicts)}
	var stopped []verdict
	for _, judged := range verdicts {
		facts.Components = append(facts.Components, judged.Component)
		facts.LastFailure = later(facts.LastFailure, judged.lastFailure)
		if judged.Phase == app.PhaseStopped {
			stopped = append(stopped, judged)
		}
	}
	facts.StopDeclared = len(stopped) > 0 && !slices.ContainsFunc(stopped, func(v verdict) bool { return !v.stopDeclared })
	return facts
}

func later(a, b *app.Failure) *app.Failure {
	if a == nil || (b != nil && b.Time.After(a.Time)) {
		return b
	}
	return a
}

func (l *look) warn(warning app.Warning) {
	if !slices.Contains(l.warnings, warning) {
		l.warnings = append(l.warnings, warning)
	}
}
