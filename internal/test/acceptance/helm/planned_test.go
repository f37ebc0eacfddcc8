package helm

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const refused = "inconsistent final plan"

// dropCache makes the next run one on another machine.
func (s *site) dropCache() {
	if err := os.RemoveAll(filepath.Join(s.tf.Dir, "../.cache/appdeploy")); err != nil {
		s.t.Fatal(err)
	}
}

// greet gives the chart's folder a greeting.
func (s *site) greet(greeting string) {
	s.tf.Write("shop/values.yaml", "{image: localhost/busybox:1, replicas: 0, token: none, hooks: false, greeting: '"+greeting+"'}")
}

// expectRefusal applies the saved plan, which must fail before any write.
func (s *site) expectRefusal(texts ...string) {
	s.t.Helper()
	audit := s.Audit()
	s.tf.Run("apply", tfcli.PlanFile).ExpectExit(1).Expect(texts...)
	audit.ExpectNoWrites()
}

func TestApplyDeploysThePlannedChart(t *testing.T) {
	for i, cli := range tfcli.CLIs {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			if i > 0 {
				cluster.Long(t)
			}
			s := newSite(t, tfcli.WithCLI(cli))
			planThenEdit := func(planned string, args ...string) {
				s.greet(planned)
				s.tf.Plan(args...)
				s.greet("later")
			}
			expectDeployed := func(planned string) {
				t.Helper()
				s.tf.Apply(tfcli.PlanFile)
				expectEqual(t, "the greeting", s.config("shop")["greeting"], planned)
			}
			s.configure(local, quickWait)
			planThenEdit("install")
			s.expectRefusal(refused, "has changed since the last plan")
			s.greet("install")
			s.tf.Apply()
			s.tf.ExpectEmptyPlan("-refresh-only")

			planThenEdit("upgrade")
			expectDeployed("upgrade")
			planThenEdit("replace", "-replace", address)
			expectDeployed("replace")
			planThenEdit("unrefreshed", "-refresh=false")
			s.expectRefusal(refused, "has changed since the last plan")

			planThenEdit("elsewhere")
			s.dropCache()
			s.expectRefusal(refused, "chart_digest")
			planThenEdit("elsewhere", "-replace", address)
			s.dropCache()
			s.expectRefusal("has changed since the plan, and the cache lacks the planned one")

			s.tf.Write("late.tf", `resource "terraform_data" "late" { input = "token: late" }`)
			s.configure(local, noWait, "values = [terraform_data.late.output]")
			planThenEdit("with unknown values")
			expectDeployed("with unknown values")
		})
	}
}

func TestPlanWithoutRefreshSeesALaterEdit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.greet("first")
	s.configure(local, noWait)
	s.tf.Apply()
	s.greet("abandoned")
	s.tf.Plan()
	s.greet("wanted")
	s.tf.Apply("-refresh=false")
	expectEqual(t, "the greeting", s.config("shop")["greeting"], "wanted")
}

func TestDestroyNeedsNoRepository(t *testing.T) {
	for name, prepare := range map[string]func(s *site, chart string){
		"a range": func(*site, string) {},
		"a change that was not applied": func(s *site, chart string) {
			s.configure(chart, `version = "2.0.0"`, values("greeting: other"))
			s.tf.Plan().ExpectWarning("cannot be read")
			s.expectRefusal("could not read the chart")
		},
		"a tainted release": func(s *site, _ string) {
			s.tf.Run("taint", address).ExpectExit(0)
			s.tf.Plan().ExpectWarning("cannot be read")
			s.expectRefusal("could not read the chart")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.publish("1.0.0")
			s.helm("repo", "index", "published")
			server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(s.tf.Dir, "published"))))
			defer server.Close()
			chart := fmt.Sprintf("chart = \"shop\"\nrepository = %q\n%s", server.URL, noWait)
			s.configure(chart, `version = "1.x"`)
			s.tf.Apply()
			if err := os.RemoveAll(filepath.Join(s.tf.Dir, "published")); err != nil {
				t.Fatal(err)
			}
			s.dropCache()
			prepare(s, chart)
			server.Close()
			s.tf.Destroy()
			expectEqual(t, "what is left", s.Kubectl("get", "secrets,deployments", "--output=name"), "")
		})
	}
}
