package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const releases = 30

// helmReleases compares empty plans. Of helm_release's two, only that with the experiment looks at the live objects.
func (b *bench) helmReleases() {
	b.apart(func(b *bench) {
		fleets := []*fleet{
			b.helmFleet(contender{name: "appdeploy", config: "helm_app.tf"}, false),
			b.helmFleet(contender{name: "`helm_release`", config: "helm_release.tf", peer: true}, false),
			b.helmFleet(contender{name: "`helm_release`, with `manifest`", config: "helm_release.tf", peer: true}, true),
		}
		b.compare(fmt.Sprintf("Empty plan, %d Helm releases", releases), fleets, (*fleet).emptyPlan)
	})
}

func (b *bench) helmFleet(c contender, experiment bool) *fleet {
	var options []tfcli.Option
	if c.peer {
		options = append(options, tfcli.WithProvider("hashicorp/helm", filepath.Dir(programs.HelmProvider.Require(b.t))))
	}
	f := &fleet{contender: c, Workspace: tfcli.New(b.t, options...), vars: map[string]string{}, kube: cluster.Kubernetes(b.t)}
	if c.peer {
		f.Remove("versions.tf")
	}
	b.check(fs.WalkDir(configs, "fleets/chart", func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, "fleets/"); err == nil && !entry.IsDir() {
			f.Write(name, b.config(name))
		}
		return err
	}))
	f.Write("variables.tf", b.config("variables.tf"))
	f.Config(b.config(c.config))
	f.set("apps", fmt.Sprint(releases))
	f.set("experiment", fmt.Sprint(experiment))
	f.useCluster()
	f.Apply()
	return f
}
