package manifest

import (
	"maps"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
)

func TestWhatAChangeCosts(t *testing.T) {
	size := func(amount string) string { return claim("resources: {requests: {storage: " + amount + "}}") }
	pod := func(container string) string {
		return manifest("v1", kindPod, "spec: {containers: [{name: app, "+container+"}]}")
	}
	const onDelete = "updateStrategy: {type: OnDelete}"
	for name, test := range map[string]struct {
		from, to string
		want     app.Action
	}{
		"history limit":          {deployment(""), deployment("revisionHistoryLimit: 2"), app.ActionUpdate},
		"count":                  {deployment(""), deployment("replicas: 3"), app.ActionScale},
		"template":               {deployment(""), withContainer("args: [a]"), app.ActionRestart},
		"paused template":        {deployment("paused: true"), workload(kindDeployment, "paused: true", "", "args: [a]"), app.ActionUpdate},
		"OnDelete template":      {statefulSet(onDelete), workload(kindStatefulSet, onDelete, "", "args: [a]"), app.ActionUpdate},
		"ReplicaSet template":    {workload(kindReplicaSet, "", "", ""), workload(kindReplicaSet, "", "", "args: [a]"), app.ActionUpdate},
		"selector":               {deployment(""), strings.ReplaceAll(deployment(""), "app: web", "app: new"), app.ActionRecreate},
		"to an autoscaler":       {deployment("replicas: 3"), deployment("") + autoscaler(""), app.ActionUpdate},
		"governing service":      {statefulSet("serviceName: a"), statefulSet("serviceName: b"), app.ActionRecreate},
		"job template":           {job(""), strings.Replace(job(""), "app:1", "app:2", 1), app.ActionRecreate},
		"job retries":            {job(""), job("backoffLimit: 1"), app.ActionUpdate},
		"job parallelism":        {job("completions: 1"), job("completions: 1, parallelism: 2"), app.ActionScale},
		"job becomes a queue":    {job("completions: 2"), job("parallelism: 2"), app.ActionRecreate},
		"job gains parallelism":  {job(""), job("parallelism: 2"), app.ActionScale},
		"indexed job grows":      {job("completionMode: Indexed, completions: 2, parallelism: 2"), job("completionMode: Indexed, completions: 3, parallelism: 3"), app.ActionScale},
		"pod image":              {pod("image: 'a:1'"), pod("image: 'a:2'"), app.ActionRestart},
		"pod arguments":          {pod(""), pod("args: [a]"), app.ActionRecreate},
		"service type":           {service(""), service("type: NodePort"), app.ActionUpdate},
		"becomes headless":       {service(""), service("clusterIP: None"), app.ActionRecreate},
		"stops being headless":   {service("clusterIP: None"), service(""), app.ActionRecreate},
		"address unpinned":       {service("clusterIP: 10.0.0.1"), service(""), app.ActionUpdate},
		"claim grows":            {size("1Gi"), size("2G"), app.ActionUpdate},
		"claim shrinks":          {size("1Gi"), size("1G"), app.ActionRecreate},
		"secret type":            {secret(""), secret("type: a/b"), app.ActionRecreate},
		"becomes immutable":      {configMap("data: {a: b}"), configMap("data: {a: c}, immutable: true"), app.ActionUpdate},
		"immutable data":         {configMap("data: {a: b}, immutable: true"), configMap("data: {a: c}, immutable: true"), app.ActionRecreate},
		"custom kind":            {widget("template: a"), widget("template: b"), app.ActionUpdate},
		"an object leaves":       {configMap("") + service(""), service(""), app.ActionDelete},
		"an object comes":        {service(""), deployment("") + service(""), app.ActionUpdate},
		"nothing but a spelling": {deployment(""), deployment("replicas: 1"), app.ActionNone},
	} {
		t.Run(name, func(t *testing.T) {
			if got := (Format{}).Classify(compare(specOf(t, test.from), specOf(t, test.to))).Action(); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestChangedConfigRestartsItsReadersOnly(t *testing.T) {
	named := func(name, text string) string { return strings.Replace(text, "{name: web}", "{name: "+name+"}", 1) }
	readers := named("volume", withPod("volumes: [{name: a, configMap: {name: web}}]")) +
		named("projected", withPod("volumes: [{name: a, projected: {sources: [{configMap: {name: web}}]}}]")) +
		named("init", withPod("initContainers: [{name: a, envFrom: [{configMapRef: {name: web}}]}]")) +
		named("env", withContainer("env: [{name: A, valueFrom: {configMapKeyRef: {name: web, key: a}}}]")) +
		named("secret", withContainer("envFrom: [{secretRef: {name: web}}]")) +
		named("'away', namespace: other", withContainer("envFrom: [{configMapRef: {name: web}}]")) +
		strings.Replace(job(""), "image:", "envFrom: [{configMapRef: {name: web}}], image:", 1)
	from := specOf(t, readers+configMap("data: {a: b}"))

	got := Format{}.Classify(compare(from, specOf(t, readers+configMap("data: {a: c}")))).Objects
	want := map[string]app.Action{"ConfigMap/default/web": app.ActionUpdate}
	for _, name := range []string{"volume", "projected", "init", "env"} {
		want["Deployment/default/"+name] = app.ActionRestart
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	relabelled := specOf(t, readers+named("web, labels: {a: b}", configMap("data: {a: b}")))
	if restarts := Restarts(compare(from, relabelled)); len(restarts) > 0 {
		t.Errorf("a label restarts %v", restarts)
	}
}

func TestRequestedRestarts(t *testing.T) {
	const jobKey = "Job/default/web"
	for name, test := range map[string]struct {
		text    string
		request app.Comparison
		want    map[string]app.Action
	}{
		"a trigger spares a migration": {deployment("") + job(""), app.Comparison{Restart: "t"}, map[string]app.Action{webKey: app.ActionRestart}},
		"a trigger reruns a lone job":  {job(""), app.Comparison{Restart: "t"}, map[string]app.Action{jobKey: app.ActionRecreate}},
		"only what is down is revived": {deployment("") + job(""), app.Comparison{Revive: "t", Down: []string{jobKey}}, map[string]app.Action{jobKey: app.ActionRecreate}},
		"an owed restart":              {deployment(""), app.Comparison{Memo: encode(Memo{PendingRestarts: []string{webKey}})}, map[string]app.Action{webKey: app.ActionRestart}},
	} {
		test.request.From, test.request.To = specOf(t, test.text), specOf(t, test.text)
		if got := (Format{}).Classify(test.request).Objects; !maps.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestResumingRestartsOnlyOutdatedPods(t *testing.T) {
	paused := specOf(t, deployment("paused: true"))
	for updated, want := range map[string]app.Action{"1": app.ActionUpdate, "0": app.ActionRestart} {
		var memo Memo
		memo.Project(paused.Objects[0], treeOf(t, strings.Replace(deployment("paused: true"), "spec:", "status: {replicas: 1, updatedReplicas: "+updated+"}, spec:", 1)))
		comparison := compare(paused, specOf(t, deployment("")))
		comparison.Memo = encode(memo)
		if got := (Format{}).Classify(comparison).Action(); got != want || len(Restarts(comparison)) > 0 {
			t.Errorf("with %s updated: got %s, want %s and no added restart", updated, got, want)
		}
	}
}

func TestStoredData(t *testing.T) {
	const claims = "volumeClaimTemplates: [{metadata: {name: a}}], persistentVolumeClaimRetentionPolicy: "
	kept := func(spec string) string {
		return strings.Replace(claim(spec), "{name: web}", "{name: web, annotations: {helm.sh/resource-policy: keep}}", 1)
	}
	namespace := manifest("v1", kindNamespace, "")
	for text, want := range map[string]bool{
		claim(""): true, namespace: true, widgetCRD: true, statefulSet(claims + "{whenDeleted: Delete}"): true,
		kept(""): false, statefulSet(claims + "{}"): false, configMap(""): false,
	} {
		if got := (Format{}).StoredData(objectOf(t, text), nil); (got != "") != want {
			t.Errorf("stored data %q in %s", got, text)
		}
	}
	if got := (Format{}).StoredData(objectOf(t, namespace), encode(Memo{Borrowed: []string{"Namespace/web"}})); got != "" {
		t.Errorf("a borrowed Namespace loses %q", got)
	}
	two, three := statefulSet("replicas: 2, "+claims+"{whenScaled: Delete}"), statefulSet("replicas: 3, "+claims+"{whenScaled: Delete}")
	for _, test := range []struct {
		from, to string
		losses   int
	}{{three, two, 1}, {two, three, 0}, {kept(""), kept("storageClassName: a"), 1}} {
		if got := (Format{}).Classify(compare(specOf(t, test.from), specOf(t, test.to))).DataLoss; len(got) != test.losses {
			t.Errorf("losses %q on the way to %s", got, test.to)
		}
	}
}

func TestEndpointsMove(t *testing.T) {
	from := specOf(t, deployment("")+service("ports: [{port: 80}]"))
	for to, want := range map[string]bool{
		withImage("app:2", "") + service("ports: [{port: 80}]"):                          false,
		deployment("") + service("ports: [{port: 80, targetPort: 1}], selector: {a: b}"): false,
		deployment("") + service("ports: [{port: 81}]"):                                  true,
		deployment(""): true,
	} {
		if got := (Format{}).Classify(compare(from, specOf(t, to))).MovesEndpoints; got != want {
			t.Errorf("endpoints move: %v, for %s", got, to)
		}
	}
}

func TestExposure(t *testing.T) {
	for _, test := range []struct {
		key, path string
		want      app.Exposure
	}{
		{webKey, "spec.replicas", app.Shown},
		{webKey, containerPath + ".image", app.Shown},
		{"CronJob/a/b", "spec.jobTemplate." + containerPath + ".resources.limits.memory", app.Shown},
		{"Service/a/b", "spec.ports[port=80].targetPort", app.Shown},
		{webKey, containerPath + ".env[name=A].value", app.Hidden},
		{webKey, "spec.template.metadata.annotations.image", app.Hidden},
		{"ConfigMap/a/b", "data.image", app.Hidden},
		{"Secret/a/b", "data.replicas", app.EncodedSecret},
	} {
		if got := (Format{}).Exposure(test.key, mustParsePaths(test.path)[0]); got != test.want {
			t.Errorf("%s:%s has exposure %d, want %d", test.key, test.path, got, test.want)
		}
	}
}
