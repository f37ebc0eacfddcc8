package lifecycle

import (
	"cmp"
	"context"
	"slices"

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
	r.run.handOver(prior, kept)
	return []app.Warning{{
		Summary: "The replace keeps stored data",
		Detail: "These were not deleted. Those that the definition still has are updated in place, and the others stay on the platform:\n" +
			listLines(r.storedData(kept.Objects, prior.Record.Memo)) + "\n\nFor a replace that starts empty, apply allow_data_loss = true on its own first.",
	}}, nil
}

func deleteInReverse(ctx context.Context, client app.Client, ref app.Ref, doomed app.Spec, reason string) error {
	for _, keys := range slices.Backward(waves(doomed)) {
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

func (r *Resource) storedData(objects []app.Object, memo app.Memo) []string {
	var losses []string
	for _, object := range objects {
		if data := r.Format.StoredData(object, memo); data != "" {
			losses = append(losses, object.Key+": "+data)
		}
	}
	return losses
}

// dataLoss lists the stored data that the work would delete.
func (r *Resource) dataLoss(w work) []string {
	leaving := setOf(keysOnlyIn(w.comparison.From, w.comparison.To))
	doomed := slices.DeleteFunc(slices.Clone(w.comparison.From.Objects), func(object app.Object) bool {
		return w.change.Replace == "" && !leaving[object.Key] && w.change.Objects[object.Key] != app.ActionRecreate
	})
	return append(r.storedData(doomed, w.comparison.Memo), w.change.DataLoss...)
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
