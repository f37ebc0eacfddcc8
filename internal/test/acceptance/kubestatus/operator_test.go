package kubestatus

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const siteAddress = "appdeploy_kubernetes_app.site"

// operator is a controller of the kind Site, which owns a Deployment. Like many, it calls a Site ready once it has written that.
type operator struct {
	*cluster.Kube
	group string
	// busy is held during each round, and by a test that keeps the controller from working.
	busy sync.Mutex
}

func installSites(t *testing.T) *operator {
	k := cluster.Kubernetes(t)
	o := &operator{Kube: k, group: k.Namespace + ".example.com"}
	k.Apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: sites.%s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Site, plural: sites}, versions: [{name: v1, served: true, storage: true,
    subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, o.group))
	cluster.Eventually(t, "the kind Site", func() bool { return k.Get(o.path(""), nil) })
	return o
}

func (o *operator) path(name string) string {
	return strings.TrimSuffix("/apis/"+o.group+"/v1/namespaces/"+o.Namespace+"/sites/"+name, "/")
}

func (o *operator) site(image, script string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: Site, metadata: {name: shop}, spec: {image: %q, script: %q}}", o.group, image, script)
}

func (o *operator) start(t *testing.T) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			if o.busy.TryLock() {
				o.reconcile()
				o.busy.Unlock()
			}
		}
	})
}

func (o *operator) reconcile() {
	var site struct {
		Metadata struct {
			UID        string
			Generation int
		}
		Spec   struct{ Image, Script string }
		Status struct{ ObservedGeneration string }
	}
	if !o.Get(o.path("shop"), &site) || site.Status.ObservedGeneration == fmt.Sprint(site.Metadata.Generation) {
		return
	}
	owner := fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: %s/v1, kind: Site, name: shop, uid: %s, controller: true}], ", o.group, site.Metadata.UID)
	deployment := workload{name: "shop", image: site.Spec.Image, script: site.Spec.Script, container: "env: [{name: DB, value: postgres.internal}]"}
	o.Apply(strings.Replace(deployment.String(), "metadata: {", owner, 1), "--server-side")
	o.Send(http.MethodPatch, o.path("shop")+"/status", fmt.Sprintf(`{"status": {"observedGeneration": "%d", "phase": "Ready"}}`, site.Metadata.Generation))
}

func TestOperatorsApp(t *testing.T) {
	t.Parallel()
	o, w := installSites(t), tfcli.New(t)
	o.start(t)
	// It is ready for a moment, which only stable_for sees through.
	const crash = "sleep 1; echo cannot reach $DB; exit 7"
	const wait = `stable_for = "4s", blocked_for = "2s", max_failures = 2`
	configure := func(image, script, more string) {
		w.Config(o.ProviderBlock(), strings.Replace(resource("site", o.Namespace, o.site(image, script), wait), "timeouts", more+"\ntimeouts", 1))
	}
	configure(cluster.Image, stayUp, "")
	w.Apply()
	key := "Site." + o.group + "/" + o.Namespace + "/shop"
	if status := w.Resource(siteAddress).Status; status.Expected() != 1 || status.ReadyInstances != 1 || status.Master.ID != key || status.Master.PlatformState != "Ready" {
		t.Fatalf("the status is %s", status)
	}
	audit := o.Audit()
	w.Run("plan", "-refresh-only", "-detailed-exitcode").ExpectExit(0)
	audit.ExpectNoWrites()

	// An update is not green before the controller has seen it.
	o.busy.Lock()
	configure(cluster.OtherImage, stayUp, "")
	apply := w.StartApply()
	select {
	case <-apply.Done():
		t.Fatalf("the apply did not wait for the controller: %s", apply.Wait())
	case <-time.After(6 * time.Second):
	}
	o.busy.Unlock()
	apply.Wait().ExpectExit(0)

	configure(cluster.OtherImage, crash, "rollback_on_failure = true")
	began := time.Now()
	w.ApplyFails("(error)", "exit code 7", "cannot reach $DB", "Rolled back").ExpectNot("postgres.internal")
	t.Logf("the crash loop and its rollback took %s", time.Since(began))
	if script := o.Kubectl("get", "deployment/shop", "--output=jsonpath={..command[2]}"); script != stayUp {
		t.Fatalf("after the rollback it runs %q", script)
	}

	configure("localhost/absent:1", stayUp, "")
	w.ApplyFails("(artifact_unavailable)")
	w.ApplyFails("(artifact_unavailable)")

	reader := tfcli.New(t)
	reader.Config(o.ProviderBlock(), dataSource("shop", o.Namespace, "Site."+o.group), fmt.Sprintf(`data "appdeploy_apps" "all" {
  platform = "kubernetes"
  scope    = %q
  kinds    = ["Site.%s", "Absent.example.com"]
}
output "seen" {
  value = join(" ", concat([for key, app in data.appdeploy_apps.all.apps : "${key} ${app.state} ${app.cause}"],
    sort([for pod in data.appdeploy_kubernetes_app.shop.instances : pod.state])))
}`, o.Namespace, o.group))
	reader.Apply().ExpectWarning("Absent.example.com")
	var seen string
	if reader.Output("seen", &seen); seen != key+" partial artifact_unavailable pending ready" {
		t.Errorf("the data sources give %q", seen)
	}

	configure(cluster.OtherImage, stayUp, "")
	w.Apply()
	w.Config(o.RestrictedUser(`[{apiGroups: [`+o.group+`], resources: [sites], verbs: [get]}]`).ProviderBlock(), resource("site", o.Namespace, o.site(cluster.OtherImage, stayUp), wait))
	w.ExpectEmptyPlan()
}

func TestOperatorsCrashLoopIsNeverGreen(t *testing.T) {
	t.Parallel()
	o, w := installSites(t), tfcli.New(t)
	o.start(t)
	w.Config(o.ProviderBlock(), resource("site", o.Namespace, o.site(cluster.Image, "echo no licence; exit 7"), ""))
	began := time.Now()
	w.ApplyFails("(error)", "exit code 7", "no licence")
	t.Logf("the apply failed after %s", time.Since(began))
	w.Run("untaint", siteAddress).ExpectExit(0)
	w.ApplyFails("exit code 7")
}

// No controller runs: the test writes each status.
func TestPhaseAndRuleDecideAWait(t *testing.T) {
	t.Parallel()
	o, w := installSites(t), tfcli.New(t)
	release := func(provider, script, status string) tfcli.Result {
		w.Config(provider, resource("site", o.Namespace, o.site("none", script), ""))
		apply := w.StartApply()
		cluster.Eventually(t, "the write", func() bool {
			var site struct{ Spec struct{ Script string } }
			return o.Get(o.path("shop"), &site) && site.Spec.Script == script
		})
		o.Send(http.MethodPatch, o.path("shop")+"/status", `{"status": `+status+`}`)
		return apply.Wait()
	}
	release(o.ProviderBlock(), "a", `{"phase": "Failed", "message": "no disk"}`).ExpectError("phase: Failed", "no disk")
	w.Run("untaint", siteAddress).ExpectExit(0)

	withRule := func(rule string) string {
		return fmt.Sprintf("provider \"appdeploy\" {\n kubernetes = {\n config_path = %q\n health = { \"Site.%s\" = { %s } }\n }\n}\n", o.Kubeconfig, o.group, rule)
	}
	const rule = `failed = "status.mood == 'sad'", ready = "status.mood == 'glad'", message = "status.note"`
	release(withRule(rule), "b", `{"mood": "sad", "note": "it rains"}`).ExpectError("failed expression", "it rains")
	release(withRule(rule), "c", `{"mood": "glad"}`).ExpectExit(0)

	w.Config(withRule(`ready = "status.mood =="`))
	w.PlanFails("Invalid health rule", "ready", "Syntax error")
}
