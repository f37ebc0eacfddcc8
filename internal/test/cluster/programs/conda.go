package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Conda is a program from conda-forge. Each lives in a folder of its own, so two versions can stand side by side.
type Conda struct {
	Package, Version, Command string
}

func (c Conda) String() string { return c.Package + " " + c.Version }

// Dir is the folder that the package is installed in.
func (c Conda) Dir() string { return filepath.Join(CacheDir(), c.Package+"-"+c.Version) }

// Path is where the command is once installed.
func (c Conda) Path() string {
	// A Terraform provider is packaged as a mirror: host, namespace, name, version and platform.
	if plugins, _ := filepath.Glob(filepath.Join(c.Dir(), "plugins/*/*/*/*/*", c.Command)); len(plugins) > 0 {
		return plugins[0]
	}
	return filepath.Join(c.Dir(), "bin", c.Command)
}

// Installed reports whether the package is there.
func (c Conda) Installed() bool {
	_, err := os.Stat(c.Dir())
	return err == nil
}

// Install fetches the package with micromamba.
func (c Conda) Install(ctx context.Context) error {
	if c.Installed() {
		return nil
	}
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return fmt.Errorf("installing %s needs micromamba on PATH", c)
	}
	fmt.Fprintf(os.Stderr, "Installing %s from conda-forge\n", c)
	return InstallAt(c.Dir(), func(prefix string) error {
		return runQuietly(exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", c.Package+"="+c.Version))
	})
}
