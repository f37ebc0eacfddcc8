package tfcli

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"terraform-provider-appdeploy/internal/test/cluster"
)

// ProviderBinary returns the provider under test: APPDEPLOY_TEST_PROVIDER, or else a build of this checkout.
func ProviderBinary(t cluster.T) string {
	t.Helper()
	if binary := os.Getenv("APPDEPLOY_TEST_PROVIDER"); binary != "" {
		return binary
	}
	binary, err := buildProvider(Checkout(t))
	if err != nil {
		t.Fatalf("building the provider: %v", err)
	}
	return binary
}

// Checkout returns the repository's root folder.
func Checkout(t cluster.T) string {
	t.Helper()
	goMod, err := findGoMod()
	if err != nil {
		t.Fatalf("finding go.mod: %v", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod)))
}

var findGoMod = sync.OnceValues(func() ([]byte, error) { return exec.Command("go", "env", "GOMOD").Output() })

var build struct {
	once   sync.Once
	binary string
	err    error
}

func buildProvider(checkout string) (string, error) {
	build.once.Do(func() {
		build.binary = filepath.Join(checkout, ".build", "provider", "terraform-provider-appdeploy")
		build.err = goBuild(checkout, build.binary)
	})
	return build.binary, build.err
}

func goBuild(checkout, binary string) error {
	// The tests do not import the provider. Listing its sources is what makes go test drop a cached pass when they change.
	if err := filepath.WalkDir(filepath.Join(checkout, "internal"), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return err
	}
	// Test packages run side by side. With the lock one of them links, and the others find the binary up to date.
	lock, err := os.Open(filepath.Dir(binary))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, ".")
	cmd.Dir = checkout
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}
