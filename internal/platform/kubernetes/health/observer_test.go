package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

func TestHealthyAppCostsLittle(t *testing.T) {
	c := newCluster(t)
	for _, tc := range []struct {
		objects []string
		want    []string
	}{
		{objects(workload("Deployment", "replicas: 0", "observedGeneration: 2")), nil},
		{deployment(oneReady+", conditions: [{type: Progressing, lastUpdateTime: "+ago(time.Minute)+"}]", pod{name: "a", status: ready}), []string{"pods"}},
	} {
		if state := c.observe(app.Query{}, tc.objects...).Facts.State(); state != app.StateDeployed || !slices.Equal(c.asked, tc.want) {
			t.Errorf("%s after asking for %q, want only %q", state, c.asked, tc.want)
		}
	}
}

func TestStatusDoesNotGrowWithThePods(t *testing.T) {
	size := func(pods int) int {
		all := deployment(oneUnready)
		for i := range pods {
			all = append(all, pod{name: fmt.Sprint("p", 1000+i), status: backingOff("Error", 1)}.String())
		}
		facts := newCluster(t).observe(app.Query{}, all...).Facts
		return len(app.StatusOf(facts, secrets.Redactor{Logs: true}).Diagnostics)
	}
	if few, many := size(2), size(200); many > few+2 {
		t.Errorf("diagnostics grew from %d to %d bytes", few, many)
	}
}

func TestWaitRemembersThePodThatAJobDeleted(t *testing.T) {
	c, query, started := newCluster(t), app.Query{Waiting: true}, "startTime: "+ago(time.Minute)
	c.observe(query, objects(workload("Job", "", started), pod{name: "a", owner: "web", spec: "restartPolicy: OnFailure", status: backingOff("Error", 9)})...)
	c.forbidden = []string{"log"}
	status := app.StatusOf(c.observe(query, workload("Job", "", started+`, conditions: [{type: Failed, status: "True"}]`)).Facts, secrets.Redactor{Logs: true})
	if !strings.Contains(status.Diagnostics, "exit code 9") || !strings.Contains(status.Diagnostics, "the last log line") {
		t.Errorf("got %s", status.Diagnostics)
	}
}

func TestLateEvidenceIsMarked(t *testing.T) {
	withProbe := func(kind, status string) pod {
		return pod{name: "a", spec: "restartPolicy: Always, containers: [{name: app, " + kind + "Probe: {}}]", status: status}
	}
	crashed, probed := pod{name: "a", status: backingOff("Error", 143)}, withProbe("liveness", backingOff("Error", 143))
	unready := withProbe("readiness", `phase: Running, containerStatuses: [{name: app, state: {running: {startedAt: "`+ago(time.Minute)+`"}}}]`)
	for name, test := range map[string]struct {
		objects       []string
		logLost, late bool
	}{
		"a crash and its log":            {objects: deployment(oneUnready, crashed)},
		"a crash without its log":        {objects: deployment(oneUnready, crashed), logLost: true, late: true},
		"a probe, and older events":      {objects: deployment(oneUnready, probed, event("Pod", "a", "Started", "", time.Minute)), late: true},
		"a probe, and events since":      {objects: deployment(oneUnready, probed, event("Pod", "a", "BackOff", "", 0))},
		"a probe's kill":                 {objects: deployment(oneUnready, probed, event("Pod", "a", "Killing", "failed liveness probe, will be restarted", 2*time.Second))},
		"unready, and no word of why":    {objects: deployment(oneUnready, unready), late: true},
		"unready, and the probe's words": {objects: deployment(oneUnready, unready, event("Pod", "a", "Unhealthy", "Readiness probe failed: cold", 0))},
	} {
		c := newCluster(t)
		c.logLost = test.logLost
		if problem := c.observe(app.Query{Waiting: true}, test.objects...).Facts.RankedProblems()[0]; problem.EvidenceLate != test.late {
			t.Errorf("%s: %+v", name, problem)
		}
	}
}

func TestALogIsReadOnlyInAWait(t *testing.T) {
	for _, waiting := range []bool{false, true} {
		c := newCluster(t)
		c.observe(app.Query{Waiting: waiting}, deployment(oneUnready, pod{name: "a", status: backingOff("Error", 1)})...)
		if slices.Contains(c.asked, "log") != waiting {
			t.Errorf("waiting is %t, and it asked for %q", waiting, c.asked)
		}
	}
}

func TestASecretIsReadOnlyToQuoteTheApp(t *testing.T) {
	const spec = "restartPolicy: Always, containers: [{name: app, envFrom: [{secretRef: {name: db}}]}]"
	for message, wantRead := range map[string]bool{"": false, "hunter2": true} {
		c := newCluster(t)
		c.forbidden = []string{"secrets"}
		status := strings.Replace(backingOff("Error", 1), "reason: Error", `reason: Error, message: "`+message+`"`, 1)
		facts := c.observe(app.Query{}, deployment(oneUnready, pod{name: "a", spec: spec, status: status})...).Facts
		said := app.StatusOf(facts, secrets.Redactor{}).Diagnostics
		if strings.Contains(said, "withheld") != wantRead || strings.Contains(said, "hunter2") || !strings.Contains(said, "exit code 1") {
			t.Errorf("with the message %q it said %s", message, said)
		}
	}
}

func TestRestartBetweenPollsIsAFailure(t *testing.T) {
	c, query := newCluster(t), app.Query{Waiting: true}
	for _, step := range [][2]string{
		{ready, "deployed 1/1"},
		{restarted(0), "failed error 0/1 failing starts=4"},
		{restarted(0), "deployed 1/1 starts=4 last=error"},
	} {
		if got := summary(c.observe(query, deployment(oneReady, pod{name: "a", status: step[0]})...).Facts); got != step[1] {
			t.Errorf("got %q, want %q", got, step[1])
		}
	}
}

func TestMissingRightsAreNamedOnlyWhenTheyMatter(t *testing.T) {
	c := newCluster(t, "pods", "replicasets", "events")
	if healthy := c.observe(app.Query{}, deployment(oneReady)...); len(healthy.Warnings) > 0 || healthy.Facts.State() != app.StateDeployed {
		t.Errorf("a healthy app gives %+v", healthy)
	}
	if warnings := c.observe(app.Query{}, deployment(oneUnready)...).Warnings; !strings.Contains(fmt.Sprint(warnings), "list pods") {
		t.Errorf("an unready app gives %v", warnings)
	}
}

func TestEndpoints(t *testing.T) {
	const rules = `rules: [{host: "*.example.com"}, {host: shop.example.com, http: {paths: [{path: /api, pathType: Prefix}]}}]`
	for _, tc := range []struct {
		kind, spec, address string
		want                app.Endpoint
		awaited             bool
	}{
		{kind: "Service", spec: "ports: [{port: 9090}, {port: 8080}]", want: app.Endpoint{Host: "web.shop.svc", Ports: []int{9090, 8080}, URL: "http://web.shop.svc:8080"}},
		{kind: "Service", spec: "ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP}]", want: app.Endpoint{Host: "web.shop.svc", Ports: []int{53}}},
		{kind: "Service", spec: "type: ExternalName, externalName: db.example.com", want: app.Endpoint{Host: "db.example.com"}},
		{kind: "Service", spec: "type: LoadBalancer, ports: [{port: 80}]", want: app.Endpoint{Ports: []int{80}}, awaited: true},
		{kind: "Service", spec: "type: LoadBalancer, ports: [{port: 443}]", address: `{ip: "2001:db8::1"}`,
			want: app.Endpoint{Host: "2001:db8::1", Ports: []int{443}, URL: "https://[2001:db8::1]"}},
		{kind: "Ingress", spec: rules, want: app.Endpoint{Host: "shop.example.com", Ports: []int{80}, URL: "http://shop.example.com/api"}, awaited: true},
		{kind: "Ingress", spec: rules + `, tls: [{hosts: ["*.example.com"]}]`, address: "{hostname: lb.example.net}",
			want: app.Endpoint{Host: "lb.example.net", Ports: []int{80, 443}, URL: "https://shop.example.com/api"}},
	} {
		got := newCluster(t).observe(app.Query{}, fmt.Sprintf(
			"{kind: %s, metadata: {name: web, namespace: shop}, spec: {%s}, status: {loadBalancer: {ingress: [%s]}}}", tc.kind, tc.spec, tc.address))
		if diff := cmp.Diff(tc.want, got.Endpoints[tc.kind+"/shop/web"]); diff != "" || got.Facts.Components[0].AwaitsAddress != tc.awaited {
			t.Errorf("%s: awaited %t, %s", tc.spec, got.Facts.Components[0].AwaitsAddress, diff)
		}
	}
}
