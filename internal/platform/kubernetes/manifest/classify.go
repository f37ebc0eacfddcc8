package manifest

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// Classify says what the server will do with each object.
func (Format) Classify(comparison app.Comparison) app.Change {
	c := newClassifier(comparison)
	change := app.Change{Objects: map[string]app.Action{}}
	restarts, reruns := c.restarts(), c.reruns()
	for _, object := range comparison.To.Objects {
		running, exists := c.from[object.Key]
		action := app.ActionUpdate
		if exists {
			action = c.actionFor(running, object)
			if restarts[object.Key] {
				action = max(action, app.ActionRestart)
			}
			if reruns[object.Key] {
				action = app.ActionRecreate
			}
			change.Warnings = append(change.Warnings, c.warningsFor(running, object, action)...)
			change.DataLoss = append(change.DataLoss, dataLostByUpdate(running, object, action)...)
		}
		if _, listed := c.hooks[object.Key]; listed {
			var warnings []app.Warning
			action, warnings = c.hookAction(object, action)
			change.Warnings = append(change.Warnings, warnings...)
		}
		if action != app.ActionNone {
			change.Objects[object.Key] = action
			change.MovesEndpoints = change.MovesEndpoints || movesEndpoints(object, !exists || action == app.ActionRecreate, comparison.Diffs[object.Key])
		}
	}
	c.markEndpoints(change.Objects)
	wanted := comparison.To.ByKey()
	for key, object := range c.from {
		if _, stays := wanted[key]; !stays {
			if change.Objects[key] = app.ActionDelete; slices.Contains(c.memo.Borrowed, key) {
				change.Objects[key] = app.ActionUpdate // The app only gives up its share of the Namespace.
			}
			change.MovesEndpoints = change.MovesEndpoints || movesEndpoints(object, true, nil)
		}
	}
	return change
}

// Restarts returns the keys of the workloads that must be made to restart,
// whether or not their templates change: for a changed ConfigMap or Secret that
// they read, a restart trigger, redeploy_on_failure, or a restart that an interrupted apply left pending.
func Restarts(comparison app.Comparison) map[string]bool {
	return newClassifier(comparison).restarts()
}

type classifier struct {
	app.Comparison
	from  map[string]app.Object
	memo  Memo
	hooks HookPlan
}

func newClassifier(comparison app.Comparison) classifier {
	c := classifier{Comparison: comparison, from: comparison.From.ByKey(), memo: app.ReadMemo[Memo](comparison.Memo)}
	c.hooks = c.planHooks()
	return c
}

func (c classifier) actionFor(running, wanted app.Object) app.Action {
	key := KeyOf(wanted.Normal)
	kind, template := key.builtin(), PodTemplatePath(key)
	action := app.ActionNone
	for _, difference := range c.Diffs[wanted.Key] {
		needed := app.ActionUpdate
		switch path := difference.Path; {
		case needsRecreation(kind, running.Normal, wanted.Normal, difference) && !lowersUnmetRequest(c.memo.Records[wanted.Key].Capacity, difference):
			return app.ActionRecreate
		case rollsOut(key) && path.Under(template...) && rolloutBlocker(wanted.Normal) == "",
			c.memo.Records[wanted.Key].Held && rolloutBlocker(wanted.Normal) == "" && (path.Is("spec", "paused") || path.Under("spec", "updateStrategy")),
			kind == kindPod && isImage(path):
			needed = app.ActionRestart
		case scales(kind, wanted, difference, c.memo.Records[wanted.Key].Scaled):
			needed = app.ActionScale
		}
		action = max(action, needed)
	}
	return action
}

func scales(kind string, wanted app.Object, difference definition.Difference, scaledByOthers bool) bool {
	switch path := difference.Path; {
	case path.Is("spec", "replicas"):
		return changesReplicas(wanted, difference, scaledByOthers)
	case kind == kindJob:
		return path.Is("spec", "parallelism") || path.Is("spec", "completions") || path.Is("spec", "suspend")
	default:
		return kind == kindStatefulSet && path.Under("spec", "ordinals")
	}
}

func (c classifier) changedConfig(read Key) bool {
	runs, listed := c.hooks[read.String()]
	return (runs || !listed) && slices.ContainsFunc(c.Diffs[read.String()], func(difference definition.Difference) bool { return IsContent(difference.Path) })
}

func (c classifier) addedConfig(read Key) bool {
	_, exists := c.from[read.String()]
	if runs, listed := c.hooks[read.String()]; exists || listed && !runs {
		return false
	}
	_, wanted := c.To.Find(read.String())
	return wanted
}

func (c classifier) restarts() map[string]bool {
	restarts := map[string]bool{}
	for _, object := range c.To.Objects {
		if _, exists := c.from[object.Key]; !exists || !rollsOut(KeyOf(object.Normal)) {
			continue
		}
		if c.Restart != "" || c.redeploysFailed(object) || slices.Contains(c.memo.PendingRestarts, object.Key) ||
			slices.ContainsFunc(ConfigReferences(object.Normal), c.changedConfig) || slices.ContainsFunc(OptionalReferences(object.Normal), c.addedConfig) {
			restarts[object.Key] = true
		}
	}
	return restarts
}

func (c classifier) redeploysFailed(object app.Object) bool {
	return c.Revive != "" && slices.Contains(c.Down, object.Key)
}

// reruns returns the Jobs and Pods that are to run again. In an app that also has a
// long-running workload, a Job is a migration or a hook, and a restart trigger does not rerun it.
func (c classifier) reruns() map[string]bool {
	triggered := c.Restart != "" && !slices.ContainsFunc(c.To.Objects, func(object app.Object) bool { return rollsOut(KeyOf(object.Normal)) })
	reruns := map[string]bool{}
	for _, object := range c.To.Objects {
		if kind := KeyOf(object.Normal).builtin(); (kind == kindJob || kind == kindPod) && (triggered || c.redeploysFailed(object)) {
			reruns[object.Key] = true
		}
	}
	return reruns
}

func (c classifier) warningsFor(running, wanted app.Object, action app.Action) []app.Warning {
	key, differences := KeyOf(wanted.Normal), c.Diffs[wanted.Key]
	reason := rolloutBlocker(wanted.Normal)
	switch {
	case action == app.ActionRecreate && definition.AnyUnder(differences, "spec", "volumeClaimTemplates") && !deletesClaims(running.Normal, "whenDeleted"):
		return []app.Warning{{
			Summary: "Existing volume claims do not change",
			Detail:  wanted.Key + " is recreated, and its pods get their old claims back. The new claim template applies only to claims that do not exist yet.",
		}}
	case action != app.ActionRecreate && key.builtin() != "" && reason != "" && (action == app.ActionRestart || definition.AnyUnder(differences, "spec", "template")):
		return []app.Warning{{
			Summary: "Running pods do not get this change",
			Detail:  fmt.Sprintf("%s keeps its pods as they are, because %s. Only pods that are made later get the change.", wanted.Key, reason),
		}}
	}
	return nil
}

func movesEndpoints(object app.Object, createdOrDeleted bool, differences []definition.Difference) bool {
	if kind := KeyOf(object.Normal).builtin(); kind != kindService && kind != "Ingress" {
		return false
	}
	// Annotations configure load balancers.
	hasLoadBalancer := object.Normal["kind"] != kindService || definition.At[string](object.Normal, "spec", "type") == "LoadBalancer"
	return createdOrDeleted || slices.ContainsFunc(differences, func(difference definition.Difference) bool {
		path := difference.Path
		return path.Under("spec") && !path.Under("spec", "selector") && !path.Is("spec", "ports", "*", "targetPort") ||
			hasLoadBalancer && path.Under("metadata", "annotations")
	})
}

func under(prefix string, names ...string) [][]string {
	paths := make([][]string, len(names))
	for i, name := range names {
		paths[i] = strings.Split(prefix+name, ".")
	}
	return paths
}

// immutableFields lists, by kind, what the server refuses to change. Its rules
// are the Validate*Update functions in pkg/apis/*/validation of kubernetes/kubernetes.
var immutableFields = map[string][][]string{
	kindDeployment:  under("spec.", "selector"),
	kindDaemonSet:   under("spec.", "selector"),
	kindReplicaSet:  under("spec.", "selector"),
	kindStatefulSet: under("spec.", "selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"),
	kindJob: under("spec.", "template", "selector", "manualSelector", "completionMode", "podFailurePolicy", "successPolicy",
		"backoffLimitPerIndex", "managedBy"),
	kindSecret: under("", "type"),
	kindClaim:  under("spec.", "accessModes", "selector", "storageClassName", "volumeMode", "dataSource", "dataSourceRef", "resources.limits"),
	kindCRD:    under("spec.", "scope", "names.kind"),

	"CertificateSigningRequest": under("", "spec"),
	"ClusterRoleBinding":        under("", "roleRef"),
	"ControllerRevision":        under("", "data"),
	"CSIDriver":                 under("spec.", "attachRequired", "volumeLifecycleModes"),
	"CSIStorageCapacity":        under("", "nodeTopology", "storageClassName"),
	"EndpointSlice":             under("", "addressType"),
	"IngressClass":              under("spec.", "controller"),
	"IPAddress":                 under("spec.", "parentRef"),
	"PriorityClass":             under("", "value", "preemptionPolicy"),
	"ResourceClaim":             under("", "spec"),
	"ResourceClaimTemplate":     under("", "spec"),
	"ResourceQuota":             under("spec.", "scopes"),
	"RoleBinding":               under("", "roleRef"),
	"RuntimeClass":              under("", "handler"),
	"StorageClass":              under("", "provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
	"VolumeAttachment":          under("", "spec"),
	"VolumeAttributesClass":     under("", "driverName", "parameters"),
}

var mutableVolumeFields = []string{
	"capacity", "accessModes", "claimRef", "persistentVolumeReclaimPolicy", "storageClassName", "mountOptions", "volumeAttributesClassName",
}

// needsRecreation reports whether the server would refuse a difference in place, or silently ignore it.
func needsRecreation(kind string, from, to definition.Object, difference definition.Difference) bool {
	path := difference.Path
	if slices.ContainsFunc(immutableFields[kind], func(names []string) bool { return path.Under(names...) }) {
		return true
	}
	fromSpec, toSpec := objectAt(from, "spec"), objectAt(to, "spec")
	switch kind {
	case kindConfigMap, kindSecret:
		return definition.At[bool](from, "immutable") && (IsContent(path) || path.Is("immutable"))
	case kindJob:
		return changesCompletions(fromSpec, toSpec)
	case kindService:
		return changesAddress(fromSpec, toSpec, difference)
	case kindClaim:
		return path.Is("spec", "volumeName") && difference.Kind == definition.Changed ||
			path.Under("spec", "resources") && !growsStorage(difference)
	case kindVolume:
		return path.Under("spec", "*") && !slices.Contains(mutableVolumeFields, path[1].Field) &&
			(path[1].Field != "nodeAffinity" || fromSpec["nodeAffinity"] != nil)
	case kindPod:
		return path.Under("spec") && !isImage(path) && (!path.Is("spec", "activeDeadlineSeconds") || !shortens(difference))
	}
	return false
}

// IsContent reports whether a path is in the data of a ConfigMap or Secret.
func IsContent(path definition.Path) bool {
	return path.Under("data") || path.Under("binaryData")
}

func isImage(path definition.Path) bool {
	return path.Is("spec", "containers", "*", "image") || path.Is("spec", "initContainers", "*", "image")
}

// changesCompletions allows what the server does: a Job that gains parallelism keeps its one
// defaulted completion, and an Indexed Job may change completions in step with parallelism.
func changesCompletions(from, to definition.Object) bool {
	_, had := jobCounts(from)
	parallelism, wanted := jobCounts(to)
	if from["completions"] == nil && wanted == nil {
		return false
	}
	return !definition.Equal(had, wanted) && (to["completionMode"] != "Indexed" || !definition.Equal(parallelism, wanted))
}

// jobCounts puts back the defaults that the normal form leaves out.
func jobCounts(job definition.Object) (parallelism, completions definition.Node) {
	parallelism, completions = job["parallelism"], job["completions"]
	if parallelism == nil {
		parallelism = definition.Int(1)
		if completions == nil {
			completions = parallelism
		}
	}
	return parallelism, completions
}

func changesAddress(from, to definition.Object, difference definition.Difference) bool {
	if from["type"] == "ExternalName" || to["type"] == "ExternalName" {
		return false
	}
	staysLoadBalancer := from["type"] == "LoadBalancer" && to["type"] == "LoadBalancer"
	switch path := difference.Path; {
	case path.Is("spec", "clusterIP"):
		// The server keeps a clusterIP that is no longer declared. That is wrong only for "None".
		return difference.Kind != definition.Removed || difference.From == "None"
	case path.Under("spec", "ipFamilies"):
		had, wanted := itemsAt(from, "ipFamilies"), itemsAt(to, "ipFamilies")
		return len(had) > 0 && len(wanted) > 0 && !definition.Equal(had[0], wanted[0])
	case path.Is("spec", "loadBalancerClass"):
		return staysLoadBalancer
	case path.Is("spec", "healthCheckNodePort"):
		return staysLoadBalancer && from["externalTrafficPolicy"] == "Local" && difference.Kind != definition.Removed
	}
	return false
}

func growsStorage(difference definition.Difference) bool {
	from, hadSize := parseQuantity(difference.From)
	to, hasSize := parseQuantity(difference.To)
	return difference.Path.Is("spec", "resources", "requests", "storage") && hadSize && hasSize && to.Cmp(from) > 0
}

func shortens(deadline definition.Difference) bool {
	from, hadDeadline := definition.AsInt(deadline.From)
	to, hasDeadline := definition.AsInt(deadline.To)
	return hasDeadline && (!hadDeadline || to < from)
}
