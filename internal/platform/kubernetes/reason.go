package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

const (
	// changeCauseAnnotation is what kubectl rollout history shows.
	changeCauseAnnotation = "kubernetes.io/change-cause"
	maxEventMessageBytes  = 1024
	// An Event is never worth holding up an apply for long.
	eventPatience = 5 * time.Second
)

// markReason leaves a change-cause that the definition declares as it is.
func (r *release) markReason(object app.Object, body definition.Object) {
	path := annotationPath(changeCauseAnnotation)
	if _, declared := definition.Get(object.Source, path); r.Reason != "" && !declared && isWorkload(object) {
		definition.Set(body, path, r.Reason)
	}
}

func (r *release) recordChange(ctx context.Context, object app.Object, live *liveObject) {
	if r.Reason == "" {
		return
	}
	verb := "Changed"
	if r.adds(object) {
		verb = "Created"
	}
	const summary = "Unable to record the reason as an Event"
	err := r.recordEvent(ctx, live, verb, r.Reason)
	if err != nil && !slices.ContainsFunc(r.receipt.Warnings, func(w app.Warning) bool { return w.Summary == summary }) {
		r.receipt.Warnings = append(r.receipt.Warnings, app.Warning{Summary: summary, Detail: fmt.Sprintf("%s was written, but: %v", object.Key, err)})
	}
}

func (c *Client) recordEvent(ctx context.Context, live *liveObject, verb, reason string) error {
	message := verb + " by Terraform"
	if reason != "" {
		message += ": " + reason
	}
	now := metav1.Now()
	// The server wants the Events of a cluster-scoped object in the default namespace.
	ref := kubeapi.Events.Ref(cmp.Or(live.Namespace, metav1.NamespaceDefault), "")
	body, err := json.Marshal(corev1.Event{
		TypeMeta:   metav1.TypeMeta{APIVersion: ref.APIVersion(), Kind: ref.Kind},
		ObjectMeta: metav1.ObjectMeta{GenerateName: manifest.FieldManager + "-", Namespace: ref.Namespace},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: live.APIVersion(), Kind: live.Kind, Namespace: live.Namespace, Name: live.Name, UID: types.UID(live.Meta.UID),
		},
		Type: corev1.EventTypeNormal, Reason: verb, Message: app.Clean(message, maxEventMessageBytes),
		Source: corev1.EventSource{Component: manifest.FieldManager}, ReportingController: manifest.FieldManager,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, eventPatience)
	defer cancel()
	_, err = c.api.Create(ctx, ref, body, kubeapi.WriteOptions{Manager: manifest.FieldManager})
	return err
}
