package marathon

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const podAddress = "appdeploy_marathon_pod.pod"

// pod returns a pod of two containers in YAML's flow style, with more fields for the second and for the whole.
func pod(command, container, fields string) string {
	return fmt.Sprintf(`{id: $G/pod, containers: [{name: side, resources: {cpus: 0.1}, exec: {command: {shell: sleep 600}}},
  {name: web, resources: {cpus: 0.1}, exec: {command: {shell: %q}}, %s}], %s}`, command, container, fields)
}

func podResource(definition string, arguments ...string) string {
	return strings.Replace(resource("pod", definition, arguments...), "appdeploy_marathon_app", "appdeploy_marathon_pod", 1)
}

func (s *site) podInstances() []string { return s.standin.TaskIDs(s.group + "/pod") }

func TestEachChangeOfAPodCostsWhatThePlanSays(t *testing.T) {
	s := standIn(t, newest)
	s.Write("variables.tf", `variable "password" { ephemeral = true }`)
	const two = "scaling: {kind: fixed, instances: 2}, "
	for i, step := range []struct {
		command, fields, trigger, action string
		kept                             int
	}{
		{"serve", "", "1", "create", 0},
		{"serve", two, "1", "scale", 1},
		{"serve", two + "scheduling: {killSelection: OLDEST_FIRST}", "1", "update", 2},
		{"serve", two, "2", "restart", 0},
		{"serve", "", "2", "scale", 1},
		{"serve v2", "", "2", "restart", 0},
	} {
		// A new password without a new secrets_wo_version must not turn a scale into a restart.
		s.Setenv("TF_VAR_password", fmt.Sprint("password-", i))
		s.configure(podResource(pod(step.command, `environment: {LOGIN: "((secret.password))"}`, step.fields),
			"restart_triggers = { run = "+step.trigger+" }", "secrets_wo = { password = var.password }", "secrets_wo_version = 1"))
		before := s.podInstances()
		s.Plan().ExpectAction(podAddress, step.action)
		s.Apply()
		expect(t, step.action+": instances kept", kept(before, s.podInstances()), step.kept)
		expect(t, step.action+": writes", len(s.proxy.Writes()), i+1)
		expect(t, step.action+": state", s.Resource(podAddress).Status.State, "deployed")
	}
	s.ExpectEmptyPlan()
	s.Destroy()
	expect(t, "what is left", s.standin.AppIDs(), nil)
}

func TestAStablePodWhoseNewInstancesCrashIsNotDeployed(t *testing.T) {
	s := standIn(t, newest)
	const check = "healthCheck: {exec: {command: {shell: probe}}}"
	s.configure(podResource(pod("serve", check, "")))
	s.Apply()
	s.configure(podResource(pod("exit 3", check, "scheduling: {backoff: {backoff: 300}}"), "wait = { max_failures = 1 }"))
	s.ApplyFails("container web on", "exited with code 3", "1 outdated")

	s.Write("readers.tf", s.expand(`data "appdeploy_marathon_app" "pod" { name = "$G/pod" }
data "appdeploy_apps" "all" { platform = "marathon" }
output "listed" { value = data.appdeploy_apps.all.apps["$G/pod"].state }`))
	s.Refresh()
	var listed string
	s.Output("listed", &listed)
	read := s.Resource("data.appdeploy_marathon_app.pod")
	expect(t, "states", []string{listed, read.Status.State}, []string{"partial", "partial"})
	causes := map[string]string{}
	for _, instance := range read.Instances {
		for _, container := range instance.Containers {
			causes[fmt.Sprint(container.Name, " ", instance.Current)] = container.Cause
		}
	}
	expect(t, "causes", causes, map[string]string{"side false": "", "web false": "", "side true": "killed", "web true": "error"})
}

func TestThePodThatStopsTheLauncherIsRefusedAtPlan(t *testing.T) {
	s := standIn(t, newest)
	s.configure(podResource(pod("serve", "endpoints: [{name: http}]", "")))
	s.PlanFails("networks: is required", "stops launching")
	s.configure(podResource(pod("serve", "endpoints: [{name: http}]", "networks: [{mode: container/bridge}]")))
	s.PlanFails("containers[1].endpoints[0].containerPort", "stops launching")
	s.expectWrites()
}

func TestAResidentPodKeepsItsData(t *testing.T) {
	s := standIn(t, newest)
	resident := func(size int, arguments ...string) {
		s.configure(podResource(pod("serve", "volumeMounts: [{name: data, mountPath: data}]", fmt.Sprintf("volumes: [{name: data, persistent: {size: %d}}]", size)), arguments...))
	}
	resident(10)
	s.Apply()
	s.expectWrites("POST pods")
	resident(20)
	s.PlanFails("allow_data_loss")
	resident(20, "allow_data_loss = true")
	s.Plan().ExpectAction(podAddress, "recreate")
	s.Apply()
	s.expectWrites("DELETE pods$G/pod", "POST pods")
}

func TestQueryFindsPodsAndTheirDriftIsRepaired(t *testing.T) {
	s := standIn(t, newest)
	const byHand = `{"id": "$G/pod", "role": "$T", "containers": [{"name": "web", "resources": {"mem": %d}, "image": {"kind": "DOCKER", "id": "nginx"}}]}`
	s.outside(http.MethodPost, "/v2/pods", fmt.Sprintf(byHand, 64))
	s.outside(http.MethodPost, "/v2/apps", `{"id": "$G/plain-app", "cmd": "sleep 600", "instances": 0}`)
	s.configure(`output "same" {
  value = provider::appdeploy::equivalent("marathon_pod", "{id: /a, containers: [{name: a, resources: {}}]}", "{id: /a/, containers: [{name: a, resources: {cpus: 1}}]}")
}`)
	s.Write("find.tfquery.hcl", s.expand("list \"appdeploy_marathon_pod\" \"all\" {\nprovider = appdeploy\nconfig {\ngroup = \"$G\"\n}\n}"))
	s.Run("query", "-generate-config-out=generated.tf").ExpectExit(0).Expect("/pod").ExpectNot("plain-app")
	s.Apply().Expect("1 imported, 0 added, 0 changed", "same = true")
	s.expectWrites()

	s.outside(http.MethodPut, "/v2/pods$G/pod?force=true", fmt.Sprintf(byHand, 96))
	s.Plan().ExpectAction("appdeploy_marathon_pod.all_0", "restart")
}
