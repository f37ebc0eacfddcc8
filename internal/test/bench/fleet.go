package main

import (
	"embed"
	"os"
	"path/filepath"
	"strconv"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

//go:embed fleets
var configs embed.FS

// contender is one way to manage a fleet. Those for Kubernetes all describe the same Deployments.
type contender struct {
	name, config string
	peer         bool
}

var (
	ours           = contender{name: "appdeploy", config: "appdeploy.tf"}
	peerDeployment = contender{name: "`kubernetes_deployment_v1`", config: "kubernetes_deployment.tf", peer: true}
	peerManifest   = contender{name: "`kubernetes_manifest`", config: "kubernetes_manifest.tf", peer: true}
	floor          = contender{name: "floor"}
)

// fleet is one contender's workspace.
type fleet struct {
	contender
	*tfcli.Workspace
	kube *cluster.Kube
	// vars are the configuration's variables, which the floor needs a copy of.
	vars map[string]string
	// countRequests starts counting, and returns the way to read the count.
	countRequests func() func() int
}

func (b *bench) contenders() []contender {
	if b.manifestRuns == 0 {
		return []contender{ours, peerDeployment}
	}
	return []contender{ours, peerDeployment, peerManifest}
}

func (b *bench) newFleet(c contender, apps int) *fleet {
	var options []tfcli.Option
	if c.peer {
		options = append(options, tfcli.WithProvider("hashicorp/kubernetes", filepath.Dir(programs.KubernetesProvider.Require(b.t))))
	}
	f := &fleet{contender: c, Workspace: tfcli.New(b.t, options...), vars: map[string]string{}}
	if c.peer { // Terraform starts each provider that is required, used or not.
		f.Write("versions.tf", b.config("peer_versions.tf"))
	}
	f.Write("variables.tf", b.config("variables.tf"))
	f.Config(b.config(c.config))
	f.set("apps", strconv.Itoa(apps))
	return f
}

// kubernetesFleet describes, but does not yet deploy, apps with no replicas in a namespace of their own.
func (b *bench) kubernetesFleet(c contender, apps int) *fleet {
	f := b.newFleet(c, apps)
	f.kube = cluster.Kubernetes(b.t)
	f.useCluster()
	return f
}

func (f *fleet) useCluster() {
	f.set("kubeconfig", f.kube.Kubeconfig)
	f.set("namespace", f.kube.Namespace)
	f.countRequests = func() func() int {
		audit := f.kube.Audit()
		return func() int { return len(audit.Requests()) }
	}
}

// deployedFleets returns each contender's fleet, deployed on first use.
func (b *bench) deployedFleets() []*fleet {
	if b.fleets == nil {
		for _, c := range b.contenders() {
			f := b.kubernetesFleet(c, b.apps)
			f.Apply()
			b.fleets = append(b.fleets, f)
		}
	}
	return b.fleets
}

// floorOf gives the floor provider a copy of our fleet's configuration and state.
func (b *bench) floorOf(original *fleet) *fleet {
	f := &fleet{
		contender:     floor,
		Workspace:     tfcli.New(b.t, tfcli.WithProvider(tfcli.Source, b.floorDir)),
		vars:          map[string]string{},
		countRequests: original.countRequests,
	}
	for name, value := range original.vars {
		f.set(name, value)
	}
	for _, name := range []string{"main.tf", "variables.tf", "terraform.tfstate"} {
		// A link keeps a large state out of this process, whose size its children would start from.
		b.check(os.Link(filepath.Join(original.Dir, name), filepath.Join(f.Dir, name)))
	}
	return f
}

func (f *fleet) set(variable, value string) {
	f.vars[variable] = value
	f.Setenv("TF_VAR_"+variable, value)
}

func (f *fleet) emptyPlan() sample {
	return f.observe(func() tfcli.Result { return f.ExpectEmptyPlan() })
}

func (f *fleet) apply(outcome string) sample {
	return f.observe(func() tfcli.Result { return f.Apply().Expect(outcome) })
}

func (b *bench) config(name string) string {
	content, err := configs.ReadFile("fleets/" + name)
	b.check(err)
	return string(content)
}

func (b *bench) check(err error) {
	if err != nil {
		b.t.Fatalf("%v", err)
	}
}
