package kubernetes

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func importBlock(id string) string {
	return fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", address, id)
}

func TestAdoptWhatKubectlApplied(t *testing.T) {
	s := newSite(t)
	release := func(replicas, env string) string {
		web := workload{name: "web", spec: "replicas: " + replicas, container: flow(reading("settings"), "env: ["+env+"]", "resources: {requests: {cpu: 0.01}}")}
		return documents(web.String(), service("web"), configMap("settings", "a"))
	}
	const both, one = "{name: A, value: a}, {name: B, value: b}", "{name: A, value: a}"
	s.Apply(release("1", both))
	s.Kubectl("rollout", "restart", "deployment/web")
	s.Kubectl("rollout", "status", "deployment/web")
	pods := s.awaitPods("web", 1)

	audit := s.Audit()
	id := strings.Join([]string{s.key("Service", "web"), s.key("Deployment", "web"), s.key("ConfigMap", "settings")}, ",")
	s.tf.Config(s.ProviderBlock(), importBlock(id), s.resource("app", release("1", both), quickWait))
	s.tf.Apply()
	s.tf.ExpectEmptyPlan()
	audit.ExpectNoWrites()

	s.change("scale", release("2", both), quickWait)
	s.expectPodsKept("web", pods)
	s.change("restart", release("2", one), quickWait)
	expect(t, "env entries", len(s.liveDeployment("web").Spec.Template.Spec.Containers[0].Env), 1)
	s.tf.ExpectEmptyPlan()
	s.tf.Destroy()
	expect(t, "anything left", s.exists("deployments", "web") || s.exists("services", "web") || s.exists("configmaps", "settings"), false)
}

func TestAdoptAFleetByIdentity(t *testing.T) {
	s := newSite(t)
	const secretEnv = "envFrom: [{secretRef: {name: db}}]"
	apps := map[string]struct {
		definition string
		keys       []string
	}{
		"db": {
			documents(workload{kind: "StatefulSet", name: "db", spec: "serviceName: db", container: secretEnv}.String(),
				object("Secret", "db", "stringData: {password: hunter2}"), object("Service", "db", "spec: {clusterIP: None, selector: {app: db}}")),
			[]string{s.key("Secret", "db"), s.key("Service", "db"), s.key("StatefulSet", "db")},
		},
		"agent": {workload{kind: "DaemonSet", name: "agent"}.String(), []string{s.key("DaemonSet", "agent")}},
		"load":  {workload{kind: "Job", name: "load", container: `command: ["true"]`}.String(), []string{s.key("Job", "load")}},
		"web": {
			documents(workload{name: "web"}.String(), autoscaler("web", 2), object("Service", "web", "spec: {type: NodePort, ports: [{port: 80}]}")),
			[]string{s.key("Deployment", "web"), s.key("HorizontalPodAutoscaler", "web"), s.key("Service", "web")},
		},
	}
	config := []string{s.ProviderBlock()}
	var fleet []string
	for name, app := range apps {
		fleet = append(fleet, app.definition)
		config = append(config, s.resource(name, app.definition, quickWait),
			fmt.Sprintf("import {\nto = appdeploy_kubernetes_app.%s\nidentity = { id = %q }\n}\n", name, strings.Join(app.keys, ",")))
	}
	s.Apply(documents(fleet...))
	s.awaitPods("web", 2)
	cluster.Eventually(t, "the fleet's pods", func() bool { return len(s.PodUIDs("")) == 5 })
	pods := s.PodUIDs("")

	audit := s.Audit()
	s.tf.Config(config...)
	s.tf.Apply()
	s.tf.ExpectEmptyPlan()
	audit.ExpectNoWrites()
	expect(t, "the same pods", slices.Equal(s.PodUIDs(""), pods), true)
}

func TestAdoptFromHashiCorpsProvider(t *testing.T) {
	s := newSite(t, tfcli.WithProvider("hashicorp/kubernetes", filepath.Dir(programs.KubernetesProvider.Require(t))))
	theirs := fmt.Sprintf("provider \"kubernetes\" {\nconfig_path = %q\n}\n", s.Kubeconfig)
	s.tf.Config(theirs, fmt.Sprintf(`
resource "kubernetes_deployment_v1" "web" {
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = %q
  }
  spec {
    replicas = 1
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        container {
          name  = "app"
          image = %q
        }
      }
    }
  }
}`, s.Namespace, cluster.Image))
	s.tf.Apply()
	pods := s.awaitPods("web", 1)

	audit := s.Audit()
	s.tf.Config(theirs, s.ProviderBlock(), importBlock(s.key("Deployment", "web")),
		"removed {\nfrom = kubernetes_deployment_v1.web\nlifecycle { destroy = false }\n}\n")
	s.tf.Plan("-generate-config-out", "generated.tf")
	s.tf.Apply()
	s.tf.ExpectEmptyPlan()
	audit.ExpectNoWrites()
	expect(t, "resources in state", len(s.tf.State()), 1)

	generated := s.tf.Read("generated.tf")
	s.tf.Write("generated.tf", strings.Replace(generated, "replicas = 1", "replicas = 2", 1))
	s.applyAs("scale")
	s.expectPodsKept("web", pods)
}

func TestGeneratedConfigIsShortAndHoldsNoSecret(t *testing.T) {
	s := newSite(t)
	s.Apply(documents(workload{name: "web", spec: "replicas: 0"}.String(), service("web"), object("Secret", "db", "stringData: {password: hunter2}")))
	s.tf.Config(s.ProviderBlock(), importBlock(s.key("Deployment", "web")+","+s.key("Secret", "db")+","+s.key("Service", "web")))
	audit := s.Audit()
	s.tf.Plan("-generate-config-out", "generated.tf")
	s.tf.Apply()
	s.tf.ExpectEmptyPlan()
	audit.ExpectNoWrites()

	generated := s.tf.Read("generated.tf")
	for _, noise := range []string{"status", "uid", "managedFields", "last-applied", "dnsPolicy", "clusterIP", "revision"} {
		expect(t, "the generated config holds "+noise, strings.Contains(generated, noise), false)
	}
	for _, secret := range []string{"hunter2", "aHVudGVyMg"} {
		expect(t, "config or state holds "+secret, strings.Contains(generated+s.tf.Read("terraform.tfstate")+string(s.tf.Resource(address).Private), secret), false)
	}
}

func TestImportSaysWhatIsWrong(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	s.configure(configMap("a", "a"))
	s.tf.Run("import", address, s.key("ConfigMap", "a")).ExpectExit(1).ExpectError(s.key("ConfigMap", "a"), "does not exist")
	s.tf.Run("import", address, "ConfigMap/a").ExpectExit(1).ExpectError("namespace")
}

func TestQueryWritesTheConfigOfANamespace(t *testing.T) {
	const apps = 20
	s := newSite(t)
	fleet := []string{configMap("shared", "a"), configMap("unused", "a")}
	var want []string
	for i := range apps {
		name := fmt.Sprintf("app-%02d", i)
		app := workload{name: name, spec: "replicas: 0", container: reading(name), pod: "volumes: [{name: v, configMap: {name: shared}}]"}
		if i < 2 {
			app.spec = "replicas: 1"
		}
		fleet = append(fleet, configMap(name, "a"), service(name), app.String())
		want = append(want, s.key("ConfigMap", name)+","+s.key("Deployment", name)+","+s.key("Service", name))
	}
	s.Apply(documents(fleet...))
	pods := s.awaitPods("app-00", 1)

	audit := s.Audit()
	s.tf.Config(s.ProviderBlock())
	s.tf.CopyDir(filepath.Join(tfcli.Checkout(t), "examples/list-resources/appdeploy_kubernetes_app"), ".")
	s.tf.Write("list-resource.tfquery.hcl", strings.Replace(s.tf.Read("list-resource.tfquery.hcl"), `= "shop"`, `= "`+s.Namespace+`"`, 1))
	s.tf.Run("query", "-generate-config-out", "generated.tf").ExpectExit(0)
	s.tf.Apply()
	s.tf.ExpectEmptyPlan()
	audit.ExpectNoWrites()
	s.expectPodsKept("app-00", pods)

	var ids []string
	for _, resource := range s.tf.State() {
		ids = append(ids, resource.ID)
	}
	if slices.Sort(ids); !slices.Equal(ids, want) {
		t.Fatalf("the ids are %v, want %v", ids, want)
	}
}
