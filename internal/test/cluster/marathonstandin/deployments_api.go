package marathonstandin

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

type deploymentRef struct {
	ID string `json:"id"`
}

type deploymentView struct {
	ID             string       `json:"id"`
	Version        string       `json:"version"`
	AffectedApps   []string     `json:"affectedApps"`
	AffectedPods   []string     `json:"affectedPods"`
	Steps          []stepView   `json:"steps"`
	CurrentActions []actionView `json:"currentActions"`
	CurrentStep    int          `json:"currentStep"`
	TotalSteps     int          `json:"totalSteps"`
}

type stepView struct {
	Actions []actionView `json:"actions"`
}

type actionView struct {
	Action    string            `json:"action"`
	App       string            `json:"app,omitempty"`
	Pod       string            `json:"pod,omitempty"`
	Readiness []readinessResult `json:"readinessCheckResults,omitzero"`
}

// recoveryTime is how long a new leader takes to load the running deployments.
const recoveryTime = 400 * time.Millisecond

func (s *Server) listedDeployments() []*deployment {
	if s.now.Sub(s.electedAt) < s.scaled(recoveryTime) {
		return nil
	}
	return s.deployments
}

func (s *Server) listDeployments(*http.Request) answer {
	views := []deploymentView{}
	for _, d := range s.listedDeployments() {
		view := deploymentView{
			ID: d.id, Version: d.version, AffectedApps: []string{}, AffectedPods: []string{},
			CurrentStep: d.step + 1, TotalSteps: len(d.steps),
		}
		for _, id := range slices.Sorted(maps.Keys(d.before)) {
			if cmp.Or(d.before[id], s.stored(id)).isPod() {
				view.AffectedPods = append(view.AffectedPods, id)
			} else {
				view.AffectedApps = append(view.AffectedApps, id)
			}
		}
		show := func(a *action, readiness []readinessResult) actionView {
			if slices.Contains(view.AffectedPods, a.service.id) {
				return actionView{Action: strings.Replace(a.kind, "Application", "Pod", 1), Pod: a.service.id, Readiness: readiness}
			}
			return actionView{Action: a.kind, App: a.service.id, Readiness: readiness}
		}
		for _, step := range d.steps {
			var actions []actionView
			for _, a := range step {
				actions = append(actions, show(a, nil))
			}
			view.Steps = append(view.Steps, stepView{actions})
		}
		for _, a := range d.steps[d.step] {
			view.CurrentActions = append(view.CurrentActions, show(a, s.readinessResults(a.service)))
		}
		views = append(views, view)
	}
	return reply(http.StatusOK, views)
}

func (s *Server) deploymentsOf(id string) []deploymentRef {
	refs := []deploymentRef{}
	for _, d := range s.listedDeployments() {
		if d.affects(id) {
			refs = append(refs, deploymentRef{d.id})
		}
	}
	return refs
}

// cancelDeployment reverts a deployment. With force it only stops the work, and the new definition stays.
func (s *Server) cancelDeployment(r *http.Request) answer {
	index := slices.IndexFunc(s.deployments, func(d *deployment) bool { return d.id == r.PathValue("id") })
	if index < 0 {
		return refuse(http.StatusNotFound, "DeploymentPlan %s does not exist", r.PathValue("id"))
	}
	d := s.deployments[index]
	s.deployments = slices.Delete(s.deployments, index, index+1)
	if forced(r) {
		return answer{status: http.StatusAccepted}
	}
	var changes []change
	var version string
	if s.release == Version111 {
		version = stamp(cmp.Or(s.electedAt, s.startedAt)) // as recorded: the time at which the leader started
	}
	for _, id := range slices.Sorted(maps.Keys(d.before)) {
		changes = append(changes, change{id: id, to: d.before[id].clone(), version: version})
	}
	return s.deploy(http.StatusOK, changes, true)
}

func forced(r *http.Request) bool { return r.URL.Query().Get("force") == "true" }

// deploy commits changes and answers with the deployment.
func (s *Server) deploy(status int, changes []change, force bool) answer {
	d, refused := s.commit(changes, force)
	if refused != nil {
		return *refused
	}
	result := reply(status, map[string]string{"version": d.version, "deploymentId": d.id})
	result.headers["Marathon-Deployment-Id"] = d.id
	return result
}
