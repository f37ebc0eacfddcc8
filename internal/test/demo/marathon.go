package main

import (
	"slices"

	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

func marathonAct(s *stage) {
	const api = "appdeploy_marathon_app.api"
	server := startMarathon(s)

	s.step("Deploy an app written in Marathon's old syntax")
	s.deploy(api, "create")
	tasks, writes := server.TaskIDs("/shop/api"), len(server.Writes())

	s.step("Move it to today's syntax")
	s.edit("api.json", `"uris": ["file:///opt/api.tar.gz"]`, `"fetch": [{"uri": "file:///opt/api.tar.gz"}]`)
	s.edit("api.json", `"id": "shop/api"`, `"id": "/shop/api", "backoffFactor": 1.15`)
	s.emptyPlan()
	s.w.Apply()
	s.confirm(len(server.Writes()) == writes && slices.Equal(server.TaskIDs("/shop/api"), tasks), "even an apply sends no write, and the same tasks run")

	s.step("Scale")
	s.edit("api.json", `"instances": 2`, `"instances": 4`)
	s.deploy(api, "scale")
	s.confirm(len(tasks) == 2 && containsAll(server.TaskIDs("/shop/api"), tasks), "the first two tasks still run")

	s.step("Ask for more memory than any agent has")
	s.edit("api.json", `"mem": 256`, `"mem": 100000`)
	s.apply(api, "restart").ExpectExit(1)
	s.confirm(s.w.Resource(api).Status.Cause == "unschedulable", "the cause is unschedulable, with what the offers lacked")

	s.step("Destroy")
	s.destroy()
	s.confirm(len(server.AppIDs()) == 0, "nothing is left")
}

func startMarathon(s *stage) *marathonstandin.Server {
	server, err := marathonstandin.Start(marathonstandin.Options{})
	s.check(err)
	s.t.Cleanup(server.Close)
	s.w.Setenv("TF_VAR_endpoint", server.URL())
	s.place("marathon.tf", "main.tf")
	s.place("api.json", "api.json")
	return server
}
