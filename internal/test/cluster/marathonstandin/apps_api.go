package marathonstandin

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// appRoute splits what follows /v2/apps into an id, a sub-resource and that one's argument.
var appRoute = regexp.MustCompile(`^(.*?)(?:/(restart|tasks|versions|\*)(?:/([^/]+))?)?$`)

func (s *Server) serveApps(r *http.Request) answer {
	parts := appRoute.FindStringSubmatch(canonicalID(r.PathValue("id")))
	if parts == nil {
		return refuse(http.StatusInternalServerError, "URI not found")
	}
	id, resource, argument := canonicalID(parts[1]), parts[2], parts[3]
	if id == "/" && resource == "" {
		resource = "all"
	}
	if r.Method == http.MethodPatch && s.release == Version015 {
		return refuse(http.StatusMethodNotAllowed, "Method Not Allowed")
	}
	switch r.Method + " " + resource {
	case "GET all":
		return s.listApps(r)
	case "POST all":
		return s.createApp(r)
	case "PUT all", "PATCH all":
		return s.updateApps(r)
	case "PUT ", "PATCH ":
		return s.updateApp(r, id)
	case "GET *":
		return s.listGroupApps(r, id)
	case "GET versions":
		return s.showVersions(id, argument)
	case "GET ", "GET tasks", "DELETE ", "DELETE tasks", "POST restart":
		if s.stored(id) == nil || s.stored(id).isPod() {
			return noSuchApp(id)
		}
		return s.serveStoredApp(r, s.service(id), resource, argument)
	}
	return refuse(http.StatusMethodNotAllowed, "Method Not Allowed")
}

func (s *Server) serveStoredApp(r *http.Request, svc *service, resource, taskID string) answer {
	switch r.Method + " " + resource {
	case "GET ":
		return reply(http.StatusOK, map[string]tree{"app": s.viewApp(svc, embeds(r, "counts", "tasks", "lastTaskFailure"))})
	case "GET tasks":
		return reply(http.StatusOK, map[string][]taskView{"tasks": s.viewTasks(svc)})
	case "DELETE tasks":
		return s.killTasks(svc, taskID)
	case "POST restart":
		return s.deploy(http.StatusOK, []change{{id: svc.id, to: svc.app.clone(), restart: true}}, forced(r))
	}
	return s.deploy(http.StatusOK, []change{{id: svc.id}}, r.URL.Query().Get("force") != "false")
}

func noSuchApp(id string) answer { return refuse(http.StatusNotFound, "App '%s' does not exist", id) }

func readJSON(r *http.Request) (any, refusal) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return nil, new(refuse(http.StatusUnsupportedMediaType, "Unsupported Media Type"))
	}
	data, _ := io.ReadAll(r.Body) // it is in memory
	var body any
	if err := json.Unmarshal(data, &body); err != nil {
		return nil, new(reply(http.StatusBadRequest, map[string]string{"message": "Invalid JSON", "details": err.Error()}))
	}
	return body, nil
}

func notAnObject(value any) refusal {
	found := problems{{"/id", []string{string(encode(value)) + " is not an object"}}}
	return new(reply(http.StatusUnprocessableEntity, errorBody{Message: "Invalid JSON", Details: found}))
}

func (s *Server) readObject(r *http.Request) (tree, refusal) {
	value, refused := readJSON(r)
	if refused != nil {
		return nil, refused
	}
	body, ok := value.(tree)
	if !ok {
		return nil, notAnObject(value)
	}
	s.dropUnknownKeys(body)
	return body, nil
}

// idsIn lists the ids in a body that holds one app or an array of them.
func idsIn(body string) []string {
	if !strings.HasPrefix(strings.TrimSpace(body), "[") {
		body = "[" + body + "]"
	}
	var apps []struct{ ID string }
	_ = json.Unmarshal([]byte(body), &apps) // any other body names no app
	var ids []string
	for _, a := range apps {
		ids = append(ids, canonicalID(a.ID))
	}
	return ids
}

func (s *Server) createApp(r *http.Request) answer {
	body, refused := s.readObject(r)
	if refused != nil {
		return *refused
	}
	a, refused := s.readApp(body, r.Method)
	if refused != nil {
		return *refused
	}
	if s.stored(a.ID) != nil && !s.stored(a.ID).isPod() {
		return refuse(http.StatusConflict, "An app with id [%s] already exists.", a.ID)
	}
	echo := s.printApp(a) // before service ports are assigned
	d, refused := s.commit([]change{{id: a.ID, to: a}}, forced(r))
	if refused != nil {
		return *refused
	}
	maps.Copy(echo, convert[tree](taskCounts{}))
	maps.Copy(echo, tree{"version": d.version, "deployments": []deploymentRef{{d.id}}, "tasks": []taskView{}})
	if s.hasRoles() {
		delete(echo, "tasks")
	}
	created := reply(http.StatusCreated, echo)
	created.headers["Location"] = s.nodes[s.leader].URL + a.ID
	created.headers["Marathon-Deployment-Id"] = d.id
	return created
}

func (s *Server) updateApp(r *http.Request, id string) answer {
	body, refused := s.readObject(r)
	if refused != nil {
		return *refused
	}
	body["id"] = id
	c, refused := s.readUpdate(r, body)
	if refused != nil {
		return *refused
	}
	if s.stored(id) != nil {
		return s.deploy(http.StatusOK, []change{c}, forced(r))
	}
	created := s.deploy(http.StatusCreated, []change{c}, forced(r))
	if created.status == http.StatusCreated {
		created.headers["Location"] = s.nodes[s.leader].URL + id
	}
	return created
}

func (s *Server) updateApps(r *http.Request) answer {
	value, refused := readJSON(r)
	if refused != nil {
		return *refused
	}
	items, ok := value.([]any)
	if !ok {
		return reply(http.StatusUnprocessableEntity, errorBody{Message: "Invalid JSON", Details: problems{{"/", []string{"error.expected.jsarray"}}}})
	}
	var changes []change
	for _, item := range items {
		body, ok := item.(tree)
		if !ok {
			return *notAnObject(item)
		}
		s.dropUnknownKeys(body)
		c, refused := s.readUpdate(r, body)
		if refused != nil {
			return *refused
		}
		changes = append(changes, c)
	}
	return s.deploy(http.StatusOK, changes, forced(r))
}

func (s *Server) readUpdate(r *http.Request, body tree) (change, refusal) {
	given, _ := body["id"].(string)
	id := canonicalID(given)
	stored := s.stored(id)
	merging := r.Method == http.MethodPatch || r.URL.Query().Get("partialUpdate") != "false" || s.release == Version015

	if version, ok := body["version"].(string); ok && merging {
		if !onlyNamesVersion(body) {
			return change{}, invalid(problems{{"/", []string{"The 'version' field may only be combined with the 'id' field."}}})
		}
		earlier := s.service(id).versions[version]
		if stored == nil || earlier == nil {
			return change{}, new(noSuchApp(id))
		}
		return change{id: id, to: earlier.clone()}, nil
	}
	if merging && stored != nil {
		if uris, _ := body["uris"].([]any); len(uris) > 0 && len(children(body, "fetch")) > 0 {
			return change{}, new(refuse(http.StatusInternalServerError, "cannot specify both uris and fetch fields"))
		}
		body = s.merge(stored, body)
	}
	a, refused := s.readApp(body, r.Method)
	if refused != nil {
		return change{}, refused
	}
	if stored == nil && r.Method == http.MethodPatch {
		return change{}, new(noSuchApp(id))
	}
	if stored == nil || !merging {
		a.ExecutorResources = nil // only a merge that sends them keeps them
	}
	return change{id: id, to: a, restart: s.release == Version015}, nil
}

func (s *Server) showVersions(id, version string) answer {
	svc := s.service(id)
	switch {
	case version != "" && svc.versions[version] == nil:
		return refuse(http.StatusNotFound, "App '%s' does not exist in version %s", id, version)
	case version != "":
		return reply(http.StatusOK, s.printApp(svc.versions[version]))
	case svc.app == nil:
		return noSuchApp(id)
	}
	// Unsorted, as Marathon's list is.
	return reply(http.StatusOK, map[string][]string{"versions": slices.Collect(maps.Keys(svc.versions))})
}

// killTasks kills one task, or all. Marathon launches them again.
func (s *Server) killTasks(svc *service, taskID string) answer {
	killed := []taskView{}
	for _, i := range svc.instances {
		if i.alive() && (taskID == "" || taskID == i.taskID()) {
			killed = append(killed, s.viewTask(svc, i))
			s.endTask(svc, i, taskKilled, "")
		}
	}
	s.busy[svc.id] = svc
	switch {
	case taskID == "":
		return reply(http.StatusOK, map[string][]taskView{"tasks": killed})
	case len(killed) == 0:
		return refuse(http.StatusNotFound, "Task '%s' does not exist", taskID)
	}
	return reply(http.StatusOK, map[string]taskView{"task": killed[0]})
}
