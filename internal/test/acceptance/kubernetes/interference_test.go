package kubernetes

import (
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// gated is ready only if it started with VALUE=open.
const gated = `readinessProbe: {exec: {command: [sh, -c, 'test $VALUE = open']}, periodSeconds: 1, timeoutSeconds: 20}`

func gatedRelease(value string) string {
	return documents(configMap("settings", value), workload{name: "web", spec: "replicas: 1", container: flow(gated, reading("settings"))}.String())
}

// In each case the Deployment ends up healthy, or gone, and not by our doing.
func TestSomeoneElseEndsABadRollout(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		meddle func(s *site)
		want   string
	}{
		"new probe": {func(s *site) {
			s.Kubectl("patch", "deployment/web", "--type=json", "-p", `[{"op": "remove", "path": "/spec/template/spec/containers/0/readinessProbe"}]`)
		}, "changed by someone else during the wait, at spec.template.spec.containers[name=app].readinessProbe"},
		"config rollout": {func(s *site) {
			s.Send("PATCH", s.path("configmaps", "settings"), `{"data": {"VALUE": "open"}}`)
			s.Kubectl("rollout", "restart", "deployment/web")
		}, "settings was changed by someone else during the wait, at data.VALUE"},
		"undo":          {func(s *site) { s.Kubectl("rollout", "undo", "deployment/web", "--to-revision=1") }, "web was rolled back"},
		"scale to zero": {func(s *site) { s.Kubectl("scale", "deployment/web", "--replicas=0") }, "web was scaled to 0"},
		"deletion":      {func(s *site) { s.Send("DELETE", s.path("deployments", "web"), "") }, "web was deleted during the wait"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.deploy(gatedRelease("open"), quickWait)
			s.configure(gatedRelease("shut"), quickWait, "rollback_on_failure = true")
			apply := s.startRelease("web")
			audit := s.Audit()
			c.meddle(s)
			apply.Wait().ExpectExit(1).ExpectError(c.want)
			audit.ExpectNoWrites()
			expect(t, "the next plan is empty", s.tf.Plan().Empty(), false)
		})
	}
}

func TestSomeoneElseEndsTheRerunOfABadRollout(t *testing.T) {
	s := newSite(t)
	s.deploy(workload{name: "web"}.String(), quickWait)
	bad := workload{name: "web", container: neverReady}.String()
	s.deploy(bad, noWait)
	s.configure(bad, quickWait)
	s.tf.Plan().ExpectAction(address, "wait")

	audit := s.Audit()
	apply := s.tf.StartApply(tfcli.PlanFile)
	cluster.Eventually(t, "the wait to begin", func() bool { return len(audit.Requests()) >= 15 })
	s.Kubectl("rollout", "undo", "deployment/web")
	apply.Wait().ExpectExit(1).ExpectError("someone else", "readinessProbe")
}

func TestHarmlessChangesDoNotEndTheWait(t *testing.T) {
	s := newSite(t)
	const ignore = `ignore_paths = ["data.THEIRS"]`
	release := func(container string) string {
		return documents(object("ConfigMap", "settings", "data: {OURS: a, THEIRS: a}"), workload{name: "web", spec: "replicas: 1", container: container}.String())
	}
	s.deploy(release(reading("settings")), quickWait, ignore)
	s.configure(release("envFrom: [{configMapRef: {name: settings}}, {configMapRef: {name: late}}]"), quickWait, ignore)
	apply := s.startRelease("web")
	s.Send("PATCH", s.path("configmaps", "settings"), `{"data": {"THEIRS": "b", "ADDED": "b"}}`)
	s.Kubectl("scale", "deployment/web", "--replicas=2")
	s.Apply(configMap("late", "a"))
	s.Kubectl("rollout", "restart", "deployment/web")
	apply.Wait().ExpectExit(0).ExpectWarning("changed by someone else", "spec.replicas")
	s.tf.Plan().ExpectAction(address, "scale")
}

func TestChangeBetweenPlanAndApply(t *testing.T) {
	s := newSite(t)
	s.deploy(workload{name: "web", spec: "replicas: 0"}.String(), quickWait)
	s.configure(workload{name: "web", spec: "replicas: 1"}.String(), quickWait)
	s.tf.Plan().ExpectAction(address, "scale")
	s.Kubectl("set", "image", "deployment/web", "app="+cluster.OtherImage)
	audit := s.Audit()
	s.tf.Run("apply", tfcli.PlanFile).ExpectExit(1).ExpectError("changed since the plan")
	audit.ExpectNoWrites()
}
