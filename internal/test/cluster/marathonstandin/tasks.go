package marathonstandin

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	taskStaging     = "TASK_STAGING"
	taskStarting    = "TASK_STARTING"
	taskRunning     = "TASK_RUNNING"
	taskUnreachable = "TASK_UNREACHABLE"
	taskFailed      = "TASK_FAILED"
	taskFinished    = "TASK_FINISHED"
	taskKilled      = "TASK_KILLED"
	taskLost        = "TASK_LOST"
)

type goal int

const (
	goalRunning goal = iota
	goalParked       // stopped, but keeping its persistent volume
	goalGone
)

// instance is one slot of an app. Each launch into it is a new task.
type instance struct {
	id          string
	app         *app
	goal        goal
	incarnation int
	state       string // empty before the first launch
	agent       *agent
	ports       []int
	volumeID    string
	role        string // of its reservation, which outlasts a change of the app's
	script      script
	scriptWords string

	stagedAt, startedAt, retiredAt, unreachableAt time.Time

	health   []healthResult
	wasReady bool
}

func (i *instance) taskID() string { return fmt.Sprintf("%s._app.%d", i.id, i.incarnation) }

func (i *instance) alive() bool {
	return i.state == taskStaging || i.state == taskStarting || i.state == taskRunning || i.state == taskUnreachable
}

func (i *instance) queued() bool { return i.goal == goalRunning && !i.alive() }

// standing orders instances for a scale-down: those that do not run go first.
func (i *instance) standing() int {
	if i.state == taskRunning {
		return 1
	}
	return 0
}

func (svc *service) wanted() []*instance {
	return slices.DeleteFunc(slices.Clone(svc.instances), func(i *instance) bool { return i.goal != goalRunning })
}

func (svc *service) stopping() bool {
	return slices.ContainsFunc(svc.instances, func(i *instance) bool { return i.goal != goalRunning && i.alive() })
}

func (svc *service) expunge() {
	svc.instances = slices.DeleteFunc(svc.instances, func(i *instance) bool { return i.goal == goalGone && !i.alive() })
}

// schedule queues an instance, on a parked volume if there is one.
func (s *Server) schedule(svc *service, target *app) *instance {
	s.busy[svc.id] = svc
	for _, i := range svc.instances {
		if i.goal == goalParked && !i.alive() {
			i.app, i.goal, i.wasReady, i.health = target, goalRunning, false, nil
			return i
		}
	}
	name := strings.ReplaceAll(strings.TrimPrefix(svc.id, "/"), "/", "_")
	i := &instance{id: name + ".instance-" + newUUID(), app: target, volumeID: newUUID(), role: s.roleOf(target)}
	svc.instances = append(svc.instances, i)
	return i
}

func (s *Server) retire(svc *service, i *instance, to goal) {
	s.busy[svc.id] = svc
	if i.goal == goalRunning {
		i.retiredAt = s.now
	}
	i.goal = to
}

// runService moves a service's tasks on by one tick, and reports whether later ticks would change nothing.
func (s *Server) runService(svc *service) (settled bool) {
	settled = true
	for _, i := range svc.instances {
		if i.alive() && !s.runTask(svc, i) {
			settled = false
		}
	}
	svc.expunge()
	return s.matchOffers(svc) && settled
}

const (
	stagingTime = 75 * time.Millisecond
	stopTime    = 50 * time.Millisecond
	slowTime    = 2 * time.Second
)

func (s *Server) runTask(svc *service, i *instance) (settled bool) {
	if i.scriptWords != svc.script {
		i.script, i.scriptWords = readScript(svc, i), svc.script
	}
	script := i.script
	if i.goal != goalRunning {
		if s.passed(i.retiredAt, script.stopTime) {
			i.state = taskKilled
		}
		return false
	}
	switch i.state {
	case taskStaging:
		if s.passed(i.stagedAt, stagingTime) {
			i.state = taskStarting
		}
	case taskStarting:
		switch {
		case script.neverStarts:
			return true
		case !s.passed(i.stagedAt, stagingTime+script.startTime):
		case script.launchFailure != "":
			s.endTask(svc, i, taskFailed, script.launchFailure)
		default:
			i.state, i.startedAt = taskRunning, s.now
		}
	case taskRunning:
		return s.runStartedTask(svc, i)
	case taskUnreachable:
		strategy := i.app.unreachable()
		if strategy == nil {
			return true
		}
		// Mesos itself takes a while to give an agent up, even where Marathon would not wait.
		if s.passed(i.unreachableAt, max(seconds(strategy.InactiveAfterSeconds), slowTime)) {
			i.state = taskKilled
		}
	}
	return false
}

func (s *Server) runStartedTask(svc *service, i *instance) (settled bool) {
	end := i.script.end
	if end.state != "" && s.passed(i.startedAt, end.after) {
		if end.state == taskUnreachable {
			i.state, i.unreachableAt = taskUnreachable, s.now
		} else {
			s.endTask(svc, i, end.state, strings.ReplaceAll(end.message, hostPlaceholder, i.agent.host))
		}
		return false
	}
	healthy := s.checkHealth(svc, i)
	if healthy && !i.failsReadiness() {
		i.wasReady = true
	}
	return healthy && end.state == ""
}

type taskFailure struct {
	AppID     string `json:"appId"`
	Host      string `json:"host"`
	Message   string `json:"message"`
	State     string `json:"state"`
	TaskID    string `json:"taskId"`
	Timestamp string `json:"timestamp"`
	Version   string `json:"version"`
	SlaveID   string `json:"slaveId"`
}

// endTask leaves the instance queued for another launch. A message makes it the app's last failure.
func (s *Server) endTask(svc *service, i *instance, state, message string) {
	i.state = state
	if message != "" && svc.app != nil {
		svc.lastFailure = &taskFailure{svc.id, i.agent.host, message, state, i.taskID(), stamp(s.now), i.app.Version, i.agent.id}
	}
	if state != taskKilled {
		s.backOff(svc, i.app)
	}
}
