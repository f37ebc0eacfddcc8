package kubernetes

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	allowLoss = "allow_data_loss = true"
	claims    = "persistentvolumeclaims"
)

func (s *site) group() string { return s.Namespace + ".example.com" }

func (s *site) databaseCRD() string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, s.group())
}

func (s *site) crdPath() string {
	return "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/databases." + s.group()
}

func (s *site) installCRD() {
	s.Send(http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", s.databaseCRD())
	s.removeAtEnd(s.crdPath())
	cluster.Eventually(s.t, "the kind", func() bool { return s.Get("/apis/"+s.group()+"/v1/databases", nil) })
}

func (s *site) removeAtEnd(path string) {
	s.t.Cleanup(func() {
		if s.Get(path, nil) {
			s.Send(http.MethodDelete, path, "")
		}
	})
}

func (s *site) database(name string) string {
	return fmt.Sprintf("apiVersion: %s/v1\nkind: Database\nmetadata: {name: %s}\n", s.group(), name)
}

func (s *site) databasePath(name string) string {
	return strings.TrimSuffix(fmt.Sprintf("/apis/%s/v1/namespaces/%s/databases/%s", s.group(), s.Namespace, name), "/")
}

func (s *site) at(path string) (object metav1.PartialObjectMetadata) {
	s.t.Helper()
	if !s.Get(path, &object) || object.DeletionTimestamp != nil {
		s.t.Fatalf("%s has been deleted", path)
	}
	return object
}

// addOwned does what an operator would: it makes an object of the core group with an owner reference.
func (s *site) addOwned(ownerPath, kind, name string) {
	s.t.Helper()
	owner, rest := s.at(ownerPath), ""
	if kind == "PersistentVolumeClaim" {
		rest = "spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	}
	reference := fmt.Sprintf("%s, ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", name, owner.APIVersion, owner.Kind, owner.Name, owner.UID)
	s.Send(http.MethodPost, "/api/v1/namespaces/"+owner.Namespace+"/"+strings.ToLower(kind)+"s", object(kind, reference, rest))
}

func (s *site) volume(suffix, spec string) string {
	s.removeAtEnd("/api/v1/persistentvolumes/" + s.Namespace + suffix)
	return object("PersistentVolume", s.Namespace+suffix, "spec: {"+flow("storageClassName: "+s.Namespace+suffix, "capacity: {storage: 1Gi}",
		"accessModes: [ReadWriteOnce, ReadWriteMany]", "hostPath: {path: /srv/"+s.Namespace+"}", spec)+"}")
}

func (s *site) claimOf(name, suffix, size string) string {
	return object("PersistentVolumeClaim", name, "spec: {storageClassName: "+s.Namespace+suffix+", accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}")
}

func (s *site) awaitBound(name string) {
	s.t.Helper()
	cluster.Eventually(s.t, "the binding of "+name, func() bool {
		return fetch[corev1.PersistentVolumeClaim](s, claims, name).Status.Phase == corev1.ClaimBound
	})
}

func TestANamespaceOrCRDDoesNotTakeDeclaredObjectsAlong(t *testing.T) {
	s := newSite(t)
	own := object("Namespace", s.Namespace+"-own", "")
	inside := object("ConfigMap", "a, namespace: "+s.Namespace+"-own", "")
	s.removeAtEnd("/api/v1/namespaces/" + s.Namespace + "-own")
	s.removeAtEnd(s.crdPath())
	s.deploy(documents(own, inside, s.databaseCRD(), s.database("db")), noWait, allowLoss)

	s.configure(documents(inside, s.databaseCRD(), s.database("db")), noWait, allowLoss)
	s.tf.PlanFails("still needed", "ConfigMap/"+s.Namespace+"-own/a, which the definition still declares")
	s.configure(documents(own, inside, s.database("db"), s.database("new")), noWait, allowLoss)
	s.tf.PlanFails("/db, which the definition still declares", "/new, which the definition still declares")

	audit := s.Audit()
	s.configure(documents(own, inside, s.databaseCRD(), s.database("db"), configMap("b", "b")), noWait, allowLoss)
	s.tf.Plan()
	if lists := slices.DeleteFunc(audit.Requests(), func(r cluster.KubeRequest) bool { return r.Verb != "list" }); len(lists) > 0 {
		t.Fatalf("a plan that deletes nothing asked for %v", lists)
	}
}

func TestAClaimThatAnObjectOwnsIsStoredData(t *testing.T) {
	s := newSite(t)
	s.installCRD()
	release := func(name string) string { return documents(configMap("a", "a"), s.database(name)) }
	s.deploy(release("db"), noWait)
	s.addOwned(s.databasePath("db"), "ConfigMap", "between")
	s.addOwned(s.path("configmaps", "between"), "PersistentVolumeClaim", "data")
	s.addOwned(s.path("configmaps", "a"), "Secret", "generated")
	uid := s.at(s.databasePath("db")).UID

	s.configure(release("renamed"), noWait)
	s.tf.PlanFails(s.key("PersistentVolumeClaim", "data"), "allow_data_loss")

	s.configure(release("db"), noWait)
	s.tf.Run("taint", address).ExpectExit(0)
	s.tf.Plan().ExpectWarning(s.key("Secret", "generated")).ExpectNot(s.key("PersistentVolumeClaim", "data"))
	s.tf.Apply(tfcli.PlanFile).ExpectWarning("The replace keeps stored data", s.key("PersistentVolumeClaim", "data"))
	expect(t, "the database", s.at(s.databasePath("db")).UID, uid)

	blind := s.RestrictedUser(`[{apiGroups: ["", ` + s.group() + `], resources: [configmaps, databases], verbs: [get, create, patch, delete]}]`)
	s.tf.Config(blind.ProviderBlock(), s.resource("app", release("renamed"), noWait))
	s.tf.PlanFails("cannot list persistentvolumeclaims", "allow_data_loss")

	s.configure(release("renamed"), noWait, allowLoss)
	s.tf.Plan().ExpectWarning(s.key("PersistentVolumeClaim", "data"), s.key("ConfigMap", "between"))
	s.tf.Apply(tfcli.PlanFile)
	expect(t, "the old database exists", s.Get(s.databasePath("db"), nil), false)
}

func TestAClaimThatAppearsAfterThePlanIsNotDeleted(t *testing.T) {
	s := newSite(t)
	s.deploy(documents(configMap("a", "a"), configMap("b", "b")))
	s.configure(configMap("a", "a"))
	s.tf.Plan()
	s.addOwned(s.path("configmaps", "b"), "PersistentVolumeClaim", "data")
	s.tf.Run("apply", tfcli.PlanFile).ExpectExit(1).ExpectError(s.key("PersistentVolumeClaim", "data"))
	s.at(s.path("configmaps", "b"))
}

func TestARollbackKeepsAnObjectThatHasGainedAClaim(t *testing.T) {
	s := newSite(t)
	arguments := []string{strictWait, allowLoss, "rollback_on_failure = true"}
	s.deploy(configMap("a", "a"), arguments...)
	s.configure(documents(configMap("a", "b"), configMap("holder", "a"), workload{name: "web", container: crashing + ", " + reading("gate")}.String()), arguments...)
	apply := s.tf.StartApply()
	cluster.Eventually(t, "the write", func() bool { return s.exists("deployments", "web") })
	s.addOwned(s.path("configmaps", "holder"), "PersistentVolumeClaim", "data")
	s.Apply(configMap("gate", "open"))
	apply.Wait().ExpectError("Rolled back", s.key("PersistentVolumeClaim", "data"))
	s.at(s.path("configmaps", "holder"))
	expect(t, "the Deployment exists", s.exists("deployments", "web"), false)
}

func TestADestroySparesWhatHoldsOtherPeoplesObjects(t *testing.T) {
	s := newSite(t)
	own := s.Namespace + "-own"
	s.removeAtEnd("/api/v1/namespaces/" + own)
	s.removeAtEnd(s.crdPath())
	release := documents(object("Namespace", own, ""), object("ConfigMap", "ours, namespace: "+own, ""), s.databaseCRD(), s.database("ours"))
	s.deploy(release, noWait)
	s.Send(http.MethodPost, s.databasePath(""), s.database("theirs"))
	s.Send(http.MethodPost, "/api/v1/namespaces/"+own+"/secrets", object("Secret", "theirs", ""))

	s.tf.Plan("-destroy").ExpectWarning("The destroy spares", "Secret/"+own+"/theirs", s.Namespace+"/theirs").ExpectNot("/ours, which", "kube-root-ca")
	s.tf.Apply(tfcli.PlanFile).ExpectWarning("Not deleted", "Secret/"+own+"/theirs", s.Namespace+"/theirs")
	s.at(s.databasePath("theirs"))
	s.at(s.crdPath())
	s.at("/api/v1/namespaces/" + own)
	expect(t, "ours exist", s.Get(s.databasePath("ours"), nil) || s.Get("/api/v1/namespaces/"+own+"/configmaps/ours", nil), false)

	s.deploy(release, noWait, allowLoss)
	s.tf.Plan("-destroy").ExpectWarning("takes other objects", s.Namespace+"/theirs")
	s.tf.Apply(tfcli.PlanFile)
	expect(t, "the CRD exists", s.Get(s.crdPath(), nil), false)
}

func TestAUserWhoMayNotListLeavesTheNamespace(t *testing.T) {
	s := newSite(t)
	own, rbac := s.Namespace+"-own", "/apis/rbac.authorization.k8s.io/v1/"
	user := s.RestrictedUser("[]")
	s.Send(http.MethodPost, rbac+"clusterroles", "metadata: {name: "+own+`}
rules: [{apiGroups: [""], resources: [namespaces], verbs: [get, create, patch, delete]}]`)
	s.Send(http.MethodPost, rbac+"clusterrolebindings", fmt.Sprintf("metadata: {name: %[1]s}\nroleRef: {kind: ClusterRole, name: %[1]s}\nsubjects: [{kind: User, name: %[2]q}]", own, user.User))
	for _, path := range []string{rbac + "clusterroles/", rbac + "clusterrolebindings/", "/api/v1/namespaces/"} {
		s.removeAtEnd(path + own)
	}
	s.tf.Config(user.ProviderBlock(), s.resource("app", object("Namespace", own, "")))
	s.tf.Apply()
	s.tf.Destroy().ExpectWarning("Not deleted", "cannot list")
	s.at("/api/v1/namespaces/" + own)
}

func TestArgoCDsKeepOptions(t *testing.T) {
	s := newSite(t)
	with := func(name, options string) string {
		return object("Secret", name+`, annotations: {argocd.argoproj.io/sync-options: "`+options+`"}`, "")
	}
	staying := documents(with("destroy-delete", "Validate=false, Delete=false"), with("destroy-prune", "Prune=false"))
	s.deploy(documents(staying, with("leave-delete", "Delete=false"), with("leave-prune", "Prune=false")))
	s.deploy(staying)
	s.tf.Destroy()
	for name, kept := range map[string]bool{"destroy-delete": true, "destroy-prune": false, "leave-delete": false, "leave-prune": true} {
		expect(t, name+" exists", s.exists("secrets", name), kept)
	}
	s.deploy(staying)
}

func TestEndpointsOutlastTheirServicesRecreation(t *testing.T) {
	s := newSite(t)
	endpoints := func(name string) string {
		return object("Endpoints", name, "subsets: [{addresses: [{ip: 192.0.2.9}], ports: [{port: 5432}]}]")
	}
	services := func(spec string) string {
		spec = "spec: {" + flow("ports: [{port: 5432}]", spec) + "}"
		return documents(object("Service", "ours", spec), object("Service", "theirs", spec))
	}
	s.deploy(documents(services(""), endpoints("ours, "+wave(-1))), quickWait)
	s.Send(http.MethodPost, "/api/v1/namespaces/"+s.Namespace+"/endpoints", endpoints("theirs"))

	s.configure(documents(services("clusterIP: None"), endpoints("ours, "+wave(-1))), quickWait)
	s.tf.Plan().ExpectWarning(s.key("Endpoints", "ours"), s.key("Endpoints", "theirs"))
	s.tf.Apply(tfcli.PlanFile)
	for _, name := range []string{"ours", "theirs"} {
		expect(t, "the subsets of "+name, len(fetch[struct{ Subsets []struct{} }](s, "endpoints", name).Subsets), 1)
	}
	s.tf.ExpectEmptyPlan()
	s.configure(endpoints("ours, "+wave(-1)), quickWait)
	s.tf.PlanFails(s.key("Endpoints", "ours") + ", which the definition still declares")
}

func TestAnAggregatedRoleStaysDeleted(t *testing.T) {
	s := newSite(t)
	role := func(suffix, metadata, rest string) string {
		return "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {" + flow("name: "+s.Namespace+suffix, metadata) + "}\n" + rest + "\n"
	}
	label := "{part-of: " + s.Namespace + "}"
	s.deploy(documents(
		role("-part", "labels: "+label, `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`),
		role("", "", "aggregationRule: {clusterRoleSelectors: [{matchLabels: "+label+"}]}")))
	audit := s.Audit()
	s.tf.Destroy()
	expect(t, "the first to be deleted", audit.Writes()[0].Name, s.Namespace)
	expect(t, "the role exists", s.Get("/apis/rbac.authorization.k8s.io/v1/clusterroles/"+s.Namespace, nil), false)
}

func TestAVolumeKeepsItsBinding(t *testing.T) {
	s := newSite(t)
	reserved := func(name string) string { return "claimRef: {namespace: " + s.Namespace + ", name: " + name + "}" }
	data := s.claimOf("data", "", "1Gi")
	s.deploy(documents(s.volume("", reserved("data")), data), noWait)
	s.awaitBound("data")

	s.configure(documents(s.volume("", reserved("other")), data), noWait)
	s.tf.PlanFails("is bound to " + s.key("PersistentVolumeClaim", "data"))
	s.configure(data, noWait, allowLoss)
	s.tf.PlanFails(s.key("PersistentVolumeClaim", "data") + ", which is bound to it")

	s.deploy(documents(s.volume("", ""), data, s.claimOf("other", "", "1Gi")), noWait)
	var volume corev1.PersistentVolume
	s.Get("/api/v1/persistentvolumes/"+s.Namespace, &volume)
	expect(t, "the volume has its claim", volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == s.meta(claims, "data").UID, true)
	s.tf.ExpectEmptyPlan()

	s.deploy(documents(s.volume("", "persistentVolumeReclaimPolicy: Delete"), data), noWait, allowLoss)
	s.configure(s.volume("", "persistentVolumeReclaimPolicy: Delete"), noWait, allowLoss)
	s.tf.PlanFails("whose reclaim policy is not Retain")

	s.deploy(documents(s.volume("", ""), data), noWait)
	s.change("recreate", documents(s.volume("", ""), strings.Replace(data, "Once", "Many", 1)), noWait, allowLoss)
	s.awaitBound("data")
	s.tf.Destroy().ExpectNot("Not deleted")
}

func TestAClaimInUseIsNotDeleted(t *testing.T) {
	s := newSite(t)
	web := func(replicas string) string {
		return workload{name: "web", spec: "replicas: " + replicas, container: "volumeMounts: [{name: v, mountPath: /data}]",
			pod: "terminationGracePeriodSeconds: 0, volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"}.String()
	}
	volumes := documents(s.volume("-a", ""), s.volume("-b", ""))
	s.deploy(documents(volumes, s.claimOf("data", "-a", "1Gi"), web("1")), quickWait)

	s.configure(documents(volumes, s.claimOf("data", "-b", "1Gi"), web("1")), quickWait, allowLoss)
	s.tf.PlanFails(s.key("Deployment", "web")+", which mounts it", "scale it to 0")
	s.configure(documents(volumes, web("1")), quickWait, allowLoss)
	s.tf.PlanFails(s.key("Deployment", "web") + ", which mounts it")

	s.deploy(documents(volumes, s.claimOf("data", "-a", "1Gi"), web("0")), quickWait)
	s.awaitPods("web", 0)
	s.change("recreate", documents(volumes, s.claimOf("data", "-b", "1Gi"), web("1")), quickWait, allowLoss)
	expect(t, "the volume", fetch[corev1.PersistentVolumeClaim](s, claims, "data").Spec.VolumeName, s.Namespace+"-b")
}

// A dry run counts the old object against the quota too, so it cannot show that the new one alone exceeds it.
func (s *site) forbidNodePorts() {
	s.Apply(object("ResourceQuota", "ports", `spec: {hard: {services.nodeports: "0"}}`))
	cluster.Eventually(s.t, "the quota", func() bool { return len(fetch[corev1.ResourceQuota](s, "resourcequotas", "ports").Status.Used) > 0 })
}

func TestARefusedSuccessorsPredecessorIsPutBack(t *testing.T) {
	s := newSite(t)
	s.forbidNodePorts()
	headless := object("Service", "web", "spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}")
	s.deploy(headless, noWait)
	s.configure(strings.Replace(headless, "clusterIP: None", "type: NodePort", 1), noWait)
	s.tf.ApplyFails("exceeded quota", "was put back").ExpectNot("nothing had been written")
	expect(t, "clusterIP", fetch[corev1.Service](s, "services", "web").Spec.ClusterIP, "None")
	s.configure(headless, noWait)
	s.tf.Apply()
	s.tf.ExpectEmptyPlan()
}

func TestAReplaceWhoseCreateIsRefusedPutsTheAppBack(t *testing.T) {
	s := newSite(t)
	s.forbidNodePorts()
	release := func(value, kind string) string {
		return documents(configMap("settings", value), object("Service", "web", "spec: {type: "+kind+", selector: {app: web}, ports: [{port: 80}]}"),
			workload{name: "web", pod: "terminationGracePeriodSeconds: 0", container: reading("settings")}.String())
	}
	s.deploy(release("old", "ClusterIP"), quickWait)
	s.tf.Run("taint", address).ExpectExit(0)
	s.configure(release("new", "NodePort"), quickWait)
	s.tf.ApplyFails("exceeded quota", "put back with its old definition: the app is deployed")
	s.awaitPods("web", 1)
	expect(t, "the setting", fetch[corev1.ConfigMap](s, "configmaps", "settings").Data["VALUE"], "old")

	s.tf.Run("untaint", address).ExpectExit(0)
	s.configure(release("old", "ClusterIP"), quickWait)
	s.tf.ExpectEmptyPlan()
}

func TestALeavingAutoscalerGoesBeforeTheCountIsWritten(t *testing.T) {
	s := newSite(t)
	autoscaler := "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\n" +
		"spec: {minReplicas: 2, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}\n"
	s.deploy(documents(workload{name: "web", pod: "schedulerName: nobody"}.String(), autoscaler), noWait)
	audit := s.Audit()
	s.deploy(workload{name: "web", spec: "replicas: 1", pod: "schedulerName: nobody"}.String(), noWait)
	expect(t, "the first write", audit.Writes()[0].Resource, "horizontalpodautoscalers")
	s.tf.ExpectEmptyPlan()
}

// State keeps the old token if the app was deleted by hand and its next create is killed.
func TestTheAdviceAfterAKilledSecondCreateWorks(t *testing.T) {
	s := newSite(t)
	release := func(value string) string {
		return documents(configMap("a", value), workload{name: "web", pod: "schedulerName: nobody"}.String())
	}
	s.deploy(release("a"), noWait)
	saved := s.tf.Read("terraform.tfstate")
	s.Kubectl("delete", "configmap/a", "deployment/web")
	s.tf.Apply()
	s.tf.Write("terraform.tfstate", saved)

	s.configure(release("b"), noWait)
	s.tf.ApplyFails("terraform state rm")
	s.tf.Run("state", "rm", address).ExpectExit(0)
	s.tf.Write("import.tf", importBlock(printedID(t, s.tf.ApplyFails("already exist"))))
	s.tf.Apply()
	expect(t, "the value", fetch[corev1.ConfigMap](s, "configmaps", "a").Data["VALUE"], "b")
	s.tf.ExpectEmptyPlan()
}

func TestAReplaceThatIsRefusedOnlyAfterItsPlanPutsTheAppBack(t *testing.T) {
	s := newSite(t)
	web := func(container string) string {
		return object("Pod", "web", "spec: {terminationGracePeriodSeconds: 0, containers: [{"+flow("name: app", "image: "+cluster.Image, container)+"}]}")
	}
	s.deploy(web(""), quickWait)
	s.tf.Run("taint", address).ExpectExit(0)
	s.configure(web("securityContext: {privileged: true}"), quickWait)
	s.tf.Plan()
	s.Kubectl("label", "namespace", s.Namespace, "pod-security.kubernetes.io/enforce=baseline")
	s.tf.Run("apply", tfcli.PlanFile).ExpectExit(1).ExpectError("violates PodSecurity", "put back with its old definition", "terraform untaint")
	expect(t, "the pod's phase", fetch[corev1.Pod](s, "pods", "web").Status.Phase, corev1.PodRunning)
}
