package marathonstandin

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
)

// Request is one call that reached a node over the network.
type Request struct {
	Node   int
	Method string
	Path   string // without the base path
	Query  url.Values
	Body   string
	Status int
}

// Requests lists every call so far, oldest first. Logins and calls through Do are left out.
func (s *Server) Requests() []Request {
	defer s.lock()()
	return slices.Clone(s.requests)
}

// Writes lists the calls that were not reads, refused ones included.
func (s *Server) Writes() []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool {
		return r.Method == http.MethodGet || r.Method == http.MethodHead
	})
}

// WritesTo lists the writes that name an app in their path or as an id in their body.
func (s *Server) WritesTo(appID string) []Request {
	id := canonicalID(appID)
	return slices.DeleteFunc(s.Writes(), func(r Request) bool {
		target := canonicalID(strings.TrimPrefix(r.Path, "/v2/apps"))
		if target == "/" {
			return !slices.Contains(idsIn(r.Body), id)
		}
		return target != id && target != id+"/restart" && !strings.HasPrefix(target, id+"/tasks")
	})
}

// Do makes a call as another user would, needing no credentials or leader and leaving no trace in Requests.
func (s *Server) Do(method, path, body string) (status int, answer string) {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	defer s.lock()()
	s.routes.ServeHTTP(recorder, request)
	return recorder.Code, recorder.Body.String()
}

// AppIDs lists the apps and pods that exist, sorted.
func (s *Server) AppIDs() []string {
	defer s.lock()()
	var ids []string
	for _, svc := range s.appsAndPods() {
		ids = append(ids, svc.id)
	}
	return ids
}

// TaskIDs lists an app's running tasks, sorted. A relaunched task has a new id.
func (s *Server) TaskIDs(appID string) []string {
	defer s.lock()()
	var ids []string
	for _, i := range s.service(canonicalID(appID)).instances {
		if i.state == taskRunning {
			ids = append(ids, i.taskID())
		}
	}
	slices.Sort(ids)
	return ids
}

// Launches counts the tasks that were ever launched under an app's id.
func (s *Server) Launches(appID string) int {
	defer s.lock()()
	return s.service(canonicalID(appID)).launches
}

// Script makes an app's tasks, running and future, behave as if their command held these words, though its definition
// stays as it is. Empty words end that.
func (s *Server) Script(appID, words string) {
	defer s.lock()()
	svc := s.service(canonicalID(appID))
	svc.script = words
	s.busy[svc.id] = svc
}

// SetVersion upgrades the server. Stored apps keep their values and their tasks.
func (s *Server) SetVersion(version Version) {
	defer s.lock()()
	s.release = version
}

// SetLeaderless starts or ends a time in which every node answers that there is no leader.
func (s *Server) SetLeaderless(leaderless bool) {
	defer s.lock()()
	s.leaderless = leaderless
}

// Failover hands the lead to the next node. As on a real server, the list of deployments is empty for a moment, and a
// resumed scale step ends without waiting for its tasks.
func (s *Server) Failover() {
	defer s.lock()()
	s.failover()
}

func (s *Server) failover() {
	s.leader = (s.leader + 1) % len(s.nodes)
	s.electedAt = s.now
	for _, svc := range s.existing() {
		if tty := svc.app.TTY; tty != nil && !*tty {
			svc.app.TTY = nil // ZooKeeper holds only a true one
		}
	}
	for _, d := range s.deployments {
		for _, a := range d.steps[d.step] {
			if a.kind == actionScale {
				a.begun = false
			}
		}
	}
}

// StopNode makes a node refuse connections for good. It does not move the lead.
func (s *Server) StopNode(node int) {
	s.nodes[node].CloseClientConnections()
	s.nodes[node].Close()
}

// ExpireTokens ends every DC/OS token, Options.Token included. Service accounts can log in again.
func (s *Server) ExpireTokens() {
	defer s.lock()()
	clear(s.tokens)
}

// Logins counts the successful DC/OS logins.
func (s *Server) Logins() int {
	defer s.lock()()
	return s.logins
}
