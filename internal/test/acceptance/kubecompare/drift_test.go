package kubecompare_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func inContainer(fields string) string {
	return `{"spec": {"template": {"spec": {"containers": [{"name": "app", ` + fields + `}]}}}}`
}

func TestDriftIsShownByPathAndRepaired(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	web := func(container string) string { return workload("Deployment", "NAME", "replicas: 2", "", container) }
	service := object("v1", "Service", "NAME", "spec: {selector: {app: a}, ports: [{port: 80}]}")
	patch := func(kind, body string) []string { return []string{"patch", kind, "NAME", "--patch", body} }
	cases := map[string]struct {
		text         string
		edit         []string
		action, path string
	}{
		"image":    {web(""), []string{"set", "image", "deployment/NAME", "app=other:latest"}, "restart", containerPath + ".image"},
		"count":    {web(""), []string{"scale", "deployment/NAME", "--replicas=5"}, "scale", "spec.replicas"},
		"default":  {web(""), patch("deployment", `{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}`), "update", "spec.strategy.type"},
		"zero":     {web("tty: false"), patch("deployment", inContainer(`"tty": true`)), "restart", containerPath + ".tty"},
		"lost-env": {web("env: [{name: A}, {name: B}]"), []string{"set", "env", "deployment/NAME", "A-"}, "restart", containerPath + ".env[name=A]"},
		"source": {web("env: [{name: A, value: a}]"), patch("deployment", inContainer(`"env": [{"name": "A", "value": null, "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]`)),
			"restart", containerPath + ".env[name=A].value"},
		"handler": {web("livenessProbe: {tcpSocket: {port: 1}}"), patch("deployment", inContainer(`"livenessProbe": {"tcpSocket": null, "httpGet": {"port": 1}}`)),
			"restart", containerPath + ".livenessProbe.tcpSocket.port"},
		"port":     {service, append(patch("service", `{"spec": {"ports": [{"port": 81}]}}`), "--type=merge"), "update", "spec.ports[port=80]"},
		"exposed":  {service, patch("service", `{"spec": {"type": "NodePort"}}`), "update", "spec.type"},
		"selector": {service, patch("service", `{"spec": {"selector": {"track": "b"}}}`), "update", "spec.selector.track"},
		"secret":   {object("v1", "Secret", "NAME", "stringData: {a: b}"), patch("secret", `{"stringData": {"a": "c"}}`), "update", "data.a"},
		"deleted":  {web("") + service, []string{"delete", "service", "NAME"}, "update", ""},
	}
	definitions := map[string]string{}
	for name, test := range cases {
		definitions[name] = strings.ReplaceAll(test.text, "NAME", name)
	}
	f := newFleet(t, k, noWait)
	f.define(definitions)
	f.Apply()
	for name, test := range cases {
		k.Kubectl(strings.Split(strings.ReplaceAll(strings.Join(test.edit, "\n"), "NAME", name), "\n")...)
	}
	plan := f.Plan()
	for name, test := range cases {
		fields := slices.Collect(maps.Keys(plan.ExpectAction(address(name), test.action).After.LastChange.Fields))
		if test.path != "" && !slices.ContainsFunc(fields, func(field string) bool { return strings.HasSuffix(field, "/"+name+":"+test.path) }) {
			t.Errorf("%s: drift at %q, want %s", name, fields, test.path)
		}
	}
	if fields := plan.Change(address("secret")).After.LastChange.Fields; fields["Secret/"+k.Namespace+"/secret:data.a"] != "changed" {
		t.Errorf("a Secret's drift shows as %q", fields)
	}
	f.Apply(tfcli.PlanFile)
	f.expectUnchanged(t, "after the repair")

	// An empty plan alone would also follow if the drift were taken for the server's own doing.
	live := k.Kubectl("get", "deployments,services,secrets", "--output=yaml")
	for _, drifted := range []string{"other:latest", "replicas: 5", "Recreate", "tty:", "valueFrom", "httpGet", "port: 81", "NodePort", "track", "a: Yw=="} {
		if strings.Contains(live, drifted) {
			t.Errorf("the cluster still has %q", drifted)
		}
	}
	if !k.Get("/api/v1/namespaces/"+k.Namespace+"/services/deleted", nil) {
		t.Error("the deleted Service is not back")
	}
}

// serveWebhook has the API server send what a rule matches in the namespace to a webhook, which answers with
// the operations of a JSON patch. It returns once a dry run of probe comes back with the marker.
func serveWebhook(t *testing.T, k *cluster.Kube, rule, probe, marker string, patch func(object []byte) string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			http.Error(w, "not a review", http.StatusBadRequest)
			return
		}
		jsonPatch := admissionv1.PatchTypeJSONPatch
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, PatchType: &jsonPatch, Patch: []byte("[" + patch(review.Request.Object.Raw) + "]")}
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)
	const configurations = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	k.Send(http.MethodPost, configurations, fmt.Sprintf(`{metadata: {name: %[1]s}, webhooks: [{name: mesh.example.com, sideEffects: None, timeoutSeconds: 30,
		admissionReviewVersions: [v1], clientConfig: {url: %[2]q, caBundle: %[3]q}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
		rules: [%[4]s]}]}`, k.Namespace, server.URL, base64.StdEncoding.EncodeToString(authority), rule))
	t.Cleanup(func() { k.Send(http.MethodDelete, configurations+"/"+k.Namespace, "") })
	cluster.Eventually(t, "the webhook", func() bool {
		answer, _ := k.TryKubectl("---\n"+probe, "create", "--dry-run=server", "--output=yaml", "--filename=-")
		return strings.Contains(answer, marker)
	})
}

// startWebhook starts one that, like a service mesh, adds a container to Deployments and rewrites the image.
func startWebhook(t *testing.T, k *cluster.Kube) {
	const rule = "{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}"
	serveWebhook(t, k, rule, workload("Deployment", "probe", "", "tolerations: [{key: a}]", ""), "mirror.example", func(object []byte) string {
		var deployment appsv1.Deployment
		if err := json.Unmarshal(object, &deployment); err != nil {
			t.Error(err)
			return ""
		}
		containers := deployment.Spec.Template.Spec.Containers
		patch := fmt.Sprintf(`{"op": "add", "path": "/spec/template/spec/containers/0/image", "value": %q},
			{"op": "add", "path": "/spec/template/spec/containers/0/imagePullPolicy", "value": "Always"}`,
			"mirror.example/"+strings.TrimPrefix(containers[0].Image, "mirror.example/"))
		if len(containers) == 1 {
			patch += `, {"op": "add", "path": "/spec/template/spec/containers/-", "value": {"name": "proxy", "image": "proxy:1"}},
				{"op": "add", "path": "/spec/template/spec/tolerations/-", "value": {"key": "mesh"}}`
		}
		return patch
	})
}

func TestWhatOthersAddIsNotDrift(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	startWebhook(t, k)
	define := func(f *fleet, count string) {
		f.define(map[string]string{
			"web":     workload("Deployment", "web", "replicas: "+count, "tolerations: [{key: a}]", "resources: {}, env: [{name: A, value: a}]"),
			"no-size": workload("Deployment", "no-size", "", "tolerations: [{key: a}]", ""),
		})
	}
	f := newFleet(t, k, noWait)
	define(f, "1")
	f.Apply()
	k.Kubectl("patch", "deployment", "web", "--field-manager=operator", "--patch", `{"metadata": {"labels": {"a": "b"}, "annotations": {"a": "b"}},
		"spec": {"template": {"spec": {"containers": [{"name": "app", "env": [{"name": "ADDED", "value": "a"}], "resources": {"limits": {"cpu": "1"}}}]}}}}`)
	k.Kubectl("rollout", "restart", "deployment/web")
	k.Kubectl("scale", "deployment/no-size", "--replicas=3")
	f.expectUnchanged(t, "with additions")

	template := func() string { return k.Kubectl("get", "deployment/web", "--output=jsonpath={.spec.template}") }
	before := template()
	define(f, "2")
	f.Plan().ExpectAction(address("web"), "scale")
	f.Apply(tfcli.PlanFile)
	if after := template(); after != before || !strings.Contains(after, "proxy:1") {
		t.Errorf("scaling changed the template from\n%s to\n%s", before, after)
	}
	f.expectUnchanged(t, "after scaling")

	k.Kubectl("set", "image", "deployment/web", "app=other:1")
	f.Plan().ExpectAction(address("web"), "restart")
	f.Apply(tfcli.PlanFile)
	if after := template(); strings.Contains(after, "other:1") || !strings.Contains(after, "ADDED") {
		t.Errorf("the repair left the template %s", after)
	}
	f.expectUnchanged(t, "after the repair")
}

func TestACustomKind(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	text := unique(readFiles(t, "testdata/custom/defaults.yaml")["defaults"], k.Namespace)
	path := "/apis/" + k.Namespace + ".example.com/v1/namespaces/" + k.Namespace + "/routes/web"
	f := newFleet(t, k, noWait)
	f.define(map[string]string{"route": text})
	f.Apply()
	k.Send(http.MethodPatch, path, `{"spec": {"note": "a", "listeners": [{"name": "http"}, {"name": "added"}, {"name": "https"}]}}`)
	f.expectUnchanged(t, "with the schema's defaults and an operator's additions")

	k.Send(http.MethodPatch, path, `{"spec": {"ratio": 0.25}}`)
	f.define(map[string]string{"route": strings.Replace(text, ", {name: https}", "", 1)})
	f.Plan().ExpectAction(address("route"), "update")
	f.Apply(tfcli.PlanFile)
	var live struct{ Spec json.RawMessage }
	k.Get(path, &live)
	const want = `{"backends":[{"name":"a","weight":1},{"name":"b","weight":0}],"listeners":[{"name":"http"},{"name":"added"}],"mode":"auto","note":"a","ratio":0.5}`
	if string(live.Spec) != want {
		t.Errorf("the spec is %s, want %s", live.Spec, want)
	}
	f.expectUnchanged(t, "after the change")
}

func TestWhatAWebhookAddedAtCreationOutlastsUpdates(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	web := func(value string) string {
		return workload("Deployment", "web", "", "nodeSelector: {a: "+value+"}, tolerations: [{key: "+value+"}]", "")
	}
	serveWebhook(t, k, "{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE]}", web("a"), "theirs", func([]byte) string {
		return `{"op": "add", "path": "/spec/template/spec/nodeSelector/b", "value": "theirs"}, {"op": "add", "path": "/spec/template/spec/tolerations/-", "value": {"key": "theirs"}}`
	})
	f := newFleet(t, k, noWait)
	expect := func(value string) {
		t.Helper()
		f.define(map[string]string{"web": web(value)})
		f.Apply()
		live := k.Kubectl("get", "deployment/web", "--output=jsonpath={..nodeSelector} {..tolerations[*].key}")
		if want := fmt.Sprintf(`{"a":%q,"b":"theirs"} %[1]s theirs`, value); live != want {
			t.Errorf("the template has %s, want %s", live, want)
		}
	}
	expect("one")
	expect("two")
	k.Kubectl(patchAs("kubectl-edit", "deployment/web", inPod(`"nodeSelector": {"c": "byhand"}, "tolerations": [{"key": "byhand"}, {"key": "theirs"}]`))...)
	expect("two")
	f.expectUnchanged(t, "after the repair")
}

func TestAHotfixByKubectlApplyIsDrift(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	group := installGadgets(t, k)
	text := func(name, pod, spec string) string {
		return "---\n" + workload("Deployment", name, "", pod, "") + object(group+"/v1", "Gadget", name, "spec: {backends: [{name: a}], "+spec+"}")
	}
	hotfix := func(name string) string { return text(name, "nodeSelector: {a: byhand}", "tls: {host: byhand}") }
	f := newFleet(t, k, noWait)
	f.define(map[string]string{"client": text("client", "", ""), "server": text("server", "", ""), "committed": text("committed", "", "")})
	f.Apply()
	k.Apply(hotfix("client") + hotfix("committed"))
	k.Apply(hotfix("server"), "--server-side", "--force-conflicts")
	f.define(map[string]string{"client": text("client", "", ""), "server": text("server", "", ""), "committed": hotfix("committed")})
	plan := f.Plan()
	if change := plan.Change(address("committed")); !change.Actions.NoOp() {
		t.Errorf("the committed hotfix plans %+v", change.After.LastChange)
	}
	f.Apply(tfcli.PlanFile)
	for line := range strings.Lines(k.Kubectl("get", "deployments,gadgets."+group, `--output=jsonpath={range .items[*]}{.metadata.name} {.spec}{"\n"}{end}`)) {
		if !strings.HasPrefix(line, "committed") && (strings.Contains(line, "byhand") || strings.Contains(line, "tls")) {
			t.Errorf("the repair left %s", line)
		}
	}
	f.expectUnchanged(t, "after the repair")
}
