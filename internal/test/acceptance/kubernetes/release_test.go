package kubernetes

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const exampleAddress = "appdeploy_kubernetes_app.shop"

func (s *site) useExample(name string) {
	s.tf.CopyDir(filepath.Join(tfcli.Checkout(s.t), "examples", name), ".")
	s.tf.Write("provider.tf", s.ProviderBlock())
	s.tf.Setenv("TF_VAR_namespace", s.Namespace)
}

// expectWrites compares the objects written, in order, leaving out Events.
func expectWrites(t *testing.T, audit *cluster.KubeAudit, verb string, want ...string) {
	t.Helper()
	var written []string
	for _, request := range audit.Writes() {
		if request.Verb == verb {
			written = append(written, request.Resource+"/"+request.Name)
		}
	}
	if written = slices.Compact(written); !slices.Equal(written, want) {
		t.Fatalf("%s went to %v, want %v", verb, written, want)
	}
}

func TestReleaseWithAMigration(t *testing.T) {
	s := newSite(t)
	s.useExample("release")
	s.tf.Setenv("TF_VAR_image", cluster.Image)
	s.tf.Setenv("TF_VAR_database_password", "hunter2")
	audit := s.Audit()
	s.tf.Apply()
	expectWrites(t, audit, "patch", "configmaps/web", "secrets/database", "jobs/migrate", "services/web", "deployments/web", "horizontalpodautoscalers/web")
	migration := fetch[batchv1.Job](s, "jobs", "migrate")
	expect(t, "the Deployment came before the migration's end", s.liveDeployment("web").CreationTimestamp.Time.Before(migration.Status.CompletionTime.Time), false)
	pods := s.awaitPods("web", 2)
	s.tf.ExpectEmptyPlan()

	audit = s.Audit()
	s.tf.Setenv("TF_VAR_image", cluster.OtherImage)
	s.tf.Write("release.yaml.tftpl", strings.Replace(s.tf.Read("release.yaml.tftpl"), "Welcome", "Welcome back", 1))
	s.tf.Setenv("TF_VAR_migration", "echo column orders.total already exists; exit 1")
	s.tf.ApplyFails(s.key("Job", "migrate"), "column orders.total already exists")
	s.tf.ApplyFails(s.key("Job", "migrate"))
	expectWrites(t, audit, "patch", "configmaps/web", "jobs/migrate")
	s.expectPodsKept("web", pods)

	s.tf.Setenv("TF_VAR_migration", "true")
	s.tf.Apply()
	s.expectPodsReplaced("web", pods)

	migration = fetch[batchv1.Job](s, "jobs", "migrate")
	s.tf.Write("release.yaml.tftpl", strings.Replace(s.tf.Read("release.yaml.tftpl"), "maxReplicas: 10", "maxReplicas: 9", 1))
	s.tf.Apply()
	expect(t, "the migration", s.meta("jobs", "migrate").UID, migration.UID)

	audit = s.Audit()
	s.tf.Destroy()
	deleted := slices.DeleteFunc(audit.Writes(), func(r cluster.KubeRequest) bool { return r.Verb != "delete" })
	for i, want := range []string{"horizontalpodautoscalers", "deployments", "services", "jobs"} {
		expect(t, fmt.Sprint("deletion ", i+1), deleted[i].Resource, want)
	}
}

func TestHelmChartWithHooks(t *testing.T) {
	s := newSite(t)
	helm := programs.Helm.Require(t)
	s.useExample("helm")
	render := func(webTag string) {
		command := exec.CommandContext(t.Context(), helm, "template", "shop", "./chart", "--namespace", s.Namespace,
			"--set-string", "repository=localhost/busybox,worker.tag=1,hooks.tag=1,web.tag="+webTag, "--set", "web.replicas=1")
		command.Dir, command.Env = s.tf.Dir, []string{"HOME=" + t.TempDir()}
		rendered, err := command.Output()
		if err != nil {
			t.Fatalf("helm template: %v", err)
		}
		s.tf.Write("rendered.yaml", string(rendered))
	}
	render("1")
	audit := s.Audit()
	s.tf.Apply().ExpectWarning("shop-goodbye")
	expectWrites(t, audit, "patch", "jobs/shop-migrate", "persistentvolumeclaims/shop-uploads", "services/shop-web",
		"deployments/shop-web", "deployments/shop-worker", "jobs/shop-smoke")
	s.tf.ExpectEmptyPlan()
	web, worker := s.pods("web"), s.pods("worker")

	render("2")
	s.tf.Write("dns.tf", `resource "terraform_data" "dns" { input = appdeploy_kubernetes_app.shop.endpoints }`)
	planned := s.tf.Plan().ExpectAction(exampleAddress, "recreate")
	expectObjects(t, planned.After.LastChange, map[string]string{
		s.key("Job", "shop-migrate"): "recreate", s.key("Deployment", "shop-web"): "restart", s.key("Job", "shop-smoke"): "recreate",
	})
	expect(t, "endpoints unknown", planned.Unknown("endpoints"), false)
	s.tf.Apply(tfcli.PlanFile)
	s.expectPodsReplaced("web", web)
	s.expectPodsKept("worker", worker)

	render("3")
	expect(t, "a reader of endpoints is left alone", s.tf.Plan().Change("terraform_data.dns").Actions.NoOp(), true)

	claim := s.meta("persistentvolumeclaims", "shop-uploads").UID
	s.tf.Destroy()
	expect(t, "the Deployment exists", s.exists("deployments", "shop-web"), false)
	s.tf.Write("rendered.yaml", s.keptClaim())
	s.tf.Apply()
	expect(t, "the kept claim", s.meta("persistentvolumeclaims", "shop-uploads").UID, claim)
}

// keptClaim is the rendered chart's claim alone.
func (s *site) keptClaim() string {
	rendered := strings.Split(s.tf.Read("rendered.yaml"), "---")
	return rendered[slices.IndexFunc(rendered, func(text string) bool { return strings.Contains(text, "PersistentVolumeClaim") })]
}

func TestArgoWavesStopAtAFailureAndGoOn(t *testing.T) {
	s := newSite(t)
	release := func(value, check string) string {
		inWave := func(number, manifest string) string {
			return strings.Replace(manifest, "metadata: {", `metadata: {annotations: {argocd.argoproj.io/sync-wave: "`+number+`"}, `, 1)
		}
		return documents(inWave("10", configMap("last", value)), inWave("-3", configMap("first", value)),
			inWave("2", workload{kind: "Job", name: "check", container: "command: [sh, -c, '" + check + "']"}.String()))
	}
	audit := s.Audit()
	s.deploy(release("a", "true"))
	expectWrites(t, audit, "patch", "configmaps/first", "jobs/check", "configmaps/last")

	audit = s.Audit()
	s.configure(release("b", "echo not today; false"))
	s.tf.ApplyFails("not today", "Later waves were not written")
	expectWrites(t, audit, "patch", "configmaps/first", "jobs/check")

	audit = s.Audit()
	s.deploy(release("b", "true"))
	expectWrites(t, audit, "patch", "jobs/check", "configmaps/last")

	audit = s.Audit()
	s.tf.Destroy()
	expectWrites(t, audit, "delete", "configmaps/last", "jobs/check", "configmaps/first")
}

func TestCRDWithItsCustomResources(t *testing.T) {
	s := newSite(t)
	group, own := s.Namespace+".example.com", s.Namespace+"-own"
	crd := func(kind, scope, properties string) string {
		return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.%[3]s}
spec:
  group: %[3]s
  scope: %[4]s
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%[5]s}}}}}}
`, kind, strings.ToLower(kind), group, scope, properties)
	}
	release := func(properties, spec string) string {
		custom := func(kind string) string {
			return fmt.Sprintf("apiVersion: %s/v1\nkind: %s\nmetadata: {name: one}\nspec: {%s}\n", group, kind, spec)
		}
		return documents(inNamespace(own, custom("Widget")), namespace(own, ""), custom("Gadget"), crd("Widget", "Namespaced", properties), crd("Gadget", "Cluster", properties))
	}
	const size = "size: {type: integer}, mode: {type: string, default: auto}"
	expectPart := func(part string) {
		t.Helper()
		expect(t, "the id holds "+part, slices.Contains(strings.Split(s.tf.Resource(address).ID, ","), part), true)
	}
	s.deploy(release(size, "size: 1"))
	expectPart("Widget." + group + "/" + own + "/one")
	expectPart("Gadget." + group + "/one")
	s.tf.ExpectEmptyPlan()

	s.configure(release(size, "size: 1, colour: red"))
	s.tf.PlanFails("colour", "unknown field")
	s.change("update", release(size+", colour: {type: string}", "size: 1, colour: red"))
	s.tf.ExpectEmptyPlan()

	// A definition without the CRD learns the kind's scope from the server.
	other := s.otherPipeline()
	other.deploy(fmt.Sprintf("apiVersion: %s/v1\nkind: Gadget\nmetadata: {name: two}\n", group))
	expect(t, "id", other.tf.Resource(address).ID, "Gadget."+group+"/two")
	other.tf.ExpectEmptyPlan()

	s.tf.Destroy().ExpectWarning("Gadget." + group + "/two")
	expect(t, "the CRD exists", s.Get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets."+group, nil), false)
	other.tf.ExpectEmptyPlan()
	s.Kubectl("delete", "crd", "gadgets."+group)
	other.tf.Refresh()
	expect(t, "resources whose CRD went", len(other.tf.State()), 0)
}

// No controller here gives addresses, so the test writes each status as one would.
func TestWaitForLoadBalancers(t *testing.T) {
	s := newSite(t)
	const ingress = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec: {rules: [{host: shop.example.com}], defaultBackend: {service: {name: web, port: {number: 80}}}}
`
	s.configure(documents(object("Service", "web", "spec: {type: LoadBalancer, ports: [{name: http, port: 80}]}"), ingress), "wait = { load_balancers = true }")
	apply := s.tf.StartApply()
	cluster.Eventually(t, "the Ingress", func() bool { return s.exists("ingresses", "web") })
	for _, plural := range []string{"services", "ingresses"} {
		audit := s.Audit()
		cluster.Eventually(t, "the wait to go on looking", func() bool { return len(audit.Requests()) >= 8 })
		s.Send("PATCH", s.path(plural, "web")+"/status", `{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.7"}]}}}`)
	}
	apply.Wait().ExpectExit(0)
	endpoints := s.tf.Resource(address).Endpoints
	expect(t, "the Service's host", endpoints[s.key("Service", "web")].Host, "192.0.2.7")
	expect(t, "the Ingress's URL", endpoints[s.key("Ingress", "web")].URL, "http://shop.example.com")
	s.tf.ExpectEmptyPlan()
}
