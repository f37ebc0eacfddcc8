package rollbacks

import (
	"fmt"
	"net/http"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	uid        = ".metadata.uid"
	script     = ".spec.template.spec.containers[0].command[2]"
	mountFiles = "volumeMounts: [{name: files, mountPath: /files}]"
	filesClaim = "volumes: [{name: files, persistentVolumeClaim: {claimName: files}}]"
)

// offerVolume makes one volume, of a class that lets claims grow and has the namespace's name.
func offerVolume(t *testing.T, k *cluster.Kube) {
	t.Helper()
	k.Apply(fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %[1]s}, provisioner: example.com/manual, allowVolumeExpansion: true}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s},
 spec: {storageClassName: %[1]s, capacity: {storage: 100Mi}, accessModes: [ReadWriteOnce], hostPath: {path: %[2]q}}}`, k.Namespace, t.TempDir()))
	t.Cleanup(func() {
		k.Kubectl("delete", "--wait=false", "storageclass/"+k.Namespace, "persistentvolume/"+k.Namespace)
	})
}

func withClaim(k *cluster.Kube, size, script string) string {
	return crossplatform.Manifests(
		fmt.Sprintf("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: files}\n"+
			"spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}", k.Namespace, size),
		crossplatform.Workload{Name: "store", Script: script, Pod: filesClaim, Container: mountFiles}.String())
}

// expectClaimKept also fails for a claim that only its finalizer still holds.
func expectClaimKept(t *testing.T, k *cluster.Kube) {
	t.Helper()
	expect(t, "the claim's deletion time", field(k, "pvc/files", ".metadata.deletionTimestamp"), "")
	expect(t, "the claim's phase", field(k, "pvc/files", ".status.phase"), "Bound")
}

func TestRollbackLeavesAGrownClaim(t *testing.T) {
	t.Parallel()
	for _, allowed := range []string{"allow_data_loss = true", "allow_data_loss = false"} {
		t.Run(allowed, func(t *testing.T) {
			s, k := onKubernetes(t)
			offerVolume(t, k)
			arguments := []string{strictWait, rollBack, allowed, `timeouts = { update = "45s" }`}
			declare(s, withClaim(k, "100Mi", serve), arguments...)
			s.Apply()
			claim := field(k, "pvc/files", uid)

			declare(s, withClaim(k, "300Mi", "exit 7"), arguments...)
			failed := s.ApplyFails("failed")
			expectClaimKept(t, k)
			expect(t, "the Deployment's script", field(k, "deployment/store", script), serve)
			expect(t, "the claim's size", field(k, "pvc/files", ".spec.resources.requests.storage"), "300Mi")
			failed.ExpectError(rolledBack, "PersistentVolumeClaim/"+k.Namespace+"/files")

			declare(s, withClaim(k, "300Mi", "sleep 7200"), arguments...)
			s.Apply()
			s.ExpectEmptyPlan()
			expect(t, "the claim", field(k, "pvc/files", uid), claim)
		})
	}
}

func TestRollbackLeavesANewClaimThoughDataLossIsAllowed(t *testing.T) {
	s, k := onKubernetes(t)
	offerVolume(t, k)
	arguments := []string{strictWait, rollBack, "allow_data_loss = true", `timeouts = { update = "45s" }`}
	declare(s, crossplatform.Workload{Name: "store", Script: serve}.String(), arguments...)
	s.Apply()

	declare(s, withClaim(k, "100Mi", "exit 7"), arguments...)
	failed := s.ApplyFails("failed")
	expectClaimKept(t, k)
	expect(t, "the Deployment's script", field(k, "deployment/store", script), serve)
	failed.ExpectError(rolledBack, "PersistentVolumeClaim/"+k.Namespace+"/files")
}

func TestAFailedFirstCreateGoesOnWithItsClaim(t *testing.T) {
	s, k := onKubernetes(t)
	offerVolume(t, k)
	declare(s, withClaim(k, "100Mi", "touch /files/written; exit 7"), strictWait)
	s.ApplyFails("failed")
	claim := field(k, "pvc/files", uid)

	declare(s, withClaim(k, "100Mi", "ls /files/written && "+serve), strictWait)
	s.Apply()
	expect(t, "the claim", field(k, "pvc/files", uid), claim)
	expect(t, "ready pods", field(k, "deployment/store", ".status.readyReplicas"), "1")
	s.ExpectEmptyPlan()
}

func TestAFailedFirstCreateGoesOnWithItsNamespace(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	own := k.Namespace + "-own"
	release := func(script string) {
		definition := crossplatform.Manifests("apiVersion: v1\nkind: Namespace\nmetadata: {name: "+own+"}", crossplatform.Workload{Name: "store", Script: script}.String())
		w.Config(k.ProviderBlock(), fmt.Sprintf("resource \"appdeploy_kubernetes_app\" \"app\" {\nnamespace = %q\ndefinition = %s\n%s\n}", own, tfcli.Quote(definition), strictWait))
	}
	t.Cleanup(func() { k.Kubectl("delete", "namespace", own, "--wait=false", "--ignore-not-found") })
	release("exit 7")
	w.ApplyFails("failed")
	namespace := field(k, "namespace/"+own, uid)

	release(serve)
	w.Apply()
	expect(t, "the Namespace", field(k, "namespace/"+own, uid), namespace)
	expect(t, "ready pods", k.Kubectl("get", "deployment/store", "--namespace", own, "--output=jsonpath={.status.readyReplicas}"), "1")
	w.ExpectEmptyPlan()
}

func TestAFailedFirstCreateGoesOnWithItsMarathonVolume(t *testing.T) {
	t.Parallel()
	server := marathonstandin.New(t, marathonstandin.Options{})
	w := tfcli.New(t, tfcli.WithEnv("MARATHON_URL", server.URL()))
	release := func(command string) {
		w.Config(fmt.Sprintf(`resource "appdeploy_marathon_app" "app" {
  definition = jsonencode({
    id = "/store", cmd = %q, cpus = 0.1, mem = 32
    container = { type = "MESOS", volumes = [{ containerPath = "files", mode = "RW", persistent = { size = 64 } }] }
  })
  wait = { stable_for = "2s", max_failures = 1 }
}`, command))
	}
	release("exit 7")
	w.ApplyFails("failed")

	release(serve)
	w.Apply()
	for _, write := range server.Writes() {
		if write.Method == http.MethodDelete && write.Path == "/v2/apps/store" {
			t.Fatal("the app was deleted, and its volume with it")
		}
	}
	expect(t, "running tasks", len(server.TaskIDs("/store")), 1)
	w.ExpectEmptyPlan()
}

func TestATaintedResourceLeavesWhatAnotherHasTakenOver(t *testing.T) {
	t.Parallel()
	settings := func(name, value string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {colour: %s}", name, value)
	}
	for _, stillDeclared := range []bool{true, false} {
		t.Run(fmt.Sprint("still declared: ", stillDeclared), func(t *testing.T) {
			s, k := onKubernetes(t)
			declare(s, crossplatform.Manifests(settings("own", "red"), settings("moved", "red")))
			s.Apply()
			other := s.Rival()
			declare(other, settings("moved", "blue"))
			other.Import(other.Address, "ConfigMap/"+k.Namespace+"/moved")
			other.Apply()
			moved := field(k, "configmap/moved", uid)

			s.Run("taint", s.Address).ExpectExit(0)
			if stillDeclared {
				// Two resources cannot both have the object, so this apply may be refused.
				s.StartApply().Wait()
				expect(t, "the object", field(k, "configmap/moved", uid), moved)
			}
			declare(s, settings("own", "red"))
			s.Apply()
			expect(t, "the object", field(k, "configmap/moved", uid), moved)
			expect(t, "its value", field(k, "configmap/moved", ".data.colour"), "blue")
			expect(t, "the tainted resource's own value", field(k, "configmap/own", ".data.colour"), "red")
			other.ExpectEmptyPlan()
		})
	}
}
