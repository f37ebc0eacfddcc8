package marathonstandin

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
)

// service is all that is known under one app id. Versions and offer counts outlive the app, as they do in Marathon.
type service struct {
	id          string
	app         *app // nil once deleted
	versions    map[string]*app
	instances   []*instance
	lastFailure *taskFailure
	launches    int
	script      string
	queue       launchQueue
}

func (s *Server) service(id string) *service {
	if s.services[id] == nil {
		s.services[id] = &service{id: id, versions: map[string]*app{}}
	}
	return s.services[id]
}

func (s *Server) stored(id string) *app {
	if svc := s.services[id]; svc != nil {
		return svc.app
	}
	return nil
}

// existing lists the services that have an app, by id.
func (s *Server) existing() []*service {
	return slices.DeleteFunc(s.appsAndPods(), func(svc *service) bool { return svc.app.isPod() })
}

func (s *Server) appsAndPods() []*service {
	var found []*service
	for _, svc := range s.services {
		if svc.app != nil {
			found = append(found, svc)
		}
	}
	slices.SortFunc(found, func(a, b *service) int { return strings.Compare(a.id, b.id) })
	return found
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// nextVersion is the time, but always later than the last version.
func (s *Server) nextVersion() string {
	s.lastVersion = s.lastVersion.Add(time.Millisecond)
	if now := s.options.clock(); now.After(s.lastVersion) {
		s.lastVersion = now
	}
	return stamp(s.lastVersion)
}

func newUUID() string {
	b := make([]byte, 16)
	_, _ = rand.Read(b) // never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// change is one app's part in a write.
type change struct {
	id      string
	to      *app   // nil deletes
	restart bool   // even if nothing differs
	version string // in place of a new one
}

// commit stores the changes and starts the deployment that carries them out, or refuses them all.
func (s *Server) commit(changes []change, force bool) (*deployment, refusal) {
	if refused := s.checkTree(changes); refused != nil {
		return nil, refused
	}
	if refused := s.assignServicePorts(changes); refused != nil {
		return nil, refused
	}
	d := &deployment{id: newUUID(), version: s.nextVersion(), before: map[string]*app{}}
	for _, c := range changes {
		if d.version = cmp.Or(c.version, d.version); c.to == nil {
			continue
		}
		if from := s.stored(c.id); from != nil {
			if refused := invalid(append(validateResidentUpdate(from, c.to), s.validateRoleChange(from, c.to, force)...)); refused != nil {
				return nil, refused
			}
		}
		s.stampVersion(c, d.version)
		s.service(c.id).versions[c.to.Version] = c.to // even if a lock then refuses it
	}
	s.plan(d, changes)
	if refused := s.takeLocks(d, force); refused != nil {
		return nil, refused
	}

	for _, c := range changes {
		svc := s.service(c.id)
		svc.app = c.to
		if c.to == nil {
			svc.lastFailure = nil
		}
		delete(s.groups, c.id)
		for group := c.id; group != "/"; {
			group = path.Dir(group)
			s.groups[group] = d.version
		}
		s.busy[c.id] = svc
	}
	if len(d.steps) > 0 && !s.progress(d) {
		s.deployments = append(s.deployments, d)
	}
	return d, nil
}

func (s *Server) stampVersion(c change, version string) {
	from, to := s.stored(c.id), c.to
	switch {
	case from == nil || isUpgrade(from, to):
		to.Version, to.VersionInfo = version, versionInfo{version, version}
	case c.restart && from.Instances == to.Instances && s.release == Version111:
		to.Version, to.VersionInfo = version, versionInfo{from.VersionInfo.LastScalingAt, version}
	case c.restart || from.Instances != to.Instances:
		to.Version, to.VersionInfo = version, versionInfo{version, from.VersionInfo.LastConfigChangeAt}
	default:
		to.Version, to.VersionInfo = from.Version, from.VersionInfo
	}
}

// checkTree refuses an app that is also a group, and a cycle of dependencies.
func (s *Server) checkTree(changes []change) refusal {
	after := map[string]*app{}
	for id, svc := range s.services {
		after[id] = svc.app
	}
	for _, c := range changes {
		after[c.id] = c.to
	}
	maps.DeleteFunc(after, func(_ string, a *app) bool { return a == nil })

	var found problems
	for _, c := range changes {
		if c.to == nil {
			continue
		}
		if from := s.stored(c.id); from != nil && from.isPod() != c.to.isPod() {
			found.add("/", "Applications and Pods may not share the same id")
			return invalid(found)
		}
		for id := range after {
			if within(id, c.id) || within(c.id, id) {
				found.add("/", "Groups and Applications may not have the same identifier.")
				return invalid(found)
			}
		}
		if _, acyclic := dependencyDepth(after, c.id, map[string]int{}); !acyclic {
			found.add("/", "Dependency graph has cyclic dependencies.")
			return invalid(found)
		}
	}
	return nil
}

// within reports whether an id lies below a group.
func within(id, group string) bool {
	return len(id) > len(group) && strings.HasPrefix(id, group) && (group == "/" || id[len(group)] == '/')
}

// dependencyDepth is the length of the longest chain of dependencies from an app. One on a group covers its apps.
func dependencyDepth(apps map[string]*app, id string, known map[string]int) (depth int, acyclic bool) {
	const visiting = -1
	if depth, ok := known[id]; ok {
		return depth, depth != visiting
	}
	known[id] = visiting
	for _, dependency := range apps[id].Dependencies {
		for other := range apps {
			if other != dependency && !within(other, dependency) {
				continue
			}
			below, acyclic := dependencyDepth(apps, other, known)
			if !acyclic {
				return 0, false
			}
			depth = max(depth, below+1)
		}
	}
	known[id] = depth
	return depth, true
}

// assignServicePorts fills each zero, first from the ports that the app had before and then from the free ones.
func (s *Server) assignServicePorts(changes []change) refusal {
	taken := map[int]bool{}
	take := func(a *app) {
		if a != nil {
			for _, port := range a.servicePorts() {
				taken[*port] = true
			}
		}
	}
	for _, svc := range s.services {
		take(svc.app)
	}
	for _, c := range changes {
		take(c.to)
	}

	free := minServicePort
	for _, c := range changes {
		if c.to == nil {
			continue
		}
		reusable := s.reusablePorts(c)
		for _, port := range c.to.servicePorts() {
			if *port != 0 {
				continue
			}
			if len(reusable) > 0 {
				*port, reusable = reusable[0], reusable[1:]
				continue
			}
			for taken[free] {
				free++
			}
			if free >= s.options.MaxServicePort {
				return new(refuse(http.StatusInternalServerError,
					"All ports in the range [%d-%d) are already in use", minServicePort, s.options.MaxServicePort))
			}
			*port, taken[free] = free, true
		}
	}
	return nil
}

func (s *Server) reusablePorts(c change) []int {
	from := s.stored(c.id)
	if from == nil {
		return nil
	}
	var reusable []int
	for _, old := range from.servicePorts() {
		named := slices.ContainsFunc(c.to.servicePorts(), func(port *int) bool { return *port == *old })
		if !named && *old >= minServicePort && *old < s.options.MaxServicePort {
			reusable = append(reusable, *old)
		}
	}
	return reusable
}
