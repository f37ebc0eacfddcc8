package manifest

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

const (
	waveAnnotation       = "appdeploy/wave"
	argoWaveAnnotation   = "argocd.argoproj.io/sync-wave"
	helmWeightAnnotation = "helm.sh/hook-weight"
)

// turn is a place in the order of writing. Helm's hooks have a name in theirs, since it runs them one at a time.
type turn struct {
	phase  phase
	weight int
	name   string
}

func compareTurns(a, b turn) int {
	return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.weight, b.weight), cmp.Compare(a.name, b.name))
}

// assignWaves numbers the objects by their annotations, and puts hooks before and after all of those.
func (n *normalizer) assignWaves() {
	objects := n.spec.Objects
	install, upgrade, rollback := make([][]turn, len(objects)), make([][]turn, len(objects)), make([][]turn, len(objects))
	all := []turn{{}}
	for i, object := range objects {
		install[i], upgrade[i], rollback[i] = n.turnsOf(object)
		all = append(append(append(all, install[i]...), upgrade[i]...), rollback[i]...)
	}
	slices.SortFunc(all, compareTurns)
	all = slices.Compact(all)
	rank := func(t turn) int {
		index, _ := slices.BinarySearchFunc(all, t, compareTurns)
		return index
	}
	firstMain, lastMain := rank(turn{phaseMain, math.MinInt, ""}), rank(turn{phaseAfter, math.MinInt, ""})-1
	number := func(turns []turn) (waves []int) {
		for _, t := range turns {
			nearest := min(max(rank(t), firstMain), lastMain)
			waves = append(waves, all[nearest].weight+rank(t)-nearest)
		}
		return waves
	}
	for i := range objects {
		object, onInstall, onUpgrade := &objects[i], number(install[i]), number(upgrade[i])
		object.RollbackWaves = number(rollback[i])
		waves := slices.Concat(onInstall, onUpgrade, object.RollbackWaves)
		if object.Wave = slices.Min(waves); object.Wave != slices.Max(waves) {
			object.InstallWaves, object.UpgradeWaves = onInstall, onUpgrade
		}
	}
	advancePrerequisites(objects)
}

func (n *normalizer) turnsOf(object app.Object) (install, upgrade, rollback []turn) {
	hook, isHook := HookOf(object.Source)
	if !isHook || annotation(object.Source, waveAnnotation) != "" {
		return []turn{{weight: n.weightOf(object, waveAnnotation, argoWaveAnnotation)}}, nil, nil
	}
	weight := n.weightOf(object, helmWeightAnnotation, argoWaveAnnotation)
	turns := func(phases []phase) (turns []turn) {
		for _, at := range phases {
			t := turn{phase: at, weight: weight}
			if hook.fromHelm && at != phaseMain {
				t.name = KeyOf(object.Source).Name
			}
			// What does not run stays from its first turn on.
			if hook.RunsToEnd || turns == nil {
				turns = append(turns, t)
			}
		}
		return turns
	}
	return turns(hook.install), turns(hook.upgrade), turns(hook.rollback)
}

func (n *normalizer) weightOf(object app.Object, name, fallback string) int {
	if annotation(object.Source, name) == "" {
		name = fallback
	}
	text := strings.TrimSpace(annotation(object.Source, name))
	// 31 bits leave room for the hooks where an int has 32.
	weight, err := strconv.ParseInt(text, 10, 31)
	// Helm reads an invalid weight as 0.
	if err != nil && text != "" && name != helmWeightAnnotation {
		n.errorf(object.Origin, definition.Fields("metadata", "annotations", name), `must be a whole number of up to nine digits, such as "-1"`)
	}
	return int(weight)
}

// advancePrerequisites moves each Namespace and CRD to the first wave that needs it.
func advancePrerequisites(objects []app.Object) {
	prerequisites := map[string]*app.Object{}
	for i, object := range objects {
		switch key := KeyOf(object.Source); key.builtin() {
		case kindNamespace:
			prerequisites["/"+key.Name] = &objects[i]
		case kindCRD:
			prerequisites[definedKind(object.Source).GroupKind()] = &objects[i]
		}
	}
	for _, object := range objects {
		key := KeyOf(object.Source)
		for _, need := range []string{"/" + key.Namespace, key.GroupKind()} {
			if prerequisite, defined := prerequisites[need]; defined {
				prerequisite.Wave, prerequisite.InstallWaves, prerequisite.UpgradeWaves = min(prerequisite.Wave, object.Wave), nil, nil
			}
		}
	}
}
