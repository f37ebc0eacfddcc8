package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

// Debian is a package of the distribution, at the version of the machine's release.
type Debian struct {
	Package string
	// Command, when set and on PATH, satisfies the need whichever package brought it.
	Command string
}

// Install fetches the package with apt-get.
func (d Debian) Install(ctx context.Context) error {
	if d.installed(ctx) {
		return nil
	}
	if _, err := exec.LookPath("apt-get"); err != nil || os.Geteuid() != 0 {
		return fmt.Errorf("the Debian package %s is missing, and installing it needs apt-get and root", d.Package)
	}
	fmt.Fprintf(os.Stderr, "Installing %s with apt-get\n", d.Package)
	install := func() error { return aptGet(ctx, "install", "--yes", "--no-install-recommends", d.Package) }
	if install() == nil {
		return nil
	}
	// On a new machine the package lists are empty or stale. One broken source fails the update, so the install decides.
	if err := aptGet(ctx, "update"); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	return install()
}

func (d Debian) installed(ctx context.Context) bool {
	if _, err := exec.LookPath(d.Command); err == nil {
		return true
	}
	status, _ := exec.CommandContext(ctx, "dpkg-query", "--show", "--showformat=${db:Status-Status}", d.Package).Output()
	return string(status) == "installed"
}

func aptGet(ctx context.Context, args ...string) error {
	options := []string{"-o", "DPkg::Lock::Timeout=300", "-o", "Acquire::Retries=3"}
	cmd := exec.CommandContext(ctx, "apt-get", append(options, args...)...)
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	return runQuietly(cmd)
}
