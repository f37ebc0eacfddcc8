package yarnapi

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-appdeploy/internal/app"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func connect(t *testing.T, config Config) *Client {
	t.Helper()
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestClusterBase(t *testing.T) {
	for endpoint, want := range map[string]string{
		"http://rm:8088/":                                         "http://rm:8088/ws/v1/cluster",
		"http://rm:8088/cluster":                                  "http://rm:8088/ws/v1/cluster",
		"http://rm:8088/ws/v1/cluster/":                           "http://rm:8088/ws/v1/cluster",
		"http://cluster":                                          "http://cluster/ws/v1/cluster",
		"http://resourcemanager":                                  "http://resourcemanager/ws/v1/cluster",
		"https://knox/gateway/default/resourcemanager":            "https://knox/gateway/default/resourcemanager/v1/cluster",
		"https://knox/gateway/default/resourcemanager/v1/cluster": "https://knox/gateway/default/resourcemanager/v1/cluster",
		"https://proxy/resourcemanager/ws/v1/cluster":             "https://proxy/resourcemanager/ws/v1/cluster",
	} {
		if got := clusterBase(endpoint); got != want {
			t.Errorf("%s: got %s", endpoint, got)
		}
	}
}

func TestOnlyYARNsOwnWordMeansGone(t *testing.T) {
	for body, gone := range map[string]bool{
		`{"diagnostics": "Service shop not found", "code": 404004}`:                                        true,
		`{"exception": "UnrecognizedPropertyException", "message": "Unrecognized field"}`:                  false,
		`{"RemoteException": {"exception": "NotFoundException", "message": "null for uri: /app/v1/shop"}}`: false,
		`{"message": "no route"}`: false,
	} {
		client := connect(t, Config{Endpoints: []string{serve(t, answering(http.StatusNotFound, body))}, User: "etl"})
		if _, err := client.Service(t.Context(), "shop"); err == nil || errors.Is(err, app.ErrNotFound) != gone {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestAStandbysPlainTextIsNoSuccess(t *testing.T) {
	written := false
	client := connect(t, Config{User: "etl", Endpoints: []string{
		serve(t, answering(http.StatusOK, "There is no active RM right now.\n")),
		serve(t, func(w http.ResponseWriter, _ *http.Request) {
			written = true
			answering(http.StatusAccepted, "{}")(w, nil)
		}),
	}})
	if err := client.CreateService(t.Context(), []byte("{}")); err != nil || !written {
		t.Errorf("written: %v, error: %v", written, err)
	}
}

func TestServerErrorsAreRetriedInOnePlace(t *testing.T) {
	const corrupt, other = `{"diagnostics": "Checksum error: shop.json"}`, `{"diagnostics": "Connection refused"}`
	read := func(c *Client) error { _, err := c.Service(t.Context(), "shop"); return err }
	flex := func(c *Client) error { return c.Flex(t.Context(), "shop", "web", 2) }
	for name, test := range map[string]struct {
		body  string
		send  func(*Client) error
		tries int32
	}{
		"a read of a corrupt Yarnfile": {corrupt, read, 6},
		"a write that found one":       {corrupt, flex, 6},
		"a read while a master moves":  {other, read, 5},
		"a write that may have acted":  {other, flex, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var tries atomic.Int32
			server := serve(t, func(w http.ResponseWriter, r *http.Request) {
				tries.Add(1)
				answering(http.StatusInternalServerError, test.body)(w, r)
			})
			if err := test.send(connect(t, Config{Endpoints: []string{server}, User: "etl"})); !IsServerError(err) || tries.Load() != test.tries {
				t.Errorf("got %v after %d tries, want %d", err, tries.Load(), test.tries)
			}
		})
	}
}

func TestThePasswordGoesToNoNodeManager(t *testing.T) {
	var seen string
	node := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen = r.Header.Get("Authorization") + r.URL.RawQuery
		fmt.Fprint(w, `{"containers": {"container": {"id": "one"}}}`)
	})
	for _, config := range []Config{
		{Endpoints: []string{"https://gateway.invalid"}, User: "a&b", Password: "secret"},
		{Endpoints: []string{"https://a%26b:secret@gateway.invalid"}},
	} {
		containers, err := connect(t, config).NodeContainers(t.Context(), node)
		if err != nil || len(containers) != 1 || seen != "user.name=a%26b" {
			t.Errorf("the node saw %q, and gave %v, %v", seen, containers, err)
		}
	}
}

func TestUnusableKerberosFiles(t *testing.T) {
	dir := t.TempDir()
	realms, junk := filepath.Join(dir, "krb5.conf"), filepath.Join(dir, "junk")
	if err := errors.Join(os.WriteFile(realms, []byte("includedir /absent\n[libdefaults]\n"), 0o600), os.WriteFile(junk, []byte("\x05\x02\x00\x00\x01\x00key"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for settings, want := range map[Kerberos]string{
		{ConfigPath: realms, KeytabPath: junk}:                   "is not a Kerberos keytab",
		{ConfigPath: realms, CCachePath: junk}:                   "is not a Kerberos ticket cache",
		{ConfigPath: realms, CCachePath: "KEYRING:persistent:0"}: "is not a file",
		{ConfigPath: realms, CCachePath: junk, KeytabPath: junk}: "set only one",
		{ConfigPath: filepath.Join(dir, "absent")}:               "kerberos.config_path",
	} {
		if _, err := New(Config{Endpoints: []string{"http://rm.invalid"}, Kerberos: &settings}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", settings, err, want)
		}
	}
}
