package kubestatus

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	stayUp = "trap exit TERM; sleep 9999 & wait"
	// neverStable leaves a wait no end but a failure, however late a busy kubelet reports one.
	neverStable = `stable_for = "5m", `
)

// workload is a manifest with one container, app. Its fields other than the first four are YAML to add.
type workload struct {
	kind, name, image, script string
	spec, pod, container      string
}

func (w workload) String() string {
	kind := cmp.Or(w.kind, "Deployment")
	version, selector := "apps/v1", fmt.Sprintf("selector: {matchLabels: {app: %s}},", w.name)
	if kind == "Job" {
		version, selector = "batch/v1", ""
	}
	return fmt.Sprintf(`apiVersion: %s
kind: %s
metadata: {name: %s, labels: {app: %[3]s}}
spec: {%s template: {metadata: {labels: {app: %[3]s}}, spec: {
  containers: [{name: app, image: %[5]q, command: [sh, -c, %[6]q], %[7]s}], %[8]s}}, %[9]s}
`, version, kind, w.name, selector, cmp.Or(w.image, cluster.Image), cmp.Or(w.script, stayUp), w.container, w.pod, w.spec)
}

func documents(all ...any) string {
	texts := make([]string, len(all))
	for i, document := range all {
		texts[i] = fmt.Sprint(document)
	}
	return strings.Join(texts, "\n---\n")
}

// resource declares an app, with wait's arguments. A wait that fails to end early runs into its timeout.
func resource(name, namespace string, definition any, wait string) string {
	return fmt.Sprintf(`resource "appdeploy_kubernetes_app" %q {
  namespace  = %q
  definition = %s
  wait       = { %s }
  timeouts   = { create = "5m", update = "5m" }
}
`, name, namespace, tfcli.Quote(fmt.Sprint(definition)), wait)
}

func dataSource(name, namespace, kind string) string {
	return fmt.Sprintf("data \"appdeploy_kubernetes_app\" %q {\n  name = %[1]q\n  namespace = %q\n  kind = %q\n}\n", name, namespace, kind)
}

func managed(name string) string { return "appdeploy_kubernetes_app." + name }
func read(name string) string    { return "data.appdeploy_kubernetes_app." + name }

// expectStatus compares a status with a summary such as "partial error 1/3".
func expectStatus(t *testing.T, status tfcli.Status, want string) {
	t.Helper()
	got := strings.Join(strings.Fields(fmt.Sprintf("%s %s %d/%d", status.State, status.Cause, status.ReadyInstances, status.Expected())), " ")
	if got != want {
		t.Errorf("the status is %q, want %q: %s", got, want, status)
	}
}

func awaitReady(t *testing.T, k *cluster.Kube, deployment string, count int) {
	t.Helper()
	cluster.Eventually(t, deployment+" to be ready", func() bool {
		var live struct {
			Status struct{ AvailableReplicas int }
		}
		return k.Get("/apis/apps/v1/namespaces/"+k.Namespace+"/deployments/"+deployment, &live) && live.Status.AvailableReplicas == count
	})
}

func podNames(k *cluster.Kube, app string) []string {
	var list struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	k.Get("/api/v1/namespaces/"+k.Namespace+"/pods?labelSelector=app="+app, &list)
	var names []string
	for _, pod := range list.Items {
		names = append(names, pod.Metadata.Name)
	}
	return names
}
