package history

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/history"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// kubernetes has a service as a Deployment, a job as a Job and a disk as a claim, which stays unbound and so cannot
// grow. A service's write-only password is in a Secret of the same name.
type kubernetes struct{ *cluster.Kube }

func newKubernetes(t *testing.T) history.Driver {
	k := kubernetes{cluster.Kubernetes(t)}
	return history.Driver{
		Platform: k, Faults: []string{history.Crash, history.Crash, history.Missing}, ManyObjects: true, EditsFailing: true,
		NewWorkspace: site{
			resourceType: "appdeploy_kubernetes_app", upstream: faultproxy.Options{Upstream: k.Host, CACertificate: k.CACertificate},
			settings: func(via *faultproxy.Proxy) string {
				return fmt.Sprintf("kubernetes = { host = %q, token = %q, cluster_ca_certificate = %s }", via.URL(), k.Token, tfcli.Quote(via.CACertificate()))
			},
			arguments:  fmt.Sprintf("namespace = %q\n", k.Namespace) + `wait = { stable_for = "0s", max_failures = 1, blocked_for = "5s" }`,
			definition: manifests, nameOf: path.Base,
		}.workspaces(t),
	}
}

// podScript is ready only once it has not crashed, so that no wait needs stable_for.
const podScript = `case $0 in crash*) echo "cannot sign in with $PASSWORD"; exit 1;; esac; [ $1 = job ] && exit; trap exit TERM; touch /tmp/up; sleep 3600 & wait`

func imageOf(version string) string {
	if history.Fault(version) == history.Missing {
		return "missing:1"
	}
	return cluster.Image
}

func manifests(objects []history.Object) string {
	var documents []string
	for _, o := range objects {
		add := func(apiVersion, kind, rest string) {
			documents = append(documents, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, annotations: {appdeploy/wave: \"%d\"}}\n%s\n",
				apiVersion, kind, o.Name, o.Wave, rest))
		}
		password := fmt.Sprintf("value: %q", o.Password)
		template := func(role, restartPolicy, more string) string {
			return fmt.Sprintf(`template: {metadata: {labels: {app: %s}}, spec: {restartPolicy: %s, terminationGracePeriodSeconds: 1, containers: [
    {name: app, image: %q, imagePullPolicy: Never, command: [sh, -c, %q], args: [%s, %s], env: [{name: PASSWORD, %s}],
     terminationMessagePolicy: FallbackToLogsOnError, %s}]}}`, o.Name, restartPolicy, imageOf(o.Version), podScript, o.Version, role, password, more)
		}
		switch o.Kind {
		case history.Disk:
			add("v1", "PersistentVolumeClaim", fmt.Sprintf("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %dGi}}}", o.Size))
		case history.Job:
			add("batch/v1", "Job", "spec: {backoffLimit: 0, "+template("job", "Never", "")+"}")
		case history.Service:
			if o.Password == history.Placeholder {
				add("v1", "Secret", fmt.Sprintf("stringData: {password: %q}", o.Password))
				password = fmt.Sprintf("valueFrom: {secretKeyRef: {name: %s, key: password}}", o.Name)
			}
			add("apps/v1", "Deployment", fmt.Sprintf("spec: {replicas: %d, selector: {matchLabels: {app: %s}}, %s}", o.Count, o.Name,
				template("service", "Always", "readinessProbe: {exec: {command: [test, -e, /tmp/up]}, periodSeconds: 1}")))
		}
	}
	return strings.Join(documents, "---\n")
}

// item has the fields of every kind that the histories use.
type item struct {
	Metadata struct {
		Name, UID  string
		Generation int
	}
	Data struct{ Password []byte }
	Spec struct {
		Replicas  int
		Resources struct{ Requests struct{ Storage string } }
		Template  struct {
			Spec struct {
				Containers []struct {
					Args []string
					Env  []struct{ Value string }
				}
			}
		}
	}
	Status struct{ ObservedGeneration, Replicas, UpdatedReplicas, ReadyReplicas, Succeeded int }
}

func (k kubernetes) path(group, resource string) string {
	return group + "/namespaces/" + k.Namespace + "/" + resource
}

func (k kubernetes) list(group, resource string) []item {
	var answer struct{ Items []item }
	k.Get(k.path(group, resource), &answer)
	return answer.Items
}

func (i item) workload(kind history.Kind) history.Live {
	container := i.Spec.Template.Spec.Containers[0]
	return history.Live{Kind: kind, UID: i.Metadata.UID, Version: container.Args[0], Password: container.Env[0].Value, Count: i.Spec.Replicas}
}

func (k kubernetes) Look() map[string]history.Live {
	all := map[string]history.Live{}
	for _, claim := range k.list("/api/v1", "persistentvolumeclaims") {
		live := history.Live{Kind: history.Disk, UID: claim.Metadata.UID, Healthy: true}
		_, _ = fmt.Sscanf(claim.Spec.Resources.Requests.Storage, "%dGi", &live.Size) // A size of 0 fails the model's check.
		all[claim.Metadata.Name] = live
	}
	for _, job := range k.list("/apis/batch/v1", "jobs") {
		live := job.workload(history.Job)
		live.Healthy = job.Status.Succeeded > 0
		all[job.Metadata.Name] = live
	}
	for _, deployment := range k.list("/apis/apps/v1", "deployments") {
		name, live, status := deployment.Metadata.Name, deployment.workload(history.Service), deployment.Status
		live.Healthy = status.ObservedGeneration == deployment.Metadata.Generation &&
			status.Replicas == live.Count && status.UpdatedReplicas == live.Count && status.ReadyReplicas == live.Count
		if live.Healthy {
			live.Instances = k.PodUIDs("app=" + name)
		}
		if secret := (item{}); k.Get(k.path("/api/v1", "secrets/"+name), &secret) {
			live.Password = string(secret.Data.Password)
		}
		all[name] = live
	}
	return all
}

func (k kubernetes) Settle() { settle(func() bool { return settled(k.Look()) }) }

func (k kubernetes) SetVersion(name, version string) {
	k.Kubectl("patch", "deployment", name, "--patch", fmt.Sprintf(
		`{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": %q, "args": [%q, "service"]}]}}}}`, imageOf(version), version))
}

func (k kubernetes) Scale(name string, count int) {
	k.Send(http.MethodPatch, k.path("/apis/apps/v1", "deployments/"+name), fmt.Sprintf(`{"spec": {"replicas": %d}}`, count))
}

func (k kubernetes) Delete(name string) {
	k.Kubectl("delete", "deployment/"+name, "secret/"+name, "--ignore-not-found", "--cascade=foreground")
}
