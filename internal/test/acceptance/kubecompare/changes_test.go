package kubecompare_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

// knob is one value of a definition. Each of its settings means something else, and the first is the default.
type knob struct {
	// slot is the place in sample.text, and path starts what last_change.fields must name.
	slot, path string
	settings   []string
	// kinds is empty for a knob that every workload has.
	kinds string
}

var knobs = []knob{
	{"spec", "spec.replicas", []string{"", "replicas: 0", "replicas: 2"}, "Deployment StatefulSet"},
	{"spec", "spec.revisionHistoryLimit", []string{"", "revisionHistoryLimit: 0", "revisionHistoryLimit: 3"}, ""},
	{"spec", "spec.strategy", []string{"", "strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxSurge: 1}}"}, "Deployment"},
	{"spec", "spec.updateStrategy", []string{"", "updateStrategy: {rollingUpdate: {maxUnavailable: 2}}"}, "DaemonSet"},
	{"spec", "spec.podManagementPolicy", []string{"", "podManagementPolicy: Parallel"}, "StatefulSet"},
	{"selector", "spec.selector", []string{"", "tier: web"}, ""},
	{"metadata", "metadata.annotations", []string{"", "annotations: {note: a}", "annotations: {note: ''}"}, ""},
	{"pod", "spec.template.spec.automountServiceAccountToken", []string{"", "automountServiceAccountToken: false"}, ""},
	{"pod", "spec.template.spec.terminationGracePeriodSeconds", []string{"", "terminationGracePeriodSeconds: 1"}, ""},
	{"pod", "spec.template.spec.serviceAccountName", []string{"", "serviceAccountName: one", "serviceAccount: other"}, ""},
	{"pod", "spec.template.spec.volumes", []string{"", "volumes: [{name: a}]", "volumes: [{name: a, downwardAPI: {}}]"}, ""},
	{"pod", "spec.template.spec.tolerations", []string{"", "tolerations: [{key: a}]", "tolerations: [{key: a, operator: Exists}]"}, ""},
	{"container", containerPath + ".env", []string{"", "env: [{name: A, value: a}, {name: B}]", "env: [{name: B}, {name: A, value: a}]",
		"env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B}]"}, ""},
	{"container", containerPath + ".resources", []string{"", "resources: {requests: {cpu: 1m}}", "resources: {requests: {cpu: 0.002}}"}, ""},
	{"container", containerPath + ".ports", []string{"", "ports: [{name: a, containerPort: 80}]", "ports: [{name: a, containerPort: 81}]",
		"ports: [{name: a, containerPort: 80, protocol: UDP}]"}, ""},
	{"container", containerPath + ".securityContext", []string{"", "securityContext: {runAsUser: 0}", "securityContext: {allowPrivilegeEscalation: false}"}, ""},
	{"container", containerPath + ".livenessProbe", []string{"", "livenessProbe: {exec: {command: ['true']}}",
		"livenessProbe: {httpGet: {port: 1}, initialDelaySeconds: 3600}"}, ""},
	{"container", containerPath + ".imagePullPolicy", []string{"", "imagePullPolicy: Never"}, ""},
	{"config", "data.mode", []string{"", "mode: a", "mode: ''"}, ""},
}

// sample is a workload and the ConfigMap that it reads, with each knob at one of its settings.
type sample struct {
	kind, name string
	settings   []int
}

func (s sample) text() string {
	slots := map[string]string{}
	for i, knob := range knobs {
		if setting := knob.settings[s.settings[i]]; setting != "" {
			slots[knob.slot] += setting + ", "
		}
	}
	text := workload(s.kind, s.name, slots["spec"], slots["pod"], slots["container"]+"envFrom: [{configMapRef: {name: "+s.name+"}}]")
	return strings.NewReplacer(
		"metadata: {name:", "metadata: {"+slots["metadata"]+"name:",
		"matchLabels: {", "matchLabels: {"+slots["selector"],
		"{labels: {", "{labels: {tier: web, ",
	).Replace(text) + object("v1", "ConfigMap", s.name, "data: {"+slots["config"]+"}")
}

func (s sample) has(k knob) bool {
	return k.kinds == "" || strings.Contains(k.kinds, s.kind)
}

// sighting is what the server shows of a workload.
type sighting struct {
	uid  string
	pods []string
}

func (s sample) look(k *cluster.Kube) sighting {
	stored := identity{APIVersion: "apps/v1", Kind: s.kind}
	stored.Metadata.Name, stored.Metadata.Namespace = s.name, k.Namespace
	k.Get(stored.path(), &stored)
	return sighting{uid: stored.Metadata.UID, pods: k.PodUIDs("app=" + s.name)}
}

func whatHappened(before, after sighting) string {
	kept := slices.ContainsFunc(before.pods, func(uid string) bool { return slices.Contains(after.pods, uid) })
	switch {
	case before.uid != after.uid:
		return "recreate"
	case slices.Equal(before.pods, after.pods):
		return "update"
	case len(before.pods) != len(after.pods) && (kept || len(before.pods) == 0 || len(after.pods) == 0):
		return "scale"
	case !kept:
		return "restart"
	}
	return "a restart of some pods"
}

func TestEachChangeCostsWhatThePlanSays(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	k.Apply(object("v1", "ServiceAccount", "one", "") + object("v1", "ServiceAccount", "other", ""))
	f := newFleet(t, k, `wait = { stable_for = "0s" }`)
	random, rounds := rand.New(rand.NewPCG(3, 3)), 3
	if cluster.Full() {
		rounds = 16
	}
	samples := make([]sample, 6)
	for i := range samples {
		s := sample{kind: []string{"Deployment", "StatefulSet", "DaemonSet"}[i%3], name: fmt.Sprint("app", i), settings: make([]int, len(knobs))}
		for at, knob := range knobs[1:] {
			if s.has(knob) {
				s.settings[at+1] = random.IntN(len(knob.settings))
			}
		}
		samples[i] = s
	}
	define := func() {
		definitions := map[string]string{}
		for _, s := range samples {
			definitions[s.name] = s.text()
		}
		f.define(definitions)
	}
	define()
	f.Apply()

	// The knobs take turns, so that a short run still turns nearly all.
	next := 0
	for range rounds {
		turned, before := make([]knob, len(samples)), make([]sighting, len(samples))
		for i, s := range samples {
			before[i] = s.look(k)
			at := 0 // Without pods a restart would not show, so first bring them back.
			for chosen := len(before[i].pods) == 0; !chosen; next++ {
				at = next % len(knobs)
				chosen = s.has(knobs[at])
			}
			turned[i] = knobs[at]
			s.settings[at] = (s.settings[at] + 1 + random.IntN(len(turned[i].settings)-1)) % len(turned[i].settings)
		}
		define()
		plan := f.Plan()
		f.Apply()
		for i, s := range samples {
			planned := plan.Change(address(s.name)).After.LastChange
			paths := slices.Collect(maps.Keys(planned.Fields))
			if len(paths) == 0 || slices.ContainsFunc(paths, func(path string) bool { return !strings.Contains(path, ":"+turned[i].path) }) {
				t.Errorf("a change of %s is planned at %q", turned[i].path, paths)
			}
			if happened := whatHappened(before[i], s.look(k)); happened != planned.Action {
				t.Errorf("a change of %s is planned as %q, and was %q:\n%s", turned[i].path, planned.Action, happened, s.text())
			}
		}
	}
	f.expectUnchanged(t, "after the changes")
}

// A StatefulSet's controller compares templates by their text, so any respelling that reached it would restart the pods.
func TestARespellingRidesAlongWithoutARestart(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	f := newFleet(t, k, `wait = { stable_for = "0s" }`)
	f.define(map[string]string{"store": workload("StatefulSet", "store", "replicas: 1", "affinity: {}, volumes: [{name: a}, {name: b}]",
		"resources: {limits: {memory: 64Mi, cpu: 1000m}, requests: {cpu: 1m}}, ports: [{containerPort: 1}, {containerPort: 2}]")})
	f.Apply()
	before := k.PodUIDs("app=store")

	f.define(map[string]string{"store": workload("StatefulSet", "store", "replicas: 2", "enableServiceLinks: true, volumes: [{name: b}, {name: a}]",
		"resources: {limits: {memory: 67108864, cpu: 1}, requests: {cpu: 0.001}}, ports: [{containerPort: 2}, {containerPort: 1}], securityContext: {}")})
	change := f.Plan().ExpectAction(address("store"), "scale").After.LastChange
	if want := map[string]string{"StatefulSet/" + k.Namespace + "/store:spec.replicas": "1 -> 2"}; !maps.Equal(change.Fields, want) {
		t.Errorf("fields %v, want %v", change.Fields, want)
	}
	f.Apply()
	if after := k.PodUIDs("app=store"); len(after) != 2 || !slices.Contains(after, before[0]) {
		t.Errorf("pods %v, then %v; want the first kept and one more", before, after)
	}
	f.expectUnchanged(t, "after scaling")
}
