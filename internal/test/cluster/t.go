package cluster

import (
	"context"
	"os"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

// T is the part of *testing.T that the handles on clusters and on Terraform use. Outside a test, Script makes one.
type T interface {
	programs.Skipper
	Name() string
	Context() context.Context
	Logf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// Eventually polls done until it is true, and fails the test after a time that is long even on a starved machine.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	const patience = 3 * time.Minute
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; !done(); pause = min(2*pause, 500*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", patience, what)
		}
		time.Sleep(pause)
	}
}

// Full reports whether the long tests and sweeps are asked for, as `make testacc` does.
func Full() bool { return os.Getenv("APPDEPLOY_TEST_FULL") != "" }

// Long skips a test that `make test` has no time for.
func Long(t T) {
	t.Helper()
	if !Full() {
		t.Skipf("a long test: `make testacc` runs it")
	}
}
