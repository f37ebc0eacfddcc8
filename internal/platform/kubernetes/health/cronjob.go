package health

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// judgeCronJob expects no instance, so a CronJob is deployed once stored, and its status stands
// still while runs come and go. Outside a wait it is failed while the last run of its present
// template is.
func (l *look) judgeCronJob(ctx context.Context, object *kubeapi.Object) (verdict, error) {
	cron, err := kubeapi.Decode[batchv1.CronJob](object)
	if err != nil {
		return verdict{}, err
	}
	judged := verdict{
		Component: app.Component{Key: object.String(), Expected: new(0)},
		master:    app.Master{State: app.MasterRunning, PlatformState: "Scheduled", ID: object.String()},
	}
	if cron.Spec.Suspend != nil && *cron.Spec.Suspend {
		judged.Phase, judged.master.PlatformState = app.PhaseStopped, "Suspended"
		judged.stopDeclared = declares(cron.ObjectMeta, "suspend")
	}
	scheduled, succeeded := cron.Status.LastScheduleTime, cron.Status.LastSuccessfulTime
	inDoubt := scheduled != nil && (succeeded == nil || succeeded.Before(scheduled))
	if l.query.Waiting || (!inDoubt && !l.thorough) {
		return judged, nil
	}

	runs, err := l.runsOf(ctx, object)
	if err != nil {
		return verdict{}, err
	}
	lastEnded := slices.IndexFunc(runs, func(run *workload) bool { return run.Phase != app.PhaseActive })
	for i, run := range runs {
		current := equality.Semantic.DeepEqual(run.template.Spec, cron.Spec.JobTemplate.Spec.Template.Spec)
		// A later run that succeeded may have left no Job behind.
		failed := i == lastEnded && current && run.Phase == app.PhaseFailed && (succeeded == nil || succeeded.Before(&run.meta.CreationTimestamp))
		if !failed && !l.thorough {
			continue
		}
		ran, err := l.judgeWorkload(ctx, run)
		if err != nil {
			return verdict{}, err
		}
		judged.sources = append(judged.sources, ran.sources...)
		for _, instance := range ran.instances {
			instance.Component, instance.Current = judged.Key, current
			judged.instances = append(judged.instances, instance)
		}
		if failed {
			for _, problem := range ran.Problems {
				problem.Summary = "its last run, " + run.meta.Name + ": " + problem.Summary
				judged.Problems = append(judged.Problems, problem)
			}
		}
	}
	return judged, nil
}

// runsOf returns a CronJob's Jobs, the latest first.
func (l *look) runsOf(ctx context.Context, cron *kubeapi.Object) ([]*workload, error) {
	jobs, denied, err := l.list(ctx, kubeapi.Jobs, cron.Namespace, kubeapi.Filter{})
	if denied {
		l.warnDenied(kubeapi.Jobs, cron.Namespace)
	}
	var runs []*workload
	for _, job := range jobs {
		if !job.OwnedBy(cron.Meta.UID) {
			continue
		}
		run, err := readJob(job)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	slices.SortStableFunc(runs, func(a, b *workload) int { return b.meta.CreationTimestamp.Compare(a.meta.CreationTimestamp.Time) })
	return runs, err
}
