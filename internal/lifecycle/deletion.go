package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

// An update, a replace, a rollback and a destroy all ask dependentsOf what a deletion takes with it.
// They differ in what they do at a stake that is too high: an update is refused, and the others keep the object.

// maxNamedDependents is far above maxListedLines, since the plan is the only place that names them.
const maxNamedDependents = 500

type dependents []app.Dependent

// dependentsOf sends no request unless something is deleted. The worst stakes come first.
func dependentsOf(ctx context.Context, client app.Client, cascade app.Cascade) (dependents, error) {
	cascader, ok := client.(app.Cascader)
	if !ok || len(cascade.Deleted)+len(cascade.Recreated) == 0 {
		return nil, nil
	}
	found, err := cascader.Dependents(ctx, cascade)
	if err != nil {
		return nil, fmt.Errorf("finding out what the deletion would take with it: %w", err)
	}
	slices.SortFunc(found, func(a, b app.Dependent) int {
		return cmp.Or(cmp.Compare(b.Stake, a.Stake), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Of, b.Of))
	})
	return slices.Compact(found), nil
}

func (ds dependents) atLeast(stake app.Stake) dependents {
	return slices.DeleteFunc(slices.Clone(ds), func(d app.Dependent) bool { return d.Stake < stake })
}

// holders returns the keys of the objects whose deletion takes them.
func (ds dependents) holders() (keys []string) {
	for _, dependent := range ds {
		keys = append(keys, dependent.Of)
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

func (ds dependents) except(holders []string) dependents {
	return slices.DeleteFunc(slices.Clone(ds), func(d app.Dependent) bool { return slices.Contains(holders, d.Of) })
}

func (ds dependents) lines() (lines []string) {
	for _, dependent := range ds {
		lines = append(lines, app.Clean(dependent.Of+": "+dependent.Name, maxMessageBytes))
	}
	return lines
}

func (ds dependents) String() string {
	lines := ds.lines()
	if hidden := len(lines) - maxNamedDependents; hidden > 0 {
		lines = append(lines[:maxNamedDependents], fmt.Sprintf("and %d more", hidden))
	}
	return indent(strings.Join(lines, "\n"))
}

func (ds dependents) warning(summary, lead string) []app.Warning {
	if len(ds) == 0 {
		return nil
	}
	return []app.Warning{{Summary: summary, Detail: lead + "\n" + ds.String()}}
}

func (ds dependents) goingWarning() []app.Warning {
	// One that goes with several objects, such as its owner and its Namespace, is named once.
	ds = slices.CompactFunc(slices.Clone(ds), func(a, b app.Dependent) bool { return a.Name == b.Name })
	return ds.warning("A deletion takes other objects with it", "Each line has an object that is deleted or recreated, and what goes with it:")
}

// cascade is what the work deletes. prior must hold the memo and the owner.
func (w work) cascade(prior State, since time.Time) app.Cascade {
	from := w.comparison.From
	cascade := app.Cascade{Ref: prior.ref(from), Deleted: keysOnlyIn(from, w.comparison.To), Wanted: w.comparison.To, Since: since}
	cascade.Recreated = slices.DeleteFunc(without(from, cascade.Deleted).Keys(), func(key string) bool {
		return w.change.Replace == "" && w.change.Objects[key] != app.ActionRecreate
	})
	return cascade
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

// dataLoss lists the stored data that the work would delete, as far as the definitions tell.
func (r *Resource) dataLoss(w work) []string {
	cascade := w.cascade(State{}, time.Time{})
	doomed := only(w.comparison.From, slices.Concat(cascade.Deleted, cascade.Recreated))
	return append(r.storedData(doomed, w.comparison.Memo), w.change.DataLoss...)
}

// guardUpdate refuses work that would delete what is still needed, or stored data without leave. Otherwise it
// names what else goes. Without a connection it judges by the definitions, and the apply asks the platform.
func (r *Resource) guardUpdate(ctx context.Context, prior State, wanted Arguments, w work, since time.Time) ([]app.Warning, error) {
	client, _ := r.Connect()
	found, err := dependentsOf(ctx, client, w.cascade(prior, since))
	if err != nil {
		return nil, &Error{Summary: "Unable to read " + nameOf(prior.ID), Detail: message(err.Error(), r.redactor(nil, w.comparison.From))}
	}
	if refusal := refuseLoss(r.dataLoss(w), found, wanted.AllowDataLoss); refusal != nil {
		return nil, refusal
	}
	return found.goingWarning(), nil
}

func refuseLoss(losses []string, found dependents, allowed bool) error {
	needed, data := found.atLeast(app.Needed), found.atLeast(app.HoldsData)
	lost := ""
	if len(losses) > 0 {
		lost = "\n" + listLines(losses)
	}
	switch {
	case len(needed) > 0:
		detail := "These objects cannot be deleted or recreated, because of what depends on them:\n" + needed.String()
		if len(losses) > 0 && !allowed {
			detail += "\n\nThe change also needs allow_data_loss = true, since it would delete:" + lost
		}
		return &Error{
			Summary: "Refusing to delete what is still needed",
			Detail:  detail + "\n\nLeave them as they are in the definition, or first remove what depends on them, in an apply of its own. " + destroyAdvice,
		}
	case allowed || len(losses)+len(data) == 0:
		return nil
	case len(data) > 0:
		lost += "\n" + data.String()
	}
	return &Error{
		Summary: "Refusing to delete stored data",
		Detail:  "This change would delete:" + lost + "\n\nIf that is meant, set allow_data_loss = true. " + destroyAdvice,
	}
}

const destroyAdvice = "If this is terraform destroy, which plans the configuration first, add -refresh=false."

// sparingStake is the least stake for which an object that is not refused is left on the platform.
func sparingStake(allowDataLoss bool) app.Stake {
	if allowDataLoss {
		return app.Needed
	}
	return app.Foreign
}

// deleteInReverse deletes cascade.Deleted, last wave first. Its warning names the objects that were spared.
func deleteInReverse(ctx context.Context, client app.Client, cascade app.Cascade, allowDataLoss bool, reason string) ([]app.Warning, error) {
	var mutex sync.Mutex
	var spared dependents
	deletion := app.Deletion{Ref: cascade.Ref, Occasion: cascade.Occasion, Reason: reason}
	deletion.Spares = func(ctx context.Context, key string) (bool, error) {
		question := cascade
		question.About, question.Since = key, time.Now()
		found, err := dependentsOf(ctx, client, question)
		found = found.atLeast(sparingStake(allowDataLoss))
		mutex.Lock()
		defer mutex.Unlock()
		spared = append(spared, found...)
		return len(found) > 0, err
	}
	var err error
	for _, deletion.Keys = range slices.Backward(waves(only(cascade.Ref.Spec, cascade.Deleted), app.OperationNone)) {
		if err = client.Delete(ctx, deletion); err != nil {
			break
		}
	}
	return spared.warning("Not deleted: "+nameOf(strings.Join(spared.holders(), ",")),
		"These stay on the platform, and Terraform no longer manages them. Each line has the object, and what it would have taken with it:"), err
}

// only returns spec with just the listed objects.
func only(spec app.Spec, keys []string) app.Spec {
	return without(spec, without(spec, keys).Keys())
}
