package kubernetes

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
)

// Each of these changes is refused or ignored by a plain server-side apply.
func TestChangesThatServerSideApplyAloneGetsWrong(t *testing.T) {
	s := newSite(t)
	cases := []struct {
		name          string
		before, after workload
		holds         func(appsv1.DeploymentSpec, corev1.Container) bool
	}{
		{"recreate", workload{}, workload{spec: "strategy: {type: Recreate}"},
			func(spec appsv1.DeploymentSpec, _ corev1.Container) bool { return spec.Strategy.Type == "Recreate" }},
		{"latest", workload{}, workload{image: "localhost/busybox:latest"},
			func(_ appsv1.DeploymentSpec, c corev1.Container) bool { return c.ImagePullPolicy == corev1.PullAlways }},
		{"account", workload{pod: "serviceAccountName: robot"}, workload{},
			func(spec appsv1.DeploymentSpec, _ corev1.Container) bool {
				return spec.Template.Spec.ServiceAccountName == ""
			}},
		{"volume", workload{pod: "volumes: [{name: v}]"}, workload{pod: "volumes: [{name: v, configMap: {name: c}}]"},
			func(spec appsv1.DeploymentSpec, _ corev1.Container) bool {
				return spec.Template.Spec.Volumes[0].EmptyDir == nil
			}},
		{"value-from", workload{container: "env: [{name: A, value: a}]"}, workload{container: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"},
			func(_ appsv1.DeploymentSpec, c corev1.Container) bool { return c.Env[0].Value == "" }},
		{"port", workload{container: "ports: [{name: http, containerPort: 80}]"}, workload{container: "ports: [{name: http, containerPort: 81}]"},
			func(_ appsv1.DeploymentSpec, c corev1.Container) bool { return len(c.Ports) == 1 }},
		{"probe", workload{container: "livenessProbe: {httpGet: {port: 80}}"}, workload{container: "livenessProbe: {tcpSocket: {port: 80}}"},
			func(_ appsv1.DeploymentSpec, c corev1.Container) bool { return c.LivenessProbe.HTTPGet == nil }},
	}
	// Half of the Deployments are ours from the start, and half are kubectl's.
	origins := []string{"ours", "adopted"}
	render := func(w workload, name string) string {
		w.name, w.spec = name, flow("replicas: 0", w.spec)
		return w.String()
	}
	before, after := map[string][]string{}, map[string][]string{}
	id := ""
	for _, c := range cases {
		for _, origin := range origins {
			before[origin] = append(before[origin], render(c.before, origin+"-"+c.name))
			after[origin] = append(after[origin], render(c.after, origin+"-"+c.name))
		}
		id += "," + s.key("Deployment", "adopted-"+c.name)
	}
	configure := func(manifests map[string][]string) {
		s.tf.Config(s.ProviderBlock(), s.resource("ours", documents(manifests["ours"]...), noWait), s.resource("adopted", documents(manifests["adopted"]...), noWait))
	}
	s.Apply(documents(before["adopted"]...))
	configure(before)
	s.tf.Import("appdeploy_kubernetes_app.adopted", id[1:])
	s.tf.Apply()

	configure(after)
	s.tf.Apply()
	s.tf.ExpectEmptyPlan()
	for _, c := range cases {
		for _, origin := range origins {
			if spec := s.liveDeployment(origin + "-" + c.name).Spec; !c.holds(spec, spec.Template.Spec.Containers[0]) {
				t.Errorf("%s-%s is now %v", origin, c.name, spec.String())
			}
		}
	}
}

func TestDriftIsReallyRepaired(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	s.deploy(documents(workload{name: "web", spec: "replicas: 0", container: "env: [{name: VALUE, value: a}]"}.String(), configMap("settings", "a")), quickWait)
	s.Kubectl("set", "image", "deployment/web", "app="+cluster.OtherImage)
	s.Kubectl("set", "env", "deployment/web", "--from", "configmap/settings", "--keys", "VALUE")
	s.Kubectl("scale", "deployment/web", "--replicas", "1")
	s.Send("PATCH", s.path("deployments", "web"), `{"metadata": {"annotations": {"example.com/scanned": "yes"}}}`)
	s.Send("PATCH", s.path("configmaps", "settings"), `{"data": {"VALUE": "b"}}`)

	s.applyAs("restart")
	live := s.liveDeployment("web")
	expect(t, "image", live.Spec.Template.Spec.Containers[0].Image, cluster.Image)
	expect(t, "env", live.Spec.Template.Spec.Containers[0].Env[0], corev1.EnvVar{Name: "VALUE", Value: "a"})
	expect(t, "replicas", *live.Spec.Replicas, 0)
	expect(t, "someone else's annotation", live.Annotations["example.com/scanned"], "yes")
	expect(t, "the value", fetch[corev1.ConfigMap](s, "configmaps", "settings").Data["VALUE"], "a")
	s.tf.ExpectEmptyPlan()
}
