package health_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

// cluster serves fixed evidence, for the moments and faults that a real cluster cannot be held in.
type cluster struct {
	t        *testing.T
	api      *kubeapi.Client
	observer *health.Observer

	mu        sync.Mutex
	evidence  []*kubeapi.Object
	forbidden []string
	// logLost makes the kubelet answer as it does for a container that it has just removed.
	logLost bool
	asked   []string
}

func newCluster(t *testing.T, forbidden ...string) *cluster {
	t.Helper()
	c := &cluster{t: t, forbidden: forbidden}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	var err error
	if c.api, err = kubeapi.New(kubeapi.Settings{Host: server.URL}, "test"); err != nil {
		t.Fatal(err)
	}
	c.observer = health.NewObserver(c.api, nil)
	return c
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	plural := path.Base(r.URL.Path)
	c.asked = append(c.asked, plural)
	switch {
	case slices.Contains(c.forbidden, plural):
		w.WriteHeader(http.StatusForbidden)
	case path.Base(path.Dir(r.URL.Path)) == "secrets":
		if i := slices.IndexFunc(c.evidence, func(object *kubeapi.Object) bool { return object.Kind == "Secret" && object.Name == plural }); i >= 0 {
			_, _ = w.Write(c.evidence[i].JSON)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	case plural == "log" && c.logLost:
		_, _ = fmt.Fprint(w, "unable to retrieve container logs for containerd://c1")
	case plural == "log":
		_, _ = fmt.Fprintln(w, "the last log line")
	default:
		items := []json.RawMessage{}
		for _, object := range c.evidence {
			if object.Plural == plural {
				items = append(items, object.JSON)
			}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"kind": "List", "items": items})
	}
}

func (c *cluster) parse(text string) *kubeapi.Object {
	c.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		c.t.Fatalf("%v in %s", err, text)
	}
	var head struct{ Kind, APIVersion string }
	_ = json.Unmarshal(data, &head)
	resource := kubeapi.Resource{Group: "example.com", Version: "v1", Kind: head.Kind, Namespaced: true}
	if group, _, _ := strings.Cut(head.APIVersion, "/"); strings.Contains(group, ".") {
		resource.Group = group
	} else if head.Kind != "Widget" {
		if resource, err = c.api.ResolveKind(c.t.Context(), head.Kind); err != nil {
			c.t.Fatal(err)
		}
	}
	object, err := kubeapi.NewObject(resource, data)
	if err != nil {
		c.t.Fatal(err)
	}
	return object
}

// observe judges the first object, with the others as the cluster's evidence.
func (c *cluster) observe(query app.Query, objects ...string) app.Observation {
	c.t.Helper()
	var parsed []*kubeapi.Object
	for _, text := range objects {
		parsed = append(parsed, c.parse(text))
	}
	c.mu.Lock()
	c.evidence, c.asked = parsed, nil
	c.mu.Unlock()
	observation, err := c.observer.Observe(c.t.Context(), health.App{Objects: parsed[:1]}, query)
	if err != nil {
		c.t.Fatal(err)
	}
	return observation
}

func ago(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }

const day = 24 * time.Hour

// workload makes an object named web, at generation 2, whose pod template has the image "new".
func workload(kind, spec, status string) string {
	return fmt.Sprintf(`{kind: %s, metadata: {name: web, namespace: shop, uid: web, generation: 2, creationTimestamp: %q,
  annotations: {deployment.kubernetes.io/revision: "2", deprecated.daemonset.template.generation: "2"}},
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, image: new}]}}, %s}, status: {%s}}`,
		kind, ago(30*day), spec, status)
}

func replicaSet(image, status string) string {
	return fmt.Sprintf(`{kind: ReplicaSet, metadata: {name: web-%s, namespace: shop, uid: web-%[1]s, labels: {app: web}, ownerReferences: [{uid: web, controller: true}]},
  spec: {template: {metadata: {labels: {pod-template-hash: %[1]s}}, spec: {containers: [{name: app, image: %[1]s}]}}}, status: {%s}}`, image, status)
}

// pod is a pod of the ReplicaSet web-new unless it says otherwise.
type pod struct {
	name, owner, labels, meta, spec, status string
	age                                     time.Duration
}

func (p pod) String() string {
	owner := cmp.Or(p.owner, "web-new")
	return fmt.Sprintf(`{kind: Pod, metadata: {name: %s, namespace: shop, uid: %[1]s, creationTimestamp: %q,
  labels: {app: web, pod-template-hash: %q, %s}, ownerReferences: [{name: %s, uid: %[5]s, controller: true}], %s},
  spec: {nodeName: n1, %s}, status: {%s}}`,
		p.name, ago(cmp.Or(p.age, 10*time.Minute)), strings.TrimPrefix(owner, "web-"), p.labels, owner, p.meta,
		cmp.Or(p.spec, "restartPolicy: Always, containers: [{name: app, resources: {limits: {memory: 64Mi}}}]"), p.status)
}

const readyCondition = `conditions: [{type: Ready, status: "True"}]`

var ready = `phase: Running, ` + readyCondition + `, containerStatuses: [{name: app, ready: true, state: {running: {}}}]`

func ended(reason string, exitCode int, finished time.Duration) string {
	return fmt.Sprintf(`{terminated: {reason: %s, exitCode: %d, startedAt: %q, finishedAt: %q, containerID: c1}}`,
		reason, exitCode, ago(finished+2*time.Second), ago(finished))
}

func backingOff(reason string, exitCode int) string {
	return `phase: Running, containerStatuses: [{name: app, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, lastState: ` +
		ended(reason, exitCode, time.Second) + `}]`
}

func restarted(upFor time.Duration) string {
	return fmt.Sprintf(`phase: Running, %s, containerStatuses: [{name: app, ready: true, restartCount: 4, state: {running: {startedAt: %q}}, lastState: %s}]`,
		readyCondition, ago(upFor), ended("Error", 1, upFor+20*time.Second))
}

func waiting(reason string) string {
	return `phase: Pending, containerStatuses: [{name: app, state: {waiting: {reason: ` + reason + `}}}]`
}

func event(kind, name, reason, message string, age time.Duration) string {
	return fmt.Sprintf(`{kind: Event, metadata: {name: e, namespace: shop}, type: Warning, reason: %s, message: %q, lastTimestamp: %q,
  involvedObject: {kind: %s, name: %s, uid: %[5]s, fieldPath: "spec.containers{app}"}}`, reason, message, ago(age), kind, name)
}
