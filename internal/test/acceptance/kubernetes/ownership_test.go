package kubernetes

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestCreateRefusesWhatExists(t *testing.T) {
	s := newSite(t)
	s.Apply(configMap("theirs", "a"))
	audit := s.Audit()
	s.configure(documents(configMap("mine", "b"), configMap("theirs", "b")))
	s.tf.ApplyFails("already exists", "import {", `id = "`+s.key("ConfigMap", "theirs")+`"`)
	audit.ExpectNoWrites()
	expect(t, "resources in state", len(s.tf.State()), 0)
}

func TestPrintedImportAdoptsTheWholeApp(t *testing.T) {
	s := newSite(t)
	s.deploy(documents(namespace(s.Namespace, ""), configMap("mine", "a"), configMap("leaving", "a")))
	s.Apply(configMap("theirs", "a"))
	s.configure(documents(namespace(s.Namespace, ""), configMap("mine", "a"), configMap("theirs", "b"), configMap("new", "a")))
	refused := s.tf.ApplyFails("terraform state rm").ExpectWarning(s.key("ConfigMap", "theirs") + " already exists")

	s.tf.Run("state", "rm", address).ExpectExit(0)
	s.tf.Write("import.tf", importBlock(printedID(t, refused)))
	s.tf.Apply()
	expect(t, "the adopted value", fetch[corev1.ConfigMap](s, "configmaps", "theirs").Data["VALUE"], "b")
	expect(t, "what left exists", s.exists("configmaps", "leaving"), false)
	s.tf.Destroy()
	_, alive := s.namespaceLabels(s.Namespace)
	expect(t, "the borrowed Namespace lives", alive, true)
}

func printedID(t *testing.T, refused tfcli.Result) string {
	t.Helper()
	match := regexp.MustCompile(`import \{ to = \S+ id = "(.*?)"`).FindStringSubmatch(refused.Text())
	if match == nil {
		t.Fatalf("no import block in %s", refused)
	}
	return match[1]
}

func TestWorkloadMovesBetweenResourcesWithoutARestart(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	web := workload{name: "web", metadata: keep}
	place := func(inFirst, inSecond string) {
		s.tf.Config(s.ProviderBlock(), s.resource("first", documents(configMap("a", "a"), inFirst), quickWait),
			s.resource("app", documents(configMap("b", "b"), inSecond), quickWait, "depends_on = [appdeploy_kubernetes_app.first]"))
		s.tf.Apply()
	}
	place(web.String(), "")
	pods := s.pods("web")
	place("", web.String())
	s.expectPodsKept("web", pods)
	s.tf.ExpectEmptyPlan()

	web.metadata = ""
	place("", web.String())
	s.expectPodsKept("web", pods)
	s.tf.Destroy()
	expect(t, "the Deployment exists", s.exists("deployments", "web"), false)
}

func TestKeptWorkloadComesBackInItsNewForm(t *testing.T) {
	s := newSite(t)
	web := workload{name: "web", metadata: keep, spec: "replicas: 0"}
	s.deploy(web.String())
	s.tf.Destroy()
	web.image, web.spec = cluster.OtherImage, "replicas: 1"
	s.deploy(web.String(), quickWait)
	expect(t, "image", s.liveDeployment("web").Spec.Template.Spec.Containers[0].Image, cluster.OtherImage)
	expect(t, "pods", len(s.pods("web")), 1)
	s.tf.ExpectEmptyPlan()
}

func TestTwoResourcesClaimOneObject(t *testing.T) {
	s := newSite(t)
	s.tf.Config(s.ProviderBlock(), s.resource("a", configMap("shared", "a")), s.resource("b", configMap("shared", "b")))
	s.tf.ApplyFails(s.key("ConfigMap", "shared"), "another appdeploy resource")
	expect(t, "resources in state", len(s.tf.State()), 1)
}

func TestObjectMovesToAnotherPipeline(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	s.deploy(configMap("shared", "a"))
	other := s.otherPipeline()
	other.configure(configMap("shared", "b"))
	other.tf.ApplyFails("another appdeploy resource")
	other.tf.Import(address, s.key("ConfigMap", "shared"))
	other.tf.Apply()

	s.tf.ApplyFails(s.key("ConfigMap", "shared"), "now managed by another appdeploy resource")
	s.tf.Destroy()
	expect(t, "the value", fetch[corev1.ConfigMap](s, "configmaps", "shared").Data["VALUE"], "b")
}

func namespace(name, labels string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + ", labels: {" + labels + "}}\n"
}

func (s *site) namespaceLabels(name string) (labels map[string]string, alive bool) {
	var live corev1.Namespace
	alive = s.Get("/api/v1/namespaces/"+name, &live) && live.DeletionTimestamp == nil
	return live.Labels, alive
}

func TestExistingNamespaceIsUsedNotOwned(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	audit := s.Audit()
	s.deploy(documents(namespace(s.Namespace, ""), configMap("a", "a")))
	expect(t, "wrote the Namespace", slices.ContainsFunc(audit.Writes(), func(r cluster.KubeRequest) bool { return r.Resource == "namespaces" }), false)

	s.change("update", documents(namespace(s.Namespace, "team: a"), configMap("a", "a")))
	other := s.otherPipeline()
	other.deploy(documents(namespace(s.Namespace, "tier: b"), configMap("b", "b")))
	s.tf.ExpectEmptyPlan()
	other.configure(documents(namespace(s.Namespace, "team: b"), configMap("b", "b")))
	other.tf.ApplyFails("another appdeploy resource", "team")

	s.change("update", configMap("a", "a"))
	other.tf.Destroy()
	labels, alive := s.namespaceLabels(s.Namespace)
	expect(t, "the Namespace lives", alive, true)
	expect(t, "its label", labels["team"], "a")
}

func TestLastUserOfASharedNamespaceDeletesIt(t *testing.T) {
	s := newSite(t)
	shared := s.Namespace + "-shared"
	other := s.otherPipeline()
	s.deploy(documents(namespace(shared, ""), inNamespace(shared, configMap("a", "a"))))
	other.deploy(documents(namespace(shared, ""), inNamespace(shared, configMap("b", "b"))))
	s.deploy(documents(namespace(shared, "team: a"), inNamespace(shared, configMap("a", "a"))))
	other.tf.ExpectEmptyPlan()

	s.tf.Destroy()
	_, alive := s.namespaceLabels(shared)
	expect(t, "the Namespace lives", alive, true)
	other.tf.ExpectEmptyPlan()
	other.tf.Destroy()
	expect(t, "the Namespace exists", s.Get("/api/v1/namespaces/"+shared, nil), false)
}

func inNamespace(namespace, manifest string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {namespace: "+namespace+", ", 1)
}

func TestOwnNamespaceComesAndGoesWithTheApp(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	own := s.Namespace + "-own"

	s.configure(documents(inNamespace(own, workload{name: "web", spec: "replicas: -1"}.String()), namespace(own, "")))
	s.tf.PlanFails("spec.replicas")

	s.deploy(documents(inNamespace(own, workload{name: "web"}.String()), namespace(own, "team: a")), quickWait, "allow_data_loss = true")
	s.tf.ExpectEmptyPlan()
	s.tf.Apply("-replace", address)
	s.tf.Destroy()
	expect(t, "the Namespace exists", s.Get("/api/v1/namespaces/"+own, nil), false)
}
