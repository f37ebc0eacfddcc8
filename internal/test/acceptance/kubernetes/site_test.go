package kubernetes

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	address = "appdeploy_kubernetes_app.app"
	// quickWait suits apps that are known to stay up.
	quickWait = `wait = { stable_for = "0s" }`
	noWait    = `wait = { enabled = false }`
	// strictWait gives up on a crashing app at its first failure.
	strictWait = `wait = { stable_for = "0s", max_failures = 1 }`

	keep = "annotations: {helm.sh/resource-policy: keep}"

	// neverReady holds a wait open until the test ends it.
	neverReady = `readinessProbe: {exec: {command: ["false"]}}`
	// crashing never becomes ready, so that no wait can pass it, however short.
	crashing = `command: [sh, -c, "echo no database >&2; exit 3"], ` + neverReady
)

// site is one test's namespace, and a Terraform workspace that deploys into it.
type site struct {
	*cluster.Kube
	t  *testing.T
	tf *tfcli.Workspace
}

func newSite(t *testing.T, options ...tfcli.Option) *site {
	t.Helper()
	t.Parallel()
	return &site{Kube: cluster.Kubernetes(t), t: t, tf: tfcli.New(t, options...)}
}

// otherPipeline is a second workspace for the same namespace.
func (s *site) otherPipeline() *site {
	return &site{Kube: s.Kube, t: s.t, tf: tfcli.New(s.t)}
}

func (s *site) resource(name, definition string, arguments ...string) string {
	return fmt.Sprintf("resource \"appdeploy_kubernetes_app\" %q {\nnamespace = %q\ndefinition = %s\n%s\n}\n",
		name, s.Namespace, tfcli.Quote(definition), strings.Join(arguments, "\n"))
}

func (s *site) configure(definition string, arguments ...string) {
	s.tf.Config(s.ProviderBlock(), s.resource("app", definition, arguments...))
}

func (s *site) deploy(definition string, arguments ...string) {
	s.t.Helper()
	s.configure(definition, arguments...)
	s.tf.Apply()
}

// change applies a definition from a saved plan, which must announce the action.
func (s *site) change(action, definition string, arguments ...string) tfcli.LastChange {
	s.t.Helper()
	s.configure(definition, arguments...)
	return s.applyAs(action)
}

func (s *site) applyAs(action string) tfcli.LastChange {
	s.t.Helper()
	planned := s.tf.Plan().ExpectAction(address, action)
	s.tf.Apply(tfcli.PlanFile)
	return planned.After.LastChange
}

func (s *site) key(kind, name string) string {
	return kind + "/" + s.Namespace + "/" + name
}

func (s *site) path(plural, name string) string {
	group := map[string]string{
		"deployments": "apis/apps/v1", "statefulsets": "apis/apps/v1", "daemonsets": "apis/apps/v1",
		"jobs": "apis/batch/v1", "horizontalpodautoscalers": "apis/autoscaling/v2", "ingresses": "apis/networking.k8s.io/v1",
	}[plural]
	if group == "" {
		group = "api/v1"
	}
	return fmt.Sprintf("/%s/namespaces/%s/%s/%s", group, s.Namespace, plural, name)
}

func (s *site) exists(plural, name string) bool {
	return s.Get(s.path(plural, name), nil)
}

func fetch[T any](s *site, plural, name string) T {
	s.t.Helper()
	var object T
	if !s.Get(s.path(plural, name), &object) {
		s.t.Fatalf("%s/%s does not exist", plural, name)
	}
	return object
}

func (s *site) meta(plural, name string) metav1.ObjectMeta {
	s.t.Helper()
	return fetch[metav1.PartialObjectMetadata](s, plural, name).ObjectMeta
}

func (s *site) liveDeployment(name string) appsv1.Deployment {
	s.t.Helper()
	return fetch[appsv1.Deployment](s, "deployments", name)
}

// rollouts counts the pod templates that a Deployment has had.
func (s *site) rollouts(name string) string {
	s.t.Helper()
	cluster.Eventually(s.t, "the controller to see "+name, func() bool {
		live := s.liveDeployment(name)
		return live.Status.ObservedGeneration == live.Generation
	})
	return s.meta("deployments", name).Annotations["deployment.kubernetes.io/revision"]
}

// startRelease begins an apply, and returns once it has written the Deployment.
func (s *site) startRelease(name string) *tfcli.Process {
	s.t.Helper()
	before := s.liveDeployment(name).Generation
	apply := s.tf.StartApply()
	cluster.Eventually(s.t, "the write of "+name, func() bool { return s.liveDeployment(name).Generation > before })
	return apply
}

func (s *site) pods(name string) []string {
	return s.PodUIDs("app=" + name)
}

func (s *site) awaitPods(name string, count int) []string {
	s.t.Helper()
	cluster.Eventually(s.t, fmt.Sprintf("%d ready pods of %s", count, name), func() bool {
		return int(s.liveDeployment(name).Status.ReadyReplicas) == count && len(s.pods(name)) == count
	})
	return s.pods(name)
}

func (s *site) expectPodsKept(name string, before []string) {
	s.t.Helper()
	now := s.pods(name)
	if len(before) == 0 || slices.ContainsFunc(before, func(uid string) bool { return !slices.Contains(now, uid) }) {
		s.t.Fatalf("the pods of %s were %v, and are now %v", name, before, now)
	}
}

func (s *site) expectPodsReplaced(name string, before []string) {
	s.t.Helper()
	now := s.pods(name)
	if len(now) == 0 || slices.ContainsFunc(before, func(uid string) bool { return slices.Contains(now, uid) }) {
		s.t.Fatalf("the pods of %s were %v, and are now %v", name, before, now)
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func expectObjects(t *testing.T, change tfcli.LastChange, want map[string]string) {
	t.Helper()
	if !maps.Equal(change.Objects, want) {
		t.Fatalf("last_change.objects is %v, want %v", change.Objects, want)
	}
}

// workload is a manifest with one container. Its text fields are YAML in flow style, without the braces.
type workload struct {
	kind, name, image              string
	metadata, spec, pod, container string
}

func (w workload) String() string {
	if w.kind == "" {
		w.kind = "Deployment"
	}
	if w.image == "" {
		w.image = cluster.Image
	}
	apiVersion, selector := "apps/v1", "selector: {matchLabels: {app: "+w.name+"}}"
	if w.kind == "Job" {
		apiVersion, selector, w.pod = "batch/v1", "backoffLimit: 0", flow("restartPolicy: Never", w.pod)
	}
	pod := flow("containers: [{"+flow("name: app", "image: "+w.image, w.container)+"}]", w.pod)
	template := "template: {metadata: {labels: {app: " + w.name + "}}, spec: {" + pod + "}}"
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\nspec: {%s}\n",
		apiVersion, w.kind, flow("name: "+w.name, w.metadata), flow(w.spec, selector, template))
}

func flow(entries ...string) string {
	return strings.Join(slices.DeleteFunc(entries, func(entry string) bool { return entry == "" }), ", ")
}

func object(kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s}\n%s\n", kind, name, rest)
}

func configMap(name, value string) string {
	return object("ConfigMap", name, "data: {VALUE: "+value+"}")
}

func service(name string) string {
	return object("Service", name, "spec: {selector: {app: "+name+"}, ports: [{name: http, port: 80}]}")
}

func documents(manifests ...string) string {
	return strings.Join(manifests, "---\n")
}

func reading(configMap string) string {
	return "envFrom: [{configMapRef: {name: " + configMap + "}}]"
}

func wave(number int) string {
	return fmt.Sprintf(`annotations: {appdeploy/wave: "%d"}`, number)
}
