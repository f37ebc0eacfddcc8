package plans

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func deployment(name string, replicas int) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: app
          image: %[3]s
          command: [sleep, 30d]
          env: [{name: MODE, value: first}]
          envFrom: [{configMapRef: {name: %[1]s}}]`, name, replicas, cluster.Image)
}

func configMap(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {greeting: hello}", name)
}

func service(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: %s}\nspec: {clusterIP: None, selector: {app: %[1]s}, ports: [{name: http, port: 80}]}", name)
}

func secret(password string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: " + password + "}"
}

func TestWhatAReviewerSeesOnKubernetes(t *testing.T) {
	t.Parallel()
	s, k := onKubernetes(t)
	app := crossplatform.Manifests(deployment("web", 1), service("web"), configMap("web"), secret("first-hunter2"), "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web}")
	s.deploy(crossplatform.Manifests(app, configMap("leaving")))
	s.deploy(app)
	change := func(old, replacement string, arguments ...string) {
		app = edit(t, app, old, replacement)
		s.declare(app, arguments...)
	}

	change(cluster.Image, cluster.OtherImage)
	s.Plan().ExpectNot("leaving")
	s.review("kubernetes_image")
	change("value: first", "value: second")
	s.review("kubernetes_variable", `action = "restart"`)
	change("value: second", "value: third")
	s.review("kubernetes_variable_again", `action = "restart"`)

	k.Kubectl("scale", "deployment/web", "--replicas=2")
	k.Kubectl("rollout", "status", "deployment/web")
	s.review("kubernetes_drift", "spec.replicas (2 -> 1)")

	change("greeting: hello", "greeting: bye")
	s.review("kubernetes_config", "ConfigMap/"+k.Namespace+"/web changed")
	s.declare(crossplatform.Manifests(app, configMap("more")))
	s.review("kubernetes_added", `"added"`)
}

func TestThePlanIsShortForAnAppOf300Objects(t *testing.T) {
	t.Parallel()
	s, k := onKubernetes(t)
	var objects []string
	for i := range 100 {
		name := fmt.Sprintf("part-%02d", i)
		objects = append(objects, deployment(name, 0), service(name), configMap(name))
	}
	app := crossplatform.Manifests(objects...)
	s.deploy(app)
	for _, spell := range []func(string) string{strings.Clone, func(text string) string { return asJSON(t, text) }} {
		for _, change := range [][3]string{{cluster.Image, cluster.OtherImage, "restart"}, {"port: 80", "port: 81", "update"}, {"replicas: 0", "replicas: 1", "scale"}} {
			s.declare(spell(edit(t, app, change[0], change[1])))
			s.expectShort(s.Plan(), fmt.Sprintf("action = %q", change[2]), "/part-00:spec.")
		}
	}
	s.declare(app)
	k.Kubectl("set", "image", "deployment/part-57", "app="+cluster.OtherImage)
	k.Kubectl("rollout", "status", "deployment/part-57")
	s.expectShort(s.Plan(), "Drift: Deployment/"+k.Namespace+"/part-57 was changed", cluster.OtherImage+" -> "+cluster.Image)
	s.applyAsPlanned()
}

func TestAPlanForeseesItsStatus(t *testing.T) {
	t.Parallel()
	web := crossplatform.Manifests(deployment("web", 1), configMap("web"))
	job := crossplatform.Workload{Name: "job", Script: "true", Job: true}.String()
	for name, steps := range map[string][]string{
		"a Job that runs again": {job, `-c, "true"`, `-c, "true; true"`},
		"a workload that comes": {web, "apiVersion: v1", deployment("api", 0) + "\n---\napiVersion: v1"},
		"a workload that goes":  {crossplatform.Manifests(web, job), "\n---\n" + job, ""},
		"a scale to zero":       {web, "replicas: 1", "replicas: 0"},
		"a Service's port":      {crossplatform.Manifests(service("a"), service("b")), "port: 80", "port: 81"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, _ := onKubernetes(t)
			s.deploy(steps[0])
			s.expectSettled()
			s.declare(edit(t, steps[0], steps[1], steps[2]))
			s.Plan()
			s.applyAsPlanned()
		})
	}
}

func TestNoValueOfASecretIsPrinted(t *testing.T) {
	t.Parallel()
	for _, cli := range tfcli.CLIs {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			s, k := onKubernetes(t, tfcli.WithCLI(cli))
			var hidden []string
			for _, password := range []string{"first-hunter2", "second-hunter2", "theirs-hunter2"} {
				hidden = append(hidden, password, base64.StdEncoding.EncodeToString([]byte(password)))
			}
			s.declare(secret("first-hunter2"))
			s.Apply().ExpectNot(hidden...)
			s.declare(secret("second-hunter2"), "show_values = true")
			s.Apply().Expect("data.password").ExpectNot(hidden...)
			s.expectSettled()
			k.Kubectl("patch", "secret", "db", "-p", `{"stringData": {"password": "theirs-hunter2"}}`)
			s.Run("plan", "-refresh-only").ExpectNot(hidden...)
			s.Apply().ExpectWarning("Drift").ExpectNot(hidden...)

			s.source = "definition_json"
			s.declare(asJSON(t, secret("second-hunter2")))
			s.PlanFails("holds a secret value of Secret/", "secrets_wo").ExpectNot(hidden...)
			s.source = "definition"
			s.declare(secret("second-hunter2"))
			s.Destroy().ExpectNot(hidden...)
		})
	}
}

func TestMessagesSayWhatHappened(t *testing.T) {
	t.Parallel()
	t.Run("a create over existing objects", func(t *testing.T) {
		t.Parallel()
		s, k := onKubernetes(t)
		k.Apply(configMap("theirs"))
		key := "ConfigMap/" + k.Namespace + "/theirs"
		s.declare(crossplatform.Manifests(configMap("ours"), configMap("theirs")))
		s.Plan().ExpectWarning("Warning: "+key+" already exists", "import {", `id = "`+key+`"`)
		s.deploy(configMap("ours"))
		s.Plan("-replace=" + s.address).ExpectNot("already exists")
		s.declare(crossplatform.Manifests(configMap("ours"), configMap("theirs")))
		s.Plan().ExpectWarning("Warning: "+key+" already exists", "terraform state rm")
	})
	t.Run("a failure among healthy objects", func(t *testing.T) {
		t.Parallel()
		s, k := onKubernetes(t)
		s.declare(crossplatform.Manifests(configMap("a"), configMap("b"), crossplatform.Workload{Name: "migrate", Script: "exit 3", Job: true}.String()))
		s.ApplyFails("Rollout of Job/" + k.Namespace + "/migrate failed")
	})
	t.Run("a Job that is deleted during the wait", func(t *testing.T) {
		t.Parallel()
		s, k := onKubernetes(t)
		s.Setenv("TF_LOG_PROVIDER", "INFO")
		s.declare(edit(t, crossplatform.Workload{Name: "j", Script: "sleep 1000", Job: true}.String(), "backoffLimit: 0", "backoffLimit: 0\n  ttlSecondsAfterFinished: 30"))
		apply := s.StartApply()
		apply.AwaitOutput("Waiting for Job/")
		k.Kubectl("delete", "job", "j")
		apply.Wait().ExpectExit(1).ExpectError("deleted").ExpectNot("ttlSecondsAfterFinished")
	})
	t.Run("drift at a path that is now ignored", func(t *testing.T) {
		t.Parallel()
		s, k := onKubernetes(t)
		app := crossplatform.Manifests("apiVersion: v1\nkind: Secret\ntype: kubernetes.io/tls\nmetadata: {name: cert}\ndata: {tls.crt: '', tls.key: ''}", configMap("web"))
		s.deploy(app)
		k.Kubectl("patch", "secret", "cert", "-p", `{"stringData": {"tls.crt": "certificate", "tls.key": "private"}}`)
		s.Refresh()
		for _, app := range []string{app, edit(t, app, "hello", "bye")} {
			s.declare(app, `ignore_paths = ["Secret/`+k.Namespace+`/cert:data"]`)
			s.Plan().ExpectNot("Drift", "tls.crt")
		}
	})
	t.Run("a Namespace that is only used", func(t *testing.T) {
		t.Parallel()
		s, k := onKubernetes(t)
		s.deploy(crossplatform.Manifests("apiVersion: v1\nkind: Namespace\nmetadata: {name: "+k.Namespace+"}", configMap("web")))
		s.declare(configMap("web"), "allow_data_loss = true")
		s.Plan().Expect(`action = "update"`, "leaves the definition, and stays").ExpectNot(`"delete"`)
		s.applyAsPlanned()
		k.Kubectl("get", "configmap", "web")
	})
	t.Run("an object that a finalizer holds", func(t *testing.T) {
		t.Parallel()
		s, k := onKubernetes(t)
		s.deploy(crossplatform.Manifests(configMap("held"), configMap("other")))
		k.Kubectl("patch", "configmap", "held", "-p", `{"metadata": {"finalizers": ["example.com/hold"]}}`, "--field-manager=holder")
		t.Cleanup(func() {
			_, _ = k.TryKubectl("", "patch", "configmap", "held", "-p", `{"metadata": {"finalizers": null}}`)
		})
		k.Kubectl("delete", "configmap", "held", "--wait=false")
		s.Plan().ExpectWarning("Warning: ConfigMap/"+k.Namespace+"/held is", "example.com/hold").ExpectNot("restart_triggers")
	})
}
