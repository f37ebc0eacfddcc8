package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// installation puts the provider into a user's home, as the README or the development guide says.
type installation func(t *testing.T, checkout, home string)

func TestReadmeExampleRunsOnceInstalled(t *testing.T) {
	t.Parallel()
	for name, install := range map[string]installation{"checkout": makeInstall, "clone": installFromClone, "archive": installFromArchive} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "checkout" && os.Getenv("APPDEPLOY_TEST_INSTALL") == "" {
				t.Skip("this builds the provider anew: `make test-install` runs it")
			}
			cluster.Kubernetes(t)
			home := t.TempDir()
			install(t, tfcli.Checkout(t), home)
			for _, cli := range []programs.Conda{programs.Terraform, programs.OpenTofu} {
				followReadme(t, cli, home)
			}
		})
	}
}

func makeInstall(t *testing.T, checkout, home string) {
	// HOME also says where Go keeps its caches, which must stay: nothing can be fetched here.
	settings := strings.Fields(run(t, checkout, "go", "env", "GOCACHE", "GOMODCACHE"))
	run(t, checkout, "make", "install", "HOME="+home, "GOCACHE="+settings[0], "GOMODCACHE="+settings[1],
		"PROVIDER="+filepath.Join(t.TempDir(), "provider"))
}

func installFromClone(t *testing.T, checkout, home string) {
	clone := t.TempDir()
	run(t, clone, "git", "clone", "--quiet", "file://"+checkout, ".")
	makeInstall(t, clone, home)
}

func installFromArchive(t *testing.T, checkout, home string) {
	archives, _ := filepath.Glob(filepath.Join(checkout, "dist", fmt.Sprintf("*_%s_%s.zip", runtime.GOOS, runtime.GOARCH)))
	if len(archives) != 1 {
		t.Fatalf("dist holds %q, want the one archive that `make snapshot` builds for this machine", archives)
	}
	copyInto(t, archives[0], filepath.Join(home, ".terraform.d", "plugins", tfcli.Source, filepath.Base(archives[0])))
}

func followReadme(t *testing.T, cli programs.Conda, home string) {
	k := cluster.Kubernetes(t)
	copyInto(t, k.Kubeconfig, filepath.Join(home, ".kube", "config"))

	w := tfcli.New(t, tfcli.WithCLI(cli), tfcli.WithEnv("HOME", home), tfcli.WithEnv("TF_CLI_CONFIG_FILE", ""), tfcli.WithEnv("TF_DISABLE_PLUGIN_TLS", ""))
	w.Remove("versions.tf")
	// The test cluster pulls no image, and other tests share it.
	w.Config(strings.NewReplacer("busybox:1.37", cluster.Image, "  definition =", fmt.Sprintf("  namespace = %q\n  definition =", k.Namespace)).Replace(readmeExample(t)))
	w.Run("init").ExpectExit(0).Expect("Installed " + tfcli.Source)
	w.Apply().Expect(`state = "deployed"`)
	if pods := k.PodUIDs("app=hello"); len(pods) != 2 {
		t.Errorf("%s runs the pods %q, want 2", cli, pods)
	}
	w.Destroy()
}

func readmeExample(t *testing.T) string {
	_, example, _ := strings.Cut(readFile(t, filepath.Join(tfcli.Checkout(t), "README.md")), "```hcl\n")
	example, _, _ = strings.Cut(example, "```")
	return example
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func copyInto(t *testing.T, source, target string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(target, []byte(readFile(t, source)), 0o600); err != nil {
		t.Fatal(err)
	}
}
