package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func helmHook(name, events, policy, script string) string {
	return workload{
		kind: "Job", name: name, container: "command: [sh, -c, '" + script + "']",
		metadata: fmt.Sprintf("annotations: {helm.sh/hook: %q, helm.sh/hook-delete-policy: %q}", events, policy),
	}.String()
}

func TestHooksTellAnInstallFromAnUpgrade(t *testing.T) {
	s := newSite(t)
	release := func(value, seed string) string {
		return documents(configMap("main", value), helmHook("b-both", "pre-install,pre-upgrade", "", "true"),
			helmHook("a-seed", "pre-install", "", seed), helmHook("late", "post-install,pre-upgrade", "hook-succeeded", "true"),
			helmHook("check", "post-upgrade", "", "true"))
	}
	audit := s.Audit()
	s.deploy(release("a", "sleep 1"), quickWait)
	expectWrites(t, audit, "patch", "jobs/a-seed", "jobs/b-both", "configmaps/main", "jobs/late")
	expect(t, "the second hook began before the first had ended",
		s.meta("jobs", "b-both").CreationTimestamp.Time.Before(fetch[batchv1.Job](s, "jobs", "a-seed").Status.CompletionTime.Time), false)
	expect(t, "the hook that hook-succeeded deletes exists", s.exists("jobs", "late"), false)
	s.tf.ExpectEmptyPlan()

	s.Send("PATCH", s.path("configmaps", "main"), `{"data": {"VALUE": "edited"}}`)
	expectObjects(t, s.applyAs("update"), map[string]string{s.key("ConfigMap", "main"): "update"})

	audit = s.Audit()
	s.configure(release("b", "false"), quickWait)
	s.tf.Apply().ExpectWarning("A changed hook does not run")
	expectWrites(t, audit, "patch", "jobs/b-both", "jobs/late", "configmaps/main", "jobs/check")
	expect(t, "the state of a hook that ran for the first time", s.tf.Resource(address).Status.Components[s.key("Job", "check")].State, "completed")
	s.Kubectl("delete", "job", "check")
	s.tf.ExpectEmptyPlan()
	expect(t, "healthy", s.tf.Resource(address).Status.Healthy, true)
}

func TestHookThatRunsBeforeAndAfter(t *testing.T) {
	s := newSite(t)
	audit := s.Audit()
	s.deploy(documents(configMap("main", "a"), helmHook("twice", "pre-install,post-install", "", "true")), quickWait)
	expectWrites(t, audit, "patch", "jobs/twice", "configmaps/main", "jobs/twice")
	expectWrites(t, audit, "delete", "jobs/twice")
	s.tf.ExpectEmptyPlan()
}

func TestAdoptionRunsNoHook(t *testing.T) {
	s := newSite(t)
	migrate := helmHook("migrate", "pre-install,pre-upgrade", "", "true")
	s.Apply(documents(configMap("main", "a"), migrate))
	leftover := s.meta("jobs", "migrate").UID
	release := func(value string) string {
		return documents(configMap("main", value), migrate, helmHook("seed", "pre-install", "", "false"))
	}
	audit := s.Audit()
	s.tf.Write("import.tf", fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", address, s.key("ConfigMap", "main")))
	s.deploy(release("a"), quickWait)
	s.tf.ExpectEmptyPlan()
	audit.ExpectNoWrites()

	s.deploy(release("b"), quickWait)
	expectWrites(t, audit, "patch", "jobs/migrate", "configmaps/main")
	expect(t, "Helm's own Job is still there", s.meta("jobs", "migrate").UID == leftover, false)
	s.tf.ExpectEmptyPlan()
}

func TestFailedHookRunsAgainAndTheLaterOnesFollow(t *testing.T) {
	s := newSite(t)
	gate := strings.Replace(helmHook("gate", "post-upgrade", "hook-failed", "echo gate is $VALUE; test $VALUE = open"), "name: app,", "name: app, "+reading("gate")+",", 1)
	release := func(value string) string {
		return documents(configMap("main", value), gate, helmHook("smoke", "post-install,post-upgrade", "", "true"))
	}
	s.Apply(configMap("gate", "shut"))
	s.deploy(release("a"), quickWait)
	s.configure(release("b"), quickWait)
	s.tf.ApplyFails("gate is shut")
	expect(t, "the hook that hook-failed deletes exists", s.exists("jobs", "gate"), false)
	s.tf.ApplyFails("gate is shut")

	s.Apply(configMap("gate", "open"))
	audit := s.Audit()
	s.tf.Apply()
	expectWrites(t, audit, "patch", "jobs/gate", "jobs/smoke")
	s.tf.ExpectEmptyPlan()
}

func TestRollbackRunsNoHook(t *testing.T) {
	s := newSite(t)
	release := func(container string) string {
		return documents(workload{name: "web", container: container}.String(), helmHook("migrate", "pre-upgrade", "", "true"), helmHook("smoke", "post-upgrade", "", "true"))
	}
	s.deploy(release(""), strictWait, "rollback_on_failure = true")
	audit := s.Audit()
	s.configure(release(crashing), strictWait, "rollback_on_failure = true")
	s.tf.ApplyFails("Rolled back")
	expectWrites(t, audit, "patch", "jobs/migrate", "deployments/web")
	s.configure(release(""), strictWait, "rollback_on_failure = true")
	s.tf.Apply()
	expect(t, "the hook of the abandoned upgrade ran", s.exists("jobs", "smoke"), false)
}

func TestArgoHookPodWithAGeneratedNameIsWaitedFor(t *testing.T) {
	s := newSite(t)
	release := func(script string) string {
		return documents(configMap("main", "a"), fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {generateName: migrate-, annotations: {argocd.argoproj.io/hook: PreSync}},
  spec: {restartPolicy: Never, containers: [{name: app, image: %s, command: [sh, -c, %q]}]}}`+"\n", cluster.Image, script))
	}
	s.configure(release("sleep 3; echo too late; false"), quickWait)
	s.tf.ApplyFails("Pod/"+s.Namespace+"/migrate-", "too late")
	expect(t, "the next wave was written", s.exists("configmaps", "main"), false)
	s.deploy(release("true"), quickWait)
	expect(t, "the next wave was written", s.exists("configmaps", "main"), true)
	s.tf.ExpectEmptyPlan()
}

// The test plays Kueue, whose users suspend a Job themselves.
func TestQueuedJobIsPending(t *testing.T) {
	s := newSite(t)
	job := workload{kind: "Job", name: "queued", metadata: "labels: {kueue.x-k8s.io/queue-name: batch}", spec: "suspend: true", container: `command: ["true"]`}
	s.configure(job.String(), `timeouts = { create = "3s" }`)
	s.tf.ApplyFails("timed out", "admission queue")
	s.tf.Refresh()
	expect(t, "state", s.tf.Resource(address).Status.State, "deploying")
}
