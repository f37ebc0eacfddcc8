package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

const (
	// ownerAnnotation holds the token of the resource that manages an object.
	ownerAnnotation = "appdeploy/owner"
	// keptMark takes the token's place on an object that a keep policy saved from deletion.
	keptMark = "none"
	// sparedMark takes it on an object that was saved by what it holds. Any definition may take that back.
	sparedMark = "spared"
)

// owner is a resource, as far as ownership goes.
type owner struct {
	token   string
	adopted map[string]string
}

// owns reports whether the object carries our mark, or is as we imported it.
func (c owner) owns(key string, live *liveObject) bool {
	mark := live.annotation(ownerAnnotation)
	atImport, imported := c.adopted[key]
	return (mark != "" && mark == c.token) || (imported && mark == atImport)
}

// takenByOther reports whether another resource has marked the object as its own.
func (c owner) takenByOther(key string, live *liveObject) bool {
	return c.token != "" && isClaimed(live) && !c.owns(key, live)
}

// mayAdd reports whether an object that is new to the definition may be written over what is there.
func (c owner) mayAdd(object app.Object, live *liveObject) bool {
	return live == nil || isNamespace(object) || c.owns(object.Key, live) || live.annotation(ownerAnnotation) == sparedMark || isHookLeftover(object, live) ||
		isUnownedChartCRD(object, live) || (live.annotation(ownerAnnotation) == keptMark && manifest.KeptOn(app.Replacing, object.Normal))
}

// isBarredFrom leaves out an object that is being deleted, which the write waits for.
func (c owner) isBarredFrom(seen lookup) bool {
	return !c.mayAdd(seen.declared, seen.live) && !seen.live.terminating()
}

// borrows reports whether the object is a Namespace that we use and do not own.
func (c owner) borrows(object app.Object, live *liveObject) bool {
	return live != nil && isNamespace(object) && !c.owns(object.Key, live)
}

func isClaimed(live *liveObject) bool {
	mark := live.annotation(ownerAnnotation)
	return mark != "" && mark != keptMark && mark != sparedMark
}

// ClaimedError refuses to write an object of ours that another resource has since taken.
type ClaimedError struct{ Key string }

func (e *ClaimedError) Error() string {
	return fmt.Sprintf("%s is now managed by another appdeploy resource or pipeline (its annotation %s is not this resource's). "+
		"Take it out of one of the two definitions; or, to take it back, remove that annotation. %s", e.Key, ownerAnnotation, strings.TrimSuffix(app.TakeBackAdvice, "."))
}

// CheckVacant refuses objects that exist and are not ours.
func (c *Client) CheckVacant(ctx context.Context, ref app.Ref, keys []string) error {
	objects := pick(ref.Spec, c.vacancies.unchecked(ref, keys))
	listed := c.listMany(ctx, objects, kubeapi.Direct)
	// A list's word is enough here, since the write refuses a namesake too.
	objects = slices.DeleteFunc(objects, func(object app.Object) bool {
		found, known := listed[object.Key]
		return known && found == nil
	})
	lookups, err := c.lookUpRest(ctx, objects, listed, kubeapi.Direct)
	if err != nil {
		return err
	}
	us := owner{token: ref.Owner, adopted: readMemo(ref.Memo).Adopted}
	var exists app.ExistsError
	rivals := map[string]bool{}
	for _, seen := range lookups {
		if !us.isBarredFrom(seen) {
			continue
		}
		exists.Keys = append(exists.Keys, seen.declared.Key)
		if isClaimed(seen.live) {
			exists.Claimed, rivals[seen.live.annotation(ownerAnnotation)] = true, true
		}
	}
	if len(exists.Keys) == 0 {
		return nil
	}
	exists.ID, err = c.importID(ctx, ref, us, rivals)
	return cmp.Or[error](err, &exists)
}

// importID names all that exists of the app, old objects and new, since an import starts the resource afresh.
// A Namespace is included only if it is ours, or a rival's, as after a create that was killed.
func (c *Client) importID(ctx context.Context, ref app.Ref, us owner, rivals map[string]bool) (string, error) {
	keys, err := manifest.ParseID(strings.TrimSuffix(idOf(ref.Spec.Keys())+","+ref.ID, ","))
	if err != nil {
		return "", err
	}
	found, err := mapParallel(ctx, keys, func(ctx context.Context, key manifest.Key) (string, error) {
		live, err := c.fetch(ctx, key)
		absent := errors.Is(err, app.ErrNotFound) || isUnknownKind(err) || live.terminating()
		if absent || err == nil && live.SameKind(kubeapi.Namespaces) && !us.owns(key.String(), live) && !rivals[live.annotation(ownerAnnotation)] {
			return "", nil
		}
		return key.String(), err
	})
	return idOf(slices.DeleteFunc(found, func(key string) bool { return key == "" })), err
}

func idOf(keys []string) string {
	return strings.Join(slices.Sorted(slices.Values(keys)), ",")
}

// Recover takes the mark of the app's other objects for ours. A Namespace is then ours if it has
// that mark too, or is all that the app consists of. What another resource has written in this run is not.
func (c *Client) Recover(ctx context.Context, ref app.Ref) (string, app.Memo, error) {
	lookups, err := c.lookUpAll(ctx, ref.Spec.Objects, kubeapi.Direct)
	onlyNamespaces := !slices.ContainsFunc(ref.Spec.Objects, func(object app.Object) bool { return !isNamespace(object) })
	var notes memo
	var token string
	for _, seen := range lookups {
		if base, _ := c.baselines.get(seen.declared.Key); seen.live == nil || base.written || isNamespace(seen.declared) && !onlyNamespaces {
			continue
		}
		mark := seen.live.annotation(ownerAnnotation)
		if !isNamespace(seen.declared) {
			put(&notes.Adopted, seen.declared.Key, mark)
		}
		if token == "" && isClaimed(seen.live) {
			token = mark
		}
	}
	us := owner{token: token, adopted: notes.Adopted}
	for _, seen := range lookups {
		setMember(&notes.Borrowed, seen.declared.Key, us.borrows(seen.declared, seen.live))
	}
	return token, app.WriteMemo(notes), err
}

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
	for _, cause := range causesOf(err) {
		conflict := cause.Type == metav1.CauseTypeFieldManagerConflict
		if conflict && strings.Contains(cause.Message, `"`+manifest.FieldManager) {
			return nil, fmt.Errorf("another appdeploy resource or pipeline gives %s a different value; make the two definitions agree", cause.Field)
		}
		options.Force = options.Force || conflict
	}
	if options.Force {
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

// otherSharers returns the tokens of the other resources that declare a Namespace.
func (t *teardown) otherSharers(live *liveObject) []string {
	return slices.DeleteFunc(strings.Fields(live.annotation(sharersAnnotation)), func(token string) bool { return token == t.us.token })
}

func (t *teardown) isShared(seen lookup) bool {
	return isNamespace(seen.declared) && len(t.otherSharers(seen.live)) > 0
}

// leaveNamespace takes us off a Namespace that others use too. An owner hands it to the next user, so the last one out deletes it.
func (t *teardown) leaveNamespace(ctx context.Context, seen lookup) (err error) {
	live, others := seen.live, t.otherSharers(seen.live)
	switch {
	case t.us.owns(seen.declared.Key, live):
		_, err = t.markNamespace(ctx, live, others[0], others[1:])
	case slices.Contains(strings.Fields(live.annotation(sharersAnnotation)), t.us.token):
		_, err = t.markNamespace(ctx, live, live.annotation(ownerAnnotation), others)
	}
	return err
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
