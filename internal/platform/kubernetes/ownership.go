package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

const (
	// ownerAnnotation holds the token of the resource that manages an object.
	ownerAnnotation = "appdeploy/owner"
	// keptMark takes the token's place on an object that a keep policy saved from deletion.
	keptMark = "none"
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
	return live == nil || isNamespace(object) || c.owns(object.Key, live) ||
		(live.annotation(ownerAnnotation) == keptMark && manifest.HasKeepPolicy(object.Normal))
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
	return mark != "" && mark != keptMark
}

// ClaimedError refuses to write an object of ours that another resource has since taken.
type ClaimedError struct {
	Key string
}

func (e *ClaimedError) Error() string {
	return fmt.Sprintf("%s is now managed by another appdeploy resource or pipeline (its annotation %s is not this resource's). "+
		"Take it out of one of the two definitions; or, to take it back, remove that annotation", e.Key, ownerAnnotation)
}

// CheckVacant refuses objects that exist and are not ours.
func (c *Client) CheckVacant(ctx context.Context, ref app.Ref, keys []string) error {
	lookups, err := c.lookUpAll(ctx, pick(ref.Spec, keys), kubeapi.Direct)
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
	if exists.ID, err = c.importID(ctx, ref, us, rivals); err != nil {
		return err
	}
	return &exists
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
		switch {
		case errors.Is(err, app.ErrNotFound) || isUnknownKind(err) || live.terminating():
			return "", nil
		case err != nil:
			return "", err
		case live.SameKind(kubeapi.Namespaces) && !us.owns(key.String(), live) && !rivals[live.annotation(ownerAnnotation)]:
			return "", nil
		}
		return key.String(), nil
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
