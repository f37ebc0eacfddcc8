package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/test/tfcli"
)

// The steps in this file serve every platform. In each, apps names the fleet, with a %s for its size.

func firstApply(apps string, args ...string) step {
	return step{title: "First apply, " + apps, deploys: true, run: func(f *fleet) tfcli.Result { return f.Apply(args...).Expect(fmt.Sprintf(" %d added", f.size)) }}
}

func emptyPlan(apps string) step {
	return step{title: "Empty plan, " + apps, run: func(f *fleet) tfcli.Result { return f.ExpectEmptyPlan() }}
}

func destroy(apps string, args ...string) step {
	return step{title: "Destroy, " + apps, run: func(f *fleet) tfcli.Result { return f.Destroy(args...).Expect(fmt.Sprintf(" %d destroyed", f.size)) }}
}

func newRelease(title string) step {
	release := 1
	return step{title: title, run: func(f *fleet) tfcli.Result {
		release++
		f.set("release", strconv.Itoa(release))
		return f.Apply().Expect("0 added, 1 changed, 0 destroyed")
	}}
}

// reading measures a configuration of data sources, whose output counts the apps that it found.
func (b *bench) reading(title, config string, size int, deployed []*fleet, peers ...contender) {
	fleets := b.lineUp(config, size, func(f *fleet) {
		f.lookAt(f.counterpart(deployed))
		if f.role == ours { // The floor needs the answers. Without a state, every contender's plan prints the output.
			f.Apply()
		}
	}, peers...)
	for _, f := range fleets {
		b.check(os.RemoveAll(f.statePath()))
	}
	b.compare(fleets, step{title: title, run: func(f *fleet) tfcli.Result {
		return f.Run("plan").ExpectExit(0).Expect(fmt.Sprintf("found = %d You", f.size))
	}})
}

// strangers are fleets with the configuration of those deployed, and no state.
func (b *bench) strangers(deployed []*fleet, prepare func(f, deployed *fleet)) []*fleet {
	fleets := b.lineUp(deployed[0].config, deployed[0].size, func(f *fleet) {
		f.lookAt(f.counterpart(deployed))
		prepare(f, f.counterpart(deployed))
	})
	b.recordForFloor(deployed[0], fleets)
	return fleets
}

func (f *fleet) writeImports(resourceType string, ids []string) {
	var blocks strings.Builder
	for n, id := range ids {
		fmt.Fprintf(&blocks, "import {\n  to = %s.fleet[%d]\n  id = %s\n}\n", resourceType, n, tfcli.Quote(id))
	}
	f.Write("imports.tf", blocks.String())
}

func (b *bench) importing(apps, resourceType string, deployed []*fleet) {
	fleets := b.strangers(deployed, func(f, deployed *fleet) {
		state, ids := deployed.State(), make([]string, f.size)
		for n := range ids {
			ids[n] = state[fmt.Sprintf("%s.fleet[%d]", resourceType, n)].ID
		}
		f.writeImports(resourceType, ids)
	})
	b.compare(fleets, step{title: "Plan to import " + apps, run: func(f *fleet) tfcli.Result {
		return f.Run("plan").ExpectExit(0).Expect(fmt.Sprintf("Plan: %d to import, 0 to add", f.size))
	}})
}

// querying takes the body of the list block's config.
func (b *bench) querying(apps, resourceType, filter string, deployed []*fleet) {
	fleets := b.strangers(deployed, func(f, _ *fleet) {
		settings, _, _ := strings.Cut(f.Read("main.tf"), "resource ")
		f.Config(settings)
		f.Write("main.tfquery.hcl", fmt.Sprintf("list %q \"all\" {\n  provider = appdeploy\n  limit = %d\n  config {\n    %s\n  }\n}\n", resourceType, f.size, filter))
	})
	b.compare(fleets, step{title: "`query` that writes the configuration of " + apps, run: func(f *fleet) tfcli.Result {
		result := f.Run("query", "-generate-config-out=found.tf").ExpectExit(0)
		if found := strings.Count(f.Read("found.tf"), "\nimport {"); found != f.size {
			b.t.Fatalf("the query found %d of %d apps", found, f.size)
		}
		f.Remove("found.tf")
		return result
	}})
}

func (b *bench) functions() {
	same := func(f *fleet) tfcli.Result { return f.Run("plan").ExpectExit(0).Expect("same = true") }
	b.compare(b.lineUp("functions.tf", 1000, func(*fleet) {}), step{title: "`normalize` and `equivalent`, %s calls of each", run: same})
	b.compare(b.lineUp("functions.tf", 1000, func(f *fleet) { f.set("together", "true") }), step{title: "`normalize` and `equivalent`, a definition of %s objects", run: same})
}

// life measures one first apply, then what is to be measured while the apps run, and then their destroy.
func (b *bench) life(fleets []*fleet, apps string, meanwhile func(), args ...string) {
	once := *b
	once.runs = 1
	once.compare(fleets, firstApply(apps, args...))
	meanwhile()
	once.compare(fleets, destroy(apps, args...))
}
