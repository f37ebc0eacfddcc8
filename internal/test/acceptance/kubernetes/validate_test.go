package kubernetes

import (
	"strings"
	"testing"
)

func TestServerRefusesAtPlan(t *testing.T) {
	s := newSite(t)
	cases := map[string]struct {
		definition string
		want       []string
	}{
		"unknown_field": {workload{name: "a", container: "imagePolicy: Always"}.String(), []string{"line 4", "imagePolicy", "unknown field"}},
		"bad_value":     {documents(configMap("b", "b"), workload{name: "b", container: "ports: [{containerPort: 70000}]"}.String()), []string{"document 2", "containerPort", "65535"}},
		"unknown_kind":  {strings.Replace(workload{name: "c"}.String(), "Deployment", "Deploymnet", 1), []string{"Deploymnet"}},
		"old_version":   {"apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: d}\n", []string{"policy/v1beta1", "policy/v1"}},
		"secret":        {object("Secret", "e", "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: hunter2}"), []string{"Secret/", `data[".dockerconfigjson"]`}},
	}
	config := []string{s.ProviderBlock()}
	for name, c := range cases {
		s.tf.Write(name+".yaml", c.definition)
		config = append(config, `resource "appdeploy_kubernetes_app" "`+name+`" {`+"\nnamespace = \""+s.Namespace+"\"\ndefinition = file(\""+name+".yaml\")\n}\n")
	}
	s.tf.Config(config...)
	audit := s.Audit()
	result := s.tf.PlanFails().ExpectNot("hunter2")
	audit.ExpectNoWrites()
	for name, c := range cases {
		var own string
		for _, text := range result.Errors() {
			if strings.Contains(text, "appdeploy_kubernetes_app."+name+",") {
				own += text
			}
		}
		for _, want := range c.want {
			if !strings.Contains(own, want) {
				t.Errorf("%s: the error %q lacks %q", name, own, want)
			}
		}
	}
}

func TestPlanToleratesWhatTheRunWillCreate(t *testing.T) {
	s := newSite(t)
	later := s.Namespace + "-later"
	inside := inNamespace(later, configMap("a", "a"))

	s.configure(inside)
	s.tf.ApplyFails(later, "Add the Namespace")
	s.tf.Config(s.ProviderBlock(), s.resource("base", namespace(later, "")), s.resource("app", inside, "depends_on = [appdeploy_kubernetes_app.base]"))
	expect(t, "warnings", len(s.tf.Apply().Warnings()), 0)
}
