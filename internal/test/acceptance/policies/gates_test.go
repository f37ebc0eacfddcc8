package policies

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// gatedRelease is examples/gates/kubernetes, with what other people would run beside it.
type gatedRelease struct {
	*tfcli.Workspace
	t *testing.T
	k *cluster.Kube
}

func newGatedRelease(t *testing.T) gatedRelease {
	t.Parallel()
	k := cluster.Kubernetes(t)
	g := gatedRelease{tfcli.New(t, tfcli.WithEnv("TF_VAR_namespace", k.Namespace), tfcli.WithEnv("TF_VAR_image", cluster.Image)), t, k}
	g.Remove("versions.tf")
	g.CopyDir(filepath.Join(tfcli.Checkout(t), "examples/gates/kubernetes"), ".")
	g.Write("provider.tf", k.ProviderBlock())
	g.Write("test_override.tf", `resource "appdeploy_kubernetes_app" "web" { `+crossplatform.QuickWait+` }`)
	g.createSecret()
	return g
}

func (g gatedRelease) path(group, resource string) string {
	return "/" + group + "/v1/namespaces/" + g.k.Namespace + "/" + resource
}

func (g gatedRelease) createSecret() {
	g.k.Send(http.MethodPost, g.path("api", "secrets"), "metadata: {name: database}")
}

func podTemplate(name, restartPolicy, command string) string {
	return fmt.Sprintf(`{metadata: {labels: {app: %s}}, spec: {restartPolicy: %s, terminationGracePeriodSeconds: 0,
  containers: [{name: app, image: %q, command: [sh, -c, %q]}]}}`, name, restartPolicy, cluster.Image, command)
}

func (g gatedRelease) runJob(name, command string) {
	g.k.Send(http.MethodPost, g.path("apis/batch", "jobs"),
		fmt.Sprintf("metadata: {name: %s}\nspec: {backoffLimit: 0, template: %s}", name, podTemplate(name, "Never", command)))
}

func (g gatedRelease) startDatabase() {
	g.k.Send(http.MethodPost, g.path("apis/apps", "statefulsets"),
		"metadata: {name: database}\nspec: {selector: {matchLabels: {app: database}}, template: "+podTemplate("database", "Always", "exec sleep 30d")+"}")
	g.awaitStatus(g.path("apis/apps", "statefulsets/database"), func(s objectStatus) bool { return s.AvailableReplicas == 1 })
}

type objectStatus struct{ AvailableReplicas, Failed int }

func (g gatedRelease) awaitStatus(path string, reached func(objectStatus) bool) {
	cluster.Eventually(g.t, "the status of "+path, func() bool {
		var object struct{ Status objectStatus }
		return g.k.Get(path, &object) && reached(object.Status)
	})
}

// awaitPlan plans until the output has the text, since a controller takes a moment to report a change.
func (g gatedRelease) awaitPlan(text string) (result tfcli.Result) {
	cluster.Eventually(g.t, "a plan that says "+text, func() bool {
		result = g.Run("plan", "-detailed-exitcode")
		return strings.Contains(result.Text(), text)
	})
	return result
}

func TestKubernetesGatesOpenAndClose(t *testing.T) {
	const address = "appdeploy_kubernetes_app.web"
	g := newGatedRelease(t)
	g.startDatabase()

	t.Log("the wait holds the release until the migration has run")
	audit, apply := g.k.Audit(), g.StartApply()
	apply.AwaitOutput("data.appdeploy_kubernetes_app.database: Read complete")
	cluster.Eventually(t, "the wait to ask for the Job again", func() bool {
		return strings.Count(fmt.Sprint(audit.Requests()), "migrate") > 1
	})
	audit.ExpectNoWrites()
	g.runJob("migrate", "true")
	apply.Wait().ExpectExit(0).ExpectNot("Check block")
	require.Equal(t, "completed", g.Resource("data.appdeploy_kubernetes_app.migration").Status.State)
	require.Len(t, g.k.PodUIDs("app=web"), 1)

	t.Log("the check only warns of a neighbour")
	g.runJob("report", "exit 3")
	g.awaitStatus(g.path("apis/batch", "jobs/report"), func(s objectStatus) bool { return s.Failed == 1 })
	g.awaitPlan("Job/" + g.k.Namespace + "/report is failed (error).").ExpectExit(0).ExpectWarning("Check block assertion failed")

	t.Log("the postcondition fails a plan while the app is down, but not a new release")
	g.k.Send(http.MethodDelete, g.path("api", "secrets/database"), "")
	g.k.Send(http.MethodDelete, g.path("api", "pods?labelSelector=app%3Dweb"), "")
	g.awaitPlan(`secret "database" not found`).ExpectExit(1).ExpectError("postcondition failed", "config_error")
	g.Setenv("TF_VAR_image", cluster.OtherImage)
	g.Plan().ExpectAction(address, "restart")
	g.createSecret()
	g.Apply(tfcli.PlanFile)

	t.Log("the precondition refuses a release while the database has no pod")
	g.k.Send(http.MethodPatch, g.path("apis/apps", "statefulsets/database"), `{"spec": {"replicas": 0}}`)
	g.awaitStatus(g.path("apis/apps", "statefulsets/database"), func(s objectStatus) bool { return s.AvailableReplicas == 0 })
	audit = g.k.Audit()
	g.Setenv("TF_VAR_image", cluster.ThirdImage)
	g.ApplyFails("precondition failed", "with 0 pods ready")
	audit.ExpectNoWrites()

	t.Log("a destroy waits for a Job that is gone, unless it does not refresh")
	g.k.Send(http.MethodDelete, g.path("apis/batch", "jobs/migrate"), "")
	g.Write("timeout_override.tf", `data "appdeploy_kubernetes_app" "migration" { timeouts = { read = "1s" } }`)
	g.Run("plan", "-destroy").ExpectExit(1).ExpectError("data.appdeploy_kubernetes_app.migration")
	g.Destroy("-refresh=false")
	require.False(t, g.k.Get(g.path("apis/apps", "deployments/web"), nil))
}

func TestAFailedMigrationHoldsBackTheRelease(t *testing.T) {
	g := newGatedRelease(t)
	g.runJob("migrate", "exit 7")
	g.startDatabase()
	audit := g.k.Audit()
	g.ApplyFails("Job/"+g.k.Namespace+"/migrate", "failed (error)", "exit code 7")
	audit.ExpectNoWrites()
}
