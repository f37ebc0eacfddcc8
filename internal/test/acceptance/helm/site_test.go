// Package helm tests appdeploy_helm_app against a real cluster, chart repository and registry. The real helm is the oracle.
package helm

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	address   = "appdeploy_helm_app.shop"
	local     = `chart = "./shop"`
	quickWait = `wait = { stable_for = "0s", max_failures = 1 }`
	noWait    = `wait = { enabled = false }`
)

// site is one test's namespace, and a workspace with its own copy of the chart.
type site struct {
	*cluster.Kube
	t  *testing.T
	tf *tfcli.Workspace
	// settings is more of the provider's block.
	settings string
}

func newSite(t *testing.T, options ...tfcli.Option) *site {
	t.Helper()
	s := &site{Kube: cluster.Kubernetes(t), t: t, tf: tfcli.New(t, options...)}
	s.tf.CopyDir("testdata/shop", "shop")
	return s
}

func (s *site) provider() string {
	return fmt.Sprintf("provider \"appdeploy\" {\nkubernetes = { config_path = %q }\n%s\n}\n", s.Kubeconfig, s.settings)
}

func (s *site) resource(arguments ...string) string {
	return fmt.Sprintf("resource \"appdeploy_helm_app\" \"shop\" {\nname = \"shop\"\nnamespace = %q\n%s\n}\n", s.Namespace, strings.Join(arguments, "\n"))
}

func (s *site) configure(arguments ...string) {
	s.tf.Config(s.provider(), s.resource(arguments...))
}

func values(text string) string {
	return "values = [" + tfcli.Quote(text) + "]"
}

// change applies a saved plan, which must announce the action, and expects the next plan to be empty.
func (s *site) change(action string, arguments ...string) tfcli.LastChange {
	s.t.Helper()
	s.configure(arguments...)
	planned := s.tf.Plan().ExpectAction(address, action)
	s.tf.Apply(tfcli.PlanFile)
	s.tf.ExpectEmptyPlan()
	return planned.After.LastChange
}

func (s *site) edit(file, old, replacement string) {
	s.t.Helper()
	text := s.tf.Read("shop/" + file)
	if !strings.Contains(text, old) {
		s.t.Fatalf("%s lacks %q", file, old)
	}
	s.tf.Write("shop/"+file, strings.Replace(text, old, replacement, 1))
}

func (s *site) helm(args ...string) string {
	s.t.Helper()
	output, err := s.tryHelm(args...)
	if err != nil {
		s.t.Fatal(err)
	}
	return output
}

func (s *site) tryHelm(args ...string) (string, error) {
	command := exec.Command(programs.Helm.Require(s.t), append(args, "--namespace", s.Namespace)...)
	command.Dir, command.Env = s.tf.Dir, []string{"KUBECONFIG=" + s.Kubeconfig, "HOME=" + filepath.Dir(s.tf.Dir), "PATH=" + os.Getenv("PATH")}
	var messages strings.Builder
	command.Stderr = &messages
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("helm %v: %w\n%s", args, err, &messages)
	}
	return string(output), nil
}

func (s *site) path(plural, name string) string {
	return "/api/v1/namespaces/" + s.Namespace + "/" + plural + "/" + name
}

func (s *site) secret(name string) map[string]string {
	var secret corev1.Secret
	s.Get(s.path("secrets", name), &secret)
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data
}

func (s *site) config(name string) map[string]string {
	var config corev1.ConfigMap
	s.Get(s.path("configmaps", name), &config)
	return config.Data
}

// expectHidden looks in state, its private part and the texts, for each secret as it is and as base64.
func (s *site) expectHidden(secrets []string, texts ...string) {
	s.t.Helper()
	texts = append(texts, s.tf.Read("terraform.tfstate"))
	for _, resource := range s.tf.State() {
		texts = append(texts, string(resource.Private))
	}
	for _, secret := range secrets {
		for i, text := range texts {
			if strings.Contains(text, secret) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(secret))) {
				s.t.Errorf("text %d of %d shows the secret %q", i+1, len(texts), secret)
			}
		}
	}
}

// hooksRun lists the pods that the audited user has made, in order, with "app" for the write or deletion of the Deployment.
func hooksRun(audit *cluster.KubeAudit) (order []string) {
	for _, write := range audit.Writes() {
		switch {
		case write.Code >= 300:
		case write.Resource == "pods" && write.Verb != "delete":
			order = append(order, write.Name)
		case write.Resource == "deployments":
			order = append(order, "app")
		}
	}
	return slices.Compact(order)
}

func expectEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
