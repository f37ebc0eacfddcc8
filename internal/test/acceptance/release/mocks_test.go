package release

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	mockFile     = "tests/mocks/appdeploy.tfmock.hcl"
	exampleTests = "tests/release.tftest.hcl"
	// mockProvider is the start of a test file, as the testing guide has it.
	mockProvider = "mock_provider \"appdeploy\" {\n  source = \"./tests/mocks\"\n  override_during = plan\n}\n"
)

// testedModule is a copy of examples/testing. No platform is configured, so only a mock can answer.
type testedModule struct {
	*tfcli.Workspace
	t *testing.T
}

func onEachCLIWithMocks(t *testing.T, test func(*testing.T, testedModule)) {
	t.Parallel()
	for _, cli := range []programs.Conda{programs.Terraform, programs.OpenTofu} {
		t.Run(cli.String(), func(t *testing.T) { test(t, newTestedModule(t, cli)) })
	}
}

func newTestedModule(t *testing.T, cli programs.Conda) testedModule {
	t.Parallel()
	m := testedModule{tfcli.New(t, tfcli.WithCLI(cli)), t}
	m.Remove("versions.tf")
	m.CopyDir(filepath.Join(tfcli.Checkout(t), "examples/testing"), ".")
	return m
}

func (m testedModule) test() tfcli.Result {
	m.t.Helper()
	run(m.t, m.Dir, "tests/for-opentofu.sh")
	m.GetModules()
	return m.Run("test")
}

func (m testedModule) replace(file, old, replacement string) {
	m.t.Helper()
	require.Contains(m.t, m.Read(file), old)
	m.Write(file, strings.ReplaceAll(m.Read(file), old, replacement))
}

func TestTheExampleModulesTestsPassAndNoticeAMissingGate(t *testing.T) {
	onEachCLIWithMocks(t, func(_ *testing.T, m testedModule) {
		m.test().ExpectExit(0).Expect("4 passed, 0 failed").ExpectNot("Warning")

		m.replace("main.tf", "= self.status.healthy", `= self.status.state != ""`)
		m.test().ExpectExit(1).Expect(`"a_failed_app_fails_the_plan"... fail`, "Missing expected failure")

		m.replace("main.tf", "= local.database.status.healthy", `= local.database.status.state != ""`)
		m.test().ExpectExit(1).Expect(`"a_failed_database_holds_back_the_release"... fail`, "Missing expected failure")
	})
}

// The testing guide warns of this, and gives state_key as the way out.
func TestAnOverrideAfterAnApplyNeedsItsOwnState(t *testing.T) {
	m := newTestedModule(t, programs.Terraform)
	const failing = `run "a_failed_app_fails_the_plan" {`
	m.replace(exampleTests, failing, "run \"first\" {}\n"+failing)
	m.test().ExpectExit(1).Expect(`"a_failed_app_fails_the_plan"... fail`)
	m.replace(exampleTests, failing, failing+"\nstate_key = \"failed\"")
	m.test().ExpectExit(0)
}

var readsStatus = regexp.MustCompile(`\.(status|endpoints|instances|apps|counts)\b`)

// exampleArguments are for the examples that have required variables.
var exampleArguments = map[string]string{
	"gates/healthy":                "name = \"hello\"\nstatus = module.resources-appdeploy_kubernetes_app.status",
	"helm":                         `rendered = "app.yaml"`,
	"release":                      `database_password = "mock"`,
	"resources/appdeploy_helm_app": `admin_password = "mock"`,
	"testing":                      `image = "nginx"`,
}

// The README's first app is the root module. It calls each resource's example, and every other that reads a status.
func TestDocumentedUsesWorkWithTheMockFile(t *testing.T) {
	onEachCLIWithMocks(t, func(t *testing.T, m testedModule) {
		root := filepath.Join(tfcli.Checkout(t), "examples")
		m.CopyDir(root, "examples")
		m.Write("app.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}")
		m.Write("examples/resources/appdeploy_kubernetes_app/status.tf", `output "status" { value = appdeploy_kubernetes_app.web.status }`)
		config := []string{readmeExample(t)}
		for _, example := range configurationsUnder(t, root) {
			text := configurationText(t, filepath.Join(root, example))
			if !strings.HasPrefix(example, "resources/") && !readsStatus.MatchString(text) {
				continue
			}
			require.NotContains(t, text, `provider "appdeploy"`, "%s would get the real provider, not the mock", example)
			if !strings.Contains(text, "required_providers") {
				m.Write(filepath.Join("examples", example, "required.tf"),
					fmt.Sprintf("terraform {\nrequired_providers {\nappdeploy = { source = %q }\n}\n}", tfcli.Source))
			}
			name := strings.ReplaceAll(example, "/", "-")
			config = append(config, fmt.Sprintf("module %q {\nsource = \"./examples/%s\"\n%s\n}", name, example, exampleArguments[example]),
				fmt.Sprintf("output %[1]q { value = module.%[1]s }", name))
		}
		m.Config(config...)

		const assertion = `assert {
  condition = alltrue([
    output.state == "deployed",
    output.gates-healthy.state == "deployed",
    output.release.url == "http://web.shop.svc",
    output.helm.ready["Deployment/shop/web"] == 2,
    output.quorum.peers[1] == "node-2.example:31000",
    output.resources-appdeploy_marathon_app.web_service_port == 10000,
    output.resources-appdeploy_yarn_app.metrics_url == "http://node-1.example:9090/metrics",
    output.data-sources-appdeploy_kubernetes_app.db_addresses[0] == "192.0.2.1",
    length(output.data-sources-appdeploy_apps.causes) == 1,
  ])
  error_message = "An output does not hold the mock's value."
}`
		// The quorum's data source is read after its resource is applied, so a first plan cannot know the peers.
		planned := regexp.MustCompile(`.*output.quorum.*\n`).ReplaceAllString(assertion, "")
		m.Write(exampleTests, fmt.Sprintf("%srun \"plan\" {\ncommand = plan\n%s\n}\nrun \"apply\" {\n%s\n}\n", mockProvider, planned, assertion))
		m.test().ExpectExit(0).Expect("2 passed, 0 failed").ExpectNot("Warning")
	})
}
