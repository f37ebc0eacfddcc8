package main

import (
	"path/filepath"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func policyAct(s *stage) {
	const api, database = "appdeploy_marathon_app.api", "appdeploy_marathon_app.database"
	conftest := s.need(programs.Conftest)
	judge := func() (string, error) {
		s.w.Write("plan.json", s.plan(api, "restart").JSON)
		command("terraform show -json " + tfcli.PlanFile + " | conftest test --policy examples/policies -")
		verdict, err := s.execute(conftest, "test", "--no-color", "--policy", filepath.Join(tfcli.Checkout(s.t), "examples", "policies"), "plan.json")
		quote(verdict)
		return verdict, err
	}
	server := startMarathon(s)
	s.place("database.tf", "database.tf")

	s.step("Deploy an API and its database")
	s.deploy(api, "create")

	s.step("Plan a release of the API while all is well")
	s.edit("api.json", "--release 1", "--release 2")
	_, err := judge()
	s.check(err)
	confirmed("the policy lets it through")

	s.step("The database starts to run out of memory. Plan the same release")
	launches := server.Launches("/shop/database")
	server.Script("/shop/database", "eat-memory")
	cluster.Eventually(s.t, "the database to crash twice", func() bool { return server.Launches("/shop/database") >= launches+2 })
	verdict, err := judge()
	s.confirm(err != nil && strings.Contains(verdict, database) && strings.Contains(verdict, "out_of_memory"),
		"the policy refuses the release, and names the failed app and its cause")
}
