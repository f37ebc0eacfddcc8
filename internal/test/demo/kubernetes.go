package main

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

func kubernetesAct(s *stage) {
	const web = "appdeploy_kubernetes_app.web"
	kubectl := openCluster(s)
	pods := func() []string { return strings.Fields(kubectl("get", "pods", "--output=name")) }
	s.place("kubernetes.tf", "main.tf")

	s.step("Deploy a ConfigMap, a Deployment and a Service from one manifest")
	s.place("web.yaml", "web.yaml")
	s.deploy(web, "create")
	first := pods()

	s.step("Respell it: JSON for YAML, another order, defaults written out, cpu 0.01 for 10m")
	s.place("web.json", "web.yaml")
	s.emptyPlan()
	s.place("web.yaml", "web.yaml")

	s.step("Scale")
	s.edit("web.yaml", "replicas: 2", "replicas: 3")
	s.deploy(web, "scale")
	s.confirm(len(first) == 2 && containsAll(pods(), first), "the first two pods still run: %s", strings.Join(first, ", "))

	s.step("Release a version that crashes")
	const good, bad = "exec httpd -f -p 8080 -h /site", "echo cannot reach the database; exit 3"
	s.edit("web.yaml", good, bad)
	failed := s.apply(web, "restart").ExpectExit(1).ExpectError("cannot reach the database")
	status := s.w.Resource(web).Status
	s.confirm(status.Cause == "error", "the apply failed after %.0f s with the container's last words; the app is %s", failed.Duration.Seconds(), status.State)

	s.step("Run it again unchanged, as a retried pipeline would")
	s.apply(web, "wait").ExpectExit(1)
	s.confirm(!s.w.Resource(web).Status.Healthy, "still red, although the cluster already has this definition")

	s.step("Fix it")
	s.edit("web.yaml", bad, "exec httpd -f -v -p 8080 -h /site")
	s.deploy(web, "restart")

	s.step("Restart it once, with no change to the configuration")
	s.place("restart.tf", "restart.tf")
	before := pods()
	const invoke = "-invoke=action.appdeploy_restart.web"
	command("terraform apply " + invoke)
	quote(strings.ReplaceAll(linesWith(s.w.Apply(invoke).Stdout, "(triggered by CLI): "), "Action action.appdeploy_restart.web (triggered by CLI): ", ""))
	started := slices.DeleteFunc(pods(), func(pod string) bool { return slices.Contains(before, pod) })
	s.confirm(len(started) == 3, "three new pods run: %s", strings.Join(started, ", "))
	s.emptyPlan()

	s.step("Destroy")
	s.destroy()
	s.confirm(kubectl("get", "deployments,services", "--output=name") == "", "nothing is left")
}

// openCluster points the workspace at a new namespace of the user's cluster or the test cluster, and returns a kubectl for it.
func openCluster(s *stage) (kubectl func(args ...string) string) {
	config, namespace, busybox := *kubeconfig, "appdeploy-demo-"+strings.ToLower(rand.Text()[:6]), *image
	if config == "" {
		config, busybox = cluster.Kubernetes(s.t).Kubeconfig, cluster.Image
	} else {
		// A kubeconfig's exec plugin may need any of these.
		for _, variable := range os.Environ() {
			if name, value, _ := strings.Cut(variable, "="); !strings.HasPrefix(name, "TF_") && !strings.HasPrefix(name, "KUBE_") {
				s.w.Setenv(name, value)
			}
		}
	}
	config, err := filepath.Abs(config)
	s.check(err)
	s.w.Setenv("TF_VAR_kubeconfig", config)
	s.w.Setenv("TF_VAR_namespace", namespace)
	s.w.Setenv("TF_VAR_image", busybox)

	program := s.need(programs.Kubectl)
	kubectl = func(args ...string) string {
		output, err := s.execute(program, append([]string{"--kubeconfig", config, "--namespace", namespace, "--cache-dir", "kubectl"}, args...)...)
		s.check(err)
		return output
	}
	kubectl("create", "namespace", namespace)
	s.t.Cleanup(func() { kubectl("delete", "namespace", namespace, "--wait=false") })
	return kubectl
}

func containsAll(all, some []string) bool {
	return !slices.ContainsFunc(some, func(item string) bool { return !slices.Contains(all, item) })
}
