package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func (b *bench) emptyPlan() {
	b.compareWithFloor(fmt.Sprintf("Empty plan, %d apps", b.apps), b.deployedFleets()...)
}

func (b *bench) compareWithFloor(scenario string, fleets ...*fleet) {
	b.compare(scenario, slices.Concat(fleets[:1], []*fleet{b.floorOf(fleets[0])}, fleets[1:]), (*fleet).emptyPlan)
}

func (b *bench) plantedDrift() {
	b.compare("The same, with one app scaled from outside", b.deployedFleets(), func(f *fleet) sample {
		drifted := b.apps / 2
		path := fmt.Sprintf("/apis/apps/v1/namespaces/%s/deployments/app-%d", f.kube.Namespace, drifted)
		f.kube.Send(http.MethodPatch, path, `{"spec": {"replicas": 1}}`)
		defer f.kube.Send(http.MethodPatch, path, `{"spec": {"replicas": 0}}`)
		return f.observe(func() tfcli.Result {
			return f.Run("plan", "-detailed-exitcode").ExpectExit(2).
				Expect(fmt.Sprintf("fleet[%d] will be updated in-place", drifted), "0 to add, 1 to change, 0 to destroy")
		})
	})
}

func (b *bench) slowLink() {
	const roundTrip = 50 * time.Millisecond
	fleets := b.deployedFleets()
	direct := strings.TrimPrefix(fleets[0].kube.Host, "https://")
	link, err := listenSlowly(direct, roundTrip/2)
	b.check(err)
	defer link.Close()
	b.compare(fmt.Sprintf("Empty plan, with %s of delay", roundTrip), fleets, func(f *fleet) sample {
		kubeconfig, err := os.ReadFile(f.kube.Kubeconfig)
		b.check(err)
		f.Write("slow.kubeconfig", strings.Replace(string(kubeconfig), direct, link.Addr().String(), 1))
		f.set("kubeconfig", "slow.kubeconfig")
		defer f.set("kubeconfig", f.kube.Kubeconfig)
		return f.emptyPlan()
	})
}

func (b *bench) crowdedNamespace() {
	const others = 5000
	alone, crowded := b.kubernetesFleet(ours, 1), b.kubernetesFleet(ours, 1)
	alone.name, crowded.name = "appdeploy, alone", fmt.Sprintf("appdeploy, among %d ConfigMaps and Deployments", others)
	namespace := "/namespaces/" + crowded.kube.Namespace
	for n := range others / 2 {
		crowded.kube.Send(http.MethodPost, "/api/v1"+namespace+"/configmaps", fmt.Sprintf("metadata: {name: other-%d}", n))
		// Paused, so that the controller makes no ReplicaSet for it.
		crowded.kube.Send(http.MethodPost, "/apis/apps/v1"+namespace+"/deployments", fmt.Sprintf(`
metadata: {name: other-%[1]d}
spec:
  replicas: 0
  paused: true
  selector: {matchLabels: {app: other-%[1]d}}
  template:
    metadata: {labels: {app: other-%[1]d}}
    spec: {containers: [{name: app, image: %[2]q}]}`, n, cluster.Image))
	}
	alone.Apply()
	crowded.Apply()
	b.compare("Empty plan, 1 app", []*fleet{alone, crowded}, (*fleet).emptyPlan)
}

func (b *bench) largeFleet() {
	f := b.kubernetesFleet(ours, 10*b.apps)
	f.Apply()
	b.compareWithFloor(fmt.Sprintf("Empty plan, %d apps", 10*b.apps), f)
}

func (b *bench) runningPods() {
	f := b.kubernetesFleet(ours, b.apps)
	f.set("replicas", "1")
	f.Apply("-parallelism=50")
	b.compareWithFloor(fmt.Sprintf("Empty plan, %d apps with a running pod each", b.apps), f)
}
