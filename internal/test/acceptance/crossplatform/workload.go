package crossplatform

import (
	"fmt"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster"
)

// Workload is a Kubernetes Deployment, or a Job, whose one container runs a shell script.
type Workload struct {
	Name, Script string
	Job          bool
	Wave         int
	// Pod and Container are more fields, as YAML in flow style without the braces.
	Pod, Container string
}

// String is the manifest. A Deployment whose script exits never becomes ready, so that no wait can pass it, however short.
func (w Workload) String() string {
	head, spec, restartPolicy := "apps/v1\nkind: Deployment", "selector: {matchLabels: {app: "+w.Name+"}}", "Always"
	container := fmt.Sprintf("name: app, image: %q, command: [sh, -c, %q], ", cluster.Image, w.Script)
	if w.Job {
		head, spec, restartPolicy = "batch/v1\nkind: Job", "backoffLimit: 0", "Never"
	} else if strings.Contains(w.Script, "exit") {
		container += `readinessProbe: {exec: {command: ["false"]}}, `
	}
	return fmt.Sprintf(`apiVersion: %s
metadata: {name: %s, annotations: {appdeploy/wave: "%d"}}
spec:
  %s
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {restartPolicy: %[5]s, terminationGracePeriodSeconds: 0, containers: [{%s%s}], %s}
`, head, w.Name, w.Wave, spec, restartPolicy, container, w.Container, w.Pod)
}

// Manifests joins Kubernetes objects into one definition.
func Manifests(objects ...string) string { return strings.Join(objects, "\n---\n") }
