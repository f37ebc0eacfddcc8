package history

import (
	"os"
	"strconv"
	"testing"
)

// Setting returns the number in APPDEPLOY_HISTORY_<name>, or else the fallback. The names are SEED, COUNT and STEPS.
func Setting(t *testing.T, name string, fallback int) int {
	t.Helper()
	name = "APPDEPLOY_HISTORY_" + name
	if os.Getenv(name) == "" {
		return fallback
	}
	value, err := strconv.Atoi(os.Getenv(name))
	if err != nil || value < 0 {
		t.Fatalf("%s must be a whole number, not %q", name, os.Getenv(name))
	}
	return value
}
