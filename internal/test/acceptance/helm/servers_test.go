package helm

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const user, password = "reader", "repository-password"

// publish packs the chart at a version, with that version as its greeting.
func (s *site) publish(version string) string {
	s.greet(version)
	s.helm("package", "shop", "--version", version, "--destination", "published")
	return "published/shop-" + version + ".tgz"
}

func TestChartRepository(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, version := range []string{"1.0.0", "1.2.0", "1.3.0-rc.1", "2.0.0"} {
		s.publish(version)
	}
	s.helm("repo", "index", "published")
	var requests atomic.Int32
	files := http.StripPrefix("/stable", http.FileServer(http.Dir(filepath.Join(s.tf.Dir, "published"))))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if name, word, _ := r.BasicAuth(); name != user || word != password {
			http.Error(w, "sign in", http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	authority := tfcli.Quote(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	chart := fmt.Sprintf("chart = \"shop\"\nrepository = %q\n%s", server.URL+"/stable", noWait)
	signIn := func(word string) {
		s.settings = fmt.Sprintf("helm = { repositories = [{ url = %q, username = %q, password = %q, tls = { ca_certificate = %s } }] }", server.URL, user, word, authority)
	}
	s.configure(chart)
	s.tf.PlanFails("certificate")
	signIn("wrong")
	s.configure(chart)
	s.tf.PlanFails("401", "helm.repositories")

	signIn(password)
	s.change("create", chart, `version = "^1.0"`)
	expectEqual(t, "the newest in the range", s.config("shop")["greeting"], "1.2.0")
	s.change("update", chart, `version = "2.0.0"`)
	expectEqual(t, "the exact version", s.config("shop")["greeting"], "2.0.0")
	s.expectHidden([]string{password})

	requests.Store(0)
	s.tf.ExpectEmptyPlan()
	s.dropCache()
	s.tf.Refresh()
	expectEqual(t, "the requests of a plan with a cache, and a refresh without", requests.Load(), 0)
	server.Close()
	s.tf.Destroy()
	expectEqual(t, "the ConfigMap", len(s.config("shop")), 0)
}

func TestArchive(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Namespace += "-new"
	t.Cleanup(func() { s.Send(http.MethodDelete, "/api/v1/namespaces/"+s.Namespace, "") })
	chart := fmt.Sprintf("chart = %q", s.publish("1.1.0"))
	s.configure(chart, noWait)
	s.tf.ApplyFails("create_namespace")
	s.change("create", chart, noWait, "create_namespace = true")
	expectEqual(t, "the value", s.config("shop")["greeting"], "1.1.0")

	s.tf.Config(s.provider(), fmt.Sprintf("resource \"appdeploy_helm_app\" \"shop\" {\nname = \"renamed\"\nnamespace = %q\n%s\n%s\n}", s.Namespace, chart, noWait))
	s.tf.Apply().Expect("1 added, 0 changed, 1 destroyed")
	expectEqual(t, "the values under the old and the new name", []string{s.config("shop")["greeting"], s.config("renamed")["greeting"]}, []string{"", "1.1.0"})
}

func TestRegistry(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	host := startRegistry(t)
	push := func(version string) {
		s.helm("push", s.publish(version), "oci://"+host+"/charts", "--plain-http", "--username", user, "--password", password)
	}
	push("1.0.0")
	push("1.1.0+build.5")
	chart := fmt.Sprintf("chart = \"shop\"\nrepository = \"oci://%s/charts\"\n%s", host, noWait)
	s.configure(chart)
	s.tf.PlanFails("helm.registries")
	s.settings = fmt.Sprintf(`helm = { registries = [{ url = "http://%s", username = %q, password = %q }] }`, host, user, password)
	s.change("create", chart, `version = "1.0.0"`)

	s.configure(chart, `version = "1.x"`)
	s.tf.Plan().ExpectAction(address, "update")
	push("1.2.0")
	s.tf.Apply(tfcli.PlanFile)
	expectEqual(t, "the planned version", s.config("shop")["greeting"], "1.1.0+build.5")
	s.change("update", fmt.Sprintf("chart = \"oci://%s/charts/shop\"", host), noWait)
	expectEqual(t, "the newest version", s.config("shop")["greeting"], "1.2.0")
	s.tf.Destroy()
}

// startRegistry runs the reference registry on loopback, with a password.
func startRegistry(t *testing.T) (host string) {
	t.Helper()
	if _, err := exec.LookPath(programs.Registry.Command); err != nil {
		programs.Unavailable(t, "docker-registry is not installed: `make test` installs it")
	}
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	host = listener.Addr().String()
	check(listener.Close())
	dir := t.TempDir()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	check(err)
	check(os.WriteFile(dir+"/users", fmt.Appendf(nil, "%s:%s\n", user, hash), 0o600))
	check(os.WriteFile(dir+"/config.yaml", fmt.Appendf(nil,
		"{version: 0.1, storage: {filesystem: {rootdirectory: %[1]s/data}}, http: {addr: %q}, auth: {htpasswd: {realm: test, path: %[1]s/users}}}", dir, host), 0o600))
	registry := exec.CommandContext(t.Context(), programs.Registry.Command, "serve", dir+"/config.yaml")
	check(registry.Start())
	t.Cleanup(func() { _ = registry.Wait() })
	cluster.Eventually(t, "the registry", func() bool {
		connection, err := net.Dial("tcp", host)
		return err == nil && connection.Close() == nil
	})
	return host
}
