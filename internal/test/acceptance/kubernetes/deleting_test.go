package kubernetes

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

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
	plan := s.tf.Plan()
	plan.ExpectWarning(s.key("Endpoints", "ours"), s.key("Endpoints", "theirs"))
	expect(t, "the action", plan.Change(address).After.LastChange.Objects[s.key("Endpoints", "ours")], "recreate")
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

func TestAKeptObjectIsNotCollectedWithItsOwner(t *testing.T) {
	s := newSite(t)
	s.deploy(documents(configMap("owner", "a"), configMap("plain", "a"), object("Secret", "kept, "+keep, "")))
	s.Send(http.MethodPatch, s.path("secrets", "kept"),
		fmt.Sprintf(`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": %q}]}}`, s.meta("configmaps", "owner").UID))
	s.tf.Destroy().ExpectWarning("Not deleted", s.key("Secret", "kept"))
	s.at(s.path("configmaps", "owner"))
	expect(t, "the other ConfigMap exists", s.exists("configmaps", "plain"), false)
}

// Pods, and the claims of a StatefulSet, are the app's own although no definition declares them.
func TestANamespaceWithOnlyTheAppsOwnGoes(t *testing.T) {
	s := newSite(t)
	own := s.Namespace + "-own"
	s.removeAtEnd("/api/v1/namespaces/" + own)
	in := "namespace: " + own
	s.deploy(documents(object("Namespace", own, ""), object("Service", "web, "+in, "spec: {selector: {app: web}, ports: [{port: 80}]}"),
		workload{name: "web", metadata: in, pod: "terminationGracePeriodSeconds: 0"}.String(),
		workload{kind: "StatefulSet", name: "db", metadata: in,
			spec: "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"}.String()), noWait)
	cluster.Eventually(t, "the claim and the Endpoints", func() bool {
		return s.Get("/api/v1/namespaces/"+own+"/"+claims+"/data-db-0", nil) && s.Get("/api/v1/namespaces/"+own+"/endpoints/web", nil)
	})
	s.tf.Plan("-destroy").ExpectWarning("PersistentVolumeClaim/"+own+"/data-db-0, with its data").ExpectNot("spares", "ReplicaSet/")
	s.tf.Apply(tfcli.PlanFile).ExpectNot("Not deleted")
	expect(t, "the Namespace exists", s.Get("/api/v1/namespaces/"+own, nil), false)
}

func TestAUserWhoMayNotListLeavesWhatABuiltInObjectOwns(t *testing.T) {
	s := newSite(t)
	s.deploy(documents(configMap("a", "a"), configMap("holder", "a")))
	s.addOwned(s.path("configmaps", "holder"), "PersistentVolumeClaim", "data")
	blind := s.RestrictedUser(`[{apiGroups: [""], resources: [configmaps], verbs: [get, patch, delete]}]`)
	s.tf.Config(blind.ProviderBlock(), s.resource("app", configMap("a", "a")))
	s.tf.Apply()
	expect(t, "the holder exists", s.exists("configmaps", "holder"), false)
	expect(t, "the claim's owners", len(s.at(s.path(claims, "data")).OwnerReferences), 0)
}
