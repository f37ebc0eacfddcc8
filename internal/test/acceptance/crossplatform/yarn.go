package crossplatform

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
)

// yarn is what services and jobs share.
type yarn struct {
	program
	cluster *cluster.YARNCluster
	name    string
}

func newYARN(t *testing.T) yarn {
	started := cluster.YARN(t)
	return yarn{newProgram(t), started, started.Name("web")}
}

func (y yarn) upstream() faultproxy.Options { return faultproxy.Options{Upstream: y.cluster.Direct[0]} }

func (y yarn) settings(via *faultproxy.Proxy) string {
	return fmt.Sprintf("yarn = { endpoints = [%q], user = %q }", via.URL(), y.cluster.User)
}

func (y yarn) credential() string { return "" }

func (y yarn) arguments() string { return "" }

func (y yarn) dataSource(App) (Kind, string, string) { return YARNService, y.name, "" }

func (y yarn) live() []cluster.YARNApplication {
	return slices.DeleteFunc(y.cluster.Applications(), func(a cluster.YARNApplication) bool {
		return slices.Contains([]string{"FINISHED", "FAILED", "KILLED"}, a.State)
	})
}

type yarnService struct{ yarn }

func newYARNService(t *testing.T) yarnService { return yarnService{newYARN(t)} }

func (y yarnService) definition(app App) string {
	restartPolicy := "ALWAYS"
	if app.Behaviour == Complete {
		restartPolicy = "NEVER"
	}
	return fmt.Sprintf(`{"name": %q, "version": "1", "components": [{
  "name": "worker", "number_of_containers": %d, "launch_command": "sh %s %s", "restart_policy": %q,
  "resource": {"memory": "32"},
  "configuration": {"env": {"RELEASE": %q, "SECRET": %q}, "properties": {"yarn.service.default-readiness-check.enabled": "%t"}}
}]}`, y.name, app.Instances, y.path("app.sh"), app.Behaviour, restartPolicy, app.Release, app.Secret, app.Checked)
}

func (y yarnService) url() string { return "/app/v1/services/" + y.name }

func (y yarnService) see() Sighting {
	copies, running := len(y.live()), 0
	service, stored := y.cluster.Service(y.name)
	if stored {
		copies = max(copies, 1)
	}
	for _, component := range service.Components {
		for _, container := range component.Containers {
			if container.State == "READY" {
				running++
			}
		}
	}
	return y.record(copies, running)
}

func (y yarnService) scale(instances int) {
	y.cluster.Send(http.MethodPut, y.url()+"/components/worker", fmt.Sprintf(`{"number_of_containers": %d}`, instances))
}

func (y yarnService) remove() { y.cluster.Send(http.MethodDelete, y.url(), "") }

type yarnJob struct {
	yarn
	// submissions keeps each text, which names a file that is made anew every time.
	submissions map[App]string
}

func newYARNJob(t *testing.T) yarnJob { return yarnJob{newYARN(t), map[App]string{}} }

func (y yarnJob) definition(app App) string {
	if y.submissions[app] == "" {
		submission := y.cluster.Job(y.name, fmt.Sprintf("env RELEASE=%s sh %s %s", app.Release, y.path("app.sh"), app.Behaviour))
		// The distributed shell's master hands its containers only the variables that its arguments name.
		if app.Secret != "" {
			submission = strings.Replace(submission, "--num_containers", "--shell_env SECRET="+app.Secret+" --num_containers", 1)
		}
		y.submissions[app] = submission
	}
	return y.submissions[app]
}

func (y yarnJob) see() Sighting {
	live := y.live()
	running := slices.DeleteFunc(slices.Clone(live), func(a cluster.YARNApplication) bool { return a.State != "RUNNING" })
	return y.record(len(live), len(running))
}

func (y yarnJob) scale(int) { y.t.Fatal("a job has no count") }

func (y yarnJob) remove() {
	for _, application := range y.live() {
		y.cluster.Kill(application.ID, "killed by someone else")
	}
}
