package main

import (
	"fmt"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

// onMarathon gives the fleet a stand-in of its own.
func (b *bench) onMarathon(f *fleet) {
	server, err := marathonstandin.Start(marathonstandin.Options{Speed: 100})
	b.check(err)
	b.t.Cleanup(server.Close)
	f.set("platform", "marathon")
	f.set("endpoint", server.URL())
	f.watch = watchLog(server.Requests, func(r marathonstandin.Request) string {
		route, _, _ := strings.Cut(r.Path, "fleet/")
		return fmt.Sprintf("%s %s: %d", r.Method, route, r.Status)
	})
}

func (b *bench) marathonApps() {
	const apps = "%s Marathon apps"
	b.apart(func(b *bench) {
		fleets := b.lineUp("marathon.tf", 1000, b.onMarathon)
		b.life(fleets, apps, func() {
			b.compare(fleets, emptyPlan(apps))
			b.reading("`appdeploy_apps`, "+apps, "apps.tf", fleets[0].size, fleets)
			b.importing(apps, fleets)
			b.querying(apps, "appdeploy_marathon_app", `group = "/fleet"`, fleets)
		})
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
