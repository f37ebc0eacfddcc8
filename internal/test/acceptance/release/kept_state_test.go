package release

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// testdata/states/VERSION/TYPE holds a configuration, and the state that this version of the provider wrote for it.
const (
	keptStates = "testdata/states"
	keptState  = "kept.tfstate"
)

var keptTypes = []string{"kubernetes_app", "marathon_app", "yarn_app", "yarn_job"}

// schemaMarks is where newer CLIs note the attributes that a schema makes sensitive. Terraform 1.5 writes none.
var schemaMarks = regexp.MustCompile(`(?s)"sensitive_attributes": \[\n.*?\n {10}\],`)

func keptVersions(t *testing.T) []string {
	t.Helper()
	versions, _ := filepath.Glob(filepath.Join(keptStates, "*"))
	if len(versions) == 0 {
		t.Fatalf("no kept states in %s", keptStates)
	}
	return versions
}

func openKept(t *testing.T, dir string, options ...tfcli.Option) *tfcli.Workspace {
	t.Helper()
	w := tfcli.New(t, options...)
	w.CopyDir(dir, ".")
	w.Write("terraform.tfstate", w.Read(keptState))
	return w
}

func TestKeptStatePlansEmpty(t *testing.T) {
	t.Parallel()
	for _, version := range keptVersions(t) {
		for _, resourceType := range keptTypes {
			t.Run(filepath.Base(version)+"/"+resourceType, func(t *testing.T) {
				t.Parallel()
				w := openKept(t, filepath.Join(version, resourceType))
				if kept := w.Resource("appdeploy_" + resourceType + ".kept"); len(kept.Private) == 0 {
					t.Fatal("the kept state has no private state to open")
				}
				// Without a refresh, Terraform first records that definition is sensitive. No platform is configured, so this can reach none.
				if plan := w.Plan("-refresh=false"); !plan.Change("appdeploy_" + resourceType + ".kept").KeepsValues {
					t.Fatalf("the plan changes a value: %s", plan.Result)
				}
				w.Apply(tfcli.PlanFile)
				w.ExpectEmptyPlan("-refresh=false")
			})
		}
	}
}

// A refresh compares the kept private state with a live app, here one that today's provider made from the same configuration.
func TestKeptStatePlansEmptyAfterARefresh(t *testing.T) {
	t.Parallel()
	for _, resourceType := range []string{"kubernetes_app", "marathon_app", "yarn_app"} {
		t.Run(resourceType, func(t *testing.T) {
			t.Parallel()
			providerBlock := keptProviderBlock(t, resourceType)
			for _, version := range keptVersions(t) {
				for _, cli := range tfcli.CLIs {
					w := openKept(t, filepath.Join(version, resourceType), tfcli.WithCLI(cli))
					w.Write("provider.tf", providerBlock)
					w.Remove("terraform.tfstate")
					w.Apply()
					own, state := w.Read("terraform.tfstate"), w.Read(keptState)
					if cli.String() == programs.OldestTerraform.String() {
						state = schemaMarks.ReplaceAllString(state, `"sensitive_attributes": [],`)
					}
					w.Write("terraform.tfstate", state)
					w.ExpectEmptyPlan()
					// The kept state has another owner's token, and would delete nothing.
					w.Write("terraform.tfstate", own)
					w.Destroy()
				}
			}
		})
	}
}

func keptProviderBlock(t *testing.T, resourceType string) string {
	t.Helper()
	switch platform, _, _ := strings.Cut(resourceType, "_"); platform {
	case "kubernetes":
		return cluster.Kubernetes(t).ProviderBlock()
	case "marathon":
		return marathonBlock(marathonstandin.New(t, marathonstandin.Options{}))
	default:
		return cluster.YARN(t).ProviderBlock()
	}
}

// TestKeepState adds a release's states. It runs only when asked to, and never replaces a kept one.
func TestKeepState(t *testing.T) {
	version := os.Getenv("APPDEPLOY_KEEP_STATE")
	if version == "" {
		t.Skip("set APPDEPLOY_KEEP_STATE to a version to keep its state files")
	}
	for _, resourceType := range keptTypes {
		t.Run(resourceType, func(t *testing.T) {
			t.Parallel()
			w := tfcli.New(t)
			w.Write("provider.tf", keptProviderBlock(t, resourceType))
			config := readFile(t, filepath.Join("testdata", "configs", resourceType+".tf"))
			w.Config(strings.TrimSpace(config))
			w.Apply()
			kept := t.TempDir()
			for name, source := range map[string]string{"main.tf": "main.tf", keptState: "terraform.tfstate"} {
				if err := os.WriteFile(filepath.Join(kept, name), []byte(w.Read(source)), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			w.Destroy()
			if err := os.CopyFS(filepath.Join(keptStates, version, resourceType), os.DirFS(kept)); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func marathonBlock(server *marathonstandin.Server) string {
	return fmt.Sprintf(`provider "appdeploy" { marathon = { endpoints = [%q] } }`, server.URL())
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
