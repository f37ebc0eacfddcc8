package manifest

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

const (
	person          = "manager: kubectl-edit, operation: Update"
	tolerationsPath = "spec.template.spec.tolerations"
)

func TestDriftGoesByWhoWroteTheField(t *testing.T) {
	ownsTolerations := inPod("'f:tolerations': {}")
	sidecar := strings.Replace(deployment(""), "containers: [", "containers: [{name: proxy, image: a, tty: true}, ", 1)
	for name, test := range map[string]struct {
		declared string
		live     definition.Object
		want     []string
	}{
		"a person's variable":         {deployment(""), liveOf(t, withContainer("env: [{name: A}]"), person, inContainer(ownsEnvA)), []string{containerPath + ".env[name=A]"}},
		"a person's toleration":       {withPod("tolerations: [{key: a}]"), liveOf(t, withPod("tolerations: [{key: a}, {key: b}]"), person, ownsTolerations), []string{tolerationsPath}},
		"a controller's":              {withPod("tolerations: [{key: a}]"), liveOf(t, withPod("tolerations: [{key: b}, {key: a, operator: Equal}]"), controller, ownsTolerations), nil},
		"a controller's exchange":     {withPod("tolerations: [{key: a}]"), liveOf(t, withPod("tolerations: [{key: b}, {key: c}]"), controller, ownsTolerations), []string{tolerationsPath}},
		"a killed apply's":            {withPod("tolerations: [{key: a}]"), liveOf(t, withPod("tolerations: [{key: a}, {key: b}]"), us, ownsTolerations), []string{tolerationsPath}},
		"an argument beside a secret": {withContainer("args: [((secret.a))]"), liveOf(t, withContainer("args: [b, c]"), controller, inContainer("'f:args': {}")), []string{containerPath + ".args"}},
		"a person's edit of a controller's container": {deployment(""), liveOf(t, sidecar,
			controller, inPod(`'f:containers': {'k:{"name":"proxy"}': {'.': {}, 'f:name': {}}}`), person, inPod(`'f:containers': {'k:{"name":"proxy"}': {'f:tty': {}}}`)), nil},
		"a default that client-side apply owns": {widget("a: b"), liveOf(t, widget("a: b, mode: auto"), kubectl, "'f:spec': {'f:a': {}, 'f:mode': {}}"), nil},
		"a Job's counts at their defaults":      {job(""), liveOf(t, job("parallelism: 1, completions: 1"), us, "'f:spec': {'f:parallelism': {}, 'f:completions': {}}"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			declared := objectOf(t, test.declared)
			expectPaths(t, declared.Normal, new(Memo).Project(declared, test.live).Normal, test.want...)
		})
	}
}

// Whatever a controller has added to a list, and wherever, a plan is empty only if the live list holds what is wanted
// and nothing that the definition has dropped. A write sends what is wanted, and the additions.
func TestAdditionsHideNoChangeAndSurviveAWrite(t *testing.T) {
	keysOf := func(object definition.Object) (keys []string) {
		for _, toleration := range definition.Objects(object, "spec", "template", "spec", "tolerations") {
			keys = append(keys, definition.At[string](toleration, "key"))
		}
		return keys
	}
	text := func(keys []string) string {
		return withPod("tolerations: [{key: " + strings.Join(keys, "}, {key: ") + "}]")
	}
	someKeys := func(keys ...string) *rapid.Generator[[]string] {
		return rapid.SliceOfNDistinct(rapid.SampledFrom(keys), 1, 3, rapid.ID)
	}
	rapid.Check(t, func(t *rapid.T) {
		from, to := someKeys("a", "b", "c").Draw(t, "from"), someKeys("a", "b", "c", "p").Draw(t, "to")
		added, running := someKeys("p", "q", "r").Draw(t, "added"), slices.Clone(from)
		for _, key := range added {
			running = slices.Insert(running, rapid.IntRange(0, len(running)).Draw(t, "position"), key)
		}
		var memo Memo
		live, declared, wanted := liveOf(t, text(running), controller, inPod("'f:tolerations': {}")), objectOf(t, text(from)), objectOf(t, text(to))
		shown := memo.Project(declared, live)
		if !definition.Equal(shown.Normal, declared.Normal) {
			t.Fatalf("%q is drift from %q", running, from)
		}
		matched := app.Object{Key: declared.Key, Normal: memo.MatchLive(shown, wanted, shown.Normal, live)}
		differences := definition.Diff(matched.Normal, wanted.Normal)
		visible := slices.DeleteFunc(slices.Clone(running), func(key string) bool { return slices.Contains(added, key) && !slices.Contains(to, key) })
		if slices.Equal(visible, to) != (len(differences) == 0) {
			t.Fatalf("from %q to %q, with %q live, the differences are %v", from, to, running, differences)
		}
		sent := keysOf(memo.KeepOthersEdits(wanted, matched, live, differences).Source)
		if want := slices.Compact(slices.Sorted(slices.Values(slices.Concat(to, added)))); !slices.Equal(slices.Sorted(slices.Values(sent)), want) {
			t.Fatalf("from %q to %q, with %q live, %q is sent", from, to, running, sent)
		}
	})
}

func TestAKeepPolicyIsAppliedThoughTheLiveObjectHasIt(t *testing.T) {
	annotated := strings.Replace(configMap(""), "{name: web}", "{name: web, annotations: {helm.sh/resource-policy: keep, a: b}}", 1)
	running, wanted := objectOf(t, configMap("")), objectOf(t, annotated)
	expectPaths(t, new(Memo).MatchLive(running, wanted, running.Normal, liveOf(t, annotated)), wanted.Normal, `metadata.annotations["helm.sh/resource-policy"]`)
}
