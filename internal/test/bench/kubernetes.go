package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

var (
	peerDeployment = contender{name: "`kubernetes_deployment_v1`", config: "kubernetes_deployment.tf", provider: kubernetesProvider}
	peerManifest   = contender{name: "`kubernetes_manifest`", config: "kubernetes_manifest.tf", provider: kubernetesProvider}
	peerDataSource = contender{name: "`kubernetes_resource`", config: "kubernetes_resource.tf", provider: kubernetesProvider}
)

// onKubernetes gives the fleet a namespace and a user of its own.
func (b *bench) onKubernetes(f *fleet) {
	f.kube = cluster.Kubernetes(b.t)
	f.set("platform", "kubernetes")
	f.set("kubeconfig", f.kube.Kubeconfig)
	f.set("namespace", f.kube.Namespace)
	f.watch = func() func() []string {
		audit := f.kube.Audit()
		return func() (requests []string) {
			for _, r := range audit.Requests() {
				request := fmt.Sprintf("%s %s: %d", r.Verb, cmp.Or(r.Resource, r.URI), r.Code)
				if strings.Contains(r.URI, "dryRun=") {
					request += " (dry run)"
				}
				requests = append(requests, request)
			}
			return requests
		}
	}
}

func (b *bench) deployOnKubernetes(f *fleet) {
	b.onKubernetes(f)
	f.Apply()
}

// deployments returns the fleets that several scenarios share, deployed on first use.
func (b *bench) deployments() []*fleet {
	if b.shared.deployments == nil {
		b.shared.deployments = b.lineUp("appdeploy.tf", 200, b.deployOnKubernetes)
	}
	return b.shared.deployments
}

func (b *bench) deploymentsWithPeer() []*fleet {
	if b.shared.peer == nil && b.peers && !b.alone {
		f := b.newFleet(peerDeployment, b.deployments()[0].size)
		b.deployOnKubernetes(f)
		b.shared.peer = []*fleet{f}
	}
	return slices.Concat(b.deployments(), b.shared.peer)
}

// rivals leaves out the floor and the small size, where they would only repeat another row.
func rivals(fleets []*fleet) []*fleet {
	return slices.DeleteFunc(slices.Clone(fleets), func(f *fleet) bool { return f.role == floor || f.role == tenth })
}

func (b *bench) plan() { b.thorough(3).compare(b.deploymentsWithPeer(), emptyPlan("%s apps")) }

func (b *bench) drift() {
	b.compare(rivals(b.deploymentsWithPeer()), step{title: "Plan that finds one of %s apps scaled from outside", run: func(f *fleet) tfcli.Result {
		path := "/apis/apps/v1/namespaces/" + f.kube.Namespace + "/deployments/app-1"
		f.kube.Send(http.MethodPatch, path, `{"spec": {"replicas": 1}}`)
		defer f.kube.Send(http.MethodPatch, path, `{"spec": {"replicas": 0}}`)
		return f.Run("plan", "-detailed-exitcode").ExpectExit(2).Expect("fleet[1] will be updated in-place", "0 to add, 1 to change, 0 to destroy")
	}})
}

func (b *bench) slowLink() {
	const roundTrip = 50 * time.Millisecond
	fleets := rivals(b.deploymentsWithPeer())
	direct := strings.TrimPrefix(fleets[0].kube.Host, "https://")
	link, err := listenSlowly(direct, roundTrip/2)
	b.check(err)
	defer link.Close()
	b.compare(fleets, step{title: fmt.Sprintf("Empty plan, %%s apps, with a round trip of %d ms", roundTrip.Milliseconds()), run: func(f *fleet) tfcli.Result {
		kubeconfig, err := os.ReadFile(f.kube.Kubeconfig)
		b.check(err)
		f.Write("slow.kubeconfig", strings.Replace(string(kubeconfig), direct, link.Addr().String(), 1))
		f.set("kubeconfig", "slow.kubeconfig")
		defer f.set("kubeconfig", f.kube.Kubeconfig)
		return f.ExpectEmptyPlan()
	}})
}

func (b *bench) change() {
	b.compare(b.deploymentsWithPeer(), newRelease("Apply, one of %s apps changed"))
}

func (b *bench) dataSources() {
	b.reading("Plan, %s data sources", "data_sources.tf", 100, b.deployments(), peerDataSource)
}

func (b *bench) apps() {
	b.reading("`appdeploy_apps`, %s apps", "apps.tf", b.deployments()[0].size, b.deployments())
}

func (b *bench) imports() { b.importing("%s apps", "appdeploy_kubernetes_app", b.deployments()) }

func (b *bench) query() {
	b.querying("%s apps", "appdeploy_kubernetes_app", "namespace = var.namespace", b.deployments())
}

func (b *bench) applyAndDestroy() {
	b.thorough(3).compare(b.lineUp("appdeploy.tf", 100, b.onKubernetes, peerDeployment), firstApply("%s apps"), destroy("%s apps"))
}

// manifest has a small fleet, since kubernetes_manifest takes a quarter of a second for each app in a plan.
func (b *bench) manifest() {
	b.compare(rivals(b.lineUp("appdeploy.tf", 20, b.onKubernetes, peerManifest)), firstApply("%s apps"), emptyPlan("%s apps"), destroy("%s apps"))
}

func (b *bench) bundle() {
	fleets := b.lineUp("bundle.tf", 300, b.deployOnKubernetes)
	b.compare(fleets, emptyPlan("an app of %s objects"))
	b.compare(fleets, newRelease("Apply, one object changed in an app of %s"))
}

func (b *bench) largeBundle() {
	fleets := b.lineUp("bundle.tf", 1000, func(f *fleet) {
		f.set("lines", "100")
		b.deployOnKubernetes(f)
	})
	b.compare(fleets, emptyPlan("an app of %s objects of 100 lines"))
	b.compare(fleets, newRelease("Apply, one object changed in an app of %s objects of 100 lines"))
}

func (b *bench) largeSecret() {
	configMap := contender{name: "appdeploy, with a ConfigMap", config: "large_value.tf", vars: map[string]string{"kind": "ConfigMap"}}
	b.compare(b.lineUp("large_value.tf", 300, b.deployOnKubernetes, configMap), emptyPlan("an app with a Secret of %s kB"))
}

// start shows what a command costs before it has anything to do. The differences are small, so it takes many runs.
func (b *bench) start() {
	var others []contender
	if b.baseline != "" {
		others = append(others, contender{name: "appdeploy " + b.baselineName, config: "appdeploy.tf", provider: buildIn(b.baseline)})
	}
	many := b.thorough(2)
	many.runs *= 8
	many.compare(b.lineUp("appdeploy.tf", 1, b.deployOnKubernetes, others...), emptyPlan("%s app"))
}

// helm compares with both plans of helm_release. Only that with the experiment looks at the live objects.
func (b *bench) helm() {
	const releases = "%s Helm releases of 3 objects"
	plain := contender{name: "`helm_release`", config: "helm_release.tf", provider: helmProvider}
	experiment := contender{name: "`helm_release` with `manifest`", config: plain.config, provider: helmProvider, vars: map[string]string{"experiment": "true"}}
	fleets := b.lineUp("helm_app.tf", 30, func(f *fleet) {
		b.onKubernetes(f)
		b.copyChart(f)
	}, plain, experiment)
	b.life(fleets, releases, func() { b.compare(fleets, emptyPlan(releases)) })
}

func (b *bench) runningPods() {
	const apps, allAtOnce = "%s apps with a running pod each", "-parallelism=50"
	fleets := b.lineUp("appdeploy.tf", 50, func(f *fleet) {
		b.onKubernetes(f)
		f.set("replicas", "1")
	})
	b.life(fleets, apps, func() { b.compare(fleets, emptyPlan(apps)) }, allAtOnce)
}
