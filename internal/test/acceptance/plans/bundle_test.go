package plans

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// operatorBundle has about that many lines, nearly all in CRDs of 2,000 lines, as an operator's has.
func operatorBundle(group string, lines int) string {
	objects := []string{deployment("operator", 0), configMap("operator")}
	for i := range lines / 2000 {
		var crd strings.Builder
		fmt.Fprintf(&crd, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widget%[1]ds.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: Widget%[1]d, plural: widget%[1]ds}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:`, i, group)
		for field := range 661 {
			fmt.Fprintf(&crd, "\n            field%d:\n              type: string\n              description: Field %[1]d of widget %d says how the operator runs it.", field, i)
		}
		objects = append(objects, crd.String())
	}
	return crossplatform.Manifests(objects...)
}

// configBundle has about that many lines, in ConfigMaps of 100.
func configBundle(_ string, lines int) string {
	objects := []string{deployment("operator", 0), configMap("operator")}
	for i := range lines / 100 {
		objects = append(objects, fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: dashboard-%d}\ndata:\n  panels: |%s", i, strings.Repeat("\n    a line of a dashboard's panel", 94)))
	}
	return crossplatform.Manifests(objects...)
}

// capped returns a Terraform that cannot take more than 2 GiB, nor can its provider.
func capped(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "terraform")
	script := fmt.Sprintf("#!/bin/sh\nulimit -d %d\nexec '%s' \"$@\"\n", 2<<20, programs.Terraform.Require(t))
	if err := os.WriteFile(path, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// With -v it prints the figures of the performance guide.
func TestALargeBundleGainsALine(t *testing.T) {
	cluster.Long(t)
	for shape, bundle := range map[string]func(group string, lines int) string{"crds": operatorBundle, "configmaps": configBundle} {
		for _, lines := range []int{10_000, 100_000} {
			t.Run(fmt.Sprint(shape, "/", lines), func(t *testing.T) {
				s, k := onKubernetes(t, tfcli.WithCommand(capped(t)))
				s.Setenv("GOGC", "") // As a user has it.
				measure := func(step string, result tfcli.Result) {
					state := len(s.Read("terraform.tfstate"))
					t.Logf("%s: %.1f s, %.1f s of CPU, largest process %d MiB, state %.1f MB", step, result.Duration.Seconds(), result.CPU.Seconds(), result.PeakMemory>>20, float64(state)/1e6)
					if result.PeakMemory > 1e9 {
						t.Errorf("%s took more than 1 GB", step)
					}
				}
				text := bundle(k.Namespace+".example.com", lines)
				t.Logf("%d lines, %.1f MB", strings.Count(text, "\n"), float64(len(text))/1e6)
				s.declare(text)
				measure("create", s.Apply())
				s.declare(edit(t, text, "  replicas: 0\n", "  replicas: 0\n  minReadySeconds: 1\n"))
				plan := s.Plan()
				measure("plan", plan.Result)
				s.expectShort(plan, `spec.minReadySeconds" = "added: 1"`)
				measure("apply", s.Apply(tfcli.PlanFile))
				measure("empty plan", s.ExpectEmptyPlan())
				measure("destroy", s.Destroy())
			})
		}
	}
}
