package kubeapi

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
)

func authorityOf(server *httptest.Server) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

// guarded starts a server that lets in only the token "good".
func guarded(t *testing.T) *httptest.Server {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer good" {
			reply(w, http.StatusUnauthorized, "")
			return
		}
		reply(w, http.StatusOK, webJSON)
	}))
	t.Cleanup(server.Close)
	return server
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func writeKubeconfig(t *testing.T, dir string, server *httptest.Server, current, token string) string {
	t.Helper()
	writeFile(t, filepath.Join(dir, "ca.pem"), authorityOf(server))
	return writeFile(t, filepath.Join(dir, "config"), fmt.Sprintf(`
clusters: [{name: test, cluster: {server: %q, certificate-authority: ca.pem}}]
users: [{name: member, user: {token: %q}}, {name: stranger, user: {token: bad}}]
contexts: [{name: member, context: {cluster: test, user: member}}, {name: stranger, context: {cluster: test, user: stranger}}]
current-context: %q`, server.URL, token, current))
}

func TestSignIn(t *testing.T) {
	server, home := guarded(t), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	member := writeKubeconfig(t, home, server, "member", "good")
	stranger := writeKubeconfig(t, t.TempDir(), server, "stranger", "good")
	undecided := writeKubeconfig(t, t.TempDir(), server, "", "good")
	absent := filepath.Join(home, "absent")
	type env = map[string]string

	for _, tc := range []struct {
		name     string
		settings Settings
		env      env
		wantErr  string
	}{
		{name: "a path from home", settings: Settings{ConfigPaths: []string{"~/config"}}},
		{name: "the first file of a list wins", settings: Settings{ConfigPaths: []string{absent, member, stranger}}},
		{name: "a context", settings: Settings{ConfigPaths: []string{stranger}, Context: "member"}},
		{name: "a token over the file's", settings: Settings{ConfigPaths: []string{stranger}, Token: "good\n"}},
		{name: "a bare host", settings: Settings{Host: strings.TrimPrefix(server.URL, "https://"), Token: "good", CACertificate: authorityOf(server)}},
		{name: "a path from the environment", env: env{"KUBE_CONFIG_PATH": stranger, "KUBE_CTX": "member"}},
		{name: "paths from the environment", env: env{"KUBE_CONFIG_PATHS": absent + string(filepath.ListSeparator) + member}},
		{name: "a host from the environment", env: env{"KUBE_HOST": server.URL + "/", "KUBE_TOKEN": "good", "KUBE_INSECURE": "true"}},
		{name: "settings over the environment", settings: Settings{ConfigPaths: []string{member}}, env: env{"KUBE_CONFIG_PATH": stranger}},

		{name: "nothing", env: env{"KUBECONFIG": member}, wantErr: ErrNoCluster.Error()},
		{name: "a token with no host", settings: Settings{Token: "good"}, wantErr: ErrNoCluster.Error()},
		{name: "a missing file", settings: Settings{ConfigPaths: []string{absent}}, wantErr: absent},
		{name: "no current context", settings: Settings{ConfigPaths: []string{undecided}}, wantErr: `["member" "stranger"]`},
		{name: "a missing context", settings: Settings{ConfigPaths: []string{member}, Context: "prod"}, wantErr: "prod"},
		{name: "an untrusted server", settings: Settings{Host: server.URL, Token: "good"}, wantErr: "certificate"},
		{name: "a refused token", settings: Settings{ConfigPaths: []string{stranger}}, wantErr: "did not accept the credentials"},
		{name: "an unclear switch", env: env{"KUBE_INSECURE": "maybe"}, wantErr: "KUBE_INSECURE"},
		{
			name: "a missing plugin", wantErr: "absent",
			settings: Settings{Host: server.URL, CACertificate: authorityOf(server), Exec: &Exec{APIVersion: "client.authentication.k8s.io/v1", Command: absent}},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			err := func() error {
				settings, err := tc.settings.WithEnvironment(func(name string) string { return tc.env[name] })
				if err != nil {
					return err
				}
				client, err := New(settings, "test")
				if err != nil {
					return err
				}
				_, err = client.Get(t.Context(), web)
				return err
			}()
			if (err != nil) != (tc.wantErr != "") || (err != nil && !strings.Contains(err.Error(), tc.wantErr)) {
				t.Errorf("got %v, want %q", err, tc.wantErr)
			}
		})
	}
}

func TestProxyURL(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host != "127.0.0.1:1" {
			t.Errorf("the proxy was asked for %s", r.URL)
		}
		reply(w, http.StatusOK, webJSON)
	}))
	defer proxy.Close()
	client, err := New(Settings{Host: "http://127.0.0.1:1", ProxyURL: proxy.URL}, "test")
	if err == nil {
		_, err = client.Get(t.Context(), web)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestExpiredTokenIsReadAgain(t *testing.T) {
	server, dir := guarded(t), t.TempDir()
	client, err := New(Settings{ConfigPaths: []string{writeKubeconfig(t, dir, server, "member", "expired")}}, "test")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.Get(t.Context(), web); !errors.Is(err, app.ErrDenied) {
		t.Fatalf("got %v, want a refusal", err)
	}
	writeKubeconfig(t, dir, server, "member", "good")
	if _, err := client.Get(t.Context(), web); err != nil {
		t.Error(err)
	}
}
