package moving

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestSeveralResourcesBecomeOneApp(t *testing.T) {
	for _, cli := range []programs.Conda{programs.Terraform, programs.OpenTofu} {
		t.Run(cli.Command, func(t *testing.T) {
			s := newSite(t, tfcli.WithCLI(cli))
			s.tf.Config(s.fixture("shop.tf"))
			s.tf.Apply()
			s.Kubectl("rollout", "status", "deployment/web")
			pods, audit := s.PodUIDs("app=web"), s.Audit()
			expect(t, "the number of pods", len(pods), 1)

			const password = `secrets_wo = { password = "hunter2-hunter2" }`
			definition := s.fixture("shop.yaml")
			s.tf.Config(s.resource("app", definition, quickWait, password), moved("kubernetes_deployment_v1.web", address),
				removed("kubernetes_secret_v1.db", "kubernetes_config_map.settings", "kubernetes_service_account_v1.web", "kubernetes_manifest.service"))
			plan := s.tf.Plan()
			change := plan.ExpectAction(address, "update").After.LastChange
			expect(t, "the planned objects and fields", []map[string]string{change.Objects, change.Fields}, []map[string]string{nil, nil})
			expect(t, "the reasons", change.Reasons, map[string]string{
				s.key("Secret", "db"): "taken over", s.key("ConfigMap", "settings"): "taken over",
				s.key("ServiceAccount", "web"): "taken over", s.key("Service", "web"): "taken over",
			})
			plan.ExpectWarning(s.key("Secret", "db"), "destroy = false").ExpectNot("hunter2", "aHVudGVy")
			s.tf.Apply(tfcli.PlanFile)
			s.tf.ExpectEmptyPlan()
			audit.ExpectNoWrites()
			expect(t, "the pods", s.PodUIDs("app=web"), pods)
			expect(t, "resources in state", len(s.tf.State()), 1)
			expectNoPassword(t, s.tf)

			// The first write leaves HashiCorp's defaults where they are.
			s.tf.Config(s.resource("app", strings.ReplaceAll(definition, "metadata: {name: web}", "metadata: {name: web, labels: {a: b}}"), quickWait, password))
			s.tf.Plan().ExpectAction(address, "update")
			s.tf.Apply(tfcli.PlanFile)
			expect(t, "the pods", s.PodUIDs("app=web"), pods)

			// What the old provider's field managers own goes when the definition drops it.
			live := func() string {
				return s.Kubectl("get", "--output=jsonpath={.items[*].metadata.labels}{.items[*].data}{.items[*].spec}", "deployment/web", "service/web", "configmap/settings")
			}
			spare := regexp.MustCompile(`(?i)spare|automountServiceAccountToken`)
			expect(t, "the fields before their removal", len(spare.FindAllString(live(), -1)), 4)
			s.tf.Config(s.resource("app", regexp.MustCompile(`.* # spare\n`).ReplaceAllString(definition, ""), quickWait, password))
			s.tf.Plan().ExpectAction(address, "restart")
			s.tf.Apply(tfcli.PlanFile)
			expect(t, "the fields that are left", spare.FindAllString(live(), -1), nil)
			s.tf.ExpectEmptyPlan()
			s.tf.Destroy()
			expect(t, "what is left", s.Kubectl("get", "--output=name", "deployments,services,secrets"), "")
		})
	}
}

func TestAMoveWithABadChangeRollsBack(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	s.tf.Config(s.fixture("shop.tf"))
	s.tf.Apply()
	s.Kubectl("rollout", "status", "deployment/web")
	configure := func(definition string) {
		s.tf.Config(moved("kubernetes_deployment_v1.web", address),
			s.resource("app", definition, `wait = { stable_for = "0s", max_failures = 1 }`, "rollback_on_failure = true", `secrets_wo = { password = "hunter2-hunter2" }`),
			removed("kubernetes_secret_v1.db", "kubernetes_config_map.settings", "kubernetes_service_account_v1.web", "kubernetes_manifest.service"))
	}
	configure(strings.Replace(s.fixture("shop.yaml"), "- name: app", `- name: app
          command: [sh, -c, "echo $DATABASE; exit 3"]
          readinessProbe: {exec: {command: ["false"]}}`, 1))
	s.tf.ApplyFails("Rolled back to the last healthy release").ExpectNot("hunter2")
	expectNoPassword(t, s.tf)
	configure(s.fixture("shop.yaml"))
	s.tf.Apply()
	s.tf.ExpectEmptyPlan()
}

func TestEachTypeMovesWithNoChange(t *testing.T) {
	s := newSite(t)
	old := s.fixture("kinds.tf")
	s.tf.Config(old)
	s.tf.Apply()
	types, definitions := regexp.MustCompile(`resource "(\w+)"`).FindAllStringSubmatch(old, -1), strings.Split(s.fixture("kinds.yaml"), "---\n")
	expect(t, "the number of definitions", len(definitions), len(types))
	var config []string
	for i, match := range types {
		config = append(config, s.resource(match[1], definitions[i], noWait, "show_values = true"), moved(match[1]+".it", "appdeploy_kubernetes_app."+match[1]))
	}
	s.tf.Config(config...)
	audit, plan := s.Audit(), s.tf.Plan()
	for _, match := range types {
		expect(t, "the changes to "+match[1], plan.Change("appdeploy_kubernetes_app."+match[1]).After.LastChange.Fields, nil)
	}
	s.tf.Apply(tfcli.PlanFile)
	s.tf.ExpectEmptyPlan()
	audit.ExpectNoWrites()
	s.tf.Destroy()
}

func TestInstancesMoveByKey(t *testing.T) {
	s := newSite(t)
	s.tf.Config(s.oldConfigMaps("a", "gone", "orphan"), s.expand(`resource "kubernetes_manifest" "old" {
  count    = 1
  manifest = { apiVersion = "v1", kind = "Secret", metadata = { name = "s", namespace = "$NAMESPACE" }, data = { a = base64encode("hunter2") } }
}`))
	s.tf.Apply()
	s.Kubectl("delete", "configmap/gone")
	each := strings.Replace(s.resource("app", configMaps("NAME"), quickWait, `for_each = toset(["a", "gone"])`), "NAME", "${each.key}", 1)
	secret := fmt.Sprintf(`resource "appdeploy_kubernetes_app" "secret" {
  count           = 1
  definition_json = jsonencode({ apiVersion = "v1", kind = "Secret", metadata = { name = "s", namespace = %q }, stringData = { a = "((secret.a))" } })
  secrets_wo      = { a = "hunter2" }
}`, s.Namespace)
	s.tf.Config(each, secret, moved("kubernetes_config_map_v1.old", address), moved("kubernetes_manifest.old", "appdeploy_kubernetes_app.secret"))
	s.tf.Run("plan", "-refresh=false").ExpectExit(1).ExpectError("has not been read", "leave out -refresh=false")

	plan := s.tf.Plan()
	plan.ExpectAction(address+`["gone"]`, "create")
	plan.ExpectWarning("The moved "+s.key("ConfigMap", "gone")+" does not exist", "This plan deletes the moved "+s.key("ConfigMap", "orphan"))
	plan.ExpectNot("hunter2", "aHVudGVy")
	expect(t, "the planned objects", plan.ExpectAction(address+`["a"]`, "update").After.LastChange.Objects, nil)
	expect(t, "the planned objects", plan.ExpectAction("appdeploy_kubernetes_app.secret[0]", "update").After.LastChange.Objects, nil)
	s.tf.Apply(tfcli.PlanFile)
	s.tf.ExpectEmptyPlan()
	expectNoPassword(t, s.tf)
}

func TestAMoveTakesOnlyWhatIsTheApps(t *testing.T) {
	s := newSite(t)
	s.tf.Config(s.oldConfigMaps("a", "b", "later"))
	s.tf.Apply()
	s.Apply(configMaps("theirs"))
	other := tfcli.New(t)
	other.Config(s.ProviderBlock(), s.resource("app", configMaps("claimed"), quickWait))
	other.Apply()
	audit := s.Audit()

	blocks := movedInstance("a", address) + removed("kubernetes_config_map_v1.old")
	s.tf.Config(blocks, s.resource("app", configMaps("b")))
	s.tf.PlanFails("The definition lacks the moved " + s.key("ConfigMap", "a"))
	s.tf.Config(blocks, s.resource("app", configMaps("a", "b", "theirs", "claimed")))
	s.tf.PlanFails("cannot take over", s.key("ConfigMap", "theirs"), s.key("ConfigMap", "claimed"), "import {")
	s.tf.Config(blocks, s.resource("app", configMaps("a", "b")),
		movedInstance("b", "appdeploy_kubernetes_app.second"), s.resource("second", configMaps("b")))
	s.tf.PlanFails("Two resources would manage " + s.key("ConfigMap", "b"))
	audit.ExpectNoWrites()

	// A move may come with a change, and with a new object.
	changed := configMaps("a", "new") + strings.Replace(configMaps("b"), "a: b", "c: d", 1)
	s.tf.Config(blocks, s.resource("app", changed, quickWait))
	change := s.tf.Plan().ExpectAction(address, "update").After.LastChange
	expect(t, "the objects", change.Objects, map[string]string{s.key("ConfigMap", "b"): "update", s.key("ConfigMap", "new"): "update"})
	expect(t, "the reasons", change.Reasons, map[string]string{s.key("ConfigMap", "b"): "taken over", s.key("ConfigMap", "new"): "added"})
	s.tf.Apply(tfcli.PlanFile)
	expect(t, "the data", s.Kubectl("get", "configmap/b", "--output=jsonpath={.data}"), `{"c":"d"}`)

	// The move is over, although its blocks are still there.
	s.tf.Config(blocks, s.resource("app", changed+configMaps("later"), quickWait))
	s.tf.ApplyFails(s.key("ConfigMap", "later") + " already exists")
}

func TestAMoveWaitsForADefinitionThatIsNotKnownYet(t *testing.T) {
	s := newSite(t, tfcli.WithCLI(programs.OpenTofu))
	s.tf.Config(s.oldConfigMaps("a", "b"))
	s.tf.Apply()
	audit := s.Audit()
	s.tf.Config(movedInstance("a", address), removed("kubernetes_config_map_v1.old"),
		`resource "terraform_data" "text" { input = `+tfcli.Quote(configMaps("a", "b"))+" }",
		strings.Replace(s.resource("app", "", quickWait), `definition = ""`, "definition = terraform_data.text.output", 1))
	s.tf.Apply().ExpectWarning("takes over more objects", s.key("ConfigMap", "b"))
	s.tf.ExpectEmptyPlan()
	audit.ExpectNoWrites()
}
