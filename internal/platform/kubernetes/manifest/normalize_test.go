package manifest

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/definition"
)

func limits(entries string) string {
	return withContainer("resources: {limits: {" + entries + "}}")
}

func withImage(image, container string) string {
	return strings.Replace(withContainer(container), "app:1", image, 1)
}

func TestSameMeaning(t *testing.T) {
	for name, texts := range map[string][]string{
		"replicas":        {deployment(""), deployment("replicas: 1"), deployment("replicas: null"), deployment("replicas: 1.0")},
		"strategy":        {deployment(""), deployment("strategy: {}"), deployment("strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}}")},
		"plain zeros":     {deployment(""), deployment("minReadySeconds: 0, paused: false"), withPod("hostNetwork: false, volumes: [], nodeSelector: {}")},
		"chart blanks":    {deployment(""), withPod("affinity: {nodeAffinity: {}}, securityContext: {}, tolerations: null"), withContainer("resources: {limits: {}}, securityContext: {}, env: ")},
		"probe zero":      {withContainer("livenessProbe: {httpGet: {port: 80}}"), withContainer("livenessProbe: {httpGet: {port: 80, path: /, scheme: HTTP}, timeoutSeconds: 0, periodSeconds: 10}")},
		"empty env value": {withContainer("env: [{name: A}]"), withContainer("env: [{name: A, value: ''}]")},
		"repeated env":    {withContainer("env: [{name: B}, {name: A, value: new}]"), withContainer("env: [{name: A, value: old}, {name: B}, {name: A, value: new}]")},
		"cpu":             {limits("cpu: 1"), limits("cpu: 1000m"), limits("cpu: '1.0'"), limits("cpu: 1e0")},
		"rounded cpu":     {limits("cpu: 1m"), limits("cpu: 0.0001")},
		"memory":          {limits("memory: 1Gi"), limits("memory: 1024Mi"), limits("memory: 1073741824"), limits("memory: 1073741824000m")},
		"null amount":     {deployment(""), limits("cpu: null")},
		"both suffixes":   {limits("memory: 1024k"), limits("memory: 1000Ki")},
		"port order":      {withContainer("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"), withContainer("ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]")},
		"sourceless":      {withPod("volumes: [{name: a}]"), withPod("volumes: [{name: a, emptyDir: {}}]")},
		"octal mode":      {withPod("volumes: [{name: a, secret: {secretName: s}}]"), withPod("volumes: [{name: a, secret: {secretName: s, defaultMode: 0644}}]")},
		"twin":            {withPod("serviceAccountName: a"), withPod("serviceAccount: a"), withPod("serviceAccount: b, serviceAccountName: a")},
		"latest":          {withImage("host:5000/app", ""), withImage("host:5000/app", "imagePullPolicy: Always")},
		"digest":          {withImage("app@sha256:ab", ""), withImage("app@sha256:ab", "imagePullPolicy: IfNotPresent")},
		"divisor":         {withContainer("env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]"), withContainer("env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: '0'}}}]")},
		"target port":     {service("ports: [{port: 80}]"), service("clusterIP: '', type: ClusterIP, ipFamilies: [IPv4], ports: [{port: 80, targetPort: 80, nodePort: 0}]")},
		"string data":     {secret("data: {a: Yg==}"), secret("stringData: {a: b}, type: Opaque"), secret("data: {a: eA==}, stringData: {a: b}"), secret(`data: {a: "Yg\n=="}`)},
		"placeholder":     {secret("data: {a: ((secret.a))}"), secret("stringData: {a: ((secret.a))}")},
		"null entry":      {configMap("data: {a: ''}"), configMap("data: {a: null}")},
		"job counts":      {job(""), job("completions: 1"), job("completions: 1, parallelism: 1, backoffLimit: 6")},
		"verbs":           {manifest("rbac.authorization.k8s.io/v1", "Role", "rules: [{verbs: [get, list]}]"), manifest("rbac.authorization.k8s.io/v1", "Role", "rules: [{verbs: [list, get, get]}]")},
		"autoscaled":      {deployment("replicas: 2") + autoscaler(""), deployment("replicas: 7") + autoscaler("minReplicas: 1"), autoscaler("") + deployment("")},
		"wrappers": {
			configMap(""), "[" + strings.TrimSuffix(configMap(""), "---\n") + "]",
			"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}]}",
			"{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: web, namespace: default}}]}\n---\n{}",
		},
		"copied from a cluster": {job(""), `{apiVersion: batch/v1, kind: Job, status: {active: 1},
  metadata: {name: web, uid: u, resourceVersion: '7', generation: 1, creationTimestamp: '2020-01-01T00:00:00Z', managedFields: [{manager: m}],
    labels: {controller-uid: u, job-name: web}, annotations: {kubectl.kubernetes.io/last-applied-configuration: x, appdeploy/owner: o}},
  spec: {selector: {matchLabels: {batch.kubernetes.io/controller-uid: u}}, template: {metadata: {creationTimestamp: null, labels: {controller-uid: u, job-name: web}},
    spec: {restartPolicy: Never, containers: [{name: app, image: 'app:1'}]}}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			first := specOf(t, texts[0])
			for _, text := range texts[1:] {
				other := specOf(t, text)
				if (Format{}).ID(other) != (Format{}).ID(first) {
					t.Fatalf("keys %q, want %q", other.Keys(), first.Keys())
				}
				for _, object := range first.Objects {
					expectPaths(t, object.Normal, other.ByKey()[object.Key].Normal)
				}
			}
		})
	}
}

func TestDifferentMeaning(t *testing.T) {
	for _, test := range []struct{ from, to, path string }{
		{deployment(""), deployment("replicas: 0"), "spec.replicas"},
		{deployment(""), deployment("revisionHistoryLimit: 0"), "spec.revisionHistoryLimit"},
		{deployment(""), deployment("strategy: {rollingUpdate: {maxUnavailable: 0}}"), "spec.strategy.rollingUpdate.maxUnavailable"},
		{deployment(""), deployment("fromTheFuture: false"), "spec.fromTheFuture"},
		{deployment(""), withPod("automountServiceAccountToken: false"), "spec.template.spec.automountServiceAccountToken"},
		{deployment(""), withPod("terminationGracePeriodSeconds: 0"), "spec.template.spec.terminationGracePeriodSeconds"},
		{deployment(""), withContainer("securityContext: {runAsUser: 0}"), containerPath + ".securityContext.runAsUser"},
		{deployment(""), withContainer("imagePullPolicy: Always"), containerPath + ".imagePullPolicy"},
		{deployment(""), limits("cpu: 0"), containerPath + ".resources.limits.cpu"},
		{limits("memory: 1G"), limits("memory: 1Gi"), containerPath + ".resources.limits.memory"},
		{limits("memory: 1e30"), limits("memory: 1e33"), containerPath + ".resources.limits.memory"},
		{withContainer("env: [{name: A}, {name: B}]"), withContainer("env: [{name: B}, {name: A}]"), containerPath + ".env"},
		{withContainer("env: [{name: A, value: 1000m}]"), withContainer("env: [{name: A, value: '1'}]"), containerPath + ".env[name=A].value"},
		{withContainer("args: [a, b]"), withContainer("args: [a, b, '']"), containerPath + ".args"},
		{withPod("initContainers: [{name: a}, {name: b}]"), withPod("initContainers: [{name: b}, {name: a}]"), "spec.template.spec.initContainers"},
		{service("ports: [{port: 80}]"), service("ports: [{port: 80, targetPort: '80'}]"), "spec.ports[port=80].targetPort"},
		{job(""), job("parallelism: 1"), "spec.parallelism"},
		{job(""), job("backoffLimit: 0"), "spec.backoffLimit"},
		{claim(""), claim("storageClassName: ''"), "spec.storageClassName"},
		{configMap(""), configMap("data: {a: ''}"), "data.a"},
		{manifest("policy/v1", "PodDisruptionBudget", ""), manifest("policy/v1", "PodDisruptionBudget", "spec: {selector: {}}"), "spec.selector"},
		{manifest("networking.k8s.io/v1", "NetworkPolicy", ""), manifest("networking.k8s.io/v1", "NetworkPolicy", "spec: {ingress: [{}]}"), "spec.ingress"},
		{widget("size: 1000m"), widget("size: '1'"), "spec.size"},
		{widget("a: 1"), widget("a: 1, enabled: false"), "spec.enabled"},
	} {
		t.Run(test.path, func(t *testing.T) {
			expectPaths(t, objectOf(t, test.from).Normal, objectOf(t, test.to).Normal, test.path)
		})
	}
}

func TestQuantitiesReadAsPeopleWriteThem(t *testing.T) {
	for written, want := range map[string]string{
		"0.5": "500m", "2": "2", "128Mi": "128Mi", "1.5Gi": "1536Mi", "1000M": "1G", "1e3": "1k", "1.7Gi": "1825361100800m", "0Gi": "0", "129e6": "129M",
	} {
		if got := canonicalQuantity(written, formResourceAmount); got != want {
			t.Errorf("%s reads %v, want %s", written, got, want)
		}
	}
}

func TestFaultsNameTheirPlaceAndNoValue(t *testing.T) {
	const block = "kind: ConfigMap\napiVersion: v1\nmetadata: {name: a}\n---\nkind: Secret\napiVersion: v1\nmetadata: {name: a}\n"
	for text, want := range map[string]string{
		block + "data:\n  password: hunter2!":                               "document 2, line 9, data.password: is not valid base64",
		block + "stringData:\n  pin: 4242":                                  "document 2, line 9, stringData.pin: must be a string, not a number",
		block + "stringData: hunter2":                                       "stringData: must be a mapping, not a string",
		deployment("replicas: '3'"):                                         "spec.replicas: must be a whole number, not a string",
		deployment("replicas: 1.5"):                                         "spec.replicas: must be a whole number",
		deployment("replicas: 4294967297"):                                  "fits in 32 bits",
		deployment("paused: 'true'"):                                        "spec.paused: must be true or false",
		limits("memory: 1gb"):                                               "containers[0].resources.limits.memory: is not a quantity",
		limits("memory: '1e999999999'"):                                     "is not a quantity",
		withContainer("env: [{name: A, value: yes}]"):                       "env[0].value: must be a string, not a boolean",
		withContainer("args: hunter2"):                                      "args: must be a list",
		withContainer("env: [{name: ((secret.a))}]"):                        "cannot hold a secret",
		withContainer("env: [{name: A}, {name: A, value: '$(A):hunter2'}]"): "env[1]: is a duplicate",
		service("ports: [{port: 80, name: a}, {port: 80, protocol: TCP}]"):  "same port and protocol as item 0",
		configMap("") + configMap(""):                                       "ConfigMap/default/web is already defined in document 1",
		"{apiVersion: v1, kind: Pod}":                                       "metadata.name: is missing",
		"{apiVersion: v1, kind: Pod, metadata: {generateName: a}}":          "generateName",
		"{apiVersion: v1, kind: Pod, metadata: {name: ../a}}":               `nor hold "/"`,
		"{apiVersion: v1, kind: Deployment, metadata: {name: a}}":           "Deployment is in apps/v1",
		"{apiVersion: v1, kind: List, items: [{apiVersion: v1}]}":           "items[0].kind: is missing",
		"{apiVersion: v1, kind: List, items: []}":                           "no object",
		"{apiVersion: v1, kind: configmap, metadata: {name: a}}":            "kind: is spelled ConfigMap",
		"app.yaml":                              "a manifest is a mapping",
		annotated("a", "appdeploy/wave: first"): `["appdeploy/wave"]: must be a whole number`,
	} {
		_, err := normalize(text, Memo{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "4242") {
			t.Errorf("got %v, want %q, for:\n%s", err, want, text)
		}
	}
}

func TestKeysAndScopes(t *testing.T) {
	role := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: 'system:a,b', namespace: ignored}}"
	for _, test := range []struct {
		text, id  string
		memo      Memo
		tentative bool
	}{
		{text: service("") + deployment(""), id: webKey + ",Service/default/web"},
		{text: role, id: "ClusterRole/system:a,b"},
		{text: manifest("serving.knative.dev/v1", "Service", ""), id: "Service.serving.knative.dev/default/web", tentative: true},
		{text: widget("") + widgetCRD, id: "CustomResourceDefinition/widgets.example.com,Widget.example.com/web"},
		{text: widget(""), id: "Widget.example.com/web", memo: Memo{ClusterScoped: map[string]bool{"Widget.example.com": true}}},
	} {
		spec, err := normalize(test.text, test.memo)
		if id := (Format{}).ID(spec); err != nil || id != test.id || spec.Tentative != test.tentative {
			t.Errorf("id %q, tentative %v, error %v; want %q, %v", id, spec.Tentative, err, test.id, test.tentative)
		}
		keys, err := ParseID(test.id)
		if err != nil || len(keys) != len(spec.Objects) {
			t.Fatalf("ParseID(%q) = %v, %v", test.id, keys, err)
		}
		for _, object := range spec.Objects {
			if !slices.Contains(keys, KeyOf(object.Source)) {
				t.Errorf("ParseID(%q) = %v, which lacks %s", test.id, keys, object.Key)
			}
		}
	}
	for _, id := range []string{"", "web", "shop/web", "Deployment/web", "deployment/shop/web", "Namespace/a/b", "Service/a/b,", "Service//b"} {
		if keys, err := ParseID(id); err == nil {
			t.Errorf("ParseID(%q) = %v, want an error", id, keys)
		}
	}
}

func annotated(name, annotations string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: shop, annotations: {" + annotations + "}}}\n---\n"
}

func TestWaves(t *testing.T) {
	spec := specOf(t, "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n"+
		annotated("plain", "")+
		annotated("early", "appdeploy/wave: '-3'")+
		annotated("argo", "argocd.argoproj.io/sync-wave: '2'")+
		annotated("second", "helm.sh/hook: 'pre-install, pre-upgrade', helm.sh/hook-weight: '10'")+
		annotated("first", "helm.sh/hook: 'pre-delete,pre-install', helm.sh/hook-weight: '9'")+
		annotated("last", "helm.sh/hook: post-upgrade, helm.sh/hook-weight: '-50'")+
		annotated("overruled", "helm.sh/hook: post-upgrade, appdeploy/wave: '1'")+
		annotated("skipped", "helm.sh/hook: test"))
	got := map[string]int{}
	for _, object := range spec.Objects {
		got[KeyOf(object.Source).Name] = object.Wave
	}
	want := map[string]int{"shop": -5, "first": -5, "second": -4, "early": -3, "plain": 0, "overruled": 1, "argo": 2, "last": 3}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("waves %v, want %v", got, want)
	}
	if len(spec.Warnings) != 1 || !strings.Contains(spec.Warnings[0].Detail, `ConfigMap "skipped" is not deployed`) {
		t.Errorf("warnings %v, want one for the test hook", spec.Warnings)
	}
}

func TestCanHold(t *testing.T) {
	web, custom := objectOf(t, deployment("")), objectOf(t, widget(""))
	for path, want := range map[string]bool{
		`metadata.annotations["a.b/c"]`: true, "metadata.labels.*": true, "spec.paused": true, "spec.*.type": true,
		containerPath + ".resources.limits.cpu": true, "spec.template.spec.containers[*].env[name=A]": true,
		"spec.replica": false, "spec.replicas.count": false, "status.replicas": false, "spec[0]": false,
		"spec.template.spec.containers[name=ap].image": false, "spec.template.spec.containers[nam=app]": false,
	} {
		if got := (Format{}).CanHold(web, mustParsePaths(path)[0]); got != want {
			t.Errorf("CanHold(%s) = %v", path, got)
		}
	}
	if !(Format{}).CanHold(custom, definition.Fields("spec", "anything")) {
		t.Error("a custom kind can hold any field")
	}
}

// A rule for a field that its type lacks would silently do nothing.
func TestEveryRuleNamesAField(t *testing.T) {
	for goType, rules := range fieldRules {
		for name := range rules {
			if shapeOf(goType).fields[name] == nil {
				t.Errorf("%s has no field %s", goType, name)
			}
		}
	}
	for kind, paths := range immutableFields {
		for _, goType := range builtinKinds[kind].types {
			for _, names := range paths {
				if !canHold(nil, &slot{shape: shapeOf(goType)}, definition.Fields(names...)) {
					t.Errorf("%s has no field %v", kind, names)
				}
			}
		}
	}
}
