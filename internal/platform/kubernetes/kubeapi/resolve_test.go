package kubeapi

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
)

var widgets = Resource{"example.com", "v2", "Widget", "widgets", true}

func discovery(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/apis":
		reply(w, http.StatusOK, `{"kind":"APIGroupList","groups":[{"name":"example.com","versions":[{"version":"v2"}]}]}`)
	case "/apis/example.com/v2":
		reply(w, http.StatusOK, `{"kind":"APIResourceList","resources":[
			{"name":"widgets/status","kind":"Widget","namespaced":true},{"name":"widgets","kind":"Widget","namespaced":true}]}`)
	default:
		http.NotFound(w, r)
	}
}

func TestResolve(t *testing.T) {
	client := serve(t, http.HandlerFunc(discovery))
	if got, err := client.Resolve(t.Context(), "example.com/v2", "Widget"); got != widgets {
		t.Errorf("got %v, %v", got, err)
	}
	for name, want := range map[string]Resource{"Widget.example.com": widgets, "deployment": Deployments, "cronjobs.batch": CronJobs} {
		if got, err := client.ResolveKind(t.Context(), name); got != want {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	for _, want := range []UnknownKindError{
		{APIVersion: "example.com/v1", Kind: "Widget", ServedAs: "example.com/v2"},
		{APIVersion: "example.com/v2", Kind: "Gadget"},
		{APIVersion: "serving.example.org/v1", Kind: "Service"},
		{APIVersion: "extensions/v1beta1", Kind: "Deployment", ServedAs: "apps/v1"},
	} {
		_, err := client.Resolve(t.Context(), want.APIVersion, want.Kind)
		if got, ok := errors.AsType[*UnknownKindError](err); !ok || *got != want {
			t.Errorf("%+v: got %v", want, err)
		}
	}
}

func TestProxysNotFoundIsNoProofOfAnUnknownKind(t *testing.T) {
	_, err := serve(t, http.NotFoundHandler()).Resolve(t.Context(), "example.com/v2", "Widget")
	if _, unknown := errors.AsType[*UnknownKindError](err); unknown || err == nil {
		t.Errorf("got %v", err)
	}
}

func TestResolveWaitsForAKindJustDefined(t *testing.T) {
	var lookUps atomic.Int32
	client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPatch:
			reply(w, http.StatusOK, `{"metadata":{"name":"widgets.example.com"}}`)
		case lookUps.Add(1) > 4:
			discovery(w, r)
		case r.URL.Path == "/apis":
			reply(w, http.StatusOK, `{"kind":"APIGroupList"}`)
		default:
			http.NotFound(w, r)
		}
	}))
	if _, err := client.Apply(t.Context(), CRDs.Ref("", "widgets.example.com"), []byte("{}"), WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	if got, err := client.Resolve(t.Context(), "example.com/v2", "Widget"); got != widgets {
		t.Errorf("got %v, %v", got, err)
	}
}
