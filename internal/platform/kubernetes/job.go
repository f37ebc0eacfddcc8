package kubernetes

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

const (
	// eventDelay is how long a Job's last Event may trail the Job's removal.
	eventDelay = 3 * time.Second
	// clockSkew is how far our clock may be behind the cluster's.
	clockSkew = time.Minute
)

type jobOutcome string

const (
	jobRunning   jobOutcome = ""
	jobSucceeded jobOutcome = "succeeded"
	jobFailed    jobOutcome = "failed"
	// jobUnseen is a Job that ended, and went, while nobody looked.
	jobUnseen jobOutcome = "unseen"
)

// jobRecord outlives a Job with ttlSecondsAfterFinished, whose absence must not run it again.
type jobRecord struct {
	UID         string     `json:"uid"`
	Completions int        `json:"completions"`
	Outcome     jobOutcome `json:"outcome,omitempty"`
	// Earliest is when the TTL could first remove it, in Unix seconds.
	Earliest int64 `json:"earliest"`
	// NotBefore is the same by our own clock, from the last time that the Job was seen running.
	NotBefore int64 `json:"not_before,omitempty"`
}

// noteJob records where a Job with a TTL stands, and ignores any other object.
func (m *memo) noteJob(key string, live *liveObject) {
	if !live.SameKind(kubeapi.Jobs) {
		return
	}
	job, err := kubeapi.Decode[batchv1.Job](live.Object)
	if err != nil || job.Spec.TTLSecondsAfterFinished == nil {
		delete(m.Jobs, key)
		return
	}
	record := jobRecord{UID: live.Meta.UID, Earliest: job.CreationTimestamp.Unix() + int64(*job.Spec.TTLSecondsAfterFinished)}
	finished, ended, _ := health.JobOutcome(live.Object) // It decodes, as just seen.
	record.Completions = finished.Completions
	switch {
	case finished.Failed:
		record.Outcome = jobFailed
	case ended:
		record.Outcome = jobSucceeded
	default:
		record.NotBefore = time.Now().Unix() + int64(*job.Spec.TTLSecondsAfterFinished)
	}
	put(&m.Jobs, key, record)
}

// expiredJob reports whether a missing object is a Job that its TTL removed, and how it had ended.
func (c *Client) expiredJob(ctx context.Context, notes *memo, missing lookup) (jobRecord, bool, error) {
	record, known := notes.Jobs[missing.declared.Key]
	if !known || record.Outcome != jobRunning {
		return record, known, nil
	}
	var err error
	if record.Outcome, err = c.outcomeFromEvents(ctx, missing.ref.Namespace, record.UID); err != nil {
		return record, false, err
	}
	if now := time.Now(); record.Outcome == jobUnseen && (now.Add(clockSkew).Unix() < record.Earliest || now.Unix() < record.NotBefore) {
		delete(notes.Jobs, missing.declared.Key) // Too soon for the TTL: someone deleted it.
		return record, false, nil
	}
	notes.Jobs[missing.declared.Key] = record
	return record, true, nil
}

func (c *Client) outcomeFromEvents(ctx context.Context, namespace, uid string) (jobOutcome, error) {
	outcome, deadline := jobUnseen, time.Now().Add(eventDelay)
	err := poll(ctx, "the Job's last event", func() (bool, error) {
		events, err := c.api.List(ctx, kubeapi.Events, namespace, kubeapi.Filter{About: kubeapi.Subject{UID: uid}})
		if kubeapi.IsForbidden(err) {
			return true, nil
		}
		for _, object := range events {
			event, _ := kubeapi.Decode[corev1.Event](object) // One that does not decode tells nothing.
			switch event.Reason {
			case "Completed":
				outcome = jobSucceeded
			case batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
				batchv1.JobReasonMaxFailedIndexesExceeded, batchv1.JobReasonFailedIndexes:
				outcome = jobFailed
			}
		}
		return err != nil || outcome != jobUnseen || time.Now().After(deadline), err
	})
	return outcome, err
}
