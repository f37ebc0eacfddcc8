package marathonstandin

import (
	"slices"
	"time"
)

const brokenPath = "/broken"

type healthResult struct {
	Alive               bool    `json:"alive"`
	ConsecutiveFailures int     `json:"consecutiveFailures"`
	FirstSuccess        string  `json:"firstSuccess,omitempty"`
	InstanceID          string  `json:"instanceId"`
	LastSuccess         string  `json:"lastSuccess,omitempty"`
	LastFailure         string  `json:"lastFailure,omitempty"`
	LastFailureCause    *string `json:"lastFailureCause,omitempty"`

	checkedAt time.Time
}

func (i *instance) healthy() bool { return len(i.health) > 0 && !i.unhealthy() }

func (i *instance) unhealthy() bool {
	return slices.ContainsFunc(i.health, func(r healthResult) bool { return !r.Alive })
}

// checkHealth runs the checks that are due, and reports whether the task passes all that it has. Results are inherited
// from the instance's earlier tasks, as they are in Marathon.
func (s *Server) checkHealth(svc *service, i *instance) bool {
	checks := i.app.HealthChecks
	if len(checks) == 0 {
		return true
	}
	if !s.passed(i.startedAt, i.script.warmUp) {
		return false
	}
	if check := checks[0]; s.release == Version111 && len(checks) == 1 && !check.runByMarathon() && check.GracePeriodSeconds > 0 {
		if _, fails := healthFailure(check, i.script); fails {
			s.failOnAgent(svc, i, check)
			return false
		}
	}
	if i.health == nil {
		i.health = make([]healthResult, len(checks))
	}
	for n, check := range checks {
		result := &i.health[n]
		cause, fails := healthFailure(check, i.script)
		due := s.passed(result.checkedAt, seconds(check.IntervalSeconds))
		if !due && fails != result.Alive {
			continue
		}
		result.InstanceID, result.checkedAt = "instance ["+i.id+"]", s.now
		if !fails {
			result.Alive, result.ConsecutiveFailures, result.LastSuccess = true, 0, stamp(s.now)
			if result.FirstSuccess == "" {
				result.FirstSuccess = result.LastSuccess
			}
			continue
		}
		result.Alive, result.LastFailure, result.LastFailureCause = false, stamp(s.now), &cause
		if result.FirstSuccess == "" && !s.passed(i.startedAt, seconds(check.GracePeriodSeconds)) {
			continue
		}
		result.ConsecutiveFailures++
		if check.MaxConsecutiveFailures > 0 && result.ConsecutiveFailures >= check.MaxConsecutiveFailures {
			s.endTask(svc, i, taskKilled, killMessage(check, result))
			return false
		}
	}
	return i.healthy()
}

// failOnAgent plays a check that Mesos runs, as 1.11 showed it: no result during the grace period, then one that is not
// alive and counts nothing, then a kill that leaves no lastTaskFailure.
func (s *Server) failOnAgent(svc *service, i *instance, check healthCheck) {
	if s.passed(i.startedAt, seconds(check.GracePeriodSeconds)) {
		i.health = []healthResult{{InstanceID: "instance [" + i.id + "]"}}
	}
	if most := check.MaxConsecutiveFailures; most > 0 && s.passed(i.startedAt, seconds(check.GracePeriodSeconds+(most-1)*check.IntervalSeconds)) {
		s.endTask(svc, i, taskKilled, "")
	}
}

// killMessage is empty for the first kills by a check that Mesos runs: Marathon records none until it adds its own.
func killMessage(check healthCheck, result *healthResult) string {
	if !check.runByMarathon() && result.ConsecutiveFailures <= check.MaxConsecutiveFailures+1 {
		return ""
	}
	return "Task was killed since health check failed. Reason: " + *result.LastFailureCause
}

func healthFailure(check healthCheck, script script) (cause string, fails bool) {
	switch {
	case check.runByMarathon() && check.lacksPort():
		return "UnsupportedOperationException: Health check failed: unable to get the task's effectivePort", true
	case !script.neverHealthy && check.Path != brokenPath:
		return "", false
	case check.runByMarathon():
		return "500 Internal Server Error", true
	}
	return "", true
}

type readinessResult struct {
	Name         string             `json:"name"`
	TaskID       string             `json:"taskId"`
	Ready        bool               `json:"ready"`
	LastResponse *readinessResponse `json:"lastResponse,omitempty"`
}

type readinessResponse struct {
	Status      int    `json:"status"`
	ContentType string `json:"contentType"`
	Body        string `json:"body"`
}

func (i *instance) failsReadiness() bool {
	return slices.ContainsFunc(i.app.ReadinessChecks, func(c readinessCheck) bool { return c.Path == brokenPath })
}

// readinessResults exist only while a deployment runs.
func (s *Server) readinessResults(svc *service) []readinessResult {
	results := []readinessResult{}
	if svc.app == nil || len(s.deploymentsOf(svc.id)) == 0 {
		return results
	}
	for _, i := range svc.instances {
		if i.state != taskRunning || i.app.Version != svc.app.Version || (len(i.app.HealthChecks) > 0 && !i.healthy()) {
			continue
		}
		for _, check := range i.app.ReadinessChecks {
			result := readinessResult{Name: check.Name, TaskID: i.taskID(), Ready: !i.failsReadiness()}
			if check.PreserveLastResponse && !result.Ready {
				result.LastResponse = &readinessResponse{Status: 500, Body: "no"}
			}
			results = append(results, result)
		}
	}
	return results
}
