package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

// Kube is one test's share of the Kubernetes cluster: a new namespace, and an administrator that no other test uses.
// Give that user to the provider. The handle's own calls are made as someone else, so they never count as the provider's.
type Kube struct {
	KubeUser
	Namespace string
	// Host and CACertificate are the API server's address, and the PEM that vouches for it.
	Host, CACertificate string

	t   T
	api *kubernetesAPI
	// users are the names that Requests looks for.
	users []string
	// kubectlConfig sets the namespace in its context, since kubectl's flag refuses manifests that name another.
	kubectlConfig string
}

// Kubernetes returns the test's share of the cluster, or gives up on the test when there is none.
func Kubernetes(t T) *Kube {
	t.Helper()
	api, err := openKubernetes(requireEnv(t, "kubernetes", envKubernetesDir))
	k := &Kube{t: t, api: api, Host: kubernetesHost}
	k.check(err)
	t.Cleanup(api.client.CloseIdleConnections)
	name := k.claimUser()
	k.CACertificate, k.KubeUser = api.ca, k.addUser(name, userToken(api.secret, name))
	k.Namespace = k.NewNamespace()
	k.kubectlConfig = k.saveKubeconfig(userToken(api.secret, "admin"), k.Namespace)
	return k
}

// claimUser works across test processes: making a folder succeeds only once.
func (k *Kube) claimUser() string {
	k.t.Helper()
	for n := range testUsers {
		name := fmt.Sprintf("test-%d", n)
		if err := os.Mkdir(filepath.Join(k.api.dir, "users", name), 0o755); !errors.Is(err, fs.ErrExist) {
			k.check(err)
			return name
		}
	}
	k.t.Fatalf("all %d test users are taken", testUsers)
	return ""
}

// NewNamespace makes one more namespace, ready for pods. It is deleted, without waiting, when the test ends.
func (k *Kube) NewNamespace() string {
	k.t.Helper()
	var created struct{ Metadata struct{ Name string } }
	k.check(k.api.send(http.MethodPost, "/api/v1/namespaces", fmt.Sprintf("metadata: {generateName: %s-}", k.User), &created))
	path := "/api/v1/namespaces/" + created.Metadata.Name
	k.t.Cleanup(func() { _ = k.api.send(http.MethodDelete, path, "", nil) })
	Eventually(k.t, "the default service account", func() bool { return k.Get(path+"/serviceaccounts/default", nil) })
	return created.Metadata.Name
}

// Get decodes the object or list at an API path into answer, which may be nil, and reports whether it exists.
// It costs far less than Kubectl.
func (k *Kube) Get(path string, answer any) bool {
	k.t.Helper()
	err := k.api.get(path, answer)
	if errors.Is(err, errNotFound) {
		return false
	}
	k.check(err)
	return true
}

// Send writes to an API path and expects success. The body is YAML or JSON; for PATCH, a merge patch in JSON.
func (k *Kube) Send(method, path, body string) {
	k.t.Helper()
	k.check(k.api.send(method, path, body, nil))
}

// PodUIDs lists, sorted, the namespace's pods that match the label selector and are not being deleted.
func (k *Kube) PodUIDs(selector string) []string {
	k.t.Helper()
	var pods struct {
		Items []struct {
			Metadata struct{ UID, DeletionTimestamp string }
		}
	}
	k.Get("/api/v1/namespaces/"+k.Namespace+"/pods?labelSelector="+url.QueryEscape(selector), &pods)
	var uids []string
	for _, pod := range pods.Items {
		if pod.Metadata.DeletionTimestamp == "" {
			uids = append(uids, pod.Metadata.UID)
		}
	}
	slices.Sort(uids)
	return uids
}

// Kubectl runs kubectl in the namespace, expects success and returns its output.
func (k *Kube) Kubectl(args ...string) string {
	k.t.Helper()
	stdout, err := k.TryKubectl("", args...)
	k.check(err)
	return stdout
}

// Apply is `kubectl apply` of the manifest, with any further arguments.
func (k *Kube) Apply(manifest string, args ...string) {
	k.t.Helper()
	_, err := k.TryKubectl(manifest, append([]string{"apply", "--filename=-"}, args...)...)
	k.check(err)
}

// TryKubectl is Kubectl with standard input, for a command that may fail.
func (k *Kube) TryKubectl(stdin string, args ...string) (string, error) {
	// Without a timeout of its own, kubectl gives a busy server 32 seconds for its schemas.
	cmd := exec.Command(programs.Kubectl.Path(), append([]string{"--request-timeout=3m"}, args...)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+k.kubectlConfig, "KUBECACHEDIR="+filepath.Join(k.api.dir, "kubectl-cache"))
	cmd.Stdin = strings.NewReader(stdin)
	return output(cmd)
}

func (k *Kube) check(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatalf("%v", err)
	}
}
