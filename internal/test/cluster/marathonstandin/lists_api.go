package marathonstandin

import (
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
)

func (s *Server) listApps(r *http.Request) answer {
	query := r.URL.Query()
	selects, refused := parseSelector(query.Get("label"))
	if refused != nil {
		return *refused
	}
	holds := func(text, part string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(part)) }
	embedded := embeds(r, "counts", "deployments")
	views := []tree{}
	for _, svc := range s.existing() {
		if holds(svc.id, query.Get("id")) && holds(svc.app.Cmd, query.Get("cmd")) && selects(svc.app.Labels) {
			views = append(views, s.viewApp(svc, embedded))
		}
	}
	return reply(http.StatusOK, map[string][]tree{"apps": views})
}

const selectorWord = `(?:\\.|[-A-Za-z0-9_.])+`

var (
	selectorTerm = regexp.MustCompile(`^\s*(` + selectorWord + `)\s*(?:(==|!=)\s*(` + selectorWord + `))?\s*(?:,|$)`)
	escapedRune  = regexp.MustCompile(`\\(.)`)
)

// parseSelector reads the terms key, key==value and key!=value. It knows neither "in" nor "notin".
func parseSelector(selector string) (func(labels) bool, refusal) {
	var terms [][]string
	for rest := selector; rest != ""; {
		term := selectorTerm.FindStringSubmatch(rest)
		if term == nil {
			return nil, new(refuse(http.StatusUnprocessableEntity,
				"Can not parse label selector %s. Reason: string matching regex '%s' expected but '%c' found",
				selector, `(\\.|[-A-Za-z0-9_.])+`, []rune(rest)[len([]rune(rest))-1]))
		}
		terms, rest = append(terms, term), rest[len(term[0]):]
	}
	return func(have labels) bool {
		return !slices.ContainsFunc(terms, func(term []string) bool {
			value, present := have[escapedRune.ReplaceAllString(term[1], "$1")]
			equal := value == escapedRune.ReplaceAllString(term[3], "$1")
			return !present || (term[2] == "==" && !equal) || (term[2] == "!=" && equal)
		})
	}, nil
}

func noSuchGroup(id string) answer {
	return refuse(http.StatusNotFound, "Group '%s' does not exist", id)
}

func (s *Server) listGroupApps(r *http.Request, group string) answer {
	if s.groups[group] == "" {
		return noSuchGroup(group)
	}
	views := []tree{}
	for _, svc := range s.existing() {
		if within(svc.id, group) {
			views = append(views, s.viewApp(svc, embeds(r, "counts", "tasks", "lastTaskFailure")))
		}
	}
	return reply(http.StatusOK, map[string][]tree{"*": views})
}

func (s *Server) listAllTasks(*http.Request) answer {
	views := []taskView{}
	for _, svc := range s.existing() {
		views = append(views, s.viewTasks(svc)...)
	}
	return reply(http.StatusOK, map[string][]taskView{"tasks": views})
}

type groupView struct {
	ID           string      `json:"id"`
	Dependencies []string    `json:"dependencies"`
	Version      string      `json:"version"`
	Apps         []tree      `json:"apps,omitzero"`
	Groups       []groupView `json:"groups,omitzero"`
	EnforceRole  *bool       `json:"enforceRole,omitempty"`
	Pods         []tree      `json:"pods,omitzero"`
}

// serveGroups reads and deletes groups. They come into being with their apps.
func (s *Server) serveGroups(r *http.Request) answer {
	id := canonicalID(r.PathValue("id"))
	switch {
	case s.hasRoles() && (r.Method == http.MethodPost || r.Method == http.MethodPatch):
		return s.writeGroup(r, id)
	case r.Method != http.MethodGet && r.Method != http.MethodDelete:
		return refuse(http.StatusNotImplemented, "The stand-in does not write whole groups. PUT an array of apps to /v2/apps.")
	case s.groups[id] == "":
		return noSuchGroup(id)
	case r.Method == http.MethodDelete:
		return s.deleteGroup(id, forced(r))
	}
	embedded := embeds(r)
	if len(embedded) == 0 {
		embedded = embeds(r, "apps", "groups", "pods")
	}
	return reply(http.StatusOK, s.viewGroup(id, embedded))
}

func (s *Server) viewGroup(id string, embedded map[string]bool) groupView {
	view := groupView{ID: id, Dependencies: []string{}, Version: s.groups[id]}
	if s.release == Version19 || s.release == Version111 && id != "/" && path.Dir(id) == "/" {
		view.EnforceRole = new(s.enforcesRole[id])
	}
	if embedded["pods"] || s.hasRoles() {
		view.Pods = []tree{}
	}
	if embedded["apps"] || s.hasRoles() {
		view.Apps = []tree{}
	}
	if embedded["apps"] {
		for _, svc := range s.existing() {
			if path.Dir(svc.id) == id {
				view.Apps = append(view.Apps, s.viewApp(svc, embedded))
			}
		}
	}
	if embedded["groups"] {
		view.Groups = []groupView{}
		for _, group := range slices.Sorted(maps.Keys(s.groups)) {
			if group != id && path.Dir(group) == id {
				view.Groups = append(view.Groups, s.viewGroup(group, embedded))
			}
		}
	}
	return view
}

func (s *Server) deleteGroup(id string, force bool) answer {
	var changes []change
	for _, svc := range s.appsAndPods() {
		if within(svc.id, id) {
			changes = append(changes, change{id: svc.id})
		}
	}
	result := s.deploy(http.StatusOK, changes, force)
	if result.status == http.StatusOK {
		delete(s.enforcesRole, id)
		maps.DeleteFunc(s.groups, func(group, _ string) bool { return group != "/" && (group == id || within(group, id)) })
	}
	return result
}
