package moving

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	address   = "appdeploy_kubernetes_app.app"
	quickWait = `wait = { stable_for = "0s" }`
	noWait    = `wait = { enabled = false }`
)

// site is one test's namespace, and a workspace with HashiCorp's provider beside ours.
type site struct {
	*cluster.Kube
	t  *testing.T
	tf *tfcli.Workspace
}

func withHashiCorp(t *testing.T) tfcli.Option {
	return tfcli.WithProvider("hashicorp/kubernetes", filepath.Dir(programs.KubernetesProvider.Require(t)))
}

func newSite(t *testing.T, options ...tfcli.Option) *site {
	t.Helper()
	t.Parallel()
	s := &site{Kube: cluster.Kubernetes(t), t: t, tf: tfcli.New(t, append(options, withHashiCorp(t))...)}
	s.tf.Write("providers.tf", fmt.Sprintf("provider \"kubernetes\" {\nconfig_path = %q\n}\n%s", s.Kubeconfig, s.ProviderBlock()))
	return s
}

func (s *site) expand(text string) string {
	return strings.NewReplacer("$NAMESPACE", s.Namespace, "$IMAGE", cluster.Image).Replace(text)
}

func (s *site) fixture(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		s.t.Fatal(err)
	}
	return s.expand(string(text))
}

func (s *site) key(kind, name string) string {
	return kind + "/" + s.Namespace + "/" + name
}

func (s *site) resource(name, definition string, arguments ...string) string {
	return fmt.Sprintf("resource \"appdeploy_kubernetes_app\" %q {\nnamespace = %q\ndefinition = %s\n%s\n}\n",
		name, s.Namespace, tfcli.Quote(definition), strings.Join(arguments, "\n"))
}

func moved(from, to string) string {
	return fmt.Sprintf("moved {\nfrom = %s\nto = %s\n}\n", from, to)
}

// movedInstance takes one instance of oldConfigMaps out of its resource first. Moved in one step,
// Terraform 1.15 gives the instances that stay behind our provider, and then has no schema for them.
func movedInstance(key, to string) string {
	return moved(`kubernetes_config_map_v1.old["`+key+`"]`, "kubernetes_config_map_v1."+key) + moved("kubernetes_config_map_v1."+key, to)
}

func removed(addresses ...string) (blocks string) {
	for _, from := range addresses {
		blocks += fmt.Sprintf("removed {\nfrom = %s\nlifecycle { destroy = false }\n}\n", from)
	}
	return blocks
}

// configMaps returns a definition of ConfigMaps, and oldConfigMaps one resource that makes the same with for_each.
func configMaps(names ...string) (definition string) {
	for _, name := range names {
		definition += fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {a: b}}\n", name)
	}
	return definition
}

func (s *site) oldConfigMaps(names ...string) string {
	return fmt.Sprintf(`resource "kubernetes_config_map_v1" "old" {
  for_each = toset(["%s"])
  metadata {
    name      = each.key
    namespace = %q
  }
  data = { a = "b" }
}`, strings.Join(names, `", "`), s.Namespace)
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// expectNoPassword looks for hunter2, as it is and in base64.
func expectNoPassword(t *testing.T, tf *tfcli.Workspace) {
	t.Helper()
	state := tf.Read("terraform.tfstate")
	for _, resource := range tf.State() {
		state += string(resource.Private)
	}
	expect(t, "the password in state", regexp.MustCompile("hunter2|aHVudGVy").FindAllString(state, -1), nil)
}
