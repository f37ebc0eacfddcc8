package kubernetes

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// tally counts requests by verb and resource, such as "patch deployments", and under "all".
type tally map[string]int

func (s *site) count(command func()) tally {
	audit, counts := s.Audit(), tally{}
	command()
	for _, request := range audit.Requests() {
		verb := request.Verb
		if strings.Contains(request.URI, "dryRun=") {
			verb = "dry-run"
		}
		counts[verb+" "+request.Resource]++
		counts["all"]++
	}
	s.t.Log(counts)
	return counts
}

func (s *site) expectAtMost(counts tally, kind string, most int) {
	s.t.Helper()
	if counts[kind] > most {
		s.t.Errorf("%q counts %d requests, want at most %d: %v", kind, counts[kind], most, counts)
	}
}

// fleet declares a resource for each app. NAME in the definition stands for app-0, app-1 and so on.
func (s *site) fleet(size int, definition string, arguments ...string) string {
	return fmt.Sprintf("resource \"appdeploy_kubernetes_app\" \"fleet\" {\ncount = %d\nnamespace = %q\ndefinition = replace(%s, \"NAME\", \"app-${count.index}\")\n%s\n}\n",
		size, s.Namespace, tfcli.Quote(definition), strings.Join(arguments, "\n"))
}

var idleApp = workload{name: "NAME", spec: "replicas: 0"}.String()

// parallelism is Terraform's default. So many resources are planned again before the provider can know that it is applying.
const parallelism = 10

func TestRequestsOfAFleet(t *testing.T) {
	s, apps := newSite(t), 30
	if cluster.Full() {
		apps = 100
	}
	s.tf.Config(s.ProviderBlock(), s.fleet(apps, idleApp))
	created := s.count(func() { s.tf.Apply() })
	expect(t, "the writes", created["patch deployments"], apps)
	s.expectAtMost(created, "dry-run deployments", apps+parallelism)
	s.expectAtMost(created, "list pods", 0)
	s.expectAtMost(created, "list replicasets", 0)
	s.tf.ExpectEmptyPlan("-refresh-only")

	reader := s.otherPipeline()
	reader.tf.Config(s.ProviderBlock(), fmt.Sprintf(
		"data \"appdeploy_kubernetes_app\" \"fleet\" {\ncount = %d\nnamespace = %q\nname = \"app-${count.index}\"\n}\n", apps, s.Namespace))
	read := s.count(func() { reader.tf.Apply() })
	// Events are listed again every few seconds, however many read them.
	s.expectAtMost(read, "all", 11+read["list events"])

	destroyed := s.count(func() { s.tf.Destroy() })
	expect(t, "the Events that record a deletion", destroyed["create events"], apps)
	expect(t, "the Deployments left", s.Kubectl("get", "deployments", "-o", "name"), "")
	// On a busy machine a run takes longer, and polls are added to these counts.
	if cluster.Full() {
		s.expectAtMost(created, "all", 320)
		s.expectAtMost(destroyed, "all", 320)
	}
}

func TestDestroyWaitsForThePodThatAScaleToZeroLeft(t *testing.T) {
	s := newSite(t)
	web := func(replicas string) string {
		return workload{name: "web", spec: "replicas: " + replicas, pod: "schedulerName: nobody"}.String()
	}
	s.deploy(web("1"), noWait)
	var pod string
	cluster.Eventually(t, "the pod", func() bool {
		pod = strings.TrimSpace(s.Kubectl("get", "pods", "-o", "name"))
		return pod != ""
	})
	s.Kubectl("patch", pod, "--type=merge", "-p", `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	s.deploy(web("0"), noWait, `timeouts = { delete = "15s" }`)
	cluster.Eventually(t, "the count to leave the pod out", func() bool {
		live := s.liveDeployment("web")
		return live.Status.ObservedGeneration == live.Generation && live.Status.Replicas == 0
	})
	s.tf.Run("destroy", "-auto-approve").ExpectExit(1).ExpectError("its pods have not all stopped")
	s.Kubectl("patch", pod, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
}

func TestRequestsOfOneChangeInALargeApp(t *testing.T) {
	s := newSite(t)
	objects := make([]string, 300)
	for i := range objects {
		objects[i] = configMap(fmt.Sprint("part-", i), "a")
	}
	s.configure(documents(objects...))
	// Each object has a dry run in each of Terraform's two plans, and one write.
	s.expectAtMost(s.count(func() { s.tf.Apply() }), "all", 3*len(objects)+10)

	objects[7] = configMap("part-7", "b")
	s.configure(documents(objects...))
	changed := s.count(func() { s.tf.Apply() })
	expect(t, "the writes", changed["patch configmaps"], 1)
	s.expectAtMost(changed, "all", 30)

	s.Send(http.MethodDelete, s.path("configmaps", "part-8"), "")
	s.Send(http.MethodPatch, s.path("configmaps", "part-9"), `{"data": {"VALUE": "theirs"}}`)
	expectObjects(t, s.tf.Plan().ExpectAction(address, "update").After.LastChange,
		map[string]string{s.key("ConfigMap", "part-8"): "update", s.key("ConfigMap", "part-9"): "update"})

	destroyed := s.count(func() { s.tf.Destroy() })
	expect(t, "the deletions", destroyed["delete configmaps"], len(objects)-1)
	s.expectAtMost(destroyed, "get configmaps", 10)
}

// In the tests below, the resource "first" makes the others begin once the provider has written, when it checks a create least.

func TestCreateRefusesWhatAppearedAfterThePlan(t *testing.T) {
	s := newSite(t)
	s.tf.Config(s.ProviderBlock(), s.resource("first", configMap("first", "ours")),
		s.fleet(2, idleApp, "depends_on = [appdeploy_kubernetes_app.first]"))
	s.tf.Plan()
	// The second differs in a field that cannot change, so the server has two reasons to refuse.
	s.Apply(documents(strings.ReplaceAll(idleApp, "NAME", "app-0"), strings.Replace(strings.ReplaceAll(idleApp, "NAME", "theirs"), "name: theirs", "name: app-1", 1)))
	s.tf.Run("apply", tfcli.PlanFile).ExpectExit(1).ExpectError(
		s.key("Deployment", "app-0")+" already exists", s.key("Deployment", "app-1")+" already exists", `id = "`+s.key("Deployment", "app-1")+`"`)
	expect(t, "resources in state", len(s.tf.State()), 1)
	for _, name := range []string{"app-0", "app-1"} {
		expect(t, "the owner of "+name, s.meta("deployments", name).Annotations["appdeploy/owner"], "")
	}
}

func TestOneOfTwoRacingCreatesWins(t *testing.T) {
	const apps = 20
	ours := newSite(t)
	theirs := ours.otherPipeline()
	pipelines := map[string]*site{"ours": ours, "theirs": theirs}
	for name, s := range pipelines {
		s.tf.Config(s.ProviderBlock(), s.resource("first", configMap(name, name)),
			s.fleet(apps, configMap("NAME", name), "depends_on = [appdeploy_kubernetes_app.first]"))
		s.tf.Plan()
	}
	race := []*tfcli.Process{ours.tf.StartApply(tfcli.PlanFile), theirs.tf.StartApply(tfcli.PlanFile)}
	for _, apply := range race {
		apply.Wait()
	}
	states := map[string]map[string]tfcli.Resource{"ours": ours.tf.State(), "theirs": theirs.tf.State()}
	for i := range apps {
		winner := fetch[corev1.ConfigMap](ours, "configmaps", fmt.Sprint("app-", i)).Data["VALUE"]
		for name, state := range states {
			_, has := state[fmt.Sprintf("appdeploy_kubernetes_app.fleet[%d]", i)]
			expect(t, fmt.Sprintf("app-%d in the state of %s", i, name), has, name == winner)
		}
	}
}

func TestServerChecksEveryAppOfAFleet(t *testing.T) {
	s := newSite(t)
	first := s.resource("first", configMap("first", "a"))
	invalid := workload{name: "NAME", spec: "replicas: 0, minReadySeconds: -1"}.String()
	s.tf.Config(s.ProviderBlock(), first, s.fleet(3, invalid))
	audit := s.Audit()
	s.tf.PlanFails("app-0", "app-1", "app-2", "minReadySeconds")
	audit.ExpectNoWrites()

	// A definition that is unknown at the first plan meets the server at apply.
	late := func(name, definition string) string {
		return fmt.Sprintf("resource \"appdeploy_kubernetes_app\" %q {\nnamespace = %q\ndefinition = \"${%s}# ${appdeploy_kubernetes_app.first.status.state}\"\n}\n",
			name, s.Namespace, tfcli.Quote(strings.ReplaceAll(definition, "NAME", name)))
	}
	s.tf.Config(s.ProviderBlock(), first, late("alone", invalid), late("pair", documents(configMap("pair", "a"), invalid)),
		late("warned", workload{name: "NAME", spec: "replicas: 0", pod: "nodeSelector: {beta.kubernetes.io/os: linux}"}.String()))
	s.tf.ApplyFails(s.key("Deployment", "alone"), s.key("Deployment", "pair"), "minReadySeconds").ExpectWarning("beta.kubernetes.io/os")
	expect(t, "a part of the refused app exists", s.exists("configmaps", "pair"), false)
	expect(t, "resources in state", len(s.tf.State()), 2)
}

func TestFleetNeedsNoListAndNoWatch(t *testing.T) {
	s := newSite(t)
	user := s.RestrictedUser(`[{apiGroups: ["", apps], resources: [configmaps, deployments], verbs: [get, create, patch, delete]}]`)
	configure := func(value string) {
		parts := make([]string, 10)
		for i := range parts {
			parts[i] = configMap(fmt.Sprint("part-", i), value)
		}
		s.tf.Config(user.ProviderBlock(), s.fleet(5, idleApp), s.resource("app", documents(parts...)))
	}
	configure("a")
	s.expectAtMost(s.count(func() { s.tf.Apply() }), "watch deployments", 1)
	configure("b")
	s.tf.Apply().Expect("0 added, 1 changed, 0 destroyed")
	s.tf.ExpectEmptyPlan()
	s.tf.Destroy()
	expect(t, "the Deployments left", s.Kubectl("get", "deployments", "-o", "name"), "")
}

func TestDestroySeesWhatChangedAfterItsSharedList(t *testing.T) {
	const apps = 6
	s := newSite(t)
	// A finalizer holds one app of the fleet, and the resource that the fleet depends on waits meanwhile.
	s.tf.Config(s.ProviderBlock(), s.resource("app", documents(configMap("taken", "a"), configMap("kept", "a"), configMap("changed", "a"))),
		s.fleet(apps, configMap("NAME", "a"), "depends_on = ["+address+"]"))
	s.tf.Apply()
	s.Send(http.MethodPatch, s.path("configmaps", "app-0"), `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	destroy := s.tf.StartApply("-destroy")
	cluster.Eventually(t, "the fleet's deletion", func() bool {
		return strings.Count(s.Kubectl("get", "configmaps", "-o", "name"), "app-") == 1 && s.meta("configmaps", "app-0").DeletionTimestamp != nil
	})
	s.Send(http.MethodPatch, s.path("configmaps", "taken"), `{"metadata": {"annotations": {"appdeploy/owner": "another"}}}`)
	s.Send(http.MethodPatch, s.path("configmaps", "kept"), `{"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}`)
	s.Send(http.MethodPatch, s.path("configmaps", "changed"), `{"data": {"VALUE": "b"}}`)
	s.Send(http.MethodPatch, s.path("configmaps", "app-0"), `{"metadata": {"finalizers": null}}`)
	destroy.Wait().ExpectExit(0)
	for name, stays := range map[string]bool{"taken": true, "kept": true, "changed": false} {
		expect(t, name+" exists", s.exists("configmaps", name), stays)
	}
}

func TestDestroyPlanOfAFleetNamesWhatFewAppsTakeAlong(t *testing.T) {
	s := newSite(t)
	s.tf.Config(s.ProviderBlock(), s.fleet(4, documents(configMap("NAME", "a"), object("ServiceAccount", "NAME", ""))))
	s.tf.Apply()
	s.addOwned(s.path("configmaps", "app-1"), "ConfigMap", "dependent")
	s.Apply(object("Secret", "token, annotations: {kubernetes.io/service-account.name: app-2}", "type: kubernetes.io/service-account-token"))
	planned := s.tf.Run("plan", "-destroy").ExpectExit(0)
	planned.ExpectWarning(s.key("ConfigMap", "app-1") + ": " + s.key("ConfigMap", "dependent"))
	planned.ExpectWarning(s.key("ServiceAccount", "app-2") + ": " + s.key("Secret", "token"))
	expect(t, "the warnings", strings.Count(planned.Text(), "takes other objects with it"), 2)
}
