package kubestatus

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func fleet(namespace string, size int, each workload, settings string) string {
	each.name = "NAME"
	return fmt.Sprintf(`resource "appdeploy_kubernetes_app" "fleet" {
  count      = %d
  namespace  = %q
  definition = replace(%s, "NAME", "app-${count.index}")
  %s
}
`, size, namespace, tfcli.Quote(each.String()), settings)
}

// sized gives the larger size in a full run. The request counts do not depend on it.
func sized(usual, full int) int {
	if cluster.Full() {
		return full
	}
	return usual
}

func TestFleetSharesItsReads(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	apps := fleet(k.Namespace, sized(40, 200), workload{spec: "replicas: 0"}, "")
	w.Config(k.ProviderBlock(), apps)
	w.Apply()
	audit := k.Audit()
	w.ExpectEmptyPlan()
	requests := audit.Requests()
	t.Logf("an empty plan took %d requests", len(requests))
	if len(requests) > 10 {
		t.Errorf("an empty plan took %v", requests)
	}

	w.Config(k.RestrictedUser(`[{apiGroups: [apps], resources: [deployments], verbs: [get]}]`).ProviderBlock(), apps)
	w.ExpectEmptyPlan()

	k.Kubectl("set", "image", "deployment/app-31", "app="+cluster.OtherImage)
	w.Config(k.ProviderBlock(), apps)
	w.Apply().Expect("0 added, 1 changed, 0 destroyed")
	w.ExpectEmptyPlan()
}

func TestCrowdedNamespace(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	// More than one page of them, and suspended, so that no controller has work to do.
	size := sized(510, 5000)
	for i := range size {
		k.Send(http.MethodPost, "/apis/batch/v1/namespaces/"+k.Namespace+"/cronjobs", fmt.Sprintf(`{metadata: {name: other-%d},
  spec: {suspend: true, schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}`, i))
	}
	w.Config(k.ProviderBlock(), resource("one", k.Namespace, `{apiVersion: batch/v1, kind: CronJob, metadata: {name: one},
  spec: {schedule: 0 0 29 2 *, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}`, ""))
	w.Apply()
	audit := k.Audit()
	w.ExpectEmptyPlan()
	if requests := audit.Requests(); len(requests) != 1 || requests[0].Verb != "get" {
		t.Errorf("one app's plan took %v", requests)
	}

	reader := tfcli.New(t)
	reader.Config(k.ProviderBlock(), fmt.Sprintf("data \"appdeploy_apps\" \"all\" {\n  platform = \"kubernetes\"\n  scope = %q\n}\n", k.Namespace))
	audit = k.Audit()
	reader.Apply()
	if counts := reader.Resource("data.appdeploy_apps.all").Counts; counts["stopped"] != size || counts["deployed"] != 1 {
		t.Errorf("the counts are %v", counts)
	}
	if requests := audit.Requests(); len(requests) > 5+size/500 {
		t.Errorf("the list took %v", requests)
	}
}

func TestParallelWaitsShareTheirPolls(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	// No scheduler takes these pods, so all the waits go on and the node has nothing to do.
	const waits, polls = 50, 10
	w.Config(k.ProviderBlock(), fleet(k.Namespace, waits, workload{pod: "schedulerName: nobody"}, ""))
	apply := w.StartApply(fmt.Sprint("-parallelism=", waits))
	cluster.Eventually(t, "every pod", func() bool { return len(k.PodUIDs("app")) == waits })
	time.Sleep(4 * time.Second) // Each wait first asks for itself.

	audit, start := k.Audit(), time.Now()
	byResource := map[string]int{}
	cluster.Eventually(t, "some polls", func() bool {
		clear(byResource)
		for _, request := range audit.Requests() {
			byResource[request.Resource]++
		}
		return byResource["deployments"] >= polls
	})
	total := 0
	for _, count := range byResource {
		total += count
	}
	rate := float64(total) / time.Since(start).Seconds()
	t.Logf("%.0f requests a second: %v", rate, byResource)
	if rate > waits { // Unshared, each wait would send eight a second.
		t.Errorf("%d waits send %.0f requests a second", waits, rate)
	}
	apply.Interrupt()
	if text := apply.Wait().Text(); strings.Contains(text, "Creation complete") {
		t.Errorf("a wait passed with no pod running: %s", text)
	}
}
