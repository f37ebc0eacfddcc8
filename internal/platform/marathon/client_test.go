package marathon

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

func connect(t *testing.T, url string) *Client {
	t.Helper()
	client, err := New(Config{Endpoints: []string{url}})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func creation(spec app.Spec) app.Write {
	change := app.Change{Objects: map[string]app.Action{spec.Objects[0].Key: app.ActionCreate}}
	return app.Write{Comparison: app.Comparison{To: spec}, Change: change, Create: true, Keys: spec.Keys()}
}

func answering(t *testing.T, status int, body string) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return connect(t, server.URL)
}

func TestAGatewaysJSONIsNotMarathonsWord(t *testing.T) {
	for status, body := range map[int]string{http.StatusNotFound: `{"message": "no Route matched"}`, http.StatusOK: `{"status": "ok"}`} {
		if seen, err := answering(t, status, body).Observe(t.Context(), app.Ref{Spec: mustParse(t, web(``))}, app.Query{}); err == nil {
			t.Errorf("%d %s reads as %+v", status, body, seen)
		}
	}
}

func TestRefusalsGiveThePathAndDropTheEcho(t *testing.T) {
	client := answering(t, http.StatusUnprocessableEntity, `{"message": "Invalid JSON", "details": [
		{"path": "/container/volumes(0)/mode", "errors": ["'mode' is undefined on object: {\"env\": \"hunter2\"}"]},
		{"path": "/", "errors": ["Number of instances is limited to 1 in app [App(/web,hunter2)]"]}]}`)
	_, err := client.Apply(t.Context(), creation(mustParse(t, web(``))))
	if err == nil || !strings.HasSuffix(err.Error(), "\n- container.volumes[0].mode: 'mode' is undefined\n- Number of instances is limited to 1") {
		t.Errorf("got %v", err)
	}
}

func TestWhatAServerMakesOfOurWriteIsNoDrift(t *testing.T) {
	server := marathonstandin.New(t, marathonstandin.Options{})
	client, declared := connect(t, server.URL()), mustParse(t, web(``))
	// A plugin that adds a label is played by sending one that the declared app lacks.
	receipt, err := client.Apply(t.Context(), creation(mustParse(t, web(`labels: {added: plugin}`))))
	if err != nil {
		t.Fatal(err)
	}
	look := func(wantDrift string, wantWarnings int) {
		t.Helper()
		seen, err := client.Observe(t.Context(), app.Ref{Spec: declared, Memo: receipt.Memo}, app.Query{Since: time.Now()})
		if err != nil {
			t.Fatal(err)
		}
		receipt.Memo = seen.Memo
		if drift := listPaths(driftPaths(declared.Objects[0], seen.Live.Objects[0], nil)); drift != wantDrift || len(seen.Warnings) != wantWarnings {
			t.Errorf("drift at %q with warnings %v", drift, seen.Warnings)
		}
	}
	look("", 1)
	look("", 0)
	server.Do(http.MethodPut, "/v2/apps/web?force=true", `{"labels": {"added": "by hand"}}`)
	look("labels.added", 0)
}

func TestCreateWaitsForANamesakeToStopAndRefusesOneThatRuns(t *testing.T) {
	server := marathonstandin.New(t, marathonstandin.Options{})
	server.Do(http.MethodPost, "/v2/apps", `{"id": "/web", "cmd": "slow-stop"}`)
	client, write := connect(t, server.URL()), creation(mustParse(t, web(``)))
	if _, err := client.Apply(t.Context(), write); !errors.As(err, new(*app.ExistsError)) {
		t.Fatalf("got %v", err)
	}
	for len(server.TaskIDs("/web")) == 0 {
		time.Sleep(20 * time.Millisecond)
	}
	server.Do(http.MethodDelete, "/v2/apps/web", "")
	if _, err := client.Apply(t.Context(), write); err != nil || len(server.Writes()) > 3 {
		t.Errorf("got %v after the writes %v", err, server.Writes())
	}
}

func TestAnOldServerGetsNoNetworkThatItWouldIgnore(t *testing.T) {
	server := marathonstandin.New(t, marathonstandin.Options{Version: marathonstandin.Version015})
	_, err := connect(t, server.URL()).Apply(t.Context(), creation(mustParse(t, web(`networks: [{mode: container/bridge}]`))))
	if err == nil || !strings.Contains(err.Error(), "before 1.5") || len(server.Writes()) > 0 {
		t.Errorf("got %v after the writes %v", err, server.Writes())
	}
}

func TestSettingsAreChecked(t *testing.T) {
	for want, config := range map[string]Config{
		"only one of":        {Username: "me", Token: "t"},
		"without a username": {Password: "p"},
		"not an RSA key":     {ServiceAccount: &ServiceAccount{ID: "ci", PrivateKey: "key.pem"}},
	} {
		config.Endpoints = []string{"http://127.0.0.1:1"}
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if got := strings.Join(SplitEndpoints(" https://a:1, b:2,,http://c"), " "); got != "https://a:1 https://b:2 http://c" {
		t.Errorf("got %s", got)
	}
}
