package programs

import (
	"fmt"
	"os"
)

// Skipper is the part of *testing.T that gives up on a test.
type Skipper interface {
	Helper()
	Skipf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// InCI reports whether a missing prerequisite is a failure rather than a reason to skip.
func InCI() bool { return os.Getenv("CI") == "true" }

// Unavailable skips the test for the given reason. In CI it fails the test, so that no check goes missing unnoticed.
func Unavailable(t Skipper, reason string) {
	t.Helper()
	if InCI() {
		t.Fatalf("%s", reason)
	}
	t.Skipf("%s", reason)
}

// Require returns the command's path, or gives up on the test. Tests install nothing: they run without a network.
func (c Conda) Require(t Skipper) string {
	t.Helper()
	if !c.Installed() {
		Unavailable(t, fmt.Sprintf("%s is not installed: `make test` installs it", c))
	}
	return c.Path()
}
