package lifecycle

import (
	"testing"
)

func TestATitleNamesTheObjectsOfItsText(t *testing.T) {
	const id = "ClusterRole/system:web,Deployment/a/web,Deployment/a/web2"
	for detail, want := range map[string]string{
		"Deployment/a/web2 keeps its pods.":            "Title: Deployment/a/web2",
		"In Deployment/a/web: a key.":                  "Title: Deployment/a/web",
		"  Deployment/a/web:spec.replicas (1 -> 2)":    "Title: Deployment/a/web",
		"It is about ClusterRole/system:web.":          "Title: ClusterRole/system:web",
		"Deployment/a/web, Deployment/a/web2 are held": "Title: Deployment/a/web, Deployment/a/web2",
		"Deployment/a/web3 is someone else's.":         "Title",
	} {
		if got := Title(id, "Title", detail); got != want {
			t.Errorf("%q: got %q, want %q", detail, got, want)
		}
	}
}
