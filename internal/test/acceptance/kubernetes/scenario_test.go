package kubernetes

import (
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestObjectsComeAndGo(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	web := workload{name: "web"}.String()
	s.deploy(documents(web, configMap("old", "a")), quickWait)
	pods := s.pods("web")

	change := s.change("delete", documents(web, configMap("new", "a")), quickWait)
	expectObjects(t, change, map[string]string{s.key("ConfigMap", "old"): "delete", s.key("ConfigMap", "new"): "update"})
	expect(t, "old exists", s.exists("configmaps", "old"), false)
	expect(t, "id", s.tf.Resource(address).ID, s.key("ConfigMap", "new")+","+s.key("Deployment", "web"))
	s.expectPodsKept("web", pods)

	// What leaves stays for as long as the release that drops it has not succeeded.
	s.configure(workload{name: "web", container: crashing}.String(), strictWait)
	s.tf.ApplyFails("no database")
	expect(t, "new exists", s.exists("configmaps", "new"), true)
	s.change("delete", web, quickWait)
	expect(t, "new exists", s.exists("configmaps", "new"), false)
}

func TestReasonIsRecordedAndRestartsNothing(t *testing.T) {
	s := newSite(t, tfcli.WithEnv("APPDEPLOY_REASON", "release 1"))
	s.deploy(workload{name: "web"}.String(), quickWait)
	pods := s.pods("web")

	s.tf.Setenv("APPDEPLOY_REASON", `ticket "42" & more`)
	s.tf.ExpectEmptyPlan()
	s.change("update", workload{name: "web", metadata: "labels: {team: a}"}.String(), quickWait)
	expect(t, "change-cause", s.meta("deployments", "web").Annotations["kubernetes.io/change-cause"], `ticket "42" & more`)
	s.expectPodsKept("web", pods)

	s.tf.Setenv("APPDEPLOY_REASON", "shop closed")
	s.tf.Destroy()
	events := s.Kubectl("get", "events", "--field-selector", "source=appdeploy", "-o", "jsonpath={.items[*].message}")
	for _, want := range []string{"Created by Terraform: release 1", `Changed by Terraform: ticket "42" & more`, "Deleted by Terraform: shop closed"} {
		if !strings.Contains(events, want) {
			t.Errorf("the events %q lack %q", events, want)
		}
	}
}

func TestDestroyNamesTheFinalizer(t *testing.T) {
	s := newSite(t)
	s.deploy(configMap("held", "a"), `timeouts = { delete = "15s" }`)
	s.Send("PATCH", s.path("configmaps", "held"), `{"metadata": {"finalizers": ["example.com/backup"]}}`)

	s.tf.Run("destroy", "-auto-approve").ExpectExit(1).ExpectError(s.key("ConfigMap", "held"), "finalizer example.com/backup", "timeouts argument")
	s.tf.Refresh()
	s.tf.Resource(address)

	s.Send("PATCH", s.path("configmaps", "held"), `{"metadata": {"finalizers": null}}`)
	s.tf.Destroy()
	expect(t, "resources in state", len(s.tf.State()), 0)
}
