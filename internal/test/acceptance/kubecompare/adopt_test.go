package kubecompare_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// expectAdopted has kubectl apply the files, and expects an import with those same files to change nothing.
func expectAdopted(t *testing.T, f *fleet, files map[string]string) {
	f.define(files)
	created := f.Plan()
	var imports []string
	for name, text := range files {
		// A custom kind is served a moment after its CRD is stored.
		cluster.Eventually(t, "kubectl to apply "+name, func() bool {
			_, err := f.k.TryKubectl(text, "apply", "--filename=-", "--namespace="+f.namespaces[name])
			if err != nil && !strings.Contains(err.Error(), "no matches for kind") {
				t.Fatal(err)
			}
			return err == nil
		})
		imports = append(imports, fmt.Sprintf("import {\n  to = %s\n  id = %q\n}\n", address(name), created.Change(address(name)).After.ID))
	}
	f.Write("imports.tf", strings.Join(imports, "\n"))
	audit, plan := f.k.Audit(), f.Plan()
	for name := range files {
		if change := plan.Change(address(name)).After.LastChange; len(change.Objects) > 0 {
			t.Errorf("the import of %s plans %+v", name, change)
		}
	}
	f.Apply(tfcli.PlanFile)
	f.expectUnchanged(t, "after the import")
	audit.ExpectNoWrites()
}

func TestEveryKindIsAdoptedFromKubectl(t *testing.T) {
	t.Parallel()
	f, files := newFleet(t, cluster.Kubernetes(t), noWait), readFiles(t, "testdata/kinds/*.yaml")
	maps.Copy(files, readFiles(t, "testdata/custom/*.yaml"))
	spread(f, files)
	expectAdopted(t, f, files)
}

func TestPublicManifestsAreAdoptedFromKubectl(t *testing.T) {
	cluster.Long(t)
	// Not parallel: some files hold cluster-wide objects, which TestPublicManifestsSettle creates too.
	f, files := newFleet(t, cluster.Kubernetes(t), noWait), publicManifests(t)
	spread(f, files)
	splitByVerdict(f, files)
	expectAdopted(t, f, files)
	f.Destroy()
}

func TestAnImportLeavesOutWhatKubectlDidNotApply(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	text := "---\n" + strings.Replace(workload("Deployment", "web", "", "tolerations: [{key: a}]", ""), "labels: {app: web}", "labels: {app: web, track: null}", 1) +
		object("v1", "Service", "web", "spec: {selector: {app: web}, ports: [{port: 80}]}") + object(installGadgets(t, k)+"/v1", "Gadget", "web", "spec: {backends: [{name: a}]}")
	k.Apply(text)
	k.Kubectl(patchAs("rollouts", "service/web", `{"spec": {"selector": {"hash": "theirs"}}}`)...)
	k.Kubectl(patchAs("queue", "deployment/web", inPod(`"nodeSelector": {"a": "theirs"}, "tolerations": [{"key": "a"}, {"key": "theirs"}]`))...)
	f := newFleet(t, k, noWait)
	f.define(map[string]string{"app": text})
	f.Import(address("app"), f.Plan().Change(address("app")).After.ID)
	read := func() string { return k.Kubectl("get", "--output=jsonpath={.items[*].spec}", "deployments,services") }
	audit, before := k.Audit(), read()
	f.Apply()
	audit.ExpectNoWrites()

	f.define(map[string]string{"app": strings.ReplaceAll(text, "metadata: {name: web}", "metadata: {name: web, labels: {a: b}}")})
	f.Plan().ExpectAction(address("app"), "update")
	f.Apply(tfcli.PlanFile)
	f.expectUnchanged(t, "after a write")
	if after := read(); after != before {
		t.Errorf("a label changed the specs from\n%s to\n%s", before, after)
	}
}
