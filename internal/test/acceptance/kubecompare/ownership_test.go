package kubecompare_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func inPod(fields string) string {
	return `{"spec": {"template": {"spec": {` + fields + `}}}}`
}

func patchAs(manager, object, body string) []string {
	return []string{"patch", object, "--field-manager=" + manager, "--patch", body}
}

func mergeAs(manager, object, body string) []string {
	return append(patchAs(manager, object, body), "--type=merge")
}

func named(name string, args []string) []string {
	return strings.Split(strings.ReplaceAll(strings.Join(args, "\x00"), "NAME", name), "\x00")
}

// installGadgets makes a custom kind with defaults, quantities, a merged list and atomic values, served at two versions.
func installGadgets(t *testing.T, k *cluster.Kube) (group string) {
	group = k.Namespace + ".example.com"
	k.Apply(unique(readFiles(t, "testdata/gadgets.yaml")["gadgets"], k.Namespace))
	t.Cleanup(func() { k.Kubectl("delete", "crd", "gadgets."+group, "--wait=false") })
	cluster.Eventually(t, "the schema to be published", func() bool { return k.Get("/openapi/v3/apis/"+group+"/v1", nil) })
	return group
}

func TestWhatAPersonAddsIsDriftAndIsRemoved(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	group := installGadgets(t, k)
	web, gadget := workload("Deployment", "NAME", "", "", ""), object(group+"/v1", "Gadget", "NAME", "spec: {backends: [{name: a}], listeners: [{name: a}], selector: {a: b}}")
	const deployment, person = "deployment/NAME", "kubectl-edit"
	custom := "gadgets." + group + "/NAME"
	// Each edit adds "byhand". What a controller did first holds "theirs", and has to stay.
	cases := map[string]struct {
		text, action string
		first, edit  []string
	}{
		"node":      {web, "restart", nil, patchAs(person, deployment, inPod(`"nodeSelector": {"disk": "byhand"}`))},
		"affinity":  {web, "restart", nil, patchAs(person, deployment, inPod(`"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "byhand"}]}}`))},
		"env":       {web, "restart", patchAs("mesh", deployment, inContainer(`"env": [{"name": "A", "value": "theirs"}]`)), []string{"set", "env", deployment, "B=byhand"}},
		"sidecar":   {web, "restart", nil, patchAs(person, deployment, inPod(`"containers": [{"name": "byhand", "image": "a:1"}]`))},
		"volume":    {web, "restart", nil, patchAs(person, deployment, inPod(`"volumes": [{"name": "byhand", "configMap": {"name": "a"}}]`))},
		"probe":     {web, "restart", nil, patchAs(person, deployment, inContainer(`"livenessProbe": {"httpGet": {"path": "/byhand", "port": 1}}`))},
		"command":   {web, "restart", nil, patchAs(person, deployment, inContainer(`"command": ["byhand"]`))},
		"account":   {web, "restart", nil, []string{"set", "serviceaccount", deployment, "byhand"}},
		"pod-label": {web, "restart", nil, patchAs(person, deployment, `{"spec": {"template": {"metadata": {"labels": {"a": "byhand"}}}}}`)},
		"limit":     {web, "restart", patchAs("sizer", deployment, inContainer(`"resources": {"limits": {"a.b/theirs": 1}}`)), []string{"set", "resources", deployment, "--limits=a.b/byhand=1"}},
		"context": {web, "restart", patchAs("policy", deployment, inPod(`"securityContext": {"seLinuxOptions": {"user": "theirs"}}`)),
			patchAs(person, deployment, inPod(`"securityContext": {"windowsOptions": {"runAsUserName": "byhand"}}`))},
		"toleration": {web, "restart", patchAs("queue", deployment, inPod(`"tolerations": [{"key": "theirs"}]`)),
			patchAs(person, deployment, inPod(`"tolerations": [{"key": "theirs"}, {"key": "byhand"}]`))},
		"selector": {object("v1", "Service", "NAME", "spec: {selector: {app: a}, ports: [{port: 80}]}"), "update",
			patchAs("rollouts", "service/NAME", `{"spec": {"selector": {"hash": "theirs"}}}`), patchAs(person, "service/NAME", `{"spec": {"selector": {"a": "byhand"}}}`)},
		"port":        {object("v1", "Service", "NAME", "spec: {ports: [{name: a, port: 80}]}"), "update", nil, patchAs(person, "service/NAME", `{"spec": {"ports": [{"name": "byhand", "port": 81}]}}`)},
		"pull-secret": {object("v1", "ServiceAccount", "NAME", ""), "update", nil, patchAs(person, "serviceaccount/NAME", `{"imagePullSecrets": [{"name": "byhand"}]}`)},
		"metric": {object("autoscaling/v1", "HorizontalPodAutoscaler", "NAME", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 2}"), "update", nil,
			patchAs(person, "hpa/NAME", `{"spec": {"metrics": [{"type": "Pods", "pods": {"metric": {"name": "byhand"}, "target": {"type": "AverageValue", "averageValue": 1}}}]}}`)},
		"custom-field":   {gadget, "update", mergeAs("operator", custom, `{"spec": {"tls": {"issuer": "theirs"}}}`), mergeAs(person, custom, `{"spec": {"tls": {"host": "byhand"}}}`)},
		"custom-item":    {gadget, "update", mergeAs("operator", custom, `{"spec": {"listeners": [{"name": "a"}, {"name": "theirs"}]}}`), mergeAs(person, custom, `{"spec": {"listeners": [{"name": "a"}, {"name": "theirs"}, {"name": "byhand"}]}}`)},
		"custom-atomic":  {gadget, "update", mergeAs("operator", custom, `{"spec": {"selector": {"hash": "theirs"}}}`), mergeAs(person, custom, `{"spec": {"selector": {"c": "byhand"}}}`)},
		"custom-in-item": {gadget, "update", mergeAs("operator", custom, `{"spec": {"listeners": [{"name": "theirs"}, {"name": "a"}]}}`), mergeAs(person, custom, `{"spec": {"listeners": [{"name": "theirs"}, {"name": "a", "host": "byhand"}]}}`)},
		"custom-empty":   {object(group+"/v1", "Gadget", "NAME", "spec: {listeners: []}"), "update", nil, mergeAs(person, custom, `{"spec": {"listeners": [{"name": "byhand"}]}}`)},
		"custom-inside":  {gadget, "update", nil, mergeAs(person, custom, `{"spec": {"backends": [{"name": "a", "zone": "byhand"}]}}`)},
	}
	definitions := map[string]string{}
	for name, test := range cases {
		definitions[name] = strings.ReplaceAll(test.text, "NAME", name)
	}
	f := newFleet(t, k, noWait)
	f.define(definitions)
	f.Apply()
	theirs := 0
	for name, test := range cases {
		if test.first != nil {
			k.Kubectl(named(name, test.first)...)
			theirs++
		}
	}
	f.Apply().Expect("No changes")
	for name, test := range cases {
		k.Kubectl(named(name, test.edit)...)
	}
	plan := f.Plan()
	for name, test := range cases {
		if change := plan.Change(address(name)).After.LastChange; plan.Change(address(name)).Actions.NoOp() || change.Action != test.action {
			t.Errorf("%s plans %+v, want %s", name, change, test.action)
		}
	}
	f.Apply(tfcli.PlanFile)
	f.expectUnchanged(t, "after the repair")
	live := k.Kubectl("get", "deployments,services,serviceaccounts,hpa,gadgets."+group, `--output=jsonpath={range .items[*]}{.metadata.name} {.spec}{.imagePullSecrets}{"\n"}{end}`)
	for line := range strings.Lines(live) {
		name, _, _ := strings.Cut(line, " ")
		if strings.Contains(line, "byhand") || strings.Contains(line, "theirs") != (cases[name].first != nil) {
			t.Errorf("the repair left %s", line)
		}
	}
	if found := strings.Count(live, "theirs"); found != theirs {
		t.Errorf("%d additions of controllers are left, want %d", found, theirs)
	}
}

func TestOperatingAnAppByHandIsNotDrift(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	group := installGadgets(t, k)
	job := fmt.Sprintf("{template: {spec: {restartPolicy: Never, containers: [{name: app, image: %q}]}}}", cluster.Image)
	f := newFleet(t, k, noWait+`
  ignore_paths = ["spec.template.spec.nodeSelector"]`)
	f.define(map[string]string{"app": workload("Deployment", "web", "", "", "") + object("v1", "ConfigMap", "web", "") + object("v1", "Secret", "web", "stringData: {a: b}") +
		object("batch/v1", "CronJob", "web", "spec: {schedule: '@yearly', jobTemplate: {spec: "+job+"}}") + object(group+"/v1", "Gadget", "web", "spec: {}")})
	f.Apply()
	for _, edit := range [][]string{
		{"rollout", "restart", "deployment/web"}, {"rollout", "pause", "deployment/web"}, {"label", "deployment/web", "a=b"}, {"annotate", "deployment/web", "a=b"},
		patchAs("kubectl-edit", "deployment/web", `{"spec": {"replicas": 4}}`), patchAs("kubectl-edit", "deployment/web", inPod(`"nodeSelector": {"a": "b"}`)),
		patchAs("kubectl-edit", "cronjob/web", `{"spec": {"suspend": true}}`),
		patchAs("kubectl-edit", "configmap/web", `{"data": {"c": "d"}}`), patchAs("kubectl-edit", "secret/web", `{"stringData": {"c": "d"}}`),
		mergeAs("kubectl-edit", "gadgets."+group+"/web", `{"spec": {"suspend": true, "replicas": 2}}`),
	} {
		k.Kubectl(edit...)
	}
	f.expectUnchanged(t, "as operated")
}

func TestWhatAControllerAddsToAnAtomicValueIsKept(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	f := newFleet(t, k, noWait)
	define := func(note, value string) {
		job := fmt.Sprintf("spec: {suspend: true, template: {spec: {restartPolicy: Never, nodeSelector: {a: b}, tolerations: [{key: a}], containers: [{name: app, image: %q}]}}}", cluster.Image)
		text := object("v1", "Service", "web", "spec: {selector: {app: "+value+"}, ports: [{port: 80}]}") +
			object("v1", "ServiceAccount", "web", "imagePullSecrets: [{name: "+value+"}]") + object("batch/v1", "Job", "web", job) +
			workload("Deployment", "web", "", "nodeSelector: {a: "+value+"}, tolerations: [{key: "+value+"}]", "")
		f.define(map[string]string{"app": strings.ReplaceAll(text, "metadata: {name: web}", "metadata: {name: web, annotations: {note: "+note+"}}")})
	}
	define("one", "old")
	f.Apply()
	k.Kubectl(patchAs("rollouts", "service/web", `{"spec": {"selector": {"hash": "theirs"}}}`)...)
	k.Kubectl(patchAs("openshift", "serviceaccount/web", `{"imagePullSecrets": [{"name": "old"}, {"name": "theirs"}]}`)...)
	k.Kubectl(patchAs("kueue", "job/web", inPod(`"nodeSelector": {"c": "theirs"}, "tolerations": [{"key": "a"}, {"key": "theirs"}]`))...)
	k.Kubectl(patchAs("placer", "deployment/web", inPod(`"nodeSelector": {"c": "theirs"}, "tolerations": [{"key": "theirs"}, {"key": "old"}]`))...)
	read := func() string {
		return k.Kubectl("get", "service/web", "serviceaccount/web", "job/web", "deployment/web", "--output=jsonpath={.items[*]['metadata.uid', 'spec', 'imagePullSecrets']}")
	}
	before := read()
	if strings.Count(before, "theirs") != 6 {
		t.Fatalf("the controllers left %s", before)
	}
	f.expectUnchanged(t, "with the additions")
	for _, step := range []struct{ note, value, action string }{{"two", "old", "update"}, {"two", "new", "restart"}, {"three", "new", "update"}} {
		define(step.note, step.value)
		f.Plan().ExpectAction(address("app"), step.action)
		f.Apply(tfcli.PlanFile)
		if after, want := read(), strings.ReplaceAll(before, `"old"`, `"`+step.value+`"`); after != want {
			t.Errorf("%v left\n%s, want\n%s", step, after, want)
		}
	}
	f.expectUnchanged(t, "after the writes")

	k.Kubectl(patchAs("openshift", "serviceaccount/web", `{"imagePullSecrets": [{"name": "theirs"}]}`)...)
	k.Kubectl(patchAs("rollouts", "service/web", `{"spec": {"selector": {"app": "other"}}}`)...)
	if objects := f.Plan().ExpectAction(address("app"), "update").After.LastChange.Objects; len(objects) != 2 {
		t.Errorf("a controller's removal and edit of declared values plan %v", objects)
	}
}

func TestThePlanCostsWhatTheLiveAppLacks(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	web := func(pod, container string) string { return workload("Deployment", "NAME", "", pod, container) }
	const deployment, fromSecret = "deployment/NAME", "env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: a}}}]"
	balancer := func(fields string) string {
		return object("v1", "Service", "NAME", "spec: {ports: [{port: 80}], "+fields+"}")
	}
	cases := map[string]struct {
		from   string
		edit   []string
		to     string
		action string
	}{
		"hotfix":   {web("", ""), patchAs("kubectl-edit", deployment, inContainer(`"image": "fix:1", "env": [{"name": "A", "value": "a"}]`)), strings.Replace(web("", "env: [{name: A, value: a}]"), cluster.Image, "fix:1", 1), ""},
		"injected": {web("", "env: [{name: B}]"), patchAs("mesh", deployment, inContainer(`"env": [{"name": "A", "value": "a"}]`)), web("", "env: [{name: A, value: a}, {name: B}]"), ""},
		"scaled":   {web("", ""), []string{"scale", deployment, "--replicas=3"}, workload("Deployment", "NAME", "replicas: 3", "", ""), ""},
		"atomic":   {web("tolerations: [{key: a}]", ""), patchAs("queue", deployment, inPod(`"tolerations": [{"key": "a"}, {"key": "b"}, {"key": "c"}]`)), web("tolerations: [{key: a}, {key: b}]", ""), ""},
		"key":      {object("v1", "ConfigMap", "NAME", ""), patchAs("kubectl-edit", "configmap/NAME", `{"data": {"a": "b"}}`), object("v1", "ConfigMap", "NAME", "data: {a: b}"), ""},
		"class":    {balancer(""), patchAs("balancer", "service/NAME", `{"spec": {"trafficDistribution": "PreferClose"}}`), balancer("trafficDistribution: PreferClose"), ""},

		"by-hand":     {web("", ""), []string{"set", "env", deployment, "A=temporary"}, web("", fromSecret), "restart"},
		"by-operator": {web("", ""), patchAs("mesh", deployment, inContainer(`"env": [{"name": "A", "value": "temporary"}]`)), web("", fromSecret), "restart"},
		"other-value": {web("", ""), patchAs("mesh", deployment, inContainer(`"env": [{"name": "A", "value": "temporary"}]`)), web("", "env: [{name: A, value: b}]"), "restart"},
		"other-order": {web("", "env: [{name: B}]"), patchAs("mesh", deployment, inContainer(`"env": [{"name": "A"}]`)), web("", "env: [{name: B}, {name: A}]"), "restart"},
		"swapped":     {web("tolerations: [{key: temporary}]", ""), patchAs("queue", deployment, inPod(`"tolerations": [{"key": "b"}, {"key": "temporary"}]`)), web("tolerations: [{key: b}]", ""), "restart"},
	}
	f, from, to := newFleet(t, k, noWait), map[string]string{}, map[string]string{}
	for name, test := range cases {
		from[name], to[name] = strings.ReplaceAll(test.from, "NAME", name), strings.ReplaceAll(test.to, "NAME", name)
	}
	f.define(from)
	f.Apply()
	for name, test := range cases {
		k.Kubectl(named(name, test.edit)...)
	}
	f.define(to)
	audit, plan := k.Audit(), f.Plan()
	for name, test := range cases {
		change := plan.Change(address(name))
		if change.Actions.NoOp() != (test.action == "") || test.action != "" && change.After.LastChange.Action != test.action {
			t.Errorf("%s plans %v %+v, want %q", name, change.Actions, change.After.LastChange, test.action)
		}
	}
	plan.ExpectNot("Drift: Deployment/" + k.Namespace + "/hotfix")
	f.Apply(tfcli.PlanFile)
	for _, write := range audit.Writes() {
		if test, known := cases[write.Name]; known && test.action == "" {
			t.Errorf("unplanned write: %s", write)
		}
	}
	f.expectUnchanged(t, "after the apply")
	if live := k.Kubectl("get", "deployments", "--output=jsonpath={.items[*].spec}"); strings.Contains(live, "temporary") {
		t.Errorf("a replaced value is left in %s", live)
	}

	k.Kubectl("scale", "deployment/scaled", "--replicas=2")
	k.Kubectl("set", "env", "deployment/injected", "A-")
	plan = f.Plan()
	plan.ExpectAction(address("scaled"), "scale")
	plan.ExpectAction(address("injected"), "restart")
}

func TestWhatAPersonAddsBesideSecretsStaysOutOfState(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	f := newFleet(t, k, noWait+`
  secrets_wo = { a = "first-password" }`)
	define := func(env string) {
		f.define(map[string]string{"web": workload("Deployment", "web", "", "", "env: [{name: A, value: ((secret.a))}, "+env+"]")})
	}
	define("")
	f.Apply()
	k.Kubectl(patchAs("kubectl-edit", "deployment/web", inContainer(`"env": [{"name": "COPY", "value": "pasted-password"}], "args": ["--key=pasted-password"]`))...)
	f.Refresh()
	plan := f.Plan()
	plan.ExpectAction(address("web"), "restart")
	if state := f.Read("terraform.tfstate"); strings.Contains(state+plan.Text(), "pasted-password") || !strings.Contains(state, "COPY") {
		t.Errorf("the value leaks, or the drift is not in state:\n%s\n%s", state, plan.Text())
	}
	f.Apply(tfcli.PlanFile)
	if live := k.Kubectl("get", "deployment/web", "--output=jsonpath={.spec.template}"); strings.Contains(live, "pasted") || !strings.Contains(live, "first-password") {
		t.Errorf("the repair left %s", live)
	}

	k.Kubectl("set", "env", "deployment/web", "LEVEL=debug")
	define("{name: LEVEL, value: debug}")
	f.expectUnchanged(t, "with the hotfix committed")
}
