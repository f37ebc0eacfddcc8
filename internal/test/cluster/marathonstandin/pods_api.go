package marathonstandin

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

func (s *Server) servePods(r *http.Request) answer {
	if s.release == Version015 {
		return refuse(http.StatusInternalServerError, "URI not found")
	}
	name, resource, _ := strings.Cut(r.PathValue("id"), "::")
	resource, argument, _ := strings.Cut(resource, "/")
	id := canonicalID(name)
	switch svc := s.services[id]; {
	case r.Method == http.MethodPost && id == "/", r.Method == http.MethodPut:
		return s.writePod(r, id)
	case r.Method != http.MethodGet && r.Method != http.MethodDelete:
		return refuse(http.StatusMethodNotAllowed, "Method Not Allowed")
	case id == "/":
		return s.listPods(resource == "status")
	case !s.stored(id).isPod() && resource == "" && r.Method == http.MethodGet:
		return refuse(http.StatusNotFound, `{"message": "pod with %s does not exist"}`, id)
	case !s.stored(id).isPod(), argument != "" && resource == "versions" && !svc.versions[argument].isPod():
		return refuse(http.StatusNotFound, "Pod '%s' does not exist", id)
	case r.Method == http.MethodDelete && resource == "":
		deleted := s.deploy(http.StatusAccepted, []change{{id: id}}, forced(r))
		if deleted.status == http.StatusAccepted {
			deleted.body = nil
		}
		return deleted
	case r.Method == http.MethodDelete:
		return refuse(http.StatusNotImplemented, "The stand-in does not kill single instances of a pod.")
	case resource == "status":
		return reply(http.StatusOK, s.podStatus(svc))
	case resource == "versions" && argument == "":
		return reply(http.StatusOK, slices.Collect(maps.Keys(svc.versions)))
	case resource == "versions":
		return reply(http.StatusOK, s.printPod(svc.versions[argument]))
	default:
		return reply(http.StatusOK, s.printPod(svc.app))
	}
}

func (a *app) isPod() bool { return a != nil && a.Pod != nil }

func (s *Server) printPod(a *app) tree {
	pod := convert[tree](a.Pod)
	if pod["version"] = a.Version; s.hasRoles() {
		pod["role"] = s.roleOf(a)
	}
	return pod
}

func (s *Server) listPods(withStatus bool) answer {
	views := []tree{}
	for _, svc := range s.appsAndPods() {
		if svc.app.isPod() && withStatus {
			views = append(views, s.podStatus(svc))
		} else if svc.app.isPod() {
			views = append(views, s.printPod(svc.app))
		}
	}
	return reply(http.StatusOK, views)
}

func (s *Server) writePod(r *http.Request, id string) answer {
	body, refused := s.readObject(r)
	if refused != nil {
		return *refused
	}
	a, refused := s.readPod(body)
	switch {
	case refused != nil:
		return *refused
	case r.Method == http.MethodPut && a.ID != id:
		return refuse(http.StatusBadRequest, "'%s' does not match definition's id ('%s')", id, a.ID)
	case r.Method == http.MethodPost && s.stored(a.ID).isPod():
		return refuse(http.StatusConflict, "A pod with id [%s] already exists.", a.ID)
	}
	d, refused := s.commit([]change{{id: a.ID, to: a}}, forced(r))
	if refused != nil {
		return *refused
	}
	echo := s.printPod(a)
	echo["version"] = d.version // also where the pod keeps its own
	written := reply(http.StatusOK, echo)
	if written.headers["Marathon-Deployment-Id"] = d.id; r.Method == http.MethodPost {
		written.status, written.headers["Location"] = http.StatusCreated, s.nodes[s.leader].URL+a.ID
	}
	return written
}

// podStatus is STABLE once enough instances of any version are, as Marathon's is.
func (s *Server) podStatus(svc *service) tree {
	status := tree{"id": svc.id, "spec": s.printPod(svc.app), "status": "DEGRADED"}
	var instances, history []tree
	stable := 0
	for _, i := range svc.instances {
		if i.state == "" {
			continue
		}
		view, culprit := s.viewPodInstance(svc, i)
		if instances = append(instances, view); view["status"] == "STABLE" {
			stable++
		}
		if last := svc.lastFailure; last != nil && last.TaskID == i.taskID() && last.State != taskKilled {
			history = append(history, tree{
				"instanceID": i.id, "startedAt": stamp(i.stagedAt), "terminatedAt": last.Timestamp, "message": last.Message,
				"containers": []tree{{"containerId": i.containerID(culprit), "lastKnownState": "TaskFailed"}},
			})
		}
	}
	if stable >= svc.app.Instances {
		status["status"] = "STABLE"
	}
	for key, items := range map[string][]tree{"instances": instances, "terminationHistory": history} {
		if items != nil {
			status[key] = items
		}
	}
	return status
}

// containerID counts the reservation of a resident instance as its first launch.
func (i *instance) containerID(name string) string {
	if i.app.resident() {
		return fmt.Sprintf("%s.%s.%d", i.id, name, i.incarnation+1)
	}
	return fmt.Sprintf("%s.%s.%d", i.id, name, i.incarnation)
}

// viewPodInstance also names the container whose words script a failure, or else the first.
func (s *Server) viewPodInstance(svc *service, i *instance) (view tree, culprit string) {
	specs := convert[podSpec](i.app.Pod).Containers
	culprit = specs[max(0, slices.IndexFunc(specs, func(c podContainer) bool {
		return !c.finishes() && slices.ContainsFunc([]string{"exit ", "eat-memory", "no-such-"}, func(word string) bool { return strings.Contains(c.words(), word) })
	}))].Name
	status := cmp.Or(map[string]string{taskStarting: "STAGING", taskRunning: "STABLE", taskUnreachable: "DEGRADED"}[i.state], "PENDING")
	if i.state == taskRunning && len(i.app.HealthChecks) > 0 && !i.healthy() {
		status = "DEGRADED"
	} else if !i.alive() && i.goal != goalRunning {
		status = "TERMINAL"
	}
	var containers []tree
	for n, spec := range specs {
		state, conditions, endpoints := i.state, []tree{}, []tree{}
		if state == taskFailed && spec.Name != culprit {
			state = taskKilled
		} else if state == taskRunning && spec.finishes() && i.script.end.state != taskFinished {
			state = taskFinished
		}
		if spec.HealthCheck != nil && !i.startedAt.IsZero() {
			condition := tree{"name": "healthy", "value": "false", "reason": "health-unreported-by-mesos"}
			if state == taskRunning && i.healthy() {
				condition["value"], condition["reason"] = "true", "health-reported-by-mesos"
			}
			conditions = append(conditions, condition)
		}
		container := tree{"name": spec.Name, "status": state, "statusSince": stamp(cmp.Or(i.startedAt, i.stagedAt)), "conditions": conditions}
		if i.alive() && state != taskFinished {
			container["containerId"] = i.containerID(spec.Name)
			for m, e := range spec.Endpoints {
				if e.HostPort != nil {
					endpoints = append(endpoints, tree{"name": e.Name, "allocatedHostPort": cmp.Or(*e.HostPort, firstHostPort+10*n+m)})
				}
			}
		}
		container["endpoints"] = endpoints
		containers = append(containers, container)
	}
	return tree{
		"id": i.id, "status": status, "agentHostname": i.agent.host, "agentId": i.agent.id, "containers": containers,
		"networks": []tree{{"addresses": []string{i.agent.host}}}, "specReference": "/v2/pods" + svc.id + "::versions/" + i.app.Version,
	}, culprit
}
