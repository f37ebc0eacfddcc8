package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// sharersAnnotation lists the tokens of the resources that use a Namespace beside its owner.
const sharersAnnotation = "appdeploy/shared-with"

// labelNamespace gives a borrowed Namespace the labels and annotations that the definition
// declares. Each borrower is a field manager of its own, so none removes what another set. If
// all is there already nothing is written, which needs no right to change the Namespace.
func (r *release) labelNamespace(ctx context.Context, object app.Object, live *liveObject) (*liveObject, error) {
	live, err := r.shareNamespace(ctx, live)
	if err != nil {
		return nil, err
	}
	body := manifest.Body(object, r.Secrets, nil, nil)
	copyIgnored(body, live, ignoredIn(r.Ref, object))
	if len(r.Comparison.Diffs[object.Key]) == 0 && holds(live.tree, body, "metadata", "labels") && holds(live.tree, body, "metadata", "annotations") {
		return nil, nil
	}
	options := kubeapi.WriteOptions{Manager: manifest.FieldManager + "-" + r.us.token}
	sent := guarded(body, live.Meta.ResourceVersion)
	answer, err := r.api.Apply(ctx, live.Ref, sent, options)
	if conflicts := fieldConflicts(err); len(conflicts) > 0 {
		for _, conflict := range conflicts {
			if strings.Contains(conflict.Message, `"`+manifest.FieldManager) {
				return nil, fmt.Errorf("another appdeploy resource or pipeline gives %s a different value; make the two definitions agree", conflict.Field)
			}
		}
		options.Force = true
		answer, err = r.api.Apply(ctx, live.Ref, sent, options)
	}
	return answerOf(answer, err)
}

// shareNamespace adds us to the users of a Namespace that another resource owns, so that its
// deletion does not take our objects along. Without the right to change it, we use it all the same.
func (r *release) shareNamespace(ctx context.Context, live *liveObject) (*liveObject, error) {
	sharers := strings.Fields(live.annotation(sharersAnnotation))
	if !isClaimed(live) || slices.Contains(sharers, r.us.token) {
		return live, nil
	}
	shared, err := r.markNamespace(ctx, live, live.annotation(ownerAnnotation), append(sharers, r.us.token))
	if kubeapi.IsForbidden(err) {
		return live, nil
	}
	return shared, err
}

// leaveNamespace takes us off a Namespace that others use too, and reports false if it is ours alone
// to delete. An owner hands it to the next user, so the last one out deletes it.
func (t *teardown) leaveNamespace(ctx context.Context, object app.Object, live *liveObject) (bool, error) {
	sharers := strings.Fields(live.annotation(sharersAnnotation))
	others := slices.DeleteFunc(slices.Clone(sharers), func(token string) bool { return token == t.us.token })
	var err error
	switch owned := t.us.owns(object.Key, live); {
	case owned && len(others) == 0:
		return false, nil
	case owned:
		_, err = t.markNamespace(ctx, live, others[0], others[1:])
	case len(others) < len(sharers):
		_, err = t.markNamespace(ctx, live, live.annotation(ownerAnnotation), others)
	}
	return true, err
}

func (c *Client) markNamespace(ctx context.Context, live *liveObject, owner string, sharers []string) (*liveObject, error) {
	marks := definition.Object{ownerAnnotation: owner, sharersAnnotation: nil}
	if len(sharers) > 0 {
		marks[sharersAnnotation] = strings.Join(sharers, " ")
	}
	return c.patchMetadata(ctx, live, "annotations", marks)
}

// withoutSharedManagers hides who set a Namespace's fields. Its owners, past and present, all write
// as one field manager, so each user would take the others' labels for leftovers of its own.
func withoutSharedManagers(object app.Object, live *liveObject) definition.Object {
	if !isNamespace(object) {
		return live.tree
	}
	tree := definition.CloneObject(live.tree)
	definition.Delete(tree, definition.Fields("metadata", "managedFields"))
	return tree
}

func fieldConflicts(err error) []metav1.StatusCause {
	var conflicts []metav1.StatusCause
	for _, cause := range causesOf(err) {
		if cause.Type == metav1.CauseTypeFieldManagerConflict {
			conflicts = append(conflicts, cause)
		}
	}
	return conflicts
}
