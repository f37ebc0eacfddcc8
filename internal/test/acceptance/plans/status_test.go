package plans

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// bystanders are workloads and Services that no change touches, and so no plan may print.
func bystanders() string {
	var objects []string
	for i := range 10 {
		name := fmt.Sprintf("x-bystander-%d", i)
		objects = append(objects, deployment(name, 0), service(name))
	}
	return crossplatform.Manifests(objects...)
}

// bystanderEntry is the start of a bystander's entry in components or endpoints.
var bystanderEntry = regexp.MustCompile(`bystander[^"]*" += \{`)

// expectBounded expects the resource to print at most so many lines, and no entry of a bystander.
func (s *site) expectBounded(plan tfcli.Plan, limit int) {
	s.t.Helper()
	block := resourceBlock.FindString(plan.Stdout)
	if lines := strings.Count(block, "\n"); lines == 0 || lines > limit {
		s.t.Errorf("the resource prints %d lines, and may print %d:\n%s", lines, limit, plan.Stdout)
	}
	if bystanderEntry.MatchString(block) {
		s.t.Errorf("the plan prints a bystander:\n%s", block)
	}
}

func TestAPlanPrintsNoStatusOfWhatItDoesNotTouch(t *testing.T) {
	t.Parallel()
	web := crossplatform.Manifests(deployment("web", 1), configMap("web"), bystanders())
	withHook := func(policy string) string {
		job := crossplatform.Workload{Name: "migrate", Script: "true", Job: true}.String()
		return crossplatform.Manifests(web, edit(t, job, `appdeploy/wave: "0"`, "helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: "+policy))
	}
	// A step's limit is maxLines, and beyond that the old values that its apply really changes.
	type step struct {
		old, replacement string
		limit            int
		golden           string
	}
	for name, test := range map[string]struct {
		app   string
		steps []step
	}{
		"a hook that stays": {withHook("before-hook-creation"), []step{{"value: first", "value: second", maxLines + 1, ""}, {"value: second", "value: third", maxLines, "kubernetes_hook"}}},
		"a hook that goes":  {withHook("hook-succeeded"), []step{{"value: first", "value: second", maxLines, ""}}},
		"a workload that comes and goes": {web, []step{
			{configMap("web"), crossplatform.Manifests(configMap("web"), deployment("worker", 0)), maxLines, ""},
			{"\n---\n" + deployment("worker", 0), "", maxLines, ""},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, _ := onKubernetes(t)
			app := test.app
			s.deploy(app)
			for _, step := range test.steps {
				app = edit(t, app, step.old, step.replacement)
				s.declare(app)
				plan := s.Plan()
				if s.expectBounded(plan, step.limit); step.golden != "" {
					s.expectGolden(step.golden, plan)
				}
				s.applyAsPlanned()
			}
		})
	}

	t.Run("an object of a custom kind that the app has", func(t *testing.T) {
		t.Parallel()
		s, k := onKubernetes(t)
		group := k.Namespace + ".example.com"
		k.Apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: rules.%s}, spec: {group: %[1]s, scope: Namespaced,
  names: {kind: Rule, plural: rules}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group))
		cluster.Eventually(t, "the kind Rule", func() bool { return k.Get("/apis/"+group+"/v1/rules", nil) })
		rule := func(name, spec string) string {
			return fmt.Sprintf("{apiVersion: %s/v1, kind: Rule, metadata: {name: %s}, spec: {%s}}", group, name, spec)
		}
		s.deploy(crossplatform.Manifests(web, rule("first", "level: 1")))
		s.declare(crossplatform.Manifests(web, rule("first", "level: 2"), rule("second", "level: 1")))
		s.expectBounded(s.Plan(), maxLines)
		s.applyAsPlanned()
		// A suspended one is a component, unlike the others of its kind.
		s.declare(crossplatform.Manifests(web, rule("first", "level: 2"), rule("second", "level: 1"), rule("third", "suspend: true")))
		s.Plan()
		s.applyAsPlanned()
	})

	t.Run("a failure, a deletion and no wait", func(t *testing.T) {
		cluster.Long(t)
		t.Parallel()
		s, k := onKubernetes(t)
		app := crossplatform.Manifests(web, crossplatform.Workload{Name: "worker", Script: "exit 3", Job: true}.String())
		s.deploy(web)
		s.declare(app)
		s.ApplyFails("failed")
		app = edit(t, app, "exit 3", "true")
		s.declare(app)
		plan := s.Plan()
		s.expectBounded(plan, 75)
		if after := plan.Change(s.address).After.Status; after.Healthy || after.State != "" {
			t.Errorf("the plan of a fix knows the state: %s", after)
		}
		s.applyAsPlanned()

		k.Kubectl("delete", "deployment", "web")
		s.expectBounded(s.Plan(), 54)
		s.applyAsPlanned()

		s.wait = "wait = { enabled = false }"
		s.deploy(app)
		s.declare(edit(t, app, "value: first", "value: second"))
		s.expectBounded(s.Plan(), 50)
		s.applyWithoutDeparture()
	})
}

func TestWhatAReviewerSeesOfAHelmRelease(t *testing.T) {
	t.Parallel()
	s, k := onKubernetes(t)
	s.address = "appdeploy_helm_app.shop"
	s.Write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	s.Write("chart/templates/all.yaml", crossplatform.Manifests(edit(t, deployment("web", 1), "value: first", "value: '{{ .Values.mode }}'"), configMap("web"), bystanders()))
	declare := func(mode string) {
		s.Config(s.provider, fmt.Sprintf("resource \"appdeploy_helm_app\" \"shop\" {\nname = \"shop\"\nnamespace = %q\nchart = \"./chart\"\nvalues = [\"mode: %s\"]\n%s\n}", k.Namespace, mode, s.wait))
	}
	declare("first")
	s.Apply()
	declare("second")
	s.review("helm_value")
}

func TestWhatAReviewerSeesOfAMarathonPod(t *testing.T) {
	t.Parallel()
	s, _ := onMarathon(t)
	s.kind, s.address = crossplatform.MarathonPod, "appdeploy_marathon_pod.shop"
	pod := `{id: /shop, containers: [{name: web, resources: {cpus: 0.1}, exec: {command: {shell: sleep 30d}}, endpoints: [{name: http, hostPort: 0}]}], networks: [{mode: host}]}`
	s.deploy(pod)
	s.declare(edit(t, pod, "cpus: 0.1", "cpus: 0.2"))
	s.review("marathon_pod")
}
