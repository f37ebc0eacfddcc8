package kubernetes

import (
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func TestJobThatItsTTLRemovedDoesNotRunAgain(t *testing.T) {
	s := newSite(t)
	job := workload{kind: "Job", name: "once", spec: "ttlSecondsAfterFinished: 0", container: `command: ["true"]`}
	s.deploy(job.String())
	cluster.Eventually(t, "the TTL to remove the Job", func() bool { return !s.exists("jobs", "once") })

	audit := s.Audit()
	s.tf.ExpectEmptyPlan()
	s.tf.ExpectEmptyPlan("-refresh-only")
	expect(t, "state", s.tf.Resource(address).Status.State, "completed")
	job.metadata = "labels: {team: a}"
	s.change("update", job.String())
	s.tf.ExpectEmptyPlan()
	audit.ExpectNoWrites()

	job.container = `command: ["false"]`
	s.configure(job.String())
	s.tf.Plan().ExpectAction(address, "recreate")
	s.tf.ApplyFails(s.key("Job", "once"), "failed")
	cluster.Eventually(t, "the TTL to remove the Job", func() bool { return !s.exists("jobs", "once") })

	audit = s.Audit()
	s.tf.ApplyFails(s.key("Job", "once"), "failed")
	audit.ExpectNoWrites()
}

func TestRenamedJobGetsPastItsFailedPredecessor(t *testing.T) {
	s := newSite(t)
	s.configure(workload{kind: "Job", name: "migrate-1", container: `command: ["false"]`}.String())
	s.tf.ApplyFails(s.key("Job", "migrate-1"))
	s.tf.Run("untaint", address).ExpectExit(0)
	s.deploy(workload{kind: "Job", name: "migrate-2", container: `command: ["true"]`}.String())
	expect(t, "the failed Job exists", s.exists("jobs", "migrate-1"), false)
}

func TestExpiredMigrationRunsAgainOnlyIfTheAppWasWipedOut(t *testing.T) {
	s := newSite(t)
	job := workload{kind: "Job", name: "migrate", spec: "ttlSecondsAfterFinished: 0", container: `command: ["true"]`}
	s.deploy(documents(job.String(), workload{name: "web", spec: "replicas: 0"}.String(), service("web")))
	cluster.Eventually(t, "the TTL to remove the Job", func() bool { return !s.exists("jobs", "migrate") })

	s.Send("DELETE", s.path("deployments", "web"), "")
	expectObjects(t, s.tf.Plan().ExpectAction(address, "update").After.LastChange, map[string]string{s.key("Deployment", "web"): "update"})
	s.Send("DELETE", s.path("services", "web"), "")
	s.tf.Plan().ExpectAction(address, "create")
}

func TestJobThatEndedWhileNobodyLooked(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	s.deploy(workload{kind: "Job", name: "once", spec: "ttlSecondsAfterFinished: 0", container: `command: [sleep, "2"]`}.String(), noWait)
	cluster.Eventually(t, "the TTL to remove the Job", func() bool { return !s.exists("jobs", "once") })
	s.tf.ExpectEmptyPlan()
	s.tf.Refresh()
	expect(t, "state", s.tf.Resource(address).Status.State, "completed")
}

func TestRunningJobDeletedByHandIsDrift(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	s.deploy(workload{kind: "Job", name: "long", spec: "ttlSecondsAfterFinished: 3600"}.String(), noWait)
	s.Kubectl("delete", "job", "long")
	s.tf.Plan().ExpectAction(address, "create")
}
