// Package inprocess plays histories on the fake platform. It calls the provider's server as Terraform would, with no
// process between them, so that a test can run it under testing/synctest and no wait takes real time.
package inprocess

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/test/fakeplatform"
	"terraform-provider-appdeploy/internal/test/history"
)

// ResourceType is the name under which the provider must serve the fake platform.
const ResourceType = "appdeploy_fake_app"

// New returns a driver for a provider that is connected to the platform.
func New(provider tfprotov6.ProviderServer, platform *fakeplatform.Server) history.Driver {
	core := newTerraform(provider)
	return history.Driver{
		Platform: outsider{platform},
		NewWorkspace: func() history.Workspace {
			return &workspace{terraform: core, platform: platform, state: instance{value: core.null}}
		},
		Faults:      []string{history.Crash, history.Crash, history.Missing, history.Refused},
		ManyObjects: true, Resizes: true, EditsFailing: true,
		Deleted: outsider{platform}.deleted,
		Break:   func(name string) { platform.Edit(name, "down", true) },
	}
}

// object is an object of the fake platform.
type object struct {
	Name  string            `json:"name"`
	Image string            `json:"image,omitempty"`
	Count int               `json:"count"`
	Wave  int               `json:"wave,omitempty"`
	Job   bool              `json:"job,omitempty"`
	Size  int               `json:"size,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
	Down  bool              `json:"down,omitempty"`
}

func render(objects []history.Object) string {
	var rendered []object
	for _, o := range objects {
		next := object{Name: o.Name, Image: o.Version, Count: o.Count, Wave: o.Wave, Job: o.Kind == history.Job, Size: o.Size}
		if o.Password != "" {
			next.Env = map[string]string{"PASSWORD": o.Password}
		}
		rendered = append(rendered, next)
	}
	return string(must(json.Marshal(rendered)))
}

type outsider struct{ server *fakeplatform.Server }

func (o outsider) Look() map[string]history.Live {
	all := map[string]history.Live{}
	for name, stored := range o.server.Objects() {
		var read object
		err := json.Unmarshal(definition.Marshal(stored.Fields), &read)
		read = must(read, err)
		live := history.Live{
			Version: read.Image, Password: read.Env["PASSWORD"], Count: read.Count, Size: read.Size, Down: read.Down,
			Healthy: history.Fault(read.Image) == "" && !read.Down, UID: fmt.Sprint(stored.Created), Instances: []string{fmt.Sprint(stored.Started)},
		}
		if read.Job {
			live.Kind = history.Job
		} else if read.Size > 0 {
			live.Kind, live.Instances = history.Disk, nil
		}
		all[name] = live
	}
	return all
}

func (o outsider) deleted() []string {
	var names []string
	for _, write := range o.server.Writes() {
		if words := strings.Fields(write); words[0] == "delete" {
			names = append(names, words[1])
		}
	}
	return names
}

func (outsider) Settle() {}

func (o outsider) SetVersion(name, version string) { o.server.Edit(name, "image", version) }

func (o outsider) Scale(name string, count int) {
	o.server.Edit(name, "count", definition.Int(int64(count)))
}

func (o outsider) Delete(name string) { o.server.Remove(name) }
