package kubernetes

import (
	"fmt"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

func TestDebtHoldsUntilTheReaderRestarts(t *testing.T) {
	const reader, config = "Deployment/shop/web", "ConfigMap/shop/web"
	web := func(uid, restartedAt string) *liveObject {
		return liveOf(t, kubeapi.Deployments, "name: web, uid: "+uid,
			fmt.Sprintf("spec: {template: {metadata: {annotations: {%s: %q}}}}", restartedAtAnnotation, restartedAt))
	}
	written := &liveObject{tree: definition.Object{}}
	if err := markDebts(written.tree, map[string]string{reader: incarnation(web("a", "monday"))}); err != nil {
		t.Fatal(err)
	}

	var notes memo
	notes.hear(config, written)
	if !notes.owes(reader, web("a", "monday")) {
		t.Error("a reader that has not restarted owes nothing")
	}
	if notes.owes(reader, web("a", "tuesday")) || notes.owes(reader, web("b", "monday")) {
		t.Error("a reader that has restarted, or was made again, still owes")
	}

	delete(notes.Debts, reader)
	saved := readMemo(app.WriteMemo(notes))
	if saved.hear(config, written); saved.owes(reader, web("a", "monday")) {
		t.Error("a settled debt came back")
	}
}
