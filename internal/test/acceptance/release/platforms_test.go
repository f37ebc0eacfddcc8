// Package release checks what a release must keep working: each supported CLI, the installation, the examples, and
// the state files of earlier releases.
package release

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

// platform is one app on one platform, seen from the server's side.
type platform struct {
	providerBlock, resourceType, id string
	// definition is YAML. Its command is a shell's.
	definition func(instances int, command string) string
	instances  func() []string
	writes     func() int
	remove     func()
}

var platforms = map[string]func(*testing.T) platform{
	"kubernetes": onKubernetes,
	"marathon":   onMarathon,
	"yarn":       onYARN,
}

func onKubernetes(t *testing.T) platform {
	k := cluster.Kubernetes(t)
	audit := k.Audit()
	return platform{
		providerBlock: k.ProviderBlock(),
		resourceType:  "appdeploy_kubernetes_app",
		id:            "Deployment/" + k.Namespace + "/web",
		definition: func(instances int, command string) string {
			return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: %s}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: web, image: %q, command: [sh, -c, %q]}]
`, k.Namespace, instances, cluster.Image, command)
		},
		instances: func() []string { return k.PodUIDs("app=web") },
		writes:    func() int { return len(audit.Writes()) },
		remove:    func() { k.Kubectl("delete", "deployment", "web", "--cascade=foreground") },
	}
}

func onMarathon(t *testing.T) platform {
	server := marathonstandin.New(t, marathonstandin.Options{})
	return platform{
		providerBlock: marathonBlock(server),
		resourceType:  "appdeploy_marathon_app",
		id:            "/web",
		definition: func(instances int, command string) string {
			return fmt.Sprintf("id: /web\ninstances: %d\ncmd: %q\ncpus: 0.1\nmem: 32\n", instances, command)
		},
		instances: func() []string { return server.TaskIDs("/web") },
		writes:    func() int { return len(server.Writes()) },
		remove: func() {
			server.Do(http.MethodDelete, "/v2/apps/web", "")
			cluster.Eventually(t, "the app to go", func() bool { return len(server.AppIDs())+len(server.TaskIDs("/web")) == 0 })
		},
	}
}

func onYARN(t *testing.T) platform {
	cluster.Long(t)
	y := cluster.YARN(t)
	name := y.Name("web")
	return platform{
		providerBlock: y.ProviderBlock(),
		resourceType:  "appdeploy_yarn_app",
		id:            name,
		definition: func(instances int, command string) string {
			return fmt.Sprintf(`
name: %s
version: "1"
components: [{name: web, number_of_containers: %d, launch_command: %q, resource: {cpus: 1, memory: "64"}}]
`, name, instances, command)
		},
		instances: func() []string { return slices.Sorted(maps.Values(y.Processes(name))) },
		writes:    func() int { return len(y.Writes()) },
		remove:    func() { y.Send(http.MethodDelete, "/app/v1/services/"+name, "") },
	}
}
