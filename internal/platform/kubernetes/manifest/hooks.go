package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

const (
	helmHookAnnotation   = "helm.sh/hook"
	argoHookAnnotation   = "argocd.argoproj.io/hook"
	helmPolicyAnnotation = "helm.sh/hook-delete-policy"
	argoPolicyAnnotation = "argocd.argoproj.io/hook-delete-policy"
	// ReleaseAnnotation names the Helm release that an object is part of. Only a chart that the provider renders has it on hooks.
	ReleaseAnnotation = "meta.helm.sh/release-name"
	// maxGeneratedPrefix is where the API server cuts a generateName, so that five more characters fit in a label.
	maxGeneratedPrefix = 58
)

// phase says whether a hook runs before, with or after the other objects.
type phase int

const (
	phaseBefore phase = iota - 1
	phaseMain
	phaseAfter
)

// hookEvents holds the events of Helm and Argo CD that belong to a deployment. Argo CD does not tell an install from an upgrade.
var hookEvents = map[string]struct {
	phase            phase
	install, upgrade bool
}{
	"crd-install":  {phaseBefore, true, true},
	"pre-install":  {phaseBefore, true, false},
	"post-install": {phaseAfter, true, false},
	"pre-upgrade":  {phaseBefore, false, true},
	"post-upgrade": {phaseAfter, false, true},
	"presync":      {phaseBefore, true, true},
	"sync":         {phaseMain, true, true},
	"postsync":     {phaseAfter, true, true},
}

var rollbackEvents = map[string]phase{"pre-rollback": phaseBefore, "post-rollback": phaseAfter}

// runKinds are the kinds that a hook makes anew for each run.
var runKinds = []string{kindJob, kindPod, "Workflow.argoproj.io", "AnalysisRun.argoproj.io", "PipelineRun.tekton.dev", "TaskRun.tekton.dev"}

// Hook is what an object's annotations say of when it is written and deleted.
type Hook struct {
	// Events is the annotation as written.
	Events string
	// RunsToEnd is true for a Job and its like, and false for what one needs, such as a ServiceAccount.
	RunsToEnd                        bool
	DeleteOnSuccess, DeleteOnFailure bool

	fromHelm bool
	// ofRelease is true in a chart, and false in rendered output.
	ofRelease bool
	// install, upgrade and rollback hold the phases in which it runs, in order.
	install, upgrade, rollback []phase
}

// HookOf reports false for an ordinary object.
func HookOf(object definition.Object) (Hook, bool) {
	hook, policy := Hook{Events: strings.TrimSpace(annotation(object, helmHookAnnotation)), fromHelm: true}, helmPolicyAnnotation
	if hook.Events == "" {
		hook, policy = Hook{Events: strings.TrimSpace(annotation(object, argoHookAnnotation))}, argoPolicyAnnotation
	}
	if hook.Events == "" {
		return Hook{}, false
	}
	hook.ofRelease = hook.fromHelm && annotation(object, ReleaseAnnotation) != ""
	for name := range strings.SplitSeq(strings.ToLower(hook.Events), ",") {
		if at, found := rollbackEvents[strings.TrimSpace(name)]; found && hook.ofRelease {
			hook.rollback = append(hook.rollback, at)
		}
		event := hookEvents[strings.TrimSpace(name)]
		if event.install {
			hook.install = append(hook.install, event.phase)
		}
		if event.upgrade {
			hook.upgrade = append(hook.upgrade, event.phase)
		}
	}
	for _, phases := range []*[]phase{&hook.install, &hook.upgrade, &hook.rollback} {
		slices.Sort(*phases)
		*phases = slices.Compact(*phases)
	}
	hook.RunsToEnd = slices.Contains(runKinds, KeyOf(object).GroupKind())
	// Helm writes hook-succeeded where Argo CD writes HookSucceeded.
	policies := strings.ToLower(strings.ReplaceAll(annotation(object, policy), "-", ""))
	hook.DeleteOnSuccess, hook.DeleteOnFailure = strings.Contains(policies, "hooksucceeded"), strings.Contains(policies, "hookfailed")
	return hook, true
}

// deploys is false of a hook for tests or deletions alone, and in rendered output also of one for rollbacks.
func (h Hook) deploys() bool {
	return len(h.install)+len(h.upgrade)+len(h.rollback) > 0
}

// OnlyRollsBack reports a hook that no install or upgrade runs.
func (h Hook) OnlyRollsBack() bool {
	return len(h.rollback) > 0 && len(h.install)+len(h.upgrade) == 0
}

// nameHooks gives a name to each hook that has only a generateName, since an object needs the same key in every plan.
// The suffix comes from the app's first ordinary object, so that two apps in one namespace can use one prefix.
func (n *normalizer) nameHooks() {
	var owner string
	for i, parsed := range n.manifests {
		written := definition.At[definition.Object](parsed.Root)
		if !hasGeneratedName(written) {
			continue
		}
		if owner == "" {
			owner = n.firstOrdinaryKey()
		}
		hook, _ := HookOf(written)
		object, metadata := maps.Clone(written), maps.Clone(objectAt(written, "metadata"))
		prefix := definition.At[string](metadata, "generateName")
		delete(metadata, "generateName")
		object["metadata"] = metadata
		isTaken := func(other definition.Document) bool {
			return KeyOf(definition.At[definition.Object](other.Root)) == KeyOf(object)
		}
		for attempt := 0; attempt == 0 || slices.ContainsFunc(n.manifests, isTaken); attempt++ {
			sum := sha256.Sum256(fmt.Appendln(nil, owner, hook.install, hook.upgrade, attempt))
			metadata["name"] = prefix[:min(len(prefix), maxGeneratedPrefix)] + hex.EncodeToString(sum[:])[:5]
		}
		if problem, found := checkIdentity(object); found {
			n.errorf(parsed, definition.Fields("metadata", "generateName"), "%s", problem.message)
		}
		n.manifests[i].Root = object
	}
}

func hasGeneratedName(object definition.Object) bool {
	if metadata := objectAt(object, "metadata"); metadata["name"] != nil && metadata["name"] != "" || definition.At[string](metadata, "generateName") == "" {
		return false
	}
	_, isHook := HookOf(object)
	return isHook
}

// firstOrdinaryKey passes over Namespaces, which apps share.
func (n *normalizer) firstOrdinaryKey() string {
	first := "~" // It sorts after every kind.
	for _, parsed := range n.manifests {
		object := definition.At[definition.Object](parsed.Root)
		if _, isHook := HookOf(object); !isHook && KeyOf(object).builtin() != kindNamespace {
			first = min(first, KeyOf(object).GroupKind()+"/"+KeyOf(object).Name)
		}
	}
	return first
}

// HookState is what the memo knows of a hook. A hook without one has no run to finish, and may be absent.
type HookState string

// The hook states.
const (
	// HookPending is a hook whose turn a failed apply did not reach.
	HookPending HookState = "pending"
	// HookWritten is a hook that must exist: it is running, or is of a kind that does not end.
	HookWritten HookState = "written"
	// HookFailed is a hook that failed during a wait. The next apply runs it again.
	HookFailed HookState = "failed"
	// HookSkipped is a hook that has changed and was not run, so that the cluster may have an earlier form of it.
	HookSkipped HookState = "skipped"
)

// HookPlan holds, by key, true for a hook that an apply runs and false for one that it leaves out.
// A hook that is not listed is written if it has changed, like any object.
type HookPlan map[string]bool

// PlanHooks says which hooks an apply runs.
func PlanHooks(comparison app.Comparison) HookPlan {
	return newClassifier(comparison).hooks
}

func (c classifier) planHooks() HookPlan {
	plan, upgrades := HookPlan{}, sync.OnceValue(c.upgrades)
	for _, object := range c.To.Objects {
		hook, isHook := HookOf(object.Normal)
		if !isHook || c.Operation == app.OperationNone {
			continue
		}
		_, known := c.from[object.Key]
		state := c.memo.Hooks[object.Key]
		// What a Job needs is an ordinary object once it is there. So is a Job that has not ended.
		present := state == HookWritten && known
		switch {
		case c.RollbackHooks && len(hook.rollback) > 0:
			if hook.RunsToEnd || !present {
				plan[object.Key] = true
			}
		case c.Operation == app.OperationRollback:
			if !present && state != HookFailed {
				plan[object.Key] = false
			}
		case c.Operation == app.OperationInstall && len(hook.install) == 0:
			plan[object.Key] = false
		case hook.OnlyRollsBack() && (hook.RunsToEnd || state != HookWritten):
			// A rollback hook that has failed, or was not reached, has no place in an upgrade.
			plan[object.Key] = false
		case state == HookPending || state == HookFailed:
			plan[object.Key] = true
		case c.Operation == app.OperationInstall:
			if !known {
				plan[object.Key] = true
			}
		case len(hook.upgrade) > 0 && upgrades():
			if hook.RunsToEnd || !present {
				plan[object.Key] = true
			}
		case state == HookWritten && (hook.RunsToEnd || c.Operation == app.OperationRepair):
			// It is unfinished or has drifted, and is mended like any object.
		case len(hook.upgrade) == 0 || len(c.Diffs[object.Key]) == 0:
			plan[object.Key] = false
		}
	}
	return plan
}

// upgrades reports whether the release changes something for which Helm would run its upgrade hooks. A repair of
// drift does not, and neither do the hooks that an imported app's definition has and the import lacked.
func (c classifier) upgrades() bool {
	reruns, changes := c.reruns(), c.Operation == app.OperationUpgrade || c.Operation == app.OperationAdopt
	staying := c.To.ByKey()
	for _, object := range slices.Concat(c.To.Objects, c.From.Objects) {
		hook, isHook := HookOf(object.Normal)
		_, known := c.from[object.Key]
		_, stays := staying[object.Key]
		changed := len(c.Diffs[object.Key]) > 0
		if !isHook && changes && (changed || !known || !stays) ||
			len(hook.upgrade) > 0 && stays && (reruns[object.Key] || changes && (changed || !known && c.Operation != app.OperationAdopt)) {
			return true
		}
	}
	return false
}

// hookAction returns the action for a hook that the HookPlan lists, given that for an ordinary object.
func (c classifier) hookAction(object app.Object, ordinary app.Action) (app.Action, []app.Warning) {
	hook, _ := HookOf(object.Normal)
	_, known := c.from[object.Key]
	switch runs := c.hooks[object.Key]; {
	case runs && known && hook.RunsToEnd:
		return app.ActionRecreate, nil
	case runs:
		return max(ordinary, app.ActionUpdate), nil
	case !known || len(c.Diffs[object.Key]) == 0:
		return app.ActionNone, nil
	}
	return app.ActionUpdate, []app.Warning{{
		Summary: "A changed hook does not run",
		Detail:  fmt.Sprintf("%s is a %q hook, so this apply records its change and does not write it.", object.Key, hook.Events),
	}}
}
