package marathonstandin

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
)

func (s *Server) hasRoles() bool { return s.release == Version19 || s.release == Version111 }

// ownRole is --mesos_role, which is also that of every app stored before the server had roles.
func (s *Server) ownRole() string {
	if s.options.Bare {
		return "*"
	}
	return mesosRole
}

func (s *Server) roleOf(a *app) string { return cmp.Or(a.Role, s.ownRole()) }

// validRoles lists the roles that an app can have, the default first.
func (s *Server) validRoles(id string) []string {
	roles := []string{s.ownRole()}
	if top, _, grouped := strings.Cut(id[1:], "/"); grouped && s.enforcesRole["/"+top] {
		roles = []string{top}
	} else if grouped {
		roles = append(roles, top)
	}
	if stored := s.stored(id); stored != nil && !slices.Contains(roles, s.roleOf(stored)) {
		roles = append(roles, s.roleOf(stored))
	}
	return roles
}

func (s *Server) fillRole(a *app) {
	if !s.hasRoles() {
		return
	}
	role := cmp.Or(a.Role, s.validRoles(a.ID)[0])
	if s.release == Version19 && len(a.AcceptedResourceRoles) > 0 {
		a.AcceptedResourceRoles = slices.DeleteFunc(a.AcceptedResourceRoles, func(other string) bool { return other != "*" && other != role })
		if len(a.AcceptedResourceRoles) == 0 {
			a.AcceptedResourceRoles = []string{"*"}
		}
	}
	// The server's own role is implied, so an upgrade to a release with roles changes no stored app.
	if a.Role = role; role == s.ownRole() {
		a.Role = ""
	}
}

func (s *Server) validateRoles(a *app, found *problems) {
	const accepted = "/acceptedResourceRoles"
	others := func(allowed ...string) bool {
		return slices.ContainsFunc(a.AcceptedResourceRoles, func(role string) bool { return !slices.Contains(allowed, role) })
	}
	found.addIf(a.resident() && others("*"), accepted, "A resident app must have `acceptedResourceRoles = [\"*\"]`.")
	if !s.hasRoles() {
		return
	}
	role, valid := s.roleOf(a), s.validRoles(a.ID)
	found.addIf(!slices.Contains(valid, role), "/role", fmt.Sprintf("got %s, expected one of: [%s]", role, strings.Join(valid, ", ")))
	// No recording has a server without a role, so these words are from Marathon's source.
	found.addIf(a.resident() && role == "*", "/role", "Resident apps cannot have the role *")
	found.addIf(others("*", role), accepted, "acceptedResourceRoles can only contain * and "+role)
}

func (s *Server) validateRoleChange(from, to *app, force bool) (found problems) {
	found.addIf(from.resident() && from.Role != to.Role && !force, "/role", fmt.Sprintf(
		"It is not possible to change the role for existing reservations. If you proceed with this change, all existing instances "+
			"will continue to run under the previous role, %s. Only new instances will be allocated with the new role, %s. "+
			"In order to continue, retry your request with ?force=true", s.roleOf(from), s.roleOf(to)))
	return found
}

// writeGroup makes a group with its apps, or sets enforceRole on one that exists.
func (s *Server) writeGroup(r *http.Request, id string) answer {
	body, refused := s.readObject(r)
	if refused != nil {
		return *refused
	}
	enforces := body["enforceRole"] == true
	if given, _ := body["id"].(string); r.Method == http.MethodPost {
		id = canonicalID(given)
	} else if s.groups[id] == "" {
		return noSuchGroup(id)
	}
	if enforces && path.Dir(id) != "/" {
		return *invalid(problems{{"/enforceRole", []string{"enforceRole can only be set for top-level groups, and " + id + " is not top-level"}}})
	}
	s.enforcesRole[id] = enforces
	if r.Method == http.MethodPatch {
		return answer{status: http.StatusOK}
	}
	var changes []change
	for _, member := range children(body, "apps") {
		name, _ := member["id"].(string)
		member["id"] = path.Join(id, name)
		a, refused := s.readApp(member, r.Method)
		if refused != nil {
			return *refused
		}
		changes = append(changes, change{id: a.ID, to: a})
	}
	created := s.deploy(http.StatusCreated, changes, forced(r))
	s.groups[id], created.headers["Location"] = stamp(s.lastVersion), s.nodes[s.leader].URL+id
	return created
}
