package lifecycle

import (
	"errors"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// rollbackTarget is the last healthy release, as far as the app can go back to it.
type rollbackTarget struct {
	release release
	spec    app.Spec
	// edited is true once spec no longer is what release's text says.
	edited bool
	// kept says what does not go back, and why.
	kept []string
	// unjudged lists the objects that stay as the failed update left them, which the rollback does not wait for.
	unjudged []string
}

// rollbackTarget works out where to go from running, which the failed work has left. A rollback
// runs no job again but its own hooks, and neither deletes nor recreates what holds data, whatever allow_data_loss says.
func (r *Resource) rollbackTarget(good release, failed work, running app.Spec, memo app.Memo) (rollbackTarget, error) {
	goodSpec, err := Normalize(r.Format, good.Definition, good.Scope, memo)
	t := rollbackTarget{release: good, spec: goodSpec}
	t.spec.Objects = nil
	before, current := failed.comparison.From.ByKey(), running.ByKey()
	for _, object := range goodSpec.Objects {
		now, exists := current[object.Key]
		untouched := len(failed.comparison.Diffs[object.Key]) == 0 && definition.Equal(before[object.Key].Normal, object.Normal)
		switch {
		case object.RunsOnce && object.RollbackWaves != nil:
			t.spec.Objects = append(t.spec.Objects, object)
		case !exists && object.RunsOnce:
			t.edited = true
		case !exists || definition.Equal(now.Normal, object.Normal):
			t.spec.Objects = append(t.spec.Objects, object)
			if object.RunsOnce {
				t.unjudged = append(t.unjudged, object.Key)
			}
		case object.RunsOnce:
			t.keep(now, "a job is not run again")
		case untouched:
			t.keep(now, "someone else changed it during the apply")
		default:
			t.goBack(r, now, object, memo)
		}
	}
	for _, key := range keysOnlyIn(running, goodSpec) {
		if object := current[key]; object.RunsOnce {
			t.keep(object, "it is a job")
		} else if data := r.Format.StoredData(object, memo); data != "" {
			t.keep(object, "deleting it would lose "+data)
		}
	}
	return t, err
}

func (t *rollbackTarget) keep(object app.Object, why string) {
	t.spec.Objects, t.edited = append(t.spec.Objects, object), true
	t.kept, t.unjudged = append(t.kept, object.Key+" ("+why+")"), append(t.unjudged, object.Key)
}

// keepHolders leaves as they run the objects whose deletion would take these with it.
func (t *rollbackTarget) keepHolders(found dependents, running app.Spec) {
	for _, object := range only(running, found.holders()).Objects {
		worst := found[slices.IndexFunc(found, func(d app.Dependent) bool { return d.Of == object.Key })]
		t.spec = without(t.spec, []string{object.Key})
		t.keep(object, "deleting it would also affect "+worst.Name)
	}
}

// goBack takes an object's good form, but for the values that cannot go back without a loss, such as a grown volume.
func (t *rollbackTarget) goBack(r *Resource, now, good app.Object, memo app.Memo) {
	loses := func(normal definition.Object) bool {
		wanted := good
		wanted.Normal = normal
		return len(r.dataLoss(r.workBetween(app.Spec{Objects: []app.Object{now}}, app.Spec{Objects: []app.Object{wanted}}, memo))) > 0
	}
	if !loses(good.Normal) {
		t.spec.Objects = append(t.spec.Objects, good)
		return
	}
	partly := good
	partly.Normal = definition.CloneObject(good.Normal)
	var stays []string
	for _, difference := range definition.Diff(now.Normal, good.Normal) {
		alone := definition.CloneObject(now.Normal)
		if definition.Overlay(alone, good.Normal, difference.Path); loses(alone) {
			definition.Overlay(partly.Normal, now.Normal, difference.Path)
			stays = append(stays, showPath(t.spec, good.Key, difference.Path)+" (going back would delete stored data)")
		}
	}
	if loses(partly.Normal) {
		t.keep(now, "going back would delete stored data")
		return
	}
	t.spec.Objects, t.kept, t.edited = append(t.spec.Objects, partly), append(t.kept, stays...), true
}

// settleText gives an edited target a text of its own, so that what is sent is what state records.
func (t *rollbackTarget) settleText(format app.Format, memo app.Memo) (err error) {
	if len(t.spec.Objects) == 0 {
		return errors.New("nothing of the last healthy release can come back")
	}
	if t.edited {
		t.release.Definition = render(t.spec)
		t.spec, err = Normalize(format, t.release.Definition, t.release.Scope, memo)
	}
	return err
}

func (t rollbackTarget) describeKept() string {
	if len(t.kept) == 0 {
		return ""
	}
	return "\n\nThese stay as they are:\n" + listLines(slices.Sorted(slices.Values(t.kept)))
}

// set changes one value of the target.
func (t *rollbackTarget) set(key string, path definition.Path, value definition.Node) {
	t.spec.Objects, t.edited = slices.Clone(t.spec.Objects), true
	object := &t.spec.Objects[slices.Index(t.spec.Keys(), key)]
	object.Normal = definition.CloneObject(object.Normal)
	definition.Set(object.Normal, path, value)
}
