package lifecycle

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

// Destroy deletes the app, last wave first. As the first half of a replace it keeps what holds data, for the second half to go on with.
func (r *Resource) Destroy(ctx context.Context, prior State, reason string) ([]app.Warning, error) {
	client, err := r.Connect()
	if err != nil {
		return nil, err
	}
	spec, err := Normalize(r.Format, prior.Record.Applied, prior.Scope, prior.Record.Memo)
	if err != nil {
		return nil, err
	}
	redactor := r.redactor(nil, spec)
	failure := func(err error) error {
		return &Error{Summary: "Unable to delete " + nameOf(prior.ID), Detail: message(err.Error(), redactor) + timeLimitNote(ctx)}
	}
	if prior.Record.Owner == "" {
		spec = without(spec, prior.TakenOver)
		if recoverer, ok := client.(app.Recoverer); ok {
			if prior.Record.Owner, prior.Record.Memo, err = recoverer.Recover(ctx, prior.ref(spec)); err != nil {
				return nil, failure(err)
			}
		}
		prior.Record.Owner = cmp.Or(prior.Record.Owner, newOwner())
	}
	var kept app.Spec
	if !prior.Record.Destroying && !prior.AllowDataLoss {
		kept = r.holdingData(spec, prior.Record.Memo)
	}
	if err := deleteInReverse(ctx, client, prior.ref(spec), without(spec, kept.Keys()), reason); err != nil {
		return nil, failure(err)
	}
	if len(kept.Objects) == 0 {
		return nil, nil
	}
	r.run.deleted.add(&predecessor{State: prior, kept: kept}, kept.Keys())
	return []app.Warning{{
		Summary: "The replace keeps stored data",
		Detail: "These were not deleted. Those that the definition still has are updated in place, and the others stay on the platform:\n" +
			listLines(r.storedData(kept, prior.Record.Memo)) + "\n\nFor a replace that starts empty, apply allow_data_loss = true on its own first.",
	}}, nil
}

func deleteInReverse(ctx context.Context, client app.Client, ref app.Ref, doomed app.Spec, reason string) error {
	for _, keys := range slices.Backward(waves(doomed, app.OperationNone)) {
		if err := client.Delete(ctx, app.Deletion{Ref: ref, Keys: keys, Reason: reason}); err != nil {
			return err
		}
	}
	return nil
}

func (r *Resource) holdingData(spec app.Spec, memo app.Memo) app.Spec {
	spec.Objects = slices.DeleteFunc(slices.Clone(spec.Objects), func(object app.Object) bool { return r.Format.StoredData(object, memo) == "" })
	return spec
}

func (r *Resource) storedData(spec app.Spec, memo app.Memo) (losses []string) {
	for _, object := range r.holdingData(spec, memo).Objects {
		losses = append(losses, object.Key+": "+r.Format.StoredData(object, memo))
	}
	return losses
}

// dataLoss lists the stored data that the work would delete.
func (r *Resource) dataLoss(w work) []string {
	leaving := setOf(keysOnlyIn(w.comparison.From, w.comparison.To))
	doomed := slices.DeleteFunc(slices.Clone(w.comparison.From.Objects), func(object app.Object) bool {
		return w.change.Replace == "" && !leaving[object.Key] && w.change.Objects[object.Key] != app.ActionRecreate
	})
	return append(r.storedData(app.Spec{Objects: doomed}, w.comparison.Memo), w.change.DataLoss...)
}

// guardData refuses an update or replace that would delete stored data.
func (r *Resource) guardData(wanted Arguments, w work) error {
	losses := r.dataLoss(w)
	if wanted.AllowDataLoss || len(losses) == 0 {
		return nil
	}
	return &Error{
		Summary: "Refusing to delete stored data",
		Detail:  "This change would delete:\n" + listLines(losses) + "\n\nIf that is meant, set allow_data_loss = true. " + destroyAdvice,
	}
}

const destroyAdvice = "If this is terraform destroy, which plans the configuration first, add -refresh=false."

// Terraform plans and applies a replace as a delete and a create that know nothing of each other,
// and a failed create always leads to one. Both run in one provider process, which links them here.

// checkSuccessor refuses, at plan, a replace whose create would fail after its delete. A tainted resource
// is refreshed before it is planned as a new one, so its predecessor is the one that has the same objects.
func (r *Resource) checkSuccessor(wanted Arguments, spec app.Spec) error {
	prior := r.run.refreshed.find(spec.Keys())
	if prior == nil {
		return nil
	}
	if taken := slices.DeleteFunc(spec.Keys(), func(key string) bool { return !slices.Contains(prior.TakenOver, key) }); len(taken) > 0 {
		return &Error{
			Summary: "Cannot replace " + nameOf(prior.ID),
			Detail: "Another appdeploy resource or pipeline now manages these, so they can be neither deleted nor created:\n" +
				listLines(taken) + "\n\nTake them out of this definition. " + destroyAdvice,
		}
	}
	running, err := Normalize(r.Format, prior.Definition, prior.Scope, prior.Record.Memo)
	if err != nil || prior.AllowDataLoss {
		return err
	}
	kept := r.holdingData(without(running, keysOnlyIn(running, spec)), prior.Record.Memo)
	if len(kept.Objects) == 0 {
		return nil
	}
	return r.guardData(wanted, r.workBetween(kept, overlay(spec, kept, wanted.Ignore), prior.Record.Memo))
}

// workBetween prices the way from one spec to another, with no restart or secret asked for.
func (r *Resource) workBetween(from, to app.Spec, memo app.Memo) work {
	w := work{wanted: to, comparison: app.Comparison{From: from, To: to, Diffs: diffSpecs(from, to), Memo: memo}}
	w.setChange(classifyDiffs(r.Format, w.comparison))
	return w
}

// prepareSuccessor returns the create of a replace as an update of what its delete kept, or nil if that kept nothing of spec.
// Beside an error, the state is the one to save, so that no kept object is lost from sight.
func (r *Resource) prepareSuccessor(ctx context.Context, client app.Client, request Request, spec app.Spec) (*deployment, *State, error) {
	prior := r.run.deleted.find(spec.Keys())
	if prior == nil || prior.inherited.Swap(true) {
		return nil, nil, nil
	}
	kept := without(prior.kept, keysOnlyIn(prior.kept, spec))
	state := State{
		Arguments: request.Wanted, ID: r.Format.ID(kept), Normalized: Canonical(kept),
		Observed: true, Status: unknownStatus(),
		Record: Record{Owner: prior.Record.Owner, Memo: prior.Record.Memo, Applied: render(kept), Installing: true, history: history{state: stateUnproven}},
	}
	state.Definition = state.Record.Applied
	before, err := r.look(ctx, client, state, time.Now())
	if err != nil {
		return nil, &state, err
	}
	if before.gone {
		return nil, nil, nil
	}
	// Whoever replaces an app expects new instances with the present secrets.
	before.state.renewal = rand.Text()[:12]
	request.Planned = nil
	d, err := r.prepareChange(ctx, client, before, request)
	return d, &before.state, err
}

// run is what the resources of one Terraform run know of each other.
type run struct {
	// owners maps a cluster's address and an id to the owner token of the resource that holds it.
	owners sync.Map
	// locks maps an object's key to its *sync.Mutex.
	locks sync.Map

	// refreshed holds the resources that have been read, and deleted those that the first half of a replace has deleted.
	refreshed, deleted predecessors
}

// register refuses an app that another resource in this run has in its state, as after two imports.
func (c *run) register(state State) error {
	owner, _ := c.owners.LoadOrStore([2]string{state.Record.Address, state.ID}, state.Record.Owner)
	if owner == state.Record.Owner {
		return nil
	}
	return &Error{
		Summary: "Two resources manage " + nameOf(state.ID),
		Detail: "Each would undo the other's changes. Keep one, and drop the other with terraform state rm " +
			"before you remove it from the configuration, so that the app is not destroyed.",
	}
}

// lock holds the keys from the check that they are free until they are written.
func (c *run) lock(keys []string) (unlock func()) {
	held := make([]*sync.Mutex, len(keys))
	for i, key := range slices.Sorted(slices.Values(keys)) {
		entry, _ := c.locks.LoadOrStore(key, &sync.Mutex{})
		held[i], _ = entry.(*sync.Mutex)
		held[i].Lock()
	}
	return func() {
		for _, mutex := range held {
			mutex.Unlock()
		}
	}
}

// predecessor is a resource that a create may be replacing.
type predecessor struct {
	State
	// kept is what its delete has left on the platform, and inherited is true once a create has taken that.
	kept      app.Spec
	inherited atomic.Bool
}

// predecessors finds a resource by the keys of its objects, since Terraform does not tell a create what it replaces.
type predecessors struct {
	mutex sync.Mutex
	byKey map[string]*predecessor
}

func (p *predecessors) add(resource *predecessor, keys []string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.byKey == nil {
		p.byKey = map[string]*predecessor{}
	}
	for _, key := range keys {
		if !slices.Contains(resource.TakenOver, key) {
			p.byKey[key] = resource
		}
	}
}

// find returns the resource that has most of these objects, or nil. Several may share one, such as a Namespace.
func (p *predecessors) find(keys []string) (best *predecessor) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	counts := map[*predecessor]int{}
	for _, key := range keys {
		if resource := p.byKey[key]; resource != nil {
			if counts[resource]++; counts[resource] > counts[best] {
				best = resource
			}
		}
	}
	return best
}
