package kubestatus

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// The test plays a controller that, like many, tells which generation it saw only in its conditions.
func TestCustomKindWaitsForItsController(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	group := k.Namespace + ".example.com"
	crd := fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: certificates.%s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Certificate, plural: certificates}, versions: [{name: v1, served: true, storage: true,
    subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group)
	certificate := func(name, issuer string) string {
		return fmt.Sprintf("{apiVersion: %s/v1, kind: Certificate, metadata: {name: %s}, spec: {issuer: %s}}", group, name, issuer)
	}
	path := "/apis/" + group + "/v1/namespaces/" + k.Namespace + "/certificates/web"
	// Nothing ever reports on the second one, which must not hold up the wait for good.
	release := func(issuer string) *tfcli.Process {
		w.Config(k.ProviderBlock(), resource("web", k.Namespace, documents(crd, certificate("web", issuer), certificate("passive", "none")), ""))
		audit, apply := k.Audit(), w.StartApply()
		cluster.Eventually(t, "the wait's second look", func() bool {
			requests := slices.DeleteFunc(audit.Requests(), func(r cluster.KubeRequest) bool { return r.Resource != "certificates" })
			slices.Reverse(requests)
			select {
			case <-apply.Done():
				t.Fatalf("the apply did not wait for the controller: %s", apply.Wait())
			default:
			}
			return slices.IndexFunc(requests, cluster.KubeRequest.Write) > 2
		})
		return apply
	}
	report := func(generation int, condition, message string) {
		k.Send(http.MethodPatch, path+"/status", fmt.Sprintf(
			`{"status": {"conditions": [{"type": %q, "status": "True", "observedGeneration": %d, "message": %q}]}}`, condition, generation, message))
	}

	apply := release("first")
	report(1, "Ready", "issued")
	apply.Wait().ExpectExit(0)

	apply = release("missing")
	report(2, "Stalled", "no such issuer")
	apply.Wait().ExpectError("no such issuer")

	apply = release("second")
	report(3, "Ready", "issued")
	apply.Wait().ExpectExit(0)
	w.ExpectEmptyPlan()
}
