package kubestatus

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func provider(settings string) string {
	return "provider \"appdeploy\" {\n  kubernetes = { " + settings + " }\n}\n"
}

// The plugin's first token has expired, so only running it again signs in.
const credentialPlugin = `test -e "$SEEN" || { touch "$SEEN"; TOKEN=expired; }
echo "{\"apiVersion\": \"client.authentication.k8s.io/v1\", \"kind\": \"ExecCredential\", \"status\": {\"token\": \"$TOKEN\"}}"`

func TestSignIn(t *testing.T) {
	t.Parallel()
	k := cluster.Kubernetes(t)
	k.Apply(workload{name: "web", spec: "replicas: 0"}.String())
	pair := k.ClientCertificate()
	host := fmt.Sprintf("host = %q, cluster_ca_certificate = %s, ", k.Host, tfcli.Quote(k.CACertificate))
	type env = map[string]string

	for _, tc := range []struct {
		name, provider string
		env            env
		wantError      string
	}{
		{name: "config_paths", provider: provider(fmt.Sprintf(`config_paths = ["absent", %q]`, k.Kubeconfig))},
		{name: "token", provider: provider(host + fmt.Sprintf("token = %q", k.Token))},
		{name: "insecure", provider: provider(fmt.Sprintf("host = %q, token = %q, insecure = true", k.Host, k.Token))},
		{name: "certificate", provider: provider(host + "client_certificate = " + tfcli.Quote(pair.Certificate) + ", client_key = " + tfcli.Quote(pair.Key))},
		{name: "exec plugin", provider: provider(host + fmt.Sprintf(
			`exec = { api_version = "client.authentication.k8s.io/v1", command = "sh", args = ["-c", %s], env = { TOKEN = %q, SEEN = %q } }`,
			tfcli.Quote(credentialPlugin), k.Token, filepath.Join(t.TempDir(), "seen")))},
		{name: "KUBE_CONFIG_PATH", env: env{"KUBE_CONFIG_PATH": k.Kubeconfig}},
		{name: "KUBE_HOST", env: env{"KUBE_HOST": k.Host, "KUBE_TOKEN": k.Token, "KUBE_CLUSTER_CA_CERT_DATA": k.CACertificate}},

		{name: "no guess", env: env{"KUBECONFIG": k.Kubeconfig}, wantError: "set config_path"},
		{name: "unknown authority", provider: provider(fmt.Sprintf("host = %q, token = %q", k.Host, k.Token)), wantError: "certificate"},
		{name: "wrong token", provider: provider(host + `token = "wrong"`), wantError: "did not accept the credentials"},
		{name: "wrong context", provider: provider(fmt.Sprintf(`config_path = %q, config_context = "prod"`, k.Kubeconfig)), wantError: "prod"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := tfcli.New(t)
			for name, value := range tc.env {
				w.Setenv(name, value)
			}
			w.Config(tc.provider, dataSource("web", k.Namespace, "Deployment"))
			if tc.wantError != "" {
				w.PlanFails(tc.wantError).ExpectNot(k.Token)
				return
			}
			w.Apply()
			if status := w.Resource(read("web")).Status; status.Master.ID != "Deployment/"+k.Namespace+"/web" {
				t.Errorf("the status is %s", status)
			}
		})
	}
}

// A mount namespace gives Terraform the files of a pod, and leaves the machine's /var/run alone.
const asInAPod = `#!/bin/sh
exec unshare --mount sh -ec 'account=/var/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs tmpfs /var/run; mkdir -p $account
printf %s "$TOKEN" >$account/token; printf %s "$AUTHORITY" >$account/ca.crt
exec "$TERRAFORM" "$@"' sh "$@"
`

func TestSignInFromInsideAPod(t *testing.T) {
	t.Parallel()
	k, wrapper := cluster.Kubernetes(t), filepath.Join(t.TempDir(), "terraform")
	if err := os.WriteFile(wrapper, []byte(asInAPod), 0o700); err != nil {
		t.Fatal(err)
	}
	host, port, _ := strings.Cut(strings.TrimPrefix(k.Host, "https://"), ":")
	w := tfcli.New(t, tfcli.WithCommand(wrapper))
	for name, value := range map[string]string{
		"TERRAFORM": programs.Terraform.Require(t), "AUTHORITY": k.CACertificate, "TOKEN": k.RestrictedUser(readOnly).Token,
		"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port,
	} {
		w.Setenv(name, value)
	}
	k.Apply(workload{name: "web"}.String())
	awaitReady(t, k, "web", 1)
	w.Config(dataSource("web", k.Namespace, "Deployment"))
	w.Apply()
	expectStatus(t, w.Resource(read("web")).Status, "deployed 1/1")
}

func TestFirstPlanWithAnUnknownAddress(t *testing.T) {
	t.Parallel()
	k, w := cluster.Kubernetes(t), tfcli.New(t)
	w.Config(
		fmt.Sprintf("resource \"terraform_data\" \"cluster\" {\n  input = { host = %q, token = %q }\n}\n", k.Host, k.Token),
		provider("host = terraform_data.cluster.output.host, token = terraform_data.cluster.output.token, cluster_ca_certificate = "+tfcli.Quote(k.CACertificate)),
		resource("web", k.Namespace, workload{name: "web", spec: "replicas: 0"}, ""))
	// The environment must not stand in for an address that is only unknown.
	w.Setenv("KUBE_CONFIG_PATH", k.Kubeconfig)
	audit := k.Audit()
	w.Plan().ExpectAction(managed("web"), "create")
	if requests := audit.Requests(); len(requests) > 0 {
		t.Errorf("the plan asked %v", requests)
	}
	w.Apply(tfcli.PlanFile)
	expectStatus(t, w.Resource(managed("web")).Status, "deployed 0/0")
	w.ExpectEmptyPlan()
}
