package release

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const running = "exec sleep 30d"

// deployment is a platform's app under one CLI.
type deployment struct {
	platform
	*tfcli.Workspace
	address string
}

func onEachCLIAndPlatform(t *testing.T, test func(*testing.T, deployment)) {
	for _, cli := range tfcli.CLIs {
		for name, open := range platforms {
			t.Run(cli.String()+"/"+name, func(t *testing.T) {
				t.Parallel()
				p := open(t)
				d := deployment{p, tfcli.New(t, tfcli.WithCLI(cli)), p.resourceType + ".web"}
				d.configure(crossplatform.QuickWait)
				d.Write("app", p.definition(1, running))
				d.Apply()
				test(t, d)
			})
		}
	}
}

func (d deployment) configure(wait string) {
	d.Config(d.providerBlock, fmt.Sprintf("resource %q \"web\" {\n  definition = file(\"app\")\n  %s\n}", d.resourceType, wait))
}

func (d deployment) expectHealthy(t *testing.T, instances int) {
	t.Helper()
	if status := d.Resource(d.address).Status; !status.Healthy || status.ReadyInstances != instances {
		t.Fatalf("status = %s, want %d healthy instances", status, instances)
	}
}

func TestMainScenario(t *testing.T) {
	t.Parallel()
	onEachCLIAndPlatform(t, func(t *testing.T, d deployment) {
		d.expectHealthy(t, 1)
		first, writes := d.instances(), d.writes()

		asJSON, err := yaml.YAMLToJSON([]byte(d.definition(1, running)))
		if err != nil {
			t.Fatal(err)
		}
		d.Write("app", string(asJSON))
		d.ExpectEmptyPlan()
		if d.writes() != writes {
			t.Fatal("planning a respelled definition wrote to the platform")
		}

		d.Write("app", d.definition(2, running))
		d.Plan().ExpectAction(d.address, "scale")
		d.Apply(tfcli.PlanFile)
		d.expectHealthy(t, 2)
		if now := d.instances(); len(first) != 1 || !slices.Contains(now, first[0]) {
			t.Fatalf("instances went from %v to %v in a scale", first, now)
		}

		d.Write("app", d.definition(2, "exit 3"))
		d.configure(crossplatform.FailingWait)
		d.ApplyFails("web")
		if status := d.Resource(d.address).Status; status.Cause != "error" {
			t.Fatalf("status = %s, want the cause error", status)
		}
		d.Plan().ExpectAction(d.address, "wait")

		d.Write("app", d.definition(2, "exec sleep 31d"))
		d.configure(`wait = { stable_for = "3s" }`)
		d.Apply()
		d.expectHealthy(t, 2)

		d.Run("state", "rm", d.address).ExpectExit(0)
		d.Import(d.address, d.id)
		writes = d.writes()
		d.Apply()
		if d.writes() != writes {
			t.Fatal("applying the original definition after an import wrote to the platform")
		}

		d.Destroy()
		if state := d.State(); len(state) > 0 {
			t.Fatalf("state after destroy = %v", state)
		}
	})
}

// OpenTofu and old Terraform refuse a read that drops a resource without giving its identity. New Terraform does not.
func TestAppDeletedFromOutside(t *testing.T) {
	t.Parallel()
	onEachCLIAndPlatform(t, func(t *testing.T, d deployment) {
		d.remove()
		d.Plan().ExpectAction(d.address, "create")
		d.Apply(tfcli.PlanFile)
		d.expectHealthy(t, 1)

		d.remove()
		d.Destroy()
		if state := d.State(); len(state) > 0 {
			t.Fatalf("state after destroy = %v", state)
		}
	})
}

// The guard rests on which deletes a CLI gives private state to, and on what it keeps after a failed one.
func TestStoredDataOutlastsAReplaceButNotADestroy(t *testing.T) {
	t.Parallel()
	const address = "appdeploy_marathon_app.db"
	for _, cli := range tfcli.CLIs {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			server, w := marathonstandin.New(t, marathonstandin.Options{}), tfcli.New(t, tfcli.WithCLI(cli))
			w.Config(marathonBlock(server), `
resource "appdeploy_marathon_app" "db" {
  definition = "{id: db, cmd: sleep 30d, container: {type: MESOS, volumes: [{containerPath: data, mode: RW, persistent: {size: 10}}]}}"
  wait       = { stable_for = "0s" }
}`)
			w.Apply()
			w.Apply("-replace", address).ExpectWarning("keeps stored data")
			if writes := fmt.Sprint(server.Writes()); strings.Contains(writes, "DELETE") || server.Launches("/db") != 2 {
				t.Fatalf("the replace should only restart the app, and sent %s", writes)
			}
			w.ExpectEmptyPlan()
			w.Destroy()
			if left := server.AppIDs(); len(left) > 0 {
				t.Fatalf("destroy left %q", left)
			}
		})
	}
}
