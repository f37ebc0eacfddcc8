// Package programs installs and finds the third-party programs that the tests, the demo and the benchmark run.
package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// The conda-forge programs, at the versions the project is tested with.
var (
	Terraform          = Conda{Package: "terraform", Version: "1.15.5", Command: "terraform"}
	OldestTerraform    = Conda{Package: "terraform", Version: "1.5.7", Command: "terraform"}
	OpenTofu           = Conda{Package: "opentofu", Version: "1.11.5", Command: "tofu"}
	Kubectl            = Conda{Package: "kubernetes-client", Version: kubernetesVersion, Command: "kubectl"}
	Kubelet            = Conda{Package: "kubernetes-node", Version: kubernetesVersion, Command: "kubelet"}
	KubernetesServer   = Conda{Package: "kubernetes-server", Version: kubernetesVersion, Command: "kube-apiserver"}
	Etcd               = Conda{Package: "etcd", Version: "3.4.16", Command: "etcd"}
	Helm               = Conda{Package: "kubernetes-helm", Version: "4.2.0", Command: "helm"}
	Conftest           = Conda{Package: "conftest", Version: "0.68.0", Command: "conftest"}
	GolangciLint       = Conda{Package: "golangci-lint", Version: "2.12.2", Command: "golangci-lint"}
	GoReleaser         = Conda{Package: "goreleaser", Version: "2.11.2", Command: "goreleaser"}
	KubernetesProvider = Conda{Package: "terraform-provider-kubernetes", Version: "3.1.0", Command: "terraform-provider-kubernetes_v3.1.0"}
	HelmProvider       = Conda{Package: "terraform-provider-helm", Version: "3.1.2", Command: "terraform-provider-helm_v3.1.2"}
)

// The engines that run on YARN. `make test` has Spark and Flink, and `make testacc` the other two as well.
var (
	Spark  = PyPI{Package: "pyspark", Version: "4.0.1", Jars: "pyspark/jars"}
	Spark3 = PyPI{Package: "pyspark", Version: "3.5.9", Jars: "pyspark/jars"}
	Flink  = PyPI{Package: "apache-flink-libraries", Version: "1.20.1", Jars: "pyflink/lib"}
	Flink2 = PyPI{Package: "apache-flink-libraries", Version: "2.3.0", Jars: "pyflink/lib"}
)

// Registry is the reference OCI registry.
var Registry = Debian{Package: "docker-registry", Command: "docker-registry"}

const kubernetesVersion = "1.34.3"

// Program is something that can be put on this machine.
type Program interface {
	// Install does nothing when the program is already there.
	Install(ctx context.Context) error
}

// Install installs each of the programs that is missing.
func Install(ctx context.Context, programs ...Program) error {
	for _, program := range programs {
		if err := program.Install(ctx); err != nil {
			return err
		}
	}
	return nil
}

// CacheDir is where programs are installed: APPDEPLOY_TOOLS_DIR, or a folder in the user's cache.
func CacheDir() string {
	if dir := os.Getenv("APPDEPLOY_TOOLS_DIR"); dir != "" {
		return dir
	}
	base, err := os.UserCacheDir()
	if err != nil {
		base = os.TempDir()
	}
	return filepath.Join(base, "terraform-provider-appdeploy")
}

// InstallAt has fill make a file or folder, and then moves that to its place in CacheDir. So an interrupted or
// concurrent install never leaves half a program.
func InstallAt(target string, fill func(path string) error) error {
	if err := os.MkdirAll(CacheDir(), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(CacheDir(), "installing-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	path := filepath.Join(staging, filepath.Base(target))
	if err := fill(path); err != nil {
		return fmt.Errorf("installing %s: %w", filepath.Base(target), err)
	}
	if err := os.Rename(path, target); err != nil && !os.IsExist(err) {
		return err
	}
	return nil
}

// runQuietly shows an installer's output only when it fails.
func runQuietly(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
