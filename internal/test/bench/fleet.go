package main

import (
	"embed"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

//go:embed fleets
var configs embed.FS

// role says where a contender's figures go.
type role int

const (
	// peer is anything that ours is compared with.
	peer role = iota
	ours
	floor
	// tenth is ours with a tenth of the input.
	tenth
)

// contender is one way to do a piece of work.
type contender struct {
	role         role
	name, config string
	// provider replaces ours, if it is set.
	provider provider
	vars     map[string]string
}

type provider struct {
	source string
	dir    func(cluster.T) string
}

var (
	kubernetesProvider = provider{"hashicorp/kubernetes", func(t cluster.T) string { return filepath.Dir(programs.KubernetesProvider.Require(t)) }}
	helmProvider       = provider{"hashicorp/helm", func(t cluster.T) string { return filepath.Dir(programs.HelmProvider.Require(t)) }}
)

// buildIn is another build of our own provider.
func buildIn(dir string) provider {
	return provider{tfcli.Source, func(cluster.T) string { return dir }}
}

// fleet is one contender's workspace.
type fleet struct {
	contender
	*tfcli.Workspace
	size int
	kube *cluster.Kube
	// watch starts following the server's requests, and returns the way to list them.
	watch func() func() []string
}

// lineUp returns our fleet, the floor's, ours at a tenth of the size, and the peers'. The floor starts from a copy of
// our workspace as prepare has left it.
func (b *bench) lineUp(config string, size int, prepare func(*fleet), peers ...contender) []*fleet {
	add := func(c contender, size int) *fleet {
		f := b.newFleet(c, size)
		prepare(f)
		return f
	}
	fleets := []*fleet{add(contender{role: ours, name: "appdeploy", config: config}, size)}
	if b.alone {
		return fleets
	}
	fleets = append(fleets, b.floorOf(fleets[0]))
	if size >= 10 {
		fleets = append(fleets, add(contender{role: tenth, name: "appdeploy, a tenth", config: config}, size/10))
	}
	for _, c := range peers {
		if b.peers {
			fleets = append(fleets, add(c, size))
		}
	}
	return fleets
}

func (b *bench) newFleet(c contender, size int) *fleet {
	var options []tfcli.Option
	if c.provider.source != "" {
		options = append(options, tfcli.WithProvider(c.provider.source, c.provider.dir(b.t)))
	}
	f := &fleet{contender: c, Workspace: tfcli.New(b.t, options...), size: size}
	f.vars, f.watch = map[string]string{}, func() func() []string { return func() []string { return nil } }
	// Terraform starts each provider that is required, used or not.
	switch c.provider.source {
	case kubernetesProvider.source:
		f.Write("versions.tf", b.config("peer_versions.tf"))
	case helmProvider.source:
		f.Remove("versions.tf")
	}
	f.Write("variables.tf", b.config("variables.tf"))
	f.Config(b.config(c.config))
	for name, value := range c.vars {
		f.set(name, value)
	}
	f.set("size", strconv.Itoa(size))
	return f
}

func (b *bench) floorOf(original *fleet) *fleet {
	f := b.newFleet(contender{role: floor, name: "floor", config: original.config, provider: buildIn(b.floorDir), vars: original.vars}, original.size)
	b.check(os.RemoveAll(f.Dir))
	f.CopyDir(original.Dir, ".")
	if _, err := os.Stat(original.statePath()); err == nil {
		b.recordForFloor(original, []*fleet{f})
	}
	return f
}

// recordForFloor gives the floor, if it is among the fleets, the state to take its answers from. That does not pass
// through this process's memory, whose size would count as its children's.
func (b *bench) recordForFloor(original *fleet, fleets []*fleet) {
	i := slices.IndexFunc(fleets, func(f *fleet) bool { return f.role == floor })
	if i < 0 {
		return
	}
	from, err := os.Open(original.statePath())
	b.check(err)
	defer from.Close()
	to, err := os.Create(filepath.Join(fleets[i].Dir, "recorded.tfstate"))
	b.check(err)
	_, err = io.Copy(to, from)
	b.check(err)
	b.check(to.Close())
}

func (f *fleet) statePath() string { return filepath.Join(f.Dir, "terraform.tfstate") }

// lookAt points the fleet at the apps that another one has deployed.
func (f *fleet) lookAt(deployed *fleet) {
	for name, value := range deployed.vars {
		if _, has := f.vars[name]; !has {
			f.set(name, value)
		}
	}
	f.kube, f.watch = deployed.kube, deployed.watch
}

// counterpart returns our fleet among those deployed that has as many apps as f needs.
func (f *fleet) counterpart(deployed []*fleet) *fleet {
	for _, other := range deployed {
		if f.role == tenth && other.role == tenth {
			return other
		}
	}
	return deployed[0]
}

func (f *fleet) set(variable, value string) {
	f.vars[variable] = value
	f.Setenv("TF_VAR_"+variable, value)
}

func (b *bench) config(name string) string {
	content, err := configs.ReadFile("fleets/" + name)
	b.check(err)
	return string(content)
}

func (b *bench) copyChart(f *fleet) {
	chart, err := fs.Sub(configs, "fleets/chart")
	b.check(err)
	b.check(os.CopyFS(filepath.Join(f.Dir, "chart"), chart))
}

func (b *bench) check(err error) {
	if err != nil {
		b.t.Fatalf("%v", err)
	}
}
