package kubecompare_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	jobTemplate    = "template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:1'}]}}"
	storeTemplate  = "selector: {matchLabels: {a: NAME}}, template: {metadata: {labels: {a: NAME}}, spec: {containers: [{name: a, image: 'a:1'}]}}"
	pendingVolume  = "storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: "
	hostPathVolume = "storageClassName: NAME, accessModes: [ReadWriteOnce], "
)

// edits lists objects by apiVersion and kind, with <before|after> where they change.
var edits = map[string][]string{
	"batch/v1 Job": {
		"spec: {<|backoffLimit: 1,> " + jobTemplate + "}",
		"spec: {<|parallelism: 2,> " + jobTemplate + "}",
		"spec: {completions: 2, <|parallelism: 2,> " + jobTemplate + "}",
		"spec: {completions: <2|3>, " + jobTemplate + "}",
		"spec: {completionMode: Indexed, completions: <2|3>, parallelism: <2|3>, " + jobTemplate + "}",
		"spec: {<suspend: true, ttlSecondsAfterFinished: 60|activeDeadlineSeconds: 900>, " + jobTemplate + "}",
		"spec: {<|podReplacementPolicy: Failed,> " + jobTemplate + "}",
		"spec: {" + strings.Replace(jobTemplate, "a:1", "a:<1|2>", 1) + "}",
	},
	"batch/v1 CronJob": {"spec: {schedule: '0 0 29 2 *', jobTemplate: {spec: {" + strings.Replace(jobTemplate, "a:1", "a:<1|latest>", 1) + "}}}"},
	"apps/v1 StatefulSet": {
		"spec: {serviceName: <a|b>, " + storeTemplate + "}",
		"spec: {<|minReadySeconds: 1, ordinals: {start: 1},> " + storeTemplate + "}",
		"spec: {replicas: 0, volumeClaimTemplates: [{metadata: {name: a}, spec: {" + pendingVolume + "<1Gi|2Gi>}}}}], " + storeTemplate + "}",
		"spec: {replicas: 0, <|minReadySeconds: 1,> volumeClaimTemplates: [{metadata: {name: a}, spec: {" + pendingVolume + "<1Gi|1024Mi>}}}}], " + storeTemplate + "}",
	},
	"v1 Service": {
		"spec: {<|clusterIP: None,> ports: [{port: 80}]}",
		"spec: {type: <ClusterIP|NodePort>, ports: [{port: 80}]}",
		"spec: {<type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP,|> ports: [{port: 80}]}",
		"spec: {<type: ExternalName, externalName: a.example|clusterIP: None>}",
		"spec: {<|type: ExternalName, externalName: a.example,> ports: [{port: 80}]}",
		"spec: {type: LoadBalancer, loadBalancerClass: a.example/<a|b>, ports: [{port: 80}]}",
		"spec: {ports: [{port: <80|81>}]}",
	},
	"v1 ConfigMap":             {"data: {a: <a|b>}, immutable: true", "data: {a: <a|b>}, immutable: <false|true>", "immutable: <true|false>"},
	"v1 Secret":                {"type: a.example/<a|b>", "stringData: {<a|b>: c}", "stringData: {a: <a|b>}, immutable: true"},
	"v1 PersistentVolumeClaim": {"spec: {" + pendingVolume + "<2Gi|1Gi>}}}", "spec: {<|volumeMode: Block,> " + pendingVolume + "1Gi}}}"},
	"v1 PersistentVolume": {
		"spec: {" + hostPathVolume + "capacity: {storage: <1Gi|2Gi>}, hostPath: {path: /never-mounted}}",
		"spec: {" + hostPathVolume + "capacity: {storage: 1Gi}, hostPath: {path: /never-mounted/<a|b>}}",
	},
	"v1 ResourceQuota":                         {"spec: {hard: {pods: 99}, scopes: [<Terminating|NotTerminating>]}"},
	"networking.k8s.io/v1 NetworkPolicy":       {"spec: {podSelector: {}, <|egress: [{}]>}"},
	"networking.k8s.io/v1 IngressClass":        {"spec: {controller: a.example/<a|b>}"},
	"rbac.authorization.k8s.io/v1 RoleBinding": {"roleRef: {kind: Role, name: <a|b>}", "roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: <a|b>}]"},
	"scheduling.k8s.io/v1 PriorityClass":       {"value: <1|2>", "value: 1, description: <a|b>"},
	"storage.k8s.io/v1 StorageClass":           {"provisioner: a, parameters: {a: <a|b>}", "provisioner: a, <|reclaimPolicy: Retain>", "provisioner: a, <|allowVolumeExpansion: true>"},
	"storage.k8s.io/v1 CSIDriver":              {"spec: {<|attachRequired: false>}", "spec: {<|podInfoOnMount: true>}"},
	"node.k8s.io/v1 RuntimeClass":              {"handler: <a|b>"},
	"discovery.k8s.io/v1 EndpointSlice":        {"addressType: <IPv4|IPv6>"},
	"policy/v1 PodDisruptionBudget":            {"spec: {<minAvailable|maxUnavailable>: 1, selector: {matchLabels: {a: <a|b>}}}"},
}

var choice = regexp.MustCompile(`<([^|]*)\|([^>]*)>`)

func TestOnlyWhatTheServerRefusesIsRecreated(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	forbidPods(k, k.Namespace)
	type edit struct {
		identity
		text string
	}
	var all []edit
	var before, after string
	for head, cases := range edits {
		apiVersion, kind, _ := strings.Cut(head, " ")
		for i, fields := range cases {
			name := fmt.Sprintf("%s-%s-%d", k.Namespace, strings.ToLower(kind), i)
			text := object(apiVersion, kind, name, strings.ReplaceAll(fields, "NAME", name))
			before, after = before+choice.ReplaceAllString(text, "$1"), after+choice.ReplaceAllString(text, "$2")
			added := edit{text: text}
			added.Kind, added.Metadata.Name = kind, name
			all = append(all, added)
		}
	}
	f := newFleet(t, k, noWait+"\nallow_data_loss = true")
	f.define(map[string]string{"all": before})
	f.Apply()
	stored := map[string]identity{}
	for _, found := range identitiesOf(t, f.Resource(address("all")).Normalized) {
		k.Get(found.path(), &found)
		stored[found.Metadata.Name] = found
	}

	// kubectl prints the objects that the server takes, and fails because of the others.
	accepted, _ := k.TryKubectl(after, "apply", "--server-side", "--force-conflicts", "--field-manager=appdeploy", "--dry-run=server", "--output=name", "--filename=-")
	f.define(map[string]string{"all": after})
	planned := map[string]string{}
	for key, action := range f.Plan().Change(address("all")).After.LastChange.Objects {
		planned[key[strings.LastIndexByte(key, '/')+1:]] = action
	}
	f.Apply(tfcli.PlanFile)
	for _, edit := range all {
		name := edit.Metadata.Name
		var now identity
		k.Get(stored[name].path(), &now)
		refused, replaced := !strings.Contains(accepted, "/"+name+"\n"), now.Metadata.UID != stored[name].Metadata.UID
		if action := planned[name]; action == "" || refused != (action == "recreate") || refused != replaced {
			t.Errorf("planned %q, refused in place: %v, replaced: %v, for %s", action, refused, replaced, edit.text)
		}
	}
	f.expectUnchanged(t, "after the changes")
}

func TestABarePod(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	k := cluster.Kubernetes(t)
	pod := func(image, fields string) map[string]string {
		return map[string]string{"pod": strings.Replace(object("v1", "Pod", "bare", fmt.Sprintf(
			"spec: {tolerations: [{key: a}], containers: [{name: app, image: %q, resources: {limits: {memory: 32Mi}}, %s}]}", image, fields)),
			"{name: bare}", "{name: bare, labels: {app: bare}}", 1)}
	}
	f := newFleet(t, k, noWait)
	f.define(pod(cluster.Image, ""))
	f.Apply()
	f.expectUnchanged(t, "with what admission gives a pod")
	for _, step := range []struct{ fields, action string }{{"", "restart"}, {"workingDir: /tmp", "recreate"}} {
		before := k.PodUIDs("app=bare")
		f.define(pod(cluster.OtherImage, step.fields))
		f.Plan().ExpectAction(address("pod"), step.action)
		f.Apply(tfcli.PlanFile)
		if replaced := k.PodUIDs("app=bare")[0] != before[0]; replaced != (step.action == "recreate") {
			t.Errorf("replaced by a %s: %v", step.action, replaced)
		}
		f.expectUnchanged(t, "after a "+step.action)
	}
}
