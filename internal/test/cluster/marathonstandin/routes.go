package marathonstandin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
)

const maxRequestBytes = 64 << 20

// answer is a whole HTTP response.
type answer struct {
	status  int
	headers map[string]string
	body    []byte
}

func reply[T any](status int, body T) answer {
	return answer{status, map[string]string{"Content-Type": "application/json"}, encode(body)}
}

func text(status int, contentType, body string) answer {
	return answer{status, map[string]string{"Content-Type": contentType}, []byte(body)}
}

type errorBody struct {
	Message     string          `json:"message"`
	Details     problems        `json:"details,omitempty"`
	Deployments []deploymentRef `json:"deployments,omitempty"`
}

func refuse(status int, format string, args ...any) answer {
	return reply(status, errorBody{Message: fmt.Sprintf(format, args...)})
}

// refusal is an answer that ends a request early. Nil means that the request goes on.
type refusal = *answer

func (a answer) write(w http.ResponseWriter) {
	for name, value := range a.headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body) // a client that has gone needs no answer
}

// encode panics on failure: every value here is plain data.
func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// convert reads one JSON form of a value as another.
func convert[To, From any](value From) To {
	var to To
	if err := json.Unmarshal(encode(value), &to); err != nil {
		panic(err)
	}
	return to
}

func (s *Server) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) answer{
		"/v2/apps":                    s.serveApps,
		"/v2/apps/{id...}":            s.serveApps,
		"/v2/pods":                    s.servePods,
		"/v2/pods/{id...}":            s.servePods,
		"/v2/groups":                  s.serveGroups,
		"/v2/groups/{id...}":          s.serveGroups,
		"GET /v2/tasks":               s.listAllTasks,
		"GET /v2/deployments":         s.listDeployments,
		"DELETE /v2/deployments/{id}": s.cancelDeployment,
		"GET /v2/queue":               s.listQueue,
		"DELETE /v2/queue/{id...}":    s.resetDelay,
		"GET /v2/info":                s.info,
		"GET /v2/leader":              s.showLeader,
		"DELETE /v2/leader":           s.abdicate,
		"GET /ping":                   func(*http.Request) answer { return text(http.StatusOK, "text/plain", "pong") },
		"/":                           func(*http.Request) answer { return refuse(http.StatusInternalServerError, "URI not found") },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { handle(r).write(w) })
	}
	return mux
}

// nodeHandler does the network's part outside the lock, so that a slow client holds up no other.
func (s *Server) nodeHandler(node int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes))
		if err != nil {
			return
		}
		recorder := httptest.NewRecorder()
		s.serveNode(node, recorder, r, body)
		maps.Copy(w.Header(), recorder.Header())
		answer{status: recorder.Code, body: recorder.Body.Bytes()}.write(w)
	}
}

func (s *Server) serveNode(node int, w *httptest.ResponseRecorder, r *http.Request, body []byte) {
	defer s.lock()()
	if r.URL.Path == loginPath && r.Method == http.MethodPost {
		s.logIn(body).write(w)
		return
	}
	path, found := strings.CutPrefix(r.URL.Path, s.options.BasePath)
	defer func() {
		s.requests = append(s.requests, Request{node, r.Method, path, r.URL.Query(), string(body), w.Code})
	}()

	refused := s.authorize(r)
	if refused == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `basic realm="null"`)
	}
	switch {
	case !found:
		errorPage(http.StatusNotFound, path).write(w)
	case refused != 0 && path == "/ping":
		errorPage(refused, path).write(w)
	case refused != 0:
		w.WriteHeader(refused)
	case s.leaderless && s.release == Version015:
		text(http.StatusServiceUnavailable, "text/plain", "Could not determine the current leader").write(w)
	case s.leaderless:
		text(http.StatusBadGateway, "text/plain", "Could not determine the current leader").write(w)
	case node != s.leader && path == "/v2/events":
		w.Header().Set("Location", s.nodes[s.leader].URL+path)
		w.WriteHeader(http.StatusFound)
	default:
		w.Header().Set("X-Marathon-Leader", s.nodes[s.leader].URL)
		if node != s.leader {
			w.Header().Set("X-Marathon-Via", "1.1 "+s.address(node))
		}
		routed := r.Clone(r.Context())
		routed.URL.Path, routed.URL.RawPath = collapseSlashes(path), ""
		routed.Body = io.NopCloser(bytes.NewReader(body))
		s.routes.ServeHTTP(w, routed)
	}
}

// collapseSlashes accepts /v2/apps//web, as Marathon does and ServeMux does not.
func collapseSlashes(path string) string {
	return "/" + strings.Join(strings.FieldsFunc(path, func(r rune) bool { return r == '/' }), "/")
}

func errorPage(status int, path string) answer {
	const page = "<html>\n<head>\n<meta http-equiv=\"Content-Type\" content=\"text/html;charset=utf-8\"/>\n" +
		"<title>Error %[1]d %[2]s</title>\n</head>\n<body><h2>HTTP ERROR %[1]d</h2>\n" +
		"<p>Problem accessing %[3]s. Reason:\n<pre>    %[2]s</pre></p>\n</body>\n</html>\n"
	return text(status, "text/html;charset=utf-8", fmt.Sprintf(page, status, http.StatusText(status), path))
}

func (s *Server) address(node int) string { return s.nodes[node].Listener.Addr().String() }
