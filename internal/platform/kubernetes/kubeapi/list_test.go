package kubeapi

import (
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const listedDeployment = `{"metadata":{"name":"web","namespace":"shop","uid":"u","resourceVersion":"1","generation":1,"labels":{"app":"web"},
"managedFields":[{"manager":"appdeploy","operation":"Apply","apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:replicas":{},
"f:selector":{},"f:template":{"f:metadata":{"f:labels":{"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"app\"}":{".":{},"f:image":{},"f:name":{}}}}}}}}]},
"spec":{"replicas":2,"selector":{"matchLabels":{"app":"web"}},"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxSurge":"25%","maxUnavailable":"25%"}},
"template":{"metadata":{"labels":{"app":"web"}},"spec":{"containers":[{"name":"app","image":"app:1","imagePullPolicy":"IfNotPresent","resources":{}}],
"dnsPolicy":"ClusterFirst","restartPolicy":"Always","securityContext":{}}}},
"status":{"observedGeneration":1,"replicas":2,"readyReplicas":2,"conditions":[{"type":"Available","status":"True","reason":"MinimumReplicasAvailable"}]}}`

// BenchmarkList compares this package's list of 500 Deployments with that of client-go's dynamic client.
func BenchmarkList(b *testing.B) {
	body := `{"apiVersion":"apps/v1","kind":"DeploymentList","metadata":{},"items":[` + strings.Repeat(listedDeployment+",", 499) + listedDeployment + "]}"
	client := serve(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		reply(w, http.StatusOK, body)
	}))
	b.Run("raw", func(b *testing.B) {
		for b.Loop() {
			if objects, err := client.List(b.Context(), Deployments, "shop", Filter{}); err != nil || len(objects) != 500 {
				b.Fatal(len(objects), err)
			}
		}
	})
	b.Run("dynamic", func(b *testing.B) {
		other, err := dynamic.NewForConfigAndClient(&rest.Config{Host: client.Host(), QPS: -1}, client.rest.Client)
		if err != nil {
			b.Fatal(err)
		}
		deployments := other.Resource(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}).Namespace("shop")
		for b.Loop() {
			if list, err := deployments.List(b.Context(), metav1.ListOptions{}); err != nil || len(list.Items) != 500 {
				b.Fatal(err)
			}
		}
	})
}
