package health

import (
	"cmp"
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// FinishedJob is a Job that was seen to end.
type FinishedJob struct {
	Ref kubeapi.Ref
	// Completions is how many pods had to succeed.
	Completions int
	Failed      bool
}

// JobOutcome tells how a Job has ended, and reports false while it has not.
func JobOutcome(object *kubeapi.Object) (FinishedJob, bool, error) {
	w, err := readJob(object)
	if err != nil {
		return FinishedJob{}, false, err
	}
	return FinishedJob{Ref: object.Ref, Completions: *w.Expected, Failed: w.Phase == app.PhaseFailed}, w.Phase != app.PhaseActive, nil
}

func (j FinishedJob) verdict() verdict {
	judged := verdict{
		Component: app.Component{Key: j.Ref.String(), Phase: app.PhaseCompleted, RunsToEnd: true, Expected: &j.Completions, Ready: j.Completions},
		master:    app.Master{State: app.MasterFinished, PlatformState: string(batchv1.JobComplete), ID: j.Ref.String()},
	}
	if j.Failed {
		judged.Phase, judged.Ready = app.PhaseFailed, 0
		judged.master.State, judged.master.PlatformState = app.MasterFailed, string(batchv1.JobFailed)
		judged.Problems = []app.Problem{{Severity: app.Final, Cause: app.CauseError, Summary: "it failed, and its ttlSecondsAfterFinished or its delete policy has removed it since"}}
	}
	return judged
}

func readJob(object *kubeapi.Object) (*workload, error) {
	job, err := kubeapi.Decode[batchv1.Job](object)
	if err != nil {
		return nil, err
	}
	w := newWorkload(object, job.ObjectMeta, job.Spec.Selector, job.Spec.Template)
	expected := int(replicasOf(cmp.Or(job.Spec.Completions, job.Spec.Parallelism)))
	if job.Status.Ready != nil {
		w.Serving = int(*job.Status.Ready)
	}
	w.RunsToEnd, w.Expected, w.platformState = true, &expected, "Running"
	w.Ready = min(expected, int(job.Status.Succeeded)+w.Serving)
	w.Progressing = "it has not finished"

	for _, c := range job.Status.Conditions {
		plain := condition{string(c.Type), string(c.Status), c.Reason, c.Message}
		w.conditions = append(w.conditions, plain)
		if c.Status != corev1.ConditionTrue {
			continue
		}
		// FailureTarget comes first, while the pods and their logs are still there.
		if c.Type == batchv1.JobFailed || c.Type == batchv1.JobFailureTarget {
			w.Phase, w.platformState, w.Progressing = app.PhaseFailed, string(batchv1.JobFailed), ""
			w.Ready, w.Serving = int(job.Status.Succeeded), 0
			w.ending = &ending{plain, app.CauseError, c.LastTransitionTime.Time}
			if c.Reason == batchv1.JobReasonDeadlineExceeded {
				w.ending.cause = app.CauseDeadlineExceeded
			}
		}
	}
	_, complete := findCondition(w.conditions, string(batchv1.JobComplete), "True")
	switch {
	case complete:
		// A success policy can end a Job short of its completions.
		expected = min(expected, int(job.Status.Succeeded))
		w.Phase, w.platformState, w.Progressing = app.PhaseCompleted, string(batchv1.JobComplete), ""
		w.Ready, w.idle = expected, true
		// Its status must read the same once its TTL has removed it.
		w.conditions = nil
	case w.Phase == app.PhaseFailed:
	case job.Spec.Suspend != nil && *job.Spec.Suspend && isQueued(job.ObjectMeta):
		w.Progressing, w.platformState = "it waits in an admission queue", "Queued"
	case job.Spec.Suspend != nil && *job.Spec.Suspend:
		w.held, w.platformState = "suspend", string(batchv1.JobSuspended)
	case job.Status.StartTime == nil:
		w.Stale = "the Job controller has not started it yet"
	}
	return w, nil
}

// isQueued tells a suspension by an admission queue from one by a person. Kueue's users often write suspend: true
// themselves. Any other queue's webhook sets it as the object is created, and so no manager owns it.
func isQueued(meta metav1.ObjectMeta) bool {
	return meta.Labels["kueue.x-k8s.io/queue-name"] != "" || meta.Generation == 1 && len(meta.ManagedFields) > 0 && !setBy(meta, "", "spec", "suspend")
}

// readPod treats a bare pod as a workload of one.
func readPod(object *kubeapi.Object) (*workload, error) {
	pod, err := kubeapi.Decode[corev1.Pod](object)
	if err != nil {
		return nil, err
	}
	w := newWorkload(object, pod.ObjectMeta, nil, corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec})
	w.pods, w.Expected, w.platformState = []*corev1.Pod{&pod}, new(1), string(pod.Status.Phase)
	w.RunsToEnd = pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && pod.Annotations["helm.sh/hook"]+pod.Annotations["argocd.argoproj.io/hook"] != ""
	if pod.Status.ObservedGeneration > 0 { // Kubelets before 1.34 do not report it.
		w.observed(pod.Status.ObservedGeneration)
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		w.Phase, w.Ready, w.idle = app.PhaseCompleted, 1, true
	}
	if pod.Status.Phase == corev1.PodFailed {
		w.Phase = app.PhaseFailed
		w.ending = &ending{condition: condition{Reason: "PodFailed"}, cause: app.CauseError}
	}
	return w, nil
}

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
