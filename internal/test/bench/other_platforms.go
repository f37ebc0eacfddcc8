package main

import (
	"fmt"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

func (b *bench) marathonFleet() {
	server, err := marathonstandin.Start(marathonstandin.Options{})
	b.check(err)
	defer server.Close()
	f := b.newFleet(contender{name: ours.name, config: "marathon.tf"}, b.apps)
	f.set("endpoint", server.URL())
	f.countRequests = countGrowth(server.Requests)
	f.Apply()
	b.compareWithFloor(fmt.Sprintf("Empty plan, %d apps on the Marathon stand-in", b.apps), f)
}

func (b *bench) yarnFleet() {
	const services = 8 // Each has a Java process as its master.
	b.apart(func(b *bench) {
		yarn := cluster.YARN(b.t)
		f := b.newFleet(contender{name: ours.name, config: "yarn.tf"}, services)
		f.set("endpoint", yarn.Endpoints[0])
		f.set("user", yarn.User)
		f.countRequests = countGrowth(yarn.Requests)
		f.Apply()
		b.compareWithFloor(fmt.Sprintf("Empty plan, %d running YARN services", services), f)
	})
}

func countGrowth[Request any](requests func() []Request) func() func() int {
	return func() func() int {
		before := len(requests())
		return func() int { return len(requests()) - before }
	}
}
