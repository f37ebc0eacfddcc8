package plans

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// group is a Marathon group of apps, as YAML.
func group(apps int) string {
	text := "id: /shop\napps:\n"
	for i := range apps {
		text += fmt.Sprintf("  - id: part-%03d\n    cmd: sleep 30d\n    cpus: 0.001\n    mem: 1\n    instances: 1\n    env: {MODE: first, DB_PASSWORD: first-hunter2}\n", i)
	}
	return text
}

func TestWhatAReviewerSeesOnMarathon(t *testing.T) {
	t.Parallel()
	s, server := onMarathon(t)
	app := group(2)
	s.deploy(app)
	app = edit(t, app, "MODE: first", "MODE: second")
	s.declare(app)
	s.review("marathon_variable")
	server.Do(http.MethodPut, "/v2/apps/shop/part-001", `{"instances": 3}`)
	s.awaitReady(4)
	s.review("marathon_drift", "Drift: /shop/part-001 was changed", "(3 -> 1)")
	s.declare(edit(t, app, "MODE: second, DB_PASSWORD: first-hunter2", "MODE: third, DB_PASSWORD: second-hunter2"), "show_values = true", `restart_triggers = { key = "2" }`)
	s.expectGolden("marathon_show_values", s.Plan())
}

// awaitReady leaves the state as it is, so that the next plan still finds the drift.
func (s *site) awaitReady(instances int) {
	s.t.Helper()
	cluster.Eventually(s.t, "the instances", func() bool {
		status := s.Plan().Change(s.address).Before.Status
		return status.Healthy && status.ReadyInstances == instances
	})
}

func TestThePlanIsShortFor300Apps(t *testing.T) {
	t.Parallel()
	s, _ := onMarathon(t)
	app := strings.ReplaceAll(group(300), "instances: 1", "instances: 0")
	s.deploy(app)
	for _, changed := range []string{edit(t, app, "instances: 0", "instances: 1"), asJSON(t, edit(t, app, "instances: 0", "instances: 1"))} {
		s.declare(changed)
		s.expectShort(s.Plan(), `action = "scale"`, `"/shop/part-000:instances" = "0 -> 1"`)
	}
	s.applyAsPlanned()
	s.declare(edit(t, app, "instances: 0", "instances: 1\n    portDefinitions: [{port: 10900}]"))
	if plan := s.Plan(); strings.Contains(plan.Stdout, `"/shop/part-001" =`) {
		t.Errorf("a new port prints another app's endpoint:\n%s", plan.Stdout)
	}
	s.applyAsPlanned()
}

// The plan takes part-001 for untouched, and someone scales it during the apply.
func TestStatusIsFreshWhereThePlanDidNotForeseeIt(t *testing.T) {
	t.Parallel()
	for _, cli := range tfcli.CLIs {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			s, server := onMarathon(t, tfcli.WithCLI(cli))
			const ignore = `ignore_paths = ["instances"]`
			s.deploy(group(2), ignore)
			s.declare(edit(t, group(2), "MODE: first", "MODE: second"), ignore)
			if planned := s.Plan().Change(s.address).After.Status.Components["/shop/part-001"]; planned.ReadyInstances != 1 {
				t.Fatalf("the plan has %+v for the untouched app", planned)
			}
			server.Do(http.MethodPut, "/v2/apps/shop/part-001", `{"instances": 3}`)
			s.Setenv("TF_LOG_CORE", "WARN")
			s.Apply(tfcli.PlanFile).Expect(departure)
			if status := s.Resource(s.address).Status; status.ReadyInstances != 4 || status.Components["/shop/part-001"].ReadyInstances != 3 {
				t.Errorf("the status is stale: %s", status)
			}
			if change := s.Plan().Change(s.address).After.LastChange; change.Action != "" || len(change.Objects)+len(change.Fields)+len(change.Reasons) > 0 {
				t.Errorf("an empty plan has the last_change %+v", change)
			}
		})
	}
}

func TestAWaitLogsItsProgress(t *testing.T) {
	t.Parallel()
	s, _ := onMarathon(t)
	s.Setenv("TF_LOG_PROVIDER", "INFO")
	s.declare(group(2))
	s.Write("main.tf", edit(t, s.Read("main.tf"), `"0s"`, `"2s"`))
	if log := s.Apply().Expect("[INFO]").Text(); strings.Count(log, "Rollout of /shop/part-000, /shop/part-001: deployed: 2 of 2 instances ready.") != 1 {
		t.Errorf("want one line for all the looks with the same counts, in: %s", log)
	}
}
