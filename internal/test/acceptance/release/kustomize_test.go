package release

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// kustomization is examples/kustomize in a namespace of its own.
type kustomization struct {
	*tfcli.Workspace
	t *testing.T
	k *cluster.Kube
}

func newKustomization(t *testing.T) kustomization {
	k := cluster.Kubernetes(t)
	c := kustomization{tfcli.New(t, tfcli.WithEnv("TF_VAR_namespace", k.Namespace)), t, k}
	c.CopyDir(filepath.Join(tfcli.Checkout(t), "examples/kustomize"), ".")
	c.Write("provider.tf", k.ProviderBlock())
	c.rollBackOnFailure("true")
	return c
}

// render gives the overlay's ConfigMap other literals, runs kustomize, and returns the ConfigMap's hashed name.
func (c kustomization) render(literals string) string {
	c.t.Helper()
	const overlay = "production/kustomization.yaml"
	start, _, found := strings.Cut(c.Read(overlay), "literals:")
	require.True(c.t, found)
	c.Write(overlay, start+"literals: ["+literals+"]\n")
	rendered, err := exec.CommandContext(c.t.Context(), programs.Kubectl.Path(), "kustomize", filepath.Join(c.Dir, "production")).Output()
	require.NoError(c.t, err)
	c.Write("rendered.yaml", strings.ReplaceAll(string(rendered), "busybox:1.37", cluster.Image))
	_, hash, found := strings.Cut(string(rendered), "name: web-")
	require.True(c.t, found)
	return "web-" + strings.Fields(hash)[0]
}

func (c kustomization) rollBackOnFailure(setting string) {
	c.Write("test_override.tf", `resource "appdeploy_kubernetes_app" "shop" {
  wait                = { stable_for = "0s", max_failures = 1 }
  rollback_on_failure = `+setting+"\n}")
}

func (c kustomization) expectConfigMaps(want ...string) {
	c.t.Helper()
	var list metav1.PartialObjectMetadataList
	c.k.Get("/api/v1/namespaces/"+c.k.Namespace+"/configmaps", &list)
	var names []string
	for _, item := range list.Items {
		if strings.HasPrefix(item.Name, "web-") {
			names = append(names, item.Name)
		}
	}
	require.ElementsMatch(c.t, want, names)
}

func TestKustomizeWithAGeneratedConfigMap(t *testing.T) {
	t.Parallel()
	const address = "appdeploy_kubernetes_app.shop"
	c := newKustomization(t)
	k := c.k
	key := func(kind, name string) string { return kind + "/" + k.Namespace + "/" + name }
	first := c.render("GREETING=Welcome")
	c.Apply()
	firstPods := k.PodUIDs("app=web")
	require.Len(t, firstPods, 2)

	t.Log("new content restarts the pods, and the old ConfigMap goes last")
	second, audit := c.render("GREETING=Hi"), k.Audit()
	change := c.Plan().ExpectAction(address, "delete").After.LastChange
	require.Equal(t, map[string]string{key("ConfigMap", second): "update", key("Deployment", "web"): "restart", key("ConfigMap", first): "delete"}, change.Objects)
	require.Equal(t, map[string]string{
		key("Deployment", "web") + ":spec.template.spec.containers[name=web].envFrom[0].configMapRef.name": first + " -> " + second,
	}, change.Fields)
	c.Apply(tfcli.PlanFile)
	var writes []string
	for _, write := range audit.Writes() {
		if write.Resource != "events" {
			writes = append(writes, write.Verb+" "+write.Name)
		}
	}
	require.Equal(t, []string{"patch " + second, "patch web", "delete " + first}, slices.Compact(writes))
	c.expectConfigMaps(second)
	pods := k.PodUIDs("app=web")
	require.Len(t, pods, 2)
	require.NotContains(t, pods, firstPods[0])
	require.NotContains(t, pods, firstPods[1])

	t.Log("a rollback keeps the pods and their ConfigMap, and deletes the bad one")
	bad := c.render("GREETING=Hi, PORT=eighty")
	c.ApplyFails("Rolled back to the last healthy release")
	c.expectConfigMaps(second)
	cluster.Eventually(t, "only the healthy release's pods to be left", func() bool { return slices.Equal(k.PodUIDs("app=web"), pods) })
	c.render("GREETING=Hi")
	c.ExpectEmptyPlan()

	t.Log("without a rollback both stay, until a release succeeds")
	c.rollBackOnFailure("false")
	c.render("GREETING=Hi, PORT=eighty")
	c.ApplyFails("It was not rolled back")
	c.expectConfigMaps(second, bad)
	require.Subset(t, k.PodUIDs("app=web"), pods)
	require.Equal(t, first, c.render("GREETING=Welcome"))
	c.Apply()
	c.expectConfigMaps(first)
	c.ExpectEmptyPlan()
}

func TestKustomizeCanKeepOldConfigMaps(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	c := newKustomization(t)
	const overlay = "production/kustomization.yaml"
	c.Write(overlay, "generatorOptions: {annotations: {argocd.argoproj.io/sync-options: Prune=false}}\n"+c.Read(overlay))
	first := c.render("GREETING=Welcome")
	c.Apply()
	second := c.render("GREETING=Hi")
	c.Apply()
	c.expectConfigMaps(first, second)
	c.ExpectEmptyPlan()

	c.render("GREETING=Welcome")
	c.Apply()
	c.expectConfigMaps(first, second)
	c.ExpectEmptyPlan()
}
