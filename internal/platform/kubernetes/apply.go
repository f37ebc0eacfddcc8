package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// release is one Write under way, or under validation.
type release struct {
	*Client
	app.Write
	notes *memo
	us    owner
	// running holds the objects that existed when the apply began.
	running  map[string]app.Object
	restarts map[string]bool
	hooks    manifest.HookPlan
	// changedKinds holds the kinds whose CRD the release writes, by a key without a name.
	changedKinds map[manifest.Key]bool
	// readers holds the objects that read each ConfigMap or Secret.
	readers func() map[manifest.Key][]app.Object
	// confidential is true if the app has write-only secrets.
	confidential bool
	receipt      app.Receipt
}

func (c *Client) newRelease(write app.Write) *release {
	notes := readMemo(write.Ref.Memo)
	r := &release{
		Client: c, Write: write, notes: notes,
		us:           owner{token: write.Ref.Owner, adopted: notes.Adopted},
		running:      write.Comparison.From.ByKey(),
		restarts:     manifest.Restarts(write.Comparison),
		hooks:        manifest.PlanHooks(write.Comparison),
		confidential: slices.ContainsFunc(write.Comparison.To.Objects, func(object app.Object) bool { return len(secrets.NamesIn(object.Source)) > 0 }),
		readers:      sync.OnceValue(func() map[manifest.Key][]app.Object { return readersIn(write.Comparison.To) }),
		changedKinds: map[manifest.Key]bool{},
	}
	for _, object := range write.Comparison.To.Objects {
		if r.changes(object) && tierOf(object) == tierDefinition {
			r.changedKinds[definedKind(object.Normal)] = true
		}
	}
	return r
}

func readersIn(spec app.Spec) map[manifest.Key][]app.Object {
	readers := map[manifest.Key][]app.Object{}
	for _, object := range spec.Objects {
		for _, config := range manifest.ConfigReferences(object.Normal) {
			if known := readers[config]; len(known) == 0 || known[len(known)-1].Key != object.Key {
				readers[config] = append(known, object)
			}
		}
	}
	return readers
}

// Apply writes the changed objects of one wave by server-side apply, each after what it needs.
func (c *Client) Apply(ctx context.Context, write app.Write) (app.Receipt, error) {
	r := c.newRelease(write)
	r.notes.keepOnly(write.Ref.Spec, write.Comparison.To)
	err := r.writeWave(ctx)
	if err == nil || len(r.receipt.Written) > 0 {
		r.noteHooks()
	}
	r.receipt.Memo = app.WriteMemo(r.notes)
	return r.receipt, err
}

func (r *release) writeWave(ctx context.Context) error {
	for queue := r.changedObjects(); len(queue) > 0; queue = queue[1:] {
		object := queue[0]
		w := &objectWrite{release: r, object: object, action: r.Change.Objects[object.Key], diffs: r.Comparison.Diffs[object.Key]}
		err := w.run(ctx)
		switch {
		case w.done:
			r.receipt.Written = append(r.receipt.Written, object.Key)
		case w.unsure:
			r.receipt.Unsure = append(r.receipt.Unsure, object.Key)
		}
		if err != nil {
			return explain(object, err)
		}
		// A reader in an earlier wave has had its turn, so it gets another.
		for _, reader := range pick(r.Comparison.To, slices.Collect(maps.Keys(w.restartsDue))) {
			if reader.Wave < object.Wave && !slices.ContainsFunc(queue, func(o app.Object) bool { return o.Key == reader.Key }) {
				queue = append(queue, reader)
			}
		}
	}
	return nil
}

// changedObjects are in the order of writing.
func (r *release) changedObjects() []app.Object {
	objects := slices.DeleteFunc(pick(r.Comparison.To, r.Keys), func(object app.Object) bool { return !r.changes(object) })
	slices.SortStableFunc(objects, func(a, b app.Object) int { return cmp.Compare(tierOf(a), tierOf(b)) })
	return objects
}

// changesSchemaOf reports whether this release writes the CRD of an object's kind.
func (r *release) changesSchemaOf(object app.Object) bool {
	key := keyOf(object)
	return r.changedKinds[manifest.Key{Group: key.Group, Kind: key.Kind}]
}

func (r *release) changes(object app.Object) bool {
	return r.Change.Objects[object.Key] >= app.ActionUpdate && !r.skipsHook(object)
}

func (r *release) adds(object app.Object) bool {
	_, running := r.running[object.Key]
	return !running
}

// checkClaim refuses to write over what belongs to someone else.
func (r *release) checkClaim(object app.Object, live *liveObject) error {
	switch {
	case (r.adds(object) || r.hooks[object.Key] && !isClaimed(live)) && !r.us.mayAdd(object, live):
		return &app.ExistsError{Keys: []string{object.Key}, ID: object.Key, Claimed: isClaimed(live)}
	case !isNamespace(object) && r.us.takenByOther(object.Key, live):
		return &ClaimedError{Key: object.Key}
	}
	return nil
}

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
	message := strings.TrimSuffix(verb+" by Terraform: "+reason, ": ")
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
