package release

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// The commands of a kept app's releases. Kept states hold these and the definitions below, so neither may change.
const (
	firstGood  = "sleep 1111"
	secondGood = "sleep 2222"
	firstBad   = "exit 3"
	secondBad  = "exit 4"
)

// keptApp is one app on a test server, in a workspace of its own.
type keptApp struct {
	*tfcli.Workspace
	t                     *testing.T
	resourceType, address string

	definition func(command string) string
	importID   func() string
	// commands lists the command of each workload that the server holds.
	commands  func() []string
	instances func() []string
	writes    func() int
	// runValues maps a fixed text, which kept files hold, to the value that it stands for in this run.
	runValues func() map[string]string
}

func newKeptApp(t *testing.T, resourceType string) *keptApp {
	t.Helper()
	a := &keptApp{t: t, resourceType: resourceType, address: "appdeploy_" + resourceType + ".kept"}
	providerBlock := map[string]func() string{
		"kubernetes_app": a.onKubernetes, "marathon_app": a.onMarathon, "yarn_app": a.asYARNService, "yarn_job": a.asYARNJob,
	}[resourceType]()
	a.Workspace = tfcli.New(t)
	a.Write("provider.tf", providerBlock)
	return a
}

func (a *keptApp) declare(definition string, arguments ...string) {
	// Marathon calls a task without a health check ready at once, so only time shows that it crashes.
	stableFor := map[string]string{"marathon_app": "2s", "yarn_app": "8s"}[a.resourceType]
	if stableFor == "" {
		stableFor = "0s"
	}
	a.Config(fmt.Sprintf("resource \"appdeploy_%s\" \"kept\" {\n  definition = %s\n  wait = { stable_for = %q, max_failures = 1 }\n%s}",
		a.resourceType, tfcli.Quote(definition), stableFor, strings.Join(append(arguments, ""), "\n")))
}

func (a *keptApp) expectCommands(want ...string) {
	a.t.Helper()
	if got := a.commands(); !slices.Equal(got, want) {
		a.t.Fatalf("the server holds the commands %q, want %q", got, want)
	}
}

// expectUntouchedBy fails the test if a step sends a write or replaces an instance.
func (a *keptApp) expectUntouchedBy(step func()) {
	a.t.Helper()
	writes, instances := a.writes(), a.instances()
	step()
	if now := a.instances(); a.writes() != writes || len(now) == 0 || !slices.Equal(now, instances) {
		a.t.Fatalf("%d writes arrived, and the instances went from %v to %v", a.writes()-writes, instances, now)
	}
}

func (a *keptApp) onKubernetes() string {
	k := cluster.Kubernetes(a.t)
	audit := k.Audit()
	deployments := func() []appsv1.Deployment {
		var list appsv1.DeploymentList
		k.Get("/apis/apps/v1/namespaces/"+k.Namespace+"/deployments", &list)
		return list.Items
	}
	a.definition = func(command string) string { return keptDeployment(k.Namespace, "api", 0, command) }
	a.importID = func() string { return "Deployment/" + k.Namespace + "/api" }
	a.commands = func() (commands []string) {
		for _, deployment := range deployments() {
			commands = append(commands, deployment.Spec.Template.Spec.Containers[0].Command[2])
		}
		return commands
	}
	a.instances = func() []string { return k.PodUIDs("app") }
	a.writes = func() int { return len(audit.Writes()) }
	a.runValues = func() map[string]string {
		return map[string]string{"kept-namespace": k.Namespace, "KEPTOWNERTOKEN00": deployments()[0].Annotations["appdeploy/owner"]}
	}
	return k.ProviderBlock()
}

func keptDeployment(namespace, name string, wave int, command string) string {
	probe := ""
	if strings.HasPrefix(command, "exit") {
		probe = `, readinessProbe: {exec: {command: ["false"]}}` // No wait may pass in the moment that the container runs.
	}
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[2]s, namespace: %[1]s, annotations: {appdeploy/wave: "%[3]d"}}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: %[4]q, command: [sh, -c, %[5]q]%[6]s}]
`, namespace, name, wave, cluster.Image, command, probe)
}

// inTwoWaves is a Kubernetes definition with a second Deployment, in a later wave.
func (a *keptApp) inTwoWaves(early, late string) string {
	return a.definition(early) + "---\n" + keptDeployment(strings.Split(a.importID(), "/")[1], "web", 1, late)
}

func (a *keptApp) onMarathon() string {
	server := marathonstandin.New(a.t, marathonstandin.Options{})
	live := func() struct{ Cmd, Version string } {
		var answer struct{ App struct{ Cmd, Version string } }
		_, body := server.Do(http.MethodGet, "/v2/apps/kept", "")
		if err := json.Unmarshal([]byte(body), &answer); err != nil {
			a.t.Fatal(err)
		}
		return answer.App
	}
	a.definition = func(command string) string { return fmt.Sprintf("{id: /kept, cmd: %s, cpus: 0.1, mem: 32}", command) }
	a.importID = func() string { return "/kept" }
	a.commands = func() []string { return []string{live().Cmd} }
	a.instances = func() []string { return server.TaskIDs("/kept") }
	a.writes = func() int { return len(server.Writes()) }
	a.runValues = func() map[string]string { return map[string]string{"2020-02-02T02:02:02.002Z": live().Version} }
	return marathonBlock(server)
}

func (a *keptApp) onYARN() (y *cluster.YARNCluster, name string) {
	y = cluster.YARN(a.t)
	name = y.Name("kept")
	a.writes = func() int { return len(y.Writes()) }
	a.runValues = func() map[string]string {
		return map[string]string{
			"kept-name": name, "kept-user": y.User,
			"1000000000000_0001": strings.TrimPrefix(lastApplication(y).ID, "application_"),
		}
	}
	return y, name
}

func lastApplication(y *cluster.YARNCluster) cluster.YARNApplication {
	applications := y.Applications()
	return applications[len(applications)-1]
}

func (a *keptApp) asYARNService() string {
	y, name := a.onYARN()
	// Without a readiness check YARN finishes a bad upgrade, and only a replace leads away from it.
	a.definition = func(command string) string {
		return fmt.Sprintf(`name: %s
version: %q
components:
  - {name: web, number_of_containers: 1, launch_command: %s, resource: {memory: "32"},
     configuration: {properties: {yarn.service.default-readiness-check.enabled: "true"}}}
`, name, strings.Fields(command)[1], command)
	}
	a.importID = func() string { return name }
	a.commands = func() []string { return []string{y.AwaitMaster(name).Components[0].Command} }
	a.instances = func() []string { return slices.Sorted(maps.Values(y.Processes(name))) }
	return y.ProviderBlock()
}

// jobRunValues finds the parts of a submission that name the test cluster's files.
var jobRunValues = map[string]*regexp.Regexp{
	"-Dkept.options":      regexp.MustCompile(`bin/java (.*) -Xmx128m`),
	"/kept/classpath":     regexp.MustCompile(`"CLASSPATH", "value": "(.*?)"`),
	"file:///kept/script": regexp.MustCompile(`"resource": "(file:.*?)"`),
	"1000000000002":       regexp.MustCompile(`"timestamp": (\d+)`),
}

func (a *keptApp) asYARNJob() string {
	y, name := a.onYARN()
	submissions := map[string]string{
		firstGood:  y.Job(name+" "+firstGood, firstGood),
		secondGood: y.Job(name+" "+secondGood, secondGood),
		firstBad:   fmt.Sprintf("{application-name: %s %s, max-app-attempts: 1, resource: {memory: 64}, am-container-spec: {commands: [%[2]s]}}", name, firstBad),
	}
	live := func() []cluster.YARNApplication {
		return slices.DeleteFunc(y.Applications(), func(application cluster.YARNApplication) bool { return application.FinalStatus != "UNDEFINED" })
	}
	a.definition = func(command string) string { return submissions[command] }
	a.importID = func() string { return lastApplication(y).ID }
	// YARN never shows a submission, so a job has its command in its name.
	a.commands = func() (commands []string) {
		for _, application := range live() {
			commands = append(commands, strings.TrimPrefix(application.Name, name+" "))
		}
		return commands
	}
	a.instances = func() (ids []string) {
		for _, application := range live() {
			ids = append(ids, application.ID)
		}
		return ids
	}
	shared := a.runValues
	a.runValues = func() map[string]string {
		values := shared()
		for fixed, pattern := range jobRunValues {
			values[fixed] = pattern.FindStringSubmatch(submissions[firstGood])[1]
		}
		return values
	}
	return y.ProviderBlock()
}
