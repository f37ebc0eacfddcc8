package manifest

import (
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

const (
	waveAnnotation       = "appdeploy/wave"
	argoWaveAnnotation   = "argocd.argoproj.io/sync-wave"
	argoHookAnnotation   = "argocd.argoproj.io/hook"
	helmHookAnnotation   = "helm.sh/hook"
	helmWeightAnnotation = "helm.sh/hook-weight"
)

// phase says whether a hook runs before, with or after the other objects.
type phase int

const (
	phaseBefore phase = iota - 1
	phaseMain
	phaseAfter
)

// hookPhases holds the hooks of Helm and Argo CD that belong to a deployment.
var hookPhases = map[string]phase{
	"crd-install": phaseBefore, "pre-install": phaseBefore, "pre-upgrade": phaseBefore, "presync": phaseBefore,
	"sync":         phaseMain,
	"post-install": phaseAfter, "post-upgrade": phaseAfter, "postsync": phaseAfter,
}

// hookOf returns an object's hooks as written, and the earliest phase in which one of them deploys it.
func hookOf(object definition.Object) (hooks string, earliest phase, deployed bool) {
	if hooks = annotation(object, helmHookAnnotation); hooks == "" {
		hooks = annotation(object, argoHookAnnotation)
	}
	if strings.TrimSpace(hooks) == "" {
		return "", phaseMain, true
	}
	earliest = phaseAfter
	for hook := range strings.SplitSeq(strings.ToLower(hooks), ",") {
		if runs, known := hookPhases[strings.TrimSpace(hook)]; known {
			earliest, deployed = min(earliest, runs), true
		}
	}
	return hooks, earliest, deployed
}

// HasKeepPolicy reports whether an object is to stay on the cluster when it leaves the definition or is destroyed.
func HasKeepPolicy(object definition.Object) bool {
	return strings.EqualFold(strings.TrimSpace(annotation(object, "helm.sh/resource-policy")), "keep")
}

// assignWaves numbers the objects by their annotations, and puts hooks, by weight, before and after all of those.
func (n *normalizer) assignWaves() {
	objects := n.spec.Objects
	phases := make([]phase, len(objects))
	weights := map[phase][]int{phaseMain: {0}}
	for i := range objects {
		phases[i], objects[i].Wave = n.phaseAndWeight(objects[i])
		weights[phases[i]] = append(weights[phases[i]], objects[i].Wave)
	}
	for at, unsorted := range weights {
		slices.Sort(unsorted)
		weights[at] = slices.Compact(unsorted)
	}
	for i, at := range phases {
		rank, _ := slices.BinarySearch(weights[at], objects[i].Wave)
		switch main := weights[phaseMain]; at {
		case phaseBefore:
			objects[i].Wave = main[0] - len(weights[at]) + rank
		case phaseAfter:
			objects[i].Wave = main[len(main)-1] + 1 + rank
		case phaseMain:
		}
	}
	advancePrerequisites(objects)
}

func (n *normalizer) phaseAndWeight(object app.Object) (phase, int) {
	hooks, at, _ := hookOf(object.Source)
	name := argoWaveAnnotation
	switch {
	case annotation(object.Source, waveAnnotation) != "":
		name, at = waveAnnotation, phaseMain
	case hooks != "" && annotation(object.Source, helmWeightAnnotation) != "":
		name = helmWeightAnnotation
	}
	text := strings.TrimSpace(annotation(object.Source, name))
	// 31 bits leave room for the hooks where an int has 32.
	weight, err := strconv.ParseInt(text, 10, 31)
	// Helm reads an invalid weight as 0.
	if err != nil && text != "" && name != helmWeightAnnotation {
		n.errorf(object.Origin, definition.Fields("metadata", "annotations", name), `must be a whole number of up to nine digits, such as "-1"`)
	}
	return at, int(weight)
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
				prerequisite.Wave = min(prerequisite.Wave, object.Wave)
			}
		}
	}
}
