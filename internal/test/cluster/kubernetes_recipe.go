package cluster

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

const (
	// KubernetesNode is the name of the cluster's only node.
	KubernetesNode = "node"

	envKubernetesDir = "APPDEPLOY_TEST_KUBERNETES_DIR"
	kubernetesHost   = "https://127.0.0.1:6443"
	// nodeIP is from the range kept for benchmarks: the API server refuses to advertise a loopback address.
	nodeIP = "198.18.0.1"
	// testUsers is how many tests one cluster can serve, each under a user of its own.
	testUsers = 5000
)

//go:embed kubernetes
var kubernetesTemplates embed.FS

func init() { recipes["kubernetes"] = recipe{install: installKubernetes, start: startKubernetes} }

func installKubernetes(ctx context.Context) error {
	return programs.Install(ctx,
		programs.Etcd, programs.KubernetesServer, programs.Kubelet, programs.Kubectl,
		programs.Debian{Package: "runc", Command: "runc"},
		programs.Debian{Package: "containerd", Command: "containerd"},
		programs.Debian{Package: "containernetworking-plugins"},
		programs.Debian{Package: "busybox-static"})
}

func startKubernetes(ctx context.Context, s *site) (map[string]string, error) {
	if _, err := output(exec.CommandContext(ctx, "ip", "address", "add", nodeIP+"/32", "dev", "lo")); err != nil {
		return nil, err
	}
	if err := errors.Join(isolateNode(s), writeKubernetesKeys(s), writeKubernetesConfig(s)); err != nil {
		return nil, err
	}
	api, err := openKubernetes(s.dir)
	if err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context, *site, *kubernetesAPI) error{startControlPlane, startNode} {
		if err := step(ctx, s, api); err != nil {
			return nil, err
		}
	}
	return map[string]string{
		envKubernetesDir:            s.dir,
		"APPDEPLOY_TEST_KUBECONFIG": s.path("admin.kubeconfig"),
		"APPDEPLOY_TEST_AUDIT_LOG":  s.path("log", "audit"),
	}, nil
}

func writeKubernetesConfig(s *site) error {
	secret := rand.Text()
	users := []string{"cluster", "admin"}
	for n := range testUsers {
		users = append(users, fmt.Sprintf("test-%d", n))
	}
	var tokens strings.Builder
	for _, user := range users {
		fmt.Fprintf(&tokens, "%s,%s,%s,system:masters\n", userToken(secret, user), user, user)
	}
	files := map[string]string{
		"secret":             secret,
		"tokens.csv":         tokens.String(),
		"cluster.kubeconfig": kubeconfig(s.dir, userToken(secret, "cluster"), "default"),
		"admin.kubeconfig":   kubeconfig(s.dir, userToken(secret, "admin"), "default"),
	}
	templates := template.Must(template.ParseFS(kubernetesTemplates, "kubernetes/*"))
	for _, file := range templates.Templates() {
		var text strings.Builder
		if err := file.Execute(&text, map[string]string{"Dir": s.dir, "Cgroup": s.cgroup, "Image": Image}); err != nil {
			return err
		}
		files[filepath.Join("config", file.Name())] = text.String()
	}
	return errors.Join(s.write(files), os.Mkdir(s.path("users"), 0o755))
}

func userToken(secret, user string) string { return user + "-" + secret }

func kubeconfig(dir, token, namespace string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts:
- {name: test, context: {cluster: test, user: test, namespace: %q}}
clusters:
- {name: test, cluster: {server: %q, certificate-authority: %q}}
users:
- {name: test, user: {token: %q}}
`, namespace, kubernetesHost, filepath.Join(dir, "ca.crt"), token)
}

func startControlPlane(ctx context.Context, s *site, api *kubernetesAPI) error {
	const etcd = "http://127.0.0.1:2379"
	err := errors.Join(
		s.daemon("etcd", exec.Command(programs.Etcd.Path(),
			"--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
			"--listen-peer-urls=http://127.0.0.1:2380")),
		s.daemon("apiserver", exec.Command(programs.KubernetesServer.Path(),
			"--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address="+nodeIP,
			"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt",
			"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--allow-privileged",
			"--service-account-issuer="+kubernetesHost, "--service-account-key-file=accounts.key",
			"--service-account-signing-key-file=accounts.key", "--service-cluster-ip-range=198.19.0.0/16",
			"--kubelet-preferred-address-types=InternalIP",
			"--audit-policy-file=config/audit.yaml", "--audit-log-path=log/audit", "--audit-log-maxsize=4000")))
	if err != nil {
		return err
	}
	if err := s.await(ctx, "apiserver", func() error { return api.get("/readyz", nil) }); err != nil {
		return err
	}
	controller := func(name string, args ...string) error {
		shared := []string{"--kubeconfig=cluster.kubeconfig", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
		return s.daemon(name, exec.Command(filepath.Join(programs.KubernetesServer.Dir(), "bin", name), append(shared, args...)...))
	}
	return errors.Join(
		controller("kube-scheduler"),
		controller("kube-controller-manager", "--service-account-private-key-file=accounts.key", "--root-ca-file=ca.crt",
			"--flex-volume-plugin-dir=volumeplugins", "--horizontal-pod-autoscaler-sync-period=2s",
			// A starved machine must not read as a lost node.
			"--node-monitor-grace-period=10m"))
}

func startNode(ctx context.Context, s *site, api *kubernetesAPI) error {
	if err := s.daemon("containerd", exec.Command("containerd", "--config=config/containerd.toml")); err != nil {
		return err
	}
	if err := writeBusyboxImage(ctx, s.path("image.tar")); err != nil {
		return err
	}
	err := s.await(ctx, "containerd", func() error {
		_, err := output(exec.CommandContext(ctx, "ctr", "--address", s.path("containerd.sock"), "--namespace", "k8s.io", "images", "import", s.path("image.tar")))
		return err
	})
	if err != nil {
		return err
	}
	err = s.daemon("kubelet", exec.Command(programs.Kubelet.Path(), "--config=config/kubelet.yaml", "--kubeconfig=cluster.kubeconfig",
		"--root-dir="+s.path("kubelet"), "--cert-dir="+s.path("kubelet", "pki"), "--hostname-override="+KubernetesNode, "--node-ip="+nodeIP))
	if err != nil {
		return err
	}
	return s.await(ctx, "kubelet", func() error { return nodeTakesPods(api) })
}

// nodeTakesPods also shows that the controllers work, since they lift the taint of a new node.
func nodeTakesPods(api *kubernetesAPI) error {
	type condition struct{ Type, Status string }
	var node struct {
		Spec   struct{ Taints []struct{ Key string } }
		Status struct{ Conditions []condition }
	}
	if err := api.get("/api/v1/nodes/"+KubernetesNode, &node); err != nil {
		return err
	}
	if len(node.Spec.Taints) > 0 || !slices.Contains(node.Status.Conditions, condition{"Ready", "True"}) {
		return fmt.Errorf("the node is %+v", node)
	}
	return nil
}
