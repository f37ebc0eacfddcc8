package manifest

import (
	"slices"
	"sync"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

var _ app.Predictor = Format{}

// Effects says why each object restarts, and which parts of the status its change reaches.
func (Format) Effects(comparison app.Comparison, change app.Change, wait app.Wait) map[string]app.Effect {
	c, wanted := newClassifier(comparison), comparison.To.ByKey()
	effects, peers := make(map[string]app.Effect, len(change.Objects)), sync.OnceValue(c.customKeysByKind)
	for key, action := range change.Objects {
		object, stays := wanted[key]
		if !stays {
			effects[key] = app.Effect{Status: app.KeepsStatus, Component: app.Absent, Endpoint: app.Absent, IsController: true}
			continue
		}
		running, exists := c.from[key]
		parsed, differences := KeyOf(object.Normal), c.Diffs[key]
		effect := app.Effect{Status: statusEffect(object.Normal, differences), Endpoint: app.Unchanged, IsController: true}
		hook, _ := HookOf(object.Normal)
		runs, isHook := c.hooks[key]
		switch hasPods := parsed.builtin() == kindPod || PodTemplatePath(parsed) != nil; {
		case isHook && (!runs || wait.Enabled && hook.DeleteOnSuccess && !runsForever(object.Normal)):
			effect.Component = app.Absent
		case hasPods || isHook && hook.RunsToEnd:
			effect.Component, effect.Completes = app.Present, hook.RunsToEnd && !runsForever(object.Normal)
			if (!exists || isHook) && asksToStop(object.Normal) {
				effect.Status = app.ChangesState
			}
		case parsed.builtin() != "" || onlyConfigures(parsed):
			effect.Component = app.Absent
		case isHook, effect.Status == app.ChangesState, asksToStop(object.Normal) != asksToStop(running.Normal):
			// An object of a custom kind is a component while it has pods or counts, or is stopped.
			effect.Status = app.ChangesState
		case exists:
			effect.Like = []string{key}
		default:
			effect.Status, effect.Like = app.ChangesState, peers()[parsed.GroupKind()]
		}
		if movesEndpoints(object, !exists || action == app.ActionRecreate, differences) {
			effect.Endpoint = app.Present
		}
		if exists && action >= app.ActionRestart {
			effect.Reasons = c.reasons(running, object, action)
		}
		effects[key] = effect
	}
	for key, object := range wanted {
		if wait.LoadBalancers && hasLoadBalancer(object.Normal) {
			effect, written := effects[key]
			if !written {
				effect = app.Effect{Component: app.Absent, Endpoint: app.Unchanged}
			}
			effect.GetsAddress = true
			effects[key] = effect
		}
	}
	return effects
}

func hasLoadBalancer(object definition.Object) bool {
	kind := KeyOf(object).builtin()
	return kind == "Ingress" || kind == kindService && definition.At[string](object, "spec", "type") == "LoadBalancer"
}

// customKeysByKind lists the running objects of each custom kind that show whether that kind has instances.
func (c classifier) customKeysByKind() map[string][]string {
	keys := map[string][]string{}
	for _, object := range c.From.Objects {
		_, isHook := HookOf(object.Normal)
		if key := KeyOf(object.Normal); key.builtin() == "" && !isHook && !asksToStop(object.Normal) {
			keys[key.GroupKind()] = append(keys[key.GroupKind()], object.Key)
		}
	}
	return keys
}

// configuringKinds holds, by group, the widely used custom kinds that have no instances and cannot be stopped.
var configuringKinds = map[string][]string{
	"autoscaling.k8s.io":        {"VerticalPodAutoscaler"},
	"bitnami.com":               {"SealedSecret"},
	"cert-manager.io":           {"Certificate", "ClusterIssuer", "Issuer"},
	"external-secrets.io":       {"ClusterSecretStore", "ExternalSecret", "SecretStore"},
	"gateway.networking.k8s.io": {"GRPCRoute", "GatewayClass", "HTTPRoute", "ReferenceGrant", "TCPRoute", "TLSRoute", "UDPRoute"},
	"monitoring.coreos.com":     {"AlertmanagerConfig", "PodMonitor", "Probe", "PrometheusRule", "ScrapeConfig", "ServiceMonitor"},
	"networking.istio.io":       {"DestinationRule", "EnvoyFilter", "Gateway", "ServiceEntry", "Sidecar", "VirtualService"},
	"route.openshift.io":        {"Route"},
	"security.istio.io":         {"AuthorizationPolicy", "PeerAuthentication", "RequestAuthentication"},
	"traefik.io":                {"IngressRoute", "Middleware"},
}

func onlyConfigures(key Key) bool {
	return slices.Contains(configuringKinds[key.Group], key.Kind)
}

// asksToStop reports an object that is suspended or paused, or a custom one that is scaled to zero.
func asksToStop(object definition.Object) bool {
	count, counted := definition.AsInt(objectAt(object, "spec")["replicas"])
	return definition.At[bool](object, "spec", "suspend") || definition.At[bool](object, "spec", "paused") ||
		counted && count == 0 && KeyOf(object).builtin() == ""
}

// runsForever reports a pod that is restarted when it ends. As a hook it never completes, and so is never deleted.
func runsForever(object definition.Object) bool {
	policy := definition.At[string](object, "spec", "restartPolicy")
	return KeyOf(object).builtin() == kindPod && policy != "Never" && policy != "OnFailure"
}

func (c classifier) reasons(running, wanted app.Object, action app.Action) []string {
	reasons := app.Reasons(c.Diffs[wanted.Key], func(difference definition.Difference) bool {
		alone := c
		alone.Diffs = map[string][]definition.Difference{wanted.Key: {difference}}
		return alone.actionFor(running, wanted) == action
	})
	if c.hooks[wanted.Key] {
		reasons = append(reasons, "it is a hook that this apply runs")
	}
	if action != app.ActionRestart {
		return reasons
	}
	for _, read := range ConfigReferences(wanted.Normal) {
		if c.changedConfig(read) {
			reasons = append(reasons, read.String()+" changed")
		} else if c.addedConfig(read) {
			reasons = append(reasons, read.String()+" is added")
		}
	}
	if slices.Contains(c.memo.PendingRestarts, wanted.Key) {
		reasons = append(reasons, "an earlier apply did not finish its restart")
	}
	return reasons
}

// statusEffect judges the differences of a workload. Other objects have no part in status.components.
func statusEffect(object definition.Object, differences []definition.Difference) app.StatusEffect {
	kind, effect := KeyOf(object).builtin(), app.KeepsStatus
	for _, difference := range differences {
		switch path := difference.Path; {
		case path.Under("metadata"):
		case path.Is("spec", "suspend"), path.Is("spec", "paused"), path.Under("spec", "updateStrategy"), rolloutBlocker(object) != "":
			return app.ChangesState
		case kind == "", path.Is("spec", "replicas"), path.Is("spec", "parallelism"), path.Is("spec", "completions"),
			// Where a DaemonSet's pods may run decides how many there are.
			kind == kindDaemonSet && !path.Under("spec", "template", "spec", "containers") && !path.Under("spec", "template", "metadata"):
			effect = app.ChangesCounts
		}
	}
	return effect
}
