package kubernetes

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// liveOf makes a live object in the namespace shop. metadata and rest are YAML in flow style.
func liveOf(t *testing.T, resource kubeapi.Resource, metadata, rest string) *liveObject {
	t.Helper()
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{metadata: {namespace: shop, %s}, %s}", metadata, rest))
	if err != nil {
		t.Fatal(err)
	}
	live, err := answerOf(kubeapi.NewObject(resource, data))
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func TestGroupApps(t *testing.T) {
	template := func(name string) string {
		return fmt.Sprintf(`template: {metadata: {labels: {app: %[1]s, tier: all}}, spec: {volumes: [
			{name: a, configMap: {name: %[1]s}}, {name: b, configMap: {name: shared}}]}}`, name)
	}
	workloads := []*liveObject{
		liveOf(t, kubeapi.Deployments, "name: web, labels: {team: a}", "spec: {"+template("web")+"}"),
		liveOf(t, kubeapi.CronJobs, "name: report", "spec: {jobTemplate: {spec: {"+template("report")+"}}}"),
		liveOf(t, kubeapi.Jobs, "name: report-1, ownerReferences: [{kind: CronJob}]", "spec: {"+template("report")+"}"),
		liveOf(t, kubeapi.StatefulSets, "name: db, ownerReferences: [{kind: Postgres}]", "spec: {"+template("db")+"}"),
	}
	companions := []*liveObject{
		liveOf(t, kubeapi.Services, "name: web", "spec: {selector: {app: web}}"),
		liveOf(t, kubeapi.Services, "name: made, ownerReferences: [{kind: Gateway}]", "spec: {selector: {app: web}}"),
		liveOf(t, kubeapi.Services, "name: everything", "spec: {selector: {tier: all}}"),
		liveOf(t, kubeapi.Services, "name: external", "spec: {type: ExternalName}"),
		liveOf(t, kubeapi.ConfigMaps, "name: report", "data: {}"),
		liveOf(t, kubeapi.ConfigMaps, "name: shared", "data: {}"),
		liveOf(t, kubeapi.Autoscalers, "name: scaler", "spec: {scaleTargetRef: {kind: Deployment, name: web}}"),
	}
	report := app.Found{Name: "CronJob/shop/report", ID: "ConfigMap/shop/report,CronJob/shop/report"}
	web := app.Found{Name: "Deployment/shop/web", ID: "Deployment/shop/web,HorizontalPodAutoscaler/shop/scaler,Service/shop/web"}

	if diff := cmp.Diff([]app.Found{report, web}, groupApps(workloads, companions, labels.Everything())); diff != "" {
		t.Errorf("all apps (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]app.Found{web}, groupApps(workloads, companions, labels.SelectorFromSet(labels.Set{"team": "a"}))); diff != "" {
		t.Errorf("what unselected workloads use is still shared (-want +got):\n%s", diff)
	}
}
