package helm

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestGeneratedValuesStayAndAreHidden(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.change("create", local, quickWait)
	first, pods := s.secret("shop"), s.PodUIDs("app=web")
	if len(first["kept"]) != 12 || len(first["drawn"]) != 20 || first["url"] != "postgres://shop:"+first["drawn"]+"@db/shop" {
		t.Fatalf("the Secret holds %v", first)
	}

	planned := s.change("update", local, quickWait, values("greeting: hi"))
	expectEqual(t, "the objects of an upgrade", planned.Objects, map[string]string{"ConfigMap/" + s.Namespace + "/shop": "update"})
	s.edit("Chart.yaml", "version: 1.0.0", "version: 1.0.1")
	planned = s.change("update", local, quickWait, values("greeting: hi"))
	expectEqual(t, "the objects of a new version alone", len(planned.Objects), 0)
	expectEqual(t, "the pods", s.PodUIDs("app=web"), pods)
	expectEqual(t, "the Secret", s.secret("shop"), first)

	// The text around a password changes, and a new draw comes ahead of it.
	s.edit("templates/secret.yaml", "{{- $drawn :=", "{{- $extra := randAlphaNum 20 }}{{- $drawn :=")
	s.edit("templates/secret.yaml", "  token:", "  extra: {{ $extra | b64enc }}\n  token:")
	arguments := []string{local, quickWait, values("{greeting: hi, database: other}")}
	s.change("restart", arguments...)
	second := s.secret("shop")
	expectEqual(t, "the URL", second["url"], "postgres://shop:"+first["drawn"]+"@other/shop")
	if second["extra"] == first["drawn"] || len(second["extra"]) != 20 || second["kept"] != first["kept"] {
		t.Errorf("the Secret went from %v to %v", first, second)
	}

	s.Send(http.MethodDelete, s.path("secrets", "shop"), "")
	s.Send(http.MethodPatch, s.path("configmaps", "shop"), `{"data": {"greeting": "by hand"}}`)
	repair := s.tf.Plan()
	applied := s.tf.Apply(tfcli.PlanFile)
	expectEqual(t, "the Secret that was deleted", s.secret("shop"), second)
	expectEqual(t, "the drifted value", s.config("shop")["greeting"], "hi")
	s.tf.ExpectEmptyPlan()
	s.expectHidden([]string{first["kept"], first["drawn"], second["extra"]}, repair.JSON, repair.Text(), applied.Text())

	s.tf.Destroy()
	expectEqual(t, "what is left", s.Kubectl("get", "secrets,deployments", "--output=name"), "")
}

func TestFailedUpgradeRollsBackAndLeaksNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const token, marked = "wo-Tr1cky: 'token' #1", "localhost/busybox:2"
	s.tf.Setenv("TF_VAR_token", token)
	s.tf.Write("token.tf", "variable \"token\" {\nephemeral = true\n}")
	common := []string{local, quickWait, "rollback_on_failure = true", "secrets_wo = { token = var.token }", "show_values = true"}
	s.change("create", append(common, values("token: ((secret.token))"))...)
	before, pods := s.secret("shop"), s.PodUIDs("app=web")
	expectEqual(t, "the token", before["token"], token)

	s.configure(append(common, values("{token: ((secret.token)), crash: true}"), `set_sensitive = [{ name = "image", value = "`+marked+`" }]`)...)
	plan := s.tf.Plan()
	plan.ExpectNot(marked)
	failed := s.tf.ApplyFails("Rollout of", "cannot sign in with", "Rolled back").ExpectNot(marked)
	expectEqual(t, "the Secret", s.secret("shop"), before)
	expectEqual(t, "the pods", s.PodUIDs("app=web"), pods)
	s.expectHidden([]string{before["kept"], before["drawn"], token}, plan.JSON, failed.Text())
	s.tf.Plan().ExpectAction(address, "restart")

	s.configure(append(common, values("token: ((secret.token))"))...)
	s.tf.ExpectEmptyPlan()
	s.tf.Setenv("TF_VAR_token", "the-next-token")
	s.change("restart", append(common, values("token: ((secret.token))"), "secrets_wo_version = 2")...)
	before["token"] = "the-next-token"
	expectEqual(t, "the Secret after a rotation", s.secret("shop"), before)
}

func TestFailedInstallGoesOnWithItsPassword(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.configure(local, quickWait, values("crash: true"))
	s.tf.ApplyFails("tainted")
	before := s.secret("shop")
	s.change("create", local, quickWait)
	expectEqual(t, "the Secret", s.secret("shop"), before)
}

func TestObjectsAndHooksAreHelms(t *testing.T) {
	t.Parallel()
	ours, helms := newSite(t), newSite(t)
	steps := []struct {
		helm      []string
		terraform func()
	}{
		{[]string{"install", "shop", "./shop", "--set=hooks=true"}, func() { ours.change("create", local, quickWait, values("hooks: true")) }},
		{[]string{"upgrade", "shop", "./shop", "--set=hooks=true,replicas=2"}, func() { ours.change("recreate", local, quickWait, values("{hooks: true, replicas: 2}")) }},
		{[]string{"uninstall", "shop"}, func() { ours.tf.Destroy() }},
	}
	const objects = `--output=jsonpath={range .items[*]}{.kind} {.metadata.name} {.metadata.labels} {.data} {.spec.replicas} {.spec.template.spec}{"\n"}{end}`
	for _, step := range steps {
		ourAudit, helmsAudit := ours.Audit(), helms.Audit()
		helms.helm(step.helm...)
		step.terraform()
		want := hooksRun(helmsAudit)
		if len(want) < 3 {
			t.Fatalf("helm %s ran only %v", step.helm[0], want)
		}
		expectEqual(t, "the order of "+step.helm[0], hooksRun(ourAudit), want)
		list := []string{"get", "configmaps,deployments", "--field-selector=metadata.name!=kube-root-ca.crt", objects}
		expectEqual(t, "the objects after "+step.helm[0], ours.Kubectl(list...), helms.Kubectl(list...))
	}
	expectEqual(t, "what is left", ours.Kubectl("get", "secrets,pods", "--output=name"), "")
}

func TestFailedDeleteHookKeepsTheRelease(t *testing.T) {
	t.Parallel()
	cluster.Long(t)
	s := newSite(t)
	s.change("create", local, quickWait, values("{hooks: true, failingHook: drain, replicas: 0}"))
	s.tf.Run("destroy", "-auto-approve").ExpectExit(1).ExpectError("A pre-delete hook", "disable_webhooks")
	expectEqual(t, "the ConfigMap", s.config("shop")["greeting"], "hello")
	s.change("update", local, quickWait, values("{hooks: true, replicas: 0}"))
	s.tf.Destroy()
	expectEqual(t, "what is left", s.Kubectl("get", "secrets,pods,deployments", "--output=name"), "")
}

func TestCRDsAreUpgradedAndKept(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	group := s.Namespace + ".example.com"
	crd := "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets." + group
	t.Cleanup(func() { s.Send(http.MethodDelete, crd, "") })
	s.tf.Write("shop/crds/widget.yaml", fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: first}}}]`, group))
	s.tf.Write("user/Chart.yaml", "{apiVersion: v2, name: user, version: 1.0.0}")
	s.tf.Write("user/templates/config.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: user}, data: {has: {{ .Capabilities.APIVersions.Has "`+group+`/v1/Widget" | quote }} }}`)
	s.tf.Write("user.tf", fmt.Sprintf("resource \"appdeploy_helm_app\" \"user\" {\nname = \"user\"\nnamespace = %q\nchart = \"./user\"\ndepends_on = [%s]\n}", s.Namespace, address))
	arguments := []string{local, noWait, values("replicas: 0")}
	s.change("create", arguments...)
	expectEqual(t, "what a later release sees", s.config("user")["has"], "true")

	s.edit("crds/widget.yaml", "first", "second")
	s.change("update", arguments...)
	s.tf.Destroy()
	expectEqual(t, "the kept CRD", s.Kubectl("get", "crd", "widgets."+group, "--output=jsonpath={..description}"), "second")
	s.tf.Remove("user.tf")
	s.change("create", arguments...)
}

func TestLookupFollowsAnotherSecretWithoutShowingIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.tf.Write("shop/templates/copy.yaml", `{{- $ca := genCA "shop" 30 }}{{ $cert := genSignedCert (.Values.host | default "a") nil nil 30 $ca }}
apiVersion: v1
kind: Secret
metadata: {name: copy, annotations: {since: {{ now | date "2006" | quote }} }}
data:
  loud: {{ (lookup "v1" "Secret" .Release.Namespace "theirs").data.password | b64dec | upper | b64enc }}
  ca: {{ $ca.Cert | b64enc }}
  cert: {{ $cert.Cert | b64enc }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: job-{{ randAlphaNum 5 | lower }} }}`)
	s.Apply("{apiVersion: v1, kind: Secret, metadata: {name: theirs}, stringData: {password: first-password}}")
	s.change("create", local, noWait, values("replicas: 0"))
	first := s.secret("copy")
	s.Apply("{apiVersion: v1, kind: Secret, metadata: {name: theirs}, stringData: {password: second-password}}")
	s.change("update", local, noWait, values("{replicas: 0, host: b}"))
	second := s.secret("copy")
	expectEqual(t, "the copies", []string{first["loud"], second["loud"]}, []string{"FIRST-PASSWORD", "SECOND-PASSWORD"})
	if !strings.HasPrefix(first["ca"], "-----BEGIN CERT") || second["ca"] != first["ca"] || second["cert"] == first["cert"] {
		t.Errorf("a new host needs a new certificate from the same authority: %v, then %v", first, second)
	}
	s.expectHidden([]string{"second-password", "SECOND-PASSWORD", second["cert"]})
}

func TestErrorsNameTheirPlace(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, bad := range []struct{ argument, template, want string }{
		{values("replicas: many"), "", "/replicas"},
		{values("a: [b"), "", "values[0]"},
		{values("token: ((secret.typo))"), "", "((secret.typo))"},
		{`version = "2.x"`, "", "no version matches 2.x; the newest is 1.0.0"},
		{"", "\n\n{{ .Values.no.such }}", "shop/templates/bad.yaml:3"},
		{"", "a: b: c", "the output of shop/templates/bad.yaml is not YAML"},
		{"", "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 99999}]}}", "shop/templates/bad.yaml, spec.ports[0].port"},
	} {
		s.tf.Write("shop/templates/bad.yaml", bad.template)
		s.configure(local, bad.argument)
		s.tf.PlanFails(bad.want)
	}
	s.edit("Chart.yaml", ">=1.25.0-0", ">=9.0.0")
	s.tf.PlanFails("kubeVersion is >=9.0.0")
}

func TestMoveFromHelmRelease(t *testing.T) {
	t.Parallel()
	s := newSite(t, tfcli.WithProvider("hashicorp/helm", filepath.Dir(programs.HelmProvider.Require(t))))
	s.tf.Write("helm.tf", fmt.Sprintf(`provider "helm" { kubernetes = { config_path = %q } }`, s.Kubeconfig))
	const token = `set_sensitive = [{ name = "token", value = "a-sensitive-token" }]`
	s.tf.Config(strings.Replace(s.resource(local, values("hooks: true"), token), "appdeploy_helm_app", "helm_release", 1))
	s.tf.Apply()
	before, pods, audit := s.secret("shop"), s.PodUIDs("app=web"), s.Audit()

	s.tf.Write("moved.tf", "moved {\nfrom = helm_release.shop\nto = "+address+"\n}")
	s.configure(local, quickWait, values("hooks: true"), token)
	plan := s.tf.Plan()
	plan.ExpectNot("a-sensitive-token")
	s.tf.Apply(tfcli.PlanFile)
	s.tf.ExpectEmptyPlan()
	expectEqual(t, "what the move ran", len(hooksRun(audit)), 0)
	expectEqual(t, "helm list", s.helm("list", "--short"), "")

	s.change("recreate", local, quickWait, values("{hooks: true, greeting: moved}"), token)
	expectEqual(t, "what the change ran", hooksRun(audit), []string{"b-first", "a-second", "upgraded"})
	expectEqual(t, "the value", s.config("shop")["greeting"], "moved")
	expectEqual(t, "the pods", s.PodUIDs("app=web"), pods)
	expectEqual(t, "the Secret", s.secret("shop"), before)
	s.expectHidden([]string{before["kept"], before["drawn"]}, plan.Text())
}

func TestImportWithAChangeAndHandBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// Releases of Helm differ in whether this value keeps the blank lines at the end of its file.
	s.tf.Write("shop/templates/file.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: file}\ndata:\n  app.conf: |+\n    port = 80\n\n\n")
	s.helm("install", "shop", "./shop", "--set=replicas=0")
	s.helm("upgrade", "shop", "./shop", "--set=replicas=0,greeting=two")
	before, id := s.secret("shop"), s.Namespace+"/shop"
	s.configure(local, quickWait, values("{replicas: 0, greeting: three}"))
	s.tf.ApplyFails("already exist", `id = "`+id+`"`)
	s.tf.Import(address, id)
	s.expectHidden([]string{before["kept"], before["drawn"]})
	planned := s.change("update", local, quickWait, values("{replicas: 0, greeting: three}"))
	expectEqual(t, "the objects", planned.Objects, map[string]string{"ConfigMap/" + id: "update"})
	expectEqual(t, "helm list", s.helm("list", "--short"), "")

	// State can be lost, too.
	s.tf.Run("state", "rm", address).ExpectExit(0)
	s.tf.Import(address, id)
	s.change("restart", local, quickWait, values("{replicas: 0, greeting: three, database: other}"))
	before["url"] = strings.Replace(before["url"], "@db", "@other", 1)
	expectEqual(t, "the Secret", s.secret("shop"), before)

	s.tf.Run("state", "rm", address).ExpectExit(0)
	s.helm("install", "shop", "./shop", "--set=replicas=0", "--no-hooks", "--force-conflicts")
	expectEqual(t, "helm list", s.helm("list", "--short"), "shop\n")
}

func TestQueryWritesAConfiguration(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.helm("install", "shop", "./shop", "--set=replicas=0,token=a-sensitive-token,cache.enabled=false")
	before := s.secret("shop")
	s.tf.Config(s.provider())
	s.tf.CopyDir(filepath.Join(tfcli.Checkout(t), "examples/list-resources/appdeploy_helm_app"), ".")
	s.tf.Write("list-resource.tfquery.hcl", strings.Replace(s.tf.Read("list-resource.tfquery.hcl"), `= "shop"`, `= "`+s.Namespace+`"`, 1))
	s.tf.Run("query", "-generate-config-out", "generated.tf").ExpectExit(0)
	generated := s.tf.Read("generated.tf")
	s.tf.Write("generated.tf", strings.Replace(strings.Replace(generated, "secrets_wo ", "# ", 1), "  chart ", "secrets_wo = { token = \"a-sensitive-token\" }\nchart ", 1))
	audit := s.Audit()
	s.tf.Apply()
	s.tf.ExpectEmptyPlan()
	for _, write := range audit.Writes() {
		if !strings.Contains(write.Name, "helm.") {
			t.Errorf("the import wrote more than records: %s", write)
		}
	}
	s.expectHidden([]string{before["kept"], before["drawn"], "a-sensitive-token"}, generated)
}

func TestImportWritesAConfiguration(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.helm("install", "shop", "./shop", "--set=replicas=0,token=a-sensitive-token,greeting=howdy,cache.enabled=false")
	s.tf.Write("import.tf", fmt.Sprintf("import {\nto = %s\nid = \"%s/shop\"\n}", address, s.Namespace))
	s.tf.Config(s.provider())
	s.tf.Run("plan", "-generate-config-out", "generated.tf").Expect("((secret.token))")
	generated := s.tf.Read("generated.tf")
	s.tf.Write("generated.tf", strings.Replace(strings.Replace(generated, "secrets_wo ", "# ", 1), "  chart ", "secrets_wo = { token = \"a-sensitive-token\" }\nchart ", 1))
	expectEqual(t, "the objects that the import writes", len(s.tf.Plan().Change(address).After.LastChange.Objects), 0)

	// Beside a configuration of the user's own, the plan prints no value.
	s.tf.Remove("generated.tf")
	s.configure(local, values("{replicas: 0, token: a-sensitive-token, greeting: howdy, cache: {enabled: false}}"))
	s.tf.Plan().ExpectNot("howdy")
	if strings.Contains(generated, "a-sensitive-token") {
		t.Errorf("the configuration shows the token:\n%s", generated)
	}
}
