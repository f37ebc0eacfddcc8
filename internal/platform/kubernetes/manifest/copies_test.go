package manifest

import (
	"slices"
	"testing"

	"terraform-provider-appdeploy/internal/definition"
)

func TestCopiesOfASecretAreFoundAndReferencesAreNot(t *testing.T) {
	documents, err := definition.Parse(`
{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: aHVudGVyMg==}, stringData: {user: orders, port: "5432"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {username: orders, port: "5432", url: "db://x:hunter2@db"}}
---
apiVersion: example.com/v1
kind: Gadget
metadata: {name: app, labels: {a: orders}, annotations: {meta.helm.sh/release-name: orders, name: hunter2}}
spec: {dbName: orders, namespace: orders, selector: {matchExpressions: [{values: [orders]}]}, podLabels: {a: orders}, login: hunter2}
`)
	if err != nil {
		t.Fatal(err)
	}
	var objects []definition.Object
	for _, document := range documents {
		objects = append(objects, objectAt(document.Root))
	}
	var got []string
	for _, object := range objects {
		for _, path := range SecretValuesOf(objects).CopiesIn(object) {
			got = append(got, path.String())
		}
	}
	want := []string{"data.url", "data.username", "metadata.annotations.name", "spec.login"}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
