package kubernetes

import (
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func TestRenamedWorkloadServesUntilItsSuccessorDoes(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	// The labels stay, so that the Service finds the pods of both.
	renamed := func(w workload) string { return strings.Replace(w.String(), "name: web", "name: shop", 1) }
	s.deploy(workload{name: "web"}.String(), quickWait)
	pods := s.pods("web")

	s.configure(renamed(workload{name: "web", container: crashing}), strictWait)
	s.tf.ApplyFails(s.key("Deployment", "shop"), "no database")
	s.expectPodsKept("web", pods)

	s.change("delete", renamed(workload{name: "web"}), quickWait)
	s.expectPodsReplaced("web", pods)
	expect(t, "id", s.tf.Resource(address).ID, s.key("Deployment", "shop"))
	s.tf.ExpectEmptyPlan()
}

func TestAppMovesToAnotherNamespace(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	there := s.NewNamespace()
	moveTo := func(namespace string, web workload) {
		resource := s.resource("app", documents(web.String(), service("web")), strictWait)
		s.tf.Config(s.ProviderBlock(), strings.Replace(resource, s.Namespace, namespace, 1))
	}
	moveTo(s.Namespace, workload{name: "web"})
	s.tf.Apply()
	pods := s.pods("web")

	// After a failed move state holds both copies, and going back deletes the new one.
	moveTo(there, workload{name: "web", container: crashing})
	s.tf.ApplyFails("no database")
	moveTo(s.Namespace, workload{name: "web"})
	expectObjects(t, s.applyAs("delete"), map[string]string{"Deployment/" + there + "/web": "delete", "Service/" + there + "/web": "delete"})
	s.expectPodsKept("web", pods)

	moveTo(there, workload{name: "web"})
	s.applyAs("delete")
	expect(t, "anything left", s.exists("deployments", "web") || s.exists("services", "web"), false)
	expect(t, "host", s.tf.Resource(address).Endpoints["Service/"+there+"/web"].Host, "web."+there+".svc")
	s.tf.ExpectEmptyPlan()
}

func TestServiceGoesFromAnyTypeToAnyOther(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	const ports = "selector: {app: web}, ports: [{name: http, port: 80}]"
	specs := map[string]string{
		"cluster":  ports,
		"headless": "clusterIP: None, " + ports,
		"node":     "type: NodePort, " + ports,
		"balanced": "type: LoadBalancer, externalTrafficPolicy: Local, " + ports,
		"external": "type: ExternalName, externalName: db.example.com",
	}
	var before, after []string
	for from := range specs {
		for to := range specs {
			before = append(before, object("Service", from+"-"+to, "spec: {"+specs[from]+"}"))
			after = append(after, object("Service", from+"-"+to, "spec: {"+specs[to]+"}"))
		}
	}
	s.deploy(documents(before...))
	old := map[string]corev1.Service{}
	for from := range specs {
		for to := range specs {
			old[from+"-"+to] = fetch[corev1.Service](s, "services", from+"-"+to)
		}
	}

	change := s.change("recreate", documents(after...))
	s.tf.ExpectEmptyPlan()
	for name, was := range old {
		_, to, _ := strings.Cut(name, "-")
		is, model := fetch[corev1.Service](s, "services", name), old[to+"-"+to].Spec
		expect(t, name+"'s type", is.Spec.Type, model.Type)
		expect(t, name+" is headless", is.Spec.ClusterIP == corev1.ClusterIPNone, to == "headless")
		expect(t, name+"'s traffic policy", is.Spec.ExternalTrafficPolicy, model.ExternalTrafficPolicy)
		expect(t, name+" was recreated", is.UID != was.UID, change.Objects[s.key("Service", name)] == "recreate")
	}
	expect(t, "the node port", fetch[corev1.Service](s, "services", "node-balanced").Spec.Ports[0].NodePort, old["node-balanced"].Spec.Ports[0].NodePort)
}

func TestObjectMovesToANewerAPIVersion(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	v2 := autoscaler("web", 1)
	v1 := strings.Replace(strings.Replace(v2, "autoscaling/v2", "autoscaling/v1", 1), "maxReplicas", "targetCPUUtilizationPercentage: 50, maxReplicas", 1)
	s.deploy(v1)
	uid := s.meta("horizontalpodautoscalers", "web").UID

	const memory = "metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}], "
	s.change("update", strings.Replace(v2, "maxReplicas", memory+"maxReplicas", 1))
	s.tf.ExpectEmptyPlan()
	live := fetch[autoscalingv2.HorizontalPodAutoscaler](s, "horizontalpodautoscalers", "web")
	expect(t, "the autoscaler", live.UID, uid)
	expect(t, "metrics", len(live.Spec.Metrics), 1)
	expect(t, "the metric", live.Spec.Metrics[0].Resource.Name, corev1.ResourceMemory)
}

func TestWorkloadChangesItsKind(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	s.deploy(documents(workload{name: "db"}.String(), autoscaler("db", 1)), quickWait)
	pods := s.pods("db")
	s.change("delete", workload{kind: "StatefulSet", name: "db", spec: "serviceName: db", image: cluster.OtherImage}.String(), quickWait)
	s.expectPodsReplaced("db", pods)
	expect(t, "ready", s.tf.Resource(address).Status.ReadyInstances, 1)
	s.tf.ExpectEmptyPlan("-refresh-only")
}
