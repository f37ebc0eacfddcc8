package main

import (
	"fmt"
	"net/http"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

// onMarathon gives the fleet a stand-in of its own.
func (b *bench) onMarathon(f *fleet) { b.startMarathon(f) }

func (b *bench) startMarathon(f *fleet) *marathonstandin.Server {
	server, err := marathonstandin.Start(marathonstandin.Options{Speed: 100, MaxDeployments: f.size})
	b.check(err)
	b.t.Cleanup(server.Close)
	f.set("platform", "marathon")
	f.set("endpoint", server.URL())
	f.watch = watchLog(server.Requests, func(r marathonstandin.Request) string {
		route, _, _ := strings.Cut(r.Path, "fleet/")
		return fmt.Sprintf("%s %s: %d", r.Method, route, r.Status)
	})
	return server
}

const marathonApps = "%s Marathon apps"

func (b *bench) marathonApply() {
	b.apart(func(b *bench) {
		b.life(b.lineUp("marathon.tf", 100, b.onMarathon), marathonApps, func() {})
	})
}

// marathonFleet imports its apps. To create so many would take minutes, also with the floor, because Terraform writes
// the whole state after each one.
func (b *bench) marathonFleet() {
	b.apart(func(b *bench) {
		fleets := b.lineUp("marathon_imported.tf", 1000, func(f *fleet) {
			server := b.startMarathon(f)
			ids := make([]string, f.size)
			for n := range ids {
				ids[n] = fmt.Sprintf("/fleet/app-%d", n)
				app := fmt.Sprintf(`{"id": %q, "cmd": "sleep 30d", "cpus": 0.1, "mem": 32, "instances": 1}`, ids[n])
				if status, answer := server.Do(http.MethodPost, "/v2/apps", app); status != http.StatusCreated {
					b.t.Fatalf("creating %s: HTTP %d: %s", ids[n], status, answer)
				}
			}
			cluster.Eventually(b.t, "the deployments to end", func() bool {
				_, running := server.Do(http.MethodGet, "/v2/deployments", "")
				return strings.TrimSpace(running) == "[]"
			})
			f.writeImports("appdeploy_marathon_app", ids)
			f.Apply()
			f.Remove("imports.tf")
		})
		b.compare(fleets, emptyPlan(marathonApps))
		b.reading("`appdeploy_apps`, "+marathonApps, "apps.tf", fleets[0].size, fleets)
		b.importing(marathonApps, "appdeploy_marathon_app", fleets)
		b.querying(marathonApps, "appdeploy_marathon_app", `group = "/fleet"`, fleets)
	})
}

func (b *bench) marathonPods() {
	const pods = "%s Marathon pods"
	b.apart(func(b *bench) {
		fleets := b.lineUp("marathon_pod.tf", 100, b.onMarathon)
		b.life(fleets, pods, func() { b.compare(fleets, emptyPlan(pods)) })
	})
}

// watchLog follows a log of requests that only grows.
func watchLog[Request any](log func() []Request, describe func(Request) string) func() func() []string {
	return func() func() []string {
		before := len(log())
		return func() (requests []string) {
			for _, request := range log()[before:] {
				requests = append(requests, describe(request))
			}
			return requests
		}
	}
}
