package moving

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"terraform-provider-appdeploy/internal/provider"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// The providers in this file cannot be installed. Their state is written here, after their source, and
// their objects are applied under their field managers' names. The CLIs and the cluster are real.

// oldResource is an entry of a state file. Its attributes are JSON.
type oldResource struct {
	typeName, name, attributes string
	version                    int
}

// withAbsent lets a CLI start a provider that it only asks for its schema. Our own program answers.
func withAbsent(t *testing.T, source string) tfcli.Option {
	dir := t.TempDir()
	if err := os.Symlink(tfcli.ProviderBinary(t), filepath.Join(dir, "terraform-provider-"+filepath.Base(source))); err != nil {
		t.Fatal(err)
	}
	return tfcli.WithProvider(source, dir)
}

const (
	kubectlSource       = "example.com/old/kubectl"
	kustomizationSource = "example.com/old/kustomization"
	marathonSource      = "example.com/old/marathon"
)

func writeState(tf *tfcli.Workspace, resources ...oldResource) {
	var entries []string
	for _, old := range resources {
		providerName, _, _ := strings.Cut(old.typeName, "_")
		entries = append(entries, fmt.Sprintf(`{"mode": "managed", "type": %q, "name": %q, "provider": "provider[\"example.com/old/%s\"]",
			"instances": [{"schema_version": %d, "attributes": %s, "sensitive_attributes": [], "private": "bnVsbA=="}]}`, old.typeName, old.name, providerName, old.version, old.attributes))
	}
	tf.Write("terraform.tfstate", `{"version": 4, "terraform_version": "1.8.0", "serial": 1, "lineage": "moving", "resources": [`+strings.Join(entries, ",")+"]}")
}

func TestKubectlAndKustomizationResourcesMove(t *testing.T) {
	for _, cli := range []programs.Conda{programs.Terraform, programs.OpenTofu} {
		t.Run(cli.Command, func(t *testing.T) {
			if cli == programs.OpenTofu {
				cluster.Long(t)
			}
			s := newSite(t, tfcli.WithCLI(cli), withAbsent(t, kubectlSource), withAbsent(t, kustomizationSource))
			web := s.expand(`{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"app": "web"}},
"template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app", "image": "$IMAGE"}]}}}}`)
			s.Apply(web+"\n"+configMaps("settings"), "--field-manager=HashiCorp")
			// kubectl_manifest keeps a namespace that the kind does not have.
			role := s.expand(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NAMESPACE, labels: {a: b}}}`)
			s.Apply(role+"\n"+configMaps("beside"), "--server-side", "--field-manager=platform-team")
			secret := s.expand(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"db","namespace":"$NAMESPACE"},"stringData":{"password":"hunter2"}}`)
			s.Apply(strings.Replace(secret, `"name":"db"`, `"name":"db","annotations":{"kustomization.kubestack.com/last-applied-config-gzip":"`+packed(secret)+`"}`, 1),
				"--server-side", "--field-manager=terraform-provider-kustomization_v0.9.6")
			s.Kubectl("rollout", "status", "deployment/web")
			pods, audit := s.PodUIDs("app=web"), s.Audit()

			writeState(s.tf,
				oldResource{"kubectl_manifest", "web", s.expand(`{"id": "/apis/apps/v1/namespaces/$NAMESPACE/deployments/web", "api_version": "apps/v1", "kind": "Deployment",
					"name": "web", "namespace": "$NAMESPACE", "override_namespace": "$NAMESPACE", "server_side_apply": false, "yaml_body": ` + fmt.Sprintf("%q}", web)), 1},
				oldResource{"kubectl_manifest", "role", s.expand(`{"id": "/apis/rbac.authorization.k8s.io/v1/clusterroles/$NAMESPACE", "api_version": "rbac.authorization.k8s.io/v1",
					"kind": "ClusterRole", "name": "$NAMESPACE", "namespace": "$NAMESPACE", "server_side_apply": true, "field_manager": "platform-team"}`), 2},
				oldResource{"kustomization_resource", "db", fmt.Sprintf(`{"id": "1b0c", "manifest": %q, "wait": false, "timeouts": null}`, secret), 0})
			configure := func(password, version string) {
				s.tf.Config(s.resource("web", web+"\n"+configMaps("settings"), quickWait), s.resource("role", role+"\n"+configMaps("beside"), quickWait),
					s.resource("db", strings.Replace(secret, "hunter2", "((secret.db))", 1), quickWait, `secrets_wo = { db = "`+password+`" }`, "secrets_wo_version = "+version),
					moved("kubectl_manifest.web", "appdeploy_kubernetes_app.web"), moved("kubectl_manifest.role", "appdeploy_kubernetes_app.role"),
					moved("kustomization_resource.db", "appdeploy_kubernetes_app.db"))
			}
			configure("hunter2", "1")
			plan := s.tf.Plan()
			plan.ExpectWarning(s.key("ConfigMap", "settings"), s.key("ConfigMap", "beside")).ExpectNot("hunter2", "aHVudGVy")
			expect(t, "a copy of the Secret in the plan's state", strings.Contains(plan.JSON, packed(secret)), false)
			s.tf.Apply(tfcli.PlanFile)
			s.tf.ExpectEmptyPlan()
			audit.ExpectNoWrites()
			expect(t, "the pods", s.PodUIDs("app=web"), pods)
			expectNoPassword(t, s.tf)

			configure("another", "2")
			s.tf.Apply()
			expect(t, "the stale copy on the Secret", strings.Contains(s.Kubectl("get", "secret/db", "--output=json"), packed(secret)), false)
		})
	}
}

func packed(text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write([]byte(text)) // A buffer takes it all.
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(buffer.Bytes())
}

func TestMarathonAppsMove(t *testing.T) {
	for _, cli := range []programs.Conda{programs.Terraform, programs.OpenTofu} {
		t.Run(cli.Command, func(t *testing.T) {
			t.Parallel()
			const address = "appdeploy_marathon_app.app"
			server, tf := marathonstandin.New(t, marathonstandin.Options{Speed: 10}), tfcli.New(t, tfcli.WithCLI(cli), withAbsent(t, marathonSource))
			call := func(method, path, body string) []byte {
				request, _ := http.NewRequestWithContext(t.Context(), method, server.URL()+path, strings.NewReader(body))
				request.Header.Set("Content-Type", "application/json")
				response, err := http.DefaultClient.Do(request)
				if err != nil || response.StatusCode >= http.StatusMultipleChoices {
					t.Fatalf("%s %s: %v %v", method, path, response, err)
				}
				defer response.Body.Close()
				var answer bytes.Buffer
				_, _ = answer.ReadFrom(response.Body)
				return answer.Bytes()
			}
			const web, worker = `{"id": "/shop/web", "cmd": "sleep 600", "cpus": 0.1, "env": {"PASSWORD": "((secret.password))"}}`, `{"id": "/shop/worker", "cmd": "sleep 601", "cpus": 0.1}`
			call(http.MethodPost, "/v2/apps", strings.Replace(web, "((secret.password))", "hunter2", 1))
			call(http.MethodPost, "/v2/apps", worker)
			versions := func() []string {
				return regexp.MustCompile(`"version": ?"[^"]+"`).FindAllString(string(call(http.MethodGet, "/v2/apps", "")), -1)
			}
			before := versions()
			expect(t, "the number of versions", len(before), 2)
			// Without a wait, the imported definition stays in private state as the one to roll back to.
			configure := func(id, definition string) {
				writeState(tf, oldResource{"marathon_app", "web", fmt.Sprintf(`{"id": %q, "app_id": %[1]q, "cmd": "sleep 600", "env": {"PASSWORD": "hunter2"}}`, id), 0})
				tf.Config(fmt.Sprintf("provider \"appdeploy\" {\nmarathon = { endpoints = [%q] }\n}", server.URL()), moved("marathon_app.web", address),
					fmt.Sprintf("resource \"appdeploy_marathon_app\" \"app\" {\ndefinition = %q\n%s\n%s\n}", definition, noWait, `secrets_wo = { password = "hunter2" }`))
			}

			// A group of the same name is not the app that is gone.
			configure("/shop", `{"id": "/other", "cmd": "sleep 600"}`)
			tf.Plan().ExpectWarning("The moved /shop does not exist")
			configure("/shop/web", "["+web+","+strings.Replace(worker, "601", "602", 1)+"]")
			tf.PlanFails("cannot take over /shop/worker", "cmd")
			configure("/shop/web", "["+web+","+worker+"]")
			expect(t, "the reasons", tf.Plan().ExpectAction(address, "update").After.LastChange.Reasons, map[string]string{"/shop/worker": "taken over"})
			tf.Apply(tfcli.PlanFile)
			tf.ExpectEmptyPlan()
			expect(t, "the apps' versions", versions(), before)
			expect(t, "the id", tf.Resource(address).ID, "/shop/web,/shop/worker")
			expectNoPassword(t, tf)
		})
	}
}

// move returns the id that a state moves to, or the error.
func move(t *testing.T, server tfprotov6.ProviderServer, from, to, state string) string {
	t.Helper()
	answer, err := server.MoveResourceState(t.Context(), &tfprotov6.MoveResourceStateRequest{
		SourceTypeName: from, TargetTypeName: to, SourceState: &tfprotov6.RawState{JSON: []byte(state)},
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(answer.Diagnostics) > 0 {
		return answer.Diagnostics[0].Detail
	}
	return regexp.MustCompile(`[A-Z][\w.]+/[\w/]+`).FindString(string(answer.TargetIdentity.IdentityData.MsgPack))
}

func TestEveryTypeOfHashiCorpsProviderMovesOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	var schemas tfjson.ProviderSchemas
	if err := json.Unmarshal([]byte(tfcli.New(t, withHashiCorp(t)).Run("providers", "schema", "-json").ExpectExit(0).Stdout), &schemas); err != nil {
		t.Fatal(err)
	}
	server, count := provider.NewServer("test"), 0
	for source, schema := range schemas.Schemas {
		for name, resource := range schema.ResourceSchemas {
			if !strings.HasSuffix(source, "/kubernetes") || name == "kubernetes_manifest" {
				continue
			}
			state := `{"metadata": {"name": "a"}}`
			if resource.Block.NestedBlocks["metadata"] != nil {
				state = `{"metadata": [{"name": "a"}]}`
			}
			answer, refused := move(t, server, name, "appdeploy_kubernetes_app", state), regexp.MustCompile(`_(labels|annotations|env|data|taint|request)(_v1)?$`).MatchString(name)
			kind, _ := strings.CutSuffix(strings.ToLower(answer), "/a")
			if count++; refused != strings.Contains(answer, "cannot become an app") || !refused && !strings.Contains(strings.ReplaceAll(name, "_", ""), kind) {
				t.Errorf("%s: %s", name, answer)
			}
		}
	}
	expect(t, "more than 70 types were tried", count > 70, true)
}

func TestABadMoveSaysWhyAndQuotesNoState(t *testing.T) {
	t.Parallel()
	server := provider.NewServer("test")
	for _, test := range []struct{ from, to, state, want string }{
		{"kubernetes_manifest", "kubernetes_app", `{"object": null, "manifest": {"value": {"apiVersion": "a.io/v1", "kind": "Gadget", "metadata": {"name": "a"}}}}`, "Gadget.a.io/a"},
		{"kubernetes_manifest", "kubernetes_app", `{"object": "hunter2"}`, "does not name what it manages"},
		{"kustomization_resource", "kubernetes_app", `{"manifest": "{hunter2"}`, "does not name what it manages"},
		{"kubectl_manifest", "kubernetes_app", ``, "does not name what it manages"},
		{"kubernetes_secret_v1", "kubernetes_app", `{"metadata": []}`, "does not name what it manages"},
		{"marathon_app", "marathon_app", `{"id": ["hunter2"]}`, "does not name what it manages"},
		{"helm_release", "kubernetes_app", `{}`, "only from kubernetes_manifest"},
		{"kubernetes_deployment", "helm_app", `{}`, "only from helm_release"},
		{"marathon_app", "yarn_app", `{}`, "an import block"},
	} {
		if answer := move(t, server, test.from, "appdeploy_"+test.to, test.state); !strings.Contains(answer, test.want) || strings.Contains(answer, "hunter2") {
			t.Errorf("%s to %s: got %q, want %q", test.from, test.to, answer, test.want)
		}
	}
}
