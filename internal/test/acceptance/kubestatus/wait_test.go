package kubestatus

import (
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestBadReleaseIsNeverGreen(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	release := func(script, wait string) {
		w.Config(k.ProviderBlock(), resource("web", k.Namespace, workload{name: "web", script: script}, wait))
	}
	release(stayUp, `stable_for = "0s"`)
	w.Apply()
	status := w.Resource(managed("web")).Status
	expectStatus(t, status, "deployed 1/1")
	if master := status.Master; master.State != "running" || !strings.Contains(master.Diagnostics, "Available=True") ||
		master.Attributes["observed_generation"] != master.Attributes["generation"] {
		t.Errorf("the master is %+v", master)
	}

	// With no probe the pod is ready while it runs.
	release("sleep 1; echo lost the lease; exit 1", neverStable+"max_failures = 2")
	w.ApplyFails("exit code 1", "lost the lease")
	w.Plan().ExpectAction(managed("web"), "wait")
	audit := k.Audit()
	w.ApplyFails("lost the lease")
	audit.ExpectNoWrites()

	release("echo fixed; "+stayUp, `stable_for = "0s"`)
	w.Apply()
	status = w.Resource(managed("web")).Status
	expectStatus(t, status, "deployed 1/1")
	if status.LastFailure != nil || status.Diagnostics != "" {
		t.Errorf("the fix is blamed for the release before it: %s", status)
	}
	w.ExpectEmptyPlan("-refresh-only")
}

func TestKilledUpdateIsNotGreen(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	release := func(image, wait string) {
		w.Config(k.ProviderBlock(), resource("web", k.Namespace, workload{name: "web", image: image}, `stable_for = "0s", `+wait))
	}
	release(cluster.Image, "")
	w.Apply()
	release(cluster.MissingImage, "")
	apply := w.StartApply()
	cluster.Eventually(t, "the new pod", func() bool { return len(podNames(k, "web")) == 2 })
	apply.Kill()
	apply.Wait()

	w.Plan().ExpectAction(managed("web"), "wait")
	release(cluster.MissingImage, `blocked_for = "1s"`)
	w.ApplyFails("artifact_unavailable")
	status := w.Resource(managed("web")).Status
	expectStatus(t, status, "partial artifact_unavailable 0/1")
	if status.OutdatedInstances != 1 {
		t.Errorf("the old pod is not counted: %s", status)
	}
}

func TestRerunPassesOnceTheQuotaIsLifted(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	w.Config(k.ProviderBlock(), resource("web", k.Namespace, workload{name: "web", spec: "replicas: 0"}, ""))
	w.Apply()
	forbidPods(t, k, k.Namespace)
	w.Config(k.ProviderBlock(), resource("web", k.Namespace, workload{name: "web", spec: "replicas: 1"}, `stable_for = "0s"`))
	w.ApplyFails("rejected", "exceeded quota")
	k.Kubectl("delete", "resourcequota", "--all")
	w.Apply()
	expectStatus(t, w.Resource(managed("web")).Status, "deployed 1/1")
}

func TestQuorum(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	w.Config(k.ProviderBlock(), resource("db", k.Namespace, workload{
		kind: "StatefulSet", name: "db", spec: "replicas: 3, podManagementPolicy: Parallel",
		container: `readinessProbe: {exec: {command: [sh, -c, "test $(hostname) != db-2"]}, periodSeconds: 2, timeoutSeconds: 20}`,
	}, `min_ready_instances = 2, stable_for = "1s"`))
	w.Apply()
	if status := w.Resource(managed("db")).Status; status.Healthy || status.ReadyInstances != 2 || status.PendingInstances != 1 {
		t.Errorf("the status is %s", status)
	}
	w.ExpectEmptyPlan()
}

func TestEachKindHasItsCount(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	job := workload{kind: "Job", name: "once", script: "true", pod: "restartPolicy: Never", spec: "completions: 2, parallelism: 2, ttlSecondsAfterFinished: 3"}
	podSpec := `{restartPolicy: Never, containers: [{name: app, image: "` + cluster.Image + `"}]}`
	w.Config(k.ProviderBlock(), resource("job", k.Namespace, job, ""), resource("all", k.Namespace, documents(
		workload{name: "idle", spec: "replicas: 0"},
		workload{kind: "StatefulSet", name: "db"},
		workload{kind: "DaemonSet", name: "agent"},
		workload{kind: "DaemonSet", name: "nowhere", pod: "nodeSelector: {gpu: many}"},
		workload{kind: "ReplicaSet", name: "set"},
		"apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: leap}\nspec: {schedule: 0 0 29 2 *, jobTemplate: {spec: {template: {spec: "+podSpec+"}}}}",
		"apiVersion: v1\nkind: Pod\nmetadata: {name: bare}\nspec: "+podSpec,
	), `stable_for = "1s"`))
	w.Apply()
	status := w.Resource(managed("all")).Status
	expectStatus(t, status, "deployed 4/4")
	for key, want := range map[string]int{
		"Deployment/idle": 0, "StatefulSet/db": 1, "DaemonSet/agent": 1, "DaemonSet/nowhere": 0, "ReplicaSet/set": 1, "CronJob/leap": 0, "Pod/bare": 1,
	} {
		got := status.Components[strings.Replace(key, "/", "/"+k.Namespace+"/", 1)]
		if got.State != "deployed" || got.ReadyInstances != want || got.ExpectedInstances == nil || *got.ExpectedInstances != want {
			t.Errorf("%s is %+v, want %d instances", key, got, want)
		}
	}
	expectStatus(t, w.Resource(managed("job")).Status, "completed 2/2")

	cluster.Eventually(t, "the TTL to remove the Job", func() bool { return !k.Get("/apis/batch/v1/namespaces/"+k.Namespace+"/jobs/once", nil) })
	audit := k.Audit()
	w.ExpectEmptyPlan("-refresh-only")
	w.Apply()
	audit.ExpectNoWrites()
	expectStatus(t, w.Resource(managed("job")).Status, "completed 2/2")
}

func TestWaitWithRightsToTheWorkloadAlone(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	user := k.RestrictedUser(`[{apiGroups: [apps], resources: [deployments], verbs: [get, create, patch, delete]}]`)
	w.Config(user.ProviderBlock(), resource("web", k.Namespace, workload{name: "web"}, `stable_for = "1s"`))
	w.Apply()
	expectStatus(t, w.Resource(managed("web")).Status, "deployed 1/1")

	bad := workload{name: "web", image: cluster.MissingImage, spec: "progressDeadlineSeconds: 3"}
	w.Config(user.ProviderBlock(), resource("web", k.Namespace, bad, ""))
	w.ApplyFails("ProgressDeadlineExceeded").ExpectWarning("Unable to list pods")
}
