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
	if err := markRestartsDue(written.tree, map[string]string{reader: restartID(web("a", "monday"))}); err != nil {
		t.Fatal(err)
	}

	var notes memo
	notes.readRestartNote(config, written)
	if !notes.needsRestart(reader, web("a", "monday")) {
		t.Error("a reader that has not restarted needsRestart nothing")
	}
	if notes.needsRestart(reader, web("a", "tuesday")) || notes.needsRestart(reader, web("b", "monday")) {
		t.Error("a reader that has restarted, or was made again, still needsRestart")
	}

	delete(notes.RestartsDue, reader)
	saved := readMemo(app.WriteMemo(notes))
	if saved.readRestartNote(config, written); saved.needsRestart(reader, web("a", "monday")) {
		t.Error("a settled debt came back")
	}
}
