package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Terraform moves one old resource into one new one, and most providers have a resource for each object. So the
// refresh after a moved block imports that one object, and the first apply takes over the rest of the definition.

// Move reads what another provider's resource has managed. The Result has no State if that is gone.
func (r *Resource) Move(ctx context.Context, id string) (Result, error) {
	client, moved, err := r.readMoved(ctx, id, app.Spec{})
	if errors.Is(err, app.ErrNotFound) {
		return Result{Warnings: []app.Warning{{
			Summary: "The moved " + nameOf(id) + " does not exist",
			Detail: fmt.Sprintf("It is not on %s, so the app is planned as a new one. If that is not the old provider's cluster, correct this provider's "+
				"settings. If other objects of the app still exist, name one of those in the moved block.", client.Address()),
		}}}, nil
	} else if err != nil {
		return Result{}, moveError(id, err)
	}
	result, err := r.imported(client, moved.Imported)
	if err == nil {
		result.State.Record.Import.Moved = !moved.Whole
	}
	return result, err
}

func (r *Resource) readMoved(ctx context.Context, id string, wanted app.Spec) (app.Client, app.Moved, error) {
	client, err := r.Connect()
	if err != nil {
		return nil, app.Moved{}, err
	}
	mover, ok := client.(app.Mover)
	if !ok {
		return nil, app.Moved{}, errors.New(r.Type + " takes no moved block from another provider")
	}
	moved, err := mover.Move(ctx, id, wanted)
	return client, moved, err
}

func moveError(id string, err error) error {
	if errors.Is(err, ErrSettingsUnknown) {
		return err // The provider words this one, with what to do about it.
	}
	return &Error{Summary: "Unable to move " + nameOf(id), Detail: message(err.Error(), secrets.Redactor{})}
}

// takeOver returns the state that an import of the whole definition would give, and the keys that it has gained.
func (r *Resource) takeOver(ctx context.Context, prior State, wanted Arguments) (State, []string, error) {
	spec, _, err := r.normalizeWanted(ctx, wanted, prior.Record.Memo)
	if err != nil {
		return prior, nil, err
	}
	if _, declared := spec.Find(prior.ID); !declared {
		return prior, nil, &Error{
			Summary: "The definition lacks the moved " + nameOf(prior.ID),
			Detail: "An apply would delete it, which a move never does. The definition has:\n" + listLines(spec.Keys()) +
				"\n\nCorrect the definition or its namespace, or name one of these in the moved block.",
		}
	}
	client, moved, err := r.readMoved(ctx, prior.ID, spec)
	if err != nil {
		return prior, nil, moveError(prior.ID, err)
	}
	imported, err := r.imported(client, r.hideMarked(moved.Imported, spec))
	if err != nil {
		return prior, nil, err
	}
	imported.State.Record.Owner, imported.State.Printed = prior.Record.Owner, prior.Printed
	seen, err := r.look(ctx, client, *imported.State, time.Time{})
	if err != nil {
		return prior, nil, err
	}
	r.followRefresh(ctx, client, &seen)
	if exists, barred := errors.AsType[*app.ExistsError](checkVacant(ctx, client, seen.state.ref(spec), keysOnlyIn(spec, seen.applied))); barred {
		return prior, nil, r.refuseTakeover(exists.Keys, r.Format.ID(spec), "They exist, and belong to another app or were not written by the tool that wrote "+prior.ID+".")
	}
	if len(moved.Unproven) > 0 {
		w, err := r.compare(ctx, seen.state, wanted, spec, func() *app.Spec { return seen.live })
		if err != nil {
			return prior, nil, err
		}
		if changed := slices.DeleteFunc(moved.Unproven, func(key string) bool { return len(w.comparison.Diffs[key]) == 0 }); len(changed) > 0 {
			return prior, nil, r.refuseTakeover(changed, r.Format.ID(spec), "The platform does not say whose they are, so a move takes them only if "+
				"the definition means what runs. It differs at "+strings.Join(differingPaths(w, changed), ", ")+".")
		}
	}
	return seen.state, without(seen.applied, []string{prior.ID}).Keys(), nil
}

// hideMarked keeps a live value out of the release history wherever the configuration has a placeholder.
func (r *Resource) hideMarked(imported app.Imported, wanted app.Spec) app.Imported {
	if live, err := Normalize(r.Format, imported.Definition, "", imported.Memo); err == nil && len(secretNames(wanted)) > 0 {
		imported.Definition = render(rewrite(live, wanted, func(object, configured app.Object) definition.Object {
			return secrets.PathsOf(configured.Normal).Hide(object.Normal, object.Key)
		}))
	}
	return imported
}

func differingPaths(w work, keys []string) (paths []string) {
	for _, key := range keys {
		for _, difference := range w.comparison.Diffs[key] {
			paths = append(paths, showPath(w.wanted, key, difference.Path))
		}
	}
	return paths
}

func (r *Resource) refuseTakeover(keys []string, id, why string) *Error {
	return &Error{
		Summary: "The move cannot take over " + nameKeys(keys),
		Detail: fmt.Sprintf("The definition declares:\n%s\n\n%s If they are not this app's, take them out of the definition. If they are, replace the moved block with a removed "+
			"block and this one, less the objects that do not exist yet:\n\n  import {\n    to = %s.NAME\n    id = %s\n  }", listLines(keys), why, r.Type, hclString(id)),
	}
}

// planMove always plans an apply, which ends the move. Otherwise a later change could take over whatever it found.
func (r *Resource) planMove(ctx context.Context, prior State, wanted Arguments, given Secrets) (Plan, error) {
	whole, taken, err := r.takeOver(ctx, prior, wanted)
	if err == nil {
		err = r.run.registerTakeover(prior, taken)
	}
	if err != nil {
		return Plan{}, err
	}
	plan, err := r.PlanUpdate(ctx, whole, wanted, given)
	if err != nil {
		return plan, err
	}
	spec, err := Normalize(r.Format, wanted.Definition, wanted.Scope, whole.Record.Memo)
	plan.Normalized, plan.KeepText, plan.Acts, plan.MovesEndpoints, plan.Effects = Canonical(spec), false, true, true, nil
	// Terraform plans again at apply, and the app's health may have changed by then.
	plan.LastChange.Action = max(plan.LastChange.Action, app.ActionUpdate)
	for _, key := range taken {
		plan.LastChange.Reasons[key] = strings.TrimSuffix("taken over, "+plan.LastChange.Reasons[key], ", ")
	}
	if len(taken) > 0 {
		plan.Warnings = append(plan.Warnings, app.Warning{
			Summary: "The move of " + nameOf(prior.ID) + " takes over more objects",
			Detail: "These exist, and belong to this resource from now on:\n" + listLines(taken) +
				"\n\nEach one's old resource needs a removed block with destroy = false. If this plan destroys one of those, do not apply it.",
		})
	}
	return plan, err
}

// MoveDeletedWarning is for the destroy plan of a resource that has only just moved in.
func MoveDeletedWarning(prior State) []app.Warning {
	if !prior.Record.Import.Moved {
		return nil
	}
	return []app.Warning{{
		Summary: "This plan deletes the moved " + nameOf(prior.ID),
		Detail:  "If that is not meant, the moved block leads to a resource, or to a key of for_each or count, that the configuration lacks.",
	}}
}

// registerTakeover refuses objects that another resource of this run holds or takes over. They need not carry its mark yet.
func (c *run) registerTakeover(prior State, keys []string) (err error) {
	for _, key := range keys {
		if owner, _ := c.takeovers.LoadOrStore([2]string{prior.Record.Address, key}, prior.Record.Owner); owner != prior.Record.Owner {
			return sharedError(key)
		}
	}
	c.owners.Range(func(app, owner any) bool {
		place, _ := app.([2]string)
		holder, _ := owner.(string)
		err = c.checkTakeovers(place[0], place[1], holder)
		return err == nil
	})
	return err
}

// checkTakeovers is the same check from the other side, since Terraform plans resources in any order.
func (c *run) checkTakeovers(address, id, owner string) (err error) {
	c.takeovers.Range(func(taken, taker any) bool {
		if place, _ := taken.([2]string); taker != owner && place[0] == address && slices.Contains(strings.Split(id, ","), place[1]) {
			err = sharedError(place[1])
		}
		return err == nil
	})
	return err
}

func sharedError(key string) *Error {
	return &Error{
		Summary: "Two resources would manage " + nameOf(key),
		Detail:  "A moved resource's definition declares it, and so does another resource of this configuration. Take it out of one of the two definitions.",
	}
}
