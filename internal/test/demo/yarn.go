package main

import (
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func yarnAct(s *stage) {
	const ingest = "appdeploy_yarn_app.ingest"
	yarn := cluster.YARN(s.t)
	s.w.Setenv("TF_VAR_endpoint", yarn.Endpoints[0])
	s.w.Setenv("TF_VAR_user", yarn.User)
	s.place("yarn.tf", "main.tf")

	s.step("Deploy a service from its Yarnfile")
	s.place("ingest.json", "ingest.json")
	s.deploy(ingest, "create")

	s.step("Respell it")
	writes := len(yarn.Writes())
	s.edit("ingest.json", `"memory": "128"`, `"memory": 128`)
	s.edit("ingest.json", `"name": "worker",`, `"restart_policy": "ALWAYS", "name": "worker",`)
	s.emptyPlan()
	s.w.Apply()
	s.confirm(len(yarn.Writes()) == writes, "even an apply sends YARN no write")

	s.step("Someone kills it from outside")
	const message = "making room for the nightly batch"
	service, _ := yarn.Service("ingest")
	command(`curl -X PUT …/apps/` + service.ID + `/state -d '{"state": "KILLED", "diagnostics": "` + message + `"}'`)
	yarn.Kill(service.ID, message)
	status := s.showStatus(ingest)
	s.confirm(status.Cause == "killed" && strings.Contains(status.Diagnostics, message) && status.Expected() == 2,
		"with no container left, the status says who killed it, why, and how many instances it should have")

	s.step("Destroy")
	s.destroy()
	_, stored := yarn.Service("ingest")
	s.confirm(!stored, "nothing is left")
}
