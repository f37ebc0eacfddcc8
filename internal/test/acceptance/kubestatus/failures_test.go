package kubestatus

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

type failure struct {
	workload
	namespace string
	cause     string
	// says is in the error and in the saved diagnostics.
	says []string
	// exitCode, unless zero, is that of a container in last_failure.
	exitCode int
	wait     string
}

func withLogs(providerBlock string) string {
	return strings.Replace(providerBlock, "{", "{\nlogs_in_status = true", 1)
}

// expectFailures applies all the apps at once, and expects each to fail in its own way.
func expectFailures(t *testing.T, k *cluster.Kube, failures []failure) {
	t.Helper()
	w, config := tfcli.New(t), []string{withLogs(k.ProviderBlock())}
	for _, f := range failures {
		if f.namespace == "" {
			f.namespace = k.Namespace
		}
		config = append(config, resource(f.name, f.namespace, f.workload, neverStable+`blocked_for = "3s", `+f.wait))
	}
	w.Config(config...)
	errors, state := w.StartApply("-parallelism=30").Wait().ExpectExit(1).Errors(), w.State()

	for _, f := range failures {
		t.Run(f.name, func(t *testing.T) {
			i := slices.IndexFunc(errors, func(text string) bool { return strings.Contains(text, "with "+managed(f.name)+",") })
			if i < 0 {
				t.Fatalf("no error is about it: %q", errors)
			}
			message, status := errors[i], state[managed(f.name)].Status
			if strings.Contains(message, "timed out waiting") || !strings.Contains(message, "("+f.cause+")") {
				t.Errorf("the wait did not end early with cause %s: %s", f.cause, message)
			}
			for _, text := range f.says {
				if !strings.Contains(message, text) || !strings.Contains(status.Diagnostics, text) {
					t.Errorf("%q is not in both the error and the diagnostics:\n%s", text, status.Diagnostics)
				}
			}
			if status.Healthy || status.Cause != f.cause {
				t.Errorf("the status is %s", status)
			}
			exited := func(c tfcli.Container) bool { return c.ExitCode != nil && *c.ExitCode == f.exitCode }
			if f.exitCode != 0 && (status.LastFailure == nil || !slices.ContainsFunc(status.LastFailure.Containers, exited)) {
				t.Errorf("last_failure lacks exit code %d: %s", f.exitCode, status)
			}
		})
	}
}

func TestCrashesExplainThemselves(t *testing.T) {
	t.Parallel()
	const failingProbe = `{exec: {command: [sh, -c, "echo cache is cold; exit 1"]}, periodSeconds: 2, timeoutSeconds: 20, failureThreshold: 2}`
	expectFailures(t, cluster.Kubernetes(t), []failure{
		{
			workload: workload{name: "message", script: "echo no database > /dev/termination-log; exit 3"},
			cause:    "error", exitCode: 3, says: []string{"exit code 3", "no database"},
		},
		{
			workload: workload{kind: "StatefulSet", name: "log", script: `printf '\033[31mbad flag\033[0m\007\n'; exit 2`},
			cause:    "error", exitCode: 2, says: []string{"exit code 2", "bad flag"},
		},
		{
			workload: workload{kind: "DaemonSet", name: "init", pod: fmt.Sprintf(
				`initContainers: [{name: migrate, image: %q, command: [sh, -c, "echo schema is too new; exit 4"]}]`, cluster.Image)},
			cause: "error", exitCode: 4, says: []string{"init container migrate", "schema is too new"},
		},
		{
			workload: workload{name: "liveness", container: "livenessProbe: " + failingProbe}, wait: "max_failures = 2",
			cause: "health_check_failed", says: []string{"Liveness probe failed", "cache is cold"},
		},
		{
			// It ignores the kubelet's signal, so it reads as ready for its whole grace period.
			workload: workload{name: "doomed", script: "sleep 9999", container: "livenessProbe: " + failingProbe, pod: "terminationGracePeriodSeconds: 400"},
			wait:     "max_failures = 1", cause: "health_check_failed", says: []string{"is being stopped", "cache is cold"},
		},
		{
			workload: workload{name: "readiness", container: "readinessProbe: " + failingProbe},
			cause:    "health_check_failed", says: []string{"Readiness probe failed", "cache is cold"},
		},
		{
			workload: workload{kind: "Job", name: "job", script: "echo row 7 is corrupt; exit 5", spec: "backoffLimit: 0", pod: "restartPolicy: Never"},
			cause:    "error", exitCode: 5, says: []string{"BackoffLimitExceeded", "row 7 is corrupt"},
		},
		{
			workload: workload{kind: "Job", name: "retried", script: "echo lock is held; sleep 2; exit 6", spec: "backoffLimit: 2", pod: "restartPolicy: OnFailure"},
			cause:    "error", exitCode: 6, says: []string{"BackoffLimitExceeded", "lock is held"},
		},
		{
			workload: workload{
				kind: "Job", name: "deadline", script: "echo still copying; sleep 9999",
				spec: "activeDeadlineSeconds: 60", pod: "restartPolicy: Never, terminationGracePeriodSeconds: 15",
			},
			cause: "deadline_exceeded", says: []string{"DeadlineExceeded", "still copying"},
		},
	})
}

func forbidPods(t *testing.T, k *cluster.Kube, namespace string) {
	t.Helper()
	k.Send(http.MethodPost, "/api/v1/namespaces/"+namespace+"/resourcequotas", `{metadata: {name: none}, spec: {hard: {pods: "0"}}}`)
	cluster.Eventually(t, "the quota to be counted", func() bool {
		var quota struct {
			Status struct{ Used map[string]string }
		}
		return k.Get("/api/v1/namespaces/"+namespace+"/resourcequotas/none", &quota) && len(quota.Status.Used) > 0
	})
}

func TestBlocksExplainThemselves(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	full, strict := k.NewNamespace(), k.NewNamespace()
	forbidPods(t, k, full)
	k.Kubectl("label", "namespace", strict, "pod-security.kubernetes.io/enforce=restricted")
	expectFailures(t, k, []failure{
		{workload: workload{name: "image", image: cluster.MissingImage}, cause: "artifact_unavailable", says: []string{cluster.MissingImage}},
		{workload: workload{name: "secret", container: "envFrom: [{secretRef: {name: db}}]"}, cause: "config_error", says: []string{`secret "db" not found`}},
		{
			workload: workload{name: "mount", container: "volumeMounts: [{name: v, mountPath: /v}]", pod: "volumes: [{name: v, secret: {secretName: tls}}]"},
			cause:    "config_error", says: []string{`secret "tls" not found`},
		},
		{workload: workload{name: "huge", container: "resources: {requests: {cpu: 4000}}"}, cause: "unschedulable", says: []string{"Insufficient cpu"}},
		{workload: workload{name: "quota"}, namespace: full, cause: "rejected", says: []string{"exceeded quota"}},
		{workload: workload{name: "quota-job", kind: "Job", pod: "restartPolicy: Never"}, namespace: full, cause: "rejected", says: []string{"exceeded quota"}},
		{workload: workload{name: "policy", kind: "StatefulSet"}, namespace: strict, cause: "rejected", says: []string{"violates PodSecurity"}},
	})
}

func TestEvictionEndsTheWait(t *testing.T) {
	t.Parallel()
	expectFailures(t, cluster.Kubernetes(t), []failure{{
		workload: workload{
			name: "hoarder", script: "dd if=/dev/zero of=/v/fill bs=1M count=4; " + stayUp,
			container: "volumeMounts: [{name: v, mountPath: /v}]", pod: "volumes: [{name: v, emptyDir: {sizeLimit: 1Mi}}]",
		},
		cause: "evicted", says: []string{"exceeds the limit"},
	}})
}

// Whether a real memory kill reads OOMKilled depends on the kernel and the runtime, so the test
// takes either report of a real one, and writes the other on a pod that no kubelet owns.
func TestMemoryKill(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	const limit = "resources: {limits: {memory: 32Mi}}"
	w.Config(k.ProviderBlock(),
		resource("real", k.Namespace, workload{name: "real", script: "exec tail /dev/zero", container: limit}, neverStable+"max_failures = 2"),
		resource("told", k.Namespace, workload{name: "told", container: limit, pod: "schedulerName: nobody"}, ""))
	apply := w.StartApply()
	cluster.Eventually(t, "the pod to be created", func() bool { return len(podNames(k, "told")) > 0 })
	k.Send(http.MethodPatch, "/api/v1/namespaces/"+k.Namespace+"/pods/"+podNames(k, "told")[0]+"/status", `{"status": {"phase": "Running",
  "containerStatuses": [{"name": "app", "restartCount": 2, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}}]}}`)
	apply.Wait().ExpectError("out_of_memory").ExpectNot("timed out waiting")

	expectStatus(t, w.Resource(managed("told")).Status, "failed out_of_memory 0/1")
	// Under load, the runtime may be killed as it starts the container, which reads as exit code 128.
	if real := w.Resource(managed("real")).Status; real.Healthy || (strings.Contains(real.Diagnostics, "exit code 137") && !strings.Contains(real.Diagnostics, "32Mi")) {
		t.Errorf("a real memory kill gives %s", real)
	}
}
