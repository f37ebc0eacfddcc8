package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// YARNService is a service as the Services API shows it.
type YARNService struct {
	ID, State, Version string
	Components         []struct {
		Name       string
		Command    string `json:"launch_command"`
		Count      int    `json:"number_of_containers"`
		Containers []struct {
			ID, State, IP string
			Instance      string `json:"component_instance_name"`
		}
	}
}

// YARNApplication is an application as the ResourceManager shows it.
type YARNApplication struct {
	ID, Name, State, FinalStatus, Diagnostics, AMContainerLogs string
}

// StoredYarnfile is the path of the file that the Services API reads before it does anything for a service.
func (y *YARNCluster) StoredYarnfile(name string) string {
	return filepath.Join(y.layout.Dir, "home", "services", name, name+".json")
}

// Service returns a stored service, and reports whether there is one.
func (y *YARNCluster) Service(name string) (YARNService, bool) {
	y.t.Helper()
	var status int
	var answer string
	// The server answers 500 while it is writing the service's file.
	Eventually(y.t, "an answer about "+name, func() bool {
		status, answer = y.Call(http.MethodGet, "/app/v1/services/"+name, "")
		return status == http.StatusOK || status == http.StatusNotFound
	})
	var service YARNService
	y.check(json.Unmarshal([]byte(answer), &service))
	return service, status == http.StatusOK
}

// AwaitService returns a service once it is in a state.
func (y *YARNCluster) AwaitService(name, state string) YARNService {
	y.t.Helper()
	return y.awaitService(name, "be "+state, func(service YARNService) bool { return service.State == state })
}

// AwaitMaster returns a service once its master answers, or has failed for good.
func (y *YARNCluster) AwaitMaster(name string) YARNService {
	y.t.Helper()
	return y.awaitService(name, "have a master", func(service YARNService) bool { return len(service.Components) > 0 || service.State == "FAILED" })
}

// AwaitUpgrade returns once a version runs. YARN calls a service stable again before its containers are ready and have an address.
func (y *YARNCluster) AwaitUpgrade(name, version string) {
	y.t.Helper()
	y.awaitService(name, "run version "+version, func(service YARNService) bool {
		for _, component := range service.Components {
			for _, container := range component.Containers {
				if container.State != "READY" || container.IP == "" {
					return false
				}
			}
		}
		return service.State == "STABLE" && service.Version == version
	})
}

func (y *YARNCluster) awaitService(name, what string, done func(YARNService) bool) YARNService {
	y.t.Helper()
	var service YARNService
	Eventually(y.t, name+" to "+what, func() bool {
		service = YARNService{}
		_, answer, err := y.api.call(http.MethodGet, "/app/v1/services/"+name, "")
		return err == nil && json.Unmarshal(answer, &service) == nil && done(service)
	})
	return service
}

// Processes returns the container and process id of each of a service's instances, by instance name.
// An upgrade keeps a container's id, so only the process tells of a restart.
func (y *YARNCluster) Processes(name string) map[string]string {
	y.t.Helper()
	service, _ := y.Service(name)
	processes := map[string]string{}
	for _, component := range service.Components {
		for _, container := range component.Containers {
			if container.State == "SUCCEEDED" {
				continue
			}
			processes[container.Instance] = fmt.Sprintf("%s/%d", container.ID, y.pid(service.ID, container.ID))
		}
	}
	return processes
}

// pid waits, because a master calls a container ready before its process has started.
func (y *YARNCluster) pid(application, container string) (pid int) {
	y.t.Helper()
	Eventually(y.t, "the process of "+container, func() bool {
		var err error
		pid, err = readPID(filepath.Join(y.layout.Dir, "node", "nmPrivate", application, container, container+".pid"))
		return err == nil
	})
	return pid
}

// Applications returns the user's applications that the ResourceManager remembers, oldest first.
func (y *YARNCluster) Applications() []YARNApplication {
	y.t.Helper()
	var list struct {
		Apps struct{ App []YARNApplication }
	}
	y.Get("/ws/v1/cluster/apps?deSelects=resourceRequests,resourceInfo&user="+y.User, &list)
	slices.SortFunc(list.Apps.App, func(a, b YARNApplication) int { return strings.Compare(a.ID, b.ID) })
	return list.Apps.App
}

// Application returns an application, which is empty if the ResourceManager has forgotten it.
func (y *YARNCluster) Application(id string) YARNApplication {
	y.t.Helper()
	var answer struct{ App YARNApplication }
	y.Get("/ws/v1/cluster/apps/"+id, &answer)
	return answer.App
}

// Kill kills an application as `yarn application -kill` would, and returns once it has ended.
func (y *YARNCluster) Kill(id, message string) {
	y.t.Helper()
	y.Send(http.MethodPut, "/ws/v1/cluster/apps/"+id+"/state", fmt.Sprintf(`{"state": "KILLED", "diagnostics": %q}`, message))
	Eventually(y.t, id+" to end", func() bool { return y.Application(id).ended() })
}

func (a YARNApplication) ended() bool {
	return slices.Contains([]string{"", "FINISHED", "FAILED", "KILLED"}, a.State)
}

func (y *YARNCluster) killApplications() {
	for _, application := range y.Applications() {
		if !application.ended() {
			y.Call(http.MethodPut, "/ws/v1/cluster/apps/"+application.ID+"/state", `{"state": "KILLED"}`)
		}
	}
}

// KillMaster kills the process of an application's master, and returns once the ResourceManager has noticed.
func (y *YARNCluster) KillMaster(id string) {
	y.t.Helper()
	logs := y.Application(id).AMContainerLogs
	y.check(syscall.Kill(-y.pid(id, filepath.Base(filepath.Dir(logs))), syscall.SIGKILL))
	Eventually(y.t, "the master of "+id+" to be missed", func() bool {
		application := y.Application(id)
		return application.AMContainerLogs != logs || application.ended()
	})
}

// SubmitRejected adds an ended application to the ResourceManager's history, at no cost: its queue does not exist.
func (y *YARNCluster) SubmitRejected() {
	y.t.Helper()
	var fresh struct {
		ID string `json:"application-id"`
	}
	y.check(json.Unmarshal([]byte(y.Send(http.MethodPost, "/ws/v1/cluster/apps/new-application", "")), &fresh))
	y.Send(http.MethodPost, "/ws/v1/cluster/apps", fmt.Sprintf(`{"application-id": %q, "queue": "absent"}`, fresh.ID))
}

// Job returns a submission of Hadoop's distributed shell, which runs a command in one container.
func (y *YARNCluster) Job(name, command string) string {
	y.t.Helper()
	// The distributed shell's master reads the command from a local resource, in Java's readUTF format.
	dir, err := os.MkdirTemp(filepath.Join(y.layout.Dir, y.User), "job-")
	y.check(err)
	script := filepath.Join(dir, "command")
	y.check(os.WriteFile(script, append([]byte{byte(len(command) >> 8), byte(len(command))}, command...), 0o644))
	file, err := os.Stat(script)
	y.check(err)
	master := "$JAVA_HOME/bin/java " + y.layout.JavaOptions() + " -Xmx128m " +
		"org.apache.hadoop.yarn.applications.distributedshell.ApplicationMaster --container_memory 64 --num_containers 1 " +
		"1><LOG_DIR>/AppMaster.stdout 2><LOG_DIR>/AppMaster.stderr"
	return fmt.Sprintf(`{
  "application-name": %q,
  "application-type": "YARN",
  "max-app-attempts": 1,
  "resource": {"memory": 512, "vCores": 1},
  "am-container-spec": {
    "commands": {"command": %q},
    "environment": {"entry": [{"key": "CLASSPATH", "value": %q}]},
    "local-resources": {"entry": [{"key": "shellCommands", "value":
      {"resource": %q, "type": "FILE", "visibility": "APPLICATION", "size": %d, "timestamp": %d}}]}
  }
}`, name, master, y.layout.Classpath(), "file://"+script, file.Size(), file.ModTime().UnixMilli())
}
