package kubecompare_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestACustomKindIsComparedByItsSchema(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	group := installGadgets(t, k)
	// Each case is a version and a spec, before and after.
	cases := map[string]struct {
		from, to string
		same     bool
	}{
		"default-written":  {"v1 {backends: [{name: a}]}", "v1 {mode: auto, backends: [{name: a, weight: 1}]}", true},
		"default-left-out": {"v1 {mode: auto, tls: {port: 443}, backends: [{name: a, weight: 1}]}", "v1 {tls: {}, backends: [{name: a}]}", true},
		"quantity":         {"v1 {memory: 1Gi}", "v1 {memory: 1024Mi}", true},
		"version":          {"v1beta1 {memory: 1Gi}", "v1 {memory: 1073741824, mode: auto}", true},
		"value-left-out":   {"v1 {mode: manual}", "v1 {}", false},
		"parent-left-out":  {"v1 {tls: {port: 443}}", "v1 {}", false},
		"other-quantity":   {"v1 {memory: 1Gi}", "v1 {memory: 1G}", false},
		"no-quantity":      {"v1 {version: '1.10'}", "v1 {version: '1.1'}", false},
		"version-and-edit": {"v1beta1 {version: a}", "v1 {}", false},
	}
	f, from, to := newFleet(t, k, noWait), map[string]string{}, map[string]string{}
	for name, test := range cases {
		gadget := func(text string) string {
			version, spec, _ := strings.Cut(text, " ")
			return object(group+"/"+version, "Gadget", name, "spec: "+spec)
		}
		from[name], to[name] = gadget(test.from), gadget(test.to)
	}
	f.define(from)
	f.Apply()
	f.define(to)
	plan := f.Plan()
	for name, test := range cases {
		if change := plan.Change(address(name)); change.Actions.NoOp() != test.same {
			t.Errorf("%s plans %v %+v", name, change.Actions, change.After.LastChange)
		}
	}
	f.Apply(tfcli.PlanFile)
	f.expectUnchanged(t, "after the apply")
	live := k.Kubectl("get", "gadgets."+group, "value-left-out", "parent-left-out", "version-and-edit", "--output=jsonpath={.items[*].spec}")
	if want := strings.TrimSpace(strings.Repeat(`{"mode":"auto"} `, 3)); live != want {
		t.Errorf("the specs are %s, want %s", live, want)
	}
}

func TestAnAutoscalerMeansTheSameInBothVersions(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	f := newFleet(t, k, noWait)
	define := func(version, fields string) {
		f.define(map[string]string{"hpa": object("autoscaling/"+version, "HorizontalPodAutoscaler", "web", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 2, "+fields+"}")})
	}
	const cpu = "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}"
	define("v2", `behavior: {scaleDown: {selectPolicy: Disabled}}, metrics: [
		{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}},
		{type: ContainerResource, containerResource: {name: cpu, container: app, target: {type: Utilization, averageUtilization: 5}}},
		{type: Pods, pods: {metric: {name: a, selector: {matchLabels: {a: b}}}, target: {type: AverageValue, averageValue: 1}}},
		{type: Object, object: {describedObject: {kind: Service, name: a}, metric: {name: a}, target: {type: Value, value: 1}}},
		{type: Object, object: {describedObject: {kind: Service, name: a}, metric: {name: b}, target: {type: AverageValue, averageValue: 1}}},
		{type: External, external: {metric: {name: a, selector: {matchLabels: {a: b}}}, target: {type: Value, value: 1}}}, `+cpu+"]")
	f.Apply()
	f.define(map[string]string{"hpa": k.Kubectl("get", "horizontalpodautoscalers.v1.autoscaling/web", "--output=yaml")})
	f.expectUnchanged(t, "as the server prints it in v1")

	define("v1", "targetCPUUtilizationPercentage: 50")
	f.Plan().ExpectAction(address("hpa"), "update")
	f.Apply(tfcli.PlanFile)
	if live := k.Kubectl("get", "hpa/web", "--output=jsonpath={.spec.metrics[*].resource.name}{.spec.metrics[*].pods}{.spec.behavior}"); live != "cpu" {
		t.Errorf("the autoscaler still has %s", live)
	}
	define("v2", "metrics: ["+cpu+"]")
	f.expectUnchanged(t, "in v2")
}

func TestAClaimThatAWebhookEnlargedCanBeUpdated(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	claim := func(labels, size string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {" + labels + "}}, " +
			"spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}"
	}
	serveWebhook(t, k, "{apiGroups: [''], apiVersions: [v1], resources: [persistentvolumeclaims], operations: [CREATE]}", claim("", "1Gi"), "10Gi",
		func([]byte) string {
			return `{"op": "add", "path": "/spec/resources/requests/storage", "value": "10Gi"}`
		})
	f := newFleet(t, k, noWait)
	for _, labels := range []string{"", "a: b", "a: c"} {
		f.define(map[string]string{"claim": claim(labels, "1Gi")})
		f.Apply()
	}
	if live := k.Kubectl("get", "pvc/data", "--output=jsonpath={.metadata.labels.a} {.spec.resources.requests.storage}"); live != "c 10Gi" {
		t.Errorf("the claim has %s", live)
	}
	f.expectUnchanged(t, "after the updates")
	f.define(map[string]string{"claim": claim("a: c", "10Gi")})
	f.expectUnchanged(t, "with the size that it has")
}

// Terraform composes accents in every string, so neither a file nor generated configuration can hold these bytes.
func TestTerraformsUnicodeFormIsNoChange(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	text := func(word, other string) string {
		return object("v1", "ConfigMap", "c", `data: {word: "`+word+`", other: `+other+"}") + object("v1", "Secret", "s", `stringData: {word: "`+word+`"}`)
	}
	const decomposed = "cafe\u0301"
	k.Apply(text(decomposed, "a"))
	f := newFleet(t, k, noWait)
	f.Config(k.ProviderBlock())
	f.Write("imports.tf", fmt.Sprintf("import {\n  to = %s\n  id = \"ConfigMap/%[2]s/c,Secret/%[2]s/s\"\n}\n", address("app"), k.Namespace))
	if change := f.Plan("-generate-config-out=generated.tf").Change(address("app")).After.LastChange; len(change.Objects) > 0 {
		t.Errorf("the generated configuration plans %+v", change)
	}
	f.Remove("generated.tf")

	audit := k.Audit()
	f.define(map[string]string{"app": text(decomposed, "a")})
	f.Apply()
	f.expectUnchanged(t, "with the file's own bytes")
	audit.ExpectNoWrites()
	for _, step := range []struct{ word, want string }{{decomposed, decomposed}, {`caf\u00e9`, "caf\u00e9"}} {
		f.define(map[string]string{"app": text(step.word, "b")})
		f.Apply()
		live := k.Kubectl("get", "configmap/c", "secret/s", "--output=jsonpath={.items[*].data.other} {.items[*].data.word}")
		if want := "b " + step.want + " " + base64.StdEncoding.EncodeToString([]byte(step.want)); live != want {
			t.Errorf("the cluster has %+q, want %+q", live, want)
		}
		f.expectUnchanged(t, "after a write")
	}
}

// expectReadBack applies the files. It expects no change for what kubectl prints of them, nor for an import into a fresh state.
func expectReadBack(t *testing.T, f *fleet, files map[string]string) {
	f.define(files)
	f.Apply()
	audit, state := f.k.Audit(), f.State()
	copies, imports := map[string]string{}, ""
	for name := range files {
		printed, err := f.k.TryKubectl(files[name], "get", "--output=yaml", "--filename=-", "--namespace="+f.namespaces[name])
		if err != nil {
			t.Fatal(err)
		}
		copies[name] = printed
		imports += fmt.Sprintf("import {\n  to = %s\n  id = %q\n}\n", address(name), state[address(name)].ID)
	}
	f.define(copies)
	f.expectUnchanged(t, "as kubectl prints it")

	fresh := newFleet(t, f.k, f.arguments)
	fresh.namespaces = f.namespaces
	fresh.define(files)
	fresh.Write("imports.tf", imports)
	plan := fresh.Plan()
	for name := range files {
		if change := plan.Change(address(name)).After.LastChange; len(change.Objects) > 0 {
			t.Errorf("the import of %s plans %+v", name, change)
		}
	}
	fresh.Apply(tfcli.PlanFile)
	fresh.expectUnchanged(t, "after the import")
	fresh.define(copies)
	fresh.expectUnchanged(t, "as kubectl prints it, after the import")
	audit.ExpectNoWrites()
}

func TestWhatTheServerAddsReadsBack(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	pod := fmt.Sprintf("terminationGracePeriodSeconds: 0, containers: [{name: app, image: %q, command: ['true'], resources: {limits: {memory: 64Mi}}}], restartPolicy: Never", cluster.Image)
	files := map[string]string{
		"pod": object("v1", "ServiceAccount", "tool", "") + object("scheduling.k8s.io/v1", "PriorityClass", k.Namespace, "value: -1") +
			object("v1", "Pod", "tool", "spec: {serviceAccountName: tool, priorityClassName: "+k.Namespace+", tolerations: [{key: a}], "+pod+"}"),
		"job": object("batch/v1", "Job", "once", "spec: {parallelism: 1, completions: 1, template: {spec: {"+pod+"}}}"),
		"hpa": object("autoscaling/v1", "HorizontalPodAutoscaler", "web", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 2, targetCPUUtilizationPercentage: 50}"),
		"volume": object("v1", "PersistentVolume", k.Namespace, "spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany], csi: {driver: none.example.com, volumeHandle: a}, claimRef: {namespace: "+k.Namespace+", name: data}}") +
			object("v1", "PersistentVolumeClaim", "data", "spec: {storageClassName: '', accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}"),
		"gadget": object(installGadgets(t, k)+"/v1beta1", "Gadget", "web", "spec: {tls: {host: a}, backends: [{name: a}]}"),
	}
	f := newFleet(t, k, noWait)
	for name := range files {
		f.namespaces[name] = k.Namespace
	}
	f.define(files)
	f.Apply()
	k.Kubectl("wait", "pvc/data", "--for=jsonpath={.status.phase}=Bound", "--timeout=2m")
	k.Kubectl("wait", "pod/tool", "--for=condition=PodScheduled", "--timeout=2m")
	expectReadBack(t, f, files)
}

func TestPublicManifestsReadBack(t *testing.T) {
	cluster.Long(t)
	// Not parallel: some files hold cluster-wide objects, which TestPublicManifestsSettle creates too.
	f, files := newFleet(t, cluster.Kubernetes(t), noWait), publicManifests(t)
	spread(f, files)
	splitByVerdict(f, files)
	t.Logf("the server accepts %d files", len(files))
	expectReadBack(t, f, files)
	f.Destroy()
}

func TestAnEmptyPlanForARespellingMakesNoMoreRequests(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	group := k.Namespace + ".example.com"
	crd := unique(readFiles(t, "testdata/gadgets.yaml")["gadgets"], k.Namespace) + "---\n"
	f := newFleet(t, k, noWait)
	f.define(map[string]string{"app": crd + object(group+"/v1", "Gadget", "web", "spec: {memory: 1Gi, tls: {port: 443}}")})
	f.Apply()
	count := func(why string) int {
		audit := k.Audit()
		f.expectUnchanged(t, why)
		return len(slices.DeleteFunc(audit.Requests(), func(request cluster.KubeRequest) bool { return strings.HasPrefix(request.UserAgent, "kubectl") }))
	}
	plain := count("as applied")
	f.define(map[string]string{"app": crd + object(group+"/v1", "Gadget", "web", "spec: {mode: auto, memory: 1024Mi, tls: {}}")})
	if respelled := count("by the definition's own CRD"); respelled != plain || plain == 0 {
		t.Errorf("the plan makes %d requests, and made %d", respelled, plain)
	}
}
