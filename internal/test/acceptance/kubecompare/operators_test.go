package kubecompare_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// An operator that adds its finalizer with an update writes the whole spec again, through its own types.
func TestAnOperatorsRespellingIsNotDrift(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	group := k.Namespace + ".example.com"
	path := "/apis/" + group + "/v1/namespaces/" + k.Namespace + "/caches/web?fieldManager="
	f := newFleet(t, k, noWait)
	f.define(map[string]string{"cache": unique(readFiles(t, "testdata/custom/nulls.yaml")["nulls"], k.Namespace) + "---\n" +
		object(group+"/v1", "Cache", "web", "spec: {image: '1.10', cpu: 1, memory: 1024Mi, renewBefore: 360h, paused: false, hosts: [], tolerations: [{key: a, value: ''}]}")})
	f.Apply()
	k.Send(http.MethodPatch, path+"operator", `{"spec": {"cpu": "1", "memory": "1Gi", "renewBefore": "360h0m0s", "paused": null, "hosts": null, "tolerations": [{"key": "a"}]}}`)
	f.expectUnchanged(t, "as the operator spells it")

	k.Send(http.MethodPatch, path+"kubectl-edit", `{"spec": {"image": "1.1", "memory": "1G", "renewBefore": "36h0m0s", "paused": true}}`)
	var drift []string
	for _, field := range slices.Sorted(maps.Keys(f.Plan().ExpectAction(address("cache"), "update").After.LastChange.Fields)) {
		drift = append(drift, field[strings.LastIndexByte(field, '.')+1:])
	}
	if want := []string{"image", "memory", "paused", "renewBefore"}; !slices.Equal(drift, want) {
		t.Errorf("drift at %q, want %q", drift, want)
	}
	f.Apply(tfcli.PlanFile)
	const want = "1.10 1024Mi false 360h"
	if live := k.Kubectl("get", "caches."+group, "web", "--output=jsonpath={.spec.image} {.spec.memory} {.spec.paused} {.spec.renewBefore}"); live != want {
		t.Errorf("the repair left %q, want %q", live, want)
	}
}

func TestNullsInACustomKind(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	text := unique(readFiles(t, "testdata/custom/nulls.yaml")["nulls"], k.Namespace)
	f := newFleet(t, k, noWait)
	const pruned = `"mode":"auto","tolerations":[{"key":"a"}],"values":{"empty":{},"resources":null}}`
	for _, step := range []struct{ image, want string }{{"", "{" + pruned}, {"a", `{"image":"a",` + pruned}, {"null", "{" + pruned}} {
		f.define(map[string]string{"cache": strings.Replace(text, "  image:\n", "  image: "+step.image+"\n", 1)})
		f.Apply()
		var live struct{ Spec json.RawMessage }
		k.Get("/apis/"+k.Namespace+".example.com/v1/namespaces/"+k.Namespace+"/caches/blanks", &live)
		if string(live.Spec) != step.want {
			t.Errorf("the spec is %s, want %s", live.Spec, step.want)
		}
		f.expectUnchanged(t, "with nulls")
	}
}

func TestAnInjectedAuthorityIsKept(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	bundle, hook := unique(readFiles(t, "testdata/kinds/bundle.yaml")["bundle"], k.Namespace), "validatingwebhookconfiguration/"+k.Namespace+"-bundle"
	f := newFleet(t, k, noWait)
	f.define(map[string]string{"bundle": bundle})
	f.Apply()
	k.Kubectl("patch", hook, "--field-manager=injector", "--patch", `{"webhooks": [{"name": "validate.example.com", "clientConfig": {"caBundle": "YWJj"}}]}`)
	k.Kubectl("patch", "secret/hook-certificate", "--field-manager=injector", "--patch", `{"data": {"tls.crt": "YWJj"}}`)
	f.expectUnchanged(t, "with the injected certificates")

	f.define(map[string]string{"bundle": strings.Replace(bundle, "path: /validate", "path: /v2", 1)})
	f.Apply()
	if live := k.Kubectl("get", hook, "--output=jsonpath={..caBundle} {..service.path}"); live != "YWJj /v2" {
		t.Errorf("the update left %q", live)
	}
}
