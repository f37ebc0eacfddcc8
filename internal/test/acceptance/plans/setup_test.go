// Package plans reads what Terraform prints for a change, as a reviewer would. Set APPDEPLOY_UPDATE_GOLDEN to rewrite the golden plans.
package plans

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// maxLines is the most that a resource may print for one changed value.
const maxLines = 40

// site is a workspace with one resource, whose definition is in the file "app".
type site struct {
	*tfcli.Workspace
	t                            *testing.T
	kind                         crossplatform.Kind
	address, provider, arguments string
	// source is the argument that takes the definition.
	source string
	wait   string
	// varying holds pairs of what differs from run to run, and what a golden plan has in its place.
	varying []string
}

func newSite(t *testing.T, kind crossplatform.Kind, provider string, options ...tfcli.Option) *site {
	return &site{Workspace: tfcli.New(t, options...), t: t, kind: kind, address: string(kind) + ".shop", provider: provider, source: "definition", wait: crossplatform.QuickWait}
}

func onKubernetes(t *testing.T, options ...tfcli.Option) (*site, *cluster.Kube) {
	k := cluster.Kubernetes(t)
	s := newSite(t, crossplatform.Kubernetes, k.ProviderBlock(), options...)
	s.arguments, s.varying = fmt.Sprintf("namespace = %q", k.Namespace), []string{k.Namespace, "shop"}
	return s, k
}

func onMarathon(t *testing.T, options ...tfcli.Option) (*site, *marathonstandin.Server) {
	server := marathonstandin.New(t, marathonstandin.Options{})
	return newSite(t, crossplatform.Marathon, fmt.Sprintf(`provider "appdeploy" { marathon = { endpoints = [%q] } }`, server.URL()), options...), server
}

func (s *site) declare(definition string, arguments ...string) {
	s.Write("app", definition)
	s.Config(s.provider, fmt.Sprintf("resource %q \"shop\" {\n%s = file(\"app\")\n%s\n%s\n%s\n}",
		string(s.kind), s.source, s.wait, s.arguments, strings.Join(arguments, "\n")))
}

func (s *site) deploy(definition string, arguments ...string) {
	s.t.Helper()
	s.declare(definition, arguments...)
	s.Apply()
}

// applyAsPlanned applies the saved plan, which must leave nothing to plan or refresh.
func (s *site) applyAsPlanned() {
	s.t.Helper()
	s.applyWithoutDeparture()
	s.expectSettled()
}

// applyWithoutDeparture expects the apply to keep every value that the saved plan knew. The status may move on afterwards.
func (s *site) applyWithoutDeparture() {
	s.t.Helper()
	s.Setenv("TF_LOG_CORE", "WARN")
	s.Apply(tfcli.PlanFile).ExpectNot(departure)
	s.Setenv("TF_LOG_CORE", "")
}

// departure is what Terraform logs of a result that differs from its plan.
const departure = "produced an unexpected new value"

func (s *site) expectSettled() {
	s.t.Helper()
	s.ExpectEmptyPlan()
	if s.Run("plan", "-refresh-only", "-detailed-exitcode").ExitCode != 0 {
		before := s.Resource(s.address)
		s.Refresh()
		after := s.Resource(s.address)
		s.t.Fatalf("a refresh changes\n%s %s\nto\n%s %s", before.Status, before.Private, after.Status, after.Private)
	}
}

var (
	resourceBlock = regexp.MustCompile(`(?ms)^  # appdeploy_\w+\.shop (will|must) .*?^    }\n`)
	warningBlock  = regexp.MustCompile(`(?ms)^Warning: .*?(\n─|\z)`)
	// Ids that a server assigns, the ports of test servers, and where a warning is in main.tf.
	noise = regexp.MustCompile(`application_\d+_\d+|\bweb-[0-9a-z]{8,10}\b|(?:localhost|127\.0\.0\.1):\d+|line \d+|\b\d+: resource`)
)

// expectShort expects the resource to print at most maxLines, with each of the texts.
func (s *site) expectShort(plan tfcli.Plan, texts ...string) {
	s.t.Helper()
	block := resourceBlock.FindString(plan.Stdout)
	if lines := strings.Count(block, "\n"); lines == 0 || lines > maxLines {
		s.t.Errorf("the resource prints %d lines:\n%s", lines, plan.Stdout)
	}
	plan.Expect(texts...)
}

// expectGolden compares the printed resource and its warnings with testdata/NAME.txt.
func (s *site) expectGolden(name string, plan tfcli.Plan) {
	s.t.Helper()
	printed := resourceBlock.FindString(plan.Stdout)
	if warnings := warningBlock.FindString(plan.Stdout); warnings != "" {
		printed += "\n" + strings.TrimRight(warnings, "─\n") + "\n"
	}
	printed = noise.ReplaceAllString(strings.NewReplacer(s.varying...).Replace(printed), "...")
	path := filepath.Join("testdata", name+".txt")
	if os.Getenv("APPDEPLOY_UPDATE_GOLDEN") != "" {
		if err := os.WriteFile(path, []byte(printed), 0o644); err != nil {
			s.t.Fatal(err)
		}
	}
	// Terraform aligns and wraps by the length of names that vary.
	if want, err := os.ReadFile(path); err != nil || strings.Join(strings.Fields(string(want)), " ") != strings.Join(strings.Fields(printed), " ") {
		s.t.Errorf("the plan differs from %s (%v):\n%s", path, err, printed)
	}
}

// review plans one changed value, and applies it.
func (s *site) review(golden string, texts ...string) {
	s.t.Helper()
	plan := s.Plan()
	s.expectShort(plan, texts...)
	s.expectGolden(golden, plan)
	s.applyAsPlanned()
}

// asJSON turns YAML documents into a JSON value, which is an array if there are several.
func asJSON(t *testing.T, text string) string {
	var documents []string
	for document := range strings.SplitSeq(text, "\n---\n") {
		encoded, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, string(encoded))
	}
	if len(documents) == 1 {
		return documents[0]
	}
	return "[\n" + strings.Join(documents, ",\n") + "\n]"
}

// edit replaces the first old in text.
func edit(t *testing.T, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("no %q in %s", old, text)
	}
	return strings.Replace(text, old, replacement, 1)
}

func TestTheREADMEShowsARealPlan(t *testing.T) {
	t.Parallel()
	readme, readmeErr := os.ReadFile(filepath.Join(tfcli.Checkout(t), "README.md"))
	golden, goldenErr := os.ReadFile("testdata/kubernetes_image.txt")
	start, _, _ := strings.Cut(string(golden), "      ~ normalized")
	length := fmt.Sprintf("the %d lines", strings.Count(string(golden), "\n"))
	if err := errors.Join(readmeErr, goldenErr); err != nil || !strings.Contains(string(readme), start) || !strings.Contains(string(readme), length) {
		t.Errorf("the README lacks %q, or this (%v):\n%s", length, err, start)
	}
}
