package plans

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func onYARN(t *testing.T, kind crossplatform.Kind, options ...tfcli.Option) (*site, *cluster.YARNCluster) {
	cluster.Long(t)
	y := cluster.YARN(t)
	s := newSite(t, kind, y.ProviderBlock(), options...)
	s.varying = []string{y.User, "etl"}
	return s, y
}

func TestWhatAReviewerSeesOfAYARNService(t *testing.T) {
	t.Parallel()
	s, y := onYARN(t, crossplatform.YARNService)
	name := y.Name("shop")
	app := fmt.Sprintf("name: %s\nresource: {memory: \"32\"}\ncomponents:\n  - {name: web, number_of_containers: 1, launch_command: sleep 30d}\n", name)
	for i := range 299 {
		app += fmt.Sprintf("  - {name: idle-%d, number_of_containers: 0, launch_command: sleep 1d}\n", i)
	}
	s.deploy(app)
	app = edit(t, app, "sleep 30d", "sleep 31d")
	s.declare(asJSON(t, app))
	s.expectShort(s.Plan(), `action = "restart"`)
	s.declare(app)
	s.review("yarn_command")
	y.Send(http.MethodPut, "/app/v1/services/"+name+"/components/web", `{"number_of_containers": 2}`)
	s.awaitReady(2)
	s.review("yarn_drift", "(2 -> 1)")
}

func TestWhatAReviewerSeesOfAYARNJob(t *testing.T) {
	t.Parallel()
	s, y := onYARN(t, crossplatform.YARNJob)
	job := y.Job(y.Name("shop"), "sleep 30d")
	s.deploy(job)
	s.awaitReady(1)
	s.declare(edit(t, job, "{", `{"priority": 1, `))
	plan := s.Plan()
	s.expectShort(plan)
	s.expectGolden("yarn_job", plan)
	s.applyWithoutDeparture()
	s.ExpectEmptyPlan()
}

// Terraform plans the new resource again at apply, with no word of the old one, and demands all that the first plan knew.
func TestAReplaceKeepsWhatItsPlanKnew(t *testing.T) {
	t.Parallel()
	for _, cli := range tfcli.CLIs {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			s, y := onYARN(t, crossplatform.YARNService, tfcli.WithCLI(cli))
			app := fmt.Sprintf(`name: %s
resource: {memory: "32"}
quicklinks: {bystander: "http://${SERVICE_NAME}.example.com:8080", home: "http://${USER}.example.com"}
components:
  - {name: web, number_of_containers: 1, launch_command: sleep 30d, resource: {memory: "32"}}
  - {name: idle, number_of_containers: 0, launch_command: sleep 1d}
`, y.Name("shop"))
			s.Write("reader.tf", `resource "terraform_data" "reader" { input = [appdeploy_yarn_app.shop.status.components, appdeploy_yarn_app.shop.endpoints] }`)
			s.deploy(app)
			s.declare(edit(t, app, `sleep 30d, resource: {memory: "32"}`, `sleep 30d, resource: {memory: "48"}`))
			plan := s.Plan()
			if s.expectBounded(plan, maxLines+6); cli == tfcli.CLIs[0] {
				s.expectGolden("yarn_replace", plan)
			}
			s.applyWithoutDeparture()
		})
	}
	t.Run("a batch job that is created before the old one is destroyed", func(t *testing.T) {
		t.Parallel()
		s, y := onYARN(t, crossplatform.YARNJob)
		s.wait = `wait = { until = "completed" }`
		job := y.Job(y.Name("shop"), "true")
		s.deploy(job, "lifecycle { create_before_destroy = true }")
		s.declare(edit(t, job, "{", `{"priority": 1, `), "lifecycle { create_before_destroy = true }")
		s.expectShort(s.Plan())
		s.applyWithoutDeparture()
	})
	t.Run("the fix of a failed job", func(t *testing.T) {
		t.Parallel()
		s, y := onYARN(t, crossplatform.YARNJob)
		s.wait = `wait = { until = "completed" }`
		const gate = "lifecycle {\npostcondition {\ncondition = self.status.healthy\nerror_message = \"down\"\n}\n}"
		s.declare(y.Job(y.Name("shop"), "false"), gate)
		s.ApplyFails("failed")
		s.declare(y.Job(y.Name("shop"), "true"), gate)
		if after := s.Plan().Change(s.address).After.Status; after.Healthy || after.State != "" {
			t.Errorf("the plan of a fix knows the state: %s", after)
		}
		s.applyWithoutDeparture()
	})
	t.Run("a service that runs to its end", func(t *testing.T) {
		t.Parallel()
		s, y := onYARN(t, crossplatform.YARNService)
		s.wait = `wait = { until = "completed" }`
		s.declare(fmt.Sprintf(`{name: %s, resource: {memory: "32"}, components: [{name: task, number_of_containers: 1, launch_command: sleep 1, restart_policy: NEVER}]}`, y.Name("shop")))
		s.Plan()
		s.applyWithoutDeparture()
	})
	t.Run("a wait that is not known until the apply", func(t *testing.T) {
		t.Parallel()
		s, y := onYARN(t, crossplatform.YARNJob)
		s.Write("late.tf", `resource "terraform_data" "late" { input = false }`)
		s.wait = "wait = { enabled = terraform_data.late.output }"
		s.declare(y.Job(y.Name("shop"), "sleep 30d"))
		if !s.Plan().Change(s.address).Unknown("status") {
			t.Error("the plan knows a part of the status")
		}
		s.applyWithoutDeparture()
	})
}

func TestWhatAReviewerSeesOfSparkAndFlink(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		kind       crossplatform.Kind
		args, wait string
		limit      int
	}{
		"flink_stream": {crossplatform.Flink, "count, " + filepath.Join(t.TempDir(), "count"), `stable_for = "0s"`, maxLines},
		"spark_batch":  {crossplatform.Spark, "batch", `until = "completed"`, maxLines + 2},
		"spark_stream": {crossplatform.Spark, "stream", `stable_for = "0s"`, maxLines + 6},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, y := onYARN(t, test.kind)
			hdfs := y.HDFS()
			s.provider = fmt.Sprintf("provider \"appdeploy\" {\nyarn = { endpoints = [%q], user = %q, webhdfs_endpoints = [%q], staging_dir = %q }\n}", y.Direct[0], y.User, hdfs.Endpoint, hdfs.URL+hdfs.Home)
			s.wait = "wait = { " + test.wait + " }"
			engine, conf := cluster.Flink(t, programs.Flink), fmt.Sprintf("env.java.opts.all: %q, jobmanager.memory.process.size: 1g", y.JavaOptions())
			if test.kind == crossplatform.Spark {
				engine, conf = cluster.Spark(t, programs.Spark), fmt.Sprintf("spark.executor.instances: 1, spark.driver.extraJavaOptions: %q, spark.executor.extraJavaOptions: %[1]q", y.JavaOptions())
			}
			app := fmt.Sprintf("{name: shop, runtime: 'file://%s', jar: %q, main_class: %s, args: [%s], env: {MODE: first}, conf: {%s}}", engine.Jars, engine.Job, engine.MainClass, test.args, conf)
			s.deploy(app)
			s.declare(edit(t, app, "MODE: first", "MODE: second"))
			plan := s.Plan()
			s.expectBounded(plan, test.limit)
			s.expectGolden(name, plan)
			s.applyWithoutDeparture()
		})
	}
}
