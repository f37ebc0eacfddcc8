package cluster

import (
	"net/http"
	"strings"
	"testing"
)

func TestKubernetesRunsAPodAndServesItsLog(t *testing.T) {
	t.Parallel()
	k := Kubernetes(t)
	k.Kubectl("run", "greeter", "--image="+OtherImage, "--restart=Never", "--", "echo", "hello")
	Eventually(t, "the pod's log", func() bool {
		log, _ := k.TryKubectl("", "logs", "greeter")
		return log == "hello\n"
	})
	if uids := k.PodUIDs("run=greeter"); len(uids) != 1 {
		t.Errorf("pods = %v, want one", uids)
	}
}

// Every "no write" in the acceptance tests rests on the audit seeing the writes that do happen.
func TestAuditSeesOnlyTheWritesOfItsOwnTest(t *testing.T) {
	t.Parallel()
	k, other := Kubernetes(t), Kubernetes(t)
	path := "/api/v1/namespaces/" + k.Namespace + "/configmaps"
	k.check(k.api.call(k.Token, http.MethodPost, path, "metadata: {name: earlier}", nil))

	audit := k.Audit()
	k.check(k.api.call(k.Token, http.MethodGet, path, "", nil))
	k.check(k.api.call(k.Token, http.MethodPost, path+"?dryRun=All", "metadata: {name: dry}", nil))
	k.check(k.api.call(other.Token, http.MethodPost, path, "metadata: {name: foreign}", nil))
	k.Send(http.MethodPost, path, "metadata: {name: setup}")
	k.check(k.api.call(k.Token, http.MethodPost, path, "metadata: {name: ours}", nil))

	if requests := audit.Requests(); len(requests) != 3 {
		t.Errorf("requests = %v, want a list, a dry run and a create", requests)
	}
	if writes := audit.Writes(); len(writes) != 1 || writes[0].Name != "ours" {
		t.Errorf("writes = %v, want only the create of ours", writes)
	}
}

func TestRestrictedUserHasOnlyItsRules(t *testing.T) {
	t.Parallel()
	k := Kubernetes(t)
	user := k.RestrictedUser(`[{apiGroups: [""], resources: [configmaps], verbs: [list]}]`)
	list := func(resource string) error {
		return k.api.call(user.Token, http.MethodGet, "/api/v1/namespaces/"+k.Namespace+"/"+resource, "", nil)
	}
	Eventually(t, "the granted right", func() bool { return list("configmaps") == nil })
	if err := list("secrets"); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("listing secrets gave %v, want 403", err)
	}
}
