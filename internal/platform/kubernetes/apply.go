package kubernetes

import (
	"context"
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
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
	// confidential is true if the app has write-only secrets.
	confidential bool
	receipt      app.Receipt
}

func (c *Client) newRelease(write app.Write) *release {
	notes := readMemo(write.Ref.Memo)
	return &release{
		Client: c, Write: write, notes: notes,
		us:           owner{token: write.Ref.Owner, adopted: notes.Adopted},
		running:      write.Comparison.From.ByKey(),
		restarts:     manifest.Restarts(write.Comparison),
		confidential: slices.ContainsFunc(write.Comparison.To.Objects, func(object app.Object) bool { return len(secrets.NamesIn(object.Source)) > 0 }),
	}
}

// Apply writes the changed objects of one wave by server-side apply, each after what it needs.
func (c *Client) Apply(ctx context.Context, write app.Write) (app.Receipt, error) {
	r := c.newRelease(write)
	r.notes.keepOnly(write.Ref.Spec, write.Comparison.To)
	err := r.writeWave(ctx)
	r.receipt.Memo = app.WriteMemo(r.notes)
	return r.receipt, err
}

func (r *release) writeWave(ctx context.Context) error {
	queue := r.changedObjects()
	for len(queue) > 0 {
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
		queue = queue[1:]
		// A reader in an earlier wave has had its turn, so it gets another.
		for _, reader := range pick(r.Comparison.To, slices.Collect(maps.Keys(w.restartsDue))) {
			if reader.Wave < object.Wave && !slices.ContainsFunc(queue, func(o app.Object) bool { return o.Key == reader.Key }) {
				queue = append(queue, reader)
			}
		}
	}
	return nil
}

func (r *release) changedObjects() []app.Object {
	return inWriteOrder(slices.DeleteFunc(pick(r.Comparison.To, r.Keys), func(object app.Object) bool { return !r.changes(object) }))
}

func (r *release) changes(object app.Object) bool {
	return r.Change.Objects[object.Key] >= app.ActionUpdate
}

func (r *release) recreates(object app.Object) bool {
	return r.Change.Objects[object.Key] == app.ActionRecreate
}

func (r *release) adds(object app.Object) bool {
	_, running := r.running[object.Key]
	return !running
}

// checkClaim refuses to write over what belongs to someone else.
func (r *release) checkClaim(object app.Object, live *liveObject) error {
	switch {
	case r.adds(object) && !r.us.mayAdd(object, live):
		return &app.ExistsError{Keys: []string{object.Key}, ID: object.Key, Claimed: isClaimed(live)}
	case !isNamespace(object) && r.us.takenByOther(object.Key, live):
		return &ClaimedError{Key: object.Key}
	}
	return nil
}
