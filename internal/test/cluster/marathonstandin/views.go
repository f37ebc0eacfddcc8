package marathonstandin

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// embeds joins the parts that a request asks for, whatever their prefix, with those that its route always gives.
func embeds(r *http.Request, always ...string) map[string]bool {
	embedded := map[string]bool{}
	for _, name := range append(always, r.URL.Query()["embed"]...) {
		embedded[name[strings.LastIndex(name, ".")+1:]] = true
	}
	if embedded["failures"] {
		embedded["tasks"], embedded["lastTaskFailure"] = true, true
	}
	if embedded["tasks"] {
		embedded["deployments"] = true
	}
	return embedded
}

func (s *Server) viewApp(svc *service, embedded map[string]bool) tree {
	view := s.printApp(svc.app)
	if embedded["counts"] {
		maps.Copy(view, convert[tree](countTasks(svc.instances)))
	}
	if embedded["deployments"] {
		view["deployments"] = s.deploymentsOf(svc.id)
	}
	if embedded["readiness"] && s.release != Version015 {
		view["readinessCheckResults"] = s.readinessResults(svc)
	}
	if embedded["tasks"] {
		view["tasks"] = s.viewTasks(svc)
	}
	if embedded["lastTaskFailure"] && svc.lastFailure != nil {
		view["lastTaskFailure"] = svc.lastFailure
	}
	if embedded["taskStats"] {
		key := "taskStats"
		if s.release == Version111 {
			key = "tasksStats"
		}
		view[key] = s.taskStats(svc)
	}
	return view
}

type taskCounts struct {
	Staged    int `json:"tasksStaged"`
	Running   int `json:"tasksRunning"`
	Healthy   int `json:"tasksHealthy"`
	Unhealthy int `json:"tasksUnhealthy"`
}

// countTasks counts a starting task as neither staged nor running.
func countTasks(instances []*instance) taskCounts {
	var counts taskCounts
	for _, i := range instances {
		switch i.state {
		case taskStaging:
			counts.Staged++
		case taskRunning:
			counts.Running++
		}
		switch {
		case !i.alive():
		case i.healthy():
			counts.Healthy++
		case i.unhealthy():
			counts.Unhealthy++
		}
	}
	return counts
}

type taskView struct {
	AppID        string         `json:"appId"`
	Health       []healthResult `json:"healthCheckResults"`
	Host         string         `json:"host"`
	ID           string         `json:"id"`
	IPAddresses  []labels       `json:"ipAddresses"`
	Ports        []int          `json:"ports"`
	ServicePorts []int          `json:"servicePorts"`
	SlaveID      string         `json:"slaveId"`
	State        string         `json:"state,omitempty"`
	StagedAt     string         `json:"stagedAt,omitempty"`
	StartedAt    string         `json:"startedAt,omitempty"`
	Version      string         `json:"version,omitempty"`
	Role         string         `json:"role,omitempty"`
	LocalVolumes []labels       `json:"localVolumes,omitzero"`
}

func (s *Server) viewTasks(svc *service) []taskView {
	views := []taskView{}
	for _, i := range svc.instances {
		// 0.15 forgets a task as it ends. Later releases list it until its instance is launched again.
		if i.alive() || (i.state != "" && s.release != Version015) {
			views = append(views, s.viewTask(svc, i))
		}
	}
	return views
}

func (s *Server) viewTask(svc *service, i *instance) taskView {
	view := taskView{
		AppID: svc.id, Health: append([]healthResult{}, i.health...), Host: i.agent.host, ID: i.taskID(),
		IPAddresses: []labels{{"ipAddress": i.agent.host, "protocol": "IPv4"}},
		Ports:       []int{}, ServicePorts: []int{}, SlaveID: i.agent.id,
	}
	if i.alive() {
		view.Ports, view.Version = i.ports, i.app.Version
		view.StagedAt, view.StartedAt = stamp(i.stagedAt), stampIfSet(i.startedAt)
	}
	if s.release == Version015 {
		return view
	}
	if s.hasRoles() {
		view.Role = i.role
	}
	view.State, view.LocalVolumes = i.state, []labels{}
	for _, v := range i.app.persistentVolumes() {
		name, _, _ := strings.Cut(i.id, ".instance-")
		view.LocalVolumes = append(view.LocalVolumes, labels{
			"runSpecId": svc.id, "containerPath": v.ContainerPath, "uuid": i.volumeID,
			"persistenceId": name + "#" + v.ContainerPath + "#" + i.volumeID,
		})
	}
	return view
}

type taskStats struct {
	Counts   map[string]int     `json:"counts"`
	LifeTime map[string]float64 `json:"lifeTime,omitzero"`
}

func (s *Server) taskStats(svc *service) map[string]map[string]taskStats {
	info := svc.app.VersionInfo
	all := map[string]map[string]taskStats{}
	for name, belongs := range map[string]func(*instance) bool{
		"startedAfterLastScaling": func(i *instance) bool { return i.app.Version >= info.LastScalingAt },
		"withLatestConfig":        func(i *instance) bool { return i.app.Version >= info.LastConfigChangeAt },
		"withOutdatedConfig":      func(i *instance) bool { return i.app.Version < info.LastConfigChangeAt },
		"totalSummary":            func(*instance) bool { return true },
	} {
		members := slices.DeleteFunc(slices.Clone(svc.instances), func(i *instance) bool { return i.queued() || !belongs(i) })
		if counts := countTasks(members); len(members) > 0 {
			all[name] = map[string]taskStats{"stats": {
				Counts:   map[string]int{"staged": counts.Staged, "running": counts.Running, "healthy": counts.Healthy, "unhealthy": counts.Unhealthy},
				LifeTime: s.lifeTime(members),
			}}
		}
	}
	return all
}

func (s *Server) lifeTime(instances []*instance) map[string]float64 {
	var ages []float64
	var total float64
	for _, i := range instances {
		if !i.startedAt.IsZero() {
			ages = append(ages, s.now.Sub(i.startedAt).Seconds())
			total += ages[len(ages)-1]
		}
	}
	if len(ages) == 0 {
		return nil
	}
	slices.Sort(ages)
	return map[string]float64{"averageSeconds": total / float64(len(ages)), "medianSeconds": ages[len(ages)/2]}
}
