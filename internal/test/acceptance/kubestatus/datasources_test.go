package kubestatus

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const readOnly = `[{apiGroups: ["", apps, batch, networking.k8s.io], verbs: [get, list], resources:
  [pods, pods/log, events, services, ingresses, deployments, replicasets, statefulsets, daemonsets, jobs, cronjobs]}]`

func TestDataSourcesReadUnmanagedApps(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	k.Apply(documents(
		workload{name: "web", spec: "replicas: 2", container: "ports: [{containerPort: 8080}]"},
		workload{name: "idle", spec: "replicas: 0"},
		workload{kind: "Job", name: "done", script: "true", pod: "restartPolicy: Never"},
		workload{kind: "Job", name: "broken", script: "echo disk is full; exit 7", pod: "restartPolicy: Never", spec: "backoffLimit: 0"},
		"{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}}",
		"{apiVersion: v1, kind: Service, metadata: {name: other}, spec: {selector: {app: other}, ports: [{port: 80}]}}",
		`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop},
		  spec: {rules: [{host: shop.example.com}], defaultBackend: {service: {name: front, port: {number: 80}}}}}`,
	))
	k.Send(http.MethodPatch, "/api/v1/namespaces/"+k.Namespace+"/services/front/status", `{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.7"}]}}}`)
	awaitReady(t, k, "web", 2)
	k.Kubectl("wait", "--timeout=120s", "--for=condition=Complete", "job/done")
	k.Kubectl("wait", "--timeout=120s", "--for=condition=Failed", "job/broken")

	fleet := func(name, filter string) string {
		return fmt.Sprintf("data \"appdeploy_apps\" %q {\n  platform = \"kubernetes\"\n  scope = %q\n  %s\n}\n", name, k.Namespace, filter)
	}
	w.Config(withLogs(k.RestrictedUser(readOnly).ProviderBlock()),
		dataSource("web", k.Namespace, "Deployment"), dataSource("idle", k.Namespace, "deployment"), dataSource("absent", k.Namespace, "StatefulSet"),
		dataSource("done", k.Namespace, "Job"), dataSource("broken", k.Namespace, "Job"),
		fleet("all", ""), fleet("web", `labels = { app = "web" }`), fleet("failed", `states = ["failed"]`),
		`data "appdeploy_cluster" "this" { platform = "kubernetes" }`)
	audit := k.Audit()
	if warnings := w.Apply().Warnings(); len(warnings) > 0 {
		t.Errorf("read-only rights give warnings: %q", warnings)
	}
	audit.ExpectNoWrites()
	state := w.State()

	for name, want := range map[string]string{"web": "deployed 2/2", "idle": "deployed 0/0", "absent": "undeployed 0/-1", "done": "completed 1/1", "broken": "failed error 0/1"} {
		expectStatus(t, state[read(name)].Status, want)
	}
	if broken := state[read("broken")]; !strings.Contains(broken.Status.Diagnostics, "disk is full") || len(broken.Instances) != 1 || broken.Instances[0].State != "failed" {
		t.Errorf("the failed Job reads %s", broken.Attributes)
	}
	web := state[read("web")]
	var ids []string
	for _, instance := range web.Instances {
		ids = append(ids, instance.ID)
		if instance.State != "ready" || !instance.Current || instance.Host != cluster.KubernetesNode || instance.Address == "" || !slices.Equal(instance.Ports, []int{8080}) {
			t.Errorf("an instance reads %+v", instance)
		}
	}
	if pods := podNames(k, "web"); !slices.Equal(ids, pods) {
		t.Errorf("the instances are %q, the pods %q", ids, pods)
	}
	if e := web.Endpoints; len(e) != 2 || e["Service/"+k.Namespace+"/front"].Host != "192.0.2.7" || e["Ingress/"+k.Namespace+"/shop"].URL != "http://shop.example.com" {
		t.Errorf("the endpoints are %+v", e)
	}

	if counts := state["data.appdeploy_apps.all"].Counts; counts["deployed"] != 2 || counts["completed"] != 1 || counts["failed"] != 1 {
		t.Errorf("the counts are %v", counts)
	}
	for name, want := range map[string]string{"web": "Deployment/" + k.Namespace + "/web", "failed": "Job/" + k.Namespace + "/broken"} {
		if keys := slices.Collect(maps.Keys(state["data.appdeploy_apps."+name].Apps)); !slices.Equal(keys, []string{want}) {
			t.Errorf("the filter %s gives %q", name, keys)
		}
	}
	if c := clusterIn(t, w); !c.Healthy || !strings.HasPrefix(c.Version, "v1.") {
		t.Errorf("the cluster reads %+v", c)
	}

	w.Refresh()
	for address, again := range w.State() {
		if !bytes.Equal(again.Attributes, state[address].Attributes) {
			t.Errorf("%s moved by itself from\n%s\nto\n%s", address, state[address].Attributes, again.Attributes)
		}
	}
}

type clusterInfo struct {
	Healthy   bool
	Version   string
	Endpoints json.RawMessage
}

func clusterIn(t *testing.T, w *tfcli.Workspace) clusterInfo {
	t.Helper()
	var c clusterInfo
	if err := json.Unmarshal(w.Resource("data.appdeploy_cluster.this").Attributes, &c); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestServerOutOfReach(t *testing.T) {
	t.Parallel()
	cluster.Kubernetes(t) // In the cluster's sandbox, nothing else listens on loopback.
	w, dead := tfcli.New(t), provider(`host = "https://127.0.0.1:1"`)
	w.Config(dead, dataSource("web", "shop", "Deployment"))
	w.PlanFails("connection refused").ExpectNot("undeployed")

	w.Config(dead, `data "appdeploy_cluster" "this" { platform = "kubernetes" }`)
	w.Apply()
	if c := clusterIn(t, w); c.Healthy || !bytes.Contains(c.Endpoints, []byte("connection refused")) {
		t.Errorf("the cluster reads %t, %s", c.Healthy, c.Endpoints)
	}
}

func TestDestroyedAppTellsWhy(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	w.Config(k.ProviderBlock(), resource("web", k.Namespace, workload{name: "web", spec: "replicas: 0"}, ""))
	w.Apply()
	w.Setenv("APPDEPLOY_REASON", "replaced by checkout v2")
	w.Destroy()
	w.Config(k.ProviderBlock(), dataSource("web", k.Namespace, "Deployment"))
	w.Apply()
	if status := w.Resource(read("web")).Status; status.State != "undeployed" || !strings.Contains(status.Diagnostics, "replaced by checkout v2") {
		t.Errorf("the status is %s", status)
	}
}

func TestDrainedAndPreemptedPods(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	// Two pods that want one host port make the scheduler preempt, without filling the shared node.
	port := fmt.Sprintf("ports: [{containerPort: 80, hostPort: %d}]", 20000+crc32.ChecksumIEEE([]byte(k.Namespace))%10000)
	k.Apply(documents(
		workload{name: "drained", script: "sleep 9999", pod: "terminationGracePeriodSeconds: 120"},
		workload{name: "preempted", container: port},
		fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: 1000}", k.Namespace)))
	awaitReady(t, k, "drained", 1)
	awaitReady(t, k, "preempted", 1)
	drained, preempted := podNames(k, "drained")[0], podNames(k, "preempted")[0]

	pods := "/api/v1/namespaces/" + k.Namespace + "/pods/"
	k.Send(http.MethodPost, pods+drained+"/eviction", "{apiVersion: policy/v1, kind: Eviction, metadata: {name: "+drained+"}}")
	k.Apply(workload{name: "urgent", container: port, pod: "priorityClassName: " + k.Namespace}.String())
	cluster.Eventually(t, "the preempted pod to go", func() bool { return !k.Get(pods+preempted, nil) })
	k.Kubectl("delete", "deployment/urgent", "priorityclass/"+k.Namespace)
	awaitReady(t, k, "preempted", 1)
	awaitReady(t, k, "drained", 1)

	w.Config(k.ProviderBlock(), dataSource("drained", k.Namespace, "Deployment"), dataSource("preempted", k.Namespace, "Deployment"))
	w.Apply()
	for name, want := range map[string][2]string{"drained": {drained, "evicted"}, "preempted": {preempted, "preempted"}} {
		status := w.Resource(read(name)).Status
		expectStatus(t, status, "deployed 1/1")
		if last := status.LastFailure; last == nil || [2]string{last.Instance, last.Cause} != want {
			t.Errorf("%s: last_failure is %+v, want %q", name, last, want)
		}
	}
}
