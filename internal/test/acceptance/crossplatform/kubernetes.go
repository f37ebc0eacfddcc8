package crossplatform

import (
	"fmt"
	"net/http"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// kubernetes has the release in a ConfigMap, so that an update is two writes with a restart owed between them.
type kubernetes struct {
	program
	cluster *cluster.Kube
}

func newKubernetes(t *testing.T) *kubernetes {
	kube := cluster.Kubernetes(t)
	return &kubernetes{newProgram(t), kube}
}

func (k *kubernetes) upstream() faultproxy.Options {
	return faultproxy.Options{Upstream: k.cluster.Host, CACertificate: k.cluster.CACertificate}
}

func (k *kubernetes) settings(via *faultproxy.Proxy) string {
	return fmt.Sprintf("kubernetes = { host = %q, token = %q, cluster_ca_certificate = %s }",
		via.URL(), k.cluster.Token, tfcli.Quote(via.CACertificate()))
}

func (k *kubernetes) credential() string { return k.cluster.Token }

func (k *kubernetes) arguments() string { return fmt.Sprintf("namespace = %q", k.cluster.Namespace) }

func (k *kubernetes) definition(app App) string {
	manifests := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {RELEASE: %q}}\n---\n", app.Release)
	sources := "{configMapRef: {name: web}}"
	if app.Secret != "" {
		manifests += fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {SECRET: %q}}\n---\n", app.Secret)
		sources += ", {secretRef: {name: web}}"
	}
	workload := fmt.Sprintf("apiVersion: apps/v1\nkind: Deployment\nspec:\n  replicas: %d\n  selector: {matchLabels: {app: web}}", app.Instances)
	restartPolicy := "Always"
	if app.Behaviour == Complete {
		workload, restartPolicy = "apiVersion: batch/v1\nkind: Job\nspec:", "Never"
	}
	return manifests + workload + fmt.Sprintf(`
  template:
    metadata: {labels: {app: web}}
    spec:
      restartPolicy: %s
      terminationGracePeriodSeconds: 1
      volumes: [{name: program, hostPath: {path: %q}}]
      containers:
        - name: web
          image: %s
          command: [sh, /program/app.sh, %s]
          envFrom: [%s]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: [{name: program, mountPath: /program}]
metadata: {name: web}
`, restartPolicy, k.dir, cluster.Image, app.Behaviour, sources)
}

func (k *kubernetes) dataSource(app App) (Kind, string, string) {
	if app.Behaviour == Complete {
		return Kubernetes, "web", k.arguments() + "\nkind = \"Job\""
	}
	return Kubernetes, "web", k.arguments()
}

func (k *kubernetes) paths() []string {
	namespace := "/namespaces/" + k.cluster.Namespace
	return []string{"/apis/apps/v1" + namespace + "/deployments/web", "/api/v1" + namespace + "/configmaps/web", "/api/v1" + namespace + "/secrets/web"}
}

func (k *kubernetes) see() Sighting {
	copies := 0
	for _, path := range k.paths() {
		if k.cluster.Get(path, nil) {
			copies = 1
			break
		}
	}
	return k.record(copies, len(k.cluster.PodUIDs("app=web")))
}

func (k *kubernetes) scale(instances int) {
	k.cluster.Send(http.MethodPatch, k.paths()[0], fmt.Sprintf(`{"spec": {"replicas": %d}}`, instances))
}

func (k *kubernetes) remove() {
	for _, path := range k.paths() {
		if k.cluster.Get(path, nil) {
			k.cluster.Send(http.MethodDelete, path, "")
		}
	}
}
