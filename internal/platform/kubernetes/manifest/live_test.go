package manifest

import (
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// liveOf returns a manifest as a server might hold it, with managedFields given as pairs of an entry's head and its fields.
func liveOf(t failer, text string, entries ...string) definition.Object {
	t.Helper()
	live := treeOf(t, text)
	var managed definition.List
	for i := 0; i < len(entries); i += 2 {
		managed = append(managed, treeOf(t, "{"+entries[i]+", fieldsV1: {"+entries[i+1]+"}}"))
	}
	metadata := objectAt(live, "metadata")
	metadata["namespace"], metadata["uid"], metadata["managedFields"] = "default", "u", managed
	return live
}

const (
	us         = "manager: appdeploy, operation: Apply"
	kubectl    = "manager: kubectl-client-side-apply, operation: Update"
	controller = "manager: mesh, operation: Update"
	scaler     = "manager: kube-controller-manager, operation: Update, subresource: scale"
	ownsCount  = "'f:spec': {'f:replicas': {}}"
)

func inPod(fields string) string {
	return "'f:spec': {'f:template': {'f:spec': {" + fields + "}}}"
}

func inContainer(fields string) string {
	return inPod(`'f:containers': {'k:{"name":"app"}': {'.': {}, 'f:name': {}, ` + fields + "}}")
}

const ownsEnvA = `'f:env': {'k:{"name":"A"}': {'.': {}, 'f:name': {}}}`

func TestDrift(t *testing.T) {
	for name, test := range map[string]struct {
		declared string
		live     definition.Object
		want     []string
	}{
		"an edited image":                   {deployment(""), liveOf(t, withImage("app:2", "")), []string{containerPath + ".image"}},
		"a scaled count":                    {deployment("replicas: 1"), liveOf(t, deployment("replicas: 4")), []string{"spec.replicas"}},
		"a count that is not set":           {deployment(""), liveOf(t, deployment("replicas: 4"), us, ownsCount), nil},
		"an autoscaled count":               {deployment("replicas: 2") + autoscaler(""), liveOf(t, deployment("replicas: 4")), nil},
		"a default that was left":           {deployment(""), liveOf(t, deployment("strategy: {rollingUpdate: {maxSurge: 3}}")), []string{"spec.strategy.rollingUpdate.maxSurge"}},
		"a declared zero":                   {withPod("hostNetwork: false"), liveOf(t, withPod("hostNetwork: true")), []string{"spec.template.spec.hostNetwork"}},
		"a default that others cause":       {service(""), liveOf(t, service("externalIPs: [a], externalTrafficPolicy: Cluster")), nil},
		"a pause":                           {deployment(""), liveOf(t, deployment("paused: true")), nil},
		"a newer server's field":            {withPod("tolerations: [{key: a}]"), liveOf(t, withPod("tolerations: [{key: a, novel: 1}], novel: 1")), nil},
		"an edit in an atomic list":         {withPod("tolerations: [{key: a}]"), liveOf(t, withPod("tolerations: [{key: a, effect: NoExecute}]")), []string{"spec.template.spec.tolerations[0].effect"}},
		"a narrowed selector":               {service("selector: {a: b}"), liveOf(t, service("selector: {a: b, c: d}")), []string{"spec.selector.c"}},
		"what a controller adds":            {withContainer("resources: {}"), liveOf(t, withContainer("env: [{name: A}], resources: {limits: {cpu: 1}}, livenessProbe: {periodSeconds: 1}"), controller, inContainer(ownsEnvA), us, inContainer("'f:resources': {}")), nil},
		"what a killed apply added":         {deployment(""), liveOf(t, withContainer("env: [{name: A}]"), us, inContainer(ownsEnvA)), []string{containerPath + ".env[name=A]"}},
		"assigned addresses":                {service("type: NodePort, ports: [{port: 80}]"), liveOf(t, service("type: NodePort, clusterIP: a, clusterIPs: [a], ipFamilies: [IPv6], ports: [{port: 80, nodePort: 30000}]")), nil},
		"a custom kind's defaults":          {widget("rules: [{to: a}]"), liveOf(t, widget("mode: a, rules: [{to: a, weight: 1}]")), nil},
		"a custom kind's longer list":       {widget("rules: [{to: a}]"), liveOf(t, widget("rules: [{to: a}, {to: b}]")), []string{"spec.rules"}},
		"a custom kind's merged list":       {widget("rules: [{to: a}]"), liveOf(t, widget("rules: [{to: b}, {to: a}]"), controller, `'f:spec': {'f:rules': {'k:{"to":"b"}': {}}}`), nil},
		"an operator's spelling":            {widget("a: 0.5, b: 1h, c: false, d: [{e: ''}]"), liveOf(t, widget("a: 500m, b: 1h0m0s, d: [{}]"), controller, ""), nil},
		"an operator's edit":                {widget("a: '1.10', b: 1h, c: true"), liveOf(t, widget("a: '1.1', b: 1m0s"), controller, ""), []string{"spec.a", "spec.b", "spec.c"}},
		"a person's edit":                   {widget("a: '1.0', b: false"), liveOf(t, widget("a: '1'"), kubectl, ""), []string{"spec.a", "spec.b"}},
		"a custom kind's nulls":             {widget("a: null, b: null, c: [{d: null}]"), liveOf(t, widget("a: default, c: [{}]")), nil},
		"a null that a killed apply filled": {widget("a: null"), liveOf(t, widget("a: b"), us, "'f:spec': {'f:a': {}}"), []string{"spec.a"}},
		"an empty secret":                   {withContainer("env: [{name: A, value: ((secret.a))}]"), liveOf(t, withContainer("env: [{name: A}]")), nil},
		"a swapped handler": {
			withContainer("livenessProbe: {tcpSocket: {port: 1}}"), liveOf(t, withContainer("livenessProbe: {grpc: {port: 1}}")),
			[]string{containerPath + ".livenessProbe.grpc.port", containerPath + ".livenessProbe.tcpSocket.port"},
		},
		"a renumbered port": {
			service("ports: [{port: 80}]"), liveOf(t, service("ports: [{port: 81}]"), kubectl, `'f:spec': {'f:ports': {'k:{"port":81,"protocol":"TCP"}': {}}}`),
			[]string{"spec.ports[port=80]", "spec.ports[port=81]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			declared, before := objectOf(t, test.declared), definition.CloneObject(test.live)
			expectPaths(t, declared.Normal, new(Memo).Project(declared, test.live).Normal, test.want...)
			expectPaths(t, before, test.live)
		})
	}
}

func TestTheServersRewritesAreRemembered(t *testing.T) {
	declared := objectOf(t, deployment("replicas: 2"))
	live := func(image, count string) definition.Object {
		return liveOf(t, strings.Replace(deployment("replicas: "+count), "app:1", image, 1))
	}
	var memo Memo
	memo.RecordWrite(declared, declared.Source, live("mirror/app:1", "2"))
	memo = app.ReadMemo[Memo](encode(memo))
	expectPaths(t, declared.Normal, memo.Project(declared, live("mirror/app:1", "2")).Normal)
	expectPaths(t, declared.Normal, memo.Project(declared, live("mirror/app:1", "3")).Normal, "spec.replicas")
	expectPaths(t, declared.Normal, memo.Project(declared, live("mirror/app:2", "2")).Normal, containerPath+".image")

	t.Run("also after a write that sends them back", func(t *testing.T) {
		memo.RecordWrite(declared, live("mirror/app:1", "2"), live("mirror/app:1", "2"))
		expectPaths(t, declared.Normal, memo.Project(declared, live("mirror/app:1", "2")).Normal)
	})
	t.Run("but not a value that we sent for an ignored path", func(t *testing.T) {
		memo.RecordWrite(declared, live("app:1", "5"), live("app:1", "5"))
		expectPaths(t, declared.Normal, memo.Project(declared, live("app:1", "5")).Normal, "spec.replicas")
	})
	t.Run("and nothing of a Secret's value", func(t *testing.T) {
		password := objectOf(t, secret("stringData: {a: b}"))
		var one, other Memo
		one.RecordWrite(password, password.Source, liveOf(t, secret("data: {a: eA==}")))
		other.RecordWrite(password, password.Source, liveOf(t, secret("data: {a: eQ==}")))
		if len(one.Records) == 0 || string(encode(one)) != string(encode(other)) {
			t.Errorf("memos %s and %s, want one that is the same for any value", encode(one), encode(other))
		}
	})
}

func TestSpellingOutAnAssignedValueIsNoChange(t *testing.T) {
	pinned := func(address string) string {
		return service("type: NodePort, clusterIP: " + address + ", ports: [{port: 80, nodePort: 30000}]")
	}
	declared := objectOf(t, service("type: NodePort, ports: [{port: 80}]"))
	var memo Memo
	memo.RecordWrite(declared, declared.Source, liveOf(t, pinned("10.0.0.1")))
	same, _ := normalize(pinned("10.0.0.1"), memo)
	other, _ := normalize(pinned("10.0.0.2"), memo)
	expectPaths(t, declared.Normal, same.Objects[0].Normal)
	expectPaths(t, declared.Normal, other.Objects[0].Normal, "spec.clusterIP")
}

func plan(t *testing.T, from, to string, live definition.Object) (definition.Object, []definition.Difference) {
	t.Helper()
	wanted := objectOf(t, to)
	differences := definition.Diff(new(Memo).Project(objectOf(t, from), live).Normal, wanted.Normal)
	return Body(wanted, nil, live, differences), differences
}

func TestBody(t *testing.T) {
	scaled := func(entry string) definition.Object { return liveOf(t, deployment("replicas: 4"), entry, ownsCount) }
	for name, test := range map[string]struct {
		from, to   string
		live       definition.Object
		path, want string
	}{
		"a new tag resets the pull policy":  {deployment(""), withImage("app", ""), liveOf(t, withContainer("imagePullPolicy: IfNotPresent")), containerPath + ".imagePullPolicy", `"Always"`},
		"a drifted default is reset":        {deployment(""), deployment(""), liveOf(t, deployment("strategy: {rollingUpdate: {maxSurge: 3}}")), "spec.strategy", `{"rollingUpdate":{"maxSurge":"25%"}}`},
		"both twins are cleared":            {withPod("serviceAccountName: a"), deployment(""), liveOf(t, withPod("serviceAccountName: a, serviceAccount: a")), "spec.template.spec.serviceAccount", `""`},
		"our count stays for an autoscaler": {deployment("replicas: 4"), deployment("replicas: 2") + autoscaler(""), scaled(us), "spec.replicas", "4"},
		"an autoscaler's count is left":     {deployment("") + autoscaler(""), deployment("replicas: 2") + autoscaler(""), scaled(scaler), "spec.replicas", ""},
		"a count is taken back":             {deployment("") + autoscaler(""), deployment("replicas: 2"), scaled(scaler), "spec.replicas", "2"},
		"our dropped count goes to 1":       {deployment("replicas: 4"), deployment(""), scaled(us), "spec.replicas", "1"},
		"another's dropped count stays":     {deployment("replicas: 2"), deployment(""), scaled(scaler), "spec.replicas", ""},
		"a template of others is left":      {deployment(""), deployment("replicas: 2"), liveOf(t, deployment(""), kubectl, inContainer("")), "spec.template", ""},
		"a respelled template is sent as it is": {
			limits("memory: 1Gi"), limits("memory: 1073741824"), liveOf(t, limits("memory: 1Gi, cpu: 1"), us, inContainer("'f:resources': {'f:limits': {'f:memory': {}}}")),
			containerPath, `{"name":"app","resources":{"limits":{"memory":"1Gi"}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			body, _ := plan(t, test.from, test.to, test.live)
			expectAt(t, body, test.path, test.want)
		})
	}
}

func TestSecretsAreEncodedWhenSent(t *testing.T) {
	object := objectOf(t, secret("stringData: {a: 'user:((secret.a))', b: plain}, data: {c: ((secret.a))}"))
	expectAt(t, Body(object, secrets.Values{"a": "x\n"}, nil, nil), "data", `{"a":"dXNlcjp4Cg==","b":"cGxhaW4=","c":"eAo="}`)
	expectAt(t, object.Source, "data.c", `"((secret.a))"`)
}

func TestTakeover(t *testing.T) {
	withA := withContainer("env: [{name: A}]")
	for name, test := range map[string]struct {
		from, to string
		live     definition.Object
		ours     string
	}{
		"what we own needs none":  {withA, deployment(""), liveOf(t, withA, us, inContainer(ownsEnvA)), ""},
		"an item of kubectl's":    {withA, deployment(""), liveOf(t, withA, kubectl, inContainer(ownsEnvA)), inPod(`'f:containers': {'k:{"name":"app"}': {'f:env': {'k:{"name":"A"}': {}}}}`)},
		"defaulted rollingUpdate": {deployment(""), deployment("strategy: {type: Recreate}"), liveOf(t, deployment("strategy: {rollingUpdate: {maxSurge: 25%}}")), "'f:spec': {'f:strategy': {'f:rollingUpdate': {}}}"},
		"a value that turns null": {widget("a: b"), widget("a: null"), liveOf(t, widget("a: b"), kubectl, "'f:spec': {'f:a': {}}"), "'f:spec': {'f:a': {}}"},
		"an item of which we own a field": {
			withA, deployment(""), liveOf(t, withA, kubectl, inContainer(ownsEnvA), us, inContainer(`'f:env': {'k:{"name":"A"}': {'f:name': {}}}`)), inContainer(ownsEnvA),
		},
		"an item with two keys": {
			service("ports: [{port: 80}, {port: 81}]"), service("ports: [{port: 80}]"), liveOf(t, service("ports: [{port: 80, protocol: TCP}, {port: 81, protocol: TCP}]")),
			`'f:spec': {'f:ports': {'k:{"port":81,"protocol":"TCP"}': {}}}`,
		},
		"an item of a custom kind's set": {
			widget("a: [1, 2]"), widget("a: [1]"), liveOf(t, widget("a: [1, 2]"), kubectl, "'f:spec': {'f:a': {'v:1': {}, 'v:2': {}}}"), "'f:spec': {'f:a': {'v:2': {}}}",
		},
		"one entry of a map": {configMap("data: {a: b}"), configMap(""), liveOf(t, configMap("data: {a: b, c: d}")), "'f:data': {'f:a': {}}"},
	} {
		t.Run(name, func(t *testing.T) {
			body, differences := plan(t, test.from, test.to, test.live)
			before := definition.CloneObject(test.live)
			entries, needed := Takeover(test.live, body, differences)
			expectPaths(t, before, test.live)
			if needed != (test.ours != "") {
				t.Fatalf("needed is %v", needed)
			}
			if needed {
				managers := managersOf(definition.Object{"metadata": definition.Object{"managedFields": entries}})
				expectPaths(t, treeOf(t, "{"+test.ours+"}"), managers[slices.IndexFunc(managers, manager.isOurs)].fields)
				if others := definition.Marshal(entries[:len(entries)-1]); strings.Contains(string(others), "f:env") {
					t.Errorf("others still own %s", others)
				}
			}
		})
	}
}

func TestClean(t *testing.T) {
	t.Run("keeps what people wrote", func(t *testing.T) {
		live := liveOf(t, workload(kindDeployment, "replicas: 4", "dnsPolicy: ClusterFirst, priorityClassName: injected", "env: [{name: A}, {name: B}]"),
			kubectl, inPod(`'f:dnsPolicy': {}, 'f:containers': {'k:{"name":"app"}': {'f:name': {}, `+ownsEnvA+"}}"),
			controller, inContainer(`'f:image': {}, 'f:env': {'k:{"name":"B"}': {'f:name': {}}}`), scaler, ownsCount)
		expectAt(t, new(Memo).Clean(live), "spec", `{"template":{"spec":{"containers":[{"env":[{"name":"A"}],"image":"app:1","name":"app"}]}}}`)
	})
	t.Run("holds no Secret value", func(t *testing.T) {
		var memo Memo
		clean := memo.Clean(liveOf(t, strings.Replace(secret("type: Opaque, data: {password: eA==}"), "{name: web}", "{name: web, annotations: {"+lastAppliedAnnotation+": eA==}}", 1)))
		want := `{"apiVersion":"v1","data":{"password":"((secret.web.password))"},"kind":"Secret","metadata":{"name":"web","namespace":"default"}}`
		if got := string(definition.Marshal(clean)); got != want || len(memo.Records) > 0 {
			t.Errorf("got %s and the memo %s", got, encode(memo))
		}
	})
	t.Run("matches a manifest without HashiCorp's defaults", func(t *testing.T) {
		var memo Memo
		clean := memo.Clean(liveOf(t, withPod("automountServiceAccountToken: true"), "manager: HashiCorp, operation: Update", inPod("'f:automountServiceAccountToken': {}")))
		spec, err := normalize(string(definition.Marshal(clean)), memo)
		if err != nil {
			t.Fatal(err)
		}
		expectAt(t, clean, "spec.template.spec.automountServiceAccountToken", "true")
		expectAt(t, spec.Objects[0].Normal, "spec.template.spec.automountServiceAccountToken", "")
	})
}

const (
	appliedFields = `'f:metadata': {'f:annotations': {'f:appdeploy/owner': {}}}, 'f:spec': {'f:replicas': {}, 'f:selector': {}, 'f:template': {
  'f:metadata': {'f:labels': {'f:app': {}}}, 'f:spec': {'f:volumes': {'k:{"name":"a"}': {'.': {}, 'f:name': {}, 'f:configMap': {'f:name': {}}}},
  'f:containers': {'k:{"name":"app"}': {'.': {}, 'f:name': {}, 'f:image': {},
    'f:env': {'k:{"name":"A"}': {'.': {}, 'f:name': {}, 'f:value': {}}, 'k:{"name":"B"}': {'.': {}, 'f:name': {}, 'f:value': {}}},
    'f:ports': {'k:{"containerPort":80,"protocol":"TCP"}': {'.': {}, 'f:containerPort': {}}},
    'f:volumeMounts': {'k:{"mountPath":"/a"}': {'.': {}, 'f:name': {}, 'f:mountPath': {}}},
    'f:resources': {'f:limits': {'f:cpu': {}, 'f:memory': {}}}, 'f:readinessProbe': {'f:httpGet': {'f:port': {}}}}}}}}`
	statusFields = `'f:status': {'f:replicas': {}, 'f:readyReplicas': {}, 'f:conditions': {'k:{"type":"Available"}': {'.': {}, 'f:status': {}}}}`
)

// Each of these runs for every resource in every plan.
func BenchmarkPlan(b *testing.B) {
	text := workload(kindDeployment, "replicas: 3", "volumes: [{name: a, configMap: {name: a}}]",
		"env: [{name: A, value: a}, {name: B, value: b}], ports: [{containerPort: 80}], volumeMounts: [{name: a, mountPath: /a}], "+
			"resources: {limits: {cpu: 500m, memory: 1Gi}}, readinessProbe: {httpGet: {port: 80}}")
	documents, _ := definition.Parse(text)
	declared, live := objectOf(b, text), liveOf(b, text, us, appliedFields, "manager: k3s, operation: Update, subresource: status", statusFields)
	objectAt(live, "metadata")["annotations"] = definition.Object{"appdeploy/owner": "a", "deployment.kubernetes.io/revision": "1"}
	objectAt(live, "spec")["strategy"] = treeOf(b, "{type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}")
	b.Run("Normalize", func(b *testing.B) {
		for b.Loop() {
			_, _ = Format{}.Normalize(documents, "", app.Memo("{}"))
		}
	})
	b.Run("Project", func(b *testing.B) {
		for b.Loop() {
			new(Memo).Project(declared, live)
		}
	})
}
