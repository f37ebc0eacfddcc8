package marathon

import (
	"net/http"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestAHandEditIsRepairedOrCanBeCommitted(t *testing.T) {
	for name, test := range map[string]struct{ declared, edit, committed, path string }{
		"an image and a variable": {
			declared:  `container: {docker: {image: "web:1"}}`,
			edit:      `{"container": {"docker": {"image": "web:2"}}, "env": {"FIX": "on"}}`,
			committed: `container: {docker: {image: "web:2"}}, env: {FIX: "on"}`, path: "env.FIX",
		},
		"a constraint":           {edit: `{"constraints": [["az", "LIKE", "zone-1"]]}`, committed: `constraints: [[az, LIKE, zone-1]]`, path: "constraints"},
		"the group's role":       {edit: `{"role": "$T"}`, committed: `role: $T`, path: "role"},
		"an old default's value": {edit: `{"maxLaunchDelaySeconds": 3600}`, committed: `maxLaunchDelaySeconds: 3600`, path: "maxLaunchDelaySeconds"},
		"another network": {
			declared:  `networks: [{mode: container}]`,
			edit:      `{"networks": [{"mode": "container", "name": "dmz"}]}`,
			committed: `networks: [{mode: container, name: dmz}]`, path: "networks[0].name",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := standIn(t, marathonstandin.Options{Version: marathonstandin.Version111, DefaultNetwork: "overlay"})
			s.define(sleeper("web", test.declared))
			s.Apply()
			s.outside(http.MethodPut, "/v2/apps$G/web", test.edit)
			s.settle("web")
			s.Refresh()
			plan := s.Plan()
			plan.ExpectAction(address, "restart")
			plan.ExpectWarning("Drift", test.path)
			s.Apply(tfcli.PlanFile)
			s.expectWrites("POST apps", "PUT apps$G/web")
			s.ExpectEmptyPlan()

			s.outside(http.MethodPut, "/v2/apps$G/web", test.edit)
			s.settle("web")
			before := s.tasks("web")
			s.Plan().ExpectAction(address, "restart")
			s.define(sleeper("web", test.committed))
			s.Apply().ExpectNot("Drift", `"restart"`)
			s.ExpectEmptyPlan()
			s.expectWrites()
			expect(t, "tasks", s.tasks("web"), before)
		})
	}
}

func TestAConstraintThatNoAgentMeetsIsRepairedOnceItsDeploymentHasEnded(t *testing.T) {
	s := anyMarathon(t)
	s.define(sleeper("web", ""))
	s.Apply()
	deployment := s.outside(http.MethodPut, "/v2/apps$G/web", `{"constraints": [["hostname", "LIKE", "nowhere"]]}`)
	s.outside(http.MethodDelete, "/v2/deployments/"+deployment+"?force=true", "")
	s.Apply().ExpectWarning("Drift", "constraints")
	expect(t, "constraints", len(s.stored("web").Constraints), 0)
	expect(t, "state", s.Resource(address).Status.State, "deployed")
	s.ExpectEmptyPlan()
}

func TestTheRoleThatAGroupEnforcesIsNoDrift(t *testing.T) {
	s := standIn(t, withRoles)
	s.define(sleeper("web", ""))
	s.Apply()
	s.outside(http.MethodPatch, "/v2/groups$G", `{"enforceRole": true}`)
	s.outside(http.MethodPut, "/v2/apps$G/web?partialUpdate=false", `{"cmd": "sleep 600", "cpus": 0.01}`)
	s.settle("web")
	expect(t, "role", s.stored("web").Role, s.expand("$T"))
	s.ExpectEmptyPlan()
}
