package custom

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

func objectOf(t *testing.T, spec, status string) definition.Object {
	t.Helper()
	var object definition.Object
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{metadata: {name: top, generation: 2}, spec: {%s}, status: {%s}}", spec, status))
	if err == nil {
		err = json.Unmarshal(data, &object)
	}
	if err != nil {
		t.Fatalf("%v in %s", err, status)
	}
	return object
}

// conditions takes each as Type=Status or Type=Status/Reason.
func conditions(all ...string) string {
	for i, short := range all {
		kind, rest, _ := strings.Cut(short, "=")
		status, reason, _ := strings.Cut(rest, "/")
		all[i] = fmt.Sprintf("{type: %s, status: %q, reason: %q}", kind, status, reason)
	}
	return "conditions: [" + strings.Join(all, ", ") + "]"
}

func TestConventions(t *testing.T) {
	for want, statuses := range map[State][]string{
		Silent: {"", "url: x", "phase: Blue", "history: [{phase: Failed}]", "desiredState: Stopped", conditions("Error=False")},
		Ready: {
			"phase: Running", "state: Cluster in healthy state", "ready: true", conditions("Ready=True", "Degraded=False"), conditions("Ready=True/NoErrors"),
			conditions("Ready=True", "CronJobAvailable=False"), conditions("Available=True", "Progressing=True/NewReplicaSetAvailable"),
			conditions("Ready=False/Failed", "Ready=True"), "phase: Succeeded, steps: [{phase: Failed}]", conditions("ScalingActive=True"),
			"parents: [{conditions: [{type: Accepted, status: 'False', observedGeneration: 1}]}, {conditions: [{type: Accepted, status: 'True', observedGeneration: 2}]}]",
		},
		InProgress: {
			"phase: Pending", "state: initializing", "status: NOT_READY", "ready: false", "scale: {statusReplicas: 1/3}", "phase: Failing over",
			conditions("Ready=False/Creating"), conditions("Ready=Unknown"), conditions("NotReady=True/Creating"), conditions("Ready=True", "Reconciling=True"),
			conditions("Available=False/MinimumReplicasUnavailable"), "conditions: {Ready: {status: false}}",
		},
		Stopped: {"phase: Suspended", conditions("Ready=True", "Paused=True")},
		Blocked: {
			"phase: Error", "health: red", "state: APIError", "errorMessage: oops", "job: {state: FAILED}", "compliant: NonCompliant",
			conditions("Ready=False/SecretNotFound"), conditions("Ready=True", "Synced=False/ReconcileError"), conditions("Ready=True", "Degraded=True"),
			conditions("NotReady=True/TimeoutException"), conditions("Available=True", "Progressing=False/ProgressDeadlineExceeded"),
			"parents: [{" + conditions("Accepted=True", "ResolvedRefs=False") + "}]",
		},
		Failed: {"phase: Failed", "state: SUBMISSION_FAILED", conditions("Ready=False", "Stalled=True"), conditions("Failed=True")},
	} {
		for _, status := range statuses {
			if got := (Rules{}).Read("Widget.example.com", objectOf(t, "", status)); got.State != want {
				t.Errorf("%s reads as %d by %s, want %d", status, got.State, got.Sign, want)
			}
		}
	}
}

func TestObservedGeneration(t *testing.T) {
	for status, want := range map[string]string{
		"observedGeneration: 1": "1", "observedGeneration: '1'": "1", "observedGeneration: '8575574967'": "none", "observedGeneration: abc": "none",
		"observedGeneration: 2, conditions: [{type: Ready, status: 'True', observedGeneration: 1}]": "1",
		"parents: [{conditions: [{type: Accepted, status: 'True', observedGeneration: 1}]}]":        "1",
	} {
		got := "none"
		if seen := (Rules{}).Read("Widget.example.com", objectOf(t, "", status)).ObservedGeneration; seen != nil {
			got = fmt.Sprint(*seen)
		}
		if got != want {
			t.Errorf("%s gives %s, want %s", status, got, want)
		}
	}
}

func TestBuiltinRules(t *testing.T) {
	const rollout, postgres, elastic = "Rollout.argoproj.io", "Cluster.postgresql.cnpg.io", "Elasticsearch.elasticsearch.k8s.elastic.co"
	const flink, spark, config = "FlinkDeployment.flink.apache.org", "SparkApplication.sparkoperator.k8s.io", "DeploymentConfig.apps.openshift.io"
	for _, test := range []struct {
		kind, spec, status string
		want               State
		counts             string
	}{
		{rollout, "replicas: 3", "phase: Paused, updatedReplicas: 1, availableReplicas: 3", InProgress, "1/3"},
		{rollout, "", "phase: Degraded", Failed, "0/1"},
		{rollout, "", "phase: Degraded, " + conditions("InvalidSpec=True"), Blocked, "0/1"},
		{postgres, "instances: 3", "phase: Switchover in progress, readyInstances: 2, currentPrimary: db-1, " + conditions("Ready=True"), InProgress, "2/3 db-1"},
		{postgres, "instances: 1", "phase: Waiting for user action", Blocked, "0/1"},
		{elastic, "nodeSets: [{count: 1}]", "phase: Ready, health: yellow, availableNodes: 1", Ready, "1/1"},
		{elastic, "nodeSets: [{count: 3}, {count: 2}]", "phase: Ready, health: red, availableNodes: 4", Blocked, "4/5"},
		{flink, "job: {}", "lifecycleState: DEPLOYED, jobStatus: {state: RECONCILING}", InProgress, ""},
		{flink, "job: {}", "lifecycleState: ROLLED_BACK, jobStatus: {state: RUNNING}", Failed, ""},
		{flink, "job: {}", "lifecycleState: STABLE, jobManagerDeploymentStatus: READY, jobStatus: {state: RUNNING}, taskManager: {replicas: 2}", Ready, "2/2"},
		{flink, "job: {}", "lifecycleState: SUSPENDED", Stopped, ""},
		{spark, "executor: {instances: 2}", "applicationState: {state: RUNNING}, executorState: {a: RUNNING, b: FAILED}, driverInfo: {podName: d}", Ready, "1/2 d"},
		{spark, "", "applicationState: {state: SUBMISSION_FAILED}", Failed, ""},
		{spark, "restartPolicy: {type: OnFailure}", "applicationState: {state: SUBMISSION_FAILED}", Blocked, ""},
		{"RayCluster.ray.io", "", "desiredWorkerReplicas: 2, readyWorkerReplicas: 2, head: {podName: h}, " + conditions("HeadPodReady=True", "RayClusterProvisioned=True"), Ready, "2/2 h"},
		{"RayJob.ray.io", "", "jobDeploymentStatus: Complete, jobStatus: FAILED", Failed, ""},
		{"RayJob.ray.io", "", "jobDeploymentStatus: Complete, jobStatus: SUCCEEDED", Completed, ""},
		{config, "replicas: 2", "availableReplicas: 2, " + conditions("Progressing=True/NewReplicationControllerAvailable"), Ready, "2/2"},
		{config, "replicas: 2", conditions("Progressing=False/ProgressDeadlineExceeded"), Failed, "0/2"},
		{"Route.route.openshift.io", "", "ingress: [{" + conditions("Admitted=False/HostAlreadyClaimed") + "}]", Blocked, ""},
		{"Service.serving.knative.dev", "", conditions("Ready=Unknown/RevisionMissing"), InProgress, ""},
		{"Kafka.kafka.strimzi.io", "", conditions("NotReady=True/Creating"), InProgress, ""},
		{"Kafka.kafka.strimzi.io", "", conditions("NotReady=True/Other"), Blocked, ""},
		{"Prometheus.monitoring.coreos.com", "replicas: 2, shards: 2", "availableReplicas: 3, " + conditions("Available=Degraded/SomePodsNotReady"), InProgress, "3/4"},
		{"Certificate.cert-manager.io", "", conditions("Ready=False/DoesNotExist", "Issuing=True"), InProgress, ""},
		{"HelmRelease.helm.toolkit.fluxcd.io", "suspend: true", conditions("Ready=True"), Stopped, ""},
		{"ScaledObject.keda.sh", "", conditions("Ready=True", "Active=False"), Ready, ""},
		{"ScaledObject.keda.sh", "", conditions("Ready=True", "Fallback=True"), Blocked, ""},
		{"Gateway.gateway.networking.k8s.io", "", conditions("Accepted=True"), InProgress, ""},
	} {
		got, counts := Rules{}.Read(test.kind, objectOf(t, test.spec, test.status)), ""
		if got.Expected != nil && got.ReadyCount != nil {
			counts = strings.TrimSpace(fmt.Sprintf("%d/%d %s", *got.ReadyCount, *got.Expected, got.Master))
		}
		if got.State != test.want || counts != test.counts {
			t.Errorf("%s with %s reads as %d %q by %s, want %d %q", test.kind, test.status, got.State, counts, got.Sign, test.want, test.counts)
		}
	}
}

func TestEveryBuiltinRuleCompilesAndAwaitsAStatus(t *testing.T) {
	for kind, r := range builtinRules() {
		for _, expression := range []string{r.Stopped, r.InProgress, r.Failed, r.Blocked, r.Completed, r.Ready, r.Message, r.Phase, r.Expected, r.ReadyCount, r.Master, r.CurrentSet} {
			if _, err := compile(expression); expression != "" && err != nil {
				t.Errorf("%s: %v", kind, err)
			}
		}
		if got := (Rules{}).Read(kind, definition.Object{}); got.State != InProgress || CheckKind(kind) != nil {
			t.Errorf("%s without a status reads as %d by %s", kind, got.State, got.Sign)
		}
	}
}

func TestUsersRule(t *testing.T) {
	rules := Rules{"Rollout.argoproj.io": {InProgress: "status.busy", Failed: "status.phase == 'Broken'", Ready: "status.phase == 'Degraded'", Message: "status.note"}}
	for status, want := range map[string]State{
		"": InProgress, "phase: Degraded": Ready, "phase: Healthy": InProgress, "phase: Broken": Failed, "phase: Broken, busy: true": InProgress, "busy: maybe": Blocked, "phase: Degraded, busy: null": Ready,
	} {
		if got := rules.Read("Rollout.argoproj.io", objectOf(t, "replicas: 2", status)); got.State != want || *got.Expected != 2 {
			t.Errorf("%s reads as %d by %s, want %d", status, got.State, got.Sign, want)
		}
	}
	if got := rules.Read("Rollout.argoproj.io", objectOf(t, "", "phase: Broken, note: no disk")); got.Words != secrets.PlatformWords("no disk") {
		t.Error("the message is not the rule's")
	}

	costly := Rules{"Widget.example.com": {Ready: "status.items.all(a, status.items.all(b, status.items.all(c, status.items.all(d, true))))"}}
	got := costly.Read("Widget.example.com", objectOf(t, "", "items: ["+strings.Repeat("1,", 200)+"]"))
	if got.State != Failed || !got.Words.Matches(regexp.MustCompile("costs more")) {
		t.Errorf("a costly rule reads as %d", got.State)
	}
	for _, err := range []error{CheckTest("status.phase =="), CheckTest("statu.ok"), CheckTest("'yes'"), CheckMessage("1 < 2"), CheckKind("Widget"), CheckKind("Deployment.apps")} {
		if err == nil {
			t.Error("a bad rule was accepted")
		}
	}
}

// No status, whatever its shape, may panic, and none with a true Stalled condition is ready.
func TestAnyStatusCanBeRead(t *testing.T) {
	names := rapid.SampledFrom([]string{"conditions", "type", "status", "phase", "ready", "error", "replicas", "observedGeneration", "", "APIError", "é"})
	var node func(depth int) *rapid.Generator[definition.Node]
	node = func(depth int) *rapid.Generator[definition.Node] {
		return rapid.Custom(func(t *rapid.T) definition.Node {
			switch shape := rapid.IntRange(0, 2).Draw(t, "shape"); {
			case depth > 0 && shape == 1:
				return rapid.SliceOfN(node(depth-1), 0, 2).Draw(t, "list")
			case depth > 0 && shape == 2:
				return rapid.MapOfN(names, node(depth-1), 0, 4).Draw(t, "object")
			}
			return rapid.SampledFrom([]definition.Node{nil, true, int64(-1), 1.5, "", "Ready", "True", "AFailed", "1/2"}).Draw(t, "scalar")
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		status := rapid.MapOf(names, node(3)).Draw(t, "status")
		for kind := range builtinRules() {
			Rules{}.Read(kind, definition.Object{"spec": status, "status": status})
		}
		status["conditions"] = definition.List{definition.Object{"type": "Stalled", "status": "True"}}
		if got := (Rules{}).Read("Widget.example.com", definition.Object{"status": status}); got.State != Failed {
			t.Fatalf("it reads as %d", got.State)
		}
	})
}

func TestGuideListsTheBuiltinKinds(t *testing.T) {
	guide, err := os.ReadFile("../../../../../docs/guides/custom-kinds.md")
	if err != nil {
		t.Fatal(err)
	}
	want := "| Operator | Group | Kinds | Gives |\n|---|---|---|---|\n"
	for _, entry := range table {
		gives := slices.DeleteFunc([]string{
			map[bool]string{true: "counts"}[entry.ReadyCount != ""], map[bool]string{true: "a leading instance"}[entry.Master != ""],
			map[bool]string{true: "an end to wait for"}[entry.RunsToEnd], map[bool]string{false: "its pods"}[entry.OwnsNoPods],
		}, func(text string) bool { return text == "" })
		want += fmt.Sprintf("| %s | `%s` | %s | %s |\n", entry.operator, entry.group, strings.ReplaceAll(entry.kinds, " ", ", "), strings.Join(append([]string{"A state"}, gives...), ", "))
	}
	if !strings.Contains(string(guide), "\n"+want+"\n") {
		t.Errorf("the guide must hold this table:\n%s", want)
	}
}
