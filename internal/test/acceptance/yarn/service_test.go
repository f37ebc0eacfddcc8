package yarn

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/tfcli"
)

// shop is a Yarnfile as people write them, with settings that its components inherit.
func (f *fixture) shop() string {
	return fmt.Sprintf(`{
  "name": %q, "version": "1.0", "lifetime": "36000", "description": "a shop",
  "resource": {"memory": "48"},
  "configuration": {
    "env": {"REGION": "north", "RETRIES": 3},
    "properties": {"yarn.service.am-restart.max-attempts": 5},
    "files": [{"type": "TEMPLATE", "dest_file": "motd", "properties": {"content": "I am ${COMPONENT_INSTANCE_NAME}"}}]
  },
  "quicklinks": {"ui": "http://web-0.${SERVICE_NAME}.${USER}.example:8080/"},
  "components": [
    {"name": "web", "number_of_containers": 2, "launch_command": "sleep 1001", "dependencies": ["db"]},
    {"name": "db", "number_of_containers": 1, "launch_command": "sleep 2001", "resource": {"cpus": 2, "memory": "64"}}
  ]
}`, f.name)
}

// respelledShop means the same.
func (f *fixture) respelledShop() string {
	return fmt.Sprintf(`
name: %s
version: "1.0"
description: a shop
lifetime: 36000
queue: root.default
state: STABLE
configuration: {properties: {yarn.service.am-restart.max-attempts: "5"}}
quicklinks: {ui: "http://web-0.${SERVICE_NAME}.${USER}.example:8080/"}
components:
  - name: db
    number_of_containers: "1"
    launch_command: sleep 2001
    restart_policy: ALWAYS
    resource: {cpus: 2, memory: 64}
    configuration: &shared
      env: {RETRIES: "3", REGION: north}
      files: [{type: TEMPLATE, dest_file: motd, properties: {content: "I am ${COMPONENT_INSTANCE_NAME}"}}]
  - name: web
    number_of_containers: 2
    launch_command: sleep 1001
    dependencies: [db]
    quicklinks: []
    artifact: null
    run_privileged_container: false
    resource: {cpus: 1, memory: 48}
    configuration: *shared
`, f.name)
}

func TestAnUnchangedServiceIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.configure(service, f.shop(), quickWait)
	f.Apply()
	status := f.expectStatus(service, "deployed", "")
	f.expectEqual("counts", []int{3, 3, 0}, []int{status.Expected(), status.ReadyInstances, status.PendingInstances})
	f.expectEqual("master", []string{"running", f.applicationID(), f.yarn.User, "root.default", "1"},
		[]string{status.Master.State, status.Master.ID, status.Master.Attributes["user"], status.Master.Attributes["queue"], status.Master.Attributes["attempt"]})
	host := "web-0." + f.name + "." + f.yarn.User + ".example"
	f.expectEqual("endpoints", tfcli.Endpoints{"ui": {Host: host, Ports: []int{8080}, URL: "http://" + host + ":8080/"}}, f.Resource(service).Endpoints)
	processes := f.yarn.Processes(f.name)

	f.ExpectEmptyPlan("-refresh-only")
	f.configure(service, f.respelledShop(), quickWait)
	f.expectQuiet()
	f.expectRestarted(processes)

	t.Log("a flex from outside is drift")
	f.yarn.Send(http.MethodPut, f.path()+"/components/web", `{"number_of_containers": 1}`)
	f.Plan().ExpectWarning("components[name=web].number_of_containers")
	f.change(map[string]string{"web": "scale"})

	f.Destroy()
	if _, stored := f.yarn.Service(f.name); stored {
		t.Error("the service is still stored")
	}
}

func TestEachChangeCostsWhatThePlanSaid(t *testing.T) {
	f := newFixture(t)
	definition := f.shop()
	edit := func(pairs ...string) {
		definition = strings.NewReplacer(pairs...).Replace(definition)
		f.configure(service, definition, quickWait)
	}
	edit()
	f.Apply()
	id := f.applicationID()

	t.Log("counts, of a component and of the one it depends on, each sent once although an answer is lost")
	f.yarn.Intercept(loseFirstAnswer(http.MethodPut, f.path()))
	writes := len(f.yarn.Writes())
	edit(`"number_of_containers": 2`, `"number_of_containers": 3`, `"number_of_containers": 1`, `"number_of_containers": 2`)
	f.change(map[string]string{"web": "scale", "db": "scale"})
	f.expectEqual("ready and flexes", []int{5, 2}, []int{f.Resource(service).Status.ReadyInstances, len(f.yarn.Writes()) - writes})

	t.Log("a command, under the same version")
	edit("sleep 1001", "sleep 1002")
	if f.Plan().Change(service).Unknown("endpoints") {
		t.Error("a new command made the endpoints unknown")
	}
	f.change(map[string]string{"web": "restart"}, "web-0", "web-1", "web-2")

	t.Log("a shared variable and a count at once")
	edit(`"REGION": "north", `, "", `"number_of_containers": 3`, `"number_of_containers": 1`)
	f.change(map[string]string{"web": "restart", "db": "restart"}, "web-0", "db-0", "db-1")

	t.Log("labels and the lifetime")
	edit(`"1.0"`, `"2.0"`, "8080", "9090", "36000", "72000")
	f.change(map[string]string{"web": "update", "db": "update"})
	stored, _ := f.yarn.Service(f.name)
	version, _, marked := strings.Cut(stored.Version, "-q")
	f.expectEqual("version", "2.0", version)
	f.expectEqual("the mark of changed quicklinks", true, marked)
	f.expectEqual("ports", []int{9090}, f.Resource(service).Endpoints["ui"].Ports)
	var remaining struct{ Lifetime int }
	if f.yarn.Get(f.path(), &remaining); remaining.Lifetime < 71000 {
		t.Errorf("the lifetime is %d", remaining.Lifetime)
	}

	t.Log("a restart trigger")
	f.configure(service, definition, quickWait, `restart_triggers = { run = "2" }`)
	f.change(map[string]string{"web": "restart", "db": "restart"}, "web-0", "db-0", "db-1")
	f.expectEqual("application", id, f.applicationID())

	t.Log("a new master loads what the upgrades and flexes have stored")
	processes := f.yarn.Processes(f.name)
	f.yarn.KillMaster(id)
	f.expectQuiet()
	f.yarn.AwaitService(f.name, "STABLE")
	f.expectQuiet()
	f.expectEqual("attempt", "2", f.expectStatus(service, "deployed", "").Master.Attributes["attempt"])
	f.expectRestarted(processes)

	t.Log("a size")
	edit(`"64"`, `"80"`)
	f.replace(service, "components[name=db].resource.memory", "ZooKeeper")
	if f.applicationID() == id {
		t.Error("the service was not launched anew")
	}
}

func TestARefusedCreateLeavesNothingStored(t *testing.T) {
	f := newFixture(t)
	// YARN reads this property only after it has stored the Yarnfile.
	f.configure(service, f.yarnfile(component("web", 1, sleep), `"configuration": {"properties": {"yarn.service.am-restart.max-attempts": "many"}}`))
	f.ApplyFails("For input string", "am-restart.max-attempts")
	f.configure(service, f.yarnfile(component("web", 1, sleep), `"queue": "absent"`))
	f.ApplyFails("unknown queue")
	if _, stored := f.yarn.Service(f.name); stored || len(f.State()) > 0 {
		t.Errorf("stored: %v, state: %v", stored, f.State())
	}

	f.yarn.Send(http.MethodPost, "/app/v1/services", f.yarnfile(component("web", 1, sleep), `"state": "STOPPED"`))
	f.ApplyFails("already exists", "import", f.name)
	if _, stored := f.yarn.Service(f.name); !stored {
		t.Error("someone else's stored service was deleted")
	}
}
