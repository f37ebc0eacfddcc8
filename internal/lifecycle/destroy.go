package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

// PlanDestroy names what a destroy takes with it, and what it spares. It never stands in a destroy's way.
func (r *Resource) PlanDestroy(ctx context.Context, prior State) []app.Warning {
	client, _ := r.Connect()
	if _, cascades := client.(app.Cascader); !cascades {
		return nil
	}
	spec, err := Normalize(r.Format, prior.Record.Applied, prior.Scope, prior.Record.Memo)
	var found dependents
	if err == nil {
		found, err = dependentsOf(ctx, client, app.Cascade{Ref: prior.ref(spec), Occasion: app.Destroying, Deleted: spec.Keys()})
	}
	if err != nil {
		return []app.Warning{{Summary: "Unable to read " + nameOf(prior.ID), Detail: message(err.Error(), r.redactor(nil, spec))}}
	}
	blocking := found.atLeast(sparingStake(prior.AllowDataLoss))
	// What blocks may go earlier in this run, and then the rest of what its holder has goes too.
	rest := slices.DeleteFunc(found, func(d app.Dependent) bool { return d.Stake >= sparingStake(prior.AllowDataLoss) })
	lead := "These stay on the platform while they hold what is not this app's to delete. Each line has the object, and what it holds."
	if !prior.AllowDataLoss {
		lead += " To delete other people's objects too, apply allow_data_loss = true on its own first."
	}
	return append(blocking.warning("The destroy spares "+nameOf(strings.Join(blocking.holders(), ",")), lead), rest.goingWarning()...)
}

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
	warnings, err := r.destroy(ctx, client, prior, spec, reason)
	if err != nil {
		return warnings, &Error{Summary: "Unable to delete " + nameAtFault(prior.ID, err.Error()), Detail: message(err.Error(), r.redactor(nil, spec)) + timeLimitNote(ctx)}
	}
	return warnings, nil
}

func (r *Resource) destroy(ctx context.Context, client app.Client, prior State, spec app.Spec, reason string) (_ []app.Warning, err error) {
	if prior.Record.Owner == "" {
		spec = without(spec, prior.TakenOver)
		if recoverer, ok := client.(app.Recoverer); ok {
			if prior.Record.Owner, prior.Record.Memo, err = recoverer.Recover(ctx, prior.ref(spec)); err != nil {
				return nil, err
			}
		}
		prior.Record.Owner = cmp.Or(prior.Record.Owner, newOwner())
	}
	if prior.Record.Destroying {
		return deleteInReverse(ctx, client, app.Cascade{Ref: prior.ref(spec), Occasion: app.Destroying, Deleted: spec.Keys()}, prior.AllowDataLoss, reason)
	}
	cascade, found, err := r.replaceCascade(ctx, client, prior, spec, time.Now())
	if err != nil {
		return nil, err
	}
	old := &predecessor{State: prior, spec: spec, kept: cascade.Wanted}
	old.before, _ = r.look(ctx, client, prior, time.Now()) // An app that cannot be read can still be replaced, though not put back.
	warnings, err := deleteInReverse(ctx, client, cascade, false, reason)
	if err != nil {
		return warnings, err
	}
	r.run.deleted.add(old, spec.Keys())
	// Terraform drops the warnings of a plan for -replace, so they are repeated here.
	warnings = append(warnings, found.except(old.kept.Keys()).goingWarning()...)
	if len(old.kept.Objects) == 0 {
		return warnings, nil
	}
	detail := "These were not deleted. Those that the definition still has are updated in place, and the others stay on the platform:\n" +
		listLines(append(r.storedData(old.kept, prior.Record.Memo), found.except(cascade.Deleted).atLeast(app.HoldsData).lines()...))
	if !prior.AllowDataLoss {
		detail += "\n\nFor a replace that starts empty, apply allow_data_loss = true on its own first."
	}
	return append(warnings, app.Warning{Summary: "The replace keeps stored data", Detail: detail}), nil
}

// replaceCascade parts an app into what a replace deletes and what it keeps, which is the cascade's Wanted.
// It keeps what holds other people's objects whatever allow_data_loss says, since a plan for -replace cannot name them.
func (r *Resource) replaceCascade(ctx context.Context, client app.Client, prior State, spec app.Spec, since time.Time) (app.Cascade, dependents, error) {
	cascade := app.Cascade{Ref: prior.ref(spec), Occasion: app.Replacing, Deleted: spec.Keys(), Since: since}
	keep := func(keys []string) {
		cascade.Deleted = slices.DeleteFunc(cascade.Deleted, func(key string) bool { return slices.Contains(keys, key) })
		cascade.Wanted = without(spec, cascade.Deleted)
	}
	stake := app.Foreign
	if !prior.AllowDataLoss {
		stake = app.HoldsData
		keep(r.holdingData(spec, prior.Record.Memo).Keys())
	}
	found, err := dependentsOf(ctx, client, cascade)
	keep(found.atLeast(stake).holders())
	return cascade, found, err
}
