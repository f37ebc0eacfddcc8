package webhdfs

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
)

func serve(t *testing.T, handle http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func refusing(t *testing.T, status int, exception string) string {
	t.Helper()
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"RemoteException": {"exception": %q, "message": "the reason"}}`, exception)
	})
}

func connect(t *testing.T, endpoints ...string) *Client {
	t.Helper()
	client, err := New(endpoints, httpapi.TLS{}, httpapi.Basic("me", "password"))
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestA403IsAStandbyADenialOrAFault(t *testing.T) {
	standby := refusing(t, http.StatusForbidden, "StandbyException")
	for active, want := range map[string]error{
		refusing(t, http.StatusNotFound, "FileNotFoundException"):     app.ErrNotFound,
		refusing(t, http.StatusForbidden, "AccessControlException"):   app.ErrDenied,
		refusing(t, http.StatusForbidden, "NSQuotaExceededException"): nil,
	} {
		_, err := connect(t, standby, active).Stat(t.Context(), "/a")
		if want != nil && !errors.Is(err, want) || want == nil && (errors.Is(err, app.ErrDenied) || !strings.Contains(fmt.Sprint(err), "/a on HDFS: the reason")) {
			t.Errorf("want %v, got %v", want, err)
		}
	}
}

func TestAnUploadOutlastsADataNodeAndGivesItNoPassword(t *testing.T) {
	uploads, renamed := 0, ""
	dataNode := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the DataNode got the password")
		}
		if uploads++; uploads == 1 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusCreated)
	})
	nameNode := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("op") == "RENAME" {
			renamed = fmt.Sprintf("%s after %d", r.URL.Query().Get("destination"), uploads)
			return
		}
		fmt.Fprintf(w, `{"Location": "%s%s?op=CREATE"}`, dataNode, r.URL.EscapedPath())
	})
	if err := connect(t, nameNode).Write(t.Context(), "/a b?&#/c", []byte("x")); err != nil || renamed != "/a b?&#/c after 2" {
		t.Errorf("renamed to %q, with error %v", renamed, err)
	}
}
