package kubeapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// serve starts a TLS server, and returns a client for it that hardly waits between attempts.
func serve(t testing.TB, handler http.Handler) *Client {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	client, err := New(Settings{Host: server.URL, CACertificate: authorityOf(server), Token: "token"}, "test")
	if err != nil {
		t.Fatal(err)
	}
	client.firstBackoff = time.Millisecond
	return client
}

func reply(w http.ResponseWriter, code int, body string) {
	w.WriteHeader(code)
	_, _ = fmt.Fprint(w, body)
}

func failure(code int, reason, name, message string) string {
	return fmt.Sprintf(`{"kind":"Status","status":"Failure","code":%d,"reason":%q,"message":%q,"details":{"name":%q}}`, code, reason, message, name)
}

const webJSON = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","namespace":"shop"}}`

var web = Deployments.Ref("shop", "web")

// store stands in for an API server's objects of one kind, to count requests exactly.
type store struct {
	mu          sync.Mutex
	refs        []Ref
	generations map[Ref]int
	requests    int
	listed      int
	forbidden   func(namespace string) bool
}

func newStore(namespaces, each int) *store {
	s := &store{generations: map[Ref]int{}, forbidden: func(string) bool { return false }}
	for n := range namespaces {
		for i := range each {
			s.refs = append(s.refs, Deployments.Ref(fmt.Sprint("ns", n), fmt.Sprint("app", i)))
		}
	}
	return s
}

func (s *store) counts() (requests, listed int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests, s.listed
}

func (s *store) item(ref Ref) json.RawMessage {
	return fmt.Appendf(nil, `{"metadata":{"name":%q,"namespace":%q,"generation":%d,"labels":{"app":%[1]q}}}`, ref.Name, ref.Namespace, s.generations[ref])
}

func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	var namespace, name string
	if _, rest, ok := strings.Cut(r.URL.Path, "/namespaces/"); ok {
		parts := append(strings.Split(rest, "/"), "")
		namespace, name = parts[0], parts[2]
	}
	ref := Deployments.Ref(namespace, name)
	switch {
	case name == "" && s.forbidden(namespace):
		reply(w, http.StatusForbidden, failure(403, "Forbidden", "", "cannot list"))
	case name == "":
		s.list(w, r, namespace)
	case !slices.Contains(s.refs, ref):
		reply(w, http.StatusNotFound, failure(404, "NotFound", name, "not found"))
	case r.Method == http.MethodPatch:
		s.generations[ref]++
		fallthrough
	default:
		reply(w, http.StatusOK, string(s.item(ref)))
	}
}

func (s *store) list(w http.ResponseWriter, r *http.Request, namespace string) {
	selector := r.FormValue("labelSelector")
	var items []json.RawMessage
	for _, ref := range s.refs {
		if (namespace == "" || ref.Namespace == namespace) && (selector == "" || selector == "app="+ref.Name) {
			items = append(items, s.item(ref))
		}
	}
	from, _ := strconv.Atoi(r.FormValue("continue"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	if limit == 0 {
		limit = len(items)
	}
	to, meta := min(from+limit, len(items)), "{}"
	if to < len(items) {
		meta = fmt.Sprintf(`{"continue":"%d","remainingItemCount":%d}`, to, len(items)-to)
	}
	s.listed += to - from
	body, _ := json.Marshal(items[from:to])
	reply(w, http.StatusOK, fmt.Sprintf(`{"kind":"DeploymentList","metadata":%s,"items":%s}`, meta, body))
}
